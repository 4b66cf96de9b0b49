// How long the console's page takes, in Chromium, on a project of 1,000 agents and on a session of 1,000 turns.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { chromium } from "playwright-core";
import { longSession, manyAgents } from "../engines/console/large.mjs";
import { BIN } from "./installed.mjs";
import { machine, scratchFolder } from "./measure.mjs";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 1360, height: 800 } });
page.setDefaultTimeout(300_000);
const see = (text) => page.getByText(text).locator("visible=true").first().waitFor();

async function timed(label, work) {
  const began = performance.now();
  await work();
  console.log(`${label}: ${((performance.now() - began) / 1000).toFixed(2)} s`);
}

async function withConsole(files, work) {
  const cwd = scratchFolder();
  fs.mkdirSync(path.join(cwd, "agents"));
  for (const [file, text] of Object.entries(files)) fs.writeFileSync(path.join(cwd, file), text);
  const dev = spawn(process.execPath, [BIN, "dev", "--port", "0"], { cwd, stdio: ["ignore", "pipe", "inherit"] });
  try {
    const [url] = /http:\S+/.exec((await once(dev.stdout, "data"))[0]);
    await work(url, cwd);
  } finally {
    dev.kill();
    await once(dev, "exit");
  }
}

console.log(`${machine()}, load ${os.loadavg()[0].toFixed(1)}`);
const agents = manyAgents(1000);
await withConsole(agents, async (url, cwd) => {
  const graph = () => page.getByRole("figure").nth(11).waitFor();
  await timed("1,000 agents: from the start to the graph", () => page.goto(url).then(graph));
  await timed("  and on until they can run", () => see("Up to date"));
  await timed("Reloading the page", () => page.reload().then(graph));
  await timed("Finding an agent and opening its form", async () => {
    await page.getByRole("searchbox").fill("agent987");
    await page.keyboard.press("Enter");
    await page.getByLabel("question").waitFor();
  });
  await timed("From a save to the page", () => {
    fs.writeFileSync(
      path.join(cwd, "agents/agent987.yaml"),
      agents["agents/agent987.yaml"].replace("Answers", "Edited"),
    );
    return see("Edited questions");
  });
  await timed("  and on until it can run", () => see("Up to date"));
});

await withConsole(longSession(), async (url, cwd) => {
  await page.goto(`${url}/#/agents/counter`);
  await page.getByLabel("question").fill("999");
  await timed("1,000 turns: running them while the page follows", async () => {
    await page.keyboard.press("Control+Enter");
    await see("Counted to 999.");
  });
  const lastCall = page.locator(".span.model").last();
  await timed("Reloading the chat and the timeline", () => page.reload().then(() => lastCall.waitFor()));
  await timed("Opening the last prompt", () => lastCall.click().then(() => see("1,979 hidden")));
  console.log(`Elements in the page: ${await page.locator("*").count()}`);
  const folder = path.join(cwd, ".agentc/console");
  const journal = fs.readdirSync(folder).filter((name) => name.startsWith("journal"));
  const bytes = journal.reduce((sum, name) => sum + fs.statSync(path.join(folder, name)).size, 0);
  console.log(`The 1,000 prompts on disk: ${(bytes / 1e6).toFixed(1)} MB`);
});
await browser.close();
