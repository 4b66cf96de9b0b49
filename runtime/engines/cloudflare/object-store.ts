import { readSession, storeOverTables } from "../../stores/sqlite-tables.js";
import type {
  RecordSelection,
  Revision,
  SessionKey,
  SessionStore,
  StoredRecord,
  StoredSession,
} from "../../stores/store.js";
import type { Database } from "./database.js";

/** A row holds 2 MB, and a character takes up to four bytes. */
const PIECES = /[\s\S]{1,400000}/gu;
const LONGEST_WHOLE = 400_000;

/** Starts the name of a later piece of a long record: the mark, its index, a slash and the record's name. */
const PIECE = "\x01";

const SELECT_PIECES = `SELECT name FROM agentc_records
  WHERE session = (SELECT key FROM agentc_sessions WHERE scope = ? AND id = ?)
    AND name > char(1) AND name < char(2) AND json IS NOT NULL`;

function wholeName(piece: string): string {
  return piece.slice(piece.indexOf("/") + 1);
}

/** Long records as several rows, and the removal of the pieces that their earlier values had. */
function split(db: Database, { scope, id }: SessionKey, records: readonly StoredRecord[]): StoredRecord[] {
  const rows = new Map(records);
  for (const { name } of db.rows<{ name: string }>(SELECT_PIECES, scope, id)) {
    if (rows.has(wholeName(name))) rows.set(name, null);
  }
  for (const [name, json] of records) {
    if (json === null || json.length <= LONGEST_WHOLE) continue;
    for (const [index, piece] of (json.match(PIECES) ?? []).entries()) {
      rows.set(index === 0 ? name : `${PIECE}${index}/${name}`, piece);
    }
  }
  return [...rows];
}

/** One commit writes all of a record's pieces, so a read that holds one holds them all. */
function join(rows: readonly StoredRecord[]): StoredRecord[] {
  const pieces = new Map(rows.filter(([name]) => name.startsWith(PIECE)));
  return rows
    .filter(([name]) => !pieces.has(name))
    .map(([name, first]) => {
      let json = first;
      for (let index = 1; json !== null; index++) {
        const piece = pieces.get(`${PIECE}${index}/${name}`);
        if (!piece) break;
        json += piece;
      }
      return [name, json];
    });
}

/** A selection names whole records, so the pieces of the long ones among them take a second read. */
function readJoined(
  db: Database,
  key: SessionKey,
  since?: Revision,
  selection?: RecordSelection,
): StoredSession | undefined {
  const stored = readSession(db, key, since, selection && { ...selection, skip: [...selection.skip, PIECE] });
  if (!stored) return undefined;
  const long = new Set(stored.records.flatMap(([name, json]) => (json && json.length >= LONGEST_WHOLE ? name : [])));
  const pieces = selection && long.size > 0 ? db.rows<{ name: string }>(SELECT_PIECES, key.scope, key.id) : [];
  const names = pieces.map(({ name }) => name).filter((name) => long.has(wholeName(name)));
  const more = names.length > 0 ? readSession(db, key, stored, { skip: [], names })?.records : undefined;
  return { ...stored, records: join([...stored.records, ...(more ?? [])]) };
}

export interface ObjectStore extends SessionStore {
  /** Whether any run holds a lease. */
  isLeased(): boolean;
}

/**
 * The sessions of one Durable Object. Only one instance of an object is ever alive, so leases stay in its memory: after
 * a restart, the work of the last instance can be taken over at once.
 */
export function objectStore(db: Database): ObjectStore {
  const tables = storeOverTables(db);
  const leases = new Map<string, number>();
  const isLive = (owner: string): boolean => (leases.get(owner) ?? 0) > Date.now();
  return {
    read: async (key, since, selection) =>
      db.exists ? db.transaction("read", () => readJoined(db, key, since, selection)) : undefined,
    async commit(key, commit) {
      if (commit.version > 1 && !db.exists) return { type: "conflict" };
      db.create();
      return tables.commit(key, { ...commit, records: split(db, key, commit.records) });
    },
    revisions: async (keys) => (db.exists ? tables.revisions(keys) : keys.map(() => undefined)),
    parentOf: async (key) => (db.exists ? tables.parentOf(key) : undefined),
    list: async (filter) => (db.exists ? tables.list(filter) : []),
    delete: async (key, idleBefore) => db.exists && tables.delete(key, idleBefore),
    async renewLeases(owners, ttlMs) {
      for (const owner of owners) leases.set(owner, Date.now() + ttlMs);
    },
    async releaseLease(owner) {
      leases.delete(owner);
    },
    liveLeases: async (owners) => owners.filter(isLive),
    isLeased: () => [...leases.keys()].some(isLive),
  };
}
