// Lets the host fill an API's `int64` with text, which is the only way in which it can hold all the digits.

import { isObject, type JsonSchema } from "../contract/json.js";
import { mapSubschemas } from "./structure.js";

const MARK = "x-int64";
const DIGITS: JsonSchema = { type: "string", pattern: "^-?(0|[1-9]\\d*)$", [MARK]: true };

/** A schema in which each `int64` may also be a string of digits. */
export function withInt64AsText(schema: JsonSchema): JsonSchema {
  const isInt64 = schema.format === "int64" && [schema.type].flat().includes("integer") && !schema.enum;
  if (!isInt64) return mapSubschemas(schema, withInt64AsText);
  return { anyOf: [schema, DIGITS], ...(schema.default !== undefined && { default: schema.default }) };
}

export function takesInt64AsText(schema: unknown): boolean {
  return JSON.stringify(schema).includes(`"${MARK}"`);
}

/** Undoes `withInt64AsText`. */
export function withoutInt64AsText(schema: JsonSchema): JsonSchema {
  const [own, other] = schema.anyOf ?? [];
  return typeof own === "object" && isObject(other) && MARK in other ? own : mapSubschemas(schema, withoutInt64AsText);
}
