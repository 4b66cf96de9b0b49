import { callStep, finishStep, parallelStep } from "@agentc/core/testing";
import { DBOS, DBOSClient } from "@dbos-inc/dbos-sdk";
import { expect, onTestFinished, test, vi } from "vitest";
import { freshDatabase } from "../support/postgres.js";
import { gate, pauseOf } from "../support/runs.js";
import { newId, outcomeOf, PATIENTLY, toEach } from "./scenarios/helpers.js";
import { nodeProcess } from "./scenarios/process.js";
import { ANSWER, setUpFrom } from "./scenarios/set-up.js";
import { describeScenarios } from "./scenarios/suite.js";
import { callerAndWorker, workflowScenarios } from "./scenarios/workflows.js";

const task = { task: "Handle order 7" };
const done = finishStep({ reply: "Done" });

// Each release is an application version of its own, so the deploy scenarios include a rollback to one that is not the latest.
async function open(journalUrl: string) {
  const settings = { journalUrl, databaseUrl: await freshDatabase(), executorID: "local" };
  await DBOS.migrate(settings.databaseUrl);
  const dbos = await DBOSClient.create({ systemDatabaseUrl: settings.databaseUrl, applicationName: "scenarios" });
  const processes = await callerAndWorker("dbos", settings);
  return {
    ...processes,
    settings,
    dbos,
    openWorkflows: async () =>
      (await dbos.listWorkflows({ status: ["PENDING", "ENQUEUED"] })).map(({ workflowID }) => workflowID),
    stepsOf: async (workflowId: string) => ((await dbos.listWorkflowSteps(workflowId)) ?? []).map(({ name }) => name),
    cancel: (workflowId: string) => dbos.cancelWorkflow(workflowId),
    async close() {
      await Promise.all([processes.close(), dbos.destroy()]);
    },
  };
}

describeScenarios("DBOS", { open, survives: "callers" }, (stage) => {
  workflowScenarios(stage);

  test("a step of the host's own workflow can call an agent", async () => {
    const { journal, driver } = stage;
    journal.play({ models: { desk: [done] } });
    const host = nodeProcess("dbos-worker.ts", { ...driver.settings, executorID: "host" });
    onTestFinished(host.close);
    await host.start("first");
    expect(await host.client("desk").forward(task, { sessionId: newId() })).toEqual({ reply: "Done" });
    const [own] = await driver.dbos.listWorkflows({ workflowName: "hostWorkflow" });
    expect(await driver.stepsOf(String(own?.workflowID))).toEqual(["ask"]);
    await host.stop();
  });

  test("a new version leaves a living worker's run alone, and takes it over once that worker is killed", async () => {
    const { journal, desk, driver } = stage;
    const [reading, charging] = [gate(), gate()];
    journal.play({
      models: { desk: [parallelStep(callStep("lookUp", { key: "7" }), callStep("charge", { amount: 5 })), done] },
      tools: { lookUp: () => reading.hold({ text: "Order 7" }), charge: () => charging.hold({ receipt: "r-1" }) },
    });
    const sessionId = newId();
    const run = outcomeOf(desk.forward(task, { sessionId }));
    await Promise.all([reading.reached, charging.reached]);
    const next = nodeProcess("dbos-worker.ts", { ...driver.settings, executorID: "next" });
    onTestFinished(next.close);
    await next.start("reworded");
    // Several of the new worker's looks for orphans.
    await new Promise((resolve) => setTimeout(resolve, 6000));
    expect((await desk.getSession(sessionId))?.pending).toEqual([]);
    await driver.kill();
    reading.open();
    charging.open();
    const paused = await pauseOf(run);
    expect(paused.requests).toMatchObject([{ kind: "outcome-unknown", function: "charge" }]);
    expect(await desk.resume({ sessionId, decisions: toEach(paused, { error: "Declined" }) })).toEqual({
      reply: "Done",
    });
    expect(["lookUp", "charge"].map((name) => journal.toolCalls(name).length)).toEqual([2, 1]);
    await vi.waitFor(async () => expect(await driver.openWorkflows()).toEqual([]), PATIENTLY);
    await next.stop();
    await driver.dbos.setLatestApplicationVersion("first");
    await driver.start("first");
  });
});

test("the set-up in the docs answers, and ends by itself", async () => {
  const run = await setUpFrom("docs/dbos.md");
  expect((await run("main.ts")).stdout).toContain(ANSWER);
});
