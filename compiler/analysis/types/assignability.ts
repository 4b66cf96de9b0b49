import type { JsonValue } from "../../../runtime/contract/json.js";
import { hasType, unmetRule } from "../../../runtime/schema/keywords.js";
import { canonical, isRecord, type Keywords } from "../../../runtime/schema/structure.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import {
  elementOf,
  type Field,
  fieldsOf,
  keysOfMap,
  membersOf,
  REFERENCE,
  resolved,
  type Schema,
  TYPE_TAG,
  valueOfMap,
} from "../../model/schemas.js";

const BOUNDS = [
  ["minimum", "maximum"],
  ["minLength", "maxLength"],
  ["minItems", "maxItems"],
] as const;

const CONSTRAINTS = [...BOUNDS.flat(), "format", "pattern"] as const;

const DATE_FORMATS: readonly unknown[] = ["date", "date-time"];

const ANYTHING: Schema = {};
const NOTHING: Schema = { anyOf: [] };

/**
 * Whether values of one schema can be passed where another is expected. Bounds and patterns that only some values
 * break are left to the run, unless `isStrict` asks that every value fit as it is. `from` describes a checked value, whose
 * defaults are filled in. `{ anyOf: [] }` has no values, and so fits everything.
 */
export function fits(from: Schema, to: Schema, isStrict = false): boolean {
  return new Comparison(isStrict ? "strict" : "wire").fits(from, to);
}

/** As `fits`, where the run checks the value: `json` may be anything, text a date or a label, and a number whole. */
export function fitsOnceChecked(from: Schema, to: Schema): boolean {
  return new Comparison("cast").fits(from, to);
}

/** Compares types that may be recursive: a pair that comes up again while it is being compared is taken to fit. */
class Comparison {
  readonly #isStrict: boolean;
  readonly #isCast: boolean;
  readonly #verdicts = new Map<Schema, Map<Schema, boolean>>();
  /** The pairs that are taken to fit, oldest first. When one turns out not to, the later ones are in doubt again. */
  readonly #assumed: [verdicts: Map<Schema, boolean>, to: Schema][] = [];

  constructor(mode: "strict" | "wire" | "cast") {
    this.#isStrict = mode === "strict";
    this.#isCast = mode === "cast";
  }

