import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { applyEdits, check } from "../../compiler/index.js";
import { createProject } from "../support/project.js";

const HEAD = "name: a\nsignature: 'topic, count:integer -> r'\n";
const OTHERS = {
  "agentc.yaml": "models:\n  quick: { provider: openai, model: m }\n",
  "agents/helper.yaml": 'name: helper\ndescription: Helps.\nsignature: topic -> verdict:class "good, poor"\n',
  "agents/t.types.yaml": "Policy: id\nPlan1: id\nCard: id\nCart: id\n",
  "agents/c.module.yaml":
    "namespace: customers\nfunctions:\n  - { name: lookUp, description: L., signature: x -> y }\n",
  "agents/prompt.md": "Hi.",
  "agents/code.ts": "export const findPolicy = () => 1;\n",
};
const flow = (...steps: string[]) => `${HEAD}steps:\n${steps.map((step) => `  - ${step}\n`).join("")}`;
const entry = (keys: string) => `${HEAD}functions:\n  - { name: find, description: F., signature: x -> y, ${keys} }\n`;

function applied(files: Record<string, string>, { edits }) {
  const changed = edits.map(({ file }) => [
    file,
    applyEdits(
      files[file] ?? "",
      edits.filter((edit) => edit.file === file),
    ),
  ]);
  return { ...files, ...Object.fromEntries(changed) };
}

/** Applies the first fix of the only mistake, which must leave none. */
function fixed(text: string, others: Record<string, string> = {}) {
  const files = { ...OTHERS, ...others, "agents/a.yaml": text };
  const { diagnostics } = check(files);
  expect(diagnostics).toHaveLength(1);
  const [fix] = diagnostics[0].fixes;
  const after = applied(files, fix);
  expect(check(after).diagnostics).toEqual([]);
  return { text: after["agents/a.yaml"], files: after, isCertain: fix.isCertain };
}

test.each([
  [`${HEAD}descripton: D.\n`, "descripton", "description", true],
  [`${HEAD}max_turns: 3\n`, "max_turns", "maxTurns", true],
  [`${HEAD}instructions: Hi.\n`, "instructions", "systemPrompt", false],
  [`${HEAD}model: "quik" # 😀\n`, "quik", "quick", true],
  [`${HEAD}context: 'a "😀", b:Polcy[]'\n`, "Polcy", "Policy", true],
  [`${HEAD}context: b:int\n`, "b:int", "b:integer", true],
  [`${HEAD}context: b:Plan2\n`, "Plan2", "Plan1", false],
  [`${HEAD}context: b:Carx\n`, "Carx", "Card", false],
  [`${HEAD}context: b:string(format emial)\n`, "emial", "email", true],
  [`${HEAD}systemPrompt: |\n  Hi\n  {{ topci }}\n`, "topci", "topic", true],
  [`${HEAD}systemPrompt: Hi {{ topic.trmi() }}\n`, "trmi", "trim", true],
  [`${HEAD}context: user\nsystemPrompt: Hi {{context.usr}}\n`, "usr", "user", true],
  [`${HEAD}context: user\nsystemPrompt: Hi {{user}}\n`, "{{user", "{{context.user", false],
  [`${HEAD}vars: { tone: x }\nsystemPrompt: Hi {{vars.tonne}}\n`, "tonne", "tone", true],
  [`${HEAD}systemPrompt: { file: ./promt.md }\n`, "promt", "prompt", false],
  [`${HEAD}systemPrompt: { file: ./Prompt.md }\n`, "/Prompt", "/prompt", true],
  [`${HEAD}extends: ./helper.yaml\n`, "./helper.yaml", "helper", false],
  [`${HEAD}functions: [{ agent: helpr }]\n`, "helpr", "helper", true],
  [`${HEAD}functions: [{ function: custmers.lookUp }]\n`, "custmers", "customers", true],
  [`${HEAD}context: signature\nsystemPrompt: Hi {{context.signiture}}\n`, "signiture", "signature", true],
  [`${HEAD}context: payerId\nsystemPrompt: Hi {{context.payeeId}}\n`, "payeeId", "payerId", false],
  [`${HEAD}context: isUnlocked\nsystemPrompt: Hi {{context.isLocked}}\n`, "isLocked", "isUnlocked", false],
  [`${HEAD}context: minRefund\nsystemPrompt: Hi {{context.maxRefund}}\n`, "maxRefund", "minRefund", false],
  [`${HEAD}functions: [{ function: customers.lokUp }]\n`, "lokUp", "lookUp", true],
  [`${HEAD}functions: [{ module: customers, only: [lookup] }]\n`, "lookup", "lookUp", true],
  [entry("approval: requird"), "requird", "required", true],
  [entry("handler: ./code.ts#findPolcy"), "findPolcy", "findPolicy", false],
  [entry("handler: ./cod.ts#findPolicy"), "cod.ts", "code.ts", false],
  [flow("{ id: one, agent: helper }", "return: { r: one.verdct }"), "verdct", "verdict", true],
  [flow("{ id: one, agent: helper }", `return: { r: 'one.verdict == "godo" ? "a" : "b"' }`), "godo", "good", true],
])("a misspelling in %j has a fix", (text, written, meant, isCertain) => {
  expect(fixed(text)).toMatchObject({ text: text.replace(written, meant), isCertain });
});

