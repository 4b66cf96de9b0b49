// The keywords that test a single value: types, labels, bounds, patterns and formats.

import type { JsonValue } from "../contract/json.js";
import { canonical, isRecord, type Keywords, resolveReference, type Schema } from "./structure.js";

// No expression here repeats a group, so each takes linear time and constant stack on a text of any size.
const DATE = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])$/;
const TIME = /^[t\s]([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?(?:z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)$/i;
const EMAIL = /^(?!\.|.*\.[.@])[\w.!#$%&'*+/=?^`{|}~-]+@(?!.*(?:-\.|\.-))[a-z\d][a-z\d-]*\.[a-z\d.-]*[a-z\d]$/i;
const URI =
  /^(?!.*%(?![\da-f]{2}))[a-z][a-z\d+.-]*:(?=[^?#])(?:\/\/(?:[\w.~!$&'()*+,;=:%-]*@)?\[[\da-f:.]+\])?[\w.~!$&'()*+,;=:%@/?-]*(?:#[\w.~!$&'()*+,;=:%@/?-]*)?$/i;
const MINUTES_A_DAY = 1440;

function isDate(text: string): boolean {
  // Date rolls 30 February over into March.
  return DATE.test(text) && new Date(text).getUTCDate() === Number(text.slice(8));
}

function isDateTime(text: string): boolean {
  const time = TIME.exec(text.slice(10));
  if (!time || !isDate(text.slice(0, 10))) return false;
  const [, hour, minute, second, sign, zoneHour = 0, zoneMinute = 0] = time;
  const zone = (Number(zoneHour) * 60 + Number(zoneMinute)) * (sign === "-" ? -1 : 1);
  // A leap second ends a day in UTC.
  return second !== "60" || (Number(hour) * 60 + Number(minute) - zone + 1) % MINUTES_A_DAY === 0;
}

/** What the text should have been, if it breaks a known format. */
function unmetFormat(format: string | undefined, text: string): string | false {
  if (format === "date") return !isDate(text) && "a date such as 2030-01-31";
  if (format === "date-time") return !isDateTime(text) && "a date and time with a zone, such as 2030-01-31T09:30:00Z";
  if (format === "email") return !EMAIL.test(text) && "an email address";
  return format === "uri" && !URI.test(text) && "an absolute, percent-encoded URI";
}

/** The cache is bounded, because hosts may make up new schemas for every run. */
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

/** Whether a schema says that it takes null, as opposed to merely not forbidding it. */
export function namesNull(schema: Schema, root: Schema): boolean {
  if (typeof schema !== "object" || !hasType(schema, null)) return false;
  if (schema.enum) return schema.enum.includes(null);
  if (schema.type) return true;
  const parts = schema.$ref
    ? [resolveReference(schema.$ref, root) ?? true]
    : (schema.anyOf ?? schema.oneOf ?? schema.allOf ?? []);
  return schema.const === null || parts.some((part) => namesNull(part, root));
}

function isOfType(type: string, value: unknown): boolean {
  if (type === "object") return isRecord(value);
  if (type === "array") return Array.isArray(value);
  if (type === "integer") return Number.isInteger(value);
  return type === (value === null ? "null" : typeof value);
}

export function hasType({ type, nullable }: Keywords, value: unknown): boolean {
  if (!type || (nullable && value === null)) return true;
  return typeof type === "string" ? isOfType(type, value) : type.some((name) => isOfType(name, value));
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

/** The first rule that a value breaks, worded to follow "must", or false. Subschemas are not looked at. */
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
  if ((minProperties ?? maxProperties) === undefined || !isRecord(value)) return false;
  return unmetSize(Object.keys(value).length, "field", minProperties, maxProperties);
}
