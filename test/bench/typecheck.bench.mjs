// How the time that tsc takes over generated code grows with the number of agents.
import fs from "node:fs";
import path from "node:path";
import { CHECKOUT, link } from "./installed.mjs";
import { machine, median, processMs, scratchFolder, target } from "./measure.mjs";
import { agentcProject } from "./projects.mjs";

const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: [] };
const scratch = scratchFolder();

const results = {};
for (const count of [250, 1000]) {
  const project = agentcProject(path.join(scratch, String(count)), count);
  const { cwd } = project;
  processMs(project);
  link(cwd);
  fs.writeFileSync(path.join(cwd, "package.json"), '{ "type": "module" }');
  fs.writeFileSync(path.join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, include: ["generated"] }));
  const args = [path.join(CHECKOUT, "node_modules/typescript/bin/tsc"), "-p", "."];
  results[count] = { ms: Math.round(median([1, 2, 3].map(() => processMs({ args, cwd })))) };
}

console.log(`${machine()}. Median wall time of tsc, by number of agents.`);
console.table(results);
target("time for each agent at 1,000 agents, over that at 250", results[1000].ms / results[250].ms / 4, 1.1);
