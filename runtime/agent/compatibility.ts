import { AgentError } from "../api/errors.js";
import type { JsonObject, JsonSchema } from "../contract/json.js";
import { withoutFields } from "../contract/model-view.js";
import type { Call } from "../core/call-state.js";
import { callsOf, contextOf, currentInput, type State, type Thread, threadOf } from "../core/state.js";
import { contextSchemaOf } from "../effects/bindings.js";
import { safeMessage } from "../effects/context.js";
import type { Runner } from "../effects/runner.js";
import type { Toolbox } from "../effects/tools/toolbox.js";
import { evaluatorOf, flowEffectsOf } from "../features/registry.js";
import { validate } from "../schema/validate.js";

function refusal(subject: string, problems: string | undefined): string | undefined {
  return problems && `${subject} no longer accepts what was stored for it (${problems})`;
}

function misfit(subject: string, schema: JsonSchema, args: JsonObject): string | undefined {
  const checked = validate(schema, args, "caller");
  return checked.ok ? undefined : refusal(subject, checked.problems);
}

async function callProblem(
  { definition, tools }: Toolbox,
  { phase, action, name, arguments: args }: Call,
): Promise<string | undefined> {
  if (phase === "done") return undefined;
  if (action.kind === "finish") {
    return misfit(
      `the output of ${definition.name}`,
      withoutFields(definition.output, definition.internal),
      action.output,
    );
  }
  if (action.kind !== "tool" && action.kind !== "child") return undefined;
  const tool = tools.get(name);
  const sameAgent = tool?.child?.definition.name === (action.kind === "child" ? action.child.agent : undefined);
  if (!tool || !sameAgent) return `${definition.name} no longer has the function ${name}`;
  return misfit(name, tool.input, args) ?? refusal(name, await tool.misfit?.(args));
}

/** A persistent child's input is the argument of the spawn that opened its round. Any other counts until it is read. */
function inputProblem(state: State, thread: Thread, { definition, tools }: Toolbox): string | undefined {
  const input = currentInput(state, thread);
  const isOpen = (thread.kind === "persistent" || thread.step === "prepare") && thread.inputRound === thread.round;
  // An argument that is filled from a missing input would be left out, though it may be what limits the call.
  const isFilledFrom = (name: string): boolean =>
    [...tools.values()]
      .flatMap(({ entry }) => Object.values(("inputs" in entry && entry.inputs) || {}))
      .some((source) =>
        "value" in source
          ? evaluatorOf(definition)?.namesRead(source.value).includes(name)
          : "input" in source && source.input === name,
      );
  const lacksOne = definition.input.required?.some((name) => !Object.hasOwn(input, name) && isFilledFrom(name));
  return isOpen || lacksOne ? misfit(thread.agent, definition.input, input) : undefined;
}

function contextProblem(state: State, thread: Thread, { definition }: Toolbox): string | undefined {
  return misfit(`the context of ${thread.agent}`, contextSchemaOf(definition), contextOf(state, thread));
}

function flowProblem(state: State, thread: Thread, toolbox: Toolbox): string | undefined {
  if (thread.step === "prepare") return undefined;
  const flow = flowEffectsOf(toolbox.definition);
  if (!thread.flow !== !flow) return `${thread.agent} is ${flow ? "now" : "no longer"} a flow`;
  return flow?.programProblem(state, thread, toolbox);
}

/** Throws `definition-changed` unless today's definitions can carry on each open call of a thread. It changes nothing. */
export async function checkThread(runner: Runner, state: State, thread: Thread, signal: AbortSignal): Promise<void> {
  const toolbox = await runner.toolboxOf(state, thread, signal);
  const problem =
    flowProblem(state, thread, toolbox) ??
    inputProblem(state, thread, toolbox) ??
    contextProblem(state, thread, toolbox) ??
    (await Promise.all(callsOf(state, thread).map((call) => callProblem(toolbox, call)))).find(Boolean);
  if (problem && toolbox.hookFailure) {
    const message = `${safeMessage(toolbox.agent.bindings, toolbox.hookFailure)}\nThe session is intact: resume it again.`;
    throw new AgentError("hook-failed", message);
  }
  if (problem) {
    const advice = "The session is intact: resume it with the definitions that it began on, or abort it.";
    throw new AgentError("definition-changed", `This run cannot go on, because ${problem}. ${advice}`);
  }
}

export async function checkDefinitions(runner: Runner, state: State, signal: AbortSignal): Promise<void> {
  for (const id of [...state.index.live]) await checkThread(runner, state, threadOf(state, id), signal);
}
