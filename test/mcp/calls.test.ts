import { realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { OutcomeUnknownError } from "../../runtime/api/errors.js";
import { Connection } from "../../runtime/tool-sources/mcp/connection.js";
import { IDLE_MS, MAX_IDLE_CONNECTIONS } from "../../runtime/tool-sources/mcp/pool.js";
import { eventually, FILESYSTEM_SERVER, httpStub, open, rejection, stub, temporaryFolder, tool } from "./stubs.js";

const text = (value) => ({ type: "text", text: value });

function useFakeTimers() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
}

describe.each([
  ["stdio", async (settings) => stub(settings)],
  ["HTTP with sessions", httpStub],
  ["stateless HTTP", (settings) => httpStub({ ...settings, handler: {} })],
])("over %s", (_kind, start) => {
  test("a result is its structured content, or else its text, with its bytes beside it as media", async () => {
    const { call } = open(await start());
    expect(await call("reply", { result: { content: [text("3")], structuredContent: { n: 3 } } })).toEqual({ n: 3 });
    const content = [
      text("Zwölf 日本"),
      { type: "image", mimeType: "image/png", data: Buffer.alloc(1000).toString("base64") },
      { type: "resource", resource: { uri: "file:///a.txt", text: "hello" } },
      { type: "resource", resource: { uri: "file:///b.pdf", mimeType: "application/pdf", blob: "AAAA" } },
      { type: "resource_link", name: "c", uri: "file:///c" },
    ];
    const result = await call("reply", { result: { content } });
    expect(result.media).toEqual([
      { mimeType: "image/png", data: content[1].data },
      { mimeType: "application/pdf", data: "AAAA" },
    ]);
    expect(result.text.split("\n")).toEqual([
      "Zwölf 日本",
      "[image, image/png, 1000 bytes]",
      "[resource file:///a.txt]",
      "hello",
      "[resource file:///b.pdf, application/pdf, 3 bytes]",
      "[link to c: file:///c]",
    ]);
  });

  test("a tool's own failure is a plain error", async () => {
    const { call } = open(await start());
    const reported = await rejection(call("reply", { result: { content: [text("No such order.")], isError: true } }));
    expect([reported.message, reported.code]).toEqual(["No such order.", undefined]);
    const refused = await rejection(call("refuse", { message: "Bad id." }));
    expect([refused.message, refused.code]).toEqual(["Bad id.", undefined]);
  });

  test("a tool on the last of three pages is reachable", async () => {
    const { call } = open(await start({ tools: ["a", "b", "c"].map((name) => tool(name)), pageSize: 1 }));
    expect(await call("c")).toBe("stub ran c");
  });

  test("a repeated cursor is an error, not a short list", async () => {
    const { call } = open(await start({ pageSize: 1, repeatCursor: true }));
    const error = await rejection(call("send"));
    expect([error.code, error.message]).toEqual(["mcp-failed", expect.stringContaining("repeated a cursor")]);
  });

  test("a call outlasts the client's default timeout, and closing leaves its outcome unknown", async () => {
    const server = await start();
    const { call, close } = open(server);
    await call("send");
    useFakeTimers();
    const settled = vi.fn();
    const hanging = rejection(call("hang")).finally(settled);
    while (!server.calls().includes("hang")) await new Promise((resolve) => setImmediate(resolve));
    await vi.advanceTimersByTimeAsync(120_000);
    vi.useRealTimers();
    expect(settled).not.toHaveBeenCalled();
    await close();
    expect(await hanging).toBeInstanceOf(OutcomeUnknownError);
    expect(await call("send")).toBe("stub ran send");
  });

  test("aborting one call lets its sibling finish", async () => {
    const server = await start();
    const { call } = open(server);
    const controller = new AbortController();
    const hanging = rejection(call("hang", {}, { signal: controller.signal }));
    const sibling = call("slow", { ms: 500 });
    await eventually(() => expect(server.calls()).toContain("hang"));
    controller.abort(new Error("enough"));
    expect((await hanging).message).toBe("enough");
    expect(await sibling).toBe("done");
  });
});

test.each([
  ["stdio", async () => stub({ legacy: "reject" })],
  ["HTTP", () => httpStub({ handler: { legacy: "reject" } })],
])("a server that speaks only the newest protocol works over %s", async (_kind, start) => {
  expect(await open(await start()).call("send")).toBe("stub ran send");
});

