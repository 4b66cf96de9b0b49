import fs from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import * as snippets from "../../compiler/emit/editor-snippets.js";
import { CONFIG_FILE, sourceKind } from "../../compiler/model/paths.js";
import { parseFile } from "../../compiler/syntax/parse.js";
import { schemaAssociations } from "../../compiler/tools/project/scaffold.js";
import { agent, built, CASES, compileFiles, filesIn } from "../compiler/support.js";
import { accepted, startLanguageServer } from "../support/language-server.js";
import { checkout, createProject } from "../support/project.js";

const tool = (name: string) => ({ name, description: `Does ${name}.`, inputSchema: { type: "object" } });

const FILES = {
  "agentc.yaml": {
    models: { local: { provider: "openai-compatible", model: "qwen3", baseURL: "http://127.0.0.1:1/v1" } },
    mcpServers: { files: { command: "node" }, unsynced: { command: "node" } },
    apis: { shop: { spec: "shop.json" } },
  },
  "shop.json": { openapi: "3.1.0", paths: {} },
  "mcp.lock.json": { format: 1, servers: { files: { tools: [tool("write_file"), tool("read_file")] } } },
  "agents/writer.yaml": { name: "writer", description: "Writes a friendly reply.\nAt length.", signature: "q -> r" },
  "agents/critic.yaml": { name: "critic", description: "Finds [faults](x).", signature: "q -> r" },
  "agents/email.module.yaml": {
    namespace: "email",
    title: "Email",
    functions: [{ name: "send", description: "Sends an email.", signature: "to ->" }, { agent: "critic" }],
  },
};

const HEAD = "name: a\nsignature: q -> r\n";
const FUNCTION = "{ name: f, description: Does it., signature: x -> y }";
const GROUP = `{ namespace: g, functions: [${FUNCTION}] }`;

let server: Awaited<ReturnType<typeof startLanguageServer>>;

beforeAll(async () => {
  const project = createProject(FILES);
  project.build();
  server = await startLanguageServer(project.dir, schemaAssociations({ agents: "agents", out: "generated" }));
});
afterAll(() => server.stop());

describe("completion", () => {
  const AGENTS = ["critic", "writer"];
  test.each([
    ["a.yaml", `${HEAD}model: ‸`, ["main", "subagent", "utility", "local"]],
    ["a.yaml", `${HEAD}functions:\n  - agent: ‸`, AGENTS],
    ["a.yaml", `${HEAD}functions:\n  - agent: wr‸`, AGENTS],
    ["deep/er/a.yml", `${HEAD}functions:\n  - namespace: g\n    functions:\n      - agent: ‸`, AGENTS],
    ["a.yaml", `${HEAD}persistentAgents:\n  - agent: ‸`, AGENTS],
    ["a.yaml", `${HEAD}functions:\n  - module: ‸`, ["email"]],
    ["a.yaml", `${HEAD}functions:\n  - module: email\n    only:\n      - ‸`, ["send", "critic"]],
    ["a.yaml", `${HEAD}functions:\n  - function: ‸`, ["email.send", "email.critic"]],
    ["a.yaml", `${HEAD}functions:\n  - mcp: ‸`, ["files", "unsynced"]],
    ["a.yaml", `${HEAD}functions:\n  - mcp: files\n    only:\n      - ‸`, ["read_file", "write_file"]],
    ["a.yaml", `${HEAD}functions:\n  - mcp: files\n    approval:\n      - ‸`, ["read_file", "write_file"]],
    ["a.yaml", `${HEAD}functions:\n  - mcp: unsynced\n    only:\n      - ‸`, []],
    ["a.yaml", `${HEAD}functions:\n  - api: ‸`, ["shop"]],
    ["m.module.yaml", "namespace: m\nfunctions:\n  - agent: ‸", AGENTS],
    ["a.test.yaml", "agent: ‸", AGENTS],
  ])("in %s, %j", async (file, text, names) => {
    expect((await server.complete(`agents/${file}`, text)).map(({ label }) => label)).toEqual(names);
  });

  test("describes each name by its first line", async () => {
    const items = await server.complete("agents/a.yaml", `${HEAD}functions:\n  - agent: ‸`);
    expect(items.find(({ label }) => label === "writer")?.documentation).toBe("Writes a friendly reply.");
  });

  test.each(["- ‸", "- a‸", "- description: Does it.\n    ‸", "- namespace: g\n    functions:\n      - a‸"])(
    "offers the key of every kind of entry at %j",
    async (item) => {
      const items = await server.complete("agents/a.yaml", `${HEAD}functions:\n  ${item}`);
      expect(items.map(({ label }) => label)).toEqual(
        expect.arrayContaining(["name", "agent", "function", "mcp", "runtime"]),
      );
    },
  );
});

