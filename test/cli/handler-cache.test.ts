import fs from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { HandlerReader } from "../../compiler/handlers/handler-reader.js";
import { NO_BUILD_CACHE } from "../../compiler/model/build-cache.js";
import { compileFolder } from "../../compiler/tools/project/load.js";
import { agent } from "../compiler/support.js";
import { createProject, type Files } from "../support/project.js";

const functions = [{ name: "f", handler: "./h.ts#f" }];
const handler = (from: string) => `import type { Args } from "${from}";\n/** Does. */ export function f(args: Args) {}`;
const args = (field: string) => `export interface Args { ${field}: string }`;
const reads = vi.spyOn(HandlerReader.prototype, "read");

function projectOf(files: Files) {
  const project = createProject({ ...agent({ functions }), ...files });
  /** Compiles with the cache, and says whether that took TypeScript. The result must be as it is without the cache. */
  const compile = async () => {
    reads.mockClear();
    const result = await compileFolder(project.dir);
    const hasRead = reads.mock.calls.length > 0;
    const { files, diagnostics, dependencies } = await compileFolder(project.dir, { buildCache: NO_BUILD_CACHE });
    expect([result.files, result.diagnostics, result.dependencies]).toEqual([files, diagnostics, dependencies]);
    return { hasRead, text: result.files.get("generated/agents/a.ts") ?? result.diagnostics[0].message };
  };
  return { ...project, compile };
}

const generatedArgs = (field: string) => agent({ functions, types: { Args: `${field}:string` } });
const paths = (file: string) => JSON.stringify({ compilerOptions: { paths: { args: [file] } } });

test.each<[string, Files, Files]>([
  [
    "an imported file",
    { "agents/h.ts": handler("./args"), "agents/args.ts": args("old") },
    { "agents/args.ts": args("fresh") },
  ],
  [
    "a file that now comes first for an import",
    { "agents/h.ts": handler("./args"), "agents/args/index.ts": args("old") },
    { "agents/args.ts": args("fresh") },
  ],
  [
    "an installed package",
    { "agents/h.ts": handler("args"), "agents/node_modules/args/index.d.ts": args("old") },
    { "agents/node_modules/args/index.d.ts": args("fresh") },
  ],
  [
    "a tsconfig.json that another extends",
    {
      "agents/h.ts": handler("args"),
      "one.ts": args("old"),
      "two.ts": args("fresh"),
      "tsconfig.json": '{ "extends": "./base.json" }',
      "base.json": paths("./one.ts"),
    },
    { "base.json": paths("./two.ts") },
  ],
  [
    "a new global file",
    {
      "agents/h.ts": "/** Does. */ export function f(args: Args) {}",
      "tsconfig.json": '{ "include": ["types"] }',
      ".agentc/.gitignore": "*",
      "types/a.d.ts": "interface Args { old: string }",
    },
    { "types/b.d.ts": "interface Args { fresh: string }" },
  ],
  [
    "a generated type's schema",
    {
      "agents/h.ts": handler("../generated/index.js").replace("{ Args }", "{ AArgs as Args }"),
      ...generatedArgs("old"),
    },
    generatedArgs("fresh"),
  ],
])("types are kept until a change to %s", async (_name, files, change) => {
  const project = projectOf(files);
  expect(await project.compile()).toEqual({ hasRead: true, text: expect.stringContaining("old") });
  expect((await project.compile()).hasRead).toBe(false);
  project.write(change);
  expect(await project.compile()).toEqual({ hasRead: true, text: expect.stringContaining("fresh") });
});

test("types outlast an edit to a prompt, but not a link that leads elsewhere, a damaged entry or a lost file", async () => {
  const project = projectOf({
    "agents/h.ts": handler("../lib/args"),
    "one/args.ts": args("old"),
    "two/args.ts": args("fresh"),
  });
  const at = (file: string) => path.join(project.dir, file);
  fs.symlinkSync(at("one"), at("lib"), "junction");
  await project.compile();
  project.write(agent({ functions, systemPrompt: "Be brief." }));
  expect(await project.compile()).toEqual({ hasRead: false, text: expect.stringContaining("Be brief.") });

  fs.unlinkSync(at("lib"));
  fs.symlinkSync(at("two"), at("lib"), "junction");
  expect(await project.compile()).toEqual({ hasRead: true, text: expect.stringContaining("fresh") });

  const [entry] = fs.readdirSync(at(".agentc/cache")).map((name) => `.agentc/cache/${name}`);
  project.write({ [entry]: project.read(entry).replaceAll("fresh", "wrong") });
  expect(await project.compile()).toEqual({ hasRead: true, text: expect.stringContaining("fresh") });

  fs.rmSync(at("two"), { recursive: true });
  expect(await project.compile()).toEqual({ hasRead: true, text: expect.stringContaining("cannot be resolved") });
});
