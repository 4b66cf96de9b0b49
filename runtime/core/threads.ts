// The life of a thread: creating it, opening a round, and ending a round with a report to its parent.

import type { Failure } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { DEFAULT_LIMITS, MAX_TAKEOVERS } from "../contract/limits.js";
import { clip } from "../support/text.js";
import { actsOf, addAct, describeActs, isCutOff } from "./acts.js";
import type { CallOutcome, ChildSpec } from "./call-state.js";
import { closeCalls, enterPhase, settleCall, stopCalls } from "./calls.js";
import { childOutcome, markRead, queueNotice } from "./notices.js";
import { replacedRange } from "./replaced.js";
import {
  callsOf,
  childrenOf,
  type Ending,
  failedChildOf,
  isLive,
  keyIn,
  type Round,
  recordOf,
  rootOf,
  roundOf,
  type Slot,
  type State,
  type Thread,
  type Totals,
  threadOf,
} from "./state.js";
import { emptyState } from "./state-index.js";
import type { Transaction } from "./transaction.js";
import { copyUsage, noTokens, noUsage, usageOf } from "./usage.js";

const ABORTED = { code: "aborted", message: "The run was aborted." } as const;

type Identity = Pick<Thread, "id" | "kind" | "agent" | "name" | "path" | "sessionId" | "forwardTools">;

function idleThread({ id, kind, agent, name, path, sessionId, forwardTools }: Identity): Thread {
  return {
    id,
    kind,
    agent,
    name,
    path,
    sessionId,
    forwardTools,
    status: "completed",
    step: "idle",
    serial: 0,
    owner: "",
    round: 0,
    inputRound: 0,
    epoch: 0,
    turn: 0,
    repairs: 0,
    messageCount: 0,
    resultCount: 0,
    actCount: 0,
    mailbox: [],
    notices: [],
    usage: noTokens(),
    config: undefined,
    reply: undefined,
    flow: undefined,
    output: undefined,
    error: undefined,
    trace: undefined,
  };
}

export interface SessionIdentity {
  /** Random. */
  readonly uid: string;
  readonly agent: string;
  readonly scope: string;
  readonly sessionId: string | undefined;
}

/** A session before its first round. */
export function blankState({ uid, agent, scope, sessionId }: SessionIdentity): State {
  const state = emptyState();
  const stored = sessionId !== undefined;
  state.session.settings = { root: uid, scope, stored, context: {}, interactive: true, limits: DEFAULT_LIMITS };
  state.session.totals = Object.assign(roundTotals(), { usage: noUsage(), events: 0, order: 0 });
  const root = idleThread({
    id: uid,
    kind: "root",
    agent,
    name: agent,
    path: [agent],
    sessionId: sessionId ?? uid,
    forwardTools: true,
  });
  state.threads.set(uid, root);
  return state;
}

/** The totals that each of the root's rounds starts from. */
export function roundTotals(): Pick<Totals, "roundUsage" | "modelCalls" | "children" | "steps" | "deposed"> {
  return { roundUsage: noUsage(), modelCalls: 0, children: 0, steps: 0, deposed: [] };
}

/** Why this thread may not have another child, if it may not. */
export function childRefusal({ session }: State, parent: Thread): string | undefined {
  const { depth, children } = session.settings.limits;
  if (parent.path.length > depth) return `limit-exceeded: agents may nest at most ${depth} deep.`;
  if (!parent.flow && session.totals.children >= children)
    return `limit-exceeded: a run may start at most ${children} child agents.`;
  return undefined;
}

/** Adds an idle child. A persistent one has a name and a session id of its own. */
export function addChild(
  tx: Transaction,
  parent: Thread,
  id: string,
  spec: ChildSpec,
  persistent?: { name: string; sessionId: string },
): Thread {
  const { name = spec.agent, sessionId = parent.sessionId } = persistent ?? {};
  const child = idleThread({
    id,
    kind: persistent ? "persistent" : "inline",
    agent: spec.agent,
    name,
    path: [...parent.path, name],
    sessionId,
    forwardTools: spec.forwardTools,
  });
  child.parent = parent.id;
  if (spec.requestedAs !== undefined) child.requestedAs = spec.requestedAs;
  tx.put("threads", id, child);
  if (!parent.flow) tx.state.session.totals.children++;
  tx.mark("session", "totals");
  if (persistent) {
    tx.put("children", id, tx.nextOrder());
    tx.childIds.push(sessionId);
  }
  return child;
}

/** Makes a thread that has ended, and its descendants, unreachable by name or session id. Their records stay. */
export function retireThread(tx: Transaction, thread: Thread): void {
  for (const child of childrenOf(tx.state, thread)) retireThread(tx, child);
  if (thread.kind === "persistent") tx.remove("children", thread.id);
}

