import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { SEVERITIES } from "../../compiler/diagnostics/codes.js";
import { compile, ParseCache } from "../../compiler/index.js";
import { sourceKind } from "../../compiler/model/paths.js";
import { parseFile } from "../../compiler/syntax/parse.js";
import { SCHEMAS } from "../../compiler/syntax/schemas/index.js";
import { agent, built, caseFiles, codes, compileFiles, fn, marked } from "./support.js";

const HEAD = "name: a\nsignature: 'q -> r'\n";
const yaml = (text: string | Uint8Array) => ({ "agents/a.yaml": text });
const each = (files: Record<string, string>, change: (text: string) => string) =>
  Object.fromEntries(Object.entries(files).map(([file, text]) => [file, Buffer.from(change(text))]));

const SAVINGS: Record<string, (text: string) => string> = {
  "a byte-order mark": (text) => `\ufeff${text}`,
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "lone CR": (text) => text.replaceAll("\n", "\r"),
  "mixed line ends": (text) => text.replace(/\n/g, (_, offset) => (offset % 2 ? "\r\n" : "\n")),
};

test.each(Object.entries(SAVINGS))("%s changes neither the output nor a position", (_, change) => {
  expect(built(each(caseFiles("tour"), change)).output).toEqual(built(caseFiles("tour")).output);
  for (const name of ["invalid-signature", "unknown-variable", "yaml-syntax"]) {
    expect(compileFiles(each(caseFiles(name), change)).diagnostics).toEqual(compileFiles(caseFiles(name)).diagnostics);
  }
});

test("comments, stray spaces, document markers, key order and file order do not change the output", () => {
  const files = caseFiles("tour");
  const reversed = (value: unknown): unknown =>
    Array.isArray(value) || typeof value !== "object" || !value
      ? Array.isArray(value)
        ? value.map(reversed)
        : value
      : Object.fromEntries(
          Object.entries(value)
            .reverse()
            .map(([key, item]) => [key, reversed(item)]),
        );
  const shuffled = Object.entries(files)
    .reverse()
    .map(([file, text]) => [file, file.endsWith(".yaml") ? reversed(parse(text)) : text]);
  expect(built(Object.fromEntries(shuffled)).output).toEqual(built(files).output);
  const untidy = "%YAML 1.1\n---\n# Note\nname :   a  \t\n\n\nsignature: q -> r  # why\n...\n---\n";
  expect(built(yaml(untidy)).output).toEqual(built(yaml(HEAD)).output);
});

test("words that YAML 1.1 would turn into booleans and dates stay text", () => {
  const { project } = built(yaml(`%YAML 1.1\n---\n${HEAD}description: no\nsystemPrompt: 2026-01-31\n`));
  expect(project.agents.get("a")?.settings).toMatchObject({ description: "no", systemPrompt: ["2026-01-31"] });
});

test.each([
  ["UTF-16", Buffer.from(`\ufeff${HEAD}`, "utf16le")],
  ["UTF-16 without a mark", Buffer.from(HEAD, "utf16le")],
  ["Windows-1252", Buffer.from(`${HEAD}description: café\n`, "latin1")],
])("%s is refused by name", (_, bytes) => {
  expect(codes(yaml(bytes))).toEqual(["invalid-encoding"]);
  expect(codes({ ...agent({ systemPrompt: { file: "p.md" } }), "agents/p.md": bytes })).toEqual(["invalid-encoding"]);
});

test.each([
  ["name:\u00a0a\nsignature: 'q -> r'\n", /U\+00A0/],
  [`${HEAD}agentIdentity:\n\u00a0\u00a0name: b\n`, /U\+00A0/],
  ["name\uff1aa\nsignature: 'q -> r'\n", /U\+FF1A/],
  ["name: a\nsignature: \u2018q -> r\u2019\n", /U\+2018/],
  ["name:a\nsignature: 'q -> r'\n", /space/],
  ["{ name: a, signature: q, s -> r }\n", /needs quotes/],
  [`${HEAD}agentIdentity: { name: \${X} }\n`, /needs quotes/],
  [`${HEAD}description: !important text\n`, /'!important text'/],
  [`${HEAD}description: "C:\\qa"\n`, /single quotes/],
  [`${HEAD}systemPrompt: {{q}} is the question\n`, /systemPrompt: '\{\{q\}\} is the question'/],
])("the hint for %j names the cause", (text, hint) => {
  expect(
    compileFiles(yaml(text))
      .diagnostics.map((found) => found.hint)
      .join("\n"),
  ).toMatch(hint);
});

