// The page holds a bounded part of a large project or session. test/bench/console.bench.mjs measures the times.
import { expect, test } from "vitest";
import { openConsole } from "./harness.js";
import { longSession, manyAgents } from "./large.mjs";

const MOST_ELEMENTS = 5000;
const elements = (page) => page.evaluate(() => document.querySelectorAll("*").length);

test("a project of 1,000 agents", async () => {
  const { page, region, field, see, ask, play } = await openConsole({ files: manyAgents(1000) });
  await see("1,000 agents");
  await page.getByRole("figure").first().waitFor();
  expect(await elements(page)).toBeLessThan(MOST_ELEMENTS);
  await field("Find an agent").fill("agent987");
  await page.keyboard.press("Enter");
  await ask("Hello");
  await play("Finish", { answer: "Hi" });
  await see("Hi", region("Output"));
});

test("a session of 1,000 turns", async () => {
  const { page, region, chat, field, press, see, ask } = await openConsole({
    files: longSession(),
    at: "/agents/counter",
  });
  await ask("975");
  await see("Counted to 975.", chat);
  for (let round = 0; round < 24; round++) {
    const sent = await page.request.post(page.url().replace(/#.*\//, "run/sessions/").concat("/runs"), {
      data: { input: { question: "0" } },
    });
    expect(sent.status()).toBe(202);
    await see(`Round ${round + 2}`, page.locator(".bars:has([title=Completed])"));
  }
  await page.reload();
  await see("1,000", page.locator(".figures"));
  expect(await chat.getByRole("article").count()).toBe(20);
  await press("Show earlier rounds", chat);
  await see("Counted to 975.", chat);
  await see("925 hidden", chat);
  expect(await elements(page)).toBeLessThan(MOST_ELEMENTS);
  await region("Timeline").getByRole("button", { name: "Model call" }).last().click();
  await see("1,979 hidden", page.getByRole("dialog"));
  await page.keyboard.press("Escape");
  await field("Message").fill("2");
  await press("Send");
  await see("Counted to 2.", chat);
});