/** The fields that name a child in its events. */
function childLabel(state: State, child: Thread): { name: string; sessionId?: string } {
  const { name, sessionId } = child;
  return child.kind === "persistent" && state.session.settings.stored ? { name, sessionId } : { name };
}

/** Opens a round on a thread's history. Without an input, its mail is all that is new. */
export function openRound(
  tx: Transaction,
  thread: Thread,
  { input, context, names }: { input?: JsonObject | undefined; context?: JsonObject | undefined; names?: string[] },
): void {
  const key = keyIn(thread, ++thread.round);
  const round: Round = { firstMessage: thread.messageCount, afterEvent: tx.lastEvent, startedAt: tx.now };
  if (context) round.context = context;
  if (names) round.refilled = names;
  const epoch = rootOf(tx.state).round;
  if (thread.kind === "inline") {
    round.epoch = epoch;
    thread.mailbox = thread.mailbox.filter((mail) => !replacedRange(tx.state, mail.epoch));
    const inherited = thread.mailbox.filter((mail) => mail.epoch !== epoch);
    if (inherited.length > 0) round.mail = inherited;
  }
  tx.put("rounds", key, round);
  if (input) {
    thread.inputRound = thread.round;
    tx.put("inputs", key, input);
  }
  thread.epoch = epoch;
  thread.status = "running";
  thread.step = "prepare";
  thread.owner = tx.owner;
  thread.turn = 0;
  thread.repairs = 0;
  thread.actCount = 0;
  thread.output = undefined;
  thread.error = undefined;
  tx.renewThread(thread);
  if (thread.parent === undefined) return;
  const { trace } = threadOf(tx.state, thread.parent);
  if (trace) thread.trace = trace;
  tx.emit(thread, { type: "child-start", ...childLabel(tx.state, thread) });
}

export function failRound(tx: Transaction, thread: Thread, error: Failure): void {
  endRound(tx, thread, { status: "failed", error });
}

export function completeRound(tx: Transaction, thread: Thread): void {
  endRound(tx, thread, { status: "completed", output: thread.output ?? {} });
}

/** Makes final a round that failed in an outage: as it is, or as one that was aborted. */
export function giveUp(tx: Transaction, thread: Thread, isAborted: boolean): void {
  if (!thread.error?.retryable) return;
  const { retryable: _, ...error } = thread.error;
  const ending: Ending = isAborted
    ? { status: "terminated", error: { ...error, ...ABORTED } }
    : { status: "failed", error };
  tx.put("rounds", keyIn(thread, thread.round), { ...roundOf(tx.state, thread), ending });
  Object.assign(thread, ending);
  retireFailedChildren(tx, thread);
  if (thread.flow) thread.flow.branches = [];
  tx.touch(thread);
}

/** Lets go of the agents that a flow would have carried on after an outage, and of those of the flows among them. */
function retireFailedChildren(tx: Transaction, thread: Thread): void {
  for (const id of thread.flow ? callsOf(tx.state, thread).flatMap((call) => failedChildOf(call) ?? []) : []) {
    const child = threadOf(tx.state, id);
    // Only the calls of one that could go on have been read from the store.
    if (child.error?.retryable) retireFailedChildren(tx, child);
    retireThread(tx, child);
  }
}

/** Stops a thread and everything under it. */
export function terminate(tx: Transaction, thread: Thread): void {
  // The output is final and only `onComplete` is still running, so the round counts as completed.
  if (thread.step === "complete") completeRound(tx, thread);
  if (!isLive(thread)) terminateChildren(tx, thread);
  else endRound(tx, thread, { status: "terminated", error: { ...ABORTED } });
}

function terminateChildren(tx: Transaction, thread: Thread): void {
  for (const child of childrenOf(tx.state, thread)) terminate(tx, child);
}

/** Fails the work of an effect that has been taken over too often. Returns whether it may run once more. */
export function mayTakeOver(tx: Transaction, thread: Thread, { takeovers = 0 }: Slot, what: string): boolean {
  if (takeovers < MAX_TAKEOVERS) return true;
  // An inline child's failure is only an error result, after which its parent would make the same call again.
  let top = thread;
  while (top.kind === "inline") top = threadOf(tx.state, top.parent ?? "");
  const message = `${what} of ${thread.agent} was cut off ${takeovers + 1} times in a row, so it may be what ends its process. It was not started again.`;
  failRound(tx, top, { code: "crash-loop", message });
  return false;
}

