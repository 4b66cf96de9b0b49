// Turns the input schema of a source's tool into one that every provider takes.

import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../contract/json.js";
import { MAX_EXPANDED_FIELDS, MAX_NESTING } from "../contract/limits.js";
import { shorten } from "../support/text.js";
import { portableKeys } from "./portable-keys.js";
import { canonical, isAnnotation, resolveReference, SCHEMA_MAPS, SUBSCHEMAS } from "./structure.js";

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

/** How far references are followed: how often one may be open at once, and how many in all once a type recurs. */
interface Unrolling {
  readonly repeats: number;
  readonly depth: number;
}

/** Tried in order, until a recursive schema fits in `MAX_UNROLLED_PARTS`. The last only has to fit the general limit. */
const UNROLLINGS: readonly Unrolling[] = [
  ...[3, 2, 1].map((repeats) => ({ repeats, depth: MAX_NESTING })),
  ...[3, 2].map((depth) => ({ repeats: 1, depth })),
];
const LAST_UNROLLING: Unrolling = { repeats: 1, depth: 1 };
const NO_UNROLLING: Unrolling = { repeats: 1, depth: 0 };
const MAX_UNROLLED_PARTS = 300;

class TooLarge extends UnsupportedSchema {}

/**
 * A tool's input schema as providers take it: a plain object at the root, no references, portable keys and lists with
 * one type of item. What this leaves out is checked against the source's own schema before each call.
 * With `mayShorten`, a schema that is too large is cut short at its references, as a recursive one is.
 */
export function toolInput(root: JsonObject, mayShorten = false): JsonSchema {
  return { type: "object", properties: {}, ...plainObject(unrolled(root, mayShorten)) };
}

/** A root with the fields of each part of its `allOf`. The parts' other rules are left out. */
function plainObject({ allOf, ...schema }: JsonObject): JsonObject {
  const union = ["anyOf", "oneOf"].find((key) => key in schema);
  if (union) throw new UnsupportedSchema(`has \`${union}\` at its root, where providers need a plain object`);
  if ((schema.type ?? "object") !== "object") throw new UnsupportedSchema("is not an object, which providers need");
  if (!Array.isArray(allOf)) return schema;
  const parts = [schema, ...allOf.filter(isObject).map(plainObject)];
  const fields = new Map<string, JsonValue>();
  for (const [name, field] of parts.flatMap(({ properties }) =>
    Object.entries(isObject(properties) ? properties : {}),
  )) {
    const known = fields.get(name);
    fields.set(name, known === undefined || canonical(known) === canonical(field) ? field : { allOf: [known, field] });
  }
  const required = [...new Set(parts.flatMap((part) => part.required ?? []))];
  return { ...schema, properties: Object.fromEntries(fields), ...(required.length > 0 && { required }) };
}

function unrolled(root: JsonObject, mayShorten: boolean): JsonObject {
  const names = portableKeys(root);
  const attempts = [
    ...UNROLLINGS.map((unrolling) => [unrolling, MAX_UNROLLED_PARTS] as const),
    ...(mayShorten ? [[LAST_UNROLLING, MAX_EXPANDED_FIELDS] as const] : []),
  ];
  for (const [unrolling, mostParts] of attempts) {
    const conversion = new Conversion(root, names, unrolling, mostParts);
    try {
      return conversion.convert(root);
    } catch (error) {
      if (!(error instanceof TooLarge && (conversion.isCut || mayShorten))) throw error;
    }
  }
  return new Conversion(root, names, mayShorten ? NO_UNROLLING : LAST_UNROLLING, MAX_EXPANDED_FIELDS).convert(root);
}

/** One pass over a schema, which writes its references out and converts its keywords. */
class Conversion {
  /** Whether a recursive type has been cut short. */
  isCut = false;
  readonly #root: JsonObject;
  readonly #names: ReadonlyMap<string, string>;
  readonly #unrolling: Unrolling;
  readonly #maxPartsIfCut: number;
  /** The targets of the references that are being written out, outermost first. */
  readonly #open: JsonObject[] = [];
  #parts = 0;
  #nesting = 0;
  /** Counts the conversions that allow other values than the original does. */
  #approximations = 0;

  constructor(root: JsonObject, names: ReadonlyMap<string, string>, unrolling: Unrolling, maxPartsIfCut: number) {
    this.#root = root;
    this.#names = names;
    this.#unrolling = unrolling;
    this.#maxPartsIfCut = maxPartsIfCut;
  }

  convert(schema: JsonObject): JsonObject {
    if (++this.#parts > (this.isCut ? this.#maxPartsIfCut : MAX_EXPANDED_FIELDS) || this.#nesting > MAX_NESTING) {
      throw new TooLarge(
        `has over ${MAX_EXPANDED_FIELDS.toLocaleString("en")} parts or ${MAX_NESTING} levels when written out`,
      );
    }
    this.#nesting++;
    const own = this.#withUniformItems(withNumericBounds(Object.fromEntries(this.#keywords(schema))));
    const target = typeof schema.$ref === "string" ? this.#follow(schema.$ref) : undefined;
    this.#nesting--;
    const differs = (key: string): boolean =>
      target?.[key] !== undefined && JSON.stringify(own[key]) !== JSON.stringify(target[key]);
    if (target && Object.keys(own).some((key) => !isAnnotation(key) && differs(key))) {
      return { allOf: [target, withItems(own)] };
    }
    return withItems({ ...target, ...own });
  }

