import { describe, expect, test } from "vitest";
import { validate } from "../../runtime/schema/validate.js";

const SOURCES = ["caller", "model", "handler"] as const;
const text = { type: "string" };
const number = { type: "number" };
const closed = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});
const accepted = (value) => ({ ok: true, value });
const refused = (problems) => ({ ok: false, problems, issues: expect.any(Array) });
const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));

describe.each(SOURCES)("from a %s", (source) => {
  test("the result is a fresh, plain copy", () => {
    class Row {
      tags = Object.freeze([{ at: new Date(0) }]);
      zero = -0;
      nothing = null;
      gone = undefined;
    }
    const row = new Row();
    const result = validate({}, row, source);
    expect(result).toStrictEqual(accepted({ tags: [{ at: "1970-01-01T00:00:00.000Z" }], zero: 0, nothing: null }));
    expect(result.value.tags).not.toBe(row.tags);
  });

  test("null and undefined mean absent for an optional field that rules null out, at any depth", () => {
    const schema = closed({ rows: { type: "array", items: closed({ a: text, b: text, json: {} }, []) } });
    const result = validate(schema, { rows: [{ a: null, b: undefined, json: null }] }, source);
    expect(result).toStrictEqual(accepted({ rows: [{ json: null }] }));
  });

  test.each([
    { type: ["string", "null"] },
    { type: "string", nullable: true },
    { enum: ["a", null] },
    { const: null },
    { anyOf: [text, { type: "null" }] },
    { $ref: "#/$defs/nothing" },
  ])("null stays where %j asks for it", (a) => {
    const schema = { ...closed({ a }, []), $defs: { nothing: { type: "null" } } };
    expect(validate(schema, { a: null }, source)).toEqual(accepted({ a: null }));
  });

  test("null is absent where the labels list it but the type rules it out", () => {
    expect(validate(closed({ a: { ...text, enum: ["a", null] } }, []), { a: null }, source)).toEqual(accepted({}));
  });

  test("a required field is never absent", () => {
    expect(validate(closed({ a: text, b: text }), { a: null, b: undefined }, source)).toEqual(
      refused("a must be a string; b is required"),
    );
    expect(validate(closed({ json: {} }), { json: null }, source)).toEqual(accepted({ json: null }));
  });

  test.each([
    [Number.NaN, "must be a finite number"],
    [Number.NEGATIVE_INFINITY, "must be a finite number"],
    [1n, "must be JSON, not BigInt"],
    [() => 1, "must be JSON, not Function"],
    [Symbol("secret"), "must be JSON, not Symbol"],
    [undefined, "must be JSON, not Undefined"],
    [new Map(), "must be JSON, not Map"],
    [new Set(), "must be JSON, not Set"],
    [Promise.resolve(), "must be JSON, not Promise"],
    [new Uint8Array(1), "must be JSON, not Uint8Array"],
  ])("what JSON cannot carry is refused: %#", (value, problem) => {
    expect(validate({}, { a: [value] }, source)).toEqual(refused(`a[0] ${problem}`));
  });

  test("keys that Object.prototype has are plain data", () => {
    const json = '{"__proto__":{"admin":true},"constructor":"c","toJSON":1}';
    const { value } = validate({}, JSON.parse(json), source);
    expect(JSON.stringify(value)).toBe(json);
    expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
    expect(validate(closed({ constructor: text }, []), {}, source)).toEqual(accepted({}));
    expect(validate(closed({ constructor: text, a: text }), Object.create({ a() {} }), source)).toEqual(
      refused("constructor is required; a is required"),
    );
  });
});

test("a cycle is refused and a shared object is not", () => {
  const shared = { a: 1 };
  expect(validate({}, [shared, shared], "caller")).toEqual(accepted([{ a: 1 }, { a: 1 }]));
  shared.self = shared;
  expect(validate({}, shared, "caller")).toEqual(refused("self must not contain itself"));
});

test("nesting stops at 128", () => {
  expect(validate({}, nested(128), "caller").ok).toBe(true);
  expect(validate({}, nested(129), "caller").problems).toMatch(/… is nested more than 128 deep$/);
  expect(validate({}, nested(100_000), "caller").ok).toBe(false);
});

test("only a handler's extra fields are dropped, whatever they hold", () => {
  const schema = closed({ id: text });
  expect(validate(schema, { id: "a", rowid: 1n }, "handler")).toEqual(accepted({ id: "a" }));
  for (const source of ["caller", "model"]) {
    expect(validate(schema, { id: "a", toString: 1 }, source)).toEqual(
      refused("toString is not a known field (known: id)"),
    );
  }
});

test("a union prefers the branch that loses nothing", () => {
  const branches = [closed({ a: number }), closed({ a: number, b: number })];
  expect(validate({ anyOf: branches }, { a: 1, b: 2 }, "handler")).toEqual(accepted({ a: 1, b: 2 }));
  expect(validate({ oneOf: branches }, { a: 1, b: 2 }, "handler")).toEqual(accepted({ a: 1, b: 2 }));
  expect(validate({ anyOf: branches }, { a: 1, b: 2, c: 3 }, "handler")).toEqual(accepted({ a: 1, b: 2 }));
});

