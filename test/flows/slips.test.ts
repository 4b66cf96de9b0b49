import { expect, test } from "vitest";
import { renderDiagnostics } from "../../compiler/index.js";
import { compileFiles, marked } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";

const HEAD = `name: f
signature: 'a, n:number, k, m:map<string,number>, rows:map<string,Row>, list:Row[], words:string[], grid:(number[])[] -> r?:string, day?:date, whole?:integer, level?:class "low, high", texts?:string[], table?:(number[])[], num?:number, slim?:Slim[]'
types: { Row: 'id, note?:string', Slim: id }
functions:
  - { name: get, description: Gets., signature: 'topic?:string, other?:string -> r, more' }
  - { name: count, description: Counts., signature: 'n:integer -> r' }
steps:
`;
const END = "\n- return: {}";
const flow = (steps: string) => ({ "agents/f.yaml": `${HEAD}${steps.replace(/^/gm, "  ")}\n` });
const rendered = (files) => renderDiagnostics(compileFiles(files).diagnostics);

test.each([
  "- { if: 'm[k] != null', then: [return: { num: 'm[k] + 1' }] }",
  "- { if: 'm[k] == null', then: [fail: No.] }\n- { id: v, value: 'm[k] + 1' }",
  `- { id: v, value: 'm["x"] != null ? m["x"] + 1 : 0' }`,
  "- { id: v, value: 'rows[k.trim()].note != null ? rows[k.trim()].note + rows[k.trim()].id : a' }",
  "- { id: v, value: 'list[0].note != null ? list[0].note + list[0].id : a' }",
  "- { id: v, value: 'words.map(w => m[w] != null ? m[w] + 1 : 0)' }",
  "- { each: list, do: [{ if: 'm[item.id] != null', then: [value: 'm[item.id] + 1'] }] }",
  "- { max: 2, loop: [{ id: g, function: get }, break: 'm[g.r] != null'] }\n- { id: v, value: 'm[g.r] + 1' }",
  "- { id: v, type: 'object{ days:date[], n:integer }', value: { days: [a], n: n } }",
  "- { value: a, type: date }",
  "- { function: get, onError: [{ id: why, value: error.code }] }",
  "- { each: words, as: topic, do: [{ function: get, inputs: { other: topic } }] }",
  "- { each: list, as: topic, do: [function: get] }",
  `- { id: v, value: '[n/24/12/2000, 2024 - 10 - 15, 60/60/1000, "2024-10-15"]' }`,
])("%j builds without a warning", (steps) => expect(rendered(flow(steps + END))).toBe(""));

const looping = (...steps: string[]) => `- { max: 9, else: [], loop: [${steps.join(", ")}] }`;
const JUDGE = "{ id: g, function: get, inputs: { topic: best } }";
const BEST = "{ id: best, type: string, value: g.more }";

test.each([
  ["a judge picks it", [JUDGE, `{ if: g.r == a, then: [${BEST}] }`]],
  ["a named condition does", [JUDGE, "{ id: wins, value: g.r == a }", `{ if: wins, then: [${BEST}] }`]],
  [
    "a break tests something else",
    [JUDGE, `{ if: g.r == a, then: [${BEST}], else: [say: No.] }`, "break: g.more == a"],
  ],
  [
    "a total is named above its branch",
    ["{ id: next, value: '(best ?? a) + k' }", "{ if: n > 1, then: [{ id: best, type: string, value: next }] }"],
  ],
])("a value that a skipped branch forgets is a warning when %s", (_, steps) =>
  expect(marked(flow(looping(...steps) + END))).toEqual(["forgotten-value best"]),
);

