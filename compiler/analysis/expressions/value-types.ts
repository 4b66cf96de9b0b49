// The types of expressions: a lowered schema, and whether the value may be absent.

import { isRecord } from "../../../runtime/schema/structure.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import { append } from "../../model/groups.js";
import { elementOf, fieldsOf, keysOfMap, membersOf, type Schema, TYPE_TAG, valueOfMap } from "../../model/schemas.js";
import type { Scalar } from "../../syntax/expression.js";
import { finiteValues, fits, typeName } from "../types/assignability.js";

export interface ValueType {
  readonly schema: Schema;
  /** Whether the value may be absent. That is not `null`, which is a value and part of the schema. */
  readonly isOptional: boolean;
}

export const NOTHING: Schema = { anyOf: [] };
export const ANYTHING: Schema = {};
export const STRING: Schema = { type: "string" };
export const NUMBER: Schema = { type: "number" };
export const INTEGER: Schema = { type: "integer" };
export const BOOLEAN: Schema = { type: "boolean" };
export const NULL: Schema = { type: "null" };
/** The `null` that an `each` lists for a last step that never has a value. Hints know it by its identity. */
export const NO_VALUE: Schema = { type: "null" };
export const SCALAR: Schema = { anyOf: [STRING, NUMBER, BOOLEAN, NULL] };

export const present = (schema: Schema): ValueType => ({ schema, isOptional: false });
export const optional = (schema: Schema): ValueType => ({ schema, isOptional: true });

export function literalSchema(value: Scalar): Schema {
  if (value === null) return NULL;
  const type = typeof value === "string" ? "string" : typeof value === "boolean" ? "boolean" : "number";
  return { type: Number.isInteger(value) ? "integer" : type, enum: [value] };
}

export const NAME_OF: unique symbol = Symbol("name of");

export type NameSchema = Schema & { readonly [NAME_OF]?: "function" | "agent" };

/** The schema of text that is the name of a function or an agent. */
export function holdingName(schema: Schema, kind: "function" | "agent"): NameSchema {
  return { ...schema, [NAME_OF]: kind };
}

/** The narrowed schema `rest`, which stays a `NameSchema` if the original was one. */
export function narrowedFrom({ [NAME_OF]: kind }: NameSchema, rest: Schema): Schema {
  return kind ? holdingName(rest, kind) : rest;
}

export function listSchema(element: Schema): Schema {
  return { type: "array", items: element };
}

export function objectSchema(fields: readonly (readonly [name: string, type: ValueType])[]): Schema {
  return {
    type: "object",
    properties: Object.fromEntries(fields.map(([name, { schema }]) => [name, schema])),
    required: fields.filter(([, { isOptional }]) => !isOptional).map(([name]) => name),
    additionalProperties: false,
  };
}

/** An object's fields, as they are read. */
export function fieldTypes(schema: Schema | undefined): [name: string, type: ValueType][] {
  return fieldsOf(schema).map((field) => [field.name, { schema: field.schema, isOptional: !field.isPresent }]);
}

export function labelsIn(schema: Schema): string[] {
  return membersOf(schema).flatMap(
    (member) => finiteValues(member)?.filter((label) => typeof label === "string") ?? [],
  );
}

/** Whether a member of a union is `json`. */
export function isAnything(member: Schema): boolean {
  return member.type === undefined && !member.properties && !finiteValues(member);
}

export function isNull(member: Schema): boolean {
  return finiteValues(member)?.every((label) => label === null) ?? false;
}

export function withoutNull(schema: Schema): Schema {
  const members = membersOf(schema);
  return members.some(isNull) ? unionOf(members.filter((member) => !isNull(member))) : schema;
}

/** Whether there is no such value, not even an absent one. */
export function isImpossible({ schema, isOptional }: ValueType): boolean {
  return !isOptional && membersOf(schema).length === 0;
}

const fieldsByName = new WeakMap<Schema, Map<string, ValueType>>();

/** The type of `value[key]` for one member of a union. Undefined if it has no such field. */
export function memberType(member: Schema, key: string | number): ValueType | undefined {
  if (isAnything(member)) return optional(ANYTHING);
  const isText = fits(member, STRING);
  if (isText || member.type === "array") {
    if (key === "length") return present(INTEGER);
    if (typeof key !== "number") return undefined;
    const isInside = Number.isInteger(key) && key >= 0 && key < (member.minItems ?? 0);
    return isText ? optional(STRING) : { schema: itemSchema(member), isOptional: !isInside };
  }
  const fields = fieldsByName.get(member) ?? new Map(fieldTypes(member));
  fieldsByName.set(member, fields);
  const [name, rest] = [String(key), valueOfMap(member)];
  // An MCP server's object is open unless it says otherwise, but a field that it does not list is most likely a slip.
  const isMap = rest && (member.additionalProperties !== undefined || originOf(member).properties === undefined);
  return fields.get(name) ?? (isMap && (keysOfMap(member)?.includes(name) ?? true) ? optional(rest) : undefined);
}

