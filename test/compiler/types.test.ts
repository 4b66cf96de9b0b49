import { describe, expect, test } from "vitest";
import { fits, typeName } from "../../compiler/analysis/types/assignability.js";
import { MAX_UNROLLED_CHARS } from "../../compiler/model/limits.js";
import { linkedSchema } from "../../compiler/model/references.js";
import { fieldsOf, membersOf } from "../../compiler/model/schemas.js";
import { schemaChanges } from "../../compiler/reports/breaking/schema-changes.js";
import { inspectAgent } from "../../compiler/reports/inspection.js";
import { createProject } from "../support/project.js";
import { agent, built, codes, compileFiles, fn, marked } from "./support.js";

const TYPES = {
  Mail: 'kind:class "mail", to',
  Call: 'kind:class "call", phone',
  Action: "Mail | Call",
  Article: 'title "As printed", words?:integer(default 0)',
  Level: 'class "low, high"',
  Limit: "integer(min 1, default 5)",
  Part: "title, parts:Part[]",
};
const agentWith = (signature: string, types = {}) =>
  built(agent({ signature, types: { ...TYPES, ...types } })).project.agents.get("a");
const plain = (value: unknown) => JSON.parse(JSON.stringify(value));
const lowered = (type: string, types = {}) => fieldsOf(agentWith(`x:${type} -> r`, types).settings.input)[0].schema;
const [string, number, nothing] = [{ type: "string" }, { type: "number" }, { type: "null" }];
const level = { type: "string", enum: ["low", "high"] };

test.each([
  ['string | null "If any"', { anyOf: [string, nothing], description: "If any" }],
  ["(string | (number | null) | string)[]", { type: "array", items: { anyOf: [string, number, nothing] } }],
  ["string | number[]", { anyOf: [string, { type: "array", items: number }] }],
  ["(number[])(maxItems 2)[]", { type: "array", items: { type: "array", items: number }, maxItems: 2 }],
  ['class "low | high" | null', { anyOf: [level, nothing] }],
  ["map<string,number>", { type: "object", additionalProperties: number }],
  [
    'map<Level | class "mid", string | null>',
    {
      type: "object",
      propertyNames: { enum: ["low", "high", "mid"] },
      additionalProperties: { anyOf: [string, nothing] },
    },
  ],
  ["number(default -1.5)", { ...number, default: -1.5 }],
  ["string(default '')", { ...string, default: "" }],
  ["boolean(default false)", { type: "boolean", default: false }],
  ['class "low, high"(default low)', { ...level, default: "low" }],
  ['class "low, high"(low "Waits", default "high")', { ...level, description: "low: Waits", default: "high" }],
  ['class "default, x"(default "The usual")', { ...string, enum: ["default", "x"], description: "default: The usual" }],
  ["code(default)", { ...string, description: "Language: default" }],
  ["string(default [a, 'b'])[]", { type: "array", items: string, default: ["a", "b"] }],
  ["string[](default [])", { type: "array", items: string, default: [] }],
  [
    "map<string, number>(default { a: 1, 'b c':2 })",
    { type: "object", additionalProperties: number, default: { a: 1, "b c": 2 } },
  ],
  ["(string | null)(default null)", { anyOf: [string, nothing], default: null }],
  ["string | null(default 'a')", { anyOf: [string, nothing], default: "a" }],
  ["Limit | null", { anyOf: [{ type: "integer", minimum: 1 }, nothing], default: 5 }],
  ["Limit(default 9)", { type: "integer", minimum: 1, default: 9 }],
  ["Limit[]", { type: "array", items: { type: "integer", minimum: 1 } }],
  ["string(format uuid)", { ...string, format: "uuid" }],
])("%s", (type, schema) => {
  expect(plain(lowered(type))).toEqual(schema);
});

