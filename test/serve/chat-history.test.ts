import { setTimeout as sleep } from "node:timers/promises";
import { OutcomeUnknownError } from "@agentc/core";
import { createHandler } from "@agentc/core/serve";
import { callStep, finishStep, parallelStep, scriptedModel, spawnStep } from "@agentc/core/testing";
import fc from "fast-check";
import { expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { page, SDKS } from "./chat-support.js";

const FUNCTIONS = [
  { name: "look", description: "Looks.", signature: "-> seen:boolean", idempotent: true },
  { name: "pay", description: "Pays.", signature: "-> paid:boolean", approval: "required" },
  { name: "send", description: "Sends.", signature: "-> sent:boolean" },
];
const child = (name) => ({ name, description: "Helps.", signature: "task -> done", functions: FUNCTIONS });

const generated = await loadAgents({
  "agents/desk.yaml": {
    name: "desk",
    signature: "question -> reply",
    functions: [...FUNCTIONS, { agent: "hidden" }, { agent: "open", forwardTools: true, approval: "required" }],
    persistentAgents: [{ agent: "open", mode: "blocking", forwardTools: true }],
  },
  "agents/hidden.yaml": child("hidden"),
  "agents/open.yaml": child("open"),
});

const LEAVES = [callStep("look"), callStep("pay"), callStep("send"), callStep("askClarification", { question: "So?" })];
const CHILDREN = [callStep("hidden", { task: "Go" }), callStep("open", { task: "Go" })];

const turnsOf = (calls, maxLength) =>
  fc.array(
    fc
      .tuple(fc.array(fc.constantFrom(...calls), { minLength: 1, maxLength: 3 }), fc.boolean())
      .map(([steps, speaks]) => ({
        ...parallelStep(...steps),
        ...(speaks && { text: "Working on it.", reasoning: { text: "Think first." } }),
      })),
    { maxLength },
  );

/** A script for any number of instances of an agent: each takes the step for its own turn. */
const byTurn = (steps) =>
  Array(200).fill(({ prompt }) => steps[prompt.filter(({ role }) => role === "assistant").length]);

it.each(SDKS)("in any run, %s can answer all that is asked, and builds what the history gives", async (_name, sdk) => {
  const scenario = fc.record({
    root: turnsOf([...LEAVES, ...CHILDREN, spawnStep("open", { input: { task: "Go" } })], 3),
    below: turnsOf(LEAVES, 2),
    approves: fc.array(fc.boolean(), { minLength: 1 }),
  });
  const property = fc.asyncProperty(scenario, async ({ root, below, approves }) => {
    const children = byTurn([...below, finishStep({ done: "Yes" })]);
    const main = scriptedModel({ desk: byTurn([...root, { text: "The end." }]), hidden: children, open: children });
    let [sends, decisions] = [0, 0];
    const functions = {
      look: () => sleep(2, { seen: true }),
      pay: () => ({ paid: true }),
      send: () => (sends++ % 2 ? { sent: true } : Promise.reject(new OutcomeUnknownError("SECRET"))),
    };
    const agents = { hidden: { functions }, open: { functions } };
    const agent = generated.createDesk({ models: { main }, functions, agents });
    const auth = () => ({ scope: "ann", canApprove: true });
    const ui = page(sdk, createHandler({ agents: [agent], auth, onError: () => undefined }));
    await ui.say("Start");
    while (!ui.shown().at(-1).endsWith("The end.")) {
      expect(ui.chat.error).toBeUndefined();
      await ui.expectSameHistory();
      const asked = ui.chat.lastMessage.parts.filter(({ state }) => state === "approval-requested");
      if (asked.length > 0)
        await ui.decide(...asked.map(() => ({ approved: approves[decisions++ % approves.length] })));
      else {
        expect(ui.shown().at(-1)).toContain("So?");
        await ui.say("So.");
      }
    }
    await ui.expectSameHistory();
    await agent.close();
  });
  await fc.assert(property, { seed: 13, endOnFailure: true, numRuns: 12 * Number(process.env.PROPERTY_SCALE ?? 1) });
});
