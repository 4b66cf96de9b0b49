import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { memoryStore } from "@agentc/core";
import { callStep, finishStep, scriptedModel } from "@agentc/core/testing";
import { expect, test, vi } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { type Engine, engineAgent } from "../../runtime/engines/jobs/engine-driver.js";
import { type Job, type Launch, runTasks, type Task } from "../../runtime/engines/jobs/job.js";
import { isFatal, TaskWorker } from "../../runtime/engines/jobs/worker.js";
import { checkout, createProject, loadAgents } from "../support/project.js";
import { eventLog, failsWith, gate, lastValues } from "../support/runs.js";

// Faults of the link between a caller, an engine and a store, which a real server does not produce on cue.

const release = (signature: string) =>
  loadAgents({
    "agents/till.yaml": {
      name: "till",
      signature,
      functions: [{ name: "charge", description: "Takes a payment.", signature: "-> receipt:string" }],
    },
  });
const [first, renamed] = [await release("item -> reply"), await release("product -> reply")];
const input = { item: "pen" };
const session = { sessionId: "s" };

/** An engine in this process that runs each step twice, as a retry does when the first attempt's result was lost. */
function setUp({ store = memoryStore(), workerStore = store, workerRelease = first, onRetry = () => {} } = {}) {
  const charge = vi.fn(async () => ({ receipt: "r-1" }));
  const model = scriptedModel({ till: [callStep("charge"), finishStep({ reply: "Paid" })] });
  const options = { models: { main: model }, functions: { charge }, leaseMs: 100 };
  const worker = new TaskWorker([workerRelease.createTill({ ...options, store: workerStore })]);
  const jobs = new Map<string, { ended: boolean; error?: Error }>();
  const link = { up: true };
  const reach = () => {
    if (!link.up) throw new Error("Connection refused");
  };
  const attempt = (job: Job, step: Task): Promise<Task[]> =>
    worker.perform(job, step).catch((error) => {
      if (isFatal(error)) throw error;
      onRetry();
      return attempt(job, step);
    });
  const engine: Engine = {
    async launch({ job, steps }: Launch) {
      reach();
      if (jobs.has(job.id)) return;
      jobs.set(job.id, { ended: false });
      runTasks(steps, (step) => attempt(job, step).then(() => attempt(job, step))).then(
        () => jobs.set(job.id, { ended: true }),
        (error) => jobs.set(job.id, { ended: true, error }),
      );
    },
    async status(id) {
      reach();
      return jobs.has(id) ? (jobs.get(id)?.ended ? "ended" : "running") : "unknown";
    },
    failure: async (id) => jobs.get(id)?.error as never,
  };
  return { till: engineAgent(first.createTill({ ...options, store }), engine), charge, model, link };
}

test("a step that runs again after its commit repeats nothing, and owes the same steps", async () => {
  const { till, charge, model } = setUp();
  expect(await till.forward(input, session)).toEqual({ reply: "Paid" });
  expect([charge.mock.calls.length, model.requests.length]).toEqual([1, 2]);
});

test("a model call that kills each worker ends in crash-loop", async () => {
  const store = memoryStore();
  let worker = new AbortController();
  const model = scriptedModel({ till: () => new Promise(() => worker.abort()) });
  const bind = () => first.createTill({ models: { main: model }, functions: { charge: vi.fn() }, store });
  const attempt = (job: Job, step: Task): Promise<Task[]> => {
    worker = new AbortController();
    return new TaskWorker([bind()]).perform(job, step, worker.signal).catch(() => attempt(job, step));
  };
  const engine: Engine = {
    launch: async ({ job, steps }) => void runTasks(steps, (step) => attempt(job, step)),
    status: async () => "running",
  };
  await failsWith(engineAgent(bind(), engine).forward(input, session), "crash-loop");
  expect(model.requests).toHaveLength(6);
});

test("a worker that stalls after its claim does not start a call that the engine has retried elsewhere", async () => {
  const [store, middleware, network] = [memoryStore(), gate(), gate()];
  const charge = vi.fn();
  const models = { main: scriptedModel({ till: [callStep("charge")] }) };
  const bind = (options = {}) => first.createTill({ models, functions: { charge }, store, ...options });
  let isStalled = false;
  const late =
    (method) =>
    (...args) =>
      isStalled ? network.hold().then(() => method(...args)) : method(...args);
  const stalling = bind({
    store: Object.fromEntries(Object.entries(store).map(([name, method]) => [name, late(method)])),
    middlewares: [{ wrapToolCall: (call, next) => middleware.hold().then(() => next(call)) }],
  });
  const [worker, rival] = [new TaskWorker([stalling]), new TaskWorker([bind()])];
  let stalledAttempt: Promise<unknown> | undefined;
  async function perform(job: Job, step: Task) {
    if (step.kind !== "tool") return worker.perform(job, step);
    stalledAttempt = worker.perform(job, step);
    await middleware.reached;
    isStalled = true;
    await sleep(1100);
    return rival.perform(job, step);
  }
  const engine: Engine = {
    launch: async ({ job, steps }) => void runTasks(steps, (step) => perform(job, step)),
    status: async () => "running",
  };
  await failsWith(engineAgent(bind(), engine).forward(input, session), "input-required");
  middleware.open();
  await sleep(50);
  network.open();
  await stalledAttempt;
  expect(charge).not.toHaveBeenCalled();
});

