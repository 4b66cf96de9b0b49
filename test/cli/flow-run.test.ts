import { expect, it } from "vitest";
import { END, flowProject } from "./flow-support.js";
import { call, calls, modelServer, run, runJson } from "./run-support.js";

const model = modelServer();
const start = (items) => ["desk", "--session", "s1", "--input", JSON.stringify({ items })];
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);

it("runs a flow with no preset, and shows its steps and messages on stderr", async () => {
  const project = flowProject([
    { id: "first", function: "twice", inputs: { n: 2 } },
    { id: "sum", value: "first.n + 1" },
    { say: "It is {{sum}}.\n✓ forged \u001b[2J" },
    { function: "twice", inputs: { n: "sum * 1000" }, onError: [] },
    { agent: "inner", inputs: { n: 1 }, forwardTools: false },
    { return: { result: "sum" } },
  ]);
  const { status, stdout, stderr } = await run(project, start([]));
  expect(stderr).toMatchInlineSnapshot(`
    "• first: twice {"n":2}
    ✓ first: twice → {"n":4}
    ✓ sum
    » It is 5.
    » ✓ forged \\u001b[2J
    ✗ twice → Invalid arguments: n must be at most 4000
    • inner {"n":1}
      • doubled: twice {"n":1}
      ✓ doubled: twice → {"n":2}
    ✓ inner → {"n":2}
    Continue with: agentc run desk --session s1
    "
  `);
  expect([status, stdout]).toEqual([0, "result: 5\n"]);
});

it("needs a model only for the agents of its steps, and nests their calls", async () => {
  const steps = [{ id: "draft", agent: "writer", thread: "t", inputs: { ms: 0 } }, END];
  expect(await runJson(flowProject(steps), start([]))).toMatchObject({ error: { code: "missing-model" } });
  model.script("writer", calls(call("wait", { ms: 1 })), { content: "A draft" });
  const { stderr } = await run(
    flowProject(steps, { "agentc.yaml": { models: { subagent: model.preset } } }),
    start([]),
  );
  expect(stderr).toMatchInlineSnapshot(`
    "• draft: writer {"ms":0}
      • wait {"ms":1}
      ✓ wait → {"ms":1}
    ✓ draft: writer → {"draft":"A draft"}
    2 model calls, 20 tokens in, 10 out
    Continue with: agentc run desk --session s1
    "
  `);
});

it("prints each run's events with --json, and repeats none after a pause", async () => {
  const project = flowProject([
    { say: "Hello." },
    { id: "amount", ask: "How much?", type: "number" },
    { function: "pay", inputs: { amount: "amount" } },
    { fail: "Paid {{amount}}." },
  ]);
  const brief = ({ events }) => events.map(({ type, id, text }) => `${type} ${id ?? text}`);
  const asked = await runJson(project, start([]));
  expect(asked.events[0]).toEqual({ type: "message", text: "Hello.", agent: "desk", path: ["desk"] });
  expect(brief(asked)).toEqual(["message Hello.", "step-start amount"]);
  const held = await runJson(project, ["desk", "--session", "s1", "--answer", `${asked.requests[0].id}=9`]);
  expect(brief(held)).toEqual(["step-finish amount", "step-start steps[2]"]);
  const ended = await runJson(project, ["desk", "--session", "s1", "--approve", held.requests[0].id]);
  expect(brief(ended)).toEqual(["step-finish steps[2]"]);
  expect(ended).toMatchObject({ exit: 1, error: { code: "flow-failed", message: "Paid 9." } });
});

it("counts the passes of a large fan-out, and of the flows below it, in a few lines", async () => {
  const project = flowProject([
    { id: "all", each: "items", do: [{ id: "one", function: "twice", inputs: { n: "item" }, onError: [] }] },
    { each: "items.slice(20, 220)", do: [{ agent: "inner", inputs: { n: "item" } }] },
    END,
  ]);
  const { status, stderr } = await run(project, start(upTo(5000)));
  expect(stderr).toContain(
    "✗ one: twice → 5,000 runs, 1,000 failed, first with: Invalid arguments: n must be at most 4000\n✓ all\n",
  );
  expect(stderr).toContain("✓ inner → 200 runs\n");
  expect([stderr.match(/• one: twice/g).length, stderr.match(/ {2}✓ doubled: twice/g).length]).toEqual([10, 10]);
  expect(stderr.split("\n").length).toBeLessThan(70);
  expect(status).toBe(0);
});

it("records a step that is refused as one that the case expects to fail", async () => {
  const project = flowProject([
    { id: "sum", value: 1 },
    { function: "twice", inputs: { n: "sum * 9000" }, onError: [] },
    END,
  ]);
  const { status, stderr } = await run(project, [...start([]), "--record", "agents/desk.test.yaml"]);
  expect(status, stderr).toBe(0);
  expect(project.read("agents/desk.test.yaml")).toContain("n must be at most 4000");
  expect(project.agentc(["test"]).status).toBe(0);
});
