import { join } from "node:path";
import { freshDatabase } from "../support/postgres.js";
import { tempFolder } from "../support/project.js";
import { nodeProcess } from "./scenarios/process.js";
import { describeScenarios } from "./scenarios/suite.js";

describeScenarios("memory", {
  survives: "nothing",
  open: async (journalUrl) => ({ ...nodeProcess("local.ts", { journalUrl }), startRival: undefined }),
});

describeScenarios("SQLite", {
  survives: "sessions",
  open: async (journalUrl) => nodeProcess("local.ts", { journalUrl, sqlitePath: join(tempFolder(), "sessions.db") }),
});

describeScenarios("Postgres", {
  survives: "sessions",
  open: async (journalUrl) => nodeProcess("local.ts", { journalUrl, databaseUrl: await freshDatabase() }),
});
