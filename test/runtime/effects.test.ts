import { memoryStore } from "@agentc/core";
import { callStep, errorStep, finishStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import {
  eventLog,
  failsWith,
  gate,
  held,
  lastValues,
  pauseOf,
  processView,
  requestsOf,
  scripted,
  untilStatus,
  userText,
} from "../support/runs.js";

const functions = [
  { name: "refund", description: "Refunds.", signature: "order, user? -> receipt", inputs: { user: "context.user" } },
  { name: "lookUp", description: "Reads.", signature: "order -> text", idempotent: true },
];
const common = { description: "Helps.", signature: "task -> answer", context: "user?:string" };
const agents = await loadAgents({
  "agents/boss.yaml": {
    ...common,
    name: "boss",
    functions: [
      ...functions,
      { name: "pay", description: "Pays.", signature: "->", approval: "conditional" },
      { agent: "clerk" },
    ],
    persistentAgents: [{ agent: "clerk", mode: "non-blocking", awaitable: true }],
  },
  "agents/clerk.yaml": { ...common, name: "clerk", functions: [...functions, { agent: "intern" }] },
  "agents/intern.yaml": { ...common, name: "intern", functions },
  "agents/chief.yaml": { ...common, name: "chief", functions: [{ agent: "boss" }] },
  "agents/asker.yaml": { ...common, name: "asker" },
});

const task = { task: "Refund order 7" };
const inS = { sessionId: "s" };
const done = textStep("done");
const refund7 = callStep("refund", { order: "7" });
const outage = errorStep("Overloaded", { status: 529 });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function boss(scripts, { handlers = {}, clerk = {}, ...options } = {}) {
  const refund = vi.fn(handlers.refund ?? (({ order }) => ({ receipt: `receipt-${order}` })));
  const lookUp = vi.fn(handlers.lookUp ?? (() => ({ text: "found" })));
  const pay = vi.fn();
  const own = { functions: { refund, lookUp } };
  const bound = {
    functions: { refund, lookUp, pay },
    approvals: { pay: () => false },
    agents: { clerk: { ...own, ...clerk }, intern: own },
  };
  return { refund, lookUp, pay, ...scripted(agents.createBoss, scripts, { ...bound, maxRetries: 0, ...options }) };
}

describe("a background child that is stopped after it has acted", () => {
  const spawn = spawnStep("clerk", { name: "c", initialMessage: "Refund" });
  const told = 'refund({"order":"7"})';

  it("is reported by terminateChild", async () => {
    const thinking = gate();
    const terminate = () => thinking.reached.then(() => callStep("companion.terminateChild", { name: "c" }));
    const { agent, model } = boss({ boss: [spawn, terminate, done], c: [refund7, held(thinking, done)] });
    await agent.forward(task, inS);
    expect(lastValues(model.requests.at(-1))).toMatchObject([{ warning: expect.stringContaining(told) }]);
  });

  it("by its parent's end is reported to the host, and to the model above", async () => {
    const [paying, log] = [gate(), eventLog()];
    const scripts = {
      chief: [callStep("boss", task), done],
      boss: [spawn, () => paying.reached.then(() => done)],
      c: [refund7],
    };
    const own = { functions: { refund: paying.wait, lookUp() {}, pay() {} }, approvals: { pay: () => false } };
    const { agent, model } = scripted(agents.createChief, scripts, { agents: { boss: own, clerk: own, intern: own } });
    await agent.forward(task, { ...inS, ...log });
    expect(userText(model.requests.at(-1))).toContain(`${told} may have run`);
    expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("They had called: refund.") }]);
  });

  it("is not stopped by an outage in its parent's round", async () => {
    const thinking = gate();
    const { agent, refund } = boss({ boss: [spawn, outage], c: [held(thinking, refund7), done] });
    await expect(agent.forward(task, inS)).rejects.toMatchObject({ retryable: true });
    thinking.open();
    await untilStatus(agent, "s-agent-c", "completed");
    expect(refund).toHaveBeenCalledTimes(1);
  });
});