function endRound(tx: Transaction, thread: Thread, given: Ending): void {
  const { state } = tx;
  const { settings, totals } = state.session;
  const round = roundOf(state, thread);
  round.endedAt = tx.now;
  if (thread.config && thread.step !== "prepare") round.config = thread.config;
  thread.output = undefined;
  thread.status = given.status;
  thread.step = "idle";
  tx.touch(thread);
  const { actCount } = thread;
  const goesOn = "output" in given || (thread.kind === "root" && given.error.retryable);
  if (!goesOn || !settings.stored || thread.kind === "inline") terminateChildren(tx, thread);
  if ("output" in given && thread.actCount > actCount) reportCutOff(tx, thread, actCount);
  stopCalls(tx, thread);
  closeCalls(tx, thread);
  // A flow that ends itself has announced its steps' ends. One that is stopped from outside has not.
  for (const step of thread.flow?.branches.flatMap(({ announced }) => announced?.splice(0) ?? []).reverse() ?? [])
    tx.emit(thread, { type: "step-finish", ...step, status: "terminated" });
  if (thread.flow && !("error" in given && given.error.retryable)) thread.flow.branches = [];
  const isQuiet = thread.kind === "root" && "output" in given;
  // A child that was carried on after an outage has reported its earlier calls twice.
  const recorded = isQuiet ? [] : actsOf(state, thread);
  const acts = [...new Map(recorded.map((act) => [act.callId, act])).values()];
  const ending = "error" in given && acts.length > 0 ? { ...given, error: { ...given.error, calls: acts } } : given;
  // Carrying an inline child on would pass over a call of its children that has just been cut off.
  if ("error" in ending && thread.kind === "inline" && recorded.slice(actCount).some(isCutOff))
    ending.error.retryable = undefined;
  Object.assign(thread, ending);
  round.ending = ending;
  if (thread.flow) round.calls = thread.flow.calls;
  if (isQuiet) tx.note({ marks: "finish" });
  if (thread.kind === "root") {
    round.usage = copyUsage(totals.roundUsage);
    round.lastEvent = tx.lastEvent;
  }
  tx.put("rounds", keyIn(thread, thread.round), round);
  if (thread.parent === undefined) return;
  const parent = threadOf(state, thread.parent);
  for (const act of acts) addAct(tx, parent, act);
  const usage = usageOf(thread);
  // A child's calls reach a listener only through `forwardTools`.
  tx.emit(thread, { type: "child-finish", ...childLabel(state, thread), ...given, usage });
  if (thread.kind === "inline") returnToCall(tx, parent, thread, ending, describeActs(acts));
  else reportToParent(tx, parent, thread);
}

/** Tells the host, and the parent's model, what the children had done that a thread's own end has just stopped. */
function reportCutOff(tx: Transaction, thread: Thread, from: number): void {
  const acts = actsOf(tx.state, thread).slice(from);
  const what = `${thread.agent} finished before its background children had, so they were stopped.`;
  const names = acts.map((act) => (isCutOff(act) ? `${act.name} (outcome unknown)` : act.name));
  tx.emit(thread, { type: "warning", message: `${what} They had called: ${names.join(", ")}.` });
  const parent = tx.state.threads.get(thread.parent ?? "");
  if (!parent || parent.flow) return;
  parent.mailbox.push({ text: what + describeActs(acts) });
  tx.touch(parent);
}

function returnToCall(tx: Transaction, parent: Thread, child: Thread, ending: Ending, acts: string): void {
  // One that a flow may carry on must still find its children.
  if (!(parent.flow && child.error?.retryable)) retireThread(tx, child);
  // The round's record holds it.
  child.output = undefined;
  const childOutcome: CallOutcome =
    "output" in ending
      ? { value: ending.output }
      : {
          error: `The agent ${child.agent} failed (${ending.error.code}): ${clip(ending.error.message, 2_000)}${acts}`,
        };
  const [id = ""] = tx.state.index.waiting.in(child.id);
  const call = tx.state.calls.get(id);
  if (call?.phase !== "child") return;
  const action = parent.flow && "error" in ending ? { ...call.action, failed: true } : call.action;
  if (action.wrapped) enterPhase(tx, parent, call, { phase: "leave", action, childOutcome, acts });
  else settleCall(tx, parent, { ...call, action }, childOutcome);
}

/** Gives a persistent child's outcome to the calls that wait for it, or else queues one notice. Unread mail opens a round. */
function reportToParent(tx: Transaction, parent: Thread, child: Thread): void {
  const { state } = tx;
  const mail = child.status === "completed" ? child.mailbox.find(({ context }) => context) : undefined;
  const takers = [...state.index.waiting.in(child.id)]
    .map((id) => recordOf(state.calls, id))
    .filter((call) => !(mail && call.phase === "wait" && call.action.untilIdle));
  for (const call of takers) settleCall(tx, parent, call, childOutcome(child));
  if (takers.length === 0) queueNotice(tx, parent, child);
  else markRead(tx, child, [child]);
  if (!mail) return;
  openRound(tx, child, { context: mail.context, ...mail.refill });
  mail.refill = undefined;
}
