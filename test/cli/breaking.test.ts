import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { agent, built, filesIn, fn } from "../compiler/support.js";
import { skillText } from "../skills/support.js";
import { createProject, type Files } from "../support/project.js";

function repository(files: Files) {
  const project = createProject({ ".gitignore": "node_modules\n", ...files });
  const settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false"].flatMap((one) => [
    "-c",
    one,
  ]);
  const git = (...args: string[]) =>
    execFileSync("git", [...settings, ...args], { cwd: project.dir, encoding: "utf8" });
  const commit = () => [git("add", "-A"), git("commit", "-qm", "Save")];
  git("init", "-q");
  commit();
  const breaking = (args: string[] = [], options = {}) =>
    project.agentc(["breaking", "--against", "HEAD", ...args], options);
  const changes = (...args: string[]) => JSON.parse(breaking(["--format", "json", ...args]).stdout).changes;
  return { ...project, git, commit, breaking, changes };
}

test("says whom each change breaks, and leaves the repository as it was", () => {
  const repo = repository(agent({ functions: [fn("find")] }));
  expect(repo.breaking()).toEqual({ status: 0, stdout: "No contract has changed since HEAD.\n", stderr: "" });
  repo.write(agent({ signature: "q, lang? -> r", functions: [fn("find")] }));
  expect(repo.breaking().status).toBe(0);

  repo.write(agent({ signature: "q, lang? -> r?", functions: [fn("search")] }));
  const state = () => [filesIn(repo.dir), fs.readFileSync(repo.at(".git/index")), fs.readdirSync(repo.at(".git"))];
  const before = state();
  expect(repo.breaking()).toEqual({
    status: 1,
    stderr: "",
    stdout: `a (agents/a.yaml)
  safe: The input \`lang\` was added, as optional.
  breaks callers: The output \`r\` is now optional.
  breaks host bindings, paused sessions: The function \`find\` was removed. Hosts must drop \`functions.find\`.
  breaks host bindings: The function \`search\` was added. Hosts must give \`functions.search\`.

4 changes since HEAD: 3 breaking.
`,
  });
  expect(state()).toEqual(before);
  const json = JSON.parse(repo.breaking(["--format", "json"]).stdout);
  expect(json).toMatchObject({ against: "HEAD", commit: repo.git("rev-parse", "HEAD").trim(), breaking: true });
  expect(json.changes[1]).toEqual({
    agent: "a",
    file: "agents/a.yaml",
    message: "The output `r` is now optional.",
    breaks: ["callers"],
  });
  expect(repo.breaking([], { env: { FORCE_COLOR: "1", NO_COLOR: "" } }).stdout).toContain("\u001b[31m");
  expect(repo.breaking([], { env: { FORCE_COLOR: "1", NO_COLOR: "1" } }).stdout).not.toContain("\u001b");
});

test("reads a project in a subfolder from the commit: settings, prompts, links and handlers' types", () => {
  const repo = repository({
    "my app/茶/agentc.yaml": { agents: "src" },
    "my app/茶/src/a.yaml": {
      name: "a",
      signature: "q -> r",
      systemPrompt: { file: "./prompt.md" },
      functions: [{ name: "find", handler: "./h.ts#find" }],
    },
    "my app/茶/src/prompt.md": "Be kind.",
    "my app/tsconfig.json": { compilerOptions: { module: "nodenext" } },
    "my app/茶/src/h.ts": 'import type { Query } from "types";\n/** Finds. */ export function find(query: Query) {}',
    "packages/types/index.ts": "export interface Query { topic?: string }",
    "common/b.yaml": { name: "b", signature: "q -> r" },
  });
  repo.link("types", repo.at("packages/types"));
  fs.symlinkSync("../../../common", repo.at("my app/茶/src/common"));
  repo.commit();
  const inFolder = ["--project", "my app/茶"];
  expect(repo.changes(...inFolder)).toEqual([]);

  repo.write({
    "packages/types/index.ts": "export interface Query { topic: string }",
    "my app/茶/src/prompt.md": "Hi.",
  });
  repo.remove("common/b.yaml");
  expect(repo.changes(...inFolder).map(({ message, breaks }) => [message, breaks])).toEqual([
    ["The argument `topic` of `find` is now required.", ["sessions"]],
    ["The agent changed its `systemPrompt`.", []],
    ["The agent was removed.", ["callers", "sessions"]],
  ]);
});

test("a ref from before the project makes every agent new, with a warning", () => {
  const repo = repository({});
  repo.write(agent());
  expect(repo.breaking()).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("safe: The agent was added."),
    stderr: expect.stringContaining("no agents at `HEAD`"),
  });
});

