import { isObject, type JsonObject } from "../contract/json.js";
import { recordAct } from "./acts.js";
import type { Call } from "./call-state.js";
import { askApproval, enterPhase, interruptCall, runCall, settleCall, startInlineChild, startQueued } from "./calls.js";
import type { CallEffectOutcome, Input, Start, ThreadOutcome, Verdict } from "./inputs.js";
import { reportAgain } from "./notices.js";
import { effectsOwnedBy, locate, type OpenRequest, openRequests } from "./pending.js";
import { withReplaced } from "./replaced.js";
import { awaitedThread, callsOf, isLive, rootOf, roundOf, type Thread, threadOf, unreachable } from "./state.js";
import { completeRound, failRound, giveUp, mayTakeOver, openRound, roundTotals, terminate } from "./threads.js";
import type { Transaction } from "./transaction.js";
import { acceptOutput, acceptReply, beginTurn, countUsage, endTurnIfReady, openCalls, retryTurn } from "./turns.js";

/**
 * Advances a session by one input. It knows no agent's definition, and has no I/O, clock or randomness. An input that
 * has been overtaken, such as the outcome of a cancelled effect, changes nothing.
 */
export function reduce(tx: Transaction, input: Input): void {
  apply(tx, input);
  do {
    for (const thread of tx.toAdvance) {
      tx.toAdvance.delete(thread);
      endTurnIfReady(tx, thread);
    }
    // A queued call that starts here may be refused at once, and so end its turn.
    updateStatuses(tx);
  } while (tx.toAdvance.size > 0);
}

function apply(tx: Transaction, input: Input): void {
  const { state } = tx;
  switch (input.type) {
    case "start":
      start(tx, input);
      break;
    case "outcome": {
      const place = locate(state, input.effect);
      if (!place) break;
      for (const { usage, model } of input.outcome.spent ?? []) countUsage(tx, place.thread, usage, model);
      if (place.call) applyToCall(tx, place.thread, place.call, input.outcome as CallEffectOutcome);
      else applyToThread(tx, place.thread, input.outcome as ThreadOutcome);
      break;
    }
    case "answer":
      if (input.context) replaceContext(tx, input.context);
      for (const open of openRequests(state)) {
        const verdict = input.verdicts.get(open.request.id);
        if (verdict) applyVerdict(tx, open, verdict);
      }
      break;
    case "note":
      tx.note({ marks: "reply", event: { type: "note", note: input.note } });
      if (input.requestId !== undefined) tx.put("requests", `#${input.requestId}`, rootOf(state).round);
      break;
    case "adopt":
      adopt(tx, input.owners);
      break;
    case "change":
      input.apply(tx);
      break;
    case "release":
      for (const effect of input.effects) {
        const { call } = locate(state, effect) ?? {};
        if (call?.phase === "tool") tx.put("calls", call.id, { ...call, claimed: false });
      }
      for (const effect of input.closed) {
        const { thread, call } = locate(state, effect) ?? {};
        if (call) tx.put("calls", call.id, { ...call, takeovers: 0 });
        else if (thread) tx.touch(Object.assign(thread, { takeovers: 0 }));
      }
      break;
    case "retry":
      for (const id of state.index.live) {
        const thread = threadOf(state, id);
        if (thread.flow?.outage === undefined) continue;
        thread.flow.isResumed = true;
        tx.touch(thread);
      }
      retryTurn(tx, rootOf(state));
      break;
    case "abort":
      if (input.thread === rootOf(state).id) giveUp(tx, rootOf(state), true);
      terminate(tx, threadOf(state, input.thread));
      break;
    default:
      unreachable(input);
  }
}

function start(tx: Transaction, { input, filled, settings, requestId, replaces, trace }: Start): void {
  const { session } = tx.state;
  const root = rootOf(tx.state);
  if (isLive(root)) return;
  giveUp(tx, root, false);
  tx.putSession("settings", { ...session.settings, ...settings });
  tx.putSession("totals", { ...session.totals, ...roundTotals() });
  if (replaces) {
    tx.putSession("replaced", withReplaced(tx.state, replaces, root.round));
    reportAgain(tx, root, replaces);
  }
  root.trace = trace;
  openRound(tx, root, { input, context: session.settings.context });
  if (filled) roundOf(tx.state, root).filled = filled;
  if (requestId === undefined) return;
  roundOf(tx.state, root).requestId = requestId;
  tx.put("requests", `#${requestId}`, root.round);
}

/** The root's open round goes on under the new context. A persistent child's round keeps the one that it opened with. */
function replaceContext(tx: Transaction, context: JsonObject): void {
  const { state } = tx;
  const root = rootOf(state);
  tx.putSession("settings", { ...state.session.settings, context, givenContext: undefined });
  if (isLive(root)) tx.put("rounds", `${root.id}/${root.round}`, { ...roundOf(state, root), context });
}

function applyVerdict(
  tx: Transaction,
  { thread, call, request }: OpenRequest,
  { outcome, ...decision }: Verdict,
): void {
  const decided = { ...call, decisions: [...call.decisions, { request: request.kind, ...decision, at: tx.now }] };
  const { id, callId, kind } = request;
  const value = kind === "clarification" && outcome && "value" in outcome && outcome.value;
  tx.note({ marks: "reply", event: { type: "reply", id, callId, kind, ...decision, ...(isObject(value) && value) } });
  for (let above = thread; above.kind === "inline"; above = threadOf(tx.state, above.parent ?? "")) {
    above.repliedIn = above.round;
    if (decision.choice === "denied") above.deniedIn = above.round;
    tx.touch(above);
  }
  if (outcome) {
    recordAct(tx, thread, call, outcome);
    settleCall(tx, thread, decided, outcome);
  } else if (call.phase === "approval" || call.phase === "outcome-unknown") runCall(tx, thread, decided, call.action);
}

