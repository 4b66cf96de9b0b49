import { dbosAgent, dbosWorker } from "@agentc/core/dbos";
import { postgresStore } from "@agentc/core/postgres";
import { DBOS } from "@dbos-inc/dbos-sdk";
import pg from "pg";
import { bindAgents } from "../scenarios/bindings.js";
import { ready, settings } from "./ready.js";

const { journalUrl, databaseUrl, release, version = release, executorID = "local" } = settings;

const store = postgresStore(new pg.Pool({ connectionString: databaseUrl }));
const bound = bindAgents(journalUrl, { store });
const worker = dbosWorker(Object.values(bound));

// A host's own workflow, which calls the agent from one of its steps.
const desk = dbosAgent(bound.desk);
const forward = DBOS.registerWorkflow(
  (...args: Parameters<typeof desk.forward>) => DBOS.runStep(() => desk.forward(...args), { name: "ask" }),
  { name: "hostWorkflow" },
);

DBOS.setConfig({
  name: "scenarios",
  systemDatabaseUrl: databaseUrl,
  applicationVersion: version,
  executorID,
  logLevel: "error",
});
await DBOS.launch();
process.once("SIGTERM", async () => {
  await DBOS.shutdown({ workflowCompletionTimeoutMS: 30_000 });
  await worker.close();
  process.exit();
});
await ready({ desk: { ...desk, forward: (...args) => forward(...args) } });
