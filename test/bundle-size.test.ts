import { gzipSync } from "node:zlib";
import { type BuildOptions, buildSync } from "esbuild";
import { expect, it } from "vitest";
import { createProject } from "./support/project.js";

/** A little above today's sizes, which docs/figures.md gives, so that growth is a decision. */
const MOST_BYTES = { oneFile: 79_300, firstLoad: 59_000 };

const project = createProject({
  "agents/qa.yaml": { name: "qa", signature: "question:string -> answer:string" },
  "agents/other.yaml": { name: "other", signature: "question -> answer", systemPrompt: "An agent that is not used." },
  "app.ts": 'export { createQa } from "./generated/index.js";',
});
project.build();

function bundle(options: BuildOptions) {
  const browser = { bundle: true, minify: true, format: "esm", platform: "browser", metafile: true } as const;
  return buildSync({ ...browser, absWorkingDir: project.dir, entryPoints: ["app.ts"], ...options }).metafile.outputs;
}

const gzipped = (file: string) => gzipSync(project.read(file), { level: 9 }).length;

/** The files of a split bundle: those that its entry imports, and the others. */
function split(options: BuildOptions) {
  const outputs = bundle({ splitting: true, ...options });
  const first = new Set([`${options.outdir}/app.js`]);
  for (const file of first)
    for (const { kind, path } of outputs[file].imports) if (kind === "import-statement") first.add(path);
  return { first: [...first], later: Object.keys(outputs).filter((file) => !first.has(file)) };
}

it("keeps one agent with the runtime small, and free of Node and of evaluation, in a browser bundle", () => {
  bundle({ outfile: "one.js" });
  const text = project.read("one.js");
  console.log(`One agent with the runtime: ${text.length} bytes minified, ${gzipped("one.js")} gzipped`);
  expect(gzipped("one.js")).toBeLessThanOrEqual(MOST_BYTES.oneFile);
  expect(text).not.toMatch(/api-version|spawnAgent|sandbox\.run|More functions are in these modules/);
  expect(text).not.toMatch(/not used|"node:|\beval\(|\bFunction\(/);
});

it("leaves the code for AI SDK tools out of the first load", () => {
  const { first, later } = split({ outdir: "parts", conditions: ["production"] });
  for (const sign of ["toModelOutput", "srvtoolu", "Attached to the result"]) {
    expect(first.map(project.read).join()).not.toContain(sign);
    expect(later.map(project.read).join()).toContain(sign);
  }
});

/** Tries each part while only the first load's files exist, and again once the others do. */
const HOST = `
import fs from "node:fs";
import { callStep, errorStep, scriptedModel, textStep } from "@agentc/core/testing";
import { createQa } from "./out/app.js";

const later = process.argv.slice(2);
const question = { question: "Why?" };
const done = textStep("done");
const agent = (steps, options) => createQa({ models: { main: scriptedModel({ qa: steps }) }, ...options });
const tool = { description: "Adds.", inputSchema: { jsonSchema: { type: "object" } }, execute: () => 5 };
const spans = [];
const span = { spanContext: () => ({ traceId: "1", spanId: "1" }), setAttributes() {}, setStatus() {}, end() {} };
const tracer = { startSpan: (name) => (spans.push(name), span) };
const stored = agent([done, done]);

const tries = {
  plain: () => agent([done]).forward(question),
  async session() {
    // Calls that wait for the code keep their order.
    const [{ round }] = await Promise.all([stored.start(question, { sessionId: "s" }), stored.start(question, { sessionId: "s" }).catch(() => {})]);
    let last;
    for await (last of stored.watch("s", { round }));
    return [last.type, (await stored.getSession("s")).output];
  },
  async watch() {
    for await (const _ of agent([]).watch("none"));
  },
  async tool() {
    const events = agent([callStep("add"), done], { requestFunctions: () => ({ add: tool }) }).streamingForward(question);
    const seen = [];
    for await (const event of events) if (/warning|tool-result/.test(event.type)) seen.push(event.result ?? event.type);
    return seen;
  },
  async compaction() {
    const tooLong = errorStep("prompt is too long: 3000 tokens > 1000 maximum");
    return agent([tooLong, done]).forward({ question: "Why? ".repeat(2000) });
  },
};

async function tryAll() {
  const run = async ([name, work]) => [name, await work().catch(({ code, retryable }) => ({ code, retryable }))];
  const results = Object.fromEntries(await Promise.all(Object.entries(tries).map(run)));
  const key = Symbol.for("opentelemetry.js.api.1");
  globalThis[key] = { trace: { getTracer: () => tracer } };
  results.traced = [await tries.plain(), spans.length];
  delete globalThis[key];
  return results;
}

for (const file of later) fs.renameSync(file, file + ".away");
const without = await tryAll();
for (const file of later) fs.renameSync(file + ".away", file);
console.log(JSON.stringify([without, await tryAll()]));
`;

it("runs a plain forward on the first load of a split bundle, and loads each other part when it can", () => {
  const { first, later } = split({ outdir: "out", conditions: ["production"] });
  const bytes = first.reduce((sum, file) => sum + gzipped(file), 0);
  console.log(`Split, its first load: ${bytes} bytes gzipped, in ${first.length} files`);
  expect(bytes).toBeLessThanOrEqual(MOST_BYTES.firstLoad);

  project.write({ "host.js": HOST });
  const { status, stdout, stderr } = project.node(["host.js", ...later]);
  expect(status, stderr).toBe(0);
  const answer = { answer: "done" };
  const unloaded = { code: "missing-package", retryable: true };
  expect(JSON.parse(stdout)).toEqual([
    {
      plain: answer,
      session: unloaded,
      watch: unloaded,
      tool: ["warning", "tool-result"],
      compaction: unloaded,
      traced: [answer, 0],
    },
    {
      plain: answer,
      session: ["finish", answer],
      watch: { code: "session-not-found", retryable: false },
      tool: [5],
      compaction: answer,
      traced: [answer, 2],
    },
  ]);
});
