import { describe, expect, test } from "vitest";
import { tempFolder } from "../support/project.js";
import { SHOP, startEditor } from "./editor.js";

const [DESK, WRITER, CASES, CRM] = ["desk", "writer", "desk.test", "crm.module"].map((name) => `agents/${name}.yaml`);
const PROMPT = "agents/writer.md";

const withCrlf = Object.fromEntries(
  Object.entries(SHOP).map(([file, text]) => [file, typeof text === "string" ? text.replace(/\r?\n/g, "\r\n") : text]),
);

const editor = await startEditor();

describe.each([
  ["whole text", SHOP],
  ["CRLF", withCrlf],
  [
    "half-typed text",
    {
      ...SHOP,
      [WRITER]: `${SHOP[WRITER]}  - \n`,
      [PROMPT]: `${SHOP[PROMPT]}And {{`,
      [DESK]: `${SHOP[DESK]}description: 'Half\n`,
    },
  ],
])("with %s", (_, files) => {
  const shop = editor.project(files);

  test.each([
    [DESK, "agent: wri‸ter", [`${WRITER}:1 writer`]],
    [DESK, "function: c‸rm.lookUp", [`${CRM}:1 crm`]],
    [DESK, "function: crm.look‸Up", [`${CRM}:4 lookUp`]],
    [DESK, "{ or‸der: found", [`${WRITER}:3 order`]],
    [DESK, "dra‸ft.text", [`${DESK}:5 draft`]],
    [DESK, "draft.text‸", [`${WRITER}:3 text`]],
    [DESK, "=> li‸ne.count", [`${DESK}:8 line`]],
    [DESK, "{{found.order.‸total}}", ["agents/shop.types.yaml:1 total"]],
    [WRITER, "order:Or‸der", ["agents/shop.types.yaml:1 Order"]],
    [WRITER, "model: ch‸eap", ["agentc.yaml:3 cheap"]],
    [WRITER, "./wri‸ter.md", [`${PROMPT}:1`]],
    [WRITER, "[look‸Up]", [`${CRM}:4 lookUp`]],
    [PROMPT, "vars.ro‸le", [`${WRITER}:6 role`]],
    [PROMPT, "context.lo‸cale", [`${WRITER}:4 locale`]],
    [CRM, "#look‸Up", ["agents/handlers.ts:3 lookUp"]],
    [CRM, "name: look‸Up", ["agents/handlers.ts:3 lookUp"]],
    [CASES, "wri‸ter:", [`${WRITER}:1 writer`]],
    [CASES, "[found, dr‸aft]", [`${DESK}:5 draft`]],
    [CASES, "sk‸u: s", ["agents/shop.types.yaml:2 sku"]],
    ["agentc.yaml", "[ch‸eap]", ["agentc.yaml:3 cheap"]],
    [WRITER, "Words a‸ reply", []],
  ])("definition in %s: %s", async (file, marked, expected) => {
    expect(await shop.definition(file, marked)).toEqual(expected);
  });

  test.each([
    [WRITER, "name: wri‸ter", [`${CASES}:8 writer`, `${DESK}:6 writer`, `${WRITER}:1 writer`]],
    [CRM, "name: ‸lookUp", [`${CRM}:4 lookUp`, `${CASES}:2 lookUp`, `${DESK}:4 lookUp`, `${WRITER}:10 lookUp`]],
    [CRM, ":‸Order", [`${CRM}:6 Order`, "agents/shop.types.yaml:1 Order", `${WRITER}:3 Order`]],
    [
      PROMPT,
      ".to‸tal",
      [`${CASES}:2 total`, `${DESK}:10 total`, "agents/shop.types.yaml:1 total", `${PROMPT}:1 total`],
    ],
    [WRITER, "./wri‸ter.md", [`${PROMPT}:1`, `${WRITER}:7 ./writer.md`]],
    ["agents/handlers.ts", "look‸Up", [`${CRM}:7 lookUp`, "agents/handlers.ts:3 lookUp"]],
  ])("references in %s: %s", async (file, marked, expected) => {
    expect(await shop.references(file, marked)).toEqual(expected);
  });

  test("references can leave the declaration out", async () => {
    expect(await shop.references(DESK, "id: dr‸aft", false)).toEqual([`${CASES}:11 draft`, `${DESK}:11 draft`]);
  });

  test.each([
    [WRITER, "mod‸el:", /^A tier or a preset/],
    [DESK, "th‸en:", /when the condition holds/],
    [CASES, "exp‸ect:", /How the run must go/],
    [
      DESK,
      "agent: wri‸ter",
      /agent writer: order:Order, tone\?:string -> text:string.*Words a reply.*about \d+ tokens/s,
    ],
    [DESK, "name: de‸sk", /A flow of 5 steps/],
    [DESK, "crm.look‸Up", /function lookUp: id:string -> order:Order.*Finds an order/s],
    [DESK, "id: dr‸aft", /draft: object\{ text:string \}/],
    [DESK, "found.order.li‸nes", /lines: Line\[\]/],
    [DESK, "so‸me(", /some\(…\): boolean/],
    [DESK, "count >‸ 1", /\(line.count > 1\): boolean/],
    [PROMPT, "order.to‸tal", /total: number.*In euros/s],
    [WRITER, "to‸ne?", /tone\?: string/],
    [WRITER, "order:Or‸der", /type Order: id:string, total/],
    ["agents/shop.types.yaml", "inte‸ger", /A whole number/],
    [WRITER, "model: ch‸eap", /preset cheap: anthropic, small/],
    [CRM, "#look‸Up", /export function lookUp/],
  ])("hover in %s: %s", async (file, marked, expected) => {
    expect(await shop.hover(file, marked)).toMatch(expected);
  });

  test("the outline nests", async () => {
    const names = (symbols) =>
      symbols.map(({ name, children }) => (children.length > 0 ? [name, names(children)] : name));
    expect(names(await shop.request("documentSymbol", DESK))).toEqual([["desk", ["found", "draft"]]]);
    expect(names(await shop.request("documentSymbol", CRM))).toEqual([["crm", ["lookUp"]]]);
    expect(names(await shop.request("documentSymbol", "agentc.yaml"))).toEqual(["main", "cheap", "files"]);
  });

  test("semantic tokens cover signatures, expressions and templates", async () => {
    expect(await tokens(shop, WRITER)).toBe(
      "order=property :=operator Order=type tone=property ?=operator :=operator string=type! ->=operator text=property :=operator string=type! locale=property :=operator string=type!",
    );
    const flow = await tokens(shop, DESK);
    expect(flow).toContain(
      "some=method! (=operator line=variable =>=operator line=variable .=operator count=property >=operator 1=number",
    );
    expect(flow).toContain("{{=keyword found=variable .=operator order=property .=operator total=property }}=keyword");
    expect(await tokens(shop, PROMPT)).toContain("{{=keyword order=parameter .=operator id=property }}=keyword");
  });
});

