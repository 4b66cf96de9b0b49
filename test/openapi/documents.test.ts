import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout, createProject } from "../support/project.js";
import {
  compiled,
  content,
  document,
  functionsOf,
  integer,
  object,
  parameter,
  ref,
  shopFiles,
  string,
} from "./support.js";

test("every 3.x document of @readme/oas-examples builds and passes tsc", () => {
  const folder = join(checkout, "node_modules/@readme/oas-examples");
  const specs = readdirSync(folder, { recursive: true }).filter((file) =>
    /^3\.\d.(json.*\.json|yaml.petstore\.yaml)$/.test(file),
  );
  expect(specs.length).toBeGreaterThan(50);
  const project = createProject({
    "agentc.yaml": { apis: Object.fromEntries(specs.map((spec, n) => [`a${n}`, { spec, baseURL: "${URL}" }])) },
    ...Object.fromEntries(
      specs.flatMap((spec, n) => [
        [spec, readFileSync(join(folder, spec))],
        [`agents/a${n}.yaml`, { name: `a${n}`, signature: "question -> answer", functions: [{ api: `a${n}` }] }],
      ]),
    ),
  });
  project.build();
  expect(project.tsc()).toBe("");
});

const shop = document({
  "/orders": {
    get: { operationId: "list", tags: ["orders"] },
    head: { operationId: "count", tags: ["orders"] },
    post: { operationId: "place", tags: ["orders"] },
  },
  "/stock": { delete: { operationId: "clearStock", tags: ["stock"] } },
});

test.each([
  [{}, "clearStock! count* list* place!"],
  [{ tags: ["orders"], without: ["count"] }, "list* place!"],
  [{ tags: ["stock"], only: ["list"] }, "clearStock! list*"],
  [{ approval: false, idempotent: ["place"] }, "clearStock count* list* place*"],
  [{ approval: ["list", "clearStock"], idempotent: false }, "clearStock! count list! place"],
  [{ approval: "required", only: ["list"] }, "list!*"],
])("%j gives %s, where ! needs approval and * is idempotent", (entry, expected) => {
  const marked = Object.values(functionsOf(shopFiles(shop, entry))).map(
    ({ name, approval, idempotent }) => `${name}${approval ? "!" : ""}${idempotent ? "*" : ""}`,
  );
  expect(marked.join(" ")).toBe(expected);
});

test("only the operations in use are emitted", () => {
  const generated = [...compiled(shopFiles(shop, { only: ["list"] })).files.values()].join();
  expect(generated).toContain('path: "/orders"');
  expect(generated).not.toMatch(/clearStock|\/stock/);
});

test("an operation without a usable id still gets a name that providers take", () => {
  const id = { parameters: [parameter("id", "path")] };
  const paths = {
    "/orders/{id}": { ...id, get: {}, put: { operationId: "orders/replace one" }, post: { operationId: 404 } },
    "/a-b": { get: {} },
    "/a/b": { get: {} },
    "/long": { get: { operationId: "x".repeat(90) } },
  };
  expect(Object.keys(functionsOf(shopFiles(document(paths))))).toEqual([
    "404",
    expect.stringMatching(/^getAB_\w{8}$/),
    expect.stringMatching(/^getAB_\w{8}$/),
    "getOrdersById",
    "orders_replace_one",
    expect.stringMatching(/^x{49}_\w{8}$/),
  ]);
});

const posting = (schema, schemas, version) =>
  document({ "/": { post: { operationId: "save", requestBody: content(schema) } } }, schemas, version);
const bodyOf = (...parts) => functionsOf(shopFiles(posting(...parts))).save.input.properties.body;

test("allOf is merged, read-only fields are left out, and nullable becomes a type", () => {
  const base = object(
    { id: { ...integer, readOnly: true }, size: { type: "number", minimum: 0 } },
    { required: ["id"] },
  );
  const own = {
    properties: { size: { ...integer, minimum: 1 }, tone: { allOf: [ref("Tone")], nullable: true } },
    required: ["size"],
  };
  expect(bodyOf({ allOf: [ref("Base"), own] }, { Base: base, Tone: { ...string, enum: ["a", 1] } })).toEqual({
    type: "object",
    properties: { size: { ...integer, minimum: 1 }, tone: { type: ["string", "null"], enum: ["a", "1", null] } },
    required: ["size"],
  });
});

test("a union takes the fields beside it, also where its members extend it", () => {
  const schemas = {
    Pet: object({ name: string }, { oneOf: [ref("Cat"), ref("Dog")] }),
    Cat: { allOf: [ref("Pet"), object({ lives: integer })] },
    Dog: { allOf: [ref("Pet"), object({ tricks: integer })] },
  };
  const [cat, dog] = [object({ name: string, lives: integer }), object({ name: string, tricks: integer })];
  expect(bodyOf(ref("Pet"), schemas)).toEqual({ anyOf: [cat, dog] });
  expect(bodyOf(ref("Cat"), schemas)).toEqual(cat);
  expect(
    bodyOf({ oneOf: [{ type: "null" }, { oneOf: [{ const: 1, title: "Low" }, { const: 2 }] }] }, {}, "3.1.0"),
  ).toEqual({
    anyOf: [{ type: "null" }, { enum: [1, 2], description: "1: Low" }],
  });
});

