import { dbosAgent, dbosWorker } from "@agentc/core/dbos";
import { postgresStore } from "@agentc/core/postgres";
import { DBOS, DBOSClient } from "@dbos-inc/dbos-sdk";
import pg from "pg";
import * as generated from "scenario-agents";
import { ready, settings } from "../../engines/workers/ready.js";
import { bindAgents, Journal } from "../bindings.js";

const { databaseUrl: systemDatabaseUrl, applicationVersion, freezing, callerOnly } = settings;

const journal = new Journal(freezing);
const store = postgresStore(new pg.Pool({ connectionString: systemDatabaseUrl }));
const { lead, brief } = bindAgents(generated, journal, { store });

if (!callerOnly) {
  dbosWorker([lead]);
  DBOS.setConfig({ name: "sample", systemDatabaseUrl, applicationVersion, executorID: "local", logLevel: "error" });
  await DBOS.launch();
}
const client = await DBOSClient.create({ systemDatabaseUrl, applicationName: "sample" });
await ready({ lead: dbosAgent(lead, { client }), brief, journal });
