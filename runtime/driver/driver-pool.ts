import { AgentError } from "../api/errors.js";
import type { AgentBindings } from "../effects/bindings.js";
import type { RunnerParts } from "../effects/runner.js";
import { withDeadline } from "../support/async.js";
import type { Driver } from "./driver.js";
import type { SessionRef } from "./replica.js";
import type { StoreLink } from "./store-link.js";

export const DEFAULT_LEASE_MS = 10_000;
const DEFAULT_GRACE_MS = 10_000;

/** Where effects run: in this process, or on an engine. */
export interface Executor {
  /** How often to look for what other processes have committed. */
  readonly pollMs: number;
  /** `stored` is undefined for a run without a `sessionId`. */
  createDriver(pool: DriverPool, ref: SessionRef, stored: StoreLink | undefined): Driver;
  /** Whether a job is known to be running. An executor without it leaves all jobs to their engine. */
  isRunning?(jobId: string): Promise<boolean>;
}

export function closedError(): AgentError {
  return new AgentError("closed", "The agent was closed. Another agent object can resume or recover a stored run.");
}

/** Holds the drivers of one agent object, for as long as each has a use. */
export class DriverPool {
  readonly bindings: AgentBindings;
  readonly executor: Executor;
  readonly parts: RunnerParts;
  readonly leaseMs: number;
  /** Told of each driver that comes and goes. */
  observer: { add(driver: Driver): void; remove(driver: Driver): void } | undefined;
  readonly #drivers = new Set<Driver>();
  #closing: Promise<void> | undefined;

  constructor(bindings: AgentBindings, executor: Executor, parts: RunnerParts) {
    this.parts = parts;
    this.bindings = bindings;
    this.executor = executor;
    this.leaseMs = bindings.options.leaseMs ?? DEFAULT_LEASE_MS;
  }

  checkOpen(): void {
    if (this.#closing) throw closedError();
  }

  create(ref: SessionRef, stored?: StoreLink): Driver {
    this.checkOpen();
    const driver = this.executor.createDriver(this, ref, stored);
    this.#drivers.add(driver);
    this.observer?.add(driver);
    return driver;
  }

  /** Holds a driver for as long as `work` takes. */
  async using<Result>(driver: Driver, work: (driver: Driver) => Promise<Result>): Promise<Result> {
    driver.users++;
    try {
      return await work(driver);
    } finally {
      if (--driver.users === 0 && !driver.hasBackgroundWork) await this.retire(driver);
    }
  }

  /** Stops holding a driver that has no more use. */
  async retire(driver: Driver): Promise<void> {
    if (this.#drivers.delete(driver)) {
      this.observer?.remove(driver);
      driver.disposal = driver.dispose();
    }
    await driver.disposal;
  }

  close(graceMs = DEFAULT_GRACE_MS): Promise<void> {
    const stop = async (driver: Driver): Promise<void> => {
      await withDeadline(driver.finishCalls(), graceMs, () => undefined);
      await driver.stop(closedError());
    };
    this.#closing ??= Promise.all([...this.#drivers].map(stop)).then(() => this.bindings.close());
    return this.#closing;
  }
}
