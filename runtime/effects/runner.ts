import { AgentError } from "../api/errors.js";
import type { AgentEvent } from "../api/events.js";
import type { Effect, Outcome } from "../core/inputs.js";
import { locate } from "../core/pending.js";
import { type Call, type State, type Thread, threadOf } from "../core/state.js";
import { inModelSpan, inToolSpan, RoundSpans } from "../features/tracing/spans.js";
import { sleep } from "../support/async.js";
import { copy } from "../support/json.js";
import { describeError } from "../support/unknown.js";
import type { AgentBindings, BoundAgent } from "./bindings.js";
import { type EffectContext, roundContext } from "./context.js";
import { callModel } from "./model/call.js";
import { findModel, loadPreset } from "./model/choose.js";
import { prepareRound } from "./model/prepare.js";
import { readReply } from "./model/reply.js";
import { ChildMiddleware, runTool, SET_UP_FAULT } from "./tools/call.js";
import { withRequested } from "./tools/requested.js";
import type { Toolbox } from "./tools/toolbox.js";

/** Where the events that no commit stands behind go. */
export interface EventSink {
  readonly listening: boolean;
  emit(event: AgentEvent): void;
}

/** Performs one session's effects. All of the host's code, and every model call, runs under here. */
export class Runner {
  private readonly host: AgentBindings;
  private readonly sink: EventSink;
  /** What the hooks contributed to running rounds, by thread. */
  private readonly requested = new Map<string, { round: number; toolbox: Promise<Toolbox> }>();
  private readonly childMiddleware = new ChildMiddleware();
  private readonly spans = new RoundSpans();

  constructor(host: AgentBindings, sink: EventSink) {
    this.host = host;
    this.sink = sink;
  }

  /** Never rejects: a failure is an outcome. Resolves to nothing for an effect that has gone. */
  async perform(state: State, effect: Effect, signal: AbortSignal): Promise<Outcome | undefined> {
    const place = locate(state, effect);
    if (!place) return undefined;
    const site = this.site(state, place.thread, signal);
    try {
      const toolbox = await this.toolboxOf(state, place.thread, signal);
      signal.throwIfAborted();
      // By now the thread may show a change that is not committed yet, so only the effect says what to do.
      const { type } = effect;
      return await (place.call
        ? this.performCall(site, toolbox, type, place.call)
        : this.performStep(site, toolbox, type));
    } catch (thrown) {
      const message = describeError(thrown);
      if (place.call) return { type: "result", outcome: { error: message } };
      const { code, cause } = thrown instanceof AgentError ? thrown : { code: "model-failed" as const, cause: thrown };
      // The parent's model hears of a failed child, but only the host can mend this.
      if (place.thread.kind !== "root" && SET_UP_FAULT.test(code)) site.emit({ type: "warning", message });
      return { type: "failed", error: { code, message }, cause };
    }
  }

  /** What a thread can call now. Throws `definition-changed` when its agent is gone. */
  async toolboxOf(state: State, thread: Thread, signal: AbortSignal): Promise<Toolbox> {
    const agent = thread.parent === undefined ? this.host.root : await this.agentOf(state, thread, signal);
    const declared = agent.tree.toolbox(agent);
    if (!agent.bindings.requestFunctions && !agent.bindings.requestAgents) return declared;
    const known = this.requested.get(thread.id);
    if (known?.round === thread.round) return known.toolbox;
    const site = this.site(state, thread, signal);
    const toolbox = withRequested(declared, roundContext(site), (message) => site.emit({ type: "warning", message }));
    this.requested.set(thread.id, { round: thread.round, toolbox });
    return toolbox;
  }

  /** Forgets what was held for rounds that have ended or paused; for all of them when given no state. */
  prune(state: State | undefined): void {
    for (const id of this.requested.keys()) if (state?.threads[id]?.status !== "running") this.requested.delete(id);
    if (state) this.childMiddleware.prune(state);
    this.spans.prune(state);
  }

  private async agentOf(state: State, thread: Thread, signal: AbortSignal): Promise<BoundAgent> {
    if (thread.parent === undefined) return this.host.root;
    const parent = threadOf(state, thread.parent);
    let agent: BoundAgent | undefined;
    if (thread.requestedAs === undefined) {
      const above = await this.agentOf(state, parent, signal);
      agent = above.tree.toolbox(above).children.get(thread.agent);
    } else agent = (await this.toolboxOf(state, parent, signal)).tools.get(thread.requestedAs)?.child;
    if (agent?.definition.name === thread.agent) return agent;
    throw new AgentError("definition-changed", `${parent.agent} no longer has the child agent ${thread.agent}.`);
  }

  private site(state: State, thread: Thread, signal: AbortSignal): EffectContext {
    const { host, sink } = this;
    const emit: EffectContext["emit"] = (event) => {
      if (!signal.aborted) sink.emit({ ...event, agent: thread.agent, path: thread.path });
    };
    return { host, state, thread, signal, listening: sink.listening, emit };
  }

  private async performStep(site: EffectContext, toolbox: Toolbox, type: Effect["type"]): Promise<Outcome> {
    const { thread } = site;
    if (type === "model") {
      const found = findModel(this.host, toolbox.agent, thread.kind === "root");
      const chosen = "load" in found ? await loadPreset(this.host, found) : found;
      return inModelSpan(site, chosen.model, async () =>
        readReply(site, toolbox, await callModel(site, toolbox, chosen)),
      );
    }
    if (type === "prepare") {
      const trace = this.spans.start(site)?.link;
      return { ...(await prepareRound(site, toolbox)), ...(trace && { trace }) };
    }
    try {
      await toolbox.agent.bindings.onComplete?.(copy(thread.output ?? {}), roundContext(site));
    } catch (error) {
      site.emit({ type: "warning", message: `The onComplete hook of ${thread.agent} failed: ${describeError(error)}` });
    }
    return { type: "completed" };
  }

  private async performCall(site: EffectContext, toolbox: Toolbox, type: Effect["type"], call: Call): Promise<Outcome> {
    if (type === "enter") return this.childMiddleware.enter(site, toolbox, call);
    if (type === "leave") return this.childMiddleware.leave(site, toolbox, call);
    if (call.action.kind !== "wait") return inToolSpan(site, call, () => runTool(site, toolbox, call));
    await sleep(call.action.timeoutMs ?? 0, site.signal);
    return { type: "timed-out" };
  }
}