test.each([
  [`${HEAD}agentIdentity:\n  name: b\n  functions:\n    - agent: b\n`],
  [`${HEAD}types:\n  T: id\n  functions:\n    - agent: b\n`],
  [`${HEAD}description: Helps.\n  functions:\n    - agent: b\n`],
  [`${HEAD}systemPrompt:\n  file: a.yaml\n  functions:\n    - agent: b\n`],
])("a list that is indented too far is told where it belongs: %j", (text) => {
  expect(compileFiles(yaml(text)).diagnostics).toMatchObject([
    {
      line: text.split("\n").indexOf("  functions:") + 1,
      column: 3,
      hint: expect.stringContaining("top level of an agent"),
    },
  ]);
});

test("an anchor with an override works alike in every section", () => {
  const merged = {
    "agentc.yaml": "x-m: &m { provider: openai, model: one }\nmodels:\n  main: { model: two, <<: *m }\n",
    "agents/b.yaml": "x-base: &base { name: x, description: B., signature: q -> r }\n<<: *base\nname: b\n",
    "agents/a.yaml": `${HEAD}x-t: &t { T: id, U: id }
types: { <<: *t, U: other }
x-c: &c { agent: b, mode: blocking }
persistentAgents: [{ <<: *c, mode: non-blocking }]
functions:
  - &g
    namespace: one
    functions:
      - &f { name: f, description: Does it., signature: x -> y }
      - { <<: [*f], name: g }
  - { <<: *g, namespace: two }
`,
  };
  const functions = [fn("f"), fn("g")];
  const plain = {
    "agentc.yaml": { models: { main: { provider: "openai", model: "two" } } },
    "agents/b.yaml": { name: "b", description: "B.", signature: "q -> r" },
    ...agent({
      types: { T: "id", U: "other" },
      persistentAgents: [{ agent: "b", mode: "non-blocking" }],
      functions: ["one", "two"].map((namespace) => ({ namespace, functions })),
    }),
  };
  expect(built(merged).output).toEqual(built(plain).output);
});

test("a mistake that an anchor repeats is reported once, where it is written", () => {
  const text = `${HEAD}functions:\n  - &f { name: f, description: D., signature: 'x:nope -> y', timeoutMs: soon }\n  - { <<: *f, name: g }\n`;
  expect(marked(yaml(text))).toEqual(["unknown-type nope", "invalid-value soon"]);
  expect(codes(yaml(`${HEAD}x-a: &a 1\n<<: *a\n`))).toEqual(["yaml-syntax"]);
});

test.each([
  ["plain", 'q "a 😀",\n    x:nope -> r'],
  ["single-quoted", "'q \"it''s\",\n    x:nope -> r'"],
  ["double-quoted", '"q \\"\\u00e9\\U0001F600\\x20\\t\\\\d\\",\\n\\\n    x:nope -> r"'],
  ["literal", "|2- # nope\n    q,\n\n    x:nope -> r"],
  ["folded", ">\n  q,\n  x:nope\n  -> r"],
  ["anchored", "&s !!str 'q, x:nope -> r'"],
])("a position points at the token inside a %s scalar", (_, scalar) => {
  const text = `name: a\nsignature: ${scalar}\n`;
  const before = text.slice(0, text.lastIndexOf("nope")).split("\n");
  expect(compileFiles(yaml(text)).diagnostics).toMatchObject([
    { code: "unknown-type", line: before.length, column: (before.at(-1)?.length ?? 0) + 1, excerpt: { length: 4 } },
  ]);
});

const nested = (depth: number) => `${HEAD}x-deep: ${"[".repeat(depth - 1)}1${"]".repeat(depth - 1)}\n`;
const doubling = (leaf: string) =>
  `${HEAD}x-0: &a0 ${leaf}\n${Array.from({ length: 60 }, (_, i) => `x-${i + 1}: &a${i + 1} [*a${i}, *a${i}]\n`).join("")}`;

test.each([
  ["a file of 10 MB and a byte", HEAD.padEnd(10 * 2 ** 20 + 1)],
  ["65 levels", nested(65)],
  ["millions of open brackets", `${HEAD}x-deep: ${"[".repeat(9_000_000)}`],
  ["a deep block", `${HEAD}x-deep:\n${"- ".repeat(100_000)}`],
  ["doubling aliases", doubling("ha")],
  ["doubling aliases of nothing", doubling("[]")],
  ["doubling merges", doubling("{}").replace(/\[(\*a\d+), \1\]/g, "{ <<: [$1, $1] }")],
  ["a long text, many times", `${HEAD}x-a: &a ${"x".repeat(2 ** 20)}\nx-b: [${"*a,".repeat(11)}]\n`],
  ["millions of items", `${HEAD}x-a: [${"1,".repeat(4_000_000)}]\n`],
  ["10,001 aliases", `${HEAD}x-a: [${"&a x, *a,".repeat(10_001)}]\n`],
  ["an alias inside its anchor", `${HEAD}x-a: &a [*a]\n`],
])("%s is past a limit", (_, text) => {
  expect(codes(yaml(text))).toEqual(["limit-exceeded"]);
});

