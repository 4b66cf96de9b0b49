// How steps and rounds of a flow end: their events, and stopping the branches that are still going.

import type { EventBody } from "../../api/events.js";
import type { Failure } from "../../api/sessions.js";
import type { StepNode } from "../../contract/flow-program.js";
import { isAnnounced } from "../../contract/flow-program.js";
import type { JsonObject } from "../../contract/json.js";
import { stopCalls } from "../../core/calls.js";
import type { Branch } from "../../core/flow-state.js";
import { failRound } from "../../core/threads.js";
import { offerOutput } from "../../core/turns.js";
import type { FlowCaller } from "./calls.js";
import { callOf, failedChildIn, releaseCall } from "./calls.js";

type StepFinish = Extract<EventBody, { type: "step-finish" }>;

/** Emits a step's `step-finish`, or without a status its `step-start`. */
export function announce(
  { tx, thread, branches }: FlowCaller,
  branch: Branch,
  node: StepNode,
  status?: StepFinish["status"],
  error?: StepFinish["error"],
): void {
  if (!isAnnounced(node)) return;
  const [id, passes] = [node.name, branches.passesOf(branch, node)];
  branch.announced ??= [];
  if (!status) branch.announced.push({ id, passes });
  else if (branch.announced.at(-1)?.id === id) branch.announced.pop();
  const event: EventBody = status ? { type: "step-finish", id, passes, status } : { type: "step-start", id, passes };
  tx.emit(thread, error ? Object.assign(event, { error }) : event);
}

/** Stops the other branches' calls, and announces the end of every open step. Returns whether a stopped call may have acted. */
function stopAll(
  caller: FlowCaller,
  ending: Branch,
  status: StepFinish["status"],
  error?: StepFinish["error"],
): boolean {
  const { tx, thread, branches } = caller;
  const actsBefore = thread.actCount;
  const stopped = branches.flow.branches.filter(
    (branch) => branch.phase === "call" && callOf(tx.state, branch).phase !== "done",
  );
  stopCalls(tx, thread);
  for (const branch of stopped) {
    releaseCall(tx, branch);
    branch.phase = "again";
  }
  const chain = new Set(branches.around(ending, branches.nodeOf(ending)).map(({ branch }) => branch)).add(ending);
  for (const branch of [...branches.flow.branches].reverse()) {
    const node = branches.nodeOf(branch);
    const around = branches.around(branch, node).flatMap((open) => (open.branch === branch ? open.node : []));
    for (const open of branch.phase === "begin" || branch.phase === "ended" ? around : [node, ...around]) {
      if (chain.has(branch)) announce(caller, branch, open, status, error);
      else announce(caller, branch, open, "terminated");
    }
  }
  return thread.actCount > actsBefore;
}

/** Has each branch whose agent failed in an outage carry that agent on, when it next moves. */
export function resumeAfterOutage({ tx, branches: { flow } }: FlowCaller): void {
  flow.outage = undefined;
  flow.isResumed = undefined;
  for (const branch of flow.branches) if (failedChildIn(tx.state, branch)?.error?.retryable) branch.phase = "resume";
}

/**
 * Fails the round at a branch's step, whose own error is `error`. If `mayPass`, the round keeps its place for `resume`,
 * unless stopping the other branches cut off something that acts.
 */
export function failFlow(
  caller: FlowCaller,
  branch: Branch,
  failure: Failure,
  error: StepFinish["error"] = failure,
  mayPass = false,
): void {
  const retryable = !stopAll(caller, branch, "failed", error) && mayPass;
  if (retryable) resumeAfterOutage(caller);
  failRound(caller.tx, caller.thread, { ...failure, ...(retryable && { retryable }) });
}

export function completeFlow(caller: FlowCaller, branch: Branch, output: JsonObject): void {
  const { tx, thread, branches } = caller;
  // An agent that failed in an outage may be halfway, and waiting to be carried on.
  const isHalfDone = branches.flow.branches.some((each) => failedChildIn(tx.state, each)?.error?.calls);
  if (stopAll(caller, branch, "completed") || isHalfDone) {
    tx.emit(thread, {
      type: "warning",
      message: `A return in ${thread.agent} stopped a branch that had acted, or may have.`,
    });
  }
  branches.flow.branches = [];
  offerOutput(tx, thread, output);
}
