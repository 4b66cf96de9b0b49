import type { Commit, SessionKey, SessionStore, StoredSession } from "../../runtime/stores/store.js";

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

export const MARKED_SESSIONS = 60;

/** Text that is in every id, scope, record name and record of one marked session, and in no other. */
export const markOf = (index: number) => `<secret ${index}>`;

export const markedKey = (index: number) => key(`id ${markOf(index)}`, `scope ${markOf(index)}`);

/** Sessions whose records grow, shrink and vanish in turn, so that rows move between pages and spill over them. */
export async function writeMarkedSessions(store: SessionStore) {
  let seed = 1;
  const random = (below: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  for (const round of range(40)) {
    const commits = range(MARKED_SESSIONS).map((index) => {
      const mark = markOf(index);
      const json = random(10) ? JSON.stringify(mark.repeat(1 + random(random(10) ? 30 : 1500))) : null;
      const changes = { records: [[`${random(12)} ${mark}`, json] as const], childIds: [`${random(5)} ${mark}`] };
      return store.commit(markedKey(index), commit(round + 1, changes));
    });
    await Promise.all(commits);
  }
}
