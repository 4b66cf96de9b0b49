import { memoryStore } from "@agentc/core";
import { callStep, errorStep, parallelStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { boss, done, inS, outage, refund7, task } from "../support/refunding-agents.js";
import {
  failsWith,
  gate,
  held,
  lastValues,
  pauseOf,
  processView,
  scripted,
  untilStatus,
  userText,
} from "../support/runs.js";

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

  it.each(["model", "function"])("is no crash loop, however often it cuts off a %s call", async (kind) => {
    const store = memoryStore();
    for (let closed = 0; closed < 8; closed++) {
      const hold = gate();
      const step = kind === "model" ? held(hold, done) : callStep("lookUp", { order: "7" });
      const { agent } = boss({ boss: [step] }, { store, handlers: { lookUp: (_args, ctx) => hold.wait(ctx.signal) } });
      const run = failsWith(closed === 0 ? agent.forward(task, inS) : agent.resume(inS), "closed");
      await Promise.race([hold.reached, run]);
      await Promise.all([agent.close({ graceMs: 1 }), run]);
    }
    expect(await boss({ boss: [done] }, { store }).agent.resume(inS)).toEqual({ answer: "done" });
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

describe("a function that a deploy no longer marks idempotent", () => {
  const release = async (idempotent, steps) => {
    const send = { name: "send", description: "Sends.", signature: "->", idempotent };
    const files = {
      "agents/post.yaml": { name: "post", signature: "task -> answer", functions: [send], ...(steps && { steps }) },
    };
    return (await loadAgents(files)).createPost;
  };

  it("is not retried by a step that had failed over it", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const end = { return: { answer: "task" } };
    const send = vi.fn(() => hold.hold().then(() => Promise.reject(new Error("Timed out"))));
    const first = (await release(true, [{ function: "send", retries: 1 }, end]))({ store, functions: { send } });
    const run = failsWith(first.forward(task, inS), "closed");
    await hold.reached;
    await Promise.all([first.close(), hold.open(), run]);
    const second = (await release(false, [{ function: "send" }, end]))({ store, functions: { send } });
    expect((await pauseOf(second.resume(inS))).requests).toMatchObject([{ kind: "outcome-unknown" }]);
    expect(send).toHaveBeenCalledTimes(1);
  });

  it("is repeated only when a person says so", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const stuck = { send: (_args, ctx) => hold.wait(ctx.signal) };
    const first = scripted(await release(true), { post: [callStep("send")] }, { store, functions: stuck }).agent;
    const run = failsWith(first.forward(task, inS), "closed");
    await hold.reached;
    await Promise.all([first.close({ graceMs: 1 }), run]);

    const send = vi.fn();
    const { agent } = scripted(await release(false), { post: [done] }, { store, functions: { send } });
    const [request] = (await pauseOf(agent.resume(inS))).requests;
    expect([request.kind, send.mock.calls.length]).toEqual(["outcome-unknown", 0]);
    expect(await agent.resume({ ...inS, decisions: { [request.id]: "retry" } })).toEqual({ answer: "done" });
    expect(send).toHaveBeenCalledTimes(1);
  });
});

describe("a call that a deploy finds planned but not started", () => {
  const release = async (more, steps) => {
    const functions = [
      { name: "prepare", description: "Prepares.", signature: "->" },
      { name: "pay", description: "Pays.", signature: "amount:number ->", ...more },
    ];
    const files = {
      "agents/till.yaml": { name: "till", signature: "task -> answer", functions, ...(steps && { steps }) },
    };
    return (await loadAgents(files)).createTill;
  };
  const paying = { function: "pay", inputs: { amount: 50 } };
  const FLOW = [{ function: "prepare" }, paying, { return: { answer: "task" } }];
  const over = (limit) => ({ approval: { when: `amount > ${limit}` } });

  it.each([
    ["a new approval", {}, { approval: "required" }, undefined, true],
    ["one in a flow", {}, { approval: "required" }, FLOW, true],
    ["a lower threshold", over(100), over(10), FLOW, true],
    ["a threshold that it is still under", over(100), over(60), FLOW, false],
  ])("is held to %s", async (_, before, after, steps, asks) => {
    const [store, hold, pay] = [memoryStore(), gate(), vi.fn()];
    const options = { store, functions: { prepare: () => hold.hold({}), pay }, limits: { parallelCalls: 1 } };
    const both = parallelStep(callStep("prepare"), callStep("pay", { amount: 50 }));
    const first = scripted(await release(before, steps), { till: [both] }, options).agent;
    const run = failsWith(first.forward(task, inS), "closed");
    await hold.reached;
    await Promise.all([first.close(), hold.open(), run]);

    const { agent } = scripted(await release(after, steps), { till: [done] }, options);
    const { requests = [] } = await agent.resume(inS).catch((error) => error);
    expect([requests.map(({ kind }) => kind), pay.mock.calls.length]).toEqual(asks ? [["approval"], 0] : [[], 1]);
    if (asks) await agent.resume({ ...inS, decisions: { [requests[0].id]: true } });
    expect(pay).toHaveBeenCalledTimes(1);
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
