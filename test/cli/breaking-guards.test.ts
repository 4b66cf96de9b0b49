import { expect, test } from "vitest";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { built } from "../compiler/support.js";

// The questions, approvals and conditions that stand before a call with side effects.

const fn = (name, signature, more = {}) => ({ name, description: "D.", signature, ...more });
const bank = {
  "agents/bank.module.yaml": {
    namespace: "bank",
    functions: [
      fn("pay", "amount:number ->"),
      fn("sign", "->"),
      fn("check", "amount:number -> ok:boolean", { idempotent: true }),
    ],
  },
};
const flow = (name, steps, more = {}) => ({
  [`agents/${name}.yaml`]: {
    name,
    description: "D.",
    signature: "amount:number, rush:boolean -> ok:boolean",
    steps: [...steps, ...(steps.at(-1)?.return ? [] : [{ return: { ok: true } }])],
    ...more,
  },
});
const desk = (...steps) => flow("desk", steps);
const when = (condition, ...steps) => ({ if: condition, then: steps });

const PAY = { function: "bank.pay" };
const NO = { fail: "No." };
const ASK = { id: "go", ask: "Sure?", type: "boolean" };
const GUARD = [ASK, when("!go", NO)];
const CHECK = { id: "seen", function: "bank.check" };
const SUB = { agent: "sub" };

const over = (limit) => desk(when(`amount > ${limit}`, ...GUARD), PAY);
const readLater = (limit) => desk(when(`amount > ${limit}`, ASK), when("!(go ?? true)", NO), PAY);
const named = (limit) => desk({ id: "big", value: `amount > ${limit}` }, when("big", ...GUARD), PAY);
const byDefault = (limit) =>
  flow("desk", [when("amount > context.limit", ...GUARD), PAY], { context: `limit?:number(default ${limit})` });
const signed = (limit) =>
  flow("desk", [when(`amount > ${limit}`, { function: "bank.sign" }), PAY], {
    functions: [{ function: "bank.sign", approval: "required" }],
  });
const approved = (approval) => flow("desk", [PAY], { functions: [{ ...PAY, approval }] });
const withSub = (steps, ...own) => ({ ...flow("sub", steps), ...desk(...own) });
const answering = (...own) => withSub([ASK, { return: { ok: "go" } }], { ...SUB, id: "told" }, ...own);
const passingLimit = (limit) => ({
  ...flow("sub", [when("amount > limit", ...GUARD), PAY], { signature: "amount:number, limit:number -> ok:boolean" }),
  ...desk({ ...SUB, inputs: { limit } }),
});
const choosing = (choices, ...steps) => desk({ id: "next", ask: "Now?", choices }, ...steps);
const cases = (all) => choosing(Object.keys(all), { switch: "next", cases: all });
const refusing = (choices) => choosing(choices, when('next == "no"', NO), PAY);
const sometimesChoosing = (choices) =>
  desk(when("rush", { id: "next", ask: "Now?", choices }, when('next != "yes"', NO)), PAY);
const looping = (more) => desk({ max: 3, loop: [ASK, { break: "go" }], ...more }, PAY);
const counting = (id) =>
  desk({ max: 3, loop: [{ id, type: "integer", value: `(${id} ?? 0) + 1` }, { break: `${id} >= 2` }] }, PAY);
const modelled = (...functions) => ({
  ...flow("sub", [...GUARD, PAY]),
  "agents/desk.yaml": { name: "desk", signature: "q -> r", functions: [SUB, ...functions] },
});
const handled = (name, more, ...before) => ({
  "agents/pay.ts": "export function pay() {}\n",
  ...flow("desk", [...before, { function: name }], {
    functions: [fn(name, "amount:number ->", { handler: "./pay.ts#pay", ...more })],
  }),
});
const twoNames = (first, second, called) => ({
  "agents/pay.ts": "export function pay() {}\nexport function log() {}\n",
  ...flow("desk", [{ function: called }], {
    functions: [
      fn("pay", "->", { handler: `./pay.ts#${first}`, approval: "required" }),
      fn("log", "->", { handler: `./pay.ts#${second}` }),
    ],
  }),
});
const many = (limit) =>
  desk(
    ...Array.from({ length: 60 }, (_, n) =>
      when(`amount > ${n + limit} && !rush`, { ...ASK, id: `go${n}` }, when(`!go${n}`, NO)),
    ),
    PAY,
  );

