import { callStep, finishStep, parallelStep, spawnStep } from "@agentc/core/testing";
import { expect, test, vi } from "vitest";
import { failsWith, gate } from "../../support/runs.js";
import { newId, outcomeOf, PATIENTLY, resultsIn, type Stage } from "./helpers.js";

const task = { task: "Handle order 7" };
const done = finishStep({ reply: "Done" });
const charge = callStep("charge", { amount: 5 });
const receipt = () => ({ receipt: "r-1" });

/** Nothing acts twice, or under another's context, and whatever acted is known. */
export function effectScenarios(stage: Stage) {
  test("a child that fails after a call that acted tells its parent of it", async () => {
    const { journal, desk } = stage;
    journal.play({
      models: { desk: [callStep("buyer", { item: "pen" }), done], buyer: [callStep("quote", { item: "pen" })] },
      tools: { quote: () => ({ price: 17 }) },
    });
    await desk.forward(task, { sessionId: newId() });
    expect(resultsIn(journal.modelCalls("desk")[1])).toEqual([
      expect.stringContaining('quote({"item":"pen"}) ran, and gave {"price":17}'),
    ]);
  });

  test("an abort leaves a child's calls in the session, and with the caller", async () => {
    const { journal, desk } = stage;
    const thinking = gate();
    journal.play({
      models: {
        desk: [callStep("buyer", { item: "pen" })],
        buyer: [callStep("quote", { item: "pen" }), () => thinking.hold(done)],
      },
      tools: { quote: () => ({ price: 17 }) },
    });
    const sessionId = newId();
    const run = outcomeOf(desk.forward(task, { sessionId }));
    await thinking.reached;
    await desk.abort(sessionId);
    expect((await run).calls).toMatchObject([{ name: "quote", result: { price: 17 } }]);
    expect(JSON.stringify((await desk.getSession(sessionId))?.messages)).toContain("price");
    thinking.open();
  });

  test.each(["resume", "requestId"])(
    "a round that failed in an outage goes on by %s, and repeats no call",
    async (how) => {
      const { journal, desk } = stage;
      let isDown = true;
      journal.play({
        models: { desk: [charge, () => (isDown ? { outage: true } : done)] },
        tools: { charge: receipt },
      });
      const options = { sessionId: newId(), requestId: "r" };
      await expect(desk.forward(task, options)).rejects.toMatchObject({ code: "model-failed", retryable: true });
      await failsWith(desk.forward({ task: "Another" }, options), "request-mismatch");
      isDown = false;
      expect(await (how === "resume" ? desk.resume(options) : desk.forward(task, options))).toEqual({ reply: "Done" });
      expect(journal.toolCalls("charge")).toHaveLength(1);
    },
  );

  test("a background child keeps the context of the round that spawned it", async () => {
    const { journal, coordinator } = stage;
    const thinking = gate();
    journal.play({
      models: {
        coordinator: ({ turn }) => (turn === 0 ? spawnStep("researcher", { name: "r", initialMessage: "Go" }) : done),
        researcher: ({ turn }) =>
          thinking.hold(turn === 0 ? callStep("readInput", { name: "none" }) : finishStep({ findings: [] })),
      },
    });
    const sessionId = newId();
    await coordinator.forward(task, { sessionId, context: { user: "ann" } });
    await thinking.reached;
    await coordinator.forward(task, { sessionId, context: { user: "bob" } });
    thinking.open();
    await vi.waitFor(() => expect(journal.modelCalls("r")).toHaveLength(2), PATIENTLY);
    expect(journal.modelCalls("r").map(({ user }) => user)).toEqual(["ann", "ann"]);
    expect(journal.modelCalls("coordinator").at(-1)?.user).toBe("bob");
    await coordinator.abort(sessionId);
  });

  test("a waiting duplicate's signal leaves the first request running", async () => {
    const { journal, desk } = stage;
    const charging = gate();
    journal.play({ models: { desk: [charge, done] }, tools: { charge: () => charging.hold(receipt()) } });
    const options = { sessionId: newId(), requestId: "r" };
    const run = outcomeOf(desk.forward(task, options));
    await charging.reached;
    await failsWith(desk.forward(task, { ...options, abortAfterMs: 700 }), "aborted");
    charging.open();
    expect(await run).toEqual({ reply: "Done" });
  });

  test("16 calls of a reply run at a time, and none of more than 256", async () => {
    const { journal, desk } = stage;
    const charging = gate();
    const charges = (length: number) => parallelStep(...Array.from({ length }, () => charge));
    journal.play({
      models: { desk: [charges(257), charges(20), done] },
      tools: { charge: () => charging.hold(receipt()) },
    });
    const run = outcomeOf(desk.forward(task, { sessionId: newId() }));
    await vi.waitFor(() => expect(journal.toolCalls("charge").length).toBeGreaterThan(3), PATIENTLY);
    await new Promise((resolve) => setTimeout(resolve, 1000));
    expect(journal.toolCalls("charge").length).toBeLessThanOrEqual(16);
    charging.open();
    expect(await run).toEqual({ reply: "Done" });
    expect(journal.toolCalls("charge")).toHaveLength(20);
  });

  test("an option that would be ignored is refused", async () => {
    await failsWith(stage.desk.forward(task, { sessionID: "s" }), "invalid-options", "sessionId");
  });
}

export function crashedEffectScenarios(stage: Stage) {
  test("after a kill, the same input opens no second round", async () => {
    const { journal, desk } = stage;
    const [thinking, joined] = [gate(), gate()];
    journal.play({ models: { desk: [charge, () => thinking.hold(done)] }, tools: { charge: receipt } });
    const sessionId = newId();
    void outcomeOf(desk.forward(task, { sessionId }));
    await thinking.reached;
    await stage.driver.kill();
    journal.play({ models: { desk: [charge, () => joined.hold(done)] }, tools: { charge: receipt } });
    await stage.driver.start("first");
    // It joins the round once that has been taken over. On an engine, whose workflow never died, the session is busy.
    let isCarriedOn = false;
    const again = vi.waitFor(async () => {
      const outcome = await outcomeOf(desk.forward(task, { sessionId }));
      if (!isCarriedOn) expect(outcome).not.toMatchObject({ code: "session-busy" });
      return outcome;
    }, PATIENTLY);
    await joined.reached;
    isCarriedOn = true;
    await new Promise((resolve) => setTimeout(resolve, 1000));
    joined.open();
    const outcome = await again;
    expect(outcome.code === "session-busy" ? await desk.resume({ sessionId }) : outcome).toEqual({ reply: "Done" });
    expect(journal.toolCalls("charge")).toEqual([]);
    expect(journal.modelCalls("desk")).toHaveLength(1);
  });
}
