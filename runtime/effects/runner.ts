import { AgentError } from "../api/errors.js";
import type { AgentEvent, EventBody } from "../api/events.js";
import type { Awaitable, RunContext } from "../api/options.js";
import type { JsonObject } from "../contract/json.js";
import { withoutFields } from "../contract/model-view.js";
import type { Call } from "../core/call-state.js";
import type { Effect, Outcome, Spent } from "../core/inputs.js";
import { locate } from "../core/pending.js";
import { type State, type Thread, threadOf } from "../core/state.js";
import type { Changes } from "../core/state-index.js";
import type { AskModels } from "../features/registry.js";
import { featuresOf, flowEffectsOf } from "../features/registry.js";

import type { Tracer } from "../features/tracing/spans.js";
import { isTraced } from "../features/tracing/tracer.js";
import { validate } from "../schema/validate.js";
import type { LazySignal } from "../support/async.js";
import { sleep } from "../support/async.js";
import { copy } from "../support/json.js";
import { describeError } from "../support/unknown.js";
import type { AgentBindings, BoundAgent } from "./bindings.js";
import {
  type EffectContext,
  inHook,
  type LateListeners,
  type Load,
  type RecordSource,
  roundContext,
  safeMessage,
} from "./context.js";
import { type History, loadHistory } from "./history.js";
import { callModel } from "./model/call.js";
import type { ModelSource } from "./model/choose.js";
import { findModels } from "./model/choose.js";
import { withFallback } from "./model/fallback.js";
import { prepareRound } from "./model/prepare.js";
import { readReply } from "./model/reply.js";
import type { LoadAiSdkPart } from "./tools/ai-sdk-part.js";
import { ChildMiddleware, runTool, SET_UP_FAULT } from "./tools/call.js";
import { planProposed } from "./tools/plan.js";

import type { Toolbox } from "./tools/toolbox.js";

/** What a runner needs only for some runs. */
export interface RunnerParts {
  withRequested(
    declared: Toolbox,
    ctx: RunContext,
    warn: (message: string) => void,
    loadAiSdkPart: LoadAiSdkPart,
  ): Promise<Toolbox>;
  readonly loadAiSdkPart: LoadAiSdkPart;
  newTracer(context: EffectContext): Awaitable<Tracer | undefined>;
}

/** Whoever runs the effects: it takes their transient events and, if it is a process, answers for its lease. */
export interface EffectOwner {
  readonly listening: boolean;
  readonly lateListeners?: LateListeners | undefined;
  checkLease?(): Promise<void> | undefined;
  emit(event: AgentEvent): void;
}

/** What a runner keeps for a thread while one of its rounds is running. */
interface HeldRound {
  state: State;
  readonly round: number;
  readonly agent: BoundAgent;
  history: History;
  /** With its AI SDK tools loaded, and what `requestFunctions` and `requestAgents` contributed, if it has any of those. */
  requested?: Promise<Toolbox>;
}

/** The thread's output after its `checkOutput` hook. The deltas that were held back then go out as one. */
async function checkedOutput(context: EffectContext, { agent, definition }: Toolbox): Promise<Outcome> {
  const { thread } = context;
  const output = await inHook(agent, "checkOutput", async () => {
    const seen = copy(thread.output ?? {});
    const given = (await agent.options.checkOutput?.(seen, roundContext(context))) ?? seen;
    const checked = validate(withoutFields(definition.output, definition.internal), given, "caller");
    if (!checked.ok) throw new Error(`its output is invalid: ${checked.problems}`);
    return checked.value as JsonObject;
  });
  if (thread.kind !== "root") return { type: "checked", output };
  const { textOutput } = definition;
  const text = textOutput ? String(output[textOutput]) : "";
  context.emit(textOutput ? { type: "text-delta", text } : { type: "output-delta", output });
  return { type: "checked", output, text };
}

