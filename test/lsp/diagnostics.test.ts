import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { tempFolder } from "../support/project.js";
import { SHOP, startEditor } from "./editor.js";

const [A, DESK, WRITER] = ["a", "desk", "writer"].map((name) => `agents/${name}.yaml`);
const HEAD = "name: a\nsignature: 'question -> answer'\n";

const editor = await startEditor();

test.each([
  [`${HEAD}systemPrompt: 🛒🛒 {{questoin}}\n`, ["unknown-variable questoin"]],
  [`${HEAD}systemPrompt: "\\"\\U0001F6D2\\" {{questoin}}"\n`, ["unknown-variable questoin"]],
  [`${HEAD}systemPrompt: |\n  One.\n  Two {{\n`, ["invalid-expression {{"]],
  [`${HEAD}functions:\n  - agent: wrter\n`.replaceAll("\n", "\r\n"), ["unknown-agent wrter"]],
  ["\ufeffname: 1a\nsignature: q -> r\n", ["invalid-name 1a"]],
  [`${HEAD}functions:\n  - \n`, [expect.stringMatching(/^invalid-value/)]],
  ["name: a\nsignature: 'question -> \n", expect.arrayContaining([expect.stringMatching(/^yaml-syntax/)])],
])("unsaved text is checked, and cleared once it is right: %j", async (text, expected) => {
  const shop = editor.project(SHOP);
  await shop.type(A, text);
  await shop.shows(A, expected);
  await shop.type(A, HEAD);
  await shop.shows(A, []);
  expect(fs.existsSync(path.join(shop.dir, A)) || fs.existsSync(path.join(shop.dir, "generated"))).toBe(false);
});

test("an edit shows in the files that it breaks, until it is closed unsaved", async () => {
  const shop = editor.project(SHOP);
  await shop.type("agents/shop.types.yaml", SHOP["agents/shop.types.yaml"].replace("total", "totals"));
  await shop.shows("agents/writer.md", ["unknown-variable total"]);
  await shop.shows(DESK, ["unknown-variable total"]);
  expect(shop.published(DESK)[0]).toMatchObject({
    source: "agentc",
    severity: 1,
    message: expect.stringContaining("Did you mean `totals`?"),
  });
  await shop.close("agents/shop.types.yaml");
  await shop.shows("agents/writer.md", []);
  await shop.shows(DESK, []);
});

test("test files are checked too", async () => {
  const shop = editor.project(SHOP);
  await shop.type("agents/desk.test.yaml", SHOP["agents/desk.test.yaml"].replace("{ reply", "{ rply"));
  await shop.shows("agents/desk.test.yaml", ["unknown-key rply"]);
});

test("both sides of a collision are marked, and point at each other", async () => {
  const shop = editor.project({ "agentc.yaml": "", [A]: HEAD });
  await shop.type("agents/b.yaml", HEAD);
  for (const [file, other] of [
    [A, "agents/b.yaml"],
    ["agents/b.yaml", A],
  ]) {
    await shop.shows(file, ["name-collision a"]);
    expect(shop.show(shop.published(file)[0].relatedInformation[0].location)).toBe(`${other}:1 a`);
  }
  await shop.type("agents/b.yaml", HEAD.replace("a\n", "b\n"));
  await shop.shows(A, []);
});

test("edits may be sent as ranges", async () => {
  const shop = editor.project(SHOP);
  await shop.type(A, `${HEAD}systemPrompt: 🛒 {{quesion}}\n`);
  await shop.shows(A, ["unknown-variable quesion"]);
  const at = { line: 2, character: "systemPrompt: 🛒 {{ques".length };
  await editor.connection.sendNotification("textDocument/didChange", {
    textDocument: { uri: shop.uriOf(A), version: 1e6 },
    contentChanges: [{ range: { start: at, end: at }, text: "t" }],
  });
  await shop.shows(A, []);
});

test("the server watches the disk itself, and unsaved text wins over it", async () => {
  const shop = editor.project(SHOP);
  await shop.type(A, `${HEAD}functions: [agent: late]\n`);
  await shop.shows(A, ["unknown-agent late"]);
  shop.write({ [A]: "broken", "agents/new folder/late.yaml": "name: late\ndescription: Late.\nsignature: q -> r\n" });
  await shop.shows(A, []);
  shop.write({ "agents/handlers.ts": "export {};\n" });
  await shop.shows("agents/crm.module.yaml", ["missing-export lookUp"]);
  fs.rmSync(path.join(shop.dir, "agents/new folder"), { recursive: true });
  await shop.shows(A, ["unknown-agent late"]);
});

test("types that come from a handler follow its unsaved text", async () => {
  const handler = (field) =>
    `/** Counts. */\nexport function count(args: { text: string }): { ${field}: number } { throw args; }\n`;
  const flow =
    "name: a\nsignature: text -> n:number\nfunctions: [{ name: count, handler: ./h.ts#count }]\nsteps:\n  - { id: c, function: count }\n  - return: { n: c.words }\n";
  const project = editor.project({ "agentc.yaml": "", [A]: flow, "agents/h.ts": handler("words") });
  expect(await project.labels(A, flow.replace("c.words", "c.‸words"))).toEqual(["words"]);
  await expect(project.ask("rename", A, "c.wo‸rds", { newName: "x" })).rejects.toThrow("no YAML file");
  await expect(project.ask("rename", A, "te‸xt", { newName: "x" })).rejects.toThrow("passed by name");
  await project.type("agents/h.ts", handler("letters"));
  await project.shows(A, ["unknown-variable words"]);
});

