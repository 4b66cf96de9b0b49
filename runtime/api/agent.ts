import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import type { AgentEvent, ToolTypes, WatchEvent } from "./events.js";
import type {
  Answer,
  Decision,
  RecoveredSession,
  ResumedRound,
  RunState,
  Session,
  SessionPage,
  StartedRound,
  Status,
} from "./sessions.js";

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

export interface CallOptions<Output, Context, Tools extends ToolTypes = ToolTypes> extends ScopeOptions {
  /** Values from the host, which a model sees only if its prompt names them. They are saved, and replace earlier ones. */
  context?: Context | undefined;
  signal?: AbortSignal | undefined;
  onEvent?: ((event: AgentEvent<Output, Tools>) => unknown) | undefined;
}

export interface ForwardOptions<Output = JsonObject, Context = JsonObject, Tools extends ToolTypes = ToolTypes>
  extends CallOptions<Output, Context, Tools> {
  /** Stores the run. A known id continues that conversation in a new round. */
  sessionId?: string | undefined;
  /** A retry with the same id and `sessionId` gets the first request's outcome. */
  requestId?: string | undefined;
  /** False removes `askClarification` from the whole tree and denies approvals. */
  interactive?: boolean | undefined;
  /** One of the session's `rounds`, or its number. It and all later ones leave the prompt, and stay in the record. */
  replaces?: number | { readonly round: number } | undefined;
  /** Ends a paused round to make way for this one, and denies its approvals in the name of `by`. It stays in the prompt. */
  supersede?: { readonly by?: string | undefined } | undefined;
  /** Makes `replaces` and `supersede` throw `input-required` while an unknown outcome waits for a decision. */
  keepUnknown?: boolean | undefined;
  /** Text that the model reads after the input, such as what a replaced round had done. */
  recap?: string | undefined;
  /** The names of the inputs that the host gave, and not its user. They are kept as the round's `filled`. */
  filled?: readonly string[] | undefined;
  /** Kept with a stored round, for a watch with `replies`. No model sees it. */
  note?: JsonValue | undefined;
}

export interface ResumeOptions<Output = JsonObject, Context = JsonObject, Tools extends ToolTypes = ToolTypes>
  extends CallOptions<Output, Context, Tools> {
  /** Give this or `state`. Both may be passed on from an `InputRequiredError`, which sets one. */
  sessionId?: string | undefined;
  state?: RunState | undefined;
  /** Answers to clarifications, by request id. */
  answers?: { readonly [id: string]: Answer } | undefined;
  /** Decisions on approvals and unknown outcomes, by request id. */
  decisions?: { readonly [id: string]: Decision } | undefined;
  /** Who gives all of these replies. It overrides a decision's own `by`, so that a client cannot forge one. */
  by?: string | undefined;
  /** Kept before these replies, for a watch with `replies`. No model sees it. */
  note?: JsonValue | undefined;
  /** Counts only beside a `note`, and makes this `request-mismatch` if the session has had that id. */
  requestId?: string | undefined;
}

/** `signal` counts only until the round is committed. */
export type StartOptions<Context = JsonObject> = Omit<ForwardOptions<JsonObject, Context>, "onEvent">;

export type StartResumeOptions<Context = JsonObject> = Omit<ResumeOptions<JsonObject, Context>, "onEvent" | "state">;

export interface WatchOptions extends ScopeOptions {
  /** Leaves out the stored events up to this `seq`. */
  after?: number | undefined;
  /** The round to follow. By default, the latest. */
  round?: number | undefined;
  /** Adds the notes, people's replies, and what a page needs to show the calls that they decide on. */
  replies?: boolean | undefined;
  /** False leaves out the live pieces of text, reasoning and output. Stored text still comes, whole. */
  deltas?: boolean | undefined;
  /** False ends the watch after the events so far, even if the round is still running. */
  live?: boolean | undefined;
  /** Ends the watch, with no error. The run goes on. */
  signal?: AbortSignal | undefined;
}

export interface GetSessionOptions extends ScopeOptions {
  /** A page: the last `limit` rounds whose number is below `before`. */
  rounds?: { limit?: number | undefined; before?: number | undefined } | undefined;
}

/** A `Date`, an ISO 8601 time, or milliseconds since the epoch. */
export type Time = Date | string | number;

export interface ListSessionsOptions extends ScopeOptions {
  limit?: number | undefined;
  /** From the page before. */
  cursor?: string | undefined;
  status?: Status | undefined;
  /** Only sessions that were last changed before this time. */
  before?: Time | undefined;
}

export interface DeleteSessionsOptions extends ScopeOptions {
  before: Time;
  /** Covers every scope, and not just one. */
  allScopes?: boolean | undefined;
}

/** A required context must be passed, unless a session may already hold it. */
type RoundArguments<Options, Context> =
  Record<never, never> extends Context
    ? [options?: Options]
    : [options: Options & ({ context: Context } | { sessionId: string })];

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
export interface Agent<Input, Output, Context = JsonObject, Tools extends ToolTypes = ToolTypes> extends AnyAgent {
  forward(input: Input, ...options: RoundArguments<ForwardOptions<Output, Context, Tools>, Context>): Promise<Output>;
  /** The same run as events, ending with `finish`. Leaving the loop early aborts the run. */
  streamingForward(
    input: Input,
    ...options: RoundArguments<ForwardOptions<Output, Context, Tools>, Context>
  ): AsyncIterableIterator<AgentEvent<Output, Tools>>;
  /** Continues a run that paused, crashed or failed for a passing cause. A finished one returns its output. */
  resume(options: ResumeOptions<Output, Context, Tools>): Promise<Output>;
  streamingResume(options: ResumeOptions<Output, Context, Tools>): AsyncIterableIterator<AgentEvent<Output, Tools>>;
  /** Commits a round and leaves it running in the background. It makes a `sessionId` if given none. */
  start(input: Input, ...options: RoundArguments<StartOptions<Context>, Context>): Promise<StartedRound>;
  /** Commits what `resume` would, and leaves the round running in the background. */
  startResume(options: StartResumeOptions<Context>): Promise<ResumedRound>;
  /** A round's events so far and then live ones, from any process, up to `finish`, `paused`, `failed` or `aborted`. */
  watch(sessionId: string, options?: WatchOptions): AsyncIterableIterator<WatchEvent<Output, Tools>>;
  /** Takes a persistent child's id too; `output` then has that child's type. */
  getSession<Of = Output, From = Input>(
    id: string,
    options?: GetSessionOptions,
  ): Promise<Session<Of, From> | undefined>;
  /** This agent's sessions in one scope, the latest first. */
  listSessions(options?: ListSessionsOptions): Promise<SessionPage>;
  /** Removes a session with its children. Resolves to whether there was one. */
  deleteSession(id: string, options?: ScopeOptions): Promise<boolean>;
  /** Removes the sessions that were last changed before a time and have no work in flight. Resolves to their number. */
  deleteSessions(options: DeleteSessionsOptions): Promise<number>;
  /** Stops a session or a persistent child, from any process. Resolves to whether anything was left to stop. */
  abort(id: string, options?: ScopeOptions): Promise<boolean>;
  /** Takes over this agent's runs whose owner died, in every scope unless one is given, and runs them until they rest. */
  recover(options?: RecoverOptions): Promise<RecoveredSession[]>;
  /** The modules that fit a text, best first. */
  rankModules(text: string): ModuleScore[];
}
