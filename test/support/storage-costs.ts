import { callStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it } from "vitest";
import { metered } from "./metered-store.js";
import { loadAgents } from "./project.js";
import { gate, held, scripted } from "./runs.js";

const agents = await loadAgents({
  "agents/desk.yaml": {
    name: "desk",
    signature: "question, photo?:image -> answer",
    historyRounds: 3,
    functions: [{ name: "fetch", description: "Fetches.", signature: "n:integer -> text" }, { agent: "clerk" }],
    persistentAgents: [{ agent: "clerk", mode: "non-blocking" }],
  },
  "agents/clerk.yaml": { name: "clerk", description: "Helps.", signature: "task -> result" },
});

const ask = { question: "q" };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const callsThenAnswer = (calls) => (request) => (request.prompt.at(-1).role === "tool" ? textStep("done") : calls);

/** Resolves its callers one at a time, each after a commit has followed the one before. */
function oneByOne(store) {
  const waiting = [];
  let isFree = true;
  const next = () => {
    isFree = waiting.length === 0;
    waiting.shift()?.();
  };
  return {
    store: { ...store, commit: (...args) => store.commit(...args).finally(() => setImmediate(next)) },
    turn: () => new Promise((resolve) => waiting.push(resolve) && isFree && next()),
  };
}

/** Bounds what a run reads and writes, on any store. `rounds` is the length of the long session. */
export function describeStorageCosts(name: string, open: () => unknown, rounds = 1000) {
  const desk = (store, scripts, options = {}) =>
    scripted(
      agents.createDesk,
      { clerk: () => textStep("handled"), ...scripts },
      {
        store,
        functions: { fetch: () => ({ text: "t" }) },
        limits: { children: 10_000, modelCalls: 100_000 },
        ...options,
      },
    );

  describe(`what a run costs on ${name}`, () => {
    it("commits under 5 MB for 200 parallel calls with 5 KB results that end one by one", async () => {
      const { store: counted, meter } = metered(await open());
      const { store, turn } = oneByOne(counted);
      const fetch = async ({ n }) => turn().then(() => ({ text: `${n} `.padEnd(5000, "x") }));
      const calls = parallelStep(...times(200, (n) => callStep("fetch", { n })));
      const { agent } = desk(store, { desk: callsThenAnswer(calls) }, { functions: { fetch } });
      await agent.forward(ask, { sessionId: "wide" });
      expect(meter.written).toBeGreaterThan(1_000_000);
      expect(meter.written).toBeLessThan(3_500_000);
    });

    it("commits in proportion to the number of background children that end one by one", async () => {
      const cost = async (count) => {
        const { store: counted, meter } = metered(await open());
        const { store, turn } = oneByOne(counted);
        const spawns = parallelStep(...times(count, () => spawnStep("clerk", { initialMessage: "go" })));
        const { agent } = desk(store, {
          desk: callsThenAnswer(spawns),
          clerk: () => turn().then(() => textStep("ok")),
        });
        const sessionId = `spawns-${count}`;
        await agent.forward(ask, { sessionId });
        await expect
          .poll(async () => await store.list({ agent: "desk", activeOnly: true }), { timeout: 60_000 })
          .toEqual([]);
        const { written } = meter;
        expect((await agent.getSession(sessionId)).children).toHaveLength(count);
        return written;
      };
      expect((await cost(200)) / (await cost(25))).toBeLessThan(9);
    });

    it(`reads no more for a round after ${rounds} than after 10, whatever media they held`, async () => {
      const { store, meter } = metered(await open());
      const script = { desk: callsThenAnswer(callStep("clerk", { task: "t" })) };
      const photo = { mimeType: "image/png", data: "QUJD".repeat(25_000) };
      const reads = [];
      const { agent } = desk(store, script);
      for (let round = 1; round <= rounds; round++) {
        const isMeasured = round === 10 || round === rounds;
        const hasPhoto = round > 10 && round < rounds - 3 && round % 20 === 0;
        const fresh = isMeasured ? desk(store, script) : undefined;
        meter.reset();
        const options = { sessionId: "long", requestId: `request-${round}` };
        await (fresh?.agent ?? agent).forward(hasPhoto ? { ...ask, photo } : ask, options);
        // Media is stored once.
        if (hasPhoto) expect(meter.written).toBeLessThan(1.3 * photo.data.length);
        if (!fresh) continue;
        reads.push(meter.read);
        expect(fresh.model.requests[0].prompt.filter(({ role }) => role === "user")).toHaveLength(4);
      }
      expect(reads[1] / reads[0]).toBeLessThan(1.1);
      const { messages } = await agent.getSession("long");
      expect(messages).toHaveLength(4 * rounds);
      expect(messages[4 * 19].content).toContainEqual({ type: "file", mediaType: "image/png", data: photo.data });
    });

    it("reads only what changed after a conflict", async () => {
      const shared = await open();
      const { store, meter } = metered(shared);
      const hold = gate();
      const steps = [...times(20, (n) => callStep("fetch", { n })), held(hold, textStep("done"))];
      const { agent } = desk({ ...store, revisions: async () => new Promise(() => {}) }, { desk: steps });
      const run = agent.forward(ask, { sessionId: "raced" });
      await hold.reached;
      const key = { scope: "", id: "raced" };
      const { records, ...head } = await shared.read(key);
      const totals = records.filter(([name]) => name === "session/totals");
      await shared.commit(key, { ...head, version: head.version + 1, records: totals, childIds: [] });
      meter.reset();
      hold.open();
      expect(await run).toEqual({ answer: "done" });
      expect(meter).toMatchObject({ reads: 1, recordsRead: 1 });
      expect((await agent.getSession("raced")).usage.modelCalls).toBe(21);
    });

    it("recovers without reading the sessions that have a live owner", async () => {
      const shared = await open();
      const hold = gate();
      let waiting = 0;
      const owner = desk(shared, { desk: () => ++waiting && hold.hold(textStep("done")) }).agent;
      const runs = times(5, (index) => owner.forward(ask, { sessionId: `busy-${index}` }));
      await expect.poll(() => waiting).toBe(5);
      const { store, meter } = metered(shared);
      expect(await desk(store, {}).agent.recover()).toEqual([]);
      expect(meter.reads).toBe(0);
      hold.open();
      await Promise.all(runs);
    });
  });
}
