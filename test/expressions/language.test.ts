import { describe, expect, test } from "vitest";
import { spelling } from "../../compiler/analysis/types/assignability.js";
import { ExpressionError, evaluate } from "../../runtime/features/expressions/evaluate.js";
import { expression, integer, labels, list, number, object, string, template, VALUES, yaml } from "./support.js";

test.each([
  ["i * 2 + 1", "integer", 7],
  ["i / 2", "number", 1.5],
  ['s + "!"', "string", "Hello!"],
  ["class.length", "integer", 5],
  ["first.name", "string?", undefined],
  ["first.name.trim().length", "integer?", undefined],
  ["nullable?.length", "integer?", undefined],
  ["nullable ?? maybe ?? s", "string", "Hello"],
  ["maybe == null", "boolean", true],
  ["nullable === null", "boolean", true],
  ["maybe == nullable", "boolean", false],
  ["words[1]", "string?", "b"],
  ['words.length > 0 ? words[0] : ""', "string", "a"],
  ['words.length == 0 ? "" : words[0]', "string", "a"],
  ["words.length > 0 ? words[1] : s", "string?", "b"],
  ["scores.a", "number?", 1],
  ["scores.a != null && scores.a > 0", "boolean", true],
  ["scores[s] ?? 0.5", "number", 0.5],
  ["{ low: 1.5, mid: 2.5, high: 3.5 }[level] * 2", "number", 3],
  ["data.deep[0]", "json?", 1],
  ['action.kind == "mail" ? action.to : "" + s', "string", "ann"],
  ['action.kind != "call" && action.to == "ann"', "boolean", true],
  ['action.kind == "mail" || action.minutes > 1', "boolean", true],
  ['!["low", "mid"].includes(level) ? level : "high"', 'class "high"', "high"],
  ["first.note != null ? first.price : n", "number", 2.5],
  ['actions.filter(a => a.kind == "call").map(a => a.minutes)', "number[]", [4]],
  ["items.filter(x => x.note != null).map(x => x.note)", "string[]", ["blue"]],
  ["items.find(x => x.price > 3).name", "string?", "ink"],
  ["items.flatMap((x, i) => words.map(s => s + x.name.slice(i)))", "string[]", ["apen", "bpen", "ank", "bnk"]],
  ['words.concat(s, words).join("-")', "string", "a-b-Hello-a-b"],
  ["{ s, maybe }", "object{ s:string, maybe?:string }", { s: "Hello" }],
])("%s is %s", (text, type, value) => {
  const checked = expression(text);
  expect(checked.marks).toEqual([]);
  expect(spelling(checked.type.schema) + (checked.type.isOptional ? "?" : "")).toBe(type);
  expect(checked.run()).toEqual(value);
});

test.each([
  ["itms.length > 0 && ok", "unknown-variable itms", "`items`"],
  ["first.nmae.trim() + 1", "unknown-variable nmae", "`name`"],
  ["items.name", "unknown-variable name", "map"],
  ["action.to", "unknown-variable to", 'action.kind == "mail"'],
  ['action.kind == "mial" ? action.to : ""', 'type-mismatch "mial"', "`mail`"],
  ["level == low", "unknown-variable low", '`"low"`'],
  ['["low", "hihg"].includes(level)', 'type-mismatch "hihg"', "`high`"],
  ["maybe ? maybe.length + 1 : 0", "type-mismatch maybe", "maybe != null"],
  ['maybe || "there"', "type-mismatch maybe", "maybe != null"],
  ["!words", "type-mismatch words", "words.length > 0"],
  ["flag && ok", "type-mismatch flag", "flag ?? false"],
  ["s + n", "type-mismatch n", "$text"],
  ["first.price > 1", "type-mismatch first.price", "?? 0"],
  ["nullable.length", "type-mismatch nullable", "?."],
  ["maybe === null", "type-mismatch maybe === null", "== null"],
  ["words == []", "type-mismatch []", "length"],
  ['n == "1"', 'type-mismatch "1"', "never equal"],
  ["items.map(x => x.note)", "type-mismatch x.note", "??"],
  ["items.join()", "type-mismatch join", "map"],
  ['s.contains("a")', "invalid-expression contains", "`includes`"],
  ["s.length()", "invalid-expression length", "without parentheses"],
  ["s.constructor", "unknown-variable constructor", "length"],
  ["words[-1]", "invalid-expression -1", "slice(-1)"],
  ["Math.max(1, 2)", "unknown-variable Math", "global"],
  ["maybe == undefined", "unknown-variable undefined", "null"],
  ["new Date()", "invalid-expression new", "clock"],
  ["ok and ok", "invalid-expression and", "&&"],
  ["not ok", "invalid-expression not", "`!`"],
  ["i = 1", "invalid-expression i = 1", "=="],
  ["i // 2", "invalid-expression //", "literals"],
  ["ok & ok", "invalid-expression &", "&&"],
  ["[...words]", "invalid-expression ...words", "concat"],
  ["`a`", "invalid-expression `a`", "$text"],
  ["/a/.test(s)", "invalid-expression /a/", "includes"],
  ["${s}", "invalid-expression ${", "alone"],
  ["s == “a”", "invalid-expression “", "ASCII"],
  ["(i + 1", "invalid-expression 1", "close"],
  ["1e999", "invalid-expression 1e999", "JSON"],
  [`${"(".repeat(4000)}1${")".repeat(4000)}`, "limit-exceeded (", "Split"],
  ["1+".repeat(9000), "limit-exceeded 1", "Split"],
])("slip %# gives one diagnostic", (text, mark, hint) => {
  const { marks, diagnostics, type } = expression(text);
  expect(marks).toEqual([mark]);
  expect(diagnostics[0].hint).toContain(hint);
  expect(type).toBeUndefined();
});

