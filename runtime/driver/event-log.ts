// The numbered log of a stored session's committed events.

import type { RoundCall } from "../api/sessions.js";
import type { Call } from "../core/call-state.js";
import type { CommittedEvent } from "../core/log-state.js";
import type { Tables } from "../core/state.js";
import type { Transaction } from "../core/transaction.js";
import type { Load } from "../effects/context.js";
import { damaged } from "../session/format.js";
import { range } from "../support/range.js";

/** The most events in one record, and so how far past an event the record that holds it may be. */
const BATCH = 50;

function withoutPayload(event: CommittedEvent): CommittedEvent {
  if (!("callId" in event)) return event;
  if (event.type === "tool-call") return { ...event, arguments: {} };
  // An error stays, since a flow may try the call again and overwrite it.
  const { result: _result, ...rest } = event;
  return rest;
}

/** Appends a transaction's events to the log. A call's arguments and result stay in the call's own record. */
export function logEvents(tx: Transaction): void {
  const { totals } = tx.state.session;
  for (let from = 0; from < tx.events.length; from += BATCH) {
    const events = tx.events.slice(from, from + BATCH).map(withoutPayload);
    totals.events += events.length;
    tx.put("log", String(totals.events), { at: tx.now, events });
    tx.mark("session", "totals");
  }
}

/** An event as the log has it, if the state holds its record. */
export function eventInLog({ log }: Tables, sequence: number): CommittedEvent | undefined {
  for (let ahead = 0; ahead < BATCH; ahead++) {
    const batch = log.get(String(sequence + ahead));
    if (batch) return batch.events.at(-1 - ahead);
  }
  return undefined;
}

/** A logged event as it was first sent. The state must hold the records of its commit. */
export function loggedEvent(state: Tables, sequence: number): CommittedEvent | undefined {
  const event = eventInLog(state, sequence);
  if (!event || !("callId" in event)) return event;
  const call = state.calls.get(event.callId);
  if (event.type === "tool-call") return { ...event, arguments: call?.arguments ?? {} };
  return call && event.error === undefined ? { ...event, ...outcomeOf(state, call) } : event;
}

/** The name of the record that holds a call's result, if that is kept apart. */
export function keptResult(call: Call | undefined): string[] {
  return call?.phase === "done" && "kept" in call.outcome ? [`results/${call.thread}/${call.outcome.kept}`] : [];
}

/** A call's whole result or its error, once it has ended. */
export function outcomeOf(state: Tables, call: Call): Pick<RoundCall, "result" | "error"> {
  if (call.phase !== "done") return {};
  const { outcome } = call;
  if ("error" in outcome) return outcome;
  return { result: "kept" in outcome ? (state.results.get(`${call.thread}/${outcome.kept}`) ?? null) : outcome.value };
}

/** Makes the state hold the events from one number to another, and the records that they refer to. */
export async function loadEvents(load: Load, state: Tables, first: number, last: number): Promise<void> {
  const numbers = range(first, last + 1);
  const logged = (): (CommittedEvent | undefined)[] => numbers.map((sequence) => eventInLog(state, sequence));
  if (logged().includes(undefined)) {
    await load(
      range(first, last + BATCH).map((sequence) => `log/${sequence}`),
      { optional: true },
    );
  }
  const names: string[] = [];
  const ended: string[] = [];
  for (const event of logged()) {
    if (!event) throw damaged("A record of the log is missing");
    if ("of" in event && typeof event.of === "number")
      names.push(`messages/${state.session.settings.root}/${event.of}`);
    if (!("callId" in event)) continue;
    names.push(`calls/${event.callId}`);
    if (event.type === "tool-result") ended.push(event.callId);
  }
  await load(names);
  await load(ended.flatMap((id) => keptResult(state.calls.get(id))));
}
