// The loop's own cost for a turn, beside the AI SDK's and Ax's, and how it grows with the length of a run.
import path from "node:path";
import { sqliteStore } from "@agentc/core/sqlite";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";
import { DELTAS, DESCRIPTION, instantAgent, instantModel, lookUp, SYSTEM, streamingModel, TOOLS } from "./instant.mjs";
import { axRun } from "./loop-ax.mjs";
import { machine, median, scratchFolder, target } from "./measure.mjs";

const TURNS_A_SAMPLE = 1000;
const WARM_UPS = 3;
const SAMPLES = 9;

const sqlite = sqliteStore(path.join(scratchFolder(), "sessions.db"));
let sessions = 0;

function agentc(turns, { stored = true, store } = {}) {
  const agent = instantAgent(turns, store);
  const run = async () =>
    (await agent.forward({ question: "Why?" }, stored ? { sessionId: `s${sessions++}` } : {})).answer;
  return { turns, run };
}

/** A run that reads every event of a stream, and checks that it has had every delta. */
function streamed(turns, open) {
  const run = async () => {
    let [count, last] = [0, ""];
    for await (const { type, text } of open()) if (type === "text-delta") [count, last] = [count + 1, text];
    return count === turns * DELTAS && last;
  };
  return { turns, run };
}

function agentcStreamed(turns) {
  const agent = instantAgent(turns, undefined, streamingModel(turns));
  return streamed(turns, () => agent.streamingForward({ question: "Why?" }));
}

function aiSdkOptions(turns, model) {
  const inputSchema = z.object({ query: z.string(), count: z.number().int().optional() });
  const tools = Object.fromEntries(
    TOOLS.map((name) => [name, tool({ description: DESCRIPTION, inputSchema, execute: lookUp })]),
  );
  return { model, tools, system: SYSTEM, prompt: "Why?", stopWhen: stepCountIs(turns) };
}

function aiSdk(turns) {
  const options = aiSdkOptions(turns, instantModel(turns));
  return { turns, run: async () => (await generateText(options)).text };
}

function aiSdkStreamed(turns) {
  const options = aiSdkOptions(turns, streamingModel(turns));
  return streamed(turns, () => streamText(options).fullStream);
}

const cases = {
  "AI SDK, 10 turns": aiSdk(10),
  "Ax, 10 turns": { turns: 10, run: axRun(10) },
  "no session, 10 turns": agentc(10, { stored: false }),
  "no session, 1,000 turns": agentc(1000, { stored: false }),
  "AI SDK, streamed": aiSdkStreamed(10),
  "no session, streamed": agentcStreamed(10),
  "memory store, 10 turns": agentc(10),
  "memory store, 1,000 turns": agentc(1000),
  "SQLite, 10 turns": agentc(10, { store: sqlite }),
  "SQLite, 1,000 turns": agentc(1000, { store: sqlite }),
};

const samples = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
for (let sample = -WARM_UPS; sample < SAMPLES; sample++) {
  for (const [name, { turns, run }] of Object.entries(cases)) {
    const start = performance.now();
    for (let done = 0; done < TURNS_A_SAMPLE; done += turns) {
      if ((await run()) !== "done") throw new Error(`${name} did not reach its last turn`);
    }
    if (sample >= 0) samples[name].push(((performance.now() - start) * 1000) / TURNS_A_SAMPLE);
  }
}
await sqlite.close();

const micros = (name) => median(samples[name]);
console.log(`${machine()}. Median of ${SAMPLES} samples of ${TURNS_A_SAMPLE} turns, taken in turn.`);
console.table(Object.fromEntries(Object.keys(cases).map((name) => [name, { "µs a turn": Math.round(micros(name)) }])));
target("a turn, over the AI SDK's", micros("no session, 10 turns") / micros("AI SDK, 10 turns"), 0.2);
target("a turn, over Ax's", micros("no session, 10 turns") / micros("Ax, 10 turns"), 1);
target("a streamed turn, over the AI SDK's", micros("no session, streamed") / micros("AI SDK, streamed"), 0.1);
for (const where of ["no session", "memory store", "SQLite"]) {
  target(
    `${where}: a turn of 1,000, over one of 10`,
    micros(`${where}, 1,000 turns`) / micros(`${where}, 10 turns`),
    1.5,
  );
}
