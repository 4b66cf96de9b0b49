import type { Call } from "./call-state.js";
import type { Effect } from "./inputs.js";
import { awaitedThread, isLive, type State, TABLES, type Table, type Tables, type Thread } from "./state.js";

const NOTHING: ReadonlySet<string> = new Set();

/** Ids sorted into groups. An id is in at most one. */
class Groups {
  // Made on first use, since most runs leave most groupings empty.
  #groupOf: Map<string, string> | undefined;
  #members: Map<string, Set<string>> | undefined;

  /** Moves an id into a group, or out of any.  */
  assign(id: string, group: string | undefined): void {
    const before = this.#groupOf?.get(id);
    if (before === group) return;
    this.#groupOf ??= new Map();
    this.#members ??= new Map();
    if (before !== undefined) {
      const members = this.#members.get(before);
      if (members?.size === 1) this.#members.delete(before);
      else members?.delete(id);
    }
    if (group === undefined) this.#groupOf.delete(id);
    else {
      this.#groupOf.set(id, group);
      this.#members.set(group, (this.#members.get(group) ?? new Set<string>()).add(id));
    }
  }

  in(group: string): ReadonlySet<string> {
    return this.#members?.get(group) ?? NOTHING;
  }

  /** The groups that have a member. */
  names(): string[] {
    return [...(this.#members?.keys() ?? [])];
  }

  all(): Iterable<string> {
    return this.#groupOf?.keys() ?? [];
  }

  get size(): number {
    return this.#groupOf?.size ?? 0;
  }
}

/** The ids of what has been added, changed or removed. */
export interface Changes {
  readonly threads: Set<string>;
  readonly calls: Set<string>;
  readonly effects: Set<string>;
}

function noChanges(): Changes {
  return { threads: new Set(), calls: new Set(), effects: new Set() };
}

/** The effect of a thread or a call, with the `serial` that its id holds. */
interface Held {
  readonly effect: Effect;
  readonly serial: number;
}

const NO_EFFECT: Partial<Held> = {};

function threadEffectType({ status, step }: Thread): Effect["type"] | undefined {
  return status !== "running" || step === "idle" || step === "calls" ? undefined : step;
}

/**
 * Answers the questions that the reducer and the drivers ask after every input, without a scan of the session. It is
 * told of each record that changes, in any order, and holds nothing that cannot be derived from the tables.
 */
export class StateIndex {
  /** The work that should be in flight, by effect id. */
  readonly effects = new Map<string, Effect>();
  /** Effects, by owner. */
  readonly owned = new Groups();
  /** Running threads, by owner. */
  readonly running = new Groups();
  /** Threads that are running or paused. */
  readonly live = new Set<string>();
  /** Persistent children, by parent. */
  readonly children = new Groups();
  /** Persistent children, by session id. */
  readonly sessions = new Groups();
  /** Persistent children that have an unread notice, by parent. */
  readonly reporting = new Groups();
  /** Calls that hold up their turn, by thread. */
  readonly open = new Groups();
  /** Calls that can get further without a person, by thread. A timeout does not count, or it would hide a question. */
  readonly moving = new Groups();
  /** Those of them that count against `limits.parallelCalls`, by thread. */
  readonly busy = new Groups();
  readonly queued = new Groups();
  /** Calls that wait for a child, by the child's thread. */
  readonly waiting = new Groups();
  /** Calls that wait with a timeout, by thread. */
  readonly timed = new Groups();
  /** Threads whose status may be out of date. The reducer empties it. */
  readonly unsettled = new Set<string>();
  readonly #tables: Tables;
  readonly #threadEffects = new Map<string, Held>();
  readonly #callEffects = new Map<string, Held>();
  #changes = noChanges();

  constructor(tables: Tables) {
    this.#tables = tables;
  }

  update(table: Table, key: string): void {
    if (table === "calls") this.#updateCall(key);
    else if (table === "threads" || table === "children") this.#updateThread(key);
  }

  /** What has changed since the last call. */
  takeChanges(): Changes {
    const changes = this.#changes;
    this.#changes = noChanges();
    return changes;
  }

  /** Everyone who owns an effect or a running thread. */
  owners(): string[] {
    return [...new Set([...this.running.names(), ...this.owned.names()])];
  }

  #updateThread(id: string): void {
    const thread = this.#tables.threads.get(id);
    const child = this.#tables.children.get(id) === undefined ? undefined : thread;
    this.#changes.threads.add(id);
    this.unsettled.add(id);
    if (thread && isLive(thread)) this.live.add(id);
    else this.live.delete(id);
    this.children.assign(id, child?.parent);
    this.sessions.assign(id, child?.sessionId);
    this.reporting.assign(id, child?.notices.length ? child.parent : undefined);
    this.#setEffect(this.#threadEffects, id, thread, thread && threadEffectType(thread));
    const before = this.running.size;
    this.running.assign(id, thread?.status === "running" ? thread.owner : undefined);
    if (this.running.size === before) return;
    for (const call of [...this.waiting.in(id), ...this.timed.in(id)]) this.#updateCall(call);
  }

  #updateCall(id: string): void {
    const { calls, threads } = this.#tables;
    const call = calls.get(id);
    const phase = call?.phase ?? "done";
    const awaited = call && awaitedThread(call);
    const isWorking = phase === "tool" || phase === "enter" || phase === "leave";
    const isMoving = isWorking || (awaited !== undefined && threads.get(awaited)?.status === "running");
    const isTimed = call?.phase === "wait" && call.action.timeoutMs !== undefined;
    this.#changes.calls.add(id);
    // A flow has no turns, and no queue.
    const replying = call && !threads.get(call.thread)?.flow ? call.thread : undefined;
    this.open.assign(id, phase === "done" || phase === "finish" ? undefined : replying);
    this.moving.assign(id, isMoving ? call?.thread : undefined);
    this.busy.assign(id, isMoving && phase !== "wait" ? replying : undefined);
    this.queued.assign(id, phase === "queued" ? call?.thread : undefined);
    this.waiting.assign(id, awaited);
    this.timed.assign(id, isTimed ? call.thread : undefined);
    if (call) this.unsettled.add(call.thread);
    // A timeout stands still while its thread is paused.
    const type = isWorking ? phase : isTimed && threads.get(call.thread)?.status === "running" ? "timer" : undefined;
    this.#setEffect(this.#callEffects, id, call, type);
  }

  #setEffect(
    slots: Map<string, Held>,
    id: string,
    slot: Thread | Call | undefined,
    type: Effect["type"] | undefined,
  ): void {
    const { effect: before, serial: was } = slots.get(id) ?? NO_EFFECT;
    if (before?.type === type && (!before || (was === slot?.serial && before.owner === slot?.owner))) return;
    if (before) {
      slots.delete(id);
      this.effects.delete(before.id);
      this.owned.assign(before.id, undefined);
      this.#changes.effects.add(before.id);
    }
    if (!slot || !type) return;
    const { serial, owner } = slot;
    const effect: Effect =
      "thread" in slot
        ? { id: `${id}-c${serial}`, type, owner, thread: slot.thread, call: id }
        : { id: `${id}-t${serial}`, type, owner, thread: id };
    slots.set(id, { effect, serial });
    this.effects.set(effect.id, effect);
    this.owned.assign(effect.id, owner);
    this.#changes.effects.add(effect.id);
  }
}

/** A state with no records yet. */
export function emptyState(): State {
  const tables = {} as Tables;
  // The session's records have no prototype, since a stored key may be any text.
  for (const table of TABLES) tables[table] = table === "session" ? Object.create(null) : new Map();
  return Object.assign(tables, { index: new StateIndex(tables) });
}
