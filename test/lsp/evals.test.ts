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
