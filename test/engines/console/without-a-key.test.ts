import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { expect, test } from "vitest";
import { run } from "../tarballs.js";
import { agentc, newProject, openConsole, PATIENCE_MS, startDev } from "./harness.js";
import { SHOP } from "./shop.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("the graph shows agents and a flow's steps, and a test case replays from it", async () => {
  const { page, region, chat, press, see, dir } = await openConsole();
  const graph = (name) => page.getByRole("figure", { name: `Graph of ${name}` });
  await see("refund (approval)", graph("support"));
  await graph("support").getByRole("link", { name: "writer" }).waitFor();
  for (const step of ["ask Why is it coming back?", "if reason == 'broken'", "yes", "agent writer"])
    await see(step, graph("returns"));

  await press('Replay "refunds a broken teapot"');
  await see("The test case passes");
  expect(await chat.innerText()).toMatch(
    /Which order was it\? → "A-1001".*findOrder.*refund.*approved.*writer.*Your money is on its way\./s,
  );
  expect(fs.existsSync(path.join(dir, "refunds.log"))).toBe(false);
  await region("Timeline").getByRole("button", { name: "Model call of writer" }).click();
  await see("refunded 34.50", page.getByRole("dialog"));
  await page.keyboard.press("Escape");
  await press("Play the model");
  await see("My teapot arrived broken.", region("You are the model"));
});

test("a person plays the model through a question, an approval and a child, and saves that as a test", async () => {
  const { page, region, chat, field, press, see, ask, play, read, dir } = await openConsole({ at: "/agents/support" });
  await see("needs SHOP_API_KEY");
  expect(await page.getByRole("radio", { name: "Play the model yourself" }).isChecked()).toBe(true);
  expect(await page.getByRole("alert").count()).toBe(0);
  await ask("It broke");
  await region("You are the model").getByText("System prompt").click();
  await see("You answer the customers of a tea shop.");

  await play("askClarification", { question: "Which order?" });
  await field("Your answer").fill("A-7");
  await press("Answer");
  await play("refund", { amount: "500" });
  await field("Reason (optional)").fill("too much");
  await press("Deny");
  await see("Their reason: too much", region("You are the model"));
  await play("refund", { amount: "5" });
  await region("Approve refund?").waitFor();
  await page.reload();
  await press("Approve");
  await play("stock", { item: "Teapot" });
  await see("Teapot", region("You are stock"));
  await field("count").fill("3");
  await press("Continue");
  await play("writer", { notes: "be kind" });
  await see("support › writer", region("You are the model"));
  await play("Finish", { text: "So sorry." });
  await play("Finish", { reply: "Five are refunded." });
  await see("Five are refunded.", region("Output"));
  expect(read("refunds.log")).toBe("5\n");

  await press("Save as test");
  await expect.poll(() => page.getByLabel("Name").and(page.locator(":focus")).count()).toBe(1);
  await page.keyboard.type("played by hand");
  await field("File").fill("../outside.test.yaml");
  await press("Save");
  await see("Test files are read only from inside");
  await field("File").fill("agents/support.test.yaml");
  await press("Save");
  await see("Saved, and it passes");
  expect(await run(dir, agentc(), "test", "by hand")).toContain("1 case passed");
  await page.keyboard.press("Escape");

  // The next round pauses on a call whose outcome nobody knows.
  await field("Message").fill("And the lid?");
  await page.keyboard.press("Enter");
  await play("refund", { amount: "13" });
  await press("Approve");
  const outcome = region("What became of refund?");
  expect(await outcome.getByRole("button", { name: "Continue" }).isDisabled()).toBe(true);
  await outcome.getByRole("radio", { name: "It succeeded" }).check();
  await field("receipt").fill("R-13");
  await press("Continue");
  await see("R-13", region("You are the model"));
  await press("Stop");
  await see("This round was stopped.", chat);

  await press("Delete session");
  await press("Delete");
  await see("No sessions yet");
});

