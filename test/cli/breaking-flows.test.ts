import { memoryStore } from "@agentc/core";
import { expect, test, vi } from "vitest";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { built } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";
import { failsWith, pauseOf } from "../support/runs.js";

const fn = (name, signature, more = {}) => ({ name, description: "D.", signature, ...more });

function baseline() {
  const flow = {
    name: "desk",
    signature: "q -> text:string, owner:Owner",
    context: "tenant:string",
    types: { Owner: "name:string", Line: "sku:string, price:number, note:string" },
    functions: [
      fn("find", "q, tenant -> title, extra, owner:Owner, lines:Line[]", { inputs: { tenant: "context.tenant" } }),
      fn("send", "text ->"),
      fn("pay", "amount:number ->", { approval: { when: "amount > 500" } }),
      fn("spare", "x -> y"),
    ],
    steps: [
      { id: "sure", ask: "Sure?", type: "boolean" },
      { if: "!sure", then: [{ fail: "No." }] },
      { id: "found", function: "find" },
      {
        id: "scores",
        each: "found.lines.filter(line => line.price > 0)",
        do: [{ agent: "scorer", inputs: { sku: "item.sku" } }],
      },
      { function: "send", inputs: { text: "found.title" } },
      { function: "pay", inputs: { amount: 1 } },
      { return: { text: { $text: "{{found.title}} {{scores.map(one => one.score)}}" }, owner: "found.owner" } },
    ],
  };
  const scorer = {
    name: "scorer",
    description: "D.",
    signature: "sku -> score:number, why:string",
    steps: [{ return: { score: 1, why: "sku" } }],
  };
  return { flow, scorer };
}

const filesOf = ({ flow, scorer }) => ({ "agents/desk.yaml": flow, "agents/scorer.yaml": scorer });

/** The baseline with some of its JSON replaced. */
const edited = (...pairs) =>
  JSON.parse(
    pairs.reduce((text, [from, to]) => {
      expect(text).toContain(from);
      return text.replaceAll(from, to);
    }, JSON.stringify(baseline())),
  );

function changed(apply) {
  const project = baseline();
  apply(project.flow, project);
  return project;
}

const FOUND = {
  title: "T",
  heading: "T",
  extra: "E",
  owner: { name: "N", age: 3 },
  lines: [{ sku: "s", code: "s", price: 1, cost: 1, note: "n" }],
};

const before = built(filesOf(baseline())).project;
const old = await loadAgents(filesOf(baseline()));

/** Whether a round that the old version paused gives the old output on the new one. */
async function survives(project) {
  const store = memoryStore();
  const host = ({ flow }) => ({
    store,
    functions: Object.fromEntries(flow.functions.map(({ name }) => [name, () => (name === "find" ? FOUND : {})])),
  });
  const { requests } = await pauseOf(
    old.createDesk(host(baseline())).forward({ q: "?" }, { sessionId: "s", context: { tenant: "t" } }),
  );
  const next = await loadAgents(filesOf(project));
  const resume = async () =>
    next.createDesk(host(project)).resume({ sessionId: "s", answers: { [requests[0].id]: true } });
  return resume().then(
    ({ text }) => text === "T [1]",
    () => false,
  );
}

const withoutScorer = (flow) => {
  flow.steps.splice(3, 1);
  flow.steps.at(-1).return.text = "q";
};
const approval = (value) => changed((flow) => Object.assign(flow.functions[2], { approval: value }));

