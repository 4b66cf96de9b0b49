import type { StepConfig } from "@dbos-inc/dbos-sdk";
import type { AnyAgent } from "../../api/agent.js";
import { every } from "../../support/async.js";
import { describeError } from "../../support/unknown.js";
import { sharedStore } from "../jobs/engine-driver.js";
import type { Job, Launch, Task } from "../jobs/job.js";
import { taskOwner } from "../jobs/tasks.js";
import { isFatal, TaskWorker } from "../jobs/worker.js";
import { DEFAULT_QUEUE, leaseName, loadDbos, WORKFLOW } from "./names.js";
import { Orphans } from "./orphans.js";

export interface DbosWorkerOptions {
  /** Default `agentc`. Applications that share a system database each need their own. */
  readonly queue?: string;
}

export interface DbosWorker {
  /** Stops the calls that are still running, and ends MCP processes. Call it after `DBOS.shutdown()`. */
  close(): Promise<void>;
}

const LEASE_MS = 10_000;
/** How often a worker renews its leases, and looks for workflows that have lost theirs. */
const HEARTBEAT_MS = 2_000;
/** DBOS's default of a second would delay each `forward` by as much. */
const QUEUE_POLL_MS = 100;

/** Outlasts five minutes without the store. */
const RETRIES: StepConfig = {
  retriesAllowed: true,
  maxAttempts: 150,
  intervalSeconds: 2,
  backoffRate: 1,
  shouldRetry: (error) => !isFatal(error),
};

/** Makes this process run these agents. Call it once, before `DBOS.launch()`. Each needs the store that its callers use. */
export function dbosWorker(agents: readonly AnyAgent[], { queue = DEFAULT_QUEUE }: DbosWorkerOptions = {}): DbosWorker {
  const DBOS = loadDbos();
  const worker = new TaskWorker(agents);
  const stores = new Map(agents.map((agent) => [agent.definition.name, sharedStore(agent)]));
  const running = new Set<AbortController>();
  let timers: ReturnType<typeof setInterval>[] = [];

  async function perform(job: Job, task: Task): Promise<Task[]> {
    const controller = new AbortController();
    const cancelled = DBOS.stepStatus?.cancelSignal;
    running.add(controller);
    try {
      return await worker.perform(job, task, AbortSignal.any([controller.signal, ...(cancelled ? [cancelled] : [])]));
    } finally {
      running.delete(controller);
    }
  }

  // DBOS replays steps by the order in which they began, so a workflow is one chain of them and each branch has its own.
  const workflow = DBOS.registerWorkflow(
    async ({ job, steps: first }: Launch): Promise<void> => {
      let next = first;
      while (next.length === 1) {
        const task = next[0] as Task;
        next = await DBOS.runStep(() => perform(job, task), { ...RETRIES, name: task.label });
      }
      for (const task of next) await start(taskOwner(job, task), { job, steps: [task] });
    },
    { name: WORKFLOW },
  );

  function start(workflowID: string, launch: Launch): Promise<unknown> {
    return DBOS.startWorkflow(workflow, { workflowID })(launch);
  }

  /** A worker that is shutting down keeps its leases until its last call has ended. */
  async function renewLeases(): Promise<void> {
    if (!DBOS.isInitialized() && running.size === 0) return;
    const leases = [leaseName(DBOS.applicationVersion), leaseName(DBOS.applicationVersion, DBOS.executorID)];
    await Promise.all([...new Set(stores.values())].map((store) => store.renewLeases(leases, LEASE_MS)));
  }

  const orphans = new Orphans(DBOS, stores, start);

  async function adoptOrphans(): Promise<void> {
    if (DBOS.isInitialized()) await orphans.adopt();
  }

  function repeat(work: () => Promise<void>): ReturnType<typeof setInterval> {
    const report = (error: unknown): void => DBOS.logger.warn(`agentc: ${describeError(error)}`);
    return every(HEARTBEAT_MS, () => work().catch(report)).unref();
  }

  DBOS.registerLifecycleCallback({
    async initialize() {
      await renewLeases();
      await DBOS.registerQueue(queue, { minPollingIntervalMs: QUEUE_POLL_MS, onConflict: "never_update" });
      if (timers.length === 0) timers = [repeat(renewLeases), repeat(adoptOrphans)];
    },
  });

  return {
    close() {
      for (const timer of timers.splice(0)) clearInterval(timer);
      for (const controller of running) controller.abort();
      return worker.close();
    },
  };
}
