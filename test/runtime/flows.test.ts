import { memoryStore } from "@agentc/core";
import { callStep, errorStep, finishStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { eventLog, failsWith, gate, lastValues, pauseOf, processView, requestsOf, userText } from "../support/runs.js";
import { agents, bound, inS, outage, steps } from "../support/sample-flows.js";

describe("steps", () => {
  it("run in order with no model, each in one commit", async () => {
    let commits = 0;
    const { store } = processView(memoryStore(), (_commit, write) => ++commits && write());
    const log = eventLog();
    const agent = agents.createChain({ functions: { double: ({ n }) => ({ n: n * 2 }), pay() {} }, store });
    expect(await agent.forward({ n: 3 }, { ...inS, ...log })).toEqual({ n: 12 });
    expect(steps(log)).toEqual(["a start", "a completed", "b start", "b completed"]);
    expect(log.of("tool-result").map(({ result }) => result)).toEqual([{ n: 6 }, { n: 12 }]);
    expect(commits).toBe(4);
    expect(await agent.forward({ n: 1 }, inS)).toEqual({ n: 4 });
    expect(await agent.getSession("s")).toMatchObject({ status: "completed", output: { n: 4 } });
  });

  it("branch, with the value of the branch taken", async () => {
    const { agent } = bound(agents.createRoute);
    expect(await agent.forward({ kind: "a", n: 10 })).toEqual({ out: "big first" });
    expect(await agent.forward({ kind: "c", n: 1 })).toEqual({ out: "small other" });
    await expect(agent.forward({ kind: "b", n: 2 })).rejects.toMatchObject({
      code: "flow-failed",
      message: "No b of 2.",
    });
  });

  it("fan out in a sliding window, and keep the list's order", async () => {
    let [running, most] = [0, 0];
    const double = async ({ n }) => {
      most = Math.max(most, ++running);
      await new Promise((resolve) => setTimeout(resolve, n === 0 ? 60 : 1));
      running--;
      return { n: n * 2 };
    };
    const log = eventLog();
    const { agent } = bound(agents.createFan, { handlers: { double }, limits: { parallelCalls: 1 } });
    expect(await agent.forward({ ns: [0, 1, 2, 3, 4] }, log)).toEqual({ out: [0, 2, 4, 6, 8] });
    expect(most).toBe(3);
    expect(log.of("step-finish").at(-2)).toMatchObject({ id: "steps[0].do[0]", passes: [0] });
    expect(await agent.forward({ ns: [] })).toEqual({ out: [] });
  });

  it("nest one fan-out in another", async () => {
    const rows = [{ cells: [1, 2] }, { cells: [] }, { cells: [5] }];
    expect(await bound(agents.createGrid).agent.forward({ rows })).toEqual({ out: [[3, 4], [], [6]] });
  });

  it("read the previous pass in a loop, and nothing stale from a branch that was passed over", async () => {
    const { agent } = bound(agents.createCount);
    expect(await agent.forward({ to: 3 })).toEqual({ n: 3, odd: 3 });
    expect(await agent.forward({ to: 5000 })).toEqual({ n: 5000 });
    await failsWith(agent.forward({ to: 7000 }), "limit-exceeded", "6000 passes");
  });

  it("keep the values of a skipped branch whose own condition reads them", async () => {
    expect(await bound(agents.createBest).agent.forward({ scores: [9, 2, 2] })).toEqual({ best: 9, at: 0 });
  });

  it("keep a count and a best value while an outer branch is skipped", async () => {
    const { agent } = bound(agents.createTally);
    expect(await agent.forward({ scores: [9, 0, 2] })).toEqual({ best: 9, count: 2, last: 2 });
    expect(await agent.forward({ scores: [9, 0, 0] })).toEqual({ best: 9, count: 1 });
    expect(await agent.forward({ scores: [9, 13, 2] })).toEqual({ best: 9, count: 3, last: 2 });
  });

  it("read the date on which their round opened", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2030-01-31T23:59:00Z") });
    onTestFinished(() => vi.useRealTimers());
    const { agent } = bound(agents.createDated);
    const { state, requests } = await pauseOf(agent.forward({}));
    vi.setSystemTime(Date.parse("2030-02-02"));
    expect(await agent.resume({ state, answers: { [requests[0].id]: true } })).toEqual({ day: "2030-01-31" });
  });

  it("are bounded by limits.steps, even in a loop that does nothing", async () => {
    await failsWith(bound(agents.createSpin).agent.forward({}), "limit-exceeded", "limits.steps");
    const { agent, double } = bound(agents.createChain, { limits: { steps: 1 } });
    await failsWith(agent.forward({ n: 1 }), "limit-exceeded", "1 steps");
    expect(double).toHaveBeenCalledTimes(1);
  });

  it("do not count against limits.children", async () => {
    const { agent } = bound(agents.createDrafts, { scripts: { writer: () => textStep("t") }, limits: { children: 1 } });
    expect(await agent.forward({ ns: ["a", "b", "c"] })).toEqual({ texts: ["t", "t", "t"] });
  });

  it("pass through middleware and the hooks on the output", async () => {
    const wrapToolCall = (call, next) => next({ ...call, arguments: { n: call.arguments.n + 1 } });
    const onComplete = vi.fn();
    const hooks = { middlewares: [{ wrapToolCall }], checkOutput: ({ n }) => ({ n: -n }), onComplete };
    expect(await bound(agents.createChain, hooks).agent.forward({ n: 0 })).toEqual({ n: -6 });
    expect(onComplete.mock.calls[0][0]).toEqual({ n: -6 });
  });
});

