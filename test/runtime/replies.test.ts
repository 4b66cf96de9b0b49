import { AgentError } from "@agentc/core";
import { callStep, errorStep, finishStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { errorResult, eventLog, failsWith, lastResults, scripted, userText } from "../support/runs.js";

const OUTPUTS = {
  Text: "answer",
  Label: 'mood:class "happy, sad"',
  Count: "count:number",
  Flag: "ok:boolean",
  Pair: "name:string, age:integer",
  Secret: "why!:string, name:string, age:integer",
};
const book = { name: "book", description: "Books.", signature: "seat?:number, note?:json ->" };
const agents = await loadAgents(
  Object.fromEntries(
    Object.entries(OUTPUTS).map(([kind, output]) => [
      `agents/as${kind}.yaml`,
      { name: `as${kind}`, signature: `ask -> ${output}`, functions: [book] },
    ]),
  ),
);

function replying(kind, steps, options = {}) {
  const book = vi.fn();
  const log = eventLog();
  const { agent, model } = scripted(
    agents[`createAs${kind}`],
    { [`as${kind}`]: steps },
    { functions: { book }, ...options },
  );
  const ask = () => agent.forward({ ask: "Go" }, { sessionId: "s", onEvent: log.onEvent });
  const streamed = () => log.of("text-delta").reduce((all, { text }) => all + text, "");
  return { agent, model, book, ask, streamed };
}

const fenced = (text, language = "json") => `\`\`\`${language}\n${text}\n\`\`\``;
const kim = { name: "Kim", age: 7 };
const VALID = { Text: { answer: "Done" }, Label: { mood: "sad" }, Count: { count: 1 }, Pair: kim };

describe("an output written as text", () => {
  it.each([
    ["Pair", fenced(JSON.stringify(kim)), kim],
    ["Pair", `\n${fenced('{"name":"Kim","age":"7"}', "")}\n`, kim],
    ["Pair", '```json{"name":"Kim","age":7}```', kim],
    ["Pair", JSON.stringify(kim), kim],
    ["Pair", `<think>Who?</think>\n${fenced(JSON.stringify(kim), "JSON")}`, kim],
    ["Label", "happy", { mood: "happy" }],
    ["Label", " **Sad**.\n", { mood: "sad" }],
    ["Label", '"happy"', { mood: "happy" }],
    ["Count", "42.5", { count: 42.5 }],
    ["Flag", "False", { ok: false }],
    ["Text", fenced('{"answer":"Yes"}'), { answer: "Yes" }],
  ])("costs no turn: %s from %j", async (kind, text, output) => {
    expect(await replying(kind, [textStep(text)]).ask()).toEqual(output);
  });

  it.each([
    ["Label", "Not happy", "must be one of"],
    ["Label", "happy or sad", "must be one of"],
    ["Count", "About 42", "Call __finish__"],
    ["Pair", fenced('{"name":"Kim"}'), "age"],
    ["Pair", '{"name":"Kim","age":', "not valid JSON"],
    ["Pair", `${fenced(JSON.stringify(kim))}\nor\n${fenced('{"name":"Lee","age":8}')}`, "Call __finish__"],
    ["Count", "1234567890123456789", "cannot be held exactly"],
    ["Count", fenced('{"count":0.12345678901234567891}'), "cannot be held exactly"],
  ])("is repaired where it is not certain: %s from %j", async (kind, text, told) => {
    const { ask, model } = replying(kind, [textStep(text), finishStep(VALID[kind])]);
    expect(await ask()).toEqual(VALID[kind]);
    expect(userText(model.requests[1])).toContain(told);
  });

  it.each([
    fenced("print(1)", "python"),
    '{"name":"book","author":"Kim"}',
    '{"id":1234567890123456789}',
    'I would send {"name": "book", "arguments": {}} if you had asked.',
    "Models write <think>like this</think> first.",
  ])("stays as it is where it is the answer: %j", async (answer) => {
    const { ask, streamed } = replying("Text", [textStep(answer)]);
    expect(await ask()).toEqual({ answer });
    expect(streamed()).toBe(answer);
  });

  it("shows no ! field in its deltas or its transcript", async () => {
    const { agent, ask, streamed } = replying("Secret", [textStep(fenced(JSON.stringify({ why: "hidden", ...kim })))]);
    expect(await ask()).toEqual(kim);
    expect(streamed() + JSON.stringify(await agent.getSession("s"))).not.toContain("hidden");
  });
});

describe.each(["Text", "Pair"])("a call written as text, for the output %s,", (kind) => {
  const call = '{"name": "book", "arguments": {"seat": 4}}';
  it.each([
    call,
    fenced(call),
    `[${call}]`,
    `I will book it.\n${call}`,
    `Sure.\n<tool_call>\n${call}\n</tool_call>\nIt is booked.`,
    '{"type":"function","function":{"name":"book","parameters":{"seat":1234567890123456789}}}',
    '[TOOL_CALLS]book{"seat":4}',
    '<function=book>{"seat":4}</function>',
    "book(seat=4)",
  ])("is not run and is no answer: %j", async (text) => {
    const { ask, model, book } = replying(kind, [textStep(text), finishStep(VALID[kind])]);
    expect(await ask()).toEqual(VALID[kind]);
    expect(book).not.toHaveBeenCalled();
    expect(userText(model.requests[1])).toContain("Call the tool itself");
  });
});

describe("a leading think tag", () => {
  it.each([true, false])("is reasoning (stream: %s)", async (stream) => {
    const reply = textStep("\n<think>Let me see, at some length.</think>\n\nIt is <think>so</think>.");
    const { agent, ask, streamed } = replying("Text", [reply], { stream });
    expect(await ask()).toEqual({ answer: "It is <think>so</think>." });
    expect(streamed()).toBe(stream ? "It is <think>so</think>." : "");
    expect((await agent.getSession("s")).messages[1].content).toEqual([
      { type: "reasoning", text: "Let me see, at some length." },
      { type: "text", text: "It is <think>so</think>." },
    ]);
  });

  it.each([
    textStep("<think>Only this.</think>"),
    textStep("<think>It never ends"),
    { ...callStep("book"), text: "<think>Book.</think>", reasoning: { text: "Hm.", providerMetadata: { a: {} } } },
  ])("is never the answer (%#)", async (step) => {
    const { ask, streamed } = replying("Text", [step, textStep("Done")]);
    expect(await ask()).toEqual({ answer: "Done" });
    expect(streamed()).toBe("Done");
  });
});

describe("a call", () => {
  it.each(['{"seat":1234567890123456789}', '{"note":{"ids":[9007199254740993]}}', '{"seat":1e400}'])(
    "whose digits would change is an error result: %s",
    async (args) => {
      const { ask, model, book } = replying("Text", [callStep("book", args), textStep("Done")]);
      await ask();
      expect(book).not.toHaveBeenCalled();
      expect(lastResults(model.requests[1])).toEqual([errorResult("cannot be held exactly")]);
    },
  );

  it("gets an id of its own across turns and rounds, and keeps it", async () => {
    const call = { name: "book", arguments: {}, id: "call_0" };
    const steps = [{ calls: [call, call] }, { calls: [call] }, textStep("Done"), { calls: [call] }, textStep("Done")];
    const { ask, model } = replying("Text", steps);
    await ask();
    await ask();
    const [before, { prompt }] = model.requests.slice(-2);
    const ids = prompt.flatMap(({ role, content }) => (role === "tool" ? content.map((part) => part.toolCallId) : []));
    expect([ids[0], new Set(ids).size]).toEqual(["call_0", 4]);
    expect(prompt.slice(0, before.prompt.length)).toEqual(before.prompt);
  });
});

describe("an error under wrapModelCall", () => {
  const through = (wrapModelCall, steps) =>
    replying("Text", steps, { middlewares: [{ wrapModelCall }], maxRetries: 0 });
  const outage = errorStep("Down", { status: 503 });

  it.each([
    ["a throw", () => Promise.reject(new Error("The prompt is too long for our budget"))],
    ["another agent's error", () => Promise.reject(new AgentError("model-failed", "Down", { retryable: true }))],
    ["a throw after the reply", (_request, next) => next().then(() => JSON.parse("{"))],
    ["no reply", async (_request, next) => void (await next())],
  ])("is hook-failed for %s", async (_name, wrap) => {
    await expect(through(wrap, [textStep("Done")]).ask()).rejects.toMatchObject({
      code: "hook-failed",
      retryable: false,
    });
  });

  it("stays the provider's when it only passes through", async () => {
    const rethrow = (_request, next) => next().catch((error) => Promise.reject(error));
    await expect(through(rethrow, [outage]).ask()).rejects.toMatchObject({ code: "model-failed", retryable: true });
    await failsWith(through(rethrow, [errorStep("prompt is too long")]).ask(), "context-overflow");
  });
});
