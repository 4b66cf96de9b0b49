// Builders of JSON Schemas. Each result also carries the TypeScript type of the data that it describes, so the types in
// declarations.ts are inferred from the schemas. That data is a file's after validation has dropped the values that it
// refused: any key may be missing, and a list may have holes.
import type { JsonObject, JsonSchema, JsonValue } from "../../../runtime/contract/json.js";

declare const DATA: unique symbol;

/** A JSON Schema of `Data`. The extra key exists only in the type. */
export type Typed<Data> = JsonSchema & { readonly [DATA]?: [Data] };

/** The type of the data that a schema describes. */
export type DataOf<Schema> = Schema extends { readonly [DATA]?: [infer Data] } ? Data : never;

export type List<Item> = readonly (Item | undefined)[];
export type Dictionary<Value> = { readonly [key: string]: Value };
export type Keys = Dictionary<JsonSchema>;

type Fields<Properties> = { readonly [Key in keyof Properties]?: DataOf<Properties[Key]> };
type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;
type ValueInAny<Union, Key> = Union extends unknown ? (Key extends keyof Union ? Required<Union>[Key] : never) : never;

/** One object type with the keys of every member of a union. */
type Merged<Union> = { readonly [Key in KeyOfAny<Union>]?: ValueInAny<Union, Key> };

interface JsonTypes {
  string: string;
  number: number;
  boolean: boolean;
  null: null;
  object: JsonObject;
  array: JsonValue[];
}

/** A value of one of these JSON types, whatever it holds. */
export function ofType<Name extends keyof JsonTypes>(description: string, type: Name | Name[]): Typed<JsonTypes[Name]> {
  return { description, type };
}

export const anyValue = (description: string): Typed<JsonValue> => ({ description });

export const anyText: Typed<string> = { type: "string" };

/** Text that is not blank. */
export const text = (description: string): Typed<string> => ({ description, type: "string", pattern: "\\S" });

export const flag = (description: string): Typed<boolean> => ofType(description, "boolean");

export function choice<const Value extends string | number>(
  description: string,
  values: readonly Value[],
): Typed<Value> {
  return { description, enum: values };
}

export const whole = (description: string, minimum: number, maximum = Number.MAX_SAFE_INTEGER): Typed<number> => ({
  description,
  type: "integer",
  minimum,
  maximum,
});

export function list<Item>(description: string, items: Typed<Item>): Typed<List<Item>> {
  return { description, type: "array", items };
}

export const names = (description: string): Typed<List<string>> => list(description, anyText);

export const nonEmpty = <Item>(schema: Typed<List<Item>>): Typed<List<Item>> => ({ ...schema, minItems: 1 });

/** A map whose keys the user chooses. */
export function dictionary<Value>(description: string, values: Typed<Value>): Typed<Dictionary<Value>> {
  return { description, type: "object", additionalProperties: values };
}

export const textMap = (description: string): Typed<Dictionary<string>> => dictionary(description, anyText);

/** A map that may have other keys too. Messages name it by its title, which must read well after "in". */
export function openMap<Properties extends Keys>(
  title: string,
  description: string,
  properties: Properties,
  required: (keyof Properties & string)[] = [],
): Typed<Fields<Properties>> {
  return { title, description, type: "object", properties, required };
}

/** A map with only these keys. */
export const map: typeof openMap = (...parts) => ({ ...openMap(...parts), additionalProperties: false });

/** A value that is either of a simple type, or as `schema` says. */
export function or<Name extends "string" | "boolean", Data>(
  type: Name,
  schema: Typed<Data>,
): Typed<JsonTypes[Name] | Data> {
  const keywords: JsonSchema = schema;
  return { ...keywords, type: [type, ...[schema.type ?? []].flat()] };
}

/** A list or a map, each as its own schema says. The description is the list's. */
export function listOrMap<Items, Values>(items: Typed<Items>, values: Typed<Values>): Typed<Items | Values> {
  const keywords: JsonSchema = { ...values, ...items };
  return { ...keywords, type: ["array", "object"] };
}

/** One of `values`, or a list or a map as `schema` says. */
export function choiceOr<const Value extends string, Data>(
  values: readonly Value[],
  schema: Typed<Data>,
): Typed<Value | Data> {
  const keywords: JsonSchema = { ...or("string", schema), ...firstOf([[{ type: "string" }, { enum: values }]], {}) };
  return keywords;
}

export const ref = (name: string): JsonSchema => ({ $ref: `#/definitions/${name}` });

/** A reference to one of `definitions`, with its type. */
export function refTo<Definitions extends Keys, Name extends keyof Definitions & string>(
  _definitions: Definitions,
  name: Name,
): Typed<DataOf<Definitions[Name]>> {
  return ref(name);
}

/** The condition that a map has any of these keys. */
export const has = (...keys: string[]): JsonSchema => ({ anyOf: keys.map((key) => ({ required: [key] })) });

/** The schema of the first case whose condition holds. Unlike `anyOf`, this gives the errors of one branch only. */
export function firstOf(cases: readonly (readonly [JsonSchema, JsonSchema])[], otherwise: JsonSchema): JsonSchema {
  return cases.reduceRight((rest, [condition, schema]) => ({ if: condition, then: schema, else: rest }), otherwise);
}

/** `firstOf` among kinds of map. Its data has the keys of every kind, since a faulty map may be of none. */
export function kinds<const Cases extends readonly (readonly [JsonSchema, JsonSchema])[], Otherwise>(
  cases: Cases,
  otherwise: Typed<Otherwise>,
): Typed<Merged<DataOf<Cases[number][1]> | Otherwise>> {
  return firstOf(cases, otherwise);
}

/** The schema of a whole file, which may also have `$schema` and any key that starts with `x-`. */
export function file<Data>(schema: Typed<Data>, definitions?: Keys): Typed<Data> {
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    ...schema,
    properties: { ...schema.properties, $schema: text("The schema that an editor checks this file with.") },
    patternProperties: { "^x-": { description: "Ignored by the compiler: a place to keep YAML anchors." } },
    ...(definitions && { definitions }),
  };
}
