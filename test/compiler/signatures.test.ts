import { Ajv } from "ajv";
import addFormats from "ajv-formats";
import { expect, test } from "vitest";
import { validate } from "../../runtime/schema/validate.js";
import { createProject } from "../support/project.js";
import { agent, built, codes, fn, marked } from "./support.js";

const settingsOf = (signature: string, types = {}) =>
  built(agent({ signature, types })).project.agents.get("a")?.settings;
const inputSchema = (field: string) => JSON.parse(JSON.stringify(settingsOf(`${field} -> r`)?.input.properties?.x));

test.each([
  ["x", { type: "string" }],
  ["x 'it\\'s'", { type: "string", description: "it's" }],
  ['x:string(pattern "^\\d+\\\\d$" "digits")', { type: "string", pattern: "^\\d+\\d$", description: "digits" }],
  ['x:string(pattern "^a\\-b$")', { type: "string", pattern: "^a\\x2db$" }],
  ["x : number ( min -1.5 , max 1e3 )", { type: "number", minimum: -1.5, maximum: 1000 }],
  ["x:code(c++) 'A patch'", { type: "string", description: "A patch\nLanguage: c++" }],
  ['x:boolean(true "paid", false "open")', { type: "boolean", description: "true: paid\nfalse: open" }],
  ['x:class "a b | c,"("a b" "first")', { type: "string", enum: ["a b", "c"], description: "a b: first" }],
  [
    'x:string(max 9, minItems 1, item "a tag")[] "Tags"',
    { type: "array", items: { type: "string", maxLength: 9, description: "a tag" }, minItems: 1, description: "Tags" },
  ],
  ["x:object", {}],
])("%s", (field, schema) => {
  expect(inputSchema(field)).toEqual(schema);
});

test("flags of a signature reach the definition", () => {
  expect(settingsOf("doc:string(cache) -> r")).toMatchObject({ cache: ["doc"], textOutput: "r" });
  expect(settingsOf("a:image[], b:audio -> r, why?!, say:audio")).toMatchObject({
    media: ["a", "b"],
    internal: ["why"],
    output: { properties: { say: { type: "string" } } },
  });
  for (const output of ["r?", "r:string[]", "r:number", "r, s", "r!"])
    expect(settingsOf(`-> ${output}`)).not.toHaveProperty("textOutput");
});

test.each([
  ["__proto__ -> r", "__proto__"],
  ["größe -> r", "größe"],
  ["x?? -> r", "?"],
  ["x:string[](min 1) -> r", "("],
  ["x:string[][] -> r", "["],
  ["x:string(min -1) -> r", "-1"],
  ["x:string(max 1.5) -> r", "1.5"],
  ["x:number(max 1e999) -> r", "1e999"],
  ["x:string(minItems 1) -> r", "minItems"],
  ["x:json(minItems 2, maxItems 1)[] -> r", "2"],
  ["x:string(minLength 1) -> r", "minLength"],
  ["x:code(go, rust) -> r", "rust"],
  ["x:class 'a'(b 'no') -> r", "b"],
  ["x:class 'a'(a 'one', a 'two') -> r", "a"],
  ["x -> r -> s", "->"],
  ["x ->", "->"],
])("%s is refused at %s", (signature, token) => {
  expect(marked(agent({ signature }))).toEqual([`invalid-signature ${token}`]);
});

test("a function may have empty sides, and a context or a named type takes no top-level marks", () => {
  expect(codes(agent({ functions: [fn("f", { signature: "->" })] }))).toEqual([]);
  expect(marked(agent({ context: "a:image, b!, c:string(cache)", types: { T: "" } }))).toEqual([
    "invalid-signature image",
    "invalid-signature !",
    "invalid-signature cache",
    'invalid-value ""',
  ]);
});

test("a named type is written out at each use, from the file or from the project", () => {
  const { project } = built({
    ...agent({ signature: "a:Pair -> b:Level[]", types: { Pair: "left:Level, right:Level 'Other'" } }),
    "agents/one.types.yaml": { Level: "class 'low, high'" },
    "agents/two.types.yaml": { types: { Unused: "id" } },
  });
  const level = { type: "string", enum: ["low", "high"] };
  expect(project.agents.get("a")?.settings).toMatchObject({
    input: { properties: { a: { properties: { left: level, right: { ...level, description: "Other" } } } } },
    output: { properties: { b: { items: level } } },
  });
  expect(project.types.map(({ name }) => name)).toEqual(["Level", "Unused"]);
});

test("types that would blow up when written out are refused once", () => {
  const chain = (length: number, fields: (next: string) => string) =>
    Object.fromEntries(
      Array.from({ length: length + 1 }, (_, i) => [`T${i}`, i < length ? fields(`T${i + 1}`) : "leaf"]),
    );
  expect(codes(agent({ signature: "x:T0 -> r", types: chain(50, (next) => `a:${next}, b:${next}`) }))).toEqual([
    "limit-exceeded",
  ]);
  expect(new Set(codes(agent({ types: chain(5000, (next) => `a:${next}`) })))).toEqual(new Set(["limit-exceeded"]));
  expect(codes(agent({ signature: `${"x:object{".repeat(100_000)} -> r` }))).toEqual(["limit-exceeded"]);
});

