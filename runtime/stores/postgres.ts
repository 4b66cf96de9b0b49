import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { AgentError } from "../api/errors.js";
import { rangesOutside } from "./name-ranges.js";
import { connect, type PostgresPool, type Query } from "./postgres-connection.js";
import * as sql from "./postgres-sql.js";
import type {
  Commit,
  CommitResult,
  ListedSession,
  Revision,
  SessionHead,
  SessionKey,
  SessionStore,
  StoredRecord,
} from "./store.js";

export type { PostgresPool };

/** The head repeats on each record. A session with no record to report has one row, with no name. */
interface SessionRow extends SessionHead {
  readonly name: string | null;
  readonly json: string | null;
}

/** Keeps sessions in Postgres, for any number of workers. Creates its tables on first use. The pool stays yours to end. */
export function postgresStore(pool: PostgresPool): SessionStore {
  if (typeof pool?.query !== "function" || typeof pool.on !== "function") {
    throw new AgentError("invalid-options", 'postgresStore needs a Pool from "pg": new Pool({ connectionString }).');
  }
  const query = connect(pool);

  return {
    async read({ scope, id }, since, { skip, names } = { skip: [], names: [] }) {
      // Planning the ranges would slow every partial read, so the rare one that finds another session gets all of it.
      const ranges = rangesOutside(since ? [] : skip);
      const keys = names.map((name) => digest(scope, id, name));
      const known = [since?.uid, since?.version];
      const rows = await query<SessionRow>(
        sql.readStatement(ranges.length),
        digest(scope, id),
        ...known,
        keys,
        ...ranges.flat(),
      );
      if (!rows[0]) return undefined;
      const { uid, version, format, agent, status, active } = rows[0];
      const records = [
        ...new Map(rows.flatMap(({ name, json }): StoredRecord[] => (name === null ? [] : [[name, json]]))),
      ];
      return { uid, version, format, agent, status, active, records };
    },

    commit: (key, commit) => writeCommit(query, key, commit),

    async revisions(keys) {
      const digests = keys.map(({ scope, id }) => digest(scope, id));
      const rows = await query<Revision | { uid: null }>(sql.REVISIONS, digests);
      return rows.map((row) => (row.uid === null ? undefined : row));
    },

    async parentOf({ scope, id }) {
      const [parent] = await query<{ id: string }>(sql.PARENT_OF, digest(scope, id));
      return parent?.id;
    },

    async list({ agent, scope, activeOnly = false, record, status, before, limit }) {
      const rows = await query<ListedSession>(sql.LIST, agent, scope, activeOnly, record, status, before, limit);
      return record === undefined ? rows.map(({ record: _, ...row }) => row) : rows;
    },

    async delete({ scope, id }, idleBefore) {
      return (await query(sql.DELETE, digest(scope, id), idleBefore)).length > 0;
    },

    async renewLeases(owners, ttlMs) {
      await query(sql.RENEW_LEASES, owners, ttlMs);
    },

    async releaseLease(owner) {
      await query(sql.RELEASE_LEASE, owner);
    },

    async liveLeases(owners) {
      const rows = await query<{ owner: string }>(sql.LIVE_LEASES, owners);
      const live = new Set(rows.map(({ owner }) => owner));
      return owners.filter((owner) => live.has(owner));
    },
  };
}

async function writeCommit(query: Query, { scope, id }: SessionKey, commit: Commit): Promise<CommitResult> {
  const { uid, version, format, agent, status, active, records, childIds } = commit;
  const isFirst = version === 1;
  const ids = [...new Set(isFirst ? [id, ...childIds] : childIds)];
  const { starts, lengths, bytes } = packValues(records);
  const [outcome] = await query<{ committed: boolean; taken: string | null }>(
    isFirst ? sql.COMMIT_FIRST : sql.COMMIT_NEXT,
    digest(scope, id),
    ...[uid, version, format, agent, status, active],
    ids.map((held) => digest(scope, held)),
    ids,
    records.map(([name]) => digest(scope, id, name)),
    records.map(([name]) => name),
    ...[starts, lengths, bytes],
    ...(isFirst ? [scope, id] : []),
  );
  if (outcome?.committed) return { type: "committed" };
  return typeof outcome?.taken === "string" ? { type: "id-taken", id: outcome.taken } : { type: "conflict" };
}

/** Values travel end to end in one binary parameter: in a text array, `pg` would escape every quote of their JSON. */
function packValues(records: readonly StoredRecord[]): { starts: number[]; lengths: (number | null)[]; bytes: Buffer } {
  const values = records.map(([, json]) => (json === null ? null : Buffer.from(json)));
  const starts: number[] = [];
  let size = 0;
  for (const value of values) {
    starts.push(size);
    size += value?.length ?? 0;
  }
  return {
    starts,
    lengths: values.map((value) => value?.length ?? null),
    bytes: Buffer.concat(values.filter((value) => value !== null)),
  };
}

function digest(...parts: string[]): Buffer {
  return createHash("sha256").update(parts.join("\0")).digest();
}
