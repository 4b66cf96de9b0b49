import os from "node:os";
import { pathToFileURL } from "node:url";
import { afterEach, expect, test, vi } from "vitest";
import { compile, ParseCache } from "../../compiler/index.js";
import { memoryTree } from "../../compiler/model/source-tree.js";
import { checkout, createProject } from "../support/project.js";

// From the built package, where the threads' own bundle lies beside it.
const { parseOnThreads } = await import(pathToFileURL(`${checkout}/dist/compiler/tools/project/parse-threads.js`).href);

afterEach(() => void vi.restoreAllMocks());

const agent = (n, more = "") =>
  `\ufeffname: agent${n}\r\nsignature: question -> answer\r\nsystemPrompt: Größe ${n}\r\n${more}`;
const pathOf = (n) => `agents/agent${String(n).padStart(3, "0")}.yaml`;
const agents = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [pathOf(n), Buffer.from(agent(n))]));

/** Compiles once the threads have parsed every file but one, which has a mistake. */
async function compileOnThreads(files) {
  vi.spyOn(os, "availableParallelism").mockReturnValue(3);
  // The main thread claims no file.
  vi.spyOn(Atomics, "store").mockReturnValue(0n);
  const paths = Object.keys(files);
  const ready = parseOnThreads(paths, memoryTree(files));
  const isReady = (path) => ready(path, files[path]) !== undefined;
  await vi.waitFor(() => expect(paths.filter(isReady).length).toBe(paths.length - 1), {
    timeout: 20_000,
    interval: 200,
  });
  const taken = [];
  const take = (path, content) => {
    const data = ready(path, content);
    if (data) taken.push(path);
    return data;
  };
  return { result: compile(files, { cache: new ParseCache(() => take) }), taken, ready };
}

test("files that other threads parse compile to the same output and diagnostics", async () => {
  const files = {
    ...agents(600),
    [pathOf(590)]: agent(590, "x-odd: { __proto__: 1 }\nvars: &vars { constructor: text }\n"),
    [pathOf(591)]: agent(591, "description: Order #12\n"),
  };
  const { result, taken, ready } = await compileOnThreads(files);
  expect(result).toEqual(compile(files));
  expect(result.diagnostics.map(({ code }) => code)).toContain("suspicious-text");
  expect(result.files.size).toBeGreaterThan(600);
  expect(taken).toContain(pathOf(590));
  expect(taken).not.toContain(pathOf(591));
  expect(ready(pathOf(599), "name: edited")).toBeUndefined();
});

test("a mistake that analysis finds in such a file has its position", async () => {
  const files = {
    ...agents(400),
    [pathOf(398)]: agent(398, "functions:\n  - agent: nobody\n"),
    [pathOf(399)]: "name: [",
  };
  const { result, taken } = await compileOnThreads(files);
  expect(taken).toContain(pathOf(398));
  expect(result.diagnostics).toEqual(compile(files).diagnostics);
  expect(result.diagnostics[0]).toMatchObject({ code: "unknown-agent", file: pathOf(398), line: 5, column: 12 });
});

test("a small project, or one core, starts no thread", () => {
  const cores = vi.spyOn(os, "availableParallelism").mockReturnValue(8);
  expect(parseOnThreads(Object.keys(agents(399)), memoryTree({}))).toBeUndefined();
  cores.mockReturnValue(1);
  expect(parseOnThreads(Object.keys(agents(900)), memoryTree({}))).toBeUndefined();
});

test("the command builds a large project to the same bytes, and exits", () => {
  const files = agents(400);
  const project = createProject(files);
  expect(project.agentc(["build"])).toMatchObject({ status: 0, stderr: "" });
  for (const [path, text] of compile(files).files) expect(project.read(path)).toBe(text);
});
