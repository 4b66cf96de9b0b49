import { expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { providerServer } from "../support/provider-server.js";

const server = await providerServer();
const body = {
  type: "object",
  properties: {
    card: { type: "object", properties: { number: { type: "string" } }, required: ["number", "cvc"] },
    contact: {
      type: "object",
      properties: { mail: { type: "string" }, phone: { type: "string" } },
      anyOf: [{ required: ["mail"] }, { required: ["phone"] }],
    },
    size: { type: "string", enum: ["", "large"] },
    level: { enum: [1, "top"] },
    ids: { type: ["string", "array"], items: { type: "string" } },
  },
};
const post = {
  operationId: "order",
  summary: "Orders.",
  requestBody: { content: { "application/json": { schema: body } } },
};
const { createDesk } = await loadAgents({
  "agentc.yaml": {
    models: { main: { provider: "google", model: "gemini-2.5-flash", baseURL: server.url } },
    apis: { shop: { spec: "shop.json", baseURL: server.url } },
  },
  "shop.json": { openapi: "3.1.0", info: { title: "Shop", version: "1" }, paths: { "/orders": { post } } },
  "agents/desk.yaml": {
    name: "desk",
    types: { Line: "sku, unitPrice:number" },
    signature: 'question -> stars:integer(min 1, max 5) "How good.", lines:map<string, Line>, note',
    functions: [{ api: "shop", only: ["order"] }],
  },
});

async function sentSchemas() {
  server.reply({ text: JSON.stringify({ stars: 3, lines: {}, note: "" }) });
  await createDesk({ env: { GOOGLE_GENERATIVE_AI_API_KEY: "given-key" } }).forward({ question: "How?" });
  return server.requests[0].body.tools[0].functionDeclarations.map(
    (tool) => (tool.parameters ?? tool.parametersJsonSchema).properties,
  );
}

// Version 4 of Google's package sends a schema as it is.
const isWhole = process.env.PROVIDER_SPECIFICATION === "v4";

it("tells Gemini of bounds and maps, in words if its package leaves them out", async () => {
  const { stars, lines, note } = (await sentSchemas()).at(-1);
  const [bounds, description] = [{ minimum: 1, maximum: 5 }, "How good."];
  expect(stars).toMatchObject(
    isWhole ? { ...bounds, description } : { description: `${description} JSON Schema: ${JSON.stringify(bounds)}` },
  );
  expect(JSON.stringify(lines)).toContain("unitPrice");
  expect(note).toEqual({ type: "string" });
});

it("rewrites an unknown required field, an untyped union, an empty label and a list among types, unless all is sent", async () => {
  const [fields] = await sentSchemas();
  if (isWhole) return expect(fields.body.properties).toEqual(body.properties);
  const { card, contact, size, level, ids } = fields.body.properties;
  expect(card).toMatchObject({ required: ["number"], description: expect.stringContaining("cvc") });
  expect(contact.anyOf).toBeUndefined();
  expect(contact.description).toContain('{"required":["phone"]}');
  expect(size).toEqual({ type: "string", description: 'JSON Schema: {"enum":["","large"]}' });
  expect(level).toEqual({ description: 'JSON Schema: {"enum":[1,"top"]}' });
  expect(ids).toEqual({ anyOf: [{ type: "string" }, { type: "array", items: { type: "string" } }] });
});
