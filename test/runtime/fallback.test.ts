import { memoryStore } from "@agentc/core";
import { callStep, scriptedModel, textStep } from "@agentc/core/testing";
import { trace } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { describe, expect, it, onTestFinished } from "vitest";
import { createProject, loadAgents } from "../support/project.js";
import { called, providerServer, refusal } from "../support/provider-server.js";
import { eventLog, failsWith } from "../support/runs.js";

const server = await providerServer();
const preset = (provider, model, more = {}) => ({ provider, model, baseURL: server.url, maxRetries: 0, ...more });
const DESK = {
  name: "desk",
  signature: "question -> reply",
  functions: [{ name: "look", description: "Looks.", signature: "-> text:string", idempotent: true }],
};
const { createDesk } = await loadAgents({
  "agentc.yaml": {
    models: {
      main: preset("anthropic", "claude-sonnet-4-5", { fallback: ["second", "third"], maxRetries: 1 }),
      second: preset("openai", "gpt-5", { fallback: ["third"], api: "chat" }),
      third: preset("groq", "llama"),
    },
  },
  "agents/desk.yaml": DESK,
});

const env = { ANTHROPIC_API_KEY: "given-key", OPENAI_API_KEY: "given-key", GROQ_API_KEY: "given-key" };
const desk = (options = {}) => createDesk({ env, functions: { look: () => ({ text: "Found." }) }, ...options });
const ask = { question: "Why?" };
const yes = { text: "Yes, it is." };
const answer = { reply: yes.text };
const down = (wait = "0") => ({ ...refusal(503, "Overloaded"), headers: { "retry-after": wait } });
const asked = () => server.requests.map(({ body }) => body.model.split("-")[0]);

describe("a preset's fallback", () => {
  it("takes a call after the retries, and every call starts with the first model", async () => {
    server.reply(down(), down(), down(), called("look", {}), yes);
    const [agent, log] = [desk(), eventLog()];
    expect(await agent.forward(ask, { sessionId: "s", ...log })).toEqual(answer);
    expect(asked()).toEqual(["claude", "claude", "gpt", "llama", "claude"]);
    expect(log.of("retry").map(({ model }) => model)).toEqual([undefined, "gpt-5", "llama"]);
    const { rounds, usage } = await agent.getSession("s");
    expect(rounds[0].turns.map(({ model }) => model)).toEqual(["llama", "claude-sonnet-4-5"]);
    expect(Object.keys(usage.byModel)).toEqual(["llama", "claude-sonnet-4-5"]);
  });

  it("does not wait long for the first model", async () => {
    server.reply(down("60"), yes);
    expect(await desk().forward(ask)).toEqual(answer);
    expect(asked()).toEqual(["claude", "gpt"]);
  });

  it("warns once of a failure that will not pass", async () => {
    server.reply(refusal(401, "Bad key"), yes, refusal(401, "Bad key"), yes);
    const [agent, log] = [desk(), eventLog()];
    for (const _ of [1, 2]) await agent.forward(ask, log);
    expect(log.of("warning").filter(({ message }) => message.includes("Bad key"))).toHaveLength(1);
  });

  it("passes over a model without a key", async () => {
    server.reply(yes);
    const { createDesk: create } = await loadAgents({
      "agentc.yaml": {
        models: {
          main: preset("anthropic", "claude", { apiKey: "${UNSET}", fallback: ["next"] }),
          next: preset("groq", "llama"),
        },
      },
      "agents/desk.yaml": { ...DESK, functions: [] },
    });
    const log = eventLog();
    expect(await create({ env }).forward(ask, log)).toEqual(answer);
    expect(log.of("warning")[0].message).toContain("Set UNSET");
  });

  it("withdraws a stream that broke half-way", async () => {
    const cut = { text: "Half of it", fault: "outage" };
    server.reply(cut, cut, yes);
    const [agent, log] = [desk(), eventLog()];
    await agent.forward(ask, { sessionId: "s", ...log });
    const shown = log.events.reduce((text, event) => (event.type === "retry" ? "" : text + (event.text ?? "")), "");
    expect(log.of("text-delta")[0].text).toBe("Half");
    expect(shown).toBe(yes.text);
    expect(JSON.stringify(await agent.getSession("s"))).not.toContain("Half");
  });

  it("names every failure, and can be resumed if one may pass", async () => {
    server.reply(refusal(401, "Bad key given-key"), down(), refusal(404, "No such model"), yes);
    const agent = desk();
    const error = await agent.forward(ask, { sessionId: "s", ...eventLog() }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "model-failed", retryable: true });
    expect(error.message).toMatch(/^claude.*Bad key \[redacted].*\ngpt-5.*Overloaded\nllama.*No such model$/);
    expect(await agent.resume({ sessionId: "s" })).toEqual(answer);
  });

  it("is not tried for a reply that was cut short, a hook's failure or an abort", async () => {
    server.reply(down("60"), { text: "Long", reason: "length" });
    await failsWith(desk().forward(ask), "model-failed", "token limit");
    const wrapModelCall = () => Promise.reject(new Error("Refused."));
    await failsWith(desk({ middlewares: [{ wrapModelCall }] }).forward(ask), "hook-failed");
    server.reply({ fault: "silence" });
    const controller = new AbortController();
    const run = failsWith(desk().forward(ask, { signal: controller.signal }), "aborted");
    await expect.poll(() => server.requests.length).toBe(3);
    controller.abort();
    await run;
    expect(asked()).toEqual(["claude", "gpt", "claude"]);
  });

  it("is replaced by the host's model of its name, and goes with a preset that is replaced", async () => {
    server.reply(refusal(400, "No"));
    const second = scriptedModel({ desk: [textStep("Second.")] });
    expect(await desk({ models: { second } }).forward(ask, eventLog())).toEqual({ reply: "Second." });
    await failsWith(desk({ models: { main: scriptedModel({}) } }).forward(ask), "model-failed");
    expect(asked()).toEqual(["claude"]);
  });

  it("has a span for each model that was tried", async () => {
    const exporter = new InMemorySpanExporter();
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
    onTestFinished(() => trace.disable());
    server.reply(down("60"), yes);
    await desk().forward(ask, eventLog());
    const spans = exporter.getFinishedSpans().filter(({ name }) => name.startsWith("chat"));
    expect(spans.map(({ name, attributes }) => [name, attributes["error.type"]])).toEqual([
      ["chat claude-sonnet-4-5", "model-failed"],
      ["chat gpt-5", undefined],
    ]);
  });

  it("must name a preset", () => {
    const models = { main: preset("groq", "a", { fallback: ["bakup", "constructor"] }), backup: preset("groq", "b") };
    const project = createProject({ "agentc.yaml": { models }, "agents/desk.yaml": DESK });
    expect(project.build).toThrow(/unknown-model.*`bakup`.*Did you mean `backup`.*unknown-model.*`constructor`/s);
  });
});

