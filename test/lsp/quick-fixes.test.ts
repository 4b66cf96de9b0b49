import { expect, test } from "vitest";
import { codes } from "../compiler/support.js";
import { SHOP, startEditor } from "./editor.js";

const A = "agents/a.yaml";
const HEAD = "name: a\nsignature: 'question, done:boolean -> answer'\n";
const FUNCTION = "  - name: f # kept\n    description: D.\n    signature: x -> y\n";
const editor = await startEditor();

const actionsAt = (project, marked, context = {}) =>
  project.ask("codeAction", A, marked, { context: { diagnostics: [], ...context } });

test.each([
  ["a key", `${HEAD}max‸Turn: 3\n`, A, "maxTurns: 3"],
  ["an agent", `${HEAD}functions: [agent: wr‸ter]\n`, A, "[agent: writer]"],
  ["a type", "name: a\nsignature: 'q \"🛒\", o:Or‸dr -> r'\n", A, "o:Order ->"],
  [
    "a name in a block",
    `${HEAD}systemPrompt: |\n  🛒\n  Hi {{que‸stoin}} {{\n`.replace(" {{\n", "\n"),
    A,
    "Hi {{question}}",
  ],
  ["a name after escapes", `${HEAD}systemPrompt: "\\"\\u00e9\\" {{que‸stoin}}"\n`, A, '\\" {{question}}"'],
  [
    "missing quotes",
    `${HEAD}steps:\n  - if: !do‸ne\n    then: []\n  - return: { answer: question }\n`,
    A,
    /if: ["']!done["']/,
  ],
  ["a mixed list", `${HEAD}functions:\n${FUNCTION}  - mod‸ule: crm\n`, A, /namespace: .*# kept/s],
  [
    "a handler's stub",
    `${HEAD}functions:\n${FUNCTION}    handler: ./handlers.ts#fr‸esh\n`,
    "agents/handlers.ts",
    "export const fresh",
  ],
  [
    "a handler's file",
    `${HEAD}functions:\n${FUNCTION}    handler: ./bra‸nd-new.ts#fresh\n`,
    "agents/brand-new.ts",
    "export const fresh",
  ],
])("fixes %s", async (_, marked, file, expected) => {
  for (const lineEnd of ["\n", "\r\n"]) {
    const project = editor.project(SHOP);
    const [action] = await actionsAt(project, marked.replaceAll("\n", lineEnd));
    expect(action).toMatchObject({ kind: "quickfix", diagnostics: [{ source: "agentc" }] });
    const texts = { [A]: project.textOf(A), ...project.edited(action.edit) };
    expect(texts[file]).toMatch(expected);
    expect(new Set(texts[A].match(/\r?\n/g))).toEqual(new Set([lineEnd]));
    expect(codes({ ...SHOP, ...texts })).toEqual([]);
  }
});

test("a fix is offered beside half-typed text, and only on its own line", async () => {
  const project = editor.project(SHOP);
  const text = `${HEAD}model: chaep\nfunctions:\n  - \ndescription: 'Half\n`;
  const [action] = await actionsAt(project, text.replace("chaep", "ch‸aep"));
  expect(project.edited(action.edit)[A]).toBe(text.replace("chaep", "cheap"));
  expect(await actionsAt(project, "na‸me")).toEqual([]);
  expect(await actionsAt(project, "ch‸aep", { only: ["refactor"] })).toEqual([]);
});
