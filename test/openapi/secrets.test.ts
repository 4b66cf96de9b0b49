import { memoryStore } from "@agentc/core";
import { callStep, textStep } from "@agentc/core/testing";
import { expect, test } from "vitest";
import { loadAgents } from "../support/project.js";
import { eventLog, processView, scripted } from "../support/runs.js";
import { document, listen, sendJson, shopFiles } from "./support.js";

const spec = document({ "/": { get: { operationId: "read" } } });
const { createClerk, createFlow } = await loadAgents({
  ...shopFiles(spec, {}, { headers: { "X-Key": "${SHOP_LOGIN}" } }),
  "agents/flow.yaml": {
    name: "flow",
    signature: "request -> file:json",
    functions: [{ api: "shop" }],
    steps: [{ id: "file", function: "shop.read" }, { return: { file: "file" } }],
  },
});

/** Calls the API once. `all` is everything that a model, a listener or the store was given. */
async function read(answer, env, create = createClerk) {
  const server = await listen((_request, response) => answer(response));
  const commits = [];
  const { store } = processView(memoryStore(), (commit, write) => commits.push(commit) && write());
  const options = { store, env: { SHOP_URL: server.url, SHOP_LOGIN: "none", ...env } };
  const { agent, model } = scripted(create, { clerk: [callStep("shop.read"), textStep("Done")] }, options);
  const log = eventLog();
  await agent.forward({ request: "Go." }, { sessionId: "s", ...log });
  const all = JSON.stringify([model.requests, log.events, commits]);
  return { result: log.of("tool-result")[0].result, warnings: log.of("warning"), all };
}

test.each([
  ["CSV", "SHOP_LOGIN", 'p4"ss"9f3c1e', '"p4""ss""9f3c1e"', '"[redacted]"'],
  ["CSV", "DB_PASSWORD", 'p4"ss"9f3c1e', '"p4""ss""9f3c1e"', '"[redacted]"'],
  ["SQL", "SHOP_LOGIN", "p4'ss9f3c1e", "'p4''ss9f3c1e'", "'[redacted]'"],
  ["JSON in CSV", "SHOP_LOGIN", 'p4"ss9f3c1e', '"[""p4\\""ss9f3c1e""]"', '"[""[redacted]""]"'],
])("%s does not hide %s from redaction by doubling its quotes", async (_format, name, secret, sent, shown) => {
  const csv = (response) => response.writeHead(200, { "content-type": "text/csv" }).end(`1,${sent}`);
  const { result, all } = await read(csv, { [name]: secret });
  expect(result).toBe(`1,${shown}`);
  expect(all).not.toContain("9f3c1e");
});

const SECRET = "pä55-9f3c1e77";
const TEXT = `€ key=${SECRET};`;
const base64 = (text, encoding = "utf8") => Buffer.from(text, encoding).toString("base64");
const FILES = [
  ["UTF-8", { mimeType: "text/plain", data: base64(TEXT) }],
  ["UTF-16", { mimeType: "text/csv", data: base64(`\ufeff${TEXT}`, "utf16le") }],
  ["a named charset", { mediaType: "text/csv; charset=windows-1252", data: base64(`\x80${TEXT.slice(1)}`, "latin1") }],
  ["a data URL", { mimeType: "application/json", data: `data:application/json;base64,${base64(TEXT)}` }],
];

test.each(FILES)("a variable is hidden in the bytes of a text file: %s", async (_, file) => {
  for (const create of [createClerk, createFlow]) {
    const { result, warnings, all } = await read((to) => sendJson(to, file), { DB_PASSWORD: SECRET }, create);
    expect(result.data).toBe(base64("€ key=[redacted];"));
    expect(all).not.toContain(file.data);
    expect(warnings).toMatchObject([{ message: expect.stringContaining("DB_PASSWORD was redacted") }]);
  }
});

test.each(FILES)("the API's own credential is hidden in a file inside JSON: %s", async (_, file) => {
  const { result, all } = await read((to) => sendJson(to, file), { SHOP_LOGIN: SECRET });
  expect(result.data).toContain("[redacted]");
  expect(all).not.toContain("9f3c1e77");
});

test.each(FILES)("a file without a credential keeps its bytes: %s", async (_, file) => {
  const env = { SHOP_LOGIN: "other-51be20", DB_PASSWORD: "other-88d1e4" };
  expect(await read((to) => sendJson(to, file), env)).toMatchObject({ result: file, warnings: [] });
});
