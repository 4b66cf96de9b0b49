import { describe, expect, test } from "vitest";
import { SCHEMAS } from "../../compiler/syntax/schemas/index.js";
import { codes } from "../compiler/support.js";
import { accepted } from "../support/language-server.js";
import { SHOP, startEditor } from "./editor.js";

const editor = await startEditor();
const shop = editor.project({ ...SHOP, "agents/new.md": "Hello." });

const NEW = "agents/new.yaml";
const HEAD = "name: new\nsignature: 'order:Order, note?:string -> reply:string'\n";
const FLOW = `${HEAD}steps:\n  - { id: found, function: crm.lookUp, inputs: { id: order.id } }\n`;
const END = "\n  - { id: later, value: 1 }\n  - return: { reply: order.id }\n";
const ORDER = ["id", "total", "lines", "state"];

/** `wanted` is the whole list, or has `+` before what must be in it and `-` before what must not. */
async function offers(file, marked, wanted) {
  for (const text of [marked, marked.replaceAll("\n", "\r\n")]) {
    const labels = await shop.labels(file, text);
    if (Array.isArray(wanted)) expect(labels).toEqual(wanted);
    else {
      const signed = wanted.split(/ (?=[+-])/).map((word) => word.slice(1));
      expect(signed.map((label) => (labels.includes(label) ? "+" : "-") + label).join(" ")).toBe(wanted);
    }
  }
  await shop.close(file);
}

