import { callStep, finishStep, scriptedModel, textStep } from "@agentc/core/testing";
import { context, createTraceState, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { gate, pauseOf, scripted } from "../support/runs.js";

const agents = await loadAgents({
  "agents/report.yaml": {
    name: "report",
    signature:
      'topic -> scratch!:string, title:string, mood:class "cheerful, gloomy", rows:object{ n:number, label:string }[]',
    functions: [{ agent: "clerk" }],
  },
  "agents/tally.yaml": {
    name: "tally",
    signature: "things:string[] -> n:number",
    functions: [{ name: "count", description: "Counts.", signature: "what -> n:number" }],
    steps: [
      { id: "all", each: "things", do: [{ id: "one", agent: "clerk", inputs: { what: "item" } }] },
      { id: "sum", function: "count", inputs: { what: "all.map(one => one.total).join()" } },
      { return: { n: "sum.n" } },
    ],
  },
  "agents/clerk.yaml": {
    name: "clerk",
    description: "Counts.",
    signature: "what -> total",
    functions: [{ name: "count", description: "Counts.", signature: "what -> n:number" }],
  },
});

const topic = { topic: "private topic" };
const output = {
  title: "Tea in the afternoon, at length",
  mood: "cheerful",
  rows: [
    { n: 1234567890123, label: "one" },
    { n: 2, label: "two" },
  ],
};
const finish = { ...finishStep({ scratch: "hidden working", ...output }), text: "Here it comes, in a moment." };
const delegate = { ...callStep("clerk", { what: "cups" }), usage: { inputTokens: 100, outputTokens: 10 } };
const counting = () => [callStep("count", { what: "private cups" }), textStep("3")];

function report(scripts, { count = () => ({ n: 3 }), ...options } = {}) {
  return scripted(agents.createReport, scripts, { agents: { clerk: { functions: { count } } }, ...options });
}

async function collect(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}

describe("streamingForward", () => {
  it("answers calls of next() in order however they overlap, and gives nothing once the reader has left", async () => {
    const open = () => report({ report: [delegate, finish], clerk: counting() }).agent.streamingForward(topic);
    const expected = (await collect(open())).map(({ type }) => type);
    const stream = open();
    const asked = [];
    for (let count = 0; count <= expected.length; count++) {
      asked.push(stream.next());
      if (count % 3 === 2) await asked[count - 1];
    }
    expect((await Promise.all(asked)).map(({ value }) => value?.type)).toEqual([...expected, undefined]);

    const left = open();
    await left.next();
    await new Promise((resolve) => setTimeout(resolve, 20));
    await left.next();
    expect((await Promise.all([left.return(), left.next()])).map(({ done }) => done)).toEqual([true, true]);
  });

  it("gives text, typed partial output, and last the output with the tree's usage", async () => {
    const { agent, model } = report({ report: [delegate, finish], clerk: counting() });
    const events = await collect(agent.streamingForward(topic));
    const of = (type) => events.filter((event) => event.type === type);
    expect(of("text-delta").map((event) => event.text)).toEqual(["Here it comes, in a moment."]);
    const partials = of("output-delta").map((event) => event.output);
    expect(partials.at(-1)).toEqual(output);
    expect(partials.filter(({ title }) => title !== output.title).length).toBeGreaterThan(1);
    for (const { title, mood = "cheerful", rows = [] } of partials) {
      expect([output.title.startsWith(title), mood, rows[0]?.n ?? 1234567890123]).toEqual([
        true,
        "cheerful",
        1234567890123,
      ]);
    }
    expect(JSON.stringify(events)).not.toContain("hidden");
    expect(events.at(-1)).toMatchObject({
      type: "finish",
      output,
      usage: {
        modelCalls: 4,
        inputTokens: 110,
        outputTokens: 14,
        totalTokens: 124,
        byAgent: { clerk: { inputTokens: 6 } },
      },
    });
    expect(model.requests.map((request) => request.streamed)).toEqual([true, true, true, true]);
  });

  it("only ever grows a partial output, wherever the pieces cut its escapes and brackets", async () => {
    const title = 'A "quoted" \\ {title}, [with]\n😀 and more '.repeat(200);
    const { agent } = report({ report: [finishStep({ scratch: "", ...output, title })] });
    const partials = (await collect(agent.streamingForward(topic))).filter((event) => event.type === "output-delta");
    const titles = partials.map((event) => event.output.title);
    expect(titles.length).toBeGreaterThan(100);
    expect(titles.filter((seen, index) => !(titles[index + 1] ?? title).startsWith(seen))).toEqual([]);
    expect(partials.at(-1).output).toEqual({ ...output, title });
  });

  it("shows no half character, no item at a wrong index, and only the output that is accepted", async () => {
    const written = `{"scratch":"","title":"${"a\\ud83d\\ude00".repeat(12)}","mood":"gloomy","rows":["{\\"n\\":1,\\"label\\":\\"a\\"}",{"n":2,"label":"b"}]}`;
    const calls = [written, { scratch: "", ...output }].map((args) => ({ name: "__finish__", arguments: args }));
    const events = await collect(report({ report: [{ calls }] }).agent.streamingForward(topic));
    const partials = events.filter(({ type }) => type === "output-delta").map((event) => event.output);
    expect(partials.filter(({ title }) => !title.isWellFormed())).toEqual([]);
    expect(partials.at(-1)).toEqual({ ...events.at(-1).output, rows: [] });
  });

  it.each(["break", "return"])("aborts the run on %s", async (how) => {
    const hold = gate();
    const count = (_args, ctx) => {
      ctx.emit("started");
      return hold.wait(ctx.signal);
    };
    const { agent } = report({ report: [delegate], clerk: counting() }, { count });
    const stream = agent.streamingForward(topic, { sessionId: "s" });
    if (how === "break") {
      for await (const event of stream) if (event.type === "custom") break;
    } else {
      while ((await stream.next()).value.type !== "custom");
      await Promise.allSettled([stream.next(), stream.return()]);
    }
    expect((await hold.reached).aborted).toBe(true);
    expect((await agent.getSession("s")).status).toBe("terminated");
  });

  it("throws a pause after its events, and streams the resume", async () => {
    const { agent } = report({ report: [callStep("askClarification", { question: "Which?" }), finish] });
    const { state, requests } = await pauseOf(collect(agent.streamingForward(topic)));
    const events = await collect(agent.streamingResume({ state, answers: { [requests[0].id]: "a" } }));
    expect(events.at(-1)).toMatchObject({ type: "finish", output, usage: { modelCalls: 2 } });
  });

  it("is not harmed by a listener that throws or edits its event", async () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    const onEvent = (event) => {
      if (event.output) event.output.title = "edited";
      throw new Error("Listener broke");
    };
    expect(await report({ report: [finish] }).agent.forward(topic, { onEvent })).toEqual(output);
    expect(warn).toHaveBeenCalledWith(expect.stringContaining("Listener broke"));
    warn.mockRestore();
  });
});

