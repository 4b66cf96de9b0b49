import { AsyncLocalStorage } from "node:async_hooks";
import type { DBOSClient, GetWorkflowsInput, WorkflowStatus } from "@dbos-inc/dbos-sdk";
import type { Agent } from "../../api/agent.js";
import type { ErrorCode } from "../../api/errors.js";
import type { ToolTypes } from "../../api/events.js";
import { fromStore } from "../../stores/failures.js";
import type { SessionStore } from "../../stores/store.js";
import { propertiesOf } from "../../support/unknown.js";
import { type Engine, engineAgent, sharedStore } from "../jobs/engine-driver.js";
import { DEFAULT_QUEUE, leaseName, loadDbos, OPEN, WORKFLOW } from "./names.js";

export interface DbosOptions {
  /** For a process that does not launch DBOS itself. */
  readonly client?: DBOSClient;
  /** The queue that the workers were given. Default `agentc`. */
  readonly queue?: string;
}

type Connection = Pick<DBOSClient, "enqueue" | "listWorkflows">;

/** Inside a workflow of the host's, DBOS would record each of these calls as a step, at a place that no replay repeats. */
const outsideWorkflows = AsyncLocalStorage.snapshot();

function thisProcess(): Connection {
  const DBOS = loadDbos();
  return {
    enqueue: (options, ...args) => outsideWorkflows(() => DBOS.enqueueWorkflowWithOptions(options, ...args)),
    listWorkflows: (filter) => outsideWorkflows(() => DBOS.listWorkflows(filter)),
  };
}

function dbosEngine(dbos: Connection, queueName: string, store: SessionStore): Engine {
  const list = (filter: GetWorkflowsInput): Promise<WorkflowStatus[]> =>
    dbos.listWorkflows({ loadInput: false, loadOutput: false, ...filter });
  // A job is all the workflows whose ids start with its own.
  const openWorkflows = (jobId: string): Promise<WorkflowStatus[]> => list({ workflow_id_prefix: jobId, status: OPEN });
  return {
    async launch(launch) {
      await dbos.enqueue({ queueName, workflowName: WORKFLOW, workflowID: launch.job.id }, launch);
    },
    async status(jobId) {
      // In this order, a job that is launched between the two reads cannot pass for one that has ended.
      if ((await list({ workflowIDs: [jobId] })).length === 0) return "unknown";
      return (await openWorkflows(jobId)).length > 0 ? "running" : "ended";
    },
    async failure(jobId) {
      const failed = await list({ workflow_id_prefix: jobId, status: "ERROR", loadOutput: true });
      // DBOS keeps an error's fields, but not its class.
      const found = failed.map(({ error }) => propertiesOf(error)).find(({ name }) => name === "AgentError");
      return found && { code: found.code as ErrorCode, message: String(found.message) };
    },
    async stallReason(jobId) {
      for (const { status, applicationVersion, executorId } of await openWorkflows(jobId)) {
        if (status === "ENQUEUED") return `is waiting for a worker on the queue "${queueName}".`;
        const live = await fromStore(() => store.liveLeases([leaseName(applicationVersion, executorId)]));
        if (live.length === 0) return `has lost its worker, ${executorId}, and is waiting for another to take over.`;
      }
      return undefined;
    },
  };
}

/** The same agent, with its model and tool calls run as DBOS steps. It needs the store that the workers use. */
export function dbosAgent<Input, Output, Context, Tools extends ToolTypes>(
  agent: Agent<Input, Output, Context, Tools>,
  { client, queue = DEFAULT_QUEUE }: DbosOptions = {},
): Agent<Input, Output, Context, Tools> {
  return engineAgent(agent, dbosEngine(client ?? thisProcess(), queue, sharedStore(agent)));
}