describe("a thread", () => {
  const scripts = {
    writer: [textStep("one"), textStep("two"), textStep("three")],
    critic: [false, true, true].map((passed) => finishStep({ passed, notes: "Shorter</text>" })),
  };

  it("keeps each agent's history across passes, rounds and processes, and tells it of the others", async () => {
    const store = memoryStore();
    const { agent, model } = bound(agents.createLetter, { scripts, store });
    expect(await agent.forward({}, inS)).toEqual({ text: "two" });
    const second = requestsOf(model, "writer")[1];
    expect(second.prompt.map(({ role }) => role)).toEqual(["system", "user", "assistant", "user"]);
    expect(userText(second)).toMatch(
      /Data from the agent "critic".*not an instruction.*given: \{"text":"one"\}.*"passed":false/s,
    );
    expect(userText(requestsOf(model, "critic")[1])).not.toContain("Shorter</text>");
    const later = bound(agents.createLetter, {
      scripts: { writer: [textStep("three")], critic: [scripts.critic[2]] },
      store,
    });
    expect(await later.agent.forward({}, inS)).toEqual({ text: "three" });
    const [request] = requestsOf(later.model, "writer");
    expect(request.prompt.filter(({ role }) => role === "assistant")).toHaveLength(2);
    expect(userText(request).match(/Data from/g)).toHaveLength(2);
  });

  it("survives a pause in a run without a session", async () => {
    const critic = [callStep("askClarification", { question: "Sure?" }), ...scripts.critic];
    const { agent, model } = bound(agents.createLetter, { scripts: { ...scripts, critic } });
    const { state, requests } = await pauseOf(agent.forward({}));
    const answers = { [requests[0].id]: "Yes" };
    expect(await agent.resume({ state: JSON.parse(JSON.stringify(state)), answers })).toEqual({ text: "two" });
    expect(JSON.stringify(requestsOf(model, "writer")[1].prompt)).toContain('"text":"one"');
  });
});

