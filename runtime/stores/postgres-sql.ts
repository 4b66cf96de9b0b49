// Each operation is one statement: atomic, one round trip, and no lock waits on a worker that has stalled.

export const SCHEMA_VERSION = 1;

/** The start of a record's name in byte order. Tables without the index on it give the same results, more slowly. */
const NAME_START = '(left(name, 32) COLLATE "C")';

// Every `key` is a SHA-256, since an id or a name can be longer than an index entry may be.
// Sent as one query, which Postgres runs as one transaction.
export const CREATE_TABLES = `
  CREATE TABLE agentc_schema (version integer PRIMARY KEY);
  INSERT INTO agentc_schema VALUES (${SCHEMA_VERSION});
  CREATE TABLE agentc_sessions (
    key bytea PRIMARY KEY,
    scope text NOT NULL,
    id text NOT NULL,
    uid text NOT NULL,
    version integer NOT NULL,
    format integer NOT NULL,
    agent text NOT NULL,
    status text NOT NULL,
    active boolean NOT NULL,
    updated_at timestamptz NOT NULL
  );
  CREATE INDEX agentc_sessions_by_time ON agentc_sessions (agent, scope, updated_at);
  CREATE INDEX agentc_sessions_active ON agentc_sessions (agent, scope) WHERE active;
  CREATE TABLE agentc_records (
    key bytea PRIMARY KEY,
    session bytea NOT NULL REFERENCES agentc_sessions ON DELETE CASCADE,
    name text NOT NULL,
    version integer NOT NULL,
    json text
  );
  CREATE INDEX agentc_records_by_version ON agentc_records (session, version);
  CREATE INDEX agentc_records_by_name ON agentc_records (session, ${NAME_START}) WHERE json IS NOT NULL;
  CREATE TABLE agentc_ids (
    key bytea PRIMARY KEY,
    session bytea NOT NULL REFERENCES agentc_sessions ON DELETE CASCADE,
    id text NOT NULL
  );
  CREATE INDEX agentc_ids_by_session ON agentc_ids (session);
  CREATE TABLE agentc_leases (owner text PRIMARY KEY, expires_at timestamptz NOT NULL);`;

export const INSPECT = `
  SELECT to_regclass('agentc_schema') IS NOT NULL AS "hasTables", current_setting('server_encoding') AS encoding`;

export const READ_SCHEMA_VERSION = "SELECT version FROM agentc_schema";

/**
 * $1 key, $2 and $3 the known uid and version, $4 the keys of named records. From $5 on, the bounds of each range of
 * names that a full read covers. Separate branches give the planner a constant bound for each index.
 */
export function readStatement(ranges: number): string {
  const inRange = (_: unknown, index: number): string =>
    `${NAME_START} >= $${5 + 2 * index} AND ${NAME_START} < $${6 + 2 * index}`;
  return `
    WITH head AS (SELECT uid, version, format, agent, status, active FROM agentc_sessions WHERE key = $1)
    SELECT head.*, name, json FROM head LEFT JOIN (
      SELECT name, json FROM agentc_records WHERE session = $1 AND (SELECT uid FROM head) = $2 AND version > $3
      UNION ALL
      SELECT name, json FROM agentc_records WHERE session = $1 AND (SELECT uid FROM head) IS DISTINCT FROM $2
        AND json IS NOT NULL AND (${Array.from({ length: ranges }, inRange).join(" OR ") || "false"})
      UNION ALL
      SELECT name, json FROM agentc_records WHERE key = ANY ($4::bytea[])
    ) AS records ON true`;
}

/**
 * $1 key, $2 uid, $3 version, $4 format, $5 agent, $6 status, $7 active; $8 and $9 the keys and ids to hold;
 * $10 to $13 the records' keys, names, and offsets and lengths in $14.
 *
 * Nothing is written unless `head` is. An id that a rival takes after the snapshot breaks the primary key of
 * agentc_ids, which undoes the statement; run again, it reports that id. Ids go in by key so that rivals cannot deadlock.
 */
