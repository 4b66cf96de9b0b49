import { callStep, finishStep } from "@agentc/core/testing";
import { describe, expect, test } from "vitest";
import { fieldsOf } from "../../compiler/model/schemas.js";
import { parseValue } from "../../compiler/tools/terminal/text-values.js";
import { agent, built } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";
import { lastValues, scripted, userText } from "../support/runs.js";

const TYPES = {
  Mail: 'kind:class "mail", to, urgent?:boolean(default false)',
  Call: 'kind:class "call", minutes:integer',
  Action: "Mail | Call",
  Part: "title, parts?:Part(default [])[]",
  Overlap: "object{ kids:Overlap[], a:number } | object{ kids:Overlap[], b:number }",
};
const FIELDS = `action?:Action, count?:integer | null, note?:string | null, size?:class "s, m" | number, part?:Part,
  due?:date | null, scores?:map<class "low, high", number>, overlap?:Overlap, id?:string(format uuid),
  either?:object{ a:number, long?:string(default "a long, long text") } | object{ a:number, b:number }`;

const { createDesk, createHelper, createGuest, createOutline } = await loadAgents({
  "agents/all.types.yaml": TYPES,
  "agents/desk.yaml": {
    name: "desk",
    signature:
      "limit?:integer(default 5) -> next?:Action, part?:Part, tags?:map<string, number>, mood?:string(default calm)",
    context: "locale?:string(default en)",
    systemPrompt: "At most {{limit}}.",
    functions: [
      { name: "act", description: "Acts.", signature: `${FIELDS} -> ${FIELDS}` },
      {
        name: "page",
        description: "Pages.",
        signature: "size?:integer(default 20), n:integer -> total?:integer(default 0)",
        inputs: { n: "limit" },
      },
      { agent: "helper" },
    ],
    persistentAgents: [{ agent: "helper" }],
  },
  "agents/helper.yaml": { name: "helper", description: "Helps.", signature: "part:Part -> part:Part" },
  "agents/outline.yaml": {
    name: "outline",
    signature: "title?:string(default Untitled) -> first:Part | null",
    steps: [
      { id: "draft", value: { title: "title" }, type: "Part" },
      { id: "helped", agent: "helper", inputs: { part: "draft" } },
      { return: { first: "helped.part.parts[0] ?? null" } },
    ],
  },
  "agents/guest.yaml": {
    name: "guest",
    description: "Visits.",
    signature: "-> r",
    context: "unit?:string(default kg)",
  },
});

/** Runs one call, and gives what the handler got and what the model was told. */
async function run(name, args, result, options) {
  const seen = { got: undefined, ctx: undefined };
  const handler = (got, ctx) => Object.assign(seen, { got, ctx }) && result;
  const { agent, model } = scripted(
    createDesk,
    { desk: [callStep(name, args), finishStep({})], guest: [finishStep({ r: "Hello." })] },
    { functions: { act: handler, page: handler }, ...options(handler) },
  );
  const output = await agent.forward({});
  return { ...seen, told: lastValues(model.requests.at(-1))[0], output, model };
}
const act = (args, result = {}) => run("act", args, result, () => ({}));
const chain = (depth, leaf, wrap) => (depth > 0 ? wrap(chain(depth - 1, leaf, wrap)) : leaf);

describe("a model's argument", () => {
  test.each([
    [
      { count: null, note: null, action: null },
      { count: null, note: null },
    ],
    [
      { count: "3", note: "null", size: "2", due: "null" },
      { count: 3, note: "null", size: 2, due: null },
    ],
    [
      { count: "null", note: "", size: "M", due: "" },
      { count: null, note: "", size: "m" },
    ],
    [{ action: { kind: "CALL", minutes: "5" } }, { action: { kind: "call", minutes: 5 } }],
    [{ action: '{"kind":"mail","to":"a","urgent":null}' }, { action: { kind: "mail", to: "a", urgent: false } }],
    [{ scores: { LOW: "1" } }, { scores: { low: 1 } }],
    [{ part: { title: "a", parts: '[{"title":"b"}]' } }, { part: { title: "a", parts: [{ title: "b", parts: [] }] } }],
  ])("%j is read as %j", async (args, got) => {
    expect((await act(args)).got).toEqual(got);
  });

  test.each([
    [{ action: { kind: "call", minutes: "soon" } }, "action.minutes must be an integer"],
    [{ action: { kind: "fax" } }, 'action.kind must be one of "mail", "call"'],
    [{ action: { to: "a" } }, 'action.kind is required, and must be one of "mail", "call"'],
    [{ count: 1.5 }, "count fits no allowed form (count must be an integer, or count must be null)"],
    [{ due: "Monday" }, "due must be a date such as 2030-01-31"],
    [{ scores: { mid: 1 } }, "scores.mid is not a known field (known: low, high)"],
    [{ id: "7" }, "id must be a UUID"],
    [
      { part: chain(6, {}, (inner) => ({ title: "a", parts: [inner] })) },
      `part${".parts[0]".repeat(6)}.title is required`,
    ],
  ])("%j is refused: %s", async (args, problem) => {
    expect((await act(args)).told).toBe(`Invalid arguments: ${problem}`);
  });

  test("in a recursive union whose members overlap is checked once for each level", async () => {
    const deep = (b) => chain(55, { kids: [], b }, (inner) => ({ kids: [inner], b }));
    expect((await act({ overlap: deep("1") })).got).toEqual({ overlap: deep(1) });
    expect((await act({ overlap: deep("x") })).told).toContain("fits no allowed form");
  });
});

