// Events happen on a worker and are wanted by a caller elsewhere, so they travel through the store. Committed events are
// in the session's log. Transient ones, such as deltas, are relayed in batches while a caller listens.

import type { AgentEvent } from "../../api/events.js";
import type { State } from "../../core/state.js";
import type { Transaction } from "../../core/transaction.js";
import { loggedEvent } from "../../driver/event-log.js";

/** How far a caller has read: the last logged event, and the next batch. */
export interface EventCursor {
  event: number;
  batch: number;
}

export function isRelaying(state: State): boolean {
  return state.session.relay?.listening === true;
}

/** Adds transient events to a commit, after the events that it has so far, if a caller wants them. */
export function relayEvents(tx: Transaction, events: AgentEvent[]): void {
  const { relay } = tx.state.session;
  if (!relay?.listening || events.length === 0) return;
  tx.put("relay", String(relay.to), { afterEvent: tx.lastEvent, events });
  tx.putSession("relay", { ...relay, to: relay.to + 1 });
}

/** Drops the batches of earlier calls, and says whether to relay from here on. */
export function resetRelay(tx: Transaction, listening: boolean): void {
  const { relay } = tx.state.session;
  if (!relay && !listening) return;
  const { from = 0, to = 0 } = relay ?? {};
  for (let batch = from; batch < to; batch++) tx.remove("relay", String(batch));
  tx.putSession("relay", { from: to, to, listening });
}

/** A cursor past every event so far. */
export function cursorAtEnd({ session }: State): EventCursor {
  return { event: session.totals.events, batch: session.relay?.to ?? 0 };
}

/** The logged and the relayed events after a cursor, in the order in which they happened. Moves the cursor on. */
export function readEvents(state: State, cursor: EventCursor): AgentEvent[] {
  const end = cursorAtEnd(state);
  const events: AgentEvent[] = [];
  const readLogTo = (last: number): void => {
    while (cursor.event < last) {
      const event = loggedEvent(state, ++cursor.event);
      if (event && "type" in event) events.push(event);
    }
  };
  while (cursor.batch < end.batch) {
    const batch = state.relay.get(String(cursor.batch++));
    readLogTo(batch?.afterEvent ?? 0);
    events.push(...(batch?.events ?? []));
  }
  readLogTo(end.event);
  return events;
}
