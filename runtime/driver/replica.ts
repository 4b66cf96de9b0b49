import { AgentError } from "../api/errors.js";
import type { CommittedEvent } from "../core/log-state.js";
import type { State } from "../core/state.js";
import type { Changes } from "../core/state-index.js";
import { blankState } from "../core/threads.js";
import { Transaction } from "../core/transaction.js";
import type { RecordSource } from "../effects/context.js";
import { damaged } from "../session/format.js";
import type { SessionRecords } from "../session/records.js";
import { retry } from "../support/async.js";
import { randomId } from "../support/random.js";
import { errorCode } from "../support/unknown.js";
import { isJob } from "./owners.js";
import type { StoreLink } from "./store-link.js";

/** Which session a replica holds. Without a `sessionId` it is a new run, or the paused one in `saved`. */
export interface SessionRef {
  readonly agent: string;
  readonly scope: string;
  readonly sessionId: string | undefined;
  readonly saved?: SessionRecords | undefined;
}

/** Runs again after a conflict, so it must have no effect outside the transaction. It refuses by throwing an `AgentError`. */
export type Change = (tx: Transaction) => void;

export interface ChangeOptions {
  /** Read the store first. A change that may refuse needs this, since a refusal is never checked by a commit. */
  readonly fresh?: boolean;
  /** Records to read first, beside those that the reducer always has. */
  readonly names?: readonly string[];
  /** Go before the changes that are already queued. */
  readonly urgent?: boolean;
}

/** Called with a committed state's own events, and with everything that has changed since the last call. */
export type CommitListener = (events: readonly CommittedEvent[], changes: Changes) => void;

export interface Queued {
  readonly options: ChangeOptions | undefined;
  readonly owner: string;
  readonly change: Change;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
  refusal: AgentError | undefined;
}

const RETRY_DELAYS_MS = [50, 250, 1000];

export function blankSession({ agent, scope, sessionId }: SessionRef): State {
  return blankState({ uid: randomId(), agent, scope, sessionId });
}

/** Only a commit to a store has `takenIds`. */
export function begin(state: State, takenIds?: readonly string[]): Transaction {
  return new Transaction(state, {
    now: Date.now(),
    takenIds: takenIds ?? [],
    isUnstored: !takenIds,
    isScheduled: isJob,
  });
}

export function applyBatch(tx: Transaction, batch: readonly Queued[]): Transaction {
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

function fail(batch: readonly Queued[], error: unknown): void {
  for (const { reject } of batch) reject(error instanceof AgentError ? error : damaged(error));
}

/** One process's copy of the part of a session that it needs. Changes apply one batch at a time. */
export class Replica implements RecordSource {
  /** Undefined for a run that lives only in this process. */
  readonly stored: StoreLink | undefined;
  readonly #holder: { readonly state: State };
  readonly #saved: SessionRecords | undefined;
  readonly #onCommit: CommitListener | undefined;
  #queue: Queued[] = [];
  #draining = false;

  constructor(ref: SessionRef, stored: StoreLink | undefined, onCommit?: CommitListener) {
    this.stored = stored;
    this.#saved = ref.saved;
    this.#holder = stored ?? ref.saved ?? { state: blankSession(ref) };
    this.#onCommit = onCommit;
  }

  /** Committed when `onCommit` runs. At other times a commit may be on its way. */
  get state(): State {
    return this.#holder.state;
  }

  transact(owner: string, change: Change, options?: ChangeOptions): Promise<void> {
    return new Promise((resolve, reject) => {
      const queued: Queued = { options, owner, change, resolve, reject, refusal: undefined };
      if (options?.urgent) this.#queue.unshift(queued);
      else this.#queue.push(queued);
      if (!this.#draining) this.#drain();
    });
  }

  /** For a change that is safe to apply twice and costly to lose, such as a finished call: outlasts a brief outage. */
  transactPatiently(owner: string, change: Change, options?: ChangeOptions): Promise<void> {
    if (!this.stored) return this.transact(owner, change, options);
    return retry(
      () => this.transact(owner, change, options),
      (error, attempt) => (errorCode(error) === "store-failed" ? RETRY_DELAYS_MS[attempt - 1] : undefined),
    );
  }

  /** Reads what others have committed, and these records. */
  refresh(names: readonly string[] = []): Promise<void> {
    return this.transact("", () => undefined, { fresh: true, names });
  }

  async load(names: readonly string[], options?: { optional?: boolean }): Promise<void> {
    const { stored } = this;
    if (stored?.records.unread(names).length) await this.transactPatiently("", () => undefined, { fresh: true, names });
    // A run that began in this process lacks nothing.
    if (!options?.optional) (stored?.records ?? this.#saved)?.require(names);
  }

  /** Commits the queued changes. Without a store they are applied at once. */
  #drain(): void {
    this.#draining = true;
    while (this.#queue.length > 0) {
      const batch = this.#queue;
      this.#queue = [];
      if (this.stored) {
        void this.#drainAfter(this.stored, batch);
        return;
      }
      try {
        this.#settle(batch, applyBatch(begin(this.state), batch));
      } catch (error) {
        fail(batch, error);
      }
    }
    this.#draining = false;
  }

  async #drainAfter(stored: StoreLink, batch: readonly Queued[]): Promise<void> {
    try {
      this.#settle(batch, await stored.commit(batch));
    } catch (error) {
      fail(batch, error);
    }
    this.#drain();
  }

  #settle(batch: readonly Queued[], { events }: Transaction): void {
    this.#onCommit?.(events, this.state.index.takeChanges());
    for (const { refusal, reject, resolve } of batch) refusal ? reject(refusal) : resolve();
  }
}
