// Every public method and function, on a small case and on one a hundred times its size. With `POSTGRES_URL`, that store too.
import path from "node:path";
import { createAgent, memoryStore } from "@agentc/core";
import { applyEdits, check, compile, ParseCache, renderDiagnostics, Workspace } from "@agentc/core/compiler";
import { sqliteStore } from "@agentc/core/sqlite";
import { callStep, finishStep, parallelStep, scriptedModel, textStep } from "@agentc/core/testing";
import { isChosen, printHeading, printRow, usesCpu } from "./growth.mjs";
import { machine, median, scratchFolder } from "./measure.mjs";
import { ASK, desk, drain, filled, generated, modelOf, rows, SCOPE } from "./methods-agents.mjs";
import { AGENT_METHODS, CLIENT_METHODS, overMcp, ROUTES, request, STORE_METHODS, served } from "./methods-sessions.mjs";
import { realisticFiles } from "./realistic.mjs";

/** The most that a hundred times the size may cost. Both leave room for the processor's caches and for garbage. */
const [CONSTANT, LINEAR] = [4, 250];
const [MOST_CALLS, BUDGET_MS] = [21, 200];
const linear = { isLinear: true };

function now() {
  if (!usesCpu) return performance.now();
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/**
 * Prints a table of methods. Each is a name, a call, and optionally a `before` whose result the call gets, and `isLinear`
 * if its job grows with the case, or does so in tables whose title it matches. `make` gives a case for each size.
 */
async function table(title, sizes, make, methods) {
  const chosen = methods.filter(([name]) => isChosen(`${title} ${name}`));
  if (chosen.length === 0) return;
  const cases = [];
  for (const size of sizes) cases.push(await make(size));
  printHeading(title, ...sizes.map((size) => size.toLocaleString("en")));
  for (const [name, call, { before, isLinear } = {}] of chosen) {
    const times = cases.map(() => []);
    const start = now();
    // The sizes take turns, so that both run equally warm code.
    for (let calls = 0; calls < MOST_CALLS && (calls < 3 || now() - start < BUDGET_MS); calls++) {
      for (const [index, held] of cases.entries()) {
        const given = await before?.(held);
        const began = now();
        await call(held, given);
        times[index].push(now() - began);
      }
    }
    printRow([name], times.map(median), isLinear === true || isLinear?.test(title) ? LINEAR : CONSTANT);
  }
}

console.log(
  `${machine()}. Median ${usesCpu ? "processor" : "wall"} time of a call in ms, with a model that answers at once.`,
);

for (const [object, methods] of [
  [desk(), AGENT_METHODS],
  [memoryStore(), STORE_METHODS],
]) {
  const names = Object.keys(object).filter((name) => typeof object[name] === "function" && name !== "rankModules");
  const missing = names.filter((name) => !methods.some(([title]) => title.startsWith(`\`${name}\``)));
  if (missing.length > 0) throw new Error(`These are not timed: ${missing.join(", ")}.`);
}

const stores = { memory: memoryStore, SQLite: (size) => sqliteStore(path.join(scratchFolder(), `${size}.db`)) };
if (process.env.POSTGRES_URL) {
  const [{ postgresStore }, { default: pg }] = [await import("@agentc/core/postgres"), await import("pg")];
  stores.Postgres = async (size) => {
    const schema = `bench_${Date.now()}_${size}`;
    const options = `-c search_path=${schema}`;
    const pool = new pg.Pool({ connectionString: process.env.POSTGRES_URL, options, allowExitOnIdle: true });
    await pool.query(`CREATE SCHEMA ${schema}`);
    return postgresStore(pool);
  };
}
for (const [kind, open] of Object.entries(stores)) {
  const made = new Map();
  const make = async (size) => {
    if (!made.has(size)) {
      const store = await open(size);
      const agent = await filled(store, size);
      made.set(size, { store, agent, ...served(agent) });
    }
    return made.get(size);
  };
  const tables = { "The store": STORE_METHODS, "The agent object": AGENT_METHODS };
  if (kind === "memory") Object.assign(tables, { Routes: ROUTES, "The client": CLIENT_METHODS });
  for (const [title, methods] of Object.entries(tables))
    await table(`${title} (${kind}), by sessions and rounds`, [10, 1000], make, methods);
}

const stored = () => ({ ...SCOPE, sessionId: crypto.randomUUID() });
const copier = (found) => generated.createCopier({ models: { main: modelOf(() => ["__finish__", { rows: found }]) } });
const talker = (found) => desk({ reply: () => "A word. ".repeat(found.length * 12) });

await table("By rows of 100 bytes in one value", [200, 20_000], rows, [
  ["`forward`, as the input", (found) => desk().forward({ ...ASK, rows: found }, stored()), linear],
  ["`forward`, as a result", (found) => desk({ found }).forward(ASK, stored()), linear],
  ["`forward`, as the output", (found) => copier(found).forward(ASK, stored()), linear],
  ["`streamingForward`, as the output", (found) => drain(copier(found).streamingForward(ASK, stored())), linear],
  ["`streamingForward`, as text", (found) => drain(talker(found).streamingForward(ASK, stored())), linear],
  ["The client's `forward`, as the input", (found) => served(desk()).client.forward({ ...ASK, rows: found }), linear],
  [
    "The client's `streamingForward`, as the output",
    (found) => drain(served(copier(found)).client.streamingForward(ASK)),
    linear,
  ],
  [
    "The client's `streamingForward`, as text",
    (found) => drain(served(talker(found)).client.streamingForward(ASK)),
    linear,
  ],
]);

/** Runs `agent` in the session `id`, for the methods that then read it. */
async function ran(agent, input) {
  await agent.forward(input, { ...SCOPE, sessionId: "id" });
  return agent;
}
function looping(count) {
  let turns = 0;
  const reply = () => (++turns < count ? ["lookUp", { query: `q${turns}` }] : "Done.");
  return desk({ reply, limits: { modelCalls: count }, contextWindow: 10_000_000 });
}
const batch = () => generated.createBatch({ functions: { lookUp: () => ({ rows: [] }) } });
const queries = (count) => ({ queries: Array.from({ length: count }, String) });
const afterTurns = { ...linear, before: (count) => ran(looping(count), ASK) };
async function scripted(count) {
  const steps = Array.from({ length: count - 1 }, (_, n) =>
    parallelStep(textStep("Looking."), callStep("lookUp", { query: `q${n}` })),
  );
  const main = scriptedModel({ desk: [...steps, finishStep({ answer: "Done." })] });
  await desk({ models: { main }, limits: { modelCalls: count }, contextWindow: 10_000_000 }).forward(ASK);
  main.unusedSteps();
  main.assertDone();
}
async function diary(count) {
  const agent = generated.createDiary({ models: { main: modelOf(() => "Noted. ".repeat(100)) }, contextWindow: 8000 });
  for (let n = 0; n < count; n++) await agent.forward(ASK, { sessionId: "id" });
}

await table("By turns, steps, rounds or runs", [10, 1000], (count) => count, [
  ["`forward` of as many turns", (count) => ran(looping(count), ASK), linear],
  ["`getSession` after them", (_count, agent) => agent.getSession("id", SCOPE), afterTurns],
  ["`watch` after them", (_count, agent) => drain(agent.watch("id", SCOPE)), afterTurns],
  ["`GET /chat/:id` after them", (_count, agent) => request(served(agent), "GET", "/agents/desk/chat/id"), afterTurns],
  ["`scriptedModel` and its steps, for as many turns", scripted, linear],
  ["`forward` of a flow of as many steps", (count) => ran(batch(), queries(count)), linear],
  ["As many rounds of one session, with compaction", diary, linear],
  [
    "As many `forward`s at once",
    (count, agent) => Promise.all(Array.from({ length: count }, () => agent.forward(ASK, stored()))),
    { ...linear, before: () => desk() },
  ],
  [
    "`deleteSessions` of as many (SQLite)",
    (_count, agent) => agent.deleteSessions({ ...SCOPE, before: Date.now() + 1000 }),
    {
      ...linear,
      async before(count) {
        const agent = desk({ store: sqliteStore(":memory:") });
        await Promise.all(Array.from({ length: count }, () => agent.forward(ASK, stored())));
        return agent;
      },
    },
  ],
]);

function withTools(count) {
  const area = Object.fromEntries(Array.from({ length: 10 }, (_, n) => [`tool${n}`, () => ({ text: "Found." })]));
  const functions = Object.fromEntries(Array.from({ length: count / 10 }, (_, n) => [`area${n}`, area]));
  const turns = [
    ["discover", { query: "latest record" }],
    ["invoke", { function: "area1.tool1", arguments: { id: "1" } }],
    "Done.",
  ];
  const main = modelOf((prompt) => turns[prompt.filter(({ role }) => role === "tool").length]);
  const create = () => generated[`createTools${count}`]({ models: { main }, functions });
  return { create, agent: create() };
}

await table("By tools", [20, 2000], withTools, [
  ["A factory, and its first `forward`", ({ create }) => create().forward(ASK), linear],
  ["`forward`, which discovers and invokes", ({ agent }) => agent.forward(ASK), linear],
  ["`rankModules`", ({ agent }) => agent.rankModules("quote the policy for a refund"), linear],
]);

function withAgents(count) {
  const models = { main: modelOf(() => "Noted.") };
  const agents = Array.from({ length: count }, (_, n) =>
    createAgent({ ...generated.diaryDefinition, name: `diary${n}` }, { models }),
  );
  return { agents, ...served(...agents) };
}

await table("By agents served", [10, 1000], withAgents, [
  ["`createHandler`", ({ agents }) => served(...agents), linear],
  ["`GET /openapi.json`", (held) => request(held, "GET", "/openapi.json"), linear],
  ["`POST /runs`", ({ client }) => client.forward(ASK)],
  ["MCP `tools/list`", overMcp("tools/list", {}), linear],
  ["MCP `tools/call`", overMcp("tools/call", { name: "diary0", arguments: ASK })],
]);

const FILE = "agents/billing/lead.yaml";
function project(count) {
  const [files, cache] = [realisticFiles(count), new ParseCache()];
  const workspace = new Workspace(files);
  if (workspace.emit().size === 0) throw new Error(renderDiagnostics(workspace.diagnostics()));
  const misspelt = Object.entries(files).map(([file, text]) => [file, text.replace("maxTurns", "maxTurn")]);
  return { files, cache, workspace, mistakes: check(Object.fromEntries(misspelt)).diagnostics };
}
let edits = 0;
const edit = ({ files, workspace }) =>
  workspace.update(FILE, files[FILE].replace("You work", `Edit ${edits++}. You work`));
const afterEdit = { ...linear, before: edit };
const fixes = (count) =>
  Array.from({ length: count }, (_, n) => ({ line: n + 1, column: 1, endLine: n + 1, endColumn: 2, text: "b" }));

await table("The compiler, by agents", [10, 1000], project, [
  ["`check`", ({ files }) => check(files), linear],
  ["`compile`, with a warm `ParseCache`", ({ files, cache }) => compile(files, { cache }), linear],
  ["`renderDiagnostics`", ({ mistakes }) => renderDiagnostics(mistakes), linear],
  [
    "`applyEdits`, ten for each agent",
    ({ mistakes }) => applyEdits("a\n".repeat(mistakes.length * 100), fixes(mistakes.length * 100)),
    linear,
  ],
  ["`Workspace.update`", edit],
  ["`diagnostics` after an edit", ({ workspace }) => workspace.diagnostics(FILE), afterEdit],
  ["`emit` after an edit", ({ workspace }) => workspace.emit(), afterEdit],
  ["`revert`, and then `project`", ({ workspace }) => [workspace.revert(FILE), workspace.project], afterEdit],
  ["`refresh`, and then `model`", ({ workspace }) => [workspace.refresh(), workspace.model], linear],
  ["`diagnosticsByFile`", ({ workspace }) => workspace.diagnosticsByFile()],
  ["`source` and `document`", ({ workspace }) => [workspace.source(FILE), workspace.document("agent", FILE)]],
]);
