import type { JsonObject, JsonSchema, JsonValue } from "../contract/json.js";
import { setField } from "../support/json.js";
import { asText, shorten } from "../support/text.js";
import { propertiesOf } from "../support/unknown.js";
import { hasType, isPartlyChecked, unmetRule } from "./keywords.js";
import { isUnsafeInteger, parseJson } from "./numbers.js";
import { type Outline, outlineOf } from "./outline.js";
import { isOutsideSchema, matchesPattern } from "./patterns.js";
import {
  canonical,
  formsOf,
  isOnly,
  isRecord,
  type Keywords,
  labelOf,
  resolveReference,
  type Schema,
  tagsOf,
} from "./structure.js";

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

/** The first problem of a value under a part of the schema, with nothing forgiven. */
export type ProblemOf = (part: Schema, value: JsonValue) => string | undefined;

/** The rule of a part of the schema that a value breaks, worded to follow "must", or false. */
type ExtraRules = (part: Keywords, value: JsonValue, problemOf: ProblemOf) => string | false;

/** By root schema: checks whose code only some bundles have. */
export const extraRules: WeakMap<JsonSchema, ExtraRules> = new WeakMap();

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
  readonly fillsDefaults: boolean;
  readonly extra: ExtraRules | undefined;
  /**
   * Made on first use. Without `attempts`, by path and source, a recursive union whose members overlap would take
   * exponential time. `forms` are those of each union met so far, by its branches.
   */
  readonly known: { attempts?: Map<string, Attempt[]>; forms?: Map<readonly Schema[], Schema[]> };
}

/** The outcome of checking a value without recording its issues. `problem` is the first of them. */
interface Attempt {
  readonly schema: Schema;
  readonly value: unknown;
  readonly copy: JsonValue;
  readonly problem: string | undefined;
}

/**
 * Checks a value and gives a plain JSON copy of it with its defaults filled in, or its first `maxIssues` issues. Never
 * throws, and never quotes the value, which may be secret. An outside schema's defaults are left to its owner, unless
 * `fillsDefaults` asks for them. Without a `source`, nothing is forgiven.
 */
export function validate(
  schema: JsonSchema,
  value: unknown,
  source: ValueSource | undefined,
  maxIssues = 10,
  fillsDefaults = !isOutsideSchema(schema),
): Validation {
  const issues: Issue[] = [];
  const walk: Walk = {
    root: schema,
    source,
    path: [],
    ancestors: [],
    issues,
    maxIssues,
    fillsDefaults,
    extra: extraRules.get(schema),
    known: {},
  };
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
  if (!schema.enum && schema.const === undefined) return text;
  const labels = schema.enum ?? [schema.const ?? text];
  const [label = text, rival] = labels.filter((entry) => asText(entry).toLowerCase() === text.toLowerCase());
  return rival === undefined ? label : text;
}

/** An API's 64-bit id that no number holds. It came in a result as a string, and can only go back as one. */
function isLongId(
  { minimum = -(2 ** 63), maximum = 2 ** 63, enum: labels }: Keywords,
  value: unknown,
): value is string {
  const id = typeof value === "string" && /^-?\d+$/.test(value) ? +value : 0;
  return Math.abs(id) >= 2 ** 53 && id >= minimum && id <= maximum && !labels;
}

