// Checking a model's call against the agent's definition, and deciding what it will do.

import type { ToolCallPart } from "../../api/models.js";
import type { Awaitable, RunContext } from "../../api/options.js";
import type { AgentDefinition, FilledInputs } from "../../contract/definition.js";
import type { JsonObject, JsonValue } from "../../contract/json.js";
import { FINISH, isBuiltInName, isReservedName } from "../../contract/names.js";
import type { CallRequest, ChildAction, ToolAction } from "../../core/call-state.js";
import { requestOfCall } from "../../core/calls.js";
import type { Plan, PlannedCall } from "../../core/inputs.js";
import { callsOf, contextOf, setupOf } from "../../core/state.js";
import { entryAt, isOwnCall } from "../../core/transcript.js";
import { evaluatorOf, findBuiltIn } from "../../features/registry.js";
import { canonical } from "../../schema/structure.js";
import { validate } from "../../schema/validate.js";
import { copy, field, omit } from "../../support/json.js";
import { type BoundAgent, checkedContext } from "../bindings.js";
import { type EffectContext, middlewaresFor, runContext, safeMessage } from "../context.js";
import { contextFor, inputFor } from "../round-values.js";
import { ArgumentsError, checkedArguments, NOT_FILLED } from "./checked-arguments.js";
import type { Tool, Toolbox } from "./toolbox.js";

/** The model's arguments with the host's. Whatever the model sent for one of the host's is dropped. */
export function withFilled(
  context: EffectContext,
  { definition }: Toolbox,
  filled: FilledInputs | undefined,
  args: JsonObject,
): JsonObject {
  if (!filled) return args;
  const merged = omit(args, Object.keys(filled));
  for (const [name, source] of Object.entries(filled)) {
    let value: JsonValue | undefined;
    if ("input" in source) value = field(inputFor(context), source.input);
    else if ("context" in source) value = field(contextFor(context), source.context);
    else if (typeof source.value !== "object" || source.value === null) value = source.value;
    else value = evaluatorOf(definition)?.fillArgument(context, name, source.value);
    if (value !== undefined) merged[name] = value;
  }
  return merged;
}

/** A child's input after its `updateInputs` hook. */
export async function updatedInput(
  context: EffectContext,
  child: BoundAgent,
  callId: string,
  input: JsonObject,
): Promise<JsonObject> {
  return child.options.updateInputs ? patchedInput(child, input, runContext(context, callId)) : input;
}

export async function patchedInput(
  { options, definition }: BoundAgent,
  input: JsonObject,
  ctx: RunContext,
): Promise<JsonObject> {
  const patch = await options.updateInputs?.(copy(input), ctx);
  return checkedArguments(definition.input, { ...input, ...patch }, "caller");
}

/** The inputs that `updateInputs` set or changed, if there are any. They count as filled by the host. */
export function changedNames(given: JsonObject, patched: JsonObject): string[] | undefined {
  if (given === patched) return undefined;
  // Text that was only trimmed or cut holds nothing of the host's.
  const isKept = (before: JsonValue | undefined, after: JsonValue | undefined): boolean =>
    typeof before === "string" && typeof after === "string"
      ? before.includes(after)
      : canonical(before) === canonical(after);
  const names = Object.keys(patched).filter((name) => !isKept(field(given, name), patched[name]));
  return names.length > 0 ? names : undefined;
}

export async function needsApproval(
  context: EffectContext,
  { definition }: Toolbox,
  tool: Tool,
  callId: string,
  args: JsonObject,
  sent = args,
): Promise<boolean> {
  const { approval } = tool.entry;
  if (tool.asks && (await tool.asks(args, runContext(context, callId)))) return true;
  if (typeof approval !== "object" && !tool.predicate) return approval !== undefined;
  const { args: judged, unsure } = (await tool.judged?.(args, sent)) ?? { args, unsure: [] };
  const read = new Set<string>();
  let isNeeded: boolean;
  if (typeof approval === "object") {
    const evaluator = evaluatorOf(definition);
    isNeeded = evaluator?.needsApproval(context, tool, approval.when, judged) ?? true;
    if (unsure.length > 0) for (const name of evaluator?.namesRead(approval.when) ?? []) read.add(name);
  } else {
    const given = copy(judged);
    const get = (_: JsonObject, name: string): unknown => read.add(name) && given[name];
    const watched = unsure.length > 0 ? new Proxy(given, { get }) : given;
    // Only a plain `false` lets a call through.
    isNeeded = (await tool.predicate?.(watched, runContext(context, callId))) !== false;
  }
  const doubtful = isNeeded ? undefined : unsure.find((name) => read.has(name));
  if (doubtful === undefined) return isNeeded;
  const why = `its schema transforms ${doubtful}, which the condition reads. The tool's own needsApproval gets the result`;
  context.emit({ type: "warning", message: `The call of ${tool.name} needs approval, since ${why}.` });
  return true;
}

