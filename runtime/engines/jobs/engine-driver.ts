import { agentObject } from "../../agent/agent-object.js";
import { ALL_PARTS } from "../../agent/all-parts.js";
import type { Agent, AnyAgent } from "../../api/agent.js";
import { AgentError } from "../../api/errors.js";
import type { ToolTypes } from "../../api/events.js";
import type { Failure } from "../../api/sessions.js";
import type { CommittedEvent } from "../../core/log-state.js";
import { reduce } from "../../core/reduce.js";
import { isLive, rootOf, type State } from "../../core/state.js";
import type { Changes } from "../../core/state-index.js";
import { Driver } from "../../driver/driver.js";
import type { DriverPool } from "../../driver/driver-pool.js";
import { expiredOwners, holderOf, isJob, JOB_PREFIX } from "../../driver/owners.js";
import type { Change, ChangeOptions, SessionRef } from "../../driver/replica.js";
import { managerOf } from "../../driver/session-manager.js";
import { StoreLink } from "../../driver/store-link.js";
import { AgentBindings, bindingsOf } from "../../effects/bindings.js";
import { fromStore } from "../../stores/failures.js";
import type { SessionStore } from "../../stores/store.js";
import { randomId } from "../../support/random.js";
import { describeError, errorCode, propertiesOf } from "../../support/unknown.js";
import type { Launch, Task } from "./job.js";
import { cursorAtEnd, type EventCursor, isRelaying, readEvents, resetRelay } from "./relay.js";
import { openJobs, tasksOwnedBy } from "./tasks.js";

/** What a caller's process needs from a workflow engine. */
export interface Engine {
  /** Starts a job's workflow, unless one with its id exists or has existed. */
  launch(launch: Launch): Promise<void>;
  /** `ended` covers every way to stop: success, failure, cancellation. `unknown` means that it was never started. */
  status(jobId: string): Promise<"running" | "ended" | "unknown">;
  /** The code and message of the `AgentError` that ended a job, if one did. */
  failure?(jobId: string): Promise<Failure | undefined>;
  /** What a running job is waiting for, unless that is a task in progress. It completes "The workflow x ...". */
  stallReason?(jobId: string): Promise<string | undefined>;
}

const POLL_MS = 50;
/** How long a session may stand still before the engine is asked why. */
const STALL_MS = 4_000;
const ADVICE = "A run with a sessionId is intact: resume() or recover() carries it on, and abort() ends it.";

async function fromEngine<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof AgentError) throw cause;
    throw new AgentError("engine-failed", `The engine failed: ${describeError(cause)}. ${ADVICE}`, { cause });
  }
}

/** A caller's side of a session whose effects run on an engine. It commits, launches a workflow and watches the store. */
class EngineDriver extends Driver {
  readonly hasBackgroundWork = false;
  private readonly engine: Engine;
  private readonly location: StoreLink;
  private readonly agent: string;
  private readonly temporary: boolean;
  /** How far the session's events have been emitted. Undefined until a caller's first change has been accepted. */
  private cursor: EventCursor | undefined;
  /** Jobs on their way to the store and the engine. One that a worker got before its commit would find nothing to do. */
  private readonly unlaunched = new Set<string>();
  /** The latest revision, when it was first seen, and the reasons for a stall that callers have heard of since. */
  private progress = { version: 0, at: Date.now(), reported: new Set<string>() };

  constructor(engine: Engine, pool: DriverPool, ref: SessionRef, given: StoreLink | undefined) {
    // Workers can only reach a run through the store, so one without a `sessionId` lives there until it returns.
    const location = given ?? new StoreLink(ref, managerOf(pool).store, `temporary-${randomId()}`);
    super(pool, ref, location);
    this.engine = engine;
    this.location = location;
    this.agent = ref.agent;
    this.temporary = !given;
  }

  async transact(change: Change, options?: ChangeOptions): Promise<void> {
    const id = JOB_PREFIX + randomId();
    let tasks: Task[] = [];
    const launching: Change = (tx) => {
      const wasRunning = rootOf(tx.state).status === "running";
      const cursor = cursorAtEnd(tx.state);
      try {
        change(tx);
      } finally {
        // A change that refuses may have taken over abandoned work first.
        tasks = tasksOwnedBy(tx.state, id);
      }
      this.cursor ??= cursor;
      if (!isLive(rootOf(tx.state))) return;
      if (!wasRunning) this.cursor = cursor;
      // A caller that joins a running round must not take events from one that is already listening.
      if (!wasRunning || (this.listening && !isRelaying(tx.state))) resetRelay(tx, this.listening);
    };
    this.unlaunched.add(id);
    try {
      await this.replica.transact(id, launching, options).finally(() => this.launch(id, tasks));
    } finally {
      this.unlaunched.delete(id);
    }
  }

