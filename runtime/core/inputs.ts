// What goes into the reducer, and the effects that come out of it.

import type { Source } from "../api/events.js";
import type { AssistantPart } from "../api/models.js";
import type { Failure, TokenUsage } from "../api/sessions.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import type {
  AskAction,
  CallOutcome,
  CallRequest,
  ChildAction,
  DecisionRecord,
  FinishAction,
  ImmediatePlan,
  ToolAction,
  WaitAction,
} from "./call-state.js";
import type { RoundConfig, Settings, Setup, Thread, TraceLink, UserPart } from "./state.js";
import type { Transaction } from "./transaction.js";

/** Work that should be in flight. */
export interface Effect {
  readonly id: string;
  readonly type: "prepare" | "model" | "plan" | "decide" | "check" | "complete" | "tool" | "enter" | "leave" | "timer";
  readonly owner: string;
  readonly thread: string;
  readonly call?: string;
}

/** A built-in tool's change to the session. It follows the reducer's rules, and gives the outcome or whom to wait for. */
export type Transition = (tx: Transaction, thread: Thread, callId: string) => CallOutcome | WaitAction;

/** Takes a flow on, or stores a compaction, in the transaction that applies an outcome. It follows the reducer's rules. */
export type Advance = (tx: Transaction, thread: Thread) => void;

/** What to do about a call. */
export type Plan =
  | ToolAction
  | ChildAction
  | AskAction
  | FinishAction
  | ImmediatePlan
  /** Deciding takes the host's code, which runs only once the reply is committed. */
  | { kind: "defer" }
  | { kind: "transition"; apply: Transition };

export interface PlannedCall extends CallRequest {
  plan: Plan;
}

export interface Reply {
  type: "reply";
  content: AssistantPart[];
  internal?: readonly string[];
  sources?: Source[];
  model: string;
  fallback?: number;
  usage: TokenUsage;
  calls: PlannedCall[];
  /** Those that the provider ran, each with its outcome. */
  providerCalls?: PlannedCall[];
  /** For a reply without calls: the output that its text is, or why it is none. One that the provider paused has none. */
  verdict?: { output: JsonObject } | { problem: string };
}

export interface Prepared {
  type: "prepared";
  config: RoundConfig;
  /** Absent when it is the same as the round before. */
  setup?: Setup;
  opening: UserPart[];
  trace?: TraceLink;
  /** Starts a flow, which has no turns. */
  advance?: Advance;
}

/** How an effect of a thread ended. */
export type ThreadOutcome =
  | Prepared
  | Reply
  | { type: "planned"; calls: PlannedCall[] }
  | { type: "decided"; advance: Advance }
  /** `text` is the root's output, where that is one string. */
  | { type: "checked"; output: JsonObject; text?: string }
  /** `cause` is for a caller in this process, and is never stored. */
  | { type: "failed"; error: Failure; model?: string; usage?: TokenUsage; cause?: unknown; advance?: Advance }
  | { type: "completed" };

/** How an effect of a call ended. */
export type CallEffectOutcome =
  /** With `advance`, a flow's next step needs no commit of its own. */
  | { type: "result"; outcome: CallOutcome; advance?: Advance }
  | { type: "unknown" }
  /** It has not run, since a deploy has given it an approval. */
  | { type: "unapproved" }
  | { type: "entered"; arguments: JsonObject }
  | { type: "timed-out" };

/** A reply that was paid for and is not kept, such as a summary or one that middleware threw away. */
export interface Spent {
  readonly model: string | undefined;
  readonly usage: TokenUsage;
}

export type Outcome = (ThreadOutcome | CallEffectOutcome) & { spent?: readonly Spent[] };

/** A person's reply to a request: the call runs, or ends with `outcome`. */
export interface Verdict extends Pick<DecisionRecord, "choice" | "reason" | "by"> {
  outcome?: CallOutcome;
}

export interface Start {
  type: "start";
  input: JsonObject;
  filled?: string[] | undefined;
  settings: Partial<Settings>;
  requestId?: string | undefined;
  /** The first of the rounds that leave the prompt. */
  replaces?: number | undefined;
  trace?: TraceLink | undefined;
}

export type Input =
  | Start
  | { type: "outcome"; effect: Effect; outcome: Outcome }
  /** `verdicts` is by request id. */
  | { type: "answer"; verdicts: ReadonlyMap<string, Verdict>; context?: JsonObject | undefined }
  /** Keeps the host's note in the root's round, and takes `requestId` for it. */
  | { type: "note"; note: JsonValue; requestId?: string | undefined }
  /** Takes over from owners that have died. */
  | { type: "adopt"; owners: readonly string[] }
  /** A change that only some bundles need, such as an engine's `claim`. It follows the reducer's rules. */
  | { type: "change"; apply(tx: Transaction): void }
  /**
   * A process that is stopping never began these `effects`, so whoever takes them over may run them. It cut off the
   * `closed` ones on purpose, so they are no sign of a crash loop.
   */
  | { type: "release"; effects: readonly Effect[]; closed: readonly Effect[] }
  /** Reopens the root's round, if it failed for a cause that may have passed. */
  | { type: "retry" }
  | { type: "abort"; thread: string };
