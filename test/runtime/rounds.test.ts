import { memoryStore } from "@agentc/core";
import { callStep, finishStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it } from "vitest";
import { agents, ask, chat, look } from "../support/attaching-agents.js";
import { metered } from "../support/metered-store.js";
import { failsWith, scripted, untilStatus, userText } from "../support/runs.js";
import { collect, types } from "../support/watching.js";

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
