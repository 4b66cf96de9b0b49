import { ALL_PARTS } from "../../agent/all-parts.js";
import { checkRunnable } from "../../agent/checks.js";
import { checkThread } from "../../agent/compatibility.js";
import type { AnyAgent } from "../../api/agent.js";
import { AgentError } from "../../api/errors.js";
import type { AgentEvent } from "../../api/events.js";
import { claim } from "../../core/claim.js";
import type { Effect, Input, Outcome } from "../../core/inputs.js";
import { locate } from "../../core/pending.js";
import { reduce } from "../../core/reduce.js";
import type { Thread } from "../../core/state.js";
import { warnOnConsole } from "../../driver/driver.js";
import { holderOf } from "../../driver/owners.js";
import { type Change, Replica } from "../../driver/replica.js";
import { StoreLink } from "../../driver/store-link.js";
import type { AgentBindings } from "../../effects/bindings.js";
import { Runner } from "../../effects/runner.js";
import type { SessionStore } from "../../stores/store.js";
import { sleep } from "../../support/async.js";
import { copy } from "../../support/json.js";
import { bindingsOverStore } from "./engine-driver.js";
import type { Job, Task } from "./job.js";
import { isRelaying, relayEvents } from "./relay.js";
import { openJobs, taskOwner, tasksOwnedBy } from "./tasks.js";

/** How often a running task sends its deltas and looks whether it is still wanted. */
const POLL_MS = 100;
/** How long a read of the store shows that a call is still this worker's. Every engine waits longer before a retry. */
const CLAIM_TRUST_MS = 1000;
/** How many idle jobs a worker keeps in memory, so that their next task reads only what is new. */
const MAX_CACHED_JOBS = 200;

/** One job's view of its session, on one worker. */
class JobSession {
  readonly replica: Replica;
  readonly runner: Runner;
  /** The tasks that are using it. */
  users = 0;
  /** By controller, since an engine may start a second attempt at a task while the first is still going. */
  private readonly inFlight = new Map<AbortController, Effect>();
  /** Outcomes that the store has not taken yet, by task. A retry on this worker commits them, and calls nothing. */
  private readonly unsaved = new Map<string, Outcome>();
  private readonly unsent: AgentEvent[] = [];
  /** For each thread, where it stood when it was last found to fit this worker's definitions. */
  private readonly checked = new Map<string, string>();
  /** A task that does not fit may be tried here many times. */
  private lastWarning = "";

  /** When the latest commit that has been answered was sent. */
  private confirmedAt = 0;

  constructor(bindings: AgentBindings, store: SessionStore, { agent, scope, session }: Job) {
    const ref = { agent, scope, sessionId: session };
    this.replica = new Replica(ref, new StoreLink(ref, store), (_events, changes) => {
      const { state } = this.replica;
      for (const [controller, effect] of this.inFlight) {
        if (state.index.effects.has(effect.id)) continue;
        controller.abort(new AgentError("aborted", "The run no longer needs this call."));
      }
      this.runner.prune(state, changes);
    });
    this.runner = new Runner(bindings, this.replica, this, ALL_PARTS);
  }

  get listening(): boolean {
    return isRelaying(this.replica.state);
  }

  emit(event: AgentEvent): void {
    if (this.listening) this.unsent.push(copy(event));
    else if (event.type === "warning") warnOnConsole(event.message);
  }

  /** After a stall the engine may have given a claimed call to another worker. The read then aborts it here. */
  checkLease(): Promise<void> | undefined {
    if (Date.now() - this.confirmedAt < CLAIM_TRUST_MS) return undefined;
    return this.replica.refresh().then(() => {
      this.confirmedAt = Date.now();
    });
  }

  async perform(job: Job, task: Task, shutdown: AbortSignal | undefined): Promise<Task[]> {
    const owner = taskOwner(job, task);
    await this.replica.refresh();
    const wanted = this.replica.state.index.effects.get(task.id);
    const effect = wanted && holderOf(wanted.owner) === job.id ? wanted : undefined;
    const outcome = effect && (this.unsaved.get(task.id) ?? (await this.whileWanted(owner, effect, shutdown)));
    if (outcome) this.unsaved.set(task.id, outcome);
    else shutdown?.throwIfAborted();
    // On a retry whose first attempt had committed, there is no outcome, and the same tasks are still owed.
    const caused = await this.commit(owner, effect && outcome && { type: "outcome", effect, outcome });
    this.unsaved.delete(task.id);
    return caused;
  }

