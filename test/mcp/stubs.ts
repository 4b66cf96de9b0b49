import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { afterEach, beforeEach, vi } from "vitest";
import { mcpServer } from "../../runtime/tool-sources/mcp/index.js";
import { createStubServer } from "./stub-server.mjs";

const STUB_SERVER = fileURLToPath(new URL("stub-server.mjs", import.meta.url));
const BEHAVIOURS = ["reply", "refuse", "pid", "env", "large", "announce", "crash", "garble", "hang", "slow", "send"];

export const FILESYSTEM_SERVER = fileURLToPath(
  new URL("../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", import.meta.url),
);

const cleanUps = [];
let testsRunning = 0;

/** Runs once no test is running. Unlike `onTestFinished`, it serves concurrent tests too. */
export function cleanUp(work) {
  cleanUps.unshift(work);
}

beforeEach(() => void testsRunning++);
afterEach(async () => {
  if (--testsRunning === 0) for (const work of cleanUps.splice(0)) await work();
});

export function tool(name, properties = {}, required = Object.keys(properties)) {
  return { name, description: `Runs ${name}.`, inputSchema: { type: "object", properties, required } };
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "agentc mcp-"));
  cleanUp(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function eventually(check) {
  return vi.waitFor(check, { timeout: 30_000, interval: 25 });
}

/** A process that has ended and is only waiting to be reaped does not count. */
function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc/self") || !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/** The settings are those that stub-server.mjs reads. */
export function stub(initial = {}) {
  const file = join(temporaryFolder(), "stub.json");
  let settings = { tools: BEHAVIOURS.map((name) => tool(name)) };
  const update = (changes) => {
    settings = { ...settings, ...changes };
    writeFileSync(file, JSON.stringify(settings));
  };
  update(initial);
  const log = () =>
    (existsSync(`${file}.log`) ? readFileSync(`${file}.log`, "utf8") : "")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const pids = () => log().flatMap((entry) => entry.pid ?? []);
  const running = () => pids().filter(isRunning);
  cleanUp(() => {
    for (const pid of running()) process.kill(pid, "SIGKILL");
  });
  return {
    file,
    tools: settings.tools,
    update,
    log,
    pids,
    running,
    calls: () => log().flatMap((entry) => entry.call ?? []),
    transport: { command: process.execPath, args: [STUB_SERVER, file] },
    // The second command stops the shell from replacing itself with the server.
    wrapped: { command: "sh", args: ["-c", '"$0" "$1" "$2"; true', process.execPath, STUB_SERVER, file] },
  };
}

/** The same stub over streamable HTTP on loopback, with sessions unless `handler` has options for the stateless one. */
export async function httpStub({ handler, ...settings } = {}) {
  const base = stub(settings);
  const sessions = new Map();
  const requests = [];
  const stateless = handler && createMcpHandler(() => createStubServer(base.file), handler);
  const control = { intercept: undefined };

  async function answer(request) {
    if (stateless) return stateless.fetch(request);
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response("no such session", { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (created) => sessions.set(created, transport),
      onsessionclosed: (closed) => sessions.delete(closed),
    });
    await createStubServer(base.file).connect(transport);
    return transport.handleRequest(request);
  }

  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === "POST" ? await buffer(incoming) : undefined;
    const { method: rpc, id } = body ? JSON.parse(body) : {};
    const seen = { headers, rpc, id };
    requests.push(seen);
    const response = control.intercept?.(seen) ?? (await answer(new Request(url, { method, headers, body })));
    outgoing.writeHead(response.status, { ...Object.fromEntries(response.headers), connection: "close" });
    outgoing.flushHeaders();
    await pipeline(response.body ? Readable.fromWeb(response.body) : [], outgoing).catch(() => {});
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  cleanUp(stop);
  return {
    ...base,
    url,
    transport: { url },
    sessions,
    requests,
    stop,
    cutConnections: () => server.closeAllConnections(),
    intercept: (respond) => Object.assign(control, { intercept: respond }),
  };
}

export function lockedTools(tools) {
  return Object.fromEntries(tools.map(({ name, description: _, ...schemas }) => [name, schemas]));
}

/** Opens a server as the runtime does, locked to the tools that the stub began with. */
export function open({ tools, transport }, env = {}) {
  const connections = mcpServer({ name: "stub", transport, tools: lockedTools(tools) }).open(env);
  cleanUp(() => connections.close());
  const defaults = { scope: "", headers: {}, signal: new AbortController().signal };
  return {
    call: (name, args = {}, options = {}) => connections.call({ ...defaults, tool: name, arguments: args, ...options }),
    close: () => connections.close(),
  };
}

export function rejection(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`Expected a rejection, but got ${JSON.stringify(value)}`)),
    (error) => error,
  );
}