function check(given: Schema, raw: unknown, walk: Walk): JsonValue {
  if (given === false) return report(walk, "is not allowed");
  const schema = typeof given === "object" ? given : ANYTHING;
  const outline = outlineOf(schema);
  const { issues, root } = walk;
  const known = issues.length;
  if (schema.format === "int64" && walk.source !== "handler" && isLongId(schema, raw)) return raw;
  const value = walk.source === "model" && typeof raw === "string" ? fromText(schema, raw) : raw;
  if (value instanceof Date) return report(walk, "is an invalid Date");
  if (typeof value === "bigint") return report(walk, "must be JSON, not BigInt");
  if (!hasType(outline, value)) {
    const types = [schema.type].flat().map((type) => (type === "null" ? type : `a ${type}`));
    return report(walk, `must be ${types.join(" or ").replace(/a (?=[aio])/g, "an ")}`);
  }
  if (!outline.hasRules) return copyValue(schema, outline, value, walk);
  // The forms of a plain union or reference read the value itself, since only they know which getters are its fields.
  if (schema.anyOf && isOnly("anyOf", schema)) return checkUnion(schema.anyOf, false, value, walk);
  if (schema.$ref && isOnly("$ref", schema)) return check(resolveReference(schema.$ref, root) ?? true, value, walk);
  let copy = copyValue(schema, outline, value, walk);
  if (schema.$ref && issues.length === known) copy = check(resolveReference(schema.$ref, root) ?? true, copy, walk);
  for (const part of schema.allOf ?? []) if (issues.length === known) copy = check(part, copy, walk);
  if (schema.anyOf && issues.length === known) copy = checkUnion(schema.anyOf, false, copy, walk);
  if (schema.oneOf && issues.length === known) copy = checkUnion(schema.oneOf, true, copy, walk);
  if (issues.length > known) return null;
  if (schema.not !== undefined && !attempt(schema.not, copy, walk).problem && !isPartlyChecked(schema.not, root)) {
    return report(walk, `must not fit ${JSON.stringify(schema.not)}`);
  }
  const rule =
    unmetRule(schema, copy, root) || walk.extra?.(schema, copy, (part, inner) => attempt(part, inner, walk).problem);
  return rule ? report(walk, `must ${rule}`) : copy;
}

