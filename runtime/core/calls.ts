// The life of a call, from the model's reply to its result. docs/architecture.md has the diagram of its phases.

import type { EventBody } from "../api/events.js";
import type { ToolResultPart } from "../api/models.js";
import type { JsonObject } from "../contract/json.js";
import { MAX_RESULT_CHARS, TURN_RESULT_CHARS } from "../contract/limits.js";
import { FINISH, RUN_STOPPED } from "../contract/names.js";
import { asText, bothEnds } from "../support/text.js";
import { recordAct } from "./acts.js";
import type {
  Action,
  Call,
  CallBase,
  CallIn,
  CallOutcome,
  CallPhase,
  CallRequest,
  ChildAction,
  StoredOutcome,
  ToolAction,
} from "./call-state.js";
import type { PlannedCall } from "./inputs.js";
import { requestOf } from "./pending.js";
import { callIdAt, callsOf, childOf, recordOf, type State, type Thread, threadOf, unreachable } from "./state.js";
import { addChild, childRefusal, mayTakeOver, openRound, terminate } from "./threads.js";
import type { Transaction } from "./transaction.js";
import { appendEntry, keepIfLarge, toolOutput } from "./transcript.js";

/** A preview of anything shorter would be no smaller. */
const SMALLEST_KEPT = 1_200;

/** Whether the caller hears of this call. */
export function isForwarded(thread: Pick<Thread, "kind" | "forwardTools">, call: CallRequest): boolean {
  if (call.toolName === FINISH) return false;
  if (thread.kind === "root") return true;
  const { forwardTools } = thread;
  return !call.builtIn && (typeof forwardTools === "boolean" ? forwardTools : forwardTools.includes(call.name));
}

/** What the model asked for in a call. */
export function requestOfCall({
  toolCallId,
  toolName,
  name,
  builtIn,
  arguments: args,
  filled,
  needsApproval,
}: CallRequest): CallRequest {
  return { toolCallId, toolName, name, builtIn, arguments: args, filled, needsApproval };
}

/** Every field that some phase has. */
type PhaseFields = { [Name in "takeovers" | "outcome" | "endedAt" | "childOutcome" | "acts"]?: unknown };

/** A new record of a call, in another phase. It is spelt out so that all have one shape, and because a spread is slow. */
function inPhase(call: CallBase, next: CallPhase & PhaseFields): CallBase & CallPhase {
  return {
    id: call.id,
    thread: call.thread,
    toolCallId: call.toolCallId,
    toolName: call.toolName,
    name: call.name,
    builtIn: call.builtIn,
    arguments: call.arguments,
    filled: call.filled,
    needsApproval: call.needsApproval,
    serial: call.serial,
    owner: call.owner,
    startedAt: call.startedAt,
    decisions: call.decisions,
    phase: next.phase,
    action: next.action,
    takeovers: next.takeovers,
    outcome: next.outcome,
    endedAt: next.endedAt,
    childOutcome: next.childOutcome,
    acts: next.acts,
  } as CallBase & CallPhase;
}

/** Moves a call to a phase that has an effect or waits, and announces any request that this opens. */
export function enterPhase(
  tx: Transaction,
  thread: Thread,
  call: CallBase,
  phase: CallPhase & { takeovers?: number },
): void {
  const request = requestOf(thread, tx.renewCall(thread, inPhase(call, phase)));
  if (request) tx.emit(thread, { type: "input-required", request });
}

/** An outcome as its call's record holds it. Only what the model would get is kept apart for its size. */
function storedOutcome(tx: Transaction, thread: Thread, outcome: StoredOutcome, maxChars?: number): StoredOutcome {
  if ("kept" in outcome) return outcome;
  if ("error" in outcome) return { error: bothEnds(asText(outcome.error), MAX_RESULT_CHARS - 10) };
  if (outcome.shown) return { ...outcome, shown: storedOutcome(tx, thread, outcome.shown, maxChars) };
  return keepIfLarge(tx, thread, outcome.value, maxChars);
}

