import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseJson } from "../../runtime/schema/numbers.js";
import { validate } from "../../runtime/schema/validate.js";
import { callStep, finishStep, scriptedModel } from "../../runtime/testing/index.js";
import { agent, codes } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";

const ARGUMENTS = `names?:string[], count?:integer, share?:number, urgent?:boolean, note?:string, due?:date, at?:datetime,
  link?:string(format uri), size?:class "s, m", code?:string(min 2), seat?:object{ row:integer }, extra?:json`;
const { createClerk } = await loadAgents({
  "agents/clerk.yaml": {
    name: "clerk",
    signature: "request?:string, id?:integer, amount?:number, due?:datetime, extra?:json -> done:boolean",
    functions: [
      { name: "book", description: "Books.", signature: `${ARGUMENTS} -> id?:number, at?:datetime, extra?:json` },
    ],
  },
});

/** Runs one call, and gives the arguments that the handler got and the result that the model got. */
async function run({ args = {}, result = {}, input = { request: "Go." }, inputSchema }) {
  const model = scriptedModel({
    clerk: [callStep(inputSchema ? "extra" : "book", args), finishStep({ done: "true" })],
  });
  const seen = { got: undefined, told: undefined, model };
  const handler = (got) => {
    seen.got = got;
    return result;
  };
  const clerk = createClerk({
    models: { main: model },
    functions: { book: handler },
    requestFunctions: () => (inputSchema ? [{ name: "extra", description: "More.", inputSchema, handler }] : []),
  });
  const onEvent = (event) => {
    if (event.type === "tool-result") seen.told ??= event.error ?? event.result;
  };
  expect(await clerk.forward(input, { onEvent })).toEqual({ done: true });
  return seen;
}

describe("a model's argument", () => {
  test.each([
    [
      { names: '["Kim","Lee"]', seat: '{"row":"4"}' },
      { names: ["Kim", "Lee"], seat: { row: 4 } },
    ],
    [
      { count: "2", share: " 1.50", urgent: "True" },
      { count: 2, share: 1.5, urgent: true },
    ],
    [
      { note: '["Kim"]', names: ["2", "true"], extra: "2" },
      { note: '["Kim"]', names: ["2", "true"], extra: "2" },
    ],
    [{ due: "", at: "", count: "", urgent: "", size: "", code: "", names: "", seat: "", link: "" }, {}],
    [
      { note: "", extra: "" },
      { note: "", extra: "" },
    ],
    [{ extra: null, note: null, count: null }, { extra: null }],
    [{ link: "https://bücher.example/straße?q=日本" }, { link: "https://bücher.example/straße?q=日本" }],
  ])("%j reaches the handler as %j", async (args, expected) => {
    expect((await run({ args })).got).toStrictEqual(expected);
  });

  test.each([
    { count: "007" },
    { count: "2.5" },
    { count: "0x10" },
    { share: "1,000" },
    { urgent: "1" },
    { names: "Kim" },
    { names: "[1]" },
    { note: 2 },
    { seat: { row: "" } },
    { count: "1234567890123456789" },
    { share: "3.141592653589793238" },
    { share: "1e400" },
    { seat: '{"row":9007199254740993}' },
    { at: "1985-04-12T23:20:50+01" },
    { at: "1990-12-31T23:59:60Z" },
    { link: "https://a.example/b c" },
  ])("%j is an error result", async (args) => {
    const { got, told } = await run({ args });
    expect([got, told]).toEqual([undefined, expect.stringContaining(`Invalid arguments: ${Object.keys(args)[0]}`)]);
  });
});

describe("a value from the host", () => {
  class Booking {
    #id = 7;
    get id() {
      return this.#id;
    }
    get password() {
      return "undeclared";
    }
    extra() {}
  }

  test("may have getters for its fields", async () => {
    const { told, model } = await run({
      result: new Booking(),
      input: Object.assign(new Booking(), { request: "Go." }),
    });
    expect(told).toEqual({ id: 7 });
    expect(JSON.stringify(model.requests[0])).toMatch(/<id>\W*n?7/);
    const inputSchema = { anyOf: [{ type: "object", properties: { id: { type: "number" } } }, { type: "null" }] };
    expect(validate(inputSchema, new Booking(), "handler")).toEqual({ ok: true, value: { id: 7 } });
  });

  test.each([
    [{ at: new Date("soon") }, "at is an invalid Date"],
    [{ extra: [new Date(Number.NaN)] }, "extra[0] is an invalid Date"],
    [{ id: 1234567890123456789n }, "id must be JSON, not BigInt"],
    [{ id: Number("1234567890123456789") }, "id cannot be held exactly"],
    [{ extra: { id: -(2 ** 53) } }, "extra.id cannot be held exactly"],
  ])("is refused as a result: %#", async (result, problem) => {
    expect((await run({ result })).told).toContain(problem);
  });

  test.each([{ due: new Date("soon") }, { id: 5n }, { id: 1e18 }, { amount: 2 ** 60 }, { id: "2" }, { due: "" }])(
    "is refused as an input: %#",
    async (input) => {
      await expect(run({ input })).rejects.toMatchObject({ code: "invalid-input" });
    },
  );

  test.each([Number.MAX_SAFE_INTEGER, 2.5e18, 6.02214076e23, 0.1 + 0.2])("may be the number %d", async (id) => {
    expect((await run({ result: { id } })).told).toEqual({ id });
  });
});

