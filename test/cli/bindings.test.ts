import fs from "node:fs";
import path from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { bindAgents } from "../../compiler/tools/project/execution/bind.js";
import { checkFolder } from "../../compiler/tools/project/load.js";
import { memoryStore } from "../../runtime/index.js";
import { checkout, createProject } from "../support/project.js";
import { call, calls, modelServer, runJson } from "./run-support.js";

const model = modelServer();
const ASK = ["desk", "--input", '{"question":"Why?"}'];
const hosted = (name, signature, more = {}) => ({ name, description: "Does it.", signature, ...more });

const hostedProject = (host, config = {}) =>
  createProject({
    "agentc.yaml": { bindings: "./host.ts", ...config },
    "agents/desk.yaml": {
      name: "desk",
      signature: "question:string -> answer:string",
      functions: [
        hosted("pay", "amount:number -> receipt:string", { approval: "conditional" }),
        { function: "mail.send" },
        { agent: "writer" },
      ],
    },
    "agents/mail.module.yaml": { namespace: "mail", title: "Mail", functions: [hosted("send", "->")] },
    "agents/writer.yaml": {
      ...hosted("writer", "topic:string -> draft:string"),
      functions: [hosted("look", "-> found:string")],
    },
    ...(host !== undefined && { "host.ts": host }),
  });

const host = (more = "") => `
  import { callStep, scriptedModel, textStep } from "@agentc/core/testing";
  import { sqliteStore } from "@agentc/core/sqlite";
  import type { Bindings } from "./generated/index.js";
  const main = await Promise.resolve(scriptedModel({
    desk: [callStep("pay", { amount: 5 }), callStep("mail.send"), callStep("writer", { topic: "t" }), textStep("Done")],
    writer: [callStep("look"), textStep("A draft")],
  }));
  const used: string[] = [];
  export const open = sqliteStore;
  export default {
    desk: {
      models: { main },
      functions: { pay: ({ amount }) => ({ receipt: "R" + used.push("pay " + amount) }) },
      modules: { mail: { send: () => void used.push("send") } },
      agents: { writer: { functions: { look: () => ({ found: "F" + used.push("look") }) } } },
      checkOutput: ({ answer }) => ({ answer: answer + ": " + used.join() }),
      ${more}
    },
  } satisfies Bindings;`;

const PREDICATE = "approvals: { pay: ({ amount }) => amount > 100 },";

describe("agentc run with bindings", () => {
  it("uses their functions, modules, children, predicates, hooks, models and store, with no build", async () => {
    const project = hostedProject(host(`${PREDICATE} store: sqliteStore("own.db"),`));
    expect(await runJson(project, ASK)).toMatchObject({ exit: 0, output: { answer: "Done: pay 5,send,look" } });
    expect(["own.db", ".agentc/sessions.db", "generated"].map(project.exists)).toEqual([true, false, false]);
  });

  it("asks for a conditional approval that has no predicate", async () => {
    expect(await runJson(hostedProject(host()), ASK)).toMatchObject({ requests: [{ function: "pay" }] });
  });

  it.each([
    ["export default () => ({});", "invalid-bindings", "The default export of host.ts is a function."],
    ["export default Promise.resolve({});", "invalid-bindings", "needs an `await`"],
    [
      "export default { dsek: {} };",
      "invalid-bindings",
      "host.ts binds `dsek`, which is no agent. Did you mean `desk`?",
    ],
    ["export default { desk: { forward() {} } };", "invalid-bindings", "host.ts gives `desk` an agent object."],
    ["export default {}; throw new Error('no');", "handler-failed", "host.ts or a handler's file failed"],
    ["export default {};", "missing-handler", "Or give it under `desk` in host.ts."],
  ])("explains `%s`", async (text, code, message) => {
    const { error } = await runJson(hostedProject(text), ASK);
    expect(error).toEqual({ code, message: expect.stringContaining(message) });
  });

  it("takes every example", async () => {
    const project = createProject();
    for (const name of ["agents", "mcp.lock.json"])
      fs.cpSync(path.join(checkout, name), project.at(name), { recursive: true });
    for (const name of ["@modelcontextprotocol", "ai", "zod"]) project.link(name);
    const config = parse(fs.readFileSync(path.join(checkout, "agentc.yaml"), "utf8"));
    project.write({ "agentc.yaml": { ...config, models: { main: model.preset } } });
    const finish = (output) => calls(call("__finish__", output));
    const examples = {
      parcels: [{ request: "r" }, { content: "a" }],
      assistant: [{ request: "r" }, { content: "a" }],
      bookkeeper: [{ task: "t" }, { content: "a" }],
      claims: [{ email: "e" }, finish({ items: [] })],
      coordinator: [{ question: "q" }, { content: "a" }],
      correspondent: [{ amount: 1, receipt: "r" }, { content: "a" }],
      critic: [{ slogan: "s" }, finish({ passed: true })],
      expenses: [{ question: "q" }, { content: "a" }],
      handbook: [{ text: "t", question: "q" }, { content: "a" }],
      intake: [{ email: "e" }, finish({ items: [] })],
      maker: [{ product: "p" }, finish({ slogan: "s", drafts: 1 })],
      qa: [{ question: "q" }, { content: "a" }],
      researcher: [{ topic: "t" }, finish({ findings: "f", sources: [] })],
      shopkeeper: [{ customer: "c", request: "r" }, { content: "a" }],
      support: [{ question: "q", customerId: "C-1001" }, calls(call("kb__listOrders")), finish({ reply: "r" })],
      "weather-planner": [{ city: "Bergen", month: 4 }, finish({ summary: "s", outfit: [] })],
      workshop: [{ question: "q" }, { content: "a" }],
      writer: [{ facts: [] }, { content: "a" }],
    };
    expect(Object.keys(examples).sort()).toEqual([...(await checkFolder(project.dir)).project.agents.keys()]);
    model.queue(...Object.values(examples).flatMap(([, ...replies]) => replies));
    const context = ["--context", '{"customerId":"C-1001"}'];
    for (const [name, [input]] of Object.entries(examples)) {
      const { status, error } = await runJson(project, [name, "--input", JSON.stringify(input), ...context]);
      expect({ name, status, error }).toEqual({ name, status: "completed" });
      // Reading its tools' types would slow every later run.
      if (name === "parcels") project.remove("agents/parcels");
    }
    expect(model.requests().join()).toContain("Glass teapot");
  });
});

