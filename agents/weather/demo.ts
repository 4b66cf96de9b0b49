import { callStep, finishStep, textStep } from "@agentc/core/testing";
import { createAssistant } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";

const models = demoModels({
  assistant: [
    callStep("weather-planner", { city: "Bergen", month: 4 }),
    textStep("Bergen is cool and wet in April, so pack a jumper, trousers and a raincoat."),
  ],
  "weather-planner": [
    callStep("getForecast", { city: "Bergen", month: 4 }),
    callStep("pickOutfit", { celsius: 8.5, rainChance: 0.6 }),
    finishStep({ summary: "Cool and wet.", outfit: ["jumper", "trousers", "raincoat"] }),
  ],
});

// The planner's own calls show as they happen, because the assistant sets `forwardTools`.
const events = createAssistant({ models }).streamingForward({ request: "What should I pack for Bergen in April?" });
for await (const event of events) {
  if (event.type === "text-delta") process.stdout.write(event.text);
  else if (event.type === "finish") console.log(`\n\n${event.usage.modelCalls} model calls`);
  else printEvent(event);
}
