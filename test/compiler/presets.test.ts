import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { loadAgents } from "../support/project.js";
import { agent, built, marked } from "./support.js";

const project = (preset: object, name = "main") => ({
  ...agent({ model: name }),
  "agentc.yaml": { models: { [name]: { model: "m", baseURL: "http://127.0.0.1:9/v1", ...preset } } },
});

/** The body of the request that a preset sends. The server refuses it, which is enough. */
async function sentBody(preset: object, name?: string) {
  const bodies = [];
  const server = http.createServer(async (request, response) => {
    bodies.push(await json(request));
    response.writeHead(400).end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  const { createA } = await loadAgents(project({ ...preset, baseURL, apiKey: "${KEY:-none}" }, name));
  await expect(createA().forward({ q: "?" })).rejects.toMatchObject({ code: "model-failed" });
  return bodies[0];
}

test.each([
  ["openaiCompatible", "main"],
  ["openai-compatible", "main"],
  ["openai_compatible", "qwen3.5"],
  ["main", "main"],
  ["myLocal", "my-local"],
  ["qwen3.5", "qwen3.5"],
])("options under `%s` reach the OpenAI-compatible server of the preset `%s`", async (key, name) => {
  const providerOptions = { [key]: { top_k: 7, reasoningEffort: "low" } };
  expect(await sentBody({ provider: "openai-compatible", providerOptions }, name)).toMatchObject({
    top_k: 7,
    reasoning_effort: "low",
  });
});

test("options under another spelling reach Anthropic and OpenAI", async () => {
  const Anthropic = { metadata: { userId: "u" } };
  expect(await sentBody({ provider: "anthropic", providerOptions: { Anthropic } })).toMatchObject({
    metadata: { user_id: "u" },
  });
  expect(await sentBody({ provider: "openai", providerOptions: { openAI: { user: "u" } } })).toMatchObject({
    user: "u",
  });
});

test.each([
  ["amazon-bedrock", { amazonBedrock: { a: 1 }, anthropic: { b: 2 } }, { bedrock: { a: 1 }, anthropic: { b: 2 } }],
  ["azure", { azure: { a: 1 }, openai: { b: 2 } }, { azure: { a: 1, b: 2 } }],
  ["google", { gemini: { a: 1 } }, { google: { a: 1 } }],
  ["groq", { groq: { a: 1 } }, { groq: { a: 1 } }],
])("the options of %s go under the names that its package reads", (provider, providerOptions, expected) => {
  expect(built(project({ provider, providerOptions })).project.presets[0].settings).toEqual({
    providerOptions: expected,
  });
});

test.each([
  ["openai-compatible", { openai: { a: 1 } }, 'unknown-key "openai"'],
  ["anthropic", { openai: { a: 1 } }, 'unknown-key "openai"'],
  ["anthropic", { main: { a: 1 } }, 'unknown-key "main"'],
  ["anthropic", { thinking: { type: "enabled" } }, 'unknown-key "thinking"'],
  ["openai", { reasoningEffort: "low" }, 'invalid-value "low"'],
  ["azure", { azure: { a: 1 }, openai: { a: 2 } }, 'name-collision "a"'],
])("options that %s would drop are an error: %j", (provider, providerOptions, expected) => {
  expect(marked(project({ provider, providerOptions }))).toEqual([expected]);
});

test("`stream` is the preset's own, and no call setting", async () => {
  const { models } = await loadAgents(project({ provider: "openai", stream: false }));
  expect(models.main.stream).toBe(false);
  expect(models.main.settings).toBeUndefined();
  expect(marked(project({ provider: "openai", stream: "no" }))).toEqual(['invalid-value "no"']);
});

test.each([
  [undefined, [undefined, undefined]],
  [false, [false, false]],
  [{ resultChars: 9 }, [undefined, 9]],
  [{ inputChars: 5 }, [5, undefined]],
])("`autoUpgrade: %j` gives the sizes %j", async (autoUpgrade, sizes) => {
  const { aDefinition } = await loadAgents(agent({ autoUpgrade }));
  expect([aDefinition.inputChars, aDefinition.resultChars]).toEqual(sizes);
});

test("`resultChars` is a positive whole number, and a preset is not named as a member of Object", () => {
  expect([0, 1.5].flatMap((resultChars) => marked(agent({ autoUpgrade: { resultChars } })))).toEqual([
    "invalid-value 0",
    "invalid-value 1.5",
  ]);
  expect(marked(project({ provider: "openai" }, "valueOf"))).toEqual(['invalid-name "valueOf"']);
});
