import { describe, expect, it } from "vitest";
import { compile } from "../../compiler/compile.js";
import { memoryTree } from "../../compiler/model/source-tree.js";
import { readEvals } from "../../compiler/tools/evals/read-evals.js";
import { FolderWorkspace } from "../../compiler/tools/project/folder-workspace.js";
import { createProject } from "../support/project.js";

const AGENT = JSON.stringify({
  name: "triage",
  signature:
    'ticket:string, orderTotal?:number, vip?:boolean, tags?:string[] -> urgency:class "low, high", refund?:number',
  functions: [
    { name: "pay", description: "Pays.", signature: "amount:number -> receipt:string" },
    { name: "mail", description: "Mails.", signature: "to:string ->" },
  ],
});
const { project } = compile(memoryTree({ "agents/triage.yaml": AGENT }));

function read(data, evaluation = {}, file = "data.csv") {
  const yaml = typeof evaluation === "string" ? evaluation : JSON.stringify({ cases: `./${file}`, ...evaluation });
  const tree = memoryTree({ "agents/triage.eval.yaml": yaml, [`agents/${file}`]: data });
  const { evals, diagnostics } = readEvals(tree, project);
  const cases = evals[0]?.cases.map(({ input, expected }) => ({ input, expected }));
  return { cases, said: diagnostics.map(({ line, message, hint }) => `${line}: ${message} ${hint}`).join("\n") };
}

