import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { compileFiles } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";
import {
  content,
  document,
  integer,
  listen,
  object,
  parameter,
  ref,
  sendJson,
  shopClerk,
  shopFiles,
  string,
} from "./support.js";

const responses = { 200: content(ref("Order")) };
const spec = document(
  {
    "/{what}": {
      parameters: [parameter("what", "path", { schema: string })],
      get: { operationId: "read", responses },
      post: { operationId: "write", requestBody: content({}), responses },
    },
  },
  {
    Order: { allOf: [object({ id: integer }, { required: ["id"] }), object({ pin: { ...string, writeOnly: true } })] },
  },
);
const call = (name, what) => [name, name === "write" ? { what, body: { n: 1 } } : { what }];
const failure = (text) => ({ error: expect.stringContaining(text) });

const ANSWERS = {
  stray: (response) => sendJson(response, { id: "seven", extra: true }),
  order: (response) => sendJson(response, { id: 7 }),
  empty: (response) => response.writeHead(204).end(),
  long: (response) => response.writeHead(200, { "content-type": "text/plain" }).end('{"id":1234567890123456789}'),
  latin: (response) => response.writeHead(200, { "content-type": "text/csv; charset=latin1" }).end("é", "latin1"),
  pdf: (response) => response.writeHead(200, { "content-type": "application/pdf" }).end("%PDF"),
  huge: (response) => response.end(Buffer.alloc(11 * 2 ** 20, "a")),
  missing: (response) => sendJson(response, { message: "No such order" }, 404),
  made: (response) => response.writeHead(201, { location: "/orders/7" }).end(),
  busy: (response) => response.writeHead(429, { "retry-after": "30" }).end("Slow down"),
  down: (response) => response.writeHead(503).end("Try later"),
  fixed: (response) => response.writeHead(405).end(),
  cut: (response) => response.destroy(),
  half: (response) => response.writeHead(200, { "content-length": 99 }).write("{", () => response.destroy()),
  silent: () => {},
};

/** `/307-order` redirects to `/order`. */
const shop = (elsewhere) =>
  listen(({ url }, response) => {
    const [, status, what] = /^\/(?:(3\d\d)-)?(.*)/.exec(url);
    const location = { away: elsewhere, loop: url }[what] ?? `/${what}`;
    if (status) response.writeHead(Number(status), { location }).end();
    else ANSWERS[what](response);
  });

test("a model gets each response as it is, or a line about it", async () => {
  const [run, server] = [await shopClerk(spec), await shop()];
  const asked = ["stray", "empty", "long", "latin", "pdf", "huge"];
  const { results } = await run(server.url, [...asked.map((what) => call("read", what)), call("write", "missing")]);
  expect(results).toEqual([
    { id: "seven", extra: true },
    { status: 204 },
    { id: "1234567890123456789" },
    "é",
    "[application/pdf, 4 bytes, not shown]",
    "[HTTP 200, with a body of more than 10 MB, not shown]",
    { error: 'HTTP 404: {"message":"No such order"}' },
  ]);
  expect(server.requests[0].headers.accept).toBe("application/json");
});

test("a write without a clear answer is sent once and waits for a person, where a read only fails", async () => {
  const [run, server] = [await shopClerk(spec, { approval: false, timeoutMs: 500 }), await shop("http://127.0.0.1:1/")];
  for (const what of ["down", "cut", "half", "silent", "303-missing", "303-away", "301-loop"]) {
    const { outcome } = await run(server.url, [call("write", what)]);
    expect(outcome.requests, what).toMatchObject([{ kind: "outcome-unknown", function: "shop.write" }]);
    expect(server.requests.splice(0).filter(({ method }) => method === "POST")).toHaveLength(1);
    expect(await run(server.url, [call("read", what)])).toMatchObject({
      outcome: { reply: "done" },
      results: [failure("")],
    });
  }
});

