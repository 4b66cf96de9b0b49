import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { expect, it } from "vitest";
import { createProject } from "./support/project.js";

/** A little above today's size, which docs/figures.md gives, so that growth is a decision. */
const MOST_BYTES = 69_400;

it("keeps one agent with the runtime small, and free of Node and of evaluation, in a browser bundle", () => {
  const project = createProject({
    "agents/qa.yaml": { name: "qa", signature: "question:string -> answer:string" },
    "agents/other.yaml": { name: "other", signature: "question -> answer", systemPrompt: "An agent that is not used." },
    "app.ts": 'export { createQa } from "./generated/index.js";',
  });
  project.build();
  const entryPoints = [project.at("app.ts")];
  const { outputFiles } = buildSync({
    entryPoints,
    bundle: true,
    minify: true,
    format: "esm",
    platform: "browser",
    write: false,
  });
  const [{ text }] = outputFiles;
  const bytes = gzipSync(text, { level: 9 }).length;
  console.log(`One agent with the runtime: ${text.length} bytes minified, ${bytes} gzipped`);
  expect(bytes).toBeLessThanOrEqual(MOST_BYTES);
  expect(text).not.toMatch(/api-version|spawnAgent|More functions are in these modules/);
  expect(text).not.toMatch(/not used|"node:|\beval\(|\bFunction\(/);
});
