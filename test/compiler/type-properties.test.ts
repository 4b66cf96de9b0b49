import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fits } from "../../compiler/analysis/types/assignability.js";
import { schemaChanges } from "../../compiler/reports/breaking/schema-changes.js";
import { inspectAgent } from "../../compiler/reports/inspection.js";
import { validate } from "../../runtime/schema/validate.js";
import { createProject } from "../support/project.js";
import { agent, built, compileFiles } from "./support.js";

const SCALE = Number(process.env.PROPERTY_SCALE ?? 1);
const seed = 20_300_201;

/** A type's text, and values of it. */
interface Sample {
  text: string;
  values: fc.Arbitrary<unknown>;
}

const oneOf = fc.constantFrom;
const record = (fields, requiredKeys = Object.keys(fields)) =>
  fc.record(fields, { requiredKeys, noNullPrototype: true });
const mapOf = (keys, values) => fc.dictionary(keys, values, { maxKeys: 2, noNullPrototype: true });
const [text, number] = [oneOf("", "a", "c"), oneOf(0, 1, 2.5)];

const TYPES = {
  Mail: 'kind:class "mail", a:string',
  Call: 'kind:class "call", b?:number(default 1)',
  Action: "Mail | Call",
  Part: "a:string, parts?:Part(default [])[]",
  Tree: "map<string, Tree | number>",
  Expr: "number | Sum",
  Sum: "a:Expr, b:Expr | null",
  Both: "...Mail, c:Part | null",
};
const named = fc.letrec((tie) => ({
  Mail: record({ kind: oneOf("mail"), a: text }),
  Call: record({ kind: oneOf("call"), b: number }, ["kind"]),
  Action: fc.oneof(tie("Mail"), tie("Call")),
  Part: record(
    { a: text, parts: fc.oneof({ maxDepth: 5 }, fc.constant([]), fc.array(tie("Part"), { maxLength: 2 })) },
    ["a"],
  ),
  Tree: mapOf(oneOf("a", "z"), fc.oneof({ maxDepth: 5 }, number, tie("Tree"))),
  Expr: fc.oneof({ maxDepth: 5 }, number, tie("Sum")),
  Sum: record({ a: tie("Expr"), b: fc.option(tie("Expr")) }),
  Both: record({ kind: oneOf("mail"), a: text, c: fc.option(tie("Part")) }),
}));

const { type: anyType } = fc.letrec<{ type: Sample }>((tie) => {
  const field = (name: string) =>
    fc.tuple(tie("type"), oneOf("", "?", "default"), fc.nat()).map(([{ text, values }, mark, seed]) => {
      const [fallback] = fc.sample(values, { seed, numRuns: 1 });
      const written = mark === "default" ? `?:(${text})(default ${JSON.stringify(fallback)})` : `${mark}:${text}`;
      return { name, text: name + written, values, isRequired: mark === "" };
    });
  return {
    type: fc.oneof(
      { maxDepth: 3, depthSize: "large" },
      oneOf<Sample>(
        { text: "string", values: text },
        { text: "number", values: number },
        { text: "boolean", values: fc.boolean() },
        { text: "null", values: oneOf(null) },
        { text: 'class "a, b"', values: oneOf("a", "b") },
        ...Object.entries(named).map(([name, values]) => ({ text: name, values })),
      ),
      tie("type").map(({ text, values }) => ({ text: `(${text})[]`, values: fc.array(values, { maxLength: 2 }) })),
      fc
        .tuple(tie("type"), tie("type"))
        .map(([a, b]) => ({ text: `${a.text} | ${b.text}`, values: fc.oneof(a.values, b.values) })),
      fc.tuple(tie("type"), fc.boolean()).map(([{ text, values }, isClass]) => ({
        text: `map<${isClass ? 'class "a, b"' : "string"}, ${text}>`,
        values: mapOf(isClass ? oneOf("a", "b") : oneOf("a", "z"), values),
      })),
      fc.tuple(field("a"), field("b")).map((fields) => ({
        text: `object{ ${fields.map(({ text }) => text).join(", ")} }`,
        values: record(
          Object.fromEntries(fields.map(({ name, values }) => [name, values])),
          fields.filter(({ isRequired }) => isRequired).map(({ name }) => name),
        ),
      })),
    ),
  };
});

const samples = fc.sample(anyType, { seed, numRuns: 80 * SCALE });
const files = {
  "agents/all.types.yaml": TYPES,
  ...Object.fromEntries(
    samples.map(({ text }, i) => [`agents/t${i}.yaml`, { name: `t${i}`, signature: `x:${text} -> x:${text}` }]),
  ),
};
const { agents } = built(files).project;
const ajv = addFormats(new Ajv({ strict: false }));
const cases = samples.map(({ text, values }, index) => {
  const { settings } = agents.get(`t${index}`);
  const sampled = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: seed + index, numRuns }).map((x) => ({ x }));
  const others = anyType.chain((other) => other.values);
  return {
    text,
    index,
    schema: settings.input,
    accepts: ajv.compile(settings.input),
    own: sampled(values, 6),
    others: sampled(others, 12),
  };
});

