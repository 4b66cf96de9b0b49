import { callStep, finishStep, parallelStep } from "@agentc/core/testing";
import { expect, test, vi } from "vitest";
import { gate, pauseOf } from "../../support/runs.js";
import { afterCrash, newId, outcomeOf, PATIENTLY, resultsIn, type Stage, type Survives, toEach } from "./helpers.js";
import { approvePurchase, twoChildren } from "./runs.js";

const task = { task: "Handle order 7" };
const done = finishStep({ reply: "Done" });
const refunding = {
  models: { desk: [callStep("refund", { order: "7" }), done] },
  tools: { refund: () => ({ refunded: true }) },
};

export function crashScenarios(stage: Stage, survives: Survives) {
  test("two concurrent children, of which one pauses for approval, with the worker killed in the middle", async () => {
    const { journal, desk } = stage;
    const checking = gate();
    journal.play(twoChildren(() => checking.hold({ polite: true })));
    const sessionId = newId();
    const run = outcomeOf(desk.forward(task, { sessionId }));
    await checking.reached;
    await vi.waitFor(async () => expect((await desk.getSession(sessionId))?.pending).toHaveLength(1), PATIENTLY);
    await stage.driver.kill();
    checking.open();
    await stage.driver.start("first");
    await approvePurchase(stage, sessionId, afterCrash(desk, survives, { sessionId }, run));
    expect(journal.toolCalls("checkTone")).toHaveLength(2);
  });

  test("a kill repeats an idempotent call with the same key, and never one that is not", async () => {
    const { journal, desk } = stage;
    const [reading, charging] = [gate(), gate()];
    journal.play({
      models: { desk: [parallelStep(callStep("lookUp", { key: "7" }), callStep("charge", { amount: 5 })), done] },
      tools: { lookUp: () => reading.hold({ text: "Order 7" }), charge: () => charging.hold({ receipt: "lost" }) },
    });
    const sessionId = newId();
    const run = outcomeOf(desk.forward(task, { sessionId }));
    await Promise.all([reading.reached, charging.reached]);
    await stage.driver.kill();
    reading.open();
    charging.open();
    await stage.driver.start("first");
    const paused = await pauseOf(afterCrash(desk, survives, { sessionId }, run));
    const idempotencyKey = journal.toolCalls("charge")[0]?.key;
    expect(paused.requests).toMatchObject([{ kind: "outcome-unknown", function: "charge", idempotencyKey }]);
    const decisions = toEach(paused, { result: { receipt: "r-1" } });
    expect(await desk.resume({ sessionId, decisions })).toEqual({ reply: "Done" });
    expect(resultsIn(journal.modelCalls("desk")[1])).toEqual([{ text: "Order 7" }, { receipt: "r-1" }]);
    expect(journal.toolCalls("charge")).toHaveLength(1);
    const keys = journal.toolCalls("lookUp").map(({ key }) => key);
    expect(keys).toEqual([keys[0], keys[0]]);
  });
}

/** Sessions in memory die with their process, so only what the caller holds can be shown to survive. */
export function forgetfulScenarios(stage: Stage) {
  test("a kill loses a stored session, but a run resumes from its state", async () => {
    const { journal, desk } = stage;
    journal.play(refunding);
    const sessionId = newId();
    await pauseOf(desk.forward(task, { sessionId }));
    const paused = await pauseOf(desk.forward(task));
    await stage.deploy("reworded");
    await expect(desk.resume({ sessionId })).rejects.toMatchObject({ code: "session-not-found" });
    expect(await desk.resume({ state: paused.state, decisions: toEach(paused, true) })).toEqual({ reply: "Done" });
    expect(journal.toolCalls("refund")).toHaveLength(1);
  });
}

export function deployScenarios(stage: Stage) {
  test("a paused run resumes after a deploy that only rewords", async () => {
    const { journal, desk } = stage;
    journal.play(refunding);
    const sessionId = newId();
    const paused = await pauseOf(desk.forward(task, { sessionId }));
    await stage.deploy("reworded");
    expect(await desk.resume({ sessionId, decisions: toEach(paused, true) })).toEqual({ reply: "Done" });
    expect(journal.toolCalls("refund")).toHaveLength(1);
  });

  test("a deploy that no longer fits an open call is definition-changed, until it is rolled back", async () => {
    const { journal, desk } = stage;
    journal.play(refunding);
    const sessionId = newId();
    const paused = await pauseOf(desk.forward(task, { sessionId }));
    await stage.deploy("breaking");
    await expect(desk.resume({ sessionId, decisions: toEach(paused, true) })).rejects.toMatchObject({
      code: "definition-changed",
      message: expect.stringContaining("refund no longer accepts"),
    });
    expect(journal.toolCalls("refund")).toEqual([]);
    await stage.deploy("first");
    // A caller of the old release has had its approval accepted, since only the worker could see the misfit.
    const requests = (await desk.getSession(sessionId))?.pending ?? [];
    expect(await desk.resume({ sessionId, decisions: toEach({ requests }, true) })).toEqual({ reply: "Done" });
    expect(journal.toolCalls("refund")).toMatchObject([{ args: { order: "7" } }]);
  });
}
