import { describe, expect, it } from "vitest";
import { callStep, textStep } from "../../runtime/testing/index.js";
import { pauseOf, scripted } from "../support/runs.js";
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
  ["whole", { kind: "live", id: expect.any(String) }],
  ["flag", { mode: "live" }],
])("a condition sees a default that parsing hides (%s)", async (name, shown) => {
  const { agent } = scripted(agents.createGuarded, { guarded: [callStep(name, {})] });
  const { requests } = await pauseOf(agent.forward({ question: "?" }));
  expect([requests[0].arguments, tools.ran]).toEqual([shown, []]);
});
