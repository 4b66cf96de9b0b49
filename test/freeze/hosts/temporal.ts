import { postgresStore } from "@agentc/core/postgres";
import { temporalAgent, temporalWorker } from "@agentc/core/temporal";
import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import pg from "pg";
import * as generated from "scenario-agents";
import { ready, settings } from "../../engines/workers/ready.js";
import { bindAgents, Journal } from "../bindings.js";

const { databaseUrl, address, taskQueue, freezing, callerOnly } = settings;

const journal = new Journal(freezing);
const { lead, brief } = bindAgents(generated, journal, {
  store: postgresStore(new pg.Pool({ connectionString: databaseUrl })),
});
// The default identity would put this machine's name into each history.
const identity = "sample";
const client = new Client({ connection: await Connection.connect({ address }), identity });

if (!callerOnly) {
  Runtime.install({ logger: new DefaultLogger("ERROR") });
  const connection = await NativeConnection.connect({ address });
  void (await Worker.create({ connection, taskQueue, identity, ...temporalWorker([lead]).options })).run();
}
await ready({ lead: temporalAgent(lead, { client, taskQueue }), brief, journal });