/** Performs one session's effects. All of the host's code, and every model call, runs under here. */
export class Runner {
  readonly #bindings: AgentBindings;
  readonly #records: RecordSource;
  readonly #owner: EffectOwner;
  /** By thread. */
  readonly #rounds = new Map<string, HeldRound>();
  readonly #childMiddleware = new ChildMiddleware();
  readonly #parts: RunnerParts;
  #tracer: Tracer | undefined;

  constructor(bindings: AgentBindings, records: RecordSource, owner: EffectOwner, parts: RunnerParts) {
    this.#parts = parts;
    this.#bindings = bindings;
    this.#records = records;
    this.#owner = owner;
  }

  /**
   * Resolves to an effect's outcome, which may be a failure, or to nothing if the effect is no longer wanted. It rejects
   * only when the store could not be read, since that is no fault of the model or the call and must not end them.
   */
  async perform(state: State, effect: Effect, signal: LazySignal): Promise<Outcome | undefined> {
    const place = locate(state, effect);
    if (!place) return undefined;
    const { thread, call } = place;
    const storeErrors: unknown[] = [];
    const noteFailure = (error: unknown): never => {
      storeErrors.push(error);
      throw error;
    };
    const load: Load = (names, options) => this.#records.load(names, options).catch(noteFailure);
    let outcome: Outcome;
    let spent: readonly Spent[] | undefined;
    try {
      const held = this.#heldRound(state, thread) ?? (await this.#holdRound(state, thread, signal, load));
      if (effect.type !== "prepare" && held.history.summary?.id !== thread.config?.summary)
        held.history = await loadHistory(load, state, thread, thread.round, held.agent.definition);
      const checkLease = (): Promise<void> | undefined => this.#owner.checkLease?.()?.catch(noteFailure);
      const context = this.#contextOf(held, thread, signal, load, checkLease);
      spent = context.spent;
      const toolbox = await this.#toolboxIn(held, context);
      if (isTraced(context)) await this.#beginTracing(context, effect, call);
      const confirming = effect.type === "model" && checkLease();
      if (confirming) await confirming;
      signal.throwIfAborted();
      // By now the thread may show a change that is not committed yet, so only the effect says what to do.
      outcome = await (call
        ? this.#performCall(context, toolbox, call)
        : effect.type === "model"
          ? this.#askModels(context, toolbox)
          : this.#performStep(context, toolbox, effect.type));
      const flow = effect.type === "tool" && thread.flow && flowEffectsOf(toolbox.definition);
      if (flow && outcome.type === "result") outcome.advance = flow.afterCall(context, toolbox);
    } catch (thrown) {
      const message = safeMessage(this.#bindings, thrown);
      const { code, cause, retryable } =
        thrown instanceof AgentError ? thrown : new AgentError("model-failed", message, { cause: thrown });
      // The parent's model hears of a failed child, but only the host can mend a fault in the set-up.
      if (!call && thread.kind !== "root" && (SET_UP_FAULT.test(code) || code === "hook-failed"))
        this.#emit(thread, signal, { type: "warning", message });
      outcome = call
        ? { type: "result", outcome: { error: message } }
        : { type: "failed", error: { code, message, ...(retryable && { retryable }) }, cause };
    }
    if (storeErrors.length > 0) throw storeErrors[0];
    if (spent?.length) outcome.spent = spent;
    return outcome;
  }

  /** What a live thread can call now. Throws `definition-changed` when its agent is gone. */
  async toolboxOf(
    state: State,
    thread: Thread,
    signal: LazySignal,
    load: Load = (...args) => this.#records.load(...args),
  ): Promise<Toolbox> {
    const held = this.#heldRound(state, thread) ?? (await this.#holdRound(state, thread, signal, load));
    return this.#toolboxIn(held, this.#contextOf(held, thread, signal, load));
  }

  /** Lets go of what was held for the rounds and calls that have just ended or paused. */
  prune(state: State, { threads, calls }: Changes): void {
    for (const id of threads) {
      const thread = state.threads.get(id);
      if (thread?.status !== "running") this.#rounds.delete(id);
      this.#tracer?.update(id, thread);
    }
    for (const id of calls) if ((state.calls.get(id)?.phase ?? "done") === "done") this.#childMiddleware.stop(id);
  }

  /** Lets go of every round. */
  release(): void {
    this.#rounds.clear();
    this.#tracer?.endAll();
  }

  /** Gives an effect its tracer, and the span of the step that made its call or, without one, that opened its round. */
  async #beginTracing(context: EffectContext, { type }: Effect, call: Call | undefined): Promise<void> {
    const { state, thread, signal, load } = context;
    const tracer = this.#tracer ?? (await this.#parts.newTracer(context));
    // Another effect may have been quicker.
    this.#tracer ??= tracer;
    context.tracer = this.#tracer;
    this.#tracer?.join(context);
    const flow = call ? thread : state.threads.get(thread.parent ?? "");
    const [callId] = call ? [call.id] : state.index.waiting.in(thread.id);
    if (!flow?.flow || callId === undefined || !(call || type === "prepare")) return;
    const { definition } = await this.toolboxOf(state, flow, signal, load);
    context.stepSpan = context.tracer?.stepsOf(flowEffectsOf(definition))?.parentOf(state, flow, callId);
  }

  #heldRound(state: State, thread: Thread): HeldRound | undefined {
    const held = this.#rounds.get(thread.id);
    // A check may pass a view of the state, which shares its index.
    if (held?.round !== thread.round || held.state.index !== state.index) return undefined;
    held.state = state;
    return held;
  }

