import { AgentError } from "../api/errors.js";
import type { AgentBindings } from "../effects/bindings.js";
import { memoryStore } from "../stores/memory.js";
import type { SessionKey, SessionStore } from "../stores/store.js";
import { every } from "../support/async.js";
import type { Driver, DriverHolder } from "./driver.js";
import { fromStore, type SessionLocation, type SessionRef } from "./replica.js";

const DEFAULT_LEASE_MS = 10_000;

/** Where effects run: in this process, or on an engine. */
export interface Executor {
  /** How often to look for what other processes have committed. */
  readonly pollMs: number;
  /** `home` is undefined for a run without a `sessionId`. */
  createDriver(host: SessionManager, target: SessionRef, home: SessionLocation | undefined): Driver;
}

function mapKey({ scope, id }: SessionKey): string {
  return `${scope}\0${id}`;
}

/** The runs of one agent object. While any is stored, it keeps their leases alive and watches the store for them. */
export class SessionManager implements DriverHolder {
  readonly tree: AgentBindings;
  readonly store: SessionStore;
  readonly leaseMs: number;
  private readonly executor: Executor;
  private readonly runs = new Set<Driver>();
  private readonly stored = new Map<string, { key: SessionKey; run: Driver }>();
  private readonly disposals = new WeakMap<Driver, Promise<void>>();
  private timers: ReturnType<typeof setInterval>[] = [];
  private storeLastSeen = 0;

  constructor(tree: AgentBindings, executor: Executor) {
    this.tree = tree;
    this.executor = executor;
    this.store = tree.options.store ?? memoryStore();
    this.leaseMs = tree.options.leaseMs ?? DEFAULT_LEASE_MS;
  }

  held(key: SessionKey): Driver | undefined {
    return this.stored.get(mapKey(key))?.run;
  }

  /** Holds a session's run for as long as `work` takes. Callers of one session share it. */
  async using<Result>(target: SessionRef, work: (run: Driver) => Promise<Result>): Promise<Result> {
    const key = target.sessionId === undefined ? undefined : { scope: target.scope, id: target.sessionId };
    const run =
      (key && this.held(key)) ?? this.hold(this.executor.createDriver(this, target, key && { store: this.store, key }));
    run.users++;
    try {
      return await work(run);
    } finally {
      if (--run.users === 0 && !run.hasBackgroundWork) await this.retire(run);
    }
  }

  async retire(run: Driver): Promise<void> {
    if (this.runs.delete(run)) {
      const key = run.replica.home?.key;
      if (key) this.stored.delete(mapKey(key));
      if (this.stored.size === 0) for (const timer of this.timers.splice(0)) clearInterval(timer);
      this.disposals.set(run, run.dispose());
    }
    await this.disposals.get(run);
  }

  async close(): Promise<void> {
    const error = new AgentError("closed", "The agent was closed. A stored run can be resumed or recovered.");
    await Promise.all([...this.runs].map((run) => run.stop(error)));
    await this.tree.close();
  }

  private hold(run: Driver): Driver {
    this.runs.add(run);
    const key = run.replica.home?.key;
    if (!key) return run;
    this.stored.set(mapKey(key), { key, run });
    if (this.stored.size === 1) {
      this.storeLastSeen = Date.now();
      const beat = this.leaseMs / 4;
      this.timers = [every(Math.min(this.executor.pollMs, beat), () => this.poll()), every(beat, () => this.renew())];
    }
    return run;
  }

  private async poll(): Promise<void> {
    const held = [...this.stored.values()];
    try {
      const revisions = await fromStore(() => this.store.revisions(held.map(({ key }) => key)));
      this.storeLastSeen = Date.now();
      for (const [index, { run }] of held.entries()) {
        const [latest, known] = [revisions[index], run.replica.revision];
        if (latest?.uid !== known?.uid || latest?.version !== known?.version)
          run.replica.refresh().catch(stopOnFault(run));
      }
    } catch (error) {
      // A run with work of its own finds out at its next commit. One that only waits would wait for ever.
      if (Date.now() - this.storeLastSeen < this.leaseMs) return;
      for (const { run } of held) if (!run.hasBackgroundWork) void run.stop(error);
    }
  }

  private async renew(): Promise<void> {
    const runs = [...this.stored.values()].map(({ run }) => run);
    const owners = runs.flatMap((run) => run.lease ?? []);
    // A missed renewal is made up at the next beat. Past the lease, the commit of a run that was taken over is refused.
    if (owners.length > 0) await fromStore(() => this.store.renewLeases(owners, this.leaseMs)).catch(() => undefined);
    for (const run of runs) if (run.awaited) run.rescue().catch(stopOnFault(run));
  }
}

/** A store that fails once is asked again at the next beat. Any other fault will not pass. */
function stopOnFault(run: Driver): (error: unknown) => void {
  return (error) => {
    if (Object(error).code !== "store-failed") void run.stop(error);
  };
}