const unsafe = (before, after) =>
  compareProjects(built({ ...bank, ...before }).project, built({ ...bank, ...after }).project)
    .filter(({ breaks }) => breaks.includes("safety"))
    .map(({ agent, message }) => `${agent}: ${message}`);

const REVIEW = "conditions before it";
const UNASKED = "no question before it";

test.each([
  ["a question's threshold rises", over(100), over(1000), REVIEW],
  [
    "a question leaves a sub-flow that old steps call",
    withSub(GUARD, SUB, PAY),
    withSub([], SUB, ...GUARD, PAY),
    "old steps",
  ],
  ["a new choice leads to the call", refusing(["yes", "no"]), refusing(["yes", "no", "later"]), REVIEW],
  ["the choices give way to any text", refusing(["yes", "no"]), refusing(undefined), REVIEW],
  ["it rises, and the answer is read later", readLater(100), readLater(1000), REVIEW],
  ["it rises in a named value", named(100), named(1000), REVIEW],
  ["it rises in a default", byDefault(100), byDefault(1000), REVIEW],
  ["it rises in what a sub-flow is given", passingLimit(100), passingLimit(1000), REVIEW],
  ["the threshold of a step with an approval rises", signed(100), signed(1000), REVIEW],
  ["a question gains a condition", desk(...GUARD, PAY), over(100), REVIEW],
  ["a refusal gains an exception", desk(...GUARD, PAY), desk(ASK, when("!go && !rush", NO), PAY), REVIEW],
  ["an answer is turned round", desk(...GUARD, PAY), desk(ASK, when("go", NO), PAY), REVIEW],
  ["an answer is no longer read", desk(...GUARD, PAY), desk(ASK, PAY), UNASKED],
  ["a bound on the call rises", desk(when("amount < 5", PAY)), desk(when("amount < 50", PAY)), REVIEW],
  ["a bound takes in its limit", desk(when("amount < 5", PAY)), desk(when("5 >= amount", PAY)), REVIEW],
  ["a check is no longer heeded", desk(CHECK, when("!seen.ok", NO), PAY), desk(CHECK, PAY), REVIEW],
  [
    "a second path has no question",
    desk(...GUARD, PAY),
    desk({ ...when("rush", PAY), else: [...GUARD, PAY] }),
    UNASKED,
  ],
  ["another choice leads to the call", cases({ yes: [PAY], no: [] }), cases({ yes: [PAY], no: [PAY] }), REVIEW],
  ["a loop goes on without a yes", looping(), looping({ else: [] }), UNASKED],
  ["a call leaves the sub-flow that asks", withSub([...GUARD, PAY], SUB), withSub([...GUARD, PAY], PAY), UNASKED],
  ["the sub-flow that asks loses its question", withSub(GUARD, SUB, PAY), withSub([], SUB, PAY), UNASKED],
  ["its refusal is caught", withSub(GUARD, SUB, PAY), withSub(GUARD, { ...SUB, onError: [] }, PAY), UNASKED],
  ["its answer is no longer read", answering(when("told.ok", PAY)), answering(PAY), UNASKED],
  ["a model gets the function that a flow guards", modelled(), modelled(PAY), UNASKED],
  ["a question gives way to a looser approval", over(100), approved({ when: "amount > 500" }), UNASKED],
  ["a function is renamed and loses its question", handled("pay", {}, ...GUARD), handled("send"), UNASKED],
  ["it is renamed and loses its approval", handled("pay", { approval: "required" }), handled("send"), "no approval"],
  ["its handler takes another's name", twoNames("pay", "log", "pay"), twoNames("log", "pay", "log"), "no approval"],
  [
    "steps go over to a second name for it",
    twoNames("pay", "pay", "pay"),
    twoNames("pay", "pay", "log"),
    "no approval",
  ],
  ["one of many thresholds rises", many(0), many(1), REVIEW],
])("safety breaks where %s", (_, before, after, text) => {
  expect(unsafe(before, after)).toEqual([expect.stringMatching(new RegExp(`^desk: .*${text}`))]);
});

