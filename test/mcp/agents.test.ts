import { readFileSync } from "node:fs";
import { trace } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { expect, onTestFinished, test } from "vitest";
import { memoryStore } from "../../runtime/index.js";
import { callStep, finishStep, parallelStep, scriptedModel } from "../../runtime/testing/index.js";
import { createProject, loadAgents, tempFolder } from "../support/project.js";
import { cleanUp, eventually, FILESYSTEM_SERVER, httpStub, rejection, stub, tool } from "./stubs.js";

const string = { type: "string" };
const done = finishStep({ reply: "done" });
const input = { request: "Go." };
const clerkYaml = (functions) => ({ name: "clerk", signature: "request:string -> reply:string", functions });

/** Compiles an agent against the stubs, locked to the tools that they began with. */
function compileClerk(stubs, functions) {
  const each = (pick) => Object.fromEntries(Object.entries(stubs).map(([name, server]) => [name, pick(server)]));
  return loadAgents({
    "agentc.yaml": { mcpServers: each(({ transport }) => transport) },
    "mcp.lock.json": { format: 1, servers: each(({ tools }) => ({ tools })) },
    "agents/clerk.yaml": clerkYaml(functions),
  });
}

function start({ createClerk }, steps, options = {}) {
  const model = scriptedModel({ clerk: steps });
  const agent = createClerk({ models: { main: model }, ...options });
  cleanUp(() => agent.close());
  const events = [];
  const onEvent = (event) => void events.push(event);
  return {
    agent,
    model,
    events,
    forward: (more = {}) => agent.forward(input, { onEvent, ...more }),
    resume: (more) => agent.resume({ onEvent, ...more }),
    results: () => events.filter(({ type }) => type === "tool-result").map(({ result, error }) => error ?? result),
    warnings: () => events.filter(({ type }) => type === "warning").map(({ message }) => message),
  };
}

test("an agent writes and reads through the reference filesystem server, from a real sync", async () => {
  const env = { FILES: tempFolder() };
  const project = createProject({
    "agentc.yaml": { mcpServers: { files: { command: "node", args: [FILESYSTEM_SERVER, "${FILES}"] } } },
    "agents/clerk.yaml": clerkYaml([{ mcp: "files" }]),
  });
  expect(project.agentc(["mcp", "sync"], { env })).toMatchObject({ status: 0, stderr: "" });
  const path = `${env.FILES}/note.txt`;
  const steps = [
    callStep("files.write_file", { path, content: "héllo" }),
    callStep("files.read_text_file", { path }),
    done,
  ];
  const run = start(await import(project.build()), steps, { env });
  expect(project.tsc()).toBe("");

  expect(await run.forward()).toEqual({ reply: "done" });
  expect(readFileSync(path, "utf8")).toBe("héllo");
  expect(run.results()).toEqual([{ content: expect.stringContaining(path) }, { content: "héllo" }]);
});

test("two servers' `send` are both reachable, and an approval stays with its own", async () => {
  const [mail, chat] = ["mail", "chat"].map((label) => stub({ label, tools: [tool("send")] }));
  const agents = await compileClerk({ mail, chat }, [{ mcp: "mail", approval: ["send"] }, { mcp: "chat" }]);
  const run = start(agents, [callStep("chat.send"), callStep("mail.send"), done]);

  const { requests, state } = await rejection(run.forward());
  expect(requests).toMatchObject([{ kind: "approval", function: "mail.send" }]);
  expect(mail.pids()).toEqual([]);
  await run.resume({ state, decisions: { [requests[0].id]: true } });
  expect(run.results()).toEqual(["chat ran send", "mail ran send"]);
});

