import { memoryStore } from "@agentc/core";
import { callStep, errorStep, parallelStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { agents, ask, chat, functions, look, paced } from "../support/attaching-agents.js";
import { eventLog, failsWith, gate, held, processView, scripted, untilStatus } from "../support/runs.js";
import { collect, joined, types, until } from "../support/watching.js";

describe("start", () => {
  it("resolves once the round is committed, under an id of its own", async () => {
    const hold = gate();
    const { agent } = chat({ chat: [held(hold, textStep("A"))] });
    const { sessionId, round } = await agent.start(ask, { scope: "s" });
    expect(round).toBe(1);
    expect(await agent.getSession(sessionId, { scope: "s" })).toMatchObject({
      status: "running",
      rounds: [{ input: ask }],
    });
    await failsWith(agent.start(ask, { sessionId, scope: "s" }), "session-busy");
    hold.open();
    expect((await collect(agent.watch(sessionId, { scope: "s" }))).at(-1)).toMatchObject({ output: { answer: "A" } });
  });

  it("gives a repeated request its round, while it runs and after", async () => {
    const hold = gate();
    const { agent, model } = chat({ chat: [held(hold, textStep("A")), textStep("B")] });
    const request = { sessionId: "s", requestId: "r" };
    const first = { sessionId: "s", round: 1 };
    expect(await Promise.all([agent.start(ask, request), agent.start(ask, request)])).toEqual([first, first]);
    await hold.reached;
    expect(await agent.start(ask, request)).toEqual(first);
    hold.open();
    await untilStatus(agent, "s", "completed");
    await agent.forward(ask, { sessionId: "s" });
    expect(await agent.start(ask, request)).toEqual(first);
    expect(joined(await collect(agent.watch("s", { round: 1 })))).toBe("A");
    model.assertDone();
  });

  it("stores nothing that it refuses", async () => {
    const { agent } = chat({});
    await failsWith(agent.start({}), "invalid-input");
    await failsWith(agent.start(ask, { requestId: "r" }), "invalid-options", "sessionId");
    await failsWith(agent.start(ask, { onEvent() {} }), "invalid-options", "onEvent");
    await failsWith(agent.start(ask, { scope: undefined }), "invalid-options", "scope");
    await failsWith(agent.start(ask, { signal: AbortSignal.abort() }), "aborted");
    expect(await agent.listSessions()).toEqual([]);
  });

  it("leaves a call in flight to end on close, and the rest to be recovered", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const { agent } = chat(
      { chat: [look] },
      { store, functions: { ...functions, look: () => hold.hold({ text: "t" }) } },
    );
    const { sessionId } = await agent.start(ask);
    const watching = collect(agent.watch(sessionId));
    await hold.reached;
    const closing = agent.close();
    hold.open();
    await Promise.all([closing, failsWith(watching, "closed")]);
    const other = chat({ chat: [textStep("A")] }, { store, functions: { ...functions, look: expect.unreachable } });
    expect(await other.agent.recover()).toMatchObject([{ sessionId, status: "completed" }]);
  });
});

