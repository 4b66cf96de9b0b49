import type { ErrorCode } from "../../api/errors.js";
import type { Failure } from "../../api/sessions.js";
import { retry } from "../../support/async.js";
import { describeError } from "../../support/unknown.js";
import type { Engine } from "../jobs/engine-driver.js";
import type { Launch, Task } from "../jobs/job.js";
import type { Database } from "./database.js";
import type { InstanceStatus, WorkflowBinding } from "./platform.js";

/** What a Workflow instance is started with. */
export interface InstanceParams extends Launch {
  /** The id of the Durable Object that holds the session. */
  readonly object: string;
}

interface InstanceRow {
  readonly id: string;
  readonly job: string;
  readonly launch: string;
  /** As last seen. */
  readonly status: string;
  readonly error: string | null;
}

const LOOKUP_DELAYS_MS = [100, 1000];

/** An instance's parameters hold 1 MiB, and its row here 2 MB. This leaves room for the job and the object's id. */
const MAX_TASK_BYTES = 1_000_000;

const STALL_REASONS: Record<string, string> = {
  queued: "is queued: the account may be at its limit of running instances.",
  paused: "has been paused by an operator.",
};

function isOpen({ status }: InstanceRow): boolean {
  return !["complete", "errored", "terminated"].includes(status);
}

/** Tasks in lists that each fit one instance's parameters. Nested loops of a flow can start tens of thousands at once. */
function inPayloads(tasks: readonly Task[]): Task[][] {
  const encoder = new TextEncoder();
  let current: Task[] = [];
  const payloads = [current];
  let bytes = 0;
  for (const task of tasks) {
    const size = encoder.encode(`${JSON.stringify(task)},`).length;
    if (bytes + size > MAX_TASK_BYTES) {
      current = [];
      payloads.push(current);
      bytes = 0;
    }
    current.push(task);
    bytes += size;
  }
  return payloads;
}

/** The message of a failed instance. Cloudflare keeps nothing else of an error, so it holds the code. */
export function failureText({ code, message }: Failure): string {
  return `[agentc ${code}] ${message}`;
}

/** The Workflow instances of an object's jobs. A job has several once it has more steps than one instance may take. */
export class Instances implements Engine {
  private readonly db: Database;
  private readonly workflow: WorkflowBinding;
  private readonly object: string;
  /** Those that are known to exist. After a restart each is created again, which Cloudflare ignores if it does. */
  private readonly created = new Set<string>();

  constructor(db: Database, workflow: WorkflowBinding, object: string) {
    this.db = db;
    this.workflow = workflow;
    this.object = object;
  }

  async launch({ job, steps }: Launch, id: string = job.id): Promise<void> {
    // The session was deleted meanwhile.
    if (!this.db.exists) return;
    const stored = (): InstanceRow[] =>
      this.db.rows("SELECT * FROM agentc_instances WHERE id = ? OR instr(id, ?) = 1", id, `${id}_`);
    // A repeat may divide its tasks differently, and two instances must never hold one.
    if (stored().length === 0) {
      this.db.transaction("write", () => {
        for (const [index, part] of inPayloads(steps).entries()) {
          const values = [index === 0 ? id : `${id}_${index}`, job.id, JSON.stringify({ job, steps: part })];
          this.db.run("INSERT INTO agentc_instances VALUES (?, ?, ?, 'unknown', NULL)", ...values);
        }
      });
    }
    for (const row of stored()) await this.create(row.id, row.launch);
  }

  async status(jobId: string): Promise<"running" | "ended" | "unknown"> {
    // The rows are read again each time, since an instance may start another just before it ends.
    for (;;) {
      const rows = this.rowsOf(jobId);
      const open = rows.find(isOpen);
      if (!open) return rows.length > 0 ? "ended" : "unknown";
      await this.create(open.id, open.launch);
      const { status, error } = await this.lookUp(open.id);
      if (status !== open.status && this.db.exists) {
        const sql = "UPDATE agentc_instances SET status = ?, error = ? WHERE id = ?";
        this.db.run(sql, status, error?.message ?? null, open.id);
      }
      if (isOpen({ ...open, status })) return "running";
    }
  }

  async failure(jobId: string): Promise<Failure | undefined> {
    const failed = this.rowsOf(jobId).find(({ status }) => status === "errored");
    if (!failed) return undefined;
    const [, code, message] = failed.error?.match(/\[agentc ([a-z-]+)\] (.*)/s) ?? [];
    if (message) return { code: code as ErrorCode, message };
    const advice = "The session is intact: resume() or recover() carries it on, and abort() ends it.";
    return { code: "engine-failed", message: `The workflow ${failed.id} failed (${failed.error}). ${advice}` };
  }

  async stallReason(jobId: string): Promise<string | undefined> {
    return STALL_REASONS[this.rowsOf(jobId).find(isOpen)?.status ?? ""];
  }

  /** Also creates any instance whose launch was cut short. */
  async isAnyRunning(): Promise<boolean> {
    const open = this.db.rows<InstanceRow>("SELECT * FROM agentc_instances").filter(isOpen);
    for (const { id, launch } of open) await this.create(id, launch);
    const jobs = [...new Set(open.map(({ job }) => job))];
    return (await Promise.all(jobs.map((job) => this.status(job)))).includes("running");
  }

  /** For when no session has work in flight. */
  forget(): void {
    if (this.db.exists) this.db.run("DELETE FROM agentc_instances");
    this.created.clear();
  }

  private rowsOf(jobId: string): InstanceRow[] {
    return this.db.rows("SELECT * FROM agentc_instances WHERE job = ?", jobId);
  }

  private async create(id: string, launch: string): Promise<void> {
    if (this.created.has(id)) return;
    const params: InstanceParams = { ...JSON.parse(launch), object: this.object };
    // Unlike `create`, it skips an id that is in use.
    await this.workflow.createBatch([{ id, params }]);
    this.created.add(id);
  }

  /** An instance that Cloudflare still does not know after a few tries has passed its retention period. */
  private async lookUp(id: string): Promise<InstanceStatus> {
    try {
      const status = async (): Promise<InstanceStatus> => (await this.workflow.get(id)).status();
      return await retry(status, (_, attempt) => LOOKUP_DELAYS_MS[attempt - 1]);
    } catch (error) {
      if (describeError(error).includes("not_found")) return { status: "terminated" };
      throw error;
    }
  }
}
