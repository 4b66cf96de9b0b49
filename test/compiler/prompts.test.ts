import { describe, expect, test } from "vitest";
import { agent, built, codes, compileFiles, marked } from "./support.js";

const promptOf = (keys: object) => built(agent(keys)).project.agents.get("a").settings.systemPrompt;

describe("vars", () => {
  test("are put in as plain text", () => {
    const vars = { code: "a\n<b style={{ top: 0 }}> \\{{ $& {{vars.gone}}", none: "" };
    expect(promptOf({ vars, systemPrompt: "{{ vars.code }}{{vars.none}}!" }).join("")).toBe(`${vars.code}!`);
  });

  test("leave an input named vars its meaning", () => {
    expect(promptOf({ signature: "vars -> r", systemPrompt: "{{vars}}" })).toEqual([{ input: "vars" }]);
  });

  test.each([
    [{ vars: { role: "x" }, systemPrompt: "{{vars.rol}}" }, "unknown-variable"],
    [{ systemPrompt: "{{vars.constructor}}" }, "unknown-variable"],
    [{ vars: { "my-role": "x" } }, "invalid-name"],
    [{ vars: { unused: { file: "./no.md" } } }, "missing-file"],
    [{ vars: { role: { file: "../../role.md" } } }, "missing-file"],
  ])("refuse %j", (keys, code) => expect(codes(agent(keys))).toEqual([code]));
});

describe("another tool's placeholder", () => {
  const keys = { signature: "name, order:json -> r", context: "locale" };

  test.each([
    ["${name}", "{{name}}"],
    ["${ order.id }", "{{order.id}}"],
    ["${name:-you}", "{{name}}"],
    ["{name}", "{{name}}"],
    ["{name!r}", "{{name}}"],
    ["{locale}", "{{context.locale}}"],
    ["${context.locale}", "{{context.locale}}"],
    ["{% if name %}", "{{#if"],
    ["{%- for line in order.lines -%}", "{{order.lines}}"],
  ])("%s gets a warning, and stays", (text, fix) => {
    const project = agent({ ...keys, systemPrompt: `Hello ${text}.` });
    expect(marked(project)).toEqual([`suspicious-text ${text}`]);
    expect(compileFiles(project).diagnostics[0].hint).toContain(fix);
    expect(built(project).project.agents.get("a").settings.systemPrompt).toEqual([`Hello ${text}.`]);
  });

  test.each([
    "${HOME} {other} {names} {% endif %}",
    '{"name": 1} {name: 1} { name } {% if user.name == "name" %}',
    "{{name}} ${{name}} {{{name}}} \\{{name}}",
  ])("%s gets none", (systemPrompt) => expect(codes(agent({ ...keys, systemPrompt }))).toEqual([]));

  test("is found in a var's file, as is one of ours", () => {
    const project = agent({ ...keys, vars: { a: { file: "./a.md" } }, systemPrompt: "{{vars.a}}" });
    expect(marked({ ...project, "agents/a.md": "Hi.\n{name} {{name}}" })).toEqual([
      "suspicious-text {name}",
      "suspicious-text {{name}}",
    ]);
  });
});
