import { sqliteStore } from "@agentc/core/sqlite";

export const store = sqliteStore(process.env.SESSIONS_DB ?? "sessions.db");
