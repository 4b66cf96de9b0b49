import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { createGateway } from "ai6";
import { afterAll, beforeEach, describe, expect, it } from "vitest";
import { createProject, loadAgents } from "../support/project.js";
import { called, providerServer, refusal } from "../support/provider-server.js";
import { eventLog, failsWith } from "../support/runs.js";

const server = await providerServer();

/** The gateway takes the AI SDK's call options as they are, and streams its parts. It is busy for the first request. */
const posted = [];
const gateway = http.createServer(async (request, response) => {
  posted.push({ headers: request.headers, body: await json(request) });
  if (posted.length === 1) {
    const error = { type: "rate_limit_exceeded", message: "Slow down." };
    response.writeHead(429, { "retry-after": "0" }).end(JSON.stringify({ error }));
    return;
  }
  const usage = { inputTokens: { total: 100, cacheRead: 60, cacheWrite: 30 }, outputTokens: { total: 10 } };
  const parts = [
    { type: "text-delta", id: "0", delta: "Yes." },
    { type: "finish", finishReason: { unified: "stop", raw: "end_turn" }, usage },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(parts.map((part) => `data: ${JSON.stringify(part)}\n\n`).join(""));
});
await once(gateway.listen(0, "127.0.0.1"), "listening");
const gatewayURL = `http://127.0.0.1:${gateway.address().port}/v4/ai`;
beforeEach(() => void posted.splice(0));
afterAll(() => gateway.close().closeAllConnections());

const AGENT = {
  name: "desk",
  signature: "question -> reply",
  functions: [{ name: "look", description: "Looks.", signature: "-> text:string" }],
};
const env = { OPENAI_API_KEY: "key", AZURE_API_KEY: "key", AI_GATEWAY_API_KEY: "gateway-key", VERSION: "2024-10-21" };

async function run(preset, options = {}) {
  const main = { model: "gpt-5", baseURL: server.url, ...preset };
  const { createDesk } = await loadAgents({ "agentc.yaml": { models: { main } }, "agents/desk.yaml": AGENT });
  const log = eventLog();
  await createDesk({ env, functions: { look: () => ({ text: "Found." }) }, ...options }).forward(
    { question: "?" },
    log,
  );
  return log;
}

const yes = { text: "Yes." };

it.each([
  [{ provider: "openai", api: "chat" }, "/v1/chat/completions"],
  [{ provider: "openai", api: "responses" }, "/v1/responses"],
  [{ provider: "azure", apiVersion: "preview" }, "/v1/responses?api-version=preview"],
  [{ provider: "azure", apiVersion: "2025-04-01-preview" }, "/v1/responses?api-version=2025-04-01-preview"],
  [{ provider: "azure", apiVersion: "${VERSION}" }, "/v1/deployments/gpt-5/chat/completions?api-version=2024-10-21"],
  [{ provider: "azure", apiVersion: "v1", api: "chat" }, "/v1/chat/completions?api-version=v1"],
])("%j calls %s", async (preset, url) => {
  server.reply(called("look", {}), yes);
  const log = await run({ ...preset, providerOptions: { openai: { reasoningEffort: "low" } } });
  expect(server.requests.map((request) => request.url)).toEqual([url, url]);
  expect(server.requests[0].text).toContain('effort":"low"');
  expect(log.of("finish")[0].usage.inputTokens).toBe(20);
});

it("signs Bedrock's requests for the preset's region, and not the environment's", async () => {
  server.reply(yes);
  const aws = { AWS_REGION: "us-east-1", AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "secret" };
  await run({ provider: "amazon-bedrock", model: "mistral.large", region: "eu-west-3" }, { env: aws });
  expect(server.requests[0].headers.authorization).toContain("/eu-west-3/bedrock/");
});

it("retries as often as the preset says, whatever the option", async () => {
  server.reply(...Array(3).fill({ ...refusal(503, "Down"), headers: { "retry-after": "0" } }));
  await failsWith(run({ provider: "openai", maxRetries: 1 }, { maxRetries: 5 }), "model-failed", "Down");
  expect(server.requests).toHaveLength(2);
});

describe("the gateway", () => {
  const preset = { provider: "gateway", model: "anthropic/claude-sonnet-4.5", baseURL: gatewayURL };
  const marks = () => JSON.stringify(posted[1].body.prompt).match(/cacheControl/g) ?? [];

  it("gets the key, any provider's options and Claude's cache marks, and its wait is honoured", async () => {
    const providerOptions = { gateway: { order: ["bedrock"] }, anthropic: { effort: "low" } };
    const log = await run({ ...preset, providerOptions, price: { input: 1e6, output: 2e6, cacheRead: 1e5 } });
    expect(posted[1].headers).toMatchObject({
      authorization: "Bearer gateway-key",
      "ai-language-model-id": preset.model,
    });
    expect(posted[1].body.providerOptions).toEqual(providerOptions);
    expect(marks()).toHaveLength(2);
    expect(log.of("retry")).toMatchObject([{ delayMs: 0 }]);
    expect(log.of("finish")[0].usage.cost).toBe(10 + 6 + 30 + 20);
  });

  it("gets them from a passed model of specification v3 too", async () => {
    const main = createGateway({ baseURL: gatewayURL, apiKey: "key" })(preset.model);
    expect(main.specificationVersion).toBe("v3");
    await run(preset, { models: { main } });
    expect(marks()).toHaveLength(2);
  });

  it.each([{ model: "openai/gpt-5" }, { providerOptions: { gateway: { caching: "auto" } } }])(
    "gets no marks with %j",
    async (more) => {
      await run({ ...preset, ...more });
      expect(marks()).toEqual([]);
    },
  );
});

it.each([
  [{ region: "eu-west-3" }, "takes no `region`"],
  [{ apiVersion: "preview" }, "takes no `apiVersion`"],
  [{ api: "chat" }, "takes no `api`"],
  [{ price: { input: 3 } }, "`output`"],
  [{ price: { input: -3, output: 1 } }, "invalid-value"],
  [{ price: { input: 3, output: 1, cached: 1 } }, "unknown-key"],
  [{ maxRetries: 1.5 }, "invalid-value"],
  [{ fallback: "backup" }, "invalid-value"],
])("refuses %j in a preset for Anthropic", (more, text) => {
  const main = { provider: "anthropic", model: "claude", ...more };
  expect(createProject({ "agentc.yaml": { models: { main } }, "agents/desk.yaml": AGENT }).build).toThrow(text);
});
