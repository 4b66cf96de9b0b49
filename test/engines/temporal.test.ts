import { memoryStore } from "@agentc/core";
import { temporalAgent, temporalWorker } from "@agentc/core/temporal";
import { callStep, finishStep, spawnStep } from "@agentc/core/testing";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { freshDatabase } from "../support/postgres.js";
import { checkout, createProject, loadAgents } from "../support/project.js";
import { eventLog, pauseOf } from "../support/runs.js";
import { startTemporal } from "../support/temporal.js";
import { companionStep, newId, outcomeOf, PATIENTLY, resultsIn } from "./scenarios/helpers.js";
import { ANSWER, setUpFrom } from "./scenarios/set-up.js";
import { describeScenarios } from "./scenarios/suite.js";
import { callerAndWorker, workflowScenarios } from "./scenarios/workflows.js";

let temporal: Awaited<ReturnType<typeof startTemporal>>;

beforeAll(async () => {
  Runtime.install({ logger: new DefaultLogger("ERROR") });
  temporal = await startTemporal({
    // The default of 20 holds a lone workflow to ten steps a second.
    "history.transferProcessorMaxPollRPS": 1000,
    // A fiftieth of the usual cap on a history, so that 300 turns pass it several times over.
    "limit.historyCount.suggestContinueAsNew": 300,
    "limit.historyCount.warn": 1000,
    "limit.historyCount.error": 1000,
  });
});
afterAll(() => temporal?.stop());

async function open(journalUrl: string) {
  const { address, client } = temporal;
  const settings = {
    journalUrl,
    databaseUrl: await freshDatabase(),
    address,
    taskQueue: "scenarios",
    without: "",
    workflowsPath: "",
  };
  return {
    ...(await callerAndWorker("temporal", settings)),
    async openWorkflows() {
      const ids: string[] = [];
      for await (const { workflowId } of client.workflow.list({ query: 'ExecutionStatus = "Running"' }))
        ids.push(workflowId);
      return ids;
    },
    async stepsOf(workflowId: string) {
      const { events } = await client.workflow.getHandle(workflowId).fetchHistory();
      const scheduled = events?.filter((event) => event.activityTaskScheduledEventAttributes) ?? [];
      return scheduled.map(({ userMetadata }) => JSON.parse(String(userMetadata?.summary?.data)));
    },
    cancel: (workflowId: string) => client.workflow.getHandle(workflowId).cancel(),
  };
}

describeScenarios("Temporal", { open, survives: "callers" }, (stage) => {
  workflowScenarios(stage);

  test("a branch outgrows its history while another branch waits for it", async () => {
    const { journal, coordinator } = stage;
    const ask = companionStep("sendMessage", { name: "r", message: "Go on" });
    const wait = companionStep("waitForResult", { name: "r", timeoutMs: 600_000 });
    const rounds = Array.from({ length: 2 }, () => [ask, wait]).flat();
    journal.play({
      models: {
        coordinator: [
          spawnStep("researcher", { name: "r", initialMessage: "Tides" }),
          wait,
          ...rounds,
          finishStep({ reply: "Done" }),
        ],
        researcher: ({ turn }) =>
          turn % 20 === 19 ? finishStep({ findings: [`Turn ${turn}`] }) : callStep("noSuchTool"),
      },
    });
    const query = `StartTime > "${new Date().toISOString()}"`;
    await coordinator.forward({ task: "Research" }, { sessionId: newId() });
    await vi.waitFor(
      async () => expect((await temporal.client.workflow.count(query)).count).toBeGreaterThan(1),
      PATIENTLY,
    );
    expect(resultsIn(journal.modelCalls("coordinator").at(-1))).toMatchObject([{ output: { findings: ["Turn 59"] } }]);
  });

  test("a worker that lacks the agent says so to the caller", async () => {
    const { journal, coordinator, driver } = stage;
    journal.play({ models: { coordinator: [finishStep({ reply: "Done" })] } });
    await driver.stop();
    await driver.start("first", { without: "coordinator" });
    const sessionId = newId();
    await expect(coordinator.forward({ task: "Research" }, { sessionId })).rejects.toMatchObject({
      code: "definition-changed",
      message: "This worker has no agent called coordinator.",
    });
    await stage.deploy("first");
    expect(await coordinator.resume({ sessionId })).toEqual({ reply: "Done" });
  });

  test("a caller is warned until the host's own workflows export ours", async () => {
    const { journal, desk, driver } = stage;
    journal.play({ models: { desk: [finishStep({ reply: "Done" })] } });
    const own = "export async function own() {}\n";
    const project = createProject({
      "lacking.js": own,
      "whole.js": `${own}export { agentcJob } from "@agentc/core/temporal/workflow";`,
    });
    project.link("@temporalio");
    await driver.stop();
    await driver.start("first", { workflowsPath: project.at("lacking.js") });
    const { events, onEvent } = eventLog();
    const run = outcomeOf(desk.forward({ task: "Handle order 7" }, { sessionId: newId(), onEvent }));
    await vi.waitFor(() => expect(events.at(-1)?.message).toContain("export agentcJob"), PATIENTLY);
    await driver.stop();
    await driver.start("first", { workflowsPath: project.at("whole.js") });
    expect(await run).toEqual({ reply: "Done" });
  });
});

