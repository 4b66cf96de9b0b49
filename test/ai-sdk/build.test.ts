import { execFileSync } from "node:child_process";
import { buildSync } from "esbuild";
import { expect, it } from "vitest";
import { renderGraph } from "../../compiler/reports/graph.js";
import { compileFolder } from "../../compiler/tools/project/load.js";
import { sdkProject } from "./support.js";

const desk = (functions, more = {}) => ({ name: "desk", signature: "question -> reply", functions, ...more });

it("reports each mistake in a tool or its entry, and runs none of the file", async () => {
  const entries = {
    search: { approval: "required", inputs: { query: "question" } },
    hosted: { timeoutMs: 5 },
    shell: { approval: "required" },
    plain: {},
    union: {},
    absent: {},
    made: { inputs: { size: "question", colour: "question" } },
    literal: { inputs: { city: "question", town: "question" } },
  };
  const project = sdkProject({
    "agents/tools.ts": `
import { anthropic } from "@ai-sdk/anthropic";
import { jsonSchema, tool } from "ai6";
import { z } from "zod";
const { webSearch_20250305: webSearch } = anthropic.tools;
const make = () => tool({ inputSchema: z.object({ size: z.number() }), execute: () => 1 });
export const search = webSearch();
export const hosted = { type: "provider", id: "x.y", args: {}, inputSchema: z.object({}) } as const;
export const shell = anthropic.tools.bash_20250124({});
export const plain = () => 1;
export const union = tool({ inputSchema: z.union([z.object({ a: z.string() }), z.object({ b: z.string() })]) });
export const made = make();
export const literal = tool({ inputSchema: jsonSchema({ type: "object", properties: { city: { type: "string" } } }) });
throw new Error("ran");`,
    "agents/desk.yaml": desk([
      ...Object.entries(entries).map(([name, more]) => ({ name, tool: `./tools.ts#${name}`, ...more })),
      { name: "made", description: "Again.", signature: "-> a" },
    ]),
    "agents/flow.yaml": {
      name: "flow",
      signature: "query -> reply",
      functions: [{ name: "search", tool: "./tools.ts#search" }],
      steps: [{ function: "search" }, { return: { reply: "query" } }],
    },
  });
  const { diagnostics } = await compileFolder(project.dir);
  expect(diagnostics.map(({ message }) => message).sort()).toMatchInlineSnapshot(`
    [
      "None of these tools has an argument \`colour\`.",
      "None of these tools has an argument \`town\`.",
      "The input \`size\` of \`made\` must be \`number\`, but \`question\` is \`string\`.",
      "The schema of the tool \`union\` has \`anyOf\` at its root, where providers need a plain object.",
      "There are two functions named \`made\`.",
      "\`agents/tools.ts\` has no export \`absent\`.",
      "\`hosted\` runs at its provider, so it cannot take \`timeoutMs\`.",
      "\`plain\` is not an AI SDK tool.",
      "\`search\` runs at its provider, so it cannot take \`approval\`.",
      "\`search\` runs at its provider, so it cannot take \`inputs\`.",
      "\`search\` runs at its provider, so only a model can call it.",
    ]
  `);
});

it("refuses a field that no JSON can pass, and accepts each way of reaching a date", async () => {
  const schemas = {
    plain: "z.object({ on: z.date() })",
    nested: "z.object({ stays: z.array(z.object({ id: z.bigint().optional() })).default([]) })",
    small: "mini.object({ on: mini.optional(mini.date()) })",
    tags: "z.object({ all: z.set(z.string()) })",
    coerced: "z.object({ on: z.coerce.date(), to: z.coerce.date<Date>(), id: z.coerce.bigint().nullish() })",
    coercedMini: "mini.object({ on: mini.coerce.date() })",
    reached: "z.object({ on: z.preprocess(String, z.date()), or: z.union([z.string(), z.date()]) })",
    old: "z3.object({ on: z3.coerce.date(), to: z3.date(), id: z3.bigint() })",
    oldTags: "z3.object({ posts: z3.array(z3.object({ all: z3.set(z3.string()).optional() })) })",
    oldIndex: "z3.object({ byName: z3.map(z3.string(), z3.number()) })",
    recursive: "z.object({ tree })",
  };
  const project = sdkProject({
    "agents/tools.ts": `
import { tool } from "ai6";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as z3 } from "zod/v3";
const tree = z.object({ name: z.string(), get parts() { return z.array(tree); } });
${Object.entries(schemas)
  .map(
    ([name, schema]) => `export const ${name} = tool({ description: "A.", inputSchema: ${schema}, execute: () => 1 });`,
  )
  .join("\n")}`,
    "agents/desk.yaml": desk(Object.keys(schemas).map((name) => ({ name, tool: `./tools.ts#${name}` }))),
  });
  const { diagnostics } = await compileFolder(project.dir);
  expect(diagnostics.map(({ message, hint }) => `${message} ${hint}`)).toEqual([
    "`plain` takes `on` as a `z.date()`, which no JSON from a model can pass. Write `z.coerce.date()`.",
    "`nested` takes `stays.id` as a `z.bigint()`, which no JSON from a model can pass. Write `z.coerce.bigint()`.",
    "`small` takes `on` as a `z.date()`, which no JSON from a model can pass. Write `z.coerce.date()`.",
    "`tags` takes `all` as a `z.set()`, which no JSON from a model can pass. Write `z.array()`.",
    "`oldTags` takes `posts.all` as a `z.set()`, which no JSON from a model can pass. Write `z.array()`.",
    "`oldIndex` takes `byName` as a `z.map()`, which no JSON from a model can pass. Write `z.record()`.",
  ]);
});

