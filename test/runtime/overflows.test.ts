// Refusals as services word them, through their real packages. The wordings are from public error reports.

import { expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { providerServer, refusal } from "../support/provider-server.js";
import { eventLog } from "../support/runs.js";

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
  ["xai", bare("This model's maximum prompt length is 8192 but the request contains 9000 tokens."), true],
  // A proxy
  ["openai-compatible", refusal(413, "Request Entity Too Large"), false],
  ["openai-compatible", refusal(400, "Context overflow"), false],
  // llama.cpp
  ["openai-compatible", refusal(400, "the request exceeds the available context size", { n_ctx: 8192 }), true],
  ["openai-compatible", refusal(400, "request (9000 tokens) exceeds the available context size (8192 tokens)"), true],
  // vLLM
  [
    "openai-compatible",
    refusal(400, "The prompt (length 9000) is longer than the maximum model length of 8192."),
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

it("a preset's `contextWindow` is not sent, and leaves room for `maxOutputTokens`", async () => {
  const { say, log } = chat(providers.length);
  server.reply(...Array(5).fill({ text: "Yes." }));
  for (let round = 0; round < 3; round++) await say("Tea. ".repeat(300));
  expect(log.of("compaction")).toMatchObject([{ reason: "window", contextWindow: 2000 }]);
  expect(JSON.stringify(server.requests)).not.toContain("contextWindow");
});
