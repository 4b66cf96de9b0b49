// The cost of a flow's step, beside Mastra's, and how it grows with a loop or a fan-out.
import path from "node:path";
import { sqliteStore } from "@agentc/core/sqlite";
import { z } from "zod";
import { compiled } from "./compiled.mjs";
import { machine, median, scratchFolder, target } from "./measure.mjs";

process.env.MASTRA_TELEMETRY_DISABLED = "1";
process.env.MASTRA_AUTO_REFRESH_PROVIDERS = "false";
const { createStep, createWorkflow } = await import("@mastra/core/workflows");

const STEPS_A_SAMPLE = 5000;
const WARM_UPS = 2;
const SAMPLES = 7;
const TEN = Array.from({ length: 10 }, (_, index) => index);

const add = async ({ n }) => ({ n: n + 1 });
const functions = [{ name: "add", description: "Adds one.", signature: "n:number -> n:number" }];
const step = (n, id) => ({ id, function: "add", inputs: { n } });
const flow = (name, input, steps) => ({ name, signature: `${input} -> n:number`, functions, steps });
const { createChain, createLoop, createFan } = await compiled(
  flow("chain", "n:number", [...TEN.map((at) => step(at ? `s${at - 1}.n` : "n", `s${at}`)), { return: { n: "s9.n" } }]),
  flow("loop", "to:number", [
    { max: STEPS_A_SAMPLE, loop: [step("last.n ?? 0", "last"), { break: "last.n == to" }] },
    { return: { n: "last.n" } },
  ]),
  flow("fan", "ns:number[]", [{ id: "all", each: "ns", do: [step("item")] }, { return: { n: "all.length" } }]),
);

const sqlite = sqliteStore(path.join(scratchFolder(), "sessions.db"));
let sessions = 0;

function agentc(create, steps, input, where) {
  const agent = create({ functions: { add }, ...(where === "SQLite" && { store: sqlite }) });
  const options = () => (where === "no session" ? {} : { sessionId: `s${sessions++}` });
  return { steps, run: async () => (await agent.forward(input, options())).n };
}

function mastra() {
  const schemas = { inputSchema: z.object({ n: z.number() }), outputSchema: z.object({ n: z.number() }) };
  const steps = TEN.map((at) => createStep({ id: `s${at}`, ...schemas, execute: ({ inputData }) => add(inputData) }));
  const workflow = steps
    .reduce((chain, next) => chain.then(next), createWorkflow({ id: "chain", ...schemas }))
    .commit();
  return { steps: 10, run: async () => (await (await workflow.createRun()).start({ inputData: { n: 0 } })).result.n };
}

const PLACES = ["no session", "memory store", "SQLite"];
const cases = { "Mastra, 10 in a row": mastra() };
for (const where of PLACES) {
  cases[`${where}, 10 in a row`] = agentc(createChain, 10, { n: 0 }, where);
  cases[`${where}, a loop of 5,000`] = agentc(createLoop, 5000, { to: 5000 }, where);
  cases[`${where}, a fan-out of 10`] = agentc(createFan, 10, { ns: TEN }, where);
  cases[`${where}, a fan-out of 5,000`] = agentc(createFan, 5000, { ns: Array(5000).fill(1) }, where);
}

const samples = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
for (let sample = -WARM_UPS; sample < SAMPLES; sample++) {
  for (const [name, { steps, run }] of Object.entries(cases)) {
    const start = performance.now();
    for (let done = 0; done < STEPS_A_SAMPLE; done += steps) {
      if ((await run()) !== steps) throw new Error(`${name} did not run all of its steps`);
    }
    if (sample >= 0) samples[name].push(((performance.now() - start) * 1000) / STEPS_A_SAMPLE);
  }
}
await sqlite.close();

const micros = (name) => median(samples[name]);
console.log(`${machine()}. Median of ${SAMPLES} samples of ${STEPS_A_SAMPLE} steps, taken in turn.`);
console.table(Object.fromEntries(Object.keys(cases).map((name) => [name, { "µs a step": Math.round(micros(name)) }])));
target("a step, over Mastra's", micros("no session, 10 in a row") / micros("Mastra, 10 in a row"), 0.33);
for (const where of PLACES) {
  const growth = (long, short) => micros(`${where}, ${long}`) / micros(`${where}, ${short}`);
  target(`${where}: a step in a loop of 5,000, over one of 10 in a row`, growth("a loop of 5,000", "10 in a row"), 1.5);
  target(
    `${where}: a step in a fan-out of 5,000, over one of 10`,
    growth("a fan-out of 5,000", "a fan-out of 10"),
    1.5,
  );
}
