import fs from "node:fs";
import { expect, test } from "vitest";
import { agent, filesIn, fn } from "../compiler/support.js";
import { createProject } from "../support/project.js";

const handled = (...handlers: string[]) =>
  agent({ functions: handlers.map((handler, index) => fn(`f${index}`, { handler })) });

const skeleton = (name: string, type: string) => `/** Does it. */
export const ${name}: ${type} = async (_args, _ctx) => {
  throw new Error("${name} is not implemented yet.");
};
`;
const importOf = (type: string) => `import type { ${type} } from "../generated/index.js";`;

test("adds what is missing, so that the project builds and type-checks, and then has nothing to do", () => {
  const project = createProject({
    "agents/a.yaml": {
      name: "a",
      signature: "q -> r",
      context: "tenant:string",
      functions: [
        fn("kept", { handler: "./h.ts#kept" }),
        fn("shared", { handler: "./h.ts#shared" }),
        fn("find", { handler: "./h.ts#find", description: "Ends */ a comment.\n@ts-nocheck" }),
        fn("again", { handler: "./h.ts#find", signature: "n:number ->" }),
        fn("remove", { handler: "./h.ts#delete" }),
        fn("main", { handler: "./h.ts#default" }),
        fn("parse", { handler: "./h.ts#parseInt" }),
        fn("script", { handler: "./script.mjs#run" }),
        fn("common", { handler: "./common.cjs#run" }),
        { function: "mail.send" },
      ],
    },
    "agents/mail.module.yaml": { namespace: "mail", functions: [fn("send", { handler: "../src/new/mail.js#send" })] },
    "agents/shared.ts": 'export const shared = () => ({ y: "" });',
    "agents/script.mjs": "export const other = 1;\n",
    "agents/common.cjs": "exports.other = 1;\n",
    "agents/h.ts": `export * from "./shared.js";
export type AFindHandler = 1;
export const kept = ({ x }: { x: string }) => ({ y: String(parseInt(x)) });`,
  });
  expect(project.agentc(["build"]).status).toBe(1);
  const { status, stdout } = project.agentc(["stubs"]);
  expect(stdout).toContain("Extended agents/h.ts with `find`, `delete`, `default` and `parseInt`.");
  expect(stdout).toContain("Created src/new/mail.ts with `send`.");
  expect(status).toBe(0);
  expect(project.exists("generated")).toBe(false);
  expect(project.agentc(["build"])).toMatchObject({ status: 0, stderr: "" });
  const options = { noUnusedParameters: true, allowJs: true };
  expect(project.tsc({ options })).toBe("");
  expect(project.tsc({ options, compiler: "typescript5" })).toBe("");
  const probe =
    'Promise.all(["script.mjs", "common.cjs"].map((f) => import(`./agents/${f}`))).then((all) => console.log(all.map((m) => typeof m.run).join()))';
  expect(project.node(["-e", probe]).stdout).toBe("function,function\n");

  const before = filesIn(project.dir);
  expect(project.agentc(["stubs"])).toMatchObject({ status: 0, stdout: "No handler is missing.\n" });
  expect(filesIn(project.dir)).toEqual(before);
});

test("keeps every byte of a file, and puts the import where it does no harm", () => {
  // `§` is where the import goes.
  const layouts = [
    "§\n\n",
    "\ufeff§\r\n\r\n/** Doc of 茶. */\r\nexport   const  a=1\r\n",
    'import a from "a" // why\n§\n\n\tconst b = a',
    'import a from "a";\r\n§\r\nlet mixed;\nlet ends;\r\n',
    "#!/usr/bin/env node\n§\nlet a;\n",
    '"use server";\n§\nlet a;\n',
    '// Licence.\n\n/// <reference types="node" />\n§\n/** Doc. */\nlet a;\n',
    "\ufeff/* Licence. */\n§\n\nlet a; // no line end",
  ];
  const original = (layout: string) => layout.replace(/\r?\n§|§(\r?\n){2}/, "");
  const project = createProject({
    ...handled(...layouts.map((_, index) => `./h${index}.ts#find`)),
    ...Object.fromEntries(layouts.map((layout, index) => [`agents/h${index}.ts`, original(layout)])),
  });
  expect(project.agentc(["stubs"]).status).toBe(0);
  layouts.forEach((layout, index) => {
    const type = `AF${index}Handler`;
    const gap = layout.endsWith("\n\n") ? "" : layout.endsWith("\n") ? "\n" : "\n\n";
    const added = (gap + skeleton("find", type)).replaceAll("\n", layout.includes("\r") ? "\r\n" : "\n");
    expect(project.read(`agents/h${index}.ts`)).toBe(layout.replace("§", importOf(type)) + added);
  });
});

test("uses an import that is already there", () => {
  const source = `${importOf("AF0Handler")}\n`;
  const project = createProject({ ...handled("./h.ts#find"), "agents/h.ts": source });
  project.agentc(["stubs"]);
  expect(project.read("agents/h.ts")).toBe(`${source}\n${skeleton("find", "AF0Handler")}`);
});

test.each([
  ["a function that only lacks `export`", { "agents/h.ts": "function find() {}" }, "missing-export"],
  ["a file that does not parse", { "agents/h.ts": "function open() {" }, "invalid-handler"],
  ["a re-export that leads nowhere", { "agents/h.ts": 'export * from "not-installed";' }, "invalid-handler"],
  ["a file that is not UTF-8", { "agents/h.ts": Buffer.from("// caf\xe9", "latin1") }, "invalid-encoding"],
  ["a file name in another case", { "agents/H.ts": "" }, "missing-file"],
  ["a path outside the project", handled("../../h.ts#find"), "missing-file"],
  ["a mistake in the YAML", { "agents/b.yaml": "name: b" }, "missing-key"],
  [
    "a function with no signature to go by",
    { ...agent({ functions: [{ name: "f", handler: "./h.ts#find" }] }), "agents/h.ts": "" },
    "missing-export",
  ],
])("writes nothing for %s", (_name, files, code) => {
  const project = createProject({ ...handled("./h.ts#find", "./other.ts#other"), ...files });
  const before = filesIn(project.dir);
  const { status, stdout } = project.agentc(["stubs", "--format", "json"]);
  expect(JSON.parse(stdout).diagnostics).toMatchObject([{ code }]);
  expect(status).toBe(1);
  expect(filesIn(project.dir)).toEqual(before);
  expect(fs.existsSync(project.at("../h.ts"))).toBe(false);
});