/** A type, a value that fits it, and one that neither its TypeScript type nor its schema takes. */
const TYPES: [string, unknown, unknown][] = [
  ["string", "a", 1],
  ["code", "a", 1],
  ["url", "https://example.com/", 1],
  ["number", 1.5, "1"],
  ["integer", 1, "1"],
  ["boolean", true, "true"],
  ["date", "2026-01-31", 1],
  ["datetime", "2026-01-31T10:00:00Z", 1],
  ["dateRange", { start: "2026-01-01", end: "2026-01-31" }, { start: "2026-01-01" }],
  ["datetimeRange", { start: "2026-01-01T00:00:00Z", end: "2026-01-31T00:00:00Z" }, "today"],
  ["class", "b", "c"],
  ["object{ id:integer }", { id: 1 }, { id: 1, extra: 2 }],
  ["Named", { id: "a" }, {}],
  ["json", [null, { a: 1 }], undefined],
  ["image", { mimeType: "image/png", data: "AA==" }, { mimeType: "image/png" }],
  ["file", { mimeType: "text/plain", url: "https://example.com/" }, { url: "https://example.com/" }],
];

test("TypeScript, the schema and the validator agree on every type, in every position", () => {
  const ajv = addFormats.default(new Ajv({ strict: false }));
  const files: Record<string, object | string> = { "agents/all.types.yaml": { Named: "id" } };
  const checks: { name: string; side: "input" | "output"; value: object; fits: boolean }[] = [];
  for (const [type, good, bad] of TYPES) {
    for (const [list, mark, isNested] of ["", "[]"].flatMap((l) =>
      ["", "?"].flatMap((m) => [
        [l, m, false],
        [l, m, true],
      ]),
    )) {
      const isMedia = type === "image" || type === "file";
      if (isMedia && isNested) continue;
      const name = `t${Object.keys(files).length}`;
      const own = `x${mark}:${type}${list}${type === "class" ? ' "a, b"' : ""}`;
      const field = isNested ? `o:object{ ${own} }` : own;
      files[`agents/${name}.yaml`] = { name, signature: `${field} -> ${isMedia ? "r" : field}` };
      const wrap = (inner: object) => (isNested ? { o: inner } : inner);
      for (const side of isMedia ? (["input"] as const) : (["input", "output"] as const)) {
        checks.push({ name, side, value: wrap({ x: list ? [good] : good }), fits: true });
        checks.push({ name, side, value: wrap({}), fits: mark === "?" });
        if (bad !== undefined) checks.push({ name, side, value: wrap({ x: list ? [bad] : bad }), fits: false });
      }
    }
  }
  const { agents } = built(files).project;
  const lines = checks.map(({ name, side, value, fits }) => {
    const schema = agents.get(name)?.settings[side] ?? {};
    const label = JSON.stringify([schema, value]);
    expect(ajv.validate(schema, value), label).toBe(fits);
    expect(validate(schema, value, "caller").ok, label).toBe(fits);
    const type = `g.${name.toUpperCase()}${side === "input" ? "Input" : "Output"}`;
    return `${fits ? "" : "// @ts-expect-error\n"}void (${JSON.stringify(value)} satisfies ${type});`;
  });
  const project = createProject({
    ...files,
    "host.ts": `import type * as g from "./generated/index.js";\n${lines.join("\n")}`,
  });
  project.build();
  expect(project.tsc()).toBe("");
});

test("the uses of a long type count together, across the signatures of a file", () => {
  const types = { Long: `x "${"y".repeat(2 ** 19)}"`, Pair: "a:Long, b:Long" };
  const uses = (length: number) => Array.from({ length }, (_, i) => fn(`f${i}`, { signature: "x:Pair -> y" }));
  expect(codes(agent({ types, functions: uses(9) }))).toEqual([]);
  expect(codes(agent({ types, functions: uses(100) }))).toEqual(["limit-exceeded"]);
});

test.each([
  [String.raw`^[\w-.]+@[.-\d]{2,3}$`, ["a-b.c@1-", "a@.1"], ["a b@11", "a@/1", "a@1"]],
  [String.raw`^[\d--z]$`, ["1", "-", "z"], ["a"]],
  [String.raw`^{\d{2}}]$`, ["{12}]"], ["12", "{1}]"]],
  [String.raw`^\p{L}\-[\]\s-x]$`, ["é-]", "é--", "a-x"], ["1-x", "a-w"]],
])("the pattern %s, which the `u` flag refuses, keeps its plain meaning", (written, good, bad) => {
  const pattern = new RegExp(inputSchema(`x:string(pattern "${written}")`).pattern, "u");
  expect([...good, ...bad].filter((text) => pattern.test(text))).toEqual(good);
});

test.each(["(", "[z-a]", "a{,3}", String.raw`\Aa\z`])("the pattern %s is refused", (written) => {
  expect(codes(agent({ signature: `x:string(pattern "${written}") -> r` }))).toEqual(["invalid-signature"]);
});
