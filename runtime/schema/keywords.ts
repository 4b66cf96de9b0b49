import type { JsonSchema, JsonValue } from "../contract/json.js";
import { unmetFormat } from "./formats.js";

/** A schema with the further keywords that MCP servers and hosts use. */
export interface Keywords extends JsonSchema {
  readonly $ref?: string;
  readonly nullable?: boolean;
  readonly const?: JsonValue;
  readonly allOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly not?: Schema;
  readonly exclusiveMinimum?: number;
  readonly exclusiveMaximum?: number;
  readonly multipleOf?: number;
  readonly prefixItems?: readonly Schema[];
  readonly additionalItems?: Schema;
  readonly uniqueItems?: boolean;
  readonly patternProperties?: { readonly [pattern: string]: Schema };
  readonly minProperties?: number;
  readonly maxProperties?: number;
}

export type Schema = Keywords | boolean;

/** Hosts may make up new schemas for every run. */
const MAX_CACHED_PATTERNS = 1000;
const patterns = new Map<string, RegExp | undefined>();

/** Undefined for a pattern in another dialect, which is left for its server to enforce. */
export function compilePattern(source: string): RegExp | undefined {
  if (!patterns.has(source)) {
    if (patterns.size >= MAX_CACHED_PATTERNS) patterns.clear();
    try {
      patterns.set(source, new RegExp(source, "u"));
    } catch {
      patterns.set(source, undefined);
    }
  }
  return patterns.get(source);
}

/** The target of a local `$ref`. Any other reference allows everything. */
export function resolve(reference: string, root: Schema): Schema {
  const [base, ...steps] = decodeURIComponent(reference).split("/");
  if (base !== "#") return true;
  let target = root;
  for (const step of steps) target = Object(target)[step.replaceAll("~1", "/").replaceAll("~0", "~")];
  return target ?? true;
}

/** Whether a schema says that it takes null, as opposed to merely not forbidding it. */
export function namesNull(schema: Schema, root: Schema): boolean {
  if (typeof schema !== "object" || !hasType(schema, null)) return false;
  if (schema.enum) return schema.enum.includes(null);
  if (schema.type) return true;
  const parts = schema.$ref ? [resolve(schema.$ref, root)] : (schema.anyOf ?? schema.oneOf ?? schema.allOf ?? []);
  return schema.const === null || parts.some((part) => namesNull(part, root));
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function isOfType(type: string, value: unknown): boolean {
  if (type === "object") return isObject(value);
  if (type === "array") return Array.isArray(value);
  if (type === "integer") return Number.isInteger(value);
  return type === (value === null ? "null" : typeof value);
}

export function hasType({ type, nullable }: Keywords, value: unknown): boolean {
  if (!type || (nullable && value === null)) return true;
  return typeof type === "string" ? isOfType(type, value) : type.some((name) => isOfType(name, value));
}

/** A text that is the same for equal values, whatever the order of their keys. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}

function isAmong(labels: readonly JsonValue[], value: JsonValue): boolean {
  if (typeof value !== "object") return labels.includes(value);
  return labels.map(canonical).includes(canonical(value));
}

function countCodePoints(text: string): number {
  let count = 0;
  for (const _ of text) count++;
  return count;
}

function unmetSize(size: number, unit: string, least = 0, most = size): string | false {
  if (size >= least && size <= most) return false;
  const limit = size < least ? least : most;
  return `have at ${size < least ? "least" : "most"} ${limit} ${unit}${limit === 1 ? "" : "s"}`;
}

function unmetByString({ minLength, maxLength, pattern, format }: Keywords, text: string): string | false {
  const expected = unmetFormat(format, text);
  if (expected) return `be ${expected}`;
  return (
    ((minLength ?? maxLength) !== undefined && unmetSize(countCodePoints(text), "character", minLength, maxLength)) ||
    (pattern !== undefined && compilePattern(pattern)?.test(text) === false && `match /${pattern}/`)
  );
}

function isMultiple(value: number, step: number): boolean {
  if (Number.isInteger(step)) return value % step === 0;
  // In floating point, 0.07 / 0.01 is not quite 7.
  const quotient = value / step;
  return Math.abs(quotient - Math.round(quotient)) <= Math.abs(quotient) * 1e-15;
}

function unmetByNumber(schema: Keywords, value: number): string | false {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema;
  if (typeof minimum === "number" && value < minimum) return `be at least ${minimum}`;
  if (typeof maximum === "number" && value > maximum) return `be at most ${maximum}`;
  if (typeof exclusiveMinimum === "number" && value <= exclusiveMinimum) return `be above ${exclusiveMinimum}`;
  if (typeof exclusiveMaximum === "number" && value >= exclusiveMaximum) return `be below ${exclusiveMaximum}`;
  return !!multipleOf && !isMultiple(value, multipleOf) && `be a multiple of ${multipleOf}`;
}

/** What the value "must" do but does not, by the keywords that apply no further schema. */
export function unmetRule(schema: Keywords, value: JsonValue): string | false {
  if (schema.const !== undefined && !isAmong([schema.const], value)) return `be ${canonical(schema.const)}`;
  if (schema.enum && !isAmong(schema.enum, value)) return `be one of ${schema.enum.map(canonical).join(", ")}`;
  if (typeof value === "string") return unmetByString(schema, value);
  if (typeof value === "number") return unmetByNumber(schema, value);
  if (Array.isArray(value)) {
    if (schema.uniqueItems && new Set(value.map(canonical)).size < value.length) return "not repeat an item";
    return unmetSize(value.length, "item", schema.minItems, schema.maxItems);
  }
  const { minProperties, maxProperties } = schema;
  if ((minProperties ?? maxProperties) === undefined || !isObject(value)) return false;
  return unmetSize(Object.keys(value).length, "field", minProperties, maxProperties);
}