  #follow(reference: string): JsonObject {
    const target = referenced(this.#root, reference);
    const repeats = this.#open.filter((open) => open === target).length + Number(target === this.#root);
    if (repeats >= this.#unrolling.repeats || this.#open.length >= this.#unrolling.depth) {
      this.isCut = true;
      this.#approximations++;
      const type = WELL_FORMED.get("type")?.(target.type ?? null) ? target.type : undefined;
      const name = target.title ?? (reference === "#" ? "arguments" : reference.split("/").at(-1));
      return { ...(type && { type }), description: `A nested ${name}, of the same form as the levels above.` };
    }
    this.#open.push(target);
    const converted = this.convert(target);
    this.#open.pop();
    return converted;
  }

  *#keywords(schema: JsonObject): Generator<[string, JsonValue]> {
    for (const [key, value] of Object.entries(schema)) {
      if (DROPPED.has(key) || (key === "description" && value === null)) continue;
      if (WELL_FORMED.get(key)?.(value) === false) throw new UnsupportedSchema(`has a malformed \`${key}\``);
      const before = this.#approximations;
      const converted = this.#keyword(key, value);
      // Under these keywords, an approximate part could make the whole refuse a valid value.
      if (this.#approximations === before || !["not", "oneOf", "if"].includes(key)) yield [key, converted];
      else if (key === "oneOf" && !schema.anyOf) yield ["anyOf", converted];
    }
  }

  #keyword(key: string, value: JsonValue): JsonValue {
    const nested = (part: JsonValue): JsonValue =>
      Array.isArray(part) ? part.map(nested) : isObject(part) ? this.convert(part) : part;
    const rename = (name: string): string => this.#names.get(name) ?? name;
    const renameAll = (names: JsonValue[]): JsonValue =>
      names.map((name) => (typeof name === "string" ? rename(name) : name));
    if (key === "required" && Array.isArray(value)) return renameAll(value);
    if (SUBSCHEMAS.includes(key)) return nested(value);
    if (!(SCHEMA_MAPS.includes(key) || key === "dependentRequired") || !isObject(value)) return value;
    // A fingerprint does not tell a model which of `date<` and `date>` it stands for.
    const explained = (name: string, part: JsonValue): JsonValue =>
      key === "properties" && isObject(part) && /_[\da-f]{8}$/.test(this.#names.get(name) ?? "")
        ? { ...part, description: `Sent as ${name}. ${part.description ?? ""}`.trim() }
        : part;
    return Object.fromEntries(
      Object.entries(value).map(([name, part]) => [
        key === "patternProperties" ? name : rename(name),
        Array.isArray(part) ? renameAll(part) : explained(name, nested(part)),
      ]),
    );
  }

  /** Turns a tuple, in either spelling, into a list of any of its members. The description gives their order. */
  #withUniformItems(schema: JsonObject): JsonObject {
    const { items, prefixItems, additionalItems, ...rest } = schema;
    const [leading, others] = Array.isArray(items) ? [items, additionalItems] : [prefixItems, items];
    if (!Array.isArray(leading)) return schema;
    this.#approximations++;
    const members = [...leading, others ?? false].flatMap((member) => (member === true ? {} : member || []));
    const [first = {}, ...more] = new Map(members.map((member) => [JSON.stringify(member), member])).values();
    const order = `In this order: ${leading.map(describeMember).join(", ")}.`;
    const most = typeof rest.maxItems === "number" ? Math.min(rest.maxItems, leading.length) : leading.length;
    return {
      ...rest,
      ...(leading.length > 0 && { description: rest.description ? `${rest.description} ${order}` : order }),
      items: more.length > 0 ? { anyOf: [first, ...more] } : first,
      ...(others === false && { maxItems: most }),
    };
  }
}

function describeMember(member: JsonValue): string {
  const { type = "any value", title, description = title } = isObject(member) ? member : {};
  return `${[type].flat().join(" or ")}${description ? ` (${description})` : ""}`;
}

/** OpenAI refuses a list whose items have no schema. */
function withItems(schema: JsonObject): JsonObject {
  if (![schema.type].flat().includes("array") || isObject(schema.items)) return schema;
  return { ...schema, items: {}, ...(schema.items === false && { maxItems: 0 }) };
}

/** Draft 4 writes an exclusive bound as `minimum` and a boolean, which later drafts refuse. */
export function withNumericBounds(schema: JsonObject): JsonObject {
  const result = { ...schema };
  for (const [exclusive, inclusive] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    const bound = schema[inclusive];
    if (typeof schema[exclusive] !== "boolean") continue;
    delete result[exclusive];
    if (!schema[exclusive] || bound === undefined) continue;
    delete result[inclusive];
    result[exclusive] = bound;
  }
  return result;
}

function referenced(root: JsonObject, reference: string): JsonObject {
  const target: unknown = resolveReference(reference, root);
  if (typeof target === "boolean") return target ? {} : { not: {} };
  if (isObject(target)) return target;
  throw new UnsupportedSchema(`refers to \`${shorten(reference, 100)}\`, which is not a part of it`);
}
