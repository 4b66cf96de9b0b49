import type { Agent, AnyAgent } from "../api/agent.js";
import { Tree, treeOf } from "../binding/tree.js";
import { pending, runningThreads } from "../core/pending.js";
import { isLive, rootOf, type State } from "../core/state.js";
import { isJob, JOB_PREFIX } from "../core/transition.js";
import { AgentError, describeError } from "../errors.js";
import { agentObject } from "../host/agent-object.js";
import type { Host } from "../host/host.js";
import { expiredOwners } from "../host/local-run.js";
import { type Change, type ChangeOptions, fromStore, type Home, randomId, type Target } from "../host/replica.js";
import { Run } from "../host/run.js";
import type { SessionStore } from "../stores/store.js";
import type { Launch, Step } from "./job.js";
import { isRelaying, relayedSince, resetRelay } from "./relay.js";
import { jobIdOf, stepsOwnedBy } from "./steps.js";

/** What a caller's process needs from a workflow engine. */
export interface Engine {
  /** Starts a job's workflow, unless one with its id exists or has existed. */
  launch(launch: Launch): Promise<void>;
  /** `ended` covers every way to stop: success, failure, cancellation. `unknown` means that it was never started. */
  status(jobId: string): Promise<"running" | "ended" | "unknown">;
}

const POLL_MS = 50;

async function fromEngine<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof AgentError) throw cause;
    const advice = "The session is intact: resume() or recover() carries it on.";
    throw new AgentError("engine-failed", `The engine failed: ${describeError(cause)}. ${advice}`, { cause });
  }
}

/** A caller's side of a session whose effects run on an engine. It commits, launches a workflow and watches the store. */
class EngineRun extends Run {
  readonly hasBackgroundWork = false;
  private readonly engine: Engine;
  private readonly home: Home;
  private readonly agent: string;
  private readonly temporary: boolean;
  /** The next relayed events to pass on, once a caller has been let in. */
  private cursor: number | undefined;

  constructor(engine: Engine, host: Host, target: Target, given: Home | undefined) {
    // Workers can only reach a run through the store, so one without a `sessionId` lives there until it returns.
    const home = given ?? { store: host.store, key: { scope: target.scope, id: `temporary-${randomId()}` } };
    super(host, target, home);
    this.engine = engine;
    this.home = home;
    this.agent = target.agent;
    this.temporary = !given;
  }

  async transact(change: Change, options?: ChangeOptions): Promise<void> {
    const id = JOB_PREFIX + randomId();
    let steps: Step[] = [];
    const launching: Change = (tx) => {
      const wasRunning = rootOf(tx.state).status === "running";
      change(tx);
      steps = stepsOwnedBy(tx.state, id);
      if (!isLive(rootOf(tx.state))) return;
      // A caller that joins a running round must not take events from one that is already listening.
      if (!wasRunning || (this.listening && !isRelaying(tx.state))) resetRelay(tx, this.listening);
      if (!wasRunning || this.cursor === undefined) this.cursor = tx.state.session.totals.relay?.to ?? 0;
    };
    await this.replica.transact(id, launching, options);
    if (steps.length > 0) await this.launch(id, steps);
  }

  /** Also starts any job whose caller died between its commit and its launch. */
  async deadOwners(): Promise<string[]> {
    const owners = [...new Set(pending(this.replica.state).map((effect) => effect.owner))].filter(isJob);
    const ended = new Set<string>();
    for (const id of new Set(owners.map(jobIdOf))) {
      const status = await fromEngine(() => this.engine.status(id));
      const steps = status === "unknown" ? stepsOwnedBy(this.replica.state, id) : [];
      if (steps.length > 0) await this.launch(id, steps);
      else if (status !== "running") ended.add(id);
    }
    // A job that ended well has committed its last step, so only what is still pending after this read was abandoned.
    if (ended.size > 0) await this.replica.refresh();
    const { state } = this.replica;
    const abandoned = pending(state).flatMap(({ owner }) => (ended.has(jobIdOf(owner)) ? [owner] : []));
    return [...new Set(abandoned), ...(await expiredOwners(this.home.store, state))];
  }

  /** A workflow outlives its caller, so a resume joins it. Only a round that a living process runs itself is busy. */
  isBusy(state: State, deadOwners: readonly string[]): boolean {
    const { status, owner } = rootOf(state);
    return status === "running" && !isJob(owner) && !deadOwners.includes(owner);
  }

  isMoving(state: State): boolean {
    return runningThreads(state).length > 0;
  }

  /** An operator may have stopped the workflow on purpose, so it is reported and not restarted. */
  async rescue(): Promise<void> {
    const [owner] = await this.deadOwners();
    if (owner === undefined) return;
    const advice = "The session is intact: resume() or recover() carries it on, and abort() ends it.";
    throw new AgentError("engine-failed", `The workflow ${jobIdOf(owner)} ended before its work was done. ${advice}`);
  }

  async dispose(): Promise<void> {
    this.runner.prune(undefined);
    // One that cannot be deleted now shows in `listSessions`.
    if (this.temporary) await fromStore(() => this.home.store.delete(this.home.key)).catch(() => undefined);
  }

  protected react(state: State): void {
    this.runner.prune(state);
    if (this.cursor === undefined) return;
    const { events, next } = relayedSince(state, this.cursor);
    this.cursor = next;
    for (const event of events) this.emit(event);
  }

  private launch(id: string, steps: readonly Step[]): Promise<void> {
    const { scope, id: session } = this.home.key;
    return fromEngine(() => this.engine.launch({ job: { id, agent: this.agent, scope, session }, steps }));
  }
}

/** An agent's tree over the store that its callers and workers share. */
export function treeOverStore(agent: AnyAgent, store: SessionStore | undefined): Tree {
  const { root, options } = treeOf(agent);
  if (store) return new Tree(root.definition, Object.create(options, { store: { value: store } }));
  if (options.store) return root.tree;
  const message = `${root.definition.name} needs a store that its callers and workers share, such as postgresStore(pool).`;
  throw new AgentError("invalid-options", message);
}

/** The same agent, with its effects run by an engine's workers. `store` replaces the one in the agent's options. */
export function engineAgent<Input, Output, Context>(
  agent: Agent<Input, Output, Context>,
  engine: Engine,
  store?: SessionStore,
): Agent<Input, Output, Context> {
  return agentObject(treeOverStore(agent, store), {
    pollMs: POLL_MS,
    createRun: (host, target, home) => new EngineRun(engine, host, target, home),
  });
}
