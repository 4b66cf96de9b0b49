// The numbered log of a stored session's committed events.

import type { AgentEvent } from "../api/events.js";
import type { Tables } from "../core/state.js";
import type { Transaction } from "../core/transaction.js";

function withoutPayload(event: AgentEvent): AgentEvent {
  if (event.type === "tool-call") return { ...event, arguments: {} };
  if (event.type !== "tool-result") return event;
  const { result: _result, error: _error, ...rest } = event;
  return rest;
}

/** Appends a transaction's events to the log. A call's arguments and result stay in the call's own record. */
export function logEvents(tx: Transaction): void {
  if (tx.events.length === 0) return;
  const { totals } = tx.state.session;
  for (const event of tx.events) tx.put("log", String(++totals.events), { at: tx.now, event: withoutPayload(event) });
  tx.mark("session", "totals");
}

/** A logged event as it was first sent. The state must hold the records of its commit. */
export function loggedEvent(state: Tables, sequence: number): AgentEvent | undefined {
  const event = state.log[sequence]?.event;
  const call = event && "callId" in event ? state.calls[event.callId] : undefined;
  if (event?.type === "tool-call" && call) return { ...event, arguments: call.arguments };
  if (event?.type !== "tool-result" || call?.phase !== "done") return event;
  const { outcome } = call;
  if ("error" in outcome) return { ...event, ...outcome };
  return {
    ...event,
    result: "kept" in outcome ? (state.results[`${call.thread}/${outcome.kept}`] ?? null) : outcome.value,
  };
}
