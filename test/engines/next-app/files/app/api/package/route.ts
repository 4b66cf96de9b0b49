import { createShop } from "@acme/agents";
import { callStep, scriptedModel, textStep } from "@agentc/core/testing";
import { store } from "@/store";

export async function POST() {
  const main = scriptedModel({ shop: [callStep("price"), callStep("count"), callStep("old"), textStep("Done")] });
  const events = createShop({ models: { main }, store }).streamingForward({ question: "Tea?" }, { sessionId: "shop" });
  const results = [];
  for await (const event of events) if (event.type === "tool-result") results.push(event.error ?? event.result);
  return Response.json(results);
}