function applyToThread(tx: Transaction, thread: Thread, outcome: ThreadOutcome): void {
  switch (outcome.type) {
    case "prepared":
      if (outcome.setup) tx.put("setups", `${thread.id}/${outcome.config.setup}`, outcome.setup);
      thread.config = outcome.config;
      if (outcome.trace) thread.trace = outcome.trace;
      if (outcome.advance) outcome.advance(tx, thread);
      else {
        thread.flow = undefined;
        beginTurn(tx, thread, outcome.opening);
      }
      break;
    case "reply":
      acceptReply(tx, thread, outcome);
      break;
    case "planned":
      openCalls(tx, thread, outcome.calls);
      break;
    case "decided":
      outcome.advance(tx, thread);
      break;
    case "checked":
      if (outcome.text) tx.note({ marks: "text", of: outcome.text });
      acceptOutput(tx, thread, outcome.output);
      break;
    case "failed":
      if (outcome.usage) countUsage(tx, thread, outcome.usage, outcome.model);
      outcome.advance?.(tx, thread);
      failRound(tx, thread, outcome.error);
      break;
    case "completed":
      completeRound(tx, thread);
      break;
    default:
      unreachable(outcome);
  }
}

function applyToCall(tx: Transaction, thread: Thread, call: Call, outcome: CallEffectOutcome): void {
  switch (outcome.type) {
    case "result": {
      const result = outcome.outcome;
      // Middleware that fails, or that rewords a child's failure, must not hide what the child did.
      const acts = (call.phase === "leave" && call.acts) || "";
      recordAct(tx, thread, call, result);
      settleCall(
        tx,
        thread,
        call,
        "error" in result && !result.error.includes(acts) ? { error: result.error + acts } : result,
      );
      outcome.advance?.(tx, thread);
      break;
    }
    case "unknown":
      enterPhase(tx, thread, call, { phase: "outcome-unknown", action: { kind: "tool", idempotent: false } });
      break;
    case "unapproved":
      if (call.phase === "tool") askApproval(tx, thread, { ...call, needsApproval: true }, call.action);
      break;
    case "entered":
      if (call.phase === "enter") startInlineChild(tx, thread, call, call.action, outcome.arguments);
      break;
    case "timed-out": {
      const { name, status } = threadOf(tx.state, awaitedThread(call) ?? "");
      settleCall(tx, thread, call, { value: { name, status, timedOut: true } });
      break;
    }
    default:
      unreachable(outcome);
  }
}

/** Starts a step or a hook again after it was cut off, unless that has happened too often. */
export function takeOver(tx: Transaction, thread: Thread, call?: Call): void {
  const slot = call ?? thread;
  if (!mayTakeOver(tx, thread, slot, call?.name ?? `The step "${thread.step}"`)) return;
  const takeovers = (slot.takeovers ?? 0) + 1;
  if (call) tx.renewCall(thread, { ...call, takeovers });
  else tx.renewThread(thread, takeovers);
}

function adopt(tx: Transaction, dead: readonly string[]): void {
  const { state } = tx;
  const effects = dead.flatMap((owner) => effectsOwnedBy(state, owner));
  for (const id of dead.flatMap((owner) => [...state.index.running.in(owner)])) {
    const thread = threadOf(state, id);
    thread.owner = tx.owner;
    if (thread.step === "calls") tx.touch(thread);
    else if (isLive(thread)) takeOver(tx, thread);
  }
  for (const effect of effects) {
    const { thread, call } = locate(state, effect) ?? {};
    if (!thread || !call) continue;
    // A process starts a call as soon as it is committed, where a scheduled owner claims it first.
    const mayHaveBegun = call.phase === "tool" && (call.claimed ?? !tx.circumstances.isScheduled(call.owner));
    if (mayHaveBegun) interruptCall(tx, thread, call);
    else if (call.phase === "tool")
      enterPhase(tx, thread, call, { phase: "tool", action: call.action, takeovers: call.takeovers ?? 0 });
    else if (call.phase === "wait") tx.renewCall(thread, { ...call });
    else takeOver(tx, thread, call);
  }
  state.session.totals.deposed.push(...dead);
  tx.mark("session", "totals");
}

/** Pauses the threads that can get no further without a person, and wakes those that can again. */
function updateStatuses(tx: Transaction): void {
  const { index } = tx.state;
  for (let threads = index.takeUnsettled(); threads.length > 0; threads = index.takeUnsettled())
    for (const thread of threads) updateStatus(tx, thread);
}

function updateStatus(tx: Transaction, thread: Thread): void {
  const { index } = tx.state;
  startQueued(tx, thread);
  const { moving } = index.countsOf(thread.id);
  const status = thread.step !== "calls" || moving > 0 || tx.toAdvance.has(thread) ? "running" : "paused";
  if (status === thread.status) return;
  thread.status = status;
  // Whoever wakes a thread runs it, and its timeouts start afresh.
  if (status === "running") thread.owner = tx.owner;
  tx.touch(thread);
  if (status === "paused") return;
  for (const call of callsOf(tx.state, thread)) {
    const isWorking = index.isMoving(call.id) && awaitedThread(call) === undefined;
    if (isWorking || index.timed.in(thread.id).has(call.id)) tx.renewCall(thread, { ...call });
  }
}
