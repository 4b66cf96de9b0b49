import { describe, expect, test } from "vitest";
import { PROVIDER_NAMES } from "../../compiler/model/providers.js";
import { agent, built, compileFiles, fn, marked } from "./support.js";

const AGENT = "name: a\nsignature: q -> r\n";
const found = (files) => compileFiles(files).diagnostics;
const hints = (files) => found(files).map(({ hint }) => hint);

describe("a Markdown fence", () => {
  test.each([
    [`\`\`\`yaml\n${AGENT}\`\`\`\n`, 1],
    [`\`\`\`\n${AGENT}`, 1],
    [`Here is the agent:\n\n~~~yaml\n${AGENT}~~~\nIt answers questions.\n`, 3],
    [`Sure:\n\`\`\`yml\n${AGENT}\`\`\``, 2],
    [`\ufeff# a.yaml\r\n\`\`\`\`yaml\r\n${AGENT}\`\`\`\``, 2],
    [`${AGENT}\`\`\`\n`, 3],
  ])("is named in %j", (text, line) => {
    expect(found({ "agents/a.yaml": text })).toMatchObject([{ line, message: expect.stringContaining("code fence") }]);
  });

  test("inside a prompt is text, and is not blamed for another mistake", () => {
    const prompt = `${AGENT}systemPrompt: |\n  \`\`\`json\n  {}\n  \`\`\`\n`;
    expect(found({ "agents/a.yaml": prompt })).toEqual([]);
    expect(found({ "agents/a.yaml": `${prompt}\tmaxTurns: 1` })).toMatchObject([{ line: 7 }]);
    const unindented = `${AGENT}systemPrompt: |\n  Use:\n\`\`\`\n  {}\n\`\`\`\n`;
    expect(hints({ "agents/a.yaml": unindented })).toEqual([expect.stringContaining("indent it")]);
  });
});

describe("a key of another file, or of another tool", () => {
  test.each([
    ["version", "rename it to `x-version`"],
    ["tags", "rename it to `x-tags`"],
    ["models", "Presets are declared under `models` in agentc.yaml"],
    ["mcpServers", "belongs at the top level of agentc.yaml."],
    ["temperature", "belongs in a model preset, in agentc.yaml."],
    ["provider", "belongs in a model preset, in agentc.yaml."],
  ])("`%s` in an agent is not put down to indentation", (key, hint) => {
    const [only, ...rest] = hints(agent({ [key]: "x" }));
    expect(only).toContain(hint);
    expect(only).not.toMatch(/indentation|Did you mean/);
    expect(rest).toEqual([]);
  });

  test("in agentc.yaml, a module or `inputs`", () => {
    expect(hints({ ...agent(), "agentc.yaml": { version: 1, systemPrompt: "x" } })).toEqual([
      expect.stringContaining("`x-version`"),
      "`systemPrompt` belongs in an agent's own file.",
    ]);
    expect(hints({ ...agent(), "agentc.yaml": { package: { name: "p" }, version: "1.0.0" } })).toEqual([
      "`version` belongs in `package`. Check its indentation.",
    ]);
    const module = { namespace: "m", maxTurns: 1, functions: [fn("f")] };
    expect(hints({ ...agent(), "agents/m.module.yaml": module })).toEqual([
      "`maxTurns` belongs in an agent's own file.",
    ]);
    expect(hints(agent({ functions: [fn("f", { inputs: { url: "q" } })] }))).toEqual(["Choose from `x`."]);
  });
});

test.each([
  ["nim", "use `openai-compatible`"],
  ["ollama", "use `openai-compatible`"],
  ["grok", "Did you mean `xai`?"],
  ["gemini", "Did you mean `google`?"],
  ["bedrock", "Did you mean `amazon-bedrock`?"],
  ["@ai-sdk/openai", "Did you mean `openai`?"],
  ["antropic", "Did you mean `anthropic`?"],
])("`provider: %s` lists every provider, and says what to write", (provider, hint) => {
  const [only] = found({ ...agent(), "agentc.yaml": { models: { main: { provider, model: "m" } } } });
  expect(only.hint).toContain(hint);
  expect(PROVIDER_NAMES.filter((name) => only.message.includes(`\`${name}\``))).toEqual(PROVIDER_NAMES);
});

