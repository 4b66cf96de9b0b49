import type { WorkflowStatus } from "@dbos-inc/dbos-sdk";
import type { SessionStore } from "../../stores/store.js";
import type { Launch, Task } from "../jobs/job.js";
import { type Dbos, leaseName, OPEN, WORKFLOW } from "./names.js";

/**
 * DBOS recovers a workflow only on the executor and the application version that began it, and gives new ones only to
 * the latest version. So after a deploy or a rollback, some would wait for ever. Any release can perform a task, since
 * the session is in the store: a living worker starts a successor where such a workflow had got to.
 */
export class Orphans {
  private readonly DBOS: Dbos;
  /** By the name of the agent. */
  private readonly stores: ReadonlyMap<string, SessionStore>;
  private readonly start: (workflowID: string, launch: Launch) => Promise<unknown>;
  /** The ids that had no worker at the last check. It takes two checks, since leases lag after a start or an outage. */
  private suspects = new Set<string>();

  constructor(DBOS: Dbos, stores: Orphans["stores"], start: Orphans["start"]) {
    this.DBOS = DBOS;
    this.stores = stores;
    this.start = start;
  }

  /** Takes over each workflow that had no living worker at this check and at the one before. */
  async adopt(): Promise<void> {
    const earlier = this.suspects;
    this.suspects = new Set();
    const orphans = await this.find();
    this.suspects = new Set(orphans.map(({ workflowID }) => workflowID));
    for (const orphan of orphans) if (earlier.has(orphan.workflowID)) await this.takeOver(orphan);
  }

  private async find(): Promise<WorkflowStatus[]> {
    const open = await this.DBOS.listWorkflows({ workflowName: WORKFLOW, status: OPEN, loadOutput: false });
    if (open.length === 0) return [];
    const { versionName: latest } = await this.DBOS.getLatestApplicationVersion();
    const leaseOf = ({ status, applicationVersion, executorId }: WorkflowStatus): string =>
      leaseName(applicationVersion ?? latest, status === "PENDING" ? executorId : undefined);
    const orphans: WorkflowStatus[] = [];
    for (const store of new Set(this.stores.values())) {
      const own = open.filter((workflow) => this.stores.get(launchOf(workflow).job.agent) === store);
      const live = await store.liveLeases([...new Set(own.map(leaseOf))]);
      orphans.push(...own.filter((workflow) => !live.includes(leaseOf(workflow))));
    }
    return orphans;
  }

  private async takeOver(orphan: WorkflowStatus): Promise<void> {
    const { workflowID } = orphan;
    const { job, steps } = launchOf(orphan);
    const last = (await this.DBOS.listWorkflowSteps(workflowID))?.findLast(({ output }) => Array.isArray(output));
    this.DBOS.logger.warn(`agentc: taking over the workflow ${workflowID}, which no living worker would run.`);
    // Rival workers pick the same id, so one successor runs. It starts first, so that the job never looks ended.
    await this.start(`${workflowID}+`, { job, steps: (last?.output as Task[] | undefined) ?? steps });
    await this.DBOS.cancelWorkflow(workflowID);
  }
}

function launchOf({ input }: WorkflowStatus): Launch {
  return input?.[0] as Launch;
}
