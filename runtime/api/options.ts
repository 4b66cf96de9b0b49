import type { AiSdkTool } from "../contract/ai-sdk.js";
import type { JsonObject, JsonSchema, JsonValue } from "../contract/json.js";
import type { SessionStore } from "../stores/store.js";
import type { AnyAgent } from "./agent.js";
import type { Message, ModelOption, ModelRequest, ModelResponse } from "./models.js";
import type { Path } from "./sessions.js";

export type Awaitable<Value> = Value | PromiseLike<Value>;

/** What handlers and hooks know about the run. `input`, `context` and `messages` are copies. */
export interface RunContext<Input = JsonObject, Context = JsonObject> {
  /** The root's id, or a persistent child's own. Undefined when the run is not stored. */
  readonly sessionId: string | undefined;
  readonly scope: string | undefined;
  readonly agent: string;
  readonly path: Path;
  readonly input: Input;
  readonly context: Context;
  /** The history that the model gets: all of the transcript, but for what `historyRounds` or a compaction leaves out. */
  readonly messages: readonly Message[];
  readonly signal: AbortSignal;
  /** The same on every attempt at one call, and different for every other call. */
  readonly idempotencyKey: string;
  /** Sends a `custom` event to the caller. */
  emit(name: string, data?: JsonValue): void;
}

export type Handler<Args, Result, Input = JsonObject, Context = JsonObject> = (
  args: Args,
  ctx: RunContext<Input, Context>,
) => Awaitable<Result>;

/** Decides a `conditional` approval: true means that a person must approve this call. */
export type ApprovalPredicate<Args, Input = JsonObject, Context = JsonObject> = Handler<Args, boolean, Input, Context>;

/** A tool from `requestFunctions`. */
export interface RequestedFunction<Input = JsonObject, Context = JsonObject> {
  readonly name: string;
  readonly namespace?: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
  handler(args: JsonObject, ctx: RunContext<Input, Context>): unknown;
  readonly approval?: "required" | ApprovalPredicate<JsonObject, Input, Context>;
  readonly idempotent?: boolean;
  readonly timeoutMs?: number;
}

/** An AI SDK tool from `requestFunctions`. `handler` stands in for a missing `execute`. */
export interface RequestedAiSdkTool<Input = JsonObject, Context = JsonObject>
  extends Partial<Omit<RequestedFunction<Input, Context>, "inputSchema">> {
  readonly name: string;
  readonly tool: AiSdkTool;
}

/** A list, or an AI SDK tool set. */
export type RequestedFunctions<Input = JsonObject, Context = JsonObject> =
  | readonly (RequestedFunction<Input, Context> | RequestedAiSdkTool<Input, Context>)[]
  | { readonly [name: string]: AiSdkTool };

export interface ToolCall {
  /** The dotted name. */
  readonly name: string;
  readonly callId: string;
  readonly arguments: JsonObject;
}

export interface Middleware<Input = JsonObject, Context = JsonObject> {
  wrapModelCall?(
    request: ModelRequest,
    next: (request?: ModelRequest) => Promise<ModelResponse>,
    ctx: RunContext<Input, Context>,
  ): Awaitable<ModelResponse>;
  wrapToolCall?(call: ToolCall, next: (call?: ToolCall) => Promise<unknown>, ctx: RunContext<Input, Context>): unknown;
}

/** Hooks for one agent's own loop: on the root's options, and on each entry of `agents`. */
export interface AgentHooks<Input, Output, Context> {
  /** Replaces the YAML prompt, which is `ctx.declared`. */
  systemPrompt?: (ctx: RunContext<Input, Context> & { readonly declared: string }) => Awaitable<string>;
  requestFunctions?: (ctx: RunContext<Input, Context>) => Awaitable<RequestedFunctions<Input, Context>>;
  requestAgents?: (ctx: RunContext<Input, Context>) => Awaitable<readonly AnyAgent[]>;
  /** Patches this agent's input before anything is stored. A throw refuses it. For a child, `ctx` is the parent's. */
  updateInputs?: (input: Input, ctx: RunContext<JsonObject, Context>) => Awaitable<Partial<Input> | undefined>;
  /** The first is the outermost. */
  middlewares?: readonly Middleware<Input, Context>[];
  /** Sees each output before anyone else. It may return another, or throw to refuse it. Deltas wait for it. */
  checkOutput?: (output: Output, ctx: RunContext<Input, Context>) => Awaitable<Output | undefined> | Awaitable<void>;
  onComplete?: (output: Output, ctx: RunContext<Input, Context>) => unknown;
  /** Credentials for MCP servers, by their key. The root's cover every agent that has none of its own. */
  mcp?: RunCredentials<Input, Context>;
  /** The same for APIs, by their key under `apis`. */
  apis?: RunCredentials<Input, Context>;
}

/** By the key of a server or an API, the headers that one run sends it. */
export interface RunCredentials<Input, Context> {
  readonly [key: string]: { headers(ctx: RunContext<Input, Context>): Awaitable<Record<string, string> | Headers> };
}

/** Caps on a whole tree, counted afresh for each `forward`. */
export interface Limits {
  modelCalls: number;
  depth: number;
  children: number;
  /** How many calls of one reply run at a time. */
  parallelCalls: number;
  /** The steps of flows that call, ask, say or compute a value. */
  steps: number;
  /** Input and output tokens. No model call starts once they are spent. */
  tokens?: number;
  /** The same for `usage.cost`. Every model then needs a `price`. */
  cost?: number;
}

export type Tier = "main" | "subagent" | "utility";

/** Options that only the root takes. `Preset` is the union of the project's preset names. */
export interface TreeOptions<Context, Preset extends string = never> {
  /** A model given here replaces the preset of that name. */
  models?: { readonly [Name in Tier | Preset]?: ModelOption };
  /** Where sessions live. By default, in this agent object's memory. */
  store?: SessionStore;
  limits?: Partial<Limits>;
  /** Middlewares for every agent of the tree, outside each agent's own. */
  sharedMiddlewares?: readonly Middleware<JsonObject, Context>[];
  /** How often a retryable provider error is retried. Default 3. */
  maxRetries?: number;
  /** How long a model may send nothing before the attempt ends and is retried. Default 300,000. */
  modelTimeoutMs?: number;
  /** The most tokens that a model takes. Near it, older history becomes a summary. Default 128,000, until a refusal. */
  contextWindow?: number;
  /** `false` asks every model for whole replies. By default they are streamed. */
  stream?: boolean;
  /** How long after its owner's death a session can be taken over. Default 10,000. */
  leaseMs?: number;
  /** Where `${NAME}` is read. Default `process.env`. Only strings count, so a Worker's `env` can be given whole. */
  env?: object;
  /** Spans go to the global OpenTelemetry provider, if one is registered. */
  telemetry?: { enabled?: boolean; recordContent?: boolean };
}
