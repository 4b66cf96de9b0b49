import { expect, test } from "vitest";
import { createProject, loadAgents } from "../support/project.js";
import { agent, caseFiles, fn } from "./support.js";

const HOST = `
import type { Agent, AgentEvent, JsonObject, JsonValue } from "@agentc/core";
import { createDesk, createResearcher, createWriter } from "./generated/index.js";
import type { DeskContext, DeskInput, DeskKbFindPolicyHandler, DeskOptions, DeskOutput, EmailSendEmailHandler, Money, WriterCheckToneHandler } from "./generated/index.js";

const findPolicy: DeskKbFindPolicyHandler = ({ topic }, ctx) => ({ policies: [{ id: ctx.context.tenantId, title: topic, tags: [] }] });
const sendEmail: EmailSendEmailHandler = async () => {};
const checkTone: WriterCheckToneHandler = () => ({ tone: "warm", score: 1 });
const options: DeskOptions = {
  functions: { kb: { findPolicy } },
  modules: { email: { sendEmail } },
  agents: { writer: { functions: { checkTone }, approvals: { email: { sendEmail: ({ to }, ctx) => to !== ctx.context.tenantId } } } },
};
const desk = createDesk(options);
const [input, call] = [{ question: "q", customerId: "c" }, { context: { tenantId: "t" } }];
export const output: DeskOutput = await desk.forward(input, call);
export const refund: Money | undefined = output.refund;
export const asJson: [JsonValue, JsonObject] = [output, output];
export const { findings } = await createResearcher().forward({ topic: "t" });
export const writer = createWriter;
export const untyped: Agent<DeskInput, DeskOutput, DeskContext> = desk;
export const said: (string | undefined)[] = [];
await desk.forward(input, { ...call, onEvent: (event: AgentEvent<DeskOutput>) => said.push(event.type) });
const { sessionId, round } = await desk.start(input, call);
const { value: event } = (await desk.watch(sessionId, { round }).next()) as IteratorYieldResult<ReturnType<typeof desk.watch> extends AsyncIterable<infer Event> ? Event : never>;
if (event.type === "tool-call" && event.name === "kb.findPolicy") said.push(event.arguments.topic);
if (event.type === "tool-result" && event.name === "kb.findPolicy") said.push(event.result?.policies[0]?.title);
if (event.type === "tool-call" && event.name === "askClarification") said.push(String(event.arguments.question));
if (event.type === "tool-call" && event.name === "requestedAtRunTime") said.push(JSON.stringify(event.arguments));
said.push((await desk.getSession(sessionId))?.rounds[0]?.input?.question);
`;

const MISTAKES = {
  "a missing handler": "createDesk({ ...options, functions: { kb: {} } })",
  "a wrong result": "createDesk({ ...options, functions: { kb: { findPolicy: () => ({ policies: 1 }) } } })",
  "a misread argument": "createDesk({ ...options, functions: { kb: { findPolicy: ({ topik }) => topik } } })",
  "a missing module": "createDesk({ functions: options.functions, agents: options.agents })",
  "a missing child": "createDesk({ ...options, agents: {} })",
  "an unknown child": "createDesk({ ...options, agents: { ...options.agents, editor: {} } })",
  "a missing predicate": "createDesk({ ...options, agents: { writer: { functions: { checkTone } } } })",
  "a label outside its class": 'checkTone satisfies () => { tone: "loud" }',
  "an unknown preset": "createResearcher({ models: { remote: undefined } })",
  "no options": "createWriter()",
  "a misspelt input": 'desk.forward({ questoin: "q", customerId: "c" }, call)',
  "a missing context": "desk.forward(input)",
  "a misread event": 'event.type === "tool-call" && event.name === "kb.findPolicy" && event.arguments.topik',
  "a misread result": 'event.type === "tool-result" && event.name === "kb.findPolicy" && event.result?.policy',
  "a start without its context": "desk.start(input)",
  "a misread output": "output.replay",
  "an internal output": "output.notes",
};

test.each([
  ["typescript", "nodenext"],
  ["typescript5", "preserve"],
] as const)("%s with module %s accepts right host code and refuses each mistake", (compiler, module) => {
  const mistakes = Object.entries(MISTAKES).map(([name, code]) => `// @ts-expect-error ${name}\n${code};`);
  const project = createProject({ ...caseFiles("tour"), "host.ts": HOST + mistakes.join("\n") });
  project.build();
  expect(project.tsc({ compiler, options: { module } })).toBe("");
});

test("a `handler` export of the wrong type is a type error", () => {
  const project = createProject({
    ...caseFiles("tour"),
    "agents/handlers.ts": "export const today = () => ({ day: 1 });",
  });
  project.build();
  expect(project.tsc()).toMatch(/generated\/agents\/desk\.ts.*DeskKbTodayHandler/);
});

test("the generated index loads, with children and handlers linked", async () => {
  const { deskDefinition, writerDefinition } = await loadAgents(caseFiles("tour"));
  expect(deskDefinition.functions[1].handler()).toEqual({ day: "2026-01-31" });
  expect(deskDefinition.functions[2].agent).toBe(writerDefinition);
  expect(await deskDefinition.presets.main.load()).toHaveProperty(deskDefinition.presets.main.factory);
});

const INHERITED_HOST = `
import type { JsonObject } from "@agentc/core";
import { type AInput, createA } from "./generated/index.js";

const a = createA({
  functions: { find: ({ id }) => ({ id }), kb: { all: () => ({}) } },
  agents: { b: { functions: { f: () => ({ y: "" }) } } },
});
createA({
  functions: { find: ({ id }) => ({ id, toString: id }), constructor: ({ x }) => ({ y: x }), kb: { all: () => ({ valueOf: 1 }) } },
  agents: { b: { functions: { f: () => ({ y: "" }) } }, valueOf: {} },
});
export const outputs: JsonObject[] = [
  await a.forward({ q: "q" }),
  await a.forward({ q: "q", constructor: "Ferrari", cars: [{}, { toString: true }] }, { context: {} }),
  await a.forward({ q: "q", valueOf: 1 }, { context: { hasOwnProperty: "yes" } }),
];
export const team = ({ constructor }: AInput): string => (typeof constructor === "string" ? constructor : "none");
// @ts-expect-error The field keeps its type.
a.forward({ q: "q", constructor: 1 });
// @ts-expect-error Unknown fields are still refused.
a.forward({ q: "q", cars: [{ colour: "red" }] });
// @ts-expect-error Where it is omitted, reading it gives Object's own function.
export const unchecked = (input: AInput): string | undefined => input.constructor;
`;

test.each(["typescript", "typescript5"] as const)("%s lets host code omit a key that Object has too", (compiler) => {
  const project = createProject({
    ...agent({
      signature: "q, constructor?, valueOf?:number, cars?:object{ toString?:boolean }[] -> r, constructor?",
      context: "hasOwnProperty?",
      functions: [
        fn("find", { signature: "id, constructor? -> id, toString?" }),
        fn("all", { namespace: "kb", signature: "-> valueOf?:number" }),
        fn("constructor", { handler: "./h.ts#f" }),
        { agent: "b" },
        { agent: "valueOf" },
      ],
    }),
    "agents/b.yaml": { name: "b", description: "B.", signature: "q -> r", functions: [fn("f")] },
    "agents/c.yaml": { name: "valueOf", description: "C.", signature: "q -> r" },
    "agents/h.ts": 'export const f = () => ({ y: "" });',
    "host.ts": INHERITED_HOST,
  });
  project.build();
  expect(project.tsc({ compiler })).toBe("");
});
