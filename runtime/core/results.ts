import type { Message, ToolOutput } from "../api/models.js";
import type { JsonValue } from "../contract/json.js";
import { MAX_RESULT_CHARS } from "../contract/limits.js";
import { FINISH } from "../contract/names.js";
import { asText, clip } from "../contract/system-prompt.js";
import { excerpt } from "./excerpt.js";
import { type Call, type CallOutcome, setupOf, type Thread } from "./state.js";
import type { Transition } from "./transition.js";

/** Starts the names of kept results. No input's name has a hyphen. */
export const RESULT_PREFIX = "result-";

export function appendMessage(tx: Transition, thread: Thread, message: Message, internal?: readonly string[]): void {
  const entry = { round: thread.round, message, ...(internal && { internal }) };
  tx.put("messages", `${thread.id}/${thread.messageCount++}`, entry);
  tx.touch(thread);
}

/** A value as the model will get it. One that is too large is kept aside, so that it cannot wedge the session. */
export function presentValue(tx: Transition, thread: Thread, value: JsonValue): ToolOutput {
  const text = asText(value);
  // An agent with no functions has no tool to read with, and gets a person's long answer whole.
  if (text.length > MAX_RESULT_CHARS && setupOf(tx.state, thread).tools.some(({ name }) => name === "readInput")) {
    tx.put("results", `${thread.id}/${++thread.resultCount}`, value);
    return { type: "text", value: excerpt(RESULT_PREFIX + thread.resultCount, value) };
  }
  // Gemini reads a `$ref` key in a result as a reference, and several providers refuse an empty one.
  if (typeof value === "string" || text.includes('"$ref"')) return { type: "text", value: text || '""' };
  return { type: "json", value };
}

/** Whether the caller hears of this call. */
export function isForwarded(thread: Thread, call: Call): boolean {
  if (call.toolName === FINISH) return false;
  if (thread.kind === "root") return true;
  const { forwardTools } = thread;
  return !call.builtIn && (typeof forwardTools === "boolean" ? forwardTools : forwardTools.includes(call.name));
}

export function settleCall(tx: Transition, thread: Thread, call: Call, outcome: CallOutcome): void {
  call.phase = "done";
  call.result =
    "error" in outcome
      ? { type: "error-text", value: clip(asText(outcome.error), MAX_RESULT_CHARS) }
      : presentValue(tx, thread, outcome.value);
  delete call.child;
  delete call.childOutcome;
  tx.touch(thread);
  tx.toAdvance.add(thread);
  if (!isForwarded(thread, call)) return;
  const told = "error" in outcome ? outcome : { result: outcome.value };
  tx.emit(thread, { type: "tool-result", name: call.name, callId: call.id, ...told });
}

/** Writes the results of a reply's calls, in the order of the calls. A call that is still open is cut off. */
export function closeCalls(tx: Transition, thread: Thread): void {
  if (thread.calls.length === 0) return;
  const content = thread.calls.map((call) => {
    if (!call.result) {
      const mayHaveActed = call.phase === "tool" || call.phase === "outcome-unknown";
      settleCall(tx, thread, call, {
        error: `The run was stopped.${mayHaveActed ? " This call may have acted." : ""}`,
      });
    }
    const { toolCallId, toolName, result } = call;
    return { type: "tool-result" as const, toolCallId, toolName, output: result as ToolOutput };
  });
  thread.calls = [];
  appendMessage(tx, thread, { role: "tool", content });
}
