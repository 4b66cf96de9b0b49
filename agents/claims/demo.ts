import { InputRequiredError, memoryStore } from "@agentc/core";
import { finishStep, textStep } from "@agentc/core/testing";
import { createClaims } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";

const items = [
  { name: "bicycle", amount: 600 },
  { name: "helmet", amount: 90 },
  { name: "lamp", amount: 25 },
];

const models = demoModels({
  intake: [finishStep({ items })],
  correspondent: [
    textStep("We are sorry about your bicycle. 715 euros are on their way."),
    textStep("We are sorry about your bicycle. 715 euros are on their way, with the receipt R1-715."),
  ],
});

const claims = createClaims({ models, store: memoryStore() });
const options = { sessionId: "claim-1", onEvent: printEvent };

/** Plays a clerk who says yes to each question and approval. */
async function sayYes(error: unknown): ReturnType<typeof claims.resume> {
  const request = error instanceof InputRequiredError ? error.requests[0] : undefined;
  if (!request) throw error;
  const isQuestion = request.kind === "clarification";
  console.log(`? ${isQuestion ? request.question : `Approve ${request.function}?`} Yes.`);
  const yes = { [request.id]: true };
  return claims.resume({ ...options, ...(isQuestion ? { answers: yes } : { decisions: yes }) }).catch(sayYes);
}

const email = "A van backed over my bicycle (600 euros), with its helmet (90) and its lamp (25).";
console.log(`Customer: ${email}\n`);
const { reply, paid } = await claims.forward({ email }, options).catch(sayYes);
console.log(`\nReply: ${reply}\nPaid: ${paid ?? "nothing"}`);
