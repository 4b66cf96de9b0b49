import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { agent, built, codes } from "./support.js";

const tool = (name: string, inputSchema: object = { type: "object" }) => ({ name, inputSchema });

const files = (servers: Record<string, object[]>, functions: object[]) => ({
  "agentc.yaml": { mcpServers: Object.fromEntries(Object.keys(servers).map((key) => [key, { command: "node" }])) },
  "mcp.lock.json": {
    format: 1,
    servers: Object.fromEntries(Object.entries(servers).map(([key, tools]) => [key, { tools }])),
  },
  ...agent({ functions }),
});

const functionsOf = (...args: Parameters<typeof files>) => built(files(...args)).project.agents.get("a")?.functions;

test("tools of one name on two servers stay apart, each with its own approval", () => {
  const servers = { mail: [tool("send"), tool("list.all")], chat: [tool("send")] };
  expect(
    functionsOf(servers, [{ mcp: "mail", approval: ["send"], idempotent: ["list.all"] }, { mcp: "chat" }]),
  ).toMatchObject([
    {
      namespace: "mail",
      name: "list_all",
      approval: undefined,
      idempotent: true,
      target: { tool: { name: "list.all" } },
    },
    { namespace: "mail", name: "send", approval: "required", idempotent: undefined },
    { namespace: "chat", name: "send", approval: undefined },
  ]);
  expect(codes(files(servers, [{ namespace: "n", functions: [{ mcp: "mail" }, { mcp: "chat" }] }]))).toEqual([
    "name-collision",
  ]);
});

test("names that collide or overflow once normalised are refused, and `only` leaves them out", () => {
  const servers = { s: [tool("a.b"), tool("a_b"), tool("x".repeat(62)), tool("odd", { oneOf: [] })] };
  expect(codes(files(servers, [{ mcp: "s" }])).sort()).toEqual([
    "invalid-name",
    "name-collision",
    "unsupported-schema",
  ]);
  expect(built(files(servers, [{ mcp: "s", only: ["a.b"] }])).project.sources).toMatchObject([
    { tools: [{ name: "a.b" }] },
  ]);
  expect(codes(files({ companion: [tool("spawnAgent")] }, [{ mcp: "companion" }]))).toEqual(["reserved-name"]);
});

test("a misspelt tool in `approval` is an error, never a call without approval", () => {
  expect(codes(files({ s: [tool("delete")] }, [{ mcp: "s", approval: ["delte"] }]))).toEqual(["unknown-function"]);
});

test("`inputs` fills the tools that have the argument", () => {
  const servers = { s: [tool("a", { properties: { who: { type: "string" } } }), tool("b")] };
  expect(functionsOf(servers, [{ mcp: "s", inputs: { who: "q" } }])?.map(({ inputs }) => inputs)).toEqual([
    { who: { input: "q" } },
    undefined,
  ]);
  expect(codes(files(servers, [{ mcp: "s", inputs: { whom: "q" } }]))).toEqual(["unknown-variable"]);
});

test("local references are written out, and data that looks like one is left alone", () => {
  const id = { type: "string", description: "An id" };
  const schema = {
    $schema: "http://json-schema.org/draft-07/schema#",
    $defs: { "a/b": id },
    properties: {
      one: { $ref: "#/$defs/a~1b", description: "First" },
      $ref: { items: { $ref: "#/$defs/a~1b" }, default: { $ref: "#" } },
    },
  };
  expect(functionsOf({ s: [tool("t", schema)] }, [{ mcp: "s" }])?.[0]?.input).toEqual({
    type: "object",
    properties: { one: { ...id, description: "First" }, ref: { items: id, default: { $ref: "#" } } },
  });
});

test.each([
  { type: "string" },
  { properties: { a: { $ref: "https://example.com/a.json" } } },
  { properties: { a: { type: "any" } } },
  { properties: { a: { required: true } } },
])("the schema %j is refused", (schema) => {
  expect(codes(files({ s: [tool("t", schema)] }, [{ mcp: "s" }]))).toEqual(["unsupported-schema"]);
});

test("tools get argument types with no server running", () => {
  const schema = {
    type: "object",
    properties: {
      "file-path": { type: "string" },
      mode: { enum: ["r", 1, null] },
      lines: { type: "array", items: { anyOf: [{ type: "integer" }, { const: "all" }] } },
      tags: { type: ["object", "null"], additionalProperties: { type: "string" } },
      extra: true,
    },
    required: ["file-path"],
  };
  const project = createProject({
    ...files({ "my-files": [tool("read-file", schema)] }, [
      { mcp: "my-files", approval: "conditional" },
      { runtime: "javascript", approval: "conditional" },
    ]),
    "host.ts": `import { createA, type MyFilesReadFileArgs } from "./generated/index.js";
      export const args: MyFilesReadFileArgs = { "file-path": "a", mode: null, lines: [1, "all"], tags: { a: "b" }, extra: [1] };
      // @ts-expect-error
      export const wrong: MyFilesReadFileArgs = { "file-path": "a", lines: ["some"] };
      createA({ approvals: { "my-files": { "read-file": (call) => call["file-path"].startsWith("/") }, runJavaScript: ({ code }) => code.length > 9 } });`,
  });
  project.build();
  expect(project.tsc()).toBe("");
});