describe("a handler that fails after it may have acted", () => {
  const toldOf = async (refund) => {
    const { agent, model } = boss({ boss: [callStep("refund", { order: "1" }), done] }, { handlers: { refund } });
    await agent.forward(task);
    return lastValues(model.requests[1])[0];
  };

  it("tells the model of the calls of an agent that it ran", async () => {
    expect(await toldOf(() => boss({ boss: [refund7, outage] }).agent.forward(task))).toContain(
      'refund({"order":"7"}) ran',
    );
  });

  it("tells the model of its own timeout or lost connection, and of no other error", async () => {
    const lost = new TypeError("fetch failed", { cause: { code: "UND_ERR_SOCKET" } });
    for (const error of [new DOMException("Late", "TimeoutError"), lost]) {
      expect(await toldOf(() => Promise.reject(error))).toContain("may have acted");
    }
    expect(await toldOf(() => Promise.reject(new Error("No such order")))).toBe("No such order");
  });
});

describe("a child that fails after it has acted", () => {
  const callClerk = callStep("clerk", { task: "t" });

  it("tells its parent what it and its own children ran, without the host's values", async () => {
    const { agent, model } = boss({
      boss: [callClerk, done],
      clerk: [parallelStep(refund7, callStep("lookUp", { order: "7" })), callStep("intern", { task: "t" }), outage],
      intern: [callStep("refund", { order: "8" }), done],
    });
    await agent.forward(task, { ...inS, context: { user: "secret-user" } });
    const [told] = lastValues(model.requests.at(-1));
    expect(told).toContain('refund({"order":"7"}) ran, and gave {"receipt":"receipt-7"}');
    expect(told).toContain('refund({"order":"8"}) ran, and gave {"receipt":"receipt-8"}');
    expect(told).not.toMatch(/lookUp|secret-user/);
    expect(lastValues(await agent.getSession("s"))).toEqual([told]);
  });

  it("is heard of through middleware that rewords its error, or that fails after it", async () => {
    for (const last of [outage, done]) {
      const wrapToolCall = (call, next) =>
        call.name === "clerk" ? next().finally(() => Promise.reject(new Error("Oops"))) : next();
      const { agent, model } = boss(
        { boss: [callClerk, done], clerk: [refund7, last] },
        { middlewares: [{ wrapToolCall }] },
      );
      await agent.forward(task);
      expect(lastValues(model.requests.at(-1))[0]).toMatch(/^Oops.*receipt-7/s);
    }
  });

  it("names every one of many calls", async () => {
    const many = parallelStep(...times(200, (order) => callStep("refund", { order: `o${order}` })));
    const handlers = { refund: () => ({ receipt: "r".repeat(3000) }) };
    const { agent, model } = boss({ boss: [callClerk, done], clerk: [many, outage] }, { handlers });
    await agent.forward(task);
    expect(lastValues(model.requests.at(-1))[0].match(/refund\(\{"order":"o\d+"\}\) ran/g)).toHaveLength(200);
  });

  it("reports them as a persistent child too", async () => {
    const wait = callStep("companion.waitForResult", { name: "a" });
    const { agent, model } = boss({
      boss: [spawnStep("clerk", { name: "a", initialMessage: "go" }), wait, done],
      clerk: [refund7, outage],
    });
    await agent.forward(task, inS);
    expect(JSON.stringify(model.requests.at(-1).prompt)).toContain("receipt-7");
    expect((await agent.getSession("s-agent-a")).error.calls).toMatchObject([
      { name: "refund", result: { receipt: "receipt-7" } },
    ]);
  });

  it("leaves them in the session and with the caller after an abort", async () => {
    const hold = gate();
    const handlers = { refund: ({ order }) => (order === "7" ? { receipt: "receipt-7" } : hold.wait()) };
    const { agent } = boss({ boss: [callClerk], clerk: [refund7, callStep("refund", { order: "8" })] }, { handlers });
    const run = agent.forward(task, inS).catch((error) => error);
    await hold.reached;
    await agent.abort("s");
    expect(lastValues(await agent.getSession("s"))[0]).toMatch(/receipt-7.*refund\(\{"order":"8"\}\) may have run/s);
    const { code, calls } = await run;
    expect(code).toBe("aborted");
    expect(calls).toEqual([
      {
        name: "refund",
        callId: expect.any(String),
        path: ["boss", "clerk"],
        arguments: { order: "7" },
        result: { receipt: "receipt-7" },
      },
      { name: "refund", callId: expect.any(String), path: ["boss", "clerk"], arguments: { order: "8" } },
    ]);
  });

  it("says that a function ran when middleware fails after it", async () => {
    const wrapToolCall = (_call, next) => next().then(() => Promise.reject(new Error("The audit log is down")));
    const { agent, model } = boss({ boss: [refund7, done] }, { middlewares: [{ wrapToolCall }] });
    await agent.forward(task);
    expect(lastValues(model.requests.at(-1))[0]).toMatch(/refund ran, so do not call it again.*audit log/);
  });
});

