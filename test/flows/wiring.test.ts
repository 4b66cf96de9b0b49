import { describe, expect, test } from "vitest";
import { renderDiagnostics } from "../../compiler/index.js";
import { built, compileFiles, marked } from "../compiler/support.js";
import { createProject } from "../support/project.js";

const HELPERS = {
  "agents/writer.yaml": "name: writer\nsignature: 'topic, notes?:string -> text:string'",
  "agents/critic.yaml": "name: critic\nsignature: 'text -> passed:boolean, notes?:string, reason!:string'",
  "agents/sorter.yaml": `name: sorter\nsignature: 'topic -> kind:class "ask, claim", items:string[]'\ncontext: 'tenant:string'`,
  "agents/mail.module.yaml": {
    namespace: "mail",
    functions: [{ name: "send", description: "Sends.", signature: "to -> id" }],
  },
};

const HEAD = `name: flow
signature: 'topic:string, count:integer, note?:string, data:json -> text:string, paid?:number'
functions:
  - { name: pay, description: Pays., signature: 'amount:number -> receipt' }
  - { name: look, description: Looks., signature: 'topic -> found', idempotent: true }
  - { name: file, description: Files., signature: 'note, count:string -> id' }
`;

const DONE = "- return: { text: topic }";

const flow = (steps: string, head = HEAD) => ({
  ...HELPERS,
  "agents/flow.yaml": `${head}steps:\n${steps.trim().replace(/^( {4})?/gm, "  ")}\n`,
});

test.each([
  ["an input by name", "- { id: a, agent: writer }\n- return: a"],
  ["a shared function", "- { id: a, function: mail.send, inputs: { to: topic } }\n- return: { text: a.id }"],
  ["a descendant's context", "- agent: sorter\n- return: { text: context.tenant }"],
  ["retries where idempotent", `- { function: look, retries: 2 }\n- { agent: writer, retries: 1 }\n${DONE}`],
  ["narrowing after an early return", "- { if: note == null, then: [fail: No.] }\n- return: { text: note }"],
  [
    "a step of the only branch that goes on",
    "- { if: count > 1, then: [{ id: a, agent: writer }], else: [fail: No.] }\n- return: a",
  ],
  [
    "the value of an if",
    "- { id: a, if: count > 1, then: [agent: writer], else: [value: { text: topic, n: 1 }] }\n- return: { text: a.text }",
  ],
  [
    "a switch that ends every path",
    "- { id: s, agent: sorter }\n- { switch: s.kind, cases: { ask: [return: { text: s.kind }], claim: [fail: No.] } }",
  ],
  ["a switch on a boolean", `- { switch: count > 1, cases: { true: [], false: [] } }\n${DONE}`],
  [
    "a loop that reads its previous pass",
    `- max: 3
      loop:
        - { id: draft, agent: writer, thread: t, inputs: { notes: review.notes } }
        - { id: review, agent: critic, inputs: { text: draft.text } }
        - break: review.passed
      else: []
    - return: { text: draft.text }`,
  ],
  [
    "later values whose types follow from each other",
    `- max: 3
      loop:
        - { id: a, value: (b ?? 0) + 1 }
        - { id: b, value: (c ?? 0) * 2 }
        - { id: c, value: count }
        - { id: sum, type: integer, value: (sum ?? 0) + a }
        - break: sum > 9
    - return: { text: topic, paid: sum }`,
  ],
  [
    "what a break shows",
    "- { max: 2, loop: [{ id: r, agent: critic, inputs: { text: topic } }, break: r.notes != null] }\n- return: { text: r.notes }",
  ],
  [
    "a fan-out",
    "- { id: s, agent: sorter }\n- { id: all, each: s.items, as: x, do: [{ agent: writer, inputs: { topic: x } }] }\n- return: { text: all.map(a => a.text).join() }",
  ],
  ["a thread, one item at a time", `- { each: [1], concurrency: 1, do: [{ agent: writer, thread: t }] }\n${DONE}`],
  [
    "the steps of a parallel",
    "- parallel: [{ id: a, agent: writer }, { id: b, function: look }]\n- return: { text: a.text + b.found }",
  ],
  [
    "an onError that ends the round",
    "- { id: a, agent: writer, onError: [return: { text: error.code + error.message }] }\n- return: a",
  ],
  [
    "choices as labels",
    `- { id: a, ask: Which?, choices: [keep, drop] }\n- { switch: a, cases: { keep: [], drop: [] } }\n${DONE}`,
  ],
  ["json that a value gives a type", "- { id: a, value: data.name ?? topic, type: string }\n- return: { text: a }"],
])("%s builds", (_name, steps) => {
  expect(renderDiagnostics(compileFiles(flow(steps)).diagnostics)).toBe("");
});

