import { expect, test } from "vitest";
import { Workspace } from "../../compiler/index.js";
import { caseFiles, compileFiles, marked } from "./support.js";

const HEAD = "name: a\ndescription: A.\n";
const LATER = "functions:\n  - name: f\n    description: F.\n    signature: 'x:Nope -> y'\n";
const PARENT = {
  "agents/top.yaml": "name: top\nsignature: q -> r\nsteps:\n  - { id: one, agent: a }\n  - return: { r: one.r }\n",
};

test.each([
  ["an unclosed quote", "signature: 'q -> r\n", "yaml-syntax '"],
  ["an unclosed double quote", 'signature: "q -> r\n', 'yaml-syntax "'],
  ["missing quotes", "signature: q: string -> r\n", "yaml-syntax q"],
  ["an open placeholder", "signature: q -> r\nsystemPrompt: {{q\n", "yaml-syntax {"],
  ["an open placeholder in a text", "signature: q -> r\nsystemPrompt: Hi {{q\n", "invalid-expression {{"],
  ["an open list", "signature: q -> r\ncontextFields: [q\n", "yaml-syntax ["],
  ["a lone dash", "signature: q -> r\n- \n", "yaml-syntax -"],
  ["a half-typed key", "signa\n", "yaml-syntax signa"],
  ["a stray indent", " signature: q -> r\n", "yaml-syntax signature"],
  ["an unknown alias", "signature: *shape\n", "yaml-syntax *shape"],
  ["a half-typed signature", "signature: 'q -> r:'\n", "invalid-signature :"],
])("%s hides nothing after it, and troubles no other file", (_, line, first) => {
  expect(marked({ ...PARENT, "agents/a.yaml": HEAD + line + LATER })).toEqual([first, "unknown-type Nope"]);
});

test.each([
  ["a first line that is indented", ` ${HEAD}signature: q -> r\n`, "yaml-syntax name"],
  [
    "a dash among keys",
    `${HEAD}signature: q -> r\nagentIdentity:\n  name: b\n  - \n  namespace: c\n  description: D.\n`,
    "yaml-syntax -",
  ],
  [
    "a half-typed key in a flow",
    `${HEAD}signature: q -> r\nsteps:\n  - id: one\n    agent: b\n    thr\n  - return: { r: one.r }\n`,
    "yaml-syntax thr",
  ],
])("%s is one mistake", (_, text, first) => {
  const files = { "agents/a.yaml": text + LATER, "agents/b.yaml": "name: b\nsignature: q -> r\n" };
  expect(marked(files)).toEqual([first, "unknown-type Nope"]);
});

test("an API's document is not taken for an agent while its entry is broken", () => {
  const files = { "agentc.yaml": "apis:\n  shop:\n    spec: './agents/s\n", "agents/shop.yaml": "openapi: 3.0.0\n" };
  expect(marked({ ...files, "agents/a.yaml": `${HEAD}signature: q -> r\n` })).toEqual(["yaml-syntax '"]);
});

test("each broken line of a file is reported", () => {
  const text = `${HEAD}signature: 'q -> r\nfunctions:\n  - \n  - name: f\n    description: "F\n    signature: x: y -> z\n    timeoutMs: soon\n`;
  expect(compileFiles({ "agents/a.yaml": text }).diagnostics.map(({ line, code }) => `${line} ${code}`)).toEqual([
    "3 yaml-syntax",
    "5 invalid-value",
    "7 yaml-syntax",
    "8 yaml-syntax",
    "9 invalid-value",
  ]);
});

test.each([
  ["a:, b:Nope -> c:string(, d", ["invalid-signature ,", "unknown-type Nope", "invalid-signature ,"]],
  ['a "open -> b:Nope', ['invalid-signature "open -> b:Nope', "unknown-type Nope"]],
  ["a:object{ b -> c:Nope", ["invalid-signature ->", "unknown-type Nope"]],
  ["a the first, or second -> b", ["invalid-signature the"]],
  ["a, b", ["invalid-signature b"]],
])("the signature `%s` is read past a broken field", (signature, expected) => {
  expect(marked({ "agents/a.yaml": `name: a\nsignature: '${signature}'\n` })).toEqual(expected);
});

test("a prompt is checked against the inputs while the outputs are broken", () => {
  const text = "name: a\nsignature: 'topic -> r:'\nsystemPrompt: '{{topic}} {{topc}}'\n";
  expect(marked({ "agents/a.yaml": text })).toEqual(["invalid-signature :", "unknown-variable topc"]);
});

test("the model has what the sound lines of a broken file say", () => {
  const workspace = new Workspace({ "agents/a.yaml": `${HEAD}systemPrompt: "Hi\nsignature: topic -> r\n` });
  expect(workspace.project).toBeUndefined();
  expect(workspace.model.agent("a")?.agent.settings.input.required).toEqual(["topic"]);
  expect(workspace.document("agent", "agents/a.yaml")?.get("signature")).toBe("topic -> r");
});

const SLIPS: Record<string, (head: string, value: string) => string> = {
  "an unclosed quote": (head, value) => `${head}"${value.replaceAll('"', "").slice(0, 5)}`,
  "an open placeholder": (head) => `${head}{{ q`,
  "a key without its colon": (head) => head.slice(0, -2),
};

test.each(Object.entries(SLIPS))("%s on any line of the tour stays in its file", (name, slip) => {
  const files = caseFiles("tour");
  const workspace = new Workspace(files);
  const strays: string[] = [];
  for (const [path, text] of Object.entries(files).filter(([file]) => file.endsWith(".yaml"))) {
    const lines = text.split("\n");
    for (const [index, line] of lines.entries()) {
      const [, head, value] = /^([ -]*[\w$]+: )(.*)/.exec(line) ?? [];
      if (!head) continue;
      workspace.update(path, lines.with(index, slip(head, value)).join("\n"));
      const found = workspace.diagnostics();
      // Without its colon a key may be sound YAML, and so a different mistake.
      if (!found.some(({ code }) => code === "yaml-syntax")) continue;
      const others = name === "a key without its colon" || found.length === 1 ? [] : found;
      for (const one of [...others, ...found.filter(({ file }) => file !== path)])
        strays.push(`${path}:${index + 1} gives ${one.file}:${one.line} ${one.message}`);
    }
    workspace.update(path, text);
  }
  expect(strays).toEqual([]);
  expect(workspace.diagnostics()).toEqual([]);
});