  /** Finds a thread's agent, and loads what its round needs. Later messages arrive with their commits. */
  async #holdRound(state: State, thread: Thread, signal: LazySignal, load: Load): Promise<HeldRound> {
    const { id, round, inputRound } = thread;
    const agent = await this.#agentOf(state, thread, signal, load);
    const [history] = await Promise.all([
      loadHistory(load, state, thread, round, agent.definition),
      load([`inputs/${id}/${inputRound}`, `rounds/${id}/${round}`]),
    ]);
    // Another effect of the round may have been quicker.
    const held = this.#heldRound(state, thread) ?? { state, round, agent, history };
    this.#rounds.set(id, held);
    return held;
  }

  #toolboxIn(held: HeldRound, context: EffectContext): Toolbox | Promise<Toolbox> {
    const { agent } = held;
    const declared = agent.bindings.toolbox(agent);
    const complete = featuresOf(agent.definition).find((feature) => feature.completeToolbox)?.completeToolbox;
    const isRequested = agent.options.requestFunctions || agent.options.requestAgents;
    if (!complete && !isRequested) return declared;

    const warn = (message: string): void => context.emit({ type: "warning", message });
    held.requested ??= Promise.resolve(complete?.(declared, roundContext(context)) ?? declared).then((toolbox) =>
      isRequested ? this.#parts.withRequested(toolbox, roundContext(context), warn, context.loadAiSdkPart) : toolbox,
    );
    return held.requested;
  }

  async #agentOf(state: State, thread: Thread, signal: LazySignal, load: Load): Promise<BoundAgent> {
    if (thread.parent === undefined) return this.#bindings.root;
    const parent = threadOf(state, thread.parent);
    let agent: BoundAgent | undefined;
    if (thread.requestedAs === undefined) {
      const above = await this.#agentOf(state, parent, signal, load);
      agent = above.bindings.toolbox(above).children.get(thread.agent);
    } else agent = (await this.toolboxOf(state, parent, signal, load)).tools.get(thread.requestedAs)?.child;
    if (agent?.definition.name === thread.agent) return agent;
    throw new AgentError("definition-changed", `${parent.agent} no longer has the child agent ${thread.agent}.`);
  }

  #emit({ agent, path }: Thread, signal: LazySignal, event: EventBody): void {
    if (signal.aborted) return;
    const safe = event.type === "warning" ? { ...event, message: safeMessage(this.#bindings, event.message) } : event;
    // Spelt out for the commonest event, since a spread of many shapes is slow.
    if (safe.type === "text-delta") this.#owner.emit({ type: safe.type, text: safe.text, agent, path });
    else this.#owner.emit({ ...safe, agent, path });
  }

  #contextOf(
    { state, agent, history }: HeldRound,
    thread: Thread,
    signal: LazySignal,
    load: Load,
    checkLease: EffectContext["checkLease"] = () => undefined,
  ): EffectContext {
    const bindings = this.#bindings;
    const owner = this.#owner;
    const emit = (event: EventBody): void => this.#emit(thread, signal, event);
    // Deltas would show an output before `checkOutput` has.
    const listening = owner.listening && !agent.options.checkOutput;
    const lateListeners = agent.options.checkOutput ? undefined : owner.lateListeners;
    return {
      bindings,
      definition: agent.definition,
      state,
      thread,
      history,
      signal,
      listening,
      lateListeners,
      load,
      loadAiSdkPart: this.#parts.loadAiSdkPart,
      checkLease,
      emit,
      spent: [],
      tracer: undefined,
      stepSpan: undefined,
    };
  }

  #modelsOf({ thread }: EffectContext, { agent }: Toolbox): ModelSource[] {
    return findModels(this.#bindings, agent, thread.kind === "root");
  }

  #askModels(context: EffectContext, toolbox: Toolbox): Promise<Outcome> {
    const models = this.#modelsOf(context, toolbox);
    const ask: AskModels = (beforeFallback) =>
      withFallback(context, models, (chosen) => {
        const work = async (): Promise<Outcome> =>
          await readReply(context, toolbox, await callModel(context, toolbox, chosen), chosen);
        const call = (): Promise<Outcome> => context.tracer?.inModelSpan(context, chosen, work) ?? work();
        return chosen.place && beforeFallback ? beforeFallback(chosen.place).then((given) => given ?? call()) : call();
      });
    const { aroundModel } = featuresOf(toolbox.definition).find((feature) => feature.aroundModel) ?? {};
    return aroundModel ? aroundModel(context, toolbox, models, ask) : ask();
  }

  async #performStep(context: EffectContext, toolbox: Toolbox, type: Effect["type"]): Promise<Outcome> {
    const { thread } = context;
    const flow = flowEffectsOf(toolbox.definition);
    if (type === "prepare") {
      const trace = context.tracer?.startRound(context, () => this.#modelsOf(context, toolbox))?.link;
      const prepared = await (flow?.prepare ?? prepareRound)(context, toolbox);
      if (trace) prepared.trace = trace;
      return prepared;
    }
    if (type === "decide" && flow) return flow.decide(context, toolbox);
    if (type === "plan") return { type: "planned", calls: await planProposed(context, toolbox) };
    if (type === "check") return checkedOutput(context, toolbox);
    if (type !== "complete") throw new AgentError("definition-changed", `${thread.agent} is no longer a flow.`);
    try {
      await toolbox.agent.options.onComplete?.(copy(thread.output ?? {}), roundContext(context));
    } catch (error) {
      const message = `The onComplete hook of ${thread.agent} failed: ${describeError(error)}`;
      context.emit({ type: "warning", message });
    }
    return { type: "completed" };
  }

  #performCall(context: EffectContext, toolbox: Toolbox, call: Call): Promise<Outcome> {
    switch (call.phase) {
      case "tool": {
        const work = (): Promise<Outcome> => runTool(context, toolbox, call);
        const traced = (): Promise<Outcome> => context.tracer?.inToolSpan(context, call, work) ?? work();
        return call.action.delayMs ? sleep(call.action.delayMs, context.signal).then(traced) : traced();
      }
      case "enter":
        return this.#childMiddleware.enter(context, toolbox, call);
      case "leave":
        return this.#childMiddleware.leave(context, toolbox, call);
      case "wait":
        return sleep(call.action.timeoutMs ?? 0, context.signal).then(() => ({ type: "timed-out" }));
      default:
        throw new Error(`A call has no effect in the phase ${call.phase}`);
    }
  }
}
