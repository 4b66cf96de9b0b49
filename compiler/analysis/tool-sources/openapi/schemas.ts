// Turns OpenAPI's schemas into plain JSON Schema that stands alone: `allOf` merged, `nullable` as a type, and the fields
// of the other direction left out. A rule that it drops, such as `not`, is still the server's to check.

import { isObject, type JsonObject, type JsonValue } from "../../../../runtime/contract/json.js";
import { canonical } from "../../../../runtime/schema/structure.js";
import { UnsupportedSchema } from "../../../../runtime/schema/tool-schema.js";
import { propertiesOf } from "../../../../runtime/support/unknown.js";
import { digits, quote } from "../../../diagnostics/wording.js";
import { append } from "../../../model/groups.js";
import { type SpecDocument, SpecError } from "./document.js";
import { mergedRules, STRUCTURE, typesOf, VALUE_RULES } from "./rules.js";

export type Direction = "request" | "response";

/** The keyword that takes a field out of each direction. */
const LEFT_OUT = { request: "readOnly", response: "writeOnly" } as const;

/** A larger schema goes under `$defs`, so that one which is used in many places is not copied to each. */
const MOST_INLINE_PARTS = { request: 500, response: 50 } as const;

/** Deeper schemas are put off and go under `$defs` too, since one type of a large API can lead to a thousand others. */
const MOST_OPEN = 24;

const MOST_CONVERSIONS = 100_000;

const UNIONS = ["oneOf", "anyOf"] as const;
const RULES = [...STRUCTURE, ...VALUE_RULES];

/** The schemas directly inside one, as far as they are converted. */
export function subschemasOf(schema: JsonObject): unknown[] {
  const { properties, patternProperties, items, prefixItems, additionalProperties, allOf, oneOf, anyOf } = schema;
  const named = [properties, patternProperties].flatMap((map) => (isObject(map) ? Object.values(map) : []));
  return named.concat(
    items ?? [],
    prefixItems ?? [],
    additionalProperties ?? [],
    allOf ?? [],
    oneOf ?? [],
    anyOf ?? [],
  );
}

/** All that a value must fit: some schemas, with all that they bring in by `$ref` and `allOf`. The outermost are first. */
interface Conjunction {
  readonly parts: readonly JsonObject[];
  /** The members of each union that no part satisfies yet. */
  readonly unions: readonly (readonly JsonValue[])[];
  /** The parts that limit a value, where the others only describe it or lead to those. */
  readonly ruling: readonly JsonObject[];
  /** The last word of its first reference. */
  readonly name: string | undefined;
  readonly isImpossible: boolean;
}

interface Converted {
  /** Undefined while it is being converted, or waits to be. */
  schema?: JsonObject;
  size: number;
  /** Its key under `$defs`, once something refers to it. */
  key?: string;
}

/** Converts the schemas of one operation's request, or of its response. */
export class SchemaConverter {
  readonly #document: SpecDocument;
  readonly #direction: Direction;
  readonly #ids = new Map<JsonObject, number>();
  readonly #known = new Map<string, Converted>();
  readonly #definitions = new Map<string, Converted>();
  readonly #putOff: [Converted, Conjunction][] = [];
  #open = 0;
  /** The parts written so far into the schema that is being converted. */
  #size = 0;

  constructor(document: SpecDocument, direction: Direction) {
    this.#document = document;
    this.#direction = direction;
  }

