import type { JsonObject, JsonValue } from "../contract/json.js";
import type { ErrorCode } from "./errors.js";
import type { Source } from "./events.js";
import type { Message } from "./models.js";

export type Status = "running" | "paused" | "completed" | "failed" | "terminated";

/** The names from the root agent down to one child. A persistent child appears under its instance name. */
export type Path = readonly string[];

export interface TokenUsage {
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  reasoningTokens: number;
  /** What the calls to models with a `price` cost. Absent if there were none. */
  cost?: number;
}

/** The totals of a tree, and the share of each agent and of each model, by its id. */
export interface Usage extends TokenUsage {
  byAgent: Record<string, TokenUsage>;
  byModel: Record<string, TokenUsage>;
}

/** A call that is not `idempotent` and ran. With neither `result` nor `error`, it was cut off and may have acted. */
export interface ActedCall {
  /** The dotted name. */
  name: string;
  callId: string;
  path: Path;
  /**
   * Without those that the host filled, or that a flow computed from its values. Here and in `result`, a long value is
   * replaced by the start of its JSON.
   */
  arguments: JsonValue;
  result?: JsonValue;
  error?: string;
}

export interface Failure {
  code: ErrorCode;
  message: string;
  /** Set when the cause may pass, so that `resume` carries the round on. */
  retryable?: boolean | undefined;
  /** What the round and its children had done by then, if anything. */
  calls?: readonly ActedCall[] | undefined;
}

export type QuestionType = "text" | "number" | "date" | "boolean" | "single_choice" | "multiple_choice";

export interface ClarificationRequest {
  id: string;
  /** The call that asks, as in events and `rounds`. */
  callId: string;
  kind: "clarification";
  path: Path;
  question: string;
  type: QuestionType;
  choices?: string[];
}

export interface DecisionRequest {
  id: string;
  /** The call that waits, as in events and `rounds`. */
  callId: string;
  kind: "approval" | "outcome-unknown";
  path: Path;
  /** The dotted name. */
  function: string;
  /** Exactly what will run, or what ran. */
  arguments: JsonObject;
  /** The names of the arguments that the host filled, or that a flow computed from its values. */
  filled?: string[];
  /** From a handler: the names of the arguments that were left out of `arguments`. */
  withheld?: string[];
  /** The key that the handler gets, to look the call up with. */
  idempotencyKey: string;
}

export type InputRequest = ClarificationRequest | DecisionRequest;

/** `{ text }` is in the person's own words, whatever the question's type. A flow's `ask` does not take it. */
export type Answer = string | number | boolean | readonly string[] | { readonly text: string };

/** Who decided, and why. Both are kept with the call. */
export interface Attribution {
  by?: string | undefined;
  reason?: string | undefined;
}

export type ApprovalDecision = boolean | ({ approved: boolean } & Attribution);

export type OutcomeDecision = "retry" | (({ result: JsonValue } | { error: string }) & Attribution);

export type Decision = ApprovalDecision | OutcomeDecision;

/** A paused run that has no `sessionId`, as plain JSON. Whoever holds it can edit or replay it. */
export interface RunState {
  readonly format: number;
}

export interface ChildSummary {
  sessionId: string;
  name: string;
  agent: string;
  status: Status;
  output?: JsonObject;
}

/** A person's reply to one of a call's requests. Times in a round's record are ISO 8601. */
export interface RoundDecision extends Attribution {
  kind: InputRequest["kind"];
  choice: "approved" | "denied" | "answered" | "retry" | "result" | "error";
  /** For an approval. */
  approved?: boolean;
  at: string;
}

/** A call of a function, a child or a built-in tool. Once it has ended, it has `result` or `error`. */
export interface RoundCall {
  callId: string;
  /** The dotted name. */
  name: string;
  arguments: JsonObject;
  /** The names of the arguments that the host filled, or that a flow computed from its values. */
  filled?: string[];
  /** Set when `forwardTools` keeps this call out of the events. */
  hidden?: true;
  /** The model that made the call. A flow's calls have none. */
  model?: string;
  result?: JsonValue;
  error?: string;
  startedAt?: string;
  endedAt?: string;
  decisions: RoundDecision[];
  /** The round of the child that it started, if it started one. */
  children: ChildRound[];
}

/** One reply of a model. `text` and `reasoning` are what a watcher is given of it. */
export interface RoundTurn {
  model?: string;
  endedAt?: string;
  usage?: TokenUsage;
  text?: string;
  reasoning?: string;
  sources?: Source[];
  callIds: string[];
}

/** One input and all that followed from it. A round that was stored in format 1 has no times. */
export interface SessionRound<Output = JsonObject, Input = JsonObject> {
  /** Counts from 1. */
  round: number;
  /** Absent from a persistent child's round that a message opened. */
  input?: Input;
  /** The inputs that the option `filled` or a parent's `inputs` named, and those that `updateInputs` set or changed. */
  filled?: string[];
  requestId?: string;
  status: Status;
  /** Set once `replaces` has taken it out of the prompt. */
  replaced?: true;
  output?: Output;
  error?: Failure;
  startedAt?: string;
  endedAt?: string;
  usage: Usage;
  turns: RoundTurn[];
  calls: RoundCall[];
}

export interface ChildRound extends SessionRound {
  agent: string;
  /** For a persistent child. Its own session has its later rounds. */
  sessionId?: string;
}

/** A round that is committed and goes on in the background. Pass `round` to `watch` to follow just that one. */
export type StartedRound = { sessionId: string; round: number };

/** `after` is the `seq` that the round had reached before it went on. */
export type ResumedRound = StartedRound & { after: number };

export interface Session<Output = JsonObject, Input = JsonObject> {
  sessionId: string;
  agent: string;
  status: Status;
  /** The output of the latest round, once that has completed. */
  output?: Output;
  error?: Failure;
  /** Those of `rounds`. */
  messages: Message[];
  /** Oldest first: all of them, or the page that was asked for. */
  rounds: SessionRound<Output, Input>[];
  pending: InputRequest[];
  usage: Usage;
  children: ChildSummary[];
}

export interface SessionSummary {
  sessionId: string;
  status: Status;
  /** An ISO 8601 time. */
  updatedAt: string;
}

/** `cursor` is set when there are more sessions than `limit`. It is not enumerable. */
export type SessionPage = SessionSummary[] & { readonly cursor?: string };

export interface RecoveredSession {
  sessionId: string;
  scope: string | undefined;
  status: Status;
  /** Why the round failed, or why the session could not be taken over. */
  error?: Failure;
}
