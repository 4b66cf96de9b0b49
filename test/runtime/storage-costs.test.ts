import { memoryStore } from "@agentc/core";
import { sqliteStore } from "@agentc/core/sqlite";
import { describeStorageCosts } from "../support/storage-costs.js";

describeStorageCosts("the memory store", memoryStore);
describeStorageCosts("SQLite", () => sqliteStore(":memory:"), 100);
