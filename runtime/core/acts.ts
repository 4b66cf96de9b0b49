// What a round has done to the world. If the round fails, its parent and its caller are told, so that nothing is done twice.

import type { ActedCall } from "../api/sessions.js";
import type { JsonValue } from "../contract/json.js";
import { omit, surelyFits } from "../support/json.js";
import { range } from "../support/range.js";
import { asText, clip } from "../support/text.js";
import type { Call, CallOutcome } from "./call-state.js";
import type { Tables, Thread } from "./state.js";
import { keyIn, recordOf } from "./state.js";
import type { Transaction } from "./transaction.js";

/** The longest JSON of one argument list or result that is kept whole. */
const LONGEST_VALUE = 1_000;
/** The room for the whole list in an error result. */
const LIST_CHARS = 16_000;

function shortened(value: JsonValue): JsonValue {
  if (surelyFits(value, LONGEST_VALUE)) return value;
  const text = JSON.stringify(value);
  return text.length > LONGEST_VALUE ? `${clip(text, LONGEST_VALUE)}…` : value;
}

export function addAct(tx: Transaction, thread: Thread, act: ActedCall): void {
  tx.put("acts", keyIn(thread, ++thread.actCount), act);
  tx.touch(thread);
}

/** Notes a call that is ending, if it ran and is not idempotent. It has no outcome when it was cut off. */
export function recordAct(tx: Transaction, thread: Thread, call: Call, outcome?: CallOutcome): void {
  const hasBegun = call.phase === "outcome-unknown" || (call.phase === "tool" && call.claimed !== false);
  if (!hasBegun || call.action.idempotent) return;
  const { name, id: callId } = call;
  const args = omit(call.arguments, call.filled);
  addAct(tx, thread, actedCall({ name, callId, path: thread.path }, args, outcome));
}

export function actedCall(
  { name, callId, path }: Pick<ActedCall, "name" | "callId" | "path">,
  args: JsonValue,
  outcome?: CallOutcome,
): ActedCall {
  const act: ActedCall = { name, callId, path, arguments: shortened(args) };
  if (outcome && "error" in outcome) act.error = clip(outcome.error, LONGEST_VALUE);
  else if (outcome) act.result = shortened(outcome.value);
  return act;
}

/** Whether nobody knows what a call did. */
export function isCutOff({ result, error }: ActedCall): boolean {
  return result === undefined && error === undefined;
}

export function actNames({ id, actCount }: Thread): string[] {
  return range(1, actCount + 1).map((number) => `${id}/${number}`);
}

/** The calls that have acted in a thread's latest round, in order. */
export function actsOf(state: Tables, thread: Thread): ActedCall[] {
  return actNames(thread).map((key) => recordOf(state.acts, key));
}

/** A paragraph that tells a model of these calls, or nothing if there are none. */
export function describeActs(acts: readonly ActedCall[] = []): string {
  if (acts.length === 0) return "";
  const room = Math.floor(LIST_CHARS / acts.length / 3);
  const lines = acts.map((act) => {
    const { name, arguments: args, result, error } = act;
    const ending =
      error === undefined
        ? `ran, and gave ${clip(JSON.stringify(result ?? null), room)}`
        : `ran, and failed: ${clip(error, room)}`;
    return `- ${name}(${clip(asText(args), room)}) ${isCutOff(act) ? "may have run" : ending}`;
  });
  return `\nThese calls had been made already. Do not have them made again:\n${lines.join("\n")}`;
}
