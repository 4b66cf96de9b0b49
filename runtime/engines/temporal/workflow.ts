import { executeChild, proxyActivities, workflowInfo } from "@temporalio/workflow";
import { type Batch, inBatches, type Job, type Launch, runTasks, type Task } from "../jobs/job.js";
import { ACTIVITIES, type Activities } from "./names.js";

// Temporal bundles this file for its sandbox, so it imports nothing else of the runtime.

/** Temporal recommends at most 500 pending activities in a workflow. Past 2,000 it fails the workflow's task, for ever. */
const MAX_BRANCHES = 500;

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
 * Runs tasks, and all that they cause, in a workflow with a fresh history. Continuing as new would have to hold every branch
 * until the slowest task ended, and that task may be waiting for one of them.
 */
async function runInChild(job: Job, steps: Batch): Promise<Task[]> {
  const workflowId = `${job.id}/${steps[0].id}`;
  await executeChild(agentcJob, { workflowId, args: [{ job, steps }], staticSummary: job.agent });
  return [];
}

/** Runs a session's tasks until it ends or pauses. Export it from your own workflows file, if you have one. */
export async function agentcJob({ job, steps }: Launch): Promise<void> {
  let branches = 0;
  /** The tasks that go to child workflows, by the id of the first of each. */
  const batches = new Map<string, Batch>();

  /** Gives the tasks that become branches here: all of them if there is room, or else one for each batch. */
  function admit(tasks: readonly Task[]): readonly Task[] {
    const overflow = branches + tasks.length > MAX_BRANCHES ? inBatches(tasks, MAX_BRANCHES) : undefined;
    for (const batch of overflow ?? []) batches.set(batch[0].id, batch);
    const admitted = overflow?.map(([first]) => first) ?? tasks;
    branches += admitted.length;
    return admitted;
  }

  await runTasks(admit(steps), async (task) => {
    const batch = batches.get(task.id) ?? (workflowInfo().continueAsNewSuggested ? [task] : undefined);
    const caused = await (batch ? runInChild(job, batch) : performAsActivity(job, task));
    branches--;
    return admit(caused);
  });
}
