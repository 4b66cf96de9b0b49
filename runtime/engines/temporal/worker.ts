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

export interface TemporalWorkerOptions {
  /** How long to offer a step that does not fit this worker's agents to others, before its run fails. Default: 2 minutes. */
  readonly rolloutMs?: number | undefined;
}

const ROLLOUT_MS = 120_000;
const ROLLOUT_RETRY_MS = 1_000;

/** Also how soon an activity learns that its workflow was cancelled. */
const HEARTBEAT_MS = 2_000;
/** Temporal's own default is none, which would leave each call in flight at a deploy with an unknown outcome. */
const SHUTDOWN_GRACE_MS = 30_000;

/** What a Temporal worker needs to run these agents. Each must have the store that its callers use. */
export function temporalWorker(
  agents: readonly AnyAgent[],
  { rolloutMs = ROLLOUT_MS }: TemporalWorkerOptions = {},
): TemporalWorker {
  const { ApplicationFailure, Context } = requirePeer<typeof import("@temporalio/activity")>("@temporalio/activity");
  const worker = new TaskWorker(agents);
  const perform: Activity = async (job, task) => {
    const context = Context.current();
    const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    try {
      return await worker.perform(job, task, context.cancellationSignal);
    } catch (error) {
      if (!isFatal(error)) throw error;
      const { code, message } = error;
      // During a rolling deploy, the next attempt may go to a worker of the other release.
      const mayFitAnother = code === "definition-changed" && context.info.attempt * ROLLOUT_RETRY_MS <= rolloutMs;
      const retry = { nonRetryable: !mayFitAnother, nextRetryDelay: ROLLOUT_RETRY_MS };
      throw ApplicationFailure.create({ message, type: AGENT_ERROR, details: [code], ...retry });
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
