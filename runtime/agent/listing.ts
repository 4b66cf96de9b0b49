// Paging through an agent's sessions, and expiring them.

import type { DeleteSessionsOptions, ListSessionsOptions, Time } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { SessionPage } from "../api/sessions.js";
import type { ListedSession, SessionFilter, SessionKey } from "../stores/store.js";
import { checkOptions, checkScope } from "./checks.js";

/** Lists one agent's sessions. It may ignore `status`, `before` and `limit`. */
export type ListStored = (filter: Omit<SessionFilter, "agent">) => Promise<ListedSession[]>;

/** The `updatedAt` that a page ended at, and the ids with that very time which were given. Stores order those as they like. */
type Cursor = [updatedAt: number, ...ids: string[]];

/** Enough to share SQLite's rewrite of its file, and few enough to leave a pool free for the runs that are going on. */
const DELETED_AT_ONCE = 200;

function checkTime(time: Time | undefined): number {
  const isTime =
    typeof time === "string" ? /^\d{4}-\d\d-\d\d/.test(time) : typeof time === "number" || time instanceof Date;
  const ms = isTime ? new Date(time as Time).getTime() : Number.NaN;
  if (!Number.isNaN(ms)) return ms;
  throw new AgentError("invalid-options", "before must be a Date, an ISO 8601 time or milliseconds since the epoch.");
}

function readCursor(text: string): Cursor {
  try {
    const [updatedAt, ...ids] = JSON.parse(decodeURIComponent(atob(text)));
    return [checkTime(updatedAt), ...ids];
  } catch {
    throw new AgentError("invalid-options", "cursor must come from an earlier page of listSessions.");
  }
}

export async function listSessions(list: ListStored, options: ListSessionsOptions = {}): Promise<SessionPage> {
  checkOptions("listSessions", options);
  const { limit, status } = options;
  const [reached, ...given] = options.cursor === undefined ? [] : readCursor(options.cursor);
  const bounds = [
    ...(options.before === undefined ? [] : [checkTime(options.before)]),
    ...(reached === undefined ? [] : [reached + 1]),
  ];
  const before = Math.min(...bounds);
  const seen = new Set(given);
  const filter = {
    scope: checkScope(options),
    status,
    before: bounds.length > 0 ? before : undefined,
    limit: limit && limit + seen.size + 1,
  };
  const found = (await list(filter)).filter(
    (session) => session.updatedAt < before && session.status === (status ?? session.status) && !seen.has(session.id),
  );
  const shown = found.slice(0, limit);
  const page = shown.map(({ id, status, updatedAt }) => ({
    sessionId: id,
    status,
    updatedAt: new Date(updatedAt).toISOString(),
  }));
  if (shown.length === found.length) return page;
  const last = Math.floor(shown.at(-1)?.updatedAt ?? 0);
  const tied = shown.filter(({ updatedAt }) => updatedAt < last + 1).map(({ id }) => id);
  const cursor: Cursor = [last, ...(last === reached ? given : []), ...tied];
  return Object.defineProperty(page, "cursor", {
    value: btoa(encodeURIComponent(JSON.stringify(cursor))).replaceAll("=", ""),
  });
}

export async function deleteSessions(
  list: ListStored,
  remove: (key: SessionKey, idleBefore: number) => Promise<boolean>,
  options: DeleteSessionsOptions,
): Promise<number> {
  checkOptions("deleteSessions", options);
  const before = checkTime(options?.before);
  const scope = checkScope(options) || (options.allScopes ? undefined : "");
  const active = new Set((await list({ scope, activeOnly: true })).map((key) => `${key.scope}\0${key.id}`));
  const expired = (await list({ scope, before })).filter(
    (session) => session.updatedAt < before && !active.has(`${session.scope}\0${session.id}`),
  );
  let count = 0;
  for (let from = 0; from < expired.length; from += DELETED_AT_ONCE) {
    const batch = expired.slice(from, from + DELETED_AT_ONCE).map(({ scope, id }) => remove({ scope, id }, before));
    count += (await Promise.all(batch)).filter(Boolean).length;
  }
  return count;
}
