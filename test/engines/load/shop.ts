import { setTimeout as sleep } from "node:timers/promises";
import { callStep, parallelStep, scriptedModel, textStep } from "@agentc/core/testing";

/** Each order is priced and charged by the root, and shipped by a child. `record` gets each call that may not repeat. */
export function shopOptions(record) {
  const once =
    (name) =>
    async ({ order }, ctx) => {
      record(`${name} ${order} ${ctx.idempotencyKey}`);
      await sleep(20);
      return { receipt: `${name} ${order}` };
    };
  const values = ({ prompt }) => prompt.at(-1).content.map((part) => part.output.value);
  const main = scriptedModel({
    shop(request) {
      if (request.prompt.length === 2) return callStep("price");
      if (request.prompt.length === 4) return parallelStep(callStep("charge"), callStep("shipper"));
      return textStep(
        values(request)
          .map(({ receipt }) => receipt)
          .join(", "),
      );
    },
    shipper: (request) => (request.prompt.length === 2 ? callStep("ship") : textStep(values(request)[0].receipt)),
  });
  return {
    models: { main },
    functions: { price: () => sleep(20), charge: once("charge") },
    agents: { shipper: { functions: { ship: once("ship") } } },
  };
}

/** What an operator would decide after looking each call up in the ledger. */
export function decisionsFor(requests, ledger) {
  const decide = ({ function: name, arguments: { order }, idempotencyKey }) =>
    ledger.includes(` ${idempotencyKey}\n`) ? { result: { receipt: `${name} ${order}` } } : "retry";
  return Object.fromEntries(requests.map((request) => [request.id, decide(request)]));
}
