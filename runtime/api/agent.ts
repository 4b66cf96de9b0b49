import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import type { AgentEvent } from "./events.js";
import type { Answer, Decision, RecoveredSession, RunState, Session, SessionSummary } from "./sessions.js";

export interface ScopeOptions {
  /** A tenant or user. It is part of a session's key, so an id alone never opens another's session. */
  scope?: string;
}

export interface RecoverOptions extends ScopeOptions {
  /** Stops taking sessions over, and rejects. Those already taken go on in the background. */
  signal?: AbortSignal | undefined;
}

export interface CloseOptions {
  /** How long to wait for the function calls that are in flight. Default 10,000. */
  graceMs?: number | undefined;
}

export interface CallOptions<Output, Context> extends ScopeOptions {
  /** Values from the host, which a model sees only if its prompt names them. They are saved, and replace earlier ones. */
  context?: Context | undefined;
  signal?: AbortSignal | undefined;
  onEvent?: ((event: AgentEvent<Output>) => unknown) | undefined;
}

export interface ForwardOptions<Output = JsonObject, Context = JsonObject> extends CallOptions<Output, Context> {
  /** Stores the run. A known id continues that conversation in a new round. */
  sessionId?: string | undefined;
  /** A retry with the same id and `sessionId` gets the first request's outcome. */
  requestId?: string | undefined;
  /** False removes `askClarification` from the whole tree and denies approvals. */
  interactive?: boolean | undefined;
}

export interface ResumeOptions<Output = JsonObject, Context = JsonObject> extends CallOptions<Output, Context> {
  /** Give this or `state`. Both may be passed on from an `InputRequiredError`, which sets one. */
  sessionId?: string | undefined;
  state?: RunState | undefined;
  /** Answers to clarifications, by request id. */
  answers?: { readonly [id: string]: Answer } | undefined;
  /** Decisions on approvals and unknown outcomes, by request id. */
  decisions?: { readonly [id: string]: Decision } | undefined;
}

/** A required context must be passed, unless a session may already hold it. */
type ForwardArguments<Output, Context> =
  Record<never, never> extends Context
    ? [options?: ForwardOptions<Output, Context>]
    : [options: ForwardOptions<Output, Context> & ({ context: Context } | { sessionId: string })];

export interface ModuleScore {
  namespace: string;
  score: number;
}

/** An agent object from any generated factory. */
export interface AnyAgent {
  readonly definition: AgentDefinition;
  /** Lets calls in flight end, stops all other work here, leaving it recoverable, and ends MCP processes. It is final. */
  close(options?: CloseOptions): Promise<void>;
}

/** One agent object serves any number of concurrent runs. */
export interface Agent<Input, Output, Context = JsonObject> extends AnyAgent {
  forward(input: Input, ...options: ForwardArguments<Output, Context>): Promise<Output>;
  /** The same run as events, ending with `finish`. Leaving the loop early aborts the run. */
  streamingForward(
    input: Input,
    ...options: ForwardArguments<Output, Context>
  ): AsyncIterableIterator<AgentEvent<Output>>;
  /** Continues a run that paused, crashed or failed for a passing cause. A finished one returns its output. */
  resume(options: ResumeOptions<Output, Context>): Promise<Output>;
  streamingResume(options: ResumeOptions<Output, Context>): AsyncIterableIterator<AgentEvent<Output>>;
  /** Takes a persistent child's id too; `output` then has that child's type. */
  getSession<Of = Output>(id: string, options?: ScopeOptions): Promise<Session<Of> | undefined>;
  /** This agent's sessions in one scope, the latest first. */
  listSessions(options?: ScopeOptions): Promise<SessionSummary[]>;
  /** Removes a session with its children. Resolves to whether there was one. */
  deleteSession(id: string, options?: ScopeOptions): Promise<boolean>;
  /** Stops a session or a persistent child, from any process. Resolves to whether anything was left to stop. */
  abort(id: string, options?: ScopeOptions): Promise<boolean>;
  /** Takes over this agent's runs whose owner died, in every scope unless one is given, and runs them until they rest. */
  recover(options?: RecoverOptions): Promise<RecoveredSession[]>;
  /** The modules that fit a text, best first. */
  rankModules(text: string): ModuleScore[];
}
