// Taking over the sessions whose owners have died.

import type { RecoverOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { RecoveredSession } from "../api/sessions.js";
import { locate } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { rootOf, type State } from "../core/state.js";
import { expiredOwners, isJob, OWNERS_RECORD } from "../driver/owners.js";
import type { SessionManager } from "../driver/session-manager.js";
import { fromStore } from "../stores/failures.js";
import type { ListedSession } from "../stores/store.js";
import { unlessAborted } from "../support/async.js";
import { copy } from "../support/json.js";
import { describeError } from "../support/unknown.js";
import { checkOptions, checkRunnable, checkScope } from "./checks.js";
import { checkDefinitions } from "./compatibility.js";
import { refOf } from "./sessions.js";

/** From this many takeovers of one effect on, it may be what kills its process, and is run apart from other sessions. */
const SUSPECT_TAKEOVERS = 2;

/** How often the most troubled of a session's effects has been taken over. */
function takeoversIn(state: State): number {
  let most = 0;
  for (const effect of state.index.effects.values()) {
    const place = locate(state, effect);
    most = Math.max(most, (place?.call ?? place?.thread)?.takeovers ?? 0);
  }
  return most;
}

interface Turn {
  /** Lets the next session be looked at. */
  next(): void;
  /** Takes the session for a later turn, if it is a suspect. Absent in that later turn. */
  postpone?(takeovers: number): void;
}

/** Resolves to nothing when the session has a living owner, or is postponed. */
function recoverOne(manager: SessionManager, key: ListedSession, turn: Turn): Promise<RecoveredSession | undefined> {
  const label = { sessionId: key.id, scope: key.scope || undefined };
  return manager
    .using(refOf(manager, key), async (driver) => {
      await driver.replica.refresh();
      const owners = await driver.deadOwners();
      if (owners.length === 0) return undefined;
      const takeovers = takeoversIn(driver.replica.state);
      if (turn.postpone && takeovers >= SUSPECT_TAKEOVERS) return void turn.postpone(takeovers);
      if (turn.postpone) turn.next();
      await driver.unlessStopped((signal) => checkDefinitions(driver.runner, driver.replica.state, signal));
      let isAlone = !turn.postpone;
      return driver.changeAndWait(
        (tx) => {
          const { deposed } = tx.state.session.totals;
          const isTaken = tx.state.index.running.size === 0 || owners.every((owner) => deposed.includes(owner));
          if (isTaken) throw new AgentError("session-busy", "Another process was quicker.");
          reduce(tx, { type: "adopt", owners });
        },
        (state) => {
          isAlone &&= takeoversIn(state) >= SUSPECT_TAKEOVERS;
          if (!isAlone) turn.next();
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
    .finally(turn.next);
}

/** The sessions that may have lost an owner. One whose listed owners all live is left out, and so is never read. */
async function possiblyAbandoned(
  { store, pool: { executor } }: SessionManager,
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

async function recoverAll(
  manager: SessionManager,
  scope: string | undefined,
  signal?: AbortSignal,
): Promise<RecoveredSession[]> {
  const filter = { agent: manager.bindings.root.definition.name, scope, activeOnly: true, record: OWNERS_RECORD };
  const active = await fromStore(() => manager.store.list(filter));
  const recoveries: Promise<RecoveredSession | undefined>[] = [];
  const suspects: { key: ListedSession; takeovers: number }[] = [];
  // One at a time, so that a long list leaves the store free for the runs that are going on.
  const take = (key: ListedSession, turn?: Pick<Turn, "postpone">): Promise<void> =>
    new Promise((next) => (signal?.aborted ? next() : recoveries.push(recoverOne(manager, key, { ...turn, next }))));
  for (const key of await possiblyAbandoned(manager, active)) {
    await take(key, { postpone: (takeovers) => suspects.push({ key, takeovers }) });
  }
  await Promise.all(recoveries);
  // A session that only shared a process with the culprit has been taken over less often, and so goes first.
  for (const { key } of suspects.sort((a, b) => a.takeovers - b.takeovers)) await take(key);
  return (await Promise.all(recoveries)).filter((recovered) => recovered !== undefined);
}

export async function recover(manager: SessionManager, options?: RecoverOptions): Promise<RecoveredSession[]> {
  checkOptions("recover", options);
  checkRunnable(manager.bindings);
  manager.pool.checkOpen();
  const { signal } = options ?? {};
  return unlessAborted(recoverAll(manager, checkScope(options) || undefined, signal), signal, () =>
    recoveryAborted(signal),
  );
}

export function recoveryAborted(signal: AbortSignal | undefined): AgentError {
  return new AgentError("aborted", "Recovery was stopped. The sessions that it had taken over go on.", {
    cause: signal?.reason,
  });
}
