import { readFileSync } from "node:fs";
import { postgresStore } from "@agentc/core/postgres";
import pg from "pg";
import { afterAll } from "vitest";
import { frozen, itOpensFrozenSessions } from "../support/frozen-sessions.js";
import { freshDatabase, runSql } from "../support/postgres.js";

const connectionString = await freshDatabase();
await runSql(connectionString, readFileSync(frozen("postgres.sql"), "utf8"));
const pool = new pg.Pool({ connectionString });
afterAll(() => pool.end());

itOpensFrozenSessions(postgresStore(pool));
