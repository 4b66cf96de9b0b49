import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { LLMock } from "@copilotkit/aimock";
import { expect, onTestFinished, test } from "vitest";
import { agent } from "../compiler/support.js";
import { startLanguageServer } from "../support/language-server.js";
import { checkout, cliPath, createProject, type TestProject, tempFolder } from "../support/project.js";

const tool = (project: TestProject, script: string, ...args: string[]) =>
  project.node([path.join(checkout, "node_modules", script), ...args]);

/** Every file of the user's, hidden ones included. */
function snapshot(folder: string, prefix = ""): Record<string, string> {
  const entries = fs.readdirSync(folder, { withFileTypes: true }).filter(({ name }) => name !== "node_modules");
  return Object.fromEntries(
    entries.flatMap((entry) => {
      const file = path.join(folder, entry.name);
      if (entry.isDirectory()) return Object.entries(snapshot(file, `${prefix}${entry.name}/`));
      return [[prefix + entry.name, entry.isFile() ? fs.readFileSync(file, "latin1") : fs.readlinkSync(file)]];
    }),
  );
}

function initialised(files = {}) {
  const project = createProject(files);
  if (!("package.json" in files)) project.remove("package.json");
  const { status, stdout, stderr } = project.agentc(["init"]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return { project, stdout };
}

function expectWorking(project: TestProject) {
  expect(project.agentc(["build", "--check"])).toMatchObject({ status: 0, stderr: "" });
  expect(project.agentc(["check"])).toMatchObject({ status: 0, stderr: "" });
  expect(project.agentc(["test"])).toMatchObject({ status: 0, stdout: expect.stringContaining("counts days") });
  for (const compiler of ["typescript", "typescript5"]) {
    expect(tool(project, `${compiler}/bin/tsc`)).toMatchObject({ status: 0, stdout: "" });
  }
}

test("an empty folder becomes a project that is built, type-checks and passes its test", () => {
  const { project, stdout } = initialised();
  expectWorking(project);
  expect(project.read(".gitignore")).toBe("node_modules/\n.agentc/\n");
  expect(project.exists("agents/calendar.eval.yaml")).toBe(true);
  expect(stdout).toContain("npx agentc run calendar --input");
  expect(stdout).not.toMatch(/skipped|by hand|npm install @/);
  expect(project.read("package.json")).not.toContain("@agentc/core");
});

const dependingOn = (source, more = {}) => ({ "package.json": { ...more, dependencies: { "@agentc/core": source } } });

test.each([
  [dependingOn("file:vendor/core.tgz"), /package.json: run `npm pkg set type=module`.*\n\n/],
  [dependingOn("file:../core.tgz", { type: "module" }), /package.json: CI needs \.\.\/core.tgz/],
  [dependingOn("git+https://example.com/agentc.git", { name: "app" }), undefined],
])("it says what would go wrong later with %j", (files, advice) => {
  const { stdout } = initialised(files);
  if (advice) expect(stdout).toMatch(advice);
  else expect(stdout).not.toMatch(/by hand|npm install (?!--save-dev)/);
});

test("the example's test runs the handler for real", () => {
  const { project } = initialised();
  const handlers = "agents/calendar.handlers.ts";
  project.write({ [handlers]: project.read(handlers).replace("86_400_000", "43_200_000") });
  expect(project.agentc(["test"]).status).toBe(1);
});

test("the printed `run` command works, on the local preset that agentc.yaml suggests", async () => {
  const server = new LLMock({ host: "127.0.0.1", port: 0 });
  const dates = JSON.stringify({ from: "2030-01-01", to: "2030-03-01" });
  server.on({ predicate: ({ messages }) => messages.at(-1)?.content === '{"days":59}' }, { content: "It is 59 days." });
  server.onMessage("How many days", { toolCalls: [{ name: "daysBetween", arguments: dates }] });
  const url = await server.start();
  onTestFinished(() => server.stop());
  const { project, stdout } = initialised();
  const preset = /# (main: .*)/.exec(project.read("agentc.yaml"))?.[1]?.replace("http://127.0.0.1:8080", url);
  expect(preset).toContain(url);
  project.write({ "agentc.yaml": `models:\n  ${preset}\n` });
  const [, name = "", input = ""] = /agentc run (\S+) --input '(.*)'/.exec(stdout) ?? [];
  const run = promisify(execFile)(process.execPath, [cliPath, "run", name, "--input", input], { cwd: project.dir });
  expect((await run).stdout).toContain("It is 59 days.");
});

test("it works beside the package.json that npm makes, and in the folders that agentc.yaml names", () => {
  const { project } = initialised({
    "package.json": { name: "app", type: "commonjs" },
    "agentc.yaml": "agents: src/my agents\nout: src/built\n",
  });
  expectWorking(project);
  expect(project.exists("src/my agents/calendar.yaml")).toBe(true);
  expect(project.read(".prettierignore")).toBe("src/built/\n");
});

test("a second run changes nothing, also after edits", () => {
  const { project } = initialised();
  for (const edit of [{}, { "agents/calendar.yaml": "name: renamed\nsignature: q -> r\n" }]) {
    project.write(edit);
    const before = snapshot(project.dir);
    const { status, stdout } = project.agentc(["init"]);
    expect(snapshot(project.dir)).toEqual(before);
    expect(status).toBe(0);
    expect(stdout).not.toMatch(/created|updated|by hand/);
    expect(stdout.includes("npx agentc build\n")).toBe("agents/calendar.yaml" in edit);
  }
});

test("the user's files stay as they are, and it says what they lack", () => {
  const mine = {
    "package.json": '{"type":"module"}',
    "tsconfig.json": "{}",
    "biome.jsonc": "// Mine.\n{}",
    ".vscode/settings.json": '{ "editor.tabSize": 8, }',
    ".github/workflows/agentc.yml": "name: mine",
    "agents/calendar.handlers.ts": "export {};",
  };
  const { project, stdout } = initialised(mine);
  expect(snapshot(project.dir)).toMatchObject(mine);
  expect(project.exists("biome.json")).toBe(false);
  expect(stdout).toContain("skipped  tsconfig.json");
  expect(stdout).toContain('biome.jsonc: add "!generated"');
  const setting = /add this setting:\n(.*?\n {4}\})/s.exec(stdout)?.[1];
  expect(JSON.parse(`{${setting}}`)).toEqual(JSON.parse(initialised().project.read(".vscode/settings.json")));
  expect(stdout).toContain("run calendar2");
  expect(project.agentc(["test"]).status).toBe(0);
});

