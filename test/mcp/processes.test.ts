import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { cleanUp, eventually, httpStub, lockedTools, open, rejection, stub, temporaryFolder } from "./stubs.js";

const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** A server behind a shell that ignores the end of its input, SIGINT and SIGTERM. */
function stubbornStub(settings = {}) {
  const server = stub({ stubborn: true, ...settings });
  return { ...server, transport: server.wrapped };
}

/** Runs `script` as a host of its own, with `call(tool)` in scope. It never calls `close()`. */
function startHost(server, script, { folder = temporaryFolder(), cwd = folder, withClient = true } = {}) {
  const config = { name: "stub", transport: server.transport, tools: lockedTools(server.tools) };
  const contents = `
    import { mcpServer } from "./runtime/tool-sources/mcp/index.ts";
    const connections = mcpServer(${JSON.stringify(config)}).open(process.env);
    const call = (tool) =>
      connections.call({ tool, arguments: {}, scope: "", headers: {}, signal: new AbortController().signal });
    ${script}`;
  buildSync({
    stdin: { contents, resolveDir: fromRoot("") },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    packages: "external",
    outdir: folder,
    outExtension: { ".js": ".mjs" },
  });
  if (withClient) symlinkSync(fromRoot("node_modules"), join(folder, "node_modules"));
  const host = spawn(process.execPath, [join(folder, "stdin.mjs")], { cwd, env: { ...process.env, T: "t0ken-123" } });
  cleanUp(() => void host.kill("SIGKILL"));
  const ended = Promise.all([text(host.stdout), text(host.stderr), once(host, "exit")]);
  return { host, ended: ended.then(([stdout, stderr, [code, signal]]) => ({ stdout, stderr, code, signal })) };
}

// Each waits out the grace that a server is given, so they wait together.
describe.concurrent("a stubborn server behind a wrapper is gone", () => {
  test("once close() resolves", async () => {
    const server = stubbornStub();
    const { call, close } = open(server);
    await call("send");
    expect(server.running()).toHaveLength(1);
    await close();
    expect(server.running()).toEqual([]);
  });

  test("after its call is aborted, of which it is told", async () => {
    const server = stubbornStub();
    const controller = new AbortController();
    const hanging = rejection(open(server).call("hang", {}, { signal: controller.signal }));
    await eventually(() => expect(server.calls()).toEqual(["hang"]));
    controller.abort("enough");
    await hanging;
    await eventually(() => expect(server.running()).toEqual([]));
    expect(server.log()).toContainEqual({ cancelled: "enough" });
  });

  test("after an abort while it is starting", async () => {
    const server = stubbornStub({ silent: true });
    const controller = new AbortController();
    const starting = rejection(open(server).call("send", {}, { signal: controller.signal }));
    await eventually(() => expect(server.running()).toHaveLength(1));
    controller.abort();
    expect((await starting).name).toBe("AbortError");
    await eventually(() => expect(server.running()).toEqual([]));
  });

  test("after its tools could not be listed", async () => {
    const server = stubbornStub({ pageSize: 1, repeatCursor: true });
    await expect(open(server).call("send")).rejects.toMatchObject({ code: "mcp-failed" });
    await eventually(() => expect(server.running()).toEqual([]));
  });

  test.each([
    ["runs out of work", "", 0],
    ["calls process.exit()", "process.exit(7);", 7],
  ])("after the host %s", async (_how, ending, code) => {
    const server = stubbornStub({ noisy: true });
    const transport = { ...server.transport, env: { TOKEN: "${T}" } };
    const { ended } = startHost({ ...server, transport }, `console.log(await call("send")); ${ending}`);
    expect(await ended).toEqual({ stdout: "stub ran send\n", stderr: "", code, signal: null });
    await eventually(() => expect(server.running()).toEqual([]));
  });

  test.each(["SIGINT", "SIGKILL"])("after the host gets %s", async (signal) => {
    const server = stubbornStub();
    const { host, ended } = startHost(server, 'await call("hang");');
    await eventually(() => expect(server.calls()).toEqual(["hang"]));
    host.kill(signal);
    expect(await ended).toMatchObject({ signal });
    await eventually(() => expect(server.running()).toEqual([]));
  });
});

test("closing before the process has started starts none", async () => {
  const server = stub();
  const { call, close } = open(server);
  const starting = rejection(call("send"));
  await close();
  expect((await starting).code).toBe("mcp-failed");
  expect(server.pids()).toEqual([]);
});

test("an idle HTTP connection lets a script end", async () => {
  const { ended } = startHost(await httpStub(), 'console.log(await call("send"));');
  expect(await ended).toMatchObject({ stdout: "stub ran send\n", code: 0 });
});

test("relative paths start at the project root, for a host in a folder below it", async () => {
  const server = stub();
  const folder = temporaryFolder();
  const cwd = join(folder, "apps", "web");
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(folder, "mcp.lock.json"), "{}");
  writeFileSync(join(folder, "serve.sh"), 'exec "$@"');
  const transport = { command: "sh", args: ["serve.sh", server.transport.command, ...server.transport.args] };
  const { ended } = startHost({ ...server, transport }, 'console.log(await call("send"));', { folder, cwd });
  expect(await ended).toMatchObject({ stdout: "stub ran send\n", code: 0 });
});

test("without the client package, the first call says what to install", async () => {
  const script = 'await call("send").catch((error) => console.log(error.code, error.message));';
  const { ended } = startHost(stub(), script, { withClient: false });
  expect((await ended).stdout).toMatch(/^missing-package .*npm install @modelcontextprotocol\/client@2\n$/);
});
