// The time from an edit to all diagnostics among 1,000 agents, beside a cold `agentc build`, and the heap over many edits.
// The workspace is an editor's: it keeps the facts that completion and rename need.
import fs from "node:fs";
import path from "node:path";
import { coldBuildMs, heapMb, machine, median, scratchFolder, target } from "./measure.mjs";
import { FolderWorkspace } from "./node_modules/@agentc/core/dist/compiler/tools/project/folder-workspace.js";
import { agentcProject, agentYaml, handlers, typedYaml } from "./projects.mjs";

const [AGENTS, EDITS, HEAP_EDITS] = [1000, 21, 10_000];
const scratch = scratchFolder();

const sharedYaml = (n) =>
  `${agentYaml(n).replace("limit?:integer", `record?:Record${n % 100}`)}  - mcp: files\n  - function: common.find\nmodel: quick\n`;
const types = (field = "id") =>
  Array.from({ length: 100 }, (_, n) => `Record${n}: '${n === 7 ? field : "id"}, size:integer'\n`).join("");
const SHARED = {
  "agentc.yaml": "models:\n  quick: { provider: openai, model: m }\nmcpServers:\n  files: { command: files }\n",
  "mcp.lock.json": JSON.stringify({
    format: 1,
    servers: { files: { tools: [{ name: "read", inputSchema: { type: "object" } }] } },
  }),
  "agents/all.types.yaml": types(),
  "agents/common.module.yaml":
    "namespace: common\nfunctions:\n  - { name: find, description: F., signature: x -> y }\n",
};

/** Each project's files for one agent, and those that its agents share. */
const PROJECTS = {
  "types in YAML": { yaml: agentYaml },
  "shared types and tools": { yaml: sharedYaml, shared: SHARED },
  "types from handlers": { yaml: typedYaml, code: handlers },
  "handlers that import generated types": {
    yaml: typedYaml,
    code: (n) => `import type { Agent${n}Input } from "../generated/index.js";\n${handlers(n, `Agent${n}Input`)}`,
  },
};

/** Each gives the file that one edit changes, its text, and how many errors the project then has. */
function editsOf({ yaml, code, shared }) {
  const own = (n, before, after) => [`agents/agent${n}.yaml`, yaml(n).replace(before, after)];
  return {
    prompt: (n, edit) => [...own(n, "You are", `Edit ${edit}. You are`), 0],
    signature: (n, edit) => [...own(n, "answer:string", `answer${edit}:string`), 0],
    mistake: (n, edit) => [...own(n, "{{question}}", `{{questio${edit}}}`), 1],
    ...(code && { handler: (n, edit) => [`agents/agent${n}.ts`, code(n).replace("total:", `total${edit}:`), 0] }),
    ...(shared && { type: (_n, edit) => ["agents/all.types.yaml", types(`id${edit}`), 0] }),
  };
}

function written(name, { yaml, code, shared = {} }) {
  const project = agentcProject(path.join(scratch, name), AGENTS);
  const write = (file, text) => fs.writeFileSync(path.join(project.cwd, file), text);
  for (let n = 0; n < AGENTS; n++) {
    write(`agents/agent${n}.yaml`, yaml(n));
    if (code) write(`agents/agent${n}.ts`, code(n));
  }
  for (const [file, text] of Object.entries(shared)) write(file, text);
  return project;
}

async function editMs(workspace, [file, text, errors]) {
  const before = workspace.tree.read(file);
  const start = performance.now();
  workspace.update(file, text);
  const found = await workspace.check();
  const elapsed = performance.now() - start;
  if (found.length !== errors) throw new Error(`The edit of ${file} gave ${JSON.stringify(found)}.`);
  if (errors > 0) workspace.update(file, before);
  if (errors > 0) await workspace.check();
  return elapsed;
}

const results = {};
const ratios = [];
for (const [name, sources] of Object.entries(PROJECTS).filter(([name]) => name.includes(process.argv[2] ?? ""))) {
  const project = written(name, sources);
  const coldMs = coldBuildMs(project);
  const workspace = new FolderWorkspace(project.cwd, { recordFacts: true });
  await workspace.check();
  const edits = editsOf(sources);
  results[name] = { coldMs: Math.round(coldMs) };
  for (const [kind, change] of Object.entries(edits)) {
    const times = [];
    for (let edit = 0; edit < EDITS; edit++) times.push(await editMs(workspace, change(edit * 37, edit)));
    results[name][kind] = Number(median(times).toFixed(1));
    ratios.push([`${name}: an edit to a ${kind}, over a cold build`, median(times) / coldMs, 0.03]);
  }
  if (name !== "types in YAML") continue;
  // Every file has been edited by the first reading, so that both count the same number of unsaved texts.
  const [changes, heaps] = [Object.values(edits), []];
  for (let edit = 1; edit <= HEAP_EDITS + AGENTS; edit++) {
    const [file, text] = changes[edit % 2 === 0 && edit % 10 !== 0 ? 0 : edit % 10 === 0 ? 2 : 1](edit % AGENTS, edit);
    workspace.update(file, text);
    await workspace.check();
    if (edit === AGENTS || edit === HEAP_EDITS + AGENTS) heaps.push(heapMb());
  }
  console.log(`The heap holds ${heaps.map((mb) => mb.toFixed(1)).join(" MB before and ")} MB after 10,000 edits.`);
  ratios.push(["the heap after 10,000 edits, over that before", heaps[1] / heaps[0], 1.05]);
}

console.log(`${machine()}. Milliseconds: the median of 3 cold builds, and of ${EDITS} edits of each kind.`);
console.table(results);
for (const [name, ratio, most] of ratios) target(name, ratio, most);
