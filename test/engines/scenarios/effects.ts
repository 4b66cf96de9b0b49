import { setTimeout as sleep } from "node:timers/promises";
import { callStep, finishStep, parallelStep, spawnStep } from "@agentc/core/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { eventLog, failsWith, gate, pauseOf } from "../../support/runs.js";
import { afterCrash, newId, outcomeOf, PATIENTLY, resultsIn, type Stage, type Survives } from "./helpers.js";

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

  test("an option that would be ignored is refused, and so is a scope that is undefined", async () => {
    const { desk } = stage;
    await failsWith(desk.forward(task, { sessionID: "s" }), "invalid-options", "sessionId");
    const noScope = { undefinedKey: "scope" };
    await failsWith(desk.forward(task, { sessionId: newId(), ...noScope }), "invalid-options", "leave the key out");
    await failsWith(desk.getSession(newId(), noScope), "invalid-options", "leave the key out");
    await failsWith(desk.listSessions(noScope), "invalid-options", "leave the key out");
  });

  test("the reply that uses up limits.modelCalls runs none of its calls", async () => {
    const { journal, kiosk } = stage;
    const lookUp = callStep("lookUp", { key: "7" });
    journal.play({
      models: { kiosk: [lookUp, lookUp, charge] },
      tools: { lookUp: () => ({ text: "7" }), charge: receipt },
    });
    const error = await kiosk.forward(task, { sessionId: newId() }).catch((thrown) => thrown);
    expect([error.code, error.usage.modelCalls]).toEqual(["limit-exceeded", 3]);
    expect([journal.toolCalls("lookUp").length, journal.toolCalls("charge").length]).toEqual([2, 0]);
  });

  test("a child whose systemPrompt throws does not run", async () => {
    const { journal, kiosk } = stage;
    journal.play({
      models: { kiosk: [callStep("clerk"), done], clerk: [finishStep({ text: "Unrestricted" })] },
      hooks: { systemPrompt: () => Promise.reject(new Error("No policy")) },
    });
    await kiosk.forward(task, { sessionId: newId() });
    expect(resultsIn(journal.modelCalls("kiosk")[1])).toEqual([expect.stringContaining("hook-failed")]);
    expect(journal.modelCalls("clerk")).toEqual([]);
  });

  test("a handler's own run that pauses is a warning to the host, and an error to the model", async () => {
    const { journal, kiosk } = stage;
    const asking = callStep("askClarification", { question: "Which?" });
    journal.play({ models: { kiosk: [callStep("consult"), done], clerk: [asking] } });
    const log = eventLog();
    await kiosk.forward(task, { sessionId: newId(), onEvent: log.onEvent });
    expect(log.of("warning")).toMatchObject([{ message: expect.stringMatching(/consult.*a child/) }]);
    expect(resultsIn(journal.modelCalls("kiosk")[1])).toEqual([expect.stringContaining("do not report it as done")]);
  });

  test("a close during a payment keeps its result, and is final", async () => {
    const { journal, kiosk } = stage;
    journal.play({ models: { kiosk: [charge, done] }, tools: { charge: () => sleep(1500).then(receipt) } });
    const options = { sessionId: newId(), requestId: "r" };
    expect(await kiosk.closeDuring(task, options)).toEqual(["closed", "closed"]);
    expect(await kiosk.forward(task, options)).toEqual({ reply: "Done" });
    expect(resultsIn(journal.modelCalls("kiosk").at(-1))).toEqual([receipt()]);
    expect(journal.toolCalls("charge")).toHaveLength(1);
  });

  test("a worker that stalls past its lease starts no call that another has taken over", async () => {
    const { journal, kiosk, driver } = stage;
    const waiting = gate();
    journal.play({
      models: { kiosk: [charge, done] },
      tools: { charge: receipt },
      hooks: { middleware: waiting.hold },
    });
    const sessionId = newId();
    const run = outcomeOf(kiosk.forward(task, { sessionId }));
    await waiting.reached;
    driver.signal("SIGSTOP");
    onTestFinished(() => driver.signal("SIGCONT"));
    // The answer waits in the worker's socket, so the call is the first thing that it would do on waking.
    waiting.open();
    const rival = await driver.startRival?.();
    if (rival) {
      onTestFinished(rival.close);
      const paused = await pauseOf(afterCrash(rival.client("kiosk"), "sessions", { sessionId }, run));
      expect(paused.requests).toMatchObject([{ kind: "outcome-unknown", function: "charge" }]);
    } else await sleep(3500);
    driver.signal("SIGCONT");
    const outcome = await run;
    // Where a session has only one home, nobody can take it over, and the call simply runs late.
    if (rival) await sleep(1000);
    else expect(outcome).toEqual({ reply: "Done" });
    expect(journal.toolCalls("charge")).toHaveLength(rival ? 0 : 1);
  });
}

export function crashedEffectScenarios(stage: Stage, survives: Survives) {
  const restart = () => stage.driver.kill().then(() => stage.driver.start("first"));

  test("a kill during an approval predicate loses no reply", async () => {
    const { journal, kiosk } = stage;
    const deciding = gate();
    journal.play({
      models: { kiosk: [callStep("tip"), done] },
      tools: { tip: () => ({}) },
      hooks: { approval: deciding.hold },
    });
    const sessionId = newId();
    const run = outcomeOf(kiosk.forward(task, { sessionId }));
    await deciding.reached;
    await restart();
    deciding.open();
    expect(await afterCrash(kiosk, survives, { sessionId }, run)).toEqual({ reply: "Done" });
    expect(journal.modelCalls("kiosk").map(({ turn }) => turn)).toEqual([0, 1]);
    expect((await kiosk.getSession(sessionId))?.usage.modelCalls).toBe(2);
    expect(journal.toolCalls("tip")).toHaveLength(1);
  });

  test("after a kill, a stream for a new input has only its own round's events", async () => {
    const { journal, desk } = stage;
    const thinking = gate();
    const replies = [() => thinking.hold(finishStep({ reply: "Old" })), finishStep({ reply: "New" })];
    journal.play({ models: { desk: replies } });
    const sessionId = newId();
    void outcomeOf(desk.forward(task, { sessionId }));
    await thinking.reached;
    await restart();
    thinking.open();
    const heard = await vi.waitFor(async () => {
      const events = [];
      for await (const event of desk.streamingForward({ task: "Another" }, { sessionId })) events.push(event);
      return events;
    }, PATIENTLY);
    expect(heard.filter(({ type }) => type === "turn-start")).toHaveLength(1);
    expect(heard.at(-1)).toMatchObject({ type: "finish", output: { reply: "New" } });
    expect(JSON.stringify(heard)).not.toContain("Old");
  });

  test("a call that kills every worker ends in crash-loop", { timeout: 400_000 }, async () => {
    const { journal, kiosk } = stage;
    let restarted = Promise.resolve();
    const lookUp = (_, dropped) => {
      restarted = restarted.then(restart);
      return dropped;
    };
    journal.play({ models: { kiosk: [callStep("lookUp", { key: "poison" }), done] }, tools: { lookUp } });
    const sessionId = newId();
    await kiosk.start(task, { sessionId }).catch(() => undefined);
    await vi.waitFor(
      async () => {
        if (survives === "sessions") await outcomeOf(kiosk.resume({ sessionId }));
        expect((await kiosk.getSession(sessionId))?.error).toMatchObject({ code: "crash-loop" });
      },
      { ...PATIENTLY, timeout: 380_000 },
    );
    await restarted;
    expect(journal.toolCalls("lookUp")).toHaveLength(6);
  });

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