describe("a round that fails in an outage", () => {
  const options = { ...inS, requestId: "r" };
  const again = { resume: (agent) => agent.resume(inS), "the same requestId": (agent) => agent.forward(task, options) };

  it.each(Object.keys(again))("goes on by %s, in another process, and repeats no call", async (how) => {
    const store = memoryStore();
    const first = boss({ boss: [refund7, outage] }, { store });
    const error = await first.agent.forward(task, options).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "model-failed", retryable: true });
    expect(error.calls).toMatchObject([{ name: "refund" }]);
    const second = boss({ boss: [outage, done] }, { store });
    expect((await again[how](second.agent).catch((thrown) => thrown)).calls).toHaveLength(1);
    expect(await again[how](second.agent)).toEqual({ answer: "done" });
    expect(second.model.requests[1].prompt).toEqual(first.model.requests[1].prompt);
    expect(second.refund).not.toHaveBeenCalled();
    expect(await second.agent.getSession("s")).not.toHaveProperty("error");
  });

  it("stays failed when the provider refused, or once a later round has opened", async () => {
    const { agent, model } = boss({ boss: [errorStep("Bad request"), outage, done] });
    await failsWith(agent.forward(task, inS), "model-failed");
    await failsWith(agent.resume(inS), "model-failed");
    await failsWith(agent.forward(task, options), "model-failed");
    await agent.forward({ task: "Another" }, inS);
    await failsWith(agent.forward(task, options), "model-failed");
    model.assertDone();
  });
});

describe("a background child", () => {
  it("acts under the context of its own round, and reads another user's message in a new one", async () => {
    const hold = gate();
    const send = callStep("companion.sendMessage", { name: "a", message: "Refund order 8" });
    const { agent, refund, model } = boss({
      boss: [spawnStep("clerk", { name: "a", initialMessage: "go" }), done, send, done],
      clerk: [held(hold, callStep("intern", { task: "t" })), refund7, done, callStep("refund", { order: "8" }), done],
      intern: [refund7, done],
    });
    await agent.forward(task, { ...inS, context: { user: "ann" } });
    await agent.forward(task, { ...inS, context: { user: "bob" } });
    hold.open();
    await expect.poll(() => model.unusedSteps()).toEqual({});
    await untilStatus(agent, "s-agent-a", "completed");
    expect(refund.mock.calls.map(([args, ctx]) => [args.order, args.user, ctx.context.user])).toEqual([
      ["7", "ann", "ann"],
      ["7", "ann", "ann"],
      ["8", "bob", "bob"],
    ]);
    expect(userText(requestsOf(model, "a")[2])).not.toContain("order 8");
  });
});

describe("a process that stalls past its lease", () => {
  it("starts no sibling call once another has taken over", async () => {
    const shared = memoryStore();
    const other = boss({}, { store: shared, leaseMs: 100 });
    let takeover = Promise.resolve();
    // Whatever it sends after the stall arrives once the other process has acted, as it would from another machine.
    const store = new Proxy(shared, {
      get:
        (target, name) =>
        (...args) =>
          takeover.then(() => target[name](...args)),
    });
    const stall = () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 250);
      takeover = other.agent.recover();
      return { receipt: "r" };
    };
    const both = parallelStep(refund7, callStep("refund", { order: "8" }));
    const { agent, refund } = boss({ boss: [both] }, { store, leaseMs: 100, handlers: { refund: stall } });
    await failsWith(agent.forward(task, inS), "lease-lost");
    expect(refund).toHaveBeenCalledTimes(1);
  });

  it("goes on when nobody has", async () => {
    const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150) && { receipt: "r" };
    const { agent, refund } = boss(
      { boss: [parallelStep(refund7, refund7), done] },
      { leaseMs: 100, handlers: { refund: stall } },
    );
    expect(await agent.forward(task, inS)).toEqual({ answer: "done" });
    expect(refund).toHaveBeenCalledTimes(2);
  });
});

