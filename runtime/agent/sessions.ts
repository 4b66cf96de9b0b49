import type { ScopeOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { RecoveredSession, Session, SessionSummary } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { openRequests, runningThreads } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { childrenOf, isLive, rootOf, type State, type Thread } from "../core/state.js";
import { entriesOf, visibleMessages } from "../core/transcript.js";
import { usageOf } from "../core/usage.js";
import { checkHead, childIdMismatch, fromStore, Replica, type SessionRef } from "../driver/replica.js";
import type { SessionManager } from "../driver/session-manager.js";
import type { ListedSession, SessionKey } from "../stores/store.js";
import { copy } from "../support/json.js";
import { describeError } from "../support/unknown.js";
import { checkId, checkRunnable, checkScope, LONGEST_CHILD_ID } from "./checks.js";
import { checkDefinitions } from "./compatibility.js";

function keyOf(id: string, options: ScopeOptions | undefined): SessionKey {
  return { scope: checkScope(options?.scope), id: checkId("The session id", id, LONGEST_CHILD_ID) };
}

function targetOf(host: SessionManager, { scope, id }: SessionKey): SessionRef {
  return { agent: host.tree.root.definition.name, scope, sessionId: id };
}

/** The key of the session that holds this one: itself, unless it is a persistent child. */
async function rootKey({ store }: SessionManager, key: SessionKey): Promise<SessionKey> {
  return { ...key, id: (await fromStore(() => store.parentOf(key))) ?? key.id };
}

function findThread(state: State, sessionId: string): Thread | undefined {
  return Object.values(state.threads).find(
    (thread) => thread.sessionId === sessionId && thread.kind !== "inline" && thread.round > 0,
  );
}

function outputOf({ status, output }: Thread): { output?: JsonObject } {
  return status === "completed" && output ? { output } : {};
}

export async function getSession(
  host: SessionManager,
  id: string,
  options?: ScopeOptions,
): Promise<Session | undefined> {
  const key = await rootKey(host, keyOf(id, options));
  // A copy of its own, which no commit that is still on its way has touched.
  const replica = new Replica(targetOf(host, key), { store: host.store, key });
  await replica.refresh();
  const { state } = replica;
  const thread = findThread(state, id);
  if (!thread) return undefined;
  return {
    sessionId: id,
    agent: thread.agent,
    status: thread.status,
    ...outputOf(thread),
    ...(thread.error && { error: thread.error }),
    messages: visibleMessages(entriesOf(state, thread)),
    pending: openRequests(state, thread).map(({ request }) => request),
    usage: thread.kind === "root" ? state.session.totals.usage : usageOf(thread.agent, thread.usage),
    children: childrenOf(state, thread).map((child) => {
      const { sessionId, name, agent, status } = child;
      return { sessionId, name, agent, status, ...outputOf(child) };
    }),
  };
}

export function summaryOf({ id, status, updatedAt }: ListedSession): SessionSummary {
  return { sessionId: id, status, updatedAt: new Date(updatedAt).toISOString() };
}

export async function listSessions({ store, tree }: SessionManager, options?: ScopeOptions): Promise<SessionSummary[]> {
  const filter = { agent: tree.root.definition.name, scope: checkScope(options?.scope) };
  return (await fromStore(() => store.list(filter))).map(summaryOf);
}

export async function deleteSession(host: SessionManager, id: string, options?: ScopeOptions): Promise<boolean> {
  const key = keyOf(id, options);
  if ((await rootKey(host, key)).id !== id) throw childIdMismatch();
  // The records are not parsed, so that a damaged session can be deleted.
  const stored = await fromStore(() => host.store.read(key));
  if (!stored) return false;
  checkHead(stored, host.tree.root.definition.name);
  const deleted = await fromStore(() => host.store.delete(key));
  await host.held(key)?.replica.refresh();
  return deleted;
}

export async function abortSession(host: SessionManager, id: string, options?: ScopeOptions): Promise<boolean> {
  const key = await rootKey(host, keyOf(id, options));
  let stopped = false;
  await host.using(targetOf(host, key), (run) =>
    run.transact(
      (tx) => {
        const live = Object.values(tx.state.threads).filter(isLive);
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
  host: SessionManager,
  key: ListedSession,
  inspected: () => void,
): Promise<RecoveredSession | undefined> {
  const label = { sessionId: key.id, scope: key.scope || undefined };
  return host
    .using(targetOf(host, key), async (run) => {
      await run.replica.refresh();
      const owners = await run.deadOwners();
      inspected();
      if (owners.length === 0) return undefined;
      await run.unlessStopped((signal) => checkDefinitions(run.runner, run.replica.state, signal));
      return run.changeAndWait(
        (tx) => {
          const { deposed } = tx.state.session.totals;
          const isTaken = runningThreads(tx.state).length === 0 || owners.every((owner) => deposed.includes(owner));
          if (isTaken) throw new AgentError("session-busy", "Another process was quicker.");
          reduce(tx, { type: "adopt", owners });
        },
        (state) => {
          const { status, error } = rootOf(state);
          return run.isMoving(state) ? undefined : { ...label, status, ...(error && { error: copy(error) }) };
        },
      );
    })
    .catch((thrown: unknown) => {
      // One session that cannot be taken over must not hold up the others.
      const { code = "session-damaged" } = Object(thrown);
      return code === "session-busy"
        ? undefined
        : { ...label, status: key.status, error: { code, message: describeError(thrown) } };
    })
    .finally(inspected);
}

export async function recover(host: SessionManager, options?: ScopeOptions): Promise<RecoveredSession[]> {
  checkRunnable(host.tree);
  const scope = options?.scope === undefined ? undefined : checkScope(options.scope);
  const active = await fromStore(() =>
    host.store.list({ agent: host.tree.root.definition.name, scope, activeOnly: true }),
  );
  const recoveries: Promise<RecoveredSession | undefined>[] = [];
  // Read one at a time, so that a long list leaves the store free for the runs that are going on.
  for (const key of active) await new Promise<void>((inspected) => recoveries.push(recoverOne(host, key, inspected)));
  return (await Promise.all(recoveries)).filter((recovered) => recovered !== undefined);
}