describe("a sign that does not separate labels", () => {
  const withClass = (labels: string) => agent({ signature: `q -> r:class "${labels}"` });

  test.each(["，", "、", "｜", "،", "﹐", "､"])("%s is an error where it is the only one", (sign) => {
    expect(marked(withClass(`高${sign}低`))).toEqual([`invalid-signature ${sign}`]);
    expect(found(withClass(`高${sign}低`))[0].message).toContain(`\`${sign}\` (U+`);
    expect(marked(agent({ types: { Level: `class "高${sign}低"` } }))).toEqual([`invalid-signature ${sign}`]);
  });

  test.each([
    ["高，中, 低", "，"],
    ["high; low", ";"],
    ["high / low", "/"],
  ])("in %j is a warning, since a label may hold it", (labels, sign) => {
    expect(marked(withClass(labels))).toEqual([`suspicious-text ${sign}`]);
    expect(built(withClass(labels)).project.agents.get("a").settings.output.properties.r.enum).toEqual(
      labels.split(", "),
    );
  });

  test.each(["under $1,000, more", "yes, please | no"])(
    "a comma that may be part of a label is a warning: %s",
    (labels) => {
      expect(marked(withClass(labels))).toEqual(["suspicious-text ,"]);
      const escaped = withClass(labels.replace(",", "\\,"));
      expect(found(escaped)).toEqual([]);
      expect(built(escaped).project.agents.get("a").settings.output.properties.r.enum).toEqual(
        labels.split(/ \| |(?<=0), /),
      );
    },
  );

  test("other labels pass, and the sign is named between fields and list items too", () => {
    expect(["高, 低", "200,404", "image/png", "a; b, c / d"].flatMap((labels) => found(withClass(labels)))).toEqual([]);
    expect(hints(agent({ signature: "a、b -> r" }))).toEqual([expect.stringContaining("U+3001")]);
    expect(hints({ "agents/a.yaml": `${AGENT}contextFields: [q，q]` })).toEqual([expect.stringContaining("U+FF0C")]);
  });
});

describe("of many misspelt names, each is reported, and only the first hundred are searched for", () => {
  const many = (make) => Array.from({ length: 300 }, (_, index) => make(index));
  const signature = `${many((index) => `field${index}`)} -> r`;
  const module = { "agents/m.module.yaml": { namespace: "m", functions: many((index) => fn(`field${index}`)) } };
  test.each(
    Object.entries({
      "prompt variables": agent({ signature, systemPrompt: many((index) => `{{feild${index}}}`).join(" ") }),
      contextFields: agent({ signature, contextFields: many((index) => `feild${index}`) }),
      inputs: agent({
        signature,
        functions: many((index) => fn(`f${index}`, { namespace: "n", inputs: { x: `feild${index}` } })),
      }),
      types: agent({
        signature: `${many((index) => `f${index}:Feild${index}`)} -> r`,
        types: Object.fromEntries(many((index) => [`Field${index}`, "x"])),
      }),
      only: { ...module, ...agent({ functions: [{ module: "m", only: many((index) => `feild${index}`) }] }) },
      "shared functions": { ...module, ...agent({ functions: many((index) => ({ function: `m.feild${index}` })) }) },
    }),
  )("%s", (_, files) => {
    const all = hints(files);
    expect(all).toHaveLength(300);
    expect(all[42]).toMatch(/^Did you mean `field42`\?/i);
    expect(all.filter(Boolean)).toHaveLength(100);
  });
});

test("a misspelt `tool` is one mistake, and not also a missing signature and description", () => {
  expect(hints(agent({ functions: [{ name: "weather", tol: "./tools.ts#weather" }] }))).toEqual([
    "Did you mean `tool`?",
  ]);
});

test("a prompt that is only a path is a warning", () => {
  expect(hints(agent({ systemPrompt: "./prompts/a.md" }))).toEqual(["Write `systemPrompt: { file: ./prompts/a.md }`."]);
});

test.each([
  ["agents/types.yaml", { types: { Risk: 'class "low, high"' } }, ".types.yaml"],
  ["agents/a.tests.yaml", { cases: [] }, ".test.yaml"],
  ["agents/a.evals.yaml", { cases: [], assert: [] }, ".eval.yaml"],
])("the misnamed file %s is told its ending", (path, content, ending) => {
  expect(hints({ ...agent(), [path]: content })).toEqual([expect.stringContaining(ending)]);
});

test.each(['"low" | "high"', '"low, high"', '"low", "high"'])("the named type %s is pointed to `class`", (Risk) => {
  expect(hints(agent({ types: { Risk } }))).toEqual([expect.stringContaining('`class "low, high"`')]);
});

test.each([
  ["integer(max 90)", 100, "`100`"],
  ['string(pattern "^[A-Z]+$")', { $text: "abc" }, "abc"],
])("a constant outside %s is named", (type, days, shown) => {
  const functions = [{ name: "f", description: "D.", signature: `days:${type} ->`, inputs: { days } }];
  const [{ message, hint }] = found(agent({ functions }));
  expect([message.split("rules out")[1], hint]).toEqual([
    expect.stringContaining(shown),
    expect.stringContaining("bounds"),
  ]);
});