test("a call that ended while the store was down keeps its result for the step's retry", async () => {
  const store = memoryStore();
  let isDown = false;
  const commit: typeof store.commit = (key, changes) =>
    isDown ? Promise.reject(new Error("Connection refused")) : store.commit(key, changes);
  const onRetry = vi.fn(() => {
    isDown = false;
  });
  const { till, charge, model } = setUp({ store, workerStore: { ...store, commit }, onRetry });
  charge.mockImplementation(async () => {
    isDown = true;
    return { receipt: "r-1" };
  });
  expect(await till.forward(input, session)).toEqual({ reply: "Paid" });
  expect([onRetry.mock.calls.length, charge.mock.calls.length]).toEqual([1, 1]);
  expect(lastValues(model.requests[1])).toEqual([{ receipt: "r-1" }]);
});

test("a run whose workflow could not be started is started by resume", async () => {
  const { till, link } = setUp();
  link.up = false;
  await failsWith(till.forward(input, session), "engine-failed", "Connection refused");
  link.up = true;
  expect(await till.resume(session)).toEqual({ reply: "Paid" });
});

test("a caller that loses the engine for a while is warned once, and gets its output", async () => {
  const { till, charge, link } = setUp();
  const [charging, log] = [gate(), eventLog()];
  charge.mockImplementation(() => charging.wait() as never);
  const run = till.forward(input, { onEvent: log.onEvent });
  await charging.reached;
  link.up = false;
  await vi.waitFor(() => expect(log.of("warning")).not.toEqual([]), { timeout: 30_000 });
  await sleep(100);
  link.up = true;
  charging.open({ receipt: "r-1" });
  expect(await run).toEqual({ reply: "Paid" });
  expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("Connection refused") }]);
});

test("a workflow does not start before a slow commit has ended", async () => {
  const inner = memoryStore();
  const commit: typeof inner.commit = (key, changes) =>
    sleep(changes.version === 1 ? 200 : 0).then(() => inner.commit(key, changes));
  const { till } = setUp({ store: Object.create(inner, { commit: { value: commit } }), workerStore: inner });
  expect(await till.forward(input, session)).toEqual({ reply: "Paid" });
});

test("a signal aborts a run with no sessionId, and its call", async () => {
  const store = memoryStore();
  const { till, charge } = setUp({ store });
  const [charging, controller] = [gate(), new AbortController()];
  charge.mockImplementation(((_, ctx) => charging.wait(ctx.signal)) as never);
  const run = till.forward(input, { signal: controller.signal });
  const signal = (await charging.reached) as AbortSignal;
  controller.abort();
  await failsWith(run, "aborted");
  await vi.waitFor(() => expect(signal.aborted).toBe(true), { timeout: 30_000 });
  expect(await till.listSessions()).toEqual([]);
});

test("a worker whose agent takes another input calls no model", async () => {
  const { till, model } = setUp({ workerRelease: renamed });
  const { events, onEvent } = eventLog();
  await failsWith(till.forward(input, { ...session, onEvent }), "definition-changed", "product");
  expect(events).toMatchObject([{ type: "warning", message: expect.stringContaining("product") }]);
  expect(model.requests).toEqual([]);
});

test("a worker on another store is reported", async () => {
  const { till } = setUp({ workerStore: memoryStore() });
  await failsWith(till.forward(input, session), "engine-failed", "does not reach this store");
});

test("an agent with no store is refused", () => {
  expect(() => new TaskWorker([first.createTill({})])).toThrow("till needs a store that its callers and workers share");
});

test.for([
  ["temporal", "temporalWorker", "@temporalio/activity"],
  ["dbos", "dbosWorker", "@dbos-inc/dbos-sdk"],
])("%s names the package that is missing", ([entry, factory, missing]) => {
  const project = createProject({ "main.js": `import { ${factory} } from "@agentc/core/${entry}"; ${factory}([]);` });
  // A copy, since a link would lead to the checkout's own packages.
  project.remove("node_modules/@agentc");
  for (const name of Object.keys(manifest.dependencies)) project.link(name);
  for (const name of ["package.json", "dist/runtime"]) {
    cpSync(join(checkout, name), project.at(`node_modules/@agentc/core/${name}`), { recursive: true });
  }
  expect(project.node(["main.js"], { env: { NODE_PATH: undefined } }).stderr).toContain(
    `Install it: npm install ${missing}`,
  );
});
