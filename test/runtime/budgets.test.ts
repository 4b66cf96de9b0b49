import { memoryStore } from "@agentc/core";
import { createHandler } from "@agentc/core/serve";
import { callStep, scriptedModel, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { documentChecker } from "../serve/documents.js";
import { caller, STREAM } from "../serve/support.js";
import { loadAgents } from "../support/project.js";
import { eventLog, failsWith, gate, held, pauseOf, processView } from "../support/runs.js";

const preset = (model, more) => ({ provider: "openai-compatible", model, baseURL: "/unused", ...more });
const { createLead, createChain, createLoose, createCareful } = await loadAgents({
  "agentc.yaml": {
    models: {
      main: preset("large", { price: { input: 100, output: 1000 } }),
      subagent: preset("small", { price: { input: 10, output: 100 } }),
      backed: preset("large", { price: { input: 1, output: 1 }, fallback: ["free"] }),
      free: preset("unpriced"),
    },
  },
  "agents/lead.yaml": {
    name: "lead",
    signature: "question -> reply",
    functions: [
      { name: "look", description: "Looks.", signature: "-> text:string" },
      { name: "pay", description: "Pays.", signature: "-> text:string", approval: "required" },
      { agent: "clerk" },
    ],
    persistentAgents: [{ agent: "clerk", mode: "blocking" }],
  },
  "agents/clerk.yaml": { name: "clerk", description: "Files.", signature: "task -> done:string" },
  "agents/loose.yaml": { name: "loose", model: "backed", signature: "question -> reply" },
  "agents/careful.yaml": {
    name: "careful",
    signature: "task -> done:string",
    steps: [
      { agent: "clerk" },
      { agent: "clerk", retries: 2, onError: [{ return: { done: "error.code" } }] },
      { return: { done: "task" } },
    ],
  },
  "agents/chain.yaml": {
    name: "chain",
    signature: "task -> done:string",
    steps: [
      { id: "one", agent: "clerk", inputs: { task: "task" } },
      { id: "two", agent: "clerk", inputs: { task: "one.done" } },
      { return: { done: "two.done" } },
    ],
  },
});

/** Every reply takes 1,100 tokens, which cost 0.2 on `large` and 0.02 on `small`. */
const billed = (step) => ({ ...step, usage: { inputTokens: 1000, outputTokens: 100 } });
const modelOf = (modelId, scripts) => ({ ...scriptedModel(scripts), provider: "test", modelId });
const [look, pay, delegate, done] = [
  callStep("look", {}),
  callStep("pay", {}),
  callStep("clerk", { task: "File." }),
  textStep("Done."),
].map(billed);
const ask = { question: "Why?" };
const [said, stop] = [{ type: "text", text: "No." }, { unified: "stop" }];

function lead(steps, options = {}) {
  const models = { main: modelOf("large", { lead: steps }), subagent: modelOf("small", { clerk: () => done }) };
  const functions = { look: vi.fn(() => ({ text: "Found." })), pay: () => ({ text: "Paid." }) };
  return { agent: createLead({ models, functions, ...options }), models, functions };
}

describe("usage", () => {
  it("has the cost of a round, a child and the session, by agent and by model", async () => {
    const { agent } = lead([delegate, done, done]);
    const log = eventLog();
    for (const _ of [1, 2]) await agent.forward(ask, { sessionId: "s", ...log });
    const [large, small] = [
      { modelCalls: 2, cost: 0.4 },
      { modelCalls: 1, cost: 0.02 },
    ];
    const first = { cost: 0.42, byAgent: { lead: large, clerk: small }, byModel: { large, small } };
    expect(log.of("finish").map(({ usage }) => usage)).toMatchObject([first, { cost: 0.2 }]);
    expect(log.of("child-finish")[0].usage).toMatchObject({ cost: 0.02, byModel: { small } });
    const { usage, rounds } = await agent.getSession("s");
    expect(usage).toMatchObject({ cost: 0.62, byModel: { large: { cost: 0.6 }, small } });
    expect(rounds[0]).toMatchObject({ usage: first, turns: [{ usage: { cost: 0.2 } }, { usage: { cost: 0.2 } }] });
    expect(rounds[0].calls[0].children[0].usage).toMatchObject({ cost: 0.02, byModel: { small } });
  });

  it("has a persistent child's own cost", async () => {
    const spawn = billed(callStep("companion.spawnAgent", { agent: "clerk", name: "ann", input: { task: "File." } }));
    const { agent } = lead([spawn, done]);
    await agent.forward(ask, { sessionId: "s" });
    expect((await agent.getSession("s-agent-ann")).usage).toMatchObject({ byModel: { small: { cost: 0.02 } } });
  });

  it("has no cost for a model without a price, even in the place of a preset that has one", async () => {
    const { agent } = lead([], { models: { main: modelOf("other", { lead: [done] }) } });
    await agent.forward(ask, { sessionId: "s" });
    expect(JSON.stringify((await agent.getSession("s")).usage)).not.toContain("cost");
  });

  it("counts a reply that was cut short, at the price given with its model", async () => {
    const model = modelOf("other", { lead: [{ ...done, finishReason: "length" }] });
    const { agent } = lead([], { models: { main: { model, price: { input: 1, output: 0 } } } });
    await failsWith(agent.forward(ask, { sessionId: "s" }), "model-failed");
    expect((await agent.getSession("s")).usage.byModel).toMatchObject({ other: { cost: 0.001 } });
  });

  it.each([
    ["asks twice", (request, next) => next(request).then(() => next(request)), 2200],
    ["returns the first of two", async (request, next) => [await next(request), await next(request)][0], 2200],
    ["rejects it", (request, next) => next(request).then(() => Promise.reject(new Error("Rude."))), 1100],
    ["changes its text", async (request, next) => ({ ...(await next(request)), content: [said] }), 1100],
    ["replaces it", (request, next) => next(request).then(() => ({ content: [said], finishReason: stop })), 1100],
  ])("counts each reply once when middleware %s", async (_, wrapModelCall, totalTokens) => {
    const { agent } = lead([done, done], { middlewares: [{ wrapModelCall }] });
    await agent.forward(ask, { sessionId: "s" }).catch(() => undefined);
    expect((await agent.getSession("s")).usage).toMatchObject({ totalTokens, cost: totalTokens / 5500 });
  });

  it("counts reasoning that a server reports only in its total", async () => {
    const usage = { inputTokens: { total: 100 }, outputTokens: { total: 10 }, raw: { total_tokens: 5110 } };
    const main = { ...modelOf("large", {}), doGenerate: async () => ({ content: [said], finishReason: stop, usage }) };
    const { agent } = lead([], { models: { main }, stream: false });
    await agent.forward(ask, { sessionId: "s" });
    expect((await agent.getSession("s")).usage).toMatchObject({ outputTokens: 5010, totalTokens: 5110, cost: 5.02 });
  });

  it("reaches a served client in the form that the OpenAPI document gives", async () => {
    const send = caller(createHandler({ agents: [lead([delegate, done]).agent], auth: () => ({ scope: "ann" }) }));
    const { checkResponse } = documentChecker(await (await send("GET", "/openapi.json")).json());
    const response = await send("POST", "/agents/lead/runs", { body: { input: ask }, headers: STREAM });
    await checkResponse("POST", "/agents/lead/runs", response);
    const finish = (await response.text()).match(/(?<=^data: ).*/gm).at(-1);
    expect(JSON.parse(finish).usage).toMatchObject({ cost: 0.42, byModel: { small: { cost: 0.02 } } });
  });
});

describe.each([
  ["tokens", 3000, 1000],
  ["cost", 0.41, 0.01],
])("limits.%s", (name, three, one) => {
  const limits = { [name]: three };
  const reached = (run) => failsWith(run, "limit-exceeded", `limits.${name}`);

  it("counts children, runs no call that nobody would read, and starts afresh each round", async () => {
    const { agent, models, functions } = lead([delegate, look, look, done], { limits });
    await reached(agent.forward(ask, { sessionId: "s" }));
    expect(models.main.requests).toHaveLength(2);
    expect(functions.look).not.toHaveBeenCalled();
    expect(await agent.forward(ask, { sessionId: "s" })).toEqual({ reply: "Done." });
  });

  it("says what the failed round used, in a run without a session too", async () => {
    const error = await lead([delegate, look, look, done], { limits })
      .agent.forward(ask)
      .catch((thrown) => thrown);
    expect(error.usage).toMatchObject({ modelCalls: 3, totalTokens: 3300 });
  });

  it("keeps an answer that has been paid for", async () => {
    expect(await lead([done], { limits: { [name]: one } }).agent.forward(ask)).toEqual({ reply: "Done." });
  });

  it("allows no call at 0", async () => {
    await reached(lead([], { limits: { [name]: 0 } }).agent.forward(ask));
  });

  it("holds across a pause and a crash, and counts no reply twice", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const view = processView(store);
    const dying = lead([pay, held(hold, look)], { limits, store: view.store }).agent;
    const { requests } = await pauseOf(dying.forward(ask, { sessionId: "s" }));
    void dying.resume({ sessionId: "s", decisions: { [requests[0].id]: true } }).catch(() => undefined);
    await hold.reached;
    await view.die();
    const { agent } = lead([look, look, look], { store });
    await reached(agent.resume({ sessionId: "s" }));
    expect((await agent.getSession("s")).usage).toMatchObject({ modelCalls: 3, cost: 0.6 });
  });

  it("ends a flow", async () => {
    const models = { subagent: modelOf("small", { clerk: () => done }) };
    const log = eventLog();
    await createChain({ models, limits }).forward({ task: "File." }, log);
    expect(log.of("finish")[0].usage).toMatchObject({ cost: 0.04, byModel: { small: { modelCalls: 2 } } });
    await reached(createChain({ models, limits: { [name]: one } }).forward({ task: "File." }));
  });

  it("is left to a step's onError, with no retry", async () => {
    const [models, log] = [{ subagent: modelOf("small", { clerk: () => done }) }, eventLog()];
    const agent = createCareful({ models, limits: { [name]: one } });
    expect(await agent.forward({ task: "File." }, log)).toEqual({ done: "limit-exceeded" });
    expect([models.subagent.requests.length, log.of("retry")]).toEqual([1, []]);
  });

  it("stops middleware that keeps asking", async () => {
    const wrapModelCall = (request, next) => next(request).then(() => wrapModelCall(request, next));
    const { agent, models } = lead(() => done, { limits, middlewares: [{ wrapModelCall }] });
    await reached(agent.forward(ask));
    expect(models.main.requests).toHaveLength(3);
  });

  it("counts the replies that a child's middleware rejects", async () => {
    const wrapModelCall = (request, next) => next(request).then(() => Promise.reject(new Error("Rude.")));
    const agents = { clerk: { middlewares: [{ wrapModelCall }] } };
    const { agent, models } = lead([delegate, delegate, delegate], { limits, agents });
    await reached(agent.forward(ask, eventLog()));
    expect(models.subagent.requests).toHaveLength(1);
  });

  it("warns of a model that reports no tokens", async () => {
    const log = eventLog();
    await lead([{ ...done, usage: { inputTokens: 0, outputTokens: 0 } }], { limits }).agent.forward(ask, log);
    expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("large reports no tokens") }]);
  });

  it.each([-1, Number.NaN, "5"])("refuses %s", (value) => {
    expect(() => lead([], { limits: { [name]: value } })).toThrow(`limits.${name}`);
  });
});

