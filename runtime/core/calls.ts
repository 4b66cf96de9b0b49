import type { JsonObject } from "../contract/json.js";
import { applyCompanion } from "./companions.js";
import { requestOf } from "./pending.js";
import { settleCall } from "./results.js";
import type { Call, CallOutcome, ChildSpec, Thread } from "./state.js";
import { addChild, childRefusal, openRound } from "./threads.js";
import type { Transition } from "./transition.js";

/** Moves a call to a phase that has an effect or waits for a person. */
export function enterPhase(tx: Transition, thread: Thread, call: Call, phase: Call["phase"]): void {
  call.phase = phase;
  delete call.claimed;
  tx.renew(thread, call);
  const request = requestOf(thread, call);
  if (request) tx.emit(thread, { type: "input-required", request });
}

/** Starts a new call, or holds it for approval. */
export function admitCall(tx: Transition, thread: Thread, call: Call): void {
  if (!call.needsApproval) runCall(tx, thread, call);
  else if (tx.state.session.settings.interactive) enterPhase(tx, thread, call, "approval");
  else settleCall(tx, thread, call, { error: "Denied: this call needs approval, and there is nobody to ask." });
}

export function runCall(tx: Transition, thread: Thread, call: Call): void {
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

export function startInlineChild(tx: Transition, thread: Thread, call: Call, spec: ChildSpec, input: JsonObject): void {
  const refusal = childRefusal(tx.state, thread);
  if (refusal) {
    settleCall(tx, thread, call, { error: refusal });
    return;
  }
  const child = addChild(tx, thread, call, spec);
  openRound(tx, child, input);
  settleOrWait(tx, thread, call, child);
}

function settleOrWait(tx: Transition, thread: Thread, call: Call, next: CallOutcome | Thread): void {
  if ("id" in next) {
    call.child = next.id;
    enterPhase(tx, thread, call, "child");
  } else settleCall(tx, thread, call, next);
}

/** An attempt was cut off, and may have acted. Only an idempotent call runs again unasked. */
export function interruptCall(tx: Transition, thread: Thread, call: Call): void {
  const mayRepeat = call.action.kind === "tool" && call.action.idempotent;
  enterPhase(tx, thread, call, mayRepeat ? "tool" : "outcome-unknown");
}
