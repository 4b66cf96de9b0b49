import { memoryStore } from "@agentc/core";
import { callStep, errorStep, finishStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { metered } from "../support/metered-store.js";
import { loadAgents } from "../support/project.js";
import { eventLog, failsWith, gate, held, processView, scripted, untilStatus, userText } from "../support/runs.js";
import { collect, joined, pacedModel, types, until } from "../support/watching.js";

const agents = await loadAgents({
  "agents/chat.yaml": {
    name: "chat",
    signature: "question, customer? -> answer",
    functions: [
      { name: "look", description: "Looks.", signature: "topic -> text", idempotent: true },
      {
        name: "pay",
        description: "Pays.",
        signature: "amount:number, customer? -> receipt",
        approval: "required",
        inputs: { customer: "customer" },
      },
      { agent: "clerk" },
    ],
    persistentAgents: [{ agent: "clerk", mode: "non-blocking" }],
  },
  "agents/clerk.yaml": {
    name: "clerk",
    description: "Helps.",
    signature: "task -> scratch!, result",
    functions: [{ name: "file", description: "Files.", signature: "form -> done:boolean", approval: "required" }],
  },
  "agents/rate.yaml": { name: "rate", signature: "text -> scratch!, stars:integer" },
  "agents/note.yaml": { name: "note", description: "Notes.", signature: "text -> reply" },
  "agents/check.yaml": { name: "check", description: "Checks.", signature: "text -> reply" },
  "agents/pair.yaml": {
    name: "pair",
    signature: "text -> reply",
    steps: [
      { say: "Working on {{text}}" },
      { id: "first", agent: "note", thread: "t", inputs: { text: "text" } },
      { id: "second", agent: "check", thread: "t", inputs: { text: "text" } },
      { return: { reply: "first.reply" } },
    ],
  },
});

const ask = { question: "q" };
const functions = { look: ({ topic }) => ({ text: topic }), pay: () => ({ receipt: "r" }) };
const chatOptions = { functions, agents: { clerk: { functions: { file: () => ({ done: true }) } } } };
const chat = (scripts, options = {}) => scripted(agents.createChat, scripts, { ...chatOptions, ...options });
const paced = (options = {}, create = agents.createChat) => {
  const model = pacedModel();
  const own = create === agents.createChat ? chatOptions : {};
  return { model, agent: create({ ...own, models: { main: model }, ...options }) };
};
const look = { text: "Looking. ", ...callStep("look", { topic: "tea" }) };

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

  it("takes back a reply that went for repair, and shows no ! field", async () => {
    const hold = gate();
    const replies = [held(hold, textStep("Quite good.")), textStep('{"scratch":"hush","stars":4}')];
    const { agent } = scripted(agents.createRate, { rate: replies });
    const { sessionId } = await agent.start({ text: "t" });
    const watch = agent.watch(sessionId);
    const first = await until(watch, "turn-start");
    hold.open();
    const live = await collect(watch, first);
    expect(types(live)).toEqual(["turn-start", "text-delta", "retry", "turn-start", "finish"]);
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

describe("rounds", () => {
  const time = expect.stringMatching(/^\d{4}-.*Z$/);

  it("records who approved what, under the id that events and requests have", async () => {
    const { agent } = chat({
      chat: [parallelStep(callStep("pay", { amount: 5 }), callStep("clerk", { task: "t" })), textStep("A")],
      clerk: [callStep("file", { form: "f" }), finishStep({ scratch: "hush", result: "r" })],
    });
    const { sessionId } = await agent.start({ ...ask, customer: "c" });
    const events = await collect(agent.watch(sessionId));
    const [pay, file] = events.at(-1).requests;
    expect(pay).toMatchObject({ filled: ["customer"] });
    expect(events.find(({ name }) => name === "pay")).toMatchObject({ callId: pay.callId, filled: ["customer"] });
    await failsWith(
      agent.startResume({ sessionId, decisions: { [pay.id]: { approved: true, by: 7 } } }),
      "invalid-answer",
    );
    await agent.startResume({ sessionId, decisions: { [pay.id]: { approved: true, by: "kim", reason: "Due" } } });
    await collect(agent.watch(sessionId));
    const { after } = await agent.startResume({
      sessionId,
      by: "lee",
      decisions: { [file.id]: { approved: false, by: "kim" } },
    });
    expect(types(await collect(agent.watch(sessionId, { after }))).filter((type) => type !== "text-delta")).toEqual([
      "child-finish",
      "tool-result",
      "turn-start",
      "finish",
    ]);
    const { rounds, usage } = await agent.getSession(sessionId);
    const denied = {
      callId: file.callId,
      hidden: true,
      error: expect.stringContaining("denied"),
      decisions: [{ approved: false, by: "lee" }],
    };
    expect(rounds).toMatchObject([
      { round: 1, status: "completed", output: { answer: "A" }, startedAt: time, endedAt: time, usage },
    ]);
    expect(rounds[0].calls).toMatchObject([
      {
        callId: pay.callId,
        arguments: { amount: 5, customer: "c" },
        result: { receipt: "r" },
        model: "scripted",
        startedAt: time,
        endedAt: time,
        decisions: [{ kind: "approval", approved: true, by: "kim", reason: "Due", at: time }],
      },
      {
        name: "clerk",
        children: [{ agent: "clerk", output: { result: "r" }, usage: { modelCalls: 2 }, calls: [denied] }],
      },
    ]);
    expect(JSON.stringify(rounds)).not.toContain("hush");
  });

  it("leads from a spawn to its persistent child", async () => {
    const { agent } = chat({
      chat: [spawnStep("clerk", { initialMessage: "go" }), textStep("A")],
      clerk: [finishStep({ scratch: "s", result: "r" })],
    });
    await agent.forward(ask, { sessionId: "s" });
    const [child] = (await agent.getSession("s")).rounds[0].calls[0].children;
    await untilStatus(agent, child.sessionId, "completed");
    expect((await agent.getSession(child.sessionId)).rounds).toMatchObject([{ round: 1, output: { result: "r" } }]);
    await failsWith(collect(agent.watch(child.sessionId)), "session-mismatch");
  });

  it("reads a page, or the latest round's events, at a cost that does not grow with the session", async () => {
    const { store, meter } = metered(memoryStore());
    const { agent } = chat({ chat: ({ prompt }) => (prompt.at(-1).role === "tool" ? textStep("A") : look) }, { store });
    const costs = [];
    for (let round = 1; round <= 60; round++) {
      await agent.forward({ question: `q${round}` }, { sessionId: "s" });
      if (round % 50 !== 10) continue;
      meter.reset();
      const { rounds, messages } = await agent.getSession("s", { rounds: { limit: 2 } });
      expect(rounds.map(({ input }) => input.question)).toEqual([`q${round - 1}`, `q${round}`]);
      expect(messages).toHaveLength(8);
      expect(await collect(agent.watch("s"))).toHaveLength(7);
      costs.push(meter.read);
    }
    expect(costs[1] / costs[0]).toBeLessThan(1.1);
    const page = async (rounds) => (await agent.getSession("s", { rounds })).rounds.map(({ round }) => round);
    expect([
      await page({ limit: 5, before: 3 }),
      await page({ limit: 0 }),
      await page({ before: 1 }),
      await page({ limit: 1, before: 99 }),
    ]).toEqual([[1, 2], [], [], [60]]);
    await failsWith(page({ limt: 1 }), "invalid-options", "Did you mean limit");
  });

  it("lists a flow's calls with their children, and logs what it says", async () => {
    const { agent } = scripted(agents.createPair, {
      note: [textStep("N1"), textStep("N2")],
      check: () => textStep("C"),
    });
    for (const text of ["a", "b"]) await agent.forward({ text }, { sessionId: "s" });
    expect(await collect(agent.watch("s"))).toContainEqual(
      expect.objectContaining({ type: "message", text: "Working on b", seq: expect.any(Number) }),
    );
    const calls = (reply, round) => [
      { name: "note", result: { reply }, children: [{ round, output: { reply } }] },
      { name: "check" },
    ];
    expect((await agent.getSession("s")).rounds).toMatchObject([{ calls: calls("N1", 1) }, { calls: calls("N2", 2) }]);
  });
});

describe("replaces", () => {
  it("takes a round and all later ones out of the prompt for good, and keeps them in the record", async () => {
    const hookSaw = [];
    const updateInputs = (_, { messages }) => void hookSaw.push(messages.length / 2);
    const { agent, model } = chat({ chat: () => textStep("A") }, { updateInputs });
    const send = async (question, replaces) => {
      await agent.forward({ question }, { sessionId: "s", replaces });
      return userText(model.requests.at(-1)).match(/q\d/g).join(" ");
    };
    for (const question of ["q1", "q2", "q3"]) await send(question);
    expect([await send("q4", 2), await send("q5", { round: 4 }), await send("q6"), await send("q7", 3)]).toEqual([
      "q1 q4",
      "q1 q5",
      "q1 q5 q6",
      "q1 q7",
    ]);
    const { rounds } = await agent.getSession("s");
    expect(rounds.filter(({ replaced }) => !replaced).map(({ round }) => round)).toEqual([1, 7]);
    expect(await send("q8", 1)).toBe("q8");
    expect(hookSaw).toEqual([0, 1, 2, 1, 1, 2, 1, 0]);
    for (const replaces of [0, 9, 1.5, "1", null, {}]) await failsWith(send("q9", replaces), "invalid-options");
    await failsWith(agent.forward(ask, { replaces: 1 }), "invalid-options");
  });

  it("ends a paused round that it replaces", async () => {
    const { agent } = chat({ chat: [callStep("pay", { amount: 1 }), textStep("A")] });
    await failsWith(agent.forward(ask, { sessionId: "s" }), "input-required");
    expect(await agent.forward(ask, { sessionId: "s", replaces: 1 })).toEqual({ answer: "A" });
    expect(await agent.getSession("s")).toMatchObject({
      pending: [],
      rounds: [{ status: "terminated", replaced: true }, { status: "completed" }],
    });
  });

  it("takes the rounds out of a flow's threads too, and keeps what the others had shared", async () => {
    const echo = (mark) => (request) =>
      textStep(
        mark +
          userText(request)
            .match(/(?<=<text>\s*)\w+/g)
            .at(-1),
      );
    const { agent, model } = scripted(agents.createPair, { note: echo("noted-"), check: echo("checked-") });
    await agent.forward({ text: "one" }, { sessionId: "s" });
    await agent.forward({ text: "two" }, { sessionId: "s" });
    await agent.forward({ text: "three" }, { sessionId: "s", replaces: 2 });
    await agent.forward({ text: "four" }, { sessionId: "s", replaces: 3 });
    const [noted, checked] = model.requests
      .slice(-2)
      .map(({ prompt }) => JSON.stringify(prompt.slice(1)).match(/\w+ed-\w+|two|three/g));
    expect(noted).toEqual(["noted-one", "checked-one"]);
    expect(checked).toEqual(["noted-one", "checked-one", "noted-four"]);
  });
});
