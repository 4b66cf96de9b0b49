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
