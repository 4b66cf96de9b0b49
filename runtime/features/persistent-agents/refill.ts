// A message runs a child on its last input. What the host filled in there is of an earlier round, and is filled again.

import type { JsonObject } from "../../contract/json.js";
import { currentInput, isLive, type Refill, type Thread } from "../../core/state.js";
import { updatedInput, withFilled } from "../../effects/tools/plan.js";
import { canonical } from "../../schema/structure.js";
import { validate } from "../../schema/validate.js";
import { field, omit, only } from "../../support/json.js";
import type { BuiltInCall } from "../registry.js";

/** Undefined if the child needs to be shown no value. Throws if a deploy has left it without an input that it needs. */
export async function refillFor({ context, toolbox, id }: BuiltInCall, child: Thread): Promise<Refill | undefined> {
  const entry = toolbox.definition.persistentAgents?.find(({ agent }) => agent.name === child.agent);
  const bound = toolbox.children.get(child.agent);
  if (!entry || !bound || entry.agent.steps) return undefined;
  await context.load([`inputs/${child.id}/${child.inputRound}`]);
  const last = child.mailbox.findLast(({ refill }) => refill)?.refill?.input ?? currentInput(context.state, child);
  const filled = Object.keys(entry.inputs ?? {});
  const changedIn = (input: JsonObject): string[] =>
    filled.filter((name) => canonical(field(input, name)) !== canonical(field(last, name)));
  const checked = validate(entry.agent.input, withFilled(context, toolbox, entry.inputs, last), "handler");
  if (!checked.ok) {
    throw new Error(
      `The input that ${child.name} was given no longer fits: ${checked.problems}. Call spawnAgent with its typed \`input\`.`,
    );
  }
  const current = checked.value as JsonObject;
  // The hook has had its say on the other fields.
  const patched = changedIn(current).length > 0 ? await updatedInput(context, bound, id, current) : last;
  const changed = changedIn(patched);
  const input = { ...omit(last, changed), ...only(patched, changed) };
  // The round that showed a value may have left the history.
  const mayForget = entry.agent.historyRounds !== undefined && !isLive(child);
  const names = filled.filter((name) => changed.includes(name) || (mayForget && Object.hasOwn(input, name)));
  return names.length > 0 ? { input, names } : undefined;
}