test("a named type may be any type, and a word alone is still a field", () => {
  const types = { Ids: '"Some." string(format uuid)[]', Same: "(Level)", Scores: "map<Level, number>", Word: "word" };
  expect(plain(lowered("Ids", types))).toEqual({
    type: "array",
    items: { ...string, format: "uuid" },
    description: "Some.",
  });
  expect(plain(lowered("Same", types))).toEqual(level);
  expect(lowered("Word", types).required).toEqual(["word"]);
  expect(membersOf(lowered("Action | null")).map(typeName)).toEqual(["`Mail`", "`Call`", "`null`"]);
});

test("a spread gives a type's fields on either side, in a context and in another type", () => {
  const { input, output, context } = built(
    agent({
      signature: "lang, ...Article -> why!, ...Long",
      context: "...Article",
      systemPrompt: "{{title}}",
      types: { ...TYPES, Long: "...Article, body, ...Part2", Part2: "more:object{ ...Part }" },
    }),
  ).project.agents.get("a").settings;
  expect([input, output, context].map((side) => [Object.keys(side.properties), side.required])).toEqual([
    [
      ["lang", "title", "words"],
      ["lang", "title"],
    ],
    [
      ["why", "title", "words", "body", "more"],
      ["why", "title", "body", "more"],
    ],
    [["title", "words"], ["title"]],
  ]);
  expect(agentWith("q -> ...Answer", { Answer: "answer" }).settings.textOutput).toBe("answer");
  for (const output of ["r:string | null", "r:string(default 'a')"])
    expect(agentWith(`q -> ${output}`).settings.textOutput).toBeUndefined();
});

test.each([
  ["x:Record<string, number> -> r", "invalid-signature Record", "map<string, number>"],
  ["x:Array<string> -> r", "invalid-signature Array", "string[]"],
  ["x:map<string> -> r", "invalid-signature >", "map<string, number>"],
  ["x:map -> r", "unknown-type map", "map<string, json>"],
  ["x:uuid -> r", "unknown-type uuid", "string(format uuid)"],
  ["x:map<integer, string> -> r", "invalid-signature integer", "`class`"],
  ["x:map<Part, string> -> r", "invalid-signature Part", "`class`"],
  ["x:map<string, image> -> r", "invalid-signature image", "top-level"],
  ["x:image | string -> r", "invalid-signature image", "attachment?:image"],
  ["x -> r:audio | null", "invalid-signature audio", "input of its own"],
  ["x:'a' | 'b' -> r", "invalid-signature '", "class"],
  ["x:string 'Text' | null -> r", "invalid-signature |", "after the whole union"],
  ["x:(Mail | Call -> r", "invalid-signature ->", "Close"],
  ["x:Mail | Cal -> r", "unknown-type Cal", "`Call`"],
  ["x -> Mail | Call", "invalid-signature |", "field's name"],
  ["x -> Article[]", "invalid-signature [", "field's name"],
  ["x:integer = 5 -> r", "invalid-signature =", "(default 5)"],
  ["x:integer(default: 5) -> r", "invalid-signature :", "default 5"],
  ["x:integer(default) -> r", "invalid-signature default", "default 5"],
  ["x:integer(max 3, default 5) -> r", "type-mismatch 5", "Change"],
  ["x:string(default 5) -> r", "type-mismatch 5", "quotes"],
  ["x:string(default null) -> r", "type-mismatch null", "| null"],
  ["x:Level(default mid) -> r", "type-mismatch mid", "Change"],
  ["x:Part(default { title: a }) -> r", "type-mismatch { title: a }", "Change"],
  ["x:number(default 1e999) -> r", "type-mismatch 1e999", "Change"],
  ["x:string(default a) | null(default null) -> r", "invalid-signature default", "Keep one"],
  ["x:map<string, number(default 1)> -> r", "invalid-signature default", "default {}"],
  ["x:image(default {}) -> r", "invalid-signature {}", "optional"],
  ["title, ...Article -> r", "invalid-signature Article", "replaces no field"],
  ["x -> ...Article, ...Article", "invalid-signature Article", "replaces no field"],
  ["x -> ...Action", "invalid-signature Action", "name:Action"],
  ["x -> ...string", "invalid-signature string", "name:string"],
  ["x -> ...Article?", "invalid-signature ?", "only a name"],
  ["...Articel -> r", "unknown-type Articel", "`Article`"],
  ["q -> boolean", "suspicious-text boolean", "`result:boolean`"],
  ["q -> Article", "suspicious-text Article", "`article:Article`, or `...Article`"],
])("%s gets one diagnostic: %s", (signature, mark, hint) => {
  const files = agent({ signature, types: TYPES });
  expect(marked(files)).toEqual([mark]);
  expect(compileFiles(files).diagnostics[0].hint).toContain(hint);
});

