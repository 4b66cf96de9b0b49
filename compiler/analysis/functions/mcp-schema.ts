import { isObject, type JsonObject, type JsonValue } from "../../../runtime/contract/json.js";
import { isAnnotation, resolveReference, SCHEMA_MAPS, SUBSCHEMAS } from "../../../runtime/schema/structure.js";
import { digits, quote } from "../../diagnostics/wording.js";
import type { Schema } from "../../model/ir.js";
import { MAX_EXPANDED_FIELDS, MAX_NESTING } from "../../model/limits.js";

/** Its message completes "The schema of this tool …". */
export class UnsupportedSchema extends Error {}

const DROPPED = new Set(["$schema", "$id", "$defs", "definitions", "$ref"]);
const TYPES: readonly unknown[] = ["string", "number", "integer", "boolean", "object", "array", "null"];

const isText = (value: unknown): boolean => typeof value === "string";
const isNumber = (value: unknown): boolean => typeof value === "number";
const isSchema = (value: unknown): boolean => typeof value === "boolean" || isObject(value);

/** The keywords that `JsonSchema` gives a type, which generated code must therefore respect. */
const WELL_FORMED = new Map<string, (value: JsonValue) => boolean>([
  ["type", (value) => (Array.isArray(value) ? value : [value]).every((name) => TYPES.includes(name))],
  ["properties", (value) => isObject(value) && Object.values(value).every(isSchema)],
  ["required", (value) => Array.isArray(value) && value.every(isText)],
  ["additionalProperties", isSchema],
  ["items", (value) => (Array.isArray(value) ? value : [value]).every(isSchema)],
  ["enum", Array.isArray],
  ["anyOf", (value) => Array.isArray(value) && value.every(isSchema)],
  ...["description", "format", "pattern"].map((key) => [key, isText] as const),
  ...["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"].map((key) => [key, isNumber] as const),
]);

/** A tool's input schema as providers take it: a plain object at the root, and no references. */
export function toolInput(root: JsonObject): Schema {
  const schema = inlineReferences(root);
  const combinator = ["anyOf", "oneOf", "allOf"].find((key) => key in schema);
  if (combinator)
    throw new UnsupportedSchema(`has ${quote(combinator)} at its root, where providers need a plain object`);
  if ((schema.type ?? "object") !== "object") throw new UnsupportedSchema("is not an object, which providers need");
  return { type: "object", properties: {}, ...schema };
}

function inlineReferences(root: JsonObject): JsonObject {
  let budget = MAX_EXPANDED_FIELDS;
  const open = new Set<JsonValue>();
  const nested = (value: JsonValue): JsonValue =>
    Array.isArray(value) ? value.map(nested) : isObject(value) ? inline(value) : value;
  const keyword = (key: string, value: JsonValue): JsonValue => {
    if (WELL_FORMED.get(key)?.(value) === false) throw new UnsupportedSchema(`has a malformed ${quote(key)}`);
    if (!SCHEMA_MAPS.includes(key) || !isObject(value)) return SUBSCHEMAS.includes(key) ? nested(value) : value;
    return Object.fromEntries(Object.entries(value).map(([name, schema]) => [name, nested(schema)]));
  };
  const inline = (schema: JsonObject): JsonObject => {
    if (open.has(schema)) throw new UnsupportedSchema("is recursive, which providers refuse");
    if (--budget < 0 || open.size > MAX_NESTING) {
      throw new UnsupportedSchema(
        `has over ${digits(MAX_EXPANDED_FIELDS)} parts or ${MAX_NESTING} levels when written out`,
      );
    }
    open.add(schema);
    const entries = Object.entries(schema).filter(
      ([key, value]) => !DROPPED.has(key) && !(key === "description" && value === null),
    );
    const own: JsonObject = Object.fromEntries(entries.map(([key, value]) => [key, keyword(key, value)]));
    const target = typeof schema.$ref === "string" ? inline(referenced(root, schema.$ref)) : undefined;
    open.delete(schema);
    if (!target) return own;
    const differs = (key: string): boolean => key in target && JSON.stringify(own[key]) !== JSON.stringify(target[key]);
    return Object.keys(own).some((key) => !isAnnotation(key) && differs(key))
      ? { allOf: [target, own] }
      : { ...target, ...own };
  };
  return inline(root);
}

function referenced(root: JsonObject, reference: string): JsonObject {
  const target: unknown = resolveReference(reference, root);
  if (typeof target === "boolean") return target ? {} : { not: {} };
  if (isObject(target)) return target;
  throw new UnsupportedSchema(`refers to ${quote(reference)}, which is not a part of it`);
}