describe("a list in models", () => {
  const outage = () => Promise.reject(Object.assign(new Error("Down."), { statusCode: 503 }));
  const thinking = (text, step) => ({ ...step, reasoning: { text, providerMetadata: { own: { signature: text } } } });
  const reasoningIn = ({ prompt }) =>
    prompt
      .flatMap(({ role, content }) => (role === "assistant" ? content : []))
      .flatMap((part) => (part.type === "reasoning" ? part.text : []));

  it("gives each model only its own reasoning, though they share an id and the process changes", async () => {
    const first = scriptedModel({ desk: [thinking("A", callStep("look", {})), outage, textStep("One."), outage] });
    const second = scriptedModel({ desk: [thinking("B", callStep("look", {})), textStep("Two.")] });
    const options = { models: { main: [first, second] }, maxRetries: 0, store: memoryStore() };
    for (const reply of ["One.", "Two."])
      expect(await desk(options).forward(ask, { sessionId: "s" })).toEqual({ reply });
    expect(first.requests.map(reasoningIn)).toEqual([[], ["A"], ["A"], ["A"]]);
    expect(second.requests.map(reasoningIn)).toEqual([[], ["B"]]);
  });

  it("leaves out the reasoning of the model that a session began on", async () => {
    const store = memoryStore();
    const old = scriptedModel({ desk: [thinking("A", textStep("One."))] });
    const now = { ...scriptedModel({ desk: [textStep("Two.")] }), modelId: "newer" };
    for (const main of [old, now]) await desk({ store, models: { main } }).forward(ask, { sessionId: "s" });
    expect(now.requests.map(reasoningIn)).toEqual([[]]);
  });

  it.each([[[]], [[scriptedModel({}), "second"]], [[[scriptedModel({})]]], [null]])("refuses %j", async (main) => {
    await failsWith(desk({ models: { main } }).forward(ask), "invalid-options", "models.main");
  });
});
