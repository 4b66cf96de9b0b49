import { type Code, SEVERITIES } from "../../diagnostics/codes.js";
import type { Hint, Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { digits, nearest, quote } from "../../diagnostics/wording.js";
import { type NamedType, type Schema, TYPE_TAG } from "../../model/ir.js";
import { MAX_EXPANDED_FIELDS, MAX_NESTING } from "../../model/limits.js";
import type { Place } from "../../syntax/place.js";
import {
  type FieldNode,
  parseFieldList,
  parseSignature,
  parseType,
  SignatureError,
  type Token,
  type TypeNode,
} from "../../syntax/signature.js";
import { quotingHint } from "../../syntax/yaml-traps.js";
import { classSchema, type Refuse, refine, separatorSlip } from "./modifiers.js";

/** One side of a signature, or a context. */
export interface Shape {
  readonly schema: Schema;
  readonly fields: readonly FieldNode[];
  readonly place: Place;
  /** The names are right, but a mistake was reported and the types may not be. */
  readonly isBroken: boolean;
}

export interface Signature {
  readonly input: Shape;
  readonly output: Shape;
  readonly internal: readonly string[];
  readonly cached: readonly string[];
}

/** Undefined when the text is missing or breaks the grammar. */
export function lowerSignature(
  owner: "agent" | "function",
  text: string | undefined,
  place: Place,
  types: TypeLookup,
  reporter: Reporter,
): Signature | undefined {
  const lowering = new Lowering(place, types, reporter);
  const node = text === undefined ? undefined : lowering.parse(text, parseSignature);
  if (!node) return undefined;
  if (owner === "agent" && node.outputs.length === 0) {
    lowering.refuse(node.arrow, "An agent needs an output.", "Add one after the arrow, such as `answer:string`.");
  }
  const input = lowering.object(node.inputs, "input", node.description);
  const output = lowering.object(node.outputs, "output");
  const { isBroken, cached } = lowering;
  return {
    input: { schema: input, fields: node.inputs, place, isBroken },
    output: { schema: output, fields: node.outputs, place, isBroken },
    internal: node.outputs.filter((field) => field.internal).map((field) => field.name.text),
    cached,
  };
}

export function lowerContext(text: string, place: Place, types: TypeLookup, reporter: Reporter): Shape | undefined {
  const lowering = new Lowering(place, types, reporter);
  const fields = lowering.parse(text, parseFieldList)?.type.fields;
  return fields && { schema: lowering.object(fields, "nested"), fields, place, isBroken: lowering.isBroken };
}

/** The schema of one type, such as `Item[]` or `class "a, b"`. Undefined once a mistake in it has been reported. */
export function lowerType(text: string, place: Place, types: TypeLookup, reporter: Reporter): Schema | undefined {
  const lowering = new Lowering(place, types, reporter);
  const node = lowering.parse(text, parseType);
  const schema = node && lowering.type(node.type, "nested", node.description, 0);
  return lowering.isBroken ? undefined : schema;
}

function range(format: string): Schema {
  const bound: Schema = { type: "string", format };
  return {
    type: "object",
    properties: { start: bound, end: bound },
    required: ["start", "end"],
    additionalProperties: false,
  };
}

const media: Schema = {
  type: "object",
  properties: {
    mimeType: { type: "string", minLength: 1 },
    data: { type: "string" },
    url: { type: "string", format: "uri" },
  },
  required: ["mimeType"],
  oneOf: [{ required: ["data"] }, { required: ["url"] }],
  additionalProperties: false,
  [TYPE_TAG]: "media",
};

export const BUILT_IN_TYPES: ReadonlyMap<string, Schema> = new Map<string, Schema>([
  ["string", { type: "string" }],
  ["number", { type: "number" }],
  ["integer", { type: "integer" }],
  ["boolean", { type: "boolean" }],
  ["code", { type: "string" }],
  ["url", { type: "string", format: "uri" }],
  ["date", { type: "string", format: "date" }],
  ["datetime", { type: "string", format: "date-time" }],
  ["dateRange", range("date")],
  ["datetimeRange", range("date-time")],
  ["json", {}],
  ["object", {}],
  ["image", media],
  ["file", media],
  ["audio", media],
]);

/** What other languages call these types, in lower case. */
export const TYPE_SPELLINGS: ReadonlyMap<string, string> = new Map([
  ["str", "string"],
  ["text", "string"],
  ["int", "integer"],
  ["long", "integer"],
  ["float", "number"],
  ["double", "number"],
  ["num", "number"],
  ["decimal", "number"],
  ["bool", "boolean"],
  ["any", "json"],
  ["unknown", "json"],
  ["dict", "json"],
  ["map", "json"],
  ["enum", 'class "a, b"'],
  ["array", "string[]"],
  ["list", "string[]"],
  ["uri", "url"],
  ["email", "string(format email)"],
  ["timestamp", "datetime"],
]);

/** A named type, with the size that it has when written out. */
export interface ResolvedType {
  readonly type: NamedType;
  readonly fieldCount: number;
  readonly depth: number;
  readonly chars: number;
}

export interface TypeLookup {
  /** "broken" when the type exists, or may exist, and its mistake has been reported. */
  find(name: string): ResolvedType | "broken" | { readonly cycle: readonly string[] } | undefined;
  names(): string[];
  /** Counts one use of a type. False once the file has written out too much, which is then reported. */
  countUse(type: ResolvedType, at: Locatable): boolean;
}

/** "nested" is anywhere but the top level of a signature. */
export type Side = "input" | "output" | "nested";

/** Turns the syntax of one YAML string into schemas, and reports what it finds wrong. */
export class Lowering {
  /** Whether a mistake was reported, so that the schemas are not to be trusted. */
  isBroken = false;
  fieldCount = 0;
  depth = 0;
  /** The length of the named types that it uses, written out. */
  typeChars = 0;
  readonly cached: string[] = [];
  readonly #place: Place;
  readonly #types: TypeLookup;
  readonly #reporter: Reporter;

  constructor(place: Place, types: TypeLookup, reporter: Reporter) {
    this.#place = place;
    this.#types = types;
    this.#reporter = reporter;
  }

  readonly refuse: Refuse = (token, message, hint, other, code) =>
    this.#report(code ?? "invalid-signature", token, message, hint, other);

  parse<Node>(text: string, parser: (text: string) => Node): Node | undefined {
    try {
      return parser(text);
    } catch (error) {
      if (!(error instanceof SignatureError)) throw error;
      const comment = error.token.end >= text.length ? this.#place.trailingComment : undefined;
      if (comment !== undefined && (error.message.includes("never closed") || comment.includes("->"))) {
        const message = "YAML cuts this signature at ` #`, which starts a comment.";
        this.#report("yaml-syntax", error.token, message, quotingHint(String(this.#place.segment), text + comment));
      } else this.#report(error.code, error.token, error.message, error.hint);
      return undefined;
    }
  }

  object(fields: readonly FieldNode[], side: Side, description?: string, depth = 1): Schema {
    const properties: Record<string, Schema> = {};
    const required: string[] = [];
    for (const field of fields) {
      const { name } = field;
      if (field.internal && side !== "output") {
        this.refuse(
          field.internal,
          "`!` fits only a top-level output.",
          "It hides an output from the caller. Remove it.",
        );
      }
      const schema = this.type(field.type, side, field.description, depth, name.text);
      if (Object.hasOwn(properties, name.text)) {
        const earlier = fields.find((other) => other.name.text === name.text)?.name;
        this.refuse(name, `The field ${quote(name.text)} is declared twice.`, "Rename or remove one.", earlier);
      } else if (!field.optional) required.push(name.text);
      properties[name.text] = schema;
      this.#grow(name, 1, depth);
    }
    return description
      ? { type: "object", description, properties, required, additionalProperties: false }
      : { type: "object", properties, required, additionalProperties: false };
  }

  type(node: TypeNode, side: Side, description: string | undefined, depth: number, field = ""): Schema {
    const notes: string[] = [];
    const base = this.#base(node, side, depth, notes);
    if (!base) return {};
    if (node.modifiers.length === 0 && !node.isArray) return described(base, description, notes);
    const refinement = refine(node, { isTopLevel: side !== "nested", isInput: side === "input" }, this.refuse);
    if (refinement.isCached) this.cached.push(field);
    const element = described({ ...base, ...refinement.element }, node.isArray ? undefined : description, [
      ...notes,
      ...refinement.notes,
    ]);
    return node.isArray ? described({ type: "array", items: element, ...refinement.array }, description, []) : element;
  }

  #base(node: TypeNode, side: Side, depth: number, notes: string[]): Schema | undefined {
    const { name, fields, labels } = node;
    if (labels) {
      const slip = separatorSlip(labels);
      if (slip)
        this.#report(slip.isCertain ? "invalid-signature" : "suspicious-text", slip.token, slip.message, slip.hint);
      return classSchema(labels, node, notes, this.refuse);
    }
    if (fields) {
      if (fields.length === 0) this.refuse(name, "This object has no fields.", "Add one, or use `json` for any value.");
      return this.object(fields, "nested", undefined, depth + 1);
    }
    const builtIn = BUILT_IN_TYPES.get(name.text);
    if (!builtIn) return this.#named(name, depth);
    if (builtIn[TYPE_TAG] !== "media" || side === "input") return builtIn;
    if (side === "output" && name.text === "audio" && !node.isArray) {
      notes.push("The words to speak.");
      return { type: "string" };
    }
    const where = side === "output" ? "an output" : "nested";
    const word = quote(name.text + (node.isArray ? "[]" : ""));
    this.refuse(name, `${word} cannot be ${where}.`, "Media fits only a top-level input. Use `url` to refer to it.");
    return undefined;
  }

  #named(name: Token, depth: number): Schema | undefined {
    const found = this.#types.find(name.text);
    if (found === "broken") this.isBroken = true;
    else if (found === undefined) {
      const hint = (): string => {
        const candidates = [...this.#types.names(), ...BUILT_IN_TYPES.keys(), "class"];
        const meant = TYPE_SPELLINGS.get(name.text.toLowerCase()) ?? nearest(name.text, candidates);
        return meant
          ? `Did you mean ${quote(meant)}?`
          : "Declare it under `types`, or use a built-in type such as `string`, `number`, `boolean` or `json`.";
      };
      this.#report("unknown-type", name, `There is no type ${quote(name.text)}.`, hint);
    } else if ("cycle" in found) {
      const hint = "Providers refuse recursive schemas. Use `json` for the part that repeats.";
      this.#report("recursive-type", name, `This type contains itself: ${found.cycle.join(" -> ")}.`, hint);
    } else {
      this.#grow(name, found.fieldCount, depth + found.depth);
      this.typeChars += found.chars;
      this.isBroken ||= !this.#types.countUse(found, this.#place);
      return this.isBroken ? undefined : { ...found.type.schema, [TYPE_TAG]: found.type };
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
