// The life of a call, from the model's reply to its result. docs/architecture.md has the diagram of its phases.

import type { JsonObject } from "../contract/json.js";
import { MAX_RESULT_CHARS } from "../contract/limits.js";
import { FINISH } from "../contract/names.js";
import { asText, clip } from "../support/text.js";
import type { PlannedCall } from "./inputs.js";
import { requestOf } from "./pending.js";
import {
  type Action,
  type CallBase,
  type CallIn,
  type CallOutcome,
  type CallPhase,
  type CallRequest,
  type ChildAction,
  callsOf,
  type Thread,
  type ToolAction,
  unreachable,
} from "./state.js";
import { addChild, childRefusal, openRound } from "./threads.js";
import type { Transaction } from "./transaction.js";
import { appendEntry, keepIfLarge, toolOutput } from "./transcript.js";

/** Whether the caller hears of this call. */
export function isForwarded(thread: Thread, call: CallRequest): boolean {
  if (call.toolName === FINISH) return false;
  if (thread.kind === "root") return true;
  const { forwardTools } = thread;
  return !call.builtIn && (typeof forwardTools === "boolean" ? forwardTools : forwardTools.includes(call.name));
}

/** A call without the fields of its phase. */
function baseOf(call: CallBase): CallBase {
  const { id, thread, toolCallId, toolName, name, builtIn, needsApproval, serial, owner, startedAt, decisions } = call;
  const request = { toolCallId, toolName, name, builtIn, arguments: call.arguments, needsApproval };
  return { id, thread, ...request, serial, owner, startedAt, decisions };
}

/** Moves a call to a phase that has an effect or waits, and announces any request that this opens. */
export function enterPhase(tx: Transaction, thread: Thread, call: CallBase, phase: CallPhase): void {
  const request = requestOf(thread, tx.renewCall(thread, { ...baseOf(call), ...phase }));
  if (request) tx.emit(thread, { type: "input-required", request });
}

/** Ends a call. Its result enters the transcript once all the calls of its reply have ended. */
export function settleCall(
  tx: Transaction,
  thread: Thread,
  call: CallBase & { action: Action },
  outcome: CallOutcome,
): void {
  const stored =
    "error" in outcome
      ? { error: clip(asText(outcome.error), MAX_RESULT_CHARS) }
      : keepIfLarge(tx, thread, outcome.value);
  tx.put("calls", call.id, { ...baseOf(call), phase: "done", action: call.action, outcome: stored, endedAt: tx.now });
  tx.toAdvance.add(thread);
  if (!isForwarded(thread, call)) return;
  const told = "error" in stored ? stored : { result: "value" in outcome ? outcome.value : null };
  tx.emit(thread, { type: "tool-result", name: call.name, callId: call.id, ...told });
}

/** Records a call of a new reply, and starts it, holds it for a person, or answers it at once. */
export function openCall(tx: Transaction, thread: Thread, id: string, { plan, ...request }: PlannedCall): void {
  const call: CallBase = { id, thread: thread.id, ...request, serial: 0, owner: "", startedAt: tx.now, decisions: [] };
  if (isForwarded(thread, call)) {
    tx.emit(thread, { type: "tool-call", name: call.name, callId: id, arguments: call.arguments });
  }
  const answer = (outcome: CallOutcome): void => settleCall(tx, thread, { ...call, action: { kind: "none" } }, outcome);
  switch (plan.kind) {
    case "answer":
      answer(plan.outcome);
      break;
    case "repair":
      settleCall(tx, thread, { ...call, action: { kind: "repair" } }, { error: plan.problem });
      break;
    case "transition": {
      const next = plan.apply(tx, thread, id);
      if ("kind" in next) enterPhase(tx, thread, call, { phase: "wait", action: next });
      else answer(next);
      break;
    }
    case "finish":
      tx.put("calls", id, { ...call, phase: "finish", action: plan });
      tx.toAdvance.add(thread);
      break;
    case "ask":
      enterPhase(tx, thread, call, { phase: "clarification", action: plan });
      break;
    case "tool":
    case "child":
      if (!call.needsApproval) runCall(tx, thread, call, plan);
      else if (tx.state.session.settings.interactive) enterPhase(tx, thread, call, { phase: "approval", action: plan });
      else answer({ error: "Denied: this call needs approval, and there is nobody to ask." });
      break;
    default:
      unreachable(plan);
  }
}

export function runCall(tx: Transaction, thread: Thread, call: CallBase, action: ToolAction | ChildAction): void {
  if (action.kind === "tool") enterPhase(tx, thread, call, { phase: "tool", action });
  else if (action.wrapped) enterPhase(tx, thread, call, { phase: "enter", action });
  else startInlineChild(tx, thread, call, action, call.arguments);
}

export function startInlineChild(
  tx: Transaction,
  thread: Thread,
  call: CallBase,
  action: ChildAction,
  input: JsonObject,
): void {
  const refusal = childRefusal(tx.state, thread);
  if (refusal) {
    settleCall(tx, thread, { ...call, action }, { error: refusal });
    return;
  }
  const child = addChild(tx, thread, call.id, action.child, { isForwarded: isForwarded(thread, call) });
  openRound(tx, child, { input });
  enterPhase(tx, thread, call, { phase: "child", action });
}

/** Handles an attempt that was cut off and may have acted. Only an idempotent call runs again unasked. */
export function interruptCall(tx: Transaction, thread: Thread, call: CallIn<"tool">): void {
  const { action } = call;
  enterPhase(tx, thread, call, action.idempotent ? { phase: "tool", action } : { phase: "outcome-unknown", action });
}

/** Appends the results of a reply's calls to the transcript, in the order of the calls. Open calls are cut off. */
export function closeCalls(tx: Transaction, thread: Thread): void {
  if (!thread.reply) return;
  for (const call of callsOf(tx.state, thread)) {
    if (call.phase === "done") continue;
    const mayHaveActed = call.phase === "tool" || call.phase === "outcome-unknown";
    settleCall(tx, thread, call, { error: `The run was stopped.${mayHaveActed ? " This call may have acted." : ""}` });
  }
  const content = (callsOf(tx.state, thread) as CallIn<"done">[]).map(({ toolCallId, toolName, outcome }) => ({
    type: "tool-result" as const,
    toolCallId,
    toolName,
    output: toolOutput(outcome),
  }));
  delete thread.reply;
  appendEntry(tx, thread, { message: { role: "tool", content } });
}