/**
 * Checks one call and decides what it will do. Whatever is wrong with it becomes its error result.
 * `args` is text when they could not be read, and says why.
 */
export async function planCall(
  context: EffectContext,
  toolbox: Toolbox,
  id: string,
  { toolCallId, toolName }: ToolCallPart,
  args: JsonObject | string,
): Promise<PlannedCall> {
  const tool = toolbox.tools.get(toolName);
  const call: PlannedCall = {
    plan: { kind: "defer" },
    toolCallId,
    toolName,
    name: tool?.name ?? (isReservedName(toolName) ? toolName.replace(/(?<=\w)__(?=\w)/, ".") : toolName),
    builtIn: isBuiltInName(toolbox.definition, toolName),
    // The transcript has the output, with `!` fields that no other record may hold.
    arguments: toolName === FINISH || typeof args === "string" ? {} : args,
    needsApproval: false,
  };
  const { internal } = toolbox.definition;
  let plan: Plan;
  try {
    if (toolName === FINISH) plan = planFinish(toolbox.definition, args);
    else if (typeof args === "string") throw new Error(args);
    else if (context.thread.step === "model" && runsHooks(toolbox, call)) plan = { kind: "defer" };
    else plan = await (tool ? planFunction(context, toolbox, id, call, tool) : planBuiltIn(context, toolbox, id, call));
    if (call.builtIn && plan.kind !== "defer") call.arguments = omit(call.arguments, internal);
  } catch (error) {
    let message = safeMessage(context.bindings, error);
    if (isHostsFault(call, error, message)) {
      context.emit({ type: "warning", message: `The host's own argument for ${call.name} was refused. ${message}` });
      message = NOT_FILLED;
    }
    plan = { kind: "answer", outcome: { error: message } };
    // A call that fits no tool may be the output under a wrong name.
    if (internal) call.arguments = {};
  }
  call.plan = plan;
  return call;
}

/** Counts more of a call's arguments as the host's. */
export function addFilled(call: CallRequest, names: readonly string[]): void {
  call.filled = [...new Set([...(call.filled ?? []), ...names])];
}

/** Whether a schema has refused one of the host's own arguments, or its code has thrown an error that quotes one. */
function isHostsFault({ filled = [], arguments: args }: CallRequest, error: unknown, message: string): boolean {
  return filled.some((name) => {
    const value = args[name];
    if (error instanceof ArgumentsError) return error.names.includes(name);
    return typeof value === "string" && value.length > 3 && message.includes(value);
  });
}

/** Whether deciding on a call may run the host's code. A built-in tool may lead to any function or child. */
function runsHooks({ tools, children }: Toolbox, { toolName, builtIn }: CallRequest): boolean {
  const hasHook = (tool: Tool | undefined): boolean =>
    (tool?.predicate ?? tool?.asks ?? tool?.child?.options.updateInputs) !== undefined;
  if (!builtIn) return hasHook(tools.get(toolName));
  return [...tools.values()].some(hasHook) || [...children.values()].some(({ options }) => options.updateInputs);
}

/** Plans the calls of a reply that was committed first, so that it is not lost if the process dies in a hook. */
export function planProposed(context: EffectContext, toolbox: Toolbox): Promise<PlannedCall[]> {
  const { state, thread } = context;
  const parts = entryAt(state, thread, thread.reply?.message ?? 0).message.content.filter(isOwnCall);
  return Promise.all(
    callsOf(state, thread).map(async (call, index) => {
      const part = parts[index] as ToolCallPart;
      if (call.phase !== "proposed" || !call.settled)
        return planCall(context, toolbox, call.id, part, copy(part.input));
      return { ...requestOfCall(call), plan: call.settled };
    }),
  );
}

