import { InputRequiredError } from "@agentc/core";
import { callStep, textStep } from "@agentc/core/testing";
import { createParcels } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";

const models = demoModels({
  parcels: [
    // The tool's own schema refuses this weight.
    callStep("quote", { city: "Oslo", kilograms: 5000 }),
    callStep("quote", { city: "Oslo", kilograms: 5 }),
    callStep("book", { city: "Oslo", kilograms: 5 }),
    textStep("It is booked, and costs 11.50 euros."),
  ],
});

const parcels = createParcels({ models });
const run = { sessionId: "demo", onEvent: printEvent };
const { answer } = await parcels
  .forward({ request: "Send 5,000 grams to Oslo." }, { ...run, context: { customerId: "c-7" } })
  .catch((error: unknown) => {
    if (!(error instanceof InputRequiredError)) throw error;
    console.log("? Approve book? Yes.");
    return parcels.resume({
      ...run,
      decisions: Object.fromEntries(error.requests.map(({ id }) => [id, { approved: true }])),
    });
  });
console.log(answer);
