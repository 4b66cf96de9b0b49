import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { eventLog, failsWith } from "../support/runs.js";

const agents = await loadAgents({
  "agentc.yaml": {
    models: {
      main: {
        provider: "anthropic",
        model: "claude-sonnet-4-5",
        baseURL: "${LLM_URL}",
        apiKey: "${LLM_SECRET}",
        maxOutputTokens: 123,
      },
      subagent: { provider: "openai-compatible", model: "qwen3", baseURL: "${LLM_URL}", temperature: 0.25 },
    },
  },
  "agents/desk.yaml": {
    name: "desk",
    signature: "question -> reply:string, refund?:number(min 0)",
    systemPrompt: "You are the desk.",
    functions: [
      {
        namespace: "kb",
        name: "find-policy",
        description: "Finds.",
        signature: "topic:string, limit?:integer -> text:string",
      },
      { name: "now", description: "Tells the time.", signature: "-> time:string" },
      { agent: "writer" },
    ],
  },
  "agents/writer.yaml": {
    name: "writer",
    description: "Writes.",
    signature: "points:string[] -> draft",
    systemPrompt: "You are the writer.",
  },
});

const server = new LLMock({ host: "127.0.0.1", port: 0 });
beforeAll(() => server.start());
afterAll(() => server.stop());
beforeEach(() => server.reset());

const call = (name, args) => ({ name, arguments: typeof args === "string" ? args : JSON.stringify(args) });
const finish = { toolCalls: [call("__finish__", { reply: "Refunded.", refund: 12 })] };
const usage = { prompt_tokens: 10, completion_tokens: 5, input_tokens: 10, output_tokens: 5 };

function reply(...fixtures) {
  for (const [sequenceIndex, fixture] of fixtures.entries()) {
    server.addFixture({
      match: { systemMessage: "the desk", sequenceIndex },
      ...("response" in fixture ? fixture : { response: { usage, ...fixture } }),
    });
  }
  server.addFixture({ match: { systemMessage: "the writer" }, response: { content: "Dear Ann", usage } });
}

function handlers() {
  return { kb: { "find-policy": vi.fn(() => ({ text: "30 days" })) }, now: () => ({ time: "noon" }) };
}

const PROVIDERS = {
  Anthropic: (options) => createAnthropic(options)("claude-sonnet-4-5"),
  "OpenAI Responses": (options) => createOpenAI(options).responses("gpt-5"),
  "OpenAI Chat": (options) => createOpenAI(options).chat("gpt-4.1"),
};

/** The mock's journal holds every request in one common form, so the bodies are also kept as they were sent. */
function connect(provider, options = {}) {
  const bodies = [];
  const recording = (url, init) => {
    bodies.push(JSON.parse(init.body));
    return fetch(url, init);
  };
  const main = PROVIDERS[provider]({ baseURL: `${server.url}/v1`, apiKey: "test", fetch: recording });
  const functions = handlers();
  return { bodies, functions, agent: agents.createDesk({ models: { main, subagent: main }, functions, ...options }) };
}

