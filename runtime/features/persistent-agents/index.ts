import { withoutFilled } from "../../contract/built-in-tools.js";
import type { PersistentAgentDefinition } from "../../contract/definition.js";
import { isObject, type JsonObject, type JsonSchema } from "../../contract/json.js";
import { COMPANION_NAMESPACE } from "../../contract/names.js";
import { type Action, childrenOf, type PlannedCall, type SpawnAction } from "../../core/state.js";
import type { EffectContext } from "../../effects/context.js";
import { checkedArguments, updatedInput, withFilled } from "../../effects/tools/arguments.js";
import type { Toolbox } from "../../effects/tools/toolbox.js";

export const COMPANION_PREFIX: string = `${COMPANION_NAMESPACE}__`;

const KINDS: Record<string, Action["kind"]> = {
  sendMessage: "send",
  waitForResult: "wait",
  listChildren: "list",
  getChildStatus: "status",
  terminateChild: "terminate",
};

export function planCompanion(
  site: EffectContext,
  toolbox: Toolbox,
  id: string,
  call: PlannedCall,
  schema: JsonSchema,
): Action | Promise<Action> {
  const kind = KINDS[call.toolName.slice(COMPANION_PREFIX.length)];
  if (kind) return { ...checkedArguments(schema, call.arguments), kind } as Action;
  // The input is checked against the chosen agent alone, which gives a far better message than a union does.
  const { input = null, ...rest } = call.arguments;
  if (input !== null && !isObject(input)) throw new Error("Invalid arguments: input must be an object");
  return planSpawn(site, toolbox, id, checkedArguments(schema, rest) as { agent: string }, input);
}

/** The input that a message alone amounts to, if the agent needs nothing more from the model. */
function inputFromMessage(
  { agent, inputs }: PersistentAgentDefinition,
  message: string | undefined,
): JsonObject | undefined {
  const { required = [], properties = {} } = withoutFilled(agent.input, inputs);
  const [name, ...others] = required;
  if (name === undefined) return {};
  const isText = others.length === 0 && Object(properties[name]).type === "string";
  return isText && message !== undefined ? { [name]: message } : undefined;
}

async function planSpawn(
  site: EffectContext,
  toolbox: Toolbox,
  id: string,
  { agent, name, initialMessage: message }: { agent: string; name?: string; initialMessage?: string },
  typed: JsonObject | null,
): Promise<SpawnAction> {
  const entry = toolbox.definition.persistentAgents?.find((candidate) => candidate.name === agent);
  const child = entry && toolbox.children.get(entry.agent.name);
  if (!entry || !child) throw new Error(`The agent ${agent} is no longer available.`);
  const action: SpawnAction = {
    kind: "spawn",
    entry: agent,
    child: { agent: entry.agent.name, forwardTools: entry.forwardTools ?? false },
    blocking: entry.mode === "blocking",
    ...(name !== undefined && { name }),
    ...(message !== undefined && { message }),
  };
  const isFollowUp =
    message !== undefined &&
    childrenOf(site.state, site.thread).some((known) => known.name === name && known.status === "completed");
  const given = typed ?? (isFollowUp ? undefined : inputFromMessage(entry, message));
  if (!given) return action;
  const input = checkedArguments(entry.agent.input, withFilled(site, entry.inputs, given));
  action.input = await updatedInput(site, child, id, input);
  if (!typed && Object.keys(given).length > 0) action.inputFromMessage = true;
  return action;
}
