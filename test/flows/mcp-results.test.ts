import { expect, test } from "vitest";
import { marked } from "../compiler/support.js";
import { cleanUp, rejection, stub, tool } from "../mcp/stubs.js";
import { loadAgents } from "../support/project.js";

const node = {
  type: "object",
  properties: {
    name: { type: "string" },
    size: { type: ["number", "null"] },
    parts: { type: "array", items: { $ref: "#" } },
  },
  required: ["name"],
};

/** A flow that has the stub's `reply` answer with its own input. */
function project(outputSchema, steps) {
  const server = stub({ tools: [{ ...tool("reply", { result: {} }), outputSchema }] });
  return {
    "agentc.yaml": { mcpServers: { stub: server.transport } },
    "mcp.lock.json": { format: 1, servers: { stub: { tools: server.tools } } },
    "agents/flow.yaml": {
      name: "flow",
      signature: "content:json, structuredContent?:json -> name:string",
      functions: [{ mcp: "stub" }],
      steps: [{ id: "got", function: "stub.reply", inputs: { result: "{ content, structuredContent }" } }, ...steps],
    },
  };
}

async function start(files) {
  const flow = (await loadAgents(files)).createFlow();
  cleanUp(() => flow.close());
  return flow;
}

const said = (text) => [{ type: "text", text }];

test("a tool's outputSchema types its result, and the run holds the server to it", async () => {
  expect(marked(project(node, [{ return: { name: "got.nmae" } }]))).toEqual(["unknown-variable nmae"]);
  expect(marked(project(node, [{ return: { name: "got.parts[0].name" } }]))).toEqual([
    "type-mismatch got.parts[0].name",
  ]);

  const flow = await start(project(node, [{ return: { name: "got.parts[0].name ?? got.name" } }]));
  const structuredContent = { name: "a", extra: 1, parts: [{ name: "b", size: null }] };
  for (const content of [[], said("Here it is.")]) {
    expect(await flow.forward({ content, structuredContent })).toEqual({ name: "b" });
  }
  expect(await rejection(flow.forward({ content: [], structuredContent: { name: 1 } }))).toMatchObject({
    code: "step-failed",
    message: expect.stringContaining("name must be a string"),
  });
});

test("any other result is json, until a value gives it a type", async () => {
  expect(marked(project(undefined, [{ return: { name: "got" } }]))).toEqual(["type-mismatch got"]);

  const flow = await start(
    project(undefined, [{ id: "name", value: "got", type: "string" }, { return: { name: "name" } }]),
  );
  expect(await flow.forward({ content: said("a") })).toEqual({ name: "a" });
  expect(await rejection(flow.forward({ content: [], structuredContent: {} }))).toMatchObject({ code: "step-failed" });
});
