// The projects that limits.bench.mjs builds. Each case is a name, its files for a size, the size at its limit, and one far
// past it. A case with no stated limit has only the large size.
const MB = 2 ** 20;

export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const lines = (count, make) => times(count, make).join("\n");
const HEAD = "name: a\ndescription: A.\n";
const agent = (more, signature = "q -> r") => ({ "agents/a.yaml": `${HEAD}signature: '${signature}'\n${more}\n` });
const filesOf = (count, make) => Object.fromEntries(times(count, make));
const nested = (depth, open, middle, close) => open.repeat(depth) + middle + close.repeat(depth);
const words = (count) => "Some words. ".repeat(Math.ceil(count / 12)).slice(0, count);
const tool = (n) => `  - { name: f${n}, description: F., signature: 'x -> y' }`;
const flow = (steps) => agent(`steps:\n${steps}\n  - return: { r: q }`);
const expression = (text) => flow(`  - say: '{{${text}}}'`);
const skill = (name, description = "Rules.") => [
  `agents/s/${name}/SKILL.md`,
  `---\nname: ${name}\ndescription: ${description}\n---\nText.\n`,
];
const skills = (...files) => ({ ...agent("skills: [./s]"), ...Object.fromEntries(files) });
const chain = (link) => (count) =>
  filesOf(count, (n) => [
    `agents/a${n}.yaml`,
    `name: a${n}\ndescription: A.\nsignature: q -> r\n${n > 0 ? link(`a${n - 1}`) : ""}`,
  ]);
const evalOf = (file, text) => ({ ...agent(""), "agents/a.eval.yaml": `cases: ./${file}`, [`agents/${file}`]: text });

function withApi(file, text) {
  const settings = `apis:\n  x: { spec: ./${file}, baseURL: "http://127.0.0.1:1" }\n`;
  return { ...agent("functions:\n  - { api: x, only: [get0] }"), "agentc.yaml": settings, [file]: text };
}

/** An operation of about 250 bytes, which is JSON and so is YAML too. */
const operation = (n, schema = '{ "type": "string" }') =>
  `"/p${n}": { "get": { "operationId": "get${n}", "summary": "${words(60)}", "parameters": [{ "name": "id", "in": "query", "schema": ${schema} }], "responses": { "200": { "description": "Fine." } } } }`;
const upTo = (bytes, make) => times(Math.floor(bytes / (make(999_999).length + 2)), make);
const jsonSpec = (paths, more = "") =>
  `{ "openapi": "3.1.0", "info": { "title": "X", "version": "1" }, "paths": { ${paths.join(",\n")} }${more} }`;
const withLock = (tools) => ({
  ...agent("functions:\n  - mcp: x"),
  "agentc.yaml": "mcpServers:\n  x: { command: none }\n",
  "mcp.lock.json": `{ "format": 1, "servers": { "x": { "tools": [${tools.join(",\n")}] } } }`,
});
const deepSchema = (depth) => nested(depth, '{ "type": "object", "properties": { "a": ', "{}", " } }");

