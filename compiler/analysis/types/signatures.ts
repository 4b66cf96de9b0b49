import type { Reporter } from "../../diagnostics/reporter.js";
import type { Schema } from "../../model/ir.js";
import type { Place } from "../../syntax/place.js";
import { type FieldNode, parseFieldList, parseSignature } from "../../syntax/signature.js";
import { Lowering, type TypeLookup } from "./lowering.js";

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