it("tells a newcomer what to write for a tool set, a tool given as a handler, and a package's tool", async () => {
  const project = sdkProject({
    "agents/tools.ts": `
import { tool } from "ai6";
import { z } from "zod";
export const pay = tool({ inputSchema: z.object({}), execute: () => 1 });
export const all = { pay };`,
    "agents/desk.yaml": desk([
      { name: "a", tool: "./tools.ts#all" },
      { name: "b", handler: "./tools.ts#pay" },
      { name: "c", tool: "@acme/tools#pay" },
    ]),
  });
  const hints = (await compileFolder(project.dir)).diagnostics.map(({ hint }) => hint).join("\n");
  for (const text of ["`export const { pay } = all`", "`tool` in place of `handler`", "Export a package's"])
    expect(hints).toContain(text);
});

const shop = (options) => `
import { tool } from "ai";
import { z } from "zod";
export const price = tool({ description: "Prices a marked item.", ${options} });
export const confirm = tool({ inputSchema: z.object({}), outputSchema: z.object({ ok: z.boolean() }) });`;

it("runs in test files and from a package, is compared by breaking, and stays out of other agents' bundles", () => {
  const priced = (count, result) => ({ price: { count }, ...result });
  const replies = (count) => [{ price: { count } }, { finish: { reply: "Done." } }];
  const project = sdkProject({
    "agentc.yaml": { package: { name: "shop" } },
    "package.json": { type: "module", dependencies: { ai: "^7", zod: "^4" } },
    "agents/tools.ts": shop(
      "inputSchema: z.object({ count: z.number().max(5) }), needsApproval: ({ count }) => count > 3, execute: ({ count }) => ({ euros: count * 2 })",
    ),
    "agents/desk.yaml": desk(["price", "confirm"].map((name) => ({ name, tool: `./tools.ts#${name}` }))),
    "agents/other.yaml": { name: "other", signature: "question -> reply" },
    "agents/desk.test.yaml": {
      cases: [
        { name: "real", replies: replies(2), expect: { calls: [priced(2, { $result: { euros: 4 } })] } },
        {
          name: "stub",
          stubs: { price: { euros: 9 } },
          replies: replies(2),
          expect: { calls: [priced(2, { $result: { euros: 9 } })] },
        },
        {
          name: "bound",
          stubs: { price: { euros: 9 } },
          replies: replies(6),
          expect: { calls: [priced(6, { $error: "Too big" })] },
        },
      ].map((one) => ({ input: { question: "?" }, ...one })),
    },
    "app.mjs": `
import { callStep, scriptedModel, textStep } from "@agentc/core/testing";
import { createDesk } from "./generated/esm/index.js";
const main = scriptedModel({ desk: [callStep("price", { count: 3 }), ({ prompt }) => textStep(JSON.stringify(prompt.at(-1)))] });
console.log(await createDesk({ models: { main }, functions: { confirm() {} } }).forward({ question: "?" }));`,
    "other.ts": 'export { createOther } from "./generated/index.js";',
    ".gitignore": "node_modules",
  });
  expect(project.agentc(["build"])).toMatchObject({ status: 0, stderr: "" });
  expect(project.agentc(["test"])).toMatchObject({ status: 0, stdout: expect.stringContaining("3 cases passed") });
  const { outputFiles } = buildSync({
    entryPoints: [project.at("other.ts")],
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
  });
  expect(outputFiles[0].text).not.toMatch(/marked item|ZodError|str_replace_editor|cannot take a result/);

  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "First"],
  ])
    execFileSync("git", args, { cwd: project.dir });
  project.remove("agents/tools.ts");
  expect(project.node(["app.mjs"]).stdout).toContain('"euros":6');
  project.write({
    "agents/tools.ts": shop("inputSchema: z.object({ count: z.string() }), execute: () => ({ cents: 1 })"),
  });
  const { status, stdout } = project.agentc(["breaking", "--against", "HEAD"]);
  for (const text of ["has lost its `needsApproval`", "argument `count`", "result `euros`"])
    expect(stdout).toContain(text);
  expect(status).toBe(1);
});

it("marks a tool's own `needsApproval` in a graph, as `inspect` does", async () => {
  const functions = [{ name: "pay", tool: "./tools.ts#pay" }];
  const { dir } = sdkProject({
    "agents/tools.ts": `
import { tool } from "ai6";
import { z } from "zod";
export const pay = tool({ inputSchema: z.object({}), needsApproval: true, execute: () => 1 });`,
    "agents/desk.yaml": desk(functions),
    "agents/flow.yaml": desk(functions, {
      name: "flow",
      steps: [{ function: "pay" }, { return: { reply: "question" } }],
    }),
  });
  expect(renderGraph((await compileFolder(dir)).project).match(/\(approval\)/g)).toHaveLength(2);
});