describe("tracing", () => {
  const exporter = new InMemorySpanExporter();
  beforeEach(() =>
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] })),
  );
  afterEach(() => {
    exporter.reset();
    trace.disable();
    context.disable();
  });

  function family() {
    const spans = exporter.getFinishedSpans();
    expect(new Set(spans.map((span) => span.spanContext().traceId)).size).toBe(1);
    const nameOf = (id) => spans.find((span) => span.spanContext().spanId === id)?.name ?? "none";
    return [...new Set(spans.map((span) => `${nameOf(span.parentSpanContext?.spanId)} > ${span.name}`))].sort();
  }
  const attributesOf = (name) => exporter.getFinishedSpans().find((span) => span.name === name).attributes;
  const allAttributes = () =>
    JSON.stringify(exporter.getFinishedSpans().map((span) => [span.attributes, span.status, span.events]));
  const TREE = [
    "invoke_agent clerk > chat scripted",
    "invoke_agent clerk > execute_tool count",
    "invoke_agent report > chat scripted",
    "invoke_agent report > invoke_agent clerk",
  ];

  it("makes one trace of the tree, with usage and no prompt text", async () => {
    const count = () => Promise.reject(new Error("private failure"));
    await report({ report: [delegate, finish], clerk: counting() }, { count }).agent.forward(topic, { sessionId: "s" });
    expect(family()).toEqual([...TREE, "none > invoke_agent report"]);
    expect(attributesOf("chat scripted")).toMatchObject({
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "scripted",
      "gen_ai.conversation.id": "s",
      "gen_ai.usage.input_tokens": 100,
    });
    expect(attributesOf("invoke_agent clerk")["gen_ai.usage.input_tokens"]).toBe(6);
    expect(attributesOf("execute_tool count")["error.type"]).toBe("Error");
    expect(allAttributes()).not.toContain("private");
  });

  it("nests a flow's spans by step, with one for each pass", async () => {
    const functions = { count: () => ({ n: 2 }) };
    const { agent } = scripted(
      agents.createTally,
      { clerk: () => textStep("1") },
      { functions, agents: { clerk: { functions } } },
    );
    await agent.forward({ things: ["private cups", "pots"] });
    expect(family()).toEqual([
      "invoke_agent clerk > chat scripted",
      "invoke_agent tally > step all",
      "invoke_agent tally > step sum",
      "none > invoke_agent tally",
      "step all > step one",
      "step one > invoke_agent clerk",
      "step sum > execute_tool count",
    ]);
    expect(exporter.getFinishedSpans().filter(({ name }) => name === "step one")).toHaveLength(2);
    expect(allAttributes()).not.toContain("private");
  });

  it("continues the caller's trace, holds a handler's spans, and lasts across a pause", async () => {
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    const tracer = trace.getTracer("host");
    const count = () => {
      tracer.startSpan("query").end();
      return { n: 3 };
    };
    const clerk = [callStep("askClarification", { question: "Which?" }), ...counting()];
    const { agent } = report({ report: [delegate, finish], clerk }, { count });
    const { state, requests } = await tracer.startActiveSpan("request", (span) =>
      pauseOf(agent.forward(topic)).finally(() => span.end()),
    );
    await agent.resume({ state, answers: { [requests[0].id]: "a" } });
    expect(family()).toEqual([
      "execute_tool count > query",
      ...TREE,
      "none > request",
      "request > invoke_agent report",
    ]);
  });

  it("marks a failure after a pause, when the round's own span has ended", async () => {
    const steps = [callStep("askClarification", { question: "Which?" }), { text: "Long", finishReason: "length" }];
    const { agent } = report({ report: [delegate, ...Array(5).fill(textStep("Nonsense"))], clerk: steps });
    const { state, requests } = await pauseOf(agent.forward(topic));
    await expect(agent.resume({ state, answers: { [requests[0].id]: "a" } })).rejects.toThrow();
    const failed = exporter.getFinishedSpans().filter(({ name, status }) => /^invoke/.test(name) && status.code === 2);
    expect(failed.map(({ name, attributes }) => [name, attributes["error.type"]])).toEqual([
      ["invoke_agent clerk", "model-failed"],
      ["invoke_agent report", "invalid-output"],
    ]);
    expect(family()).toContain("invoke_agent report > invoke_agent report");
  });

  function useProcessor(more) {
    const processor = { onStart() {}, onEnd() {}, ...more };
    trace.disable();
    trace.setGlobalTracerProvider(
      new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter), processor] }),
    );
  }

  it("gives a span processor a parent with all of a span's methods", async () => {
    const recording = [];
    useProcessor({
      onStart: (_span, under) => recording.push(trace.getSpan(under)?.setAttribute("a", 1).addEvent("e").isRecording()),
    });
    await report({ report: [delegate, finish], clerk: counting() }).agent.forward(topic);
    expect(recording).toEqual([undefined, ...Array(6).fill(false)]);
    expect(family()).toEqual([...TREE, "none > invoke_agent report"]);
  });

  it.each(["onStart", "onEnd"])("never fails a run when a processor's %s throws", async (method) => {
    const broken = vi.fn(() => JSON.parse("{"));
    useProcessor({ [method]: broken });
    expect(await report({ report: [delegate, finish], clerk: counting() }).agent.forward(topic)).toEqual(output);
    expect(broken).toHaveBeenCalled();
  });

  it("keeps the caller's tracestate across a pause, and gives each span its required attributes", async () => {
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    const traceState = createTraceState("acme=1,ot=th:8");
    const remote = { traceId: "a".repeat(32), spanId: "b".repeat(16), traceFlags: 1, traceState };
    const clerk = [callStep("askClarification", { question: "Which?" }), ...counting()];
    const { agent } = report({ report: [delegate, finish], clerk });
    const { state, requests } = await context.with(trace.setSpanContext(context.active(), remote), () =>
      pauseOf(agent.forward(topic)),
    );
    await agent.resume({ state, answers: { [requests[0].id]: "a" } });
    const spans = exporter.getFinishedSpans();
    expect(new Set(spans.map((span) => span.spanContext().traceState?.serialize()))).toEqual(
      new Set(["acme=1,ot=th:8"]),
    );
    for (const { name, attributes } of spans) {
      const [operation] = name.split(" ");
      const own =
        operation === "execute_tool" ? { "gen_ai.tool.name": "count" } : { "gen_ai.provider.name": "scripted" };
      expect(attributes).toMatchObject({ "gen_ai.operation.name": operation, ...own });
    }
  });

  it("counts cached and reasoning tokens, for each call and for its own round alone", async () => {
    const { model } = report({ report: [finish, finish] });
    const usage = {
      inputTokens: { total: 90, cacheRead: 70, cacheWrite: 10 },
      outputTokens: { total: 8, reasoning: 5 },
    };
    const main = { ...model, doGenerate: async (request) => ({ ...(await model.doGenerate(request)), usage }) };
    const { agent } = report({}, { models: { main }, stream: false });
    await agent.forward(topic, { sessionId: "s" });
    exporter.reset();
    await agent.forward(topic, { sessionId: "s" });
    for (const name of ["chat scripted", "invoke_agent report"]) {
      expect(attributesOf(name)).toMatchObject({
        "gen_ai.usage.input_tokens": 90,
        "gen_ai.usage.cache_read.input_tokens": 70,
        "gen_ai.usage.cache_creation.input_tokens": 10,
        "gen_ai.usage.reasoning.output_tokens": 5,
      });
    }
  });

  it("names a provider as the conventions do", async () => {
    const { model } = report({ report: [finish] });
    await report({}, { models: { main: { ...model, provider: "mistral.chat" } } }).agent.forward(topic);
    expect(attributesOf("chat scripted")["gen_ai.provider.name"]).toBe("mistral_ai");
  });

  it("names an openai-compatible preset's provider alike on every span", async () => {
    const main = { provider: "openai-compatible", model: "qwen3", baseURL: "http://127.0.0.1:1/v1" };
    const { createQa } = await loadAgents({
      "agentc.yaml": { models: { main } },
      "agents/qa.yaml": { name: "qa", signature: "topic -> answer" },
    });
    // The middleware answers, so nothing is sent.
    const model = scriptedModel({ qa: [textStep("Tea.")] });
    await createQa({ middlewares: [{ wrapModelCall: (request) => model.doGenerate(request) }] }).forward(topic);
    for (const name of ["chat qwen3", "invoke_agent qa"])
      expect(attributesOf(name)["gen_ai.provider.name"]).toBe("openai-compatible");
  });

  it("records content only when asked, and nothing when turned off", async () => {
    const run = (telemetry) =>
      report({ report: [delegate, finish], clerk: counting() }, { telemetry }).agent.forward(topic);
    await run({ enabled: false });
    expect(exporter.getFinishedSpans()).toEqual([]);
    await run({ recordContent: true });
    expect(allAttributes()).toMatch(/private topic[\s\S]*private cups/);
  });
});
