import { memoryStore } from "@agentc/core";
import { callStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import {
  eventLog,
  failsWith,
  gate,
  held,
  pauseOf,
  processView,
  requestsOf,
  scripted,
  userText,
} from "../support/runs.js";

const common = { description: "Helps.", signature: "task -> answer" };
const tool = (name, more = {}) => ({ name, description: "Acts.", signature: "->", ...more });
const worker = { agent: "worker", forwardTools: true };

const agents = await loadAgents({
  "agents/boss.yaml": {
    ...common,
    name: "boss",
    functions: [tool("act"), tool("sign", { approval: "required" }), { agent: "deputy" }],
    persistentAgents: [{ ...worker, mode: "non-blocking", awaitable: true }],
  },
  "agents/deputy.yaml": { ...common, name: "deputy", persistentAgents: [worker] },
  "agents/worker.yaml": { ...common, name: "worker", functions: [tool("dig")] },
});

const task = { task: "t" };
const inS = { sessionId: "s" };
const done = textStep("done");
const spawn = spawnStep("worker", { name: "w", initialMessage: "Dig." });
const wait = callStep("companion.waitForResult", { name: "w" });

function boss(scripts, options = {}) {
  const functions = { act: vi.fn(), sign: vi.fn() };
  const bindings = { functions, agents: { worker: { functions: { dig() {} } } } };
  return { functions, ...scripted(agents.createBoss, scripts, { ...bindings, ...options }) };
}

describe("a background child", () => {
  it("sends no notice of a termination that its parent asked for", async () => {
    const stop = callStep("companion.terminateChild", { name: "w" });
    const { agent, model } = boss({ boss: [spawn, stop, done], worker: [held(gate(), done)] });
    await agent.forward(task);
    expect(userText(requestsOf(model, "boss")[2])).not.toContain("Data from");
  });

  it("does not hold back the pause of a later round", async () => {
    const { agent } = boss({ boss: [spawn, done, callStep("sign")], worker: [held(gate(), done)] });
    await agent.forward(task, inS);
    expect((await pauseOf(agent.forward(task, inS))).requests).toMatchObject([{ function: "sign" }]);
    await agent.close();
  });

  it("forwards no call past a parent that forwards none", async () => {
    const log = eventLog();
    const scripts = { boss: [callStep("deputy", task), done], deputy: [spawn, done], worker: [callStep("dig"), done] };
    const { agent, model } = boss(scripts);
    await agent.forward(task, log);
    model.assertDone();
    expect(log.of("tool-call").map((event) => event.name)).toEqual(["deputy"]);
  });

  it("is taken over by a parent that waits for it, once its process has died", async () => {
    const [store, digging, waiting] = [memoryStore(), gate(), gate()];
    const first = processView(store);
    await boss({ boss: [spawn, done], worker: [held(digging, done)] }, { store: first.store }).agent.forward(task, inS);
    await digging.reached;
    waiting.open();
    const { agent } = boss({ boss: [held(waiting, wait), done], worker: [done] }, { store, leaseMs: 100 });
    const run = agent.forward(task, inS);
    await waiting.reached;
    await first.die();
    expect(await run).toEqual({ answer: "done" });
  });
});

describe("a caller", () => {
  it("is refused an approval that another process took while its hooks were asked", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const quick = boss({ boss: [callStep("sign"), done] }, { store });
    const { requests } = await pauseOf(quick.agent.forward(task, inS));
    const deciding = (approved) => ({ ...inS, decisions: { [requests[0].id]: approved } });
    const late = boss({}, { store, requestFunctions: hold.wait }).agent.resume(deciding(false));
    await hold.reached;
    await quick.agent.resume(deciding(true));
    hold.open([]);
    await failsWith(late, "invalid-answer");
  });

  it("that retries an old request aborts no later round", async () => {
    const [hold, controller] = [gate(), new AbortController()];
    const store = memoryStore();
    let aboutToJoin = false;
    const { agent } = boss({ boss: [done, held(hold, done)] }, { store });
    await agent.forward(task, { ...inS, requestId: "first" });
    const second = agent.forward(task, inS);
    await hold.reached;
    // The signal fires after the retry has first read the session, as it asks who owns it.
    const liveLeases = (owners) => {
      aboutToJoin = true;
      return store.liveLeases(owners);
    };
    const read = (...args) => {
      if (aboutToJoin) controller.abort();
      return store.read(...args);
    };
    const elsewhere = boss({}, { store: { ...store, read, liveLeases } }).agent;
    await elsewhere.forward(task, { ...inS, requestId: "first", signal: controller.signal });
    hold.open();
    expect(await second).toEqual({ answer: "done" });
  });

  it("that only waits gives up on a store that stays down", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const options = { ...inS, requestId: "r" };
    const first = boss({ boss: [held(hold, done)] }, { store }).agent.forward(task, options);
    await hold.reached;
    const down = { ...store, revisions: () => Promise.reject(new Error("No route")) };
    await failsWith(boss({}, { store: down, leaseMs: 100 }).agent.forward(task, options), "store-failed", "No route");
    hold.open();
    await first;
  });

  it("that listens gets no success from a truncated stream", async () => {
    const { agent } = boss({ boss: [{ text: "Half an ans", finishReason: "length" }] });
    await failsWith(agent.forward(task, eventLog()), "model-failed", "cut off");
  });
});