export const BUILDS = [
  ["Bytes in a file", (n) => agent(`systemPrompt: |\n${`  ${words(77)}\n`.repeat(n / 80 - 1)}`), 10 * MB, 200 * MB],
  [
    "Bytes in a prompt file",
    (n) => ({ ...agent("systemPrompt: { file: ./a.md }"), "agents/a.md": words(n) }),
    10 * MB,
    200 * MB,
  ],
  ["YAML tokens", (n) => agent(`x-list: [${"1,".repeat(n / 3 - 20)}]`), 3_000_000, 15_000_000],
  [
    "Characters from aliases",
    (n) => agent(`x-a: &a ${words(MB)}\nx-b: [${"*a,".repeat(n / MB - 1)}]`),
    10 * MB,
    90 * MB,
  ],
  [
    "Characters from vars",
    (n) => agent(`vars: { v: ${words(MB / 10)} }\nsystemPrompt: "${"{{vars.v}}".repeat((10 * n) / MB - 1)}"`),
    10 * MB,
    1000 * MB,
  ],
  [
    "Characters from named types",
    (n) => agent(`types: { T: 't "${words(MB / 10)}"' }`, `${times((10 * n) / MB - 1, (k) => `f${k}:T`)} -> r`),
    10 * MB,
    1000 * MB,
  ],
  [
    "Aliases",
    (n) => agent(lines(n / 50, (k) => `x-a${k}: &a${k} text\nx-b${k}: [${`*a${k} ,`.repeat(50)}]`)),
    10_000,
    200_000,
  ],
  ["Uses of an anchor", (n) => agent(`x-a: &a text\nx-b: [${"*a ,".repeat(n)}]`), 100, 9000],
  ["Levels of YAML", (n) => agent(`x-a: ${nested(n - 1, "[", "1", "]")}`), 64, 1_000_000],
  ["Levels of a type", (n) => agent("", `q:${nested(n - 1, "object{ a:", "string", " }")} -> r`), 64, 200_000],
  [
    "Levels of named types",
    (n) => agent(`types:\n${lines(n - 1, (k) => `  T${k}: 'a:${k ? `T${k - 1}` : "string"}'`)}`, `q:T${n - 2} -> r`),
    64,
    20_000,
  ],
  [
    "Levels of modules",
    (n) => ({
      ...agent("functions:\n  - module: m0"),
      ...filesOf(n, (k) => [
        `agents/m${k}.module.yaml`,
        `namespace: m${k}\nfunctions:\n${k < n - 1 ? `  - function: m${k + 1}.f0` : tool(0)}`,
      ]),
    }),
    64,
    3000,
  ],
  ["Fields in a signature", (n) => agent("", `${times(n - 1, (k) => `f${k}`)} -> r`), 20_000, 1_000_000],
  [
    "Members of a union",
    (n) => agent("", `q:${times(n / 2 - 1, (k) => `object{ kind:class "k${k}" }`).join(" | ")} -> r`),
    20_000,
    400_000,
  ],
  [
    "Recursive types",
    (n) => agent(`types:\n${lines(n, (k) => `  T${k}: 'next?:T${(k + 1) % n}'`)}`, "q:T0 -> r"),
    256,
    20_000,
  ],
  [
    "Files in a skill",
    (n) => skills(skill("k"), ...times(n - 1, (k) => [`agents/s/k/${k}.md`, "Text."])),
    2000,
    10_000,
  ],
  ["Bytes in a skill's file", (n) => skills(skill("k"), ["agents/s/k/a.md", words(n)]), 2 * MB, 200 * MB],
  [
    "Bytes in a skill",
    (n) => skills(skill("k"), ...times(n / MB, (k) => [`agents/s/k/${k}.md`, words(MB - 10)])),
    10 * MB,
    200 * MB,
  ],
  [
    "Characters in the list of skills",
    (n) => skills(...times(n / 1000, (k) => skill(`k${k}`, words(990)))),
    200_000,
    2_000_000,
  ],
  ["Characters in a name", (n) => ({ "agents/a.yaml": `name: ${"a".repeat(n)}\nsignature: q -> r` }), 128, 5_000_000],
  ["A chain of calls", chain((name) => `functions: [agent: ${name}]`), 256, 3000],
  ["A chain of `extends`", chain((name) => `extends: ${name}`), 256, 3000],
  ["Tools in a request", (n) => agent(`functionDiscovery: false\nfunctions:\n${lines(n - 4, tool)}`), 128, 10_000],
  ["Characters in an expression", (n) => expression(`[${"q,".repeat(n / 2 - 1)}]`), 10_000, 5_000_000],
  ["Passes of an `each` at once", (n) => flow(`  - { each: [q], concurrency: ${n}, do: [say: Hello.] }`), 256, 1e9],
  ["Levels of an expression", (n) => expression(`${"!".repeat(n - 1)}true`), 200, 3000],
  [
    "Levels of `{{#if}}`",
    (n) => agent(`systemPrompt: '${nested(n, '{{#if q != ""}}', "Text.", "{{/if}}")}'`),
    200,
    100_000,
  ],
  [
    "Levels of a value's type",
    (n) => flow(lines(n, (k) => `  - { id: v${k}, value: [${k ? `v${k - 1}` : "q"}] }`)),
    127,
    5000,
  ],
  [
    "Parts of a value's type",
    (n) => flow(lines(n, (k) => `  - { id: v${k}, value: '{ a: ${k ? `v${k - 1}, b: v${k - 1}` : "q"} }' }`)),
    19,
    100,
  ],
  ["Bytes in an OpenAPI document, as JSON", (n) => withApi("x.json", jsonSpec(upTo(n, operation))), 64 * MB, 200 * MB],
  [
    "Bytes in an OpenAPI document, as YAML",
    (n) => withApi("x.yaml", `# YAML\n${jsonSpec(upTo(n, operation))}`),
    6 * MB,
    60 * MB,
  ],
  [
    "Bytes in a data set, as CSV",
    (n) => evalOf("a.csv", `q,expected.r\n${upTo(n, (k) => `${k} ${words(400)},yes`).join("\n")}`),
    64 * MB,
    200 * MB,
  ],

  ["Rows in a data set", (n) => evalOf("a.csv", `q,expected.r\n${"a,b\n".repeat(n)}`), 200_000, 15_000_000],
  [
    "Functions of one agent",
    (n) => agent(`functions:\n${lines(n, (k) => tool(k).replace("{", `{ namespace: n${k % 500},`))}`),
    undefined,
    10_000,
  ],
  ["Labels of a class", (n) => agent("", `q:class "${times(n, (k) => `l${k}`)}" -> r`), undefined, 100_000],
  [
    "Labels that a step passes on",
    (n) => ({
      "agents/a.yaml": `${HEAD}signature: 'q:class "${times(n, (k) => `l${k}`)}" -> r:class "more, ${times(n, (k) => `l${k}`)}"'\nsteps: [return: { r: q }]`,
    }),
    undefined,
    10_000,
  ],
  [
    "Named types",
    (n) => ({ ...agent(""), "agents/a.types.yaml": lines(n, (k) => `T${k}: 'a, b'`) }),
    undefined,
    20_000,
  ],
  [
    "Steps of a flow",
    (n) => flow(lines(n, (k) => `  - { id: v${k}, value: ${k ? `v${k - 1}` : "q"} }`)),
    undefined,
    10_000,
  ],
  [
    "Branches of a flow",
    (n) => flow(lines(n, (k) => `  - { if: q == "${k}", then: [{ id: v${k}, value: q }, say: '{{v${k}}}'] }`)),
    undefined,
    5000,
  ],
  [
    "Nested loops",
    (n) => flow(`  - ${nested(n, "{ max: 2, else: [], loop: [break: q == '', ", "say: Hello.", "] }")}`),
    undefined,
    29,
  ],
  ["Placeholders in a prompt", (n) => agent(`systemPrompt: '${"{{q}} ".repeat(n)}'`), undefined, 200_000],
  ["Unknown keys", (n) => agent(lines(n, (k) => `key${k}: 1`)), undefined, 50_000],
  ["Unknown types on one line", (n) => agent("", `${times(n, (k) => `f${k}:Nope${k}`)} -> r`), undefined, 15_000],
  ["Broken lines", (n) => agent(lines(n, (k) => `x-${k}: "a" b`)), undefined, 100_000],
  [
    "Levels of aliases to aliases",
    (n) => agent(lines(n, (k) => `x-${k}: &a${k} [${k ? `*a${k - 1} ,`.repeat(9) : 1}]`)),
    undefined,
    50,
  ],
  [
    "Layers of agents that share children",
    (n) =>
      filesOf(2 * n, (k) => [
        `agents/a${k}.yaml`,
        `name: a${k}\ndescription: A.\nsignature: q -> r\n${k > 1 ? `functions: [agent: a${(k & ~1) - 1}, agent: a${(k & ~1) - 2}]` : ""}`,
      ]),
    undefined,
    100,
  ],
  ["Groups in a pattern", (n) => agent("", `q:string(pattern "${nested(n, "(", "a", ")")}") -> r`), undefined, 20_000],
  ["Levels of a default", (n) => agent("", `q?:json(default ${nested(n, "[", "1", "]")}) -> r`), undefined, 100_000],
  [
    "Tools of an MCP server",
    (n) => withLock(times(n, (k) => `{ "name": "t${k}", "inputSchema": ${deepSchema(1)} }`)),
    undefined,
    10_000,
  ],
  ["Levels of an MCP schema", (n) => withLock([`{ "name": "t", "inputSchema": ${deepSchema(n)} }`]), undefined, 50_000],
  ["Levels of an OpenAPI schema", (n) => withApi("x.json", jsonSpec([operation(0, deepSchema(n))])), undefined, 50_000],
  [
    "A chain of `$ref`s",
    (n) => {
      const schemas = times(
        n,
        (k) => `"S${k}": ${k < n - 1 ? `{ "allOf": [{ "$ref": "#/components/schemas/S${k + 1}" }] }` : "{}"}`,
      );
      return withApi(
        "x.json",
        jsonSpec(
          [operation(0, '{ "$ref": "#/components/schemas/S0" }')],
          `, "components": { "schemas": { ${schemas} } }`,
        ),
      );
    },
    undefined,
    50_000,
  ],
  [
    "Cases in a test file",
    (n) => ({
      ...agent(""),
      "agents/a.test.yaml": `cases:\n${lines(n, (k) => `  - { name: c${k}, input: { q: a }, replies: [b], expect: {} }`)}`,
    }),
    undefined,
    10_000,
  ],
  [
    "Levels in a data set's row",
    (n) => evalOf("a.jsonl", `{ "q": ${nested(n, "[", "1", "]")}, "expected.r": "b" }`),
    undefined,
    100_000,
  ],
];
