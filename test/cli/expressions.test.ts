import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { agent, built, compileFiles, fn, marked } from "../compiler/support.js";
import { createProject } from "../support/project.js";
import { call, calls, DESK, deskProject, modelServer, runJson } from "./run-support.js";

const model = modelServer();

const pay = (more: object) => fn("pay", { signature: "amount:number, tenant ->", ...more });
const when = (text: string) => ({ approval: { when: text } });

const shop = agent({
  signature: "q, name? -> r",
  context: "tenant",
  vars: { role: "You sell." },
  systemPrompt: '{{vars.role}}\n{{#if name != null}}\nGreet {{name ?? "them"}} on {{$today}}.\n{{/if}}',
  functions: [
    pay({ ...when("amount > 100"), inputs: { tenant: { $text: "t-{{context.tenant}}" } }, handler: "./h.ts#pay" }),
  ],
});

test("stubs, generated types, inspect, graph and test know expressions, and need no predicate", () => {
  const paying = (amount: number) => ({ input: { q: "?" }, replies: [{ pay: { amount } }, "Done."] });
  const project = createProject({
    ...shop,
    "agents/a.test.yaml": {
      context: { tenant: "x" },
      stubs: { pay: {} },
      cases: [
        { name: "small", ...paying(100), expect: { output: { r: "Done." } } },
        { name: "large", ...paying(101), decisions: { pay: true }, expect: { output: { r: "Done." } } },
      ],
    },
    "app.ts": 'import { createA } from "./generated/index.js";\ncreateA();\n',
  });
  expect([project.agentc(["stubs"]).status, project.agentc(["build"]).status]).toEqual([0, 0]);
  expect(project.tsc()).toBe("");
  expect(project.agentc(["test"])).toMatchObject({ status: 0, stdout: expect.stringContaining("2 cases passed") });
  const { stdout } = project.agentc(["inspect", "a"]);
  expect(stdout).toContain(
    'You sell.\n    {{#if name != null}}\n    Greet {{name ?? "them"}} on {{$today}}.\n    {{/if}}',
  );
  expect(stdout).toContain("pay: when amount > 100");
  expect(project.agentc(["graph"]).stdout).toContain("pay (approval)");
});

test("run asks only for the calls that a condition holds for", async () => {
  const functions = [{ ...DESK.functions[1], ...when("amount > 100") }];
  model.script("desk", calls(call("pay", { amount: 100 }), call("pay", { amount: 101 })));
  const project = deskProject(model, { "agents/desk.yaml": { ...DESK, functions } });
  const paused = await runJson(project, ["desk", "--input", '{"question":"?"}', "--session", "s"]);
  expect(paused).toMatchObject({ status: "paused", requests: [{ arguments: { amount: 101 } }] });
  expect(project.read("paid")).toBe("100;");
});

test("only an agent with more than plain names and constants bundles the evaluator", () => {
  const plain = {
    name: "plain",
    signature: "q -> r",
    context: "tenant",
    vars: { role: "You sell." },
    systemPrompt: "{{vars.role}} {{q}}",
    functions: [pay({ inputs: { amount: 3, tenant: "context.tenant" } }), fn("f", { inputs: { x: { $text: "a" } } })],
  };
  const project = createProject({ ...shop, "agents/h.ts": "export const pay = () => {};", "agents/plain.yaml": plain });
  project.build();
  const hasEvaluator = (factory: string) => {
    const stdin = { contents: `export { ${factory} } from "./generated/index.js";`, resolveDir: project.dir };
    return buildSync({ stdin, bundle: true, format: "esm", write: false }).outputFiles[0].text.includes(
      "division by zero",
    );
  };
  expect([hasEvaluator("createPlain"), hasEvaluator("createA")]).toEqual([false, true]);
});

