import { AgentError } from "../api/errors.js";
import type { EventBody } from "../api/events.js";
import type { Message } from "../api/models.js";
import type { Awaitable, Middleware, RunContext } from "../api/options.js";
import { redact, secretsIn } from "../contract/credentials.js";
import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import type { Spent } from "../core/inputs.js";
import type { State, Thread, TraceLink } from "../core/state.js";
import type { Tracer } from "../features/tracing/spans.js";
import type { LazySignal } from "../support/async.js";
import { signalOf } from "../support/async.js";
import { copy } from "../support/json.js";
import { describeError, propertiesOf } from "../support/unknown.js";
import type { AgentBindings, BoundAgent } from "./bindings.js";
import { type History, visibleHistory } from "./history.js";
import { contextFor, inputFor } from "./round-values.js";
import type { LoadAiSdkPart } from "./tools/ai-sdk-part.js";

/** Makes the state hold these records. Unless they are optional, one that does not exist is `session-damaged`. */
export type Load = (names: readonly string[], options?: { optional?: boolean }) => Promise<void>;

/** Gives effects the records that are read on demand. */
export interface RecordSource {
  load: Load;
}

export interface LateListeners {
  /** Has `catchUp` called once the root's current attempt at a model call has a watcher, if it ever does. */
  whenWatched(catchUp: () => void): void;
}

/** What an effect runs with. It may read the state, and changes it only through its outcome. */
export interface EffectContext {
  /** Those of the agent object whose run this is. */
  readonly bindings: AgentBindings;
  /** That of the thread's agent. */
  readonly definition: AgentDefinition;
  readonly state: State;
  readonly thread: Thread;
  /** What the round sends of the transcript. The state holds these messages, the input and the setup. */
  readonly history: History;
  readonly signal: LazySignal;
  /** These count towards the thread's usage, however the effect ends. */
  readonly spent: Spent[];
  /** Set if the effect is traced. */
  tracer: Tracer | undefined;
  /** The span of the flow's step that this effect is part of. */
  stepSpan: TraceLink | undefined;
  /** Whether anyone wants deltas. */
  readonly listening: boolean;
  /** Set where a watcher may come to want them in the middle of a reply. */
  readonly lateListeners: LateListeners | undefined;
  readonly load: Load;
  readonly loadAiSdkPart: LoadAiSdkPart;
  /** Undefined while this owner's lease surely holds. Otherwise a wait for the store's word, which may fire `signal`. */
  checkLease(): Promise<void> | undefined;
  /** Emits a transient event, such as a delta. It is not stored. */
  emit(event: EventBody): void;
}

/** The `ctx` that the host's handlers and hooks get. */
export function runContext(context: EffectContext, idempotencyKey: string, signal = context.signal): RunContext {
  return hostContext(
    signal === context.signal ? context : { ...context, signal },
    idempotencyKey,
    inputFor(context),
    contextFor(context),
  );
}

type ContextSource = Pick<EffectContext, "state" | "thread" | "history" | "signal" | "emit">;

/** Its costly members are made on first use, since most handlers read none of them. */
class HostContext implements RunContext {
  /** They are set on each object, so that `{ ...ctx }` keeps them. Shared getters keep that cheap. */
  static readonly #lazy = Object.entries({
    signal(this: HostContext) {
      return signalOf(this.#source.signal);
    },
    input(this: HostContext) {
      this.#copies.input ??= copy(this.#input);
      return this.#copies.input;
    },
    context(this: HostContext) {
      this.#copies.context ??= copy(this.#values);
      return this.#copies.context;
    },
    messages(this: HostContext) {
      this.#copies.messages ??= visibleHistory(this.#source, this.#messageCount);
      return this.#copies.messages;
    },
  }).map(([name, get]) => [name, { get, enumerable: true, configurable: true }] as const);

  declare readonly signal: AbortSignal;
  declare readonly input: JsonObject;
  declare readonly context: JsonObject;
  declare readonly messages: Message[];
  readonly sessionId: string | undefined;
  readonly scope: string | undefined;
  readonly agent: string;
  readonly path: string[];
  readonly idempotencyKey: string;
  readonly emit: RunContext["emit"] = (name, data = null) => this.#source.emit({ type: "custom", name, data });
  readonly #source: ContextSource;
  readonly #input: JsonObject;
  readonly #values: JsonObject;
  readonly #messageCount: number;
  readonly #copies: { input?: JsonObject; context?: JsonObject; messages?: Message[] } = {};

  constructor(source: ContextSource, idempotencyKey: string, input: JsonObject, values: JsonObject) {
    const { state, thread } = source;
    const { stored, scope } = state.session.settings;
    this.sessionId = stored ? thread.sessionId : undefined;
    this.scope = scope || undefined;
    this.agent = thread.agent;
    this.path = [...thread.path];
    this.idempotencyKey = idempotencyKey;
    this.#source = source;
    this.#input = input;
    this.#values = values;
    this.#messageCount = thread.messageCount;
    for (const [name, descriptor] of HostContext.#lazy) Object.defineProperty(this, name, descriptor);
  }
}

/** A `ctx` with the given input and context, which a round that has yet to open has nowhere in the state. */
export function hostContext(
  context: ContextSource,
  idempotencyKey: string,
  input: JsonObject,
  values: JsonObject,
): RunContext {
  return new HostContext(context, idempotencyKey, input, values);
}

/** What was thrown, in words that may reach a model, an event or the store: without the environment's credentials. */
export function safeMessage({ env }: AgentBindings, error: unknown): string {
  return redact(describeError(error), secretsIn(env));
}

/** How many of an error's values are searched, nearest first. Loggers print far fewer. */
const SEARCHED_VALUES = 5_000;

/** What was thrown, to keep as a `cause`, unless `hide` finds a credential in it, its fields or its own causes. */
export function safeCause(error: unknown, hide: (text: string) => string): unknown {
  const values = new Set([error, describeError(error)]);
  for (const value of values) {
    if (values.size > SEARCHED_VALUES || ArrayBuffer.isView(value)) continue;
    for (const field of Object.values(Object.getOwnPropertyDescriptors(propertiesOf(value)))) values.add(field.value);
  }
  const text = [...values].filter((value) => typeof value === "string").join();
  return hide(text) === text ? error : undefined;
}

/** Runs one of the host's hooks, whose failure ends the round or refuses it. */
export async function inHook<Result>(agent: BoundAgent, hook: string, work: () => Awaitable<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    const hide = (text: string): string => redact(text, secretsIn(agent.bindings.env));
    const message = `The ${hook} hook of ${agent.definition.name} failed: ${hide(describeError(error))}`;
    throw new AgentError("hook-failed", message, { cause: safeCause(error, hide) });
  }
}

/** The `ctx` of a hook that runs once a round. */
export function roundContext(context: EffectContext): RunContext {
  return runContext(context, `${context.thread.id}-r${context.thread.round}`);
}

/** The middlewares that have this wrapper, outermost first. */
export function middlewaresFor(
  { bindings }: EffectContext,
  agent: BoundAgent,
  wrapper: keyof Middleware,
): Middleware[] {
  const shared = bindings.options.sharedMiddlewares;
  const sharedByRequested = agent.bindings === bindings ? undefined : agent.bindings.options.sharedMiddlewares;
  const own = agent.options.middlewares;
  if (!shared && !sharedByRequested && !own) return [];
  return [...(shared ?? []), ...(sharedByRequested ?? []), ...(own ?? [])].filter((layer) => layer[wrapper]);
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