describe("parseJson", () => {
  test.each([
    "0.1",
    "1.50",
    "-0.0",
    "1E3",
    "9007199254740991",
    "6.02214076e23",
    "0.30000000000000004",
    "1.0000000000000000000",
    "0e999",
    '"1234567890123456789"',
    '{"\\"1234567890123456789\\\\":1}',
  ])("takes %s", (text) => {
    expect(parseJson(`[${text}]`)).toEqual({ ok: true, value: [JSON.parse(text)] });
  });

  test.each([
    "1234567890123456789",
    "-9007199254740993",
    "1234567890123456800",
    "3.141592653589793238",
    "1e400",
    "1e-400",
    "1.2345e-322",
    "123456789012345678901234567890",
  ])("names %s", (literal) => {
    expect(parseJson(`{"a\\\\":"\\"","b":[${literal}]}`)).toEqual({
      ok: false,
      problems: expect.stringContaining(`${literal} cannot be held exactly`),
    });
  });

  test("takes any safe number as JavaScript prints it, and says when a text is not JSON", () => {
    const safe = fc
      .double({ noNaN: true, noDefaultInfinity: true })
      .filter((n) => Math.abs(n) < 2 ** 53 || Math.abs(n) >= 1e21);
    fc.assert(
      fc.property(safe, (value) => parseJson(JSON.stringify(value)).ok),
      { seed: 1, numRuns: 2000 },
    );
    expect(parseJson("{1234567890123456789")).toEqual({ ok: false, problems: "this is not valid JSON" });
  });
});

describe("a pattern in a signature", () => {
  const codesFor = (pattern) => codes(agent({ signature: `q:string(pattern "${pattern}") -> a` }));

  test.each(
    String.raw`^(\w+\s?)+$ ^(a*)*$ ^(\w|\d)+$ ^(foo|bar|foobar)+$ ^(\w+\s?){1,40}$ ^(.*,){12}x ^a*a*a*a*a*a*$ ^(?=(a+)+b) (?<=(a+)+b)c
      ^(a+)+\1$ ^(\p{Script=Hebrew}+-?)+$ ^([\u4e00-\u9fff]+,?)+$ ^id-\d{40}:(x+x+)+y ^(a?|b?){30}c`.split(/\s+/),
  )("%s is unsafe", (pattern) => {
    expect(codesFor(pattern)).toEqual(["unsafe-pattern"]);
  });

  test.each(
    String.raw`^\w+(\s\w+)*$ ^[a-z]+(-[a-z]+)*$ ^.+@.+\..+$ ^.*/.*/.*/.*$ ^(\d{1,3}\.){3}\d{1,3}$ (\w+\s?)+ ^(\d+(,|$))+$ ^(\w+\b\s?)+$
      ^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]{2,}$ ^(?=.*[a-z])(?=.*\d)(?!.*(.)\1).{8,}$ ^(\w+(?!\w)\s?)+$ ^(\w)\1*(-(\w)\3*)*$
      ^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==)?$ ^(.){1,100000}$`.split(/\s+/),
  )("%s builds", (pattern) => {
    expect(codesFor(pattern)).toEqual([]);
  });
});

describe("a requested function's schema", () => {
  const call = (schema, value) =>
    run({ args: { value }, inputSchema: { type: "object", properties: { value: schema } } });

  test.each([
    ["^(\\w+\\s?)+$", "many plain words ".repeat(200), `${"a".repeat(5000)}!`],
    ["^a*a*a*a*a*a*a*a*$", "aaa", `${"a".repeat(5000)}!`],
    ["^(?=(a+)+b)", "aab", "a".repeat(5000)],
    ["^(?!.*\\.\\.)[\\w./]{1,65535}$", "a/b.txt", "a/../b"],
    ["^((a{1,99}){1,99}){1,99}$", "a", `${"a".repeat(5000)}!`],
  ])("has %s enforced on texts that backtracking would never finish", async (pattern, good, bad) => {
    expect((await call({ pattern }, good)).got).toEqual({ value: good });
    expect((await call({ pattern }, bad)).told).toContain("Invalid arguments: value");
  });

  test("cannot stall through a key, or through a backreference, which is not checked", async () => {
    const long = `${"a".repeat(100)}!`;
    const closed = { patternProperties: { "^(a+)+$": {} }, additionalProperties: false };
    expect((await call(closed, { [long]: 1 })).told).toContain("is not a known field");
    expect((await call({ pattern: "^(a+)+\\1$" }, long)).got).toEqual({ value: long });
  });

  test("may have a bound that no number holds exactly", async () => {
    expect((await call({ type: "integer", maximum: 2 ** 63 }, "5")).got).toEqual({ value: 5 });
  });
});
