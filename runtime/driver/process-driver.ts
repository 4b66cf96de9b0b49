import { AgentError } from "../api/errors.js";
import type { AgentEvent } from "../api/events.js";
import type { Effect } from "../core/inputs.js";
import type { CommittedEvent } from "../core/log-state.js";
import { effectsOwnedBy } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { rootOf, type State } from "../core/state.js";
import type { Changes } from "../core/state-index.js";
import { fromStore } from "../stores/failures.js";
import { Cancellation, Wakeup } from "../support/async.js";
import { randomId } from "../support/random.js";
import { describeError } from "../support/unknown.js";
import { Driver, warnOnConsole } from "./driver.js";
import type { Feed } from "./feed.js";
import { expiredOwners } from "./owners.js";
import type { Change, ChangeOptions } from "./replica.js";

/** Runs a session's effects in this process: after each commit it starts the new ones, and aborts those that have gone. */
export class ProcessDriver extends Driver {
  /** Nobody else can own the work of a run that is in no store. */
  readonly #owner = this.replica.stored ? randomId() : "process";
  /** By effect. One that has ended stays, without its controller, until its outcome is committed. */
  readonly #inFlight = new Map<string, Cancellation | undefined>();
  /** The ids of the effects that may have to start. */
  #toStart: string[] = [];
  /** How many function calls have been started, and do not have their outcome committed. */
  #calls = 0;
  /** Set once it must start nothing more. */
  #closing: Promise<void> | undefined;
  readonly #callsEnded = new Wakeup();
  #confirming: Promise<void> | undefined;
  #lastState: State | undefined;
  #leasing: Promise<void> | undefined;
  #working = false;

  get hasBackgroundWork(): boolean {
    return this.#working;
  }

  get lateListeners(): Feed | undefined {
    return this.feed;
  }

  override get listening(): boolean {
    return super.listening || Boolean(this.feed?.watchers.size);
  }

  /** Takes an effect's transient event. Watchers read the committed ones from the log. */
  override emit(event: AgentEvent): void {
    this.feed?.emit(event);
    super.emit(event);
  }

  async transact(change: Change, options?: ChangeOptions): Promise<void> {
    const store = this.replica.stored?.store;
    if (store && !this.lease) {
      // The lease comes first, or another process could take the new work for abandoned.
      this.#leasing ??= fromStore(() => store.renewLeases([this.#owner], this.pool.leaseMs)).finally(() => {
        this.#leasing = undefined;
      });
      const until = Date.now() + this.pool.leaseMs;
      await this.#leasing;
      this.leaseUntil ||= until;
      this.lease = this.#owner;
    }
    if (this.stopped) throw this.stopped.error;
    return this.replica.transact(this.#owner, change, options);
  }

  checkLease(): Promise<void> | undefined {
    const { stored } = this.replica;
    if (!stored || Date.now() < this.leaseUntil) return undefined;
    const confirm = async (): Promise<void> => {
      await fromStore(() => stored.store.renewLeases([this.#owner], this.pool.leaseMs));
      // If the work was taken over meanwhile, this read stops the driver.
      await this.replica.refresh();
      this.leaseUntil = Date.now() + this.pool.leaseMs / 2;
    };
    this.#confirming ??= confirm().finally(() => {
      this.#confirming = undefined;
    });
    return this.#confirming;
  }

  finishCalls(): Promise<unknown> {
    this.#closing ??= this.#calls > 0 ? this.#callsEnded.wait() : Promise.resolve();
    return this.#closing;
  }

  async deadOwners(): Promise<string[]> {
    const { stored, state } = this.replica;
    const others = state.index.owners().filter((owner) => owner !== this.#owner);
    return stored ? expiredOwners(stored.store, others) : [];
  }

  isBusy(state: State, deadOwners: readonly string[]): boolean {
    const { status, owner } = rootOf(state);
    return status === "running" && !deadOwners.includes(owner);
  }

  isMoving(state: State): boolean {
    return state.index.running.in(this.#owner).size > 0;
  }

  async rescue(): Promise<void> {
    const owners = await this.deadOwners();
    if (owners.length > 0) await this.transact((tx) => reduce(tx, { type: "adopt", owners }), { fresh: true });
  }

  async dispose(): Promise<void> {
    // With no background work left, its callers wait for this disposal, and so can resume as soon as they hear.
    this.#working = false;
    for (const controller of this.#inFlight.values()) controller?.abort(this.stopped?.error);
    const started = new Set(this.#inFlight.keys());
    this.#inFlight.clear();
    this.runner.release();
    const { lease, replica } = this;
    this.lease = undefined;
    if (!lease) return;
    // Outcomes that are already queued are committed before anyone may take over, with the calls that never began.
    const release: Change = (tx) => {
      const owned = effectsOwnedBy(tx.state, lease);
      const closed = owned.filter(({ id }) => this.#closing && started.has(id));
      reduce(tx, { type: "release", effects: owned.filter(({ id }) => !started.has(id)), closed });
    };
    if (this.stopped) await replica.transact(lease, release).catch(() => undefined);
    // A lease that cannot be released runs out by itself.
    await replica.stored?.store.releaseLease(lease).catch(() => undefined);
  }

  protected react(state: State, events: readonly CommittedEvent[], changes: Changes): void {
    for (const event of events) if ("type" in event) super.emit(event);
    if (state.session.totals.deposed.includes(this.#owner)) {
      const message = "This process stalled past its lease, and another took the run over.";
      void this.stop(new AgentError("lease-lost", message));
      return;
    }
    this.#working = this.isMoving(state);
    this.runner.prune(state, changes);
    // Another state means another session under the same id, whose changes say nothing of what was in flight.
    if (state !== this.#lastState) for (const id of [...this.#inFlight.keys()]) this.#reconcile(state, id);
    this.#lastState = state;
    for (const id of changes.effects) this.#reconcile(state, id);
    if (this.aborts > 0 || this.stopped || this.#closing) return;
    const ids = this.#toStart;
    this.#toStart = [];
    for (const id of ids) {
      const effect = this.#ownEffect(state, id);
      if (effect && !this.#inFlight.has(id)) void this.#perform(state, effect);
    }
  }

  #ownEffect({ index }: State, id: string): Effect | undefined {
    const effect = index.effects.get(id);
    return effect?.owner === this.#owner ? effect : undefined;
  }

  #reconcile(state: State, id: string): void {
    if (this.#ownEffect(state, id)) {
      this.#toStart.push(id);
      return;
    }
    const controller = this.#inFlight.get(id);
    this.#inFlight.delete(id);
    controller?.abort(new AgentError("aborted", "The run no longer needs this call."));
  }

  async #perform(state: State, effect: Effect): Promise<void> {
    const controller = new Cancellation();
    if (effect.type === "tool") this.#calls++;
    this.#inFlight.set(effect.id, controller);
    try {
      const outcome = await this.runner.perform(state, effect, controller);
      if (!outcome || controller.aborted) return;
      this.#inFlight.set(effect.id, undefined);
      if (outcome.type === "failed" && effect.thread === state.session.settings.root) this.cause = outcome.cause;
      await this.replica.transactPatiently(this.#owner, (tx) => reduce(tx, { type: "outcome", effect, outcome }));
    } catch (error) {
      if (controller.aborted) return;
      if (!this.awaited && !this.stopped) {
        warnOnConsole(`Background work stopped until recover(): ${describeError(error)}`);
      }
      await this.stop(error);
    } finally {
      if (effect.type === "tool" && --this.#calls === 0) this.#callsEnded.wake();
    }
  }
}