test("an expression says what it reads, without the parameters of its arrows", () => {
  const { reads } = expression("items.some(s => s.price > first.price.valueOf) || scores[s] == 1");
  expect(reads.map(({ name, keys }) => [name, ...keys].join("."))).toEqual([
    "items",
    "first.price.valueOf",
    "scores",
    "s",
  ]);
});

describe("a template", () => {
  test.each([
    ["{{s}} {{ i + 1 }} {{maybe}}|{{words}} {{nullable}}", 'Hello 4 |["a","b"] null'],
    ['\\{{s}} {{{s}}} {{"}}"}} {{ {a: {b: 1}} }}', '{{s}} {Hello} }} {"a":{"b":1}}'],
    ["{{#if maybe != null}}{{maybe.length + 1}}{{else if ok}}b{{else}}c{{/if}}.", "b."],
    ["a\n  {{#if ok}}\nb\n{{else}}\nc\n{{/if}}\nd", "a\nb\nd"],
    ["{{i}}", "3"],
  ])("%j gives %j", (text, expected) => {
    const checked = template(text);
    expect(checked.marks).toEqual([]);
    expect(checked.run()).toBe(expected);
  });

  test.each([
    ["a {{s", "invalid-expression {{"],
    ["a {{ }}", "invalid-expression {{ }}"],
    ["{{#if ok}} a", "invalid-expression {{#if ok}}"],
    ["a {{/if}}", "invalid-expression {{/if}}"],
    ["{{#each words}}a{{/each}}", "invalid-expression {{#each words}}"],
    ["{{#if maybe}}{{maybe.length + 1}}{{/if}}", "type-mismatch maybe"],
    ["{{#if ok}}a{{else}}b{{else}}c{{/if}}", "invalid-expression {{else}}"],
    ["{{ s + 'a }} and it's", "invalid-expression '"],
  ])("%j gives one diagnostic", (text, mark) => expect(template(text).marks).toEqual([mark]));

  test("gives its pieces with their places", () => {
    expect(template("a {{s}}{{#if ok}}b{{/if}}").pieces).toMatchObject([
      { kind: "text", text: "a ", start: 0, end: 2 },
      { kind: "insert", start: 2, end: 7, value: { reads: [{ name: "s" }] } },
      { kind: "if", start: 7, end: 17, whenTrue: [{ text: "b", start: 17 }], whenFalse: [] },
    ]);
  });
});