test("ordinary names for a text get no warning, and a failed spread no second error", () => {
  expect(codes(agent({ signature: "url, date, a:object{ street, number } -> code, boolean:string" }))).toEqual([]);
  expect(codes(agent({ signature: "...Gone -> r", systemPrompt: "{{title}}" }))).toEqual(["unknown-type"]);
});

describe("recursion", () => {
  test.each([
    { T: "next?:T" },
    { T: "next:T | null" },
    { T: "map<string, T>" },
    { T: "T[]" },
    { T: "string | T[]" },
    { T: "U | string", U: "left:T, right:T" },
    { T: "kids:U[]", U: "...T, extra" },
    { T: "...U, extra", U: "(V)", V: "kids:T[]" },
    { T: "kids?:T(default [])[], next:(T | null)(default null)" },
  ])("%j is legal", (types) => {
    expect(codes(agent({ signature: "x:T -> y:T", types }))).toEqual([]);
  });

  test.each([
    { T: "next:T" },
    { T: "(T)" },
    { T: "U | string", U: "T | null" },
    { T: "kids:T(minItems 1)[]" },
    { T: "x:T | U", U: "y:T" },
    { T: "...T" },
    { T: "a, ...U", U: "b, ...T" },
    { T: "next?:T(default {})" },
  ])("%j is refused once", (types) => {
    expect(codes(agent({ signature: "x:T -> y:T", types }))).toEqual(["recursive-type"]);
  });

  const ring = (length: number, fields: (next: (step: number) => string) => string) =>
    Object.fromEntries(Array.from({ length }, (_, i) => [`T${i}`, fields((step) => `T${(i + step) % length}`)]));
  const finish = (types: object) => inspectAgent(agentWith("q -> x:T0", types)).tools.at(-1).inputSchema;

  test("reaches a model three levels deep, with no reference", () => {
    const { properties, ...rest } = finish({ T0: "title, parts:T0[] 'Inner'" });
    expect(JSON.stringify([properties, rest])).not.toContain("$");
    expect(properties.x.properties.parts.items.properties.parts.items.properties.parts).toEqual({
      type: "array",
      description: "Inner",
      items: { type: "object", description: "A nested T0, of the same form as the levels above." },
    });
  });

  test("in a result is described once, and not at all behind a `!`", () => {
    const types = { Tree: "name 'Short', kids:Tree[]", Hidden: "why 'Private', more?:Hidden" };
    const functions = [fn("f", { signature: "-> h!:Hidden, tree:Tree | null" })];
    const [tool] = inspectAgent(built(agent({ types, functions })).project.agents.get("a")).tools;
    expect(tool.description).toBe("Does it.\nIn its result: tree.name: Short");
  });

  test("stays within its budget for types that all use each other, and still shows each", () => {
    const types = ring(12, (next) => Array.from({ length: 12 }, (_, i) => `f${i}?:${next(i)}`).join());
    const text = JSON.stringify(finish(types));
    expect(text.length).toBeLessThan(3 * MAX_UNROLLED_CHARS);
    expect(text.match(/"title":"T\d+"/g)).toHaveLength(12);
  });

  test("past the limits is refused", () => {
    expect(codes(agent({ types: ring(5000, (next) => `a?:${next(1)}`) }))).toEqual(["limit-exceeded"]);
    const doubling = { ...ring(60, (next) => `a?:${next(1)}(default {}), b?:${next(1)}(default {})`), T59: "a?:T0" };
    expect(new Set(codes(agent({ types: doubling })))).toEqual(new Set(["limit-exceeded"]));
    const unions = { ...ring(50, (next) => `${next(1)}[] | map<string, ${next(1)}>`), T49: "leaf" };
    expect(codes(agent({ types: unions }))).toEqual(["limit-exceeded"]);
    for (const open of ["(", "map<string,", "json(default "])
      expect(codes(agent({ signature: `x:${open}${(open.endsWith(" ") ? "[" : open).repeat(100_000)} -> r` }))).toEqual(
        ["limit-exceeded"],
      );
  });
});