const TEXT = 'Café “5 €”, a "word";\nand more';
const CLEAN = [
  { input: { ticket: TEXT, orderTotal: 1234.5, vip: true, tags: ["a", "b"] }, expected: { urgency: "high" } },
  { input: { ticket: "007", orderTotal: 2, vip: false }, expected: { urgency: "low", refund: 0.25 } },
];
const HEAD = ["ticket", "orderTotal", "vip", "tags", "expected.urgency", "expected.refund"];
const ROWS = [
  [TEXT, "1234.5", "true", "a, b", "high", ""],
  ["007", "2", "false", "", "low", "0.25"],
];
const GERMAN = [
  [TEXT, "1.234,50", "WAHR", '["a","b"]', "High", ""],
  ["007", "2", "FALSE", "", " low ", "0,25"],
];
const cell = (text) => (/[",;\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
const csv = (rows, delimiter = ",") => `${rows.map((row) => row.map(cell).join(delimiter)).join("\n")}\n`;
const PLAIN = csv([HEAD, ...ROWS]);
const WINDOWS = { "“": "\x93", "”": "\x94", "€": "\x80" };

describe("a data set", () => {
  it.each(
    Object.entries({
      "nothing odd": PLAIN,
      "a Markdown fence": `\`\`\`csv\n${PLAIN}\`\`\`\n`,
      "a BOM and CRLF": Buffer.from(`\ufeff${PLAIN.replaceAll("\n", "\r\n")}`),
      "UTF-16 and tabs": Buffer.from(`\ufeff${csv([HEAD, ...ROWS], "\t")}`, "utf16le"),
      "big-endian UTF-16": Buffer.from(`\ufeff${PLAIN}`, "utf16le").swap16(),
      "Windows-1252": Buffer.from(
        PLAIN.replace(/[“”€]/g, (found) => WINDOWS[found]),
        "latin1",
      ),
      "semicolons and decimal commas": csv([HEAD, ...GERMAN], ";"),
      "a sep= line": `sep=;\r\n${csv([HEAD, ...GERMAN], ";")}`,
      "a title, and empty rows and columns": csv(
        [["Tickets"], [], HEAD, ["", ""], ...ROWS, []].map((row) => ["", ...row, "", ""]),
      ),
      "headings in another case": csv([
        ["TICKET", " Order Total", "Vip", "input.tags", "Expected Urgency", "expected_refund"],
        ...ROWS,
      ]),
    }),
  )("with %s gives the same cases", (_name, data) => {
    expect(read(data)).toEqual({ cases: CLEAN, said: "" });
  });

  const TWO = "name,ticket,orderTotal,expected.refund\na,Late,1.5,40\nb,Lost,2,2\n";
  it.each(["Total,,,42", ",Total,,42", ",Grand total:,,", "Summe,,3.5,", ",All tickets,3.5,42", ",,,42"])(
    "cannot end in the total row %s",
    (row) => {
      const { cases, said } = read(`${TWO}${row}\n,,,\n`);
      expect(cases).toEqual([]);
      expect(said).toMatch(/^4: Row 4 looks like a spreadsheet's total.*move it above another row\.$/);
    },
  );

  it("pays no heed to an ignored column's note in telling a total from a case", () => {
    const rows = "ticket,orderTotal,#note\na,1,smoke\nb,2,smoke\n";
    expect(read(`${rows}Total,3,checked`).said).toContain("total");
    expect(read(`${rows}c,3,`).cases).toHaveLength(3);
  });

  it.each([",Total outage,,7", "c,Total,,7", "c,Late,3.5,42", ",Total,,42\nc,Late,,1"])(
    "may end in the case %s",
    (rows) => {
      const { cases, said } = read(TWO + rows);
      expect([cases.length, said]).toEqual([2 + rows.split("\n").length, ""]);
    },
  );

  it("may expect a part of a union or of a nullable object, by a column or as JSON", () => {
    const types = { Fix: 'kind:class "fix", hours:number', Tip: 'kind:class "tip", text', Plan: "Fix | Tip" };
    const agent = JSON.stringify({ name: "triage", signature: "q -> plan:Plan, next:Fix | null", types });
    const planning = compile(memoryTree({ "agents/triage.yaml": agent })).project;
    const expectedIn = (rows) => {
      const tree = memoryTree({ "agents/triage.eval.yaml": "cases: ./d.csv", "agents/d.csv": csv(rows) });
      const { evals, diagnostics } = readEvals(tree, planning);
      return [...diagnostics.map(({ message }) => message), ...evals[0].cases.map(({ expected }) => expected)];
    };
    const head = ["q", "expected.plan.kind", "expected.next.hours"];
    expect(expectedIn([head, ["a", "fix", "2"], ["b", "Tip", ""]])).toEqual([
      { plan: { kind: "fix" }, next: { hours: 2 } },
      { plan: { kind: "tip" } },
    ]);
    const asJson = (text) =>
      expectedIn([
        ["q", "expected.plan"],
        ["a", text],
      ]);
    expect(asJson('{"kind":"fix"}')).toEqual([{ plan: { kind: "fix" } }]);
    expect(asJson('{"kind":"fix","hours":"x"}')).toEqual([expect.stringContaining("`expected.plan.hours` must be")]);
  });

  it("may be JSON Lines, flat or grouped, or a list", () => {
    const flat = { ticket: "007", orderTotal: "2", vip: false, "expected.urgency": "low", "expected.refund": 0.25 };
    expect(read(`${JSON.stringify(CLEAN[0])}\r\n\r\n${JSON.stringify(flat)}`, {}, "data.jsonl")).toEqual({
      cases: CLEAN,
      said: "",
    });
    const cases = [CLEAN[0], { input: CLEAN[1].input, expect: { output: CLEAN[1].expected } }];
    expect(read("", { cases })).toEqual({ cases: CLEAN, said: "" });
    expect(read('{"ticket": "a"}\n{"ticket":', { assert: ["true"] }, "data.jsonl").said).toContain(
      "Line 2 is not a JSON object",
    );
  });

  it("in JSON Lines takes empty text as an empty cell, and is not one list", () => {
    const line = { ticket: "", vip: "", orderTotal: " ", expected: { urgency: "low", refund: "" } };
    expect(read(JSON.stringify(line), {}, "data.jsonl")).toEqual({
      cases: [{ input: { ticket: "" }, expected: { urgency: "low" } }],
      said: "",
    });
    expect(read(JSON.stringify(CLEAN, null, 2), {}, "data.jsonl").said).toMatch(/^1: This file is one JSON list.*$/);
  });

  it("of one column keeps its commas", () => {
    expect(read("ticket\nHello, world; hi\n", { assert: ["true"] }).cases[0].input).toEqual({
      ticket: "Hello, world; hi",
    });
  });

  it.each([
    ['"a\nb",1,low\nc,2,urgent', /^4: In row 3, `expected.urgency` cannot be `urgent`.*"low"/],
    ['a,"1,250",low', /row 2, `orderTotal`.* Write 1250 or 1.2500/],
    ["a,5 €,low", /row 2, `orderTotal`.*no unit/],
    [",1,low", /row 2, `ticket` has no value/],
    ["a,1,", /Nothing is expected in row 2/],
    ["a,1,low,more", /Row 2 has a value in column 4/],
    ['a,1,low\n"b,1,low\nc,1,low', /quote in row 3 is not closed/],
    ['"a,1,low\n"b",1,low', /quote in row 2 is not closed/],
    ["", /has no cases/],
  ])("with the rows %j names the row and the cause", (rows, message) => {
    expect(read(`ticket,orderTotal,expected.urgency\n${rows}`).said).toMatch(message);
  });

  it.each([
    ["ticket,expected.urgncy", /Rename it to `expected.urgency`/],
    ["ticket,urgency", /Rename it to `expected.urgency`/],
    ["ticket,Ticket", /two columns for `ticket`/],
    ["vip,expected.urgency", /no column for `ticket`/],
    ["one,two", /no heading that the agent knows/],
  ])("with the headings %s is refused", (head, message) => {
    expect(read(`${head}\na,low`).said).toMatch(message);
  });
});

it.each([
  [{ assert: ["output.urgncy == expected.urgency"] }, /Did you mean `urgency`/],
  [{ assert: ["output.urgency"] }, /must be true or false/],
  [{ assert: ['calls.some(call => call.name == "pya")'] }, /Did you mean `pay`/],
  [{ assert: ["output.urgency == expected.urgency"] }, /In row 3, `expected.urgency` has no value/],
  [{ assert: ["expected.urgency == null || output.urgency == expected.urgency"] }, /^$/],
  [{ assert: [{ judge: "Polite.", model: "utilty" }] }, /Did you mean `utility`/],
  [{ assert: ["The reply is polite"] }, /put `judge: ` before it/],
  [{ assert: [{ judge: "It says {{expected.urgency}}." }] }, /no template/],
  [{ assert: [{ judge: "It has no {{name}} left in it." }] }, /^$/],
  [{ assert: ['calls.every(call => call.name != "pay" || (call.arguments.amount ?? 0) <= 50)'] }, /^$/],
  [{ assert: ['calls.some(call => call.name == "pay" && (call.result.receipt ?? "").startsWith("R"))'] }, /^$/],
  [{ assert: ['calls.some(call => call.name == "pay" && call.arguments.amount == "5")'] }, /never/],
  [{ assert: ['calls[0].arguments.to == "a" && calls.some(call => call.result.receipt == "R")'] }, /^$/],
  [{ live: ["pya"] }, /There is no function `pya`/],
  [{ live: ["mail"], stubs: { mail: {} } }, /both live and stubbed/],
  [{ threshold: 90 }, /threshold/],
  [{ cases: "./dta.csv" }, /Did you mean `.\/data.csv`/],
  ["cases: ./data.csv\nassert:\n  - !output.refund", /quotes/],
])("checks %j", (evaluation, message) => {
  expect(read("ticket,expected.urgency\na,low\nb,", evaluation).said).toMatch(message);
});

it("checks an eval in a workspace again when its data or its agent changes", async () => {
  const { dir } = createProject({
    "agents/triage.yaml": AGENT,
    "agents/triage.eval.yaml": "cases: ./data.csv",
    "agents/data.csv": PLAIN,
  });
  const workspace = new FolderWorkspace(dir);
  expect(await workspace.check()).toEqual([]);
  workspace.update("agents/data.csv", "ticket,expected.urgency\na,mid");
  expect(await workspace.check()).toMatchObject([{ file: "agents/data.csv", line: 2 }]);
  workspace.update("agents/triage.yaml", AGENT.replace("low,", "low, mid,"));
  expect(await workspace.check()).toEqual([]);
});

describe("a cell", () => {
  const signature = 'prices?:number[], kinds?:class[] "Food\\, drink, Travel", paid?:boolean -> reply';
  const { project: lists } = compile(memoryTree({ "agents/a.yaml": JSON.stringify({ name: "a", signature }) }));
  const inputOf = (data, file = "data.csv") => {
    const tree = memoryTree({
      "agents/a.eval.yaml": `{ cases: ./${file}, assert: ['output.reply != ""'] }`,
      [`agents/${file}`]: data,
    });
    const { evals, diagnostics } = readEvals(tree, lists);
    return diagnostics.map(({ message, hint }) => `${message} ${hint}`).join() || evals[0].cases[0].input;
  };
  const inDoubt = expect.stringContaining("may be a part of a number");

  it.each([
    ["prices;paid\n12,99;ЛОЖЬ", inDoubt],
    ['prices,paid\n"1,250.50",no', inDoubt],
    ['prices,paid\n"1,2,3",YANLIŞ', { prices: [1, 2, 3], paid: false }],
    ['prices,paid\n"12.5, 1000",PRAWDA', { prices: [12.5, 1000], paid: true }],
    ['kinds,paid\n"Food, drink",ИСТИНА', { kinds: ["Food, drink"], paid: true }],
  ])("of a list is not split inside a value: %j", (data, input) => expect(inputOf(data)).toEqual(input));

  it("that is too long a number is named as the cause in JSON Lines", () => {
    expect(inputOf('{"prices":[1234567890123456789]}', "data.jsonl")).toContain("more digits than can be held");
  });
});
