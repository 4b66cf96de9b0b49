import type { AgentEvent } from "../../api/events.js";
import type { State } from "../../core/state.js";
import type { Transaction } from "../../core/transaction.js";

// Events happen on a worker and are wanted by a caller elsewhere, so they travel through the store.

export function isRelaying(state: State): boolean {
  return state.session.totals.relay?.listening === true;
}

/** Moves a transition's events into its commit, after any that came before it, if a caller wants them. */
export function relayEvents(tx: Transaction, earlier: readonly AgentEvent[]): void {
  const { relay } = tx.state.session.totals;
  if (!relay?.listening || earlier.length + tx.events.length === 0) return;
  tx.put("events", String(relay.to++), [...earlier, ...tx.events.splice(0)]);
  tx.mark("session", "totals");
}

/** Drops the events of earlier calls, and says whether to relay from here on. */
export function resetRelay(tx: Transaction, listening: boolean): void {
  const { totals } = tx.state.session;
  if (!totals.relay && !listening) return;
  const { from = 0, to = 0 } = totals.relay ?? {};
  for (let index = from; index < to; index++) tx.remove("events", String(index));
  totals.relay = { from: to, to, listening };
  tx.mark("session", "totals");
}

/** The events from one sequence number on, and the number to ask from next time. */
export function relayedSince(state: State, from: number): { events: AgentEvent[]; next: number } {
  const next = state.session.totals.relay?.to ?? 0;
  const events: AgentEvent[] = [];
  for (let index = from; index < next; index++) events.push(...(state.events[index] ?? []));
  return { events, next };
}
