// A deploy may add a field to an input, the context or a result while a round is paused. The round's old steps then hand
// it to types that do not know it, and which would refuse it. It is carried as far as it goes, since an approval or a
// function may depend on it, and is dropped only where today's type has no place for it.

import { programOf } from "../../contract/flow-program.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import type { PinnedFlow } from "../../core/flow-state.js";
import type { Tool } from "../../effects/tools/toolbox.js";
import { canonical } from "../../schema/structure.js";
import { validate } from "../../schema/validate.js";
import { field } from "../../support/json.js";
import { memoised } from "../../support/memo.js";
import type { FlowCaller } from "./calls.js";
import { setupFor, signatureOf } from "./deploys.js";

const textOf = /* @__PURE__ */ memoised((flow: PinnedFlow) => JSON.stringify(flow));

function isOutdated({ pinned, toolbox }: FlowCaller): boolean {
  const { flow = pinned } = setupFor(toolbox);
  return flow !== pinned && textOf(flow) !== textOf(pinned);
}

/** A value without the fields that a type lacks. Undefined if it has another fault. */
function trimmed(schema: JsonSchema, value: JsonValue | undefined): JsonValue | undefined {
  const result = validate(schema, value, "handler");
  return result.ok ? result.value : undefined;
}

/** A type whose objects take any other fields too. */
const opened = /* @__PURE__ */ memoised(
  (schema: JsonSchema): JsonSchema =>
    JSON.parse(JSON.stringify(schema), (key, part) =>
      key === "additionalProperties" && part === false ? undefined : part,
    ),
);

/** A value without the nulls that stand for absent fields of a type. That of an added field is a value, and stays. */
function withoutBlanks(schema: JsonSchema, value: JsonValue | undefined): JsonValue | undefined {
  const result = validate(opened(schema), value, "caller", 1, false);
  return result.ok ? result.value : value;
}

/** One form of a value, with the fields that only another form of it has, at any depth. */
function withFieldsOf(value: JsonValue, other: JsonValue | undefined): JsonValue {
  if (Array.isArray(value) && Array.isArray(other)) return value.map((item, at) => withFieldsOf(item, other[at]));
  if (!isObject(value) || !isObject(other)) return value;
  return Object.fromEntries([
    ...Object.entries(other),
    ...Object.entries(value).map(([name, part]) => [name, withFieldsOf(part, field(other, name))]),
  ]);
}

/**
 * A value that a pinned type refused only for its added fields. It keeps those that `receiver`, a type of today's, takes,
 * or all of them if it stays in the flow. Undefined if the round's steps are today's, or if the value has another fault.
 */
export function despiteAdded(
  caller: FlowCaller,
  value: JsonValue | undefined,
  pinned: JsonSchema,
  receiver?: JsonSchema,
): JsonValue | undefined {
  const known = isOutdated(caller) ? trimmed(pinned, value) : undefined;
  if (known === undefined) return undefined;
  if (!receiver) return withFieldsOf(known, withoutBlanks(pinned, value));
  const taken = trimmed(receiver, value);
  // A field that only the pinned type has was not added but removed, so it stays for the receiver to refuse.
  return taken === undefined ? undefined : withFieldsOf(taken, known);
}

/** The arguments that a callee has gained, and that each of today's steps takes from the flow's input of that name. */
export function addedByName(caller: FlowCaller, tool: Tool): string[] {
  const pinned = caller.pinned.callees[tool.name]?.input;
  if (!pinned || !isOutdated(caller)) return [];
  const { steps = [], input } = caller.toolbox.definition;
  const passed = programOf(steps).nodes.flatMap(({ step }) =>
    step.kind === "call" && step.callee === tool.name && Array.isArray(step.inputs) ? [step.inputs[1]] : [],
  );
  return Object.keys(input.properties ?? {}).filter(
    (name) =>
      !Object.hasOwn(pinned.properties ?? {}, name) &&
      passed.length > 0 &&
      passed.every((args) => canonical(field(args, name)) === canonical(["var", name])),
  );
}

/** A step's arguments, without the added fields that its callee does not take. */
export function fittedArguments(caller: FlowCaller, tool: Tool, args: JsonObject): JsonObject {
  const pinned = caller.pinned.callees[tool.name]?.input;
  if (!pinned || !isOutdated(caller)) return args;
  const { input } = signatureOf(tool);
  if (validate(input, args, "caller").ok) return args;
  return (despiteAdded(caller, args, pinned, input) as JsonObject | undefined) ?? args;
}
