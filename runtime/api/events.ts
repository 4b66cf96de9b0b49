import type { JsonObject, JsonValue } from "../contract/json.js";
import type { Failure, InputRequest, Path, RoundDecision, Status, Usage } from "./sessions.js";

/** An output that is still arriving: any field may be missing, and strings and arrays may be cut short. */
export type PartialOutput<Value> = JsonValue extends Value
  ? JsonValue
  : Value extends readonly (infer Item)[]
    ? PartialOutput<Item>[]
    : Value extends object
      ? { [Key in keyof Value]?: PartialOutput<Value[Key]> }
      : Value;

/** What tool events hold for each function. The default fits any agent. */
export interface ToolTypes {
  call: { name: string; arguments: JsonObject };
  result: { name: string; result?: JsonValue };
}

/** The name of a tool that every agent may have. */
type BuiltInName = "askClarification" | "discover" | "invoke" | "readInput" | "searchInput" | `companion.${string}`;

/** The `ToolTypes` of one function. Generated code lists an agent's in `TypedTools`. */
export interface TypedTool<Name extends string, Args, Result> {
  call: { name: Name; arguments: Args };
  result: { name: Name; result?: Result };
}

/**
 * Comparing an event's `name` with a function's gives its `arguments` and `result` their types. Any other name may come
 * too, from `requestFunctions` or a model's slip. Its types are `never`, since wider ones would blur all the others.
 */
export type TypedTools<Declared extends ToolTypes> =
  Declared | TypedTool<BuiltInName, JsonObject, JsonValue> | TypedTool<string, never, never>;

/** A page or document that a reply cites. */
export interface Source {
  sourceType: "url" | "document";
  id: string;
  url?: string;
  title?: string;
  mediaType?: string;
  filename?: string;
}

/** An event without the `agent` and `path` that say where it happened. */
export type EventBody<Output = JsonObject, Tools extends ToolTypes = ToolTypes> =
  /** Before each of the root's model calls. `turn` counts from 1 in each round. */
  | { type: "turn-start"; turn: number }
  | { type: "text-delta"; text: string }
  | { type: "reasoning-delta"; text: string }
  | ({ type: "source" } & Source)
  | { type: "output-delta"; output: PartialOutput<Output> }
  /** `filled` names the arguments that the host filled. */
  | ({ type: "tool-call"; callId: string; filled?: string[] } & Tools["call"])
  | ({ type: "tool-result"; callId: string; error?: string } & Tools["result"])
  | { type: "child-start"; name: string; sessionId?: string }
  | {
      type: "child-finish";
      name: string;
      sessionId?: string;
      status: Status;
      output?: JsonObject;
      error?: Failure;
      usage: Usage;
    }
  /** `passes` has the pass, from 0, of each `loop` and `each` around the step, outermost first. */
  | { type: "step-start"; id: string; passes: number[] }
  | {
      type: "step-finish";
      id: string;
      passes: number[];
      status: "completed" | "failed" | "terminated";
      error?: { code: string; message: string };
    }
  | { type: "message"; text: string }
  | { type: "input-required"; request: InputRequest }
  /** `model` is set when a fallback takes the call. */
  | { type: "retry"; attempt: number; delayMs: number; error: string; model?: string }
  /** `messages` older messages became a summary, near the `window` or after an `overflow`. The tokens are estimates. */
  | {
      type: "compaction";
      reason: "window" | "overflow";
      messages: number;
      tokensBefore: number;
      tokensAfter: number;
      contextWindow: number;
    }
  | {
      type: "warning";
      message: string;
      /** For a fault of a tool's source, such as `mcp-drift`. */
      code?: string;
    }
  | { type: "custom"; name: string; data: JsonValue }
  | { type: "finish"; output: Output; usage: Usage };

interface Origin {
  agent: string;
  path: Path;
}

export type AgentEvent<Output = JsonObject, Tools extends ToolTypes = ToolTypes> = EventBody<Output, Tools> & Origin;

/** What ends a watch in place of `finish`. An abort lacks `usage` if the session was deleted. */
export type StopBody =
  | { type: "paused"; requests: InputRequest[] }
  | { type: "failed"; error: Failure; usage: Usage }
  | { type: "aborted"; error: Failure; usage?: Usage };

/** What people said and decided in a round. Only a watch with `replies` gets these. */
export type ReplyBody =
  /** The `note` that was given to `start` or `resume`. */
  | { type: "note"; note: JsonValue }
  /** A person's reply to the request `id`. `answer` is set for a question. */
  | ({ type: "reply"; id: string; callId: string; answer?: JsonValue } & Omit<RoundDecision, "at" | "approved">)
  /** A background child's request that was open already when the round began. */
  | { type: "input-required"; request: InputRequest }
  /** Comes before the `tool-call` of a call that needs approval. */
  | { type: "approval-ahead"; callId: string }
  /** The end of a call that `forwardTools` hides, and on which a person has decided. */
  | { type: "hidden-result"; callId: string; failed: boolean };

/** An event from `watch`. A stored one has a `seq`, which rises through the session. */
export type WatchEvent<Output = JsonObject, Tools extends ToolTypes = ToolTypes> = (
  | EventBody<Output, Tools>
  | StopBody
  | ReplyBody
) &
  Origin & { seq?: number };
