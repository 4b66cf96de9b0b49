import type { Job, Task } from "../jobs/job.js";

// These are in every workflow's history, so a change to one breaks the workflows that are open during a deploy.

export const WORKFLOW = "agentcJob";

export const ACTIVITIES = { model: "agentcModel", tool: "agentcTool", hook: "agentcHook", wait: "agentcWait" } as const;

/** The type of the failure that carries an `AgentError`. Its one detail is the error's code. */
export const AGENT_ERROR = "AgentError";

export type Activity = (job: Job, task: Task) => Promise<Task[]>;

export type Activities = Record<(typeof ACTIVITIES)[Task["kind"]], Activity>;
