import type { AssistantPart, FilePart, TextPart } from "../api/models.js";
import type { Failure, TokenUsage } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import type { CallOutcome, PlannedCall, Settings, Setup, TraceLink } from "./state.js";

/** Work that should be in flight. */
export interface Effect {
  readonly id: string;
  readonly type: "prepare" | "model" | "complete" | "tool" | "enter" | "leave" | "timer";
  readonly owner: string;
  readonly thread: string;
  readonly call?: string;
}

export interface Reply {
  type: "reply";
  content: AssistantPart[];
  internal?: readonly string[];
  usage: TokenUsage;
  calls: PlannedCall[];
  /** What a reply without calls amounts to. */
  verdict?: { output: JsonObject } | { problem: string };
}

/** How an effect ended. */
export type Outcome =
  | { type: "prepared"; setup: Setup; opening: (TextPart | FilePart)[]; trace?: TraceLink }
  | Reply
  /** `cause` is for a caller in this process, and is never stored. */
  | { type: "failed"; error: Failure; usage?: TokenUsage; cause?: unknown }
  | { type: "completed" }
  | { type: "result"; outcome: CallOutcome }
  | { type: "unknown" }
  | { type: "entered"; arguments: JsonObject }
  | { type: "timed-out" };

export type Input =
  | {
      type: "start";
      input: JsonObject;
      settings: Partial<Settings>;
      requestId?: string | undefined;
      trace?: TraceLink | undefined;
    }
  | { type: "outcome"; effect: Effect; outcome: Outcome }
  /** By request id: let the call run, or end it with this outcome. */
  | { type: "answer"; verdicts: ReadonlyMap<string, CallOutcome | "run">; context?: JsonObject | undefined }
  /** Takes over from owners that have died. */
  | { type: "adopt"; owners: readonly string[] }
  /** An engine's step is about to run a call. A second claim means that the first attempt was cut off. */
  | { type: "claim"; effect: Effect }
  | { type: "abort"; thread: string };