test("a handler's result keeps the member that drops least, whatever the others would add", async () => {
  const result = { either: { a: 1, b: 2, secret: 3 }, part: { title: "a", owner: () => {} }, note: null };
  expect((await act({}, result)).told).toEqual({ either: { a: 1, b: 2 }, part: { title: "a", parts: [] }, note: null });
});

test("defaults are filled in inputs, the context, arguments, results and outputs", async () => {
  const { got, ctx, told, output, model } = await run("page", {}, {}, () => ({}));
  expect([got, ctx.input, ctx.context, told, output]).toEqual([
    { size: 20, n: 5 },
    { limit: 5 },
    { locale: "en" },
    { total: 0 },
    { mood: "calm" },
  ]);
  expect(model.requests[0].prompt[0].content).toContain("At most 5.");
});

test("each use of a default is a copy of its own", async () => {
  (await act({ part: { title: "a" } })).got.part.parts.push("changed");
  expect((await act({ part: { title: "a" } })).got.part.parts).toEqual([]);
});

test("a requested agent's context gets its own defaults", async () => {
  const contexts = [];
  const guest = createGuest({ onComplete: (_, ctx) => contexts.push(ctx.context) });
  await run("guest", {}, {}, () => ({ requestAgents: () => [guest] }));
  expect(contexts).toEqual([{ locale: "en", unit: "kg" }]);
});

test("a requested function's defaults, and its reading of a format, are left to it", async () => {
  const properties = { n: { type: "integer", default: null }, at: { type: "string", format: "time" } };
  const { got } = await run("extra", { at: "09:30" }, {}, (handler) => ({
    requestFunctions: () => [
      { name: "extra", description: "More.", inputSchema: { type: "object", properties }, handler },
    ],
  }));
  expect(got).toEqual({ at: "09:30" });
});

test("a recursive value passes through a child at any depth, up to the limit", async () => {
  const part = (depth) => chain(depth, { title: "z", parts: [] }, (inner) => ({ title: "a", parts: [inner] }));
  const { agent } = scripted(createHelper, { helper: [finishStep({ part: part(40) })] });
  expect(await agent.forward({ part: part(40) })).toEqual({ part: part(40) });
  await expect(agent.forward({ part: part(70) })).rejects.toThrow("nested more than 128 deep");
});

test("a flow's steps pass recursive values on, with their defaults", async () => {
  const part = { title: "a", parts: [{ title: "b" }] };
  const { agent, model } = scripted(createOutline, { helper: [finishStep({ part })] });
  expect(await agent.forward({})).toEqual({ first: { title: "b", parts: [] } });
  expect(userText(model.requests[0])).toContain('{"title":"Untitled","parts":[]}');
});

test("a streamed output has no half label, and has maps and recursive parts", async () => {
  const output = { next: { kind: "call", minutes: 5 }, tags: { a: 1 }, part: { title: "a", parts: [{ title: "b" }] } };
  const functions = { act: () => ({}), page: () => ({}) };
  const { agent } = scripted(createDesk, { desk: [finishStep(output)] }, { functions });
  const deltas = [];
  for await (const event of agent.streamingForward({})) if (event.type === "output-delta") deltas.push(event.output);
  expect(new Set(deltas.map(({ next }) => next?.kind ?? "call"))).toEqual(new Set(["call"]));
  expect(deltas.at(-1)).toEqual(output);
});

test.each([
  ["string | null", "null", null],
  ["string | null", "5", "5"],
  ["string | number", "5", 5],
  ["boolean | null", "y", true],
  ["string[] | null", "a, b", ["a", "b"]],
  ["(number | string)[]", "1, b", [1, "b"]],
  ['class "a, b" | null', "B", "b"],
  ["Part", '{"title":"a","parts":[{"title":"b"}]}', { title: "a", parts: [{ title: "b", parts: [] }] }],
])("`run` reads a typed %s: %s", (type, text, value) => {
  const { input } = built(agent({ signature: `x:${type} -> r`, types: TYPES })).project.agents.get("a").settings;
  expect(parseValue(fieldsOf(input)[0].schema, text)).toEqual({ value });
});
