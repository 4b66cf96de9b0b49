import { expect, test } from "vitest";
import { SHOP, startEditor } from "./editor.js";

const FILE = "agents/desk.eval.yaml";
const EVAL = `cases:
  - { input: { id: A }, context: { locale: en }, expected: { reply: Hello } }
live: [crm.lookUp]
assert:
  - output.reply == expected.reply
  - { judge: It is polite., model: cheap }
`;
const editor = await startEditor();
const shop = editor.project({ ...SHOP, [FILE]: EVAL, "agents/orders.csv": "id\nA\n" });

test.each([
  ["‸", ["cases", "assert", "threshold", "New eval"]],
  ["cases: ‸", ["./orders.csv"]],
  ["cases:\n  - input: { ‸", ["id", "tone"]],
  ["cases:\n  - expected: { ‸", ["reply"]],
  ["live: [‸", ["crm.lookUp"]],
  ["stubs:\n  ‸", ["crm.lookUp", "writer"]],
  ["assert:\n  - ‸", ["input", "expected", "output", "calls", "usage", "judge"]],
  ["assert:\n  - out‸", ["output"]],
  ["assert:\n  - output.‸", ["reply"]],
  ["assert:\n  - output.reply == expected.‸", ["reply"]],
  ['assert:\n  - calls.some(call => call.name == "‸', ["crm.lookUp", "writer"]],
  ["assert:\n  - judge: Polite.\n    ‸", ["model"]],
  ["assert:\n  - { judge: Polite., model: ‸", ["utility", "cheap"]],
])("completes %j", async (marked, labels) => {
  expect(await shop.labels(FILE, marked)).toEqual(expect.arrayContaining(labels));
  await shop.close(FILE);
});

test("explains keys, names and conditions", async () => {
  expect(await shop.hover(FILE, "li‸ve")).toContain("may run for real");
  expect(await shop.hover(FILE, "expected.re‸ply")).toContain("reply: string");
  expect(await shop.hover(FILE, "che‸ap")).toContain("preset cheap");
});

test("renames an output in an eval's cases and conditions", async () => {
  const edit = await shop.ask("rename", "agents/desk.yaml", "-> re‸ply", { newName: "answer" });
  expect(shop.edited(edit)[FILE]).toBe(EVAL.replaceAll("reply", "answer"));
});

const CALLS = `cases: [{ input: { id: A }, context: { locale: en } }]
assert:
  - calls.some(call => call.name == "crm.lookUp" && call.agent == 'writer')
  - "calls.every(call => [\\"writer\\", 'crm.lookUp'].includes(call.name))"
  - calls.map(call => call.name).includes("crm.lookUp")
  - calls.some(call => call.name != "writer" && "crm.lookUp" == call.name)
  - calls.every(call => call.name == "crm.lookUp" || call.name == "writer")
`;
const TEXT = '  - output.reply != "crm.lookUp" && output.reply != "writer"\n';

test.each([
  ["agents/crm.module.yaml", "name: look‸Up", "lookUp"],
  ["agents/crm.module.yaml", "namespace: c‸rm", "crm"],
  ["agents/writer.yaml", "name: wri‸ter", "writer"],
])("a rename in %s at %j changes the names that calls are compared with, and no other text", async (file, at, old) => {
  const project = editor.project({ ...SHOP, [FILE]: CALLS + TEXT });
  const edit = await project.ask("rename", file, at, { newName: "other" });
  expect(project.edited(edit)[FILE]).toBe(CALLS.replaceAll(old, "other") + TEXT);
  expect(await project.definition(FILE, '"crm.look‸Up" &&')).toEqual(["agents/crm.module.yaml:4 lookUp"]);
});

test("refuses a rename that would leave an assertion looking for the old name", async () => {
  const guard = `${CALLS}  - calls.every(call => !call.name.startsWith("crm."))\n`;
  const project = editor.project({ ...SHOP, [FILE]: guard });
  const rename = project.ask("rename", "agents/crm.module.yaml", "namespace: c‸rm", { newName: "other" });
  await expect(rename).rejects.toThrow("part of a text in an assertion");
});

test("asks for UTF-8 before it renames a data set's heading", async () => {
  const project = editor.project({
    "agentc.yaml": "",
    "agents/a.yaml": "name: a\nsignature: subject, hint -> label\n",
    "agents/a.eval.yaml": "cases: ./a.csv\n",
    "agents/a.csv": Buffer.from("subject,hint,expected.label\ncafé,b,c\n", "latin1"),
  });
  await expect(project.ask("rename", "agents/a.yaml", "hi‸nt", { newName: "tip" })).rejects.toThrow("saved as UTF-8");
});