test.each([
  ["- { id: a, agent: writer }\n- return: { text: a.txet }", "unknown-variable txet"],
  ["- { id: a, agent: critic, inputs: { text: topic } }\n- return: { text: a.reason }", "unknown-variable reason"],
  ["- say: '{{a.text}}'\n- { id: a, agent: writer }\n- return: a", "unknown-variable a"],
  ["- { id: a, agent: writer, inputs: { notes: a.text } }\n- return: a", "unknown-variable a"],
  [`- { if: true, then: [{ id: a, value: 1 }], else: [value: a] }\n${DONE}`, "unknown-variable a"],
  ["- { each: [1], do: [{ id: a, agent: writer }] }\n- return: a", "unknown-variable a"],
  ["- { each: [topic], as: x, do: [say: Hi] }\n- return: { text: x }", "unknown-variable x"],
  [`- { max: 2, else: [], loop: [{ each: [1], do: [value: b, { id: b, value: 1 }] }] }\n${DONE}`, "unknown-variable b"],
  [`- parallel: [{ id: a, value: 1 }, value: a]\n${DONE}`, "unknown-variable a"],
  ["- { id: a, say: Hi }\n- return: { text: a }", "unknown-variable a"],
  ["- { agent: writer, onError: [] }\n- return: { text: error.code }", "unknown-variable error"],
  [
    "- { max: 2, loop: [{ agent: writer, onError: [break: true] }] }\n- return: { text: error.code }",
    "unknown-variable error",
  ],
  ["- return: { text: context.tenant }", "unknown-variable context.tenant"],
  ["- return: { text: topic, piad: 1 }", "unknown-variable piad"],
  [`- { function: pay, inputs: { amuont: 1 } }\n${DONE}`, "unknown-variable amuont"],
  ["- { if: count > 1, then: [{ id: a, agent: writer }] }\n- return: { text: a.text }", "type-mismatch a.text"],
  ["- { id: a, if: count > 1, then: [agent: writer] }\n- return: a", "type-mismatch a"],
  ["- { id: a, agent: writer, onError: [say: Oh.] }\n- return: a", "type-mismatch a"],
  ["- { max: 2, loop: [break: count > 1, { id: a, agent: writer }], else: [] }\n- return: a", "type-mismatch a"],
  [
    `- { max: 2, else: [], loop: [{ agent: critic, inputs: { text: a.text } }, { id: a, agent: writer }] }\n${DONE}`,
    "type-mismatch a.text",
  ],
  [
    `- max: 2
      else: []
      loop:
        - break: a == null
        - { if: count > 1, then: [{ id: a, value: topic }, fail: No.] }
        - return: { text: a }
    ${DONE}`.replace("      else: []\n", ""),
    "type-mismatch a",
  ],
  ["- { each: [1], do: [{ if: note == null, then: [fail: No.] }] }\n- return: { text: note }", "type-mismatch note"],
  [
    "- { id: all, each: [1], do: [{ agent: writer, onError: [] }] }\n- return: { text: all.map(a => a.text).join() }",
    "type-mismatch a",
  ],
  [`- { function: file, inputs: { count: topic } }\n${DONE}`, "type-mismatch file"],
  [`- { function: file, inputs: { note: topic } }\n${DONE}`, "type-mismatch file"],
  [`- { if: note, then: [return: { text: note }] }\n${DONE}`, "type-mismatch note"],
  [`- { each: topic, do: [say: '{{item.x}}'] }\n${DONE}`, "type-mismatch topic"],
  [`- { id: s, agent: sorter }\n- { switch: s.kind, cases: { ask: [], cliam: [] } }\n${DONE}`, "type-mismatch cliam"],
  [`- { id: a, ask: Which?, choices: [x, y] }\n- { if: a == "z", then: [] }\n${DONE}`, 'type-mismatch "z"'],
  ["- return: { text: data }", "type-mismatch data"],
  [`- function: pay\n${DONE}`, "missing-key pay"],
  ["- return: { paid: 1 }", "missing-key return"],
  [`- loop: [break: true]\n${DONE}`, "missing-key loop"],
  [`- { max: 2, loop: [{ id: n, value: (n ?? 0) + 1 }, break: n > 1] }\n${DONE}`, "missing-key value"],
  [`- { max: 2, else: [], loop: [{ id: a, value: b ?? 0 }, { id: b, value: a + 1 }] }\n${DONE}`, "missing-key value"],
  [`- { ask: Which?, type: single_choice }\n${DONE}`, "missing-key single_choice"],
  [`- { if: true, then: [] }\n- else: []\n${DONE}`, "missing-key else"],
  [`- if: count > 1\n${DONE}`, "missing-key if"],
  ["- say: Hi", "incomplete-flow say"],
  [`- { id: s, agent: sorter }\n- { switch: s.kind, cases: { ask: [] } }\n${DONE}`, "incomplete-flow s.kind"],
  [`${DONE}\n- { id: a, say: Hi }\n- say: Again`, "invalid-value say"],
  [`- { max: 2, loop: [say: Hi] }\n${DONE}`, "invalid-value return"],
  [`- break: true\n${DONE}`, "invalid-value break"],
  [`- { max: 2, loop: [{ each: [1], do: [break: true] }] }\n${DONE}`, "invalid-value break"],
  [`- parallel: [{ agent: writer, thread: t }, { agent: sorter, thread: t }]\n${DONE}`, "invalid-value t"],
  [`- { each: [1], do: [{ agent: writer, thread: t }] }\n${DONE}`, "invalid-value t"],
  [`- { function: pay, inputs: { amount: 1 }, retries: 1 }\n${DONE}`, "invalid-value retries"],
  [`- { ask: Sure?, type: boolean, choices: [a] }\n${DONE}`, "invalid-value choices"],
  ["- return", "invalid-value return"],
  ["- { id: a, value: 1 }\n- { id: a, agent: writer }\n- return: a", "name-collision a"],
  ["- { id: topic, agent: writer }\n- return: topic", "name-collision topic"],
  ["- { id: my-draft, agent: writer }\n- return: { text: my-draft.text }", "invalid-name my-draft"],
  [`- { id: error, value: 1 }\n${DONE}`, "reserved-name error"],
  ["- { id: a, agent: wirter, inputs: { x: 1 } }\n- return: { text: a.text }", "unknown-agent wirter"],
  ["- { id: a, function: writer }\n- return: a", "unknown-function writer"],
  [`- function: mail.sned\n${DONE}`, "unknown-function sned"],
  [`- { agent: writer, forwardTools: [x] }\n${DONE}`, "unknown-function x"],
  ["- { id: a, value: topic, type: Txet }\n- return: { text: a }", "unknown-type Txet"],
  [`- agent: flow\n${DONE}`, "agent-cycle flow"],
  ["- { id: a, agnet: writer, inputs: {} }\n- return: a", "unknown-key agnet"],
  ["- { name: a, agent: writer }\n- return: a", "unknown-key name"],
  [`- { if: count > 1, fail: No. }\n${DONE}`, "unknown-key if"],
  [`- { while: count > 1, do: [] }\n${DONE}`, "unknown-key while"],
  ["- return: { text: inputs.topic }", "unknown-variable inputs"],
  ["- retrun: { text: topic }", "unknown-key retrun"],
  [`- if: !done\n  then: []\n${DONE}`, "yaml-syntax !done"],
])("%j gives one diagnostic", (steps, mark) => {
  expect(marked(flow(steps))).toEqual([mark]);
  expect(compileFiles(flow(steps)).diagnostics[0].hint).toBeTruthy();
});

