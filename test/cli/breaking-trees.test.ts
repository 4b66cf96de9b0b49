import { expect, test } from "vitest";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { built } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";
import { pauseOf } from "../support/runs.js";

// Safeguards that one agent of a tree holds for another.

const flow = (name, functions, steps, more = {}) => ({
  [`agents/${name}.yaml`]: {
    name,
    description: "D.",
    signature: "amount:number -> ok:boolean",
    functions,
    steps: [...steps, { return: { ok: true } }],
    ...more,
  },
});
const bank = {
  "agents/bank.module.yaml": {
    namespace: "bank",
    functions: [{ name: "pay", description: "Pays.", signature: "amount:number, cap?:number ->" }],
  },
};
const pay = (more = {}) => ({ function: "bank.pay", ...more });
const payout = (more, keys) => flow("payout", [pay(more)], [pay()], keys);
const QUESTION = { id: "go", ask: "Sure?", type: "boolean" };
const GUARD = [QUESTION, { if: "!go", then: [{ fail: "No." }] }];
const NAME = [
  { id: "who", ask: "Name?" },
  { if: 'who == ""', then: [{ fail: "No." }] },
];
const capped = payout(
  { inputs: { cap: "cap" }, approval: { when: "amount > (cap ?? 0)" } },
  { signature: "amount:number, cap:number -> ok:boolean" },
);
const withCap = (cap) => ({
  ...capped,
  ...flow("desk", [{ agent: "payout", inputs: { cap } }], [{ agent: "payout" }]),
});
const reader = { "agents/reader.yaml": { name: "reader", description: "D.", signature: "text -> answer" } };
const reading = (text) => ({
  ...reader,
  ...flow("desk", [], [{ agent: "reader", inputs: { text: { $text: text } } }], { context: "iban" }),
});
const approved = payout({ approval: "required" });
const viaPayout = (child, ...before) => ({ ...child, ...flow("desk", [], [...before, { agent: "payout" }]) });
const inlined = (more) => ({ ...approved, ...flow("desk", [pay(more), { agent: "payout" }], [pay()]) });

test.each([
  ["a sub-flow loses its question", viaPayout(payout(), ...GUARD), viaPayout(payout()), ["no question before it"]],
  ["one whose call has an approval does", viaPayout(approved, ...GUARD), viaPayout(approved), []],
  [
    "an unrelated question stays",
    flow("desk", [], [...NAME, ...GUARD, pay()]),
    flow("desk", [], [...NAME, pay()]),
    ["Review the questions"],
  ],
  [
    "a question runs beside its call",
    flow("desk", [], [...GUARD, pay()]),
    flow("desk", [], [{ parallel: [QUESTION, pay()] }]),
    ["no question before it"],
  ],
  ["a call moves up without its approval", viaPayout(approved), inlined(), ["needs no approval"]],
  ["it moves up with it", viaPayout(approved), inlined({ approval: "required" }), []],
  ["a parent raises its child's threshold", withCap(100), withCap(5000), ["now fills with another value"]],
  ["a step shows a model the context", reading("Hi"), reading("Hi {{context.iban}}"), ["shows `context.iban`"]],
])("safety, where %s", (_, before, after, expected) => {
  const [old, now] = [before, after].map((files) => built({ ...bank, ...files }).project);
  const unsafe = compareProjects(old, now).filter(({ breaks }) => breaks.includes("safety"));
  expect(unsafe.map(({ message }) => message)).toEqual(expected.map((text) => expect.stringContaining(text)));
});

test("a result's field that no step reads may go, whatever its name", async () => {
  const release = (result) =>
    loadAgents(
      flow(
        "desk",
        [{ name: "notify", description: "D.", signature: `-> ${result}` }],
        [QUESTION, { function: "notify" }],
      ),
    );
  const functions = { notify: () => ({ id: "1", kind: "mail", sent: true }) };
  const { state, requests } = await pauseOf(
    (await release("id, kind, sent:boolean")).createDesk({ functions }).forward({ amount: 1 }),
  );
  const resumed = (await release("sent:boolean"))
    .createDesk({ functions })
    .resume({ state, answers: { [requests[0].id]: true } });
  expect(await resumed).toEqual({ ok: true });
});

test.each([
  [
    "an unread field of a union",
    "u:(object{ a:number, z:number } | null)",
    "u:(object{ a:number } | null)",
    "g.u?.a ?? 0",
    false,
  ],
  ["a read one", "u:(object{ a:number, z:number } | null)", "u:(object{ z:number } | null)", "g.u?.a ?? 0", true],
  ["a map's key", 'u:map<class "a, z", number>', 'u:map<class "b, z", number>', "g.u.a ?? 0", true],
])("`breaking` and `resume` agree on %s", async (_, before, after, read, breaks) => {
  const files = (result, value) =>
    flow(
      "desk",
      [{ name: "get", description: "D.", signature: `-> ${result}` }],
      [QUESTION, { id: "g", function: "get" }, { id: "n", value }],
    );
  const [old, now] = [files(before, read), files(after, "0")];
  const changes = compareProjects(built(old).project, built(now).project);
  const functions = { get: () => ({ u: { a: 1, z: 1 } }) };
  const { state, requests } = await pauseOf((await loadAgents(old)).createDesk({ functions }).forward({ amount: 1 }));
  const resumed = (await loadAgents(now))
    .createDesk({ functions })
    .resume({ state, answers: { [requests[0].id]: true } });
  expect(changes.some((change) => change.breaks.includes("sessions"))).toBe(breaks);
  expect(await resumed.catch(({ code }) => code)).toEqual(breaks ? "definition-changed" : { ok: true });
});
