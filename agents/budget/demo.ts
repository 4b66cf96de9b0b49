import { AgentError, type AgentEvent } from "@agentc/core";
import { callStep, type ScriptedReply, scriptedModel, textStep } from "@agentc/core/testing";
import { createHandbook } from "../../generated/index.js";
import { printEvent } from "../demo.js";

console.log("The models' replies below are scripted, and their prices are made up; the tools are real.\n");

const billed = (step: ScriptedReply): ScriptedReply => ({ ...step, usage: { inputTokens: 2_000, outputTokens: 50 } });
const lookUp = billed(callStep("leaveLeft", { allowance: 25, taken: 9 }));
const outage = (): never => {
  throw Object.assign(new Error("Overloaded"), { statusCode: 529 });
};

// The first model goes down after one reply. The second finishes that question, and is stuck in a loop on the next.
const first = { ...scriptedModel({ handbook: [lookUp, outage, outage, outage, outage, outage] }), modelId: "first" };
const script = [billed(textStep("You have 16 days left.")), lookUp, lookUp, lookUp, lookUp];
const second = { ...scriptedModel({ handbook: script }), modelId: "second" };

// Presets take the same settings: `price`, `maxRetries` and `fallback: [second]`.
const handbook = createHandbook({
  models: {
    main: [
      { model: first, price: { input: 3, output: 15 }, maxRetries: 0 },
      { model: second, price: { input: 5, output: 20 } },
    ],
  },
  limits: { cost: 0.02 },
});

function onEvent(event: AgentEvent<unknown>): void {
  if (event.type === "retry") console.log(`${event.error}. Over to ${event.model}.`);
  else if (event.type === "finish") {
    for (const [model, { cost }] of Object.entries(event.usage.byModel)) console.log(`${model} cost ${cost}`);
  } else printEvent(event);
}

const input = { text: "Everyone has 25 days of leave a year.", question: "I have taken 9 days. How many are left?" };
console.log(`${(await handbook.forward(input, { onEvent })).answer}\n`);
try {
  await handbook.forward(input, { onEvent });
} catch (error) {
  if (!(error instanceof AgentError)) throw error;
  console.log(`${error.code}: ${error.message}`);
}
