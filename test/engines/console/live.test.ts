import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { gate } from "../../support/runs.js";
import { call, streamingModel } from "../streaming-model.js";
import { openConsole, PATIENCE_MS, startDev } from "./harness.js";
import { SHOP } from "./shop.js";

const KEY = "sk-test-4f9d2c7b1e8a6053aa17";

async function withModel(options = {}) {
  const model = await streamingModel();
  const env = { SHOP_MODEL_URL: model.url, SHOP_API_KEY: KEY };
  return { model, env, ...(await openConsole({ env, at: "/agents/support", ...options })) };
}

test("a model's text and calls appear live and as text, with their cost and exact prompts", async () => {
  const host = `export default { support: { middlewares: [{ wrapModelCall: (request, next) => next({
    ...request, prompt: [...request.prompt, { role: "user", content: [{ type: "text", text: "Key " + process.env.SHOP_API_KEY }] }],
  }) }] } };`;
  const files = { ...SHOP, "agentc.yaml": `${SHOP["agentc.yaml"]}bindings: ./host.ts\n`, "host.ts": host };
  const { model, page, region, chat, field, press, see, ask, dir } = await withModel({ files });
  const [child, text] = [gate(), gate()];
  model.replies.push(
    [call("findOrder", { id: "markup" })],
    [call("findOrder", { id: "broken" })],
    [call("writer", { notes: "n" })],
  );
  model.replies.push([child, "Worded."], ["<script>alert(1)</script> It is ", text, "<b>here</b>."]);
  await ask("Where is it?");
  await chat.locator(".agent").getByTitle("Running").waitFor();
  await see("<i>The database is down</i>", chat);
  await chat.getByText("findOrder").first().click();
  await see("<img src=x onerror=alert(1)>", chat);
  child.open();
  await see("<script>alert(1)</script> It is", chat);
  await page.reload();
  await see("<script>alert(1)</script> It is", chat);
  text.open();
  await see("<script>alert(1)</script> It is <b>here</b>.", region("Output"));

  await see("5 model calls · 5,100 tokens · cost 0.0165", region("Timeline"));
  const last = region("Timeline").getByRole("button", { name: "Model call of support" }).nth(3);
  await see("0.0033", last);
  await last.click();
  const dialog = page.getByRole("dialog");
  for (const shown of [
    "shop-large · 1,000 tokens in, 20 out",
    "You answer the customers",
    "<img src=x",
    "Key [redacted]",
  ])
    await see(shown, dialog);
  expect(await page.locator("main :is(img, script, b, i)").count()).toBe(0);
  await dialog.getByRole("radio", { name: "Tools" }).check();
  await see("Pays money back.", dialog);
  await page.keyboard.press("Escape");
  expect(model.prompts.at(-1)).toContain(KEY);
  const kept = fs
    .readdirSync(path.join(dir, ".agentc"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile());
  expect(kept.map(({ name }) => name)).toContain("journal.db");
  expect(kept.filter(({ parentPath, name }) => fs.readFileSync(path.join(parentPath, name)).includes(KEY))).toEqual([]);

  // A key that the provider refuses leads to playing the model too.
  model.replies.push({ status: 401, message: "This key is revoked." });
  await field("Message").fill("Thanks");
  await press("Send");
  await see("This key is revoked.", chat);
  await press("Play the model");
  await region("You are the model").waitFor();
  await see("Thanks", chat);
});

test("eight tabs in view follow one running session, and go on when the first has closed", async () => {
  const { model, page, chat, see, ask, save } = await withModel();
  const rest = gate();
  model.replies.push([call("findOrder", { id: "1" })], ["It is ", rest, "here."]);
  await ask("Where is it?");
  await see("It is", chat);
  const tabs = [];
  for (let count = 0; count < 7; count++) {
    const tab = await page.context().newPage();
    tab.setDefaultTimeout(PATIENCE_MS);
    await tab.goto(page.url());
    await see("findOrder", tab);
    tabs.push(tab);
  }
  expect(await page.evaluate(() => document.hidden)).toBe(false);
  await page.close();
  rest.open();
  for (const tab of tabs) await see("It is here.", tab.getByRole("region", { name: "Output" }));
  save({ "agents/writer.yaml": "name: [" });
  for (const tab of tabs) await see("The build failed", tab);
});

test("a double click approves one call, though the next card takes its place", async () => {
  const { model, page, region, ask } = await withModel();
  model.replies.push([call("refund", { amount: 5 }), call("refund", { amount: 9000 })], ["Done."]);
  await ask("Refund both");
  const [cards, approve] = [region("Approve refund?"), page.getByRole("button", { name: "Approve" })];
  await expect.poll(() => cards.count(), { timeout: PATIENCE_MS }).toBe(2);
  await approve.first().click();
  await expect.poll(() => cards.count(), { timeout: PATIENCE_MS }).toBe(1);
  const posted = [];
  page.on("request", (request) => request.url().endsWith("/resume") && posted.push(request.postData()));
  await approve.hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await page.getByRole("button", { name: "Deny" }).click();
  await region("Output").waitFor();
  expect(posted).toEqual([expect.stringContaining('"approved":false')]);
});

test("a session outlives a broken build, an edit and a restart", async () => {
  const { model, env, page, region, chat, field, press, see, ask, save, read, go, stop, url, dir, faults } =
    await withModel();
  model.replies.push([call("refund", { amount: 5 })], ["Done."]);
  await ask("Refund it");
  await region("Approve refund?").waitFor();
  const session = new URL(page.url()).hash.slice(1);

  save({ "agents/writer.yaml": SHOP["agents/writer.yaml"].replace("notes:string", "notes:strng") });
  await see("The build failed, so the last good build is in use");
  await page.getByRole("link", { name: "See why" }).click();
  await see("agents/writer.yaml:3:19", region("Diagnostics"));
  await page
    .getByRole("figure", { name: "Graph of support" })
    .getByRole("link", { name: "writer has errors" })
    .waitFor();
  await go(session);
  await press("Approve");
  await see("Done.", region("Output"));

  // A file that only a handler imports is watched too.
  save({
    "agents/writer.yaml": SHOP["agents/writer.yaml"],
    "agents/wording.ts": 'throw new Error("No database.");\nexport const STATE = "";',
  });
  await see("Your code did not load, so the last code that did is in use");
  await see("No database. (in agents/wording.ts)");
  const say = async (text, ...replies) => {
    model.replies.push(...replies);
    await field("Message").fill(text);
    await press("Send");
  };
  await say("Old?", [call("findOrder", { id: "1" })], ["Old code."]);
  await see("Old code.", chat);
  expect(model.prompts.at(-1)).not.toContain("edited");
  save({ "agents/wording.ts": 'export const STATE = "edited";' });
  await see("Up to date", page.getByRole("complementary"));
  await say("New?", [call("findOrder", { id: "1" })], [call("refund", { amount: 6 })], ["New code."]);
  await region("Approve refund?").waitFor();
  expect(model.prompts.at(-1)).toContain("edited");

  expect(faults).toEqual([]);
  await stop();
  await see("Not connected");
  await see("Offline", page.getByRole("complementary"));
  await startDev(dir, env, new URL(url).port);
  await page.getByText("Not connected").waitFor({ state: "detached" });
  // The browser logs each attempt to reconnect.
  expect(faults.splice(0).filter((fault) => !fault.includes("net::ERR_"))).toEqual([]);
  await press("Approve");
  await see("New code.", chat);
  expect(read("refunds.log")).toBe("5\n6\n");
  await go("/agents/support/sessions");
  await see("Refund it", page.getByRole("navigation", { name: "Sessions" }));
  // The second server is stopped before the browser is, and an open page would log that.
  await page.goto("about:blank");
});

test("a handler that throws stray errors, exits or spins leaves the console up", async () => {
  // The handler is not idempotent here, so a person decides on each call that is cut off.
  const files = { ...SHOP, "agents/support.yaml": SHOP["agents/support.yaml"].replace("    idempotent: true\n", "") };
  const { page, region, chat, press, see, ask, play } = await openConsole({ files, at: "/agents/support" });
  await ask("Go");
  await play("findOrder", { id: "stray" });
  await see("Your code threw outside any call: a stray rejection");
  await press("Dismiss");

  await play("findOrder", { id: "exit" });
  await see("Your code ended its process (exit code 7)");
  await region("What became of findOrder?").getByRole("radio", { name: "It failed" }).check();
  await page.getByLabel("What went wrong").fill("It exited.");
  await press("Continue");

  await region("You are the model").getByRole("radio", { name: "findOrder" }).check();
  await page.getByLabel("id", { exact: true }).fill("spin");
  await press("Call");
  await see("Your code is not responding");
  await page.getByRole("link", { name: "Project" }).click();
  await page.getByRole("figure", { name: "Graph of support" }).waitFor();
  await page.goBack();
  await press("Restart it");
  await see("spin", region("What became of findOrder?"));
  await see("It exited.", chat);
});

test("a project that has never built shows why, and comes to life with the save that mends it", async () => {
  const { page, region, see, save, go, output } = await openConsole({
    files: { "agents/qa.yaml": "name: qa\nsignature: 'q:strng -> a'\n" },
  });
  await see("Did you mean string?", region("Diagnostics"));
  await see("Nothing has been built yet");
  save({ "agents/qa.yaml": "name: qa\nsignature: 'q -> a'\n" });
  await page.getByRole("link", { name: "Try qa" }).click();
  await see("There is no model to run on.");

  // Code that never finishes loading gives way to the next save.
  const sidebar = page.getByRole("complementary");
  save({
    "agentc.yaml": "bindings: ./host.ts\n",
    "host.ts": 'console.log("spinning");\nfor (;;);\nexport default {};\n',
  });
  await expect.poll(output, { timeout: PATIENCE_MS }).toContain("spinning");
  await see("Building…", sidebar);
  save({ "host.ts": "export default {};\n" });
  await see("Up to date", sidebar);
  await go("/agents/qa/sessions/0123456789abcdef");
  await see("There is no such session");
});

test("an eval runs from the page, and shows what a prompt's change made worse", async () => {
  const evaluation = "cases:\n  - { name: greets, input: { notes: hello }, expected: { text: Hello. } }\n";
  const { model, region, press, see, save } = await withModel({
    files: { ...SHOP, "agents/writer.eval.yaml": evaluation },
    at: "/runs",
  });
  model.replies.push(["Hello."], ["<b>Yo.</b>"]);
  await press("Run eval");
  await see("0.0033", region("Results"));
  save({ "agents/writer.yaml": `${SHOP["agents/writer.yaml"]}systemPrompt: Be casual.\n` });
  await press("Run eval");
  await see("1 worse, 0 better");
  await region("Results").getByText("greets").click();
  await see("Output in the other run");
  expect(await region("Results").innerText()).toMatch(/0%\swas 100%.*greets\sworse.*<b>Yo\.<\/b>.*Hello\./s);
  expect(model.prompts).toEqual([expect.not.stringContaining("Be casual."), expect.stringContaining("Be casual.")]);
});

test("calls that wait for a person come back after a rebuild, and a persistent child outlives its round", async () => {
  const lead = `name: lead
signature: 'question:string -> reply:string'
functions:
  - { name: stock, description: Counts., signature: 'item:string -> count:integer' }
persistentAgents:
  - { agent: writer, mode: non-blocking }
`;
  const { page, region, chat, field, press, see, ask, play, save } = await openConsole({
    files: { ...SHOP, "agents/lead.yaml": lead },
    at: "/agents/lead",
  });
  await ask("Go");
  await play("stock", { item: "Teapot" });
  const before = await region("You are stock").elementHandle();
  save({ "agents/lead.yaml": `${lead}systemPrompt: Be brief.\n` });
  await before.waitForElementState("hidden");
  await field("count").fill("3");
  await press("Continue");
  await play("companion__spawnAgent", { initialMessage: "Word it" });
  const cards = region("You are the model");
  await expect.poll(() => cards.count(), { timeout: PATIENCE_MS }).toBe(2);
  await field("reply").fill("Started.");
  await page.keyboard.press("Control+Enter");
  await see("Started.", region("Output"));
  await play("Finish", { text: "Worded." });
  await see('text: "Worded."', chat);
});
