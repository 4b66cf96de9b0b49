import { callStep, scriptedModel, textStep } from "@agentc/core/testing";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { failsWith, scripted } from "../support/runs.js";

const agents = await loadAgents({
  "agents/qa.yaml": {
    name: "qa",
    signature: 'question -> answer:string, score:integer(min 0), tags?:class[] "a, b"',
    maxTurns: 6,
    functions: [{ name: "look", description: "Looks.", signature: "what?:json -> seen?:json" }, { agent: "aide" }],
    persistentAgents: [{ agent: "aide" }],
  },
  "agents/aide.yaml": { name: "aide", description: "Aids.", signature: "task -> result", maxTurns: 2 },
});

const question = { question: "q" };
const functions = { look: ({ what }) => ({ seen: what }) };

it("fails on an exhausted script, and reports unused steps and refusals", async () => {
  const { agent, model } = scripted(
    agents.createQa,
    { qa: [callStep("look")], aide: [textStep("unused")] },
    { functions },
  );
  await failsWith(agent.forward(question), "model-failed", "The script for qa is exhausted");
  expect(model.unusedSteps()).toEqual({ aide: 1 });
  expect(() => model.assertDone()).toThrow(/exhausted[\s\S]*aide has 1 unused/);
});

const withTool = (change) => (request) => ({ ...request, tools: [{ ...request.tools[0], ...change }] });
const withProperties = (properties) => withTool({ inputSchema: { type: "object", properties } });
const withMessages = (change) => (request) => ({ ...request, prompt: change(request.prompt) });
const withParts = (content) => withMessages(([system]) => [system, { role: "user", content }]);

it.each([
  ["a forced tool", (request) => ({ ...request, toolChoice: { type: "required" } }), "forced"],
  ["a dotted name", withTool({ name: "kb.find" }), "illegal"],
  ["a union at the root", withTool({ inputSchema: { anyOf: [] } }), "not one object"],
  ["a $ref", withTool({ inputSchema: { type: "object", properties: { a: { $ref: "#" } } } }), "$ref"],
  ["an unstated strict", withTool({ strict: undefined }), "strict"],
  ["too many tools", (request) => ({ ...request, tools: Array(129).fill(request.tools[0]) }), "more than 128"],
  ["history without tools", (request) => ({ ...request, tools: [] }), "no tools"],
  [
    "a call without a result",
    (request) => ({ ...request, prompt: request.prompt.slice(0, 3) }),
    "followed by the results []",
  ],
  ["a key with a $", withProperties({ $filter: { type: "string" } }), 'illegal key "$filter"'],
  ["an array without items", withProperties({ a: { type: "array" } }), "without items"],
  ["a tuple of an older draft", withProperties({ a: { type: "array", items: [{}] } }), "a list as items"],
  ["a bound of an older draft", withProperties({ a: { exclusiveMinimum: true } }), "boolean exclusive bound"],
  ["a user after a result", withMessages((prompt) => [...prompt, prompt[1]]), "follows a tool result"],
  ["two users in a row", withMessages((prompt) => [prompt[0], prompt[1], prompt[1]]), "two user messages"],
  ["one call id in two turns", withMessages((prompt) => [...prompt, ...prompt.slice(2)]), "share the id"],
  ["a data: URL", withParts([{ type: "file", data: new URL("data:,hi") }]), "data: URL"],
  [
    "five cache points",
    withParts(Array(5).fill({ type: "text", text: "a", providerOptions: { anthropic: { cacheControl: {} } } })),
    "cache points",
  ],
  [
    "reasoning under another prompt",
    (request) => ({ ...request, prompt: request.prompt.with(0, { role: "system", content: "New." }) }),
    "reasoning",
  ],
])("refuses %s", async (_name, change, text) => {
  const middlewares = [
    { wrapModelCall: (request, next) => next(request.prompt.length > 2 ? change(request) : request) },
  ];
  const { agent } = scripted(
    agents.createQa,
    { qa: () => ({ ...callStep("look"), reasoning: { text: "Hm." } }) },
    { functions, middlewares },
  );
  await failsWith(agent.forward(question), "model-failed", text);
});

it("ends any replies in a valid output or a typed error, with requests that providers accept", async () => {
  const builtIns = [
    "__finish__",
    "readInput",
    "searchInput",
    "invoke",
    "askClarification",
    "companion.spawnAgent",
    "companion.waitForResult",
  ];
  const keys = fc.constantFrom(
    "answer",
    "score",
    "tags",
    "what",
    "task",
    "agent",
    "name",
    "text",
    "input",
    "initialMessage",
    "question",
    "__proto__",
    "$ref",
  );
  const values = fc.oneof(
    fc.constantFrom("aide", "question", "a", 1, null),
    fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }),
  );
  const call = fc.record({
    name: fc.oneof(
      { weight: 6, arbitrary: fc.constantFrom("look", "aide", ...builtIns) },
      fc.string({ unit: "binary" }),
    ),
    arguments: fc.oneof(
      fc.constant({ answer: "a", score: 1 }),
      fc.dictionary(keys, values, { maxKeys: 3 }),
      fc.json(),
      fc.string(),
    ),
    id: fc.constantFrom("", "0", undefined),
  });
  const reply = fc.record(
    {
      text: fc.string({ unit: "binary" }),
      calls: fc.array(call, { maxLength: 4 }),
      finishReason: fc.oneof(
        { weight: 9, arbitrary: fc.constantFrom("stop", "tool-calls", "other") },
        fc.constant("length"),
      ),
    },
    { requiredKeys: [] },
  );
  const property = fc.asyncProperty(fc.infiniteStream(reply), fc.boolean(), async (replies, streamed) => {
    const next = () => replies.next().value;
    const model = scriptedModel({ qa: next, aide: next });
    const run = agents
      .createQa({ functions, models: { main: model } })
      .forward(question, streamed ? { onEvent() {} } : {});
    const { answer, score, code, message } = await run.catch((error) => error);
    if (code === "model-failed") expect(message).toContain("cut off");
    else if (code) expect(["invalid-output", "max-turns", "input-required"]).toContain(code);
    else expect([typeof answer, Number.isInteger(score)]).toEqual(["string", true]);
    model.assertDone();
  });
  await fc.assert(property, { seed: 20261231, numRuns: 300 * Number(process.env.PROPERTY_SCALE ?? 1) });
}, 0);

it("skips no step in a page that has neither ReadableStream nor randomUUID", async () => {
  vi.stubGlobal("ReadableStream", undefined);
  vi.stubGlobal("crypto", { getRandomValues: crypto.getRandomValues.bind(crypto) });
  onTestFinished(() => vi.unstubAllGlobals());
  Reflect.deleteProperty(globalThis, "ReadableStream");
  const { agent, model } = scripted(agents.createAide, { aide: [textStep("first"), textStep("second")] });
  expect(await agent.forward({ task: "t" })).toEqual({ result: "first" });
  const { sessionId } = await agent.start({ task: "t" });
  await expect.poll(async () => (await agent.getSession(sessionId)).output).toEqual({ result: "second" });
  model.assertDone();
});
