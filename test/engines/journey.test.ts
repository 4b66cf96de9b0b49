// docs/start.md and then every command, as a new user meets them: from the tarball, in an empty folder, on a terminal.
// It needs the npm registry, git and util-linux's `script`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { call, calls, modelServer } from "../cli/run-support.js";
import { npm } from "../compiler/installed.js";
import { eventually, FILESYSTEM_SERVER } from "../mcp/stubs.js";
import { checkout, tempFolder } from "../support/project.js";

const model = modelServer();
const dir = tempFolder();
const read = (file) => fs.readFileSync(path.join(dir, file), "utf8");
const write = (file, text) => fs.writeFileSync(path.join(dir, file), text);
const edit = (file, from, to) => write(file, read(file).replace(from, to));

// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour starts with an escape.
const COLOUR = /\x1b\[\d+m/;

/** Nothing of the npm that runs this test, no key and no colour setting reaches the user's shell. */
const SHELL_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(?!config_(registry|cache))|COLOR|^ANTHROPIC|^CI$/.test(name),
    ),
  ),
  PATH: `${path.join(dir, "node_modules/.bin")}${path.delimiter}${process.env.PATH}`,
  SHELL: "/bin/sh",
  TERM: "xterm",
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  // npx must never fetch a package.
  npm_config_yes: "false",
};

/** Starts a shell command on a pseudo-terminal. */
function start(command) {
  const child = spawn("script", ["-qefc", command, "/dev/null"], { cwd: dir, env: SHELL_ENV });
  onTestFinished(() => void child.kill());
  let raw = "";
  child.stdout.setEncoding("utf8").on("data", (more) => {
    raw += more;
  });
  const shown = () => stripVTControlCharacters(raw).replaceAll("\r", "");
  const until = (text) => eventually(() => expect(shown()).toContain(text));
  const closed = once(child, "close");
  return {
    shown,
    until,
    type: (prompt, keys) => until(prompt).then(() => child.stdin.write(keys)),
    async ends(status) {
      expect((await closed)[0], shown()).toBe(status);
      return { text: shown(), isColoured: COLOUR.test(raw) };
    },
  };
}

const sh = async (command, status = 0) => (await start(command).ends(status)).text;

/** The first block of a page that holds some text. */
function fromDocs(page, text) {
  const blocks = fs.readFileSync(path.join(checkout, "docs", page), "utf8").matchAll(/^```\w+\n(.*?)^```/gms);
  const block = Array.from(blocks, ([, body]) => body).find((body) => body.includes(text));
  if (!block) throw new Error(`docs/${page} has no block with ${text}.`);
  return block;
}

const DESK = `name: desk
signature: 'request:string -> reply:string'
systemPrompt: You are the desk.
functions:
  - agent: calendar
  - { name: findOrders, handler: ./orders.ts#findOrders }
  - { name: pay, description: Pays., signature: 'amount:number ->', approval: required, handler: ./desk.ts#pay }
  - { name: hold, description: Waits., signature: '-> done:boolean', handler: ./desk.ts#hold }
`;

const DESK_HANDLERS = `import fs from "node:fs";
export const pay = ({ amount }: { amount: number }) => fs.appendFileSync("paid", amount + ";");
export function hold() {
  console.log("holding", process.pid);
  fs.writeFileSync("pid", String(process.pid));
  return new Promise<never>(() => setInterval(() => {}, 1000));
}
`;

const DESK_TEST = `cases:
  - name: finds an order
    input: { request: Mine? }
    replies: [findOrders: { email: ada@example.com }, A1.]
    expect: { calls: [{ findOrders: {}, $result: { ids: [A1] } }] }
`;

async function install() {
  // `npm pack` would rebuild the dist/ that other tests are running.
  const packed = tempFolder();
  const { scripts: _, ...manifest } = JSON.parse(fs.readFileSync(path.join(checkout, "package.json"), "utf8"));
  fs.writeFileSync(path.join(packed, "package.json"), JSON.stringify(manifest));
  for (const name of manifest.files) fs.cpSync(path.join(checkout, name), path.join(packed, name), { recursive: true });
  npm(["pack", "--pack-destination", dir], packed);

  const text = await sh(`set -e\n${fromDocs("start.md", "npx agentc init")}`);
  expect(text).toContain("Built generated");
  expect(text).not.toMatch(/by hand|path\/to/);
  expect(await sh(fromDocs("start.md", "npx agentc test"))).toContain("1 case passed");
}

