import { fileURLToPath } from "node:url";
import type { AnyAgent } from "../../api/agent.js";
import { requirePeer } from "../jobs/peer-package.js";
import { isFatal, TaskWorker } from "../jobs/worker.js";
import { ACTIVITIES, type Activities, type Activity, AGENT_ERROR } from "./names.js";

export interface TemporalWorker {
  /** Spread these into the options of `Worker.create`. */
  readonly options: {
    readonly workflowsPath: string;
    readonly activities: Activities;
    readonly shutdownGraceTime: number;
    readonly maxHeartbeatThrottleInterval: number;
  };
  /** Ends MCP processes. Call it once Temporal's worker has stopped. */
  close(): Promise<void>;
}

/** Also how soon an activity learns that its workflow was cancelled. */
const HEARTBEAT_MS = 2_000;
/** Temporal's own default is none, which would leave each call in flight at a deploy with an unknown outcome. */
const SHUTDOWN_GRACE_MS = 30_000;

/** What a Temporal worker needs to run these agents. Each must have the store that its callers use. */
export function temporalWorker(agents: readonly AnyAgent[]): TemporalWorker {
  const { ApplicationFailure, Context } = requirePeer<typeof import("@temporalio/activity")>("@temporalio/activity");
  const worker = new TaskWorker(agents);
  const perform: Activity = async (job, task) => {
    const context = Context.current();
    const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    try {
      return await worker.perform(job, task, context.cancellationSignal);
    } catch (error) {
      throw isFatal(error) ? ApplicationFailure.nonRetryable(error.message, AGENT_ERROR, error.code) : error;
    } finally {
      clearInterval(heartbeat);
    }
  };
  const { model, tool, hook, wait } = ACTIVITIES;
  return {
    options: {
      workflowsPath: fileURLToPath(new URL("./workflow.js", import.meta.url)),
      activities: { [model]: perform, [tool]: perform, [hook]: perform, [wait]: perform },
      shutdownGraceTime: SHUTDOWN_GRACE_MS,
      maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    },
    close: () => worker.close(),
  };
}