describe("fits", () => {
  const types = {
    Part2: "title, parts:Part2[]",
    Loose: "title:string | null, parts?:Loose[]",
    Odd: "title, parts:object{ title:number, parts:Odd[] }[]",
  };
  test.each([
    ["Mail", "Action | null", true],
    ["Action", "Mail", false],
    ["string | null", "string", false],
    ["Level", 'class "low" | class "high"', true],
    ["null", "json", true],
    ["json", "string | null", false],
    ["(integer | null)[]", "(number | null)[]", true],
    ["Mail", "map<string, string>", true],
    ["Article", "map<string, string>", false],
    ["map<string, string>", "object{ a? }", false],
    ["map<Level, integer>", "map<string, number>", true],
    ["map<string, number>", "map<Level, number>", false],
    ["map<Level, string>", "object{ low?, high? }", true],
    ["map<Level, string>", "object{ low, high? }", false],
    ["Article", "object{ title, words:integer }", true],
    ["object{ title }", "Article", true],
    ["Part", "Part2", true],
    ["Part", "Loose", true],
    ["Loose", "Part", false],
    ["Odd", "Part", false],
  ])("%s into %s: %s", (from, to, verdict) => {
    expect(fits(lowered(from, types), lowered(to, types))).toBe(verdict);
  });

  test("a server's recursive schema into a named type", () => {
    const node = (title: object) => ({
      type: "object",
      properties: { title, parts: { type: "array", items: { $ref: "#" } } },
      required: ["title", "parts"],
      additionalProperties: false,
    });
    expect(fits(linkedSchema(node(string)), lowered("Part"))).toBe(true);
    expect(fits(linkedSchema(node({ type: ["string", "null"] })), lowered("Part"))).toBe(false);
  });
});

test("a tree's context has one default for a field", () => {
  const tree = (parent: string, child: string) => ({
    ...agent({ context: parent, functions: [{ agent: "b" }] }),
    "agents/b.yaml": { name: "b", description: "Helps.", signature: "q -> r", context: child },
  });
  const merged = (parent: string, child: string) =>
    plain(built(tree(parent, child)).project.agents.get("a").settings.context);
  expect(merged("x?", "x?:string(default en)")).toMatchObject({ properties: { x: { default: "en" } }, required: [] });
  expect(merged("x", "x?:string(default en)").properties.x).toEqual(string);
  expect(merged("x:object{ a? }", "x:object{ a?:string(default en) }").properties.x.properties.a.default).toBe("en");
  expect(codes(tree("x?:string(default de)", "x?:string(default en)"))).toEqual(["type-mismatch"]);
  expect(codes(tree("x?:string(min 3)", "x?:string(default en)"))).toEqual(["type-mismatch"]);
});