test("what an answer says only in its headers, or before a pause, is not lost", async () => {
  const [run, server] = [await shopClerk(spec), await shop()];
  const { results, events } = await run(
    server.url,
    ["made", "busy", "down"].map((what) => call("write", what)),
  );
  expect(results).toEqual([{ status: 201, location: "/orders/7" }, { error: "HTTP 429 (Retry-After: 30): Slow down" }]);
  expect(events.filter(({ type }) => type === "warning")).toMatchObject([
    { message: expect.stringMatching(/^shop\.write: .*HTTP 503: Try later$/) },
  ]);
});

test("a request that was never sent is an error and a warning", async () => {
  const [run, server] = [await shopClerk(spec), await shop()];
  await server.close();
  for (const [url, reason] of [
    [server.url, "ECONNREFUSED"],
    [undefined, "SHOP_URL, which is not set"],
    ["shop.invalid", "its baseURL is no http or https address"],
  ]) {
    const { results, events } = await run(url, [call("write", "order")]);
    expect(results).toEqual([failure(reason)]);
    expect(events).toContainEqual(expect.objectContaining({ type: "warning" }));
  }
});

test("a write whose route is lost after it was sent waits for a person", async () => {
  let connection: Socket;
  const onSent = ({ socket }) => {
    connection = socket;
  };
  subscribe("undici:client:sendHeaders", onSent);
  onTestFinished(() => void unsubscribe("undici:client:sendHeaders", onSent));
  // Loopback never loses a route, so the client's socket is given the error that the system would report.
  const lost = Object.assign(new Error("read EHOSTUNREACH"), { code: "EHOSTUNREACH", syscall: "read" });
  const [run, server] = [await shopClerk(spec), await listen(() => connection.destroy(lost))];
  const { outcome } = await run(server.url, [call("write", "order")]);
  expect(outcome.requests).toMatchObject([{ kind: "outcome-unknown", function: "shop.write" }]);
});

test("a redirect that drops a write's body drops the headers that describe it", async () => {
  const headers = { "Content-Language": "nb", "X-Shop": "oslo" };
  const [run, server] = [await shopClerk(spec, { approval: false }, { headers }), await shop()];
  await run(server.url, [call("write", "303-order")]);
  const names = ["content-language", "content-type", "x-shop"];
  expect(server.requests.map((sent) => names.filter((name) => name in sent.headers))).toEqual([names, ["x-shop"]]);
});

test("redirects are followed on the origin alone", async () => {
  const other = await listen();
  const [run, server] = [await shopClerk(spec), await shop(other.url)];
  const { results } = await run(server.url, [
    call("write", "307-order"),
    call("write", "303-order"),
    call("write", "307-away"),
    call("read", "302-away"),
    call("read", "302-loop"),
  ]);
  expect(results).toEqual([
    { id: 7 },
    { id: 7 },
    failure("another origin"),
    failure("another origin"),
    failure("5 times"),
  ]);
  expect([1, 3].map((index) => server.requests[index])).toMatchObject([
    { method: "POST", url: "/order", body: '{"n":1}' },
    { method: "GET", url: "/order", body: "" },
  ]);
  expect(other.requests).toEqual([]);
});

test("a write that is moved is sent again, but a refusal of its method there may mean that it has acted", async () => {
  const [run, server] = [await shopClerk(spec, { approval: false }), await shop()];
  expect((await run(server.url, [call("write", "301-order")])).results).toEqual([{ id: 7 }]);
  const { outcome } = await run(server.url, [call("write", "301-fixed")]);
  expect(outcome.requests).toMatchObject([{ kind: "outcome-unknown" }]);
});

test("a redirect keeps the query of baseURL", async () => {
  const run = await shopClerk(spec);
  const server = await listen(({ url }, response) =>
    url.startsWith("/old") ? response.writeHead(308, { location: "/new?a=b%20c" }).end() : ANSWERS.order(response),
  );
  await run(`${server.url}?key=k%2F1`, [call("read", "old")]);
  expect(server.requests.map(({ url }) => url)).toEqual(["/old?key=k%2F1", "/new?a=b%20c&key=k%2F1"]);
});