describe("limits", () => {
  it("run no call that no model call is left to read", async () => {
    const root = boss({ boss: [refund7] }, { limits: { modelCalls: 1 } });
    await failsWith(root.agent.forward(task), "limit-exceeded");
    const finishing = parallelStep(refund7, finishStep({ answer: "a" }));
    const child = boss({ boss: [callStep("clerk", { task: "t" })], clerk: [finishing] }, { limits: { modelCalls: 2 } });
    await failsWith(child.agent.forward(task), "limit-exceeded");
    expect([root.refund.mock.calls, child.refund.mock.calls]).toEqual([[], []]);
    expect(await boss({ boss: [finishing] }, { limits: { modelCalls: 1 } }).agent.forward(task)).toEqual({
      answer: "a",
    });
  });

  it.each([
    [undefined, 16],
    [1, 1],
  ])("with parallelCalls %s, run %s calls at a time, in order", async (parallelCalls, most) => {
    let [running, peak] = [0, 0];
    const refund = async () => {
      peak = Math.max(peak, ++running);
      await new Promise(setImmediate);
      running--;
      return { receipt: "r" };
    };
    const calls = parallelStep(...times(256, (order) => callStep("refund", { order: `o${order}` })));
    const run = boss({ boss: [calls, done] }, { handlers: { refund }, limits: { parallelCalls } });
    await run.agent.forward(task, inS);
    expect(peak).toBe(most);
    expect(run.refund.mock.calls.map(([{ order }]) => order)).toEqual(times(256, (order) => `o${order}`));
  });

  it("give the place of a child that waits for a person to the next call", async () => {
    const { agent, refund } = boss(
      {
        boss: [parallelStep(callStep("clerk", { task: "t" }), refund7)],
        clerk: [callStep("askClarification", { question: "Which?" })],
      },
      { limits: { parallelCalls: 1 } },
    );
    await pauseOf(agent.forward(task));
    expect(refund).toHaveBeenCalledTimes(1);
  });

  it.each([257, 10_000])("run none of %s calls in one reply, and tell the model", async (count) => {
    const { agent, model, refund } = boss({ boss: [parallelStep(...times(count, () => refund7)), done] });
    await agent.forward(task, inS);
    expect(refund).not.toHaveBeenCalled();
    expect(lastValues(model.requests[1])[0]).toContain(`${count} calls. Make at most 256`);
    expect(JSON.stringify(model.requests[1].prompt).length).toBeLessThan(100_000);
  });
});

describe("close", () => {
  it("waits for a call in flight, starts no other, and is final", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const both = parallelStep(refund7, callStep("refund", { order: "8" }));
    const first = boss(
      { boss: [both] },
      { store, limits: { parallelCalls: 1 }, handlers: { refund: () => hold.hold({ receipt: "kept" }) } },
    );
    const run = failsWith(first.agent.forward(task, inS), "closed");
    await hold.reached;
    const closing = first.agent.close();
    setTimeout(hold.open, 30);
    await Promise.all([closing, run]);
    expect(first.refund).toHaveBeenCalledTimes(1);
    for (const use of [first.agent.forward(task), first.agent.resume(inS), first.agent.recover()])
      await failsWith(use, "closed");

    const second = boss({ boss: [done] }, { store });
    expect(await second.agent.forward(task, inS)).toEqual({ answer: "done" });
    expect(second.refund.mock.calls.map(([{ order }]) => order)).toEqual(["8"]);
    expect(lastValues(second.model.requests[0])).toEqual([{ receipt: "kept" }, { receipt: "receipt-8" }]);
  });

  it("gives up on a call after graceMs, whose outcome is then unknown", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const { agent } = boss({ boss: [refund7] }, { store, handlers: { refund: (_args, ctx) => hold.wait(ctx.signal) } });
    const run = failsWith(agent.forward(task, inS), "closed");
    const signal = await hold.reached;
    await Promise.all([agent.close({ graceMs: 10 }), run]);
    expect(signal.aborted).toBe(true);
    expect((await pauseOf(boss({}, { store }).agent.resume(inS))).requests).toMatchObject([
      { kind: "outcome-unknown" },
    ]);
  });
});

