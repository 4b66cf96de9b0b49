// How the time of a stored run grows with its children, its calls and its earlier rounds.
import path from "node:path";
import { memoryStore } from "@agentc/core";
import { sqliteStore } from "@agentc/core/sqlite";
import { compiled } from "./compiled.mjs";
import { machine, median, scratchFolder, target } from "./measure.mjs";

const SAMPLES = 5;
const CALLS_A_REPLY = 200;

const { createDesk } = await compiled(
  {
    name: "desk",
    signature: "question -> answer",
    historyRounds: 3,
    maxTurns: 100,
    functions: [{ name: "fetch", description: "Fetches.", signature: "task -> text" }, { agent: "clerk" }],
    persistentAgents: [{ agent: "clerk", mode: "blocking" }],
  },
  { name: "clerk", description: "Helps.", signature: "task -> result" },
);

const KINDS = {
  calls: ["fetch", '{"task":"t"}'],
  "inline children": ["clerk", '{"task":"t"}'],
  "persistent children": ["companion__spawnAgent", '{"agent":"clerk","initialMessage":"t"}'],
};

/** Resolves its callers in separate turns of the event loop, so that each has a commit of its own. */
let line = Promise.resolve();
function turn() {
  line = line.then(() => new Promise(setImmediate));
  return line;
}

function modelOf(reply) {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const doGenerate = async () => ({ content: await reply(), finishReason: { unified: "stop" }, usage });
  return { specificationVersion: "v3", provider: "instant", modelId: "instant", doGenerate };
}

function desk(store, [toolName, input], count) {
  const text = [{ type: "text", text: "done" }];
  let made = 0;
  const main = modelOf(() => {
    const length = Math.min(CALLS_A_REPLY, count - made);
    const calls = Array.from({ length }, () => ({ type: "tool-call", toolCallId: `c${made++}`, toolName, input }));
    return length > 0 ? calls : text;
  });
  return createDesk({
    store,
    models: { main, subagent: modelOf(() => turn().then(() => text)) },
    functions: { fetch: () => turn().then(() => ({ text: "t" })) },
    limits: { children: count, modelCalls: 2 * count + 100 },
  });
}

let sessions = 0;
async function timed(run) {
  const samples = [];
  for (let sample = -1; sample < SAMPLES; sample++) {
    const start = performance.now();
    await run();
    if (sample >= 0) samples.push(performance.now() - start);
  }
  return median(samples);
}

console.log(`${machine()}. Median of ${SAMPLES} runs.`);
const sqlite = sqliteStore(path.join(scratchFolder(), "sessions.db"));
const table = {};
const ratios = [];
for (const [kind, call] of Object.entries(KINDS)) {
  const few = kind === "calls" ? 1000 : 200;
  const times = [];
  for (const count of [few, 8 * few]) {
    times.push(
      await timed(() => desk(memoryStore(), call, count).forward({ question: "q" }, { sessionId: `s${sessions++}` })),
    );
    table[`${count} ${kind}, in memory`] = { ms: Math.round(times.at(-1)) };
  }
  ratios.push([`eight times the ${kind}`, times[1] / times[0], 12]);
}

const round = () => desk(sqlite, KINDS["inline children"], 1).forward({ question: "q" }, { sessionId: "long" });
const times = [];
for (const [rounds, more] of [
  [10, 10],
  [1000, 990 - SAMPLES],
]) {
  for (let done = 0; done < more; done++) await round();
  times.push(await timed(round));
  table[`a round after ${rounds}, on SQLite`] = { ms: Number(times.at(-1).toFixed(1)) };
}
ratios.push(["a round after 1,000, over one after 10", times[1] / times[0], 2]);
sqlite.close();

console.table(table);
for (const ratio of ratios) target(...ratio);
