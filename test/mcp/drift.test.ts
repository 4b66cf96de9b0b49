import { expect, test } from "vitest";
import { toolSchemaChanges } from "../../runtime/tool-sources/mcp/tool-list.js";
import { open, rejection, stub, tool } from "./stubs.js";

const string = { type: "string" };
const object = (properties, required = []) => ({ type: "object", properties, required });

test("a drifted or vanished tool is refused with the change, and the others still work", async () => {
  const server = stub({ tools: [tool("send", { to: string }), tool("gone"), tool("same")] });
  const { call } = open(server);
  server.update({ tools: [tool("send", { to: string, subject: string }), tool("same"), tool("added")] });

  const drifted = await rejection(call("send", { to: "a" }));
  expect(drifted.code).toBe("mcp-drift");
  expect(drifted.message.split("\n")).toEqual([
    'The tool "send" of the MCP server "stub" differs from mcp.lock.json, so it was not called:',
    "  input.subject: new required field (string)",
    "Run `agentc mcp sync`, review the change, then run `agentc build`.",
  ]);
  await expect(call("gone")).rejects.toThrow("the server no longer has this tool");
  await expect(call("added")).rejects.toThrow('has no locked tool "added"');
  await call("same");
  expect(server.calls()).toEqual(["same"]);
});

test("a server that is rolled back works again at once", async () => {
  const server = stub({ tools: [tool("send")] });
  const { call } = open(server);
  server.update({ tools: [] });
  await expect(call("send")).rejects.toMatchObject({ code: "mcp-drift" });
  server.update({ tools: server.tools });
  expect(await call("send")).toBe("stub ran send");
});

test("a change that the server announces is noticed on the open connection", async () => {
  const server = stub({ tools: [tool("send"), tool("announce")] });
  const { call } = open(server);
  await call("send");
  server.update({ tools: [tool("send", { to: string }), tool("announce")] });
  await call("announce");
  await expect(call("send")).rejects.toMatchObject({ code: "mcp-drift" });
});

test("new wording does not stop a call", async () => {
  const server = stub({ tools: [tool("send", { to: { ...string, description: "Who." } })] });
  server.update({ tools: [{ ...tool("send", { to: { ...string, description: "To whom." } }), description: "New." }] });
  expect(await open(server).call("send", { to: "a" })).toBe("stub ran send");
});

test.each([
  [object({ a: string }), object({ a: string, b: string }), ["input.b: new optional field (string)"]],
  [object({ a: string }), object({}), ["input.a: field removed"]],
  [object({ a: string }), object({ a: string }, ["a"]), ["input.a: now required"]],
  [object({ a: string }), object({ a: { type: "number" } }), ['input.a: type was "string", now "number"']],
  [object({}), object({ description: string }, ["description"]), ["input.description: new required field (string)"]],
  [object({}), object({ constructor: string }), ["input.constructor: new optional field (string)"]],
  [{ items: object({ n: {} }) }, { items: object({ n: { maximum: 5 } }) }, ["input[].n: maximum was not set, now 5"]],
  [{ anyOf: [string] }, { anyOf: [string, true] }, ["input.anyOf[1]: was not set, now true"]],
  [
    { $defs: { title: { enum: [1] } } },
    { $defs: { title: { enum: [2] } } },
    ["input.$defs.title: enum was [1], now [2]"],
  ],
  [{ const: { title: 1 } }, { const: { title: 2 } }, ['input: const was {"title":1}, now {"title":2}']],
  [object({ a: { enum: [1, 2] }, b: {} }, ["a", "b"]), object({ b: {}, a: { enum: [2, 1] } }, ["b", "a"]), []],
  [{ type: "object" }, object({}), []],
])("%j to %j reads as %j", (before, after, expected) => {
  const changes = toolSchemaChanges({ inputSchema: before }, { inputSchema: after });
  expect(changes).toEqual(expected.map((text) => ({ text, cosmetic: false })));
});

test("an output schema counts too", () => {
  const withOutput = (outputSchema) => ({ inputSchema: {}, outputSchema });
  expect(toolSchemaChanges(withOutput(object({ id: string })), withOutput(object({})))).toEqual([
    { text: "output.id: field removed", cosmetic: false },
  ]);
});
