import type { SessionHead, SessionKey, SessionStore, StoredRecord } from "./store.js";

/** A session's records form a list in order of writing, so a partial read visits only what changed. */
interface RecordNode {
  readonly record: StoredRecord;
  readonly version: number;
  older: RecordNode | undefined;
  newer?: RecordNode | undefined;
}

interface Entry {
  readonly key: SessionKey;
  readonly records: Map<string, RecordNode>;
  /** The names of the records that exist, by their start up to the first slash, so that a read can skip many at once. */
  readonly groups: Map<string, Set<string>>;
  readonly childIds: Set<string>;
  head: SessionHead;
  updatedAt: number;
  newest?: RecordNode | undefined;
}

/** Keeps sessions in this process until they are deleted. They do not survive a restart. */
export function memoryStore(): SessionStore {
  // `sessions` and `active` are in order of their latest commit, `leases` in order of renewal.
  const sessions = new Map<string, Entry>();
  const active = new Set<Entry>();
  const leases = new Map<string, number>();
  const parents = new Map<string, string>();

  return {
    async read({ scope, id }, since, { skip, names } = { skip: [], names: [] }) {
      const entry = sessions.get(slot(scope, id));
      if (!entry) return undefined;
      const found = new Set(names.flatMap((name) => entry.records.get(name) ?? []));
      if (since?.uid === entry.head.uid) {
        for (let node = entry.newest; node && node.version > since.version; node = node.older) found.add(node);
      } else {
        for (const [group, members] of entry.groups) {
          if (skip.some((prefix) => group.startsWith(prefix))) continue;
          for (const name of members) {
            if (!skip.some((prefix) => name.startsWith(prefix))) found.add(entry.records.get(name) as RecordNode);
          }
        }
      }
      return { ...entry.head, records: Array.from(found, ({ record }) => record) };
    },

    async commit({ scope, id }, { records, childIds, uid, version, format, agent, status, active: isActive }) {
      const own = slot(scope, id);
      const stored = sessions.get(own);
      const follows = stored ? stored.head.uid === uid && stored.head.version === version - 1 : version === 1;
      if (!follows) return { type: "conflict" };
      if (parents.has(own)) return { type: "id-taken", id };
      const taken = childIds.find((childId) => {
        const child = slot(scope, childId);
        return sessions.has(child) || (parents.get(child) ?? id) !== id;
      });
      if (taken !== undefined) return { type: "id-taken", id: taken };

      const head = { uid, version, format, agent, status, active: isActive };
      const entry = stored ?? {
        key: { scope, id },
        records: new Map(),
        groups: new Map(),
        childIds: new Set(),
        head,
        updatedAt: 0,
      };
      entry.head = head;
      entry.updatedAt = Date.now();
      for (const record of records) writeRecord(entry, record);
      for (const childId of childIds) {
        entry.childIds.add(childId);
        parents.set(slot(scope, childId), id);
      }
      sessions.delete(own);
      sessions.set(own, entry);
      active.delete(entry);
      if (isActive) active.add(entry);
      return { type: "committed" };
    },

    async revisions(keys) {
      return keys.map(({ scope, id }) => {
        const head = sessions.get(slot(scope, id))?.head;
        return head && { uid: head.uid, version: head.version };
      });
    },

    async parentOf({ scope, id }) {
      return parents.get(slot(scope, id));
    },

    async list({ agent, scope, activeOnly, record, status, before = Infinity, limit = Infinity }) {
      return [...(activeOnly ? active : sessions.values())]
        .filter(({ head, key }) => head.agent === agent && (scope === undefined || key.scope === scope))
        .filter(({ head, updatedAt }) => head.status === (status ?? head.status) && updatedAt < before)
        .reverse()
        .slice(0, limit)
        .map(({ head, key, updatedAt, records }) => ({
          ...key,
          status: head.status,
          updatedAt,
          ...(record !== undefined && { record: records.get(record)?.record[1] ?? null }),
        }));
    },

    async delete({ scope, id }, idleBefore) {
      const entry = sessions.get(slot(scope, id));
      if (!entry || (idleBefore !== undefined && (entry.head.active || entry.updatedAt >= idleBefore))) return false;
      for (const childId of entry.childIds) parents.delete(slot(scope, childId));
      active.delete(entry);
      return sessions.delete(slot(scope, id));
    },

    async renewLeases(owners, ttlMs) {
      const now = Date.now();
      for (const [owner, expiresAt] of leases) {
        if (expiresAt > now) break;
        leases.delete(owner);
      }
      for (const owner of owners) {
        leases.delete(owner);
        leases.set(owner, now + ttlMs);
      }
    },

    async releaseLease(owner) {
      leases.delete(owner);
    },

    async liveLeases(owners) {
      const now = Date.now();
      return owners.filter((owner) => (leases.get(owner) ?? 0) > now);
    },
  };
}

function slot(scope: string, id: string): string {
  return `${scope}\0${id}`;
}

function writeRecord(entry: Entry, record: StoredRecord): void {
  const [name, json] = record;
  const group = name.slice(0, name.indexOf("/") + 1);
  const members = entry.groups.get(group) ?? new Set<string>();
  entry.groups.set(group, members);
  if (json === null) members.delete(name);
  else members.add(name);
  const previous = entry.records.get(name);
  if (previous) {
    if (previous.older) previous.older.newer = previous.newer;
    if (previous.newer) previous.newer.older = previous.older;
    else entry.newest = previous.older;
  }
  const node: RecordNode = { record, version: entry.head.version, older: entry.newest };
  if (entry.newest) entry.newest.newer = node;
  entry.newest = node;
  entry.records.set(name, node);
}
