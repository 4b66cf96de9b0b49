import type { ToolCallPart } from "../../api/models.js";
import type { QuestionType } from "../../api/sessions.js";
import type { AgentDefinition } from "../../contract/definition.js";
import type { JsonObject, JsonSchema } from "../../contract/json.js";
import { FINISH, RESERVED_NAMES } from "../../contract/names.js";
import { type Action, type PlannedCall, setupOf } from "../../core/state.js";
import { readKept, searchKept } from "../../features/large-values/index.js";
import { COMPANION_PREFIX, planCompanion } from "../../features/persistent-agents/index.js";
import { validate } from "../../schema/validate.js";
import { omit } from "../../support/json.js";
import { describeError } from "../../support/unknown.js";
import { type EffectContext, middlewaresFor } from "../context.js";
import { checkedArguments, needsApproval, updatedInput, withFilled } from "./arguments.js";
import type { Tool, Toolbox } from "./toolbox.js";

/** Checks one call and decides what it will do. Whatever is wrong with it becomes its error result. */
export async function planCall(
  site: EffectContext,
  toolbox: Toolbox,
  id: string,
  { toolCallId, toolName }: ToolCallPart,
  args: JsonObject | undefined,
): Promise<PlannedCall> {
  const tool = toolbox.tools.get(toolName);
  const isCompanion = toolName.startsWith(COMPANION_PREFIX);
  const call: PlannedCall = {
    toolCallId,
    toolName,
    name: tool?.name ?? (isCompanion ? toolName.replace("__", ".") : toolName),
    builtIn: isCompanion || RESERVED_NAMES.includes(toolName),
    arguments: args ?? {},
    needsApproval: false,
    action: { kind: "list" },
  };
  try {
    if (toolName === FINISH) call.action = planFinish(toolbox.definition, args);
    else if (!args) throw new Error("The arguments must be one JSON object.");
    else if (tool) call.action = await planFunction(site, toolbox, id, call, tool);
    else call.action = await planBuiltIn(site, toolbox, id, call);
  } catch (error) {
    call.action = { kind: "answered", outcome: { error: describeError(error) } };
  }
  return call;
}

function planFinish(agent: AgentDefinition, args: JsonObject | undefined): Action {
  const checked = validate(agent.output, args, "model");
  if (checked.ok) return { kind: "finish", output: omit(checked.value as JsonObject, agent.internal) };
  return {
    kind: "repair",
    problem: `Invalid output: ${args ? checked.problems : "the arguments must be one JSON object"}`,
  };
}

/** Also settles the call's arguments and approval, so that a person approves exactly what will run. */
async function planFunction(
  site: EffectContext,
  toolbox: Toolbox,
  id: string,
  call: PlannedCall,
  tool: Tool,
): Promise<Action> {
  const { entry, child } = tool;
  call.arguments = checkedArguments(
    tool.input,
    withFilled(site, "inputs" in entry ? entry.inputs : undefined, call.arguments),
  );
  if (child) call.arguments = await updatedInput(site, child, id, call.arguments);
  if (entry.approval) call.needsApproval = await needsApproval(site, tool, id, call.arguments);
  if (entry.kind !== "agent")
    return { kind: "tool", idempotent: entry.kind === "sandbox" || entry.idempotent === true };
  return {
    kind: "child",
    child: {
      agent: entry.agent.name,
      forwardTools: entry.forwardTools ?? false,
      ...(tool.requested && { requestedAs: tool.name }),
    },
    wrapped: middlewaresFor(site, toolbox.agent, "wrapToolCall").length > 0,
  };
}

function builtInSchema(site: EffectContext, call: PlannedCall): JsonSchema {
  const offered = setupOf(site.state, site.thread).tools;
  const spec = call.builtIn && offered.find((candidate) => candidate.name === call.toolName);
  if (spec) return spec.inputSchema;
  throw new Error(`There is no such tool. You have: ${offered.map((candidate) => candidate.name).join(", ")}.`);
}

async function planBuiltIn(site: EffectContext, toolbox: Toolbox, id: string, call: PlannedCall): Promise<Action> {
  const schema = builtInSchema(site, call);
  if (call.toolName.startsWith(COMPANION_PREFIX)) return planCompanion(site, toolbox, id, call, schema);
  const args = checkedArguments(schema, call.arguments);
  const answer = (value: string): Action => ({ kind: "answered", outcome: { value } });
  switch (call.toolName) {
    case "askClarification":
      return planQuestion(args as { question: string });
    case "discover":
      return answer(
        toolbox.definition.catalogue?.discover(toolbox.definition, args) ?? "There are no modules any more.",
      );
    case "readInput":
      return answer(readKept(site.state, site.thread, args as { name: string }));
    case "searchInput":
      return answer(searchKept(site.state, site.thread, args as { name: string; text: string }));
    default: {
      const tool = toolbox.tools.get(String(args.function));
      if (!tool || tool.entry.kind === "sandbox") throw new Error("There is no such function. Find one with discover.");
      Object.assign(call, { name: tool.name, builtIn: false, arguments: args.arguments ?? {} });
      return planFunction(site, toolbox, id, call, tool);
    }
  }
}

function planQuestion(args: { question: string; type?: QuestionType; choices?: string[] }): Action {
  const choices = [...new Set(args.choices)];
  const { question, type = choices.length > 0 ? "single_choice" : "text" } = args;
  if (!type.endsWith("choice")) return { kind: "ask", question, type };
  if (choices.length === 0) throw new Error(`A question of type ${type} needs choices.`);
  return { kind: "ask", question, type, choices };
}
