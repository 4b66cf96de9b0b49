import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { describe, expect, it, vi } from "vitest";
import { toolInput } from "../../runtime/schema/tool-schema.js";
import { loadAgents } from "../support/project.js";
import { called, providerServer, refusal } from "../support/provider-server.js";

// What only one service needs, through its real package.

const server = await providerServer();
const { createDesk } = await loadAgents({
  "agents/desk.yaml": {
    name: "desk",
    signature: "question -> answer",
    functions: [{ name: "look", description: "Looks.", signature: "->" }],
  },
});

const connection = { baseURL: server.url, apiKey: "k" };
const compatible = createOpenAICompatible({ name: "main", ...connection });
const desk = (main) => createDesk({ models: { main }, functions: { look() {} } });
const ask = (agent) => agent.forward({ question: "Why?" }, { sessionId: "s" });
const [look, done] = [called("look", {}), { text: "Done" }];
const lastReplies = () => server.requests.at(-1).body.messages.filter(({ role }) => role === "assistant");

describe("earlier reasoning on a chat API", () => {
  const thinking = { ...look, text: "<think>Look first.</think>" };

  it.each([
    ["kimi-k2.6", ["Look first.", ".", "."]],
    ["gpt-oss-120b", [undefined, undefined, undefined]],
  ])("is sent as %s takes it, after one refusal", async (model, sent) => {
    server.reply(thinking, look, done, done);
    const agent = desk(compatible(model));
    await ask(agent);
    expect(await ask(agent)).toEqual({ answer: "Done" });
    expect(lastReplies().map((reply) => reply.reasoning_content)).toEqual(sent);
    expect(server.requests).toHaveLength(5);
  });

  it("is changed only once for a server that keeps refusing", async () => {
    const refused = refusal(400, "reasoning_content is invalid");
    server.reply(refused, refused, look, done);
    const agent = desk(compatible("other"));
    await expect(ask(agent)).rejects.toMatchObject({ code: "model-failed" });
    await ask(agent);
    expect(lastReplies().map((reply) => reply.reasoning_content)).toEqual([undefined]);
  });
});

it.each(["gemini-3-pro", "gemini-flash-latest"])("gives %s its signatures back through a chat API", async (model) => {
  const signed = { call: { ...look.call, more: { extra_content: { google: { thought_signature: "SIGNED" } } } } };
  server.reply(signed, look, done);
  await ask(desk(compatible(model)));
  expect(lastReplies().map(({ tool_calls: [call] }) => call.extra_content.google.thought_signature)).toEqual([
    "SIGNED",
    "skip_thought_signature_validator",
  ]);
});

it("sends Nova no `strict`", async () => {
  server.reply(done);
  const nova = createAmazonBedrock({ ...connection, region: "us-east-1" })("us.amazon.nova-micro-v1:0");
  expect(await ask(desk(nova))).toEqual({ answer: "Done" });
});

it("counts what Gemini's own tools have read as input", async () => {
  const candidates = [{ content: { role: "model", parts: [{ text: "Done" }] }, finishReason: "STOP" }];
  const usageMetadata = { promptTokenCount: 26, candidatesTokenCount: 100, toolUsePromptTokenCount: 12_000 };
  server.reply({ opensWith: { candidates, usageMetadata } });
  const agent = desk(createGoogleGenerativeAI(connection)("gemini-3-flash"));
  await ask(agent);
  expect((await agent.getSession("s")).usage).toMatchObject({ inputTokens: 12_026, outputTokens: 100 });
});

it("waits out Alibaba's limit for a minute, which is worded as a quota", async () => {
  const message = "Allocated quota exceeded. See model-studio/error-code#token-limit";
  server.reply({ ...refusal(429, message, { code: "insufficient_quota" }), headers: { "retry-after": "0" } }, done);
  expect(await ask(desk(compatible("qwen3")))).toEqual({ answer: "Done" });
});

/** An agent whose provider's package gets these bodies as whole replies. */
function answeredWith(createProvider, model, bodies) {
  const look = vi.fn();
  const main = createProvider({ ...connection, fetch: async () => Response.json(bodies.shift()) })(model);
  return { look, agent: createDesk({ models: { main }, functions: { look }, stream: false }) };
}

describe("OpenAI's commentary", () => {
  const said = (phase, text) => ({
    type: "message",
    role: "assistant",
    id: phase,
    phase,
    content: [{ type: "output_text", text, annotations: [] }],
  });
  const [aside, final] = [said("commentary", "I will check."), said("final_answer", "42")];

  it.each([
    ["beside the answer", [[aside, final]]],
    ["after it", [[final, aside]]],
    ["alone", [[aside], [final]]],
  ])("is no part of the output: %s", async (_, outputs) => {
    const bodies = outputs.map((output) => ({ id: "r", output }));
    expect(await ask(answeredWith(createOpenAI, "gpt-5.4", bodies).agent)).toEqual({ answer: "42" });
  });

  it("streams as reasoning, and goes back in its phase", async () => {
    server.reply({ own: [aside, final] }, done);
    const agent = desk(createOpenAI(connection)("gpt-5.4"));
    const shown = { "text-delta": "", "reasoning-delta": "" };
    for await (const { type, text } of agent.streamingForward({ question: "Why?" }, { sessionId: "s" }))
      if (type in shown) shown[type] += text;
    expect(shown).toEqual({ "text-delta": "42", "reasoning-delta": "I will check." });
    await ask(agent);
    const sent = server.requests[1].body.input.filter(({ role }) => role === "assistant");
    expect(sent.map(({ phase }) => phase)).toEqual(["commentary", "final_answer"]);
  });
});

it.each([
  ["halfway", 5, 2],
  ["before any output", 0, 1],
])("runs a call once where Anthropic's fallback takes over %s", async (_, written, count) => {
  const tokens = { input_tokens: 10, output_tokens: 5 };
  const use = (id) => ({ type: "tool_use", id, name: "look", input: {} });
  const reply = (content, usage = tokens) => ({ type: "message", content, stop_reason: "end_turn", usage });
  const iterations = [
    { ...tokens, type: "message", output_tokens: written },
    { ...tokens, type: "fallback_message" },
  ];
  const { agent, look } = answeredWith(createAnthropic, "claude-fable-5", [
    reply([use("a"), use("b")].slice(0, count), { ...tokens, iterations }),
    ...(written ? [reply([use("c")])] : []),
    reply([{ type: "text", text: "Done" }]),
  ]);
  expect(await ask(agent)).toEqual({ answer: "Done" });
  expect(look).toHaveBeenCalledTimes(1);
});

it("tells a model which key a hashed one stands for", () => {
  const properties = { Sent: { type: "string" }, "Sent<": { type: "string", description: "A date." } };
  expect(Object.values(toolInput({ type: "object", properties }).properties)).toEqual([
    { type: "string" },
    { type: "string", description: "Sent as Sent<. A date." },
  ]);
});