describe("a process", () => {
  test("starts with the first call, once for each scope", async () => {
    const server = stub();
    const { call } = open(server);
    expect(server.pids()).toEqual([]);
    const [a, again, b] = await Promise.all(["a", "a", "b"].map((scope) => call("pid", {}, { scope })));
    expect(again).toBe(a);
    expect(b).not.toBe(a);
    expect(server.pids()).toHaveLength(2);
  });

  test("that dies in a call leaves the outcome unknown, and is started again", async () => {
    const server = stub();
    const { call } = open(server);
    const error = await rejection(call("crash"));
    expect(error).toBeInstanceOf(OutcomeUnknownError);
    expect(error.message).toMatch(/exit code 3.*\nout of memory/);
    expect(await call("send")).toBe("stub ran send");
    expect(server.calls()).toEqual(["crash", "send"]);
  });

  test("that dies while idle is replaced without an error", async () => {
    const server = stub();
    const { call } = open(server);
    const pid = Number(await call("pid"));
    process.kill(pid, "SIGKILL");
    // Until it is reaped, one of its threads may still hold the pipe open.
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow("ESRCH"));
    expect(await call("send")).toBe("stub ran send");
  });

  test("may log to both of its outputs", async () => {
    expect(await open(stub({ noisy: true })).call("send")).toBe("stub ran send");
  });

  test.each([
    '{"jsonrpc":"2.0","id":ID,"error":"It broke."}',
    '{"id":ID,"result":null,"jsonrpc":"2.0"}',
    '{"jsonrpc": "2.0", "id": ID, "result": {"structuredContent": {"mean": NaN}}}',
  ])("that replies %s leaves the outcome unknown", async (line) => {
    const error = await rejection(open(stub()).call("garble", { line }));
    expect([error.code, error.message]).toEqual(["outcome-unknown", expect.stringContaining("not valid JSON-RPC")]);
  });

  test("may log its replies, and complain of a notification", async () => {
    const { call } = open(stub());
    const reply = '{"jsonrpc":"2.0","id":ID,"result":{}}';
    for (const line of [`Sending ${reply}`, `{"id":1,"sent":${reply}}`, '{"jsonrpc":"2.0","id":null,"error":{}}']) {
      expect(await call("garble", { line, result: { content: [text("fine")] } })).toBe("fine");
    }
  });

  test("may send a large result, up to a stated limit", async () => {
    const { call } = open(stub());
    expect(await call("large", { size: 5_000_000 })).toHaveLength(5_000_000);
    const error = await rejection(call("large", { size: 11_000_000 }));
    expect([error.code, error.message]).toEqual(["outcome-unknown", expect.stringContaining("more than 10 MB")]);
  });

  test.each([
    [{ command: "agentc-no-such-command" }, "the command agentc-no-such-command was not found"],
    [{ command: "node", cwd: "no-such-folder" }, "no-such-folder does not exist"],
    [{ command: "node", args: ["no-such-server.js"] }, "Cannot find module"],
  ])("that cannot start says why: %j", async (transport, reason) => {
    const error = await rejection(open({ tools: [tool("send")], transport }).call("send"));
    expect([error.code, error.message]).toEqual(["mcp-failed", expect.stringContaining(reason)]);
  });
});