async function firstRun() {
  edit("agentc.yaml", "maxOutputTokens: 4096", `maxOutputTokens: 4096, baseURL: "${model.preset.baseURL}"`);
  expect(read("agentc.yaml")).toContain(model.preset.baseURL);
  const lacks = await sh("agentc run calendar", 1);
  expect(lacks).toContain("export ANTHROPIC_API_KEY=");
  const [advice] = /npm install \S+/.exec(lacks) ?? [];
  // The tutorial's own lines, which must install all that `tsc` needs.
  const typeCheck = fromDocs("start.md", "npx tsc");
  expect(typeCheck).toContain(`${advice}\n`);
  await sh(`set -e\n${typeCheck}`);
  await sh("npm install @modelcontextprotocol/client@2 tsx");
  Object.assign(SHELL_ENV, { ANTHROPIC_API_KEY: "key-for-the-mock" });

  edit("agents/calendar.yaml", "You answer", "You are the calendar. You answer");
  const count = calls(call("daysBetween", { from: "2030-01-01", to: "2030-03-01" }));
  model.script("calendar", count, { content: "It is 59 days." }, count, { content: "Still 59." });
  const run = start("npx agentc run calendar");
  await run.type("question ›", "How long?\r");
  const { text, isColoured } = await run.ends(0);
  expect(text).toMatch(/\{"days":59\}.*It is 59 days\..*Continue with: npx agentc run calendar --session \w+/s);
  expect(isColoured).toBe(true);
}

/** Saves the tutorial's block that starts with this file's name. */
const saveFromTutorial = (file) => write(file, fromDocs("start.md", ` ${file}\n`));

async function ownAgent() {
  const watch = start("exec agentc build --watch");
  await watch.until("Watching");
  saveFromTutorial("agents/refunds.ts");
  write("agents/refunds.yaml", fromDocs("start.md", "name: refunds\n").replace("reply:string", "reply:strng"));
  await watch.until("Did you mean `string`?");
  saveFromTutorial("agents/refunds.yaml");
  await watch.type("Built 2 agents", "\x03");
  await watch.ends(0);
  saveFromTutorial("agents/refunds.test.yaml");
  expect(await sh(fromDocs("start.md", "npx agentc test refunds"))).toContain("1 case passed");

  expect(read("generated/models.ts")).toContain(model.preset.baseURL);
  const refunding = [calls(call("refund", { id: 17, amount: 34.5 })), { content: "Refunded." }];
  model.script("order up", ...refunding, ...refunding);
  saveFromTutorial("main.ts");
  expect(await sh("tsx main.ts")).toContain("Refunded.");
  expect(await sh("tsc")).toBe("");
}

/** Each request goes to a server of its own, so the second shows that a pause outlives a restart. */
async function served() {
  async function request(command) {
    const server = start(`exec ${fromDocs("start.md", "agentc serve").replace("npx ", "").trim()} --port 0`);
    const [address] = await eventually(() => /127\.0\.0\.1:\d+/.exec(server.shown()) ?? expect.fail(server.shown()));
    const answer = await sh(command.replace("curl localhost:4000", `curl -s ${address}`));
    await server.type(address, "\x03");
    await server.ends(0);
    return JSON.parse(answer);
  }
  const { requests } = await request(fromDocs("start.md", "/runs"));
  const resumed = await request(fromDocs("start.md", "/resume").replace("REQUEST_ID", requests[0].id));
  expect(resumed).toMatchObject({ status: "completed", output: { reply: "Refunded." } });
  expect(await sh(fromDocs("start.md", "build --check"))).toContain("2 cases passed");
}