test("a flow may start more calls at once than one workflow may have pending", async () => {
  const inner = {
    each: "sizes",
    as: "width",
    concurrency: 256,
    do: [{ function: "area", inputs: { height: "height", width: "width" } }],
  };
  const { createGrid } = await loadAgents({
    "agents/grid.yaml": {
      name: "grid",
      signature: "sizes:number[] -> rows:json",
      functions: [
        { name: "area", description: "Multiplies.", signature: "height:number, width:number -> area:number" },
      ],
      steps: [{ id: "rows", each: "sizes", as: "height", concurrency: 256, do: [inner] }, { return: { rows: "rows" } }],
    },
  });
  // A quarter of the usual limit, and the most that Temporal recommends.
  const { address, client, stop } = await startTemporal({ "limit.numPendingActivities.error": 500 });
  onTestFinished(stop);
  const grid = createGrid({
    store: memoryStore(),
    functions: { area: ({ height, width }) => ({ area: height * width }) },
  });
  const agents = temporalWorker([grid]);
  const connection = await NativeConnection.connect({ address });
  onTestFinished(() => connection.close());
  const workflowsPath = `${checkout}/dist/runtime/engines/temporal/workflow.js`;
  const worker = await Worker.create({ connection, taskQueue: "grid", ...agents.options, workflowsPath });
  const sizes = Array.from({ length: 23 }, (_, index) => index);
  const run = temporalAgent(grid, { client, taskQueue: "grid" }).forward({ sizes });
  expect((await worker.runUntil(run)).rows).toEqual(
    sizes.map((height) => sizes.map((width) => ({ area: height * width }))),
  );
  await agents.close();
});

test("a step that does not fit an old worker waits for a new one", async () => {
  const store = memoryStore();
  const release = async (...names) => {
    const { createOrder } = await loadAgents({
      "agents/order.yaml": {
        name: "order",
        signature: "-> done:boolean",
        functions: names.map((name) => ({ name, description: "Acts.", signature: "->" })),
        steps: [{ ask: "Sure?" }, ...names.map((name) => ({ function: name })), { return: { done: true } }],
      },
    });
    return createOrder({
      store,
      functions: Object.fromEntries(names.map((name) => [name, () => void ran.push(name)])),
    });
  };
  const ran = [];
  const [old, current] = [await release("pay"), await release("pay", "notify")];
  const connection = await NativeConnection.connect({ address: temporal.address });
  onTestFinished(() => connection.close());
  const workflowsPath = `${checkout}/dist/runtime/engines/temporal/workflow.js`;
  const workUntil = async (agent, work) =>
    (
      await Worker.create({ connection, taskQueue: "rolling", ...temporalWorker([agent]).options, workflowsPath })
    ).runUntil(work);
  const caller = temporalAgent(current, { client: temporal.client, taskQueue: "rolling" });

  const { sessionId, requests } = await pauseOf(current.forward({}, { sessionId: newId() }));
  const { events, onEvent } = eventLog();
  const run = outcomeOf(caller.resume({ sessionId, answers: { [requests[0].id]: "Yes" }, onEvent }));
  const wasRetried = () => expect(events.at(-1)?.message).toMatch(/try a step again.*notify/);
  await workUntil(old, vi.waitFor(wasRetried, PATIENTLY));
  expect(await workUntil(current, run)).toEqual({ done: true });
  expect(ran).toEqual(["pay", "notify"]);
});

test("the set-up in the docs answers, and its worker ends on SIGTERM", async () => {
  const run = await setUpFrom("docs/temporal.md", { TEMPORAL_ADDRESS: temporal.address });
  const worker = run("worker.ts");
  expect((await run("ask.ts")).stdout).toBe(`${ANSWER}\n`);
  worker.child.kill("SIGTERM");
  await worker;
});
