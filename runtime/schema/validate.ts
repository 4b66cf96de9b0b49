import type { JsonObject, JsonSchema, JsonValue } from "../contract/json.js";
import { asText, clip } from "../support/text.js";
import { hasType, isPartlyChecked, unmetRule } from "./keywords.js";
import { isUnsafeInteger, parseJson } from "./numbers.js";
import { matchesPattern } from "./patterns.js";
import { isRecord, type Keywords, resolveReference, type Schema } from "./structure.js";

/**
 * Who made a value, which decides what is forgiven. A model may send a value as JSON text, `""` for nothing, or a label
 * in the wrong case. A handler may return more fields than it declares.
 */
export type ValueSource = "caller" | "model" | "handler";

/** One thing that is wrong with a value. */
export interface Issue {
  /** The keys and indexes that lead to it. Empty for the whole value. */
  readonly path: readonly (string | number)[];
  /** The rest of a sentence about that part, such as "must be a number". */
  readonly message: string;
}

/** `problems` is the issues as one text, for a model or an error message. */
export type Validation = { ok: true; value: JsonValue } | { ok: false; problems: string; issues: Issue[] };

const MAX_DEPTH = 128;
const MAX_PATH_CHARS = 120;
const MAX_MESSAGE_CHARS = 600;
const ANYTHING: Keywords = {};

interface Walk {
  readonly root: JsonSchema;
  /** Undefined while a value has to fit just as it is, with nothing dropped or corrected. */
  readonly source: ValueSource | undefined;
  readonly path: (string | number)[];
  readonly ancestors: unknown[];
  readonly issues: Issue[];
  readonly maxIssues: number;
}

/**
 * Checks a value and gives a plain JSON copy of it, or its first `maxIssues` issues. Never throws, and never quotes the
 * value, which may be secret.
 */
export function validate(schema: JsonSchema, value: unknown, source: ValueSource, maxIssues = 10): Validation {
  const issues: Issue[] = [];
  const walk: Walk = { root: schema, source, path: [], ancestors: [], issues, maxIssues };
  try {
    const copy = check(schema, asJson(value), walk);
    if (issues.length === 0) return { ok: true, value: copy };
  } catch {
    report(walk, "cannot be checked: reading it throws, or its schema is malformed");
  }
  return { ok: false, problems: issues.map(describeIssue).join("; "), issues };
}

/** Records an issue at the current path. Returns null, to stand in for the value that failed. */
function report({ path, issues, maxIssues }: Walk, message: string, ...below: string[]): null {
  if (issues.length < maxIssues)
    issues.push({ path: [...path, ...below], message: shorten(message, MAX_MESSAGE_CHARS) });
  return null;
}