async function handlers() {
  write("agents/desk.yaml", DESK);
  write("agents/orders.ts", fromDocs("typescript.md", "interface Query"));
  expect(await sh("agentc check", 1)).toContain("There is no file `agents/desk.ts`");
  expect(await sh("agentc stubs")).toContain("Created agents/desk.ts with `pay` and `hold`");
  expect(await sh("agentc build --check", 1)).toContain("stale-output");
  await sh("agentc build");
  write("agents/desk.ts", DESK_HANDLERS);
  write("agents/desk.test.yaml", DESK_TEST);
  expect(await sh("agentc test")).toContain("3 cases passed");
  expect(await sh("agentc inspect desk")).toMatch(/findOrders\(email, status\?\)\s+Finds a customer's orders/);
  expect(await sh("agentc graph desk")).toMatch(/^flowchart.*pay \(approval\)/s);
}

async function pausesAndCrashes() {
  model.script(
    "desk",
    calls(call("calendar", { question: "How long?" }), call("findOrders", { email: "ada@example.com" })),
    calls(call("askClarification", { question: "Which tea?", type: "single_choice", choices: ["green", "black"] })),
    calls(call("pay", { amount: 3 })),
    calls(call("hold")),
    { content: "All done." },
  );
  const command = "agentc run desk --session s1";
  expect(await sh("agentc run desk --input '{}' 2>&1 | cat")).toMatch(/^error: The input needs `request`/);
  const paused = await sh(`echo Refund me | ${command} --json 2>/dev/null | cat`);
  expect(JSON.parse(paused)).toMatchObject({ status: "paused", requests: [{ question: "Which tea?" }] });

  const stopped = start(`NO_COLOR=1 exec ${command}`);
  await stopped.type("Choose one", "2\r");
  await stopped.type("Approve?", "y\r");
  await stopped.type("holding", "\x03");
  expect(await stopped.ends(130)).toMatchObject({ isColoured: false, text: expect.stringContaining(command) });

  write("pid", "");
  const killed = start(`exec ${command}`);
  await killed.type("retry, result", "retry\r");
  await eventually(() => expect(read("pid")).not.toBe(""));
  process.kill(Number(read("pid")), "SIGKILL");
  await killed.ends(137);

  const last = start(command);
  await last.type("retry, result", "fail it never arrived\r");
  expect((await last.ends(0)).text).toContain("All done.\n7 model calls");
  expect(read("paid")).toBe("3;");
  for (const heard of ["Still 59.", "A1", "black", "it never arrived"])
    expect(model.requests().at(-1)).toContain(heard);
}

async function mcp() {
  write("note.txt", "Buy sencha.");
  const files = { command: "node", args: [FILESYSTEM_SERVER, "."] };
  write("agentc.yaml", `${read("agentc.yaml")}mcpServers: ${JSON.stringify({ files })}\n`);
  write(
    "agents/clerk.yaml",
    "name: clerk\ndescription: You are the clerk.\nsignature: q -> a\nfunctions: [mcp: files]\n",
  );
  expect(await sh("agentc build", 1)).toContain("agentc mcp sync");
  expect(await sh("agentc mcp sync")).toContain("+ read_text_file");
  await sh("agentc mcp sync --check && agentc build");
  model.script("clerk", calls(call("files__read_text_file", { path: path.join(dir, "note.txt") })), {
    content: "Tea.",
  });
  expect(await sh("echo What? | agentc run clerk")).toContain("Buy sencha.");
}

async function shipping() {
  await sh("git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm Start");
  const steps = Array.from(read(".github/workflows/agentc.yml").matchAll(/- run: (.*)/g), ([, step]) => step);
  const clone = tempFolder();
  expect(await sh(`git clone -q . '${clone}' && cd '${clone}' && ${steps.join(" && ")}`)).toContain("3 cases passed");

  edit("agents/refunds.yaml", "request:string", "request:string, tone:string");
  expect(await sh("agentc breaking --against HEAD", 1)).toMatch(/breaks callers.*`tone`/);
}

async function help() {
  const commands = Array.from((await sh("agentc --help")).matchAll(/^ {2}(?!help)([a-z]+) /gm), ([, name]) => name);
  expect(commands).toHaveLength(15);
  for (const name of [...commands, "mcp sync"]) {
    expect(await sh(`agentc ${name} --help`)).toContain(`Usage: agentc ${name}`);
  }
}

test("from an empty folder and the tarball, through every command", { timeout: 600_000 }, async () => {
  for (const stage of [install, firstRun, ownAgent, served, handlers, pausesAndCrashes, mcp, shipping, help])
    await stage();
});
