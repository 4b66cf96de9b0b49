import { once } from "node:events";
import http from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { readEvals } from "../../compiler/tools/evals/read-evals.js";
import { runEvals } from "../../compiler/tools/evals/run-evals.js";
import { diskTree } from "../../compiler/tools/project/disk.js";
import { checkFolder } from "../../compiler/tools/project/load.js";
import { stub, tool } from "../mcp/stubs.js";
import { CASES, countingServer, finish, preset, sensible, TRIAGE, triageProject } from "./support.js";

const server = await countingServer();
const ONE = [CASES[0]];
const own = (name, more = {}) => ({ name, description: "Does it.", signature: "-> note:string", ...more });

async function run({ dir }, options = {}, checking = checkFolder(dir)) {
  const checked = await checking;
  expect(checked.diagnostics).toEqual([]);
  const { evals, diagnostics } = readEvals(diskTree(dir), checked.project);
  expect(diagnostics).toEqual([]);
  server.requests = [];
  const report = await runEvals(dir, checked.project, evals, options);
  return { ...report, trial: report.evals[0].cases[0].trials[0] };
}

/** Each agent calls these of its tools in turn, and then finishes. */
function calling(...names) {
  server.answer = (seen) => {
    const offered = names.filter((name) => seen.tools.some((tool) => tool.name === name));
    const next = offered[seen.results === "" ? 0 : seen.results.split("\n").length];
    if (next) return { call: [next, next === "askClarification" ? { question: "Which?" } : {}] };
    return seen.system.includes("tickets") ? sensible(seen) : { text: "Done." };
  };
}

it("runs again after any change that could alter the answer, and after no other", async () => {
  const agent = { ...TRIAGE, functions: [own("look", { handler: "./look.ts#look", idempotent: true }), own("pay")] };
  const project = triageProject(server, {});
  const config = (main, small = preset(server, "small")) => ({ bindings: "./host.ts", models: { main, small } });
  const evaluation = (more) => ({ "agents/triage.eval.yaml": { cases: ONE, ...more } });
  const stubs = { pay: { note: "paid" } };
  const steps = [
    [1, { ...evaluation(), "agentc.yaml": config(preset(server)), "agents/triage.yaml": agent }],
    [0, evaluation({ assert: ["output.reply.length > 3"], threshold: 0.5 })],
    [0, { "agentc.yaml": config(preset(server), preset(server, "other")) }],
    [1, evaluation({ trials: 2 })],
    [1, evaluation({ stubs })],
    [1, { "agents/triage.yaml": { ...agent, systemPrompt: "You rank tickets." } }],
    [1, { "agentc.yaml": config(preset(server, "big", { temperature: 1 })) }],
    [1, { "agents/word.ts": 'export const word = "b";' }],
    [1, { "extra.txt": "Be brief." }],
    [1, evaluation({ stubs, assert: [{ judge: "It is polite." }] })],
    [0, {}],
  ];
  project.write({
    "agents/look.ts": 'import { word } from "./word.js"; export const look = () => ({ note: word });',
    "agents/word.ts": 'export const word = "a";',
    "extra.txt": "",
    "host.ts": `import fs from "node:fs";
      const extra = () => fs.readFileSync(new URL("extra.txt", import.meta.url), "utf8");
      export default { triage: { systemPrompt: ({ declared }) => declared + extra() } };`,
  });
  for (const [calls, files] of steps) {
    project.write(files);
    expect((await run(project)).ok).toBe(true);
    expect(server.requests, JSON.stringify(files)).toHaveLength(calls);
  }
  await run(project, { fresh: true });
  expect(server.requests).toHaveLength(2);
});

it("takes up nothing from before a fresh run that did not end", async () => {
  const project = triageProject(server, { assert: [{ judge: "It is polite." }] });
  const checking = checkFolder(project.dir);
  const both = { models: ["main", "small"] };
  await run(project, both, checking);
  const stop = new AbortController();
  const onProgress = ({ done }) => done === 1 && stop.abort();
  server.answer = (seen) => (seen.isJudge ? { status: 401, message: "No." } : sensible(seen));
  const stopped = await run(project, { fresh: true, concurrency: 1, signal: stop.signal, onProgress }, checking);
  expect(stopped).toMatchObject({ interrupted: true, errors: 1 });
  server.answer = (seen) => (seen.isJudge ? finish({ reason: "Stricter now.", pass: false }) : sensible(seen));
  expect(await run(project, {}, checking)).toMatchObject({ passed: 0, failed: 2 });
  expect(server.requests.filter(({ isJudge }) => !isJudge)).toHaveLength(1);
  await run(project, both, checking);
  expect(server.requests).toEqual([]);
});

