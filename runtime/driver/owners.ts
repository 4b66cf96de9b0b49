// Who owns work: a process, which holds a lease, or a job on an engine.

import type { Transaction } from "../core/transaction.js";
import { fromStore } from "../stores/failures.js";
import type { SessionStore } from "../stores/store.js";

/** Starts the ids of jobs. */
export const JOB_PREFIX = "job-";

/** The record that lists a session's lease holders and jobs, so that recovery need not read a session to skip it. */
export const OWNERS_RECORD = "session/owners";

export function isJob(owner: string): boolean {
  return owner.startsWith(JOB_PREFIX);
}

/** The process or job behind an owner. One task of a job is `<job>/<task>`. */
export function holderOf(owner: string): string {
  return owner.replace(/\/.*/, "");
}

/** Brings the record of owners up to date. */
export function recordOwners(tx: Transaction): void {
  const holders = [...new Set(tx.state.index.owners().map(holderOf))].sort();
  if (holders.join() !== (tx.state.session.owners ?? []).join()) tx.putSession("owners", holders);
}

/** The processes among these owners whose lease has run out. A job has no lease: its engine knows whether it lives. */
export async function expiredOwners(store: SessionStore, owners: readonly string[]): Promise<string[]> {
  const processes = owners.filter((owner) => !isJob(owner));
  const live = new Set(processes.length > 0 ? await fromStore(() => store.liveLeases(processes)) : []);
  return processes.filter((owner) => !live.has(owner));
}