test("errors today are exit 1, and errors at the ref exit 2", () => {
  const repo = repository(agent());
  repo.write(agent({ signature: "q -> r:strng" }));
  expect(repo.breaking()).toMatchObject({ status: 1, stderr: expect.stringContaining("unknown-type") });
  repo.commit();
  repo.write(agent());
  expect(repo.breaking()).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining("as it was at `HEAD`"),
  });
});

test("a bad ref, no repository, no git and a submodule are exit 2", () => {
  const repo = repository(agent());
  const failure = (text: string) => ({ status: 2, stdout: "", stderr: expect.stringContaining(text) });
  for (const ref of ["nope", "", "--all", "--output=x", "HEAD:agents", "HEAD..HEAD", "^HEAD", "$(touch x)"]) {
    expect(repo.agentc(["breaking", `--against=${ref}`])).toEqual(failure("is not a commit, branch or tag"));
  }
  expect(repo.exists("x")).toBe(false);
  expect(repo.agentc(["breaking"])).toEqual(failure("--against"));
  expect(repo.breaking([], { env: { PATH: repo.dir } })).toEqual(failure("git could not be started"));
  expect(createProject(agent()).agentc(["breaking", "--against", "HEAD"])).toEqual(failure("not in a git repository"));

  repo.git("update-index", "--add", "--cacheinfo", `160000,${repo.git("rev-parse", "HEAD").trim()},agents/more`);
  repo.git("commit", "-qm", "Add a submodule");
  expect(repo.breaking()).toEqual(failure("`agents/more` is a git submodule"));
});

const verdicts = (before: Files, after: Files) =>
  compareProjects(built(before).project, built(after).project).map(({ breaks }) => breaks.join(" "));

test("only structure counts: not order, descriptions of fields, names of types or files", () => {
  const before = agent({ types: { Old: "a, b" }, signature: "q:Old, n -> r", functions: [fn("f"), fn("g")] });
  const after = {
    name: "a",
    types: { New: "b, a" },
    signature: 'n "Count", q:New -> r',
    functions: [fn("g"), fn("f")],
  };
  expect(verdicts(before, { "agents/moved.yaml": after })).toEqual([]);
});

test("settings in agentc.yaml", () => {
  const preset = { provider: "anthropic", model: "m" };
  const config = (keys: object) => ({ ...agent(), "agentc.yaml": keys });
  const base = config({ package: { name: "one" }, models: { main: preset } });
  expect(verdicts(base, config({ package: { name: "one" }, models: { main: { ...preset, model: "n" } } }))).toEqual([
    "",
  ]);
  expect(verdicts(base, config({ package: { name: "two" }, out: "gen" }))).toEqual([
    "callers",
    "callers",
    "",
    "bindings",
  ]);
});

test("a shared function breaks bindings only when a tree gains or loses it", () => {
  const files = (functions: object[]) => ({
    ...agent({ functions }),
    "agents/b.yaml": { name: "b", description: "B.", signature: "q -> r", functions: [{ function: "m.f" }] },
    "agents/m.module.yaml": { namespace: "m", functions: [fn("f")] },
  });
  expect(verdicts(files([]), files([{ function: "m.f" }]))).toEqual(["bindings"]);
  expect(verdicts(files([{ agent: "b" }]), files([{ agent: "b" }, { function: "m.f" }]))).toEqual([""]);
});

test("an MCP tool is compared as it is locked", () => {
  const files = (required: string[]) => ({
    ...agent({ functions: [{ mcp: "s" }] }),
    "agentc.yaml": { mcpServers: { s: { command: "node" } } },
    "mcp.lock.json": {
      format: 1,
      servers: { s: { tools: [{ name: "t", inputSchema: { type: "object", properties: { p: {} }, required } }] } },
    },
  });
  expect(verdicts(files([]), files(["p"]))).toEqual(["sessions"]);
  expect(verdicts(files(["p"]), files([]))).toEqual([""]);
});

test("removing an approval breaks safety, with exit 1", () => {
  const repo = repository(agent({ functions: [fn("pay", { approval: "required" })] }));
  repo.write(agent({ functions: [fn("pay")] }));
  expect(repo.breaking()).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("breaks safety: The approval of `pay` changed from required to none."),
  });
  expect(repo.changes()).toMatchObject([{ breaks: ["safety"] }]);
});

const pay = (keys: object = {}, name = "pay") => ({
  functions: [fn(name, { signature: "sum, user? -> ok, card!", handler: "./h.ts#pay", ...keys })],
});
const [required, filled] = [{ approval: "required" }, { inputs: { user: "context.user" } }];

