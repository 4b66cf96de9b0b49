import { describeError } from "../../errors.js";
import { sleep } from "../../timing.js";
import type { Engine } from "../engine-run.js";
import type { Launch } from "../job.js";
import type { Database } from "./database.js";
import type { WorkflowBinding } from "./platform.js";

/** What a Workflow instance is started with. */
export interface InstanceParams extends Launch {
  /** The id of the Durable Object that holds the session. */
  readonly object: string;
}

interface InstanceRow {
  readonly id: string;
  readonly launch: string;
  readonly ended: number;
}

const ENDED = ["complete", "errored", "terminated"];
const LOOKUP_DELAYS_MS = [100, 1000];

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

  async launch(launch: Launch, id: string = launch.job.id): Promise<void> {
    // The session was deleted meanwhile.
    if (!this.db.exists) return;
    const json = JSON.stringify(launch);
    this.db.run("INSERT OR IGNORE INTO agentc_instances VALUES (?, ?, ?, 0)", id, launch.job.id, json);
    await this.create(id, json);
  }

  async status(jobId: string): Promise<"running" | "ended" | "unknown"> {
    // Read anew after each look, since an instance may start another just before it ends.
    for (;;) {
      const rows = this.db.rows<InstanceRow>("SELECT * FROM agentc_instances WHERE job = ?", jobId);
      const open = rows.find(({ ended }) => !ended);
      if (!open) return rows.length > 0 ? "ended" : "unknown";
      await this.create(open.id, open.launch);
      if (!(await this.hasEnded(open.id))) return "running";
      if (this.db.exists) this.db.run("UPDATE agentc_instances SET ended = 1 WHERE id = ?", open.id);
    }
  }

  /** Also creates any instance whose launch was cut short. */
  async isAnyRunning(): Promise<boolean> {
    const jobs = this.db.rows<{ job: string }>("SELECT DISTINCT job FROM agentc_instances WHERE ended = 0");
    return (await Promise.all(jobs.map(({ job }) => this.status(job)))).includes("running");
  }

  /** For when no session has work in flight. */
  forget(): void {
    if (this.db.exists) this.db.run("DELETE FROM agentc_instances");
    this.created.clear();
  }

  private async create(id: string, launch: string): Promise<void> {
    if (this.created.has(id)) return;
    const params: InstanceParams = { ...JSON.parse(launch), object: this.object };
    // Unlike `create`, it skips an id that is in use.
    await this.workflow.createBatch([{ id, params }]);
    this.created.add(id);
  }

  private async hasEnded(id: string): Promise<boolean> {
    for (let attempt = 0; ; attempt++) {
      try {
        const instance = await this.workflow.get(id);
        return ENDED.includes((await instance.status()).status);
      } catch (error) {
        const delay = LOOKUP_DELAYS_MS[attempt];
        if (delay !== undefined) await sleep(delay);
        else if (describeError(error).includes("not_found")) return true;
        else throw error;
      }
    }
  }
}
