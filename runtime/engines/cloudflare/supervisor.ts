import type { AnyAgent } from "../../api/agent.js";
import { AgentError } from "../../api/errors.js";
import { warnOnConsole } from "../../driver/driver.js";
import { bindingsOf } from "../../effects/bindings.js";
import type { Observers } from "../../remote/remote-agent.js";
import type { SessionKey } from "../../stores/store.js";
import { withDeadline } from "../../support/async.js";
import { describeError } from "../../support/unknown.js";
import { sessionObject } from "./addresses.js";
import { Database } from "./database.js";
import { headOf, Outbox } from "./directory.js";
import { Instances } from "./instances.js";
import { type ObjectStore, objectStore } from "./object-store.js";
import { objectPlacement, type Placement, type ServedAgent, workflowPlacement } from "./placement.js";
import type { ObjectNamespace, ObjectState, WorkflowBinding } from "./platform.js";
import type { ObjectCall } from "./protocol.js";
import { performCall } from "./served-call.js";

/** Well under the 70 seconds after which Cloudflare evicts an object that nothing calls. */
const LONGEST_BEAT_MS = 10_000;
/** How often work that cannot move is looked at again, since a deploy may have mended it. */
const STUCK_MS = 15 * 60_000;
/** How long a call's outcome is held back so that `listSessions` agrees with it, and an alarm waits for recovery. */
const PATIENCE_MS = 2000;

export interface SupervisorOptions {
  readonly agents: readonly AnyAgent[];
  readonly objects: ObjectNamespace;
  readonly workflow: WorkflowBinding | undefined;
}

/** Whether the work ended in time. It goes on either way. */
function endsSoon(work: Promise<unknown>): Promise<boolean> {
  return withDeadline(
    work.then(() => true),
    PATIENCE_MS,
    () => false,
  );
}

/** Runs one object's sessions. An alarm is set while one has work in flight or a listing is unsent. */
export class SessionSupervisor {
  readonly db: Database;
  readonly store: ObjectStore;
  readonly instances: Instances | undefined;
  private readonly state: ObjectState;
  private readonly options: SupervisorOptions;
  private readonly outbox: Outbox;
  private readonly placement: Placement;
  private readonly beatMs: number;
  private readonly served = new Map<AnyAgent, ServedAgent>();
  /** Whether the alarm is due within a beat. */
  private beating = false;
  private calls = 0;

  constructor(state: ObjectState, options: SupervisorOptions) {
    this.state = state;
    this.options = options;
    this.db = new Database(state.storage);
    this.outbox = new Outbox(this.db, options.objects);
    this.store = this.watched(objectStore(this.db));
    this.instances = options.workflow && new Instances(this.db, options.workflow, state.id.toString());
    this.placement = this.instances ? workflowPlacement(this.store, this.instances) : objectPlacement(this.store);
    const leases = options.agents.map((agent) => bindingsOf(agent).options.leaseMs ?? LONGEST_BEAT_MS);
    this.beatMs = Math.min(LONGEST_BEAT_MS, ...leases);
  }

  async call(call: ObjectCall, observers: Observers): Promise<unknown> {
    const agent = this.options.agents.find(({ definition }) => definition.name === call.agent);
    if (!agent) throw new AgentError("invalid-options", `This Durable Object has no agent called ${call.agent}.`);
    this.calls++;
    try {
      const key = { scope: call.options.scope ?? "", id: call.subject as string };
      if (call.idleBefore !== undefined) return await this.store.delete(key, call.idleBefore);
      return await performCall(this.serve(agent), call, observers);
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
    if (!(await this.placement.isMoving()) && !this.beating) await this.state.storage.setAlarm(Date.now() + STUCK_MS);
  }

  private serve(agent: AnyAgent): ServedAgent {
    const served = this.served.get(agent) ?? this.placement.serve(agent);
    this.served.set(agent, served);
    return served;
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
      delete: async (key, idleBefore) => this.db.exists && changing(key, true, () => store.delete(key, idleBefore)),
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
    return sessionObject(this.options.objects, key) !== this.state.id.toString();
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
          const agent = this.options.agents.find(({ definition }) => definition.name === name);
          if (!agent) throw new Error("This Durable Object no longer has the agent.");
          const sessions = (await this.placement.rescuer(agent, this.serve(agent))?.recover()) ?? [];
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
    this.placement.rest();
    const { storage } = this.state;
    await Promise.all([storage.deleteAlarm(), this.db.exists && !has("TRUE") && this.db.destroy()]);
    return true;
  }
}