describe("a YAML value", () => {
  test("is built from expressions, constants and templates", () => {
    const checked = yaml("inputs: { a: s, b: [1, true, null, i], c: { $text: 'No. {{i}}' }, d: maybe, __proto__: 1 }");
    expect(JSON.stringify(checked.run())).toBe('{"a":"Hello","b":[1,true,null,3],"c":"No. 3","__proto__":1}');
  });

  const call = object(
    {
      depth: labels("basic", "advanced"),
      limit: { ...integer, maximum: 5 },
      day: { ...string, format: "date" },
      sums: list(number),
    },
    ["limit", "day", "sums"],
  );

  test.each([
    ["{ depth: { $text: basic }, limit: 5, day: { $text: 2030-01-01 }, sums: [] }", []],
    ["{ depth: advanced }", ["unknown-variable advanced"]],
    ["{ depth: very deep }", ["invalid-expression deep"]],
    ["{ depth: { $text: deep } }", ["type-mismatch deep"]],
    ["{ depth: '\"basic\"', limit: 6, day: { $text: soon } }", ["type-mismatch 6", "type-mismatch soon"]],
    ["{ depth: '\"basic\"', sums: [1, s] }", ["type-mismatch s"]],
    ['\'{ depth: ok ? "basic" : "deep" }\'', ['type-mismatch "deep"']],
    ["{ dpeth: '\"basic\"' }", ["unknown-variable dpeth"]],
    ["{ limit: 1 }", ["missing-key inputs"]],
    ["{ depth: { $text: basic, limit: 1 } }", ["invalid-value limit"]],
    ["{ depth: .inf }", ["invalid-value .inf"]],
    ["{ depth: 1234567890123456789 }", ["invalid-value 1234567890123456789"]],
  ])("%s against a type", (text, marks) => expect(yaml(`inputs: ${text}`, call).marks).toEqual(marks));

  test.each(["advanced", "very deep", "https://example.com"])("suggests $text for `%s`", (text) => {
    expect(yaml(`inputs: { depth: ${text} }`).diagnostics[0].hint).toMatch(/\{ \$text: .+ \}/);
  });

  test.each([
    "inputs: s + first.nmae",
    "inputs: '''a'' + first.nmae'",
    'inputs: "\\"\\u00e9\\" +\\n  first.nmae"',
    "inputs: >\n  s +\n\n  first.nmae\n",
    "say: |\n  One {{s}}\n    two {{ first.nmae }}\n",
  ])("has its caret inside %j", (text) => expect(yaml(text).marks).toEqual(["unknown-variable nmae"]));

  test.each([
    ["inputs:\n  if: !done", "if: '!done'"],
    ["inputs:\n  if: ! done", "if: '! done'"],
    ["inputs:\n  - if: !a && !b # why\n    c: 1", "if: '!a && !b'"],
    ["inputs:\n  if: !(a || b)", "if: '!(a || b)'"],
    ["inputs: { if: !done, b: 1 }", "if: '!done'"],
    ["inputs:\n  a: {{ x }}", "a: { $text: '{{ x }}' }"],
    ["inputs: { a: {{ x }}, b: 1 }", "a: { $text: '{{ x }}' }"],
    ["inputs: { a: { $text: Hi {{x}}. } }", "$text: 'Hi {{x}}.'"],
    ["inputs:\n  a: ok ? 1 : 2", "a: 'ok ? 1 : 2'"],
    ['inputs: { a: ok ? "x" : "y", b: 1 }', 'a: \'ok ? "x" : "y"\''],
    ["inputs: { a: s.slice(0, 2), b: 1 }", "a: 's.slice(0, 2)'"],
    ["inputs: { a: { $text: Well, well, well } }", "$text: 'Well, well, well'"],
    ["inputs: [fail: Sorry, no.]", "fail: 'Sorry, no.'"],
    ["inputs: [s.slice(0, 2)]", "single quotes"],
    ["inputs: [ok ? 1 : 2]", "single quotes"],
    ["inputs:\n  a:\n    ok ? 1 : 2", "single quotes"],
    ["inputs: {\n  a: ok ? 1 : 2,\n  b: 1 }", "single quotes"],
    ["inputs: { a: s, words }", "words: words"],
    ['inputs: { a: words.join(", "), b: 1 }', "a: 'words.join(\", \")'"],
    ["inputs: { a: s.concat('a', 'b') }", "a: 's.concat(''a'', ''b'')'"],
    ['inputs: { a: words.join(", ") }\nb: { c: ", " }\nd: 1', "a: 'words.join("],
    ["inputs: { a: words[0] }", "a: 'words[0]'"],
    ["inputs: { a: words ?? [] }", "a: 'words ?? []'"],
    ['inputs:\n  a: ["a"].includes(s)', "a: '[\"a\"].includes(s)'"],
    ['inputs: { a: "x" + s }', "a: '\"x\" + s'"],
  ])("%j needs quotes", (text, fixed) => {
    expect(yaml(text).diagnostics).toMatchObject([
      { code: "yaml-syntax", message: expect.stringContaining("needs quotes"), hint: expect.stringContaining(fixed) },
    ]);
  });
});

describe("the evaluator", () => {
  const many = { ...VALUES, words: Array.from({ length: 5000 }, () => "x".repeat(100)) };

  test.each([
    ["1 / (i - 3)", "division by zero"],
    ["10 ** 400", "JSON"],
    ["words.map(a => words)", "larger than"],
    ["words.map(a => words.join()).join()", "operations"],
    ["words.some(a => words.some(b => words.some(c => false)))", "operations"],
    ["words.join(words.join())", "larger than"],
  ])("refuses %s", (text, problem) => {
    const run = () => expression(text).run(many);
    expect(run).toThrow(ExpressionError);
    expect(run).toThrow(problem);
  });

  test.each(["constructor", "__proto__", "toString", "deep.map", "deep.length.toFixed"])("finds no %s", (path) => {
    expect(expression(`data.${path}`).run()).toBeUndefined();
  });

  test.each([[["reduce", 1]], [["constructor"]], [[]], [{ a: 1 }]])("refuses the unknown operation %j", (stored) => {
    expect(() => evaluate(stored, () => 1)).toThrow(ExpressionError);
  });
});
