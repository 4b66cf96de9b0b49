import { postgresStore } from "@agentc/core/postgres";
import { sqliteStore } from "@agentc/core/sqlite";
import pg from "pg";
import { bindAgents } from "../scenarios/bindings.js";
import { ready, settings } from "./ready.js";

const { journalUrl, sqlitePath, databaseUrl } = settings;

const stored = {
  ...(sqlitePath && { store: sqliteStore(sqlitePath) }),
  ...(databaseUrl && { store: postgresStore(new pg.Pool({ connectionString: databaseUrl })) }),
};

await ready(bindAgents(journalUrl, { ...stored, leaseMs: 3000 }));
