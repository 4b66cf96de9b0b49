// A deploy may add a field to an input, the context or a result while a round is paused. The round's old steps then hand
// it to types that do not know it, and which would refuse it. They go on without it, as they did before the deploy.

import type { JsonObject, JsonSchema, JsonValue } from "../../contract/json.js";
import type { PinnedFlow } from "../../core/flow-state.js";
import type { Tool, Toolbox } from "../../effects/tools/toolbox.js";
import { validate } from "../../schema/validate.js";
import { memoised } from "../../support/memo.js";
import { setupFor, signatureOf } from "./deploys.js";

const textOf = /* @__PURE__ */ memoised((flow: PinnedFlow) => JSON.stringify(flow));

function isOutdated(pinned: PinnedFlow, toolbox: Toolbox): boolean {
  const { flow = pinned } = setupFor(toolbox);
  return flow !== pinned && textOf(flow) !== textOf(pinned);
}

/**
 * A value that a pinned type has refused, without the fields that this type lacks. It keeps each part whole that today's
 * type takes. Undefined if the round's steps are today's, or if the value has another fault.
 */
export function withoutAdded(
  pinned: PinnedFlow,
  toolbox: Toolbox,
  value: JsonValue | undefined,
  old: JsonSchema,
  current?: JsonSchema,
): JsonValue | undefined {
  const trimmed = isOutdated(pinned, toolbox) ? validate(old, value, "handler") : undefined;
  if (!trimmed?.ok) return undefined;
  if (!current) return trimmed.value;
  const known = trimmed.value as JsonObject;
  const whole = Object.entries(value as JsonObject).filter(
    ([name, part]) => validate(current, { ...known, [name]: part }, "caller").ok,
  );
  return { ...known, ...Object.fromEntries(whole) };
}

/** A step's arguments, without the added fields that its callee does not take. */
export function fittedArguments(pinned: PinnedFlow, toolbox: Toolbox, tool: Tool, args: JsonObject): JsonObject {
  const old = pinned.callees[tool.name]?.input;
  if (!old || !isOutdated(pinned, toolbox)) return args;
  const { input } = signatureOf(tool);
  if (validate(input, args, "caller").ok) return args;
  return (withoutAdded(pinned, toolbox, args, old, input) as JsonObject | undefined) ?? args;
}
