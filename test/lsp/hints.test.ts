import { expect, test } from "vitest";
import { SHOP, startEditor } from "./editor.js";

const editor = await startEditor();
const FLOW = "name: a\nsignature: 'orders:Order[], order:Order -> r'\nsteps:\n";
const FILE = "agents/a.yaml";

test.each([
  ["  - if: order.state == ‸", '  - if: order.state == "paid"'],
  ['  - if: "order.state != pa‸"', '  - if: "order.state != \\"paid\\""'],
  ["  - say: '{{#if order.state == ‸}}'", `  - say: '{{#if order.state == "paid"}}'`],
])("a label is offered with its quotes in %j", async (marked, expected) => {
  const shop = editor.project(SHOP);
  const { textEdit } = (await shop.ask("completion", FILE, FLOW + marked)).find(({ label }) => label === '"paid"');
  expect(shop.edited({ changes: { [shop.uriOf(FILE)]: [textEdit] } })[FILE]).toBe(FLOW + expected);
});

test("an heir is offered the vars that it has not replaced", async () => {
  const shop = editor.project(SHOP);
  expect(await shop.labels(FILE, "name: a\nextends: writer\nvars:\n  ‸")).toEqual(["role"]);
  expect(await shop.labels(FILE, "name: a\nextends: writer\nvars:\n  role: x\n  ‸")).toEqual([]);
});

test("hover shows a method as a call, a var's text, an item's type and a server's kind", async () => {
  const shop = editor.project({
    ...SHOP,
    [FILE]: `${FLOW}  - { each: orders, as: one, do: [say: "{{one.id}}"] }\n  - return: { r: order.id }\n`,
  });
  expect(await shop.hover("agents/desk.yaml", "lines.so‸me")).toContain("some(…): boolean");
  expect(await shop.hover("agents/writer.md", "vars.ro‸le")).toContain("a clerk");
  expect(await shop.hover(FILE, "as: o‸ne")).toContain("one: Order");
  expect(await shop.hover("agentc.yaml", "fi‸les")).toContain("MCP server files");
});

test("the outline of a test file lists its cases", async () => {
  const file = "agents/desk.test.yaml";
  const shop = editor.project({ ...SHOP, [file]: `${SHOP[file]}  - input: { id: B }\n` });
  const outline = await shop.request("documentSymbol", file);
  expect(outline.map(({ name, range }) => [name, range.start.line])).toEqual([
    ["replies", 3],
    ["case 2", 11],
  ]);
});
