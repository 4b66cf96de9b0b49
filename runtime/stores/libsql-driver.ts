import Database from "libsql";
import { errorCode } from "../support/unknown.js";
import type { SqliteDriver, SqlValue } from "./sqlite-tables.js";

export interface LibsqlDriver extends SqliteDriver {
  /** Runs statements without keeping them prepared. */
  exec(sql: string): void;
  close(): void;
}

export function libsqlDriver(file: string): LibsqlDriver {
  const db = new Database(file);
  // Only the garbage collector frees a statement, so each is prepared once.
  const statements = new Map<string, Database.Statement<[SqlValue[]]>>();

  function prepared(sql: string): Database.Statement<[SqlValue[]]> {
    const statement = statements.get(sql) ?? db.prepare<[SqlValue[]]>(sql);
    statements.set(sql, statement);
    return statement;
  }

  // libsql's `get` is unusable after one error, and its `transaction` hides the cause when SQLite has rolled back.
  return {
    exec: (sql) => void db.exec(sql),
    run: (sql, ...values) => void prepared(sql).run(values),
    all: (sql, ...values) => prepared(sql).all(values) as Record<string, unknown>[],
    transaction(access, work) {
      db.exec(access === "write" ? "BEGIN IMMEDIATE" : "BEGIN");
      try {
        const result = work();
        db.exec("COMMIT");
        return result;
      } catch (error) {
        if (db.inTransaction) db.exec("ROLLBACK");
        throw error;
      }
    },
    close() {
      statements.clear();
      db.close();
    },
  };
}

/** Whether another connection held a lock that the statement needed. */
export function isBusy(error: unknown): boolean {
  return String(errorCode(error)).startsWith("SQLITE_BUSY");
}
