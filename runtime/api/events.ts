import type { JsonObject, JsonValue } from "../contract/json.js";
import type { Failure, InputRequest, Path, Status, Usage } from "./sessions.js";

/** An output that is still arriving: any field may be missing, and strings and arrays may be cut short. */
export type PartialOutput<Value> = JsonValue extends Value
  ? JsonValue
  : Value extends readonly (infer Item)[]
    ? PartialOutput<Item>[]
    : Value extends object
      ? { [Key in keyof Value]?: PartialOutput<Value[Key]> }
      : Value;

/** An event without the `agent` and `path` that say where it happened. */
export type EventBody<Output = JsonObject> =
  | { type: "text-delta"; text: string }
  | { type: "output-delta"; output: PartialOutput<Output> }
  | { type: "tool-call"; name: string; callId: string; arguments: JsonObject }
  | { type: "tool-result"; name: string; callId: string; result?: JsonValue; error?: string }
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
  | { type: "retry"; attempt: number; delayMs: number; error: string }
  | { type: "warning"; message: string }
  | { type: "custom"; name: string; data: JsonValue }
  | { type: "finish"; output: Output; usage: Usage };

export type AgentEvent<Output = JsonObject> = EventBody<Output> & { agent: string; path: Path };
