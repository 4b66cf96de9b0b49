// One edit among 1,000 agents under `build --watch`, from the save to the report, beside a whole `baml-cli generate`.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { setTimeout } from "node:timers/promises";
import { machine, median, processMs, scratchFolder, target } from "./measure.mjs";
import { agentcProject, agentYaml, BAML_VERSION, bamlProject } from "./projects.mjs";

const [AGENTS, EDITS] = [1000, 9];
const scratch = scratchFolder();
const project = agentcProject(path.join(scratch, "agentc"), AGENTS);
const baml = bamlProject(path.join(scratch, "baml"), AGENTS);

const watcher = spawn(process.execPath, [...project.args, "--watch"], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => watcher.kill());
const lines = readline.createInterface({ input: watcher.stdout })[Symbol.asyncIterator]();

async function printed(start) {
  for (let line = await lines.next(); !line.done; line = await lines.next()) if (line.value.startsWith(start)) return;
  throw new Error("The watcher has ended.");
}

async function editMs(edit) {
  const n = edit * 100;
  const prompt = `This is edit ${edit}.`;
  const start = performance.now();
  fs.writeFileSync(
    path.join(project.cwd, `agents/agent${n}.yaml`),
    agentYaml(n).replace("You are", `${prompt} You are`),
  );
  await printed("Built");
  const elapsed = performance.now() - start;
  if (!fs.readFileSync(path.join(project.out, `agents/agent${n}.ts`), "utf8").includes(prompt)) {
    throw new Error(`Edit ${edit} is not in the output.`);
  }
  await printed("Watching");
  return elapsed;
}

await printed("Watching");
const rounds = [];
for (let edit = 0; edit < EDITS; edit++) {
  fs.rmSync(baml.out, { recursive: true, force: true });
  const bamlMs = processMs(baml);
  await setTimeout(100);
  rounds.push({ ms: await editMs(edit), bamlMs });
}
watcher.kill();

const [ms, bamlMs] = ["ms", "bamlMs"].map((key) => Math.round(median(rounds.map((round) => round[key]))));
console.log(`${machine()}; BAML ${BAML_VERSION}. Median wall time of ${EDITS} edits and of as many full BAML builds.`);
console.table({ [AGENTS]: { ms, firstEditMs: Math.round(rounds[0].ms), bamlMs } });
target("one edit among 1,000 agents, over BAML's full build", ms / bamlMs, 0.25);
