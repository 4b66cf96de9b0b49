import type { AgentEvent, EventBody } from "../api/events.js";
import type { Slot, State, Thread } from "./state.js";

/** Starts the names of owners that are an engine's workflows, where the others are processes with a lease. */
export const JOB_PREFIX = "job-";

export function isJob(owner: string): boolean {
  return owner.startsWith(JOB_PREFIX);
}

/** Changes a state in place, and notes what a commit must write and then announce. */
export class Transaction {
  /** The keys that changed, by table. */
  readonly changed = new Map<keyof State, Set<string>>();
  readonly events: AgentEvent[] = [];
  readonly childIds: string[] = [];
  /** Threads whose calls may all have ended. */
  readonly toAdvance = new Set<Thread>();
  readonly state: State;
  /** Session ids that the store has refused for a child. */
  readonly takenIds: readonly string[];
  /** Who applies the current input, and so owns the threads that it wakes. */
  owner = "";

  constructor(state: State, takenIds: readonly string[] = []) {
    this.state = state;
    this.takenIds = takenIds;
  }

  mark(table: keyof State, key: string): void {
    const keys = this.changed.get(table);
    if (keys) keys.add(key);
    else this.changed.set(table, new Set([key]));
  }

  touch(thread: Thread): void {
    this.mark("threads", thread.id);
  }

  put<Table extends keyof State, Key extends keyof State[Table] & string>(
    table: Table,
    key: Key,
    value: State[Table][Key],
  ): void {
    this.state[table][key] = value;
    this.mark(table, key);
  }

  remove(table: Exclude<keyof State, "session">, key: string): void {
    if (this.state[table][key] === undefined) return;
    delete this.state[table][key];
    this.mark(table, key);
  }

  emit(thread: Thread, event: EventBody): void {
    this.events.push(Object.assign(event, { agent: thread.agent, path: thread.path }));
  }

  /**
   * Gives a thread or one of its calls a new effect or request. A process keeps the threads that it runs, since its
   * caller is listening. A workflow only learns of what its own steps cause, so there the work follows the cause.
   */
  renew(thread: Thread, slot: Slot): void {
    if (isJob(this.owner) || isJob(thread.owner)) thread.owner = this.owner;
    slot.serial++;
    slot.owner = thread.owner;
    this.touch(thread);
  }
}