test.each([
  ["name: a\nsignature: q: string -> r # why\n", "signature: 'q: string -> r' # why", true],
  ["name: a\nsignature:\n  q: string -> r\n", "  'q: string -> r'", true],
  ['name: a\nsignature: q -> r "the #1 answer"\n', `signature: 'q -> r "the #1 answer"'`, true],
  ['name: a\nsignature: "Answers." q -> r\n', `signature: '"Answers." q -> r'`, true],
  [`${HEAD}systemPrompt: {{topic}} isn't easy\n`, "systemPrompt: '{{topic}} isn''t easy'", true],
  [`${HEAD}description: @home\n`, "description: '@home'", true],
  [`${HEAD}description: 42 # why\n`, "description: '42' # why", true],
  [`${HEAD}description: 'it's here'\n`, "description: 'it''s here'", false],
  [`${HEAD}description: Ticket #12\n`, "description: 'Ticket #12'", false],
  [flow("return: { r: topic.slice(0, 3) }"), "  - return: { r: 'topic.slice(0, 3)' }", true],
  [flow("say: Hi, {{topic}}: welcome", "return: { r: topic }"), "  - say: 'Hi, {{topic}}: welcome'", true],
])("the missing quotes in %j have a fix", (text, line, isCertain) => {
  const result = fixed(text);
  expect(result.text.split("\n")).toContain(line);
  expect(result.isCertain).toBe(isCertain);
});

test("a value that goes on in the next line is not quoted by half", () => {
  const { diagnostics } = check({ "agents/a.yaml": `${HEAD}description: Note: one\n  and two\n` });
  expect(diagnostics.map(({ code, fixes }) => [code, fixes])).toEqual([["yaml-syntax", undefined]]);
});

test("a mixed list is grouped, with its comments", () => {
  const own = (name: string, by: string) =>
    `${by}- name: ${name} # mine\n${by}  description: D.\n${by}  signature: x -> y\n`;
  const group = "  - module: customers\n";
  expect(fixed(`${HEAD}functions:\n${own("f", "  ")}${group}${own("g", "  ")}maxTurns: 2\n`)).toMatchObject({
    text: `${HEAD}functions:\n  - namespace: general\n    functions:\n${own("f", "      ")}${own("g", "      ")}${group}maxTurns: 2\n`,
    isCertain: false,
  });
});

test("a missing handler gets a stub with its generated type", () => {
  const stub =
    'export const run: AKbFindHandler = async (_args, _ctx) => {\n  throw new Error("run is not implemented yet.");\n};\n';
  const typeImport = 'import type { AKbFindHandler } from "../generated/index.js";\n';
  const text = entry("namespace: kb, handler: ./tools.js#run");
  expect(fixed(text).files["agents/tools.ts"]).toBe(`${typeImport}\n${stub}`);
  const before = 'import x from "x";\nconst y = x;';
  const crlf = (lines: string) => lines.replaceAll("\n", "\r\n");
  expect(fixed(text, { "agents/tools.ts": crlf(before) }).files["agents/tools.ts"]).toBe(
    crlf(`import x from "x";\n${typeImport}const y = x;\n\n${stub}`),
  );
  expect(fixed(text, { "agents/tools.ts": "function run() {}\n" }).files["agents/tools.ts"]).toBe(
    "export function run() {}\n",
  );
  const longer = "type MyAKbFindHandler = never;\n";
  expect(fixed(text, { "agents/tools.ts": longer }).files["agents/tools.ts"]).toContain(typeImport);
  const project = createProject(fixed(text).files);
  expect(project.agentc(["build"]).status).toBe(0);
  expect(fs.readFileSync(path.join(project.dir, "generated/index.ts"), "utf8")).toContain("AKbFindHandler");
});

test("`check --fix` applies what is certain, in rounds, and keeps every other byte", () => {
  const agent = (signature: string, key: string) =>
    `\ufeff# 😀 note\r\nname:   a\r\nsignature: ${signature}\n${key}: D.  \r\ncontext: b:Carx`;
  const project = createProject({ ...OTHERS, "agents/a.yaml": agent("q: Polcy -> r", "descripton") });
  const file = path.join(project.dir, "agents/a.yaml");
  const { status, stdout, stderr } = project.agentc(["check", "--fix", "--format", "json"]);
  expect(fs.readFileSync(file, "utf8")).toBe(agent("'q: Policy -> r'", "description"));
  expect(stderr.match(/^Fixed agents\/a.yaml:\d/gm)).toHaveLength(3);
  expect(status).toBe(1);
  const edit = { file: "agents/a.yaml", line: 5, column: 12, endLine: 5, endColumn: 16 };
  expect(JSON.parse(stdout).diagnostics).toMatchObject([
    { ...edit, fixes: ["Card", "Cart"].map((text) => ({ isCertain: false, edits: [{ ...edit, text }] })) },
  ]);
});
