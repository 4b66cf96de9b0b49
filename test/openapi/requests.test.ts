import { expect, test } from "vitest";
import { content, document, integer, listen, object, parameter, ref, shopClerk, string } from "./support.js";

const VALUES = ["", "blue", ["blue", "black", "brown"], { R: 100, G: 200, B: 150 }];

// "Style Examples" in the specification, 3.0.4 and 3.1.1. `null` marks what it leaves undefined, or a path cannot hold.
const TABLE = [
  ["path", "matrix", false, ";color", ";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"],
  ["path", "matrix", true, ";color", ";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"],
  ["path", "label", false, null, ".blue", ".blue,black,brown", ".R,100,G,200,B,150"],
  ["path", "label", true, null, ".blue", ".blue.black.brown", ".R=100.G=200.B=150"],
  ["path", "simple", false, null, "blue", "blue,black,brown", "R,100,G,200,B,150"],
  ["path", "simple", true, null, "blue", "blue,black,brown", "R=100,G=200,B=150"],
  ["header", "simple", false, "", "blue", "blue,black,brown", "R,100,G,200,B,150"],
  ["header", "simple", true, "", "blue", "blue,black,brown", "R=100,G=200,B=150"],
  ["cookie", "form", false, "color=", "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
  ["cookie", "form", true, "color=", "color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"],
  ...["query", "form"].flatMap((place) => [
    [place, "form", false, "color=", "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
    [place, "form", true, "color=", "color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"],
    [place, "spaceDelimited", false, null, null, "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"],
    [place, "pipeDelimited", false, null, null, "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"],
    [place, "deepObject", true, null, null, null, "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"],
  ]),
];

const FORM = "application/x-www-form-urlencoded";

test("every style and explode is sent as the specification's table has it", async () => {
  const paths = TABLE.map(([place, style, explode], row) => {
    const declared =
      place === "form"
        ? { requestBody: content(object({ color: {} }), FORM, { encoding: { color: { style, explode } } }) }
        : { parameters: [parameter("color", place, { style, explode })] };
    return [`/${row}${place === "path" ? "/{color}" : ""}`, { post: { operationId: `row${row}`, ...declared } }];
  });
  const run = await shopClerk(document(Object.fromEntries(paths)));
  const server = await listen();
  for (const [row, [place, style, explode, ...cells]] of TABLE.entries()) {
    const given = VALUES.filter((_, column) => cells[column] !== null);
    await run(
      server.url,
      given.map((color) => [`row${row}`, place === "form" ? { body: { color } } : { color }]),
    );
    const sent = server.requests.splice(0).map(({ url, headers, body }) => {
      return { header: headers.color, cookie: headers.cookie, form: body }[place] ?? url.replace(/^\/\d+[/?]/, "");
    });
    expect(sent, `${place} ${style} ${explode}`).toEqual(cells.filter((cell) => cell !== null));
  }
});

const orders = document({
  "/orders/{id}/lines": {
    parameters: [parameter("id", "path", { schema: string }), parameter("limit", "query", { schema: string })],
    post: {
      operationId: "search",
      parameters: [
        parameter("limit", "query", { schema: integer }),
        parameter("id", "query"),
        parameter("body", "query"),
        parameter("page[size]", "query"),
        parameter("next", "query", { allowReserved: true }),
        parameter("deep", "query", { style: "deepObject" }),
        parameter("free", "query"),
        { name: "where", in: "query", ...content({}) },
        parameter("X-Note", "header"),
        parameter("X-Tenant", "header", { required: true }),
        parameter("Authorization", "header", { required: true }),
        parameter("Host", "header"),
        parameter("theme", "cookie"),
      ],
      requestBody: content({}),
    },
  },
});
const settings = { headers: { "x-tenant": "acme", Cookie: "${JAR:-a=1}" } };

test("parameters keep their names, unless one is taken or providers refuse it", async () => {
  const run = await shopClerk(orders, { approval: false }, settings);
  const server = await listen();
  const args = {
    ...{ id: "7", id_query: "q 1", body_query: "b", page_size: 2, limit: 5, where: { a: [1] }, free: null },
    ...{ next: "/a?b=c&d#e+%2F%", deep: { a: [{ b: 1 }], c: null }, theme: "a; b=2", body: { note: "é" } },
  };
  const { model } = await run(`${server.url}/v1/?version=3`, [["search", args]]);
  expect(server.requests).toMatchObject([
    {
      url: "/v1/orders/7/lines?version=3&limit=5&id=q%201&body=b&page%5Bsize%5D=2&next=/a?b=c%26d%23e%2B%2F%25&deep%5Ba%5D%5B0%5D%5Bb%5D=1&where=%7B%22a%22%3A%5B1%5D%7D",
      headers: { "content-type": "application/json", "x-tenant": "acme", cookie: "a=1; theme=a%3B%20b%3D2" },
      body: '{"note":"é"}',
    },
  ]);
  expect(JSON.stringify(model.requests)).not.toMatch(/X-Tenant|Authorization|"Host"/);
});

test("a model's text stays in its path segment, its header and its own parameter", async () => {
  const run = await shopClerk(orders, { approval: false }, settings);
  const server = await listen();
  const kept = ["../../admin", "a?b#c", "//other.invalid", "%2e%2e", "a\\b", "\ud800", "$&{id}"];
  const refused = [
    ...["..", ".", ""].map((id) => ({ id })),
    { id: "1", "X-Note": "a\r\nX-Admin: 1" },
    { id: "1", "X-Note": "茶" },
    { id: "1", free: { limit: 1000 } },
    { id: "1", free: { version: 1 } },
  ];
  const calls = [...kept.map((id) => ({ id })), ...refused].map((args) => ["search", args]);
  const { results } = await run(`${server.url}?version=3`, calls);
  expect(server.requests.map(({ url }) => /^\/orders\/(.*)\/lines\?version=3$/.exec(url)[1])).toEqual([
    ...["..%2F..%2Fadmin", "a%3Fb%23c", "%2F%2Fother.invalid", "%252e%252e", "a%5Cb", "%EF%BF%BD", "%24%26%7Bid%7D"],
  ]);
  expect(results.slice(kept.length)).toEqual(
    refused.map(() => ({ error: expect.stringMatching(/^Invalid arguments/) })),
  );
});

test("forms, multipart, text and files are sent in their own formats", async () => {
  const binary = { type: "string", format: "binary" };
  const fields = { name: string, tags: { type: "array", items: string }, address: object({ zip: integer }) };
  const post = (operationId, requestBody) => ({ post: { operationId, requestBody } });
  const run = await shopClerk(
    document({
      "/form": post("form", content(object(fields), FORM)),
      "/parts": post(
        "parts",
        content(object({ ...fields, photo: binary, notes: { type: "array", items: binary } }), "multipart/form-data", {
          encoding: { notes: { contentType: "text/plain" } },
        }),
      ),
      "/xml": post("xml", content(object(fields), "application/xml")),
      "/image": post("image", content(binary, "image/*")),
      "/patch": post("patch", { content: { "text/plain": {}, "application/merge-patch+json": { schema: {} } } }),
    }),
  );
  const server = await listen();
  const given = { name: "a&b c", tags: ["x", "y"], address: { zip: 1 } };
  const photo = { data: "AP8Q", mimeType: "image/png", filename: 'a"\r\n.png' };
  const { results } = await run(server.url, [
    ["form", { body: given }],
    ["parts", { body: { ...given, photo, notes: ["one", "two"] } }],
    ["xml", { body: "<a/>" }],
    ["image", { body: photo }],
    ["patch", { body: { name: null } }],
    ["patch", {}],
    ["image", { body: { data: "not base64!" } }],
    ["image", { body: { data: "", mimeType: "a/b\r\nX: 1" } }],
  ]);
  const [form, parts, ...others] = server.requests;
  expect(form.body).toBe("name=a%26b%20c&tags=x&tags=y&address=%7B%22zip%22%3A1%7D");
  const read = await new Response(parts.bytes, {
    headers: { "content-type": parts.headers["content-type"] },
  }).formData();
  expect([read.get("name"), read.getAll("tags"), read.get("address")]).toEqual(["a&b c", ["x", "y"], '{"zip":1}']);
  expect(parts.body).toContain('name="address"\r\nContent-Type: application/json\r\n');
  expect(parts.body).toContain('filename="a%22%0D%0A.png"\r\nContent-Type: image/png\r\n');
  expect([...new Uint8Array(await read.get("photo").arrayBuffer())]).toEqual([0, 255, 16]);
  expect(read.getAll("notes").map(({ type, size }) => [type, size])).toEqual(Array(2).fill(["text/plain", 3]));
  expect(others.map(({ headers, bytes }) => [headers["content-type"], bytes.toString("latin1")])).toEqual([
    ["application/xml", "<a/>"],
    ["image/png", "\x00\xff\x10"],
    ["application/merge-patch+json", '{"name":null}'],
    [undefined, ""],
  ]);
  expect(results.slice(-2).map(({ error }) => error)).toEqual([
    expect.stringContaining("base64"),
    expect.stringContaining("mimeType"),
  ]);
});

test("a recursive body is checked at any depth, and defaults are left to the server", async () => {
  const node = object({ size: { ...integer, default: 1 }, next: { allOf: [ref("Node")], nullable: true } });
  const run = await shopClerk(
    document({ "/": { put: { operationId: "save", requestBody: content(ref("Node")) } } }, { Node: node }),
  );
  const server = await listen();
  const chain = (last) => Array.from({ length: 9 }).reduce((next) => ({ next }), last);
  const { results } = await run(server.url, [
    ["save", { body: chain({ next: null }) }],
    ["save", { body: chain({ size: "large" }) }],
  ]);
  expect(server.requests.map(({ body }) => JSON.parse(body))).toEqual([chain({ next: null })]);
  expect(results[1].error).toContain("size must be an integer");
});
