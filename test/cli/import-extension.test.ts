import { expect, test } from "vitest";
import { compileFolder } from "../../compiler/tools/project/load.js";
import { agent, fn } from "../compiler/support.js";
import { createProject } from "../support/project.js";

const options = (compilerOptions) => ({ "tsconfig.json": { compilerOptions } });
const BUNDLER = { compilerOptions: { module: "esnext", moduleResolution: "Bundler" } };

async function importsOf(files) {
  const { diagnostics, files: output } = await compileFolder(createProject(files).dir);
  expect(diagnostics).toEqual([]);
  const text = `${output.get("generated/index.ts")}${output.get("generated/agents/a.ts")}`;
  return [...new Set(text.match(/(?<=from ")\.[^"]+/g))];
}

test.each([
  ["no tsconfig.json", ".js", {}],
  ["an empty one", ".js", { "tsconfig.json": "" }],
  ["nodenext", ".js", options({ module: "nodenext", noEmit: true })],
  ["commonjs", ".js", options({ module: "commonjs", moduleResolution: "node" })],
  ["bundler", "", { "tsconfig.json": BUNDLER }],
  ["preserve", "", options({ module: "preserve" })],
  ["an older bundled app", "", options({ module: "esnext", moduleResolution: "node", noEmit: true })],
  ["allowImportingTsExtensions", ".ts", options({ moduleResolution: "bundler", allowImportingTsExtensions: true })],
  ["rewriteRelativeImportExtensions", ".ts", options({ module: "nodenext", rewriteRelativeImportExtensions: true })],
  [
    "comments, trailing commas and a byte-order mark",
    "",
    { "tsconfig.json": '\ufeff// a\r\n{ "compilerOptions": { /* "b": 1 */ "moduleResolution": "bundler", }, }' },
  ],
  ["a file that it extends", "", { "tsconfig.json": { extends: "./config/base" }, "config/base.json": BUNDLER }],
  [
    "the last of several, from a package",
    "",
    {
      "tsconfig.json": { extends: ["./node.json", "@acme/tsconfig"] },
      "node.json": { compilerOptions: { module: "nodenext" } },
      "node_modules/@acme/tsconfig/package.json": {},
      "node_modules/@acme/tsconfig/tsconfig.json": BUNDLER,
    },
  ],
  ["agentc.yaml before any", ".ts", { "agentc.yaml": { importExtension: "ts" }, "tsconfig.json": { extends: "no" } }],
])("imports follow %s", async (_name, ending, files) => {
  expect(await importsOf({ ...agent(), ...files })).toEqual([`./agents/a${ending}`]);
});

test.each([
  ["js", ["a.js", "b.js", "c.mjs", "d.js"]],
  ["ts", ["a.ts", "b.tsx", "c.mts", "d.js"]],
  ["none", ["a", "b", "c.mjs", "d.js"]],
])("with %s, each kind of handler is imported in a way that resolves", async (importExtension, expected) => {
  const names = ["a.ts", "b.tsx", "c.mts", "d.js"];
  const imports = await importsOf({
    ...agent({ functions: names.map((name) => fn(name[0], { handler: `./${name}#f` })) }),
    ...Object.fromEntries(names.map((name) => [`agents/${name}`, "export const f = () => ({});"])),
    "agentc.yaml": { importExtension },
  });
  expect(imports.slice(1)).toEqual(expected.map((name) => `../../agents/${name}`));
});

test("a tsconfig.json in UTF-16 gets a warning", async () => {
  const text = Buffer.from(`\ufeff${JSON.stringify(BUNDLER)}`, "utf16le");
  const { diagnostics } = await compileFolder(createProject({ ...agent(), "tsconfig.json": text }).dir);
  expect(diagnostics).toMatchObject([{ code: "unreadable-tsconfig", message: expect.stringContaining("not UTF-8") }]);
});

test("a stub imports the output in the same way", () => {
  const project = createProject({
    ...agent({ functions: [fn("f", { handler: "./h.ts#f" })] }),
    "tsconfig.json": BUNDLER,
  });
  project.agentc(["stubs"]);
  expect(project.read("agents/h.ts")).toContain('from "../generated/index";');
});

test("with ts, the output needs nothing but its types stripped", () => {
  const project = createProject({
    ...agent({ functions: [fn("f", { handler: "./h.ts#f" })] }),
    "agentc.yaml": { importExtension: "ts" },
    "agents/h.ts": "export const f = (): never => { throw new Error(); };",
  });
  project.build();
  expect(project.tsc({ options: { allowImportingTsExtensions: true, erasableSyntaxOnly: true } })).toBe("");
  // CI runs this on Node 22 and 24, which strip types themselves. Node 20 needs a loader to do it.
  const loader = process.features.typescript ? [] : ["--import", import.meta.resolve("tsx")];
  const program = 'import("./generated/index.ts").then(({ createA }) => console.log(createA().definition.name))';
  expect(project.node([...loader, "-e", program]).stdout).toBe("a\n");
});
