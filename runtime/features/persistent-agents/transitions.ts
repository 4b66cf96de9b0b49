import {
  type Action,
  type Call,
  type CallOutcome,
  childrenOf,
  isLive,
  type SpawnAction,
  type Thread,
} from "../../core/state.js";
import { addChild, childOutcome, childRefusal, openRound, removeThread, terminate } from "../../core/threads.js";
import type { Transaction } from "../../core/transaction.js";

export type CompanionAction = Extract<Action, { kind: "spawn" | "send" | "wait" | "status" | "terminate" | "list" }>;

/** Applies one `companion__*` call. Returns its outcome, or the child that it must wait for. */
export function applyCompanion(
  tx: Transaction,
  parent: Thread,
  call: Call,
  action: CompanionAction,
): CallOutcome | Thread {
  const children = childrenOf(tx.state, parent);
  if (action.kind === "spawn") return spawn(tx, parent, call, action, children);
  if (action.kind === "list") {
    return { value: { children: children.map(({ name, agent, status }) => ({ name, agent, status })) } };
  }
  const { name } = action;
  const child = children.find((candidate) => candidate.name === name);
  if (!child) {
    return {
      error: `You have no child of that name. Your children: ${children.map((c) => c.name).join(", ") || "none"}.`,
    };
  }
  switch (action.kind) {
    case "status": {
      const { agent, status, output } = child;
      return { value: { name, agent, status, ...(status === "completed" && { output: output ?? {} }) } };
    }
    case "send":
      if (child.status !== "completed" && !isLive(child)) {
        return { error: `The child "${name}" is ${child.status}. Spawn it again to start anew.` };
      }
      child.mailbox.push(action.message);
      tx.touch(child);
      if (!isLive(child)) openRound(tx, child);
      return { value: { delivered: true } };
    case "wait":
      if (isLive(child)) return child;
      dropNotice(parent, child);
      return childOutcome(child);
    case "terminate": {
      const wasLive = isLive(child);
      terminate(tx, child);
      const terminated = wasLive && child.status === "terminated";
      if (terminated) dropNotice(parent, child);
      return { value: { name, terminated, status: child.status } };
    }
  }
}

/** A call is about to tell the parent how this round ended, so no notice need. */
function dropNotice(parent: Thread, child: Thread): void {
  parent.notices = parent.notices.filter((notice) => notice.child !== child.id || notice.round !== child.round);
}

function spawn(
  tx: Transaction,
  parent: Thread,
  call: Call,
  action: SpawnAction,
  children: Thread[],
): CallOutcome | Thread {
  const name = action.name ?? unusedName(action.entry, children);
  let child = children.find((candidate) => candidate.name === name);
  if (child && child.agent !== action.child.agent) {
    return { error: `The child "${name}" is a ${child.agent}, and a name cannot change agent. Pick another name.` };
  }
  if (child && isLive(child)) {
    return { error: `The child "${name}" is already ${child.status}. Send it a message, or pick another name.` };
  }
  const continues = child?.status === "completed";
  const input = continues && action.inputFromMessage ? undefined : action.input;
  if (!input && !(continues && action.message !== undefined)) {
    return {
      error: `Give ${action.entry} its typed \`input\`${continues ? ", or a follow-up as `initialMessage`" : ""}.`,
    };
  }
  if (!child || !continues) {
    // Concurrent calls of one inline agent share a session id, so their children's ids name the call too.
    const base = parent.kind === "inline" ? `${parent.sessionId}-call-${parent.id}` : parent.sessionId;
    const sessionId = `${base}-agent-${name}`;
    const refusal = childRefusal(tx.state, parent) ?? (child ? undefined : idRefusal(tx, sessionId));
    if (refusal) return { error: refusal };
    if (child) removeThread(tx, child);
    parent.children = [...parent.children.filter((id) => id !== child?.id), call.id];
    child = addChild(tx, parent, call, action.child, { name, sessionId });
    tx.childIds.push(sessionId);
  }
  if (action.message !== undefined && !(input && action.inputFromMessage)) child.mailbox.push(action.message);
  openRound(tx, child, input);
  return action.blocking ? child : { value: { name, status: "spawned" } };
}

function idRefusal(tx: Transaction, sessionId: string): string | undefined {
  const taken =
    tx.takenIds.includes(sessionId) || Object.values(tx.state.threads).some((thread) => thread.sessionId === sessionId);
  return taken ? "Another session already has the id that this name would give. Pick another name." : undefined;
}

function unusedName(agent: string, children: readonly Thread[]): string {
  const used = new Set(children.map((child) => child.name));
  let number = 1;
  while (used.has(`${agent}-${number}`)) number++;
  return `${agent}-${number}`;
}