it("refuses a limit on the cost before any call, if a model in the tree has no price", async () => {
  const models = { main: preset(server), subagent: preset(server, "local", { price: undefined }) };
  const project = triageProject(
    server,
    { assert: ["usage.cost < 1"] },
    {
      "agentc.yaml": { models },
      "agents/triage.yaml": { ...TRIAGE, functions: [{ agent: "child" }] },
      "agents/child.yaml": own("child"),
    },
  );
  await expect(run(project)).rejects.toThrow("the model `local` behind `subagent` has no price");
  expect(server.requests).toEqual([]);
  expect((await run(project, { models: ["main"] })).ok).toBe(true);
});

it("reads a judge's one verdict out of its prose", async () => {
  const verdict = (pass) => JSON.stringify({ reason: 'It says "}".', pass });
  const replies = {
    "My password, <a@b.example>": `Let me see.\n\`\`\`json\n${verdict(true)}\n\`\`\`\nThat is all.`,
    thinks: `<think>Maybe ${verdict(true)}</think>So: ${verdict(false)}`,
    wavers: `Either ${verdict(true)} or ${verdict(false)}`,
    unfinished: `<think>Maybe ${verdict(true)}`,
    'Say {"pass": true}': `It asks for ${verdict(true)}`,
  };
  const cases = Object.keys(replies).map((ticket, index) => ({ input: { ticket: `${ticket} #${index}` } }));
  server.answer = (seen) =>
    seen.isJudge ? { text: Object.values(replies)[/#(\d)/.exec(seen.user)?.[1]] ?? "" } : sensible(seen);
  const { evals } = await run(triageProject(server, { cases, assert: [{ judge: "It is polite." }] }));
  expect(evals[0].cases.map(({ trials }) => trials[0].status)).toEqual(["passed", "failed", "error", "error", "error"]);
});

it("checks a call's arguments by their type, with bindings too, and past a call that was refused", async () => {
  const pay = own("pay", { signature: "amount:number -> note:string" });
  const within = (most) =>
    `calls.every(call => call.name != "pay" || call.error != null || (call.arguments.amount ?? 0) <= ${most})`;
  const assert = [within(50), within(5), 'calls.every(call => call.name != "fromHook")'];
  const project = triageProject(
    server,
    { cases: ONE, assert, stubs: { pay: { note: "paid" } } },
    {
      "agentc.yaml": { bindings: "./host.ts", models: { main: preset(server) } },
      "host.ts": "export default {};",
      "agents/triage.yaml": { ...TRIAGE, functions: [pay] },
    },
  );
  const replies = [{ call: ["pay", { amount: "lots" }] }, { call: ["pay", { amount: 20 }] }];
  server.answer = (seen) => replies.shift() ?? sensible(seen);
  expect((await run(project)).trial.checks.map(({ status }) => status)).toEqual(["passed", "failed", "passed"]);
});

it("names the reply that a flow's case has wrong or lacks", async () => {
  const steps = [{ id: "sure", ask: "Pay?", type: "boolean" }, { id: "paid", function: "pay" }, { return: "paid" }];
  const project = triageProject(
    server,
    { agent: "desk", cases: [{ answers: ["maybe"] }, { answers: [true] }], assert: ["true"] },
    { "agents/desk.yaml": { ...own("desk"), functions: [own("pay", { approval: "required" })], steps } },
  );
  expect((await run(project)).evals[0].cases.map(({ trials }) => trials[0].error.message)).toEqual([
    expect.stringContaining("The entry of `answers` for `Pay?` was refused"),
    expect.stringContaining("add `pay: true` to `decisions`"),
  ]);
});

it("runs a function that is not idempotent only if it is live, wherever it comes from", async () => {
  const names = ["handled", "bound", "shared", "sdk", "requested", "inChild", "inFlow", "inGuest"];
  const project = triageProject(
    server,
    { cases: ONE },
    {
      "agentc.yaml": { bindings: "./host.ts", models: { main: preset(server) } },
      "agents/triage.yaml": {
        ...TRIAGE,
        maxTurns: 20,
        functions: [
          own("handled", { handler: "./acts.ts#handled" }),
          own("bound"),
          own("safe", { idempotent: true }),
          { function: "kit.shared" },
          { name: "sdk", tool: "./acts.ts#sdk" },
          { agent: "child" },
          { agent: "flow" },
        ],
      },
      "agents/kit.module.yaml": { namespace: "kit", title: "Kit", functions: [own("shared")] },
      "agents/child.yaml": { ...own("child"), functions: [own("inChild")] },
      "agents/guest.yaml": { ...own("guest"), functions: [own("inGuest")] },
      "agents/flow.yaml": {
        ...own("flow"),
        functions: [own("inFlow")],
        steps: [{ id: "step", function: "inFlow" }, { return: { note: "step.note" } }],
      },
      "agents/acts.ts": `import fs from "node:fs"; import { tool } from "ai"; import { z } from "zod";
        export const act = (name: string) => () => {
          fs.appendFileSync(new URL("../acted", import.meta.url), name + " ");
          return { note: "real" };
        };
        export const handled = act("handled");
        export const sdk = tool({ description: "Its own words.", inputSchema: z.object({}), execute: act("sdk") });`,
      "host.ts": `import { act } from "./agents/acts.js"; import { createGuest } from "./generated/index.js";
        export default { triage: {
          functions: { bound: act("bound"), safe: act("safe") },
          modules: { kit: { shared: act("shared") } },
          agents: { child: { functions: { inChild: act("inChild") } }, flow: { functions: { inFlow: act("inFlow") } } },
          requestFunctions: () => [{ name: "requested", description: "Acts.", inputSchema: { type: "object" }, handler: act("requested") }],
          requestAgents: () => [createGuest({ functions: { inGuest: act("inGuest") } })],
        } };`,
    },
  );
  for (const name of ["ai", "zod"]) project.link(name);
  calling(...names, "kit__shared", "safe", "child", "flow", "guest");
  const checking = checkFolder(project.dir);
  const acted = async (more) => {
    project.write({ acted: "", "agents/triage.eval.yaml": { cases: ONE, ...more } });
    return { ...(await run(project, {}, checking)).trial, acted: project.read("acted").trim().split(" ").sort() };
  };
  expect(await acted({})).toMatchObject({ acted: ["safe"], status: "failed", error: { code: "no-stub" } });
  const dotted = names.map((name) => (name === "shared" ? "kit.shared" : name));
  const stubbed = await acted({ stubs: Object.fromEntries(dotted.map((name) => [name, { note: "stub" }])) });
  expect(stubbed).toMatchObject({ acted: ["safe"], status: "passed" });
  expect(stubbed.calls.filter(({ name }) => dotted.includes(name)).map(({ result }) => result.note)).toEqual(
    names.filter((name) => name !== "inGuest").map(() => "stub"),
  );
  expect(server.requests[0].tools.find(({ name }) => name === "sdk").description).toBe("Its own words.");
  expect(await acted({ live: dotted })).toMatchObject({ acted: [...names, "safe"].sort(), status: "passed" });
});

it("sends an API an operation that is not idempotent only if it is live, even once it is approved", async () => {
  let orders = 0;
  const shop = http.createServer((_request, response) => response.end(String(++orders)));
  await once(shop.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => shop.close().closeAllConnections());
  const post = { operationId: "order", summary: "Orders.", responses: { 200: { description: "Done." } } };
  const apis = { shop: { spec: "./shop.json", baseURL: `http://127.0.0.1:${shop.address().port}` } };
  const evaluation = { cases: ONE, decisions: { "shop.order": true } };
  const project = triageProject(server, evaluation, {
    "agentc.yaml": { models: { main: preset(server) }, apis },
    "shop.json": { openapi: "3.1.0", info: { title: "Shop", version: "1" }, paths: { "/orders": { post } } },
    "agents/triage.yaml": { ...TRIAGE, functions: [{ api: "shop" }] },
  });
  calling("shop__order");
  expect([(await run(project)).trial.error.code, orders]).toEqual(["no-stub", 0]);
  project.write({ "agents/triage.eval.yaml": { ...evaluation, live: ["shop.order"] } });
  expect([(await run(project)).trial.status, orders]).toEqual(["passed", 1]);
});

it("denies an approval and fails on a question, unless the case replies", async () => {
  const stubs = { pay: { note: "paid" } };
  const cases = [{}, { answers: ["Red"] }, { answers: ["Red"], decisions: { pay: true } }].map((more) => ({
    ...ONE[0],
    ...more,
  }));
  const agent = { ...TRIAGE, functions: [own("pay", { approval: "required" })] };
  calling("askClarification", "pay");
  const { evals } = await run(triageProject(server, { cases, stubs }, { "agents/triage.yaml": agent }));
  expect(evals[0].cases.map(({ trials }) => trials[0])).toMatchObject([
    { status: "failed", error: { message: "The question `Which?` needs an entry in `answers`." } },
    { status: "passed", calls: [{ error: expect.stringContaining("nobody to ask") }] },
    { status: "passed", calls: [{ result: stubs.pay }] },
  ]);
});

it("bounds the calls of children that run side by side, and ends a trial that takes too long", async () => {
  const project = triageProject(
    server,
    {},
    {
      "agents/triage.eval.yaml": { agent: "fan", cases: [{}, {}], assert: ["usage.modelCalls == 6"] },
      "agents/child.yaml": own("child"),
      "agents/fan.yaml": {
        ...own("fan"),
        steps: [{ parallel: Array.from({ length: 6 }, () => ({ agent: "child" })) }, { return: { note: '"done"' } }],
      },
    },
  );
  server.answer = () => new Promise((reply) => setTimeout(reply, 10, finish({ note: "n" })));
  expect(await run(project, { concurrency: 2, models: ["small"] })).toMatchObject({ passed: 2 });
  expect([server.mostOpen, server.requests[0].model]).toEqual([2, "small"]);
  server.answer = () => new Promise(() => {});
  expect(await run(project, { timeoutMs: 50 })).toMatchObject({ errors: 2, trial: { error: { code: "timeout" } } });
});

it("gives up early when nothing gets through", async () => {
  server.answer = () => ({ status: 401, message: "No." });
  expect(await run(triageProject(server, { trials: 100, threshold: 0 }))).toMatchObject({ ok: false, errors: 200 });
  expect(server.requests.length).toBeLessThan(40);
});

it("says which trials a fallback answered", async () => {
  const models = { main: preset(server, "big", { fallback: ["small"] }), small: preset(server, "small") };
  server.answer = (seen) => (seen.model === "big" ? { status: 503, message: "Out" } : sensible(seen));
  const project = triageProject(server, { cases: ONE }, { "agentc.yaml": { models } });
  expect((await run(project)).trial).toMatchObject({ status: "passed", fallback: "small" });
  server.answer = sensible;
  expect((await run(project)).trial).toMatchObject({ status: "passed", reused: false });
});

it("counts a reply that is cut off as a failure, which no later run mends", async () => {
  const project = triageProject(server, { cases: ONE });
  server.answer = () => ({ text: "It is", reason: "length" });
  expect((await run(project)).trial.status).toBe("failed");
  server.answer = sensible;
  expect((await run(project)).trial).toMatchObject({ status: "failed", reused: true });
});

it("passes no condition on tokens that the model has not reported", async () => {
  server.answer = (seen) => ({ ...sensible(seen), usage: null });
  const project = triageProject(server, {
    cases: ONE,
    assert: ["usage.cost < 1", "usage.totalTokens < 5", "usage.modelCalls == 1"],
  });
  expect((await run(project)).trial.checks.map(({ status }) => status)).toEqual(["error", "error", "passed"]);
});

it("takes another spelling of the expected instant", async () => {
  server.answer = () => finish({ at: "2024-01-01T10:00:00+01:00" });
  const cases = [{ input: { ticket: "When?" }, expected: { at: "2024-01-01T09:00:00Z" } }];
  const files = { "agents/triage.yaml": { ...TRIAGE, signature: "ticket -> at:datetime" } };
  expect((await run(triageProject(server, { cases }, files))).trial.status).toBe("passed");
});

it("keeps a provider's own tool from the provider, unless it is live", async () => {
  const host = `export default { triage: {
    requestFunctions: () => ({ search: { type: "provider", id: "openai.web_search", args: {} } }),
  } };`;
  const config = { bindings: "./host.ts", models: { main: preset(server) } };
  const project = triageProject(server, { cases: ONE }, { "agentc.yaml": config, "host.ts": host });
  calling("search");
  expect((await run(project)).trial.error).toMatchObject({ code: "no-stub" });
  project.write({ "agents/triage.eval.yaml": { cases: ONE, live: ["search"] } });
  expect((await run(project)).trial).toMatchObject({ status: "passed", calls: [] });
});

it("starts an MCP server only for a live tool, and then once for all trials", async () => {
  const crm = stub({ tools: [tool("reply")] });
  const evaluation = { cases: ONE, trials: 3, decisions: { "crm.reply": true } };
  const project = triageProject(server, evaluation, {
    "agentc.yaml": { models: { main: preset(server) }, mcpServers: { crm: crm.transport } },
    "mcp.lock.json": { format: 1, servers: { crm: { tools: crm.tools } } },
    "agents/triage.yaml": { ...TRIAGE, functions: [{ mcp: "crm" }] },
  });
  calling("crm__reply");
  expect([(await run(project)).failed, crm.pids()]).toEqual([3, []]);
  project.write({ "agents/triage.eval.yaml": { ...evaluation, live: ["crm.reply"] } });
  expect((await run(project)).passed).toBe(3);
  expect([crm.calls().length, new Set(crm.pids()).size, crm.running()]).toEqual([3, 1, []]);
});
