import type { Client, WorkflowExecutionDescription } from "@temporalio/client";
import type { Agent } from "../../api/agent.js";
import { AgentError, type ErrorCode } from "../../api/errors.js";
import type { ToolTypes } from "../../api/events.js";
import type { Failure } from "../../api/sessions.js";
import { propertiesOf } from "../../support/unknown.js";
import { type Engine, engineAgent } from "../jobs/engine-driver.js";
import { AGENT_ERROR, WORKFLOW } from "./names.js";

export interface TemporalOptions {
  readonly client: Client;
  /** The queue that the workers poll. */
  readonly taskQueue: string;
}

/** The value of `SCHEDULED` in Temporal's states of a pending activity and of a pending workflow task. */
const SCHEDULED = 1;

// Errors are told by name, since the client may come from another copy of the SDK than this file would load.

async function describe(client: Client, workflowId: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(workflowId).describe();
  } catch (error) {
    if (propertiesOf(error).name === "WorkflowNotFoundError") return undefined;
    throw error;
  }
}

/** The `AgentError` among the causes of a workflow's failure. */
function agentFailure(error: unknown): Failure | undefined {
  const { type, details, message, cause } = propertiesOf(error);
  if (type === AGENT_ERROR) return { code: (details as [ErrorCode])[0], message: String(message) };
  return cause ? agentFailure(cause) : undefined;
}

async function stallReason(options: TemporalOptions, workflowId: string): Promise<string | undefined> {
  const { raw } = (await describe(options.client, workflowId)) ?? {};
  const task = raw?.pendingWorkflowTask;
  if (task && Number(task.attempt) > 1) {
    return `keeps failing to run. Check that the workflows of each worker on "${options.taskQueue}" export ${WORKFLOW}.`;
  }
  const waiting = raw?.pendingActivities?.find(({ state }) => state === SCHEDULED);
  if (waiting?.lastFailure) return `is waiting to try a step again, after: ${waiting.lastFailure.message}`;
  if (waiting || task?.state === SCHEDULED) return `is waiting for a worker on the task queue "${options.taskQueue}".`;
  for (const child of raw?.pendingChildren ?? []) {
    const found = await stallReason(options, String(child.workflowId));
    if (found) return found;
  }
  return undefined;
}

function temporalEngine(options: TemporalOptions): Engine {
  const { client, taskQueue } = options;
  return {
    async launch(launch) {
      try {
        await client.workflow.start(WORKFLOW, {
          taskQueue,
          workflowId: launch.job.id,
          workflowIdReusePolicy: "REJECT_DUPLICATE",
          args: [launch],
          staticSummary: launch.job.agent,
        });
      } catch (error) {
        if (propertiesOf(error).name !== "WorkflowExecutionAlreadyStartedError") throw error;
      }
    },
    async status(jobId) {
      const description = await describe(client, jobId);
      if (!description) return "unknown";
      return description.closeTime ? "ended" : "running";
    },
    failure: (jobId) =>
      client.workflow
        .getHandle(jobId)
        .result()
        .then(() => undefined, agentFailure),
    stallReason: (jobId) => stallReason(options, jobId),
  };
}

/** The same agent, with its model and tool calls run as activities. It needs the store that the workers use. */
export function temporalAgent<Input, Output, Context, Tools extends ToolTypes>(
  agent: Agent<Input, Output, Context, Tools>,
  options: TemporalOptions,
): Agent<Input, Output, Context, Tools> {
  if (!options?.client?.workflow || !options.taskQueue) {
    const message = 'temporalAgent needs { client, taskQueue }, where client is a Client from "@temporalio/client".';
    throw new AgentError("invalid-options", message);
  }
  return engineAgent(agent, temporalEngine(options));
}
