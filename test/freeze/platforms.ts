// How each kind of host is started empty, saved after a kill, and started again from what was saved.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sqliteConnection } from "../../runtime/stores/sqlite-connection.js";
import { freshDatabase, runSql } from "../support/postgres.js";
import { tempFolder } from "../support/project.js";
import type { Release, RunningHost } from "./processes.js";
import type { Sample } from "./samples.js";
import { IN_PROCESS } from "./scenarios.js";

export interface Platform {
  /** The scenarios that a new sample holds. */
  readonly sessions: string[];
  create(release: Release): Promise<{
    host: RunningHost;
    /** Resolves to a host whose calls no worker takes up. */
    stopWorkers?(): Promise<RunningHost>;
    /** The sample's files, once the host has been killed. */
    save(): Promise<Record<string, Buffer | string>>;
  }>;
  restore(release: Release, sample: Sample): Promise<RunningHost>;
}

/** A lease would look alive on a machine whose clock is behind. A store may drop one that has run out. */
export const DROP_LEASES = "DELETE FROM agentc_leases;";

/** A SQLite file with its log folded in, after running `sql` on it. */
export function sqliteBytes(file: string, sql = "") {
  const db = sqliteConnection(file);
  db.exec(`${sql} PRAGMA wal_checkpoint(TRUNCATE);`);
  db.close();
  return readFileSync(file);
}

/** A copy of the sample's SQLite file. */
export function restoreSqlite(sample: Sample) {
  const file = join(tempFolder(), "sessions.db");
  writeFileSync(file, sample.read("sessions.db"));
  return file;
}

/** A whole database as SQL that any client can run: without comments, and without the commands of psql. */
export async function dumpPostgres(url: string) {
  await runSql(url, DROP_LEASES);
  const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", "--no-privileges", url], {
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  return dump.replace(/^(--.*|\\(un)?restrict .*)?\n/gm, "");
}

/** The URL of a new database that holds a dump. */
export async function restorePostgres(dump: Buffer) {
  const url = await freshDatabase();
  await runSql(url, String(dump));
  return url;
}

export const sqlite: Platform = {
  sessions: IN_PROCESS,
  async create(release) {
    const file = join(tempFolder(), "sessions.db");
    return {
      host: await release.start("sqlite", { file, freezing: true }),
      save: async () => ({ "sessions.db": sqliteBytes(file, DROP_LEASES) }),
    };
  },
  restore: (release, sample) => release.start("sqlite", { file: restoreSqlite(sample) }),
};
