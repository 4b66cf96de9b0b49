import { postgresStore } from "@agentc/core/postgres";
import { temporalAgent } from "@agentc/core/temporal";
import { Client, Connection } from "@temporalio/client";
import pg from "pg";
import { bindAgents } from "../scenarios/bindings.js";
import { ready, settings } from "./ready.js";

const { journalUrl, databaseUrl, address, taskQueue } = settings;

const store = postgresStore(new pg.Pool({ connectionString: databaseUrl }));
const agents = Object.entries(bindAgents(journalUrl, { store }));
const options = { client: new Client({ connection: await Connection.connect({ address }) }), taskQueue };

const bind = () => Object.fromEntries(agents.map(([name, agent]) => [name, temporalAgent(agent, options)]));

await ready(bind(), bind);
