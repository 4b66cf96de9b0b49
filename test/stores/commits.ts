import type { Commit, SessionKey, StoredSession } from "../../runtime/stores/store.js";

export const COMMITTED = { type: "committed" };
export const CONFLICT = { type: "conflict" };

export function key(id: string, scope = ""): SessionKey {
  return { scope, id };
}

export function commit(version: number, changes: Partial<Commit> = {}): Commit {
  const head = { uid: "u1", version, format: 1, agent: "support", status: "running", active: true } as const;
  return { ...head, records: [], childIds: [], ...changes };
}

/** A read's records by name, without the removed ones. */
export function contents(session: StoredSession | undefined) {
  return session && Object.fromEntries(session.records.filter(([, json]) => json !== null));
}

export function range(length: number) {
  return Array.from({ length }, (_, index) => index);
}