test.each([
  ["an approval made conditional", true, pay(required), pay({ approval: "conditional" })],
  ["a conditional approval removed", true, pay({ approval: "conditional" }), pay()],
  ["an approval made required", false, pay({ approval: "conditional" }), pay(required)],
  ["a child's approval", true, { functions: [{ agent: "b", ...required }] }, { functions: [{ agent: "b" }] }],
  [
    "the sandbox's",
    true,
    { functions: [{ runtime: "javascript", ...required }] },
    { functions: [{ runtime: "javascript" }] },
  ],
  ["an MCP tool's", true, { functions: [{ mcp: "s", approval: ["t"] }] }, { functions: [{ mcp: "s", approval: [] }] }],
  ["an optional argument left to the model", true, pay(filled), pay()],
  ["a filled argument removed", true, pay(filled), pay({ signature: "sum -> ok, card!" })],
  [
    "a filled argument renamed",
    false,
    pay(filled),
    pay({ signature: "sum, by? -> ok, card!", inputs: { by: "context.user" } }),
  ],
  ["an input in place of the context", true, pay(filled), pay({ inputs: { user: "q" } })],
  ["the context in place of an input", false, pay({ inputs: { user: "q" } }), pay(filled)],
  [
    "a persistent child's input",
    true,
    { persistentAgents: [{ agent: "b", ...filled }] },
    { persistentAgents: [{ agent: "b" }] },
  ],
  ["a function made idempotent", true, pay(), pay({ idempotent: true })],
  ["a function no longer idempotent", false, pay({ idempotent: true }), pay()],
  ["a hidden result shown", true, pay(), pay({ signature: "sum, user? -> ok, card" })],
  ["a hidden result removed", false, pay(), pay({ signature: "sum, user? -> ok" })],
  ["a rename that drops the approval", true, pay(required), pay({}, "send")],
  ["a rename that keeps it", false, pay(required), pay(required, "send")],
  [
    "a second name without it",
    true,
    pay(required),
    { functions: [...pay(required).functions, ...pay({}, "send").functions] },
  ],
  ["another kind without it", true, pay(required, "b"), { functions: [{ agent: "b" }] }],
  [
    "a guarded child made persistent",
    true,
    { functions: [{ agent: "b", ...required }] },
    { persistentAgents: [{ agent: "b" }] },
  ],
  ["a guarded function removed", false, pay({ ...required, ...filled }), {}],
])("%s: breaks safety is %s", (_name, isUnsafe, before, after) => {
  const files = (keys: object) => ({
    ...agent({ context: "user", ...keys }),
    "agents/b.yaml": { name: "b", description: "B.", signature: "q, user? -> r" },
    "agents/h.ts": "export const pay = () => ({});",
    "agentc.yaml": { mcpServers: { s: { command: "node" } } },
    "mcp.lock.json": { format: 1, servers: { s: { tools: [{ name: "t", inputSchema: { type: "object" } }] } } },
  });
  const found = verdicts(files(before), files(after));
  expect(found.length).toBeGreaterThan(0);
  expect(found.some((verdict) => verdict.includes("safety"))).toBe(isUnsafe);
});

test("says what breaks a paused flow, and that new steps do not", () => {
  const flow = (field) =>
    agent({
      functions: [fn("find", { signature: `q -> ${field}?` })],
      steps: [{ id: "found", function: "find" }, { return: { r: `found.${field} ?? q` } }],
    });
  const repo = repository(flow("title"));
  repo.write(flow("heading"));
  expect(repo.breaking().stdout).toMatchInlineSnapshot(`
    "a (agents/a.yaml)
      safe: The result \`heading\` of \`find\` was added, as optional.
      breaks paused sessions: The result \`title\` of \`find\` was removed. The old steps read it.
      safe: The steps changed. A paused round finishes on those that it began with.

    3 changes since HEAD: 1 breaking.
    "
  `);
  repo.write(agent({ functions: [fn("find", { signature: "q -> title?" })] }));
  expect(repo.changes()).toContainEqual(
    expect.objectContaining({ message: "The flow is now an agent with a model.", breaks: ["sessions"] }),
  );
});

test("compares skills, and counts as added those in a submodule or in an ignored folder", () => {
  const repo = repository({
    ...agent({ skills: ["../own", "../installed", "../vendor"] }),
    ".gitignore": "node_modules\ninstalled\n",
    "own/SKILL.md": skillText("own"),
    "installed/SKILL.md": skillText("installed"),
  });
  repo.git("update-index", "--add", "--cacheinfo", `160000,${repo.git("rev-parse", "HEAD").trim()},vendor`);
  repo.git("commit", "-qm", "Add a submodule");
  repo.write({ "vendor/SKILL.md": skillText("vendor"), "own/more.md": "More." });
  expect(repo.changes().map(({ message }) => message)).toEqual([
    "The skill `own` changed its `files`.",
    "The skill `installed` was added.",
    "The skill `vendor` was added.",
  ]);
});