test("a 64-bit id goes back as the string that it came as, within its bounds", async () => {
  const id = (name, place, more = {}) => parameter(name, place, { schema: { ...integer, format: "int64", ...more } });
  const get = { operationId: "read", parameters: [id("id", "path"), id("n", "query", { maximum: 9 })], responses };
  const run = await shopClerk(document({ "/{id}": { get } }, { Order: object({}) }));
  const server = await listen((_request, response) => ANSWERS.order(response));
  const long = "1234567890123456789";
  const { results } = await run(server.url, [
    ["read", { id: long }],
    ["read", { id: 1, n: long }],
    ["read", { id: `${long}0` }],
  ]);
  expect(results).toEqual([{ id: 7 }, failure("n must be"), failure("id must be")]);
  expect(server.requests.map(({ url }) => url)).toEqual([`/${long}`]);
});

test("a JSON body has a 64-bit id as a number, and text of the same digits as text", async () => {
  const id = { ...integer, format: "int64" };
  const fields = {
    id,
    note: { type: "string" },
    quoted: { ...id, type: "string" },
    lines: { type: "array", items: object({ id }) },
  };
  const requestBody = { content: { "application/json": { schema: object(fields) } } };
  const run = await shopClerk(
    document({ "/": { post: { operationId: "read", requestBody, responses } } }, { Order: object({}) }),
  );
  const server = await listen((_request, response) => ANSWERS.order(response));
  const long = "1234567890123456789";
  await run(server.url, [
    ["read", { body: { id: long, note: long, quoted: long, lines: [{ id: `-${long}` }, { id: 5 }] } }],
  ]);
  expect(server.requests.map(({ body }) => String(body))).toEqual([
    `{"id":${long},"note":"${long}","quoted":"${long}","lines":[{"id":-${long}},{"id":5}]}`,
  ]);
});

test("credentials, declared or for one run, reach the server and nothing else", async () => {
  const headers = { Authorization: "Bearer ${SHOP_TOKEN}", "X-Key": "${SHOP_SECOND}" };
  const run = await shopClerk(spec, {}, { headers });
  const server = await listen(({ url, headers: seen }, response) =>
    sendJson(response, { seen, url, self: `${server.url}/next` }, Number(url.slice(1, 4))),
  );
  const options = {
    env: { SHOP_TOKEN: "declared-7f3a9c", SHOP_SECOND: "second-51be20" },
    apis: { shop: { headers: ({ input }) => ({ authorization: `Bearer run-${input.request}-88d1e4` }) } },
  };
  const calls = [...["200", "401", "500"].map((what) => call("read", what)), call("write", "200")];
  const { outcome, events, model, results } = await run(server.url, calls, options);
  expect(server.requests[0].headers).toMatchObject({
    authorization: "Bearer run-Go.-88d1e4",
    "x-key": "second-51be20",
  });
  expect(outcome.requests).toMatchObject([{ kind: "approval", function: "shop.write" }]);
  expect(JSON.stringify([events, model.requests, outcome.state])).not.toMatch(/7f3a9c|51be20|88d1e4/);
  expect(results[0]).toMatchObject({ seen: { authorization: "[redacted]" }, self: `${server.url}/next` });

  const keyed = await run(`${server.url}?api_key=query-0c44aa`, calls.slice(0, 3), options);
  expect(server.requests.at(-1).url).toBe("/500?api_key=query-0c44aa");
  expect(JSON.stringify(keyed.events)).not.toContain("0c44aa");
});

