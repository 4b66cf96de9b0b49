import { AgentError } from "../api/errors.js";
import {
  currentInput,
  emptyTables,
  entryAt,
  rootOf,
  STATE_FORMAT,
  type State,
  setupOf,
  TABLES,
  threadOf,
} from "../core/state.js";
import type { Transaction } from "../core/transaction.js";
import type { StoredRecord } from "../stores/store.js";
import { describeError } from "../support/unknown.js";

export function changedRecords({ state, changed }: Transaction): StoredRecord[] {
  const records: StoredRecord[] = [];
  for (const [table, keys] of changed) {
    for (const key of keys) records.push([`${table}/${key}`, JSON.stringify(Object(state[table])[key]) ?? null]);
  }
  return records;
}

export function markAll(tx: Transaction): void {
  for (const table of TABLES) for (const key of Object.keys(tx.state[table])) tx.mark(table, key);
}

export function checkFormat(format: unknown): void {
  if (format === STATE_FORMAT) return;
  if (typeof format !== "number") throw new AgentError("session-damaged", "This is not the state of a paused run.");
  const message = `This session has format ${format}, and this runtime reads format ${STATE_FORMAT}. Upgrade @agentc/core.`;
  throw new AgentError("unsupported-format", message);
}

export function damaged(cause: unknown): AgentError {
  return new AgentError("session-damaged", `The session's state is damaged: ${describeError(cause)}`, { cause });
}

/** Fails now on a missing record, rather than halfway through a round. */
export function checkWhole(state: State): State {
  try {
    for (const table of TABLES) Object.keys(state[table]);
    if (!state.session.settings || !state.session.totals) throw new Error("A session record is missing");
    rootOf(state);
    for (const thread of Object.values(state.threads)) {
      currentInput(state, thread);
      if (thread.step !== "prepare" && thread.step !== "idle") setupOf(state, thread);
      for (let index = 0; index < thread.messageCount; index++) entryAt(state, thread, index);
      for (const id of [thread.parent, ...thread.children, ...thread.calls.map((call) => call.child)]) {
        if (id !== undefined) threadOf(state, id);
      }
    }
    return state;
  } catch (error) {
    throw damaged(error);
  }
}

/** Applies stored records to a state, or builds a new one from them. */
export function withRecords(state: State | undefined, records: readonly StoredRecord[]): State {
  const tables = state ?? emptyTables();
  for (const [name, json] of records) {
    const slash = name.indexOf("/");
    try {
      const table = Object(tables)[name.slice(0, slash)];
      if (json === null) delete table[name.slice(slash + 1)];
      else table[name.slice(slash + 1)] = JSON.parse(json);
    } catch {
      // The parser's own message would quote the record.
      throw damaged(`The record ${name} cannot be read`);
    }
  }
  return state ?? checkWhole(tables);
}
