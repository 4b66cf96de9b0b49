import { callStep, textStep } from "@agentc/core/testing";
import { createExpenses } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";

const models = demoModels({
  expenses: [
    callStep("readSkill", { name: "travel-expenses" }),
    callStep("readSkill", { name: "travel-expenses", file: "references/rates.yaml" }),
    textStep("64 euros: 32 a day, with Monday and Wednesday at half."),
  ],
});

const question = "What do I get for meals on a trip to Lisbon from Monday to Wednesday?";
const { answer } = await createExpenses({ models }).forward({ question }, { onEvent: printEvent });
console.log(`\nAnswer: ${answer}`);
