import { InputRequiredError } from "@agentc/core";
import { callStep, textStep } from "@agentc/core/testing";
import { createShopkeeper } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";
import { startShop } from "./server.js";

const models = demoModels({
  shopkeeper: [
    callStep("shop.listOrders", { status: ["open"] }),
    callStep("shop.cancelOrder", { id: 8, body: { reason: "Ordered by mistake" } }),
    textStep("Your order for the glass teapot is cancelled."),
  ],
});

const token = crypto.randomUUID();
const shop = await startShop(token);
const shopkeeper = createShopkeeper({ models, env: { ...process.env, SHOP_URL: shop.url, SHOP_TOKEN: token } });

const input = { customer: "ada", request: "I ordered a teapot by mistake." };
const { reply } = await shopkeeper.forward(input, { onEvent: printEvent }).catch((error: unknown) => {
  if (!(error instanceof InputRequiredError) || !error.state) throw error;
  console.log("? Approve the cancellation? Yes.");
  const decisions = Object.fromEntries(error.requests.map(({ id }) => [id, true]));
  return shopkeeper.resume({ state: error.state, decisions, onEvent: printEvent });
});
console.log(`\nReply: ${reply}`);
shop.close();