test("only a model's labels are corrected, and only when one matches", () => {
  const schema = { type: "string", enum: ["Refund", "us", "US"] };
  expect(validate(schema, "REFUND", "model")).toEqual(accepted("Refund"));
  expect(validate(schema, "US", "model")).toEqual(accepted("US"));
  expect(validate(schema, "Us", "model")).toEqual(refused('the value must be one of "Refund", "us", "US"'));
  expect(validate(schema, "REFUND", "caller").ok).toBe(false);
  expect(validate(schema, "REFUND", "handler").ok).toBe(false);
  expect(validate({ not: schema }, "REFUND", "model")).toEqual(accepted("REFUND"));
});

test.each([
  [
    closed({ items: { type: "array", items: closed({ price: number }) } }),
    { items: [{ price: 1 }, {}, { price: "three" }] },
    "items[1].price is required; items[2].price must be a number",
  ],
  [closed({ "a b": { type: ["integer", "null"] } }), { "a b": 1.5 }, '["a b"] must be an integer or null'],
  [{ maxLength: 1 }, "😀😀", "the value must have at most 1 character"],
  [{ minItems: 2 }, [1], "the value must have at least 2 items"],
  [{ pattern: "^\\p{Lu}" }, "é", "the value must match /^\\p{Lu}/"],
  [{ format: "date" }, "2030-02-29", "the value must be a date such as 2030-01-31"],
  [{ format: "date" }, "0001-13-13", "the value must be a date such as 2030-01-31"],
  [{ anyOf: [closed({ a: text }), { type: "null" }] }, { a: 1 }, "a must be a string"],
  [
    { anyOf: [closed({ a: text }), closed({ b: text })] },
    {},
    "the value fits no allowed form (a is required, or b is required)",
  ],
])("a problem says where and what: %#", (schema, value, problems) => {
  expect(validate(schema, value, "model")).toEqual(refused(problems));
});

test("problems stay few and short", () => {
  const many = validate({ items: text }, Array(100_000).fill(1), "model");
  expect(many.problems.split("; ")).toHaveLength(10);
  expect(validate(closed({}), { ["k".repeat(100_000)]: 1 }, "model").problems.length).toBeLessThan(200);
});

test("a value is never quoted, not even through an error that reading it throws", () => {
  const rules = [number, { enum: ["a"] }, { const: "a" }, { pattern: "^a" }, { format: "email" }, { not: text }];
  const { problems } = validate({ prefixItems: rules }, Array(6).fill("hunter2"), "caller");
  expect(problems.split("; ")).toHaveLength(6);
  expect(problems).not.toContain("hunter2");
  const throwing = {
    get key() {
      throw new Error("hunter2");
    },
  };
  expect(validate({}, throwing, "caller")).toEqual(
    refused("key cannot be checked: reading it throws, or its schema is malformed"),
  );
});

test.each([
  [{ pattern: "(?P<name>a)" }, "b"],
  [{ patternProperties: { "(?P<name>a)": text }, additionalProperties: false }, { b: 1 }],
  [{ format: "constructor", "x-widget": 1 }, "b"],
  [{ $ref: "other.json#/a" }, 1],
  [{ properties: { a: { type: "object", required: true } } }, { a: {} }],
  [{ minimum: 0, exclusiveMinimum: true }, 0.5],
  [{ multipleOf: 0.01 }, 0.07],
])("a foreign schema refuses nothing that it should not: %j", (schema, value) => {
  expect(validate(schema, value, "model")).toEqual(accepted(value));
});

test.each([{ $ref: "#" }, { anyOf: [{ $ref: "#" }, { $ref: "#" }] }, { enum: 1 }, { allOf: [null] }])(
  "a malformed schema is a problem, not a throw: %j",
  (schema) => {
    expect(validate(schema, 1, "model").problems).toContain("its schema is malformed");
  },
);

test("a deep tree of tagged nodes is checked in good time", () => {
  const node = (kind) => closed({ child: { $ref: "#" }, kind: { const: kind } });
  const schema = { anyOf: [node("and"), node("or"), node("not"), number] };
  const tree = (leaf) => Array.from({ length: 100 }).reduce((child) => ({ child, kind: "not" }), leaf);
  expect(validate(schema, tree(1), "model").ok).toBe(true);
  expect(validate(schema, tree("one"), "model").ok).toBe(false);
});

test("formats take huge texts, good and bad", () => {
  const isValid = (format, value) => validate({ format }, value, "caller").ok;
  expect(isValid("uri", `data:text/plain,${"a%20".repeat(2_000_000)}`)).toBe(true);
  for (const format of ["email", "uri", "date", "date-time"]) {
    for (const start of ["", "a@", "a://", "2030-01-31T09:30:00."]) {
      for (const unit of ["1", "a.", "a-", "a@", "a:"]) {
        expect(isValid(format, `${start}${unit.repeat(200_000)} `)).toBe(false);
      }
    }
  }
});

test("each issue has its path and its message", () => {
  const schema = closed({ rows: { type: "array", items: closed({ "a.b": number }) } });
  expect(validate(schema, { rows: [{ "a.b": true }, {}] }, "caller").issues).toEqual([
    { path: ["rows", 0, "a.b"], message: "must be a number" },
    { path: ["rows", 1, "a.b"], message: "is required" },
  ]);
  expect(validate({ items: text }, Array(30).fill(1), "caller", 25).issues).toHaveLength(25);
});
