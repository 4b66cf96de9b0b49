import { memoryStore } from "@agentc/core";
import { expect, test, vi } from "vitest";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { built } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";
import { pauseOf } from "../support/runs.js";

// A flow is paused, a deploy adds a field or an argument, and the round goes on with its old steps.

const fn = (name, signature, more = {}) => ({ name, description: "D.", signature, ...more });
const FIND = { id: "got", function: "find" };
const DONE = { return: { ok: true } };
const CARD = "object{ last4:string }";

const filesOf = ({ steps, ...keys }) => ({
  "agents/desk.yaml": { name: "desk", signature: "q? -> ok:boolean", steps: [{ ask: "Go?" }, ...steps], ...keys },
});

/** What `breaking` says of paused sessions, and what a paused round then does. */
async function deployed(before, after, { input = {}, context, found } = {}) {
  const [store, pay] = [memoryStore(), vi.fn(() => ({}))];
  const open = async (keys) => {
    const known = { pay, find: () => found };
    const functions = Object.fromEntries(keys.functions.map(({ name }) => [name, known[name]]));
    return (await loadAgents(filesOf(keys))).createDesk({ store, functions });
  };
  const { requests } = await pauseOf((await open(before)).forward(input, { sessionId: "s", context }));
  const failure = await (await open(after)).resume({ sessionId: "s", answers: { [requests[0].id]: "Yes" } }).then(
    () => undefined,
    ({ code }) => code,
  );
  const broken = compareProjects(built(filesOf(before)).project, built(filesOf(after)).project)
    .filter(({ breaks }) => breaks.includes("sessions"))
    .map(({ message }) => message);
  return { broken, failure, paid: pay.mock.calls.map(([args]) => args) };
}

test("a step with a type keeps an added field that is null, and still reads null as absent for its own", async () => {
  const flow = (more) => ({
    types: { Card: `last4:string, note?:string${more}` },
    functions: [fn("find", "-> cards:json"), fn("pay", "cards:Card[] ->")],
    steps: [
      FIND,
      { id: "kept", type: "Card[]", value: "got.cards" },
      { if: "kept.some(card => (card.note ?? 'none') != 'none')", then: [{ fail: "A note." }] },
      { function: "pay", inputs: { cards: "kept" } },
      DONE,
    ],
  });
  const found = { cards: [{ last4: "1", note: null, limit: null }] };
  expect(await deployed(flow(""), flow(", limit?:(number | null)"), { found })).toEqual({
    broken: [],
    failure: undefined,
    paid: [{ cards: [{ last4: "1", limit: null }] }],
  });
});

const BRANDED = "object{ last4:string, brand:number }";
const OTHER = "object{ last4:string, brand?:string }";
const VISA = { last4: "1", brand: 4 };

/** The old steps pass a result on as `steps` say. The new ones only call `find`, whose card has become `card`. */
const passing = (takes, steps, { card = BRANDED, takesNow = takes, ...keys } = {}) => [
  { functions: [fn("find", `-> card:${CARD}`), fn("pay", `to:${takes} ->`)], steps: [FIND, ...steps, DONE], ...keys },
  { functions: [fn("find", `-> card:${card}`), fn("pay", `to:${takesNow} ->`)], steps: [FIND, DONE], ...keys },
];
const pay = (to) => ({ function: "pay", inputs: { to } });
const WHOLE = [pay("got.card")];

test.each([
  ["a function has another type for it", true, passing(OTHER, WHOLE)],
  ["a function gains another type for it", true, passing(CARD, WHOLE, { takesNow: OTHER })],
  ["a function takes a map of another type", true, passing("map<string, string>", WHOLE)],
  ["a map has no such key", true, passing('map<class "last4", json>', WHOLE)],
  [
    "a step's type has another for it",
    true,
    passing(CARD, [{ id: "a", type: OTHER, value: "got.card" }, pay({ last4: "a.last4" })]),
  ],
  ["it has passed a step with a type", true, passing(OTHER, [{ id: "a", type: CARD, value: "got.card" }, pay("a")])],
  [
    "it is put in an object and a list, and taken out",
    true,
    passing(`object{ main:${OTHER} }`, [
      { id: "all", value: "[got].map(one => ({ held: one.card }))" },
      { each: "all", do: [pay({ main: "item.held" })] },
    ]),
  ],
  [
    "a loop passes it on in its next pass",
    true,
    passing(OTHER, [
      {
        max: 2,
        loop: [
          { if: "last != null", then: [pay("last")] },
          { id: "last", value: "got.card" },
        ],
        else: [],
      },
    ]),
  ],
  [
    "the output has another type for it",
    true,
    passing(CARD, [{ if: "q == null", then: [{ return: { ok: true, card: "got.card" } }] }], {
      signature: `q? -> ok:boolean, card?:${OTHER}`,
    }),
  ],
  ["a function has no such field", false, passing(CARD, WHOLE)],
  ["a function has the same type for it", false, passing("object{ last4:string, brand?:number }", WHOLE)],
  ["a map is widened with it", false, passing("map<string, string>", WHOLE, { takesNow: "map<string, json>" })],
  ["only another field is passed", false, passing(OTHER, [pay({ last4: "got.card.last4" })])],
  [
    "it is passed beside the value that has another type",
    false,
    passing(`object{ a:${CARD}, b:${OTHER} }`, [pay({ a: "got.card", b: { last4: "got.card.last4" } })]),
  ],
])("`breaking` foresees what a result's added field does where %s", async (_, fails, [before, after]) => {
  const { broken, failure } = await deployed(before, after, { found: { card: VISA } });
  expect(failure).toBe(fails ? "step-failed" : undefined);
  expect(broken).toEqual(fails ? [expect.stringContaining("The result `card.brand` of `find` was added")] : []);
});

