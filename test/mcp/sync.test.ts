import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout, cliPath, createProject } from "../support/project.js";
import { httpStub, stub, temporaryFolder, tool } from "./stubs.js";

const LOCK = "mcp.lock.json";
const string = { type: "string" };

function projectWith(mcpServers, files = {}) {
  const project = createProject({ "agentc.yaml": { mcpServers }, ...files });
  // Not `project.agentc`, which blocks this process and so the HTTP stubs in it.
  const sync = (flags = [], { env, cwd = project.dir, cli = cliPath } = {}) =>
    new Promise((resolve) => {
      const options = { cwd, env: { ...process.env, ...env } };
      execFile(process.execPath, [cli, "mcp", "sync", ...flags], options, (error, stdout, stderr) =>
        resolve({ status: error ? error.code : 0, stdout, stderr }),
      );
    });
  const lock = () => JSON.parse(project.read(LOCK));
  return { ...project, sync, lock, names: (server) => lock().servers[server].tools.map(({ name }) => name) };
}

test("three pages of one tool give three tools, in a sorted, readable lock", async () => {
  const [a, b, c] = [tool("a"), { ...tool("b"), outputSchema: { type: "object" } }, tool("c", { to: string })];
  const paged = stub({ tools: [{ ...c, annotations: { readOnlyHint: true } }, a, b], pageSize: 1 });
  const remote = await httpStub({ tools: [a] });
  const project = projectWith({ paged: paged.transport, crm: remote.transport });

  expect(await project.sync()).toEqual({
    status: 0,
    stdout: `crm: 1 tool\n  + a\npaged: 3 tools\n  + a\n  + b\n  + c\nWrote ${LOCK}. Review it, then run \`agentc build\`.\n`,
    stderr: "",
  });
  const expected = { format: 1, servers: { crm: { tools: [a] }, paged: { tools: [a, b, c] } } };
  expect(project.read(LOCK)).toBe(`${JSON.stringify(expected, null, 2)}\n`);
  expect([paged.running(), remote.sessions.size]).toEqual([[], 0]);
});

test("--check shows how tools changed and writes nothing, until a sync", async () => {
  const server = stub({ tools: [tool("send", { to: string }), tool("old")] });
  const project = projectWith({ crm: server.transport });
  expect((await project.sync(["--check"])).status).toBe(1);
  expect(project.exists(LOCK)).toBe(false);
  await project.sync();
  const committed = project.read(LOCK);

  server.update({ tools: [{ ...tool("send", { to: string, subject: string }), description: "Sends." }, tool("new")] });
  const { status, stdout, stderr } = await project.sync(["--check"]);
  expect(stdout.trimEnd().split("\n")).toEqual([
    "crm: 2 tools",
    "  + new",
    "  ~ send",
    '      description was "Runs send.", now "Sends."',
    "      input.subject: new required field (string)",
    "  - old",
  ]);
  expect([status, stderr]).toEqual([1, `${LOCK} is out of date. Run \`agentc mcp sync\`.\n`]);
  expect(project.read(LOCK)).toBe(committed);

  await project.sync();
  expect(await project.sync(["--check"])).toMatchObject({
    status: 0,
    stdout: `crm: 2 tools\n${LOCK} is up to date.\n`,
  });
});

test("order, a byte-order mark, line endings and odd text are no change", async () => {
  const odd = { ...tool("odd"), description: 'a: b # "c" \\ \u0085\u2028\u007f\u001b\ufeff 日本 😀\r\n' };
  const merge = tool("merge", { "<<": { type: "number", maximum: 1e21, minimum: 1e-7 }, ["__proto__"]: string });
  const server = stub({ tools: [tool("send", { to: string, cc: string }), odd, merge] });
  const project = projectWith({ crm: server.transport });
  expect(await project.sync()).toMatchObject({ status: 0 });
  const resaved = `\ufeff${project.read(LOCK).replaceAll("\n", "\r\n")}`;
  project.write({ [LOCK]: resaved });
  server.update({ tools: [merge, odd, tool("send", { cc: string, to: string })] });
  expect(await project.sync()).toMatchObject({ status: 0, stdout: `crm: 3 tools\n${LOCK} is up to date.\n` });
  expect(project.read(LOCK)).toBe(resaved);
});

