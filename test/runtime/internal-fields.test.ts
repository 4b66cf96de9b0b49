import { memoryStore } from "@agentc/core";
import { callStep, finishStep, scriptedModel } from "@agentc/core/testing";
import { expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { collect } from "../support/watching.js";

const generated = await loadAgents({
  "agents/desk.yaml": {
    name: "desk",
    signature: "question -> reply:string, notes!:string, checks?!:object{ finding, n?:integer }[]",
    maxTurns: 2,
    functions: [{ name: "look", description: "Looks.", signature: "order -> state" }],
  },
});

const OUTPUT = { notes: "SECRET", reply: "Hi" };
const WRITTEN = JSON.stringify(OUTPUT);
const LOOK = callStep("look", { order: "7" });

/** A round's live events, its stored ones and its record. */
async function observe(...desk) {
  const functions = { look: () => ({ state: "sent" }) };
  const agent = generated.createDesk({ models: { main: scriptedModel({ desk }) }, functions, store: memoryStore() });
  const live = [];
  await agent.forward({ question: "?" }, { sessionId: "s", onEvent: (event) => live.push(event) }).catch(() => {});
  const stored = await collect(agent.watch("s"));
  const { rounds } = await agent.getSession("s");
  await agent.close();
  const texts = [live, stored].map((events) => events.map(({ text }) => text ?? "").join(""));
  return { live, stored, rounds, texts };
}

it.each([
  ["a call of no tool", callStep("finish", OUTPUT)],
  ["a call of the wrong tool", callStep("look", OUTPUT)],
  ["an extra argument", callStep("look", { order: "7", ...OUTPUT })],
  ["a built-in tool's argument", callStep("askClarification", { question: "Which?", ...OUTPUT })],
  ["JSON", { text: WRITTEN }],
  ["broken JSON", { text: '{"notes": SECRET}' }],
  ["prose and JSON", { text: `Here it is: ${WRITTEN}` }],
  ["a written call", { text: `__finish__(${WRITTEN})` }],
  ["markup", { text: `<tool_call>{"name":"__finish__","arguments":${WRITTEN}}</tool_call>` }],
  ["text beside a call", { text: "Notes: SECRET", ...LOOK }],
  ["text beside the output", { text: "Well, SECRET.", ...finishStep(OUTPUT) }],
  [
    "text that repeats a part",
    { text: "Well, SECRET.", ...finishStep({ ...OUTPUT, notes: "x1", checks: [{ finding: "SECRET" }] }) },
  ],
  ["reasoning", { reasoning: { text: `I will send ${WRITTEN}` }, ...LOOK }],
])("keeps a ! field in %s out of events and rounds, also on the last turn", async (_what, step) => {
  for (const last of [finishStep(OUTPUT), step]) {
    const seen = await observe(step, last);
    expect(seen.rounds[0].turns.length).toBeGreaterThan(0);
    expect(JSON.stringify(seen)).not.toContain("SECRET");
  }
});

it("still gives other text, reasoning and arguments, once", async () => {
  const first = { reasoning: { text: "Hm. " }, text: "Let me look.", ...LOOK };
  const { texts, rounds } = await observe(first, finishStep(OUTPUT));
  expect(texts).toEqual(["Hm. Let me look.", "Hm. Let me look."]);
  expect(rounds[0]).toMatchObject({ output: { reply: "Hi" }, calls: [{ arguments: { order: "7" } }] });
});

it("does not quote a number that it refuses, which may be a ! field's", async () => {
  const step = callStep("__finish__", '{"reply":"Hi","notes":"x","checks":[{"finding":"x","n":12345678901234567891}]}');
  const seen = JSON.stringify(await observe(step, step));
  expect(seen).toContain("cannot be held exactly");
  expect(seen).not.toContain("12345678901234567891");
});
