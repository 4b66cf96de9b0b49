import { expect, it } from "vitest";
import { END, flowProject } from "./flow-support.js";

function runCases(steps, cases, files = {}, command = "test") {
  const named = cases.map((one, index) => ({ name: `case ${index}`, input: { items: [1, 2] }, expect: {}, ...one }));
  return flowProject(steps, { "agents/desk.test.yaml": { cases: named }, ...files }).agentc([command]);
}

function expectToPass(...args) {
  const { status, stdout, stderr } = runCases(...args);
  expect(stderr + stdout).toMatch(/passed\.\n$/);
  expect(status).toBe(0);
}

const ORDER = [
  { id: "all", each: "items", do: [{ id: "one", function: "twice", inputs: { n: "item" } }] },
  { say: "Got {{all.length}}." },
  { id: "next", ask: "Now?", choices: ["pay", "stop"] },
  { switch: "next", cases: { pay: [], stop: [{ fail: "Stopped by hand." }] } },
  { id: "payment", function: "pay", inputs: { amount: 9 } },
  { function: "wait", inputs: { ms: 0 } },
  { return: { result: "payment.receipt" } },
];

it("checks steps, messages, answers, decisions and endings, with no model", () => {
  expectToPass(ORDER, [
    {
      answers: ["pay"],
      decisions: { pay: true },
      stubs: { twice: [{ n: 7 }, { n: 8 }] },
      expect: {
        output: { result: "R9" },
        messages: ["Got 2.\n"],
        steps: ["all", { one: { n: 1 }, $result: { n: 7 } }, { one: { n: 2 }, $result: { n: 8 } }, "next", "payment"],
        calls: ["twice", "twice", "pay", "wait"],
      },
    },
    {
      answers: ["pay"],
      decisions: { pay: true },
      expect: { steps: ["all", "one", "one", "next", "payment", "steps[5]"] },
    },
    { answers: ["stop"], expect: { error: "flow-failed", errorMessage: "by hand" } },
    {
      answers: ["pay"],
      decisions: { pay: false },
      expect: { error: "step-failed", steps: ["all", "one", "one", "next", { payment: null, $error: "denied" }] },
    },
    { expect: { error: "input-required", steps: ["all", "one", "one", "next"] } },
  ]);
});

it("shows how steps, messages and an error's text differ", () => {
  const { status, stdout } = runCases(ORDER, [
    {
      answers: ["stop"],
      expect: {
        error: "flow-failed",
        errorMessage: "other",
        messages: ["Got 3."],
        steps: ["all", "one", "next", "payment"],
      },
    },
    {},
  ]);
  expect(stdout).toMatchInlineSnapshot(`
    "agents/desk.test.yaml
      ✗ case 0  agents/desk.test.yaml:4  - expected, + actual
          The error's message differs:
            - "other"
            + "Stopped by hand."
          The steps of \`desk\` differ:
              all
              one
            + one {"n":2}
              next
            - payment
          The messages of \`desk\` differ:
            - "Got 3."
            + "Got 2."
      ✗ case 1  agents/desk.test.yaml:29
          The question \`Now?\` needs an entry in \`answers\`.

    0 cases passed, 2 failed.
    "
  `);
  expect(status).toBe(1);
});

it("uses replies, stubs and answers in the order of the list and of the branches, whichever pass is slowest", () => {
  const slowly = (ms) => ({ function: "wait", inputs: { ms } });
  const steps = [
    {
      id: "drafts",
      each: "items",
      do: [
        slowly("item"),
        { id: "draft", agent: "writer", inputs: { ms: "item" } },
        { id: "ok", ask: "{{draft.draft}}?" },
        { value: "draft.draft + ok" },
      ],
    },
    {
      id: "rows",
      each: [1],
      do: [
        {
          id: "both",
          parallel: [
            { if: "items.length > 0", then: [slowly(60), { id: "late", function: "twice", inputs: { n: 1 } }] },
            { id: "early", function: "twice", inputs: { n: 2 } },
          ],
        },
      ],
    },
    { return: { result: { drafts: "drafts", rows: "rows" } } },
  ];
  expectToPass(steps, [
    {
      input: { items: [80, 0] },
      replies: { writer: [{ wait: { ms: 40 } }, "a", "b"] },
      answers: ["1", "2"],
      stubs: { twice: [{ n: 10 }, { n: 20 }] },
      expect: {
        output: { result: { drafts: ["a1", "b2"], rows: [null] } },
        steps: [
          ...["drafts", "draft", "ok", "draft", "ok", "rows", "both", "steps[1].do[0].parallel[0].then[0]"],
          { late: null, $result: { n: 10 } },
          { early: null, $result: { n: 20 } },
        ],
      },
    },
  ]);
});