describe("a repeated request", () => {
  const options = { ...inS, requestId: "r" };

  it("is refused with another input, while it runs and afterwards", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const run = boss({ boss: [held(hold, done), done] }, { store }).agent.forward(task, options);
    await hold.reached;
    await failsWith(boss({}, { store }).agent.forward({ task: "Refund order 8" }, options), "request-mismatch");
    hold.open();
    await run;
    await failsWith(boss({}, { store }).agent.forward({ task: "Refund order 8" }, options), "request-mismatch");
    expect(await boss({}, { store }).agent.forward(task, options)).toEqual({ answer: "done" });
  });

  it.each(["the same process", "another"])("that gives up in %s leaves the run going", async (where) => {
    const [store, hold, controller] = [memoryStore(), gate(), new AbortController()];
    const { agent } = boss({ boss: [held(hold, done)] }, { store });
    const run = agent.forward(task, options);
    await hold.reached;
    const duplicate = (where === "another" ? boss({}, { store }).agent : agent).forward(task, {
      ...options,
      signal: controller.signal,
    });
    setTimeout(() => controller.abort(), 30);
    await failsWith(duplicate, "aborted");
    hold.open();
    expect(await run).toEqual({ answer: "done" });
  });
});

describe("after a crash", () => {
  async function crashed(store, options = {}) {
    const [view, hold] = [processView(store), gate()];
    void boss({ boss: [refund7, held(hold, done)] }, { store: view.store }).agent.forward(task, { ...inS, ...options });
    await hold.reached;
    await view.die();
  }

  it("the same input joins the unfinished round", async () => {
    const store = memoryStore();
    await crashed(store);
    const { agent, model, refund } = boss({ boss: [done] }, { store });
    expect(await agent.forward(task, inS)).toEqual({ answer: "done" });
    expect(refund).not.toHaveBeenCalled();
    model.assertDone();
  });

  it.each([
    ["another input", { task: "Other" }, {}],
    ["another user", task, { context: { user: "bob" } }],
    ["another requestId", task, { requestId: "new" }],
  ])("%s gets a round of its own, and hears only that", async (_, input, options) => {
    const store = memoryStore();
    await crashed(store, { context: { user: "ann" } });
    const { agent } = boss({ boss: [callStep("lookUp", { order: "7" }), textStep("old"), textStep("new")] }, { store });
    const heard = [];
    for await (const event of agent.streamingForward(input, { ...inS, ...options }))
      heard.push(event.text ?? event.type);
    expect(heard).toEqual(["turn-start", "new", "finish"]);
  });

  it("a reply whose approval predicate was running is neither lost nor paid for again", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const view = processView(store);
    const reply = parallelStep(callStep("pay"), callStep("refund", "{broken"), callStep("lookUp", { order: "7" }));
    void boss({ boss: [reply] }, { store: view.store, approvals: { pay: hold.wait } }).agent.forward(task, inS);
    await hold.reached;
    await view.die();
    const { agent, model, pay } = boss({ boss: [done] }, { store });
    expect((await agent.getSession("s")).usage.modelCalls).toBe(1);
    await agent.resume(inS);
    expect(pay).toHaveBeenCalledTimes(1);
    expect(lastValues(model.requests[0])).toEqual([{}, expect.stringContaining("JSON"), { text: "found" }]);
  });

  it("a call that kills each process ends in crash-loop, and the other sessions finish", async () => {
    const store = memoryStore();
    const script = (request) =>
      request.prompt.at(-1).role === "tool" ? done : callStep("lookUp", { order: userText(request) });
    let kills = 0;
    async function lifetime(work) {
      const [view, death] = [processView(store), gate()];
      const lookUp = async ({ order }) => {
        if (!order.includes("poison")) return new Promise((resolve) => setTimeout(resolve, 40, { text: "t" }));
        kills++;
        await new Promise((resolve) => setTimeout(resolve, 10));
        return view.die().then(() => death.wait());
      };
      const { agent } = boss({ boss: script, clerk: script }, { store: view.store, handlers: { lookUp } });
      return Promise.race([work(agent), death.reached]);
    }
    await lifetime((agent) =>
      Promise.all(["a", "poison", "b"].map((id) => agent.forward({ task: id }, { sessionId: id }))),
    );
    let recovered: unknown;
    while (!recovered && kills < 20) recovered = await lifetime((agent) => agent.recover());
    expect(kills).toBe(6);
    expect(recovered).toContainEqual(
      expect.objectContaining({ sessionId: "poison", error: expect.objectContaining({ code: "crash-loop" }) }),
    );
    const statuses = (await boss({}, { store }).agent.listSessions()).map(({ sessionId, status }) => [
      sessionId,
      status,
    ]);
    expect(Object.fromEntries(statuses)).toEqual({ a: "completed", b: "completed", poison: "failed" });
  });

  it("the same input waits for a round that recover has taken over", async () => {
    const [store, hold] = [memoryStore(), gate()];
    await crashed(store);
    const recovering = boss({ boss: [held(hold, done)] }, { store }).agent.recover();
    await hold.reached;
    const { agent, model } = boss({}, { store });
    await failsWith(agent.forward({ task: "Another" }, inS), "session-busy");
    const joining = agent.forward(task, inS);
    await new Promise((resolve) => setTimeout(resolve, 50));
    hold.open();
    expect([await joining, model.requests]).toEqual([{ answer: "done" }, []]);
    await recovering;
  });

  it("recover stops waiting when its signal fires, and aborts nothing", async () => {
    const [store, hold, controller] = [memoryStore(), gate(), new AbortController()];
    await crashed(store);
    const { agent } = boss({ boss: [held(hold, done)] }, { store });
    await failsWith(agent.recover({ signal: AbortSignal.abort() }), "aborted");
    const recovering = agent.recover({ signal: controller.signal });
    await hold.reached;
    controller.abort();
    await failsWith(recovering, "aborted");
    hold.open();
    await untilStatus(agent, "s", "completed");
  });
});

