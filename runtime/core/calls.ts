import type { Message, ToolOutput } from "../api/models.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import { MAX_RESULT_CHARS } from "../contract/limits.js";
import { FINISH } from "../contract/names.js";
import { applyCompanion } from "../features/persistent-agents/transitions.js";
import { asText, clip } from "../support/text.js";
import { excerpt } from "./excerpt.js";
import { requestOf } from "./pending.js";
import { type Call, type CallOutcome, type ChildSpec, setupOf, type Thread } from "./state.js";
import { addChild, childRefusal, openRound } from "./threads.js";
import type { Transaction } from "./transaction.js";

/** Starts the names of kept results. No input's name has a hyphen. */
export const RESULT_PREFIX = "result-";

export function appendMessage(tx: Transaction, thread: Thread, message: Message, internal?: readonly string[]): void {
  const entry = { round: thread.round, message, ...(internal && { internal }) };
  tx.put("messages", `${thread.id}/${thread.messageCount++}`, entry);
  tx.touch(thread);
}

/** A value as the model will get it. One that is too large is kept aside, so that it cannot wedge the session. */
export function presentValue(tx: Transaction, thread: Thread, value: JsonValue): ToolOutput {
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

export function settleCall(tx: Transaction, thread: Thread, call: Call, outcome: CallOutcome): void {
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
export function closeCalls(tx: Transaction, thread: Thread): void {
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

/** Moves a call to a phase that has an effect or waits for a person. */
export function enterPhase(tx: Transaction, thread: Thread, call: Call, phase: Call["phase"]): void {
  call.phase = phase;
  delete call.claimed;
  tx.renew(thread, call);
  const request = requestOf(thread, call);
  if (request) tx.emit(thread, { type: "input-required", request });
}

/** Starts a new call, or holds it for approval. */
export function admitCall(tx: Transaction, thread: Thread, call: Call): void {
  if (!call.needsApproval) runCall(tx, thread, call);
  else if (tx.state.session.settings.interactive) enterPhase(tx, thread, call, "approval");
  else settleCall(tx, thread, call, { error: "Denied: this call needs approval, and there is nobody to ask." });
}

export function runCall(tx: Transaction, thread: Thread, call: Call): void {
  const { action } = call;
  switch (action.kind) {
    case "answered":
      settleCall(tx, thread, call, action.outcome);
      // The result now holds it.
      action.outcome = { value: null };
      break;
    case "repair":
      settleCall(tx, thread, call, { error: action.problem });
      break;
    case "finish":
      tx.toAdvance.add(thread);
      break;
    case "ask":
      enterPhase(tx, thread, call, "clarification");
      break;
    case "tool":
      enterPhase(tx, thread, call, "tool");
      break;
    case "child":
      if (action.wrapped) enterPhase(tx, thread, call, "enter");
      else startInlineChild(tx, thread, call, action.child, call.arguments);
      break;
    default:
      settleOrWait(tx, thread, call, applyCompanion(tx, thread, call, action));
  }
}

export function startInlineChild(
  tx: Transaction,
  thread: Thread,
  call: Call,
  spec: ChildSpec,
  input: JsonObject,
): void {
  const refusal = childRefusal(tx.state, thread);
  if (refusal) {
    settleCall(tx, thread, call, { error: refusal });
    return;
  }
  const child = addChild(tx, thread, call, spec);
  openRound(tx, child, input);
  settleOrWait(tx, thread, call, child);
}

function settleOrWait(tx: Transaction, thread: Thread, call: Call, next: CallOutcome | Thread): void {
  if ("id" in next) {
    call.child = next.id;
    enterPhase(tx, thread, call, "child");
  } else settleCall(tx, thread, call, next);
}

/** An attempt was cut off, and may have acted. Only an idempotent call runs again unasked. */
export function interruptCall(tx: Transaction, thread: Thread, call: Call): void {
  const mayRepeat = call.action.kind === "tool" && call.action.idempotent;
  enterPhase(tx, thread, call, mayRepeat ? "tool" : "outcome-unknown");
}