  /** A schema that is made of converted ones, with the `$defs` that they refer to. */
  complete(root: JsonObject): JsonObject {
    for (const [converted, conjunction] of this.#putOff) this.#fill(converted, conjunction);
    const definitions = Array.from(this.#definitions, ([key, { schema = {} }]) => [key, schema]);
    return definitions.length > 0 ? { ...root, $defs: Object.fromEntries(definitions) } : root;
  }

  /** The schema of a value that fits every one of `schemas`. */
  convert(...schemas: readonly unknown[]): JsonObject {
    const conjunction = this.#conjunction(schemas);
    return conjunction.isImpossible ? { not: {} } : annotated(this.#shared(conjunction), conjunction.parts);
  }

  #conjunction(schemas: readonly unknown[]): Conjunction {
    const reached = new Set(schemas);
    let name: string | undefined;
    for (const part of reached) {
      if (!isObject(part)) continue;
      if (typeof part.$ref === "string") {
        name ??= /([\w-]+)(?:\.(?:json|ya?ml))?$/i.exec(part.$ref)?.[1];
        reached.add(this.#document.target(part));
      }
      for (const member of listAt(part, "allOf")) reached.add(member);
    }
    const parts = [...reached].filter(isObject);
    // A subtype often extends the very schema whose union lists it.
    const isChosen = (member: JsonValue): boolean =>
      reached.has(member) ||
      (isObject(member) && typeof member.$ref === "string" && reached.has(this.#document.target(member)));
    const unionsOf = (part: JsonObject): JsonValue[][] =>
      UNIONS.map((keyword) => listAt(part, keyword)).filter((members) => members.length > 0 && !members.some(isChosen));
    const ruling = parts.filter((part) => hasRules(part) || unionsOf(part).length > 0);
    return { parts, unions: ruling.flatMap(unionsOf), ruling, name, isImpossible: reached.has(false) };
  }

  /** Converts a conjunction once. One that is recursive, large or deep is given as a reference. */
  #shared(conjunction: Conjunction): JsonObject {
    const idOf = (part: JsonObject): number => this.#ids.get(part) ?? this.#ids.set(part, this.#ids.size).size - 1;
    const id = `${conjunction.ruling.map(idOf).join()} ${conjunction.unions.length}`;
    let converted = this.#known.get(id);
    if (!converted) {
      if (this.#known.size >= MOST_CONVERSIONS)
        throw new UnsupportedSchema(`has over ${digits(MOST_CONVERSIONS)} parts once its unions are combined`);
      converted = { size: 0 };
      this.#known.set(id, converted);
      if (this.#open < MOST_OPEN) this.#fill(converted, conjunction);
      else this.#putOff.push([converted, conjunction]);
    }
    const isSmall = converted.size <= MOST_INLINE_PARTS[this.#direction];
    if (converted.schema && (this.#open === 0 || (isSmall && converted.key === undefined))) {
      this.#size += converted.size;
      return converted.schema;
    }
    this.#size++;
    if (converted.key === undefined) {
      const { name = "value" } = conjunction;
      converted.key = this.#definitions.has(name) || name === "__proto__" ? `${name}.${this.#definitions.size}` : name;
      this.#definitions.set(converted.key, converted);
    }
    return { $ref: `#/$defs/${converted.key}` };
  }

  #fill(converted: Converted, conjunction: Conjunction): void {
    const outerSize = this.#size;
    this.#size = 1;
    this.#open++;
    const schema = this.#build(conjunction);
    this.#open--;
    Object.assign(converted, { schema, size: this.#size });
    this.#size = outerSize;
  }

  #build({ parts, ruling, unions }: Conjunction): JsonObject {
    const [members] = unions;
    if (!members) return this.#merge(ruling);
    if (unions.length === 1) {
      const labelled = enumOfConstants(members);
      if (labelled) return { ...this.#merge([...ruling, { enum: labelled.enum }]), ...labelled.notes };
      // These only say which fields must be given together, so the fields are not repeated for each.
      if (members.every(onlyRequires)) {
        const anyOf = members.map((member) => ({ required: isObject(member) ? listAt(member, "required") : [] }));
        return { ...this.#merge(ruling), anyOf };
      }
    }
    // Real documents' `oneOf` members often overlap, so both kinds of union become `anyOf`.
    const forms = members.flatMap((member): JsonObject[] => {
      const conjunction = this.#conjunction([member, ...parts]);
      if (conjunction.isImpossible) return [];
      const form = annotated(this.#shared(conjunction), this.#conjunction([member]).parts);
      const owner = parts.find((part) => UNIONS.some((keyword) => part[keyword] === members));
      return [this.#direction === "request" ? withTagNote(form, member, owner?.discriminator) : form];
    });
    return forms.length > 1 ? { anyOf: forms } : (forms[0] ?? { not: {} });
  }

  #merge(parts: readonly JsonObject[]): JsonObject {
    const schema = mergedRules(parts);
    const given = (keyword: string): JsonValue[] => parts.flatMap((part) => [part[keyword] ?? null]).filter(isSchema);
    const fields = namedSchemas(parts, "properties");
    const isLeftOut = (name: string): boolean =>
      this.#conjunction(fields.get(name) ?? []).parts.some((part) => part[LEFT_OUT[this.#direction]] === true);
    const converted = (named: Iterable<[string, JsonValue[]]>): JsonObject =>
      Object.fromEntries(Array.from(named, ([name, schemas]) => [name, this.convert(...schemas)]));

    const [items, others, patterns] = [
      given("items"),
      given("additionalProperties"),
      namedSchemas(parts, "patternProperties"),
    ];
    if (schema.type === undefined && (fields.size > 0 || items.length > 0))
      schema.type = fields.size > 0 ? "object" : "array";
    if (fields.size > 0) schema.properties = converted([...fields].filter(([name]) => !isLeftOut(name)));
    const required = [...new Set(parts.flatMap((part) => (Array.isArray(part.required) ? part.required : [])))]
      .map(String)
      .filter((name) => !isLeftOut(name));
    if (required.length > 0) schema.required = required;
    if (patterns.size > 0) schema.patternProperties = converted(patterns);
    if (others.includes(false)) schema.additionalProperties = false;
    else if (others.some(isObject)) schema.additionalProperties = this.convert(...others);
    const tuple = parts.map(({ prefixItems, items: old }) => prefixItems ?? old).find(Array.isArray);
    if (tuple) schema.prefixItems = tuple.map((member) => this.convert(member));
    if (items.length > 0) schema.items = items.includes(false) ? false : this.convert(...items);
    return schema;
  }
}

function isSchema(value: JsonValue): boolean {
  return typeof value === "boolean" || isObject(value);
}

function hasRules(schema: JsonObject): boolean {
  return RULES.some((keyword) => schema[keyword] !== undefined);
}

function onlyRequires(member: JsonValue): boolean {
  return isObject(member) && Object.keys(member).every((key) => ["required", "title", "description"].includes(key));
}

function listAt(schema: JsonObject, keyword: string): JsonValue[] {
  const list = schema[keyword] ?? [];
  if (Array.isArray(list)) return list;
  throw new SpecError(`${quote(keyword)} must be a list.`, [schema, keyword], "Start each item with `- `.");
}

/** For each name under a keyword such as `properties`, the schemas that the parts give it. */
function namedSchemas(parts: readonly JsonObject[], keyword: string): Map<string, JsonValue[]> {
  const named = new Map<string, JsonValue[]>();
  for (const part of parts) {
    const map = part[keyword] ?? {};
    if (!isObject(map))
      throw new SpecError(`${quote(keyword)} must be a map.`, [part, keyword], "Give each name its schema.");
    for (const [name, schema] of Object.entries(map)) append(named, name, schema);
  }
  return named;
}

/** A union of constants is how OpenAPI 3.1 gives each value of an enum a title. The titles become a description. */
function enumOfConstants(members: readonly JsonValue[]): { enum: JsonValue[]; notes: JsonObject } | undefined {
  const constants = members.filter(isObject).filter((member) => member.const !== undefined && !member.$ref);
  if (constants.length < members.length) return undefined;
  const notes = constants.flatMap(({ const: value, title, description = title }) =>
    typeof description === "string" ? `${canonical(value)}: ${description}` : [],
  );
  return {
    enum: constants.map((member) => member.const ?? null),
    notes: notes.length > 0 ? { description: notes.join("; ") } : {},
  };
}

/**
 * A union's form with the values of its `discriminator`, unless its own schema fixes one. They come from a reference's
 * name, which the model does not see. They are no rule, since many documents leave out a `mapping` that they need.
 */
function withTagNote(form: JsonObject, member: JsonValue, discriminator: JsonValue | undefined): JsonObject {
  const { propertyName, mapping } = propertiesOf(discriminator);
  const { $ref: reference } = propertiesOf(member);
  if (typeof propertyName !== "string" || typeof reference !== "string") return form;
  const { enum: labels } = propertiesOf(propertiesOf(form.properties)[propertyName]);
  const name = reference.slice(reference.lastIndexOf("/") + 1);
  const mapped = Object.entries(propertiesOf(mapping)).filter(([, target]) => target === reference || target === name);
  const implied = reference.includes("#/components/schemas/") ? [name] : [];
  const tags = (mapped.length > 0 ? mapped.map(([tag]) => tag) : implied).filter(
    (tag) => !Array.isArray(labels) || (labels.length > 1 && labels.includes(tag)),
  );
  if (tags.length === 0) return form;
  const note = `Its ${propertyName} is ${tags.map(canonical).join(" or ")}.`;
  return { ...form, description: [form.description, note].filter(Boolean).join("\n") };
}

/** A converted schema with what one use of it adds: its description, its default and `nullable`. */
function annotated(schema: JsonObject, parts: readonly JsonObject[]): JsonObject {
  const written = parts.find(({ description }) => typeof description === "string" && description.trim())?.description;
  const description = [...new Set([written, schema.description])].filter(Boolean).join("\n");
  const fallback = parts.find((part) => part.default !== undefined)?.default;
  return {
    ...(parts.some(({ nullable }) => nullable === true) ? orNull(schema) : schema),
    ...(description && { description }),
    ...(fallback !== undefined && fallback !== null && { default: fallback }),
  };
}

function orNull(schema: JsonObject): JsonObject {
  const { type, enum: labels, anyOf, $ref } = schema;
  if ($ref !== undefined) return { anyOf: [schema, { type: "null" }] };
  if (type === undefined && Array.isArray(anyOf)) return { ...schema, anyOf: [...anyOf, { type: "null" }] };
  const types = typesOf(schema);
  return {
    ...schema,
    ...(types && !types.includes("null") && { type: [...types, "null"] }),
    ...(Array.isArray(labels) && !labels.includes(null) && { enum: [...labels, null] }),
  };
}
