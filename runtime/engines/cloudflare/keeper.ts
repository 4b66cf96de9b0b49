import type { AnyAgent } from "../../api/agent.js";
import { treeOf } from "../../binding/tree.js";
import { AgentError, describeError } from "../../errors.js";
import { warnOnConsole } from "../../host/run.js";
import type { SessionKey } from "../../stores/store.js";
import { sleep } from "../../timing.js";
import { sessionObject } from "./addresses.js";
import { Database } from "./database.js";
import { headOf, Outbox } from "./directory.js";
import { type Driver, type HostedAgent, objectDriver, workflowDriver } from "./drivers.js";
import { Instances } from "./instances.js";
import { type ObjectStore, objectStore } from "./object-store.js";
import type { ObjectNamespace, ObjectState, WorkflowBinding } from "./platform.js";
import type { Call } from "./protocol.js";
import { type Observers, performCall } from "./served-call.js";

/** Well under the 70 seconds after which Cloudflare evicts an object that nothing calls. */
const LONGEST_BEAT_MS = 10_000;
/** How often work that cannot move is looked at again, since a deploy may have mended it. */
const STUCK_MS = 15 * 60_000;
/** How long a call's outcome is held back so that `listSessions` agrees with it, and an alarm waits for recovery. */
const PATIENCE_MS = 2000;

export interface Setup {
  readonly agents: readonly AnyAgent[];
  readonly objects: ObjectNamespace;
  readonly workflow: WorkflowBinding | undefined;
}

/** Whether the work ended in time. It goes on either way. */
async function endsSoon(work: Promise<unknown>): Promise<boolean> {
  const ended = new AbortController();
  await Promise.race([work.finally(() => ended.abort()), sleep(PATIENCE_MS, ended.signal)]);
  return ended.signal.aborted;
}

/** Runs one object's sessions. An alarm is set for as long as any has work in flight or a listing is unsent. */
export class Keeper {
  readonly db: Database;
  readonly store: ObjectStore;
  readonly instances: Instances | undefined;
  private readonly state: ObjectState;
  private readonly setup: Setup;
  private readonly outbox: Outbox;
  private readonly driver: Driver;
  private readonly beatMs: number;
  private readonly hosted = new Map<AnyAgent, HostedAgent>();
  /** Whether the alarm is due within a beat. */
  private beating = false;
  private calls = 0;

  constructor(state: ObjectState, setup: Setup) {
    this.state = state;
    this.setup = setup;
    this.db = new Database(state.storage);
    this.outbox = new Outbox(this.db, setup.objects);
    this.store = this.watched(objectStore(this.db));
    this.instances = setup.workflow && new Instances(this.db, setup.workflow, state.id.toString());
    this.driver = this.instances ? workflowDriver(this.store, this.instances) : objectDriver(this.store);
    const leases = setup.agents.map((agent) => treeOf(agent).options.leaseMs ?? LONGEST_BEAT_MS);
    this.beatMs = Math.min(LONGEST_BEAT_MS, ...leases);
  }

  async call(call: Call, observers: Observers): Promise<unknown> {
    const agent = this.setup.agents.find(({ definition }) => definition.name === call.agent);
    if (!agent) throw new AgentError("invalid-options", `This Durable Object has no agent called ${call.agent}.`);
    this.calls++;
    try {
      return await performCall(this.host(agent), call, observers);
    } finally {
      this.calls--;
      if (!this.outbox.isEmpty) await endsSoon(this.outbox.flush());
      if (this.beating) await this.restIfDone();
    }
  }

  async alarm(): Promise<void> {
    // First, since Cloudflare gives up on an alarm that keeps failing.
    this.beating = false;
    this.beat();
    if (this.calls === 0) await this.dropTemporarySession();
    const recovered = await endsSoon(Promise.all([this.recover(), this.outbox.flush()]));
    if ((await this.restIfDone()) || !recovered || !this.outbox.isEmpty) return;
    // A commit during the look sets the alarm again, and wins.
    this.beating = false;
    if (!(await this.driver.isMoving()) && !this.beating) await this.state.storage.setAlarm(Date.now() + STUCK_MS);
  }

  private host(agent: AnyAgent): HostedAgent {
    const hosted = this.hosted.get(agent) ?? this.driver.host(agent);
    this.hosted.set(agent, hosted);
    return hosted;
  }

  /** The store, with the alarm and the outbox written before each change, so that no crash can come between. */
  private watched(store: ObjectStore): ObjectStore {
    const changing = <Result>(key: SessionKey, isNews: boolean, change: () => Promise<Result>): Promise<Result> => {
      this.beat();
      if (!isNews || this.isTemporary(key)) return change();
      this.outbox.add(key);
      return change().finally(() => void this.outbox.flush());
    };
    return {
      ...store,
      commit: async (key, commit) => {
        const before = headOf(this.db, key);
        const isNews = !(commit.active && before?.active && before.status === commit.status);
        return changing(key, isNews, () => store.commit(key, commit));
      },
      delete: async (key) => this.db.exists && changing(key, true, () => store.delete(key)),
    };
  }

  private beat(): void {
    if (this.beating) return;
    this.beating = true;
    // A write that fails resets the object, so there is nothing to handle.
    void this.state.storage.setAlarm(Date.now() + this.beatMs);
  }

  /** A Workflow can only reach a stored run, so one without a `sessionId` has a session where no id leads. */
  private isTemporary(key: SessionKey): boolean {
    return sessionObject(this.setup.objects, key) !== this.state.id.toString();
  }

  /** Its caller was lost in a restart. */
  private async dropTemporarySession(): Promise<void> {
    const [key] = this.db.rows<SessionKey>("SELECT scope, id FROM agentc_sessions LIMIT 1");
    if (key && this.isTemporary(key)) await this.store.delete(key);
  }

  private async recover(): Promise<void> {
    const active = this.db.rows<{ agent: string }>("SELECT DISTINCT agent FROM agentc_sessions WHERE active = 1");
    await Promise.all(
      active.map(async ({ agent: name }) => {
        try {
          const agent = this.setup.agents.find(({ definition }) => definition.name === name);
          if (!agent) throw new Error("This Durable Object no longer has the agent.");
          const sessions = (await this.driver.rescuer(agent, this.host(agent))?.recover()) ?? [];
          const stuck = sessions.find(({ status, error }) => error && status !== "failed" && status !== "terminated");
          if (stuck) throw stuck.error;
        } catch (error) {
          warnOnConsole(`A run of ${name} cannot be carried on for now: ${describeError(error)}`);
        }
      }),
    );
  }

  /** Clears the alarm if nothing needs it, and frees the storage of an object that has no session left. */
  private async restIfDone(): Promise<boolean> {
    const has = (condition: string): boolean =>
      this.db.rows(`SELECT 1 FROM agentc_sessions WHERE ${condition} LIMIT 1`).length > 0;
    if (has("active = 1") || !this.outbox.isEmpty) return false;
    this.beating = false;
    this.driver.rest();
    const { storage } = this.state;
    await Promise.all([storage.deleteAlarm(), this.db.exists && !has("TRUE") && this.db.destroy()]);
    return true;
  }
}