describe.each([
  [
    "keys",
    [
      ["‸", "+name +signature +New agent -$schema"],
      [`${HEAD}sys‸\nmaxTurns: 3\n`, "+systemPrompt -name -maxTurns -New agent"],
      [`${HEAD}functions:\n  - ‸`, "+name +agent +module +mcp +New function -forwardTools"],
      [`${HEAD}functions:\n  - agent: writer\n    ‸\n`, "+forwardTools +inputs -handler -mcp -agent"],
      [`${HEAD}functions:\n  - { agent: writer, ‸`, "+forwardTools -handler"],
      [`${HEAD}functions:\n  ‸\nmaxTurns: 3`, "+New function -name"],
      [`${FLOW}  - ‸${END}`, "+id +agent +if +return +New loop -then"],
      [`${FLOW}  - if: true\n    ‸${END}`, "+then +else +id -agent -max"],
      [`${FLOW}  - if: true\n    then:\n      - ‸${END}`, "+say +New loop"],
      [`${HEAD}clarification: ‸`, ["true", "false"]],
      [`${HEAD}persistentAgents:\n  - { agent: writer, mode: ‸ }`, ["blocking", "non-blocking"]],
      [`${HEAD}# a comment ‸`, []],
      [`${HEAD}description: Some wor‸`, []],
      ["name: new\nsignature:‸", []],
    ],
  ],
  [
    "the project's names",
    [
      [`${HEAD}functions:\n  - agent: ‸`, ["desk", "writer"]],
      [`${HEAD}functions:\n  - agent: "wr‸\nmaxTurns: 3\n`, ["desk", "writer"]],
      [`${HEAD}functions:\n  - \n  - module: ‸`, ["crm"]],
      [`${HEAD}functions:\n  - function: crm.‸`, ["crm.lookUp"]],
      [`${HEAD}functions:\n  - module: crm\n    only: [‸`, ["lookUp"]],
      [`${HEAD}functions:\n  - module: crm\n    without:\n      - ‸`, ["lookUp"]],
      [`${HEAD}functions:\n  - mcp: ‸`, ["files"]],
      [`${HEAD}functions:\n  - { mcp: files, approval: [‸] }`, ["read"]],
      [`${HEAD}functions:\n  - agent: writer\n    forwardTools: [‸]`, ["crm.lookUp", "lookUp"]],
      [`${HEAD}functions:\n  - agent: writer\n    inputs:\n      order: order\n      ‸`, ["tone"]],
      [`${HEAD}functions:\n  - name: f\n    handler: ‸`, ["./handlers.ts"]],
      [`${HEAD}functions:\n  - name: f\n    handler: ./handlers.ts#‸`, ["./handlers.ts#other", "./handlers.ts#lookUp"]],
      [`${HEAD}systemPrompt: { file: ./‸ }`, ["./new.md", "./writer.md"]],
      [`${HEAD}model: ‸`, ["main", "cheap", "subagent", "utility"]],
      [`${HEAD}contextFields: [‸]`, ["order", "note"]],
      ["name: new\nextends: writer\nwithout: [‸]", ["crm.lookUp", "crm"]],
      [`${FLOW}  - function: ‸${END}`, ["crm.lookUp"]],
    ],
  ],
  [
    "signatures",
    [
      ["name: new\nsignature: 'q:‸ -> a'", "+Order +Line +string +class +map -min"],
      ["name: new\nsignature: 'q:str‸\nmaxTurns: 3\n", "+string +Order"],
      ["name: new\nsignature: '\"🛒 Shop\" q -> a:object{ b:(Line | ‸\ntypes: { Own: 'x' }\n", "+Own +Order +null"],
      ['name: new\nsignature: "q \\"a:\\u00e9\\", r:map<string, ‸"', "+number"],
      ["name: new\nsignature: >\n  q:string,\n  r:‸\n", "+Order"],
      ["name: new\nsignature: 'q -> ...‸'", ["Order", "Line"]],
      ["name: new\nsignature: 'q:string(‸'", "+min +format +pattern -true -string"],
      ["name: new\nsignature: 'q:boolean(default true, ‸) -> a'", "+true -min"],
      ["name: new\nsignature: 'q:string(format ‸) -> a'", "+email +uuid -min"],
      ["name: new\nsignature: 'q:string, ‸'", []],
      ["name: new\nsignature: 'q:class \"a, ‸\" -> b'", []],
      [`${HEAD}context: 'tenant:‸`, "+string"],
      [`${HEAD}types:\n  Either: 'Order | ‸'`, "+Line"],
      [`${FLOW}  - { value: 1, type: ‸ }${END}`, "+integer"],
    ],
  ],
  [
    "templates",
    [
      [`${HEAD}systemPrompt: Hello {{‸`, "+order +note +$today +#if -reply"],
      [`${HEAD}systemPrompt: 'It''s 🛒 {{order.‸\nmaxTurns: 3\n`, ORDER],
      [`${HEAD}systemPrompt: "\\t\\"{{ order.to‸ }}"`, ORDER],
      [`${HEAD}systemPrompt: |\n  One {{note}}.\n  {{#if order.lines[0]?.‸\n  Three.\nmaxTurns: 3\n`, ["sku", "count"]],
      [`${HEAD}context: 'tenant'\nsystemPrompt: Hi {{context.‸}}`, ["tenant"]],
      [`${HEAD}systemPrompt: {{order.‸}}\nmaxTurns: 3\n`, ORDER],
      [`${HEAD}systemPrompt: Hi {{#‸`, ["#if"]],
      [`${HEAD}systemPrompt: Hi {{note}} ‸`, []],
      [`${HEAD}systemPrompt: Hi \\{{‸`, []],
    ],
  ],
  [
    "expressions",
    [
      [`${FLOW}  - if: ‸\n    then: []${END}`, "+found +order -later"],
      [`${FLOW}  - if: found.order.‸${END}`, ORDER],
      [`${FLOW}  - if: !order.‸${END}`, ORDER],
      [`${FLOW}  - value: true ? 1 : order.‸${END}`, ORDER],
      [`${FLOW}  - value: order.lines.‸${END}`, "+length +map +join -trim"],
      [`${FLOW}  - value: order.lines.map(line => line.‸${END}`, ["sku", "count"]],
      [`${FLOW}  - value: 'note == null ? order.‸${END}`, ORDER],
      [`${FLOW}  - if: order.state == "‸\n    then: []${END}`, ["open", "paid"]],
      [`${FLOW}  - switch: order.state\n    cases:\n      open: []\n      ‸${END}`, ["paid"]],
      [`${FLOW}  - each: order.lines\n    as: line\n    do:\n      - say: '{{line.‸${END}`, ["sku", "count"]],
      [`${FLOW}  - { agent: writer, inputs: { ‸${END}`, ["order", "tone"]],
      [`${FLOW}  - { agent: writer, inputs: { order: found.‸ } }${END}`, ["order"]],
      [`${FLOW}  - return:\n      ‸`, ["reply"]],
      [`${HEAD}functions:\n  - function: crm.lookUp\n    approval: { when: ‸ }`, "+id -order"],
      [`${HEAD}functions:\n  - function: crm.lookUp\n    inputs: { id: order.‸ }`, ORDER],
    ],
  ],
])("%s", (_, rows) => {
  test.each(
    rows.map(([marked, wanted]) => [marked.replace(FLOW, "").replace(HEAD, "").replace(END, ""), marked, wanted]),
  )("%j", (_name, marked, wanted) => offers(NEW, marked, wanted));
});