/** Such as `items[2].price must be a number`. */
function describeIssue({ path, message }: Issue): string {
  const steps = path.map((step) =>
    typeof step === "string" && /^[\p{L}_$][\p{L}\d_$]*$/u.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return `${shorten(steps.join("").replace(/^\./, "") || "the value", MAX_PATH_CHARS)} ${message}`;
}

function shorten(text: string, length: number): string {
  return text.length > length ? `${clip(text, length)}…` : text;
}

/** What `JSON.stringify` would see, except that an invalid Date stays one, to be refused. */
function asJson(value: unknown): unknown {
  const isConvertible = typeof value === "object" && value !== null && "toJSON" in value;
  const json = isConvertible && typeof value.toJSON === "function" ? value.toJSON() : value;
  return json === null && value instanceof Date ? value : json;
}

/** The value that a model meant by a text, where the schema rules text out. */
function fromText(schema: Keywords, text: string): unknown {
  if (!hasType(schema, text)) {
    const parsed = parseJson(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
    return parsed.ok ? parsed.value : text;
  }
  const labels = schema.enum ?? [schema.const ?? text];
  const [label = text, rival] = labels.filter((entry) => asText(entry).toLowerCase() === text.toLowerCase());
  return rival === undefined ? label : text;
}

function check(given: Schema, raw: unknown, walk: Walk): JsonValue {
  if (given === false) return report(walk, "is not allowed");
  const schema = given === true ? ANYTHING : given;
  const { issues, root } = walk;
  const known = issues.length;
  const value = walk.source === "model" && typeof raw === "string" ? fromText(schema, raw) : raw;
  if (value instanceof Date) return report(walk, "is an invalid Date");
  if (typeof value === "bigint") return report(walk, "must be JSON, not BigInt");
  if (!hasType(schema, value)) {
    const types = [schema.type].flat().map((type) => (type === "null" ? type : `a ${type}`));
    return report(walk, `must be ${types.join(" or ").replace(/a (?=[aio])/g, "an ")}`);
  }
  // A plain union's members read the value itself, since only they know which getters are its fields.
  if (schema.anyOf && Object.keys(schema).length < (schema.description ? 3 : 2)) {
    return checkUnion(schema.anyOf, false, value, walk);
  }
  let copy = copyValue(schema, value, walk);
  if (schema.$ref && issues.length === known) copy = check(resolveReference(schema.$ref, root) ?? true, copy, walk);
  for (const part of schema.allOf ?? []) if (issues.length === known) copy = check(part, copy, walk);
  if (schema.anyOf && issues.length === known) copy = checkUnion(schema.anyOf, false, copy, walk);
  if (schema.oneOf && issues.length === known) copy = checkUnion(schema.oneOf, true, copy, walk);
  if (issues.length > known) return null;
  if (schema.not !== undefined && !attempt(schema.not, copy, walk).problem && !isPartlyChecked(schema.not, root)) {
    return report(walk, `must not fit ${JSON.stringify(schema.not)}`);
  }
  const rule = unmetRule(schema, copy, root);
  return rule ? report(walk, `must ${rule}`) : copy;
}

function copyValue(schema: Keywords, value: unknown, walk: Walk): JsonValue {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return report(walk, "must be a finite number");
    if (schema.type === "integer" ? !Number.isSafeInteger(value) : isUnsafeInteger(value)) {
      return report(walk, "cannot be held exactly as a number: it needs a string field");
    }
    // JSON has no -0.
    return value || 0;
  }
  if (!Array.isArray(value) && !isRecord(value)) {
    return report(walk, `must be JSON, not ${Object.prototype.toString.call(value).slice(8, -1)}`);
  }
  const { ancestors } = walk;
  if (ancestors.includes(value)) return report(walk, "must not contain itself");
  if (ancestors.length >= MAX_DEPTH) return report(walk, `is nested more than ${MAX_DEPTH} deep`);
  ancestors.push(value);
  const copy = Array.isArray(value) ? copyArray(schema, value, walk) : copyObject(schema, value, walk);
  ancestors.pop();
  return copy;
}

function isTuple(items: Keywords["items"]): items is readonly (JsonSchema | boolean)[] {
  return Array.isArray(items);
}

function copyArray({ items, prefixItems, additionalItems }: Keywords, array: unknown[], walk: Walk): JsonValue[] {
  const [leading, rest = true] = isTuple(items) ? [items, additionalItems] : [prefixItems, items];
  const copy: JsonValue[] = [];
  for (let index = 0; index < array.length && walk.issues.length < walk.maxIssues; index++) {
    walk.path.push(index);
    copy.push(check(leading?.[index] ?? rest, asJson(array[index]), walk));
    walk.path.pop();
  }
  return copy;
}

function copyObject(schema: Keywords, object: Record<string, unknown>, walk: Walk): JsonObject {
  const { properties = {}, additionalProperties = true } = schema;
  // Older drafts put `required: true` on the property itself.
  const required = Array.isArray(schema.required) ? schema.required : [];
  const copy: JsonObject = {};
  // A class's getters are not own keys, so the declared fields are looked for too.
  const inherited = Object.keys(properties).filter((key) => key in object && !(key in {}));
  for (const key of new Set([...Object.keys(object), ...inherited])) {
    if (walk.issues.length >= walk.maxIssues) break;
    const declared = Object.hasOwn(properties, key) ? properties[key] : undefined;
    const own = schema.patternProperties ? withPatterns(declared, schema.patternProperties, key, walk.root) : declared;
    const isUnknown = own === undefined && additionalProperties === false;
    if (isUnknown && walk.source === "handler") continue;
    walk.path.push(key);
    const value = asJson(object[key]);
    // `null`, or a model's `""`, means absent for an optional field whose type rules it out.
    const isBlank = value === null ? walk.source : value === "" && walk.source === "model";
    const isAbsent =
      value === undefined ||
      (typeof value === "function" && !Object.hasOwn(object, key)) ||
      (isBlank && declared && !required.includes(key) && attempt(declared, value, walk).problem);
    if (!isAbsent) {
      const checked = isUnknown
        ? report(walk, `is not a known field (known: ${Object.keys(properties).join(", ") || "none"})`)
        : check(own ?? additionalProperties, value, walk);
      // Assigning to __proto__ would set the prototype.
      if (key !== "__proto__") copy[key] = checked;
      else Object.defineProperty(copy, key, { value: checked, enumerable: true, writable: true, configurable: true });
    }
    walk.path.pop();
  }
  for (const key of required) if (!Object.hasOwn(copy, key)) report(walk, "is required", key);
  return copy;
}

function withPatterns(
  declared: Schema | undefined,
  patterns: { readonly [pattern: string]: Schema },
  key: string,
  root: JsonSchema,
): Schema | undefined {
  const matching = Object.entries(patterns).flatMap(([source, schema]) => {
    const matches = matchesPattern(source, key, root);
    if (matches === undefined) return [true];
    return matches ? [schema] : [];
  });
  return matching.length > 0 ? { allOf: [declared ?? true, ...matching] } : declared;
}

/** Checks a value without recording its issues, and gives the first of them. */
function attempt(
  schema: Schema,
  value: unknown,
  walk: Walk,
  source?: ValueSource,
): { copy: JsonValue; problem: string | undefined } {
  const issues: Issue[] = [];
  const copy = check(schema, value, { ...walk, source, issues });
  return { copy, problem: issues.map(describeIssue)[0] };
}

/** A shallow test of a branch's type and tag fields. It keeps a recursive union from taking exponential time. */
function mayFit(branch: Schema, value: unknown, root: Schema): boolean {
  if (typeof branch === "boolean") return branch;
  if (branch.$ref) return mayFit(resolveReference(branch.$ref, root) ?? true, value, root);
  if (!isRecord(value)) return hasType(branch, value);
  const tagsFit = Object.entries(branch.properties ?? {}).every(([key, property]) => {
    const tag = typeof property === "object" && property.const;
    return typeof tag !== "string" || typeof value[key] !== "string" || value[key] === tag;
  });
  return tagsFit && hasType(branch, value);
}

function checkUnion(branches: readonly Schema[], isExclusive: boolean, value: unknown, walk: Walk): JsonValue {
  const likely = branches.filter((branch) => mayFit(branch, value, walk.root));
  if (likely.length === 1) return check(likely[0] ?? false, value, walk);
  const tryAll = (source?: ValueSource): ReturnType<typeof attempt>[] =>
    (likely.length > 0 ? likely : branches).map((branch) => attempt(branch, value, walk, source));
  // A branch that takes the value as it is comes first, and then the one that drops least.
  let attempts = tryAll();
  if (walk.source && attempts.every(({ problem }) => problem)) attempts = tryAll(walk.source);
  const [fit, rival] = attempts
    .filter(({ problem }) => !problem)
    .sort((a, b) => JSON.stringify(b.copy).length - JSON.stringify(a.copy).length);
  if (!fit) {
    return report(walk, `fits no allowed form (${[...new Set(attempts.map(({ problem }) => problem))].join(", or ")})`);
  }
  return isExclusive && rival && !isPartlyChecked({ allOf: branches }, walk.root)
    ? report(walk, "must fit just one of its forms, but fits several")
    : fit.copy;
}
