import { request as httpRequest } from "node:http";
import { finishStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { caller, FILES, listen, nodeListener, REFUND, reply, served } from "./support.js";

const generated = await loadAgents(FILES);

const SESSION = "/agents/desk/sessions/s";
const LIMIT = 1000;
const ROUTES = [
  { method: "POST", path: "/agents/desk/runs", body: { input: { question: "Hi" }, sessionId: "new" } },
  { method: "POST", path: `${SESSION}/resume`, body: {} },
  { method: "POST", path: `${SESSION}/abort`, body: {} },
  { method: "DELETE", path: SESSION },
  { method: "GET", path: SESSION },
  { method: "GET", path: `${SESSION}/events` },
  { method: "GET", path: "/agents/desk/sessions" },
  { method: "GET", path: "/openapi.json" },
];

/** A real server with one paused session of ann's. `refuses` checks that a request leaves it as it was. */
async function paused() {
  const { handler, run, store, model, errors } = served(generated, { desk: [REFUND] }, { maxBodyBytes: LIMIT });
  await run({ input: { question: "PRIVATE" } });
  const { url } = await listen(nodeListener(handler));
  const stored = async () =>
    JSON.stringify([await store.list({ agent: "desk" }), await store.read({ scope: "ann", id: "s" })]);
  const before = await stored();
  const refuses = async (pending, status, code) => {
    const refusal = await reply(pending);
    expect(refusal).toMatchObject({ http: status, error: { code, message: expect.stringMatching(/\w+ \w+/) } });
    expect(JSON.stringify(refusal)).not.toMatch(/PRIVATE|SECRET|refund/);
    expect([await stored(), model.requests.length, errors]).toEqual([before, 1, []]);
  };
  /** `fetch` will not send a GET with a body. */
  const sendRaw = (method, path, raw, headers = {}) =>
    new Promise((resolve, reject) => {
      const all = { "x-user": "boss", "content-type": "application/json", "content-length": raw.length, ...headers };
      const onResponse = async (incoming) =>
        resolve(new Response(Buffer.concat(await incoming.toArray()), { status: incoming.statusCode }));
      httpRequest(url + path, { method, headers: all, agent: false }, onResponse)
        .on("error", reject)
        .end(raw);
    });
  return { send: caller(fetch, url), direct: caller(handler), sendRaw, refuses, url };
}

describe.each(ROUTES)("$method $path", ({ method, path, body }) => {
  it("refuses no user, a malformed body and an oversized one", async () => {
    const { send, sendRaw, refuses } = await paused();
    await refuses(send(method, path, { user: null, body }), 401, "unauthorized");
    for (const raw of ["{", "[]", "null", '{"unknown":1}', Buffer.from([0x22, 0xff, 0x22])]) {
      await refuses(sendRaw(method, path, raw), 400, "invalid-request");
    }
    await refuses(sendRaw(method, path, JSON.stringify({ ...body }) + " ".repeat(LIMIT)), 413, "body-too-large");
  });
});

it.each(ROUTES.filter(({ path }) => path.startsWith(SESSION)))(
  "answers $method $path alike for another scope, another agent and no session",
  async ({ method, path, body }) => {
    const { send, refuses } = await paused();
    await refuses(send(method, path, { user: "bob", body }), 404, "session-not-found");
    const unknown = await reply(send(method, path.replace("/sessions/s", "/sessions/none"), { body }));
    expect(await reply(send(method, path, { user: "bob", body }))).toEqual(unknown);
    await refuses(send(method, path.replace("desk", "outline"), { body }), 404, "session-not-found");
  },
);

it("gives another scope its own list, and its own session under the same id", async () => {
  const { run, send, model } = served(generated, { desk: () => textStep("Yes") });
  await run({ input: { question: "PRIVATE" } });
  expect(await (await send("GET", "/agents/desk/sessions", { user: "bob" })).json()).toEqual([]);
  expect((await run({}, { user: "bob" })).status).toBe(200);
  expect(JSON.stringify(model.requests[1].prompt)).not.toContain("PRIVATE");
});

describe.each(ROUTES.filter(({ method }) => method !== "GET"))("$method $path", ({ method, path, body = {} }) => {
  it("takes only JSON", async () => {
    const { send, direct, refuses, url } = await paused();
    for (const type of ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data; a=application/json"]) {
      await refuses(send(method, path, { body, headers: { "content-type": type } }), 415, "unsupported-media-type");
    }
    const compressed = send(method, path, { body, headers: { "content-encoding": "gzip" } });
    await refuses(compressed, 415, "unsupported-media-type");
    expect((await compressed).headers.get("accept-encoding")).toBe("identity");
    const untyped = (request) => {
      request.headers.delete("content-type");
      return fetch(request);
    };
    await refuses(caller(untyped, url)(method, path, { body }), 415, "unsupported-media-type");
    if (method !== "POST") return;
    for (const headers of [{ origin: "https://other.invalid" }, { "sec-fetch-site": "cross-site" }]) {
      await refuses(direct(method, path, { headers }), 415, "unsupported-media-type");
    }
  });

  it("stops reading a streamed body at the limit", async () => {
    const { send, direct, refuses } = await paused();
    let pulled = 0;
    const endless = new ReadableStream({
      pull(controller) {
        pulled++;
        controller.enqueue(Buffer.alloc(100, " "));
      },
    });
    await refuses(direct(method, path, { raw: endless }), 413, "body-too-large");
    expect(pulled).toBeLessThan(15);
    await refuses(send(method, path, { raw: new Blob([" ".repeat(200_000)]).stream() }), 413, "body-too-large");
  });
});

it("takes a body of exactly the limit, and refuses a deep one", async () => {
  const { send } = served(generated, { desk: [textStep("Yes")] }, { maxBodyBytes: 300_000 });
  const post = (raw) => reply(send("POST", "/agents/desk/runs", { raw }));
  const text = '{"input":{"question":"é"}}';
  expect(await post(text.padEnd(299_999))).toMatchObject({ http: 200 });
  expect(await post(text.padEnd(300_000))).toMatchObject({ http: 413 });
  const deep = "[".repeat(100_000) + "]".repeat(100_000);
  expect(await post(`{"input":{"question":${deep}}}`)).toMatchObject({ http: 400 });
  expect(await post('{"input":{"question":"Hi","__proto__":{"customerId":"x"}}}')).toMatchObject({ http: 400 });
  const resume = send("POST", `${SESSION}/resume`, { raw: `{"answers":{"a":${deep}}}` });
  expect(await reply(resume)).toMatchObject({ http: 400 });
});

it("lets no route reach a child's session", async () => {
  const desk = [spawnStep("clerk", { name: "kim", input: { task: "File" } }), textStep("Filed")];
  const { run, send, agent } = served(generated, { desk, clerk: [finishStep({ done: "Yes" })] });
  await run();
  const [{ sessionId }] = (await agent.getSession("s", { scope: "ann" })).children;
  for (const { method, path, body } of ROUTES.filter(({ path }) => path.startsWith(SESSION))) {
    const refusal = await reply(send(method, path.replace("/sessions/s", `/sessions/${sessionId}`), { body }));
    expect(refusal, path).toMatchObject({ http: 404, error: { code: "session-not-found" } });
  }
  expect(await reply(run({ sessionId }))).toMatchObject({ http: 409, error: { code: "session-mismatch" } });
  expect(await agent.getSession(sessionId, { scope: "ann" })).toMatchObject({ status: "completed", rounds: [{}] });
});
