import type { AnyAgent } from "../../api/agent.js";
import { AgentError } from "../../api/errors.js";
import { warnOnConsole } from "../../driver/driver.js";
import { bindingsOf } from "../../effects/bindings.js";
import type { Observers, UntypedAgent } from "../../remote/remote-agent.js";
import type { SessionKey } from "../../stores/store.js";
import { withDeadline } from "../../support/async.js";
import { describeError } from "../../support/unknown.js";
import { sessionObject } from "./addresses.js";
import { Database } from "./database.js";
import { headOf, Outbox } from "./directory.js";
import { Instances } from "./instances.js";
import { type ObjectStore, objectStore } from "./object-store.js";
import { objectPlacement, type Placement, workflowPlacement } from "./placement.js";
import type { ObjectNamespace, ObjectState, WorkflowBinding } from "./platform.js";
import type { ObjectCall } from "./protocol.js";
import { performCall } from "./served-call.js";

/** Well under the 70 seconds after which Cloudflare evicts an object that nothing calls. */
const MAX_ALARM_MS = 10_000;
/** How often stuck work is tried again, since a deploy may have fixed it. */
const STUCK_RETRY_MS = 15 * 60_000;
/** How long a call's outcome is held back so that `listSessions` agrees with it, and an alarm waits for recovery. */
const MAX_WAIT_MS = 2000;

export interface SupervisorOptions {
  readonly agents: readonly AnyAgent[];
  readonly objects: ObjectNamespace;
  readonly workflow: WorkflowBinding | undefined;
}

/** Whether the work ended in time. It goes on either way. */
function endsInTime(work: Promise<unknown>): Promise<boolean> {
  return withDeadline(
    work.then(() => true),
    MAX_WAIT_MS,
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
  private readonly alarmMs: number;
  private readonly served = new Map<AnyAgent, UntypedAgent>();
  /** Whether the alarm is due within `alarmMs`. */
  private isAlarmSet = false;
  private calls = 0;

  constructor(state: ObjectState, options: SupervisorOptions) {
    this.state = state;
    this.options = options;
    this.db = new Database(state.storage);
    this.outbox = new Outbox(this.db, options.objects);
    this.store = this.withBookkeeping(objectStore(this.db));
    this.instances = options.workflow && new Instances(this.db, options.workflow, state.id.toString());
    this.placement = this.instances ? workflowPlacement(this.store, this.instances) : objectPlacement(this.store);
    const leases = options.agents.map((agent) => bindingsOf(agent).options.leaseMs ?? MAX_ALARM_MS);
    this.alarmMs = Math.min(MAX_ALARM_MS, ...leases);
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
      if (!this.outbox.isEmpty) await endsInTime(this.outbox.flush());
      if (this.isAlarmSet) await this.cleanUpIfIdle();
    }
  }

  async alarm(): Promise<void> {
    // First, since Cloudflare gives up on an alarm that keeps failing.
    this.isAlarmSet = false;
    this.ensureAlarm();
    if (this.calls === 0) await this.dropTemporarySession();
    const recovered = await endsInTime(Promise.all([this.recover(), this.outbox.flush()]));
    if ((await this.cleanUpIfIdle()) || !recovered || !this.outbox.isEmpty) return;
    // A commit made during this check sets the short alarm again, which must then stay.
    this.isAlarmSet = false;
    if (!(await this.placement.isRunning()) && !this.isAlarmSet)
      await this.state.storage.setAlarm(Date.now() + STUCK_RETRY_MS);
  }

  private serve(agent: AnyAgent): UntypedAgent {
    const served = this.served.get(agent) ?? this.placement.serve(agent);
    this.served.set(agent, served);
    return served;
  }

  /** The store, with the alarm and the outbox written before each change, so that no crash can come between. */
  private withBookkeeping(store: ObjectStore): ObjectStore {
    const changing = <Result>(
      key: SessionKey,
      changesListing: boolean,
      change: () => Promise<Result>,
    ): Promise<Result> => {
      this.ensureAlarm();
      if (!changesListing || this.isTemporary(key)) return change();
      this.outbox.add(key);
      return change().finally(() => void this.outbox.flush());
    };
    return {
      ...store,
      commit: async (key, commit) => {
        const before = headOf(this.db, key);
        const changesListing = !(commit.active && before?.active && before.status === commit.status);
        return changing(key, changesListing, () => store.commit(key, commit));
      },
      delete: async (key, idleBefore) => this.db.exists && changing(key, true, () => store.delete(key, idleBefore)),
    };
  }

  private ensureAlarm(): void {
    if (this.isAlarmSet) return;
    this.isAlarmSet = true;
    // A write that fails resets the object, so there is nothing to handle.
    void this.state.storage.setAlarm(Date.now() + this.alarmMs);
  }

  /** Whether a session only holds a run without a `sessionId`, for a Workflow to reach. Its id names another object. */
  private isTemporary(key: SessionKey): boolean {
    return sessionObject(this.options.objects, key) !== this.state.id.toString();
  }

  /** Deletes a temporary session whose caller was lost in a restart. */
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
          const sessions = (await this.placement.agentToRecover(agent, this.serve(agent))?.recover()) ?? [];
          const stuck = sessions.find(({ status, error }) => error && status !== "failed" && status !== "terminated");
          if (stuck) throw stuck.error;
        } catch (error) {
          warnOnConsole(`A run of ${name} cannot be carried on for now: ${describeError(error)}`);
        }
      }),
    );
  }

  /** Clears the alarm if nothing needs it, and frees the storage of an object that has no session left. */
  private async cleanUpIfIdle(): Promise<boolean> {
    const has = (condition: string): boolean =>
      this.db.rows(`SELECT 1 FROM agentc_sessions WHERE ${condition} LIMIT 1`).length > 0;
    if (has("active = 1") || !this.outbox.isEmpty) return false;
    this.isAlarmSet = false;
    this.placement.onIdle();
    const { storage } = this.state;
    await Promise.all([storage.deleteAlarm(), this.db.exists && !has("TRUE") && this.db.destroy()]);
    return true;
  }
}
