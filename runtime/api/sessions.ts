import type { JsonObject, JsonValue } from "../contract/json.js";
import type { ErrorCode } from "./errors.js";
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
}

/** The totals of a tree, and each agent's share. */
export interface Usage extends TokenUsage {
  byAgent: Record<string, TokenUsage>;
}

/** A call that is not `idempotent` and ran. With neither `result` nor `error`, it was cut off and may have acted. */
export interface ActedCall {
  /** The dotted name. */
  name: string;
  callId: string;
  path: Path;
  /** Without those that the host filled. Here and in `result`, a long value is replaced by the start of its JSON. */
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
  kind: "clarification";
  path: Path;
  question: string;
  type: QuestionType;
  choices?: string[];
}

export interface DecisionRequest {
  id: string;
  kind: "approval" | "outcome-unknown";
  path: Path;
  /** The dotted name. */
  function: string;
  /** Exactly what will run, or what ran. */
  arguments: JsonObject;
  /** The key that the handler gets, to look the call up with. */
  idempotencyKey: string;
}

export type InputRequest = ClarificationRequest | DecisionRequest;

export type Answer = string | number | boolean | readonly string[];

export type ApprovalDecision = boolean | { approved: boolean; reason?: string | undefined };

export type OutcomeDecision = "retry" | { result: JsonValue } | { error: string };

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

export interface Session<Output = JsonObject> {
  sessionId: string;
  agent: string;
  status: Status;
  /** The output of the latest round, once that has completed. */
  output?: Output;
  error?: Failure;
  messages: Message[];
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

export interface RecoveredSession {
  sessionId: string;
  scope: string | undefined;
  status: Status;
  /** Why the round failed, or why the session could not be taken over. */
  error?: Failure;
}
