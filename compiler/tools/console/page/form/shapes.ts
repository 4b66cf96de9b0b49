// Reads a JSON Schema as the kind of control that edits its values.

import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../../../../runtime/contract/json.js";
import {
  type Keywords,
  labelOf,
  resolveReference,
  type Schema,
  tagsOf,
} from "../../../../../runtime/schema/structure.js";
import { validate } from "../../../../../runtime/schema/validate.js";

export type Kind =
  "fixed" | "enum" | "string" | "number" | "boolean" | "media" | "object" | "map" | "array" | "union" | "json";

/** Past this many references in a row, a schema refers only to itself. */
const MOST_REFERENCES = 20;

/** A schema with what its `$ref` stands for. */
export function expanded(given: Schema | undefined, root: JsonSchema): Keywords {
  let schema: Keywords = typeof given === "object" ? given : {};
  for (let count = 0; schema.$ref && count < MOST_REFERENCES; count++) {
    const { $ref, ...rest } = schema;
    const target = resolveReference($ref, root);
    schema = { ...(typeof target === "object" && target), ...rest };
  }
  return schema;
}

/** A union's members, or nothing for any other type. */
export function membersOf(schema: Keywords, root: JsonSchema): Keywords[] | undefined {
  const { type, anyOf, oneOf } = schema;
  if (typeof type === "object") return type.map((one) => ({ ...schema, type: one }));
  return type === undefined ? (anyOf ?? oneOf)?.map((member) => expanded(member, root)) : undefined;
}

export function kindOf(schema: Keywords): Kind {
  const { type, properties = {}, enum: labels } = schema;
  if (type === "null" || schema.const !== undefined || labels?.length === 1) return "fixed";
  if (labels) return "enum";
  if (typeof type === "object" || (type === undefined && (schema.anyOf ?? schema.oneOf))) return "union";
  if (type === "integer") return "number";
  if (type === "array") return Array.isArray(schema.items) || schema.prefixItems ? "json" : "array";
  if (type !== "object") return type ?? "json";
  if (Object.keys(properties).join() === "mimeType,data,url" && schema.oneOf) return "media";
  return schema.properties || schema.additionalProperties === false ? "object" : "map";
}

export function itemOf({ items }: Keywords, root: JsonSchema): Keywords {
  return expanded(isObject(items) ? items : undefined, root);
}

/** What a field holds before anything is typed. Undefined means that it has yet to be filled in. */
export function blankOf(schema: Keywords, root: JsonSchema, above: readonly unknown[] = []): JsonValue | undefined {
  switch (kindOf(schema)) {
    case "fixed":
      return schema.const ?? schema.enum?.[0] ?? null;
    case "boolean":
      return false;
    case "array":
      return [];
    case "map":
      return {};
    case "object": {
      const { properties, required = [] } = schema;
      if (above.includes(properties)) return undefined;
      const blanks = required.map((name) => [
        name,
        blankOf(expanded(properties?.[name], root), root, [...above, properties]),
      ]);
      return Object.fromEntries(blanks.filter(([, blank]) => blank !== undefined));
    }
    default:
      return undefined;
  }
}

/** A type in a few words, much as a signature writes it. */
export function typeLabel(schema: Keywords, root: JsonSchema, depth = 0): string {
  const kind = kindOf(schema);
  if (kind === "fixed") return JSON.stringify(blankOf(schema, root));
  if (kind === "array" && depth < 2) return `list of ${typeLabel(itemOf(schema, root), root, depth + 1)}`;
  if (kind === "union" && depth < 2) {
    const members = membersOf(schema, root) ?? [];
    const labels = new Set(members.map((member) => typeLabel(member, root, depth + 1)));
    return labels.size < members.length ? `one of ${members.length} kinds` : [...labels].join(" | ");
  }
  if (kind === "string" || kind === "number") return schema.format ?? String(schema.type);
  return kind === "enum" ? "choice" : kind;
}

/** A name for each member of a union: its tag, its fields or its type. */
export function memberLabels(members: readonly Keywords[], root: JsonSchema): string[] {
  const [tag] = tagsOf(members.filter((member) => kindOf(member) === "object"));
  return members.map((member) => {
    if (kindOf(member) !== "object") return typeLabel(member, root);
    return tag === undefined ? `{ ${Object.keys(member.properties ?? {}).join(", ")} }` : String(labelOf(member, tag));
  });
}

/** The index of the first member that a value fits, or -1. */
export function memberFor(value: JsonValue | undefined, members: readonly Keywords[], root: JsonSchema): number {
  if (value === undefined) return -1;
  return members.findIndex((member) => validate({ $defs: root.$defs, ...member }, value, "caller").ok);
}

/** The first required input that is free text, which a chat's box fills. */
export function messageField(schema: JsonSchema): string | undefined {
  return schema.required?.find((name) => {
    const field = expanded(schema.properties?.[name], schema);
    return kindOf(field) === "string" && !field.format && !field.pattern;
  });
}

export function withField(object: JsonObject, name: string, value: JsonValue | undefined): JsonObject {
  const { [name]: _old, ...rest } = object;
  return value === undefined ? rest : { ...object, [name]: value };
}

/** An object with its fields in the schema's order, whichever was filled in first. Titles and saved cases show that order. */
export function inOrderOf({ properties = {} }: Keywords, value: JsonObject): JsonObject {
  const declared = Object.keys(properties).filter((name) => Object.hasOwn(value, name));
  return { ...Object.fromEntries(declared.map((name) => [name, null])), ...value };
}
