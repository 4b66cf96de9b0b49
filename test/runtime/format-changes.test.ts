import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { memoryStore } from "@agentc/core";
import { sqliteStore } from "@agentc/core/sqlite";
import { callStep, parallelStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { frozen, frozenDesk, frozenJson, repliesTo } from "../support/frozen-sessions.js";
import { loadAgents, tempFolder } from "../support/project.js";
import { failsWith, pauseOf, scripted } from "../support/runs.js";

const agents = await loadAgents({
  "agents/shop.yaml": {
    name: "shop",
    signature: "question -> answer",
    historyRounds: 1,
    functions: [
      { name: "pay", description: "Pays.", signature: "amount:number -> receipt", approval: "required" },
      { agent: "clerk" },
    ],
  },
  "agents/clerk.yaml": { name: "clerk", description: "Helps.", signature: "task -> result" },
});

const ask = { question: "q" };
const key = { scope: "", id: "s" };
const payOnce = (request) =>
  request.prompt.at(-1).role === "tool"
    ? textStep("done")
    : parallelStep(callStep("pay", { amount: 5 }), callStep("clerk", { task: "t" }));

function shop(store, pay = vi.fn(() => ({ receipt: "r1" }))) {
  return {
    pay,
    ...scripted(agents.createShop, { shop: payOnce, clerk: () => textStep("ok") }, { store, functions: { pay } }),
  };
}

function formatOne() {
  const file = join(tempFolder(), "sessions.db");
  copyFileSync(frozen("sessions.db"), file);
  return sqliteStore(file);
}

async function rewrite(store, at, change) {
  const { records, ...head } = await store.read(at);
  await store.commit(at, { ...head, version: head.version + 1, records: change(records), childIds: [] });
}

const replacing = (from, to) => (records) => records.map(([name, json]) => [name, json?.replace(from, to) ?? null]);

const STRANGERS = [
  ["step", /"step":"calls"/, '"step":"ponder"'],
  ["phase", /"phase":"approval"/, '"phase":"escrow"'],
  ["action", /"kind":"tool"/, '"kind":"flow"'],
  ["status", /"status":"paused"/, '"status":"parked"'],
];

describe("what only a later release can read", () => {
  const changes = [
    ...STRANGERS.map(([what, from, to]) => [what, replacing(from, to)]),
    ["table", () => [["summaries/x/1", "{}"]]],
  ];

  it.each(changes)("refuses a stored session with an unknown %s, and leaves it as it is", async (what, change) => {
    const store = memoryStore();
    const { agent, pay } = shop(store);
    const { requests } = await pauseOf(agent.forward(ask, { sessionId: "s" }));
    await rewrite(store, key, change);
    const before = await store.read(key);
    await failsWith(
      agent.resume({ sessionId: "s", decisions: { [requests[0].id]: true } }),
      "unsupported-format",
      what,
    );
    await failsWith(agent.forward(ask, { sessionId: "s" }), "unsupported-format");
    await failsWith(agent.getSession("s"), "unsupported-format");
    await failsWith(agent.abort("s"), "unsupported-format");
    expect(pay).not.toHaveBeenCalled();
    expect(await store.read(key)).toEqual(before);
  });

  it.each(changes)("refuses a session of format 1 with an unknown %s", async (what, change) => {
    const store = formatOne();
    await rewrite(store, { scope: "acme", id: "paused" }, change);
    await failsWith(frozenDesk(store).agent.resume({ scope: "acme", sessionId: "paused" }), "unsupported-format", what);
    store.close();
  });

  it.each(STRANGERS)("refuses a state with an unknown %s", async (what, from, to) => {
    const { agent } = shop(undefined);
    const { state } = await pauseOf(agent.forward(ask));
    await failsWith(
      agent.resume({ state: JSON.parse(JSON.stringify(state).replace(from, to)) }),
      "unsupported-format",
      what,
    );
  });

  it("refuses a state with an unknown table, even an empty one", async () => {
    const { agent } = shop(undefined);
    const { state } = await pauseOf(agent.forward(ask));
    await failsWith(agent.resume({ state: { ...state, votes: {} } }), "unsupported-format", "table");
    const old = { ...frozenJson("paused-state.json"), votes: {} };
    await failsWith(frozenDesk(undefined).agent.resume({ state: old }), "unsupported-format", "table");
  });
});

describe("an upgrade from format 1", () => {
  const at = { scope: "acme", id: "paused" };
  const session = { scope: "acme", sessionId: "paused" };

  it("writes nothing until the session changes, so a rollback can still read it", async () => {
    const store = formatOne();
    const before = await store.read(at);
    const { agent } = frozenDesk(store);
    const { pending } = await agent.getSession("paused", session);
    await pauseOf(agent.resume(session));
    await pauseOf(agent.forward(ask, session));
    expect(await store.read(at)).toEqual(before);
    await agent.resume({ ...session, ...repliesTo(pending) });
    const after = await store.read(at);
    expect([before.format, after.format]).toEqual([1, 2]);
    // History stays where it was.
    expect(after.records).toEqual(
      expect.arrayContaining(before.records.filter(([name, json]) => json && /^messages/.test(name))),
    );
    store.close();
  });

  it.each(["before", "after"])("loses nothing when it is cut off just %s its commit", async (when) => {
    const store = formatOne();
    const view = await frozenDesk(store).agent.getSession("paused", session);
    const commit = async (...args) => {
      if (when === "after") await store.commit(...args);
      throw new Error("The process died.");
    };
    const [, question] = view.pending;
    const answers = { [question.id]: "card" };
    await failsWith(frozenDesk({ ...store, commit }).agent.resume({ ...session, answers }), "store-failed");
    const { agent, refund } = frozenDesk(store);
    expect((await agent.getSession("paused", session)).messages).toEqual(view.messages);
    const replies = { ...repliesTo(view.pending), ...(when === "after" && { answers: {} }) };
    expect(await agent.resume({ ...session, ...replies })).toEqual({ answer: "done" });
    expect(refund).toHaveBeenCalledTimes(1);
    store.close();
  });

  it("takes in what the earlier release commits meanwhile", async () => {
    const store = formatOne();
    let raced = false;
    const commit = async (...args) => {
      if (!raced) await rewrite(store, at, replacing('"modelCalls":', '"modelCalls":10'));
      raced = true;
      return store.commit(...args);
    };
    const { agent, model } = frozenDesk({ ...store, commit });
    const { pending, usage } = await agent.getSession("paused", session);
    await agent.resume({ ...session, ...repliesTo(pending) });
    expect((await agent.getSession("paused", session)).usage.modelCalls).toBe(
      100 + usage.modelCalls + model.requests.length,
    );
    store.close();
  });
});

describe("format 2", () => {
  async function recordsAfterARound() {
    const store = memoryStore();
    const { agent } = shop(store);
    const { requests } = await pauseOf(agent.forward(ask, { sessionId: "s", context: { user: "a" } }));
    await agent.resume({ sessionId: "s", decisions: { [requests[0].id]: { approved: true, reason: "Known" } } });
    const { records } = await store.read(key);
    return (table) => records.filter(([name]) => name.startsWith(`${table}/`)).map(([, json]) => JSON.parse(json));
  }

  it("keeps each round, call, decision and child with its times", async () => {
    const table = await recordsAfterARound();
    const timed = { startedAt: expect.any(Number), endedAt: expect.any(Number) };
    expect(table("rounds")).toMatchObject([
      { ...timed, context: { user: "a" }, ending: { output: { answer: "done" } }, usage: { modelCalls: 3 } },
      { ...timed, ending: { output: { result: "ok" } } },
    ]);
    expect(table("calls")).toMatchObject([
      {
        ...timed,
        name: "pay",
        outcome: { value: { receipt: "r1" } },
        decisions: [{ choice: "approved", reason: "Known" }],
      },
      { ...timed, name: "clerk", outcome: { value: { result: "ok" } } },
    ]);
    expect(table("messages").filter(({ model }) => model === "scripted")).toHaveLength(3);
  });

  it("numbers its events, without a second copy of arguments and results", async () => {
    const log = (await recordsAfterARound())("log");
    expect(log.flatMap(({ events }) => events.map((event) => event.type ?? event.marks)).join(" ")).toBe(
      "turn-start reply tool-call input-required tool-call child-start child-finish tool-result reply tool-result turn-start text finish",
    );
    expect(JSON.stringify(log)).not.toContain("r1");
  });

  it("works on a store that ignores selections, as one written for format 1 does", async () => {
    const inner = memoryStore();
    const store = {
      ...inner,
      read: (at, since) => inner.read(at, since),
      list: ({ record: _, ...filter }) => inner.list(filter),
    };
    for (const requestId of ["1", "2", "3", "3"]) {
      const { agent, model } = shop(store);
      await agent.forward(ask, { sessionId: "s", requestId, interactive: false });
      expect(model.requests[0]?.prompt.length ?? 6).toBe(requestId === "1" ? 2 : 6);
    }
    expect((await shop(store).agent.getSession("s")).messages).toHaveLength(12);
  });
});