/** Where the validator is kinder than JSON Schema on purpose: it reads `null` as absent in an optional field. */
const hasNullField = (value: unknown) => /[^x]":null/.test(JSON.stringify(value));

test("Ajv and the validator agree, and filling in defaults keeps a value valid", () => {
  const verdicts = { true: 0, false: 0 };
  for (const { text, schema, accepts, own, others } of cases) {
    for (const value of own) expect(accepts(value), text).toBe(true);
    for (const value of [...own, ...others]) {
      const label = `${text} ${JSON.stringify(value)}`;
      const checked = validate(schema, value, "caller");
      if (accepts(value) || !hasNullField(value)) expect(checked.ok, label).toBe(accepts(value));
      verdicts[checked.ok]++;
      for (const source of ["caller", "model", "handler"] as const) {
        const result = validate(schema, value, source);
        expect(result.ok ? accepts(result.value) : !accepts(value), label).toBe(true);
        // Nothing is corrected in a value that is right as it is.
        if (accepts(value)) expect(result, label).toEqual(checked);
      }
    }
  }
  expect(Math.min(verdicts.true, verdicts.false)).toBeGreaterThan(400);
});

test("TypeScript takes the values that the schema takes, and reads what the validator gives", () => {
  const lines = cases.flatMap(({ index, schema, accepts, own, others }) =>
    [...own, ...others].flatMap((value) => {
      const given = `void (${JSON.stringify(value)} satisfies g.T${index}Input);`;
      if (accepts(value))
        return [
          given,
          `void (${JSON.stringify(validate(schema, value, "caller").value)} satisfies g.T${index}Output);`,
        ];
      // TypeScript lets an object have more fields than its type names, wherever it does not check a literal for them.
      const open = JSON.parse(JSON.stringify(schema), (key, part) =>
        part === false && key === "additionalProperties" ? true : key === "propertyNames" ? undefined : part,
      );
      const hasOnlyExtras =
        ajv.validate(open, value) ||
        (JSON.stringify(schema).includes("anyOf") && JSON.stringify(schema).includes("propertyNames"));
      return hasOnlyExtras ? [] : `// @ts-expect-error\n${given}`;
    }),
  );
  expect(lines.filter((line) => line.startsWith("//")).length).toBeGreaterThan(400);
  const project = createProject({
    ...files,
    "host.ts": `import type * as g from "./generated/index.js";\n${lines.join("\n")}`,
  });
  project.build();
  expect(project.tsc()).toBe("");
});

test("what a model sees has no reference, and allows every valid value", () => {
  for (const { text, index, own } of cases) {
    const { inputSchema } = inspectAgent(agents.get(`t${index}`)).tools.at(-1);
    expect(JSON.stringify(inputSchema), text).not.toMatch(/\$ref|\$defs/);
    for (const value of own) expect(ajv.validate(inputSchema, value), text).toBe(true);
  }
});

test("a type that fits another, or that `breaking` finds no wider, has no value that the other refuses", () => {
  let fitting = 0;
  for (const from of cases.slice(0, 200)) {
    const values = from.own.map((value) => validate(from.schema, value, "caller").value);
    for (const to of cases.slice(0, 200)) {
      const label = `${from.text} into ${to.text}`;
      if (!schemaChanges(from.schema, to.schema).some(({ narrows }) => narrows))
        for (const value of values) expect(to.accepts(value), label).toBe(true);
      if (!fits(from.schema, to.schema)) continue;
      fitting += Number(from.text !== to.text);
      for (const value of values) expect(to.accepts(value), label).toBe(true);
    }
  }
  expect(fitting).toBeGreaterThan(30);
});

test("any text gives a type or a diagnostic", () => {
  const piece = oneOf(
    ...`T U ... | ( ) [] [ ] < > { } , : ? a b map object string null class "a" default 1 image minItems`.split(" "),
  );
  const written = fc.oneof(
    fc.array(piece, { maxLength: 9 }).map((pieces) => pieces.join(" ")),
    oneOf(
      "T",
      "U",
      "(T)",
      "T | U",
      "...T",
      "...U, a",
      "a:T",
      "a?:U(default {})",
      "U[]",
      "map<T, U>",
      "a:object{ ...U }",
    ),
    anyType.map(({ text }) => text.replace(/Part|Mail/, "T").replace(/Expr|Call/, "U")),
  );
  fc.assert(
    fc.property(written, written, written, (T, U, x) => {
      const { project, diagnostics } = compileFiles(agent({ signature: `x:${x} -> y:T`, types: { ...TYPES, T, U } }));
      expect(project !== undefined).toBe(!diagnostics.some(({ severity }) => severity === "error"));
    }),
    { seed, numRuns: 500 * SCALE },
  );
});
