import { finishStep, spawnStep } from "@agentc/core/testing";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { gate, pauseOf } from "../../support/runs.js";
import { companionStep, newId, outcomeOf, PATIENTLY, resultsIn, type Stage, toEach } from "../scenarios/helpers.js";
import { describeScenarios } from "../scenarios/suite.js";
import { type CloudflareDriver, openWorker } from "./driver.js";
import { done, objectScenarios, playHeldCall, refunding, task } from "./object-scenarios.js";

// The run of 300 turns has over 600 steps, so it passes only by moving to a second instance.
const workflow = { name: "steps", binding: "STEPS", class_name: "Steps", limits: { steps: 500 } };

function workflowScenarios(stage: Stage<CloudflareDriver>) {
  const probe = (name: string, ...args: unknown[]) => stage.driver.probe(name, ...args);
  beforeEach(() => probe("reset"));
  afterEach(() => probe("set", { stepTimeoutMs: 60_000, stepsPerInstance: 500, stepsHaveAgents: true }));

  test("each call is a step with a readable name, and a paused run holds no instance", async () => {
    stage.journal.play(refunding);
    const sessionId = newId();
    const paused = await pauseOf(stage.desk.forward(task, { sessionId }));
    await vi.waitFor(async () => expect(await probe("instances")).toEqual(["complete"]), PATIENTLY);
    await stage.desk.resume({ sessionId, decisions: toEach(paused, true) });
    expect(await probe("steps")).toEqual([
      "desk: prepare (t1)",
      "desk: model (t2)",
      "desk: refund (1-0-c3)",
      "desk: model (t3)",
    ]);
  });

  test("more calls at once than an instance may take are split among several", async () => {
    await probe("set", { stepsPerInstance: 1 });
    stage.journal.play({ tools: { lookUp: () => ({ text: "found" }), charge: () => ({ receipt: "r" }) } });
    await pauseOf(stage.orders.forward({ keys: ["a", "b"] }, { sessionId: newId() }));
    expect(stage.journal.toolCalls("charge")).toHaveLength(2);
    expect(await probe("instances")).toHaveLength((await probe("steps")).length);
  });

  test("a Workflow of another release fails at once with its own code, and the session is intact", async () => {
    stage.journal.play({ models: { desk: [done] } });
    const sessionId = newId();
    await probe("set", { stepsHaveAgents: false });
    await expect(stage.desk.forward(task, { sessionId })).rejects.toMatchObject({
      code: "definition-changed",
      message: "This worker has no agent called desk.",
    });
    await probe("set", { stepsHaveAgents: true });
    expect(await stage.desk.resume({ sessionId })).toEqual({ reply: "Done" });
  });

  test("a call in flight outlives its object", async () => {
    const { held } = playHeldCall(stage, "charge");
    const sessionId = newId();
    const run = outcomeOf(stage.desk.forward(task, { sessionId }));
    await held.reached;
    await probe("evict");
    await run;
    held.open();
    expect(await stage.desk.resume({ sessionId })).toEqual({ reply: "Done" });
    expect(stage.journal.toolCalls("charge")).toHaveLength(1);
  });

  test("a call past the step's time is stopped, and the retry does not repeat it", async () => {
    await probe("set", { stepTimeoutMs: 1500 });
    const { stopped } = playHeldCall(stage, "charge");
    const paused = await pauseOf(stage.desk.forward(task, { sessionId: newId() }));
    expect(paused.requests).toMatchObject([{ kind: "outcome-unknown", function: "charge" }]);
    await stopped.reached;
    expect(stage.journal.toolCalls("charge")).toHaveLength(1);
  });

  test("a wait for a child may outlast a step", async () => {
    await probe("set", { stepTimeoutMs: 1500 });
    const held = gate();
    const wait = companionStep("waitForResult", { name: "r", timeoutMs: 3_600_000 });
    stage.journal.play({
      models: {
        coordinator: [spawnStep("researcher", { name: "r", initialMessage: "Tides" }), wait, done],
        researcher: [() => held.hold(finishStep({ findings: ["Two a day"] }))],
      },
    });
    const run = stage.coordinator.forward(task, { sessionId: newId() });
    const waits = async () => (await probe("steps")).filter((name) => name.includes("waitForResult"));
    await vi.waitFor(async () => expect((await waits()).length).toBeGreaterThan(1), PATIENTLY);
    held.open();
    expect(await run).toEqual({ reply: "Done" });
    expect(resultsIn(stage.journal.modelCalls("coordinator")[2])).toMatchObject([{ status: "completed" }]);
  });

  test("a terminated instance is reported and left alone, until recover carries the run on", async () => {
    const { held } = playHeldCall(stage, "lookUp");
    const [sessionId, scope] = [newId(), newId()];
    const run = outcomeOf(stage.desk.forward(task, { sessionId, scope }));
    await held.reached;
    await probe("terminate");
    expect(await run).toMatchObject({ code: "engine-failed", message: expect.stringContaining("it was stopped") });
    await probe("evict");
    await new Promise((resolve) => setTimeout(resolve, 2000));
    expect(await probe("instances")).toEqual(["terminated"]);
    const recovery = probe("call", "desk", "recover", { scope });
    await vi.waitFor(() => expect(stage.journal.toolCalls("lookUp")).toHaveLength(2), PATIENTLY);
    held.open();
    expect(await recovery).toEqual([{ sessionId, scope, status: "completed" }]);
  });
}

describeScenarios("Workflows", { open: (url) => openWorker(url, [workflow]), survives: "sessions" }, (stage) => {
  describe("objects", () => objectScenarios(stage));
  describe("instances", () => workflowScenarios(stage));
});
