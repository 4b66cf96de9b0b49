// A type as the IR holds it, and how to read its members, fields and elements.

import { DEFAULTED } from "../../runtime/contract/ai-sdk.js";
import type { JsonSchema } from "../../runtime/contract/json.js";
import { hasType } from "../../runtime/schema/keywords.js";
import { propertiesOf } from "../../runtime/support/unknown.js";

/** Tags a schema with the type that it spells out. A symbol key survives a spread and never reaches JSON. */
export const TYPE_TAG: unique symbol = Symbol("type");

/** Tells `image` and `audio` from `file`. They are one type everywhere else. */
export const MEDIA_KIND: unique symbol = Symbol("media kind");

/** Beside a `$ref`, the type that it refers to. A part of a schema can thus be read without the schema's root. */
export const REFERENCE: unique symbol = Symbol("reference");

/** A lowered type. A recursive one is a `$ref` wherever it is used, so read a schema's kind through `membersOf`. */
export interface Schema extends JsonSchema {
  readonly [TYPE_TAG]?: NamedType | "media" | undefined;
  readonly [MEDIA_KIND]?: "image" | "audio" | undefined;
  readonly [REFERENCE]?: NamedType;
}

export interface NamedType {
  readonly name: string;
  readonly schema: Schema;
}

/** What a recursive reference stands for. Any other schema is returned as it is. */
export function resolved(schema: Schema): Schema {
  const target = schema[REFERENCE];
  return target ? resolved(target.schema) : schema;
}

/**
 * The members of a union, or the schema alone. None of them is a reference or a union, and each has at most one `type`.
 * The other ways in which tool sources write a union count too: `oneOf`, a list of types, and `nullable`.
 */
export function membersOf(schema: Schema): Schema[] {
  const members: Schema[] = [];
  const seen = new Set<Schema>();
  const add = (given: Schema | boolean): void => {
    if (given === false) return;
    const part = given === true ? {} : resolved(given);
    if (seen.has(part)) return;
    seen.add(part);
    const { type, nullable } = part;
    const branches = type === undefined ? (part.anyOf ?? part.oneOf) : undefined;
    if (Array.isArray(branches)) branches.forEach(add);
    else if (typeof type === "object" || (type && nullable === true)) {
      const { nullable: _nullable, ...rest } = part;
      for (const one of new Set([type, nullable === true ? (["null"] as const) : []].flat())) {
        const labels = rest.enum?.filter((label) => hasType({ type: one }, label));
        if (labels?.length !== 0)
          members.push(one === "null" ? { type: one } : { ...rest, type: one, ...(labels && { enum: labels }) });
      }
    } else members.push(part);
  };
  add(schema);
  return members;
}

export interface Field {
  readonly name: string;
  readonly schema: Schema;
  /** Whether it has to be given. */
  readonly isRequired: boolean;
  /** Whether it is always there to read: it is required, or has a default. */
  readonly isPresent: boolean;
}

/** Whether a type is `image`, `file` or `audio`, or a list of one. */
export function isMedia(schema: Schema): boolean {
  return (schema[TYPE_TAG] ?? elementOf(schema)[TYPE_TAG]) === "media";
}

/** The names of a signature's fields that are media. */
export function mediaFields(schema: Schema): string[] {
  const { properties = {} } = resolved(schema);
  return Object.keys(properties).filter((name) => {
    const field: Schema | boolean | undefined = properties[name];
    return typeof field === "object" && isMedia(field);
  });
}

/** An object schema's fields. A field that any value fits has the empty schema. */
export function fieldsOf(schema: Schema | undefined): Field[] {
  const { properties, required: names } = resolved(schema ?? {});
  if (!properties) return [];
  const required = new Set(names);
  return Object.keys(properties).map((name) => {
    const given = properties[name];
    const field = typeof given === "object" ? given : {};
    const isRequired = required.has(name);
    return {
      name,
      schema: field,
      isRequired,
      isPresent: isRequired || field.default !== undefined || DEFAULTED in field,
    };
  });
}

/** The schema that every element of an array has. */
export function elementOf(schema: Schema): Schema {
  const { items } = resolved(schema);
  return typeof items === "object" && !isList(items) ? items : {};
}

/** The schema of a map's values, or of the fields that an open object does not name. Undefined for any other type. */
export function valueOfMap(schema: Schema): Schema | undefined {
  const { type, additionalProperties = true, patternProperties } = resolved(schema);
  if (type !== "object") return undefined;
  return additionalProperties === true || patternProperties ? {} : additionalProperties || undefined;
}

/** The labels of a map whose key is a `class`. A value need not have them all. */
export function keysOfMap(schema: Schema): string[] | undefined {
  const labels = propertiesOf(resolved(schema).propertyNames).enum;
  return Array.isArray(labels) ? labels.map(String) : undefined;
}

function isList(value: object): value is readonly unknown[] {
  return Array.isArray(value);
}
