import type { JsonObject } from "../contract/json.js";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import { isForwarded } from "./results.js";
import { type Call, type ChildSpec, childrenOf, emptyTables, rootOf, type State, type Thread } from "./state.js";
import type { Transition } from "./transition.js";
import { noTokens, noUsage } from "./usage.js";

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
    calls: [],
    children: [],
    mailbox: [],
    notices: [],
    usage: noTokens(),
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
  const stored = sessionId !== undefined;
  const state = emptyTables();
  state.session = {
    settings: { root: uid, scope, stored, context: {}, interactive: true, limits: DEFAULT_LIMITS },
    totals: { usage: noUsage(), roundUsage: noUsage(), modelCalls: 0, children: 0, deposed: [] },
  };
  state.threads[uid] = idleThread({
    id: uid,
    kind: "root",
    agent,
    name: agent,
    path: [agent],
    sessionId: sessionId ?? uid,
    forwardTools: true,
  });
  return state;
}

/** Why this thread may not have another child, if it may not. */
export function childRefusal({ session }: State, parent: Thread): string | undefined {
  const { depth, children } = session.settings.limits;
  if (parent.path.length > depth) return `limit-exceeded: agents may nest at most ${depth} deep.`;
  if (session.totals.children >= children) return `limit-exceeded: a run may start at most ${children} child agents.`;
  return undefined;
}

/** Adds the child that a call asks for. Only a persistent one has a name and a session id of its own. */
export function addChild(
  tx: Transition,
  parent: Thread,
  call: Call,
  spec: ChildSpec,
  persistent?: { name: string; sessionId: string },
): Thread {
  const name = persistent?.name ?? spec.agent;
  // A spawn is a built-in call, which no list can name.
  const passesParent = persistent ? parent.forwardTools === true : isForwarded(parent, call);
  const child = idleThread({
    id: call.id,
    kind: persistent ? "persistent" : "inline",
    agent: spec.agent,
    name,
    path: [...parent.path, name],
    sessionId: persistent?.sessionId ?? parent.sessionId,
    forwardTools: passesParent && spec.forwardTools,
  });
  child.parent = parent.id;
  if (spec.requestedAs !== undefined) child.requestedAs = spec.requestedAs;
  tx.put("threads", child.id, child);
  tx.state.session.totals.children++;
  tx.mark("session", "totals");
  return child;
}

/** The fields that name a child in its events. */
export function childLabel(state: State, child: Thread): { name: string; sessionId?: string } {
  const { name, sessionId } = child;
  return child.kind === "persistent" && state.session.settings.stored ? { name, sessionId } : { name };
}

/** Opens a round on a thread's kept history. Without an input, its mail is all that is new. */
export function openRound(tx: Transition, thread: Thread, input?: JsonObject): void {
  thread.round++;
  thread.epoch = rootOf(tx.state).round;
  thread.status = "running";
  thread.step = "prepare";
  thread.owner = tx.owner;
  thread.turn = 0;
  thread.repairs = 0;
  delete thread.output;
  delete thread.error;
  tx.renew(thread, thread);
  if (input) {
    thread.inputRound = thread.round;
    tx.put("inputs", `${thread.id}/${thread.round}`, input);
  }
  if (thread.parent === undefined) return;
  const trace = tx.state.threads[thread.parent]?.trace;
  if (trace) thread.trace = trace;
  tx.emit(thread, { type: "child-start", ...childLabel(tx.state, thread) });
}

/** Removes a thread that has ended, with its records and its descendants. */
export function removeThread(tx: Transition, thread: Thread): void {
  for (const child of childrenOf(tx.state, thread)) removeThread(tx, child);
  for (let index = 0; index < thread.messageCount; index++) tx.remove("messages", `${thread.id}/${index}`);
  for (let round = 1; round <= thread.inputRound; round++) tx.remove("inputs", `${thread.id}/${round}`);
  for (let number = 1; number <= thread.resultCount; number++) tx.remove("results", `${thread.id}/${number}`);
  tx.remove("setups", thread.id);
  tx.remove("threads", thread.id);
}
