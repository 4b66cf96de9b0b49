import { sqliteStore } from "@agentc/core/sqlite";
import * as generated from "scenario-agents";
import { ready, settings } from "../../engines/workers/ready.js";
import { bindAgents, Journal } from "../bindings.js";

const journal = new Journal(settings.freezing);

await ready({ ...bindAgents(generated, journal, { store: sqliteStore(settings.file) }), journal });
