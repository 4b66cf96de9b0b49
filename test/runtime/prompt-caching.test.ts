import { createAnthropic } from "@ai-sdk/anthropic";
import { describe, expect, it } from "vitest";
import { cachingServer } from "../support/caching-server.js";
import { loadAgents } from "../support/project.js";
import { called, providerServer, refusal } from "../support/provider-server.js";
import { eventLog, failsWith } from "../support/runs.js";

const server = await cachingServer();
const aws = await providerServer();

const price = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const claude = { provider: "anthropic", model: "claude-sonnet-4-5", baseURL: server.url, price };
const bedrock = (model) => ({ provider: "amazon-bedrock", model, baseURL: aws.url, region: "us-east-1" });
const PRESETS = {
  claude,
  off: { ...claude, cache: false },
  automatic: { ...claude, providerOptions: { anthropic: { cacheControl: { type: "ephemeral", ttl: "1h" } } } },
  sonnet: bedrock("us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
  nova: bedrock("us.amazon.nova-pro-v1:0"),
  profile: bedrock("arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"),
  routed: { provider: "openai-compatible", model: "anthropic/claude-sonnet-4.5", baseURL: aws.url },
  local: { provider: "openai-compatible", model: "qwen3", baseURL: aws.url },
  llama: bedrock("meta.llama3-3-70b-instruct-v1:0"),
};
const deskOn = (model) => ({
  name: model,
  model,
  maxTurns: 60,
  systemPrompt: "Be exact. ".repeat(450),
  signature: "question, rules?:string(cache), scan?:file -> reply",
  functions: [{ name: "look", description: "Looks.", signature: "page:integer -> text:string", idempotent: true }],
});
const agents = await loadAgents({
  "agentc.yaml": { models: PRESETS },
  ...Object.fromEntries(Object.keys(PRESETS).map((name) => [`agents/${name}.yaml`, deskOn(name)])),
  "agents/viewer.yaml": {
    ...deskOn("claude"),
    name: "viewer",
    functions: [{ name: "look", description: "Looks.", signature: "page:integer -> shot:image" }],
  },
});

const env = { ANTHROPIC_API_KEY: "given-key", AWS_BEARER_TOKEN_BEDROCK: "given-token" };
const functions = { look: ({ page }) => ({ text: `Page ${page}. ${"Words. ".repeat(100)}` }) };
const desk = (create, options = {}) => create({ env, functions, ...options });
const looks = (count) => Array.from({ length: count }, (_, page) => ["look", { page }]);
const finish = [["__finish__", { reply: "Done." }]];
const ask = { question: "Why?" };
const inS = { sessionId: "s" };

/** Each request must have read all of the one before it from the cache. */
function expectUnbrokenCache() {
  const reads = server.requests.map(({ usage }) => usage.cache_read_input_tokens);
  expect(reads).toEqual([0, ...server.requests.slice(0, -1).map(({ tokens }) => tokens)]);
}

describe("Claude", () => {
  it.each([
    ["one round", 1, [...Array(49).fill(looks(1)), finish]],
    ["25 rounds with a cache input", 25, [looks(1), finish]],
    [
      "rounds whose replies pass the look-back",
      10,
      [looks(12), looks(9), looks(10), looks(1), [...looks(11), ...finish]],
    ],
  ])("over 50 turns of %s, reads over 0.85 of its input from the cache", async (name, rounds, replies) => {
    const agent = desk(agents.createClaude);
    const log = eventLog();
    for (let round = 0; round < rounds; round++) {
      server.reply(...replies);
      await agent.forward({ ...ask, rules: "Be kind." }, { ...inS, ...log });
    }
    const { usage } = await agent.getSession("s");
    const share = usage.cacheReadTokens / usage.inputTokens;
    console.log(`Cache reads over ${name}: ${(share * 100).toFixed(1)}%`);
    expect(usage.modelCalls).toBe(50);
    expect(share).toBeGreaterThan(0.85);
    expectUnbrokenCache();
    expect(log.of("warning")).toEqual([]);
    const billed = server.requests.map(
      ({ usage: paid }) =>
        paid.input_tokens * 3 + paid.cache_read_input_tokens * 0.3 + paid.cache_creation_input_tokens * 3.75 + 20 * 15,
    );
    expect(usage.cost).toBeCloseTo(billed.reduce((sum, cost) => sum + cost) / 1e6, 9);
  });

  it("finds the previous request behind many results whose files follow in a message", async () => {
    server.reply(looks(10), looks(10), finish);
    const look = ({ page }) => ({ shot: { mimeType: "image/png", url: `https://example.com/${page}.png` } });
    await desk(agents.createViewer, { functions: { look } }).forward(ask);
    expect(server.requests[2].marked.at(-1)).toMatchObject({ type: "image" });
    expectUnbrokenCache();
  });

  it("shares a cache input between sessions, and marks the latest one too", async () => {
    const agent = desk(agents.createClaude);
    const rules = "A rule. ".repeat(2000);
    server.reply(...Array(8).fill(finish));
    await agent.forward({ question: "One?", rules });
    await agent.forward({ question: "Two?", rules });
    expect(server.requests[1].usage.cache_creation_input_tokens).toBeLessThan(50);
    for (let round = 1; round <= 6; round++) await agent.forward({ ...ask, rules: `Rule ${round}` }, inS);
    const texts = ["Be exact.", "Rule 1", "Rule 6", "Why?"].map((text) => expect.stringContaining(text));
    expect(server.requests.at(-1).marked.map(({ text }) => text)).toEqual(texts);
    expect(JSON.stringify((await agent.getSession("s")).messages).match(/cacheControl/g)).toHaveLength(6);
  });

  const passed = (name?: string) => createAnthropic({ baseURL: server.url, apiKey: "k", name })("claude-opus-4-5");

  it.each([undefined, "proxy"])("is cached as a model that the host passes (named %s)", async (name) => {
    server.reply(looks(1), looks(1), finish);
    await desk(agents.createClaude, { models: { claude: passed(name) } }).forward(ask);
    expectUnbrokenCache();
  });

  it("gets no mark with cache: false, in a preset or beside a passed model", async () => {
    server.reply(finish, finish);
    await desk(agents.createOff).forward({ ...ask, rules: "Be kind." });
    const models = { claude: { model: passed(), cache: false } };
    await desk(agents.createClaude, { models }).forward({ ...ask, rules: "Be kind." });
    expect(server.requests.map(({ marked }) => marked)).toEqual([[], []]);
  });

  it("gets no default marks beside the host's own", async () => {
    server.reply(finish, finish);
    await desk(agents.createAutomatic).forward(ask);
    const providerOptions = { anthropic: { cacheControl: { type: "ephemeral", ttl: "1h" } } };
    const wrapModelCall = ({ prompt: [system, user], ...request }, next) =>
      next({ ...request, prompt: [system, { ...user, providerOptions }] });
    await desk(agents.createClaude, { middlewares: [{ wrapModelCall }] }).forward(ask);
    expect(server.requests.map(({ marked }) => marked.map(({ role }) => role))).toEqual([[], ["user"]]);
  });

  it("follows a host's mark that comes and goes on an earlier message", async () => {
    server.reply(looks(1), looks(1), finish);
    const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
    const wrapModelCall = (request, next) => {
      const [system, ...rest] = request.prompt;
      if (rest.length !== 3) return next(request);
      return next({ ...request, prompt: [system, rest[0], { ...rest[1], providerOptions }, rest[2]] });
    };
    await desk(agents.createClaude, { middlewares: [{ wrapModelCall }] }).forward({ ...ask, rules: "Be kind." });
    expect(server.requests.map(({ marked }) => marked.length)).toEqual([3, 2, 3]);
  });
});

describe("an OpenAI-compatible gateway", () => {
  const marked = ({ body }) =>
    body.messages.filter((message) => JSON.stringify(message).includes("cache_control")).map(({ role }) => role);

  it.each([
    ["Routed", ["system", "user", "tool"]],
    ["Local", []],
  ])("gets marks only for Claude (%s)", async (name, roles) => {
    aws.reply(called("look", { page: 1 }), { text: "Done." });
    await desk(agents[`create${name}`]).forward({ ...ask, rules: "Be kind." });
    expect(marked(aws.requests[1])).toEqual(roles);
  });

  it("gets them on a part of the system prompt and of a user's message, and on a result's own message", async () => {
    aws.reply(called("look", { page: 1 }), { text: "Done." });
    await desk(agents.createRouted).forward(ask);
    const cache_control = { type: "ephemeral" };
    const [first, second] = aws.requests.map(({ body }) => body.messages);
    expect(first).toEqual([
      { role: "system", content: [{ type: "text", text: expect.stringContaining("Be exact."), cache_control }] },
      { role: "user", content: [{ type: "text", text: second[1].content, cache_control }] },
    ]);
    expect(second.at(-1)).toMatchObject({ role: "tool", content: expect.stringContaining("Page 1."), cache_control });
  });

  it("gets none once it has refused them", async () => {
    aws.reply(refusal(400, "messages.0.cache_control: Extra inputs are not permitted"), { text: "Done." });
    await desk(agents.createRouted).forward({ ...ask, rules: "Be kind." });
    expect(aws.requests.map(marked)).toEqual([["system", "user"], []]);
  });
});

describe("Bedrock", () => {
  const done = { text: "Done." };
  const kinds = (blocks) => blocks.flatMap(Object.keys).join();
  const layout = ({ body }) => [kinds(body.system), ...body.messages.map(({ content }) => kinds(content))];

  it.each([
    ["Sonnet", ["text,cachePoint", "text", "toolUse", "toolResult,cachePoint"]],
    ["Nova", ["text,cachePoint", "text,cachePoint", "toolUse", "toolResult"]],
    ["Llama", ["text", "text", "toolUse", "toolResult"]],
  ])("gets cache points where %s takes them", async (name, expected) => {
    aws.reply(called("look", { page: 1 }), done);
    await desk(agents[`create${name}`]).forward(ask);
    expect(layout(aws.requests[1])).toEqual(expected);
  });

  it.each([
    ["text/csv", "text,text,cachePoint,document"],
    ["application/pdf", "text,text,document,cachePoint"],
  ])("gets a cache point after a document only if it is a PDF (%s)", async (mimeType, expected) => {
    aws.reply(done);
    await desk(agents.createSonnet).forward({ ...ask, scan: { mimeType, data: "AAAA" } });
    expect(layout(aws.requests[0])[1]).toBe(expected);
  });

  it.each([true, false])("goes on without marks after its 403, and warns once (stream: %s)", async (stream) => {
    const message = "You invoked an unsupported model or your request did not allow prompt caching.";
    aws.reply({ status: 403, body: { message } }, done, done);
    const agent = desk(agents.createProfile, { stream, maxRetries: 0 });
    const log = eventLog();
    for (const _ of [1, 2]) expect(await agent.forward({ ...ask, rules: "Be kind." }, log)).toEqual({ reply: "Done." });
    expect(aws.requests.map(({ text }) => text.includes("cachePoint"))).toEqual([true, false, false]);
    expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("refused cache marks") }]);
  });

  it("fails at once for any other 403", async () => {
    aws.reply(refusal(403, "You don't have access to the model."));
    await failsWith(desk(agents.createProfile).forward(ask), "model-failed", "access");
    expect(aws.requests).toHaveLength(1);
  });
});
