import { memoryStore } from "@agentc/core";
import { callStep, parallelStep, scriptedModel, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import {
  errorResult,
  eventLog,
  failsWith,
  gate,
  lastResults,
  lastValues,
  pauseOf,
  requestsOf,
  scripted,
  toolNames,
  userText,
} from "../support/runs.js";

const agents = await loadAgents({
  "agents/lead.yaml": {
    name: "lead",
    signature: "task -> answer",
    systemPrompt: "Lead {{task}}.",
    functions: [
      { agent: "helper" },
      { name: "find", namespace: "kb", description: "Finds.", signature: "topic -> hit" },
      { name: "pay", description: "Pays.", signature: "amount:number ->", approval: "conditional" },
    ],
    persistentAgents: [{ agent: "keeper" }],
  },
  "agents/helper.yaml": {
    name: "helper",
    description: "Helps.",
    signature: "job, locale? -> result",
    systemPrompt: "Help.",
    functions: [{ name: "stamp", description: "Stamps.", signature: "->" }],
  },
  "agents/keeper.yaml": { name: "keeper", description: "Keeps.", signature: "job, locale? -> result" },
  "agents/guest.yaml": {
    name: "guest",
    description: "Visits.",
    signature: "job -> result",
    agentIdentity: { name: "visitor", namespace: "outside" },
    functions: [{ name: "sign", description: "Signs.", signature: "->", approval: "required" }],
  },
});

const task = { task: "tea" };
const done = textStep("done");
const help = callStep("helper", { job: "j" });
const ask = callStep("askClarification", { question: "Which?" });
const boom = () => {
  throw new Error("Boom");
};

function lead(scripts, { helper = {}, keeper = {}, ...options } = {}) {
  const functions = { kb: { find: vi.fn(({ topic }) => ({ hit: topic })) }, pay: vi.fn() };
  const made = scripted(agents.createLead, scripts, {
    functions,
    approvals: { pay: ({ amount }) => amount > 100 },
    agents: { helper: { functions: { stamp() {} }, ...helper }, keeper },
    ...options,
  });
  return { ...made, find: functions.kb.find, pay: functions.pay };
}

const extra = (name, more = {}) => ({
  name,
  description: "Extra.",
  inputSchema: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
  handler: ({ n }) => n * 2,
  ...more,
});

describe("systemPrompt", () => {
  it("is asked once a round, and stays fixed across a pause", async () => {
    let calls = 0;
    const systemPrompt = ({ declared, context }) => `${declared} For ${context.user}, ${++calls}.`;
    const { agent, model } = lead({ lead: [ask, done] }, { systemPrompt });
    const { state, requests } = await pauseOf(agent.forward(task, { context: { user: "Ann" } }));
    await agent.resume({ state, answers: { [requests[0].id]: "a" } });
    expect(model.requests.map((request) => request.system.split("\n")[0])).toEqual(
      Array(2).fill("Lead tea. For Ann, 1."),
    );
  });

  it("fails the run on the root, and the call on a child", async () => {
    await failsWith(lead({}, { systemPrompt: boom }).agent.forward(task), "hook-failed", "Boom");
    const log = eventLog();
    const { agent, model } = lead({ lead: [help, done], helper: [done] }, { helper: { systemPrompt: boom } });
    await agent.forward(task, log);
    expect(requestsOf(model, "helper")).toEqual([]);
    expect(log.of("tool-result")).toMatchObject([{ error: expect.stringContaining("hook-failed") }]);
    expect(log.of("warning")).toMatchObject([{ agent: "helper", message: expect.stringContaining("Boom") }]);
  });
});

describe("requestFunctions", () => {
  it("adds checked tools, and leaves out only those that are unfit", async () => {
    const log = eventLog();
    const unfit = [
      extra("pay"),
      extra("kb__find"),
      extra("kb"),
      extra("x", { namespace: "pay" }),
      extra("discover"),
      extra("x", { namespace: "companion" }),
      extra("a b"),
      extra("union", { inputSchema: { anyOf: [] } }),
      extra("either", { inputSchema: { type: "object", oneOf: [{ required: ["a"] }, { required: ["b"] }] } }),
      extra("endless", { timeoutMs: Number.POSITIVE_INFINITY }),
      extra("double"),
    ];
    const { agent, model } = lead(
      { lead: [parallelStep(callStep("double", { n: 2 }), callStep("double", { n: "two" })), done] },
      { requestFunctions: () => [extra("double"), ...unfit], requestAgents: boom },
    );
    await agent.forward(task, log);
    expect(toolNames(model.requests[0]).slice(0, 5)).toEqual([
      "helper",
      "kb__find",
      "pay",
      "double",
      "companion__spawnAgent",
    ]);
    expect(lastResults(model.requests[1])).toEqual([{ type: "json", value: 4 }, errorResult("n must be a number")]);
    expect(log.of("warning")).toHaveLength(unfit.length + 1);
  });

  it("never takes the list past 128 tools", async () => {
    const { agent, model } = lead(
      { lead: [done] },
      { requestFunctions: () => Array.from({ length: 130 }, (_, n) => extra(`f${n}`)) },
    );
    await agent.forward(task, eventLog());
    expect(model.requests[0].tools).toHaveLength(128);
  });

  it("is asked again on resume, with the new context, and a tool that is gone refuses it", async () => {
    const requestFunctions = vi.fn(({ context }) =>
      context.allowed ? [extra("double", { approval: "required" })] : [],
    );
    const { agent, model } = lead({ lead: [callStep("double", { n: 2 }), done] }, { requestFunctions });
    const { requests } = await pauseOf(agent.forward(task, { sessionId: "s", context: { allowed: true } }));
    const options = { sessionId: "s", decisions: { [requests[0].id]: true } };
    await failsWith(agent.resume({ ...options, context: { allowed: false } }), "definition-changed", "double");
    requestFunctions.mockRejectedValueOnce(new Error("No database"));
    await failsWith(agent.resume({ ...options, ...eventLog() }), "hook-failed", "No database");
    await agent.resume(options);
    expect(requestFunctions).toHaveBeenCalledTimes(4);
    expect(lastValues(model.requests[1])).toEqual([4]);
  });

  it.each(["aborted", "closed"])("holds up no resume that is %s, which leaves the pause open", async (code) => {
    const [hold, controller] = [gate(), new AbortController()];
    const requestFunctions = vi.fn((_ctx): unknown => [extra("double", { approval: "required" })]);
    const bound = { requestFunctions, store: memoryStore() };
    const { agent } = lead({ lead: [callStep("double", { n: 2 })] }, bound);
    const { requests } = await pauseOf(agent.forward(task, { sessionId: "s" }));
    const options = { sessionId: "s", decisions: { [requests[0].id]: true } };
    requestFunctions.mockImplementationOnce((ctx) => hold.wait(ctx.signal));
    const resumed = failsWith(agent.resume({ ...options, signal: controller.signal }), code);
    const signal = await hold.reached;
    await (code === "closed" ? agent.close() : controller.abort());
    await resumed;
    expect(signal).toMatchObject({ aborted: true });
    expect(await lead({ lead: [done] }, bound).agent.resume(options)).toEqual({ answer: "done" });
  });
});

describe("requestAgents", () => {
  it("adds a child under its identity, on its own model and handlers, across a pause", async () => {
    const store = memoryStore();
    const sign = vi.fn();
    const guestModel = scriptedModel({ guest: [callStep("sign"), textStep("signed")] });
    const requestAgents = () => [agents.createGuest({ models: { main: guestModel }, functions: { sign } })];
    const first = lead({ lead: [callStep("outside.visitor", { job: "j" })] }, { requestAgents, store });
    const { requests } = await pauseOf(first.agent.forward(task, { sessionId: "s" }));
    const { agent, model } = lead({ lead: [done] }, { requestAgents, store });
    await agent.resume({ sessionId: "s", decisions: { [requests[0].id]: true } });
    expect(sign).toHaveBeenCalledTimes(1);
    expect(lastValues(model.requests[0])).toEqual([{ result: "signed" }]);
  });

  it("lends its own model, and leaves out an agent that lacks a handler or is none", async () => {
    const log = eventLog();
    const requestAgents = () => [agents.createGuest({}), {}, agents.createKeeper()];
    const { agent, model } = lead(
      { lead: [callStep("keeper", { job: "j" }), done], keeper: [done] },
      { requestAgents },
    );
    await agent.forward(task, log);
    expect(log.of("warning").map((event) => event.message)).toEqual([
      expect.stringContaining("functions.sign"),
      expect.stringContaining("agent object"),
    ]);
    model.assertDone();
  });
});

describe("updateInputs", () => {
  it("patches an inline and a persistent child's input", async () => {
    const updateInputs = (input, ctx) => ({ locale: `${input.job}-${ctx.input.task}` });
    const scripts = {
      lead: [help, spawnStep("keeper", { name: "k", initialMessage: "j" }), done],
      helper: [done],
      keeper: [done],
    };
    const { agent, model } = lead(scripts, { helper: { updateInputs }, keeper: { updateInputs } });
    await agent.forward(task);
    for (const name of ["helper", "k"]) expect(userText(requestsOf(model, name)[0])).toContain("j-tea");
  });

  it.each([
    [boom, "Boom"],
    [() => ({ job: 7 }), "job must be a string"],
  ])("fails the call when it throws or breaks the input (%#)", async (updateInputs, text) => {
    const { agent, model } = lead({ lead: [help, done] }, { helper: { updateInputs } });
    await agent.forward(task);
    expect(lastResults(model.requests[1])).toEqual([errorResult(text)]);
  });
});

describe("middlewares", () => {
  const recorder = (log, label) => ({
    async wrapModelCall(request, next, ctx) {
      log.push(`${label} model ${ctx.agent}`);
      return next({ ...request, temperature: label.length });
    },
    async wrapToolCall(call, next) {
      log.push(`${label} > ${call.name}`);
      try {
        return await next(call);
      } finally {
        log.push(`${label} < ${call.name}`);
      }
    },
  });

  it("nest first outermost, and only shared ones reach a child", async () => {
    const log = [];
    const options = {
      sharedMiddlewares: [recorder(log, "all")],
      middlewares: [recorder(log, "a"), recorder(log, "bb")],
    };
    const { agent, model } = lead({ lead: [help, done], helper: [callStep("stamp"), done] }, options);
    await agent.forward(task);
    const leadModel = ["all model lead", "a model lead", "bb model lead"];
    expect(log).toEqual([
      ...leadModel,
      ...["all > helper", "a > helper", "bb > helper"],
      ...["all model helper", "all > stamp", "all < stamp", "all model helper"],
      ...["bb < helper", "a < helper", "all < helper"],
      ...leadModel,
    ]);
    expect(model.requests.map((request) => request.temperature)).toEqual([2, 3, 3, 2]);
  });

  it("still see the result of a child that paused, which runs once", async () => {
    const middlewares = [{ wrapToolCall: async (_call, next) => ({ result: `${(await next()).result}!` }) }];
    const { agent, model } = lead({ lead: [help, done], helper: [ask, done] }, { middlewares });
    const { state, requests } = await pauseOf(agent.forward(task));
    await agent.resume({ state, answers: { [requests[0].id]: "a" } });
    expect(lastValues(model.requests.at(-1))).toEqual([{ result: "done!" }]);
    model.assertDone();
  });

  it("fail closed", async () => {
    const guarded = lead(
      { lead: [parallelStep(help, callStep("kb.find", { topic: "t" })), done] },
      { middlewares: [{ wrapToolCall: boom }] },
    );
    await guarded.agent.forward(task);
    expect(lastResults(guarded.model.requests[1])).toEqual([errorResult("Boom"), errorResult("Boom")]);
    expect(guarded.find).not.toHaveBeenCalled();
    await failsWith(lead({}, { middlewares: [{ wrapModelCall: boom }] }).agent.forward(task), "hook-failed", "Boom");
  });

  it("may change arguments, but not past validation or an approval", async () => {
    const amounts = { 1: 2, 2: "two", 3: 500, 200: 1 };
    const middlewares = [
      { wrapToolCall: (call, next) => next({ ...call, arguments: { amount: amounts[call.arguments.amount] } }) },
    ];
    const pays = parallelStep(...Object.keys(amounts).map((amount) => callStep("pay", { amount: Number(amount) })));
    const { agent, model, pay } = lead({ lead: [pays, done] }, { middlewares });
    const { state, requests } = await pauseOf(agent.forward(task));
    await agent.resume({ state, decisions: { [requests[0].id]: true } });
    expect(pay.mock.calls.map(([args]) => args)).toEqual([{ amount: 2 }]);
    expect(lastResults(model.requests[1]).slice(1)).toEqual([
      errorResult("must be a number"),
      errorResult("approved"),
      errorResult("approved"),
    ]);
  });
});

describe("onComplete", () => {
  it("is awaited once a round, and its throw leaves the result standing", async () => {
    const log = eventLog();
    const seen = [];
    const onComplete = async (output, ctx) => seen.push(await Promise.resolve([ctx.agent, output]));
    const again = spawnStep("keeper", { name: "k", initialMessage: "j" });
    const scripts = { lead: [again, again, help, ask, done], keeper: [textStep("1"), textStep("2")], helper: [done] };
    const { agent } = lead(scripts, { onComplete, keeper: { onComplete }, helper: { onComplete: boom } });
    const { requests } = await pauseOf(agent.forward(task, { sessionId: "s", ...log }));
    await agent.resume({ sessionId: "s", answers: { [requests[0].id]: "a" } });
    await agent.resume({ sessionId: "s" });
    expect(seen).toEqual([
      ["keeper", { result: "1" }],
      ["keeper", { result: "2" }],
      ["lead", { answer: "done" }],
    ]);
    expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("Boom") }]);
    expect(log.of("tool-result").find((event) => event.name === "helper").result).toEqual({ result: "done" });
  });
});
