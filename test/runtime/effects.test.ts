import { memoryStore } from "@agentc/core";
import { callStep, finishStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { agents, boss, done, inS, outage, refund7, task, times } from "../support/refunding-agents.js";
import {
  eventLog,
  failsWith,
  gate,
  held,
  lastValues,
  pauseOf,
  requestsOf,
  scripted,
  untilStatus,
  userText,
} from "../support/runs.js";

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
    expect(log.of("warning")).toMatchObject([
      { message: expect.stringContaining("They had called: refund (outcome unknown).") },
    ]);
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
