// A session's state as named records: which ones a process must hold, reading them in, and writing changes out.

import { AgentError } from "../api/errors.js";
import type { RunState } from "../api/sessions.js";
import { actNames } from "../core/acts.js";
import { valueKey } from "../core/flow-state.js";
import {
  awaitedThread,
  callIdsOf,
  failedChildOf,
  isLive,
  recordOf,
  type State,
  TABLES,
  type Table,
  type Tables,
} from "../core/state.js";
import { emptyState } from "../core/state-index.js";
import type { Transaction } from "../core/transaction.js";
import type { StoredRecord } from "../stores/store.js";
import { propertiesOf } from "../support/unknown.js";
import { damaged, STATE_FORMAT } from "./format.js";
import { FORMAT_1_TABLES } from "./format-1.js";
import type { ParsedRecords } from "./format-checks.js";
import { checkFormat, checkRecord, knownTable, upgrade } from "./format-checks.js";

/** Prefixes of the records that are read only by name. The others are few, and come with the first read. */
export const ON_DEMAND: readonly string[] = TABLES.filter((table) => table !== "session" && table !== "children").map(
  (table) => `${table}/`,
);

function splitName(name: string): [table: Table, key: string] {
  const slash = name.indexOf("/");
  return [knownTable(slash < 0 ? name : name.slice(0, slash)), name.slice(slash + 1)];
}

function readRecord(state: Tables, table: Table, key: string): unknown {
  return table === "session" ? propertiesOf(state.session)[key] : state[table].get(key);
}

/** Sets a record or, without a value, removes it. */
function writeRecord(state: Tables, table: Table, key: string, value: unknown): void {
  if (table === "session") {
    if (value === undefined) Reflect.deleteProperty(state.session, key);
    else Reflect.set(state.session, key, value);
  } else if (value === undefined) state[table].delete(key);
  else (state[table] as Map<string, unknown>).set(key, value);
}

function keysIn(state: Tables, table: Table): Iterable<string> {
  return table === "session" ? Object.keys(state.session) : state[table].keys();
}

function parseRecord(name: string, json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    // The parser's own message would quote the record.
    throw damaged(`The record ${name} cannot be read`);
  }
}

/**
 * The names of the records that the reducer needs beside this one. Followed from the session's settings, they reach the
 * root, the persistent children, and the open calls of every live thread (or one that can be retried) with their children. No history is among them.
 */
function referencesOf(state: Tables, table: Table, key: string): string[] {
  if (table === "session") return key === "settings" ? [`threads/${state.session.settings.root}`] : [];
  if (table === "children") return [`threads/${key}`];
  if (table === "requests") {
    return ["rounds", "inputs"].map((other) => `${other}/${state.session.settings.root}/${state.requests.get(key)}`);
  }
  if (table === "calls") {
    const call = recordOf(state.calls, key);
    const awaited = awaitedThread(call) ?? failedChildOf(call);
    return awaited === undefined ? [] : [`threads/${awaited}`];
  }
  const thread = table === "threads" ? state.threads.get(key) : undefined;
  const named = Object.values(thread?.flow?.threads ?? {}).map((id) => `threads/${id}`);
  if (!thread || !(isLive(thread) || thread.error?.retryable)) return named;
  return [
    ...named,
    ...(thread.flow?.branches ?? []).flatMap((branch) =>
      branch.values.map((name) => `values/${valueKey(thread, branch, name)}`),
    ),
    `rounds/${key}/${thread.round}`,
    ...callIdsOf(thread).map((id) => `calls/${id}`),
    ...actNames(thread).map((act) => `acts/${act}`),
  ];
}

/** The records of one session that a process holds: as a state, and as the text that the store has for each. */
export class SessionRecords {
  readonly state: State;
  /** Whether every record is here, so that there is nothing to ask the store for. */
  readonly isWhole: boolean;
  /** As last committed. Null for a name that the store does not have. */
  readonly #committed = new Map<string, string | null>();
  /** What the store has yet to get, beside a transaction's changes: an upgrade, or a session that is new to it. */
  readonly #unsaved = new Map<string, string | null>();
  /** Names that some held record refers to. */
  readonly #referenced = new Set<string>();

  constructor(state: State, isWhole: boolean) {
    this.state = state;
    this.isWhole = isWhole;
  }