test("a project with agents of its own gets no example", () => {
  const { project } = initialised(agent());
  expect(fs.readdirSync(project.at("agents"))).toEqual(["a.yaml"]);
  expect(project.exists("generated/agents/a.ts")).toBe(true);
});

test.each([
  ["dist", "dist\nnode_modules/\n.agentc/\n"],
  ["\ufeffnode_modules\r\ndist\r\n", "\ufeffnode_modules\r\ndist\r\n.agentc/\r\n"],
  ["/node_modules \n**/.agentc/*", "/node_modules \n**/.agentc/*"],
  ["# .agentc/\n", "# .agentc/\nnode_modules/\n.agentc/\n"],
])("the ignore file %j only gains what it lacks", (before, after) => {
  expect(initialised({ ".gitignore": before }).project.read(".gitignore")).toBe(after);
});

test("it writes through no link, into no UTF-16 file and over no file that has a folder's name", () => {
  const project = createProject({ ".gitignore": Buffer.from("\ufeffdist\r\n", "utf16le"), ".github": "a file" });
  for (const file of ["tsconfig.json", ".prettierignore"]) fs.symlinkSync("nowhere", project.at(file));
  const before = snapshot(project.dir);
  const { status, stdout } = project.agentc(["init"]);
  expect(status).toBe(0);
  expect(snapshot(project.dir)).toMatchObject(before);
  expect(project.exists("nowhere")).toBe(false);
  expect(stdout).toMatch(/by hand:\n {2}\.github.*\n {2}\.gitignore: .*\.agentc\/\n {2}\.prettierignore: /);
});

test("a broken agentc.yaml stops it before anything is written, and a foreign output file is kept", () => {
  const broken = createProject({ "agentc.yaml": "output: built" });
  const before = snapshot(broken.dir);
  expect(broken.agentc(["init"])).toMatchObject({ status: 1, stderr: expect.stringContaining("unknown-key") });
  expect(snapshot(broken.dir)).toEqual(before);
  const taken = createProject({ "generated/index.ts": "// Mine." });
  expect(taken.agentc(["init"])).toMatchObject({ status: 1, stderr: expect.stringContaining("foreign-file") });
  expect(taken.read("generated/index.ts")).toBe("// Mine.");
});

test("it makes a named folder, and says to install the package before any npx", () => {
  const cwd = tempFolder();
  const { status, stdout } = createProject().agentc(["init", "my app"], { cwd });
  expect(status).toBe(0);
  expect(stdout.match(/^ {2}(cd|npm|npx) .*/gm)?.slice(0, 4)).toEqual([
    "  cd 'my app'",
    expect.stringMatching(/^ {2}npm install path\/to\/agentc-core-[\d.]+\.tgz$/),
    "  npm install @ai-sdk/anthropic@3",
    "  npm install --save-dev typescript @types/node@20",
  ]);
  expect(stdout).toMatch(/npx agentc dev\n$/);
  expect(fs.existsSync(path.join(cwd, "my app/generated/index.ts"))).toBe(true);
});

test.each([
  ["prettier/bin/prettier.cjs", "--write"],
  ["@biomejs/biome/bin/biome", "format --write"],
])("%s leaves the output alone", (script, args) => {
  const { project } = initialised({ "src/untidy.ts": "export const a=1" });
  expect(tool(project, script, ...args.split(" "), ".").status).toBe(0);
  expect(project.read("src/untidy.ts")).toBe("export const a = 1;\n");
  expect(project.agentc(["build", "--check"]).status).toBe(0);
});

test("the editor finds the schemas by its settings alone, which the extension can overrule", async () => {
  const { project } = initialised({ "agentc.yaml": "agents: my agents\nout: my output\n" });
  const settings = JSON.parse(project.read(".vscode/settings.json"))["yaml.schemas"];
  const server = await startLanguageServer(project.dir, settings);
  onTestFinished(() => server.stop());
  for (const file of ["my agents/calendar.yaml", "my agents/calendar.test.yaml"]) {
    const text = `${project.read(file)}stray: 1\n`;
    expect(text).not.toContain("$schema");
    expect(await server.problems(file, text)).toMatchObject([{ message: expect.stringContaining("stray") }]);
  }
});
