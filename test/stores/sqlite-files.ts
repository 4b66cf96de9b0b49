import { join } from "node:path";
import { onTestFinished } from "vitest";
import { sqliteStore } from "../../runtime/stores/sqlite.js";
import { sqliteConnection } from "../../runtime/stores/sqlite-connection.js";
import { temporaryFolder } from "./processes.js";

export const newFile = () => join(temporaryFolder(), "sessions.db");

export function open(file: string) {
  const store = sqliteStore(file);
  onTestFinished(() => store.close());
  return store;
}

export function connect(file: string) {
  const db = sqliteConnection(file);
  onTestFinished(() => db.close());
  return db;
}
