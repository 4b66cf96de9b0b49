import type { GetSessionOptions, ScopeOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { Session } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { openRequests } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { childrenOf, isLive, persistentThread, rootOf, type State, type Thread, threadOf } from "../core/state.js";
import { copyUsage, usageOf } from "../core/usage.js";
import { Replica, type SessionRef } from "../driver/replica.js";
import type { SessionManager } from "../driver/session-manager.js";
import { checkHead, childIdMismatch, StoreLink } from "../driver/store-link.js";
import { fromStore } from "../stores/failures.js";
import type { SessionKey } from "../stores/store.js";
import { copy } from "../support/json.js";
import { checkId, checkOptions, checkScope, LONGEST_CHILD_ID } from "./checks.js";
import { RoundReader } from "./round-reader.js";

export function keyOf(
  method: "getSession" | "watch" | "deleteSession" | "abort",
  id: string,
  options: ScopeOptions | undefined,
): SessionKey {
  checkOptions(method, options);
  return { scope: checkScope(options), id: checkId("The session id", id, LONGEST_CHILD_ID) };
}

export function refOf(manager: SessionManager, { scope, id }: SessionKey): SessionRef {
  return { agent: manager.bindings.root.definition.name, scope, sessionId: id };
}

/** The key of the session that holds this one: itself, unless it is a persistent child. */
async function rootKey({ store }: SessionManager, key: SessionKey): Promise<SessionKey> {
  return { ...key, id: (await fromStore(() => store.parentOf(key))) ?? key.id };
}

/** Why a key leads to no session that has a round. */
export async function notFound(manager: SessionManager, key: SessionKey): Promise<AgentError> {
  return (await rootKey(manager, key)).id === key.id
    ? new AgentError("session-not-found", "There is no such session in this scope.")
    : childIdMismatch();
}

function findThread(state: State, sessionId: string): Thread | undefined {
  const root = rootOf(state);
  return root.sessionId === sessionId && root.round > 0 ? root : persistentThread(state, sessionId);
}

function outputOf({ status, output }: Thread): { output?: JsonObject } {
  return status === "completed" && output ? { output } : {};
}

export async function getSession(
  manager: SessionManager,
  id: string,
  options?: GetSessionOptions,
): Promise<Session | undefined> {
  const key = await rootKey(manager, keyOf("getSession", id, options));
  // A copy of its own, which no commit that is still on its way has touched.
  const ref = refOf(manager, key);
  const replica = new Replica(ref, new StoreLink(ref, manager.store));
  await replica.refresh();
  const { state } = replica;
  const thread = findThread(state, id);
  if (!thread) return undefined;
  // Taken first, since reading the messages may bring in later commits. Messages never change.
  const view: Session = copy({
    sessionId: id,
    agent: thread.agent,
    status: thread.status,
    ...outputOf(thread),
    ...(thread.error && { error: thread.error }),
    messages: [],
    rounds: [],
    pending: openRequests(state, thread).map(({ request }) => request),
    usage: thread.kind === "root" ? copyUsage(state.session.totals.usage) : usageOf(thread),
    children: childrenOf(state, thread).map((child) => {
      const { sessionId, name, agent, status } = child;
      return { sessionId, name, agent, status, ...outputOf(child) };
    }),
  });
  const { before = Number.POSITIVE_INFINITY, limit = thread.round } = options?.rounds ?? {};
  const to = Math.min(before, thread.round + 1);
  const reader = new RoundReader(state, (...args) => replica.load(...args));
  try {
    return { ...view, ...(await reader.page(thread, Math.max(1, to - limit), to)) };
  } catch (error) {
    // It was deleted between two reads.
    if (rootOf(replica.state).id !== rootOf(state).id) return undefined;
    throw error;
  }
}

export async function deleteSession(manager: SessionManager, id: string, options?: ScopeOptions): Promise<boolean> {
  const key = keyOf("deleteSession", id, options);
  if ((await rootKey(manager, key)).id !== id) throw childIdMismatch();
  // No record is read, so that a damaged session can be deleted.
  const stored = await fromStore(() => manager.store.read(key, undefined, { skip: [""], names: [] }));
  if (stored) checkHead(stored, manager.bindings.root.definition.name);
  // The store is asked even if the session is gone, so that it can finish a delete that failed halfway.
  return removeSession(manager, key);
}

/** Deletes a session, and lets its callers here know. With `idleBefore`, the store keeps one that is in use again. */
export async function removeSession(manager: SessionManager, key: SessionKey, idleBefore?: number): Promise<boolean> {
  const deleted = await fromStore(() => manager.store.delete(key, idleBefore));
  await manager.held(key)?.replica.refresh();
  return deleted;
}

export async function abortSession(manager: SessionManager, id: string, options?: ScopeOptions): Promise<boolean> {
  const key = await rootKey(manager, keyOf("abort", id, options));
  let stopped = false;
  await manager.using(refOf(manager, key), (driver) =>
    driver.transact(
      (tx) => {
        const live = [...tx.state.index.live].map((liveId) => threadOf(tx.state, liveId));
        const thread = findThread(tx.state, id);
        const status = thread?.status;
        if (thread) reduce(tx, { type: "abort", thread: thread.id });
        stopped = thread?.status !== status || !live.every(isLive);
      },
      { fresh: true },
    ),
  );
  return stopped;
}
