// Refusals as services word them, through their real packages. The wordings are from public error reports.

import { expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { providerServer, refusal } from "../support/provider-server.js";
import { eventLog, failsWith } from "../support/runs.js";

const server = await providerServer();

const openAi = "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.";
const bare = (error, status = 400) => ({ status, body: { error } });

/** The provider, its refusal, and whether that states the window of 8,192 tokens. */
const REFUSALS = [
  ["openai", refusal(400, openAi, { code: "context_length_exceeded" }), true],
  ["openai", refusal(400, "Your input exceeds the context window of this model."), false],
  ["openai", refusal(400, "Input tokens exceed the configured limit of 8,192 tokens. Please reduce the length."), true],
  ["openai", refusal(429, "Request too large for gpt-5 on tokens per min (TPM): Limit 8192, Requested 9000."), true],
  ["azure", refusal(400, openAi), true],
  ["anthropic", refusal(400, "prompt is too long: 9000 tokens > 8192 maximum"), true],
  ["anthropic", refusal(400, "input length and `max_tokens` exceed context limit: 7000 + 2000 > 8192"), true],
  ["anthropic", refusal(413, "Request exceeds the maximum size", { type: "request_too_large" }), false],
  ["google", refusal(400, "The input token count (9000) exceeds the maximum number of tokens allowed (8192)."), true],
  ["amazon-bedrock", refusal(400, "Input is too long for requested model."), false],
  ["deepseek", refusal(400, `${openAi} (7000 in the messages, 2000 in the completion)`), true],
  ["groq", refusal(400, "Please reduce the length of the messages or completion."), false],
  ["groq", refusal(413, "Request too large: Limit 8192, Requested 9000, please reduce your message size"), true],
  ["mistral", refusal(400, "Prompt contains 9000 tokens, too large for model with 8192 maximum context length"), true],
  ["mistral", { text: "Two", reason: "model_length" }, false],
  ["xai", bare("This model's maximum prompt length is 8192 but the request contains 9000 tokens."), true],
  ["google", refusal(400, "The input token count is 9000 but model only supports up to 8192."), true],
  ["amazon-bedrock", refusal(400, "Input Tokens Exceeded: Number of input tokens exceeds maximum length."), false],
  ["amazon-bedrock", refusal(400, "too many total text bytes: 17929476 > 16000000"), false],
  // OpenRouter, with its own words and with an upstream's
  ["openai-compatible", refusal(400, "This endpoint's maximum context length is 8192 tokens."), true],
  ["openai-compatible", refusal(400, "Input length 9000 exceeds the maximum allowed input length of 8192."), true],
  ["openai-compatible", refusal(400, "Provider returned error", { metadata: { raw: JSON.stringify(openAi) } }), true],
  // LiteLLM
  [
    "openai-compatible",
    refusal(429, "litellm.RateLimitError: Request too large for gpt-4o on tokens per min: Limit 8192, Requested 9000."),
    true,
  ],
  // Text Generation Inference, GitHub Copilot, Kimi, Qwen and Z.ai
  ["openai-compatible", bare("`inputs` tokens + `max_new_tokens` must be <= 8192. Given: 9000 `inputs`", 422), true],
  ["openai-compatible", refusal(400, "prompt token count of 9000 exceeds the limit of 8192"), true],
  ["openai-compatible", refusal(400, "Your request exceeded model token limit: 8192 (requested: 9000)"), true],
  ["openai-compatible", refusal(400, "Range of input length should be [1, 8192]"), true],
  ["openai-compatible", refusal(400, "Prompt exceeds max length", { code: "1261" }), false],
  // A proxy
  ["openai-compatible", refusal(413, "Request Entity Too Large"), false],
  ["openai-compatible", refusal(400, "Context overflow"), false],
  // llama.cpp
  ["openai-compatible", refusal(400, "the request exceeds the available context size", { n_ctx: 8192 }), true],
  ["openai-compatible", refusal(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"), true],
  // vLLM
  ["openai-compatible", refusal(400, "max_tokens must be at least 1, got -808."), false],
  [
    "openai-compatible",
    refusal(400, "The prompt (length 9000) is longer than the maximum model length of 8192."),
    true,
  ],
  [
    "openai-compatible",
    refusal(400, "This model's maximum context length is 8192 tokens. However, you requested 200 output tokens."),
    true,
  ],
  // Ollama
  ["openai-compatible", refusal(400, "prompt too long; exceeded max context length by 808 tokens"), false],
  ["openai-compatible", refusal(500, "the input length exceeds the context length"), false],
  // LM Studio
  [
    "openai-compatible",
    bare("The model is loaded with context length of only 8192 tokens, which is not enough."),
    true,
  ],
  ["openai-compatible", bare("The prompt is greater than the context length (n_keep: 9000>= n_ctx: 8192)."), true],
];

const providers = [...new Set(REFUSALS.map(([provider]) => provider))];
const preset = (provider) => ({ provider, model: "some-model", baseURL: server.url, apiKey: "${KEY}" });
const agents = await loadAgents({
  "agentc.yaml": {
    models: {
      ...Object.fromEntries(providers.map((provider) => [provider, preset(provider)])),
      small: { ...preset("groq"), contextWindow: 2000, maxOutputTokens: 1000 },
    },
  },
  ...Object.fromEntries(
    [...providers, "small"].map((model, at) => [
      `agents/a${at}.yaml`,
      { name: `a${at}`, model, signature: "say -> reply" },
    ]),
  ),
});

function chat(index) {
  const agent = agents[`createA${index}`]({ env: { KEY: "key", AWS_REGION: "us-east-1" } });
  const log = eventLog();
  return { log, say: (say) => agent.forward({ say }, { sessionId: "s", ...log }) };
}

it.each(REFUSALS)("%s refuses, and the round goes on after a summary (%#)", async (provider, reply, statesWindow) => {
  const { say, log } = chat(providers.indexOf(provider));
  server.reply({ text: "One." }, reply, { text: "They spoke of tea." }, { text: "Two." });
  await say("Tea. ".repeat(400));
  const second = "And coffee? ".repeat(statesWindow ? 1 : 1500);
  expect(await say(second)).toEqual({ reply: "Two." });
  const [{ reason, contextWindow }] = log.of("compaction");
  expect([reason, contextWindow === 8192]).toEqual(["overflow", statesWindow]);
  const [, , summary, last] = server.requests.map(({ body }) => JSON.stringify(body));
  expect(summary).not.toMatch(/"tool(s|Config|_choice)"/);
  expect(last).toContain("They spoke of tea.");
  expect(last).not.toContain("Tea. ".repeat(300));
});

it.each([
  ["amazon-bedrock", 429, "Too many tokens, please wait before trying again."],
  ["anthropic", 429, "This would exceed the rate limit of 30,000 input tokens per minute. Reduce the prompt length."],
  ["azure", 429, "Your requests to gpt-5 in East US 2 have exceeded the token rate limit for your pricing tier."],
  ["google", 429, "Quota exceeded for metric: generate_content_free_tier_input_token_count, limit: 250000"],
  // Cerebras, behind a proxy
  ["openai-compatible", 500, "Tokens per minute limit exceeded - too many tokens processed."],
])("%s limits the rate of tokens, which is no overflow (%#)", async (provider, status, message) => {
  const { say, log } = chat(providers.indexOf(provider));
  server.reply({ ...refusal(status, message), headers: { "retry-after": "0" } }, { text: "One." });
  expect(await say("Tea.")).toEqual({ reply: "One." });
  expect(log.of("retry")).toHaveLength(1);
});

it("Groq's refusal of a `max_tokens` that is too high is no overflow", async () => {
  const message =
    "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model";
  server.reply(refusal(400, message));
  await failsWith(chat(providers.indexOf("groq")).say("Tea."), "model-failed", message);
});

it("a preset's `contextWindow` is not sent, and leaves room for `maxOutputTokens`", async () => {
  const { say, log } = chat(providers.length);
  server.reply(...Array(5).fill({ text: "Yes." }));
  for (let round = 0; round < 3; round++) await say("Tea. ".repeat(300));
  expect(log.of("compaction")).toMatchObject([{ reason: "window", contextWindow: 2000 }]);
  expect(JSON.stringify(server.requests)).not.toContain("contextWindow");
});
