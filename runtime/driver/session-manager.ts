import { AgentError } from "../api/errors.js";
import type { AgentBindings } from "../effects/bindings.js";
import { fromStore } from "../stores/failures.js";
import { memoryStore } from "../stores/memory.js";
import type { SessionKey, SessionStore } from "../stores/store.js";
import { every, withDeadline } from "../support/async.js";
import { errorCode } from "../support/unknown.js";
import type { Driver, DriverHolder } from "./driver.js";
import type { SessionLocation, SessionRef } from "./replica.js";

export const DEFAULT_LEASE_MS = 10_000;
const DEFAULT_GRACE_MS = 10_000;

/** Where effects run: in this process, or on an engine. */
export interface Executor {
  /** How often to look for what other processes have committed. */
  readonly pollMs: number;
  /** `location` is undefined for a run without a `sessionId`. */
  createDriver(manager: SessionManager, ref: SessionRef, location: SessionLocation | undefined): Driver;
  /** Whether a job is known to be running. An executor without it leaves all jobs to their engine. */
  isRunning?(jobId: string): Promise<boolean>;
}

export function closedError(): AgentError {
  return new AgentError("closed", "The agent was closed. Another agent object can resume or recover a stored run.");
}

function mapKey({ scope, id }: SessionKey): string {
  return `${scope}\0${id}`;
}

/** Holds the drivers of one agent object. For stored sessions, it keeps their leases alive and watches the store. */
export class SessionManager implements DriverHolder {
  readonly bindings: AgentBindings;
  readonly store: SessionStore;
  readonly leaseMs: number;
  readonly executor: Executor;
  private readonly drivers = new Set<Driver>();
  private readonly stored = new Map<string, { key: SessionKey; driver: Driver }>();
  private readonly disposals = new WeakMap<Driver, Promise<void>>();
  private timers: ReturnType<typeof setInterval>[] = [];
  private storeLastSeen = 0;
  private closing: Promise<void> | undefined;

  constructor(bindings: AgentBindings, executor: Executor) {
    this.bindings = bindings;
    this.executor = executor;
    this.store = bindings.options.store ?? memoryStore();
    this.leaseMs = bindings.options.leaseMs ?? DEFAULT_LEASE_MS;
  }

  checkOpen(): void {
    if (this.closing) throw closedError();
  }

  held(key: SessionKey): Driver | undefined {
    return this.stored.get(mapKey(key))?.driver;
  }

  /** Holds a session's driver for as long as `work` takes. Callers of one session share it. */
  async using<Result>(ref: SessionRef, work: (driver: Driver) => Promise<Result>): Promise<Result> {
    this.checkOpen();
    const key = ref.sessionId === undefined ? undefined : { scope: ref.scope, id: ref.sessionId };
    const driver =
      (key && this.held(key)) ?? this.hold(this.executor.createDriver(this, ref, key && { store: this.store, key }));
    driver.users++;
    try {
      return await work(driver);
    } finally {
      if (--driver.users === 0 && !driver.hasBackgroundWork) await this.retire(driver);
    }
  }

  async retire(driver: Driver): Promise<void> {
    if (this.drivers.delete(driver)) {
      const key = driver.replica.location?.key;
      if (key) this.stored.delete(mapKey(key));
      if (this.stored.size === 0) for (const timer of this.timers.splice(0)) clearInterval(timer);
      this.disposals.set(driver, driver.dispose());
    }
    await this.disposals.get(driver);
  }

  close(graceMs = DEFAULT_GRACE_MS): Promise<void> {
    const stop = async (driver: Driver): Promise<void> => {
      await withDeadline(driver.finishCalls(), graceMs, () => undefined);
      await driver.stop(closedError());
    };
    this.closing ??= Promise.all([...this.drivers].map(stop)).then(() => this.bindings.close());
    return this.closing;
  }

  private hold(driver: Driver): Driver {
    this.drivers.add(driver);
    const key = driver.replica.location?.key;
    if (!key) return driver;
    this.stored.set(mapKey(key), { key, driver });
    if (this.stored.size === 1) {
      this.storeLastSeen = Date.now();
      const beat = this.leaseMs / 4;
      this.timers = [every(Math.min(this.executor.pollMs, beat), () => this.poll()), every(beat, () => this.renew())];
    }
    return driver;
  }

  private async poll(): Promise<void> {
    const held = [...this.stored.values()];
    try {
      const revisions = await fromStore(() => this.store.revisions(held.map(({ key }) => key)));
      this.storeLastSeen = Date.now();
      for (const [index, { driver }] of held.entries()) {
        const [latest, known] = [revisions[index], driver.replica.revision];
        if (latest?.uid !== known?.uid || latest?.version !== known?.version) {
          driver.replica.refresh().catch(stopOnFault(driver));
        }
      }
    } catch (error) {
      // A driver with work of its own finds out at its next commit. One that only waits would wait for ever.
      if (Date.now() - this.storeLastSeen < this.leaseMs) return;
      for (const { driver } of held) if (!driver.hasBackgroundWork) void driver.stop(error);
    }
  }

  private async renew(): Promise<void> {
    const drivers = [...this.stored.values()].map(({ driver }) => driver);
    const leased = drivers.filter((driver) => driver.lease);
    const owners = leased.flatMap((driver) => driver.lease ?? []);
    const until = Date.now() + this.leaseMs;
    try {
      if (owners.length > 0) await this.store.renewLeases(owners, this.leaseMs);
      // A lease that had run out may have been taken over, which only a read of the session can tell.
      for (const driver of leased) if (driver.leaseUntil > Date.now()) driver.leaseUntil = until;
    } catch {
      // The next beat makes up for it. Past the lease, the commit of a run that was taken over is refused.
    }
    for (const driver of drivers) if (driver.awaited) driver.rescue().catch(stopOnFault(driver));
  }
}

/** Stops a driver on any error but a store's failure, which the next beat retries. */
function stopOnFault(driver: Driver): (error: unknown) => void {
  return (error) => {
    if (errorCode(error) !== "store-failed") void driver.stop(error);
  };
}