test("the form takes a value of every type, and names what is wrong", async () => {
  const { page, region, field, press, see } = await openConsole({ at: "/agents/intake" });
  await field("count").fill("0");
  await press("Run");
  for (const issue of ["subject is required", "count must be at least 1", "city is required", "tenant is required"])
    await see(issue);
  await expect.poll(() => field("subject").evaluate((input) => input === document.activeElement)).toBe(true);

  for (const [name, text] of Object.entries({
    subject: "Hi",
    count: "2",
    due: "2030-01-31",
    city: "Oslo",
    extra: '{"a":[1]}',
    tenant: "Acme",
  }))
    await field(name).fill(text);
  await field("urgent").check();
  await field("level").selectOption("high");
  for (const tag of ["x", "y", "z"]) {
    await press("Add to tags");
    await page.keyboard.type(tag);
  }
  await press("Remove tags 2");
  await see("Add to tags", page.locator(":focus"));
  await field("contact").selectOption("call");
  await field("minutes").fill("15");
  await field("nick").selectOption("null");
  await press("Add to scores");
  await field("scores key 1").fill("speed");
  await field("scores value 1").fill("1.5");
  await press("Set part");
  await field("title").fill("Pot");
  await press("Set parts");
  await press("Add to parts");
  await field("title").last().fill("Lid");
  await field("photo").setInputFiles({ name: "a.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") });
  await see("image/png · 1 kB");
  await see("photo?:image → ok:boolean");
  expect(await field("photo").getAttribute("accept")).toBe("image/*");

  const sent = page.waitForRequest(/\/runs$/);
  await press("Run");
  expect((await sent).postDataJSON().input).toEqual({
    subject: "Hi",
    count: 2,
    urgent: true,
    level: "high",
    due: "2030-01-31",
    tags: ["x", "z"],
    address: { city: "Oslo" },
    contact: { kind: "call", minutes: 15 },
    nick: null,
    scores: { speed: 1.5 },
    part: { title: "Pot", parts: [{ title: "Lid" }] },
    extra: { a: [1] },
    photo: { mimeType: "image/png", data: PIXEL },
  });
  expect(Object.keys((await sent).postDataJSON().input).slice(0, 3)).toEqual(["subject", "count", "urgent"]);
  const card = region("You are the model");
  await card.getByText("System prompt").click();
  await see("You work for Acme.", card);
  await see("image/png", card);
});

test("a flow runs by keyboard alone, in the dark and in half a screen", async () => {
  const { page, region, chat, see } = await openConsole({ viewport: { width: 640, height: 700 }, colorScheme: "dark" });
  const { keyboard } = page;
  const tabTo = async (target) => {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(25);
      await keyboard.press("Tab");
    }
  };
  const fits = async () => {
    const wider = (all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.className);
    expect(await page.$$eval("html, main, .page-body, .scroller", wider)).toEqual([]);
  };
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.getByRole("figure").first().waitFor();
  await fits();
  expect(await background()).toBe("rgb(20, 21, 26)");

  await keyboard.press("/");
  await tabTo(page.getByRole("searchbox"));
  await keyboard.type("ret");
  await keyboard.press("Enter");
  await tabTo(page.getByLabel("order"));
  await fits();
  await keyboard.type("A-1");
  await keyboard.press("Control+Enter");
  await tabTo(region("Question").getByRole("button", { name: "broken" }));
  await keyboard.press("Enter");
  await see("We are sorry about A-1.", chat);
  await see("draft", chat);
  await tabTo(region("You are the model").getByRole("textbox"));
  await fits();
  await keyboard.type("Dear customer");
  await keyboard.press("Control+Enter");
  await see("Dear customer", region("Output"));
  await tabTo(page.getByRole("link", { name: "Timeline" }));
  await keyboard.press("Enter");
  await tabTo(page.getByRole("button", { name: "Question: Why is it coming back?" }));
  await tabTo(page.getByRole("button", { name: "Model call of writer" }));
  await fits();

  await keyboard.press("/");
  await tabTo(page.getByRole("button", { name: "Switch between light and dark" }));
  await keyboard.press("Enter");
  await page.reload();
  await expect.poll(background).toBe("rgb(255, 255, 255)");
});