test.each([
  ["too deep", `${HEAD}x-a: ${"[".repeat(200)}`],
  ["an alias inside its own anchor", `${HEAD}steps: &s [{ if: true, then: *s, else: *s }]\nx-m: &m { <<: *m }\n`],
  ["not text", `${HEAD}\0`],
  ["a list", "- a\n- b"],
  ["empty", ""],
])("every request is answered in a file that is %s", async (_, text) => {
  const project = editor.project({ "agentc.yaml": "" });
  for (const method of [
    "completion",
    "hover",
    "definition",
    "references",
    "codeAction",
    "documentSymbol",
    "semanticTokens/full",
  ])
    await expect(project.ask(method, A, `${text}‸`, { context: {} })).resolves.toBeDefined();
});

test("other YAML is left alone", async () => {
  const shop = editor.project(SHOP);
  const outside = editor.project({});
  const files = [
    [shop, "compose.yaml"],
    [shop, ".github/workflows/ci.yml"],
    [shop, "agents/.hidden/x.yaml"],
    [outside, "agents/x.yaml"],
  ];
  for (const [project, file] of files) {
    expect((await project.labels(file, "name: [\n‸")) ?? []).toEqual([]);
    expect(await project.hover(file, "na‸me")).toBeUndefined();
    expect(await project.ask("prepareRename", file, "na‸me")).toBeNull();
    expect((await project.request("semanticTokens/full", file))?.data ?? []).toEqual([]);
  }
  const untitled = { textDocument: { uri: "untitled:Untitled-1" }, position: { line: 0, character: 0 } };
  expect(await editor.connection.sendRequest("textDocument/hover", untitled)).toBeNull();
  await shop.type(WRITER);
  await shop.shows(WRITER, []);
  expect(files.map(([project, file]) => project.published(file))).toEqual(files.map(() => undefined));
});

test("projects in one window stay apart, under URIs with spaces and escapes", async () => {
  const parent = tempFolder();
  const spell = (uri) => uri.replace("@", "%40").replace("%C3%A9", "%c3%a9");
  const one = editor.project(SHOP, { dir: path.join(parent, "my app @ 100% é#1"), spell });
  const two = editor.project({ "agentc.yaml": "agents: bots\n" }, { dir: path.join(one.dir, "packages/two"), spell });
  const text = `${HEAD}functions: [agent: writer]\n`;
  await one.type(A, text);
  await two.type("bots/a.yaml", text);
  await two.shows("bots/a.yaml", ["unknown-agent writer"]);
  await one.shows(A, []);
  expect(await one.definition(A, "wri‸ter")).toEqual([`${WRITER}:1 writer`]);
});

test("a folder of the window is checked at once, needs no agentc.yaml, and is cleared when it leaves", async () => {
  const [first, second] = [tempFolder(), tempFolder()];
  const wrong = { [A]: `${HEAD}model: huge\n` };
  editor.project({ ...wrong, "agentc.yaml": "" }, { dir: first });
  const window = await startEditor({ folders: [first, second] });
  const [one, two] = [window.project({}, { dir: first }), window.project(wrong, { dir: second })];
  await one.shows(A, ["unknown-model huge"]);
  await two.type(A);
  await two.shows(A, ["unknown-model huge"]);
  two.write({ "agentc.yaml": "models:\n  huge: { provider: openai, model: x }\n" });
  await two.shows(A, []);
  const event = { added: [], removed: [{ uri: pathToFileURL(first).href, name: "first" }] };
  await window.connection.sendNotification("workspace/didChangeWorkspaceFolders", { event });
  await one.shows(A, []);

  await window.connection.sendRequest("shutdown");
  await window.connection.sendNotification("exit");
  expect(await once(window.child, "exit")).toEqual([0, null]);
  expect([...window.logged, ...editor.logged]).toEqual([]);
});

test("tests and evals are checked while another agent has an error, and get no echo of their own agent's", async () => {
  const [TEST, EVAL] = ["agents/desk.test.yaml", "agents/desk.eval.yaml"];
  const shop = editor.project({
    ...SHOP,
    [A]: `${HEAD}model: huge\n`,
    [TEST]: `${SHOP[TEST].replace("{ reply", "{ rply")}stbs: {}\n`,
    [EVAL]: "context: { locale: en }\ncases: [input: { id: A }]\nassert: [output.rply == 'x']\n",
  });
  await shop.type(A);
  await shop.shows(A, ["unknown-model huge"]);
  await shop.shows(TEST, ["unknown-key rply", "unknown-key stbs"]);
  await shop.shows(EVAL, ["unknown-variable rply"]);
  await shop.type(DESK, SHOP[DESK].replace("signature:", "signatur:"));
  await shop.shows(TEST, ["unknown-key stbs"]);
  await shop.shows(EVAL, []);
  await shop.close(DESK);
  await shop.shows(EVAL, ["unknown-variable rply"]);
});
