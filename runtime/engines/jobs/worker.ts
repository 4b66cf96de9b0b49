import { checkRunnable } from "../../agent/checks.js";
import { checkThread } from "../../agent/compatibility.js";
import type { AnyAgent } from "../../api/agent.js";
import { AgentError } from "../../api/errors.js";
import type { AgentEvent } from "../../api/events.js";
import type { Effect, Input, Outcome } from "../../core/inputs.js";
import { locate, pending } from "../../core/pending.js";
import { reduce } from "../../core/reduce.js";
import { warnOnConsole } from "../../driver/driver.js";
import { type Change, Replica } from "../../driver/replica.js";
import type { AgentBindings } from "../../effects/bindings.js";
import { Runner } from "../../effects/runner.js";
import type { SessionStore } from "../../stores/store.js";
import { sleep } from "../../support/async.js";
import { copy } from "../../support/json.js";
import { describeError } from "../../support/unknown.js";
import { bindingsOverStore } from "./engine-driver.js";
import type { Job, Task } from "./job.js";
import { isRelaying, relayEvents } from "./relay.js";
import { jobIdOf, taskOwner, tasksOwnedBy } from "./tasks.js";

/** How often a running step sends its deltas and looks whether it is still wanted. */
const WATCH_MS = 100;
/** How many idle jobs a worker keeps in memory, so that their next step reads only what is new. */
const KEPT_JOBS = 200;

/** One job's view of its session, on one worker. */
class JobSession {
  readonly replica: Replica;
  readonly runner: Runner;
  /** The steps that are using it. */
  users = 0;
  private readonly inFlight = new Map<AbortController, Effect>();
  /** Outcomes that the store has not taken yet, by step. A retry on this worker commits them, and calls nothing. */
  private readonly unsaved = new Map<string, Outcome>();
  private readonly unsent: AgentEvent[] = [];

  constructor(tree: AgentBindings, store: SessionStore, { agent, scope, session }: Job) {
    this.runner = new Runner(tree, this);
    this.replica = new Replica({ agent, scope, sessionId: session }, { store, key: { scope, id: session } }, () => {
      const { state } = this.replica;
      for (const [controller, effect] of this.inFlight) {
        if (!locate(state, effect)) controller.abort(new AgentError("aborted", "The run no longer needs this call."));
      }
      this.runner.prune(state);
    });
  }

  get listening(): boolean {
    return isRelaying(this.replica.state);
  }

  emit(event: AgentEvent): void {
    if (this.listening) this.unsent.push(copy(event));
    else if (event.type === "warning") warnOnConsole(event.message);
  }

  async perform(job: Job, step: Task, shutdown: AbortSignal | undefined): Promise<Task[]> {
    const owner = taskOwner(job, step);
    await this.replica.refresh();
    const effect = pending(this.replica.state).find(({ id, owner }) => id === step.id && jobIdOf(owner) === job.id);
    const outcome = effect && (this.unsaved.get(step.id) ?? (await this.whileWanted(owner, effect, shutdown)));
    if (outcome) this.unsaved.set(step.id, outcome);
    else shutdown?.throwIfAborted();
    // On a retry whose first attempt had committed, there is no outcome, and the same steps are still owed.
    const caused = await this.commit(owner, effect && outcome && { type: "outcome", effect, outcome });
    this.unsaved.delete(step.id);
    return caused;
  }

  /** Resolves to nothing as soon as the effect is no longer wanted, even if it ignores its signal. */
  private async whileWanted(owner: string, effect: Effect, shutdown?: AbortSignal): Promise<Outcome | undefined> {
    const controller = new AbortController();
    const signal = shutdown ? AbortSignal.any([controller.signal, shutdown]) : controller.signal;
    const ended = new AbortController();
    const watch = async (): Promise<undefined> => {
      for (;;) {
        await sleep(WATCH_MS, ended.signal);
        if (signal.aborted || ended.signal.aborted) return;
        // A store that stays down fails the step when its outcome is committed.
        await this.commit(owner, undefined).catch(() => undefined);
      }
    };
    this.inFlight.set(controller, effect);
    try {
      const outcome = await Promise.race([this.run(owner, effect, signal), watch()]);
      return signal.aborted ? undefined : outcome;
    } finally {
      this.inFlight.delete(controller);
      ended.abort();
    }
  }

