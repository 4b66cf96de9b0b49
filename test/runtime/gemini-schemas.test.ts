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
  return server.requests[0].body.tools[0].functionDeclarations.map(({ parameters }) => parameters.properties);
}

it("tells Gemini in words the bounds and maps that its package leaves out", async () => {
  const { stars, lines, note } = (await sentSchemas()).at(-1);
  expect(stars.description).toBe('How good. JSON Schema: {"minimum":1,"maximum":5}');
  expect(lines.description).toContain("unitPrice");
  expect(note).toEqual({ type: "string" });
});

it("sends Gemini no unknown required field, no union without types, no empty label and no list without items", async () => {
  const [fields] = await sentSchemas();
  const { card, contact, size, ids } = fields.body?.properties ?? fields;
  expect(card).toMatchObject({ required: ["number"], description: expect.stringContaining("cvc") });
  expect(contact.anyOf).toBeUndefined();
  expect(contact.description).toContain('{"required":["phone"]}');
  expect(size).toEqual({ type: "string", description: 'JSON Schema: {"enum":["","large"]}' });
  expect(ids).toEqual({ anyOf: [{ type: "string" }, { type: "array", items: { type: "string" } }] });
});
