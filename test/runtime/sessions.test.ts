import { memoryStore } from "@agentc/core";
import { callStep, errorStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import {
  errorResult,
  failsWith,
  gate,
  held,
  lastResults,
  lastValues,
  pauseOf,
  processView,
  scripted,
  userText,
} from "../support/runs.js";

const agents = await loadAgents({
  "agents/chat.yaml": {
    name: "chat",
    signature: "say -> reply",
    functions: [
      { name: "pay", description: "Pays.", signature: "-> receipt:string" },
      { name: "look", description: "Looks.", signature: "-> seen:string", idempotent: true },
    ],
  },
  "agents/brief.yaml": { name: "brief", signature: "say -> reply", historyRounds: 1, context: "user:string" },
});

const hi = { say: "hi" };
const inS = { sessionId: "s" };
const ok = textStep("ok");
const echo = (request) =>
  textStep(
    userText(request)
      .match(/(?<=<say>\n).*/g)
      .join("+"),
  );

function chat(steps, { pay = () => ({ receipt: "r" }), look = () => ({ seen: "x" }), ...options } = {}) {
  return scripted(agents.createChat, { chat: steps }, { functions: { pay, look }, ...options });
}

/** Starts a run in a process that dies inside its first call of a tool. */
async function crashInside(tool, store, options = inS) {
  const hold = gate();
  const view = processView(store);
  chat([callStep(tool)], { store: view.store, [tool]: (_args, ctx) => hold.wait(ctx.idempotencyKey) }).agent.forward(
    hi,
    options,
  );
  const key = await hold.reached;
  await view.die();
  return key;
}

describe("a session", () => {
  it("continues its conversation, apart from the same id in another scope", async () => {
    const { agent } = chat(echo);
    await agent.forward({ say: "one" }, { ...inS, scope: "a" });
    expect(await agent.forward({ say: "other" }, { ...inS, scope: "b" })).toEqual({ reply: "other" });
    expect(await agent.forward({ say: "two" }, { ...inS, scope: "a" })).toEqual({ reply: "one+two" });
    expect(await agent.getSession("s")).toBeUndefined();
    expect(await agent.listSessions()).toEqual([]);
    expect(await agent.listSessions({ scope: "a" })).toEqual([
      { sessionId: "s", status: "completed", updatedAt: expect.any(String) },
    ]);
    expect([await agent.deleteSession("s"), await agent.deleteSession("s", { scope: "a" })]).toEqual([false, true]);
    expect(await agent.getSession("s", { scope: "b" })).toMatchObject({ output: { reply: "other" } });
    expect(await agent.forward({ say: "anew" }, { ...inS, scope: "a" })).toEqual({ reply: "anew" });
  });

  it("sends only historyRounds earlier rounds, keeps them all, and remembers its context", async () => {
    const thinking = (request) => ({ ...echo(request), reasoning: { text: `at ${userText(request)}` } });
    const { agent } = scripted(agents.createBrief, { brief: thinking });
    await failsWith(agent.forward(hi, inS), "invalid-input", "user");
    await agent.forward({ say: "1" }, { ...inS, context: { user: "u" } });
    await agent.forward({ say: "2" }, inS);
    expect(await agent.forward({ say: "3" }, inS)).toEqual({ reply: "2+3" });
    expect((await agent.getSession("s")).messages).toHaveLength(6);
  });

  it("shows no output after a round that failed, and goes on", async () => {
    const { agent } = chat([ok, errorStep("Refused"), ok]);
    await agent.forward(hi, inS);
    await failsWith(agent.forward(hi, inS), "model-failed");
    const session = await agent.getSession("s");
    expect([session.status, session.output, session.error.code]).toEqual(["failed", undefined, "model-failed"]);
    expect(await agent.forward(hi, inS)).toEqual({ reply: "ok" });
  });

  it("belongs to one root agent", async () => {
    const store = memoryStore();
    await chat([ok], { store }).agent.forward(hi, inS);
    const { agent } = scripted(agents.createBrief, {}, { store });
    for (const use of [
      () => agent.forward(hi, inS),
      () => agent.resume(inS),
      () => agent.deleteSession("s"),
      () => agent.abort("s"),
    ]) {
      await failsWith(use(), "session-mismatch");
    }
  });

  it("is busy during a round, here and elsewhere, but a retried request joins it", async () => {
    const store = memoryStore();
    const hold = gate();
    const { agent, model } = chat([held(hold, textStep("first")), textStep("second")], { store });
    const other = chat([], { store }).agent;
    const request = { ...inS, requestId: "__proto__" };
    const first = agent.forward(hi, request);
    await hold.reached;
    const eavesdropper = vi.fn();
    for (const caller of [agent, other]) {
      await failsWith(caller.forward(hi, { ...inS, onEvent: eavesdropper }), "session-busy");
      await failsWith(caller.resume(inS), "session-busy");
    }
    const retries = [agent.forward(hi, request), other.forward(hi, request)];
    hold.open();
    expect(await Promise.all([first, ...retries])).toEqual(Array(3).fill({ reply: "first" }));
    await agent.forward(hi, inS);
    expect(await other.forward(hi, request)).toEqual({ reply: "first" });
    expect(model.requests).toHaveLength(2);
    expect(eavesdropper).not.toHaveBeenCalled();
  });

  it("lets one of two racing callers in", async () => {
    const store = memoryStore();
    const hold = gate();
    const runs = [0, 1].map(() => chat([held(hold, ok)], { store }).agent.forward(hi, inS));
    await failsWith(Promise.race(runs), "session-busy");
    hold.open();
    expect(await Promise.any(runs)).toEqual({ reply: "ok" });
  });

  it.each(["abort", "deleteSession"])("stops when another process calls %s", async (method) => {
    const store = memoryStore();
    const hold = gate();
    const run = failsWith(
      chat([callStep("pay")], { store, pay: (_args, ctx) => hold.wait(ctx.signal) }).agent.forward(hi, inS),
      "aborted",
    );
    const signal = await hold.reached;
    expect(await chat([], { store }).agent[method]("s")).toBe(true);
    await run;
    expect(signal.aborted).toBe(true);
  });

  it("writes no more at turn 20 than at turn 10", async () => {
    const sizes = [];
    const { store } = processView(memoryStore(), (commit, write) => {
      sizes.push(JSON.stringify(commit.records).length);
      return write();
    });
    await chat([...Array(22).fill(callStep("look")), ok], { store }).agent.forward(hi, inS);
    expect(sizes[40] + sizes[41]).toBeLessThan((sizes[20] + sizes[21]) * 1.05);
  });
});

describe("after a crash", () => {
  it("reruns an idempotent call with the same key", async () => {
    const store = memoryStore();
    const key = await crashInside("look", store, { ...inS, scope: "tenant" });
    const look = vi.fn(() => ({ seen: "x" }));
    const { agent } = chat([ok], { store, look });
    expect(await agent.recover({ scope: "another" })).toEqual([]);
    expect(await agent.recover()).toEqual([{ sessionId: "s", scope: "tenant", status: "completed" }]);
    expect(look.mock.calls.map(([, ctx]) => ctx.idempotencyKey)).toEqual([key]);
    expect(await agent.recover()).toEqual([]);
  });

  it.each([
    ["retry", { type: "json", value: { receipt: "again" } }, 1],
    [{ result: { receipt: "found" } }, { type: "json", value: { receipt: "found" } }, 0],
    [{ error: "Never arrived" }, errorResult("Never arrived"), 0],
  ])("asks about any other call, and takes %j", async (decision, result, runs) => {
    const store = memoryStore();
    const idempotencyKey = await crashInside("pay", store);
    const pay = vi.fn(() => ({ receipt: "again" }));
    const { agent, model } = chat([ok], { store, pay });
    const { requests } = await pauseOf(agent.resume(inS));
    expect(requests).toMatchObject([{ kind: "outcome-unknown", function: "pay", idempotencyKey }]);
    const decide = (value) => agent.resume({ ...inS, decisions: { [requests[0].id]: value } });
    for (const wrong of [true, { result: { receipt: 1 } }, {}]) await failsWith(decide(wrong), "invalid-answer");
    await decide(decision);
    expect(lastResults(model.requests[0])).toEqual([result]);
    expect(pay).toHaveBeenCalledTimes(runs);
  });

  it("finishes the cut round before a new one, and does not repeat a retried request", async () => {
    const store = memoryStore();
    await crashInside("look", store);
    expect(await chat(echo, { store }).agent.forward({ say: "next" }, inS)).toEqual({ reply: "hi+next" });
    const request = { sessionId: "t", requestId: "r" };
    await crashInside("look", store, request);
    expect(await chat([echo], { store }).agent.forward(hi, request)).toEqual({ reply: "hi" });
  });

  it("leaves a living owner alone, however long its call takes", async () => {
    const store = memoryStore();
    const hold = gate();
    const renewals = vi.spyOn(store, "renewLeases");
    const run = chat([held(hold, ok)], { store, leaseMs: 2000 }).agent.forward(hi, inS);
    await expect.poll(() => renewals.mock.calls.length, { timeout: 30_000 }).toBeGreaterThan(5);
    expect(await chat([], { store }).agent.recover()).toEqual([]);
    hold.open();
    expect(await run).toEqual({ reply: "ok" });
  });

  it("refuses a writer that only stalled", async () => {
    const store = memoryStore();
    const hold = gate();
    const pay = vi.fn();
    const view = processView(store);
    const stalled = failsWith(
      chat([held(hold, callStep("pay"))], { store: view.store, pay }).agent.forward(hi, inS),
      "lease-lost",
    );
    await hold.reached;
    await view.expireLeases();
    const { agent } = chat([textStep("from B")], { store });
    await agent.resume(inS);
    hold.open();
    await stalled;
    expect(pay).not.toHaveBeenCalled();
    expect(await agent.getSession("s")).toMatchObject({ output: { reply: "from B" }, messages: { length: 2 } });
  });

  it("is the same after close(), without waiting for a lease", async () => {
    const store = memoryStore();
    const hold = gate();
    const { agent } = chat([held(hold, ok)], { store });
    const run = failsWith(agent.forward(hi, inS), "closed");
    const { abortSignal } = await hold.reached;
    await agent.close();
    await run;
    expect(abortSignal.aborted).toBe(true);
    expect(await chat([ok], { store }).agent.resume(inS)).toEqual({ reply: "ok" });
  });
});

describe("a failing store", () => {
  const holdsReceipt = (commit) => JSON.stringify(commit.records).includes("paid-once");

  it.each(["before", "after"])("loses nothing when one commit fails %s it is written", async (when) => {
    let failures = 1;
    const { store } = processView(memoryStore(), async (commit, write) => {
      if (!holdsReceipt(commit) || failures-- <= 0) return write();
      if (when === "after") await write();
      throw new Error("Connection lost");
    });
    const pay = vi.fn(() => ({ receipt: "paid-once" }));
    const { agent, model } = chat([callStep("pay"), ok], { store, pay });
    await agent.forward(hi, inS);
    expect(pay).toHaveBeenCalledTimes(1);
    expect(lastValues(model.requests[1])).toEqual([{ receipt: "paid-once" }]);
  });

  it("gives a clear error when it stays down, and harms no other session", async () => {
    const { store } = processView(memoryStore(), (commit, write) =>
      holdsReceipt(commit) ? Promise.reject(new Error("Disk full")) : write(),
    );
    const { agent } = chat([callStep("pay"), ok], { store, pay: () => ({ receipt: "paid-once" }) });
    await failsWith(agent.forward(hi, inS), "store-failed", "Disk full");
    expect(await agent.forward(hi, { sessionId: "other" })).toEqual({ reply: "ok" });
    expect((await pauseOf(agent.resume(inS))).requests).toMatchObject([{ kind: "outcome-unknown" }]);
  });

  it("can be resumed as soon as the caller hears of the failure", async () => {
    let isDown = true;
    const slow = memoryStore();
    const { releaseLease } = slow;
    slow.releaseLease = (owner) => new Promise((resolve) => setTimeout(resolve, 50, owner)).then(releaseLease);
    const { store } = processView(slow, (commit, write) =>
      isDown && holdsReceipt(commit) ? Promise.reject(new Error("Disk full")) : write(),
    );
    const { agent } = chat([callStep("pay")], { store, pay: () => ({ receipt: "paid-once" }) });
    await failsWith(agent.forward(hi, inS), "store-failed");
    isDown = false;
    expect((await pauseOf(agent.resume(inS))).requests).toMatchObject([{ function: "pay" }]);
  });

  it("calls no onComplete for a round whose abort is still being committed", async () => {
    const [onComplete, hooks, writing] = [vi.fn(), gate(), gate()];
    const { store } = processView(memoryStore(), async (commit, write) => {
      if (commit.status === "terminated") await writing.wait();
      return write();
    });
    const { agent } = chat([ok], { store, onComplete, requestFunctions: hooks.wait });
    const run = failsWith(agent.forward(hi, inS), "aborted");
    await hooks.reached;
    const aborted = agent.abort("s");
    await writing.reached;
    hooks.open([]);
    await new Promise(setImmediate);
    writing.open();
    await Promise.all([run, aborted]);
    expect(onComplete).not.toHaveBeenCalled();
  });

  async function tampered(change) {
    const store = memoryStore();
    const { agent } = chat(() => ok, { store });
    await agent.forward(hi, inS);
    const key = { scope: "", id: "s" };
    const stored = await store.read(key);
    const [message] = stored.records.find(([name]) => name.startsWith("messages/"));
    await store.commit(key, { ...stored, version: stored.version + 1, childIds: [], records: [], ...change(message) });
    return { agent, read: () => store.read(key) };
  }

  it.each(['{"round":', null])("names a session with the record %j as damaged, and can delete it", async (json) => {
    const { agent } = await tampered((message) => ({ records: [[message, json]] }));
    await failsWith(agent.forward(hi, inS), "session-damaged", "record");
    expect(await agent.forward(hi, { sessionId: "other" })).toEqual({ reply: "ok" });
    expect(await agent.deleteSession("s")).toBe(true);
  });

  it("leaves a session of a newer format untouched", async () => {
    const { agent, read } = await tampered(() => ({ format: 99 }));
    const before = await read();
    for (const use of [
      () => agent.forward(hi, inS),
      () => agent.getSession("s"),
      () => agent.abort("s"),
      () => agent.deleteSession("s"),
    ]) {
      await failsWith(use(), "unsupported-format", "Upgrade");
    }
    expect(await read()).toEqual(before);
  });
});
