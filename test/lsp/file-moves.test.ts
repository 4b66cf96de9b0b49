import { expect, test } from "vitest";
import { SHOP, startEditor } from "./editor.js";

const FILES = {
  ...SHOP,
  "agents/skilled.yaml": `name: skilled
signature: q -> r
skills: [./skills/write]
functions: [{ name: f, description: Does it., signature: x -> y, handler: "./handlers.js#lookUp" }]
`,
  "agents/skills/write/SKILL.md": "---\nname: write\ndescription: How to write.\n---\nBe brief.\n",
  "agents/desk.eval.yaml": "cases: orders.csv\ncontext: { locale: en }\n",
  "agents/orders.csv": "id,expected.reply\nA,Hello\n",
};
const editor = await startEditor();
const shop = editor.project(FILES);

test.each([
  [{ "agents/writer.md": "prompts/my writer.md" }, { "writer.yaml": ["./writer.md", "../prompts/my writer.md"] }],
  [{ "agents/writer.md": "agents/a, b.md" }, { "writer.yaml": ["./writer.md", '"./a, b.md"'] }],
  [{ "agents/writer.yaml": "agents/team/writer.yaml" }, { "writer.yaml": ["./writer.md", "../writer.md"] }],
  [{ "agents/skills": "skills" }, { "skilled.yaml": ["./skills", "../skills"] }],
  [{ "agents/orders.csv": "agents/data/all.csv" }, { "desk.eval.yaml": ["orders.csv", "./data/all.csv"] }],
  [
    { "agents/handlers.ts": "src/code.ts" },
    { "crm.module.yaml": ["./handlers", "../src/code"], "skilled.yaml": ["./handlers", "../src/code"] },
  ],
  [{ "agents/writer.yaml": "agents/team/writer.yaml", "agents/writer.md": "agents/team/writer.md" }, {}],
  [{ "agents/desk.eval.yaml": "agents/other.eval.yaml" }, {}],
  [{ "agents/writer.md": "../outside.md" }, {}],
  [{ agents: "source" }, {}],
])("paths follow the moves %j", async (moves, changes) => {
  const files = Object.entries(moves).map(([from, to]) => ({ oldUri: shop.uriOf(from), newUri: shop.uriOf(to) }));
  const edit = await editor.connection.sendRequest("workspace/willRenameFiles", { files });
  const expected = Object.entries(changes).map(([name, [old, text]]) => [
    `agents/${name}`,
    FILES[`agents/${name}`].replace(old, text),
  ]);
  expect(edit ? shop.edited(edit) : {}).toEqual(Object.fromEntries(expected));
});

test("a prompt that was moved behind the editor's back is found, and an agent is not offered for it", async () => {
  const { "agents/writer.md": prompt, ...rest } = SHOP;
  const project = editor.project({ ...rest, "agents/prompts/writer.md": prompt });
  const actions = await project.ask("codeAction", "agents/writer.yaml", "./wri‸ter.md", {
    context: { diagnostics: [] },
  });
  expect(actions.map(({ edit }) => project.edited(edit)["agents/writer.yaml"])).toEqual([
    SHOP["agents/writer.yaml"].replace("./writer.md", "./prompts/writer.md"),
  ]);
});

test("a test file whose name is a slip for an agent's can gain an `agent` key", async () => {
  const [file, text] = ["agents/dek.test.yaml", `# Cases.\n${SHOP["agents/desk.test.yaml"]}`];
  const project = editor.project({ ...SHOP, [file]: text });
  const [action] = await project.ask("codeAction", file, "‸# Cases", { context: { diagnostics: [] } });
  expect(project.edited(action.edit)[file]).toMatch(/^# Cases.\n(.*\n)*agent: desk\n(stubs|cases):/);
});

test("a source folder that is gone is marked in the settings", async () => {
  const project = editor.project({ "agentc.yaml": "out: generated\n" });
  await project.type("agentc.yaml");
  await project.shows("agentc.yaml", ["missing-file"]);
});
