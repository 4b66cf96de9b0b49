import { dbosAgent } from "@agentc/core/dbos";
import { postgresStore } from "@agentc/core/postgres";
import { DBOSClient } from "@dbos-inc/dbos-sdk";
import pg from "pg";
import { bindAgents } from "../scenarios/bindings.js";
import { ready, settings } from "./ready.js";

const { journalUrl, databaseUrl } = settings;

const store = postgresStore(new pg.Pool({ connectionString: databaseUrl }));
const agents = Object.entries(bindAgents(journalUrl, { store }));
const client = await DBOSClient.create({ systemDatabaseUrl: databaseUrl, applicationName: "scenarios" });

const bind = () => Object.fromEntries(agents.map(([name, agent]) => [name, dbosAgent(agent, { client })]));

await ready(bind(), bind);