  private async run(owner: string, effect: Effect, signal: AbortSignal): Promise<Outcome | undefined> {
    const { replica, runner } = this;
    const place = locate(replica.state, effect);
    if (!place) return undefined;
    // The caller, or the worker that planned this call, may be of another release.
    await checkThread(runner, replica.state, place.thread, signal).catch(async (error: unknown) => {
      // The error reaches a caller only when the job's other steps have ended, and one of them may be a long wait.
      this.emit({ type: "warning", message: describeError(error), agent: place.thread.agent, path: place.thread.path });
      await this.commit(owner, undefined);
      throw error;
    });
    if (signal.aborted) return undefined;
    const action = place.call?.action;
    // The claim is what keeps an engine's retry from repeating a call: a second one takes the effect away.
    if (action?.kind === "tool" && !action.idempotent) {
      const claim: Change = (tx) => {
        reduce(tx, { type: "claim", effect });
        relayEvents(tx, []);
      };
      await replica.transact(owner, claim, { fresh: true });
    }
    return runner.perform(replica.state, effect, signal);
  }

  private async commit(owner: string, input: Input | undefined): Promise<Task[]> {
    const events = this.unsent.splice(0);
    let caused: Task[] = [];
    await this.replica.transactPatiently(
      owner,
      (tx) => {
        if (input) reduce(tx, input);
        relayEvents(tx, events);
        caused = tasksOwnedBy(tx.state, owner);
      },
      { fresh: true },
    );
    return caused;
  }
}

/** Whether another attempt at a step that rejected with this would fail in the same way. */
export function isFatal(error: unknown): error is AgentError {
  return error instanceof AgentError && error.code !== "store-failed";
}

/** Performs the steps of jobs for some agents. An engine calls it from its own durable step, and may retry that freely. */
export class TaskWorker {
  private readonly trees: Map<string, AgentBindings>;
  /** The least recently used first. */
  private readonly sessions = new Map<string, JobSession>();

  /** `store` replaces the one in each agent's options. */
  constructor(agents: readonly AnyAgent[], store?: SessionStore) {
    this.trees = new Map(agents.map((agent) => [agent.definition.name, bindingsOverStore(agent, store)]));
    if (this.trees.size < agents.length) {
      throw new AgentError("invalid-options", "A worker finds its agents by name, so give it each agent once.");
    }
    for (const tree of this.trees.values()) checkRunnable(tree);
  }

  /**
   * Runs a step and resolves to the steps that it caused. A failing model or tool is an outcome, so it rejects only
   * when it could not do its work: retry it, unless the error `isFatal`.
   */
  async perform(job: Job, step: Task, shutdown?: AbortSignal): Promise<Task[]> {
    const session = this.sessions.get(job.id) ?? this.open(job);
    this.sessions.delete(job.id);
    this.sessions.set(job.id, session);
    session.users++;
    let isDone = false;
    try {
      const caused = await session.perform(job, step, shutdown);
      isDone = !pending(session.replica.state).some(({ owner }) => jobIdOf(owner) === job.id);
      return caused;
    } finally {
      if (--session.users === 0 && isDone) this.forget(job.id);
      for (const [id, { users }] of this.sessions) if (users === 0 && this.sessions.size > KEPT_JOBS) this.forget(id);
    }
  }

  /** Ends MCP processes. Call it once the engine's worker has stopped. */
  async close(): Promise<void> {
    for (const id of this.sessions.keys()) this.forget(id);
    await Promise.all([...this.trees.values()].map((tree) => tree.close()));
  }

  private open(job: Job): JobSession {
    const tree = this.trees.get(job.agent);
    if (tree?.options.store) return new JobSession(tree, tree.options.store, job);
    throw new AgentError("definition-changed", `This worker has no agent called ${job.agent}.`);
  }

  private forget(jobId: string): void {
    this.sessions.get(jobId)?.runner.prune(undefined);
    this.sessions.delete(jobId);
  }
}