describe("an abort", () => {
  it("stops a call that middleware was holding back, and lets middleware around a child clean up", async () => {
    const [slow, thinking] = [gate(), gate()];
    const ended = [];
    const wrapToolCall = async (call, next) => {
      if (call.name === "act") await slow.wait();
      return next().finally(() => ended.push(call.name));
    };
    const { agent, functions } = boss(
      { boss: [parallelStep(callStep("act"), callStep("deputy", task))], deputy: [held(thinking, done)] },
      { middlewares: [{ wrapToolCall }] },
    );
    const run = failsWith(agent.forward(task, inS), "aborted");
    await Promise.all([slow.reached, thinking.reached]);
    await agent.abort("s");
    await run;
    slow.open();
    await expect.poll(() => ended).toEqual(["deputy", "act"]);
    expect(functions.act).not.toHaveBeenCalled();
  });
});

describe("a misspelt name", () => {
  const run = async (options) => boss({ boss: [done] }, options).agent.forward(task);
  const wipe = { name: "wipe", description: "Wipes.", inputSchema: { type: "object" }, handler() {} };
  class Guard {
    wrapToolcall() {}
  }
  class Wipe {
    needsApproval() {}
  }

  it.each([
    [{ middlewares: [{ wrapToolcall() {} }] }, "Did you mean wrapToolCall?"],
    [{ middlewares: [{ beforeRun() {} }] }, '"beforeRun"'],
    [{ sharedMiddlewares: [new Guard()] }, "Did you mean wrapToolCall?"],
    [{ agents: { worker: { middlewares: [{ wrapToolCall() {}, wrapModel() {} }] } } }, "Did you mean wrapModelCall?"],
    [{ mcp: { files: { header() {} } } }, "Did you mean headers?"],
    [{ requestFunctions: () => [{ ...wipe, aproval: "required" }] }, "Did you mean approval?"],
    [{ requestFunctions: () => [{ ...wipe, confirm: true }] }, '"confirm"'],
    [{ requestFunctions: () => [Object.assign(new Wipe(), wipe)] }, "Did you mean approval?"],
  ])("is invalid-options (%#)", (options, text) => failsWith(run(options), "invalid-options", text));

  it("is not a middleware's own state", async () => {
    const middlewares = [{}, { name: "log", modelCalls: 0, wrapToolCall: (call, next) => next(call) }];
    expect(await run({ middlewares })).toEqual({ answer: "done" });
  });
});