test("a long chain of types, and one that doubles at each level, are cut short for the model", () => {
  const chain = (fields) =>
    Object.fromEntries(
      Array.from({ length: 3000 }, (_, n) => [`T${n}`, n === 2999 ? string : object(fields(ref(`T${n + 1}`)))]),
    );
  for (const schemas of [chain((next) => ({ next })), chain((next) => ({ left: next, right: next }))])
    expect(JSON.stringify(bodyOf(ref("T0"), schemas))).toContain("A nested T");
});

test("a document may be YAML with a byte-order mark and CRLF, among the agents, and spread over files", () => {
  const saved = (text) => new TextEncoder().encode(`\ufeff${text.replaceAll("\n", "\r\n")}`);
  const { save } = functionsOf({
    ...shopFiles({}, {}, { spec: "agents/api/shop.yml" }),
    "agents/api/shop.yml": saved("openapi: 3.0\npaths:\n  /:\n    $ref: 'paths/the%20root.yaml'\n"),
    "agents/api/paths/the root.yaml": saved(
      "post:\n  operationId: save\n  description: |\n    One.\n    Two.\n  requestBody: { $ref: '../parts.json#/Body' }\n",
    ),
    "agents/api/parts.json": saved(JSON.stringify({ Body: content({ $ref: "#/Name" }), Name: string }, null, 1)),
  });
  expect(save).toMatchObject({ description: "One.\nTwo.", input: { properties: { body: string } } });
});

test("without a baseURL, the document's own server is used", () => {
  const servers = [{ url: "http://127.0.0.1:{port}/v1", variables: { port: { default: "1" } } }];
  const { list } = functionsOf(shopFiles({ ...shop, servers }, {}, { baseURL: undefined }));
  expect(list.target.tool.declared.request.server).toBe("http://127.0.0.1:1/v1");
});

const getting = (get, path = "/") => document({ [path]: { get } });

test.each([
  [shopFiles({ swagger: "2.0", paths: {} }), "invalid-spec shop.json:2 This is Swagger 2"],
  [shopFiles({ openapi: "4.0.0" }), "invalid-spec shop.json:2 This is OpenAPI `4.0.0`"],
  [shopFiles({ name: "a package" }), "invalid-spec shop.json:1 This is not an OpenAPI document"],
  [shopFiles({ openapi: "3.0.0" }), "invalid-spec shop.json:2 This document has no `paths`"],
  [shopFiles({ openapi: "3.0.0", paths: [] }), "invalid-spec shop.json:3 This must be a map of paths"],
  [shopFiles('{\n"openapi": "3.0.0",\n}'), "invalid-spec shop.json:3 This is not JSON"],
  [shopFiles('{\n"openapi": "3.0.0",\n"paths": nothing, "info": {}}'), "invalid-spec shop.json:3 This is not JSON"],
  [{ ...shopFiles({}, {}, { spec: "a.yaml" }), "a.yaml": "openapi: 3.0.0\n\tpaths: {}" }, "yaml-syntax a.yaml:2"],
  [shopFiles(Buffer.from("{}", "utf16le")), "invalid-encoding shop.json:1"],
  [shopFiles(document({ "/": { GET: {} } })), "`GET` is not in lower case"],
  [shopFiles(getting({}, "/{id}")), "does not declare its path parameter `id`"],
  [shopFiles(getting({ parameters: [{ name: "a", in: "body" }] })), "`a` has no valid `in`"],
  [shopFiles(getting({ parameters: [parameter("a", "query", { style: "label" })] })), "`label` is not a `style`"],
  [shopFiles(getting({ parameters: [{ $ref: "#/paths/~1/get/parameters/0" }] })), "leads back to itself"],
  [
    shopFiles(getting({ responses: { 200: content({ items: ref("Lost") }) } })),
    "`#/components/schemas/Lost` leads nowhere",
  ],
  [shopFiles(posting({ $ref: "http://127.0.0.1:1/a.json" })), "`http://127.0.0.1:1/a.json` is a URL"],
  [shopFiles(posting({ $ref: "../a.json" })), "is outside the project"],
  [shopFiles(posting({ $ref: "a.json" })), "names a file that is not there"],
  [shopFiles(posting({ type: "text" })), "`text` is not a type"],
  [
    shopFiles(document({ "/": { get: { operationId: "a" }, put: { operationId: "b" } } }), { only: ["c"] }),
    "no function `c`",
  ],
  [shopFiles(shop, { tags: ["order"] }), "no operation with the tag `order`"],
  [shopFiles(shop, { approval: ["plase"] }), "no function `plase`"],
  [shopFiles(shop, {}, { spec: "https://shop.invalid/openapi.json" }), "A build follows no URL"],
  [shopFiles(shop, {}, { spec: "lost.json" }), "missing-file agentc.yaml"],
  [shopFiles(shop, {}, { baseURL: undefined }), "needs a `baseURL`"],
  [shopFiles(shop, {}, { headers: { Authorization: "Bearer abc123def456" } }), "literal-secret"],
])("mistake %# is named once", (files, expected) => {
  const found = compiled(files).diagnostics.map(
    ({ code, file, line, message }) => `${code} ${file}:${line} ${message}`,
  );
  expect(found).toEqual([expect.stringContaining(expected)]);
});

test("a mistake matters only in an operation that is used", () => {
  const paths = { "/a": { get: { operationId: "same" }, put: { operationId: "same" } }, "/b": { get: {} } };
  expect(compiled(shopFiles(document(paths))).diagnostics[0].message).toContain("share the `operationId` `same`");
  expect(Object.keys(functionsOf(shopFiles(document(paths), { without: ["same"] })))).toEqual(["getB"]);
});