test.each([
  ["an input with a default", "card", "brand?:number(default 4)", true],
  ["an input without one, which no paused round has", "card", "brand?:number", false],
  ["the context", "context.card", "brand?:number(default 4)", true],
])("`breaking` foresees a field of another type in %s", async (_, source, added, fails) => {
  const flow = (card, steps) => ({
    signature: `card:${card} -> ok:boolean`,
    context: `card:${card}`,
    functions: [fn("pay", `to:${OTHER} ->`)],
    steps: [...steps, DONE],
  });
  const given = { card: { last4: "1" } };
  const after = flow(`object{ last4:string, ${added} }`, []);
  const { broken, failure } = await deployed(flow(CARD, [pay(source)]), after, { input: given, context: given });
  expect(failure).toBe(fails ? "step-failed" : undefined);
  expect(broken).toEqual(fails ? [expect.stringContaining("`card.brand` was added")] : []);
});

const paying = (signature, args, inputs) => ({
  signature: `${signature} -> ok:boolean`,
  functions: [fn("pay", `${args} ->`)],
  steps: [{ function: "pay", inputs }, DONE],
});
const LIVE = "sum:number, mode?:string(default live)";

test.each([
  [
    "the flow's input",
    paying("sum:number, mode", "sum:number"),
    paying("sum:number, mode", LIVE),
    { mode: "test" },
    "test",
  ],
  [
    "the default of an input that the flow gains with it",
    paying("sum:number", "sum:number"),
    paying("sum:number, mode?:string(default test)", LIVE),
    {},
    "test",
  ],
  [
    "its own default, where the new steps pass something else",
    paying("sum:number, mode", "sum:number"),
    paying("sum:number, mode", LIVE, { mode: '"live"' }),
    { mode: "fast" },
    "live",
  ],
])("a callee's new argument gets %s", async (_, before, after, input, mode) => {
  expect(await deployed(before, after, { input: { sum: 1, ...input } })).toEqual({
    broken: [],
    failure: undefined,
    paid: [{ sum: 1, mode }],
  });
});

test.each([
  ["has a field more than its receiver", "object{ name:string }", false],
  ["lacks a field that its receiver needs", "object{ name:string, city:string }", true],
])("an added object that %s", async (_, bank, fails) => {
  const card = "object{ last4:string, bank:object{ name:string, code:number } }";
  const [before, after] = passing(`object{ last4:string, bank?:${bank} }`, WHOLE, { card });
  const { broken, failure } = await deployed(before, after, {
    found: { card: { last4: "1", bank: { name: "B", code: 1 } } },
  });
  expect([broken.length, failure]).toEqual(fails ? [1, "step-failed"] : [0, undefined]);
});

test("a new argument that comes from the host by name is marked as the host's", async () => {
  const files = (args) => ({
    ...filesOf({
      ...paying("mode", args),
      description: "D.",
      functions: [fn("pay", `${args} ->`, { approval: "required" })],
    }),
    "agents/top.yaml": {
      name: "top",
      signature: "q? -> ok:boolean",
      context: "mode",
      functions: [{ agent: "desk", inputs: { mode: "context.mode" } }],
      steps: [{ agent: "desk" }, DONE],
    },
  });
  const host = { store: memoryStore(), agents: { desk: { functions: { pay: vi.fn() } } } };
  const [first, next] = [await loadAgents(files("note?")), await loadAgents(files("note?, mode?"))];
  const asked = await pauseOf(first.createTop(host).forward({}, { sessionId: "s", context: { mode: "secret" } }));
  const { requests } = await pauseOf(
    next.createTop(host).resume({ sessionId: "s", answers: { [asked.requests[0].id]: "Yes" } }),
  );
  expect(requests).toMatchObject([{ arguments: { mode: "secret" }, filled: ["mode"] }]);
});