test.each([
  ["a question's threshold falls", over(100), over(50)],
  ["it falls, and the answer is read later", readLater(100), readLater(50)],
  ["it falls in what a sub-flow is given", passingLimit(100), passingLimit(50)],
  ["the threshold of a step with an approval falls", signed(100), signed(50)],
  ["it falls in a default", byDefault(100), byDefault(50)],
  ["many thresholds fall", many(1), many(0)],
  ["a condition gets a name", over(100), named(100)],
  ["a question is always asked", over(100), desk(...GUARD, PAY)],
  ["a refusal becomes a branch", desk(...GUARD, PAY), desk(ASK, when("go", PAY))],
  ["a refusal is spelt another way", desk(...GUARD, PAY), desk(ASK, when("go == false", NO), PAY)],
  ["a refusal becomes a return", desk(...GUARD, PAY), desk(ASK, when("!go", { return: { ok: false } }), PAY)],
  ["the branches swap", over(100), desk({ ...when("amount <= 100", PAY), else: [...GUARD, PAY] })],
  ["another question comes first", desk(...GUARD, PAY), desk({ ...ASK, id: "gift", ask: "Gift?" }, ...GUARD, PAY)],
  ["a question that stops nothing goes", desk({ id: "who", ask: "Who?" }, ...GUARD, PAY), desk(...GUARD, PAY)],
  ["a check is renamed", desk(CHECK, when("seen.ok", PAY)), desk({ ...CHECK, id: "c" }, when("c.ok != false", PAY))],
  [
    "a refused choice is added in a branch",
    sometimesChoosing(["yes", "no"]),
    sometimesChoosing(["yes", "no", "later"]),
  ],
  ["a choice is added", cases({ yes: [PAY], no: [] }), cases({ later: [], no: [], yes: [PAY] })],
  ["a `switch` becomes an `if`", cases({ yes: [PAY], no: [] }), choosing(["yes", "no"], when('next != "no"', PAY))],
  ["a question moves into a sub-flow", desk(...GUARD, PAY), withSub(GUARD, SUB, PAY)],
  ["it moves into one that gives the answer", desk(...GUARD, PAY), answering(when("told.ok", PAY))],
  ["it moves down with its call", desk(...GUARD, PAY), withSub([...GUARD, PAY], SUB)],
  ["it gives way to an approval", desk(...GUARD, PAY), approved("required")],
  ["it gives way to one with its threshold", over(100), approved({ when: "amount > 100" })],
  ["a bound leaves out its limit", desk(when("amount <= 5", PAY)), desk(when("5 > amount && amount != 0", PAY))],
  ["a loop's counter is renamed", counting("n"), counting("count")],
  ["an `onError` that only fails goes", desk({ ...CHECK, onError: [NO] }, PAY), desk(CHECK, PAY)],
  ["a loop gets more passes", looping(), looping({ max: 5 })],
  [
    "a call that no person guards is made once more",
    desk(when("rush", PAY)),
    desk(when("rush", PAY), when("amount < 5", PAY)),
  ],
  ["the condition of an `idempotent` call changes", desk(when("amount < 5", CHECK)), desk(CHECK)],
  [
    "that of a message changes",
    desk(when("rush", { say: "Hi" }), ...GUARD, PAY),
    desk(when("!rush", { say: "Hi" }), ...GUARD, PAY),
  ],
])("safety holds where %s", (_, before, after) => {
  expect(unsafe(before, after)).toEqual([]);
});

test("a sub-flow's own guard is reported with it alone", () => {
  expect(unsafe(withSub([...GUARD, PAY], SUB), withSub([PAY], SUB))).toEqual([
    "sub: The function `bank.pay` is now called with no question before it, where an answer could stop it.",
  ]);
});

test("conditions that are too many to compare are left for review", () => {
  const steps = Array.from({ length: 2_100 }, (_, n) => when(`amount == ${n}`, NO));
  expect(unsafe(desk(...steps, PAY), desk(...steps.slice(1), PAY))).toEqual([expect.stringContaining("too many")]);
});

test("an approval whose operand becomes filled or constant is reported", () => {
  const functions = [{ ...PAY, approval: { when: "amount > 100" } }];
  const withSteps = (...steps) => flow("desk", steps, { functions });
  const fixed = { ...PAY, inputs: { amount: 5 } };
  expect(unsafe(withSteps(PAY), withSteps(fixed))).toEqual([expect.stringContaining("now gives as a constant")]);
  expect(unsafe(withSteps(PAY), withSteps({ ...PAY, inputs: { amount: "amount * 2" } }))).toEqual([]);
  const withModel = (more) => ({
    "agents/desk.yaml": { name: "desk", signature: "q -> r", functions: [{ ...functions[0], ...more }] },
  });
  expect(unsafe(withModel({}), withModel({ inputs: { amount: 5 } }))).toEqual([expect.stringContaining("now fills")]);
});
