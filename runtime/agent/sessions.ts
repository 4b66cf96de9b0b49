import type { ScopeOptions } from "../api/agent.js";
import type { Session, SessionSummary } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { openRequests } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { childrenOf, isLive, persistentThread, rootOf, type State, type Thread, threadOf } from "../core/state.js";
import { visibleMessages } from "../core/transcript.js";
import { usageOf } from "../core/usage.js";
import { checkHead, childIdMismatch, Replica, type SessionRef } from "../driver/replica.js";
import type { SessionManager } from "../driver/session-manager.js";
import { loadMessages } from "../effects/history.js";
import { fromStore } from "../stores/failures.js";
import type { ListedSession, SessionKey } from "../stores/store.js";
import { copy } from "../support/json.js";
import { checkId, checkOptions, checkScope, LONGEST_CHILD_ID } from "./checks.js";

export function keyOf(
  method: "getSession" | "deleteSession" | "abort",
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
  options?: ScopeOptions,
): Promise<Session | undefined> {
  const key = await rootKey(manager, keyOf("getSession", id, options));
  // A copy of its own, which no commit that is still on its way has touched.
  const replica = new Replica(refOf(manager, key), { store: manager.store, key });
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
    pending: openRequests(state, thread).map(({ request }) => request),
    usage: thread.kind === "root" ? state.session.totals.usage : usageOf(thread.agent, thread.usage),
    children: childrenOf(state, thread).map((child) => {
      const { sessionId, name, agent, status } = child;
      return { sessionId, name, agent, status, ...outputOf(child) };
    }),
  });
  await loadMessages((...args) => replica.load(...args), state, thread);
  return { ...view, messages: visibleMessages(state, thread, 0) };
}

export function summaryOf({ id, status, updatedAt }: ListedSession): SessionSummary {
  return { sessionId: id, status, updatedAt: new Date(updatedAt).toISOString() };
}

export async function listSessions(
  { store, bindings }: SessionManager,
  options?: ScopeOptions,
): Promise<SessionSummary[]> {
  checkOptions("listSessions", options);
  const filter = { agent: bindings.root.definition.name, scope: checkScope(options) };
  return (await fromStore(() => store.list(filter))).map(summaryOf);
}

export async function deleteSession(manager: SessionManager, id: string, options?: ScopeOptions): Promise<boolean> {
  const key = keyOf("deleteSession", id, options);
  if ((await rootKey(manager, key)).id !== id) throw childIdMismatch();
  // No record is read, so that a damaged session can be deleted.
  const stored = await fromStore(() => manager.store.read(key, undefined, { skip: [""], names: [] }));
  if (stored) checkHead(stored, manager.bindings.root.definition.name);
  // The store is asked even if the session is gone, so that it can finish a delete that failed halfway.
  const deleted = await fromStore(() => manager.store.delete(key));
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
        if (thread) reduce(tx, { type: "abort", thread: thread.id });
        stopped = !live.every(isLive);
      },
      { fresh: true },
    ),
  );
  return stopped;
}
