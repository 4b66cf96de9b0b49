import { AgentError } from "../api/errors.js";
import type { AgentEvent } from "../api/events.js";
import { runningThreads } from "../core/pending.js";
import { rootOf, STATE_FORMAT, type State } from "../core/state.js";
import { blankState } from "../core/threads.js";
import { Transaction } from "../core/transaction.js";
import { changedRecords, checkFormat, damaged, markAll, withRecords } from "../session/records.js";
import type { Revision, SessionHead, SessionKey, SessionStore } from "../stores/store.js";
import { sleep } from "../support/async.js";
import { describeError } from "../support/unknown.js";

/** Which session a replica holds. Without a `sessionId` it is a new run, or the one in `state`. */
export interface SessionRef {
  readonly agent: string;
  readonly scope: string;
  readonly sessionId: string | undefined;
  readonly state?: State | undefined;
}

export interface SessionLocation {
  readonly store: SessionStore;
  readonly key: SessionKey;
}

/** Runs again after a conflict, so it must have no effect outside the transition. It refuses by throwing an `AgentError`. */
export type Change = (tx: Transaction) => void;

export interface ChangeOptions {
  /** Read the store first. A change that may refuse needs this, since a refusal is never checked by a commit. */
  readonly fresh?: boolean;
  /** Go before the changes that are already queued. */
  readonly urgent?: boolean;
}

interface Queued {
  readonly fresh: boolean | undefined;
  readonly owner: string;
  readonly change: Change;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
  refusal?: AgentError | undefined;
}

const RETRY_DELAYS_MS = [50, 250, 1000];

export function randomId(): string {
  return crypto.randomUUID().replaceAll("-", "").slice(10);
}

export async function fromStore<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    throw cause instanceof AgentError
      ? cause
      : new AgentError("store-failed", `The store failed: ${describeError(cause)}`, { cause });
  }
}

export function checkHead({ format, agent }: Pick<SessionHead, "format" | "agent">, expectedAgent: string): void {
  checkFormat(format);
  if (agent !== expectedAgent) {
    throw new AgentError("session-mismatch", `This session belongs to the agent ${agent}, not to ${expectedAgent}.`);
  }
}

export function childIdMismatch(): AgentError {
  return new AgentError("session-mismatch", "This id belongs to a child agent. Use the id of its root session.");
}

/**
 * One process's copy of a session. Changes apply one batch at a time, and a batch is committed only if nobody else has
 * committed since the copy was read; otherwise it is applied again to what they wrote.
 */
export class Replica {
  /** Committed when `onCommit` runs. At other times a commit may be on its way. */
  state: State;
  /** Undefined until the session has been stored. */
  revision: Revision | undefined;
  readonly home: SessionLocation | undefined;
  private readonly target: SessionRef;
  private readonly onCommit: (events: readonly AgentEvent[]) => void;
  private readonly queue: Queued[] = [];
  private draining = false;
  /** Whether `state` holds changes that the store did not take. */
  private dirty = false;

  constructor(
    target: SessionRef,
    home: SessionLocation | undefined,
    onCommit: (events: readonly AgentEvent[]) => void = () => undefined,
  ) {
    this.target = target;
    this.home = home;
    this.onCommit = onCommit;
    this.state = target.state ?? this.blank();
  }

  transact(owner: string, change: Change, options?: ChangeOptions): Promise<void> {
    return new Promise((resolve, reject) => {
      this.queue[options?.urgent ? "unshift" : "push"]({ fresh: options?.fresh, owner, change, resolve, reject });
      if (!this.draining) void this.drain();
    });
  }

  /** For a change that is safe to apply twice and costly to lose, such as a finished call: outlasts a brief outage. */
  async transactPatiently(owner: string, change: Change, options?: ChangeOptions): Promise<void> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.transact(owner, change, options);
      } catch (error) {
        const delay = RETRY_DELAYS_MS[attempt];
        if (delay === undefined || Object(error).code !== "store-failed") throw error;
        await sleep(delay);
      }
    }
  }

  refresh(): Promise<void> {
    return this.transact("", () => undefined, { fresh: true });
  }

  private blank(): State {
    return blankState({ uid: randomId(), ...this.target });
  }

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.queue.length > 0) {
      const batch = this.queue.splice(0);
      try {
        const { events } = this.home ? await this.commit(this.home, batch) : this.apply(batch, []);
        this.onCommit(events);
        for (const { refusal, reject, resolve } of batch) refusal ? reject(refusal) : resolve();
      } catch (error) {
        for (const { reject } of batch) reject(error instanceof AgentError ? error : damaged(error));
      }
    }
    this.draining = false;
  }

  private apply(batch: readonly Queued[], takenIds: readonly string[]): Transaction {
    const tx = new Transaction(this.state, takenIds);
    for (const queued of batch) {
      tx.owner = queued.owner;
      queued.refusal = undefined;
      try {
        queued.change(tx);
      } catch (error) {
        if (!(error instanceof AgentError)) throw error;
        queued.refusal = error;
      }
    }
    return tx;
  }

  private async commit(home: SessionLocation, batch: readonly Queued[]): Promise<Transaction> {
    const takenIds: string[] = [];
    for (;;) {
      if (this.dirty || batch.some((queued) => queued.fresh)) await this.load(home);
      this.dirty = true;
      const tx = this.apply(batch, takenIds);
      if (tx.changed.size > 0) {
        if (!this.revision) markAll(tx);
        const { id: uid, agent, status } = rootOf(this.state);
        const version = (this.revision?.version ?? 0) + 1;
        const head = {
          uid,
          version,
          format: STATE_FORMAT,
          agent,
          status,
          active: runningThreads(this.state).length > 0,
        };
        const commit = { ...head, records: changedRecords(tx), childIds: tx.childIds };
        const result = await fromStore(() => home.store.commit(home.key, commit));
        if (result.type === "id-taken") {
          if (result.id === home.key.id) throw childIdMismatch();
          takenIds.push(result.id);
        }
        if (result.type !== "committed") continue;
        this.revision = { uid, version };
      }
      this.dirty = false;
      return tx;
    }
  }

  private async load({ store, key }: SessionLocation): Promise<void> {
    const since = this.dirty ? undefined : this.revision;
    const stored = await fromStore(() => store.read(key, since));
    const replace = this.dirty || stored?.uid !== since?.uid;
    this.dirty = true;
    if (stored) {
      checkHead(stored, this.target.agent);
      this.state = withRecords(replace ? undefined : this.state, stored.records);
    } else if (replace) this.state = this.blank();
    this.revision = stored && { uid: stored.uid, version: stored.version };
    this.dirty = false;
  }
}
