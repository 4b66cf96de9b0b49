import { errorStep } from "@agentc/core/testing";
import { vi } from "vitest";
import { loadAgents } from "./project.js";
import { scripted } from "./runs.js";

export const functions = [
  { name: "double", description: "Doubles.", signature: "n:number -> n:number", idempotent: true },
  {
    name: "pay",
    description: "Pays.",
    signature: "amount:number(min 0) -> receipt",
    approval: { when: "amount > 500" },
  },
];
export const helpers = {
  "agents/writer.yaml": {
    name: "writer",
    description: "Writes.",
    signature: "notes?:string -> text",
    functions: [{ name: "post", description: "Posts.", signature: "-> id" }],
  },
  "agents/critic.yaml": { name: "critic", description: "Judges.", signature: "text -> passed:boolean, notes" },
};
export const double = (n, more = {}) => ({ function: "double", inputs: { n }, ...more });
export const pay = (amount, more = {}) => ({ function: "pay", inputs: { amount }, ...more });
export const flow = (name, signature, steps, more = {}) => ({
  [`agents/${name}.yaml`]: { name, description: "A flow.", signature, functions, steps, ...more },
});
export const inS = { sessionId: "s" };
export const outage = errorStep("Overloaded", { status: 529 });

export const agents = await loadAgents({
  ...helpers,
  ...flow("chain", "n:number -> n:number", [
    double("n", { id: "a" }),
    double("a.n", { id: "b" }),
    { return: { n: "b.n" } },
  ]),
  ...flow("route", 'kind:class "a, b, c", n:number -> out:string', [
    { id: "size", if: "n > 9", then: [{ value: { $text: "big" } }], else: [{ value: { $text: "small" } }] },
    {
      id: "word",
      switch: "kind",
      cases: { a: [{ value: { $text: "first" } }], b: [{ fail: "No {{kind}} of {{n}}." }] },
      default: [{ value: { $text: "other" } }],
    },
    { return: { out: 'size + " " + word' } },
  ]),
  ...flow("fan", "ns:number[] -> out:number[]", [
    { id: "all", each: "ns", as: "one", concurrency: 3, do: [double("one")] },
    { return: { out: "all.map(result => result.n)" } },
  ]),
  ...flow("grid", "rows:object{ cells:number[] }[] -> out:json", [
    {
      id: "all",
      each: "rows",
      as: "row",
      do: [{ each: "row.cells", as: "cell", do: [{ value: "cell + row.cells.length" }] }],
    },
    { return: { out: "all" } },
  ]),
  ...flow("count", "to:number -> n:number, odd?:number", [
    {
      max: 6000,
      loop: [
        { id: "i", value: "(i ?? 0) + 1", type: "number" },
        { if: "i % 2 == 1", then: [{ id: "seen", value: "i" }] },
        { break: "i >= to" },
      ],
    },
    { return: { n: "i", odd: "seen" } },
  ]),
  ...flow("tally", "scores:number[] -> best?:number, count?:number, last?:number", [
    {
      max: 3,
      loop: [
        { id: "i", value: "(i ?? -1) + 1", type: "number" },
        { id: "score", value: "scores[i] ?? 0" },
        {
          if: "score > 0",
          then: [
            { id: "seen", value: "score" },
            { id: "next", value: "(counted ?? 0) + 1" },
            { id: "counted", value: "next", type: "number" },
            { id: "better", value: "score > (top ?? 0)" },
            { if: "better", then: [{ if: "score != 13", then: [{ id: "top", value: "score", type: "number" }] }] },
          ],
        },
      ],
      else: [],
    },
    { return: { best: "top", count: "counted", last: "seen" } },
  ]),
  ...flow("best", "scores:number[] -> best?:number, at?:number", [
    {
      max: 3,
      loop: [
        { id: "i", value: "(i ?? -1) + 1", type: "number" },
        { id: "score", value: "scores[i] ?? 0" },
        {
          if: "score > (top ?? 0)",
          then: [
            { id: "top", value: "score", type: "number" },
            { id: "where", value: "i" },
          ],
        },
      ],
      else: [],
    },
    { return: { best: "top", at: "where" } },
  ]),
  ...flow("dated", "-> day:date", [{ id: "sure", ask: "Sure?", type: "boolean" }, { return: { day: "$today" } }]),
  ...flow("spin", "-> n?:number", [{ max: 1_000_000, loop: [{ break: "1 > 2" }] }, { return: {} }]),
  ...flow("letter", "-> text", [
    {
      max: 2,
      loop: [
        { id: "draft", agent: "writer", thread: "letter", inputs: { notes: "review.notes" } },
        { id: "review", agent: "critic", thread: "letter", inputs: { text: "draft.text" } },
        { break: "review.passed" },
      ],
    },
    { return: { text: "draft.text" } },
  ]),
  ...flow("careful", "amount:number -> out:string", [
    pay("amount", { id: "paid", onError: [{ id: "why", value: 'error.code + ": " + error.message' }] }),
    { return: { out: 'paid.receipt ?? why ?? ""' } },
  ]),
  ...flow("stubborn", "-> n:number", [double(1, { id: "a", retries: 2 }), { return: { n: "a.n" } }]),
  ...flow("again", "-> text", [{ id: "draft", agent: "writer", retries: 1 }, { return: { text: "draft.text" } }]),
  ...flow("both", "-> text, receipt", [
    { parallel: [{ id: "draft", agent: "writer" }, pay(1, { id: "paid" })] },
    { return: { text: "draft.text", receipt: "paid.receipt" } },
  ]),
  ...flow("drafts", "ns:string[] -> texts:string[]", [
    pay(1),
    { id: "all", each: "ns", as: "one", do: [{ agent: "writer", inputs: { notes: "one" } }] },
    { return: { texts: "all.map(draft => draft.text)" } },
  ]),
  ...flow("claim", "ns:number[] -> out:string", [
    { say: "Looking at {{ns.length}}." },
    { id: "all", each: "ns", as: "one", concurrency: 2, do: [double("one", { id: "twice" }), pay("twice.n")] },
    { id: "tone", ask: "Which tone?", choices: ["warm", "cold"] },
    { id: "draft", agent: "writer", inputs: { notes: "tone" } },
    { say: "Done." },
    { return: { out: 'all.map(paid => paid.receipt).join() + " " + draft.text' } },
  ]),
  ...flow("outer", "n:number -> n:number", [{ id: "inner", agent: "chain" }, { return: { n: "inner.n + 1" } }]),
  "agents/boss.yaml": {
    name: "boss",
    signature: "task -> answer",
    functions: [{ agent: "route" }],
    persistentAgents: [{ agent: "chain", mode: "blocking" }],
  },
});

export function bound(create, { scripts = {}, handlers = {}, ...options } = {}) {
  const double = vi.fn(handlers.double ?? (({ n }) => ({ n: n * 2 })));
  const pay = vi.fn(handlers.pay ?? (({ amount }) => ({ receipt: `r${amount}` })));
  const post = vi.fn(() => ({ id: "p" }));
  const own = { functions: { double, pay } };
  const below = { writer: { functions: { post } }, chain: own, route: own };
  return { double, pay, post, ...scripted(create, scripts, { ...own, agents: below, maxRetries: 0, ...options }) };
}

export const steps = (log) =>
  log.events.filter(({ type }) => type.startsWith("step-")).map(({ id, status = "start" }) => `${id} ${status}`);