test("a flow's step has the response's type, and fails when the response strays from it", async () => {
  const flow = (field) => ({
    ...shopFiles(spec),
    "agents/clerk.yaml": {
      name: "clerk",
      signature: "what:string -> next:integer",
      functions: [{ api: "shop", only: ["read"] }],
      steps: [{ id: "order", function: "shop.read" }, { return: { next: `order.${field} + 1` } }],
    },
  });
  await expect(loadAgents(flow("pin"))).rejects.toThrow("`pin`");
  const misspelt = JSON.parse(JSON.stringify(spec).replaceAll('"integer"', '"integre"'));
  expect(compileFiles({ ...flow("id"), "shop.json": misspelt }).diagnostics).toMatchObject([{ code: "invalid-spec" }]);
  const { createClerk } = await loadAgents(flow("id"));
  const clerk = createClerk({ env: { SHOP_URL: (await shop()).url } });
  expect(await clerk.forward({ what: "order" })).toEqual({ next: 8 });
  await expect(clerk.forward({ what: "stray" })).rejects.toThrow("its result is invalid: id must be an integer");
});

test("a declared image or PDF reaches the model as a file, unless it holds a credential", async () => {
  const getting = (operationId, type) => ({ get: { operationId, responses: { 200: content({}, type) } } });
  const paths = { "/photo": getting("photo", "image/png"), "/file": getting("file", "application/octet-stream") };
  const run = await shopClerk(document(paths), {}, { headers: { "X-Key": "${KEY}" } });
  const png = Buffer.concat([Buffer.from("iVBORw0KGgo=", "base64"), Buffer.alloc(100_000, 255)]);
  const files = [
    ["image/png", png],
    ["application/pdf; charset=binary", "%PDF"],
    ["application/zip", "PK"],
    ["image/png", "made with key-12345678"],
  ];
  const server = await listen((_request, response) => {
    const [type, bytes] = files[server.requests.length - 1];
    response.writeHead(200, { "content-type": type }).end(bytes);
  });
  const calls = ["photo", "file", "file", "photo"].map((name) => [name, {}]);
  const { results, model } = await run(server.url, calls, { env: { KEY: "key-12345678" } });
  expect(results).toEqual([
    { mimeType: "image/png", data: png.toString("base64") },
    { mimeType: "application/pdf", data: btoa("%PDF") },
    "[application/zip, 2 bytes, not shown]",
    "[image/png, 22 bytes, not shown]",
  ]);
  expect(server.requests.slice(0, 2).map(({ headers }) => headers.accept)).toEqual(["image/png", "*/*"]);
  expect(model.requests[1].prompt.at(-1).content[0].output.value).toMatchObject([
    { text: "[image/png, attached]" },
    { mediaType: "image/png" },
  ]);
});

test("a 401 names the credential that the document asks for, if the request lacked it", async () => {
  const secured = document({
    "/a": { get: { operationId: "usual" } },
    "/b": { get: { operationId: "optional", security: [{}, { token: [] }] } },
    "/c": { get: { operationId: "odd", security: [{ lost: [] }] } },
  });
  secured.security = [{ token: [] }, { key: [], session: [] }];
  secured.components.securitySchemes = {
    token: { type: "http", scheme: "bearer" },
    key: { type: "apiKey", in: "query", name: "key" },
    session: { type: "apiKey", in: "cookie", name: "sid" },
  };
  const [run, server] = [await shopClerk(secured), await listen((_request, response) => response.writeHead(401).end())];
  const plain = { error: "HTTP 401" };
  const calls = ["usual", "optional", "odd"].map((name) => [name, {}]);
  const { results, events } = await run(server.url, calls);
  const missing = "the header Authorization, or the query parameter key and the cookie sid.";
  expect(results).toEqual([failure(missing), plain, plain]);
  expect(events.filter(({ type }) => type === "warning")).toMatchObject([
    { message: expect.stringContaining(missing) },
  ]);
  for (const headers of [{ authorization: "Bearer wrong-token" }, { cookie: "a=b; sid=wrong-session" }]) {
    const apis = { shop: { headers: () => headers } };
    expect((await run(`${server.url}?key=wrong`, calls.slice(0, 1), { apis })).results).toEqual([plain]);
  }
});