test.each([
  [when("amount > 100"), when("amount>100.0"), undefined],
  [when("amount > 100"), when("amount > 500"), ["safety"]],
  [when("amount > 100"), when("amount > 50"), ["safety"]],
  [when("amount > 100"), {}, ["safety"]],
  [when("amount > 100"), { approval: "conditional" }, ["bindings", "safety"]],
  [{ approval: "required" }, when("amount > 100"), ["safety"]],
  [when("amount > 100"), { approval: "required" }, []],
  [{}, when("amount > 100"), []],
  [{ inputs: { amount: 3 } }, { inputs: { amount: 5 } }, []],
  [{ inputs: { amount: 3 } }, { inputs: { amount: "q.length" } }, ["safety"]],
  [{ inputs: { tenant: "context.tenant" } }, { inputs: { tenant: "context.tenant.trim()" } }, []],
  [{ inputs: { tenant: "context.tenant" } }, { inputs: { tenant: { $text: "{{context.tenant}}{{q}}" } } }, ["safety"]],
])("breaking: %j to %j", (old, now, breaks) => {
  const version = (more: object) => built(agent({ context: "tenant", functions: [pay(more)] })).project;
  expect(compareProjects(version(old), version(now)).map((change) => change.breaks)).toEqual(breaks ? [breaks] : []);
});

test("breaking: a prompt that names more of the context breaks safety", () => {
  const version = (systemPrompt: string) => built(agent({ context: "locale, token", systemPrompt })).project;
  const [old, now] = [version("{{context.locale}}"), version('{{#if q == ""}}{{context.token}}{{/if}}')];
  expect(compareProjects(old, now)[0]).toMatchObject({
    message: expect.stringContaining("`context.token`"),
    breaks: ["safety"],
  });
});

test.each([
  ["{{context.user.name}}", "{{context.user.ssn}}", ["safety"]],
  ["{{context.user.name}}", "{{context.user}}", ["safety"]],
  ['{{#if context.user.ssn != ""}}Known.{{/if}}', "{{context.user.ssn}}", ["safety"]],
  ["{{context.user}}", "{{context.user.ssn}}", []],
])("breaking: a prompt that goes from %s to %s", (old, now, breaks) => {
  const version = (systemPrompt: string) => built(agent({ context: "user:object{ name, ssn }", systemPrompt })).project;
  expect(compareProjects(version(old), version(now)).flatMap((change) => change.breaks)).toEqual(breaks);
});

test.each([
  [{ functions: [pay(when("amount"))] }, "type-mismatch amount"],
  [{ functions: [pay(when("amont > 1"))] }, "unknown-variable amont"],
  [{ functions: [pay(when("q == tenant"))] }, "unknown-variable q"],
  [{ functions: [pay({ approval: {} })] }, 'missing-key "approval"'],
  [{ functions: [pay({ approval: "amount > 1" })] }, 'invalid-value "amount > 1"'],
  [{ functions: [pay({ inputs: { tenant: "advanced" } })] }, "unknown-variable advanced"],
  [{ functions: [pay({ inputs: { tenant: 3 } })] }, "type-mismatch 3"],
  [{ systemPrompt: "{{context}}" }, "unknown-variable context"],
  [{ systemPrompt: "{{context.nope}}" }, "unknown-variable context.nope"],
  [{ systemPrompt: "{{q.slice(0, 9)}}", contextFields: ["q"] }, "invalid-value q"],
])("check: %j is one mistake", (keys, expected) => {
  expect(marked(agent({ context: "tenant", ...keys }))).toEqual([expected]);
});

test("check: a condition must fit every tool of an MCP entry, and is reported once", () => {
  const tool = (name: string, properties: object) => ({ name, inputSchema: { type: "object", properties } });
  const tools = [tool("a", { path: { type: "string" } }), tool("b", {}), tool("c", {})];
  const project = (more: object) => ({
    "agentc.yaml": { mcpServers: { s: { command: "node" } } },
    "mcp.lock.json": { format: 1, servers: { s: { tools } } },
    ...agent({ functions: [{ mcp: "s", ...when('path != "/tmp"'), ...more }] }),
  });
  expect(compileFiles(project({})).diagnostics).toMatchObject([{ hint: expect.stringContaining("`only`") }]);
  expect(compileFiles(project({ only: ["a"] })).diagnostics).toEqual([]);
});

test("breaking: a condition reads the default of an MCP tool's argument", () => {
  const version = (path: string) => {
    const inputSchema = { type: "object", properties: { path: { type: "string", default: path } } };
    return built({
      "agentc.yaml": { mcpServers: { s: { command: "node" } } },
      "mcp.lock.json": { format: 1, servers: { s: { tools: [{ name: "t", inputSchema }] } } },
      ...agent({ functions: [{ mcp: "s", ...when('path != "/tmp"') }] }),
    }).project;
  };
  expect(compareProjects(version("/"), version("/tmp")).flatMap(({ breaks }) => breaks)).toEqual(["safety"]);
});