  /** Also starts any job whose caller died between its commit and its launch. */
  async deadOwners(): Promise<string[]> {
    const ended = new Set<string>();
    for (const id of this.launchedJobs()) {
      const status = await fromEngine(() => this.engine.status(id));
      const tasks = status === "unknown" ? tasksOwnedBy(this.replica.state, id) : [];
      if (tasks.length > 0) await this.launch(id, tasks);
      else if (status !== "running") ended.add(id);
    }
    // A job that ended well has committed its last task, so only what is still pending after this read was abandoned.
    if (ended.size > 0) await this.replica.refresh();
    const abandoned = this.launchedJobs().filter((id) => ended.has(id));
    const owners = this.replica.state.index.owners();
    const dead = owners.filter((owner) => abandoned.includes(holderOf(owner)));
    return [...dead, ...(await expiredOwners(this.location.store, owners))];
  }

  /** A workflow outlives its caller, so a resume joins it. Only a round that a living process runs itself is busy. */
  isBusy(state: State, deadOwners: readonly string[]): boolean {
    const { status, owner } = rootOf(state);
    return status === "running" && !isJob(owner) && !deadOwners.includes(owner);
  }

  isMoving(state: State): boolean {
    return state.index.running.size > 0;
  }

  /** An operator may have stopped a workflow on purpose, so that is reported and not restarted. */
  async rescue(): Promise<void> {
    let owners: string[];
    try {
      owners = await this.deadOwners();
      if (owners.length === 0) return await this.reportStalls();
    } catch (error) {
      if (errorCode(error) !== "engine-failed") throw error;
      // Its workflows carry on once it is back.
      return this.warnOnce(
        `The engine cannot be reached, and the run waits: ${describeError(propertiesOf(error).cause)}`,
      );
    }
    const id = owners.filter(isJob).map(holderOf)[0];
    if (id === undefined) return this.transact((tx) => reduce(tx, { type: "adopt", owners }), { fresh: true });
    const failure = await fromEngine(async () => this.engine.failure?.(id));
    if (failure) throw new AgentError(failure.code, failure.message);
    const reasons = "it was stopped, or its worker does not reach this store";
    throw new AgentError("engine-failed", `The workflow ${id} ended before its work was done: ${reasons}. ${ADVICE}`);
  }

  /** Its calls run on workers, which outlive it. */
  async finishCalls(): Promise<void> {}

  async dispose(): Promise<void> {
    this.runner.release();
    // One that cannot be deleted now shows in `listSessions`.
    if (this.temporary) await fromStore(() => this.location.store.delete(this.location.key)).catch(() => undefined);
  }

  protected react(state: State, _events: readonly CommittedEvent[], changes: Changes): void {
    this.runner.prune(state, changes);
    const version = this.location.revision?.version ?? 0;
    if (version !== this.progress.version) this.progress = { version, at: Date.now(), reported: new Set() };
    // The log has the events of its own commits too, in their place among the workers'.
    if (this.cursor) for (const event of readEvents(state, this.cursor)) this.emit(event);
  }

  /** The jobs that have work left. */
  private launchedJobs(): string[] {
    return openJobs(this.replica.state).filter((id) => !this.unlaunched.has(id));
  }

  private async reportStalls(): Promise<void> {
    if (Date.now() - this.progress.at < STALL_MS) return;
    for (const id of this.launchedJobs()) {
      const stallReason = await fromEngine(async () => this.engine.stallReason?.(id));
      if (stallReason !== undefined) this.warnOnce(`The workflow ${id} ${stallReason}`);
    }
  }

  private warnOnce(message: string): void {
    const { reported } = this.progress;
    if (!reported.has(message)) this.emit({ type: "warning", message, agent: this.agent, path: [this.agent] });
    reported.add(message);
  }

  private async launch(id: string, tasks: readonly Task[]): Promise<void> {
    if (tasks.length === 0) return;
    const { scope, id: session } = this.location.key;
    await fromEngine(() => this.engine.launch({ job: { id, agent: this.agent, scope, session }, steps: tasks }));
  }
}

/** The store in an agent's options, without which it cannot run on an engine. */
export function sharedStore(agent: AnyAgent): SessionStore {
  const { store } = bindingsOf(agent).options;
  if (store) return store;
  const message = `${agent.definition.name} needs a store that its callers and workers share, such as postgresStore(pool).`;
  throw new AgentError("invalid-options", message);
}

/** An agent's bindings over the store that its callers and workers share. */
export function bindingsOverStore(agent: AnyAgent, store: SessionStore = sharedStore(agent)): AgentBindings {
  const bindings = bindingsOf(agent);
  if (store === bindings.options.store) return bindings;
  return new AgentBindings(agent.definition, Object.create(bindings.options, { store: { value: store } }));
}

/** The same agent, with its effects run by an engine's workers. `store` replaces the one in the agent's options. */
export function engineAgent<Input, Output, Context, Tools extends ToolTypes>(
  agent: Agent<Input, Output, Context, Tools>,
  engine: Engine,
  store?: SessionStore,
): Agent<Input, Output, Context, Tools> {
  return agentObject(
    bindingsOverStore(agent, store),
    {
      pollMs: POLL_MS,
      createDriver: (...args) => new EngineDriver(engine, ...args),
      isRunning: async (jobId) => (await engine.status(jobId)) === "running",
    },
    ALL_PARTS,
  );
}
