// Runs the installed `agentc dev` on a project, and opens its page in Chromium.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { writeFiles } from "../../support/project.js";
import { oncePerRun } from "../../support/run-folder.js";
import { coreTarball, install, USER_ENV } from "../tarballs.js";
import { SHOP } from "./shop.js";

export const PATIENCE_MS = 60_000;
const PROVIDER = "@ai-sdk/openai-compatible";

let browser: Browser;
let installed: string;

beforeAll(async () => {
  installed = await oncePerRun("console", async (dir) => {
    writeFiles(dir, { "package.json": { type: "module" } });
    await install(dir, await coreTarball(), `${PROVIDER}@${manifest.devDependencies[PROVIDER]}`);
  });
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
});
afterAll(() => browser?.close());

export const agentc = () => path.join(installed, "node_modules/.bin/agentc");

export function newProject(files = SHOP): string {
  const dir = fs.mkdtempSync(path.join(installed, "project-"));
  writeFiles(dir, files);
  return dir;
}

export async function startDev(dir: string, env = {}, port = "0") {
  const child = spawn(agentc(), ["dev", "--port", port], { cwd: dir, env: { ...USER_ENV, ...env } });
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const stop = async () => {
    child.kill("SIGINT");
    return (await exited)[0];
  };
  onTestFinished(stop);
  await expect.poll(() => output, { timeout: PATIENCE_MS }).toMatch(/http:\S+\n/);
  return { url: /http:\S+/.exec(output)[0], stop, output: () => output };
}

/** The test fails if the page logs an error, opens an alert, or asks anything of another origin. */
export async function openConsole({ files = SHOP, env = {}, at = "/", ...options } = {}) {
  const dir = newProject(files);
  const dev = await startDev(dir, env);
  const context = await browser.newContext({ viewport: { width: 1360, height: 800 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on("console", (message) => /error|warning/.test(message.type()) && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`alert: ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(`${dev.url}/`) || faults.push(request.url()));
  onTestFinished(async ({ task }) => {
    if (task.result.state === "fail")
      console.log((await page.locator("body").innerText()).replaceAll("\n", " | "), dev.output());
    const found = [...faults];
    await context.close();
    expect(found).toEqual([]);
  });
  await page.goto(`${dev.url}/#${at}`);
  const region = (name) => page.getByRole("region", { name, exact: true });
  const field = (name) => page.getByLabel(name, { exact: true }).and(page.locator("input, textarea, select"));
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  return {
    ...dev,
    dir,
    page,
    faults,
    region,
    field,
    press,
    chat: region("Chat"),
    go: (hash) => page.goto(`${dev.url}/#${hash}`),
    see: (text, within = page) => within.getByText(text).first().waitFor(),
    save: (changed) => writeFiles(dir, changed),
    read: (file) => fs.readFileSync(path.join(dir, file), "utf8"),
    async ask(question) {
      await field("question").fill(question);
      await press("Run");
    },
    /** Replies as the model, with one tool's form. */
    async play(tool, values) {
      const card = region("You are the model");
      await card.getByRole("radio", { name: tool, exact: true }).check();
      for (const [name, value] of Object.entries(values)) await field(name).fill(value);
      const form = await card.elementHandle();
      await press(tool === "Finish" ? "Finish" : "Call", card);
      await form.waitForElementState("hidden");
    },
  };
}
