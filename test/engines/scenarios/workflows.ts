import type { AgentEvent } from "@agentc/core";
import { callStep, finishStep } from "@agentc/core/testing";
import { expect, test, vi } from "vitest";
import { gate, pauseOf } from "../../support/runs.js";
import type { Driver } from "./driver.js";
import { newId, outcomeOf, PATIENTLY, type Stage } from "./helpers.js";
import { nodeProcess } from "./process.js";

const task = { task: "Handle order 7" };
const done = finishStep({ reply: "Done" });

/** A host whose callers and workers are apart, with what an operator sees and does in the engine itself. */
export interface EngineDriver extends Driver {
  stop(): Promise<void>;
  /** The ids of the workflows that have not ended. */
  openWorkflows(): Promise<string[]>;
  /** What the engine calls each step that a workflow has run. */
  stepsOf(workflowId: string): Promise<string[]>;
  cancel(workflowId: string): Promise<unknown>;
}

/** A worker that the scenarios restart, and a caller that stays on the first release. */
export async function callerAndWorker<Settings extends object>(engine: string, settings: Settings) {
  const caller = nodeProcess(`${engine}-caller.ts`, settings);
  const worker = nodeProcess(`${engine}-worker.ts`, settings);
  await caller.start("first");
  return {
    ...worker,
    client: caller.client,
    startRival: async () => ({ ...(await worker.startRival()), client: caller.client }),
    async close() {
      await Promise.all([caller.close(), worker.close()]);
    },
  };
}

/** Scenarios that only a workflow engine has. */
export function workflowScenarios(stage: Stage<EngineDriver>) {
  async function onlyWorkflow() {
    return vi.waitFor(async () => {
      const open = await stage.driver.openWorkflows();
      expect(open).toHaveLength(1);
      return String(open[0]);
    }, PATIENTLY);
  }

  test("each call is a step of the engine's, and a paused run has no workflow", async () => {
    const { journal, desk, driver } = stage;
    const reading = gate();
    journal.play({
      models: { desk: [callStep("lookUp", { key: "7" }), callStep("refund", { order: "7" })] },
      tools: { lookUp: () => reading.hold({ text: "Order 7" }) },
    });
    const run = outcomeOf(desk.forward(task, { sessionId: newId() }));
    await reading.reached;
    const workflowId = await onlyWorkflow();
    reading.open();
    await pauseOf(run);
    await vi.waitFor(async () => expect(await driver.openWorkflows()).toEqual([]), PATIENTLY);
    expect(await driver.stepsOf(workflowId)).toEqual(["desk: prepare", "desk: model", "desk: lookUp", "desk: model"]);
  });

  test("a workflow that an operator cancels stops its call, and resume carries the run on", async () => {
    const { journal, desk, driver } = stage;
    const [reading, stopped] = [gate(), gate()];
    const models = { desk: [callStep("lookUp", { key: "7" }), done] };
    journal.play({ models, tools: { lookUp: (_, dropped) => reading.hold(dropped.then(stopped.hold)) } });
    const sessionId = newId();
    const run = outcomeOf(desk.forward(task, { sessionId }));
    await reading.reached;
    await driver.cancel(await onlyWorkflow());
    expect(await run).toMatchObject({ code: "engine-failed" });
    await stopped.reached;
    journal.play({ models, tools: { lookUp: () => ({ text: "Order 7" }) } });
    expect(await desk.resume({ sessionId })).toEqual({ reply: "Done" });
    expect(journal.modelCalls("desk").map(({ turn }) => turn)).toEqual([1]);
  });

  test("a worker that is told to stop finishes its call, and a caller with no worker is warned", async () => {
    const { journal, desk, driver } = stage;
    const charging = gate();
    journal.play({
      models: { desk: [callStep("charge", { amount: 5 }), done, done] },
      tools: { charge: () => charging.hold({ receipt: "r-1" }) },
    });
    const first = outcomeOf(desk.forward(task, { sessionId: newId() }));
    await charging.reached;
    const stopping = driver.stop();
    setTimeout(charging.open, 1000);
    await stopping;
    journal.play({ models: { desk: () => done } });
    const events: AgentEvent[] = [];
    const second = outcomeOf(desk.forward(task, { sessionId: newId(), onEvent: (event) => events.push(event) }));
    const warning = { type: "warning", message: expect.stringContaining("is waiting for a worker on the") };
    await vi.waitFor(() => expect(events).toMatchObject([warning]), PATIENTLY);
    await driver.start("first");
    expect([await first, await second]).toEqual([{ reply: "Done" }, { reply: "Done" }]);
  });
}
