import { expect, test } from "vitest";
import { callStep, textStep } from "../../runtime/testing/index.js";
import { createProject, loadAgents } from "../support/project.js";
import { eventLog, scripted } from "../support/runs.js";
import {
  compiled,
  content,
  document,
  integer,
  listen,
  object,
  parameter,
  ref,
  shopClerk,
  shopFiles,
  string,
} from "./support.js";

const order = (more) =>
  object({ customer: string, "ship[to]": string, count: integer }, { required: ["customer", "count"], ...more });
const post = (operationId, schema, type) => ({ post: { operationId, requestBody: content(schema, type) } });
const spec = document({
  "/orders": { ...post("place", order()), get: { operationId: "list", parameters: [parameter("customer", "query")] } },
  "/open": post("open", order({ additionalProperties: string })),
  "/form": post("form", object({ customer: string }), "application/x-www-form-urlencoded"),
  "/users/:id/a:b/:other": { get: { operationId: "user", parameters: [parameter("id", "path", { schema: string })] } },
});
const inputs = { customer: "request", "body.customer": "request", "body.ship[to]": { $text: "home" } };
const hints = (entry, settings) => compiled(shopFiles(spec, entry, settings)).diagnostics.map(({ hint }) => hint);

test("the host fills a field of a body, which the model can neither see nor set", async () => {
  const [run, server] = [await shopClerk(spec, { approval: false, inputs }), await listen()];
  const { model, results, events } = await run(server.url, [
    ["place", { body: { count: 1 }, "body.customer": "other" }],
    ["place", { body: { count: 2, customer: "other" } }],
    ["open", { body: { count: 3, customer: "other", ship_to: "away" } }],
    ["open", { body: { count: 4, "ship[to]": "away" } }],
    ["form", {}],
    ["list", {}],
  ]);
  const sent = (count) => ({ count, customer: "Go.", "ship[to]": "home" });
  expect(server.requests.slice(0, 2).map(({ body }) => JSON.parse(body))).toEqual([sent(1), sent(3)]);
  expect(server.requests.slice(2)).toMatchObject([{ body: "customer=Go." }, { url: "/orders?customer=Go." }]);
  expect(results[1].error).toContain("body.customer is not a known field");
  expect(results[3].error).toContain("write ship_to in place of ship[to]");
  expect(JSON.stringify(model.requests[0].tools)).not.toMatch(/customer|ship/);
  expect(events.find(({ type }) => type === "tool-call").filled).toEqual(["body.customer", "body.ship_to"]);
});

test("such a field is typed in events, and a flow's step needs only the others", async () => {
  const files = {
    ...shopFiles(spec, { only: ["place"], inputs: { "body.customer": "request" } }),
    "agents/flow.yaml": {
      name: "flow",
      signature: "who -> done:boolean",
      functions: [{ api: "shop", only: ["place"], approval: false, inputs: { "body.customer": "who" } }],
      steps: [{ function: "shop.place", inputs: { body: { count: 2 } } }, { return: { done: true } }],
    },
  };
  const server = await listen();
  await (await loadAgents(files)).createFlow({ env: { SHOP_URL: server.url } }).forward({ who: "Ann" });
  expect(JSON.parse(server.requests[0].body)).toEqual({ count: 2, customer: "Ann" });
  const project = createProject({
    ...files,
    "app.ts": `import { createFlow } from "./generated/index.js";
createFlow().forward({ who: "" }, { onEvent: (event) => event.type === "tool-call" && event.name === "shop.place" && event.arguments["body.customer"].trim() });`,
  });
  project.build();
  expect(project.tsc()).toBe("");
});

test("a path parameter may be written as a router does", async () => {
  const [run, server] = [await shopClerk(spec), await listen()];
  await run(server.url, [["user", { id: "a/b" }]]);
  expect(server.requests[0].url).toBe("/users/a%2Fb/a:b/:other");
});