test.each([
  ["a step is added", "", changed((flow) => flow.steps.unshift({ say: "Hello." }))],
  ["a step goes, and its function stays", "", changed((flow) => flow.steps.splice(4, 1))],
  ["a function that no step calls goes", "bindings", changed((flow) => flow.functions.pop())],
  ["a function that no step calls is retyped", "", edited(["x -> y", "x, z -> y"])],
  [
    "a function goes with its step",
    "bindings sessions",
    changed((flow) => [flow.steps.splice(4, 1), flow.functions.splice(1, 1)]),
  ],
  ["an agent's only step goes", "sessions", changed(withoutScorer)],
  [
    "an agent's only step goes, and it is listed",
    "",
    changed((flow) => [withoutScorer(flow), flow.functions.push({ agent: "scorer" })]),
  ],
  ["a function needs another argument", "sessions", edited(['"text ->"', '"text, q ->"'])],
  ["a field that is read is renamed", "bindings sessions", edited(["title", "heading"])],
  ["a field that is read becomes `!`", "sessions", edited(["-> title", "-> title!"], ["found.title", "found.extra"])],
  ["a field that nothing reads goes", "", edited(["extra, ", ""])],
  ["a field that a filter reads is renamed", "bindings sessions", edited(["price", "cost"])],
  [
    "a field that a pass reads is renamed",
    "bindings sessions",
    edited(["sku:string", "code:string"], ["item.sku", "item.code"]),
  ],
  ["a field of an item that nothing reads goes", "", edited([", note:string", ""])],
  [
    "an agent's output that is read through an `each` is renamed",
    "callers sessions",
    edited(["score:", "rank:"], ['"score"', '"rank"'], ["one.score", "one.rank"]),
  ],
  ["a value that is returned whole gains a field", "", edited(["name:string", "name:string, age?:number"])],
  [
    "an entry stops filling an argument",
    "sessions",
    changed((flow) => {
      flow.functions[0].inputs = undefined;
      flow.steps[2].inputs = { tenant: "context.tenant" };
    }),
  ],
  [
    "an argument comes from an input, and no longer from the context",
    "safety sessions",
    changed((flow) => {
      flow.functions[0].inputs = undefined;
      flow.steps[2].inputs = { tenant: "q" };
    }),
  ],
  [
    "the flow becomes an agent with a model, which need not ask",
    "bindings safety sessions",
    changed((flow) => Object.assign(flow, { steps: undefined })),
  ],
  ["the question goes", "safety", changed((flow) => flow.steps.splice(0, 2))],
  [
    "the question moves behind the calls",
    "safety",
    changed((flow) => flow.steps.splice(4, 0, ...flow.steps.splice(0, 2))),
  ],
  ["the question is reworded and renamed", "", edited(["Sure?", "Really?"], ["sure", "really"])],
  ["an approval goes", "safety", approval(undefined)],
  ["an approval's bound rises", "safety", approval({ when: "amount > 900" })],
  ["an approval gains a condition", "safety", approval({ when: "amount > 500 && context.tenant != 'x'" })],
  ["an approval's bound falls", "", approval({ when: "amount >= 500" })],
])("%s: [%s]", async (_name, verdict, project) => {
  const changes = compareProjects(before, built(filesOf(project)).project);
  expect(changes).not.toEqual([]);
  expect([...new Set(changes.flatMap(({ breaks }) => breaks))].sort().join(" ")).toBe(verdict);
  expect(await survives(project)).toBe(!verdict.includes("sessions"));
});

const messages = (from, to) =>
  compareProjects(built(filesOf(from)).project, built(filesOf(to)).project)
    .filter(({ agent, breaks }) => agent === "desk" && breaks.length > 0)
    .map(({ message }) => message);

test("a flow's first agent with a model needs one from the host", () => {
  const modelled = changed((_, { scorer }) => Object.assign(scorer, { steps: undefined }));
  expect(messages(baseline(), modelled)).toEqual([
    "A run now needs a model. Hosts must give `models.subagent` or `models.main`.",
  ]);
  expect(messages(modelled, baseline())).toEqual([]);
});

test("follows a result that a loop reads before its step, through a value", () => {
  const looping = (field) =>
    changed((flow) => {
      flow.functions[3].signature = `x -> ${field}, other`;
      flow.steps.unshift({
        max: 2,
        loop: [
          { say: `{{kept.${field}}}` },
          { id: "kept", value: "later" },
          { id: "later", function: "spare", inputs: { x: "q" } },
        ],
        else: [],
      });
    });
  expect(messages(looping("y"), looping("z"))).toContain(
    "The result `y` of `spare` was removed. The old steps read it.",
  );
});

const guarded = ({ when = "amount > context.limit", args = "amount:number", entry = {}, ...keys }) => ({
  name: "a",
  description: "D.",
  signature: "q -> r",
  context: "limit?:number(default 100), other?:number(default 1)",
  functions: [fn("pay", `${args} ->`, { approval: { when }, ...entry })],
  ...keys,
});
const STEPS = { steps: [{ function: "pay", inputs: { amount: 1 } }, { return: { r: "q" } }] };
const unsafe = (...versions) =>
  compareProjects(...versions.map((files) => built(files).project))
    .filter(({ breaks }) => breaks.includes("safety"))
    .map(({ agent, message }) => `${agent}: ${message}`);

const limit = (value, more = {}) => ({ context: `limit?:number(default ${value})`, ...more });
const cap = (value) => ({ when: "amount > cap", args: `amount:number, cap?:number(default ${value})` });
const filled = (value, more = {}) => ({ ...cap(1), entry: { inputs: { cap: value } }, ...more });
const policy = (most, other) => ({
  when: "amount > context.policy.most",
  context: `policy:object{ most?:number(default ${most}), other?:number(default ${other}) }`,
});
const lines = (value) => ({
  when: "(lines ?? []).some(line => line.n > 1)",
  args: `amount:number, lines?:object{ n?:number(default ${value}) }[]`,
});
const chain = (sign, from) => ({ when: Array.from({ length: 40 }, (_, n) => `amount == ${from + n}`).join(sign) });