/** The type of any item of a list, or of any of a union of lists. */
export function itemSchema(schema: Schema): Schema {
  return unionOf(membersOf(schema).map((member) => (member.prefixItems ? ANYTHING : elementOf(member))));
}

const origins = new WeakMap<Schema, Schema>();

function originOf(member: Schema): Schema {
  return origins.get(member) ?? member;
}

/** A member of which a test has shown more. It remembers its origin, so that two of them join without growing. */
export function refined(member: Schema, known: Schema): Schema {
  const { [TYPE_TAG]: tag, ...rest } = member;
  const result: Schema = { ...rest, ...(tag === "media" && { [TYPE_TAG]: tag }), ...known };
  origins.set(result, originOf(member));
  return result;
}

export function joinTypes(types: readonly ValueType[]): ValueType {
  const [first] = types;
  if (first && types.every((type) => type === first)) return first;
  return { schema: unionOf(types.map(({ schema }) => schema)), isOptional: types.some((type) => type.isOptional) };
}

/** The schema that has the values of all of these, with as few members as is cheap to find. */
export function unionOf(schemas: readonly Schema[]): Schema {
  const distinct = [...new Set(schemas)].filter((schema) => membersOf(schema).length > 0);
  if (distinct.length <= 1) return distinct[0] ?? NOTHING;
  const groups = new Map<unknown, Schema[]>();
  for (const member of distinct.flatMap(membersOf)) {
    if (isAnything(member)) return ANYTHING;
    append(groups, groupOf(member), member);
  }
  const members = [...groups.values()].map((group) => merged([...new Set(group)]));
  return members.length === 1 ? (members[0] ?? NOTHING) : { anyOf: members };
}

/** A key that is equal for the members of a union that can be merged into one. */
function groupOf(member: Schema): unknown {
  if (member.type === "object" || member.type === "array" || member.type === undefined) return originOf(member);
  return `${member.type} ${member.format ?? ""}`;
}

function merged(group: readonly Schema[]): Schema {
  const [first = NOTHING] = group;
  if (group.length === 1) return first;
  const origin = originOf(first);
  if (group.includes(origin) && typeof groupOf(first) !== "string") return origin;
  if (first.type === "array") return refined(origin, { minItems: Math.min(...group.map((one) => one.minItems ?? 0)) });
  if (first.type === "object" || first.type === undefined) {
    const fields = fieldsOf(first).flatMap(({ name }) => {
      const types = group.flatMap((one) => memberType(one, name) ?? []);
      return types.length === group.length ? [[name, joinTypes(types)] as const] : [];
    });
    const { properties = {}, required = [] } = objectSchema(fields);
    return refined(origin, { properties, required });
  }
  const base = narrowedFrom(first, { type: first.type, ...(first.format && { format: first.format }) });
  if (!group.every((one) => one.enum)) return base;
  return { ...base, enum: [...new Set(group.flatMap((one) => one.enum ?? []))] };
}

const extents = new WeakMap<Schema, Extent>();

interface Extent {
  readonly size: number;
  readonly depth: number;
}

/** How many parts a type has when written out, and how deep. Values built from each other can double it each time. */
export function extentOf(schema: Schema): Extent {
  const known = extents.get(schema);
  if (known) return known;
  const inside = [...Object.values(schema.properties ?? {}), ...(schema.anyOf ?? []), schema.items];
  let [size, depth] = [1, 0];
  for (const part of inside.flatMap((one) => (isRecord(one) ? [extentOf(one)] : [])))
    [size, depth] = [size + part.size, Math.max(depth, part.depth)];
  const extent = { size, depth: schema.anyOf ? depth : depth + 1 };
  extents.set(schema, extent);
  return extent;
}

/** A type in a message. A literal's type is widened, since its value is in plain sight. */
export function describe(schema: Schema): string {
  const members = membersOf(schema);
  const [only] = members;
  if (members.length === 0) return "always absent here";
  if (!only?.enum || members.length > 1 || schema[TYPE_TAG]) return typeName(schema);
  if (only.type !== "string") return quote(String(only.type ?? "json"));
  return only.enum.length === 1 ? `the text ${listOf(only.enum.map(String))}` : typeName(only);
}
