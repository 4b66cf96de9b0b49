import type { RootName } from "./bindings.js";
import type { Release } from "./bundle.js";
import type { Client } from "./remote.js";

/** One way to host the scenario agents. Its worker binds them with `bindAgents`. */
export interface Driver {
  /** Starts a worker on the data that the last one left, and resolves once it takes calls. */
  start(release: Release): Promise<void>;
  /** Ends the worker with SIGKILL. */
  kill(): Promise<void>;
  /** Ends an idle worker before a deploy. Without it, the worker is killed. */
  stop?(): Promise<void>;
  /** Stops the worker's process where it is, and lets it go on. */
  signal(signal: "SIGSTOP" | "SIGCONT"): void;
  /** Starts a second worker on the same data, on a host that can have two. */
  startRival?(): Promise<Pick<Driver, "client" | "close">>;
  /** Must keep working across restarts. */
  client(agent: RootName): Client;
  close(): Promise<void>;
}

export interface HostUnderTest<Of extends Driver = Driver> {
  /** Prepares an empty host, without starting a worker. */
  open(journalUrl: string): Promise<Of>;
  /**
   * What outlives a worker. `sessions`: a run goes on once someone resumes it. `callers`: it goes on unasked, and the
   * `forward` that began it returns.
   */
  survives: "nothing" | "sessions" | "callers";
}
