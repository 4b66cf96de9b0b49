import type { JsonValue } from "../../runtime/contract/json.js";
import { propertiesOf } from "../../runtime/support/unknown.js";
import { hasDefaults } from "../model/references.js";
import {
  elementOf,
  type Field,
  fieldsOf,
  keysOfMap,
  type NamedType,
  REFERENCE,
  type Schema,
  TYPE_TAG,
} from "../model/schemas.js";
import type { OutputFile } from "./output-file.js";
import { literal, objectTypeText } from "./text.js";

/** Who a type is for. A field with a default is optional to give, and present to read. */
export type Use = "give" | "read";

/** Exports a schema as a type alias. An interface would not be assignable to `JsonObject`. */
export function exportAlias(file: OutputFile, name: string, schema: Schema, use: Use, doc = schema.description): void {
  file.exportType(name, `type ${name} = ${typeText(file, schema, use, "")};`, doc);
}

/** Exports both forms of a type, which have one name unless it has defaults. */
export function exportForms(file: OutputFile, names: { readonly [use in Use]: string }, schema: Schema): void {
  exportAlias(file, names.read, schema, "read");
  if (names.give !== names.read) exportAlias(file, names.give, schema, "give");
}

export function exportNamedTypes(file: OutputFile, types: readonly NamedType[]): void {
  for (const type of types) {
    const { name, init } = file.names.type(type);
    exportForms(file, { read: name, give: init }, type.schema);
  }
}

export function typeText(file: OutputFile, schema: Schema, use: Use, indent: string): string {
  const types = alternatives(file, schema, use, indent);
  return (types.length === 1 && types[0]) || types.join(" | ");
}

function alternatives(file: OutputFile, schema: Schema, use: Use, indent: string): string[] {
  const tag = schema[TYPE_TAG];
  if (tag === "media") return [file.coreType("Media"), ...(schema.anyOf ? ["string"] : [])];
  if (tag) {
    const names = file.names.type(tag);
    return [file.generated("types", names.file, use === "give" ? names.init : names.name)];
  }
  const target = schema[REFERENCE];
  if (target) return [recursiveAlias(file, target, hasDefaults(schema) ? use : "read")];
  const values: readonly unknown[] | undefined = "const" in schema ? [schema.const] : schema.enum;
  if (values?.length && values.every(isPrimitive)) return values.map((value) => literal(value));
  if (typeof schema.type === "string") return [simpleType(file, schema, schema.type, use, indent)];
  const branches: unknown = schema.anyOf ?? schema.oneOf;
  const types =
    schema.type !== undefined
      ? schema.type.map((type) => simpleType(file, schema, type, use, indent))
      : (Array.isArray(branches) ? branches : []).flatMap((one) => alternatives(file, propertiesOf(one), use, indent));
  return types.length > 0 ? [...new Set(types)] : [file.coreType("JsonValue")];
}

/** A recursive type that the YAML does not name, such as a handler's, needs a name of its own to refer to itself. */
function recursiveAlias(file: OutputFile, type: NamedType, use: Use): string {
  const wanted = `Recursive${type.name}${use === "give" ? "Init" : ""}`;
  return file.privateType(type, wanted, () => typeText(file, type.schema, use, ""));
}

function isPrimitive(value: unknown): value is JsonValue {
  return value === null || typeof value !== "object";
}

function simpleType(file: OutputFile, schema: Schema, type: string, use: Use, indent: string): string {
  if (type === "object") return objectType(file, schema, use, indent);
  if (type !== "array") return type === "integer" ? "number" : type;
  const element = alternatives(file, schema.prefixItems ? {} : elementOf(schema), use, indent);
  return element.length > 1 ? `(${element.join(" | ")})[]` : `${element[0]}[]`;
}

function objectType(file: OutputFile, schema: Schema, use: Use, indent: string): string {
  const fields = fieldsOf(schema);
  if (fields.length === 0) {
    const rest = schema.patternProperties ? true : (schema.additionalProperties ?? true);
    if (rest === true) return file.coreType("JsonObject");
    // `Record` would not let a type be a map of itself.
    const keys = keysOfMap(schema)?.map((key) => literal(key));
    const index = keys?.length ? `[key in ${keys.join(" | ")}]?` : "[key: string]";
    return `{ ${index}: ${rest === false ? "never" : typeText(file, rest, use, indent)} }`;
  }
  const members = fields.map((field) => ({
    name: field.name,
    isRequired: use === "read" ? field.isPresent : field.isRequired,
    type: typeText(file, field.schema, use, `${indent}  `),
    doc: docOf(field),
  }));
  return objectTypeText(members, indent);
}

function docOf({ schema }: Field): string | undefined {
  const element = schema.items && elementOf(schema).description;
  const fallback = schema.default !== undefined && `Default: ${JSON.stringify(schema.default)}`;
  return element || fallback ? [schema.description, element, fallback].filter(Boolean).join("\n") : schema.description;
}