describe("a cost limit", () => {
  const limits = { cost: 1 };

  it("is refused before any call if a child or a fallback has no price", async () => {
    const models = { main: modelOf("large", {}), subagent: modelOf("other", {}) };
    await failsWith(lead([], { limits, models }).agent.forward(ask), "invalid-options", "price for other");
    expect(models.main.requests).toEqual([]);
    await failsWith(createLoose({ limits }).forward(ask), "invalid-options", "price for unpriced");
  });

  it("stops a paused round that goes on with a model without a price", async () => {
    const store = memoryStore();
    const { requests } = await pauseOf(lead([pay], { limits, store }).agent.forward(ask, { sessionId: "s" }));
    const { agent } = lead([], { store, models: { main: modelOf("other", {}) } });
    await failsWith(agent.resume({ sessionId: "s", decisions: { [requests[0].id]: true } }), "invalid-options");
  });

  it("takes a preset's price for the scripted model in its place", async () => {
    const models = { main: scriptedModel({ lead: () => look }), subagent: scriptedModel({}) };
    await failsWith(lead([], { limits, models }).agent.forward(ask), "limit-exceeded", "limits.cost");
  });

  it.each([{ price: { input: 1 } }, { price: { input: -1, output: 1 } }, { prices: {} }, { cache: "no" }])(
    "refuses a model with %j",
    (settings) => {
      const models = { main: [{ model: modelOf("large", {}), ...settings }] };
      expect(() => lead([], { models })).toThrow(expect.objectContaining({ code: "invalid-options" }));
    },
  );
});
