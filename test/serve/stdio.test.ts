import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { AgentCard } from "@a2a-js/sdk";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, it, onTestFinished } from "vitest";
import { checkout, cliPath, createProject } from "../support/project.js";

/** `shop` prints, and then pays once it is approved. `stuck` calls a function that lasts until it is aborted. */
const project = createProject({
  "agentc.yaml": { bindings: "./host.ts" },
  "agents/shop.yaml": {
    name: "shop",
    signature: "item -> receipt",
    functions: [{ name: "pay", description: "Pays.", signature: "item -> receipt", approval: "required" }],
    steps: [{ id: "paid", function: "pay" }, { return: { receipt: "paid.receipt" } }],
  },
  "agents/stuck.yaml": {
    name: "stuck",
    signature: "file -> done",
    functions: [{ name: "wait", description: "Waits.", signature: "file -> done" }],
    steps: [{ id: "waited", function: "wait" }, { return: { done: "waited.done" } }],
  },
  "host.ts": `
    import { writeFileSync } from "node:fs";

    console.log("Loading");
    function pay({ item }) {
      process.stdout.write("Paying");
      return { receipt: "R-" + item };
    }
    function wait({ file }, { signal }) {
      writeFileSync(file, "waiting");
      return new Promise(() => signal.addEventListener("abort", () => writeFileSync(file, "aborted")));
    }
    export default { shop: { functions: { pay } }, stuck: { functions: { wait } } };`,
});

const BUY = { name: "shop", arguments: { item: "hat" } };
const approve = () => ({ action: "accept", content: { approved: true } });
const until = (file, text) =>
  expect.poll(() => project.exists(file) && project.read(file), { timeout: 60_000 }).toBe(text);

async function connect({ mode = "legacy", elicit = undefined, flags = [] }) {
  const capabilities = elicit ? { elicitation: {} } : {};
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
  if (elicit) client.setRequestHandler("elicitation/create", elicit);
  const args = [cliPath, "serve", "--stdio", ...flags];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: project.dir, stderr: "ignore" }),
  );
  onTestFinished(() => client.close());
  return client;
}

/** The call that approves what a paused result waits for. */
function approvalOf(result) {
  const { resumeTool, sessionId, requests } = JSON.parse(result.content[1].text);
  return { name: resumeTool, arguments: { sessionId, decisions: { [requests[0].id]: true } } };
}

it.each(["legacy", "auto"])("asks the user of a %s client, never lets its model approve, and cancels", async (mode) => {
  const responses = [approve(), { action: "cancel" }];
  const client = await connect({ mode, elicit: () => responses.shift() });
  expect((await client.callTool(BUY)).structuredContent).toEqual({ receipt: "R-hat" });
  const refused = await client.callTool(approvalOf(await client.callTool(BUY)));
  expect(refused._meta["agentc/error"].code).toBe("forbidden");
  const cancel = new AbortController();
  const call = client.callTool({ name: "stuck", arguments: { file: mode } }, cancel);
  await until(mode, "waiting");
  cancel.abort();
  await expect(call).rejects.toThrow();
  await until(mode, "aborted");
});

it("takes an approval by the resume tool with --allow-approvals", async () => {
  const client = await connect({ flags: ["--allow-approvals"] });
  expect((await client.callTool(approvalOf(await client.callTool(BUY)))).structuredContent).toEqual({
    receipt: "R-hat",
  });
});

it("ends with its input, answers what it can first, and prints only the protocol", () => {
  const hello = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const requests = [
    { method: "initialize", params: hello },
    { method: "tools/call", params: { name: "stuck", arguments: { file: "left" } } },
    { method: "tools/list" },
  ].map((request, id) => JSON.stringify({ jsonrpc: "2.0", id, ...request }));
  const input = `not JSON\n${requests.join("\n")}\n`;
  const { status, stdout, stderr } = project.agentc(["serve", "--stdio", "--grace", "0"], { input });
  expect(status).toBe(0);
  expect(stdout.split(/\n(?!$)/).map((line) => JSON.parse(line).id)).toEqual([0, 2]);
  expect(stderr).toContain("Loading");
});

it("serves both protocols over HTTP when asked to", async () => {
  const options = { cwd: project.dir, env: { ...process.env, AGENTC_TOKEN: "t0ken" } };
  const child = spawn(process.execPath, [cliPath, "serve", "--port", "0", "--mcp", "--a2a"], options);
  onTestFinished(() => child.kill("SIGKILL"));
  let printed = "";
  while (!printed.includes("http")) printed += await once(child.stdout, "data");
  const [url] = /http\S+/.exec(printed);
  const client = new Client({ name: "test", version: "1" });
  const headers = { authorization: "Bearer t0ken" };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit: { headers } }));
  onTestFinished(() => client.close());
  const approval = approvalOf(await client.callTool(BUY));
  expect((await client.callTool(approval))._meta["agentc/error"].code).toBe("forbidden");
  const card = await (await fetch(`${url}/agents/shop/.well-known/agent-card.json`, { headers })).json();
  expect(AgentCard.fromJSON(card)).toMatchObject({
    securitySchemes: { token: { scheme: { value: { scheme: "Bearer" } } } },
    securityRequirements: [{ schemes: { token: {} } }],
  });
  const message = { messageId: "m", taskId: `${approval.arguments.sessionId}:1`, parts: [{ text: "yes" }] };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } });
  const init = { method: "POST", headers: { ...headers, "content-type": "application/json" }, body };
  expect((await fetch(card.supportedInterfaces[0].url, init)).status).toBe(403);
});

it("names the library that a protocol lacks", () => {
  const bare = createProject({
    "main.js": `
      import { createHandler } from "./core/runtime/serve/index.js";
      import { a2a } from "./core/runtime/serve/a2a/index.js";
      import { mcp } from "./core/runtime/serve/mcp/index.js";

      const handler = createHandler({ agents: [], auth: () => ({ scope: "a" }), protocols: [mcp(), a2a()] });
      for (const path of ["/mcp", "/agents/a/a2a"]) {
        console.log(await (await handler(new Request("http://localhost" + path, { method: "POST" }))).text());
      }`,
  });
  fs.cpSync(`${checkout}/dist/runtime`, bare.at("core/runtime"), {
    recursive: true,
    filter: (file) => !file.endsWith(".ts"),
  });
  expect(bare.node(["main.js"]).stdout).toMatch(/install @modelcontextprotocol\/server@2.*\n.*install @a2a-js\/sdk@1/);
});