test.each([
  ["its `else` is written empty", [JUDGE, `{ if: g.r == a, then: [${BEST}], else: [] }`]],
  ["the other branch leaves the loop", [JUDGE, `{ if: g.r == a, then: [${BEST}], else: [break: true] }`]],
  ["a break waits for its absence", [JUDGE, `{ if: g.r == a, then: [${BEST}] }`, "break: best == null"]],
  ["a break tests the same field", [JUDGE, `{ if: g.r == a, then: [${BEST}] }`, "break: g.r != a"]],
  [
    "it only names a condition",
    [
      `{ if: n > 1, then: [{ id: wins, value: k > (top ?? a) }, { if: wins, then: [{ id: top, type: string, value: k }] }] }`,
    ],
  ],
  ["it is kept", [JUDGE, `{ if: best == null || g.r == a, then: [${BEST}] }`]],
  [
    "it is feedback",
    [
      "{ id: d, function: get, inputs: { topic: best } }",
      "{ id: g, function: get, inputs: { topic: d.r } }",
      `{ if: g.r == a, then: [${BEST}] }`,
    ],
  ],
  [
    "a total takes it up",
    [
      "{ id: g, function: get, inputs: { topic: all } }",
      `{ if: g.r == a, then: [${BEST}] }`,
      "{ id: all, type: string, value: '(all ?? a) + (best ?? a)' }",
    ],
  ],
])("and is none when %s", (_, steps) => expect(rendered(flow(looping(...steps) + END))).toBe(""));

test.each([
  ["- { if: 'm[k] != null', then: [{ id: v, value: 'm[a] + 1' }] }", "type-mismatch m[a]"],
  ["- { if: 'm[k] != null', then: [] }\n- { id: v, value: 'm[k] + 1' }", "type-mismatch m[k]"],
  ["- { id: v, value: 'm[k] != null ? words.map(k => m[k] + 1) : []' }", "type-mismatch m[k]"],
  [
    "- { max: 2, loop: [{ if: 'm[g.r] == null', then: [fail: No.] }, { id: g, function: get }, break: 'm[g.r] > 1'] }",
    "type-mismatch m[g.r]",
  ],
  ["- { max: 2, loop: [break: n > 1, break: 'm[k] != null'] }\n- { id: v, value: 'm[k] + 1' }", "type-mismatch m[k]"],
  ["- { id: v, type: integer, value: 1.5 }", "type-mismatch 1.5"],
  ["- { id: v, type: date, value: { $text: soon } }", "type-mismatch soon"],
  ["- { id: v, type: integer, value: a }", "type-mismatch a"],
  ["- { id: g, function: get }\n- { id: v, value: a }\n- value: v", "unused-value value"],
  ["- { function: get, onError: [{ if: n > 1, then: [value: a] }] }", "unused-value value"],
  ["- { each: words, as: topic, do: [{ if: n > 1, then: [function: get] }] }", "unused-value get"],
  ["- { id: v, value: 2024-01-05 }", "invalid-expression 2024-01-05"],
  ["- { id: v, value: 10/15/2024 }", "invalid-expression 10/15/2024"],
  ["- { if: a > 2024-10-15T10:00:00Z, then: [] }", "invalid-expression 2024-10-15T10:00:00Z"],
  ["- { each: words as x, do: [say: '{{x}}'] }", "invalid-expression words as x"],
  ["- id: v\n  function: get\n  inputs: { topic: a }\n  if: v.r == a\n  then: []\n- say: '{{v.r}}'", "unknown-key if"],
  ["- id: v\n  value: a\n  id: w\n  value: v\n- say: '{{v}}{{w}}'", "yaml-syntax id"],
  ["- each: { in: words, as: x, do: [say: '{{x}}'] }", "invalid-value each"],
  ["- id: v\n  ask: { question: Sure?, type: boolean }\n- { if: v, then: [] }", "invalid-value ask"],
  ["- { id: o, each: words, do: [say: Hi] }\n- say: '{{o.map(one => one.r)}}'", "type-mismatch one"],
])("%j gives one diagnostic", (steps, mark) => expect(marked(flow(steps + END))).toEqual([mark]));

