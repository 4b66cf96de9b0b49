import { expect, test } from "vitest";
import { renderDiagnostics } from "../../compiler/index.js";
import { inspectAgent } from "../../compiler/reports/inspection.js";
import type { Files } from "../support/project.js";
import { agent, built, codes, compileFiles, fn, marked, typeScriptOf } from "./support.js";

const child = (keys: object = {}, name = "b") => ({
  [`agents/${name}.yaml`]: { name, description: "Helps.", signature: "q -> r", ...keys },
});
const email = {
  "agents/email.module.yaml": {
    namespace: "email",
    title: "Email",
    functions: [fn("send", { approval: "required" }), fn("read")],
  },
};

function root(files: Files) {
  const found = built(files).project.agents.get("a");
  if (!found) throw new Error("There is no agent a.");
  return found;
}
const wireNames = (files: Files) => inspectAgent(root(files)).functions.map((entry) => entry.wireName);
const many = (count: number, keys: object = {}) => Array.from({ length: count }, (_, i) => fn(`f${i}`, keys));

test("a shared function keeps its module's namespace and approval unless the entry or its group says otherwise", () => {
  const flat = root({
    ...email,
    ...agent({
      functions: [{ function: "email.send" }, { function: "email.read", namespace: "inbox", approval: "conditional" }],
    }),
  });
  expect(flat.functions).toMatchObject([
    { namespace: "email", name: "send", approval: "required" },
    { namespace: "inbox", name: "read", approval: "conditional", target: { declared: { module: "email" } } },
  ]);
  expect(flat.settings.groups).toEqual([{ namespace: "email", title: "Email" }]);
  const grouped = agent({
    functions: [
      { namespace: "my-out", functions: [{ function: "email.send" }] },
      { module: "email", only: ["read"] },
    ],
  });
  expect(wireNames({ ...email, ...grouped })).toEqual(["my_out__send", "email__read"]);
  expect(codes({ ...email, ...agent({ functions: [{ module: "email", only: ["send"] }, fn("f")] }) })).toEqual([
    "mixed-functions",
  ]);
});

test("shared functions stand beside modules, but not beside groups or under a namespace of their own", () => {
  const list = (...functions) => ({ ...email, ...agent({ functions }) });
  const [send, read] = [{ function: "email.send" }, { module: "email", only: ["read"] }];
  expect(wireNames(list(send, read))).toEqual(["email__send", "email__read"]);
  expect(wireNames(list(read, send))).toEqual(["email__read", "email__send"]);
  expect(codes(list(send, { module: "email" }))).toEqual(["name-collision"]);
  expect(codes(list({ ...send, namespace: "out" }, read))).toEqual(["mixed-functions"]);
  expect(codes(list(send, read, { namespace: "kb", functions: [fn("f")] }))).toEqual(["mixed-functions"]);
});

test("a module holds any entry, and its `inputs` are checked in each agent that uses it", () => {
  const module = {
    "agents/m.module.yaml": {
      namespace: "m",
      functions: [{ agent: "b", inputs: { q: "context.who" } }, { runtime: "javascript" }],
    },
  };
  const user = (context: string) => ({ ...module, ...child(), ...agent({ context, functions: [{ module: "m" }] }) });
  expect(wireNames(user("who"))).toEqual(["m__b", "runJavaScript"]);
  expect(codes(user("who:number"))).toEqual(["type-mismatch"]);
  expect(codes(user("other"))).toEqual(["unknown-variable"]);
  expect(codes({ ...agent(), "agents/m.module.yaml": { namespace: "m", functions: [{ function: "m.f" }] } })).toEqual([
    "invalid-value",
  ]);
});

test("a child is offered under its identity, and the parent's namespace wins", () => {
  const b = child({ agentIdentity: { name: "helper", namespace: "team", description: "As a tool." } });
  expect(
    root({ ...b, ...agent({ functions: [{ agent: "b" }, { agent: "b", namespace: "own" }] }) }).functions,
  ).toMatchObject([
    { namespace: "team", name: "helper", description: "As a tool." },
    { namespace: "own", name: "helper" },
  ]);
});