  /** Resolves to nothing as soon as the effect is no longer wanted, even if it ignores its signal. */
  private async whileWanted(owner: string, effect: Effect, shutdown?: AbortSignal): Promise<Outcome | undefined> {
    const controller = new AbortController();
    const signal = shutdown ? AbortSignal.any([controller.signal, shutdown]) : controller.signal;
    const ended = new AbortController();
    const watch = async (): Promise<undefined> => {
      for (;;) {
        await sleep(POLL_MS, ended.signal);
        if (signal.aborted || ended.signal.aborted) return;
        // A store that stays down fails the task when its outcome is committed.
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
    await this.check(owner, place.thread, signal);
    if (signal.aborted) return undefined;
    // The claim is what keeps an engine's retry from repeating a call: a second one takes the effect away.
    // For all else it counts the attempts, so that work which kills its worker is not retried for ever.
    if (place.call?.phase !== "wait")
      await this.transact(owner, (tx) => reduce(tx, { type: "change", apply: () => claim(tx, effect) }));
    return runner.perform(replica.state, effect, signal);
  }

  /** Checks a thread against this worker's definitions, since its caller or another worker may be of another release. */
  private async check(owner: string, thread: Thread, signal: AbortSignal): Promise<void> {
    const { id, agent, path, round, messageCount } = thread;
    const position = `${round}/${messageCount}`;
    if (this.checked.get(id) === position) return;
    try {
      await checkThread(this.runner, this.replica.state, thread, signal);
      this.checked.set(id, position);
    } catch (error) {
      if (!isFatal(error)) throw error;
      // The error reaches a caller only when the job's other tasks have ended, and one of them may be a long wait.
      if (error.message !== this.lastWarning) this.emit({ type: "warning", message: error.message, agent, path });
      this.lastWarning = error.message;
      await this.commit(owner, undefined);
      throw error;
    }
  }

  private async commit(owner: string, input: Input | undefined): Promise<Task[]> {
    const events = this.unsent.splice(0);
    let caused: Task[] = [];
    const change: Change = (tx) => {
      relayEvents(tx, events);
      if (input) reduce(tx, input);
      caused = tasksOwnedBy(tx.state, owner);
    };
    await this.transact(owner, change);
    return caused;
  }

  private async transact(owner: string, change: Change): Promise<void> {
    const sentAt = Date.now();
    await this.replica.transactPatiently(owner, change, { fresh: true });
    this.confirmedAt = Math.max(this.confirmedAt, sentAt);
  }
}

/** Whether another attempt at a task that rejected with this would fail in the same way. */
export function isFatal(error: unknown): error is AgentError {
  return error instanceof AgentError && error.code !== "store-failed";
}

/** Performs the tasks of jobs for some agents. An engine calls it from its own durable step, and may retry that freely. */
export class TaskWorker {
  /** By the root agent's name. */
  private readonly agents: Map<string, AgentBindings>;
  /** The least recently used first. */
  private readonly sessions = new Map<string, JobSession>();

  /** `store` replaces the one in each agent's options. */
  constructor(agents: readonly AnyAgent[], store?: SessionStore) {
    this.agents = new Map(agents.map((agent) => [agent.definition.name, bindingsOverStore(agent, store)]));
    if (this.agents.size < agents.length) {
      throw new AgentError("invalid-options", "A worker finds its agents by name, so give it each agent once.");
    }
    for (const bindings of this.agents.values()) checkRunnable(bindings);
  }

  /**
   * Runs a task and resolves to the tasks that it caused. A failing model or tool is an outcome, so it rejects only
   * when it could not do its work: retry it, unless the error `isFatal`.
   */
  async perform(job: Job, task: Task, shutdown?: AbortSignal): Promise<Task[]> {
    const session = this.sessions.get(job.id) ?? this.open(job);
    this.sessions.delete(job.id);
    this.sessions.set(job.id, session);
    session.users++;
    let hasEnded = false;
    try {
      const caused = await session.perform(job, task, shutdown);
      hasEnded = session.users === 1 && !openJobs(session.replica.state).includes(job.id);
      return caused;
    } finally {
      session.users--;
      if (hasEnded) this.forget(job.id);
      for (const [id, { users }] of this.sessions)
        if (users === 0 && this.sessions.size > MAX_CACHED_JOBS) this.forget(id);
    }
  }

  /** Ends MCP processes. Call it once the engine's worker has stopped. */
  async close(): Promise<void> {
    for (const id of this.sessions.keys()) this.forget(id);
    await Promise.all([...this.agents.values()].map((bindings) => bindings.close()));
  }

  private open(job: Job): JobSession {
    const bindings = this.agents.get(job.agent);
    if (bindings?.options.store) return new JobSession(bindings, bindings.options.store, job);
    throw new AgentError("definition-changed", `This worker has no agent called ${job.agent}.`);
  }

  private forget(jobId: string): void {
    this.sessions.get(jobId)?.runner.release();
    this.sessions.delete(jobId);
  }
}