function planFinish(agent: AgentDefinition, args: JsonObject | string): Plan {
  if (typeof args === "string") return { kind: "repair", problem: `Invalid output: ${args}` };
  const checked = validate(agent.output, args, "model");
  if (checked.ok) return { kind: "finish", output: omit(checked.value as JsonObject, agent.internal) };
  return { kind: "repair", problem: `Invalid output: ${checked.problems}` };
}

export function planFunction(
  context: EffectContext,
  toolbox: Toolbox,
  id: string,
  call: CallRequest,
  tool: Tool,
): Awaitable<Plan> {
  fillArguments(context, toolbox, call, tool, "model");
  return hasChecks(tool) ? planWithHooks(context, toolbox, id, call, tool) : actionOf(context, toolbox, tool);
}

export function isIdempotent(entry: Tool["entry"]): boolean {
  return entry.kind === "sandbox" || (entry.kind !== "agent" && entry.idempotent === true);
}

/** Whether anything but its schema has a say in a call of this tool, so that it needs `planWithHooks`. */
export function hasChecks({ entry, check, child }: Tool): boolean {
  return Boolean(entry.approval || check || child?.options.updateInputs);
}

/** Adds the host's values to a call's arguments, and checks them all. */
export function fillArguments(
  context: EffectContext,
  toolbox: Toolbox,
  call: CallRequest,
  { entry, input }: Tool,
  source: "model" | "caller",
): void {
  const filled = "inputs" in entry ? entry.inputs : undefined;
  if (filled) call.filled = Object.keys(filled);
  call.arguments = checkedArguments(input, withFilled(context, toolbox, filled, call.arguments), source);
}

/** Also settles the call's arguments and approval, so that a person approves exactly what will run. */
export async function planWithHooks(
  context: EffectContext,
  toolbox: Toolbox,
  id: string,
  call: CallRequest,
  tool: Tool,
): Promise<Plan> {
  if (tool.child) {
    const given = call.arguments;
    call.arguments = await updatedInput(context, tool.child, id, given);
    const patched = changedNames(given, call.arguments);
    if (patched) addFilled(call, patched);
  }
  const sent = call.arguments;
  if (tool.check) call.arguments = await tool.check(sent);
  call.needsApproval = await needsApproval(context, toolbox, tool, id, call.arguments, sent);
  return actionOf(context, toolbox, tool);
}

export function actionOf(context: EffectContext, toolbox: Toolbox, tool: Tool): ToolAction | ChildAction {
  const { entry } = tool;
  if (entry.kind !== "agent") {
    const action: ToolAction = { kind: "tool", idempotent: isIdempotent(entry) };
    if (entry.approval) action.approval = JSON.stringify(entry.approval);
    return action;
  }
  const inherited = contextOf(context.state, context.thread);
  const own = tool.requested ? checkedContext(entry.agent, inherited) : inherited;
  return {
    kind: "child",
    child: {
      agent: entry.agent.name,
      forwardTools: entry.forwardTools ?? false,
      ...(tool.requested && { requestedAs: tool.name }),
      ...(own !== inherited && JSON.stringify(own) !== JSON.stringify(inherited) && { context: own }),
    },
    wrapped: middlewaresFor(context, toolbox.agent, "wrapToolCall").length > 0,
  };
}

function planBuiltIn(context: EffectContext, toolbox: Toolbox, id: string, call: CallRequest): Awaitable<Plan> {
  const offered = setupOf(context.state, context.thread).tools;
  const spec = offered.find(({ name }) => name === call.toolName);
  if (!spec) throw new Error(`There is no such tool. You have: ${offered.map(({ name }) => name).join(", ")}.`);
  const builtIn = call.builtIn && findBuiltIn(toolbox.definition, spec.name);
  // A deploy or a hook may have taken it away since the round began.
  if (!builtIn) throw new Error(`The tool ${spec.name} is no longer available.`);
  return builtIn({ context, toolbox, id, arguments: call.arguments, request: call, schema: spec.inputSchema });
}
