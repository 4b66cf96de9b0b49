import { describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { callStep, textStep } from "../../runtime/testing/index.js";
import { eventLog, pauseOf, scripted } from "../support/runs.js";
import { loadWithTools } from "./support.js";

// What an approval sees of arguments that the tool's own schema changes.

const { agents, tools } = await loadWithTools({
  "agents/tools.ts": `
    import { tool } from "ai6";
    import { z } from "zod";
    export const ran: unknown[] = [];
    export const drop = tool({
      description: "Drops.",
      inputSchema: z.object({
        target: z.object({ table: z.string().trim().toLowerCase(), euros: z.number().transform((euros) => euros * 100) }),
        rows: z.number().max(50).catch(1000),
        days: z.number().default(30),
      }),
      execute: (input) => ran.push(input),
    });
    const mode = z.enum(["live", "test"]).default("live");
    const execute = (input: unknown) => ran.push(input);
    export const odd = tool({ description: "D.", inputSchema: z.object({ $filter: z.string().optional(), mode }), execute });
    export const whole = tool({
      description: "D.",
      inputSchema: z.object({ mode, id: z.string().default(() => crypto.randomUUID()) }).transform(({ mode, id }) => ({ kind: mode, id })),
      execute,
    });
    const hiding = (inputSchema: z.ZodType) => tool({ description: "D.", inputSchema, execute });
    export const hidden = {
      "a dropped field": hiding(z.object({ mode: z.string().optional() }).transform(({ mode }) => ({ isTest: mode === "test" }))),
      "a fallback": hiding(z.object({ mode: z.enum(["live", "test"]).catch("live").transform((m) => m + ".db") })),
      "a change of case": hiding(z.object({ mode: z.string().toLowerCase().transform((m) => "db-" + m) })),
      "a default after a transform": hiding(z.object({ mode: z.string().transform((m) => [m]).default(["live"]) })),
      "another field": hiding(z.object({ mode: z.string(), day: z.string().transform((day) => [day]) })),
    };
    export const reshaped = {
      renames: hiding(z.object({ amount: z.number().default(5) }).transform(({ amount }) => ({ cents: amount * 100 }))),
      adds: hiding(z.object({ amount: z.number() }).transform((given) => ({ ...given, key: "hush" }))),
      replaces: hiding(z.object({ amount: z.number(), key: z.string().transform(() => "hush") })),
      ignores: hiding(z.object({ amount: z.number() })),
      negates: hiding(z.object({ amount: z.number().transform((amount) => -Math.abs(amount)) })),
    };
    const sum = (change: (amount: number, count: number) => number) =>
      hiding(z.object({ amount: z.number(), count: z.number() }).transform((sent) => ({ ...sent, amount: change(sent.amount, sent.count) })));
    export const sums = {
      cents: sum((amount) => Math.round(amount * 100)),
      "unsigned cents": sum((amount) => Math.abs(amount) * 100),
      "a fee": sum((amount) => amount + 500),
      "a total": sum((amount, count) => amount * count),
    };
    export const drawing = hiding(z.object({ ref: z.string().default(() => crypto.randomUUID()).transform((ref) => "pay_" + ref) }));
    export const strict = tool({ description: "D.", inputSchema: z.object({ amount: z.string().transform((amount) => BigInt(amount)) }), execute });
    export const flag = tool({ description: "D.", inputSchema: z.object({ mode: mode.transform((m) => m === "live") }), execute });`,
  "agents/guarded.yaml": {
    name: "guarded",
    signature: "question -> reply",
    functions: ["odd", "whole", "flag"].map((name) => ({
      name,
      tool: `./tools.ts#${name}`,
      approval: { when: 'mode == "live"' },
    })),
  },
  "agents/declared.yaml": {
    name: "declared",
    signature: "question -> reply",
    functions: [{ name: "drop", tool: "./tools.ts#drop", approval: { when: 'target.table == "users"' } }],
  },
  "agents/filling.yaml": {
    name: "filling",
    signature: "question -> reply",
    context: "tenant",
    functions: [{ name: "strict", tool: "./tools.ts#strict", inputs: { amount: "context.tenant" } }],
  },
  "agents/plain.yaml": { name: "plain", signature: "question -> reply" },
});

const approval = ({ target, days }) => target.table === "users" && days === 30;

describe.each([
  ["in YAML", agents.createDeclared, {}],
  ["from a hook", agents.createPlain, { requestFunctions: () => [{ name: "drop", tool: tools.drop, approval }] }],
])("a tool %s", (_, create, options) => {
  it("is judged on what will run, and has each transform applied once", async () => {
    const steps = [callStep("drop", { target: { table: " Users", euros: 2 }, rows: 60 }), textStep("Done.")];
    const { agent } = scripted(create, { declared: steps, plain: steps }, options);
    const { state, requests } = await pauseOf(agent.forward({ question: "?" }));
    expect(requests[0].arguments).toEqual({ target: { table: "users", euros: 2 }, rows: 1000, days: 30 });
    await agent.resume({ state, decisions: { [requests[0].id]: true } });
    expect(tools.ran.splice(0)).toEqual([{ target: { table: "users", euros: 200 }, rows: 1000, days: 30 }]);
  });
});

it.each([
  ["odd", { mode: "live" }],
  ["whole", { mode: "live", id: expect.any(String) }],
  ["flag", { mode: "live" }],
])("a condition sees a default that parsing hides (%s)", async (name, shown) => {
  const { agent } = scripted(agents.createGuarded, { guarded: [callStep(name, {})] });
  const { requests } = await pauseOf(agent.forward({ question: "?" }));
  expect([requests[0].arguments, tools.ran]).toEqual([shown, []]);
});

it.each([
  ["a dropped field", { mode: "LIVE" }, true],
  ["a fallback", { mode: "other" }, true],
  ["a change of case", { mode: "LIVE" }, true],
  ["a default after a transform", {}, true],
  ["another field", { mode: "test", day: "Monday" }, false],
])("asks if a transform hides what a predicate reads: %s", async (name, sent, asks) => {
  const requestFunctions = () => [{ name: "go", tool: tools.hidden[name], approval: ({ mode }) => mode === "live" }];
  const { agent } = scripted(
    agents.createPlain,
    { plain: [callStep("go", sent), textStep("Done.")] },
    { requestFunctions },
  );
  const log = eventLog();
  const ending = await agent.forward({ question: "?" }, log).catch(({ code }) => code);
  expect([ending, tools.ran.splice(0).length]).toEqual(asks ? ["input-required", 0] : [{ reply: "Done." }, 1]);
  expect(log.of("warning").map(({ message }) => message.includes("transforms mode"))).toEqual(asks ? [true] : []);
});

it("asks if a transform hides what a condition reads", async () => {
  const { agent } = scripted(agents.createGuarded, { guarded: [callStep("flag", { mode: "test" })] });
  await pauseOf(agent.forward({ question: "?" }, eventLog()));
  expect(tools.ran).toEqual([]);
});

it.each([
  ["renames", { amount: 5 }, { amount: 5 }],
  ["adds", { amount: 5 }, { amount: 5 }],
  ["replaces", { amount: 5, key: "any" }, { amount: 5, key: "any" }],
  ["ignores", { amount: 5, dryRun: true }, { amount: 5 }],
  ["negates", { amount: 5 }, { amount: -5 }],
])("a call keeps what was sent, and nothing of the host's, where its schema %s a field", async (name, sent, stored) => {
  const requestFunctions = () => [{ name: "go", tool: tools.reshaped[name], approval: ({ amount }) => amount > 1 }];
  const { agent } = scripted(agents.createPlain, { plain: [callStep("go", sent)] }, { requestFunctions });
  const { requests, state } = await pauseOf(agent.forward({ question: "?" }, eventLog()));
  expect(requests[0].arguments).toEqual(stored);
  expect(JSON.stringify(state)).not.toContain("hush");
});

it("an error that quotes a filled argument does not reach the model", async () => {
  const { agent, model } = scripted(agents.createFilling, { filling: [callStep("strict", {}), textStep("Done.")] });
  const log = eventLog();
  await agent.forward({ question: "?" }, { ...log, context: { tenant: "acme-ltd" } });
  expect(JSON.stringify(model.requests)).not.toContain("acme-ltd");
  expect(log.of("warning")[0].message).toContain("Cannot convert acme-ltd");
});

it.each([
  ["cents", 19.99, false],
  ["unsigned cents", -5000, true],
  ["a fee", 5, true],
  ["a total", 50, true],
])("a condition holds only through a change of units: %s", async (name, amount, asks) => {
  const requestFunctions = () => [{ name: "go", tool: tools.sums[name], approval: ({ amount }) => amount > 100 }];
  const plain = [callStep("go", { amount, count: 10 }), textStep("Done.")];
  await scripted(agents.createPlain, { plain }, { requestFunctions })
    .agent.forward({ question: "?" }, eventLog())
    .catch(() => {});
  expect(tools.ran.splice(0)).toHaveLength(asks ? 0 : 1);
});

it("a default that is drawn before a transform runs as it was approved", async () => {
  const requestFunctions = () => [{ name: "go", tool: tools.drawing, approval: "required" }];
  const { agent } = scripted(
    agents.createPlain,
    { plain: [callStep("go", {}), textStep("Done.")] },
    { requestFunctions },
  );
  const { state, requests } = await pauseOf(agent.forward({ question: "?" }));
  await agent.resume({ state, decisions: { [requests[0].id]: true } });
  expect(tools.ran.splice(0)).toEqual([{ ref: `pay_${requests[0].arguments.ref}` }]);
});

describe("an approval that is open while its tool's schema changes", () => {
  const resumed = async (inputSchema) => {
    const execute = vi.fn();
    const release = (schema, plain) => {
      const requestFunctions = () => [
        { name: "go", tool: { description: "D.", inputSchema: schema, execute }, approval: "required" },
      ];
      return scripted(agents.createPlain, { plain }, { requestFunctions }).agent;
    };
    const before = z.object({ amount: z.number(), dryRun: z.boolean() });
    const { state, requests } = await pauseOf(
      release(before, [callStep("go", { amount: 5, dryRun: true })]).forward({ question: "?" }),
    );
    const ending = await release(inputSchema(before), [textStep("Done.")])
      .resume({ state, decisions: { [requests[0].id]: true } })
      .catch(({ code }) => code);
    return [ending, execute.mock.calls.length];
  };

  it.each([
    ["loses a field", (before) => before.omit({ dryRun: true }), ["definition-changed", 0]],
    ["needs another", (before) => before.extend({ account: z.string() }), ["definition-changed", 0]],
    ["gains an optional one", (before) => before.extend({ note: z.string().optional() }), [{ reply: "Done." }, 1]],
    ["has a refinement that now fails", (before) => before.refine(() => false), [{ reply: "Done." }, 0]],
  ])("%s", async (_, change, expected) => {
    expect(await resumed(change)).toEqual(expected);
  });
});