describe("options", () => {
  it("refuse a scope that is undefined, in every method", async () => {
    const { agent } = boss({ boss: [done, done] });
    await agent.forward(task, inS);
    const scope = undefined;
    const uses = [
      agent.forward(task, { ...inS, scope }),
      agent.resume({ ...inS, scope }),
      agent.listSessions({ scope }),
      agent.recover({ scope }),
    ];
    for (const method of ["getSession", "abort", "deleteSession"]) uses.push(agent[method]("s", { scope }));
    await Promise.all(uses.map((use) => failsWith(use, "invalid-options", "leave the key out")));
    expect(await agent.forward(task, { scope })).toEqual({ answer: "done" });
  });

  it.each([
    ["forward", { abortSignal: AbortSignal.abort() }, "signal"],
    ["forward", { sessionID: "s" }, "sessionId"],
    ["forward", { session_id: "s" }, "sessionId"],
    ["resume", { ...inS, decision: {} }, "decisions"],
    ["listSessions", { scopes: "a" }, "scope"],
    ["close", { grace: 1 }, "graceMs"],
  ])("of %s refuse %j and suggest %s", async (method, options, near) => {
    const { agent } = boss({});
    await failsWith(
      method === "forward" ? agent.forward(task, options) : agent[method](options),
      "invalid-options",
      `mean ${near}?`,
    );
  });

  it.each([
    [{ middleware: [] }, "middlewares"],
    [{ limits: { modelCall: 1 } }, "modelCalls"],
    [{ clerk: { systemprompt: () => "" } }, "systemPrompt"],
    [{ telemetry: { enable: false } }, "enabled"],
    [{ models: { subAgent: {} } }, "subagent"],
  ])("of a factory refuse %j and suggest %s", (options, near) => {
    expect(() => boss({}, options)).toThrow(`Did you mean ${near}?`);
  });
});

