import { AgentError } from "../api/errors.js";
import type { Effect } from "../core/inputs.js";
import { pending, runningThreads } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import type { State } from "../core/state.js";
import { isJob } from "../core/transaction.js";
import type { SessionStore } from "../stores/store.js";
import { describeError } from "../support/unknown.js";
import { Driver, warnOnConsole } from "./driver.js";
import { type Change, type ChangeOptions, fromStore, randomId } from "./replica.js";

/** The processes among a state's owners whose lease has run out. A workflow has no lease: its engine knows. */
export async function expiredOwners(store: SessionStore, state: State, self?: string): Promise<string[]> {
  const all = new Set(runningThreads(state).map((thread) => thread.owner));
  for (const effect of pending(state)) all.add(effect.owner);
  const owners = [...all].filter((owner) => owner !== self && !isJob(owner));
  const live = owners.length > 0 ? await fromStore(() => store.liveLeases(owners)) : [];
  return owners.filter((owner) => !live.includes(owner));
}

/** The driver: after each commit it starts the effects that are new, and aborts those that have gone. */
export class ProcessDriver extends Driver {
  private readonly owner = randomId();
  /** By effect. One that has ended stays, without its controller, until its outcome is committed. */
  private readonly inFlight = new Map<string, AbortController | undefined>();
  private leasing: Promise<void> | undefined;
  private working = false;

  get hasBackgroundWork(): boolean {
    return this.working;
  }

  async transact(change: Change, options?: ChangeOptions): Promise<void> {
    const store = this.replica.home?.store;
    if (store && !this.lease) {
      // The lease comes first, or another process could take the new work for abandoned.
      this.leasing ??= fromStore(() => store.renewLeases([this.owner], this.host.leaseMs)).finally(() => {
        this.leasing = undefined;
      });
      await this.leasing;
      this.lease = this.owner;
    }
    if (this.stopped) throw this.stopped.error;
    return this.replica.transact(this.owner, change, options);
  }

  async deadOwners(): Promise<string[]> {
    const { home, state } = this.replica;
    return home ? expiredOwners(home.store, state, this.owner) : [];
  }

  isBusy(state: State, deadOwners: readonly string[]): boolean {
    return runningThreads(state).some((thread) => thread.kind === "root" && !deadOwners.includes(thread.owner));
  }

  isMoving(state: State): boolean {
    return runningThreads(state).some((thread) => thread.owner === this.owner);
  }

  async rescue(): Promise<void> {
    const owners = await this.deadOwners();
    if (owners.length > 0) await this.transact((tx) => reduce(tx, { type: "adopt", owners }), { fresh: true });
  }

  async dispose(): Promise<void> {
    // Its callers then wait for the lease to go, and so can resume as soon as they hear.
    this.working = false;
    for (const controller of this.inFlight.values()) controller?.abort(this.stopped?.error);
    this.inFlight.clear();
    this.runner.prune(undefined);
    const { lease, replica } = this;
    this.lease = undefined;
    if (!lease) return;
    // Outcomes that are already queued are committed before anyone may take over.
    if (this.stopped) await replica.transact(lease, () => undefined).catch(() => undefined);
    // A lease that cannot be released runs out by itself.
    await replica.home?.store.releaseLease(lease).catch(() => undefined);
  }

  protected react(state: State): void {
    if (state.session.totals.deposed.includes(this.owner)) {
      void this.stop(
        new AgentError("lease-lost", "This process stalled past its lease, and another took the run over."),
      );
      return;
    }
    this.working = this.isMoving(state);
    this.runner.prune(state);
    const wanted = pending(state).filter((effect) => effect.owner === this.owner);
    const wantedIds = new Set(wanted.map((effect) => effect.id));
    for (const [id, controller] of this.inFlight) {
      if (wantedIds.has(id)) continue;
      this.inFlight.delete(id);
      controller?.abort(new AgentError("aborted", "The run no longer needs this call."));
    }
    if (this.aborts > 0 || this.stopped) return;
    for (const effect of wanted) if (!this.inFlight.has(effect.id)) void this.perform(state, effect);
  }

  private async perform(state: State, effect: Effect): Promise<void> {
    const controller = new AbortController();
    this.inFlight.set(effect.id, controller);
    const outcome = await this.runner.perform(state, effect, controller.signal);
    if (!outcome || controller.signal.aborted) return;
    this.inFlight.set(effect.id, undefined);
    if (outcome.type === "failed" && effect.thread === state.session.settings.root) this.cause = outcome.cause;
    try {
      await this.replica.transactPatiently(this.owner, (tx) => reduce(tx, { type: "outcome", effect, outcome }));
    } catch (error) {
      if (!this.awaited && !this.stopped)
        warnOnConsole(`Background work stopped until recover(): ${describeError(error)}`);
      await this.stop(error);
    }
  }
}
