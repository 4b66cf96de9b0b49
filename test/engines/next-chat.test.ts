import path from "node:path";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { tempFolder } from "../support/project.js";
import { gate } from "../support/runs.js";
import { APP_TIMEOUT_MS, CHAT_ROUTE, startNextApp } from "./next-app/app.js";
import { call, streamingModel } from "./streaming-model.js";

/** Covers the wait for a dead server's lease. */
const PATIENCE_MS = 90_000;

async function openChat(browser, url, user) {
  const context = await browser.newContext();
  await context.addCookies([{ name: "user", value: user, url }]);
  const page = await context.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  await page.goto(`${url}/chat/same-id`);
  const messages = () =>
    page.$$eval("article", (all) => all.map((one) => [...one.children].map((part) => part.textContent).join(" | ")));
  return {
    page,
    messages,
    async say(text) {
      await page.getByLabel("Message").fill(text);
      await page.keyboard.press("Enter");
    },
    press: (name) => page.getByRole("button", { name }).click(),
    endsWith: (...last) =>
      expect.poll(async () => (await messages()).slice(-last.length), { timeout: PATIENCE_MS }).toEqual(last),
  };
}

test("the manual's server code has at most 15 lines", () => {
  expect(CHAT_ROUTE.trimEnd().split("\n").length).toBeLessThanOrEqual(15);
});

test("the manual's chat page works in a browser", { timeout: APP_TIMEOUT_MS }, async () => {
  const model = await streamingModel();
  const env = { SESSIONS_DB: path.join(tempFolder(), "sessions.db"), MODEL_URL: model.url };
  const first = await startNextApp(env);
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  onTestFinished(() => browser.close());
  const ann = await openChat(browser, first.url, "ann");

  // Text arrives before its reply has ended, also on a page that is loaded again meanwhile.
  const hold = gate();
  model.replies.push([call("findOrder", { order: "7" })], ["It is ", hold, "on its way."]);
  await ann.say("Where is order 7?");
  await ann.endsWith("Where is order 7?", "tool-findOrder: output-available | It is ");
  await ann.page.reload();
  await ann.endsWith("Where is order 7?", "tool-findOrder: output-available | It is ");
  hold.open();
  await ann.endsWith("tool-findOrder: output-available | It is on its way.");

  // A question and an approval. The server is killed in the middle of the reply that follows them.
  model.replies.push([call("askClarification", { question: "How much?" })], [call("refund", { amount: 5 })]);
  model.replies.push(["Five are ", gate()], ["Five are ", "refunded."]);
  await ann.say("Refund it");
  await ann.endsWith("How much?");
  await ann.say("Five euros");
  await ann.endsWith("Five euros", 'tool-refund {"amount":5} Approve Deny');
  await ann.press("Approve");
  await ann.endsWith("Five euros", "tool-refund: output-available | Five are ");
  await first.kill();
  await ann.page.locator("main [role=alert]").waitFor();
  const second = await startNextApp(env, first.port);
  await ann.page.reload();
  await ann.endsWith("Refund it", "How much?", "Five euros", "tool-refund: output-available | Five are refunded.");
  expect((first.log() + second.log()).match(/Refunded .*/g)).toEqual(["Refunded 5 to ann"]);

  model.replies.push(["Goodbye."], ["See you."]);
  await ann.say("Thanks");
  await ann.endsWith("Thanks", "Goodbye.");
  await ann.press("Regenerate");
  await ann.endsWith("Thanks", "See you.");
  expect(model.prompts.at(-1)).not.toContain("Goodbye");

  // Another tenant's chat of the same id is another chat.
  const bob = await openChat(browser, second.url, "bob");
  model.replies.push(["Hello, Bob."]);
  await bob.say("Hello");
  await expect.poll(bob.messages, { timeout: PATIENCE_MS }).toEqual(["Hello", "Hello, Bob."]);
  expect(model.prompts.at(-1)).not.toContain("order 7");
  const shown = await ann.messages();
  expect(shown).toHaveLength(8);
  await ann.page.reload();
  await expect.poll(ann.messages, { timeout: PATIENCE_MS }).toEqual(shown);
  expect((await fetch(`${second.url}/api/agents/helpdesk/chat/same-id`)).status).toBe(401);
});