async function tokens(project, file) {
  const { tokenTypes } = editor.server.capabilities.semanticTokensProvider.legend;
  const { data } = await project.request("semanticTokens/full", file);
  const found = [];
  for (let index = 0, line = 0, character = 0; index < data.length; index += 5) {
    const [down, right, length, type, modifiers] = data.slice(index, index + 5);
    [line, character] = [line + down, down > 0 ? right : character + right];
    const text = project.marks(file, { start: { line, character }, end: { line, character: character + length } });
    found.push(`${text}=${tokenTypes[type]}${modifiers ? "!" : ""}`);
  }
  return found.join(" ");
}

test.each([
  [
    `signature: "q \\"🛒\\", r:string(min 1`,
    `q=property \\"🛒\\"=string r=property :=operator string=type! (=operator min=modifier 1=number`,
  ],
  [`signature: >\n  q "one\n  two" -> r`, `q=property "one=string two"=string ->=operator r=property`],
  [
    `systemPrompt: |\n  \\{{no}} {{#if a == 'x'}}\n  {{ b.`,
    "{{=keyword #if=keyword a=variable ===operator 'x'=string }}=keyword {{=keyword b=variable .=operator",
  ],
])("semantic tokens of %j", async (text, expected) => {
  const project = editor.project({ "agentc.yaml": "" });
  await project.type("agents/a.yaml", `name: a\n${text}\n`);
  expect(await tokens(project, "agents/a.yaml")).toBe(expected);
});

test("a tool leads to the lock file, and its description stays text", async () => {
  const shop = editor.project({
    ...SHOP,
    "agents/a.yaml": "name: a\nsignature: q -> r\nfunctions: [{ mcp: files, only: [read] }]\n",
  });
  expect(await shop.definition("agents/a.yaml", "[re‸ad]")).toEqual(["mcp.lock.json:7 read"]);
  expect(await shop.hover("agents/a.yaml", "[re‸ad]")).toContain("!\\[a file\\]");
});

test.each([
  ["signature: 'order:Or‸der, more:", "agents/shop.types.yaml:1 Order"],
  ["signature: 'order:Order -> r'\nsystemPrompt: \"🛒 {{order.to‸tal", "agents/shop.types.yaml:1 total"],
  ["signature: 'order:Order -> r'\nsystemPrompt: |\n  Hi {{ord‸er.", "agents/a.yaml:2 order"],
  [
    "signature: 'order:Order -> r'\nsteps:\n  - if: order.lines.some(line => line.co‸unt >",
    "agents/shop.types.yaml:2 count",
  ],
  ["signature: q -> r\nfunctions: [{ agent: wri‸ter, ", `${WRITER}:1 writer`],
])("a name is found on the very line that is half typed: %j", async (typed, expected) => {
  const shop = editor.project(SHOP);
  const marked = `name: a\n${typed}\ndescription: Later.\n`;
  expect(await shop.definition("agents/a.yaml", marked)).toEqual([expected]);
  expect(await shop.hover("agents/a.yaml", marked)).toContain(expected.split(" ")[1]);
});