describe.each(Object.keys(PROVIDERS))("%s over HTTP", (provider) => {
  it("is of the specification that this run is meant to cover", () => {
    expect(PROVIDERS[provider]({}).specificationVersion).toBe(process.env.PROVIDER_SPECIFICATION ?? "v3");
  });

  it.each(["generating", "streaming"])("runs tools, a child and a 429 while %s", async (mode) => {
    reply(
      { error: { message: "Slow down", type: "rate_limit_error" }, status: 429, retryAfter: 1 },
      { toolCalls: [call("kb__find_policy", { topic: "refunds", limit: null }), call("now", "{}")] },
      { toolCalls: [call("writer", { points: ["30 days"] })] },
      finish,
    );
    const log = eventLog();
    const { agent, functions, bodies } = connect(provider);
    const output = await agent.forward({ question: "Refund?" }, { sessionId: "s", ...(mode === "streaming" && log) });
    expect(output).toEqual({ reply: "Refunded.", refund: 12 });
    expect(functions.kb["find-policy"].mock.calls.map(([args]) => args)).toEqual([{ topic: "refunds" }]);

    const journal = server.getRequests();
    expect(journal.map((entry) => entry.response.status)).toEqual([429, 200, 200, 200, 200]);
    expect(journal[1].timestamp - journal[0].timestamp).toBeGreaterThanOrEqual(990);
    const { messages, tools } = journal.at(-1).body;
    const callIds = messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id);
    expect(
      messages.filter((message) => message.role === "tool").map((message) => [message.tool_call_id, message.content]),
    ).toEqual([
      [callIds[0], '{"text":"30 days"}'],
      [callIds[1], '{"time":"noon"}'],
      [callIds[2], '{"draft":"Dear Ann"}'],
    ]);
    for (const tool of tools)
      expect(tool.function).toMatchObject({
        name: expect.stringMatching(/^\w{1,64}$/),
        parameters: { type: "object" },
      });
    for (const body of bodies) {
      expect(body.tool_choice.type ?? body.tool_choice).toBe("auto");
      expect(body.response_format ?? body.text?.format ?? body.output_config).toBeUndefined();
      expect(JSON.stringify(body.tools)).toContain('"strict":false');
    }
    expect((await agent.getSession("s")).usage).toMatchObject({ modelCalls: 4, inputTokens: 40, outputTokens: 20 });
    expect(log.of("output-delta").at(-1)?.output).toEqual(mode === "streaming" ? output : undefined);
  });

  it("retries a stream that breaks, and never takes its half", async () => {
    reply(
      { response: { content: "This reply is cut off in the mid" }, chunkSize: 4, truncateAfterChunks: 5, latency: 5 },
      finish,
    );
    const log = eventLog();
    const { agent } = connect(provider);
    await agent.forward({ question: "Refund?" }, { sessionId: "s", ...log });
    expect(log.of("retry")).toHaveLength(1);
    expect(JSON.stringify(await agent.getSession("s"))).not.toContain("This");
  });

  it("names a context overflow", async () => {
    reply({
      error: { message: "This model's maximum context length is 8 tokens.", type: "invalid_request_error" },
      status: 400,
    });
    await failsWith(connect(provider).agent.forward({ question: "Refund?" }), "context-overflow");
  });
});

describe.each(["generating", "streaming"])("reasoning makes the round trip through the store while %s", (mode) => {
  async function secondRound(provider, providerOptions) {
    reply({ ...finish, reasoning: "The policy allows it.", reasoningSignature: "signed-by-provider" }, finish);
    const middlewares = [{ wrapModelCall: (request, next) => next({ ...request, providerOptions }) }];
    const { agent, bodies } = connect(provider, { middlewares });
    const options = { sessionId: "s", ...(mode === "streaming" && eventLog()) };
    await agent.forward({ question: "Refund?" }, options);
    await agent.forward({ question: "Sure?" }, options);
    return bodies[1];
  }

  it("for Anthropic, as a signed block before its call", async () => {
    const { messages } = await secondRound("Anthropic", {
      anthropic: { thinking: { type: "enabled", budgetTokens: 1024 } },
    });
    expect(messages[1].content).toMatchObject([
      { type: "thinking", thinking: "The policy allows it.", signature: "signed-by-provider" },
      { type: "tool_use", name: "__finish__" },
    ]);
  });

  it("for OpenAI, as an encrypted item beside its call", async () => {
    const { input } = await secondRound("OpenAI Responses", { openai: { store: false } });
    expect(input.slice(2, 5)).toMatchObject([
      { type: "reasoning", id: expect.stringMatching(/^rs/), encrypted_content: expect.any(String) },
      { type: "function_call", name: "__finish__" },
      { type: "function_call_output" },
    ]);
  });
});

describe("presets", () => {
  const run = (env) => agents.createDesk({ functions: handlers(), env }).forward({ question: "Refund?" });

  it("load their providers, and read the environment when the agent runs", async () => {
    reply({ toolCalls: [call("writer", { points: [] })] }, finish);
    await run({ LLM_URL: `${server.url}/v1`, LLM_SECRET: "from-the-env" });
    expect(server.getRequests().slice(0, 2)).toMatchObject([
      { path: "/v1/messages", body: { model: "claude-sonnet-4-5", max_tokens: 123 } },
      { path: "/v1/chat/completions", body: { model: "qwen3", temperature: 0.25 } },
    ]);
  });

  it("name a missing variable, and hide a value that the provider echoes", async () => {
    await failsWith(run({ LLM_URL: server.url }), "missing-variable", "LLM_SECRET");
    reply({ error: { message: "Bad key from-the-env", type: "authentication_error" }, status: 401 });
    await failsWith(
      run({ LLM_URL: `${server.url}/v1`, LLM_SECRET: "from-the-env" }),
      "model-failed",
      "Bad key [redacted]",
    );
  });
});