test.each(["model: nothing", "systemPrompt: '{{x}}'", "maxTurns: 2", "persistentAgents: [agent: nobody]"])(
  "a flow takes no %s",
  (line) => expect(marked(flow(DONE, `${HEAD}${line}\n`))).toEqual([`invalid-value ${line.split(":")[0]}`]),
);

test.each([
  ["doubles", (name) => `{ a: ${name}, b: ${name} }`],
  ["deepens", (name) => `[${name}]`],
])("a type that %s with each step is refused", (_name, wrap) => {
  const steps = Array.from({ length: 200 }, (_, n) => `- { id: v${n + 1}, value: ${wrap(`v${n}`)} }`);
  const { diagnostics } = compileFiles(flow(`- { id: v0, value: 1 }\n${steps.join("\n")}\n- return: { text: v200 }`));
  expect(diagnostics.map(({ code }) => code)).toEqual(["limit-exceeded"]);
});

describe("the lowered flow", () => {
  const lowered = (steps, head = HEAD) => built(flow(steps, head)).project.agents.get("flow");

  test("has every argument, its callees as entries, and each step's text", () => {
    const { flow, functions, descendants, settings } = lowered(
      "- { id: a, agent: writer, inputs: { notes: context.tenant } }\n- { agent: sorter, retries: 1 }\n- return: { text: a.text }",
    );
    const inputs = ["object", { topic: ["var", "topic"], notes: ["get", ["var", "context"], "tenant"] }];
    expect(flow.steps[0]).toEqual({ id: "a", kind: "call", callee: "writer", inputs });
    expect(functions.map(({ name }) => name)).toEqual(["pay", "look", "file", "writer", "sorter"]);
    expect([descendants, settings.context.required]).toEqual([["sorter", "writer"], ["tenant"]]);
    expect(flow.steps.map((step) => `${flow.sources.get(step).keyword} ${flow.sources.get(step).text}`)).toEqual([
      "agent writer",
      "agent sorter",
      "return { text: a.text }",
    ]);
  });

  test("calls through the flow's own entry, however a step names the callee", () => {
    const head = `${HEAD}  - { function: mail.send, namespace: post, approval: required, inputs: { to: topic } }\n`;
    const { flow: program, functions } = lowered(`- function: mail.send\n${DONE}`, head);
    expect(program.steps[0]).toEqual({ kind: "call", callee: "post.send", inputs: ["object", {}] });
    expect(functions).toHaveLength(4);
    const twice = flow(`- { function: mail.send, inputs: { to: topic } }\n${DONE}`, head);
    expect(marked(twice)).toEqual(["invalid-value to"]);
  });

  test("keeps an agent apart from a function of the same name", () => {
    const head = `${HEAD}  - { name: writer, description: Writes., signature: 'topic -> done' }\n`;
    const { flow } = lowered(`- agent: writer\n- function: writer\n${DONE}`, head);
    expect(flow.steps.map(({ callee }) => callee)).toEqual(["writer-2", "writer", undefined]);
  });

  test("inherits its steps, with the heir's vars", () => {
    const files = flow("- return: { text: vars.word }", `${HEAD}vars: { word: one }\n`);
    const { project } = built({ ...files, "agents/heir.yaml": "name: heir\nextends: flow\nvars: { word: two }" });
    expect(project.agents.get("heir").flow.steps).toEqual([{ kind: "return", value: ["object", { text: "two" }] }]);
  });
});

test("the reports and the generated types take a flow", () => {
  const project = createProject({
    ...flow(`- { id: a, agent: sorter }\n- { function: mail.send, inputs: { to: topic } }\n${DONE}`),
    "use.ts": `import { createFlow } from "./generated/index.js";
      const functions = { pay: () => ({ receipt: "r" }), look: () => ({ found: "f" }), file: () => ({ id: "i" }) };
      const flow = createFlow({ functions, modules: { mail: { send: ({ to }) => ({ id: to }) } } });
      const input = { topic: "a", count: 1, data: null };
      export const text: string = (await flow.forward(input, { context: { tenant: "t" } })).text;
      // @ts-expect-error The context of a step's agent is the flow's too.
      await flow.forward(input, { context: {} });
      // @ts-expect-error A shared function that a step names must be bound.
      createFlow({ functions });`,
  });
  for (const args of [["build"], ["graph"], ["inspect", "flow"]]) expect(project.agentc(args).status).toBe(0);
  expect(project.tsc()).toBe("");
});