test("an API's operations and tags are offered, and lead to its document", async () => {
  const operation = "{ operationId: listOrders, tags: [orders], responses: { 200: { description: OK } } }";
  const shop = editor.project({
    "agentc.yaml": "apis:\n  shop: { spec: ./agents/shop.yaml, baseURL: 'http://127.0.0.1:1' }\n",
    "agents/shop.yaml": `openapi: 3.1.0\ninfo: { title: Shop, version: '1' }\npaths:\n  /orders:\n    get: ${operation}\n`,
  });
  const [file, head] = ["agents/a.yaml", "name: a\nsignature: q -> r\nfunctions:\n  - { api: "];
  expect(await shop.labels(file, `${head}‸`)).toEqual(["shop"]);
  expect(await shop.labels(file, `${head}shop, only: [‸`)).toEqual(["listOrders"]);
  expect(await shop.labels(file, `${head}shop, tags: [‸`)).toEqual(["orders"]);
  expect(await shop.definition(file, `${head}shop, only: [list‸Orders] }`)).toEqual(["agents/shop.yaml:5 listOrders"]);
  expect(await shop.definition(file, "sh‸op")).toEqual(["agentc.yaml:2 shop"]);
  expect(await shop.definition("agentc.yaml", "agents/sh‸op")).toEqual(["agents/shop.yaml:1"]);
  expect(await shop.labels("agents/shop.yaml", "openapi: 3.1.0\n‸")).toEqual([]);
});

test("an AI SDK tool leads to its export, and a compaction's model to its preset", async () => {
  const text =
    "name: a\nsignature: q -> r\ncompaction: { model: cheap }\nfunctions: [{ name: f, tool: ./handlers.ts#other }]\n";
  const shop = editor.project({ ...SHOP, "agents/a.yaml": text });
  expect(await shop.definition("agents/a.yaml", "#ot‸her")).toEqual(["agents/handlers.ts:2 other"]);
  expect(await shop.definition("agents/a.yaml", "name: ‸f,")).toEqual(["agents/handlers.ts:2 other"]);
  expect(await shop.definition("agents/a.yaml", "ch‸eap")).toEqual(["agentc.yaml:3 cheap"]);
});

test("skills are offered by folder, and lead to their main files", async () => {
  const shop = editor.project({
    "agentc.yaml": "",
    "agents/skills/tax/SKILL.md": "---\nname: tax\ndescription: Tax.\n---\nText.\n",
  });
  const head = "name: a\nsignature: q -> r\nskills: ";
  expect(await shop.labels("agents/a.yaml", `${head}[./‸`)).toEqual(["./skills", "./skills/tax"]);
  expect(await shop.definition("agents/a.yaml", `${head}[./ski‸lls]`)).toEqual(["agents/skills/tax/SKILL.md:1"]);
});

test("definitions follow edits of the file that they are in", async () => {
  const shop = editor.project(SHOP);
  expect(await shop.definition(DESK, "order.‸lines")).toEqual(["agents/shop.types.yaml:1 lines"]);
  await shop.type("agents/shop.types.yaml", `# moved\n${SHOP["agents/shop.types.yaml"]}`);
  await shop.type(WRITER, `# moved\n${SHOP[WRITER]}`);
  expect(await shop.definition(DESK, "order.‸lines")).toEqual(["agents/shop.types.yaml:2 lines"]);
  expect(await shop.definition(DESK, "draft.‸text")).toEqual([`${WRITER}:4 text`]);
});

test("a search finds the symbols of every project in the window, with no file open", async () => {
  const dir = tempFolder();
  const window = await startEditor({ folders: [dir] });
  const both = window.project(
    {
      ...Object.fromEntries(Object.entries(SHOP).map(([file, text]) => [`apps/one/${file}`, text])),
      "two/agentc.yaml": "",
      "two/agents/a.yaml": "name: looker\nsignature: q -> r\n",
    },
    { dir },
  );
  const search = async (query) =>
    (await window.connection.sendRequest("workspace/symbol", { query }))
      .map(({ location }) => both.show(location))
      .sort();
  expect(await search("LOOK")).toEqual([
    `apps/one/${CRM}:4 lookUp`,
    "apps/one/agents/handlers.ts:3 lookUp",
    "two/agents/a.yaml:1 looker",
  ]);
  expect(await search("wrtr")).toEqual([`apps/one/${PROMPT}:1`, `apps/one/${WRITER}:1 writer`]);
  expect(await search("")).toEqual(
    expect.arrayContaining([
      "apps/one/agentc.yaml:3 cheap",
      `apps/one/${DESK}:5 draft`,
      "apps/one/agents/shop.types.yaml:2 Line",
    ]),
  );
});
