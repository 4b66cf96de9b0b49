import { executeChild, proxyActivities, workflowInfo } from "@temporalio/workflow";
import { type Job, type Launch, runTasks, type Task } from "../jobs/job.js";
import { ACTIVITIES, type Activities } from "./names.js";

// Temporal bundles this file for its sandbox, so it imports nothing else of the runtime.

function performAsActivity(job: Job, step: Task): Promise<Task[]> {
  const activities = proxyActivities<Activities>({
    summary: step.label,
    // A call has its own `timeoutMs`. What tells a slow call from a dead worker is the heartbeat.
    startToCloseTimeout: "365 days",
    heartbeatTimeout: "15 seconds",
    retry: { maximumInterval: "10 seconds" },
  });
  return activities[ACTIVITIES[step.kind]](job, step);
}

/**
 * Carries a branch on in a workflow with a fresh history. Continuing as new would have to hold every branch until the
 * slowest step ended, and that step may be waiting for one of them.
 */
async function performAsChild(job: Job, step: Task): Promise<Task[]> {
  const workflowId = `${job.id}/${step.id}`;
  await executeChild(agentcJob, { workflowId, args: [{ job, steps: [step] }], staticSummary: job.agent });
  return [];
}

/** Runs a session's steps until it ends or pauses. Export it from your own workflows file, if you have one. */
export async function agentcJob({ job, steps }: Launch): Promise<void> {
  await runTasks(steps, (step) =>
    (workflowInfo().continueAsNewSuggested ? performAsChild : performAsActivity)(job, step),
  );
}
