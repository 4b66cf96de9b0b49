// The agents of the basic samples. Their scripts are in the order in which basic-samples.ts makes its runs.

import { postgresStore } from "@agentc/core/postgres";
import { sqliteStore } from "@agentc/core/sqlite";
import { callStep, finishStep, parallelStep, scriptedModel, spawnStep, textStep } from "@agentc/core/testing";
import pg from "pg";
import { createDesk } from "scenario-agents";
import { ready, settings } from "../../engines/workers/ready.js";

const { file, databaseUrl } = settings;

const consult = (name: string, initialMessage: string) =>
  parallelStep(spawnStep("clerk", { name, initialMessage }), callStep("companion.waitForResult", { name }));
const reasoning = { text: "Export first.", providerMetadata: { anthropic: { signature: "signed" } } };
const pausing = parallelStep(callStep("clerk", { task: "Refund it" }), consult("bo", "Ask how"));

const model = scriptedModel({
  desk: [
    { ...parallelStep(callStep("export"), consult("anna", "Check it")), reasoning },
    finishStep({ notes: "private", answer: "Grüße 👋" }),
    finishStep({ notes: "private", answer: "Second" }),
    pausing,
    pausing,
    callStep("export"),
  ],
  anna: [textStep("Checked")],
  clerk: () => callStep("refund", { amount: 5 }),
  bo: () => callStep("askClarification", { question: "Card or cash?", choices: ["card", "cash"] }),
});

const desk = createDesk({
  store: file ? sqliteStore(file) : postgresStore(new pg.Pool({ connectionString: databaseUrl })),
  models: { main: model },
  functions: {
    export: (_, { sessionId }) =>
      sessionId === "crashed" ? new Promise(() => {}) : { rows: `${"row, ".repeat(10_100)}last row` },
  },
  agents: { clerk: { functions: { refund: () => ({ receipt: "r1" }) } } },
});

await ready({ desk });
