import { ensureTables, type SqliteDriver, storeOverTables } from "../../runtime/stores/sqlite-tables.js";

/**
 * A store with the driver and the settings of the earlier release. Only for a worker process: two copies of SQLite in
 * one process do not see each other's locks.
 */
export function earlierSqliteStore(file: string) {
  const Database = require("libsql");
  const db = new Database(file);
  db.exec("PRAGMA busy_timeout = 60000; PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL");
  const driver: SqliteDriver = {
    run: (sql, ...values) => db.prepare(sql).run(values),
    all: (sql, ...values) => db.prepare(sql).all(values),
    transaction: (access, work) => db.transaction(work)[access === "write" ? "immediate" : "deferred"](),
  };
  ensureTables(driver);
  return storeOverTables(driver);
}
