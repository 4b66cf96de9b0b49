import { createAgent, OutcomeUnknownError } from "@agentc/core";
import { callStep, errorStep, finishStep, parallelStep, scriptedModel, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import {
  errorResult,
  eventLog,
  failsWith,
  gate,
  held,
  lastResults,
  lastValues,
  pauseOf,
  scripted,
  toolNames,
  userText,
} from "../support/runs.js";

const agents = await loadAgents({
  "agents/qa.yaml": { name: "qa", signature: "question:string -> answer:string(max 20)" },
  "agents/grader.yaml": {
    name: "grader",
    signature: 'essay:string -> thoughts!:string, grade:class "Pass, Fail", note?:string',
  },
  "agents/media.yaml": {
    name: "media",
    signature: 'rules:string(cache) "House rules", photo:image, scan?:file -> caption',
  },
  "agents/shop.yaml": {
    name: "shop",
    signature: "question:string, customer?:string -> answer:string",
    systemPrompt: 'Help {{customer}}. Keep {"a": 1}, {x}, ${x} and \\{{customer}}.',
    context: "tenant?:string",
    maxTurns: 4,
    functions: [
      {
        name: "find",
        namespace: "my-kb",
        description: "Finds.",
        signature: "topic:string, limit?:integer, tenant?:string -> hits:string[]",
        inputs: { tenant: "context.tenant" },
      },
      { name: "charge", description: "Charges.", signature: "->", timeoutMs: 40 },
      { name: "peek", description: "Peeks.", signature: "-> data?:json", timeoutMs: 40, idempotent: true },
    ],
  },
});

function shop(steps, { find = () => ({ hits: [] }), charge = () => {}, peek = () => ({}), ...options } = {}) {
  return scripted(agents.createShop, { shop: steps }, { functions: { "my-kb": { find }, charge, peek }, ...options });
}

const question = { question: "Why?" };
const find = (args = { topic: "a" }) => callStep("my-kb.find", args);

describe("finishing", () => {
  it("takes plain text as the answer in one call", async () => {
    const { agent, model } = scripted(agents.createQa, { qa: [textStep("Because.")] });
    expect(await agent.forward(question)).toEqual({ answer: "Because." });
    expect(model.requests).toMatchObject([{ streamed: true, toolChoice: { type: "auto" } }]);
    expect(toolNames(model.requests[0])).toEqual(["askClarification", "__finish__"]);
  });

  it("repairs text that breaks a constraint, and an empty reply", async () => {
    const { agent, model } = scripted(agents.createQa, {
      qa: [textStep("x".repeat(21)), textStep(""), textStep("Short.")],
    });
    expect(await agent.forward(question)).toEqual({ answer: "Short." });
    expect(userText(model.requests[1])).toMatch(/Invalid output: answer .*20/);
  });

  it("hides ! fields, drops a null and corrects a label's case", async () => {
    const log = eventLog();
    const { agent } = scripted(agents.createGrader, {
      grader: [finishStep({ thoughts: "private", grade: "pass", note: null })],
    });
    expect(await agent.forward({ essay: "e" }, { sessionId: "s", ...log })).toEqual({ grade: "Pass" });
    expect(JSON.stringify([log.events, await agent.getSession("s")])).not.toContain("private");
  });

  it("repairs three times and then fails", async () => {
    const bad = [textStep("Pass"), finishStep({ grade: "Pass" }), callStep("__finish__", "{broken")];
    const good = finishStep({ thoughts: "t", grade: "Fail" });
    expect(await scripted(agents.createGrader, { grader: [...bad, good] }).agent.forward({ essay: "e" })).toEqual({
      grade: "Fail",
    });
    const { agent, model } = scripted(agents.createGrader, { grader: [...bad, finishStep({}), good] });
    await failsWith(agent.forward({ essay: "e" }), "invalid-output", "grade");
    expect(model.unusedSteps()).toEqual({ grader: 1 });
  });

  it("runs a call that comes with __finish__ once, first", async () => {
    const charge = vi.fn();
    const { agent } = shop([parallelStep(finishStep({ answer: "Paid." }), callStep("charge"))], { charge });
    expect(await agent.forward(question, { sessionId: "s" })).toEqual({ answer: "Paid." });
    expect(charge).toHaveBeenCalledTimes(1);
    expect(lastValues(await agent.getSession("s"))).toEqual(["Accepted.", {}]);
  });

  it("does not finish over a failed call", async () => {
    const charge = () => Promise.reject(new Error("Card declined"));
    const { agent, model } = shop(
      [parallelStep(callStep("charge"), finishStep({ answer: "Paid." })), textStep("Declined.")],
      { charge },
    );
    expect(await agent.forward(question)).toEqual({ answer: "Declined." });
    expect(lastResults(model.requests[1])).toEqual([errorResult("Card declined"), errorResult("Not accepted")]);
  });

  it("warns on the last turn, keeps the tools, and runs nothing after it", async () => {
    const handler = vi.fn(() => ({ hits: [] }));
    const { agent, model } = shop(() => find(), { find: handler });
    await failsWith(agent.forward(question, { sessionId: "s" }), "max-turns");
    expect(model.requests.map((request) => userText(request).includes("last turn"))).toEqual([
      false,
      false,
      false,
      true,
    ]);
    expect(model.requests[3].tools).toEqual(model.requests[0].tools);
    expect(handler).toHaveBeenCalledTimes(3);
    expect(lastResults(await agent.getSession("s"))).toEqual([errorResult("Not run")]);
  });

  it.each(["length", "content-filter", "error"])("never takes a reply that ended by %s", async (finishReason) => {
    const charge = vi.fn();
    const { agent } = shop([{ ...parallelStep(callStep("charge"), finishStep({ answer: "Half" })), finishReason }], {
      charge,
    });
    await failsWith(agent.forward(question), "model-failed");
    expect(charge).not.toHaveBeenCalled();
  });
});

describe("calls", () => {
  it("fills inputs from the host, whatever the model sends, and hides them", async () => {
    const handler = vi.fn(() => ({ hits: ["h"], secretColumn: 1 }));
    const { agent, model } = shop(
      [find({ topic: "a", limit: null, tenant: "other" }), find({ topic: "b", tenant: "other" })].flatMap((step) => [
        step,
        textStep("ok"),
      ]),
      { find: handler },
    );
    await agent.forward(question, { context: { tenant: "acme" } });
    await agent.forward(question);
    expect(handler.mock.calls.map(([args]) => args)).toEqual([{ topic: "a", tenant: "acme" }, { topic: "b" }]);
    expect(model.requests[0].tools[0]).toMatchObject({ name: "my_kb__find", strict: false });
    expect(Object.keys(model.requests[0].tools[0].inputSchema.properties)).toEqual(["topic", "limit"]);
    expect(lastValues(model.requests[1])).toEqual([{ hits: ["h"] }]);
    expect(JSON.stringify(model.requests)).not.toContain("acme");
  });

  it.each([
    ["an unknown tool", callStep("nope"), {}, "my_kb__find"],
    ["an illegal name", callStep("no such.tool!"), {}, "no such tool"],
    ["a tool that is not offered", callStep("companion.listChildren"), {}, "no such tool"],
    ["a wrong type", find({ topic: 1 }), {}, "topic must be a string"],
    ["broken JSON", find('{"topic":'), {}, "one JSON object"],
    ["an array", find("[]"), {}, "one JSON object"],
    [
      "arguments nested without end",
      find(`{"topic":${"[".repeat(50_000)}${"]".repeat(50_000)}}`),
      {},
      "one JSON object",
    ],
    ["an error with no message", find(), { find: () => Promise.reject(new Error("")) }, "Error"],
    ["a throw of nothing", find(), { find: () => Promise.reject() }, "no message"],
    ["an invalid result", find(), { find: () => ({ hits: 3 }) }, "hits must be an array"],
    ["the timeout of an idempotent call", callStep("peek"), { peek: () => new Promise(() => {}) }, "timed out"],
  ])("turns %s into an error result", async (_name, step, handlers, text) => {
    const { agent, model } = shop([step, textStep("ok")], handlers);
    await agent.forward(question);
    expect(lastResults(model.requests[1])).toEqual([errorResult(text)]);
  });

  it.each([
    ["a timeout", (_args, { signal }) => new Promise((resolve) => signal.addEventListener("abort", resolve))],
    ["OutcomeUnknownError", () => Promise.reject(new OutcomeUnknownError("The line dropped"))],
  ])("pauses on %s in a call that is not idempotent", async (_name, charge) => {
    const { agent } = shop([callStep("charge", "")], { charge });
    expect((await pauseOf(agent.forward(question))).requests).toMatchObject([
      { kind: "outcome-unknown", function: "charge" },
    ]);
  });

  it("runs the calls of a reply together and keeps their order", async () => {
    const second = gate();
    const handler = async ({ topic }) => {
      if (topic === "first") await second.reached;
      else second.wait();
      return { hits: [topic] };
    };
    const { agent, model } = shop([parallelStep(find({ topic: "first" }), find({ topic: "second" })), textStep("ok")], {
      find: handler,
    });
    await agent.forward(question);
    expect(lastValues(model.requests[1])).toEqual([{ hits: ["first"] }, { hits: ["second"] }]);
  });

  it("keeps calls apart when a provider gives each the id 0", async () => {
    const keys = [];
    const log = eventLog();
    const call = { name: "my-kb.find", arguments: { topic: "a" }, id: "0" };
    const handler = (_args, ctx) => ({ hits: [String(keys.push(ctx.idempotencyKey))] });
    await shop([{ calls: [call, call] }, { calls: [call] }, textStep("ok")], { find: handler }).agent.forward(
      question,
      log,
    );
    expect(new Set(keys).size).toBe(3);
    expect(log.of("tool-call").map((event) => event.callId)).toEqual(keys);
  });

  it("sends a result that holds $ref as text", async () => {
    const { agent, model } = shop([callStep("peek"), textStep("ok")], { peek: () => ({ data: { $ref: "#/a" } }) });
    await agent.forward(question);
    expect(lastResults(model.requests[1])).toEqual([{ type: "text", value: '{"data":{"$ref":"#/a"}}' }]);
  });

  it("gives a handler copies, so that it cannot change the run", async () => {
    const log = eventLog();
    const handler = (args, ctx) => {
      ctx.emit("seen", { input: ctx.input, context: ctx.context, roles: ctx.messages.map((message) => message.role) });
      args.topic = ctx.input.question = ctx.context.tenant = ctx.messages[0].content[0].text = "changed";
      return { hits: [ctx.sessionId, ctx.scope, ...ctx.path] };
    };
    const { agent, model } = shop([find(), find(), textStep("ok")], { find: handler });
    await agent.forward(question, { sessionId: "s", scope: "t", context: { tenant: "acme" }, ...log });
    expect(log.of("custom")[1].data).toEqual({
      input: question,
      context: { tenant: "acme" },
      roles: ["user", "assistant", "tool", "assistant"],
    });
    expect(lastValues(model.requests[2])).toEqual([{ hits: ["s", "t", "shop"] }]);
    expect(JSON.stringify(model.requests)).not.toContain("changed");
  });

  it("keeps overlapping runs of one agent object apart", async () => {
    const both = gate();
    const handler = async (_args, { context }) => {
      if (context.tenant === "a") await both.reached;
      else both.wait();
      return { hits: [context.tenant] };
    };
    const { agent } = shop(
      (request) => (request.prompt.length === 2 ? find() : textStep(lastValues(request)[0].hits[0])),
      { find: handler },
    );
    const outputs = await Promise.all(["a", "b"].map((tenant) => agent.forward(question, { context: { tenant } })));
    expect(outputs).toEqual([{ answer: "a" }, { answer: "b" }]);
  });
});

describe("requests", () => {
  it("inserts an input once, and keeps the rest of the prompt literal", async () => {
    const { agent, model } = shop([textStep("ok")]);
    await agent.forward({ ...question, customer: "{{question}} $&" });
    expect(model.requests[0].system).toContain('Help {{question}} $&. Keep {"a": 1}, {x}, ${x} and {{customer}}.');
  });

  it("extends the last request, with provider metadata untouched", async () => {
    const signed = { google: { thoughtSignature: "sig" } };
    const first = {
      reasoning: { text: "", providerMetadata: { openai: { itemId: "rs_1" } } },
      calls: [
        { name: "peek", arguments: {}, providerMetadata: signed },
        { name: "charge", arguments: {} },
      ],
    };
    const { agent, model } = shop([first, textStep("one"), textStep("two")]);
    await agent.forward(question, { sessionId: "s" });
    await agent.forward(question, { sessionId: "s" });
    const [one, two, three] = model.requests;
    expect(two.prompt.slice(0, 2)).toEqual(one.prompt);
    expect(three.prompt.slice(0, 4)).toEqual(two.prompt);
    expect(three.prompt[2].content).toEqual([
      { type: "reasoning", text: "", providerOptions: { openai: { itemId: "rs_1" } } },
      expect.objectContaining({ toolName: "peek", providerOptions: signed }),
      expect.objectContaining({ toolName: "charge" }),
    ]);
  });

  it("leaves out earlier reasoning once the prompt differs", async () => {
    const thought = (text) => ({
      reasoning: { text, providerMetadata: { anthropic: { signature: text } } },
      text: "ok",
    });
    const { agent, model } = shop([thought("first"), thought("second"), textStep("ok")]);
    for (const customer of ["Ann", "Bo", "Bo"]) await agent.forward({ ...question, customer }, { sessionId: "s" });
    const reasoning = model.requests[2].prompt
      .flatMap(({ content }) => content)
      .filter((part) => part.type === "reasoning");
    expect(reasoning.map((part) => part.text)).toEqual(["second"]);
  });

  it.each([
    ["v3", "aGk=", new URL("https://example.com/a.pdf")],
    ["v4", { type: "data", data: "aGk=" }, { type: "url", url: new URL("https://example.com/a.pdf") }],
  ])("sends media as %s file parts, after the cached inputs", async (specificationVersion, photo, scan) => {
    const model = scriptedModel({ media: [textStep("A cat.")] });
    await agents.createMedia({ models: { main: { ...model, specificationVersion } } }).forward({
      rules: "Be kind.",
      photo: { mimeType: "image/png", data: "aGk=" },
      scan: { mimeType: "application/pdf", url: "https://example.com/a.pdf" },
    });
    const { content } = model.requests[0].prompt[1];
    expect(content[0]).toMatchObject({
      text: expect.stringMatching(/House rules[\s\S]*Be kind/),
      providerOptions: { anthropic: { cacheControl: { type: "ephemeral" } } },
    });
    expect(content.filter((part) => part.type === "file")).toEqual([
      { type: "file", mediaType: "image/png", data: photo },
      { type: "file", mediaType: "application/pdf", data: scan },
    ]);
  });
});

describe("errors", () => {
  it("retries what is retryable, as long as the provider asks", async () => {
    const log = eventLog();
    const { agent } = shop([
      errorStep("Slow down", { status: 429, retryAfterMs: 7 }),
      errorStep("Oops", { status: 500 }),
      textStep("ok"),
    ]);
    await agent.forward(question, log);
    expect(log.of("retry")).toMatchObject([{ attempt: 1, delayMs: 7 }, { attempt: 2 }]);
  });

  it.each([
    [errorStep("Bad request"), "model-failed", 1],
    [async () => errorStep("Down", { status: 503 }), "model-failed", 4],
    [errorStep("Down", { status: 503 }), "model-failed", 4],
    [errorStep("Come back tomorrow", { status: 429, retryAfterMs: 86_400_000 }), "model-failed", 1],
    [errorStep("prompt is too long: 300000 tokens > 200000 maximum"), "context-overflow", 1],
  ])("gives up with a typed error (%#)", async (step, code, calls) => {
    const { agent, model } = shop(step);
    await expect(agent.forward(question)).rejects.toMatchObject({ code, cause: expect.any(Error) });
    expect(model.requests).toHaveLength(calls);
  });

  it("keeps a key that a provider echoes out of errors, events and the store", async () => {
    const log = eventLog();
    const { agent } = shop(errorStep("Bad key sk-live-1234", { status: 500 }), {
      env: { OPENAI_API_KEY: "sk-live-1234" },
    });
    const error = await agent.forward(question, { sessionId: "s", ...log }).catch((thrown) => thrown);
    expect(error.message).toContain("Bad key [redacted]");
    expect(error.cause).toBeUndefined();
    expect(JSON.stringify([log.events, await agent.getSession("s")])).not.toContain("sk-live");
  });

  it("aborts a model call by its signal", async () => {
    const hold = gate();
    const controller = new AbortController();
    const run = shop([held(hold, textStep("late"))]).agent.forward(question, { signal: controller.signal });
    const { abortSignal } = await hold.reached;
    controller.abort("enough");
    await expect(run).rejects.toMatchObject({ code: "aborted", cause: "enough" });
    expect(abortSignal.aborted).toBe(true);
  });

  it("refuses bad input and bad options before any model call", async () => {
    const { agent, model } = shop([]);
    await failsWith(agent.forward({ questoin: "x" }), "invalid-input", "question");
    await failsWith(agent.forward(question, { context: { tenant: 1 } }), "invalid-input", "tenant");
    await failsWith(agent.forward(question, { signal: AbortSignal.abort() }), "aborted");
    for (const options of [
      { sessionId: "" },
      { sessionId: "a\0b" },
      { sessionId: "x".repeat(201) },
      { scope: "" },
      { requestId: "r" },
    ]) {
      await failsWith(agent.forward(question, options), "invalid-options");
    }
    await failsWith(
      agents.createShop({ models: { main: model } }).forward(question),
      "missing-handler",
      "functions.my-kb.find",
    );
    await failsWith(agents.createQa().forward(question), "missing-model", "models.main");
    await failsWith(agents.createQa({ models: { main: "gpt" } }).forward(question), "invalid-options", "models.main");
    expect(() => agents.createQa({ limits: { depth: Number.NaN } })).toThrow("limits.depth");
    expect(model.requests).toEqual([]);
  });

  it("says to rebuild code of another format", () => {
    expect(() => createAgent({ ...agents.qaDefinition, format: 1 })).toThrow(/format 2.*agentc build/);
  });
});