test("completion offers `module` in an agent's own list only", async () => {
  const labels = async (items: string) =>
    (await server.complete("agents/a.yaml", `${HEAD}functions:\n  ${items}`)).map(({ label }) => label);
  expect(await labels("- m‸")).toContain("module");
  expect(await labels("- namespace: g\n    functions:\n      - m‸")).not.toContain("module");
});

test("hover explains keys, and shows users' descriptions as text", async () => {
  expect(await server.hover("agents/a.yaml", `${HEAD}max‸Turns: 3`)).toContain("Model calls in one round");
  expect(await server.hover(CONFIG_FILE, "o‸ut: x")).toContain("The output folder");
  const onName = await server.hover("agents/a.yaml", `${HEAD}functions:\n  - agent: wri‸ter`);
  expect(onName).toContain("The name of an agent to call as a tool");
  expect(onName).toContain("`writer`: Writes a friendly reply");
  expect(onName).toContain(String.raw`Finds \[faults\]`);
});

describe("snippets", () => {
  const BLANKS: Record<string, string> = {
    "New shared function": "email.send",
    "New MCP entry": "files",
    "New API entry": "shop",
    "New module reference": "email",
  };
  const CONFIG = "mcpServers: { files: { command: node } }\n";
  const ITEMS = [...snippets.ENTRY_SNIPPETS, ...snippets.GROUP_SNIPPETS];
  test.each([
    ["agents/a.yaml", "‸", snippets.AGENT_SNIPPETS],
    ["agents/a.yaml", `${HEAD}functions:\n  - ‸`, ITEMS],
    ["agents/a.yaml", `${HEAD}functions:\n  ‸`, ITEMS],
    ["agents/a.yaml", `${HEAD}functions:\n  - ${FUNCTION}\n  - ‸`, snippets.ENTRY_SNIPPETS],
    ["agents/a.yaml", `${HEAD}functions:\n  - namespace: g\n    functions:\n      - ‸`, snippets.ENTRY_SNIPPETS],
    ["agents/a.yaml", `${HEAD}persistentAgents:\n  - ‸`, snippets.PERSISTENT_SNIPPETS],
    ["agents/m.module.yaml", "‸", snippets.MODULE_SNIPPETS],
    ["agents/m.module.yaml", "namespace: m\nfunctions:\n  - ‸", snippets.ENTRY_SNIPPETS],
    ["agents/t.types.yaml", "‸", snippets.TYPES_SNIPPETS],
    ["agents/writer.test.yaml", "cases:\n  - ‸", snippets.CASE_SNIPPETS],
    [CONFIG_FILE, `${CONFIG}models:\n  ‸`, snippets.PRESET_SNIPPETS],
    [CONFIG_FILE, "mcpServers:\n  ‸", snippets.SERVER_SNIPPETS],
  ])("in %s, each one at %j gives a sound file", async (file, text, expected) => {
    const items = await server.complete(file, text);
    for (const { label } of expected) {
      const item = items.find((offered) => offered.label === label);
      expect.assert(item, `${label} is not offered`);
      const result = accepted(text, item, BLANKS[label] ?? "writer");
      const files = { ...FILES, "agents/handlers.ts": "export const lookUp = () => ({});", [file]: result };
      expect([...compileFiles(files).diagnostics, ...structuralFaults(file, result)], result).toEqual([]);
    }
  });
});

describe("problems", () => {
  const list = (...items: string[]) => `${HEAD}functions:\n${items.map((item) => `  - ${item}\n`).join("")}`;

  test("a mixed list is flagged at the items that differ from the first", async () => {
    expect(await server.problems("agents/mixed.yaml", list(GROUP, "module: email", FUNCTION))).toEqual([
      { line: 6, message: expect.stringContaining("This is a flat entry, but the list starts with a group.") },
    ]);
    expect(await server.problems("agents/mixed2.yaml", list("agent: writer", GROUP))).toEqual([
      { line: 5, message: expect.stringContaining("This is a group, but the list starts with a flat entry.") },
    ]);
  });

  test("a nested group is named as one", async () => {
    expect(await server.problems("agents/nested.yaml", list(`{ namespace: o, functions: [${GROUP}] }`))).toEqual([
      { line: 4, message: "Groups do not nest." },
    ]);
  });

  test("a name that no build has seen yet is not flagged", async () => {
    expect(await server.problems("agents/new.yaml", `${list("agent: newer", "mcp: other")}model: next`)).toEqual([]);
  });
});

