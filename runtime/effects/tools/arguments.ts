import type { FilledInputs } from "../../contract/definition.js";
import type { JsonObject, JsonSchema } from "../../contract/json.js";
import { currentInput } from "../../core/state.js";
import { validate } from "../../schema/validate.js";
import { copy, field, omit } from "../../support/json.js";
import type { BoundAgent } from "../bindings.js";
import { type EffectContext, runContext } from "../context.js";
import type { Tool } from "./toolbox.js";

/** A valid copy of some arguments. What it throws becomes the call's error result. */
export function checkedArguments(schema: JsonSchema, args: unknown, source: "model" | "caller" = "model"): JsonObject {
  const checked = validate(schema, args, source);
  if (!checked.ok) throw new Error(`Invalid arguments: ${checked.problems}`);
  return checked.value as JsonObject;
}

/** The model's arguments with the host's. Whatever the model sent for one of the host's is dropped. */
export function withFilled(
  { state, thread }: EffectContext,
  filled: FilledInputs | undefined,
  args: JsonObject,
): JsonObject {
  if (!filled) return args;
  const merged = omit(args, Object.keys(filled));
  for (const [name, source] of Object.entries(filled)) {
    const value =
      "input" in source
        ? field(currentInput(state, thread), source.input)
        : field(state.session.settings.context, source.context);
    if (value !== undefined) merged[name] = value;
  }
  return merged;
}

/** A child's input after its `updateInputs` hook. */
export async function updatedInput(
  site: EffectContext,
  child: BoundAgent,
  callId: string,
  input: JsonObject,
): Promise<JsonObject> {
  if (!child.bindings.updateInputs) return input;
  const patch = await child.bindings.updateInputs(copy(input), runContext(site, callId));
  return checkedArguments(child.definition.input, { ...input, ...patch }, "caller");
}

export async function needsApproval(
  site: EffectContext,
  tool: Tool,
  callId: string,
  args: JsonObject,
): Promise<boolean> {
  if (!tool.predicate) return tool.entry.approval !== undefined;
  // Only a plain "no" lets a call through.
  return (await tool.predicate(copy(args), runContext(site, callId))) !== false;
}
