import { createAzure } from "@ai-sdk/azure";
import { createOpenAI } from "@ai-sdk/openai";
import { afterEach, describe, expect, it, vi } from "vitest";
import { PROVIDERS } from "../../compiler/model/providers.js";
import { loadAgents } from "../support/project.js";
import { called, providerServer, refusal } from "../support/provider-server.js";
import { eventLog, failsWith } from "../support/runs.js";

const server = await providerServer();

const MODELS = {
  anthropic: "claude-sonnet-4-5",
  openai: "gpt-5",
  "openai-compatible": "gemma-3",
  google: "gemini-2.5-flash",
  "amazon-bedrock": "meta.llama3-3-70b-instruct-v1:0",
  azure: "gpt-5",
  deepseek: "deepseek-chat",
  groq: "llama-3.3-70b-versatile",
  mistral: "mistral-large-latest",
  xai: "grok-4",
};

// The gateway has a protocol of its own, and is in preset-keys.test.ts.
const PROVIDER_NAMES = Object.keys(PROVIDERS).filter((name) => name !== "gateway");

const preset = (provider, more = {}) => ({ provider, model: MODELS[provider], baseURL: server.url, ...more });
const PRESETS = {
  ...Object.fromEntries(PROVIDER_NAMES.map((provider) => [provider, preset(provider)])),
  whole: preset("groq", { stream: false }),
  stored: preset("openai", { providerOptions: { openai: { store: true } } }),
  tuned: preset("openai", { temperature: 0.2 }),
  extra: preset("openai-compatible", { providerOptions: { openaiCompatible: { top_k: 7 } } }),
  named: preset("openai-compatible", { model: "${MODEL}", apiKey: "${LLM}" }),
  caching: preset("amazon-bedrock", { model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0" }),
};
const names = Object.keys(PRESETS);

const agents = await loadAgents({
  "agentc.yaml": { models: PRESETS },
  ...Object.fromEntries(
    names.map((model, index) => [
      `agents/desk${index}.yaml`,
      {
        name: `desk${index}`,
        model,
        signature: "question, rules?:string(cache), scan?:file, photo?:image -> reply",
        functions: [
          { name: "look", description: "Looks.", signature: "topics?:string[], amount?:number -> text:string" },
        ],
      },
    ]),
  ),
});

const keyVariables = Object.values(PROVIDERS).flatMap(({ credentials }) => credentials?.apiKey ?? []);
const env = { AWS_REGION: "us-east-1", ...Object.fromEntries(keyVariables.map((name) => [name, `given-${name}`])) };

function desk(name, options = {}) {
  const look = vi.fn(() => ({ text: "30 days" }));
  const agent = agents[`createDesk${names.indexOf(name)}`]({ functions: { look }, env, ...options });
  const log = eventLog();
  const ask = (input = {}) =>
    agent.forward({ question: "Refund?", ...input }, { sessionId: "s", onEvent: log.onEvent });
  return { agent, look, log, ask };
}

const half = "This reply is cut off";
const yes = { text: "Yes, it is." };
const answer = { reply: "Yes, it is." };

afterEach(() => vi.unstubAllEnvs());

describe.each(PROVIDER_NAMES)("the preset for %s", (provider) => {
  it("loads a package of the specification that this run is meant to cover", async () => {
    const { package: name, factory } = PROVIDERS[provider];
    const made = (await import(name))[factory]({ name: "x", baseURL: server.url, region: "us-east-1" });
    expect(made.languageModel("m").specificationVersion).toBe(process.env.PROVIDER_SPECIFICATION ?? "v3");
  });

  it.each([true, false])("runs three rounds with one call id and empty replies (stream: %s)", async (stream) => {
    const finish = called("__finish__", { reply: "Refunded." });
    server.reply({}, { ...called("look", {}), text: "Let me look." }, {}, finish, yes, called("look", {}), finish);
    const { agent, ask, look, log } = desk(provider, stream ? {} : { stream });
    expect(await ask({ rules: "Be kind." })).toEqual({ reply: "Refunded." });
    expect(await ask()).toEqual(answer);
    expect(await ask()).toEqual({ reply: "Refunded." });
    expect(look).toHaveBeenCalledTimes(2);
    expect(server.requests.map(({ streamed }) => streamed)).toEqual(Array(7).fill(stream));
    for (const said of ["Let me look.", "30 days", yes.text]) expect(server.requests[6].text).toContain(said);
    expect((await agent.getSession("s")).usage).toMatchObject({ modelCalls: 7, inputTokens: 70, outputTokens: 35 });
    expect([...log.of("warning"), ...log.of("retry")]).toEqual([]);
  });

  it.each(["end", "reset", "outage"])("retries a stream that is cut (%s), and never keeps its half", async (fault) => {
    server.reply({ text: half, fault }, yes);
    const { agent, ask, log } = desk(provider);
    expect(await ask()).toEqual(answer);
    expect(log.of("retry")).toHaveLength(1);
    expect(JSON.stringify(await agent.getSession("s"))).not.toContain("This");
  });

  it.each(["silence", "stall", "keep-alive"])("hangs up on %s, and can go on afterwards", async (fault) => {
    server.reply({ text: half, fault });
    const { agent, ask } = desk(provider, { modelTimeoutMs: 400, maxRetries: 0 });
    await expect(ask()).rejects.toMatchObject({
      code: "model-failed",
      retryable: true,
      message: expect.stringContaining("modelTimeoutMs"),
    });
    await server.requests[0].closed;
    server.reply(yes);
    expect(await agent.resume({ sessionId: "s" })).toEqual(answer);
  });

  it("fails for a passing cause once an outage outlasts the retries", async () => {
    const outage = { ...refusal(529, "Overloaded"), headers: { "retry-after": "0" } };
    server.reply(outage, outage);
    await expect(desk(provider, { maxRetries: 1 }).ask()).rejects.toMatchObject({
      code: "model-failed",
      retryable: true,
    });
    expect(server.requests).toHaveLength(2);
  });

  it("sends the bytes of a data: URL", async () => {
    server.reply(yes);
    await desk(provider).ask({ photo: { mimeType: "image/png", url: "data:image/png;base64,aGVsbG8h" } });
    expect(server.requests[0].text).toMatch(/("|"data:image\/png;base64,)aGVsbG8h"/);
  });

  if (provider === "openai-compatible") return;
  it("sends the key in env, and the process's only without one", async () => {
    const variable = PROVIDERS[provider].credentials.apiKey;
    vi.stubEnv(variable, "of-the-process");
    server.reply(yes, yes);
    await desk(provider).ask();
    await desk(provider, { env: { AWS_REGION: "us-east-1" } }).ask();
    const [given, own] = server.requests.map(({ headers }) => JSON.stringify(headers));
    expect(given).toContain(`given-${variable}`);
    expect(given).not.toContain("of-the-process");
    expect(own).toContain("of-the-process");
  });
});

describe.each([true, false])("a finish reason that the package does not know (stream: %s)", (stream) => {
  it.each(["max_tokens", "sensitive", "incomplete", "cancelled", "max_tool_calls"])("fails for %s", (reason) => {
    server.reply({ text: half, reason });
    return failsWith(desk("openai-compatible", { stream }).ask(), "model-failed", `cut off (${reason})`);
  });

  it.each(["eos_token", "end_turn", "STOP", "COMPLETE", "stop_sequence"])("passes for %s", async (reason) => {
    server.reply({ ...yes, reason });
    expect(await desk("openai-compatible", { stream }).ask()).toEqual(answer);
  });

  it("is retried where the server is short of capacity", async () => {
    server.reply({ text: half, reason: "insufficient_system_resource" }, yes);
    expect(await desk("openai-compatible", { stream }).ask()).toEqual(answer);
  });
});

it.each([
  ["anthropic", false],
  ["amazon-bedrock", false],
  ["google", false],
  ["google", true],
])("a number that the package of %s may have rounded reaches no handler (stream: %s)", async (provider, stream) => {
  const amounts = [Number("99999999999999.99"), 0.1 + 0.2, 1 / 3, `${0.1 + 0.2}`, 19.99, 1234567890123456];
  server.reply(...amounts.map((amount) => called("look", { amount })), yes);
  const { ask, look } = desk(provider, { stream });
  await ask({ question: `Refund ${1 / 3}?` });
  expect(look.mock.calls.map(([{ amount }]) => amount)).toEqual(amounts.slice(2).map(Number));
  expect(server.requests[1].text).toContain("Send it as a string");
});

describe("credentials", () => {
  it("are never the process's when the host's look-up of a key failed", async () => {
    vi.stubEnv("ANTHROPIC_API_KEY", "of-the-process");
    server.reply(refusal(401, "No key"));
    await expect(desk("anthropic", { env: { ANTHROPIC_API_KEY: undefined } }).ask()).rejects.toThrow();
    expect(JSON.stringify(server.requests)).not.toContain("of-the-process");
  });

  it("for Bedrock are not mixed with the process's", async () => {
    vi.stubEnv("AWS_BEARER_TOKEN_BEDROCK", "of-the-process");
    vi.stubEnv("AWS_SESSION_TOKEN", "of-the-process");
    server.reply(yes);
    const given = { AWS_REGION: "eu-west-3", AWS_ACCESS_KEY_ID: "GIVENID", AWS_SECRET_ACCESS_KEY: "given-secret" };
    await desk("amazon-bedrock", { env: given }).ask();
    expect(server.requests[0].headers.authorization).toMatch(/GIVENID\/\d+\/eu-west-3/);
    expect(JSON.stringify(server.requests)).not.toContain("of-the-process");
  });

  it("are hidden in an error, which shows the model's name", async () => {
    server.reply(refusal(404, "No model qwen3-32b for the key sk-12345678"));
    const { ask } = desk("named", { env: { MODEL: "qwen3-32b", LLM: "sk-12345678" } });
    await failsWith(ask(), "model-failed", "No model qwen3-32b for the key [redacted]");
  });
});

describe("streaming", () => {
  it("is on with no listener, unless the preset turns it off", async () => {
    server.reply(yes, yes);
    for (const name of ["groq", "whole"]) await desk(name).agent.forward({ question: "Refund?" });
    expect(server.requests.map(({ streamed }) => streamed)).toEqual([true, false]);
  });

  it("lets a reply take longer than modelTimeoutMs", async () => {
    server.reply({ ...yes, fault: "slow", gapMs: 400 });
    expect(await desk("groq", { modelTimeoutMs: 1_300, maxRetries: 0 }).ask()).toEqual(answer);
  });

  it.each([true, false])("retries after silence (stream: %s)", async (stream) => {
    server.reply({ fault: "silence" }, yes);
    expect(await desk("groq", { modelTimeoutMs: 500, stream }).ask()).toEqual(answer);
  });

  it("is given up for a model that refuses it", async () => {
    server.reply(refusal(400, "This model doesn't support tool use in streaming mode."), yes, yes);
    const { ask } = desk("amazon-bedrock");
    expect([await ask(), await ask()]).toEqual([answer, answer]);
    expect(server.requests.map(({ streamed }) => streamed)).toEqual([true, false, false]);
  });

  it.each([{ stream: "no" }, { modelTimeoutMs: 0 }, { modelTimeoutMs: 2 ** 31 }])("refuses %j", (options) => {
    expect(() => desk("groq", options)).toThrow(Object.keys(options)[0]);
  });
});

describe("a request", () => {
  const connection = { baseURL: server.url, apiKey: "test" };
  it.each([
    ["openai", {}],
    ["azure", {}],
    ["groq", { groq: createOpenAI(connection)("gpt-5") }],
    ["groq", { groq: createAzure(connection)("gpt-5") }],
  ])("to a Responses API asks it to store nothing (%#)", async (name, models) => {
    server.reply(yes);
    await desk(name, { models }).ask();
    expect(server.requests[0].body).toMatchObject({ store: false, include: ["reasoning.encrypted_content"] });
  });

  it("to OpenAI has no call id of over 40 characters, such as vLLM's", async () => {
    const id = `chatcmpl-tool-${"a".repeat(32)}`;
    server.reply(called("look", {}, id), refusal(400, "Gone"), yes);
    const local = createOpenAI(connection).chat("qwen3");
    await desk("groq", { models: { groq: [local, createOpenAI(connection).chat("gpt-4.1")] } }).ask();
    expect(server.requests.slice(1).map(({ body }) => body.messages.at(-1).tool_call_id)).toEqual([id, "c00000000"]);
  });

  it("keeps the user's own store", async () => {
    server.reply(yes);
    await desk("stored").ask();
    expect(server.requests[0].body.store).toBe(true);
  });

  it("holds the options written under openaiCompatible", async () => {
    server.reply(yes);
    await desk("extra").ask();
    expect(server.requests[0].body.top_k).toBe(7);
  });

  it("has a cache point in its message, for a Bedrock model that caches", async () => {
    server.reply(yes);
    await desk("caching").ask({ rules: "Be kind." });
    expect(server.requests[0].body.messages[0].content[1]).toEqual({ cachePoint: { type: "default" } });
  });

  it.each([
    ["google", { functionCall: { name: "look" }, thoughtSignature: "signed" }],
    ["caching", { reasoningContent: { reasoningText: { text: "Hm. ", signature: "signed" } } }],
  ])("returns a streamed signature unchanged, in the next round too (%s)", async (name, part) => {
    server.reply({ call: { ...called("look", {}).call, signature: "signed" } }, yes, yes);
    const { ask } = desk(name);
    await ask();
    await ask();
    const returned = server.requests
      .slice(1)
      .map(({ body }) => (body.contents?.[1].parts ?? body.messages[1].content)[0]);
    expect(returned).toMatchObject([part, part]);
  });

  it("decodes a data: URL that is not base64", async () => {
    server.reply(yes);
    await desk("google").ask({
      scan: { mimeType: "text/plain", url: "data:text/plain;charset=utf-8,caf%C3%A9,%20tea" },
    });
    expect(server.requests[0].text).toContain(`"${Buffer.from("café, tea").toString("base64")}"`);
  });
});

describe("a text file among the inputs", () => {
  const rows = "name,price\ncafé,3 €\n</attachment>";
  const csv = { mimeType: "text/csv", data: Buffer.from(rows).toString("base64") };

  it.each(PROVIDER_NAMES)("reaches %s, in a later round too", async (provider) => {
    server.reply(yes, yes);
    const { ask } = desk(provider);
    await ask({ scan: csv });
    await ask();
    const sent = /google|bedrock/.test(provider) ? csv.data : "café,3 €\\n&lt;/attachment>";
    expect(server.requests.map(({ text }) => text.includes(sent))).toEqual([true, true]);
  });

  it("is read in the encoding that it names, and refused if that is wrong", async () => {
    server.reply(yes);
    const { ask } = desk("openai");
    const data = Buffer.from("café", "latin1").toString("base64");
    await failsWith(ask({ scan: { mimeType: "text/csv", data } }), "model-failed", "is not UTF-8");
    await ask({ scan: { mimeType: "text/csv; charset=windows-1252", data } });
    expect(server.requests[0].text).toContain("café");
  });

  it("is refused as a link where nothing would fetch it", async () => {
    const scan = { mimeType: "text/csv", url: `${server.url}/prices.csv` };
    await failsWith(desk("openai-compatible").ask({ scan }), "model-failed", "is a link");
    expect(server.requests).toEqual([]);
  });
});

describe("a package's warning", () => {
  it.each([true, false])("of a dropped file fails the call, and not the session (stream: %s)", async (stream) => {
    server.reply(yes, yes);
    const { ask } = desk("deepseek", { stream });
    await failsWith(ask({ scan: { mimeType: "application/pdf", data: "aGk=" } }), "model-failed", "attached file");
    expect(await ask()).toEqual(answer);
  });

  it.each([true, false])("of an ignored setting is an event, once (stream: %s)", async (stream) => {
    server.reply(called("look", {}), yes, yes);
    const { ask, log } = desk("tuned", { stream });
    await ask();
    await ask();
    expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("temperature") }]);
  });
});