describe("watch", () => {
  it("gives a late watcher whole pieces with rising numbers, and goes on after any of them", async () => {
    const { agent } = chat({
      chat: [{ ...look, reasoning: { text: "I had better look it up." } }, textStep("Steep it for three minutes.")],
    });
    const heard = eventLog();
    await agent.forward(ask, { sessionId: "s", ...heard });
    const events = await collect(agent.watch("s"));
    expect(types(events)).toEqual([
      "turn-start",
      "reasoning-delta",
      "text-delta",
      "tool-call",
      "tool-result",
      "turn-start",
      "text-delta",
      "finish",
    ]);
    expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    for (const type of ["text-delta", "reasoning-delta"]) expect(joined(events, type)).toBe(joined(heard.events, type));
    const plain = (list) => list.filter(({ type }) => !type.endsWith("delta")).map(({ seq, ...event }) => event);
    expect(plain(events)).toEqual(plain(heard.events));
    for (const { seq } of events) expect(await collect(agent.watch("s", { after: seq }))).toEqual(events.slice(seq));
  });

  it("joins a reply that began unheard, and is given the rest live", async () => {
    const { agent, model } = paced();
    const { sessionId } = await agent.start(ask);
    await model.say("One, ", "two, ");
    const watch = agent.watch(sessionId);
    const events = await until(watch, "text-delta");
    expect(events.at(-1)).toEqual({ type: "text-delta", text: "One, two, ", agent: "chat", path: ["chat"] });
    await model.say("three.");
    expect((await watch.next()).value.text).toBe("three.");
    await model.end();
    expect(types(await collect(watch))).toEqual(["finish"]);
  });

  it("has the text right across a retried model call, for a watcher that joins at any time", async () => {
    const { agent, model } = paced();
    const { sessionId } = await agent.start(ask);
    const watchers = [];
    const join = async () => {
      const watch = agent.watch(sessionId);
      watchers.push(collect(watch, await until(watch, "turn-start")));
    };
    await join();
    await model.say("Wro");
    await join();
    await model.fail();
    await model.say("Rig");
    await join();
    await model.say("ht");
    await model.end();
    await join();
    const seen = await Promise.all(watchers);
    expect(seen.map((events) => joined(events))).toEqual(["Right", "Right", "Right", "Right"]);
    expect(seen.map((events) => types(events).includes("retry"))).toEqual([true, true, false, false]);
  });

  it("takes back a reply that went for repair", async () => {
    const hold = gate();
    const { agent } = chat({ chat: [held(hold, textStep("<tool_call>look</tool_call>")), textStep("A")] });
    const watch = agent.watch((await agent.start(ask)).sessionId);
    const first = await until(watch, "turn-start");
    hold.open();
    const live = await collect(watch, first);
    expect(types(live).slice(0, 2)).toEqual(["turn-start", "text-delta"]);
    expect([types(live).includes("retry"), joined(live)]).toEqual([true, "A"]);
  });

  it("shows no reply that may hold a ! field", async () => {
    const hold = gate();
    const replies = [held(hold, textStep("Quite good.")), textStep('{"scratch":"hush","stars":4}')];
    const { agent } = scripted(agents.createRate, { rate: replies });
    const { sessionId } = await agent.start({ text: "t" });
    const watch = agent.watch(sessionId);
    const first = await until(watch, "turn-start");
    hold.open();
    const live = await collect(watch, first);
    expect(types(live)).toEqual(["turn-start", "turn-start", "finish"]);
    const late = await collect(agent.watch(sessionId));
    expect(types(late)).toEqual(["turn-start", "turn-start", "finish"]);
    expect(JSON.stringify([live, late, (await agent.getSession(sessionId)).rounds])).not.toContain("hush");
  });

  it.each([
    ["checkOutput", { checkOutput: () => ({ answer: "Clean" }) }],
    [
      "middleware",
      {
        middlewares: [
          { wrapModelCall: async (_, next) => ({ ...(await next()), content: [{ type: "text", text: "Clean" }] }) },
        ],
      },
    ],
  ])("gives the text that %s leaves, once", async (_, options) => {
    const hold = gate();
    const { agent } = chat({ chat: [held(hold, textStep("Dirty"))] }, options);
    const { sessionId } = await agent.start(ask);
    const watch = agent.watch(sessionId);
    await until(watch, "turn-start");
    hold.open();
    expect(joined(await collect(watch))).toBe("Clean");
    const late = await collect(agent.watch(sessionId));
    expect(joined(late)).toBe("Clean");
    expect(JSON.stringify([late, (await agent.getSession(sessionId)).rounds])).not.toContain("Dirty");
  });

  it("tells a pause, a failure, an abort and a deletion apart", async () => {
    const hold = gate();
    const steps = [
      callStep("pay", { amount: 1 }),
      errorStep("down"),
      held(hold, textStep("A")),
      held(hold, textStep("A")),
    ];
    const { agent } = chat({ chat: steps });
    const ending = async (act) => {
      const { sessionId } = await agent.start(ask);
      const watch = agent.watch(sessionId);
      await until(watch, "turn-start");
      await act?.(sessionId);
      return (await collect(watch)).at(-1);
    };
    expect(await ending()).toMatchObject({ type: "paused", requests: [{ function: "pay" }] });
    expect(await ending()).toMatchObject({ type: "failed", error: { code: "model-failed" } });
    expect(await ending(agent.abort)).toMatchObject({ type: "aborted", error: { code: "aborted" } });
    expect(await ending(agent.deleteSession)).toMatchObject({
      type: "aborted",
      error: { message: expect.stringContaining("deleted") },
    });
  });

  it("stops nothing by leaving, and refuses what it cannot watch", async () => {
    const hold = gate();
    const { agent } = chat({ chat: [held(hold, textStep("A"))] });
    await agent.start(ask, { sessionId: "s" });
    const controller = new AbortController();
    const [left, signalled] = [agent.watch("s"), agent.watch("s", { signal: controller.signal })];
    await Promise.all([until(left, "turn-start"), until(signalled, "turn-start")]);
    const waiting = [left.next(), signalled.next(), left.return()];
    controller.abort();
    expect((await Promise.all(waiting)).map(({ done }) => done)).toEqual([true, true, true]);
    await failsWith(collect(agent.watch("s", { scope: "other" })), "session-not-found");
    await failsWith(collect(agent.watch("s", { round: 2 })), "invalid-options", "no round 2");
    await failsWith(collect(agent.watch("s", { after: -1 })), "invalid-options", "after");
    hold.open();
    await untilStatus(agent, "s", "completed");
  });

  it("drops what a slow watcher has no room for, and makes the text up from the log", async () => {
    const { agent, model } = paced();
    const { sessionId } = await agent.start(ask);
    const watch = agent.watch(sessionId);
    await until(watch, "turn-start");
    const words = Array.from({ length: 3000 }, (_, index) => `${index} `);
    await model.say(...words.slice(0, 2000));
    const first = [(await watch.next()).value];
    await model.say(...words.slice(2000));
    await model.end();
    await untilStatus(agent, sessionId, "completed");
    const events = await collect(watch, first);
    expect(joined(events)).toBe(words.join(""));
    expect(events).toHaveLength(1002);
  });

  it("follows a run from another process through its death and recovery, and takes nothing over", async () => {
    const store = memoryStore();
    const view = processView(store);
    const hold = gate();
    const doomed = chat({ chat: [look, held(hold, textStep("Lost"))] }, { store: view.store });
    const watcher = chat({}, { store, leaseMs: 100 });
    const { sessionId } = await doomed.agent.start(ask);
    await hold.reached;
    const watch = watcher.agent.watch(sessionId);
    const watching = collect(watch, await until(watch, "tool-result"));
    await view.die();
    await new Promise((resolve) => setTimeout(resolve, 150));
    await chat({ chat: [textStep("Found")] }, { store }).agent.recover();
    const events = await watching;
    expect(joined(events)).toBe("Looking. Found");
    expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7]);
    expect(watcher.model.requests).toEqual([]);
  });

  it("serves a thousand watchers with one poll, and stops polling when the run rests though they never read on", async () => {
    const shared = memoryStore();
    const store = { ...shared, read: vi.fn(shared.read), revisions: vi.fn(shared.revisions) };
    const hold = gate();
    const runner = chat({ chat: [held(hold, textStep("A"))] }, { store: shared });
    const { agent } = chat({}, { store, leaseMs: 100 });
    const { sessionId } = await runner.agent.start(ask);
    await hold.reached;
    const watches = Array.from({ length: 1000 }, () => agent.watch(sessionId));
    await Promise.all(watches.map((watch) => watch.next()));
    hold.open();
    expect(joined(await collect(watches.pop()))).toBe("A");
    expect(store.read.mock.calls.length).toBeLessThan(15);
    expect(store.revisions.mock.calls.every(([keys]) => keys.length === 1)).toBe(true);
    store.revisions.mockClear();
    await new Promise((resolve) => setTimeout(resolve, 80));
    expect(store.revisions).not.toHaveBeenCalled();
    for (const watch of watches) expect(types(await collect(watch))).toEqual(["text-delta", "finish"]);
  });

  it("replays a turn of many calls from any place in it, with large results whole", async () => {
    const store = memoryStore();
    const topics = Array.from({ length: 120 }, (_, index) => String(index).repeat(index === 7 ? 30_000 : 1));
    const calls = parallelStep(...topics.map((topic) => callStep("look", { topic })));
    await chat({ chat: [calls, textStep("A")] }, { store }).agent.forward(ask, { sessionId: "s" });
    const { agent } = chat({}, { store });
    const events = await collect(agent.watch("s"));
    expect(events.flatMap(({ result }) => result?.text ?? []).sort()).toEqual(topics.toSorted());
    for (const after of [1, 49, 51, 52, 200, 243])
      expect(await collect(agent.watch("s", { after }))).toEqual(events.slice(after));
  });

  it("gives sources, and keeps them with the turn", async () => {
    const { agent, model } = paced();
    const source = { sourceType: "url", id: "1", url: "https://example.com/tea", title: "Tea" };
    const { sessionId } = await agent.start(ask);
    await model.say("A", { type: "source", ...source, providerMetadata: { any: { page: "long" } } });
    await model.end();
    const events = await collect(agent.watch(sessionId));
    expect(events.filter(({ type }) => type === "source")).toEqual([
      { type: "source", ...source, agent: "chat", path: ["chat"], seq: 3 },
    ]);
    expect((await agent.getSession(sessionId)).rounds[0].turns[0].sources).toEqual([source]);
  });
});