describe("a build with bindings", () => {
  it("exports a type that checks them", () => {
    const project = hostedProject(host(PREDICATE));
    project.build();
    project.write({
      "wrong.ts": `import type { Bindings } from "./generated/index.js";
        // @ts-expect-error
        export const unknownAgent: Bindings = { dsek: {} };
        // @ts-expect-error
        export const missingHandler: Bindings = { writer: {} };`,
    });
    expect(project.tsc()).toBe("");
  });

  it.each([
    [undefined, "./host.ts", "There is no file `host.ts`."],
    ["export const bindings = {};", "./host.js", "`host.ts` has no default export."],
    ["export default {};", "./host.ts#bindings", "`bindings` names a TypeScript or JavaScript file."],
    ["export default {};", "../host.ts", "is outside the project"],
  ])("refuses %s as %s", (text, bindings, message) => {
    expect(() => hostedProject(text, { bindings }).build()).toThrow(message);
  });
});

it("binds every agent that is ready on the caller's store, and names the others", async () => {
  const { dir } = hostedProject(host(PREDICATE));
  const [store, unready] = [memoryStore(), []];
  const { agents, close } = await bindAgents(dir, (await checkFolder(dir)).project, {
    openStore: () => store,
    onUnready: (name, { code }) => unready.push([name, code]),
  });
  expect(unready).toEqual([["writer", "missing-handler"]]);
  const events = [];
  await agents[0].agent.forward({ question: "Why?" }, { sessionId: "s", onEvent: (event) => events.push(event) });
  expect(events.filter(({ type }) => type === "tool-call").map(({ name }) => name)).not.toContain("look");
  expect(await store.read({ scope: "", id: "s" })).toBeDefined();
  await close();
});

it("takes bindings that are a class instance with private fields, and exits after an error despite their timer", async () => {
  const project = createProject({
    "agentc.yaml": { bindings: "./host.ts" },
    "agents/desk.yaml": { name: "desk", signature: "id:number -> answer:string" },
    "host.ts": `
      import { scriptedModel, textStep } from "@agentc/core/testing";
      class Base {
        #models = { main: scriptedModel({ desk: [textStep("Done")] }) };
        #mark = "!";
        get models() { return this.#models; }
        checkOutput({ answer }: { answer: string }) { return { answer: answer + this.#mark }; }
      }
      setInterval(() => {}, 1000);
      export default { desk: new (class extends Base {})() };`,
  });
  expect(await runJson(project, ["desk", "--input", '{"id":1}'])).toMatchObject({ output: { answer: "Done!" } });
  expect(project.agentc(["sessions", "show", "typo"]).status).toBe(2);
});