function commitStatement(follows: string, writeHead: string): string {
  return `
    WITH wanted AS (
      SELECT key, id, position, (SELECT session FROM agentc_ids WHERE agentc_ids.key = ids.key) AS holder
      FROM unnest($8::bytea[], $9::text[]) WITH ORDINALITY AS ids (key, id, position)
    ), taken AS (
      SELECT id FROM wanted WHERE holder <> $1 ORDER BY position LIMIT 1
    ), head AS (
      ${writeHead} RETURNING key
    ), new_ids AS (
      INSERT INTO agentc_ids (key, session, id)
      SELECT wanted.key, head.key, id FROM head, wanted WHERE holder IS NULL ORDER BY wanted.key
    ), new_records AS (
      INSERT INTO agentc_records (key, session, name, version, json)
      SELECT records.key, head.key, name, $3, convert_from(substring($14::bytea FROM start + 1 FOR length), 'UTF8')
      FROM head, unnest($10::bytea[], $11::text[], $12::integer[], $13::integer[]) AS records (key, name, start, length)
      ON CONFLICT (key) DO UPDATE SET version = excluded.version, json = excluded.json
    )
    SELECT EXISTS (SELECT FROM head) AS committed, (SELECT id FROM taken WHERE ${follows}) AS taken`;
}

const IS_NEW = "NOT EXISTS (SELECT FROM agentc_sessions WHERE key = $1)";

/** Also takes $15 scope and $16 id. */
export const COMMIT_FIRST = commitStatement(
  IS_NEW,
  `INSERT INTO agentc_sessions (key, scope, id, uid, version, format, agent, status, active, updated_at)
   SELECT $1, $15, $16, $2, $3::integer, $4, $5, $6, $7, now() WHERE ${IS_NEW} AND NOT EXISTS (SELECT FROM taken)
   ON CONFLICT (key) DO NOTHING`,
);

const AT_PREVIOUS_VERSION = "key = $1 AND uid = $2 AND version = $3::integer - 1";

export const COMMIT_NEXT = commitStatement(
  `EXISTS (SELECT FROM agentc_sessions WHERE ${AT_PREVIOUS_VERSION})`,
  `UPDATE agentc_sessions SET version = $3, format = $4, agent = $5, status = $6, active = $7, updated_at = now()
   WHERE ${AT_PREVIOUS_VERSION} AND NOT EXISTS (SELECT FROM taken)`,
);

export const REVISIONS = `
  SELECT uid, version FROM unnest($1::bytea[]) WITH ORDINALITY AS wanted (key, position)
  LEFT JOIN agentc_sessions USING (key) ORDER BY position`;

export const PARENT_OF = `
  SELECT id FROM agentc_sessions WHERE key = (SELECT session FROM agentc_ids WHERE key = $1) AND key <> $1`;

const UPDATED_MS = "floor(extract(epoch FROM updated_at) * 1000)::float8";

/** Whether `UPDATED_MS` is below a parameter, in a form that the index can answer. The bounds keep it a valid time. */
function isBefore(parameter: string): string {
  return `updated_at < timestamptz 'epoch' + least(greatest(ceil(${parameter}), 0), 1e15) * interval '1 millisecond'`;
}

/** $1 agent, $2 scope, $3 whether to list only active sessions, $4 a record's name, $5 status, $6 before, $7 limit. */
export const LIST = `
  SELECT scope, id, status, ${UPDATED_MS} AS "updatedAt", (
    SELECT json FROM agentc_records WHERE $4::text IS NOT NULL AND key = sha256(
      convert_to(scope, 'UTF8') || decode('00', 'hex') || convert_to(id, 'UTF8') || decode('00', 'hex') || convert_to($4, 'UTF8')
    )
  ) AS record FROM agentc_sessions
  WHERE agent = $1 AND ($2::text IS NULL OR scope = $2) AND (active OR NOT $3)
    AND ($5::text IS NULL OR status = $5) AND ($6::float8 IS NULL OR ${isBefore("$6")})
  ORDER BY updated_at DESC LIMIT $7::bigint`;

/** $1 the key, $2 null or the time before which the session must have been idle. */
export const DELETE = `
  DELETE FROM agentc_sessions WHERE key = $1 AND ($2::float8 IS NULL OR (NOT active AND ${isBefore("$2")})) RETURNING 1`;

/** $1 owners, $2 milliseconds. */
export const RENEW_LEASES = `
  WITH dropped AS (
    DELETE FROM agentc_leases WHERE owner IN (
      SELECT owner FROM agentc_leases WHERE expires_at < now() - interval '1 hour' AND owner <> ALL ($1::text[])
      FOR UPDATE SKIP LOCKED
    )
  )
  INSERT INTO agentc_leases (owner, expires_at)
  SELECT DISTINCT owner, now() + $2::float8 * interval '1 millisecond' FROM unnest($1::text[]) AS owner ORDER BY owner
  ON CONFLICT (owner) DO UPDATE SET expires_at = excluded.expires_at`;

export const RELEASE_LEASE = "DELETE FROM agentc_leases WHERE owner = $1";

export const LIVE_LEASES = "SELECT owner FROM agentc_leases WHERE owner = ANY ($1::text[]) AND expires_at > now()";