  /** A whole session of any known format, upgraded in memory. The upgrade is written with its next commit. */
  static fromWhole(stored: readonly StoredRecord[], format: number): SessionRecords {
    const records = new SessionRecords(emptyState(), true);
    const texts = new Map(stored.filter(([, json]) => json !== null));
    const before: ParsedRecords = new Map([...texts].map(([name, json]) => [name, parseRecord(name, json ?? "")]));
    const after = new Map(before);
    upgrade(after, format);
    for (const name of before.keys()) if (!after.has(name)) records.#unsaved.set(name, null);
    for (const [name, value] of after) {
      if (value !== before.get(name)) records.#unsaved.set(name, JSON.stringify(value));
      records.#committed.set(name, records.#unsaved.get(name) ?? texts.get(name) ?? null);
    }
    records.#put(after);
    return records;
  }

  /** Whether the store still has this session in an earlier format. */
  get isUpgraded(): boolean {
    return this.#unsaved.size > 0;
  }

  /** Takes in what a read gave. `asked` are the names that it asked for. */
  add(stored: readonly StoredRecord[], asked: readonly string[]): void {
    for (const name of asked) if (!this.#committed.has(name)) this.#committed.set(name, null);
    const parsed: ParsedRecords = new Map();
    for (const [name, json] of stored) {
      if (json !== null || this.#committed.get(name))
        parsed.set(name, json === null ? undefined : parseRecord(name, json));
    }
    this.#put(parsed);
    for (const [name, json] of stored) this.#committed.set(name, json);
  }

  has(name: string): boolean {
    const [table, key] = splitName(name);
    return readRecord(this.state, table, key) !== undefined;
  }

  /** Fails now on a missing record, rather than halfway through a round. */
  require(names: Iterable<string>): void {
    for (const name of names) if (!this.has(name)) throw damaged(`The record ${name} is missing`);
  }

  /** Those of these names that the store has yet to be asked for. */
  unread(names: Iterable<string>): string[] {
    return this.isWhole ? [] : [...names].filter((name) => !this.#committed.has(name) && !this.has(name));
  }

  /** The names to read next, so that the reducer finds whatever it follows. None once the state is fit for use. */
  unreadReferences(): string[] {
    const unread = this.unread(this.#referenced);
    if (unread.length > 0) return unread;
    this.require(["session/settings", "session/totals", ...this.#referenced]);
    this.#referenced.clear();
    return [];
  }

  /** The records that a commit of this transaction must write. `isFirst` when the store has no such session yet. */
  toWrite({ changed }: Transaction, isFirst: boolean): StoredRecord[] {
    const records = new Map(this.#unsaved);
    for (const table of TABLES) {
      for (const key of isFirst ? keysIn(this.state, table) : (changed.get(table) ?? [])) {
        records.set(`${table}/${key}`, JSON.stringify(readRecord(this.state, table, key)) ?? null);
      }
    }
    return [...records];
  }

  /** Notes that the store has taken these records. */
  saved(records: readonly StoredRecord[]): void {
    this.#unsaved.clear();
    for (const [name, json] of records) this.#committed.set(name, json);
  }

  /** Undoes a transaction that the store did not take. */
  rollBack({ changed }: Transaction): void {
    const restored: ParsedRecords = new Map();
    for (const [table, keys] of changed) {
      for (const key of keys) {
        const json = this.#committed.get(`${table}/${key}`);
        restored.set(`${table}/${key}`, json ? JSON.parse(json) : undefined);
      }
    }
    this.#put(restored);
  }

  /** Sets or removes records. All are checked before any is set, so a refusal leaves the state as it was. */
  #put(records: ParsedRecords): void {
    const { state } = this;
    const entries = Array.from(records, ([name, value]) => [...splitName(name), value] as const);
    for (const [table, key, value] of entries) if (value !== undefined) checkRecord(table, key, value);
    for (const [table, key, value] of entries) writeRecord(state, table, key, value);
    for (const [table, key, value] of entries) {
      state.index.update(table, key);
      if (value !== undefined) for (const name of referencesOf(state, table, key)) this.#referenced.add(name);
    }
  }
}

export function fromRunState(saved: RunState): SessionRecords {
  const { format, ...tables } = propertiesOf(saved);
  const version = checkFormat(format);
  try {
    const stored = Object.entries(tables).flatMap(([table, entries]) => {
      // An empty table has no record by which to be refused.
      if (version === STATE_FORMAT || !FORMAT_1_TABLES.includes(table)) knownTable(table);
      return Object.entries(entries as object).map(
        ([key, value]): StoredRecord => [`${table}/${key}`, JSON.stringify(value)],
      );
    });
    const records = SessionRecords.fromWhole(stored, version);
    records.unreadReferences();
    return records;
  } catch (error) {
    throw error instanceof AgentError ? error : damaged(error);
  }
}
