import { callStep, finishStep, parallelStep, type ScriptedReply, spawnStep, textStep } from "@agentc/core/testing";
import { createCoordinator } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";

const wait = (name: string): ScriptedReply => callStep("companion.waitForResult", { name });

const models = demoModels({
  coordinator: [
    parallelStep(
      spawnStep("researcher", { name: "green", initialMessage: "How green tea is made" }),
      spawnStep("researcher", { name: "black", initialMessage: "How black tea is made" }),
      wait("green"),
      wait("black"),
    ),
    textStep("Green tea is heated to stop oxidation, while black tea is left to oxidise fully."),
    parallelStep(callStep("companion.sendMessage", { name: "green", message: "How is it brewed?" }), wait("green")),
    textStep("At about 75 °C, for two minutes."),
  ],
  green: [
    callStep("searchLibrary", { words: ["green", "oxidation"] }),
    finishStep({ findings: "It is heated soon after picking.", sources: ["green-1"] }),
    callStep("searchLibrary", { words: ["green", "brew"] }),
    finishStep({ findings: "75 °C for two minutes.", sources: ["green-2"] }),
  ],
  black: [
    callStep("searchLibrary", { words: ["black", "oxidation"] }),
    finishStep({ findings: "It is rolled and fully oxidised.", sources: ["black-1"] }),
  ],
});

const coordinator = createCoordinator({ models });
for (const question of ["How do green and black tea differ?", "And how do I brew the green one?"]) {
  console.log(`Question: ${question}`);
  const { answer } = await coordinator.forward({ question }, { sessionId: "tea", onEvent: printEvent });
  console.log(`Answer: ${answer}\n`);
}
for (const { sessionId, status } of (await coordinator.getSession("tea"))?.children ?? [])
  console.log(`${sessionId}: ${status}`);
await coordinator.close();