/** Ends a call. Its result enters the transcript once all the calls of its reply have ended. */
export function settleCall(
  tx: Transaction,
  thread: Thread,
  call: CallBase & { action: Action },
  outcome: CallOutcome,
): void {
  const stored = storedOutcome(tx, thread, outcome);
  tx.put("calls", call.id, inPhase(call, { phase: "done", action: call.action, outcome: stored, endedAt: tx.now }));
  tx.toAdvance.add(thread);
  if (!isForwarded(thread, call)) {
    const failed = "error" in stored;
    if (call.decisions.length > 0)
      tx.note({ marks: "reply", event: { type: "hidden-result", callId: call.id, failed } });
    return;
  }
  const event: EventBody = { type: "tool-result", name: call.name, callId: call.id };
  if ("error" in stored) event.error = stored.error;
  else if ("value" in outcome) event.result = outcome.value;
  tx.emit(thread, event);
}

function newCall(tx: Transaction, thread: Thread, id: string, request: CallRequest): CallBase {
  const { toolCallId, toolName, name, builtIn, filled, needsApproval } = request;
  return {
    id,
    thread: thread.id,
    toolCallId,
    toolName,
    name,
    builtIn,
    arguments: request.arguments,
    filled,
    needsApproval,
    serial: 0,
    owner: "",
    startedAt: tx.now,
    decisions: [],
  };
}

/** Records a call of a reply that the host's hooks must see before any of its calls may start. */
export function proposeCall(tx: Transaction, thread: Thread, id: string, request: PlannedCall): void {
  const { plan } = request;
  const settled = plan.kind === "answer" || plan.kind === "repair" ? { settled: plan } : {};
  tx.put("calls", id, { ...newCall(tx, thread, id, request), phase: "proposed", action: { kind: "none" }, ...settled });
}

/** Records a call of a new reply, and starts it, holds it for a person, or answers it at once. */
export function openCall(tx: Transaction, thread: Thread, id: string, request: PlannedCall): void {
  const { plan } = request;
  const call = newCall(tx, thread, id, request);
  if (isForwarded(thread, call)) {
    const { name, filled } = call;
    if (call.needsApproval) tx.note({ marks: "reply", event: { type: "approval-ahead", callId: id } });
    const event: EventBody = { type: "tool-call", name, callId: id, arguments: call.arguments };
    if (filled) event.filled = filled;
    tx.emit(thread, event);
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
      (call.needsApproval ? askApproval : runCall)(tx, thread, call, plan);
      break;
    case "defer":
      throw new Error("A call must be planned before it opens");
    default:
      unreachable(plan);
  }
}

export function askApproval(tx: Transaction, thread: Thread, call: CallBase, action: ToolAction | ChildAction): void {
  const error = "Denied: this call needs approval, and there is nobody to ask. Do not try it again.";
  if (tx.state.session.settings.interactive) enterPhase(tx, thread, call, { phase: "approval", action });
  else settleCall(tx, thread, { ...call, action: { kind: "none" } }, { error });
}

function hasRoom({ index, session }: State, thread: Thread): boolean {
  return index.countsOf(thread.id).busy < session.settings.limits.parallelCalls;
}

/** Starts a call, or queues it behind the others of its reply. */
export function runCall(tx: Transaction, thread: Thread, call: CallBase, action: ToolAction | ChildAction): void {
  if (hasRoom(tx.state, thread) && tx.state.index.queued.in(thread.id).size === 0) startCall(tx, thread, call, action);
  else enterPhase(tx, thread, call, { phase: "queued", action });
}

/** Starts queued calls, in the order of the reply, while there is room. */
export function startQueued(tx: Transaction, thread: Thread): void {
  const { state } = tx;
  if (state.index.queued.in(thread.id).size === 0) return;
  for (let index = 0; thread.reply && index < thread.reply.calls && hasRoom(state, thread); index++) {
    const call = recordOf(state.calls, callIdAt(thread, thread.reply.message, index));
    if (call.phase === "queued") startCall(tx, thread, call, call.action);
  }
}

