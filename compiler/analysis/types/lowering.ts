// The places where YAML holds types: a signature, a context, or one type alone.
import type { Reporter } from "../../diagnostics/reporter.js";
import { selfContained } from "../../model/references.js";
import type { Schema } from "../../model/schemas.js";
import { withUnrolled } from "../../model/unrolling.js";
import type { Place } from "../../syntax/place.js";
import { type FieldNode, parseFieldList, parseSignature, parseType } from "../../syntax/signature.js";
import { Lowering, type TypeLookup } from "./type-lowering.js";

export type { TypeLookup };

/** One side of a signature, or a context. */
export interface Shape {
  /** It stands alone: the recursive types that it uses are under its `$defs`. */
  readonly schema: Schema;
  /** The fields that a spread gives all stand at the spread. */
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

/**
 * Undefined when the text is missing, or when a mistake leaves the names of its fields unknown. If only outputs were
 * lost, `keepInput` gets the inputs.
 */
export function lowerSignature(
  owner: "agent" | "function",
  text: string | undefined,
  place: Place,
  types: TypeLookup,
  reporter: Reporter,
  keepInput?: (input: Shape) => void,
): Signature | undefined {
  const lowering = new Lowering(place, types, reporter);
  const node = text === undefined ? undefined : lowering.parse(text, parseSignature);
  if (!node) return undefined;
  if (owner === "agent" && node.outputs.length === 0 && !lowering.hasLostFields) {
    lowering.refuse(node.arrow, "An agent needs an output.", "Add one after the arrow, such as `answer:string`.");
  }
  const hasSkipped = lowering.hasLostFields;
  lowering.hasLostFields = !node.hasAllInputs;
  lowering.isOfFunction = owner === "function";
  const input = lowering.object(node.inputs, "input", node.description);
  const hasInput = !lowering.hasLostFields;
  const output = lowering.object(node.outputs, "output");
  lowering.checkDefaults();
  if (hasSkipped || lowering.hasLostFields) {
    if (hasInput) keepInput?.({ ...input, place, isBroken: true });
    return undefined;
  }
  const { isBroken, isRecursive, cached } = lowering;
  // No model writes the result of a function.
  const finishOutput = owner === "agent" ? withUnrolled : selfContained;
  return {
    input: { schema: isRecursive ? withUnrolled(input.schema) : input.schema, fields: input.fields, place, isBroken },
    output: {
      schema: isRecursive ? finishOutput(output.schema) : output.schema,
      fields: output.fields,
      place,
      isBroken,
    },
    internal: output.fields.filter((field) => field.internal).map((field) => field.name.text),
    cached,
  };
}

export function lowerContext(text: string, place: Place, types: TypeLookup, reporter: Reporter): Shape | undefined {
  const lowering = new Lowering(place, types, reporter);
  const entries = lowering.parse(text, parseFieldList)?.type.fields;
  const context = entries && lowering.object(entries, "nested");
  lowering.checkDefaults();
  if (!context || lowering.hasLostFields) return undefined;
  return { schema: selfContained(context.schema), fields: context.fields, place, isBroken: lowering.isBroken };
}

/** The schema of one type, such as `Item[]` or `class "a, b"`. Undefined once a mistake in it has been reported. */
export function lowerType(text: string, place: Place, types: TypeLookup, reporter: Reporter): Schema | undefined {
  const lowering = new Lowering(place, types, reporter);
  const node = lowering.parse(text, parseType);
  const schema = node && lowering.declaration(node);
  lowering.checkDefaults();
  return lowering.isBroken ? undefined : schema;
}
