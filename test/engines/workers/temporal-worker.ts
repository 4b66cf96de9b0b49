import { postgresStore } from "@agentc/core/postgres";
import { temporalWorker } from "@agentc/core/temporal";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import pg from "pg";
import { bindAgents } from "../scenarios/bindings.js";
import { ready, settings } from "./ready.js";

const { journalUrl, databaseUrl, address, taskQueue, without, workflowsPath } = settings;

Runtime.install({ logger: new DefaultLogger("ERROR") });
const store = postgresStore(new pg.Pool({ connectionString: databaseUrl }));
const bound = Object.values(bindAgents(journalUrl, { store }));
const agents = temporalWorker(
  bound.filter(({ definition }) => definition.name !== without),
  { rolloutMs: 2_000 },
);
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  ...agents.options,
  ...(workflowsPath && { workflowsPath }),
});

await Promise.all([worker.run(), ready()]);
await agents.close();
process.exit();
