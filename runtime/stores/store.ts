import type { Status } from "../api/sessions.js";

/** Neither part holds a NUL or a lone surrogate. The scope is empty when the host gave none. */
export interface SessionKey {
  readonly scope: string;
  readonly id: string;
}

/** One state of one session. `uid` tells a session from a deleted one that had the same key. */
export interface Revision {
  readonly uid: string;
  readonly version: number;
}

/** What a store knows about a session without reading its records. */
export interface SessionHead extends Revision {
  readonly format: number;
  readonly agent: string;
  readonly status: Status;
  /** Whether any agent of its tree has work in flight. */
  readonly active: boolean;
}

/** A record's name and its JSON text. `null` marks a removed record. */
export type StoredRecord = readonly [name: string, json: string | null];

export interface StoredSession extends SessionHead {
  /** In any order. Removed records may be listed in a full read, and must be in a partial one. */
  readonly records: readonly StoredRecord[];
}

export interface Commit extends SessionHead {
  /** The records that changed, each name once. */
  readonly records: readonly StoredRecord[];
  /** Ids of persistent children that this session now reserves. It may hold some of them already. */
  readonly childIds: readonly string[];
}

export type CommitResult =
  | { readonly type: "committed" }
  /** The stored session is not at the previous version of this `uid`. */
  | { readonly type: "conflict" }
  /** Another session of the scope holds this id: as its own, or as a child's. */
  | { readonly type: "id-taken"; readonly id: string };

/** Narrows a read, so that its cost does not grow with a session's history. A store may return more than this asks for. */
export interface RecordSelection {
  /** Records whose names start with one of these are left out of a full read, unless `names` lists them. */
  readonly skip: readonly string[];
  /** Records to return whenever they were written, in a partial read too. Some may not exist. */
  readonly names: readonly string[];
}

export interface ListedSession extends SessionKey {
  readonly status: Status;
  /** The text of the record that the filter's `record` names. Null or absent if there is none. */
  readonly record?: string | null;
  /** Milliseconds since the epoch. */
  readonly updatedAt: number;
}

export interface SessionFilter {
  readonly agent: string;
  /** Every scope when undefined. */
  readonly scope?: string | undefined;
  readonly activeOnly?: boolean;
  /** The name of one small record to return with each session. */
  readonly record?: string;
  /** These three only save work. The runtime applies them again, so a store may ignore them all; but not some of them. */
  readonly status?: Status | undefined;
  /** Only sessions whose `updatedAt` is below this. */
  readonly before?: number | undefined;
  readonly limit?: number | undefined;
}

/**
 * Where sessions live. A store keeps opaque records under a version number and knows nothing of agents' state.
 * Each method is atomic, and any may reject: the runtime reports that as `store-failed`.
 */
export interface SessionStore {
  /**
   * A consistent snapshot. If `since` has the stored `uid` the read is partial: the records written after it. Otherwise
   * it is full: all of them. `selection` adjusts either.
   */
  read(key: SessionKey, since?: Revision, selection?: RecordSelection): Promise<StoredSession | undefined>;
  /**
   * Writes all of a commit or none of it. Version 1 creates a session that must not exist; any later version needs the
   * stored session to have the same `uid` and the version before.
   */
  commit(key: SessionKey, commit: Commit): Promise<CommitResult>;
  /** The current revision of each session, in the order of the keys. Running sessions poll this in one batch. */
  revisions(keys: readonly SessionKey[]): Promise<(Revision | undefined)[]>;
  /** The id of the session that has reserved this id for a child. */
  parentOf(key: SessionKey): Promise<string | undefined>;
  /** The latest commit first. */
  list(filter: SessionFilter): Promise<ListedSession[]>;
  /**
   * Removes a session, its records and its children's ids. Resolves to whether it did. With `idleBefore` it should keep a
   * session that is active or whose `updatedAt` is not below that, since it has been used since it was listed.
   */
  delete(key: SessionKey, idleBefore?: number): Promise<boolean>;
  /** Creates or extends leases until `ttlMs` from now, by the store's own clock. Long-expired leases may be dropped. */
  renewLeases(owners: readonly string[], ttlMs: number): Promise<void>;
  releaseLease(owner: string): Promise<void>;
  /** Those of `owners` whose lease has not run out. */
  liveLeases(owners: readonly string[]): Promise<string[]>;
}
