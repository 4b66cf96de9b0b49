// A cold build beside `baml-cli generate`: whole processes, in turn, with the output removed before each run.
import fs from "node:fs";
import path from "node:path";
import { machine, median, processMb, processMs, scratchFolder, target } from "./measure.mjs";
import { agentcProject, BAML_VERSION, bamlProject } from "./projects.mjs";

const RUNS = { 10: 21, 100: 21, 1000: 7, 10000: 3 };
const scratch = scratchFolder();

function cold(project, measure) {
  fs.rmSync(project.out, { recursive: true, force: true });
  const figure = measure(project);
  if (!fs.existsSync(path.join(project.out, "index.ts"))) throw new Error(`Nothing was built in ${project.out}.`);
  return figure;
}

const results = {};
for (const [count, runs] of Object.entries(RUNS)) {
  const projects = [agentcProject(path.join(scratch, `agentc-${count}`), count)];
  if (count <= 1000) projects.push(bamlProject(path.join(scratch, `baml-${count}`), count));
  const memory = projects.map((project) => cold(project, processMb));
  const rounds = Array.from({ length: runs }, () => projects.map((project) => cold(project, processMs)));
  const [ms, bamlMs] = projects.map((_, index) => Math.round(median(rounds.map((round) => round[index]))));
  const [mb, bamlMb] = memory.map(Math.round);
  results[count] = { ms, mb, ...(bamlMs && { bamlMs, bamlMb }) };
}

console.log(`${machine()}; BAML ${BAML_VERSION}. Median wall time and peak memory, by number of agents.`);
console.table(results);
target("time at 10 agents, over BAML's", results[10].ms / results[10].bamlMs, 1.5);
target("time at 100 agents, over BAML's", results[100].ms / results[100].bamlMs, 1.5);
target("time at 1,000 agents, over BAML's", results[1000].ms / results[1000].bamlMs, 0.8);
target("memory at 1,000 agents, over BAML's", results[1000].mb / results[1000].bamlMb, 1);
target("time at 10,000 agents, over that at 1,000", results[10000].ms / results[1000].ms, 11);
target("memory at 10,000 agents, over that at 1,000", results[10000].mb / results[1000].mb, 11);
