import { inspect } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { httpStub, open, rejection, stub, tool } from "./stubs.js";

const SECRET = "sk-4f9a/Qx+77";
const say = (text, rest = {}) => ({ result: { content: [{ type: "text", text }], ...rest } });

test("unset variables are named, and nothing starts", async () => {
  const server = stub();
  const transport = { ...server.transport, env: { A: "${FIRST}", B: "${SECOND}", C: "${THIRD:-x}" } };
  const error = await rejection(open({ ...server, transport }).call("send"));
  expect([error.code, error.message]).toEqual([
    "missing-variable",
    'The MCP server "stub" needs the environment variables FIRST, SECOND, which are not set.',
  ]);
  expect(server.pids()).toEqual([]);
});

test("a process gets its declared variables, and not the host's others", async () => {
  vi.stubEnv("HOST_ONLY", "private");
  onTestFinished(() => vi.unstubAllEnvs());
  const server = stub();
  const { call } = open({ ...server, transport: { ...server.transport, env: { MODE: "${M:-fast}" } } }, process.env);
  expect(await call("env", { name: "MODE" })).toBe("fast");
  expect(await call("env", { name: "HOST_ONLY" })).toBe("unset");
});

test("a process's credentials are hidden in results, and its plain settings are not", async () => {
  const server = stub();
  const cases = [
    ["TOKEN", SECRET, "[redacted]"],
    ["PASSWORD", "swordfish", "[redacted]"],
    ["UNTELLING", "a81f0c2277d1", "[redacted]"],
    ["DATABASE", "postgres://app:hunter22@db/shop?sslmode=require", "[redacted]"],
    ["FILE", server.file, server.file],
    ["NEW_FILE", `${server.file}.db`, `${server.file}.db`],
    ["BASE64", "/9xQ2mZ7pL0=", "[redacted]"],
    ["STAGE", "production", "production"],
    ["REGION", "eu-west-1", "eu-west-1"],
    ["SITE", "https://shop.example", "https://shop.example"],
  ];
  const declared = Object.fromEntries(cases.map(([name]) => [name, `\${${name}}`]));
  const { call } = open({ ...server, transport: { ...server.transport, env: declared } }, Object.fromEntries(cases));
  for (const [name, , shown] of cases) expect(await call("env", { name })).toBe(shown);
  expect(await call("reply", say("we require hunter22"))).toBe("we require [redacted]");
});

test("what a failing process wrote is shown without its secrets", async () => {
  const server = stub({ failToStart: true });
  const transport = { ...server.transport, env: { TOKEN: "${T}" } };
  const error = await rejection(open({ ...server, transport }, { T: SECRET }).call("send"));
  expect(error.message).toBe(
    'Could not connect to the MCP server "stub": its process ended with exit code 1. It last wrote:\n' +
      "cannot log in with [redacted]",
  );
  expect(inspect(error)).not.toContain(SECRET);
});

test("headers reach the server, a run's own first, and never come back", async () => {
  const server = await httpStub();
  const transport = { url: "${URL}", headers: { "X-Key": "${KEY}", Authorization: "Bearer shared" } };
  const { call } = open({ ...server, transport }, { URL: server.url, KEY: SECRET });
  const run = { headers: { authorization: "Bearer run-token-1" } };

  expect(await call("reply", say(`${SECRET} run-token-1 ${encodeURIComponent(SECRET)}`), run)).toBe(
    "[redacted] [redacted] [redacted]",
  );
  expect(server.requests.at(-1).headers).toMatchObject({ "x-key": SECRET, authorization: "Bearer run-token-1" });
  expect(await call("reply", say("", { structuredContent: { [SECRET]: [SECRET] } }), run)).toEqual({
    "[redacted]": ["[redacted]"],
  });
  await expect(call("reply", say(`bad ${SECRET}`, { isError: true }), run)).rejects.toThrow(/^bad \[redacted]$/);
  await expect(call("refuse", { message: "bad run-token-1" }, run)).rejects.toThrow(/^bad \[redacted]$/);

  server.intercept(({ headers }) => new Response(`${headers.authorization} or ${headers["x-key"]}?`, { status: 401 }));
  await expect(call("send", {}, run)).rejects.toThrow(/HTTP 401: \[redacted] or \[redacted]\?$/);
});

test.each([
  [{ url: "${V}" }, "its url is no http or https address"],
  [{ url: "http://me:${V}@HOST/mcp" }, "its url holds credentials"],
  [{ url: "http://HOST/mcp", headers: { "X-Key": "${V}\nmore" } }, 'the header "X-Key" holds a character'],
])("a malformed setting is explained without its value: %j", async (declared, reason) => {
  const { host } = new URL((await httpStub()).url);
  const transport = { ...declared, url: declared.url.replace("HOST", host) };
  const error = await rejection(open({ tools: [tool("send")], transport }, { V: "value-9137" }).call("send"));
  expect([error.code, error.message]).toEqual(["mcp-failed", expect.stringContaining(reason)]);
  expect(inspect(error)).not.toContain("value-9137");
});
