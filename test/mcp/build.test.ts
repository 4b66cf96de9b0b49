import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { stub, tool } from "./stubs.js";

const string = { type: "string" };

/** A project whose lock comes from a real sync with one stub for each key. */
function synced(toolsByServer, functions) {
  const stubs = Object.entries(toolsByServer).map(([name, tools]) => [name, stub({ tools })]);
  const project = createProject({
    "agentc.yaml": { mcpServers: Object.fromEntries(stubs.map(([name, { transport }]) => [name, transport])) },
    "agents/clerk.yaml": { name: "clerk", signature: "request:string -> reply:string", functions },
  });
  expect(project.agentc(["mcp", "sync"])).toMatchObject({ status: 0 });
  const diagnostics = () => JSON.parse(project.agentc(["check", "--format", "json"]).stdout).diagnostics;
  return { ...project, diagnostics, stubs: Object.fromEntries(stubs) };
}

test("without a lock entry the build names the command", () => {
  const project = synced({ crm: [tool("send")] }, [{ mcp: "crm" }]);
  expect(project.diagnostics()).toEqual([]);
  project.remove("mcp.lock.json");
  expect(project.diagnostics()).toMatchObject([{ hint: expect.stringContaining("agentc mcp sync") }]);
});

test("a snapshot gives types, with the server stopped", () => {
  const project = synced({ crm: [tool("send", { to: string })] }, [{ mcp: "crm", approval: "conditional" }]);
  expect(project.agentc(["build"])).toMatchObject({ status: 0 });
  expect(project.stubs.crm.pids()).toHaveLength(1);
  const host = (field) => `
    import { createClerk } from "./generated/index.js";
    createClerk({ approvals: { crm: { send: (args) => args.${field}.endsWith("@example.com") } } });`;
  project.write({ "host.ts": host("to") });
  expect(project.tsc()).toBe("");
  project.write({ "host.ts": host("recipient") });
  expect(project.tsc()).toContain("Property 'recipient' does not exist");
});

test.each([
  ["two tools that normalise to one name", { crm: [tool("a.b"), tool("a_b")] }, [{ mcp: "crm" }], "name-collision"],
  [
    "prefixed names that meet",
    { a: [tool("b__c")], a__b: [tool("c")] },
    [{ mcp: "a" }, { mcp: "a__b" }],
    "name-collision",
  ],
  ["a tool named like an injected one", { companion: [tool("spawnAgent")] }, [{ mcp: "companion" }], "reserved-name"],
  ["a wire name of 65 characters", { crm: [tool("t".repeat(60))] }, [{ mcp: "crm" }], "invalid-name"],
])("the build refuses %s", (_what, servers, functions, code) => {
  expect(synced(servers, functions).diagnostics()).toMatchObject([{ code }]);
});

test("a wire name of 64 characters builds", () => {
  expect(synced({ crm: [tool("t".repeat(59))] }, [{ mcp: "crm" }]).diagnostics()).toEqual([]);
});

test.each([[{ type: "object" }], [{}]])("a union at a tool's root (beside %j) is refused by name, alone", (rest) => {
  const anyOf = [tool("", { id: string }).inputSchema, tool("", { email: string }).inputSchema];
  const project = synced({ crm: [{ name: "find", inputSchema: { ...rest, anyOf } }, tool("send")] }, [{ mcp: "crm" }]);
  expect(project.diagnostics()).toMatchObject([
    { code: "unsupported-schema", message: expect.stringContaining("find") },
  ]);

  const functions = [{ mcp: "crm", only: ["send"] }];
  project.write({ "agents/clerk.yaml": { name: "clerk", signature: "request:string -> reply:string", functions } });
  expect(project.diagnostics()).toEqual([]);
});
