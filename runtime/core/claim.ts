import { interruptCall } from "./calls.js";
import type { Effect } from "./inputs.js";
import { locate } from "./pending.js";
import { takeOver } from "./reduce.js";
import type { Transaction } from "./transaction.js";

/** A scheduled owner is about to run an effect. A second claim means that the first attempt was cut off. */
export function claim(tx: Transaction, effect: Effect): void {
  const { thread, call } = locate(tx.state, effect) ?? {};
  if (!thread) return;
  const { serial, begun } = call ?? thread;
  if (call?.phase === "tool") {
    if (call.claimed) interruptCall(tx, thread, call);
    else tx.put("calls", call.id, { ...call, claimed: true });
  } else if (begun === serial) takeOver(tx, thread, call);
  else if (call) tx.put("calls", call.id, { ...call, begun: serial });
  else {
    thread.begun = serial;
    tx.touch(thread);
  }
}