test("a newcomer's mistakes get the fix", () => {
  expect(hints({ only: ["place"], inputs: { customer: "request" } })).toEqual(["Did you mean `body.customer`?"]);
  expect(hints({ only: ["place"], inputs: { "body.count": "request" } })).toEqual([expect.stringContaining("types")]);
  expect(hints({ only: ["shop.place"] })).toEqual(["Write it without its namespace: `place`."]);
  expect(hints({}, { headers: { Authorization: "Bearer $TOKEN" } })).toEqual([expect.stringContaining("needs braces")]);
});

test("a wrong type beside a reference refuses no argument", async () => {
  const body = object({ state: { ...ref("State"), type: "object" } });
  const careless = document({ "/orders": post("place", body) }, { State: { ...string, enum: ["open"] } });
  const [run, server] = [await shopClerk(careless), await listen()];
  const sent = { state: "open" };
  await run(server.url, [["place", { body: sent }]]);
  expect(server.requests.map((request) => JSON.parse(request.body))).toEqual([sent]);
});

test.each([
  ["a union", { oneOf: [order(), object({ gift: string })] }, ["invalid-value"]],
  ["a list", { type: "array", items: order() }, ["invalid-value"]],
  ["open", { type: "object", additionalProperties: true }, ["unused-value"]],
  ["without that field", object({ gift: string }), []],
])("another body that is %s is reported if the model could write the field there", (_, schema, codes) => {
  const both = document({ "/a": post("place", order()), "/b": post("other", schema) });
  const { diagnostics } = compiled(shopFiles(both, { inputs: { "body.customer": "request" } }));
  expect(diagnostics.map(({ code }) => code)).toEqual(codes);
});

const int64 = { ...integer, format: "int64" };
const LONG = "1234567890123456789";

/** `own` is the body's one field that the model writes. With a `$` in it, the runtime gets the document's own schema. */
function ledgerFiles(type, own = "note", entry = { approval: false }) {
  const parameters = [parameter("id", "path", { schema: { ...int64, minimum: 1 } })];
  const body = object({ owner: int64, others: { type: "array", items: int64 }, [own]: string });
  const ledger = document({ "/{id}": { post: { operationId: "book", parameters, requestBody: content(body) } } });
  const functions = [{ api: "shop", inputs: { id: "who", "body.owner": "who", "body.others": ["who"] }, ...entry }];
  const signature = `who:${type} -> reply`;
  const steps = [{ function: "shop.book" }, { return: { reply: { $text: "Done" } } }];
  return {
    ...shopFiles(ledger),
    "agents/clerk.yaml": { name: "clerk", signature, functions },
    "agents/flow.yaml": { name: "flow", signature, functions, steps },
  };
}

test.each([
  ["string", "note", [LONG, "42"], ["0", `${LONG}0`, "abc"]],
  ["string", "$note", [LONG, "42"], ["0"]],
  ["integer", "note", [42], [0]],
])("the host fills an int64 from a %s, with every digit (%s)", async (type, own, valid, invalid) => {
  const { createClerk, createFlow } = await loadAgents(ledgerFiles(type, own));
  for (const create of [createClerk, createFlow]) {
    const server = await listen();
    for (const who of [...valid, ...invalid]) {
      const script = { clerk: [callStep("shop.book", {}), textStep("Done")] };
      const run = scripted(create, script, { env: { SHOP_URL: server.url } }).agent.forward({ who }, eventLog());
      if (create === createFlow && invalid.includes(who)) await expect(run).rejects.toThrow("Invalid arguments");
      else await run;
    }
    expect(server.requests.map(({ url, body }) => [url, body])).toEqual(
      valid.map((id) => [`/${id}`, `{"others":[${id}],"owner":${id}}`]),
    );
  }
});

test("a filled int64 is typed, and stays a number for a condition that reads it", () => {
  const project = createProject(ledgerFiles("string"));
  project.build();
  expect(project.tsc()).toBe("");
  const codes = (type) =>
    compiled(ledgerFiles(type, "note", { approval: { when: "id > 5" } })).diagnostics.map(({ code }) => code);
  expect([codes("integer"), codes("string")]).toEqual([[], ["type-mismatch", "type-mismatch"]]);
});