test("`forwardTools` takes a bare name only where it is unambiguous", () => {
  const b = child({
    functions: [fn("f", { namespace: "x" }), fn("f", { namespace: "y" }), fn("g", { namespace: "x" })],
  });
  const forwarding = (forwardTools: unknown) => ({ ...b, ...agent({ functions: [{ agent: "b", forwardTools }] }) });
  expect(root(forwarding(["g", "y.f"])).functions[0]?.forwardTools).toEqual(["x.g", "y.f"]);
  expect(root(forwarding(true)).functions[0]?.forwardTools).toBe(true);
  expect(codes(forwarding(["f"]))).toEqual(["unknown-function"]);
});

test.each([
  ["integer", "number", true],
  ["number", "integer", false],
  ["class 'a'", "string", true],
  ["class 'a'", "class 'a, b'", true],
  ["class 'a, c'", "class 'a, b'", false],
  ["date", "string", true],
  ["string", "date", false],
  ["date", "datetime", false],
  ["string", "string(min 2)", true],
  ["number(max 1)", "number(min 2)", false],
  ["string[]", "json", true],
  ["json", "string", false],
  ["string", "string[]", false],
  ["object{ a }", "object{ a, b? }", true],
  ["object{ a? }", "object{ a }", false],
  ["object{ a, b }", "object{ a }", false],
  ["image", "image", true],
  ["image", "string", false],
])("`inputs` passing %s as %s: %s", (from, to, fits) => {
  const files = {
    ...child({ signature: `x:${to} -> r` }),
    ...agent({ signature: `v:${from} -> r`, persistentAgents: [{ agent: "b", inputs: { x: "v" } }] }),
  };
  expect(codes(files)).toEqual(fits ? [] : ["type-mismatch"]);
});

test("the root's context is that of its whole tree, with the narrower of two types", () => {
  const files = {
    ...agent({ context: "plan?, own", functions: [{ agent: "b" }] }),
    ...child({ persistentAgents: [{ agent: "c" }] }),
    ...child({ context: "plan:class 'free, pro', deep?:integer" }, "c"),
  };
  expect(root(files).settings.context).toMatchObject({
    properties: { plan: { enum: ["free", "pro"] }, own: {}, deep: { type: "integer" } },
    required: ["plan", "own"],
  });
  expect(root(files).descendants).toEqual(["b", "c"]);
});

test("a wire name of 64 characters builds, and one of 65 does not", () => {
  const named = (length: number) => agent({ functions: [fn("f".repeat(length - 4), { namespace: "kb" })] });
  expect([codes(named(64)), codes(named(65))]).toEqual([[], ["invalid-name"]]);
});

test("a reserved name is free inside a namespace, and there is one sandbox", () => {
  expect(wireNames(agent({ functions: [fn("discover", { namespace: "kb" })] }))).toEqual(["kb__discover"]);
  expect(codes(agent({ functions: [{ runtime: "javascript" }, { runtime: "javascript" }] }))).toEqual([
    "name-collision",
  ]);
  expect(codes(agent({ functions: [fn("__finish__")] }))).toEqual(["reserved-name"]);
});

test.each([
  [{ functions: many(5, { namespace: "n" }) }, false, /within 10,000/],
  [{ functions: many(80, { namespace: "n" }) }, true, /characters of tool docs, above 10,000/],
  [{ functions: many(80) }, false, /no function is in a namespace/],
  [{ functions: many(80, { namespace: "n" }), functionDiscovery: false }, false, /functionDiscovery is false/],
  [{ functions: many(80, { namespace: "n" }), autoUpgrade: false }, false, /autoUpgrade is false/],
  [
    { functions: many(1, { namespace: "n" }), autoUpgrade: false, functionDiscovery: true },
    true,
    /functionDiscovery is true/,
  ],
  [{ functions: many(1, { namespace: "n" }), autoUpgrade: { functionDocChars: 10 } }, true, /above 10$/],
  [{ functions: many(125, { namespace: "n" }), autoUpgrade: { functionDocChars: 1e9 } }, true, /129 tools, above 128/],
])("discovery, case %#", (keys, enabled, reason) => {
  expect(inspectAgent(root(agent(keys))).discovery).toEqual({ enabled, reason: expect.stringMatching(reason) });
});

test("built-in tools count towards the 128, whatever discovery can hide", () => {
  expect(codes(agent({ functions: many(124) }))).toEqual([]);
  expect(codes(agent({ functions: many(125), clarification: false }))).toEqual([]);
  expect(codes(agent({ functions: many(125) }))).toEqual(["too-many-tools"]);
  expect(codes({ ...child(), ...agent({ functions: many(119), persistentAgents: [{ agent: "b" }] }) })).toEqual([
    "too-many-tools",
  ]);
  expect(codes(agent({ functions: [{ namespace: "n", alwaysInclude: true, functions: many(128) }] }))).toEqual([
    "too-many-tools",
  ]);
});