test.each([
  [{ Mail: `${TYPES.Mail}, cc?` }, "x:Action", "x:Action", ["x.cc was added, as optional"]],
  [{}, "x:Action", "x:Call | Mail", []],
  [{}, "x:Mail", "x:Action", ['x changed from `object{ kind:class "mail", to:string }` to `Mail` or `Call`, widens']],
  [{}, "x:string | null", "x", ["x changed from `string` or `null` to `string`, narrows"]],
  [{ Tree: "title, parts:Tree[]" }, "x:Part", "x:Tree", []],
  [{ Part: "title:string(min 1), parts:Part[]" }, "x:Part", "x:Part", ["x.title gained `minLength 1`, narrows"]],
  [{ E: "null | object{ e:E, n?:number }" }, "x:E", "x:E", ["x.n was added, as optional"]],
  [{}, "x:map<string, number>", "x:map<Level, number>", ["x.<key> is now limited to `low` and `high`, narrows"]],
  [{}, "x:Limit", "x:Limit(default 6)", ["x changed from `default 5` to `default 6`"]],
  [{}, "x?:number(default 1)", "x?:number", ["x lost `default 1`, widens"]],
  [{}, "x:number", "x?:number(default 1)", ["x is now optional", "x gained `default 1`"]],
  [{}, "title 'Other', words?:integer(default 0)", "...Article", []],
])("with %j, `breaking` compares %s and %s", (types, before, after, expected) => {
  const [old, now] = [agentWith(`${before} -> r`, { E: "null | object{ e:E }" }), agentWith(`${after} -> r`, types)];
  const changes = schemaChanges(old.settings.input, now.settings.input);
  expect(
    changes.map(
      ({ path, text, narrows, widens }) => `${path} ${text}${narrows ? ", narrows" : ""}${widens ? ", widens" : ""}`,
    ),
  ).toEqual(expected);
});

test("a default is optional to give and present to read, for callers, hooks, handlers and stubs", () => {
  const project = createProject({
    ...agent({
      signature: "q, limit:Limit, a?:Article -> ...Article, next:Action",
      context: "locale?:string(default en)",
      types: TYPES,
      functions: [
        fn("find", { signature: "n:Limit -> found:Article[]", approval: "conditional" }),
        fn("walk", { signature: "part:Part -> part:Part", handler: "./h.ts#walk" }),
      ],
    }),
    "host.ts": `
      import { type AArticle, type AArticleInit, createA } from "./generated/index.js";
      const a = createA({
        functions: { find: ({ n }, { input, context }) => ({ found: [{ title: n.toFixed(input.limit) + context.locale.trim() }] }) },
        approvals: { find: ({ n }, ctx) => n > ctx.input.limit },
        updateInputs: ({ limit }) => ({ limit: limit + 1 }),
      });
      const given: AArticleInit = { title: "a" };
      // @ts-expect-error
      export const read: AArticle = given;
      const { words, next } = await a.forward({ q: "q", a: given });
      export const text: string = next.kind === "mail" ? next.to : next.phone + words.toFixed();`,
  });
  expect(project.agentc(["stubs"]).status).toBe(0);
  project.build();
  expect(project.tsc()).toBe("");
});

test("`agentc test` checks a case's values through unions, maps and recursion", () => {
  const project = createProject({
    ...agent({ signature: "do:Action, by?:map<Level, string>, part?:Part, n:Limit -> r:Action", types: TYPES }),
  });
  const run = (input: object) => {
    const replies = [{ finish: { r: { kind: "call", phone: "1" } } }];
    project.write({
      "agents/a.test.yaml": {
        agent: "a",
        cases: [{ name: "c", input, replies, expect: { output: { r: { phone: "1" } } } }],
      },
    });
    return project.agentc(["test"]);
  };
  expect(run({ do: { kind: "mail", to: "a" } }).status).toBe(0);
  const { stderr } = run({
    do: { kind: "call", phon: "1" },
    by: { lov: "a" },
    part: { title: "a", parts: [{ title: 1, parts: [] }] },
  });
  for (const hint of ["Did you mean `phone`?", "Did you mean `low`?", "Put it in quotes"])
    expect(stderr).toContain(hint);
});
