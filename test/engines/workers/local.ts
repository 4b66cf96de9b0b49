import { memoryStore } from "@agentc/core";
import { postgresStore } from "@agentc/core/postgres";
import { sqliteStore } from "@agentc/core/sqlite";
import pg from "pg";
import { bindAgents } from "../scenarios/bindings.js";
import { ready, settings } from "./ready.js";

const { journalUrl, sqlitePath, databaseUrl } = settings;

const store = sqlitePath
  ? sqliteStore(sqlitePath)
  : databaseUrl
    ? postgresStore(new pg.Pool({ connectionString: databaseUrl }))
    : memoryStore();
const bind = () => bindAgents(journalUrl, { store, leaseMs: 3000 });

await ready(bind(), bind);
