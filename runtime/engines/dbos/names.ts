import type { WorkflowStatusString } from "@dbos-inc/dbos-sdk";
import { requirePeer } from "../jobs/peer-package.js";

export type Dbos = typeof import("@dbos-inc/dbos-sdk").DBOS;

export const WORKFLOW = "agentcJob";

export const DEFAULT_QUEUE = "agentc";

/** The statuses of a workflow that has not ended. */
export const OPEN: WorkflowStatusString[] = ["PENDING", "ENQUEUED"];

export function loadDbos(): Dbos {
  return requirePeer<{ DBOS: Dbos }>("@dbos-inc/dbos-sdk").DBOS;
}

/** The lease that shows that some worker of an application version is alive; or one executor of it. */
export function leaseName(version: string | undefined, executor?: string): string {
  return `dbos:${JSON.stringify([version, executor])}`;
}