test("a failing server loses nothing, its sibling is updated and ended, and a removed one is dropped", async () => {
  const [failing, sibling] = [stub({ tools: [tool("a")] }), stub({ tools: [tool("b")] })];
  const servers = { failing: failing.transport, sibling: sibling.wrapped };
  const project = projectWith({ ...servers, removed: stub().transport });
  await project.sync();

  failing.update({ failToStart: true });
  sibling.update({ tools: [tool("c")], stubborn: true });
  project.write({ "agentc.yaml": { mcpServers: servers } });
  const { status, stderr } = await project.sync();
  expect([status, stderr]).toEqual([1, expect.stringContaining('Could not connect to the MCP server "failing"')]);
  expect(Object.keys(project.lock().servers)).toEqual(["failing", "sibling"]);
  expect([project.names("failing"), project.names("sibling")]).toEqual([["a"], ["c"]]);
  expect(sibling.running()).toEqual([]);
  sibling.update({ stubborn: false });
  expect((await project.sync(["--check"])).status).toBe(1);
});

test.each([
  ["repeated a cursor", { pageSize: 1, repeatCursor: true }],
  ['two tools named "a"', { tools: [tool("a"), tool("a")] }],
  ["do not fit", { tools: [tool("a", { deep: JSON.parse(`${'{"items":'.repeat(70)}{}${"}".repeat(70)}`) })] }],
])("a list that cannot be locked is an error: %s", async (reason, settings) => {
  const project = projectWith({ crm: stub(settings).transport });
  expect(await project.sync()).toMatchObject({ status: 1, stderr: expect.stringContaining(reason) });
  expect(project.exists(LOCK)).toBe(false);
});

test("a lock with a merge conflict is replaced only when every server answers; a newer one never", async () => {
  const [first, second] = [stub({ tools: [tool("a")] }), stub({ failToStart: true })];
  const conflicted = '{\n<<<<<<< HEAD\n  "format": 1,\n=======\n';
  const project = projectWith({ first: first.transport, second: second.transport }, { [LOCK]: conflicted });
  expect(await project.sync()).toMatchObject({ status: 1, stderr: expect.stringContaining("cannot be read") });
  expect(project.read(LOCK)).toBe(conflicted);
  second.update({ failToStart: false });
  expect((await project.sync()).status).toBe(0);
  expect(project.names("first")).toEqual(["a"]);

  project.write({ [LOCK]: { format: 2, servers: {} } });
  expect(await project.sync()).toMatchObject({ status: 2, stderr: expect.stringContaining("Update @agentc/core") });
  expect(project.lock().format).toBe(2);
});

test("variables are needed for a sync, and their values stay out of the lock and the output", async () => {
  const env = { CRM_TOKEN: "tok-8841-secret", CRM_DATA: temporaryFolder() };
  const described = { ...tool("a"), description: `Reads ${env.CRM_DATA} as ${env.CRM_TOKEN}.` };
  const server = stub({ tools: [described], noisy: true });
  const project = projectWith({ crm: { ...server.transport, env: { TOKEN: "${CRM_TOKEN}", DATA: "${CRM_DATA}" } } });
  expect(await project.sync()).toMatchObject({ status: 1, stderr: expect.stringContaining("CRM_DATA, CRM_TOKEN") });
  expect(await project.sync([], { env })).toMatchObject({ status: 0, stderr: "" });
  expect(project.lock().servers.crm.tools[0].description).toBe("Reads [redacted] as [redacted].");
  expect((await project.sync(["--check"], { env })).status).toBe(0);
});

test("relative paths start at the project root, wherever the command runs", async () => {
  const { command, args } = stub({ tools: [tool("a")] }).transport;
  const project = projectWith(
    { crm: { command: "sh", args: ["serve.sh", command, ...args], cwd: "servers" } },
    { "servers/serve.sh": 'exec "$@"' },
  );
  expect((await project.sync(["--project", project.dir], { cwd: temporaryFolder() })).status).toBe(0);
  expect((await project.sync(["--check"], { cwd: project.at("servers") })).status).toBe(0);
});

test("a command that is installed elsewhere uses the project's client, and names it when it is missing", async () => {
  const elsewhere = temporaryFolder();
  for (const entry of ["dist", "package.json"])
    cpSync(join(checkout, entry), join(elsewhere, entry), { recursive: true });
  mkdirSync(join(elsewhere, "node_modules"));
  for (const name of readdirSync(join(checkout, "node_modules")).filter((name) => name !== "@modelcontextprotocol")) {
    symlinkSync(join(checkout, "node_modules", name), join(elsewhere, "node_modules", name));
  }
  const options = { cli: cliPath.replace(checkout, `${elsewhere}/`), env: { NODE_PATH: "" } };
  const project = projectWith({ a: stub().transport, b: stub().transport });

  expect(await project.sync([], options)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^error: .*npm install @modelcontextprotocol\/client@2\n$/),
  });
  project.link("@modelcontextprotocol/client");
  expect((await project.sync([], options)).status).toBe(0);
});

test("a project without servers gets no lock", async () => {
  const project = projectWith(undefined);
  expect(await project.sync()).toMatchObject({ status: 0, stdout: expect.stringContaining("no servers") });
  expect(project.exists(LOCK)).toBe(false);
});