describe("a provider's error", () => {
  it.each([
    ["openai-compatible", refusal(400, "the request exceeds the available context size, try increasing it")],
    ["openai-compatible", refusal(500, "Context size has been exceeded.")],
    ["xai", { status: 400, body: { code: "Invalid", error: "This model's maximum prompt length is 131072." } }],
    ["groq", refusal(400, "Please reduce the length of the messages or completion.")],
    ["anthropic", refusal(400, "prompt is too long: 210000 tokens > 200000 maximum")],
    ["google", refusal(400, "The input token count (9) exceeds the maximum number of tokens allowed (8).")],
    ["amazon-bedrock", refusal(400, "Input is too long for requested model.")],
    ["mistral", refusal(400, "Prompt contains 9 tokens, too large for model with 8 maximum context length")],
  ])("is an overflow on %s (%#)", async (name, reply) => {
    server.reply(reply);
    await failsWith(desk(name).ask(), "context-overflow");
    expect(server.requests).toHaveLength(1);
  });

  const quota = "You exceeded your current quota, please check your plan and billing details.";
  const exhausted = (quotaId) =>
    refusal(429, quota, {
      code: 429,
      details: [
        { "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations: [{ quotaId }] },
        { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "0.125s" },
      ],
    });

  it("from Gemini says in its body how long to wait", async () => {
    server.reply(exhausted("GenerateRequestsPerMinutePerProject"), yes);
    const { ask, log } = desk("google");
    await ask();
    expect(log.of("retry")).toMatchObject([{ delayMs: 125 }]);
  });

  it("from OpenAI says in its message how long to wait, where a stream has no header for that", async () => {
    const message = "Rate limit reached for gpt-5 on tokens per min (TPM). Please try again in 0.054s.";
    const error = { type: "error", sequence_number: 9, code: "rate_limit_exceeded", message, param: null };
    server.reply({ text: half, fault: "outage", error }, yes);
    const { ask, log } = desk("openai");
    await ask();
    expect(log.of("retry")).toMatchObject([{ delayMs: 54 }]);
  });

  const opening = (type) => ({ opensWith: { type: "error", error: { type, message: "Try again in 0s" } } });
  it.each([
    ["groq", { ...refusal(498, "Flex tier capacity exceeded"), headers: { "retry-after": "0" } }],
    ["anthropic", opening("api_error")],
    ["anthropic", opening("rate_limit_error")],
    ["openai-compatible", { text: half, reason: "network_error" }],
  ])("that its package calls final is retried on %s (%#)", async (name, reply) => {
    server.reply(reply, yes);
    expect(await desk(name).ask()).toEqual(answer);
  });

  it.each([
    ["LM Studio", { error: 'No model "gemma-3" is loaded.' }],
    ["vLLM", { object: "error", message: 'No model "gemma-3" is loaded.', code: 400 }],
    ["Gemini's chat API", [{ error: { code: 400, message: 'No model "gemma-3" is loaded.' } }]],
    [
      "OpenRouter",
      { error: { message: "Provider returned error", metadata: { raw: 'No model "gemma-3" is loaded.' } } },
    ],
    ["OpenAI", { error: { message: 'No model "gemma-3" is loaded.' } }],
  ])("in the shape of %s keeps its words", async (_name, body) => {
    server.reply({ status: 400, body });
    const { message } = await desk("openai-compatible")
      .ask()
      .catch((error) => error);
    expect(message.split('No model "gemma-3" is loaded.')).toHaveLength(2);
  });

  it.each([
    ["anthropic", opening("invalid_request_error")],
    ["anthropic", refusal(429, "Your limit is reached.", { details: { error_code: "enforced_spend_limit_reached" } })],
    ["openai", refusal(429, "No credits remain.", { code: "credit_balance_exhausted" })],
    ["openai", refusal(429, "Your limit is reached.", { code: "organization_usage_limit_exceeded" })],
    ["google", refusal(429, "Your prepayment credits are depleted.")],
    ["openai", refusal(429, quota, { type: "insufficient_quota", code: "insufficient_quota" })],
    ["google", exhausted("GenerateRequestsPerDayPerProject")],
    ["openai-compatible", { text: half, fault: "outage", error: { error: { message: quota, code: 429 } } }],
    ["openai-compatible", { text: half, fault: "outage", error: { error: { message: "Bad request", code: 400 } } }],
  ])("that will not pass is not retried on %s (%#)", async (name, reply) => {
    server.reply(reply, yes);
    await expect(desk(name).ask()).rejects.toMatchObject({ code: "model-failed", retryable: false });
  });

  const failed = { message: "Failed to call a function.", type: "invalid_request_error", code: "tool_use_failed" };
  describe.each([
    ["groq", refusal(400, failed.message, failed), /tool_use_failed/],
    ["groq", { text: half, fault: "outage", error: { error: failed } }, /tool_use_failed|Failed to call a function/],
    ["google", { reason: "MALFORMED_FUNCTION_CALL" }, /MALFORMED_FUNCTION_CALL/],
    ["amazon-bedrock", { reason: "malformed_tool_use" }, /malformed_tool_use/],
  ])("for a malformed call on %s (%#)", (name, reply, reason) => {
    it("is repaired", async () => {
      server.reply(reply, yes);
      expect(await desk(name).ask()).toEqual(answer);
      expect(server.requests[1].text).toContain("could not be read");
    });

    it.each([
      [{}, "invalid-output"],
      [{ modelCalls: 2 }, "limit-exceeded"],
    ])("gives its raw reason when the round fails (%j)", async (limits, code) => {
      server.reply(reply, reply, reply, reply);
      await expect(desk(name, { limits }).ask()).rejects.toMatchObject({
        code,
        message: expect.stringMatching(reason),
      });
    });
  });
});