describe("an HTTP connection", () => {
  const sessionsOf = (server) =>
    server.requests.filter(({ rpc }) => rpc === "tools/call").map(({ headers }) => headers["mcp-session-id"]);

  test("is shared only within one scope and one set of headers, and ends its session", async () => {
    const server = await httpStub();
    const { call, close } = open(server);
    await call("send", {}, { scope: "a", headers: { x: "1", y: "2" } });
    await call("send", {}, { scope: "a", headers: { y: "2", x: "1" } });
    await call("send", {}, { scope: "a", headers: { x: "other", y: "2" } });
    await call("send", {}, { scope: "b", headers: { x: "1", y: "2" } });
    const sessions = sessionsOf(server);
    expect(sessions.map((id) => sessions.indexOf(id))).toEqual([0, 0, 2, 3]);
    await close();
    expect(server.sessions.size).toBe(0);
  });

  test("closes when too many others are idle", async () => {
    const server = await httpStub();
    const { call } = open(server);
    for (let tenant = 0; tenant < MAX_IDLE_CONNECTIONS + 3; tenant++) await call("send", {}, { scope: `t${tenant}` });
    await eventually(() => expect([...server.sessions.keys()]).toEqual(sessionsOf(server).slice(3)));
  });

  test("closes when it has been idle for long", async () => {
    const server = await httpStub();
    const { call } = open(server);
    useFakeTimers();
    await call("send");
    expect(server.sessions.size).toBe(1);
    vi.advanceTimersByTime(IDLE_MS);
    vi.useRealTimers();
    await eventually(() => expect(server.sessions.size).toBe(0));
  });

  test("is opened again when the server has forgotten the session", async () => {
    const server = await httpStub();
    const { call } = open(server);
    await call("send");
    server.sessions.clear();
    expect(await call("send")).toBe("stub ran send");
    expect(server.calls()).toEqual(["send", "send"]);
  });

  test("that breaks during a call leaves the outcome unknown", async () => {
    const server = await httpStub();
    const { call } = open(server);
    const hanging = rejection(call("hang"));
    await eventually(() => expect(server.calls()).toEqual(["hang"]));
    server.cutConnections();
    expect(await hanging).toBeInstanceOf(OutcomeUnknownError);
    expect(await call("send")).toBe("stub ran send");
  });

  test("that is refused is a plain failure, since nothing was sent", async () => {
    const server = await httpStub();
    const { call } = open(server);
    await call("send");
    await server.stop();
    const error = await rejection(call("send"));
    expect([error.code, error.message]).toEqual(["mcp-failed", expect.stringContaining("ECONNREFUSED")]);
  });

  test.each([
    ["no body", () => new Response(null, { status: 202 })],
    ["an error for no request", () => Response.json({ jsonrpc: "2.0", error: { code: -32603, message: "Oops" } })],
  ])("that answers a call with %s leaves the outcome unknown", async (_what, respond) => {
    const server = await httpStub();
    server.intercept(({ rpc }) => (rpc === "tools/call" ? respond() : undefined));
    expect(await rejection(open(server).call("send"))).toBeInstanceOf(OutcomeUnknownError);
  });

  test("whose token lacks a scope is a plain failure that names the scope", async () => {
    const server = await httpStub();
    const headers = { "www-authenticate": 'Bearer error="insufficient_scope", scope="mail:send"' };
    server.intercept(({ rpc }) => (rpc === "tools/call" ? new Response("no", { status: 403, headers }) : undefined));
    const error = await rejection(open(server).call("send"));
    expect([error.code, error.message]).toEqual(["mcp-failed", expect.stringMatching(/HTTP 403.*mail:send/)]);
  });

  test.each([
    [401, "mcp-failed"],
    [404, "mcp-failed"],
    [429, "mcp-failed"],
    [500, "outcome-unknown"],
    [504, "outcome-unknown"],
  ])("reads status %i as %s", async (status, code) => {
    const server = await httpStub();
    server.intercept(({ rpc }) => (rpc === "tools/call" ? new Response("sorry", { status }) : undefined));
    const error = await rejection(open(server).call("send"));
    expect([error.code, error.message]).toEqual([code, expect.stringContaining(`HTTP ${status}: sorry`)]);
  });
});

test("the reference filesystem server lists, writes, reads and refuses", async () => {
  const folder = realpathSync(temporaryFolder());
  writeFileSync(join(folder, "dot.png"), Buffer.alloc(3000));
  const transport = { command: process.execPath, args: [FILESYSTEM_SERVER, "${FILES}"] };
  const connection = new Connection({ name: "files", transport, env: { FILES: folder } });
  const tools = await connection.snapshot().finally(() => connection.close());
  const { call } = open({ tools, transport }, { FILES: folder });

  const path = join(folder, "note.txt");
  await call("write_file", { path, content: "héllo" });
  expect(await call("read_text_file", { path })).toEqual({ content: "héllo" });
  expect(await call("search_files", { path: folder, pattern: "*.txt" })).toEqual({ content: path });
  const { media, ...image } = await call("read_media_file", { path: join(folder, "dot.png") });
  expect(media).toEqual([{ mimeType: "image/png", data: "A".repeat(4000) }]);
  expect(JSON.stringify(image)).toContain("3000 bytes");
  expect(JSON.stringify(image)).not.toContain("AAAA");
  await expect(call("read_text_file", { path: join(folder, "absent.txt") })).rejects.toThrow(/ENOENT/);
});
