import { type Code, SEVERITIES } from "../../diagnostics/codes.js";
import type { Hint, Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { didYouMean, digits, quote } from "../../diagnostics/wording.js";
import { MAX_EXPANDED_FIELDS, MAX_NESTING } from "../../model/limits.js";
import { fieldsOf, membersOf, REFERENCE, type Schema, TYPE_TAG } from "../../model/schemas.js";
import type { Place } from "../../syntax/place.js";
import { quotingHint } from "../../syntax/quoting.js";
import {
  type DeclarationNode,
  type EntryNode,
  type FieldNode,
  SignatureError,
  type Skip,
  type Token,
  type TypeNode,
} from "../../syntax/signature.js";
import { fieldSites, Notes, type Site, site, withSites } from "../mentions.js";
import { spelling, typeName } from "./assignability.js";
import { BUILT_IN_TYPES, TYPE_SPELLINGS } from "./built-in-types.js";
import { defaultProblem, withoutDefault, writtenDefaults } from "./defaults.js";
import { classSchema, type Refuse, refine, separatorSlip } from "./modifiers.js";

/** A named type, with the size that it has when written out. */
export interface ResolvedType {
  /** What stands where it is used: its schema, or a reference if it is recursive. */
  readonly schema: Schema;
  readonly fieldCount: number;
  readonly depth: number;
  readonly chars: number;
  /** Whether it is or holds a recursive type. */
  readonly isRecursive: boolean;
}

export interface TypeLookup {
  /** "broken" when the type exists, or may exist, and its mistake has been reported. */
  find(name: string): ResolvedType | "broken" | undefined;
  /** For a spread: like `find`, but never with a reference. "cycle" when the type's own fields lead to this spread. */
  expand(name: string): ResolvedType | "broken" | "cycle" | undefined;
  placeOf(name: string): Place | undefined;
  names(): string[];
  /** Counts one use of a type. False once the file has written out too much, which is then reported. */
  countUse(type: ResolvedType, at: Locatable): boolean;
}

/** "nested" is anywhere but the top level of a signature. */
type Side = "input" | "output" | "nested";

/** Where a type stands. */
interface Nesting {
  readonly side: Side;
  readonly depth: number;
  readonly field?: string;
  readonly isInUnion?: boolean;
}

/** The built-in types whose names are unlikely names for a text, as `url`, `code` or `date` are not. */
const MISTAKEN_FOR_FIELDS = /^(string|number|integer|boolean|json|object|datetime|date(time)?Range)$/;

/** Turns the syntax of one YAML string into schemas, and reports what it finds wrong. */
export class Lowering {
  /** Whether a mistake was reported, so that the schemas are not to be trusted. */
  isBroken = false;
  /** Whether a field could not be read or a spread failed, so that not even the names of the fields are known. */
  hasLostFields = false;
  isRecursive = false;
  /** Whether the outputs are a function's results, which may be media. */
  isOfFunction = false;
  fieldCount = 0;
  depth = 0;
  /** The length of the named types that it uses, written out. */
  typeChars = 0;
  readonly cached: string[] = [];
  readonly #defaults: [schema: Schema, at: Token][] = [];
  readonly #place: Place;
  readonly #types: TypeLookup;
  readonly #reporter: Reporter;
  readonly #notes: Notes | undefined;

  constructor(place: Place, types: TypeLookup, reporter: Reporter) {
    this.#place = place;
    this.#types = types;
    this.#reporter = reporter;
    this.#notes = Notes.on(place.source.path, reporter);
  }

  readonly refuse: Refuse = (token, message, hint, other, code) =>
    this.#report(code ?? "invalid-signature", token, message, hint, other);

  /** Undefined after a mistake, unless the parser has gone on past it. Some fields are then lost. */
  parse<Node>(text: string, parser: (text: string, skip: Skip) => Node): Node | undefined {
    const skip = (error: SignatureError): void => {
      this.hasLostFields = true;
      const comment = error.token.end >= text.length ? this.#place.trailingComment : undefined;
      if (comment !== undefined && (error.message.includes("never closed") || comment.includes("->"))) {
        this.isBroken = true;
        const at = this.#place.within(error.token.start, error.token.end);
        this.#reporter.report("yaml-syntax", at, "YAML cuts this signature at ` #`, which starts a comment.", {
          hint: quotingHint(String(this.#place.segment), text + comment),
          fixes: this.#place.quotingFixes(),
        });
      } else this.#report(error.code, error.token, error.message, error.hint);
    };
    try {
      return parser(text, skip);
    } catch (error) {
      if (!(error instanceof SignatureError)) throw error;
      skip(error);
      return undefined;
    }
  }

  /** A named type, or a type that stands alone. */
  declaration({ type, description }: DeclarationNode): Schema {
    return this.#whole(type, { side: "nested", depth: type.fields ? 0 : 1 }, description);
  }

  object(
    entries: readonly EntryNode[],
    side: Side,
    description?: string,
    depth = 1,
  ): { schema: Schema; fields: FieldNode[] } {
    const properties: Record<string, Schema> = {};
    const required: string[] = [];
    const fields = new Map<string, { node: FieldNode; spread: string | undefined }>();
    const sites = this.#notes && new Map<string, readonly Site[]>();
    for (const entry of entries) {
      const spread = "spread" in entry ? entry.spread.text : undefined;
      const given = "spread" in entry ? this.#spread(entry.spread, depth) : [this.#field(entry, side, depth)];
      let hasClashed = false;
      for (const [node, schema] of given) {
        const { name } = node;
        const earlier = fields.get(name.text);
        if (!earlier) {
          fields.set(name.text, { node, spread });
          properties[name.text] = schema;
          sites?.set(name.text, this.#sitesOf(node, schema, spread));
          if (!node.optional && schema.default === undefined) required.push(name.text);
        } else if (!hasClashed) {
          hasClashed = true;
          const spreads = [earlier.spread, spread].flatMap((type) => (type ? quote(`...${type}`) : []));
          const where =
            spreads.length > 0
              ? `: ${spreads.join(" and ")} ${spreads.length > 1 ? "both have it" : "has it too"}`
              : "";
          const hint =
            spreads.length > 0
              ? "A spread replaces no field. Rename one, or keep the type whole, as in `name:Type`."
              : "Rename or remove one.";
          this.refuse(name, `The field ${quote(name.text)} is declared twice${where}.`, hint, earlier.node.name);
        }
      }
    }
    const schema: Schema = description
      ? { type: "object", description, properties, required, additionalProperties: false }
      : { type: "object", properties, required, additionalProperties: false };
    return {
      schema: sites ? withSites(schema, sites) : schema,
      fields: [...fields.values()].map(({ node }) => node),
    };
  }

  /** A field that a spread gives is declared in that type. */
  #sitesOf({ name, optional }: FieldNode, schema: Schema, spread: string | undefined): Site[] {
    const from = spread === undefined ? undefined : this.#types.expand(spread);
    if (typeof from === "object") return fieldSites(from.schema, name.text);
    const written = { text: name.text, at: this.#place.within(name.start, name.end) };
    return [this.#notes?.declaration("field", written, { schema, isOptional: optional !== undefined }) ?? []].flat();
  }

  /** Checks each default against its type. Call it last, since a recursive type is not complete until then. */
  checkDefaults(): void {
    for (const [schema, token] of this.isBroken ? [] : this.#defaults) {
      const problem = defaultProblem(schema);
      if (problem) this.#report(problem.code, token, problem.message, problem.hint);
    }
  }

  #field(field: FieldNode, side: Side, depth: number): [FieldNode, Schema] {
    const { name, type, internal, description } = field;
    if (internal && side !== "output") {
      this.refuse(internal, "`!` fits only a top-level output.", "It hides an output from the caller. Remove it.");
    }
    // A type may have a text field of its own name.
    const isUntyped = type.name.start === name.start && name.text !== this.#place.segment;
    if (isUntyped && (this.#types.placeOf(name.text) || (side !== "nested" && MISTAKEN_FOR_FIELDS.test(name.text)))) {
      this.#warnOfUntyped(name, side);
    }
    const schema = this.#whole(type, { side, depth, field: name.text }, description);
    this.#grow(name, 1, depth);
    return [field, schema];
  }

  #warnOfUntyped(name: Token, side: Side): void {
    const { text } = name;
    const isNamed = !BUILT_IN_TYPES.has(text);
    const field = isNamed ? text.charAt(0).toLowerCase() + text.slice(1) : side === "input" ? "value" : "result";
    const spread = isNamed ? `, or ${quote(`...${text}`)} for its fields` : "";
    const message = `This is a text field named ${quote(text)}, and not a value of that type.`;
    const hint = `Write ${quote(`${field}:${text}`)}${spread}. If you meant a text, write ${quote(`${text}:string`)}.`;
    this.#report("suspicious-text", name, message, hint);
  }

  #spread(name: Token, depth: number): [FieldNode, Schema][] {
    const found = this.#types.expand(name.text);
    const own = quote(`...${name.text}`);
    const hint = `Give it a field of its own, as in ${quote(`name:${name.text}`)}.`;
    if (found === "cycle") this.#report("recursive-type", name, `${own} is spread into itself.`, hint);
    const builtIn = BUILT_IN_TYPES.get(name.text);
    const schema = builtIn ?? (found === "cycle" ? undefined : this.#use(name, found, depth - 1));
    const isObject = schema?.properties !== undefined && schema[TYPE_TAG] !== "media";
    if (schema && !isObject) {
      const kind = builtIn ? "is a built-in type" : `is ${typeName({ ...schema, [TYPE_TAG]: undefined })}`;
      this.refuse(name, `${own} needs a type with fields, and ${quote(name.text)} ${kind}.`, hint);
    }
    this.hasLostFields ||= !isObject;
    return fieldsOf(isObject ? schema : undefined).map((field) => {
      const kind = field.schema.type === "string" && !field.schema.enum && !field.schema.format ? "string" : name.text;
      const node: FieldNode = {
        name: { ...name, text: field.name },
        optional: field.isRequired ? undefined : name,
        internal: undefined,
        type: { name: { ...name, text: kind }, isArray: false, modifiers: [] },
        description: field.schema.description,
      };
      return [node, field.schema];
    });
  }

  /** The whole type of a field or a declaration. A default that is written on any member of a union is the union's. */
  #whole(node: TypeNode, nesting: Nesting, description: string | undefined): Schema {
    const schema = this.#type(node, nesting, description);
    const [first, second] = writtenDefaults(node);
    if (!first) return schema;
    if (second && !this.isBroken) this.refuse(second.name, "This union has two defaults.", "Keep one.", first.name);
    const withDefault = { ...schema, default: first.literal };
    this.#defaults.push([withDefault, first.value ?? first.name]);
    return withDefault;
  }

  /** The type of a list's elements, or of a map's keys or values, which are never absent. */
  #part(node: TypeNode, depth: number): Schema {
    for (const { name } of writtenDefaults(node)) {
      const hint = "For an empty list or map, write `string[](default [])` or `map<string, number>(default {})`.";
      this.refuse(name, "`default` fits a field, and not the contents of a list or a map.", hint);
    }
    return withoutDefault(this.#type(node, { side: "nested", depth }));
  }

  #type(node: TypeNode, nesting: Nesting, description?: string): Schema {
    const notes: string[] = [];
    const base = this.#base(node, nesting, notes);
    if (!base) return {};
    if (node.modifiers.length === 0 && !node.isArray) return described(base, description, notes);
    if (node.modifiers.length === 0) {
      return described({ type: "array", items: withoutDefault(described(base, undefined, notes)) }, description, []);
    }
    const { side, field = "" } = nesting;
    const refinement = refine(node, { isTopLevel: side !== "nested", isInput: side === "input" }, this.refuse);
    if (refinement.isCached && !this.cached.includes(field)) this.cached.push(field);
    const element = described({ ...base, ...refinement.element }, node.isArray ? undefined : description, [
      ...notes,
      ...refinement.notes,
    ]);
    if (!node.isArray) return element;
    return described({ type: "array", items: withoutDefault(element), ...refinement.array }, description, []);
  }

  #base(node: TypeNode, nesting: Nesting, notes: string[]): Schema | undefined {
    const { name, fields, labels, members, map } = node;
    const { side, depth } = nesting;
    if (labels) {
      const slip = separatorSlip(labels);
      if (slip)
        this.#report(slip.isCertain ? "invalid-signature" : "suspicious-text", slip.token, slip.message, slip.hint);
      return classSchema(labels, node, notes, this.refuse);
    }
    if (fields) {
      if (fields.length === 0) this.refuse(name, "This object has no fields.", "Add one, or use `json` for any value.");
      return this.object(fields, "nested", undefined, depth + 1).schema;
    }
    if (map) return this.#map(map.key, map.value, depth + 1);
    if (members) {
      const [only, other] = members;
      if (!only || other) return this.#union(name, members, nesting, notes);
      return node.isArray ? this.#part(only, depth + 1) : this.#type(only, nesting);
    }
    const builtIn = BUILT_IN_TYPES.get(name.text);
    if (!builtIn) return this.#use(name, this.#types.find(name.text), depth);
    if (builtIn[TYPE_TAG] !== "media" || (side === "input" && !nesting.isInUnion)) return builtIn;
    const word = quote(name.text + (node.isArray ? "[]" : ""));
    if (nesting.isInUnion) {
      const hint = `Give it a top-level input of its own, such as ${quote(`attachment?:${name.text}`)}.`;
      this.refuse(name, `${word} cannot be a member of a union.`, hint);
      return undefined;
    }
    const isSpeech = side === "output" && name.text === "audio" && !node.isArray;
    // A function's single `audio` may also be the words to speak, as an agent's is.
    if (side === "output" && this.isOfFunction)
      return isSpeech ? { anyOf: [builtIn, { type: "string" }], [TYPE_TAG]: "media" } : builtIn;
    if (isSpeech) {
      notes.push("The words to speak.");
      return { type: "string" };
    }
    const where = side === "output" ? "an output" : "nested";
    this.refuse(
      name,
      `${word} cannot be ${where}.`,
      "Media fits only a top-level input, or a function's result. Use `url` to refer to it.",
    );
    return undefined;
  }

  #union(token: Token, nodes: readonly TypeNode[], nesting: Nesting, notes: string[]): Schema | undefined {
    const schemas = nodes.map((node) => this.#type(node, { ...nesting, isInUnion: true }));
    this.#grow(token, nodes.length, nesting.depth);
    if (this.isBroken) return undefined;
    const members = new Map<string, Schema>();
    for (const schema of schemas) {
      if (schema.anyOf && schema.description) notes.push(schema.description);
      for (const member of schema.anyOf ?? [withoutDefault(schema)]) {
        if (typeof member === "object") members.set(`${spelling(member)} ${JSON.stringify(member)}`, member);
      }
    }
    const inherited = schemas.find((schema) => schema.default !== undefined);
    const [first, ...others] = members.values();
    return {
      ...(others.length > 0 ? { anyOf: [...members.values()] } : first),
      ...(inherited && { default: inherited.default }),
    };
  }

  #map(keyNode: TypeNode, valueNode: TypeNode, depth: number): Schema | undefined {
    const [key, additionalProperties] = [this.#part(keyNode, depth), this.#part(valueNode, depth)];
    if (this.isBroken) return undefined;
    if (key.type === "string" && Object.keys(key).length === 1) return { type: "object", additionalProperties };
    // A recursive type may not be complete yet, and is no class.
    const isRecursive = [key, ...(key.anyOf ?? [])].some((part) => typeof part === "object" && REFERENCE in part);
    const classes = isRecursive ? [key] : membersOf(key);
    if (classes.every((member) => member.enum)) {
      const labels = [...new Set(classes.flatMap((member) => member.enum ?? []))];
      return { type: "object", propertyNames: described({ enum: labels }, key.description, []), additionalProperties };
    }
    const hint = "The keys of a JSON object are text. Use `string`, or a `class` to allow only some.";
    this.refuse(keyNode.name, `${typeName(key)} cannot be a map's key.`, hint);
    return undefined;
  }

  #use(name: Token, found: ResolvedType | "broken" | undefined, depth: number): Schema | undefined {
    const declared = this.#notes && this.#types.placeOf(name.text);
    if (declared) {
      const written = { text: name.text, at: this.#place.within(name.start, name.end) };
      this.#notes?.mention(written, [site("type", name.text, declared.key)]);
    }
    if (found === "broken") this.isBroken = true;
    else if (found === undefined) {
      const hint = (): string => {
        const candidates = [...this.#types.names(), ...BUILT_IN_TYPES.keys(), "class"];
        const spelt = TYPE_SPELLINGS.get(name.text.toLowerCase());
        return (
          (spelt ? `Did you mean ${quote(spelt)}?` : didYouMean(name.text, candidates)) ??
          "Declare it under `types`, or use a built-in type such as `string`, `number`, `boolean` or `json`."
        );
      };
      this.#report("unknown-type", name, `There is no type ${quote(name.text)}.`, hint);
    } else {
      this.#grow(name, found.fieldCount, depth + found.depth);
      this.typeChars += found.chars;
      this.isBroken ||= !this.#types.countUse(found, this.#place);
      if (this.isBroken) return undefined;
      this.isRecursive ||= found.isRecursive;
      return found.schema;
    }
    return undefined;
  }

  #grow(token: Token, fields: number, depth: number): void {
    this.fieldCount += fields;
    this.depth = Math.max(this.depth, depth);
    if (this.isBroken || (this.fieldCount <= MAX_EXPANDED_FIELDS && depth <= MAX_NESTING)) return;
    const excess = depth > MAX_NESTING ? `${MAX_NESTING} levels` : `${digits(MAX_EXPANDED_FIELDS)} fields`;
    const hint = "Every use of a named type is written out for the model. Use `json` for a part of it.";
    this.#report("limit-exceeded", token, `With its types written out, this has more than ${excess}.`, hint);
  }

  #report(code: Code, token: Token, message: string, hint: Hint, other?: Token): void {
    this.isBroken ||= SEVERITIES[code] === "error";
    this.#reporter.report(code, this.#place.within(token.start, token.end), message, {
      hint,
      related: other ? [[this.#place.within(other.start, other.end), "first here"]] : [],
    });
  }
}

function described(schema: Schema, description: string | undefined, notes: readonly string[]): Schema {
  if (!description && notes.length === 0) return schema;
  return { ...schema, description: [description, schema.description, ...notes].filter(Boolean).join("\n") };
}
