import type { EventBody } from "../api/events.js";
import type { Message } from "../api/models.js";
import type { Middleware, RunContext } from "../api/options.js";
import type { JsonObject } from "../contract/json.js";
import { currentInput, type State, type Thread } from "../core/state.js";
import { entriesOf, visibleMessages } from "../core/transcript.js";
import { copy } from "../support/json.js";
import type { AgentBindings, BoundAgent } from "./bindings.js";

/** Where an effect runs. It may read the state, and changes it only through its outcome. */
export interface EffectContext {
  /** The tree whose run this is. */
  readonly host: AgentBindings;
  readonly state: State;
  readonly thread: Thread;
  readonly signal: AbortSignal;
  /** Whether anyone wants deltas. */
  readonly listening: boolean;
  /** Sends an event that no commit stands behind. */
  emit(event: EventBody): void;
}

export function runContext(site: EffectContext, idempotencyKey: string, signal: AbortSignal = site.signal): RunContext {
  const { state, thread } = site;
  const { stored, scope, context } = state.session.settings;
  const input = currentInput(state, thread);
  const entries = entriesOf(state, thread);
  const { length } = entries;
  // Copied on first use, since most handlers read none of them.
  const copies: { input?: JsonObject; context?: JsonObject; messages?: Message[] } = {};
  return {
    sessionId: stored ? thread.sessionId : undefined,
    scope: scope || undefined,
    agent: thread.agent,
    path: [...thread.path],
    signal,
    idempotencyKey,
    get input() {
      copies.input ??= copy(input);
      return copies.input;
    },
    get context() {
      copies.context ??= copy(context);
      return copies.context;
    },
    get messages() {
      copies.messages ??= visibleMessages(entries.slice(0, length));
      return copies.messages;
    },
    emit: (name, data = null) => site.emit({ type: "custom", name, data }),
  };
}

/** The context of a hook that runs once a round. */
export function roundContext(site: EffectContext): RunContext {
  return runContext(site, `${site.thread.id}-r${site.thread.round}`);
}

/** The middlewares that have this wrapper, outermost first. */
export function middlewaresFor(site: EffectContext, agent: BoundAgent, wrapper: keyof Middleware): Middleware[] {
  const shared = site.host.options.sharedMiddlewares ?? [];
  const sharedByRequested = (agent.tree !== site.host && agent.tree.options.sharedMiddlewares) || [];
  return [...shared, ...sharedByRequested, ...(agent.bindings.middlewares ?? [])].filter((layer) => layer[wrapper]);
}

/** Calls `last` through each wrapper. A wrapper that calls `next()` with nothing passes on what it got. */
export function throughLayers<Argument, Result>(
  layers: readonly Middleware[],
  wrap: (layer: Middleware, argument: Argument, next: (changed?: Argument) => Promise<Result>) => unknown,
  last: (argument: Argument) => Promise<Result>,
): (argument: Argument) => Promise<Result> {
  return layers.reduceRight(
    (inner, layer) => async (argument) =>
      (await wrap(layer, argument, (changed = argument) => inner(changed))) as Result,
    last,
  );
}
