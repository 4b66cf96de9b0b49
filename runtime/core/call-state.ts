// A call's record: what it will do, where it stands, and how it ended.

import type { FilePart } from "../api/models.js";
import type { Attribution, InputRequest, QuestionType, RoundDecision } from "../api/sessions.js";
import type { ForwardTools } from "../contract/definition.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import type { Slot } from "./state.js";

/** What a model gets in place of a result's value, and the files that go with it. */
export interface Shown<Outcome = CallOutcome> {
  shown?: Outcome;
  files?: FilePart[];
}

export type CallOutcome = ({ value: JsonValue } & Shown) | { error: string };

/** A large value is under `kept` in the thread's `results`, and the model gets `preview`. */
export type StoredOutcome =
  ({ value: JsonValue } & Shown<StoredOutcome>) | { error: string } | { kept: number; preview: string };

export interface ChildSpec {
  agent: string;
  forwardTools: ForwardTools;
  requestedAs?: string;
  /** For a requested agent whose context has defaults that its parent's lacks. Otherwise it shares its parent's. */
  context?: JsonObject;
  /** The thread that it goes on in. Otherwise it starts a new one, under the id of the call. */
  thread?: string;
}

export interface ToolAction {
  kind: "tool";
  idempotent: boolean;
  /** The entry's `approval` as JSON, when the call was planned. One that differs later is asked again. */
  approval?: string;
  /** The wait before a retry. */
  delayMs?: number;
}

export interface ChildAction {
  kind: "child";
  child: ChildSpec;
  /** Whether middleware runs around the child. */
  wrapped: boolean;
  /** Set in a flow once the child has failed, since the flow then reads the child's error. */
  failed?: boolean;
  /** The child's round that the call opened, once it has. */
  round?: number;
}

export interface AskAction {
  kind: "ask";
  question: string;
  type: QuestionType;
  choices?: string[];
}

export interface WaitAction {
  kind: "wait";
  /** The thread of a persistent child. */
  child: string;
  /** Whether it waits on until the child has answered all of its mail, and not only for the current round. */
  untilIdle: boolean;
  timeoutMs?: number;
}

export interface FinishAction {
  kind: "finish";
  output: JsonObject;
}

/** What a call does, once it has been checked against the agent's definition. */
export type Action =
  | ToolAction
  | ChildAction
  | AskAction
  | WaitAction
  | FinishAction
  /** An output that was refused. */
  | { kind: "repair" }
  /** Nothing runs: the call was answered or refused at once. */
  | { kind: "none" };

/** A call that ends at once, with an answer or as an output to repair. */
export type ImmediatePlan = { kind: "answer"; outcome: CallOutcome } | { kind: "repair"; problem: string };

/** Where a call stands. docs/architecture.md has the diagram. */
export type CallPhase =
  /** Its reply is committed, and the host's hooks have yet to see it. `settled` is for a call that needs no hook. */
  | { phase: "proposed"; action: { kind: "none" }; settled?: ImmediatePlan }
  /** It waits for one of `limits.parallelCalls`. */
  | { phase: "queued"; action: ToolAction | ChildAction }
  | { phase: "approval"; action: ToolAction | ChildAction }
  | { phase: "clarification"; action: AskAction }
  /** `claimed` is true once a scheduled owner has begun it, and false if a process gave it up without beginning. */
  | { phase: "tool"; action: ToolAction; claimed?: boolean }
  | { phase: "outcome-unknown"; action: ToolAction }
  /** `enter` and `leave` are the two halves of the middleware around an inline child. */
  | { phase: "enter" | "child"; action: ChildAction }
  | { phase: "leave"; action: ChildAction; childOutcome: CallOutcome; acts?: string }
  | { phase: "wait"; action: WaitAction }
  /** An output that waits for the other calls of its reply. */
  | { phase: "finish"; action: FinishAction }
  | { phase: "done"; action: Action; outcome: StoredOutcome; endedAt: number | null };

/** A call as the model made it and the runtime understood it. */
export interface CallRequest {
  /** As in the transcript. */
  toolCallId: string;
  toolName: string;
  /** The dotted name. */
  name: string;
  builtIn: boolean;
  /** With the host's values filled in: exactly what runs. */
  arguments: JsonObject;
  /** The names of the arguments that the host filled, or that a flow computed from its values. No model may see them. */
  filled?: string[] | undefined;
  needsApproval: boolean;
}

/** A person's reply to one of a call's requests. */
export interface DecisionRecord extends Attribution {
  request: InputRequest["kind"];
  choice: RoundDecision["choice"];
  at: number;
}

/** What a call has in every phase. */
export interface CallBase extends CallRequest, Slot {
  /** Also its `callId` in events and its idempotency key. */
  id: string;
  thread: string;
  /** Null for a call that was upgraded from format 1. */
  startedAt: number | null;
  decisions: readonly DecisionRecord[];
}

/** A call's record is replaced, never changed in place, so an effect can hold on to the one that it was started for. */
export type Call = Readonly<CallBase & CallPhase>;

export type CallIn<Phase extends Call["phase"]> = Extract<Call, { phase: Phase }>;
