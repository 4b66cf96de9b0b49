// The language server among 1,000 agents, over stdio, beside a cold `agentc build`. Each request follows an edit.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";
import { coldBuildMs, machine, median, scratchFolder, target } from "./measure.mjs";
import { agentcProject, agentYaml } from "./projects.mjs";

const [AGENTS, ROUNDS] = [1000, 21];

/** The same agents, each with one more function, whose types come from its handler. */
function withHandlers(project) {
  const handler = "/** Counts. */\nexport function count(args: { query: string }): { words: number } { throw args; }\n";
  fs.writeFileSync(path.join(project.cwd, "agents/count.ts"), handler);
  const yaml = (n) => `${agentYaml(n)}  - name: count\n    handler: ./count.ts#count\n`;
  for (let n = 0; n < AGENTS; n++) fs.writeFileSync(path.join(project.cwd, `agents/agent${n}.yaml`), yaml(n));
  return { ...project, yaml };
}

/** What to type at the end of the file, and a name that must be offered. */
const COMPLETIONS = {
  "a key": ["", "maxTurns"],
  "an agent": ["  - agent: ", "agent999"],
  "a type": ["context: 'tenant:", "integer"],
  "a field": ["    inputs: { query: ", "question"],
};

async function measure({ cwd, args, out, yaml = agentYaml }) {
  fs.writeFileSync(path.join(cwd, "agentc.yaml"), "");
  const coldMs = coldBuildMs({ cwd, args, out });
  const server = spawn(process.execPath, [args[0], "lsp", "--stdio"], { stdio: ["pipe", "pipe", "inherit"] });
  process.on("exit", () => server.kill());
  const connection = createMessageConnection(
    new StreamMessageReader(server.stdout),
    new StreamMessageWriter(server.stdin),
  );
  let published;
  connection.onNotification("textDocument/publishDiagnostics", () => published());
  connection.listen();
  const timed = async (work) => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  };
  const uri = pathToFileURL(path.join(cwd, "agents/agent500.yaml")).href;
  const checked = (method, params) =>
    new Promise((resolve) => {
      published = resolve;
      connection.sendNotification(`textDocument/${method}`, params);
    });
  const openMs = await timed(async () => {
    await connection.sendRequest("initialize", { processId: process.pid, rootUri: null, capabilities: {} });
    await checked("didOpen", { textDocument: { uri, languageId: "yaml", version: 0, text: yaml(500) } });
  });
  let version = 0;
  const edit = (typed) => {
    const text = `# Edit ${++version}\n${yaml(500)}${typed}`;
    const position = { line: text.split("\n").length - 1, character: typed.length };
    return { position, shown: checked("didChange", { textDocument: { uri, version }, contentChanges: [{ text }] }) };
  };
  const rounds = async (work) => {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) times.push(await work());
    return median(times);
  };
  const ms = { "cold build": coldMs, "first diagnostics": openMs };
  ms["an edit's diagnostics"] = await rounds(() => timed(() => edit("").shown));
  for (const [name, [typed, wanted]] of Object.entries(COMPLETIONS)) {
    ms[`completing ${name}`] = await rounds(async () => {
      const start = performance.now();
      const { position, shown } = edit(typed);
      const items = await connection.sendRequest("textDocument/completion", { textDocument: { uri }, position });
      const elapsed = performance.now() - start;
      if (!items.some(({ label }) => label === wanted)) throw new Error(`${wanted} is not offered as ${name}.`);
      await shown;
      return elapsed;
    });
  }
  await edit("").shown;
  const name = { textDocument: { uri }, position: { line: 1, character: 8 } };
  ms["renaming an agent"] = await timed(() =>
    connection.sendRequest("textDocument/rename", { ...name, newName: "other" }),
  );
  connection.dispose();
  server.kill();
  return ms;
}

const scratch = scratchFolder();
const results = {
  signatures: await measure(agentcProject(path.join(scratch, "signatures"), AGENTS)),
  handlers: await measure(withHandlers(agentcProject(path.join(scratch, "handlers"), AGENTS))),
};
console.log(`${machine()}. Median wall time of ${ROUNDS} rounds in ms, by where the functions' types come from.`);
const row = (key) => Object.fromEntries(Object.entries(results).map(([kind, ms]) => [kind, Math.round(ms[key])]));
console.table(Object.fromEntries(Object.keys(results.signatures).map((key) => [key, row(key)])));
for (const [kind, ms] of Object.entries(results)) {
  const slowest = Math.max(...Object.keys(COMPLETIONS).map((name) => ms[`completing ${name}`]));
  target(`the slowest completion, over a cold build, with types from ${kind}`, slowest / ms["cold build"], 0.03);
}