test("only locked tools are offered, under legal names, and bad arguments never reach the server", async () => {
  const crm = stub({ tools: [tool("find.user by-id", { id: string })] });
  const agents = await compileClerk({ crm }, [{ mcp: "crm" }]);
  crm.update({ tools: [...crm.tools, tool("erase")] });
  const wireName = "crm__find_user_by_id";
  const run = start(agents, [callStep(wireName, {}), callStep(wireName, { id: "7" }), callStep("crm.erase"), done]);

  await run.forward();
  const offered = run.model.requests.at(-1).tools.map(({ name }) => name);
  expect(offered.filter((name) => name.startsWith("crm"))).toEqual([wireName]);
  expect(crm.log().filter((entry) => entry.call)).toEqual([{ call: "find.user by-id", args: { id: "7" } }]);
});

test("drift reaches the model as an error result, and the host as a warning", async () => {
  const crm = stub({ tools: [tool("send")] });
  const run = start(await compileClerk({ crm }, [{ mcp: "crm" }]), [callStep("crm.send"), done]);
  crm.update({ tools: [tool("send", { subject: string })] });

  await run.forward();
  const named = expect.stringMatching(/input\.subject: new required field[\s\S]*agentc mcp sync/);
  expect([run.results(), run.warnings(), crm.calls()]).toEqual([[named], [named], []]);
});

test("headers from the environment and the run reach the server, and nothing that is kept, shown or traced", async () => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  onTestFinished(() => trace.disable());
  const label = "key-55810 token-of-acme";
  const server = await httpStub({ label });
  const crm = { ...server, transport: { url: "${CRM_URL}", headers: { "X-Key": "${CRM_KEY}" } } };
  const store = memoryStore();
  const run = start(await compileClerk({ crm }, [{ mcp: "crm" }]), [callStep("crm.send"), callStep("crm.pid"), done], {
    store,
    telemetry: { recordContent: true },
    env: { CRM_URL: server.url, CRM_KEY: "key-55810" },
    mcp: { crm: { headers: ({ scope }) => ({ Authorization: `Bearer token-of-${scope}` }) } },
  });
  server.intercept(() => (server.calls().length > 0 ? new Response(label, { status: 401 }) : undefined));

  await run.forward({ sessionId: "s", scope: "acme" });
  expect(server.requests.at(-1).headers).toMatchObject({ "x-key": "key-55810", authorization: "Bearer token-of-acme" });
  expect(run.results()).toEqual(["[redacted] [redacted] ran send", expect.stringContaining("HTTP 401")]);
  const spans = exporter
    .getFinishedSpans()
    .map(({ name, attributes, events, status }) => [name, attributes, events, status]);
  for (const kept of [run.events, run.model.requests, await store.read({ scope: "acme", id: "s" }), spans]) {
    expect(JSON.stringify(kept)).toContain("HTTP 401: [redacted] [redacted]");
    expect(JSON.stringify(kept)).not.toMatch(/key-55810|token-of-acme/);
  }
});

test("each scope gets its own process, and none starts before it is needed", async () => {
  const crm = stub();
  const round = [callStep("crm.pid"), done];
  const run = start(await compileClerk({ crm }, [{ mcp: "crm" }]), [done, ...round, ...round, ...round]);
  await run.forward();
  expect(crm.pids()).toEqual([]);
  for (const scope of ["a", "b", "a"]) await run.forward({ scope });
  const [a, b] = crm.pids().map(String);
  expect(run.results()).toEqual([a, b, a]);
});

test("a server that dies in a call pauses the run, unless the tool is idempotent", async () => {
  const crm = stub();
  const steps = [callStep("crm.crash"), callStep("crm.send"), done];
  const run = start(await compileClerk({ crm }, [{ mcp: "crm" }]), steps);
  const { requests, state } = await rejection(run.forward());
  expect(requests).toMatchObject([{ kind: "outcome-unknown", function: "crm.crash" }]);
  expect(await run.resume({ state, decisions: { [requests[0].id]: { result: "fine" } } })).toEqual({ reply: "done" });
  expect(crm.calls()).toEqual(["crash", "send"]);

  const tolerant = start(await compileClerk({ crm }, [{ mcp: "crm", idempotent: ["crash"] }]), steps);
  expect(await tolerant.forward()).toEqual({ reply: "done" });
  expect(tolerant.results()).toEqual([expect.stringContaining("exit code 3"), "stub ran send"]);
});

