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
  Maybe: 'mood:class "happy, sad" | null',
  Either: "value:number | boolean | null",
  When: "day:date | null",
  Note: "note:string | null",
  Act: "action:Mail | Call",
  Pair: "name:string, age:integer",
  Secret: "why!:string, name:string, age:integer",
};
const book = { name: "book", description: "Books.", signature: "seat?:number, note?:json ->" };
const types = { Mail: "to:string", Call: "phone:string" };
const agents = await loadAgents(
  Object.fromEntries(
    Object.entries(OUTPUTS).map(([kind, output]) => [
      `agents/as${kind}.yaml`,
      { name: `as${kind}`, signature: `ask -> ${output}`, types, functions: [book] },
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
  const streamed = () =>
    log.events.reduce((all, { type, text }) => (type === "retry" ? "" : type === "text-delta" ? all + text : all), "");
  return { agent, model, book, ask, streamed, log };
}

const fenced = (text, language = "json") => `\`\`\`${language}\n${text}\n\`\`\``;
const kim = { name: "Kim", age: 7 };
const VALID = {
  Text: { answer: "Done" },
  Label: { mood: "sad" },
  Count: { count: 1 },
  Pair: kim,
  Note: { note: null },
  Maybe: { mood: null },
  Act: { action: { to: "a" } },
};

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
    ["Maybe", "Happy.", { mood: "happy" }],
    ["Maybe", "null", { mood: null }],
    ["Either", "7", { value: 7 }],
    ["Either", "True", { value: true }],
    ["When", "2030-01-31", { day: "2030-01-31" }],
    ["Note", "NULL", { note: null }],
    ["Act", fenced('{"phone":"1"}'), { action: { phone: "1" } }],
    ["Flag", "False", { ok: false }],
    ["Text", fenced('{"answer":"Yes"}'), { answer: "Yes" }],
  ])("costs no turn: %s from %j", async (kind, text, output) => {
    expect(await replying(kind, [textStep(text)]).ask()).toEqual(output);
  });

  it.each([
    ["Label", "Not happy", "must be one of"],
    ["Label", "happy or sad", "must be one of"],
    ["Maybe", "I cannot tell", "must be one of"],
    ["Note", "I found no note.", "Call __finish__"],
    ["Act", '{"error":"no way"}', "fits no allowed form"],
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
    "The tool functions.book takes a seat, as in book(seat=4), and nothing else.",
    "Action: book a flight (today)",
    `Call it so:\n${fenced("const seat = await functions.book({ seat: 4 });\nbook(5)", "js")}`,
    fenced("print(default_api.other(seat=4))", "python"),
    "{'name': 'book', 'author': 'Kim'}",
    "It ends at the </think> tag, or at `</think>`.",
    fenced("a\n</think>\nb", "xml"),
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
    "I will book it.\nbook(seat=4)",
    'book\n{"seat":4}',
    'functions.book({"seat":4})',
    'One moment: functions.book({"seat":4})',
    '{"name":"functions.book","arguments":{"seat":4}}',
    '{"tool_uses":[{"recipient_name":"functions.book","parameters":{}}]}',
    '<|channel|>commentary to=functions.book <|constrain|>json<|message|>{"seat":4}<|call|>',
    'analysisWe book.assistantcommentary to=functions.book json{"seat":4}',
    `Booking.\n${fenced("print(default_api.book(seat=4))", "tool_code")}`,
    "{'name': 'book', 'arguments': {'seat': 4}}",
    'Thought: I should.\nAction: book\nAction Input: {"seat":4}\nObservation: booked',
    "**Action:** book[4]",
  ])("is not run and is no answer: %j", async (text) => {
    const { ask, model, book, streamed } = replying(kind, [textStep(text), finishStep(VALID[kind])]);
    expect(await ask()).toEqual(VALID[kind]);
    expect(streamed()).toBe("");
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

it.each([
  "private\n</think>\n\nHi",
  "private</think>Hi",
  "It is `private`. </thinking>\nHi",
  "<think>a</think><think>private</think>Hi",
  "<think>private, at length</think>\n\n<thinking>private too</thinking> Hi",
  "private</think><think>private</think>Hi",
])("takes the reasoning out of %j", async (text) => {
  const { ask, streamed } = replying("Text", [textStep(text)]);
  expect(await ask()).toEqual({ answer: "Hi" });
  expect(streamed()).toBe("Hi");
});

it("sends a retry event for each repaired reply that had sent deltas", async () => {
  const steps = [finishStep({ name: "Lee" }), textStep(""), textStep("Well"), finishStep(kim)];
  const { ask, log } = replying("Pair", steps);
  await ask();
  expect(log.of("retry")).toMatchObject([
    { attempt: 1, delayMs: 0, error: expect.stringContaining("age") },
    { attempt: 3 },
  ]);
});

describe("the last turn", () => {
  const last = (kind, step) => replying(kind, [step], { limits: { modelCalls: 1 } }).ask();

  it.each([
    ["Text", textStep("Sorry. CANNOT FINISH: no price")],
    ["Text", textStep('"CANNOT FINISH: no price"')],
    ["Text", finishStep({ answer: "CANNOT FINISH: no price" })],
    ["Pair", finishStep({ name: "Sorry.\nCannot finish: no price", age: 0 })],
  ])("fails with the reason that the model gives (%#)", (kind, step) =>
    failsWith(last(kind, step), "limit-exceeded", "no price"),
  );

  it.each(['The log says "CANNOT FINISH: disk full".', "If you cannot finish: rest."])(
    "may answer %j",
    async (answer) => {
      for (const step of [textStep(answer), finishStep({ answer })])
        expect(await last("Text", step)).toEqual({ answer });
    },
  );
});

describe("a call", () => {
  it("that a reply repeats under one id runs once", async () => {
    const call = (id, args) => ({ name: "book", arguments: args, id });
    const calls = [call("a", '{"seat":1,"note":2}'), call("a", '{"note": 2, "seat": 1}'), call("a", { seat: 2 })];
    const { ask, book } = replying("Text", [{ calls: [...calls, call("b", { seat: 2 })] }, textStep("Done")]);
    await ask();
    expect(book.mock.calls.map(([{ seat }]) => seat)).toEqual([1, 2, 2]);
  });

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
    const steps = [
      { calls: [call, { ...call, arguments: { seat: 1 } }] },
      { calls: [call] },
      textStep("Done"),
      { calls: [call] },
      textStep("Done"),
    ];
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
