import type { ScopeOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { RecoveredSession, Session, SessionSummary } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { openRequests } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { childrenOf, isLive, persistentThread, rootOf, type State, type Thread, threadOf } from "../core/state.js";
import { visibleMessages } from "../core/transcript.js";
import { usageOf } from "../core/usage.js";
import { expiredOwners, isJob, OWNERS_RECORD } from "../driver/owners.js";
import { checkHead, childIdMismatch, Replica, type SessionRef } from "../driver/replica.js";
import type { SessionManager } from "../driver/session-manager.js";
import { loadMessages } from "../effects/history.js";
import { fromStore } from "../stores/failures.js";
import type { ListedSession, SessionKey } from "../stores/store.js";
import { copy } from "../support/json.js";
import { describeError } from "../support/unknown.js";
import { checkId, checkRunnable, checkScope, LONGEST_CHILD_ID } from "./checks.js";
import { checkDefinitions } from "./compatibility.js";

function keyOf(id: string, options: ScopeOptions | undefined): SessionKey {
  return { scope: checkScope(options?.scope), id: checkId("The session id", id, LONGEST_CHILD_ID) };
}

function refOf(manager: SessionManager, { scope, id }: SessionKey): SessionRef {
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
  const key = await rootKey(manager, keyOf(id, options));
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
  await loadMessages((...args) => replica.load(...args), state, thread, 0);
  return { ...view, messages: visibleMessages(state, thread, 0) };
}

export function summaryOf({ id, status, updatedAt }: ListedSession): SessionSummary {
  return { sessionId: id, status, updatedAt: new Date(updatedAt).toISOString() };
}

export async function listSessions(
  { store, bindings }: SessionManager,
  options?: ScopeOptions,
): Promise<SessionSummary[]> {
  const filter = { agent: bindings.root.definition.name, scope: checkScope(options?.scope) };
  return (await fromStore(() => store.list(filter))).map(summaryOf);
}

export async function deleteSession(manager: SessionManager, id: string, options?: ScopeOptions): Promise<boolean> {
  const key = keyOf(id, options);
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
  const key = await rootKey(manager, keyOf(id, options));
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

/** Resolves to nothing when the session has a living owner. */
function recoverOne(
  manager: SessionManager,
  key: ListedSession,
  inspected: () => void,
): Promise<RecoveredSession | undefined> {
  const label = { sessionId: key.id, scope: key.scope || undefined };
  return manager
    .using(refOf(manager, key), async (driver) => {
      await driver.replica.refresh();
      const owners = await driver.deadOwners();
      inspected();
      if (owners.length === 0) return undefined;
      await driver.unlessStopped((signal) => checkDefinitions(driver.runner, driver.replica.state, signal));
      return driver.changeAndWait(
        (tx) => {
          const { deposed } = tx.state.session.totals;
          const isTaken = tx.state.index.running.size === 0 || owners.every((owner) => deposed.includes(owner));
          if (isTaken) throw new AgentError("session-busy", "Another process was quicker.");
          reduce(tx, { type: "adopt", owners });
        },
        (state) => {
          const { status, error } = rootOf(state);
          return driver.isMoving(state) ? undefined : { ...label, status, ...(error && { error: copy(error) }) };
        },
      );
    })
    .catch((thrown: unknown) => {
      // One session that cannot be taken over must not hold up the others.
      const code = thrown instanceof AgentError ? thrown.code : "session-damaged";
      return code === "session-busy"
        ? undefined
        : { ...label, status: key.status, error: { code, message: describeError(thrown) } };
    })
    .finally(inspected);
}

/** The sessions that may have lost an owner. One whose listed owners all live is left out, and so is never read. */
async function possiblyAbandoned(
  { store, executor }: SessionManager,
  active: ListedSession[],
): Promise<ListedSession[]> {
  // Matched and not parsed, so that one damaged record cannot fail the recovery of all.
  const ownersOf = ({ record }: ListedSession): string[] => record?.match(/[\w-]+/g) ?? [];
  const owners = [...new Set(active.flatMap(ownersOf))];
  const suspects = new Set(await expiredOwners(store, owners));
  for (const job of owners.filter(isJob)) {
    // A failure of the engine is reported for each session, once that is read.
    if ((await executor.isRunning?.(job).catch(() => false)) === false) suspects.add(job);
  }
  return active.filter(
    (session) => ownersOf(session).length === 0 || ownersOf(session).some((owner) => suspects.has(owner)),
  );
}

export async function recover(manager: SessionManager, options?: ScopeOptions): Promise<RecoveredSession[]> {
  checkRunnable(manager.bindings);
  const scope = options?.scope === undefined ? undefined : checkScope(options.scope);
  const active = await fromStore(() =>
    manager.store.list({
      agent: manager.bindings.root.definition.name,
      scope,
      activeOnly: true,
      record: OWNERS_RECORD,
    }),
  );
  const recoveries: Promise<RecoveredSession | undefined>[] = [];
  // Read one at a time, so that a long list leaves the store free for the runs that are going on.
  for (const key of await possiblyAbandoned(manager, active))
    await new Promise<void>((inspected) => recoveries.push(recoverOne(manager, key, inspected)));
  return (await Promise.all(recoveries)).filter((recovered) => recovered !== undefined);
}