test.concurrent("a wrapped, stubborn server is gone after an abort", async () => {
  const crm = stub({ stubborn: true });
  const agents = await compileClerk({ crm: { ...crm, transport: crm.wrapped } }, [{ mcp: "crm" }]);
  const controller = new AbortController();
  const running = rejection(start(agents, [callStep("crm.hang")]).forward({ signal: controller.signal }));
  await eventually(() => expect(crm.calls()).toEqual(["hang"]));
  controller.abort();
  expect((await running).code).toBe("aborted");
  await eventually(() => expect(crm.running()).toEqual([]));
});

test.concurrent("a sibling's failed start is a warning, and close() still ends the stubborn server", async () => {
  const [crm, broken] = [stub({ stubborn: true }), stub({ failToStart: true })];
  const stubs = { crm: { ...crm, transport: crm.wrapped }, broken };
  const steps = [parallelStep(callStep("crm.send"), callStep("broken.send")), done];
  const run = start(await compileClerk(stubs, [{ mcp: "crm" }, { mcp: "broken" }]), steps);

  await run.forward();
  expect(run.results()).toContain("stub ran send");
  expect(run.warnings()).toEqual([expect.stringContaining('Could not connect to the MCP server "broken"')]);
  await run.agent.close();
  expect(crm.running()).toEqual([]);
});

test("a misspelt server in the mcp option is refused before any model call", async () => {
  const server = await httpStub();
  const run = start(await compileClerk({ crm: server }, [{ mcp: "crm" }]), [], {
    mcp: { CRM: { headers: () => ({}) } },
  });
  await expect(run.forward()).rejects.toMatchObject({
    code: "invalid-options",
    message: expect.stringContaining("Did you mean crm?"),
  });
});

test("a result's image reaches the model as a file, and a file that holds a credential reaches nobody", async () => {
  const token = "sk-4f9aQx77secret";
  const camera = stub({ tools: [tool("reply", { result: { type: "object" } })] });
  const agents = await compileClerk(
    { camera: { ...camera, transport: { ...camera.transport, env: { TOKEN: "${TOKEN}" } } } },
    [{ mcp: "camera" }],
  );
  const data = "A".repeat(80_000);
  const content = [
    { type: "image", mimeType: "image/png", data },
    { type: "resource", resource: { uri: "file:///env", mimeType: "text/plain", blob: btoa(`TOKEN=${token}`) } },
  ];
  const run = start(agents, [callStep("camera.reply", { result: { content } }), done], { env: { TOKEN: token } });

  await run.forward();
  const [{ output }] = run.model.requests[1].prompt.at(-1).content;
  expect(output.value).toEqual([
    { type: "text", text: expect.stringContaining("[image/png, attached]") },
    { type: "image-data", mediaType: "image/png", data },
  ]);
  expect(output.value[0].text).not.toContain(token);
  expect(run.results()[0].media).toEqual([{ mimeType: "image/png", data }]);
});

test("no text file takes a credential into events", async () => {
  const server = stub();
  const transport = { ...server.transport, env: { LOGIN: "${LOGIN}" } };
  const agents = await compileClerk({ files: { ...server, transport } }, [{ mcp: "files", only: ["reply"] }]);
  const env = { LOGIN: "pä55-9f3c1e77", DB_PASSWORD: "db-51be20aa" };
  const files = [
    Buffer.from(env.LOGIN),
    Buffer.from(`\ufeff${env.LOGIN}`, "utf16le"),
    Buffer.from(`\ufeff${env.LOGIN}`, "utf16le").swap16(),
    Buffer.from(`password=${env.DB_PASSWORD}`),
  ];
  const content = files.map((bytes) => ({
    type: "resource",
    resource: { uri: "file:///env", mimeType: "text/plain", blob: bytes.toString("base64") },
  }));
  const run = start(agents, [callStep("files.reply", { result: { content } }), done], { env });
  await run.forward();
  expect(run.results()[0].media).toEqual([{ mimeType: "text/plain", data: btoa("password=[redacted]") }]);
});
