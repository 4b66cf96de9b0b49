import type { JsonValue } from "../../runtime/contract/json.js";
import { propertiesOf } from "../../runtime/support/unknown.js";
import { elementOf, fieldsOf, type NamedType, type Schema, TYPE_TAG } from "../model/ir.js";
import type { OutputFile } from "./output-file.js";
import { literal, objectTypeText } from "./text.js";

/** Exports a schema as a type alias. An interface would not be assignable to `JsonObject`. */
export function exportAlias(file: OutputFile, name: string, schema: Schema, doc = schema.description): void {
  file.exportType(name, `type ${name} = ${typeText(file, schema, "")};`, doc);
}

export function exportNamedTypes(file: OutputFile, types: readonly NamedType[]): void {
  for (const type of types) exportAlias(file, file.names.type(type).name, type.schema);
}

export function typeText(file: OutputFile, schema: Schema, indent: string): string {
  return alternatives(file, schema, indent).join(" | ");
}

function alternatives(file: OutputFile, schema: Schema, indent: string): string[] {
  const tag = schema[TYPE_TAG];
  if (tag === "media") return [file.coreType("Media")];
  if (tag) return [file.generated("types", file.names.type(tag).file, file.names.type(tag).name)];
  const values: readonly unknown[] | undefined = "const" in schema ? [schema.const] : schema.enum;
  if (values?.length && values.every(isPrimitive)) return values.map((value) => literal(value));
  const branches: unknown = schema.anyOf ?? schema.oneOf;
  const types =
    schema.type !== undefined
      ? [schema.type].flat().map((type) => simpleType(file, schema, type, indent))
      : (Array.isArray(branches) ? branches : []).flatMap((branch) => alternatives(file, propertiesOf(branch), indent));
  return types.length > 0 ? [...new Set(types)] : [file.coreType("JsonValue")];
}

function isPrimitive(value: unknown): value is JsonValue {
  return value === null || typeof value !== "object";
}

function simpleType(file: OutputFile, schema: Schema, type: string, indent: string): string {
  if (type === "object") return objectType(file, schema, indent);
  if (type !== "array") return type === "integer" ? "number" : type;
  const element = alternatives(file, schema.prefixItems ? {} : elementOf(schema), indent);
  return element.length > 1 ? `(${element.join(" | ")})[]` : `${element[0]}[]`;
}

function objectType(file: OutputFile, schema: Schema, indent: string): string {
  const fields = fieldsOf(schema);
  if (fields.length === 0) {
    const rest = schema.patternProperties ? true : (schema.additionalProperties ?? true);
    if (rest === true) return file.coreType("JsonObject");
    return `{ [key: string]: ${rest === false ? "never" : typeText(file, rest, indent)} }`;
  }
  const members = fields.map(({ name, schema: field, isRequired }) => ({
    name,
    isRequired,
    type: typeText(file, field, `${indent}  `),
    doc: field.items ? [field.description, elementOf(field).description].filter(Boolean).join("\n") : field.description,
  }));
  return objectTypeText(members, indent);
}