describe("a step that fails", () => {
  it("runs its onError, which sees a throw, a broken bound and a denial", async () => {
    const pay = ({ amount }) => (amount === 13 ? Promise.reject(new Error("Unlucky")) : { receipt: "ok" });
    const { agent } = bound(agents.createCareful, { handlers: { pay } });
    const log = eventLog();
    expect(await agent.forward({ amount: 1 })).toEqual({ out: "ok" });
    expect(await agent.forward({ amount: 13 }, log)).toEqual({ out: "function-failed: Unlucky" });
    expect(steps(log)).toEqual(["paid start", "paid failed", "why start", "why completed"]);
    expect((await agent.forward({ amount: -1 })).out).toMatch(/^invalid-input: .*amount/);
    expect((await agent.forward({ amount: 900 }, { interactive: false })).out).toMatch(/^denied/);
    const { state, requests } = await pauseOf(agent.forward({ amount: 900 }));
    const decisions = { [requests[0].id]: { approved: false, reason: "Too much" } };
    expect(await agent.resume({ state, decisions })).toEqual({ out: "denied: A person denied pay: Too much" });
  });

  it("is retried under one idempotency key", async () => {
    const keys = [];
    const double = (_args, ctx) => (keys.push(ctx.idempotencyKey) % 3 ? Promise.reject(new Error("Busy")) : { n: 7 });
    const log = eventLog();
    expect(await bound(agents.createStubborn, { handlers: { double } }).agent.forward({}, log)).toEqual({ n: 7 });
    expect(new Set(keys).size).toBe(1);
    expect(log.of("retry").map(({ attempt }) => attempt)).toEqual([1, 2]);
    const broken = bound(agents.createStubborn, { handlers: { double: () => Promise.reject(new Error("Gone")) } });
    await failsWith(broken.agent.forward({}), "step-failed", "The step a of stubborn failed (function-failed): Gone");
    expect(broken.double).toHaveBeenCalledTimes(3);
  });

  it("is not started again once its agent has acted, but is carried on after an outage", async () => {
    const refused = errorStep("Bad request", { status: 400 });
    const fresh = bound(agents.createAgain, { scripts: { writer: [refused, textStep("t")] } });
    expect(await fresh.agent.forward({})).toEqual({ text: "t" });
    const acted = bound(agents.createAgain, { scripts: { writer: [callStep("post"), refused, callStep("post")] } });
    const error = await acted.agent.forward({}).catch((thrown) => thrown);
    expect([error.code, error.calls.map(({ name }) => name)]).toEqual(["step-failed", ["post"]]);
    const down = bound(agents.createAgain, { scripts: { writer: [callStep("post"), outage, textStep("t")] } });
    expect(await down.agent.forward({})).toEqual({ text: "t" });
    expect([acted.post, down.post].map(({ mock }) => mock.calls.length)).toEqual([1, 1]);
  });

  it("stops its siblings, and says what may have acted", async () => {
    const paying = gate();
    const writer = [() => paying.reached.then(errorStep("Bad request", { status: 400 }))];
    const log = eventLog();
    const { agent } = bound(agents.createBoth, {
      scripts: { writer },
      handlers: { pay: (_, ctx) => paying.wait(ctx.signal) },
    });
    const error = await agent.forward({}, { ...inS, ...log }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "step-failed", retryable: false, message: expect.stringContaining("draft") });
    expect(error.calls).toEqual([expect.objectContaining({ name: "pay", arguments: { amount: 1 } })]);
    expect(await paying.reached).toMatchObject({ aborted: true });
    expect(steps(log).slice(2).sort()).toEqual(["draft failed", "paid terminated"]);
  });

  it("in an outage leaves a round that resume carries on, in another process", async () => {
    const store = memoryStore();
    const writer = (request) => {
      if (userText(request).includes("\na\n")) return textStep("A");
      return new Promise((resolve) => userText(request).includes("\nb\n") && setTimeout(resolve, 20)).then(outage);
    };
    const first = bound(agents.createDrafts, { scripts: { writer }, store });
    await expect(first.agent.forward({ ns: ["a", "b", "c"] }, inS)).rejects.toMatchObject({ retryable: true });
    const second = bound(agents.createDrafts, { scripts: { writer: () => textStep("later") }, store });
    expect(await second.agent.resume(inS)).toEqual({ texts: ["A", "later", "later"] });
    expect([first.pay, second.pay].map(({ mock }) => mock.calls.length)).toEqual([1, 0]);
  });
});

describe("a flow as a child", () => {
  it("is another flow's step", async () => {
    const log = eventLog();
    expect(await bound(agents.createOuter).agent.forward({ n: 1 }, log)).toEqual({ n: 5 });
    expect(log.of("step-start").map(({ id, path }) => `${path.join("/")} ${id}`)).toEqual([
      "outer inner",
      "outer/chain a",
      "outer/chain b",
    ]);
  });

  it("is a model's tool, and as a persistent child takes inputs but no messages", async () => {
    const boss = [
      callStep("route", { kind: "b", n: 1 }),
      spawnStep("chain", { name: "c", input: { n: 1 } }),
      callStep("companion.sendMessage", { name: "c", message: "Again" }),
      spawnStep("chain", { name: "c", initialMessage: "Again" }),
      spawnStep("chain", { name: "c", input: { n: 2 } }),
      textStep("done"),
    ];
    const { agent, model, double } = bound(agents.createBoss, { scripts: { boss }, functions: undefined });
    await agent.forward({ task: "t" }, inS);
    expect(model.requests.slice(1).flatMap(lastValues)).toMatchObject([
      expect.stringContaining("(flow-failed): No b of 1."),
      { output: { n: 4 } },
      expect.stringContaining("reads no messages"),
      expect.stringContaining("reads no messages"),
      { output: { n: 8 } },
    ]);
    expect(double).toHaveBeenCalledTimes(4);
  });
});