test.each([
  ["a context default rises", limit(100), limit(900), true, true],
  ["a context default falls", limit(100), limit(50), true, false],
  [
    "an upper bound's default falls",
    limit(9, { when: "context.limit > amount" }),
    limit(5, { when: "context.limit > amount" }),
    true,
    true,
  ],
  [
    "a default that it does not read",
    {},
    { context: "limit?:number(default 100), other?:number(default 2)" },
    false,
    false,
  ],
  [
    "a first default",
    { when: "amount > (context.limit ?? 1)", context: "limit?:number" },
    limit(9, { when: "amount > (context.limit ?? 1)" }),
    true,
    true,
  ],
  ["a required field gains a default", { context: "limit:number" }, limit(9), false, false],
  ["an argument's default rises", cap(1), cap(2), true, true],
  ["a nested default", policy(1, 1), policy(2, 1), true, true],
  ["a nested default that it does not read", policy(1, 1), policy(1, 2), false, false],
  ["the default of an item's field", lines(2), lines(1), true, true],
  ["a constant under `inputs` rises", filled(5), filled(50), true, true],
  ["a constant under `inputs` falls", filled(50), filled(5), true, false],
  ["the default behind `inputs`", filled("context.limit", limit(1)), filled("context.limit", limit(2)), true, true],
  ["another subject", {}, { when: "amount > context.other" }, true, true],
  ["a rewritten bound", { when: "amount > 5" }, { when: "amount / 2 > 5" }, true, true],
  ["a condition becomes `conditional`", {}, { entry: { approval: "conditional" } }, true, true],
  ["`conditional` becomes a condition", { entry: { approval: "conditional" } }, {}, true, true],
  ["a tighter bound, turned round", { when: "amount > 5" }, { when: "4 <= amount" }, true, false],
  ["a further case", { when: "!(amount < 5)" }, { when: "!(amount < 4) || amount == 0" }, true, false],
  ["two long chains", chain(" && ", 0), chain(" || ", 100), true, true],
])("an approval's condition: %s", (_name, old, now, inAgent, inFlow) => {
  const breaks = (more) =>
    unsafe(...[old, now].map((keys) => ({ "agents/a.yaml": guarded({ ...keys, ...more }) }))).length;
  expect([breaks({}), breaks(STEPS)]).toEqual([Number(inAgent), Number(inFlow)]);
});

test("names the var or the default that changed, and the agent above that declares it", () => {
  const version = (root, most) => ({
    "agents/a.yaml": guarded({
      when: "!path.startsWith(vars.root) || amount > (context.limit ?? 1)",
      args: "amount:number, path",
      context: "limit?:number",
      vars: { root },
    }),
    "agents/top.yaml": { name: "top", signature: "q -> r", functions: [{ agent: "a" }], ...limit(most) },
  });
  expect(unsafe(version("/src", 1), version("/", 2))).toEqual([
    "a: The approval of `pay` reads `vars.root`, which changed from `/src` to `/`.",
    "top: The approval of `pay` in `a` reads `context.limit`, whose default changed from `1` to `2`.",
  ]);
});

test.each([
  ["from an entry to its step", "entry", "step"],
  ["from a step to its entry", "step", "entry"],
])("an optional argument that moves %s breaks paused rounds, which are refused", async (_, from, to) => {
  const inputs = { dryRun: true };
  const version = (place) => ({
    "agents/desk.yaml": {
      name: "desk",
      signature: "q -> text",
      functions: [fn("pay", "dryRun:boolean(default false) ->", place === "entry" && { inputs })],
      steps: [{ ask: "Ready?" }, { function: "pay", ...(place === "step" && { inputs }) }, { return: { text: "q" } }],
    },
  });
  const changes = compareProjects(built(version(from)).project, built(version(to)).project);
  expect(changes.flatMap(({ breaks }) => breaks)).toEqual(["sessions"]);
  const host = { store: memoryStore(), functions: { pay: vi.fn() } };
  const [first, next] = [await loadAgents(version(from)), await loadAgents(version(to))];
  const { requests } = await pauseOf(first.createDesk(host).forward({ q: "?" }, { sessionId: "s" }));
  const resumed = next.createDesk(host).resume({ sessionId: "s", answers: { [requests[0].id]: "Yes" } });
  await failsWith(resumed, "definition-changed", "input.dryRun");
  expect(host.functions.pay).not.toHaveBeenCalled();
});