test("`autoUpgrade` and `contextFields` decide what stays out of the prompt", () => {
  expect(root(agent({ autoUpgrade: false })).settings.inputChars).toBe(false);
  expect(root(agent({ autoUpgrade: { inputChars: 50 }, contextFields: ["q"] })).settings).toMatchObject({
    inputChars: 50,
    contextFields: ["q"],
  });
  expect(codes(agent({ contextFields: ["nope"] }))).toEqual(["unknown-variable"]);
  expect(codes(agent({ signature: "p:image -> r", contextFields: ["p"] }))).toEqual(["type-mismatch"]);
  expect(codes(agent({ signature: "p:image -> r", systemPrompt: "{{p}}" }))).toEqual(["type-mismatch"]);
});

test("one run reports independent mistakes, and none of their echoes", () => {
  const files = {
    "agentc.yaml": { models: { fast: 3 } },
    "agents/broken.yaml": "name: broken\nsignature: a: b -> c\n",
    "agents/broken.module.yaml": "namespace: lost\nfunctions: [\n",
    "agents/broken.types.yaml": "Lost: 'id\n",
    ...child({
      signature: "x:nope -> r",
      description: undefined,
      descriptoin: "Helps.",
      functions: [{ nmae: "f", description: "D.", signature: "->" }],
    }),
    ...agent({
      signature: "q:Lost -> r",
      model: "fast",
      maxTurns: "many",
      systemPrompt: "{{q}} {{z}}",
      functions: [
        { agent: "broken", inputs: { a: "q" } },
        { agent: "b", inputs: { x: "q" }, forwardTools: ["f"] },
        { function: "lost.f" },
        { agent: "gone" },
      ],
    }),
  };
  expect(compileFiles(files).diagnostics.map(({ file, code }) => `${file} ${code}`)).toEqual([
    "agentc.yaml invalid-value",
    "agents/a.yaml invalid-value",
    "agents/a.yaml unknown-variable",
    "agents/a.yaml unknown-agent",
    "agents/b.yaml unknown-type",
    "agents/b.yaml unknown-key",
    "agents/b.yaml unknown-key",
    "agents/broken.module.yaml yaml-syntax",
    "agents/broken.types.yaml yaml-syntax",
    "agents/broken.yaml yaml-syntax",
  ]);
});

test("an agent may be reached twice, but not from itself, nor through an endless chain", () => {
  const uses = (...names: string[]) => ({ functions: names.map((name) => ({ agent: name })) });
  expect(codes({ ...agent(uses("b", "c")), ...child(uses("c")), ...child({}, "c") })).toEqual([]);
  expect(codes(agent({ description: "A.", ...uses("a") }))).toEqual(["agent-cycle"]);
  const chain = (length: number) =>
    Object.assign({}, ...Array.from({ length }, (_, i) => child(i + 1 < length ? uses(`n${i + 1}`) : {}, `n${i}`)));
  expect([codes(chain(256)), codes(chain(257)), codes(chain(3000))]).toEqual([
    [],
    ["limit-exceeded"],
    ["limit-exceeded"],
  ]);
});

const SECRET = "abcdefghijklmnop1234";

test.each([
  { models: { main: { provider: "openai", model: "m", apiKey: SECRET } } },
  { models: { main: { provider: "openai", model: "m", apiKey: `\${KEY:-${SECRET}}` } } },
  { models: { main: { provider: "openai", model: "m", headers: { "X-Api-Key": SECRET } } } },
  { mcpServers: { s: { command: "x", env: { GITHUB_TOKEN: SECRET } } } },
  { mcpServers: { s: { command: "x", env: { ANY: `sk-${SECRET}` } } } },
  { mcpServers: { s: { command: "x", args: [`--api-key=${SECRET}`] } } },
  { mcpServers: { s: { command: "x", args: ["--token", SECRET] } } },
  { mcpServers: { s: { command: "x", args: [`postgres://me:${SECRET}@db/x`] } } },
  { mcpServers: { s: { url: `https://crm.example/?key=${SECRET}` } } },
])("a literal secret is refused and not printed: %j", (config) => {
  for (const text of [JSON.stringify(config), JSON.stringify(config, null, 2)]) {
    const { diagnostics } = compileFiles({ "agentc.yaml": text, ...agent() });
    expect(diagnostics.map(({ code }) => code)).toEqual(["literal-secret"]);
    expect(renderDiagnostics(diagnostics) + JSON.stringify(diagnostics)).not.toContain(SECRET);
  }
});

