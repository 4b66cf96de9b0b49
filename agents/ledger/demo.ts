import { callStep, type Step, textStep } from "@agentc/core/testing";
import { createBookkeeper } from "../../generated/index.js";
import { demoModels } from "../demo.js";

const steps: Step[] = [];
for (let number = 1; number <= 60; number++) {
  steps.push(callStep("readInvoice", { number }));
  if (number % 20 === 0) steps.push(callStep("payInvoice", { number }));
}
// The last reply names the receipts that are still in its prompt, several compactions after the first payment.
steps.push(({ prompt }) => textStep(`Receipts: ${JSON.stringify(prompt).match(/R-\d+/g)?.join(", ")}`));

const bookkeeper = createBookkeeper({ models: demoModels({ bookkeeper: steps }), contextWindow: 4_000 });
const { report } = await bookkeeper.forward(
  { task: "Go through invoices 1 to 60, and pay those that are due." },
  {
    onEvent(event) {
      if (event.type !== "compaction") return;
      console.log(`Summarised ${event.messages} messages: ${event.tokensBefore} → ${event.tokensAfter} tokens`);
    },
  },
);
console.log(report);