const CASE = "agent: desk\ncases:\n  - name: a\n";

test.each([
  ["agents/writer.md", "🛒 {{‸", "+order +context.locale +vars.role"],
  ["agents/writer.md", "One.\n{{#if order.‸}}x{{/if}}", ORDER],
  ["agents/new.md", "Not a prompt: {{‸", []],
  ["agentc.yaml", "models:\n  main:\n    provider: ‸", "+anthropic"],
  ["agentc.yaml", "models:\n  a: { provider: openai, model: a }\n  ‸", "+New preset"],
  [
    "agentc.yaml",
    "models:\n  a: { provider: openai, model: a }\n  b: { provider: openai, model: b, fallback: [‸] }",
    "+a",
  ],
  ["agents/new.module.yaml", "namespace: n\nfunctions:\n  - ‸", "+name +agent -namespace -module"],
  ["agents/new.types.yaml", "Big: 'orders:‸", "+Order"],
  ["agents/new.test.yaml", "agent: ‸", ["desk", "writer"]],
  ["agents/new.test.yaml", "agent: desk\ncases:\n  - ‸", "+name +expect +New case"],
  ["agents/new.test.yaml", `${CASE}    input: { ‸`, ["id", "tone"]],
  ["agents/new.test.yaml", `${CASE}    stubs:\n      ‸`, "+crm.lookUp +writer +writer/crm.lookUp"],
  ["agents/new.test.yaml", `${CASE}    stubs:\n      crm.lookUp: { order: { state: ‸`, ["open", "paid"]],
  ["agents/new.test.yaml", `${CASE}    replies:\n      ‸`, "+writer"],
  ["agents/new.test.yaml", `${CASE}    replies:\n      writer:\n        - ‸`, "+crm.lookUp +finish"],
  ["agents/new.test.yaml", `${CASE}    replies:\n      writer:\n        - finish: { ‸ }`, ["text"]],
  ["agents/new.test.yaml", `${CASE}    expect:\n      steps: [found, ‸]`, ["found", "draft"]],
  ["agents/new.test.yaml", `${CASE}    expect:\n      output:\n        ‸`, ["reply"]],
])("in %s: %j", offers);

test("every key of an agent's schema is offered", async () => {
  const keys = Object.keys(SCHEMAS.agent.properties).filter((key) => key !== "$schema");
  expect(await shop.labels(NEW, "‸")).toEqual(expect.arrayContaining(keys));
});

test("an item replaces the word at the cursor, counted in UTF-16, and has its type and docs", async () => {
  const marked = `${HEAD}systemPrompt: 🛒🛒 {{order.t‸ot}}!`;
  const total = (await shop.ask("completion", NEW, marked)).find(({ label }) => label === "total");
  expect(total).toMatchObject({ detail: "number", documentation: "In euros" });
  expect(accepted(marked, total, "")).toBe(`${HEAD}systemPrompt: 🛒🛒 {{order.total}}!`);
});

test.each([
  ["‸", "New agent"],
  [`${HEAD}functions:\n  - ‸`, "New function"],
  [`${HEAD}functions:\n  ‸`, "New group"],
  [`${FLOW}  - ‸\n  - return: { reply: note ?? "" }`, "New question"],
])("a snippet gives text that builds: %j, %s", async (marked, label) => {
  const item = (await shop.ask("completion", NEW, marked)).find((one) => one.label === label);
  expect(item.insertTextFormat).toBe(2);
  expect(codes({ ...SHOP, [NEW]: accepted(marked, item, "x") })).toEqual([]);
});

test("an editor without snippets gets their defaults", async () => {
  const plain = (await startEditor({ capabilities: {} })).project(SHOP);
  const item = (await plain.ask("completion", NEW, "‸")).find(({ label }) => label === "New agent");
  expect(item.insertTextFormat).toBeUndefined();
  expect(codes({ [NEW]: item.textEdit.newText })).toEqual([]);
});

test("the marker never reaches the editor", async () => {
  await shop.labels(NEW, `${HEAD}systemPrompt: Hi {{note‸}}`);
  await shop.shows(NEW, []);
  expect(editor.logged).toEqual([]);
});