function copyValue(schema: Keywords, outline: Outline, value: unknown, walk: Walk): JsonValue {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return report(walk, "must be a finite number");
    if (outline.type === "integer" ? !Number.isSafeInteger(value) : isUnsafeInteger(value)) {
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
  const copy = Array.isArray(value) ? copyArray(schema, value, walk) : copyObject(schema, outline, value, walk);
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

function isListed(object: object, key: string): boolean {
  return Object.prototype.propertyIsEnumerable.call(object, key);
}

function copyObject(schema: Keywords, outline: Outline, object: Record<string, unknown>, walk: Walk): JsonObject {
  const { fields, required } = outline;
  const { additionalProperties = true } = schema;
  const { propertyNames, patternProperties } = outline.hasRules ? schema : ANYTHING;
  const copy: JsonObject = {};
  const keyRules: Keywords = typeof propertyNames === "object" ? propertyNames : ANYTHING;
  const allowedKeys = keyRules.enum;
  // A class's getters are not own keys, so the declared fields are looked for too.
  const keys = Object.keys(object);
  let place = 0;
  for (const key of fields.keys()) {
    // Most objects have their fields in the declared order, which is the quickest way to find one.
    if (keys[place] === key) place++;
    else if (key in object && !(key in Object.prototype) && !isListed(object, key)) keys.push(key);
  }
  for (const key of keys) {
    if (walk.issues.length >= walk.maxIssues) break;
    const declared = fields.get(key);
    const own = patternProperties ? withPatterns(declared, patternProperties, key, walk.root) : declared;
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
      const meant = allowedKeys && walk.source === "model" ? String(fromText({ enum: allowedKeys }, key)) : key;
      const name = meant === key || Object.hasOwn(object, meant) || Object.hasOwn(copy, meant) ? key : meant;
      if (keyRules.pattern && matchesPattern(keyRules.pattern, key, walk.root) === false)
        report(walk, `must have a key that matches ${keyRules.pattern}`);
      const checked =
        isUnknown || allowedKeys?.includes(name) === false
          ? report(walk, `is not a known field (known: ${(allowedKeys ?? [...fields.keys()]).join(", ") || "none"})`)
          : check(own ?? additionalProperties, value, walk);
      setField(copy, name, checked);
    }
    walk.path.pop();
  }
  for (const key of required) if (!Object.hasOwn(copy, key)) report(walk, "is required", key);
  for (const [key, field] of outline.defaulted) {
    if (Object.hasOwn(copy, key) || !walk.fillsDefaults) continue;
    // Servers write `default: null` for a field that cannot be null, and mean that it has none.
    if (field.default === null && attempt(field, null, walk).problem) continue;
    // Checking it makes a fresh copy, and fills in the defaults inside it.
    copy[key] = check(field, field.default, { ...walk, source: "caller", path: [...walk.path, key] });
  }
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

function attempt(schema: Schema, value: unknown, walk: Walk, source?: ValueSource): Attempt {
  const key = typeof value === "object" ? JSON.stringify([source, walk.path]) : undefined;
  walk.known.attempts ??= new Map();
  const { attempts } = walk.known;
  const earlier = (key && attempts.get(key)) || [];
  const known = earlier.find((one) => one.schema === schema && one.value === value);
  if (known) return known;
  const issues: Issue[] = [];
  const copy = check(schema, value, { ...walk, source, issues });
  const outcome = { schema, value, copy, problem: issues.map(describeIssue)[0] };
  if (key) attempts.set(key, [...earlier, outcome]);
  return outcome;
}

/** How many parts of a value its copy has kept. */
function countKept(copy: unknown, value: unknown): number {
  if (value === undefined) return 0;
  const parts = Object.entries(propertiesOf(copy));
  return parts.reduce((count, [key, part]) => count + countKept(part, propertiesOf(value)[key]), 1);
}

function checkUnion(branches: readonly Schema[], isExclusive: boolean, value: unknown, walk: Walk): JsonValue {
  const { root, source } = walk;
  walk.known.forms ??= new Map();
  const forms =
    walk.known.forms.get(branches) ??
    branches.flatMap((branch) => {
      const own = formsOf(branch, root);
      // The members of a union within `oneOf` count as one.
      return isExclusive && own.length > 1 ? [branch] : own;
    });
  walk.known.forms.set(branches, forms);
  const ofType = (given: unknown): Schema[] => forms.filter((form) => form && (form === true || hasType(form, given)));
  let likely = ofType(value);
  if (
    source === "model" &&
    typeof value === "string" &&
    /^\s*[[{\dtfn-]/i.test(value) &&
    likely.every((form) => attempt(form, value, walk, source).problem)
  ) {
    const meant = fromText({ type: "null" }, value);
    if (typeof meant !== "string" && ofType(meant).length > 0) return checkUnion(branches, isExclusive, meant, walk);
  }
  for (const key of likely.length > 1 && isRecord(value) ? tagsOf(likely) : []) {
    if (likely.length < 2) break;
    const labels = [...new Set(likely.map((form) => labelOf(form, key) ?? null))];
    const given = asJson(propertiesOf(value)[key]);
    const tag = source === "model" && typeof given === "string" ? fromText({ enum: labels }, given) : given;
    const tagged = likely.filter((form) => labelOf(form, key) === tag);
    if (tagged.length > 0) likely = tagged;
    else if (likely.every((form) => [propertiesOf(form).required].flat().includes(key))) {
      const rule = `must be one of ${labels.map(canonical).join(", ")}`;
      return report(walk, given === undefined ? `is required, and ${rule}` : rule, key);
    }
  }
  const tried = likely.length > 0 ? likely : forms;
  if (tried.length === 1) return check(tried[0] ?? false, value, walk);
  // The first form that takes the value as it is comes first, and then the one that drops least.
  let attempts = tried.map((form) => attempt(form, value, walk));
  if (source && attempts.every(({ problem }) => problem)) {
    attempts = tried.map((form) => attempt(form, value, walk, source));
  }
  const [fit, rival] = attempts
    .filter(({ problem }) => !problem)
    .sort((a, b) => countKept(b.copy, value) - countKept(a.copy, value));
  if (!fit) {
    return report(walk, `fits no allowed form (${[...new Set(attempts.map(({ problem }) => problem))].join(", or ")})`);
  }
  return isExclusive && rival && !isPartlyChecked({ allOf: branches }, root)
    ? report(walk, "must fit just one of its forms, but fits several")
    : fit.copy;
}
