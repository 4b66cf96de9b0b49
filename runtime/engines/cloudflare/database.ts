import { ensureTables, hasTables, type SqliteDriver, type SqlValue } from "../../stores/sqlite-tables.js";
import type { ObjectStorage } from "./platform.js";

const SCHEMA = [
  "CREATE TABLE agentc_unlisted (scope TEXT, id TEXT, change INTEGER NOT NULL, PRIMARY KEY (scope, id))",
  "CREATE TABLE agentc_instances (id TEXT PRIMARY KEY, job TEXT NOT NULL, launch TEXT NOT NULL, status TEXT NOT NULL, error TEXT)",
  `CREATE TABLE agentc_listings (
    scope TEXT, id TEXT, agent TEXT NOT NULL, status TEXT NOT NULL, active INTEGER NOT NULL, updated_at REAL NOT NULL,
    PRIMARY KEY (scope, id)
  )`,
  "CREATE INDEX agentc_listings_by_agent ON agentc_listings (agent, active, scope)",
];

/** An object's SQLite. The tables come with the first write, so that asking for an unknown id stores nothing. */
export class Database implements SqliteDriver {
  private readonly storage: ObjectStorage;
  private created: boolean | undefined;

  constructor(storage: ObjectStorage) {
    this.storage = storage;
  }

  get exists(): boolean {
    this.created ??= hasTables(this);
    return this.created;
  }

  create(): void {
    if (this.exists) return;
    this.transaction("write", () => {
      ensureTables(this);
      for (const statement of SCHEMA) this.run(statement);
    });
    this.created = true;
  }

  /** Frees all of the object's storage. */
  destroy(): Promise<void> {
    this.created = false;
    return this.storage.deleteAll();
  }

  run(sql: string, ...values: SqlValue[]): void {
    this.all(sql, ...values);
  }

  all(sql: string, ...values: SqlValue[]): Record<string, unknown>[] {
    return this.storage.sql.exec(sql, ...values).toArray();
  }

  /** Finds no rows while there are no tables. */
  rows<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.exists ? (this.all(sql, ...values) as Row[]) : [];
  }

  transaction<Result>(_access: unknown, work: () => Result): Result {
    return this.storage.transactionSync(work);
  }
}