// Each row has a slip, what its hint shows, and the flow with that in the place of `@`.
test.each([
  ["- return: { day: a }", "- { id: checked, type: 'string(format date)', value: a }", "@\n- return: { day: checked }"],
  ["- return: { whole: n / 2 }", "- { id: checked, type: integer, value: 'n / 2' }", "@\n- return: { whole: checked }"],
  [
    "- return: { level: a }",
    `- { id: checked, type: 'class "low, high"', value: a }`,
    "@\n- return: { level: checked }",
  ],
  [
    `- function: count${END}`,
    "- { id: checked, type: integer, value: n }",
    `@\n- { function: count, inputs: { n: checked } }${END}`,
  ],
  ["- { id: g, function: get }\n- return: g", "{ r: g.r }", "- { id: g, function: get }\n- return: @"],
  ["- return: { slim: list }", "'list.map(item => ({ id: item.id }))'", "- return: { slim: @ }"],
  ["- return:\n    r: {{ a }}", "r: { $text: '{{ a }}' }", "- return:\n    @"],
  ["- return: { r: Dear {{a}} }", "r: { $text: 'Dear {{a}}' }", "- return: { @ }"],
  [`- if: {{ n > 1 }}\n  then: []${END}`, "if: 'n > 1'", `- @\n  then: []${END}`],
  [`- switch: a\n  default: []\n  cases:\n    return:\n      - say: {{ a }}${END}`, "say: '{{ a }}'", `- @${END}`],
  ["- return: { r: '{{ a }}' }", "`a`", "- return: { r: a }"],
  [
    `- each: x in words\n  do: [say: '{{x}}']${END}`,
    "each: words\nas: x",
    `- { each: words, as: x, do: [say: '{{x}}'] }${END}`,
  ],
  ["- id: v\n  value: a\n  return: { r: v }", "`- `", "- id: v\n  value: a\n- return: { r: v }"],
  [`- loop:\n    max: 3\n    steps: [break: true]${END}`, "- max: 3\n  loop:\n", `@    - break: true${END}`],
  [
    "- { id: o, each: words, do: [say: Hi] }\n- return: { texts: o }",
    "- value:",
    "- id: o\n  each: words\n  do:\n    - say: Hi\n    @ item\n- return: { texts: o }",
  ],
  [
    "- { id: o, each: words, do: [{ if: n > 1, then: [value: a] }] }\n- return: { texts: o }",
    "o.filter(item => item != null)",
    "- { id: o, each: words, do: [{ if: n > 1, then: [value: a] }] }\n- return: { texts: @ }",
  ],
  ["- return: { table: 'grid.concat([n])' }", ".concat([[n]])", "- return: { table: 'grid@' }"],
  ["- return: { day: 2024-10-15 }", "{ $text: 2024-10-15 }", "- return: { day: @ }"],
  [
    `- { id: g, function: get, onError: [value: { r: a }] }${END}`,
    "- { id: result, value: 'g ?? { r: a }' }",
    "- { id: g, function: get, onError: [] }\n@\n- { id: v, value: result.r + a }\n- return: { r: v }",
  ],
])("the hint for %j leads to a flow that builds", (steps, shown, fixed) => {
  expect(compileFiles(flow(steps)).diagnostics).toMatchObject([{ hint: expect.stringContaining(shown) }]);
  expect(rendered(flow(fixed.replace("@", () => shown)))).toBe("");
});

test("an heir's var is used if an heir of its own reads it", () => {
  const files = {
    "agents/a.yaml": { name: "a", signature: "q -> r", vars: { role: "A", spare: "S" }, systemPrompt: "{{vars.role}}" },
    "agents/b.yaml": { name: "b", extends: "a", vars: { tone: "T", spare: "B" } },
  };
  expect(marked(files)).toEqual(['unused-value "tone"']);
  expect(marked({ ...files, "agents/c.yaml": { name: "c", extends: "b", systemPrompt: "{{vars.tone}}" } })).toEqual([]);
});

test("the run checks a cast, and a loop sums a list", async () => {
  const { createF } = await loadAgents(
    flow(`- { id: day, type: date, value: a }
- { id: whole, type: integer, value: n }
- { id: level, type: 'class "low, high"', value: k }
- max: 1000
  loop:
    - { id: sum, type: number, value: '(sum ?? 0) + (words[index ?? 0].length ?? 0)' }
    - { id: index, type: integer, value: (index ?? 0) + 1 }
    - break: index >= words.length
- return: { day: day, whole: whole, level: level, num: sum }`),
  );
  const agent = createF({ functions: { get: () => ({}), count: () => ({}) } });
  const input = { a: "2024-10-15", n: 2, k: "low", m: {}, rows: {}, list: [], words: ["ab", "cde"], grid: [] };
  expect(await agent.forward(input)).toEqual({ day: "2024-10-15", whole: 2, level: "low", num: 5 });
  for (const wrong of [{ a: "2024-13-45" }, { n: 2.5 }, { k: "mid" }]) {
    await expect(agent.forward({ ...input, ...wrong })).rejects.toMatchObject({ code: "step-failed" });
  }
});