it("retries a stubbed agent, and sees the calls of a step that forwards none", () => {
  const steps = [
    { id: "draft", agent: "writer", inputs: { ms: 0 }, retries: 1, thread: "t", forwardTools: false },
    END,
  ];
  expectToPass(steps, [
    {
      stubs: { writer: [{ $error: "Down" }, { draft: "a" }] },
      expect: { steps: [{ draft: null, $result: { draft: "a" } }] },
    },
    { replies: { writer: [{ wait: { ms: 1 } }, "a"] }, expect: { calls: { writer: [{ wait: { ms: 1 } }] } } },
  ]);
});

it("fails a case for an error that `onError` hides, unless the case expects it", () => {
  const steps = [{ id: "child", agent: "inner", inputs: { n: 13 }, onError: [{ say: "{{error.code}}" }] }, END];
  expect(runCases(steps, [{}]).stdout).toContain("`inner` failed:");
  expectToPass(steps, [
    {
      expect: {
        steps: { desk: [{ child: null, $error: "Not 13" }], inner: ["doubled"] },
        messages: { desk: ["flow-failed"], inner: ["Unlucky."] },
      },
    },
  ]);
});

it("does so too for a step that fails before its call is made", () => {
  const steps = [{ id: "child", agent: "inner", inputs: { n: "1 / (2 - 2)" }, onError: [] }, END];
  expect(runCases(steps, [{}]).stdout).toContain("`child` failed: invalid-value");
  expectToPass(steps, [{ expect: { steps: { desk: [{ child: null, $error: "division by zero" }] } } }]);
});

it("checks a case against the flow before anything runs", () => {
  const steps = [{ id: "draft", agent: "writer", inputs: { ms: 0 } }, ...ORDER];
  const cases = [
    {
      expect: {
        steps: [
          "paymnet",
          "twice",
          "steps[7]",
          { one: { m: 1 } },
          { next: null, $result: {} },
          { all: null, one: null },
        ],
      },
    },
    { expect: { steps: { writer: [] }, messages: { innr: [] }, errorMessage: "x" } },
    { replies: ["Hello"] },
  ];
  const files = {
    "agents/writer.test.yaml": { cases: [{ name: "w", input: { ms: 0 }, expect: { error: "flow-failed" } }] },
  };
  const { status, stderr } = runCases(steps, cases, files, "check");
  expect(stderr.match(/^error.*|(?<== )hint.*/gm).join("\n")).toMatchInlineSnapshot(`
    "error[unknown-variable]: There is no step \`paymnet\` in \`desk\`.
    hint: Did you mean \`payment\`?
    error[unknown-variable]: There is no step \`twice\` in \`desk\`.
    hint: The step that calls it is \`one\`.
    error[unknown-variable]: There is no step \`steps[7]\` in \`desk\`.
    hint: Did you mean \`steps[6]\`?
    error[unknown-key]: There is no field \`m\` in the arguments of \`one\`.
    hint: Did you mean \`n\`?
    error[invalid-value]: The step \`next\` makes no call.
    hint: Only an \`agent\` or \`function\` step has inputs and a \`$result\`. Write its id alone.
    error[invalid-value]: An expected step names one id.
    hint: Start each step with \`- \`. Beside its id it may have \`$result\` or \`$error\`.
    error[invalid-value]: \`writer\` is not a flow, so it has no steps.
    hint: Put the list under a flow's name, as in \`desk: […]\`.
    error[unknown-agent]: There is no agent or instance \`innr\` in the tree of \`desk\`.
    hint: Choose from \`desk\` and \`writer\`.
    error[missing-key]: \`errorMessage\` needs \`error\` beside it.
    hint: Add the error's code, as in \`error: flow-failed\`.
    error[invalid-value]: \`desk\` is a flow, so it has no model to reply.
    hint: Give each agent of its steps a list, as in \`replies: { writer: […] }\`.
    error[invalid-value]: \`writer\` is not a flow, so it cannot end with \`flow-failed\`.
    hint: For a flow below it that fails, expect that call's \`$error\`."
  `);
  expect(status).toBe(1);
});