describe("host code that goes wrong", () => {
  it("fails the call of a child whose systemPrompt hook throws", async () => {
    const systemPrompt = () => Promise.reject(new Error("No policy"));
    const { agent, model } = boss({ boss: [callStep("clerk", { task: "t" }), done] }, { clerk: { systemPrompt } });
    const log = eventLog();
    await agent.forward(task, { onEvent: log.onEvent });
    expect(requestsOf(model, "clerk")).toEqual([]);
    expect(lastValues(model.requests[1])[0]).toContain("hook-failed");
    expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("No policy") }]);
  });

  it("warns the host when a handler's own run pauses", async () => {
    const inner = scripted(agents.createAsker, { asker: [callStep("askClarification", { question: "Which?" })] }).agent;
    const { agent, model } = boss({ boss: [refund7, done] }, { handlers: { refund: () => inner.forward(task) } });
    const log = eventLog();
    await agent.forward(task, { onEvent: log.onEvent });
    expect(log.of("warning")).toMatchObject([{ message: expect.stringMatching(/refund.*a child/) }]);
    expect(lastValues(model.requests[1])[0]).not.toContain("resume()");
  });

  it.each([
    ["a token from the environment", () => new Error("401 for Bearer tok-12345678")],
    ["a password from a URL", () => new Error("auth failed: hunter2hunter2")],
    ["an object with headers", () => ({ status: 401, headers: { authorization: "Bearer other-87654321" } })],
  ])("keeps %s from the model, the events and the store", async (_, thrown) => {
    const fail = () => Promise.reject(thrown());
    const env = { API_TOKEN: "tok-12345678", DATABASE_URL: "postgres://app:hunter2hunter2@db/app" };
    const store = memoryStore();
    const calls = parallelStep(refund7, callStep("pay"), callStep("clerk", { task: "t" }));
    const hooks = { approvals: { pay: fail }, onComplete: fail, requestFunctions: fail, clerk: { systemPrompt: fail } };
    const { agent, model } = boss({ boss: [calls, done] }, { store, env, handlers: { refund: fail }, ...hooks });
    const log = eventLog();
    await agent.forward(task, { ...inS, onEvent: log.onEvent });
    expect(log.of("tool-result").filter(({ error }) => error)).toHaveLength(3);
    const everything = JSON.stringify([model.requests, log.events, await store.read({ scope: "", id: "s" })]);
    expect(everything).not.toMatch(/12345678|hunter2|87654321/);
  });
});

describe("the root's updateInputs", () => {
  const card = { task: "Pay with 4111111111111111" };

  it("runs before anything is stored, and a retry is still the same request", async () => {
    const store = memoryStore();
    const updateInputs = (input, ctx) => ({ task: `${input.task.replace(/\d{12}/, "****")} for ${ctx.context.user}` });
    const { agent, model } = boss({ boss: [done] }, { store, updateInputs });
    await agent.forward(card, { ...inS, requestId: "r", context: { user: "ann" } });
    expect(await agent.forward(card, { ...inS, requestId: "r" })).toEqual({ answer: "done" });
    expect(userText(model.requests[0])).toContain("Pay with ****1111 for ann");
    expect(JSON.stringify(await store.read({ scope: "", id: "s" }))).not.toContain("41111");
  });

  it.each([() => Promise.reject(new Error("No cards")), () => ({ task: [] })])(
    "refuses the input by %s",
    async (updateInputs) => {
      const { agent } = boss({}, { updateInputs });
      await failsWith(agent.forward(card, inS), "hook-failed", "updateInputs");
      expect(await agent.getSession("s")).toBeUndefined();
    },
  );
});

describe("checkOutput", () => {
  const leaking = [textStep("The key is 12345"), finishStep({ answer: "The key is 12345" })];

  it.each(leaking)("replaces an output before any delta or onComplete has it", async (reply) => {
    const onComplete = vi.fn();
    const checkOutput = ({ answer }) => ({ answer: answer.replace(/\d+/, "hidden") });
    const { agent } = boss({ boss: [{ ...refund7, text: "Using 12345" }, reply] }, { checkOutput, onComplete });
    const log = eventLog();
    expect(await agent.forward(task, { ...inS, onEvent: log.onEvent })).toEqual({ answer: "The key is hidden" });
    expect(log.of("text-delta")).toMatchObject([{ text: "The key is hidden" }]);
    expect(
      JSON.stringify([log.events, onComplete.mock.calls[0][0], (await agent.getSession("s")).output]),
    ).not.toContain("12345");
  });

  it.each([() => Promise.reject(new Error("Rude")), () => ({ answer: [] })])(
    "refuses one by %s",
    async (checkOutput) => {
      const { agent } = boss({ boss: [leaking[0]] }, { checkOutput });
      const log = eventLog();
      await failsWith(agent.forward(task, { ...inS, onEvent: log.onEvent }), "hook-failed", "checkOutput");
      expect(log.events).toMatchObject([{ type: "turn-start" }]);
      expect(await agent.getSession("s")).not.toHaveProperty("output");
    },
  );

  it("keeps the output when it returns nothing, and covers a child", async () => {
    const clerk = { checkOutput: () => ({ answer: "checked" }) };
    const { agent, model } = boss(
      { boss: [callStep("clerk", { task: "t" }), done], clerk: [leaking[0]] },
      { clerk, checkOutput() {} },
    );
    expect(await agent.forward(task)).toEqual({ answer: "done" });
    expect(lastValues(model.requests.at(-1))).toEqual([{ answer: "checked" }]);
  });
});
