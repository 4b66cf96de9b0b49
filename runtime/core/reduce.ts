import { enterPhase, interruptCall, runCall, settleCall, startInlineChild } from "./calls.js";
import type { Input, Outcome } from "./inputs.js";
import { callEffect, canMove, locate, openRequests, runningThreads, threadEffect } from "./pending.js";
import { type Call, isLive, rootOf, type Thread, threadOf } from "./state.js";
import { completeRound, failRound, openRound, terminate } from "./threads.js";
import { isJob, type Transaction } from "./transaction.js";
import { acceptReply, advance, beginTurn, countUsage } from "./turns.js";
import { noUsage } from "./usage.js";

/**
 * Advances a session by one input. It knows no agent's definition, and has no I/O, clock or randomness. An input that
 * has been overtaken, such as the outcome of a cancelled effect, changes nothing.
 */
export function reduce(tx: Transaction, input: Input): void {
  apply(tx, input);
  for (const thread of tx.toAdvance) {
    tx.toAdvance.delete(thread);
    advance(tx, thread);
  }
  updateStatuses(tx);
}

function apply(tx: Transaction, input: Input): void {
  const { state } = tx;
  switch (input.type) {
    case "start":
      start(tx, input);
      break;
    case "outcome": {
      const place = locate(state, input.effect);
      if (place?.call) applyToCall(tx, place.thread, place.call, input.outcome);
      else if (place) applyToThread(tx, place.thread, input.outcome);
      break;
    }
    case "answer":
      if (input.context) tx.put("session", "settings", { ...state.session.settings, context: input.context });
      for (const { thread, call, request } of openRequests(state)) {
        const verdict = input.verdicts.get(request.id);
        if (!verdict) continue;
        if (verdict === "run") runCall(tx, thread, call);
        else settleCall(tx, thread, call, verdict);
      }
      break;
    case "adopt":
      for (const thread of runningThreads(state)) adopt(tx, thread, input.owners);
      state.session.totals.deposed.push(...input.owners);
      tx.mark("session", "totals");
      break;
    case "claim": {
      const { thread, call } = locate(state, input.effect) ?? {};
      if (!thread || !call) break;
      if (call.claimed) interruptCall(tx, thread, call);
      else call.claimed = true;
      tx.touch(thread);
      break;
    }
    case "abort":
      if (state.threads[input.thread]) terminate(tx, threadOf(state, input.thread));
  }
}

function start(tx: Transaction, { input, settings, requestId, trace }: Extract<Input, { type: "start" }>): void {
  const { session } = tx.state;
  const root = rootOf(tx.state);
  if (isLive(root)) return;
  tx.put("session", "settings", { ...session.settings, ...settings });
  tx.put("session", "totals", { ...session.totals, roundUsage: noUsage(), modelCalls: 0, children: 0, deposed: [] });
  openRound(tx, root, input);
  if (trace) root.trace = trace;
  else delete root.trace;
  if (requestId !== undefined) tx.put("requests", `#${requestId}`, root.round);
}

function applyToThread(tx: Transaction, thread: Thread, outcome: Outcome): void {
  switch (outcome.type) {
    case "prepared":
      tx.put("setups", thread.id, outcome.setup);
      if (outcome.trace) thread.trace = outcome.trace;
      beginTurn(tx, thread, outcome.opening);
      break;
    case "reply":
      acceptReply(tx, thread, outcome);
      break;
    case "failed":
      if (outcome.usage) countUsage(tx, thread, outcome.usage);
      failRound(tx, thread, outcome.error);
      break;
    case "completed":
      completeRound(tx, thread);
  }
}

function applyToCall(tx: Transaction, thread: Thread, call: Call, outcome: Outcome): void {
  switch (outcome.type) {
    case "result":
      settleCall(tx, thread, call, outcome.outcome);
      break;
    case "unknown":
      enterPhase(tx, thread, call, "outcome-unknown");
      break;
    case "entered":
      if (call.action.kind === "child") startInlineChild(tx, thread, call, call.action.child, outcome.arguments);
      break;
    case "timed-out": {
      const { name, status } = threadOf(tx.state, call.child ?? "");
      settleCall(tx, thread, call, { value: { name, status, timedOut: true } });
    }
  }
}

function adopt(tx: Transaction, thread: Thread, dead: readonly string[]): void {
  if (dead.includes(thread.owner)) {
    thread.owner = tx.owner;
    tx.touch(thread);
    if (threadEffect(thread)) tx.renew(thread, thread);
  }
  for (const call of thread.calls) {
    if (!callEffect(thread, call) || !dead.includes(call.owner)) continue;
    // A process starts a call as soon as it is committed, where a workflow claims it first.
    if (call.phase === "tool" && (call.claimed || !isJob(call.owner))) interruptCall(tx, thread, call);
    else tx.renew(thread, call);
  }
}

function updateStatuses(tx: Transaction): void {
  for (const thread of Object.values(tx.state.threads)) {
    if (!isLive(thread)) continue;
    const status = canMove(tx.state, thread) ? "running" : "paused";
    if (status === thread.status) continue;
    thread.status = status;
    tx.touch(thread);
    if (status === "paused") continue;
    // Whoever wakes a thread runs it, and its timeouts start afresh.
    thread.owner = tx.owner;
    for (const call of thread.calls) if (callEffect(thread, call)) tx.renew(thread, call);
  }
}