/** What the compiler finds in one file by its shape alone. */
function structuralFaults(file: string, text: string) {
  const kind = file.endsWith(CONFIG_FILE) ? "config" : (sourceKind(file) ?? "agent");
  const mixed = compileFiles({ "agents/a.yaml": text }).diagnostics.filter(({ code }) => code === "mixed-functions");
  return [...parseFile(kind, file, text).diagnostics, ...(kind === "agent" ? mixed : [])];
}

test("the editor and the compiler give every fixture the same structural verdict", async () => {
  const written = [CASES, `${checkout}/agents`, `${checkout}/test/engines`].flatMap((folder) =>
    Object.entries(filesIn(folder)).filter(([file]) => sourceKind(file)),
  );
  const entries = [
    ...["{ agent: w, forwardTools: [x] }", "{ agent: w, only: [x] }", "{ agent: 5 }", "{ agent: '' }", "text", "{}"],
    ...["{ mcp: files, approval: [x] }", "{ mcp: files, approval: always }", "{ mcp: files, only: [] }"],
    ...["{ mcp: files, only: [1] }", "{ mcp: files, idempotent: true }", "{ runtime: python }", "{ module: email }"],
    ...["{ module: email, only: [unheard] }", "{ module: email, title: T }", "{ namespace: g }", GROUP],
    ...["{ function: email.send, namespace: n }", "{ name: f, signature: x -> y }"],
  ];
  const keys = [
    ...entries.flatMap((entry) => [`functions: [${entry}]`, `functions: [{ namespace: g, functions: [${entry}] }]`]),
    ...["functions: []", "functions:", "maxTurns: 0", "maxTurns: '3'", "clarification: yes", "model: 4", "tools: []"],
    ...["systemPrompt: { file: p.md }", "systemPrompt: { path: p.md }", "autoUpgrade: { inputChars: 1 }"],
    ...["{ function: email.send }", "{ function: email.send, namespace: n }"].flatMap((entry) =>
      ["{ module: email }", GROUP].map((other) => `functions: [${entry}, ${other}]`),
    ),
    "x-child: &child { agent: w }\nfunctions: [{ <<: *child, approval: required }]",
    "x-child: &child { agent: w, mode: 1 }\npersistentAgents: [*child]",
  ];
  const fixtures = [...written, ...keys.map((key) => ["a.yaml", HEAD + key] as const)];
  const verdicts = await Promise.all(
    fixtures.map(async ([name, text], index) => {
      const file = `agents/${index}/${name}`;
      const faults = structuralFaults(file, text);
      // The server validates nothing in a file that has no value.
      if (/^\s*(#.*\s*)*$/.test(text)) return [];
      // Encodings, limits and quoting traps are beyond any schema.
      if (faults.some(({ code }) => !/^(unknown-key|missing-key|invalid-value|mixed-functions)$/.test(code))) return [];
      return [{ text, compiler: faults.length > 0, editor: (await server.problems(file, text)).length > 0 }];
    }),
  );
  expect(verdicts.flat().filter(({ compiler, editor }) => compiler !== editor)).toEqual([]);
  for (const isRefused of [true, false]) {
    expect(verdicts.flat().filter(({ compiler }) => compiler === isRefused).length).toBeGreaterThan(25);
  }
});

describe("as generated files", () => {
  const schemasOf = (files: Parameters<typeof built>[0]) =>
    Object.entries(built(files).output).filter(([file]) => file.startsWith("generated/schemas/"));

  test("they depend on neither the order of files nor a prompt", () => {
    const schemas = schemasOf({ ...FILES, ...agent() });
    expect(schemas.map(([file]) => file.split(/[/.]/)[2])).toEqual([
      "agent",
      "module",
      "types",
      "config",
      "test",
      "eval",
    ]);
    const reversed = Object.fromEntries(Object.entries(FILES).reverse());
    expect(schemasOf({ ...agent({ systemPrompt: "Be brief." }), ...reversed })).toEqual(schemas);
  });

  test("--check reports a stale one, and a build removes only its own orphans", () => {
    const project = createProject(FILES);
    project.build();
    fs.renameSync(project.at("generated/schemas/types.schema.json"), project.at("generated/schemas/old.schema.json"));
    project.write({ "generated/schemas/mine.schema.json": { type: "object" } });
    const { diagnostics } = JSON.parse(project.agentc(["build", "--check", "--format", "json"]).stdout);
    expect(diagnostics).toMatchObject([
      { code: "stale-output", file: "generated/schemas/types.schema.json" },
      { code: "stale-output", file: "generated/schemas/old.schema.json" },
    ]);
    expect(project.agentc(["build"]).stdout).toContain("1 file written, 1 file removed");
    expect(project.exists("generated/schemas/mine.schema.json")).toBe(true);
  });
});