test("input at the limits is accepted", () => {
  expect(codes(yaml(nested(64)))).toEqual([]);
  expect(codes(yaml(`${HEAD}#`.padEnd(10 * 2 ** 20, "x")))).toEqual([]);
});

test("the published schemas and the compiler give every fixture the same structural verdict", () => {
  const ajv = new Ajv({ strict: false });
  const verdicts = new Set<boolean>();
  const unreadable = ["invalid-encoding", "yaml-syntax", "limit-exceeded"];
  for (const name of ["tour", ...Object.keys(SEVERITIES)].filter((code) => !unreadable.includes(code))) {
    for (const [file, text] of Object.entries(caseFiles(name))) {
      const kind = file === "agentc.yaml" ? "config" : sourceKind(file);
      if (!kind || kind === "test") continue;
      const errors = parseFile(kind, file, text).diagnostics.filter(({ severity }) => severity === "error");
      const isSound = errors.length === 0 && name !== "mixed-functions";
      expect(ajv.validate(SCHEMAS[kind], parse(text)), `${name}/${file}`).toBe(isSound);
      verdicts.add(isSound);
    }
  }
  expect(verdicts.size).toBe(2);
});

test("every key of every schema has a description", () => {
  const visit = (value: unknown, path: string): string[] =>
    Object.entries(typeof value === "object" && value ? value : {}).flatMap(([key, item]) => [
      ...(path.endsWith("/properties") && item !== false && !item.description ? [`${path}/${key}`] : []),
      ...visit(item, `${path}/${key}`),
    ]);
  expect(visit(SCHEMAS, "")).toEqual([]);
});

test("a parse cache gives the same result as a fresh build, through an error and back", () => {
  const cache = new ParseCache();
  const files = caseFiles("tour");
  const writer = files["agents/team/writer.yaml"] ?? "";
  for (const text of [
    writer,
    writer.replace("Tone", "Tune").replace("name: checkTone", "name: x\n    nope: 1"),
    writer.replace("friendly", "curt"),
    writer,
  ]) {
    const edited = { ...files, "agents/team/writer.yaml": text };
    const [cached, fresh] = [compile(edited, { cache }), compile(edited)];
    expect([cached.files, cached.diagnostics]).toEqual([fresh.files, fresh.diagnostics]);
    expect(cached.dependencies).toContain("agents/team/writer.md");
  }
});

test("how a prompt file ends does not change the output, and an empty one is refused", () => {
  const withPrompt = (text: string) => ({ ...agent({ systemPrompt: { file: "p.md" } }), "agents/p.md": text });
  expect(built(withPrompt("Be brief.\n  \n\n")).output).toEqual(built(withPrompt("Be brief.")).output);
  expect(codes(withPrompt("\n"))).toEqual(["invalid-value"]);
});

test.each([
  ["a long number", `name: a\nsignature: 'q:number(min ${"1".repeat(1e6)}x) -> r'`, 1],
  ["a long rule", `${HEAD}${"-".repeat(1e6)}\nmodel: main`, 1],
  ["a long prompt", `${HEAD}systemPrompt: |\n${`  {{z}} ${"word ".repeat(20)}\n`.repeat(20_000)}`, 20_000],
])("the mistakes in %s are found without going over it again and again", (_, text, count) => {
  expect(codes(yaml(text))).toHaveLength(count);
});

test("each value that lacks quotes is reported, with its fix", () => {
  const fixes = (text: string) => compileFiles(yaml(text)).diagnostics.map(({ hint }) => hint?.split("\n")[1]);
  expect(
    fixes("name: a\nsignature: q: string -> r: string\ndescription: Note: brief\nsystemPrompt: {{q}} now\n"),
  ).toEqual(["signature: 'q: string -> r: string'", "description: 'Note: brief'", "systemPrompt: '{{q}} now'"]);
  expect(fixes(`${HEAD}systemPrompt:\n  {{q}} now\n`)).toEqual(["systemPrompt: '{{q}} now'"]);
  expect(fixes("name: a\nsignature: q #id -> r\n")).toEqual(["signature: 'q #id -> r'"]);
});