  fits(given: Schema, wanted: Schema): boolean {
    const [from, to] = [resolved(given), resolved(wanted)];
    if (from === to) return true;
    const verdicts = this.#verdicts.get(from) ?? new Map<Schema, boolean>();
    const known = verdicts.get(to);
    if (known !== undefined) return known;
    this.#verdicts.set(from, verdicts.set(to, true));
    const count = this.#assumed.push([verdicts, to]);
    const targets = membersOf(to);
    if (membersOf(from).every((member) => this.#memberFits(member, targets))) return true;
    for (const [doubted, key] of this.#assumed.splice(count - 1)) doubted.delete(key);
    verdicts.set(to, false);
    return false;
  }

  #memberFits(from: Schema, targets: readonly Schema[]): boolean {
    const values = finiteValues(from);
    if (values) return values.every((value) => targets.some((to) => this.#takesValue(to, value)));
    return (
      targets.some((to) => this.#takes(to, from)) ||
      subschemas(from.allOf).some((part) => this.fits(part, { anyOf: targets }))
    );
  }

  #takesValue(to: Schema, value: JsonValue): boolean {
    if (!hasType(to, value) || !subschemas(to.allOf).every((part) => this.fits({ enum: [value] }, part))) return false;
    const labels = finiteValues(to);
    if (labels && typeof value !== "object") return labels.includes(value);
    if (labels) return labels.some((label) => canonical(label) === canonical(value));
    if (typeof value === "object" && value !== null) return to.type === undefined;
    return !(this.#isStrict || DATE_FORMATS.includes(to.format)) || !unmetRule(to, value, to);
  }

  #takes(to: Schema, from: Schema): boolean {
    if (from === to || (from[TYPE_TAG] === "media" && to[TYPE_TAG] === "media")) return true;
    if (this.#isCast && mayBe(from, to)) return true;
    if (finiteValues(to) || !subschemas(to.allOf).every((part) => this.fits(from, part))) return false;
    if (to.type === undefined) return !to.properties || (from.type === "object" && this.#takesObject(to, from));
    if (to.type !== from.type && !(to.type === "number" && from.type === "integer")) return false;
    if (this.#isStrict && CONSTRAINTS.some((key) => to[key] !== undefined && to[key] !== from[key])) return false;
    if (to.format !== undefined && to.format !== from.format && (from.format || DATE_FORMATS.includes(to.format)))
      return false;
    if (excludes(from, to) || excludes(to, from)) return false;
    if (to[TYPE_TAG] === "media" && !hasOneSource(from)) return false;
    if (to.type === "array") return this.#takesList(to, from);
    return to.type !== "object" || this.#takesObject(to, from);
  }

  #takesList(to: Schema, from: Schema): boolean {
    const [given, wanted] = [subschemas(from.prefixItems), subschemas(to.prefixItems)];
    const positions = Math.min(Math.max(given.length, wanted.length) + 1, from.maxItems ?? Number.POSITIVE_INFINITY);
    return Array.from({ length: positions }).every((_, index) =>
      this.fits(given[index] ?? elementOf(from), wanted[index] ?? elementOf(to)),
    );
  }

  #takesObject(to: Schema, from: Schema): boolean {
    const given = new Map(fieldsOf(from).map((field) => [field.name, field]));
    const wanted = new Map(fieldsOf(to).map((field) => [field.name, field]));
    const [givenRest, wantedRest] = [valueOfMap(from), valueOfMap({ ...to, type: "object" })];
    const [givenKeys, wantedKeys] = [keysOfMap(from), keysOfMap(to)];
    const unnamed = (rest: Schema | undefined, keys: string[] | undefined, name: string): Schema =>
      rest && (keys?.includes(name) ?? true) ? rest : NOTHING;
    const takesField = (name: string): boolean =>
      (!wanted.get(name)?.[this.#isStrict ? "isPresent" : "isRequired"] || given.get(name)?.isPresent === true) &&
      this.fits(
        given.get(name)?.schema ?? unnamed(givenRest, givenKeys, name),
        wanted.get(name)?.schema ?? unnamed(wantedRest, wantedKeys, name),
      );
    if (![...new Set([...wanted.keys(), ...given.keys(), ...(givenKeys ?? [])])].every(takesField)) return false;
    return !givenRest || !!givenKeys || this.fits(givenRest, wantedRest && !wantedKeys ? wantedRest : NOTHING);
  }
}

/** Whether `to` is a part of `from` that a check can tell apart. */
function mayBe(from: Schema, to: Schema): boolean {
  if (from.type === undefined) return !from.properties;
  if (from.type === "number") return to.type === "integer" && !excludes(from, to) && !excludes(to, from);
  return from.type === "string" && to.type === "string" && from.format === undefined;
}

/** Every value of an enum, a constant, `boolean` or `null`. Undefined for any other type. */
export function finiteValues(schema: Schema): readonly JsonValue[] | undefined {
  const { const: only, enum: labels, type }: Keywords = schema;
  if (only !== undefined) return [only];
  return labels ?? (type === "null" ? [null] : type === "boolean" ? [true, false] : undefined);
}

function subschemas(list: unknown): Schema[] {
  return Array.isArray(list) ? list.map((part) => (isRecord(part) ? part : part ? ANYTHING : NOTHING)) : [];
}

function excludes(a: Schema, b: Schema): boolean {
  return BOUNDS.some(([low, high]) => (a[low] ?? Number.NEGATIVE_INFINITY) > (b[high] ?? Number.POSITIVE_INFINITY));
}

/** Media has `data` or `url`, and never both. */
function hasOneSource(object: Schema): boolean {
  const sources = fieldsOf(object).filter(({ name }) => name === "data" || name === "url");
  return sources.length === 1 && sources.every(({ isPresent }) => isPresent);
}

/** A type in the words of a signature, for messages. */
export function typeName(schema: Schema): string {
  return schema.enum && !schema[TYPE_TAG] ? `one of ${listOf(schema.enum.map(String), "or")}` : quote(spelling(schema));
}

/** A type as a signature would write it. A named type is its name, so a recursive one ends. */
export function spelling(schema: Schema): string {
  return alternatives(schema).join(" | ") || "nothing";
}

/** A field as a signature would write it. */
export function fieldSpelling({ name, isRequired, schema }: Field): string {
  return `${name}${isRequired ? "" : "?"}:${spelling(schema)}`;
}

function alternatives(schema: Schema): string[] {
  const tag = schema[TYPE_TAG] ?? schema[REFERENCE];
  if (tag) return [tag === "media" ? tag : tag.name];
  const branches = schema.type === undefined && (schema.anyOf ?? schema.oneOf);
  if (branches) return [...new Set(subschemas(branches).flatMap(alternatives))];
  return membersOf(schema).flatMap((member) => {
    const labels = member.const === undefined ? member.enum : finiteValues(member);
    if (!labels) return structure(member);
    return labels.every((label) => typeof label === "string")
      ? `class "${labels.map((label) => label.replace(/[,|]/g, "\\$&")).join(", ")}"`
      : labels.map(canonical);
  });
}

function structure(schema: Schema): string {
  if (schema.type === "array") {
    const element = alternatives(elementOf(schema));
    return element.length === 1 ? `${element[0]}[]` : `(${spelling(elementOf(schema))})[]`;
  }
  if (schema.type === "object") {
    const fields = fieldsOf(schema).map(fieldSpelling);
    const [value, keys] = [valueOfMap(schema), keysOfMap(schema)];
    if (!value || fields.length > 0) return `object{ ${fields.join(", ")} }`;
    return `map<${keys ? spelling({ enum: keys }) : "string"}, ${spelling(value)}>`;
  }
  const limits = CONSTRAINTS.filter((key) => schema[key] !== undefined).map(
    (key) => `${key.replace(/imum|Length/, "")} ${schema[key]}`,
  );
  return `${schema.type ?? "json"}${limits.length > 0 ? `(${limits.join(", ")})` : ""}`;
}
