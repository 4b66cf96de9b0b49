import type { JsonObject, JsonSchema, JsonValue } from "../contract/json.js";
import { clip } from "../support/text.js";
import {
  compilePattern,
  hasType,
  isObject,
  type Keywords,
  namesNull,
  resolve,
  type Schema,
  unmetRule,
} from "./keywords.js";

/** Who made a value. A model may get the case of a label wrong, and a handler may return more fields than it declares. */
export type ValueSource = "caller" | "model" | "handler";

export type Validation = { ok: true; value: JsonValue } | { ok: false; problems: string };

const MAX_DEPTH = 128;
const MAX_PROBLEMS = 10;
const MAX_PATH_CHARS = 120;
const MAX_PROBLEM_CHARS = 600;
const ANYTHING: Keywords = {};

interface Walk {
  readonly root: Schema;
  /** Undefined while a value has to fit just as it is, with nothing dropped or corrected. */
  readonly source: ValueSource | undefined;
  readonly path: (string | number)[];
  readonly ancestors: unknown[];
  readonly problems: string[];
}

/** Checks a value and gives a plain JSON copy of it. Never throws, and never quotes the value, which may be secret. */
export function validate(schema: JsonSchema, value: unknown, source: ValueSource): Validation {
  const walk: Walk = { root: schema, source, path: [], ancestors: [], problems: [] };
  try {
    const copy = check(schema, asJson(value), walk);
    if (walk.problems.length === 0) return { ok: true, value: copy };
  } catch {
    report(walk, "cannot be checked: reading it throws, or its schema is malformed");
  }
  return { ok: false, problems: walk.problems.join("; ") };
}

/** Returns null, to stand in for the value that failed. */
function report({ path, problems }: Walk, problem: string, ...below: string[]): null {
  if (problems.length >= MAX_PROBLEMS) return null;
  const steps = [...path, ...below].map((step) =>
    typeof step === "string" && /^[\p{L}_$][\p{L}\d_$]*$/u.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  const place = steps.join("").replace(/^\./, "") || "the value";
  problems.push(`${shorten(place, MAX_PATH_CHARS)} ${shorten(problem, MAX_PROBLEM_CHARS)}`);
  return null;
}

function shorten(text: string, length: number): string {
  return text.length > length ? `${clip(text, length)}…` : text;
}

function asJson(value: unknown): unknown {
  const isConvertible = typeof value === "object" && value !== null && "toJSON" in value;
  return isConvertible && typeof value.toJSON === "function" ? value.toJSON() : value;
}

function check(given: Schema, value: unknown, walk: Walk): JsonValue {
  if (given === false) return report(walk, "is not allowed");
  const schema = given === true ? ANYTHING : given;
  const { problems } = walk;
  const known = problems.length;
  if (!hasType(schema, value)) {
    const types = [schema.type].flat().map((type) => (type === "null" ? type : `a ${type}`));
    return report(walk, `must be ${types.join(" or ").replace(/a (?=[aio])/g, "an ")}`);
  }
  let copy = copyValue(schema, value, walk);
  if (schema.$ref && problems.length === known) copy = check(resolve(schema.$ref, walk.root), copy, walk);
  for (const part of schema.allOf ?? []) if (problems.length === known) copy = check(part, copy, walk);
  if (schema.anyOf && problems.length === known) copy = checkUnion(schema.anyOf, false, copy, walk);
  if (schema.oneOf && problems.length === known) copy = checkUnion(schema.oneOf, true, copy, walk);
  if (problems.length > known) return null;
  if (schema.not !== undefined && !attempt(schema.not, copy, walk).problem) {
    return report(walk, `must not fit ${JSON.stringify(schema.not)}`);
  }
  const rule = unmetRule(schema, copy);
  return rule ? report(walk, `must ${rule}`) : copy;
}

function copyValue(schema: Keywords, value: unknown, walk: Walk): JsonValue {
  if (typeof value === "string") return walk.source === "model" && schema.enum ? asLabel(schema.enum, value) : value;
  if (typeof value === "boolean" || value === null) return value;
  // JSON has no -0.
  if (typeof value === "number") return Number.isFinite(value) ? value || 0 : report(walk, "must be a finite number");
  if (!Array.isArray(value) && !isObject(value)) {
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

function asLabel(labels: readonly JsonValue[], text: string): JsonValue {
  if (labels.includes(text)) return text;
  const lower = text.toLowerCase();
  const [label = text, rival] = labels.filter((entry) => typeof entry === "string" && entry.toLowerCase() === lower);
  return rival === undefined ? label : text;
}

function isTuple(items: Keywords["items"]): items is readonly (JsonSchema | boolean)[] {
  return Array.isArray(items);
}

function copyArray({ items, prefixItems, additionalItems }: Keywords, array: unknown[], walk: Walk): JsonValue[] {
  const [leading, rest = true] = isTuple(items) ? [items, additionalItems] : [prefixItems, items];
  const copy: JsonValue[] = [];
  for (let index = 0; index < array.length && walk.problems.length < MAX_PROBLEMS; index++) {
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
  for (const key of Object.keys(object)) {
    if (walk.problems.length >= MAX_PROBLEMS) break;
    const declared = Object.hasOwn(properties, key) ? properties[key] : undefined;
    const own = schema.patternProperties ? withPatterns(declared, schema.patternProperties, key) : declared;
    const isUnknown = own === undefined && additionalProperties === false;
    if (isUnknown && walk.source === "handler") continue;
    walk.path.push(key);
    const value = asJson(object[key]);
    const isAbsent =
      value === undefined ||
      (value === null && walk.source && declared && !required.includes(key) && !namesNull(declared, walk.root));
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
): Schema | undefined {
  const matching = Object.entries(patterns).flatMap(([source, schema]) => {
    const pattern = compilePattern(source);
    if (!pattern) return [true];
    return pattern.test(key) ? [schema] : [];
  });
  return matching.length > 0 ? { allOf: [declared ?? true, ...matching] } : declared;
}

/** Checks a value on the side, reporting nothing. */
function attempt(
  schema: Schema,
  value: JsonValue,
  walk: Walk,
  source?: ValueSource,
): { copy: JsonValue; problem: string | undefined } {
  const problems: string[] = [];
  const copy = check(schema, value, { ...walk, source, problems });
  return { copy, problem: problems[0] };
}

/** A glance at a branch's type and tags. It keeps a recursive union from taking exponential time. */
function mayFit(branch: Schema, value: JsonValue, root: Schema): boolean {
  if (typeof branch === "boolean") return branch;
  if (branch.$ref) return mayFit(resolve(branch.$ref, root), value, root);
  if (!isObject(value)) return hasType(branch, value);
  const tagsFit = Object.entries(branch.properties ?? {}).every(([key, property]) => {
    const tag = typeof property === "object" && property.const;
    return typeof tag !== "string" || typeof value[key] !== "string" || value[key] === tag;
  });
  return tagsFit && hasType(branch, value);
}

function checkUnion(branches: readonly Schema[], isExclusive: boolean, value: JsonValue, walk: Walk): JsonValue {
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
  return isExclusive && rival ? report(walk, "must fit just one of its forms, but fits several") : fit.copy;
}
