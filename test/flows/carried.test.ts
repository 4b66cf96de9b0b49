import { expect, it } from "vitest";
import { loadAgents } from "../support/project.js";

// Which values outlast a pass that skips their branch. Each flow loops over `xs` as `x`, and returns `out`.

const number = (id, value) => ({ id, type: "number", value });
const pay = { id: "payment", function: "pay", inputs: { amount: "x" } };
const spend = number("out", "(out ?? 0) + (payment.paid ?? 0)");
const move = { if: "x > 0", then: [number("up", "(out ?? 0) + 1")], else: [number("down", "(out ?? 0) - 1")] };
const level = number("out", "up ?? down ?? 0");

it.each([
  ["a payment is not added again", [{ if: "(out ?? 0) + x <= 12", then: [pay] }, spend], [5, 9, 3, 7], 8],
  ["nor by a total above it", [spend, { if: "out + x <= 12", then: [pay] }], [5, 9, 3, 7, 99], 8],
  ["a branch that did not run gives nothing", [move, level], [1, -1, -1, -1], -2],
  ["nor to a step above it", [level, move], [1, -1, -1, -1, 0], -2],
  [
    "nor to the branch that runs",
    [{ if: "x > 0", then: [number("seen", "x")], else: [number("out", "seen ?? 0")] }],
    [4, -1],
    0,
  ],
  [
    "an `if` keeps its own best value",
    [{ id: "out", if: "x > (out ?? 0)", then: [{ type: "number", value: "x" }] }],
    [5, 9, 3, 7],
    9,
  ],
  [
    "a total is kept through an `if` with an id",
    [
      {
        if: "x > 0",
        then: [
          { id: "next", if: "x > 5", then: [{ value: "(out ?? 0) + 10" }], else: [{ value: "(out ?? 0) + 1" }] },
          number("out", "next"),
        ],
      },
    ],
    [1, 0, 9, 0],
    11,
  ],
  [
    "a total is kept through a function",
    [{ if: "x > 0", then: [{ ...pay, inputs: { amount: "(out ?? 0) + x" } }, number("out", "payment.paid")] }],
    [3, 7, 0, 5],
    15,
  ],
  [
    "and by a function that reads itself",
    [
      { if: "x > 0", then: [{ ...pay, inputs: { amount: "(payment.paid ?? 0) + x" } }] },
      number("out", "payment.paid ?? 0"),
    ],
    [3, 7, 0, 5],
    15,
  ],
  [
    "a cursor is absent once its call gives no next one",
    [
      { ...pay, inputs: { amount: "x + (out ?? 0)" } },
      { if: "payment.paid < 5", then: [number("out", "payment.paid")], else: [] },
    ],
    [1, 2, 9],
    undefined,
  ],
  [
    "a count in an inner loop's `else` is kept",
    [{ max: 1, loop: [{ break: "x > 0" }], else: [number("out", "(out ?? 0) + 1")] }],
    [0, 1, 0, 1],
    2,
  ],
])("%s", async (_, steps, xs, out) => {
  const loop = [
    number("i", "(i ?? -1) + 1"),
    { id: "x", value: "xs[i] ?? 0" },
    ...steps,
    { break: "i + 1 >= xs.length" },
  ];
  const { createRun } = await loadAgents({
    "agents/run.yaml": {
      name: "run",
      signature: "xs:number[] -> result?:number",
      functions: [{ name: "pay", description: "Pays.", signature: "amount:number -> paid:number" }],
      steps: [{ max: 10, loop }, { return: { result: "out" } }],
    },
  });
  const agent = createRun({ functions: { pay: ({ amount }) => ({ paid: amount }) } });
  expect(await agent.forward({ xs })).toEqual({ result: out });
});
