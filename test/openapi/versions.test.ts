// What differs between OpenAPI 3.0, 3.1 and 3.2. The values are those of each specification's own examples.

import { expect, test } from "vitest";
import {
  compiled,
  content,
  document,
  functionsOf,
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

const FORM = "application/x-www-form-urlencoded";
const whole = (name, schema, type, more) => ({ name, in: "querystring", ...content(schema, type, more) });
const list = (items) => ({ type: "array", items });

const latest = document(
  {
    "/orders": {
      query: {
        operationId: "search",
        requestBody: { content: { "application/json": { $ref: "#/components/mediaTypes/Search" } } },
      },
      additionalOperations: { COPY: {}, CONNECT: {} },
    },
    "/form": {
      get: {
        operationId: "form",
        parameters: [whole("all", object({}), FORM, { encoding: { ids: { explode: false } } })],
      },
    },
    "/path": { get: { operationId: "path", parameters: [whole("selector", string, "application/jsonpath")] } },
    "/cookie": { get: { operationId: "cookie", parameters: [parameter("color", "cookie", { style: "cookie" })] } },
  },
  {},
  "3.2.0",
);
latest.components.mediaTypes = { Search: { schema: object({ limit: integer }) } };

test("in 3.2, QUERY only reads, and any other method needs approval", () => {
  const { search, copyOrders } = functionsOf(shopFiles(latest));
  expect(search).toMatchObject({ idempotent: true, input: { properties: { body: object({ limit: integer }) } } });
  expect([search.approval, copyOrders.approval]).toEqual([undefined, "required"]);
  expect(Object.keys(functionsOf(shopFiles(document({ "/": latest.paths["/orders"], "/a": { get: {} } }))))).toEqual([
    "getA",
  ]);
});

test("3.2's methods, whole queries and cookies are sent as it says", async () => {
  const run = await shopClerk(latest);
  const server = await listen(({ method }, response) =>
    method === "QUERY" ? response.writeHead(303, { location: "/found" }).end() : sendJson(response, {}),
  );
  const { results } = await run(`${server.url}?v=1`, [
    ["search", { body: { limit: 2 } }],
    ["copyOrders", {}],
    ["form", { all: { foo: "a + b", bar: true, tags: ["x", "y"], ids: [1, 2] } }],
    ["path", { selector: "$.a.b[1:1]" }],
    ["cookie", { color: { R: 100, G: "a%2Fb=" } }],
    ["form", { all: { v: 2 } }],
    ["cookie", { color: "blue; admin=1" }],
    ["connectOrders", {}],
  ]);
  expect(server.requests.map(({ method, url, body, headers }) => `${method} ${url} ${headers.cookie ?? body}`)).toEqual(
    [
      'QUERY /orders?v=1 {"limit":2}',
      "GET /found?v=1 ",
      "COPY /orders?v=1 ",
      "GET /form?v=1&foo=a%20%2B%20b&bar=true&tags=x&tags=y&ids=1,2 ",
      "GET /path?v=1&%24.a.b%5B1%3A1%5D ",
      "GET /cookie?v=1 R=100; G=a%2Fb=",
    ],
  );
  expect(results.slice(5).map(({ error }) => error)).toEqual(
    ["must not set v", "is a cookie", "does not send CONNECT"].map((text) => expect.stringContaining(text)),
  );
});

const posting = (requestBody, version, schemas = {}) =>
  document({ "/": { post: { operationId: "save", requestBody } } }, schemas, version);

test.each([
  [posting(content(list({}), "multipart/mixed", { itemEncoding: {} }), "3.2.0"), "unnamed parts"],
  [document({ "/": { additionalOperations: { "A B": {} } } }, {}, "3.2.0"), "not an HTTP method"],
  [document({}, {}, "3.3.0"), "only 3.0 to 3.2"],
])("what cannot be sent is refused (%#)", (spec, expected) => {
  expect(compiled(shopFiles(spec)).diagnostics).toMatchObject([{ message: expect.stringContaining(expected) }]);
});

test("from 3.1 on, a part without a type is a file", async () => {
  const fields = object({ file: list({}), icon: {}, meta: {} });
  const encoding = { icon: { contentType: "image/png" }, meta: { contentType: "application/json" } };
  const body = content(fields, "multipart/form-data", { encoding });
  const [run, server] = [await shopClerk(posting(body, "3.1.0")), await listen()];
  await run(server.url, [["save", { body: { file: ["one"], icon: { data: "AP8Q" }, meta: { a: 1 } } }]]);
  const [{ bytes, headers }] = server.requests;
  const read = await new Response(bytes, { headers: { "content-type": headers["content-type"] } }).formData();
  expect([...read.values()]).toMatchObject([
    { type: "application/octet-stream", size: 3 },
    { type: "image/png", size: 3 },
    '{"a":1}',
  ]);
  expect(functionsOf(shopFiles(posting(body, "3.0.3"))).save.input.properties.body).toEqual(fields);
});

test.each([
  ["3.0.3", "multipart/form-data", { contentType: "application/json", explode: true }, { a: 1 }, '\r\n\r\n{"a":1}'],
  ["3.1.0", "multipart/form-data", { contentType: "application/json", explode: true }, { a: 1 }, 'name="a"\r\n\r\n1'],
  ["3.1.0", FORM, { contentType: "text/plain" }, ["a", "b"], "meta=a&meta=b"],
])("in %s, %s with the encoding %j", async (version, type, meta, value, expected) => {
  const body = content(object({ meta: {} }), type, { encoding: { meta } });
  const [run, server] = [await shopClerk(posting(body, version)), await listen()];
  await run(server.url, [["save", { body: { meta: value } }]]);
  expect(server.requests[0].body).toContain(expected);
});

const bodyOf = (schema, schemas) =>
  functionsOf(shopFiles(posting(content(schema), "3.1.0", schemas))).save.input.properties.body;

test("the model is told that a text is base64", () => {
  const icon = { ...string, contentMediaType: "image/png", contentEncoding: "base64" };
  expect(bodyOf(object({ icon })).properties.icon).toEqual({ ...string, format: "byte" });
});

test("the model is told the value of a discriminator that only a reference's name gives", () => {
  const schemas = {
    Cat: object({ petType: string, lives: integer }),
    Dog: object({ petType: string, tricks: integer }),
    Fish: object({ petType: { const: "fish" } }),
  };
  const discriminator = { propertyName: "petType", mapping: { dog: "#/components/schemas/Dog", puppy: "Dog" } };
  const { anyOf } = bodyOf({ oneOf: Object.keys(schemas).map(ref), discriminator }, schemas);
  expect(anyOf.map(({ description }) => description)).toEqual([
    'Its petType is "Cat".',
    'Its petType is "dog" or "puppy".',
    undefined,
  ]);
});
