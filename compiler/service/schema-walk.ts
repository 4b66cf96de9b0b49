// Finds what a file's JSON Schema says about one item: its docs, the keys and values that it may take, and snippets.

import type { JsonSchema, JsonValue } from "../../runtime/contract/json.js";
import { isRecord, resolveReference } from "../../runtime/schema/structure.js";
import { validate } from "../../runtime/schema/validate.js";
import { propertiesOf } from "../../runtime/support/unknown.js";
import type { Snippet } from "../emit/editor-snippets.js";
import type { Item } from "./yaml-tree.js";

export interface KeyChoice {
  readonly name: string;
  readonly description: string | undefined;
  /** Whether its value can only be a list, or only a map, and so starts on the next line. */
  readonly opens: "list" | "map" | undefined;
}

const listed = (value: unknown): JsonSchema[] => [value].flat().filter(isRecord);

export class SchemaWalk {
  readonly #root: JsonSchema;

  constructor(root: JsonSchema) {
    this.#root = root;
  }

  description(item: Item): string | undefined {
    return descriptionIn(this.#applying(this.#declared(item), item.value));
  }

  /**
   * The keys that can be added to a map that has `written`. Which keys a map takes depends on those that it has, so a key
   * is offered if the map is of a kind that takes it once it is there, and still takes the others.
   */
  keys(item: Item, written: { readonly [key: string]: unknown }): KeyChoice[] {
    const declared = this.#declared(item);
    const takes = (schemas: readonly JsonSchema[], key: string): boolean => membersIn(schemas, key, false).length > 0;
    const present = this.#applying(declared, written);
    const known = Object.keys(written).filter((key) => takes(present, key));
    const names = new Set(this.#applying(declared).flatMap(({ properties }) => Object.keys(properties ?? {})));
    return [...names].flatMap((name) => {
      const schemas =
        name in written || name === "$schema" ? [] : this.#applying(declared, { ...written, [name]: null });
      const own = schemas.flatMap(({ properties }) => properties?.[name] ?? []);
      if (own.length === 0 || own.includes(false) || !known.every((key) => takes(schemas, key))) return [];
      const inner = this.#applying(listed(own), null);
      const type = inner.find((schema) => schema.type)?.type;
      const opens = type === "array" ? "list" : type === "object" ? "map" : undefined;
      return [{ name, description: descriptionIn(inner), opens }];
    });
  }

  /** The fixed values that an item takes. */
  values(item: Item): JsonValue[] {
    return this.#applying(this.#declared(item), "").flatMap((schema) => [
      ...(schema.enum ?? []),
      ...([schema.type].flat().includes("boolean") && !schema.pattern ? [true, false] : []),
    ]);
  }

  isList(item: Item): boolean {
    return this.#applying(this.#declared(item), []).some(({ type }) => type === "array");
  }

  /** The snippets for a member of a list or a map. Lists of one kind of item share theirs, as all lists of steps do. */
  snippets(item: Item): Snippet[] {
    const schemas = this.#applying(this.#declared(item), item.value);
    const itemKind = (schema: JsonSchema): unknown => propertiesOf(schema.items).$ref;
    const alike = listed(Object.values(this.#root.properties ?? {})).filter((other) =>
      schemas.some((schema) => itemKind(schema) !== undefined && itemKind(schema) === itemKind(other)),
    );
    const found = [...schemas, ...alike].map(({ defaultSnippets }) => defaultSnippets).find(Array.isArray);
    return found ?? [];
  }

  #declared({ parent, segment }: Item): JsonSchema[] {
    if (!parent) return [this.#root];
    const above = this.#applying(this.#declared(parent), parent.value);
    return typeof segment === "number" ? above.flatMap(({ items }) => listed(items)) : membersIn(above, segment, true);
  }

  /** The schemas that hold for a value, with references and conditions resolved. With no value, those of every branch. */
  #applying(schemas: readonly JsonSchema[], value?: unknown): JsonSchema[] {
    return schemas.flatMap((schema) => {
      const target = typeof schema.$ref === "string" ? resolveReference(schema.$ref, this.#root) : undefined;
      const [condition] = listed(schema.if);
      const branches =
        condition && value !== undefined
          ? [this.#holds(condition, value) ? schema.then : schema.else]
          : [schema.then, schema.else];
      return [schema, ...this.#applying([target, schema.allOf, ...branches].flatMap(listed), value)];
    });
  }

  #holds(condition: JsonSchema, value: unknown): boolean {
    // The conditions ask only which keys a map has. The validator takes a null for a key that is absent.
    const shape = isRecord(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, ""])) : value;
    return !Array.isArray(value) && validate({ ...condition, definitions: this.#root.definitions }, shape, "caller").ok;
  }
}

function descriptionIn(schemas: readonly JsonSchema[]): string | undefined {
  return schemas.find(({ description }) => description)?.description;
}

/** The schemas of one key's value. `isOpen` also counts those of keys that the user chooses. */
function membersIn(schemas: readonly JsonSchema[], key: string, isOpen: boolean): JsonSchema[] {
  return schemas.flatMap(({ properties = {}, patternProperties, additionalProperties }) => {
    if (Object.hasOwn(properties, key)) return listed(properties[key]);
    const patterns = Object.entries(propertiesOf(patternProperties)).filter(([pattern]) =>
      new RegExp(pattern).test(key),
    );
    return listed(patterns.length > 0 ? patterns.map(([, schema]) => schema) : isOpen && additionalProperties);
  });
}
