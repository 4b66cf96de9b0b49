import { callStep, finishStep, parallelStep, textStep } from "@agentc/core/testing";
import { createSupport } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";
import { functions, modules, outbox } from "./handlers.js";

const draft = "We are sorry about your teapot! Your 34.50 euros are on their way back to you.";

const models = demoModels({
  support: [
    parallelStep(callStep("kb.listOrders"), callStep("kb.findPolicy", { topic: "refund for damaged goods" })),
    callStep("team.writer", { facts: ["The teapot arrived broken", "34.50 euros will be refunded"] }),
    callStep("email.sendEmail", { subject: "Your refund", body: draft }),
    finishStep({ reply: draft, refund: 34.5 }),
  ],
  writer: [
    callStep("checkTone", { draft: "As per company policy, 34.50 euros will be refunded." }),
    callStep("checkTone", { draft }),
    textStep(draft),
  ],
});

const question = "My teapot arrived broken. Can I get my money back?";
console.log(`Customer: ${question}\n`);
const support = createSupport({ models, functions, modules });
const { reply, refund } = await support.forward({ question, customerId: "C-1001" }, { onEvent: printEvent });
console.log(`\nReply: ${reply}\nRefund: ${refund ?? "none"}\nEmails in the outbox: ${outbox.length}`);
