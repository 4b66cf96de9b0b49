import { executeChild, proxyActivities, workflowInfo } from "@temporalio/workflow";
import { type Job, type Launch, runTasks, type Task } from "../jobs/job.js";
import { ACTIVITIES, type Activities } from "./names.js";

// Temporal bundles this file for its sandbox, so it imports nothing else of the runtime.

function performAsActivity(job: Job, task: Task): Promise<Task[]> {
  const activities = proxyActivities<Activities>({
    summary: task.label,
    // A call has its own `timeoutMs`. What tells a slow call from a dead worker is the heartbeat.
    startToCloseTimeout: "365 days",
    heartbeatTimeout: "15 seconds",
    retry: { maximumInterval: "10 seconds" },
  });
  return activities[ACTIVITIES[task.kind]](job, task);
}

/**
 * Carries a branch on in a workflow with a fresh history. Continuing as new would have to hold every branch until the
 * slowest task ended, and that task may be waiting for one of them.
 */
async function performAsChild(job: Job, task: Task): Promise<Task[]> {
  const workflowId = `${job.id}/${task.id}`;
  await executeChild(agentcJob, { workflowId, args: [{ job, steps: [task] }], staticSummary: job.agent });
  return [];
}

/** Runs a session's tasks until it ends or pauses. Export it from your own workflows file, if you have one. */
export async function agentcJob({ job, steps }: Launch): Promise<void> {
  await runTasks(steps, (task) =>
    (workflowInfo().continueAsNewSuggested ? performAsChild : performAsActivity)(job, task),
  );
}
