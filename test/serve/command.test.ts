import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { crossSiteProblem } from "../../compiler/tools/server/guard.js";
import { protocolsOf } from "../../compiler/tools/server/protocols.js";
import { createHandler } from "../../runtime/serve/index.js";
import { cliPath, createProject } from "../support/project.js";
import { caller, eventsOf, reply, STREAM } from "./support.js";

/** `slow` calls a function that lasts until the file `go` exists. `bare` has no model, and `tenant` needs a context. */
function project() {
  return createProject({
    "agentc.yaml": { bindings: "./host.ts" },
    "agents/slow.yaml": {
      name: "slow",
      signature: "question -> answer",
      functions: [{ name: "work", description: "Works.", signature: " -> by:string", idempotent: true }],
    },
    "agents/bare.yaml": { name: "bare", signature: "question -> answer" },
    "agents/tenant.yaml": {
      name: "tenant",
      signature: "question -> answer",
      context: "id:string",
      steps: [{ return: { answer: "context.id" } }],
    },
    "host.ts": `
      import { existsSync, writeFileSync } from "node:fs";
      import { callStep, scriptedModel, textStep } from "@agentc/core/testing";

      const slow = ({ prompt }) => (prompt.at(-1).role === "tool" ? textStep("Done") : callStep("work"));
      async function work() {
        writeFileSync("working", "");
        while (!existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 10));
        return { by: String(process.pid) };
      }
      export default { slow: { models: { main: scriptedModel({ slow }) }, functions: { work }, leaseMs: 1000 } };`,
  });
}

async function serve({ dir }, args = [], env = {}) {
  const options = { cwd: dir, env: { ...process.env, AGENTC_TOKEN: undefined, ...env } };
  const child = spawn(process.execPath, [cliPath, "serve", "--port", "0", ...args], options);
  onTestFinished(() => child.kill("SIGKILL"));
  const exit = once(child, "close").then(([code]) => code);
  let log = "";
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  const banner = String(await Promise.race([once(child.stdout, "data"), exit.then(() => log)]));
  expect(banner).toMatch(/^Serving .* at http:\/\/127\.0\.0\.1:\d+\n$/);
  const [url] = /http\S+/.exec(banner);
  /** `fetch` would set its own Host. */
  const statusWith = (headers, { method = "GET", path = "/openapi.json", body = "" } = {}) =>
    new Promise((resolve, reject) => {
      request(`${url}${path}`, { method, headers, agent: false }, (response) => resolve(response.resume().statusCode))
        .on("error", reject)
        .end(body);
    });
  return { child, exit, banner, url, statusWith, send: caller(fetch, url), log: () => log };
}

const RUN = { body: { input: { question: "Hi" }, sessionId: "s" } };
const until = (condition) => expect.poll(condition, { timeout: 60_000, interval: 10 }).toBeTruthy();