test("references and harmless settings are not taken for secrets", () => {
  const mcpServers = {
    one: {
      command: "x",
      args: ["--token", "${T}", "--token=${T}", "postgres://me:${P}@db/x"],
      env: { MAX_TOKENS: "9", TOKEN_FILE: "t", TOKEN: "${T:-dev}" },
    },
    two: { url: "https://crm.example/?key=${K}&x=1", headers: { Authorization: "Bearer ${T}" } },
  };
  expect(codes({ "agentc.yaml": { mcpServers }, ...agent() })).toEqual([]);
  expect(codes({ "agentc.yaml": { mcpServers: { s: { url: "${ URL }" } } }, ...agent() })).toEqual(["invalid-value"]);
});

test.each([
  [{ out: "." }, "invalid-value"],
  [{ out: "agents" }, "invalid-value"],
  [{ out: "../elsewhere" }, "invalid-value"],
  [{ agents: "/etc" }, "invalid-value"],
  [{ agents: "nowhere" }, "missing-file"],
  [{ package: { name: "Not A Name" } }, "invalid-name"],
  [{ models: { local: { provider: "openai-compatible", model: "m" } } }, "missing-key"],
])("the configuration %j is refused", (config, code) => {
  expect(codes({ "agentc.yaml": config, ...agent() })).toEqual([code]);
});

test("only sources are read: not tests, hidden files, packages or the output", () => {
  const junk = Object.fromEntries(
    ["a.test.yaml", ".draft.yaml", "node_modules/x/y.yaml", "out/z.yaml"].map((file) => [file, "["]),
  );
  const output = typeScriptOf({
    ...junk,
    "agentc.yaml": { agents: ".", out: "./out/" },
    "deep/er/a.YML": { name: "a", signature: "q -> r" },
  });
  expect(Object.keys(output)).toEqual(["out/agents/a.ts", "out/index.ts"]);
  expect(marked(agent({ systemPrompt: { file: "../../secret.md" } }))).toEqual(['missing-file "../../secret.md"']);
});

test("modules may pass a function on, but not in a circle, nor without end", () => {
  const chain = (length: number, last: object) => ({
    ...agent(),
    ...Object.fromEntries(
      Array.from({ length }, (_, i) => [
        `agents/m${i}.module.yaml`,
        { namespace: `m${i}`, functions: [i + 1 < length ? { function: `m${i + 1}.f` } : last] },
      ]),
    ),
  });
  expect(codes(chain(64, fn("f")))).toEqual([]);
  expect(codes(chain(3, { function: "m0.f" }))).toEqual(["invalid-value"]);
  expect(new Set(codes(chain(3000, fn("f"))))).toEqual(new Set(["limit-exceeded"]));
});

test.each<[string, Files, string[]]>([
  ["a variable as a folder", { "agentc.yaml": "out: ${OUT}" }, ["invalid-value ${OUT}"]],
  ["a version that npm refuses", { "agentc.yaml": "package: { name: p, version: one }" }, ["invalid-value one"]],
  [
    "addresses without a scheme",
    {
      "agentc.yaml":
        "models: { m: { provider: openai, model: x, baseURL: localhost:80 } }\nmcpServers: { s: { url: $URL } }",
    },
    ["invalid-value localhost:80", "invalid-value $URL"],
  ],
  [
    "a declaration file as a handler",
    { ...agent({ functions: [fn("f", { handler: "./h.d.ts#f" })] }), "agents/h.d.ts": "export const f: () => {};" },
    ['invalid-value "./h.d.ts#f"'],
  ],
  ["a named type meant as an alias", { "agents/x.types.yaml": "Price: number" }, ["suspicious-text number"]],
  ["a module without its suffix", { "agents/m.yaml": "namespace: m\nfunctions: []" }, ["unknown-key namespace"]],
  [
    "a module's bad namespace",
    { "agents/m.module.yaml": { namespace: "a b", functions: [fn("f")] } },
    ['invalid-name "a b"'],
  ],
])("%s is reported, once", (_, files, expected) => {
  expect(marked({ ...agent(), ...files })).toEqual(expected);
});
