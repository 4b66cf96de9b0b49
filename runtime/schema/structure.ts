// What a JSON Schema is made of: its keywords by kind, and its references. The compiler and the runtime share this.

import type { JsonSchema, JsonValue } from "../contract/json.js";
import { propertiesOf } from "../support/unknown.js";

/** A schema with the further keywords that MCP servers and hosts use. */
export interface Keywords extends JsonSchema {
  readonly $ref?: string;
  readonly nullable?: boolean;
  readonly const?: JsonValue;
  readonly allOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly not?: Schema;
  readonly exclusiveMinimum?: number | boolean;
  readonly exclusiveMaximum?: number | boolean;
  readonly multipleOf?: number;
  readonly prefixItems?: readonly Schema[];
  readonly additionalItems?: Schema;
  readonly uniqueItems?: boolean;
  readonly patternProperties?: { readonly [pattern: string]: Schema };
  readonly propertyNames?: Schema;
  readonly minProperties?: number;
  readonly maxProperties?: number;
}

export type Schema = Keywords | boolean;

/** The keywords whose value is a schema, or a list of schemas. */
export const SUBSCHEMAS: readonly string[] = [
  "items",
  "prefixItems",
  "additionalItems",
  "unevaluatedItems",
  "contains",
  "additionalProperties",
  "unevaluatedProperties",
  "propertyNames",
  "anyOf",
  "oneOf",
  "allOf",
  "not",
  "if",
  "then",
  "else",
];

/** The keywords whose value maps names to schemas. */
export const SCHEMA_MAPS: readonly string[] = [
  "properties",
  "patternProperties",
  "dependentSchemas",
  "dependencies",
  "$defs",
  "definitions",
];

/** A copy of a schema in which each of its direct subschemas has been converted. */
export function mapSubschemas<Given extends JsonSchema>(
  schema: Given,
  convert: (part: JsonSchema) => JsonSchema,
): Given {
  const each = (part: unknown): unknown =>
    Array.isArray(part) ? part.map(each) : isRecord(part) ? convert(part) : part;
  const changed = Object.entries(schema).flatMap(([keyword, value]) => {
    if (SUBSCHEMAS.includes(keyword)) return [[keyword, each(value)]];
    if (!SCHEMA_MAPS.includes(keyword) || !isRecord(value)) return [];
    return [[keyword, Object.fromEntries(Object.entries(value).map(([name, part]) => [name, each(part)]))]];
  });
  return { ...schema, ...Object.fromEntries(changed) };
}

const ANNOTATIONS = ["description", "title", "examples", "default", "deprecated", "$comment", "$schema"];

/** Whether a keyword only documents a value, so that it has no bearing on which values are valid. */
export function isAnnotation(keyword: string): boolean {
  return ANNOTATIONS.includes(keyword) || keyword.startsWith("x-");
}

/** Whether a schema has no rule beside this keyword. */
export function isOnly(keyword: string, schema: Keywords): boolean {
  return Object.keys(schema).every((key) => key === keyword || key === "$defs" || isAnnotation(key));
}

/** The forms that a schema offers: the members of a union, through references and nested unions, or the schema alone. */
export function formsOf(schema: Schema, root: Schema): Schema[] {
  if (typeof schema === "boolean") return [schema];
  if (schema.$ref && isOnly("$ref", schema)) return formsOf(resolveReference(schema.$ref, root) ?? true, root);
  return schema.anyOf && isOnly("anyOf", schema) ? schema.anyOf.flatMap((member) => formsOf(member, root)) : [schema];
}

/** The one value that a field of an object may have, if there is only one. Such a field can tag a union's members. */
export function labelOf(object: Schema, key: string): JsonValue | undefined {
  const { const: only, enum: labels }: Keywords = propertiesOf(propertiesOf(propertiesOf(object).properties)[key]);
  return only ?? (labels?.length === 1 ? labels[0] : undefined);
}

/** The fields that have one label in each of these objects. */
export function tagsOf(objects: readonly Schema[]): string[] {
  const keys = Object.keys(propertiesOf(propertiesOf(objects[0]).properties));
  return keys.filter((key) => objects.every((object) => typeof (labelOf(object, key) ?? {}) !== "object"));
}

/** The target of a local `$ref` such as `#/$defs/Node`. Undefined if it points elsewhere, or at nothing. */
export function resolveReference(reference: string, root: Schema): Schema | undefined {
  const [base, ...steps] = reference.split("/");
  let target: unknown = base === "#" ? root : undefined;
  for (const step of steps) {
    const parts = propertiesOf(target);
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    // Some generators percent-encode a step, as the standard asks, and some do not.
    target = parts[Object.hasOwn(parts, key) ? key : key.replace(/(%[\da-f]{2})+/gi, decodeURIComponent)];
  }
  return typeof target === "boolean" || isRecord(target) ? target : undefined;
}

/** True of plain objects and class instances, but not of arrays, dates, maps and other built-ins. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** JSON text that is the same for equal values, whatever the order of their keys. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    isRecord(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}