it("serves the agents that are ready, to this machine's own names, and lets a run end on SIGTERM", async () => {
  const files = project();
  const { child, exit, banner, url, send, statusWith, log } = await serve(files, ["--context", '{"id":"acme"}']);
  expect(banner).toContain("Serving slow, tenant at");
  await until(() => log().includes("warning: bare is not served. There is no model"));
  expect(await reply(send("POST", "/agents/tenant/runs", { body: { input: { question: "Hi" } } }))).toMatchObject({
    output: { answer: "acme" },
  });
  const { port } = new URL(url);
  const cases = [
    [{ host: `localhost:${port}` }, 200],
    [{ origin: url }, 200],
    [{ host: `rebound.invalid:${port}` }, 403],
    [{ host: "127.0.0.1.rebound.invalid" }, 403],
    [{ origin: "https://other.invalid" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
  ];
  for (const [headers, status] of cases) expect(await statusWith(headers), JSON.stringify(headers)).toBe(status);
  expect(files.agentc(["serve", "slow", "--port", port])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("in use"),
  });

  const events = eventsOf(await send("POST", "/agents/slow/runs", { ...RUN, headers: STREAM }));
  await until(() => files.exists("working"));
  child.kill("SIGTERM");
  await until(() => log().includes("Stopping"));
  await expect(statusWith({})).rejects.toMatchObject({ code: expect.stringMatching(/^ECONN/) });
  files.write({ go: "" });
  expect((await events).at(-1)).toMatchObject({ type: "finish", output: { answer: "Done" } });
  expect(await exit).toBe(0);
});

const LIST_TOOLS = { method: "POST", path: "/mcp", body: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' };
const MCP_HEADERS = { accept: "application/json, text/event-stream", "content-type": "application/json" };

it("answers a page on the MCP route as on any other", async () => {
  const { statusWith } = await serve(project(), ["slow", "--mcp"]);
  const cases = [
    ["localhost:3000", "http://localhost:3000", 200],
    ["127.0.0.2:3000", "http://127.0.0.2:3000", 200],
    ["127.0.0.2:3000", "http://127.0.0.3:3000", 403],
    ["localhost:3000", "https://other.invalid", 403],
    ["rebound.invalid:3000", "http://rebound.invalid:3000", 403],
  ];
  for (const [host, origin, status] of cases) {
    const headers = { ...MCP_HEADERS, host, origin };
    expect([await statusWith(headers), await statusWith(headers, LIST_TOOLS)], origin).toEqual([status, status]);
  }
});

// The server's guard and its handler are called in turn, so that no port is opened to other machines.
it("lets a page of its own origin call the MCP route on an address that is not loopback", async () => {
  const requestFrom = (origin) =>
    new Request("http://agents.invalid/mcp", {
      ...LIST_TOOLS,
      headers: { ...MCP_HEADERS, host: "agents.invalid", origin },
    });
  expect(crossSiteProblem(requestFrom("http://other.invalid"), "0.0.0.0")).toContain("another origin");
  const own = requestFrom("http://agents.invalid");
  expect(crossSiteProblem(own, "0.0.0.0")).toBeUndefined();
  const protocols = await protocolsOf({ mcp: true }, true);
  expect((await createHandler({ agents: [], auth: () => ({ scope: "local" }), protocols })(own)).status).toBe(200);
});

it("carries on a run that kill -9 cut short, and one that outlasted the grace", async () => {
  const files = project();
  const first = await serve(files, ["slow"]);
  await first.send("POST", "/agents/slow/runs", { ...RUN, headers: { prefer: "respond-async" } });
  await until(() => files.exists("working"));
  first.child.kill("SIGKILL");
  await first.exit;
  files.remove("working");

  const second = await serve(files, ["slow", "--grace", "0"]);
  await until(() => files.exists("working"));
  const cut = eventsOf(await second.send("GET", "/agents/slow/sessions/s/events"));
  second.child.kill("SIGTERM");
  expect([(await cut).at(-1), await second.exit]).toMatchObject([{ type: "error", error: { code: "closed" } }, 0]);

  files.write({ go: "" });
  const third = await serve(files, ["slow"], { AGENTC_TOKEN: "right" });
  for (const headers of [{}, { authorization: "Bearer wrong" }]) expect(await third.statusWith(headers)).toBe(401);
  const headers = { authorization: "Bearer right" };
  const events = await eventsOf(third.send("GET", "/agents/slow/sessions/s/events", { headers }));
  expect(events.find(({ result }) => result).result).toEqual({ by: String(third.child.pid) });
  expect(events.at(-1).type).toBe("finish");
});

it("refuses another address without a token, and wrong options, before it opens anything", () => {
  const files = createProject();
  const refusal = (...args) => files.agentc(["serve", ...args], { env: { AGENTC_TOKEN: "" } });
  // The project has no agents, so nothing could listen even if this were let through.
  expect(refusal("--host", "0.0.0.0")).toMatchObject({ status: 2, stderr: expect.stringContaining("AGENTC_TOKEN") });
  expect(refusal("--port", "http")).toMatchObject({ status: 2, stderr: expect.stringContaining("--port takes") });
  expect(files.exists(".agentc")).toBe(false);
});