test("a flow's warnings outlive a reload, and its timeline has each child's work under its own call", async () => {
  const batch = `name: batch
signature: 'items:string[] -> done:boolean'
functions:
  - { name: refund, description: Pays., signature: 'amount:number -> receipt:string', handler: ./handlers.ts#refund,
      approval: { when: '1 / amount > 1' } }
steps:
  - { each: items, do: [{ agent: writer, inputs: { notes: item } }] }
  - { agent: writer, thread: main, inputs: { notes: '"last"' } }
  - { function: refund, inputs: { amount: 0 } }
  - return: { done: true }
`;
  const { page, region, chat, field, press, see, go } = await openConsole({
    files: {
      ...SHOP,
      "agents/batch.yaml": batch,
      "agents/support.yaml": `${SHOP["agents/support.yaml"]}persistentAgents: [{ agent: writer, mode: blocking }]\nskills: [./tea]\n`,
      "agents/tea/SKILL.md": "---\nname: brewing\ndescription: How to brew.\n---\nSteep it.",
    },
    at: "/agents/batch",
  });
  for (const item of ["a", "b"]) {
    await press("Add to items");
    await page.keyboard.type(item);
  }
  await press("Run");
  for (const left of [2, 1, 1]) {
    await expect.poll(() => field("text").count(), { timeout: PATIENCE_MS }).toBe(left);
    const box = await field("text").first().elementHandle();
    await box.fill("Worded.");
    await box.press("Control+Enter");
    await box.waitForElementState("hidden");
  }
  await region("Approve refund?").waitFor();
  await page.reload();
  await press("Approve");
  await region("Output").waitFor();
  expect(await chat.getByText("its `when` could not be evaluated").count()).toBe(1);
  // A short name is not broken over lines.
  expect((await chat.getByRole("term").first().boundingBox()).height).toBeLessThan(30);
  await see("Completed", region("Timeline"));
  const child = ["Call of writer", "Model call of writer"];
  expect(await region("Timeline").locator(".what").allTextContents()).toEqual([
    ...child,
    ...child,
    ...child,
    "Call of refund",
  ]);

  await go("/agents/support/graph");
  const graph = page.getByRole("figure", { name: "Graph of support" });
  await see("brewing", graph);
  // To the functions, to the skills, and to the writer both as a function and as a persistent child.
  expect(await graph.locator("path[marker-end]").count()).toBe(4);
});

test("tests run from the page, and a run is compared with the one before", async () => {
  const { region, press, see, save, output } = await openConsole({ at: "/runs" });
  await see("No runs yet");
  await press("Run tests");
  await see("100%", region("Results"));
  await region("Results").getByTitle("Passed").first().waitFor();
  save({ "agents/wording.ts": SHOP["agents/wording.ts"].replace("delivered", "lost") });
  await expect.poll(() => output().match(/Built/g).length, { timeout: 20_000 }).toBe(2);
  await press("Run tests");
  await see("1 worse, 0 better");
  expect(await region("Results").innerText()).toMatch(
    /50%\swas 100%.*looks an order up\sworse.*expected.*delivered.*actual.*lost/s,
  );
  await press("Replay");
  await see("The test case fails");
});

test("the server refuses other sites' pages, and a port that is taken", async () => {
  const dir = newProject();
  const { url, stop } = await startDev(dir);
  const statusOf = (route, headers, method = "GET") =>
    new Promise((resolve, reject) => {
      http
        .request(`${url}${route}`, { method, headers }, (response) => resolve(response.resume().statusCode))
        .on("error", reject)
        .end();
    });
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  for (const route of ["/", "/api/project", "/run/agents/support/sessions"]) {
    expect(await statusOf(route, { host: "elsewhere.example" })).toBe(403);
    expect(await statusOf(route, { origin: "http://elsewhere.example" })).toBe(403);
  }
  expect(await statusOf("/api/tests", { "content-type": "text/plain" }, "POST")).toBe(415);
  expect(await statusOf("/../package.json")).toBe(404);
  expect((await fetch(url)).headers.get("content-security-policy")).toContain("default-src 'self'");
  await expect(run(dir, agentc(), "dev", "--port", new URL(url).port)).rejects.toThrow("it is in use");
  expect(await stop()).toBe(0);
});
