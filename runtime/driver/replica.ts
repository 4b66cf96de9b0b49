import { AgentError } from "../api/errors.js";
import type { CommittedEvent } from "../core/log-state.js";
import { rootOf, type State } from "../core/state.js";
import { type Changes, emptyState } from "../core/state-index.js";
import { blankState } from "../core/threads.js";
import { Transaction } from "../core/transaction.js";
import type { RecordSource } from "../effects/context.js";
import { checkFormat, damaged, STATE_FORMAT } from "../session/format.js";
import { ON_DEMAND, SessionRecords } from "../session/records.js";
import { fromStore } from "../stores/failures.js";
import type { CommitResult, Revision, SessionHead, SessionKey, SessionStore } from "../stores/store.js";
import { retry } from "../support/async.js";
import { errorCode } from "../support/unknown.js";
import { logEvents } from "./event-log.js";
import { isJob, recordOwners } from "./owners.js";

/** Which session a replica holds. Without a `sessionId` it is a new run, or the paused one in `saved`. */
export interface SessionRef {
  readonly agent: string;
  readonly scope: string;
  readonly sessionId: string | undefined;
  readonly saved?: SessionRecords | undefined;
}

export interface SessionLocation {
  readonly store: SessionStore;
  readonly key: SessionKey;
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

interface Queued {
  readonly options: ChangeOptions | undefined;
  readonly owner: string;
  readonly change: Change;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
  refusal?: AgentError | undefined;
}

const RETRY_DELAYS_MS = [50, 250, 1000];
/** Keeps one read within what databases take as a parameter. */
const MOST_NAMES = 5_000;

export function randomId(): string {
  return crypto.randomUUID().replaceAll("-", "").slice(10);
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
 * One process's copy of the part of a session that it needs. Changes apply one batch at a time. A batch is committed
 * only if nobody else has committed since the copy was read; otherwise it is undone, and applied again to what they wrote.
 */
export class Replica implements RecordSource {
  /** Undefined until the session has been stored. */
  revision: Revision | undefined;
  readonly location: SessionLocation | undefined;
  private readonly ref: SessionRef;
  private readonly onCommit: CommitListener | undefined;
  private readonly queue: Queued[] = [];
  private records: SessionRecords;
  private draining = false;
  /** Whether the store must be read before the next change: a commit or a read has failed or lost a race. */
  private dirty = false;

  constructor(ref: SessionRef, location: SessionLocation | undefined, onCommit?: CommitListener) {
    this.ref = ref;
    this.location = location;
    this.onCommit = onCommit;
    this.records = ref.saved ?? this.blank();
  }

  /** Committed when `onCommit` runs. At other times a commit may be on its way. */
  get state(): State {
    return this.records.state;
  }

  transact(owner: string, change: Change, options?: ChangeOptions): Promise<void> {
    return new Promise((resolve, reject) => {
      this.queue[options?.urgent ? "unshift" : "push"]({ options, owner, change, resolve, reject });
      if (!this.draining) void this.drain();
    });
  }

  /** For a change that is safe to apply twice and costly to lose, such as a finished call: outlasts a brief outage. */
  transactPatiently(owner: string, change: Change, options?: ChangeOptions): Promise<void> {
    if (!this.location) return this.transact(owner, change, options);
    return retry(
      () => this.transact(owner, change, options),
      (error, attempt) => (errorCode(error) === "store-failed" ? RETRY_DELAYS_MS[attempt - 1] : undefined),
    );
  }

  /** Reads what others have committed, and these records. */
  refresh(names: readonly string[] = []): Promise<void> {
    return this.transact("", () => undefined, { fresh: true, names });
  }

  async load(names: readonly string[], { optional = false } = {}): Promise<void> {
    if (this.records.unread(names).length > 0)
      await this.transactPatiently("", () => undefined, { fresh: true, names });
    if (!optional) this.records.require(names);
  }

  private blank(): SessionRecords {
    return new SessionRecords(blankState({ uid: randomId(), ...this.ref }), true);
  }

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.queue.length > 0) {
      const batch = this.queue.splice(0);
      try {
        const { events } = this.location ? await this.commit(this.location, batch) : this.apply(this.begin([]), batch);
        this.onCommit?.(events, this.state.index.takeChanges());
        for (const { refusal, reject, resolve } of batch) refusal ? reject(refusal) : resolve();
      } catch (error) {
        for (const { reject } of batch) reject(error instanceof AgentError ? error : damaged(error));
      }
    }
    this.draining = false;
  }