function startCall(tx: Transaction, thread: Thread, call: CallBase, action: ToolAction | ChildAction): void {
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
  const id = childOf({ id: call.id, action });
  const child = tx.state.threads.get(id) ?? addChild(tx, thread, id, action.child);
  child.forwardTools = isForwarded(thread, call) && action.child.forwardTools;
  openRound(tx, child, { input, context: action.child.context });
  enterPhase(tx, thread, call, { phase: "child", action: { ...action, round: child.round } });
}

/** Handles an attempt that was cut off and may have acted. Only an idempotent call runs again unasked. */
export function interruptCall(tx: Transaction, thread: Thread, call: CallIn<"tool">): void {
  const { action, takeovers = 0 } = call;
  if (!action.idempotent) enterPhase(tx, thread, call, { phase: "outcome-unknown", action });
  else if (mayTakeOver(tx, thread, call, call.name))
    enterPhase(tx, thread, call, { phase: "tool", action, takeovers: takeovers + 1 });
}

/** Ends a call whose round is ending, and says how far it had got. */
function stopCall(tx: Transaction, thread: Thread, call: Call): void {
  if (call.phase === "proposed") {
    openCall(tx, thread, call.id, {
      ...requestOfCall(call),
      plan: { kind: "answer", outcome: { error: "Not run: the run was stopped." } },
    });
    return;
  }
  const before = thread.actCount;
  recordAct(tx, thread, call);
  const progress =
    thread.actCount > before ? " This call may have acted." : call.phase === "leave" ? (call.acts ?? "") : "";
  settleCall(tx, thread, call, { error: RUN_STOPPED + progress });
}

/** Cuts off a thread's open calls, and the inline children that they wait for. */
export function stopCalls(tx: Transaction, thread: Thread): void {
  for (const call of callsOf(tx.state, thread))
    if (call.phase === "child") terminate(tx, threadOf(tx.state, childOf(call)));
  for (const call of callsOf(tx.state, thread)) if (call.phase !== "done") stopCall(tx, thread, call);
}

/** Appends the results of a reply's calls to the transcript, in the order of the calls. */
export function closeCalls(tx: Transaction, thread: Thread): void {
  if (!thread.reply) return;
  const calls = shareRoom(tx, thread, callsOf(tx.state, thread) as CallIn<"done">[]);
  const content = calls.map(({ toolCallId, toolName, outcome }) => {
    const part: ToolResultPart = { type: "tool-result", toolCallId, toolName, output: toolOutput(outcome) };
    if ("files" in outcome) part.files = outcome.files;
    return part;
  });
  thread.reply = undefined;
  appendEntry(tx, thread, { role: "tool", content });
}

/** Keeps the largest results of a turn apart, until the rest fit the room that they share. */
function shareRoom(tx: Transaction, thread: Thread, calls: CallIn<"done">[]): CallIn<"done">[] {
  const large = thread.config?.largeResults;
  if (!large || calls.length === 1) return calls;
  const sizeOf = ({ outcome }: CallIn<"done">): number => asText(toolOutput(outcome).value).length;
  const sized = calls.map((call, index) => ({ call, index, size: sizeOf(call) })).sort((a, b) => b.size - a.size);
  let excess = sized.reduce(
    (sum, { size }) => sum + size,
    -Math.max(large.turnChars ?? TURN_RESULT_CHARS, large.maxChars),
  );
  for (const { call, index, size } of sized) {
    if (excess <= 0) break;
    const kept = { ...call, outcome: storedOutcome(tx, thread, call.outcome, SMALLEST_KEPT) };
    tx.put("calls", call.id, kept);
    calls[index] = kept;
    excess -= size - sizeOf(kept);
  }
  return calls;
}
