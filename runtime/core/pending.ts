import type { InputRequest } from "../api/sessions.js";
import type { Effect } from "./inputs.js";
import { type Call, rootOf, type State, type Thread, threadOf } from "./state.js";

export function threadEffect(thread: Thread): Effect | undefined {
  const { id, step, serial, owner } = thread;
  return step === "idle" || step === "calls" ? undefined : { id: `${id}-t${serial}`, type: step, owner, thread: id };
}

function callEffectType({ phase, action }: Call): Effect["type"] | undefined {
  if (phase === "tool" || phase === "enter" || phase === "leave") return phase;
  return phase === "child" && action.kind === "wait" && action.timeoutMs !== undefined ? "timer" : undefined;
}

export function callEffect(thread: Thread, call: Call): Effect | undefined {
  const type = thread.status === "running" ? callEffectType(call) : undefined;
  return type && { id: `${call.id}-c${call.serial}`, type, owner: call.owner, thread: thread.id, call: call.id };
}

export function runningThreads(state: State): Thread[] {
  return Object.values(state.threads).filter((thread) => thread.status === "running");
}

/** The effects that should be in flight. A driver starts those that are new, and aborts those that have gone. */
export function pending(state: State): Effect[] {
  const effects: Effect[] = [];
  for (const thread of runningThreads(state)) {
    const own = threadEffect(thread);
    if (own) effects.push(own);
    for (const call of thread.calls) {
      const effect = callEffect(thread, call);
      if (effect) effects.push(effect);
    }
  }
  return effects;
}

/** Where an effect belongs, unless it has gone. */
export function locate(state: State, effect: Effect): { thread: Thread; call?: Call } | undefined {
  const thread = state.threads[effect.thread];
  if (!thread) return undefined;
  const call = thread.calls.find((candidate) => candidate.id === effect.call);
  if (call) return callEffect(thread, call)?.id === effect.id ? { thread, call } : undefined;
  return threadEffect(thread)?.id === effect.id ? { thread } : undefined;
}

/** Whether a live thread can get further without a person. A timeout does not count, or it would hide a question. */
export function canMove(state: State, thread: Thread): boolean {
  return (
    thread.step !== "calls" ||
    thread.calls.some((call) =>
      call.child === undefined ? callEffectType(call) !== undefined : canMove(state, threadOf(state, call.child)),
    )
  );
}

/** Whether the root waits for a person, and nothing that its round started is still moving. */
export function isAtRest(state: State): boolean {
  const root = rootOf(state);
  return root.status === "paused" && !runningThreads(state).some((thread) => thread.epoch === root.round);
}

export function requestOf({ path }: Thread, call: Call): InputRequest | undefined {
  const { phase: kind, action } = call;
  if (kind === "approval" || kind === "outcome-unknown") {
    const id = `${call.id}-q${call.serial}`;
    return { id, kind, path, function: call.name, arguments: call.arguments, idempotencyKey: call.id };
  }
  if (kind === "clarification" && action.kind === "ask")
    return { id: `${call.id}-q${call.serial}`, ...action, kind, path };
  return undefined;
}

export interface OpenRequest {
  readonly thread: Thread;
  readonly call: Call;
  readonly request: InputRequest;
}

/** The requests of a thread and its descendants, in the order of the calls. */
export function openRequests(state: State, thread: Thread = rootOf(state)): OpenRequest[] {
  const own = thread.calls.flatMap((call) => {
    if (call.action.kind === "child" && call.child) return openRequests(state, threadOf(state, call.child));
    const request = requestOf(thread, call);
    return request ? [{ thread, call, request }] : [];
  });
  return [...own, ...thread.children.flatMap((id) => openRequests(state, threadOf(state, id)))];
}