  private begin(takenIds: readonly string[]): Transaction {
    return new Transaction(this.state, { now: Date.now(), takenIds, isScheduled: isJob });
  }

  private apply(tx: Transaction, batch: readonly Queued[]): Transaction {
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

  private async commit(location: SessionLocation, batch: readonly Queued[]): Promise<Transaction> {
    const takenIds: string[] = [];
    for (;;) {
      if (this.dirty || batch.some(({ options }) => options?.fresh)) {
        this.dirty = true;
        await this.read(
          location,
          batch.flatMap(({ options }) => options?.names ?? []),
        );
      }
      const tx = this.begin(takenIds);
      this.dirty = true;
      try {
        this.apply(tx, batch);
        const result = tx.changed.size > 0 ? await this.write(location, tx) : undefined;
        this.dirty = result !== undefined && result.type !== "committed";
        if (!this.dirty) return tx;
        if (result?.type === "id-taken") {
          if (result.id === location.key.id) throw childIdMismatch();
          takenIds.push(result.id);
        }
      } finally {
        if (this.dirty && this.revision) this.records.rollBack(tx);
        else if (this.dirty) this.records = this.blank();
      }
    }
  }

  private async write({ store, key }: SessionLocation, tx: Transaction): Promise<CommitResult> {
    logEvents(tx);
    recordOwners(tx);
    const { id: uid, agent, status } = rootOf(this.state);
    const version = (this.revision?.version ?? 0) + 1;
    const head = { uid, version, format: STATE_FORMAT, agent, status, active: this.state.index.running.size > 0 };
    const records = this.records.toWrite(tx, version === 1);
    const result = await fromStore(() => store.commit(key, { ...head, records, childIds: tx.childIds }));
    if (result.type === "committed") {
      this.records.saved(records);
      this.revision = { uid, version };
    }
    return result;
  }

  /** Catches up with the store, and reads the wanted records and all that the held ones refer to. */
  private async read({ store, key }: SessionLocation, wanted: readonly string[]): Promise<void> {
    let { records, revision } = this;
    // Before the first read the copy is a blank session, which claims to be whole.
    let names = revision ? records.unread(wanted) : [...wanted];
    do {
      const selection = { skip: ON_DEMAND, names: [...new Set(names)].slice(0, MOST_NAMES) };
      let stored = await fromStore(() => store.read(key, revision, selection));
      const isSame = stored?.uid === revision?.uid;
      if (isSame && stored?.version === revision?.version && records.isWhole) return;
      // An earlier format is upgraded as a whole, and again whenever another process has written to it.
      const needsWhole = stored && (stored.format < STATE_FORMAT || (isSame && records.isUpgraded));
      if (needsWhole) stored = await fromStore(() => store.read(key));
      if (!stored) {
        [records, revision] = [this.blank(), undefined];
        break;
      }
      checkHead(stored, this.ref.agent);
      if (needsWhole) records = SessionRecords.fromWhole(stored.records, stored.format);
      else {
        if (!isSame) records = new SessionRecords(emptyState(), false);
        records.add(stored.records, selection.names);
      }
      revision = { uid: stored.uid, version: stored.version };
      names = [...records.unreadReferences(), ...records.unread(wanted)];
    } while (names.length > 0);
    this.records = records;
    this.revision = revision;
  }
}
