import { callStep, finishStep, spawnStep } from "@agentc/core/testing";
import { createMaker } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";

const models = demoModels({
  maker: [
    spawnStep("critic", { name: "critic", input: { slogan: "Take your tea to the next level today" } }),
    spawnStep("critic", { name: "critic", input: { slogan: "Watch your tea unfold" } }),
    finishStep({ slogan: "Watch your tea unfold", drafts: 2 }),
  ],
  critic: [
    callStep("measure"),
    finishStep({ passed: false, advice: 'Eight words, and "next level" is a cliché.' }),
    callStep("measure"),
    finishStep({ passed: true }),
  ],
});

const { slogan, drafts } = await createMaker({ models }).forward(
  { product: "a glass teapot" },
  { onEvent: printEvent },
);
console.log(`\nPassed after ${drafts} drafts: ${slogan}`);
