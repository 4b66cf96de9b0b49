// Measures `rankModules` of a compiled agent on MetaTool's ToolE data (https://github.com/HowieHwong/MetaTool).
// Needs a built package. The folder holds tools.json ({ name: description }) and queries.jsonl ({ query, tool }).
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compiled } from "./compiled.mjs";

const TARGET_SHARE = 0.56;
const TARGET_MS = 1;

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error("Usage: node test/bench/ranker.mjs <data folder>");
  process.exit(2);
}

const read = (...path) => readFileSync(join(...path), "utf8");
const tools = Object.entries(JSON.parse(read(folder, "tools.json")));
const requests = read(folder, "queries.jsonl")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const namespaceOf = (tool) => tool.replace(/\W/g, "_");

async function compileCatalogue() {
  // Each module's one function says nothing of its own, so that the data's name and description alone count.
  const functions = tools.map(([tool, description]) => ({
    namespace: namespaceOf(tool),
    description,
    functions: [{ name: "run", description: "Runs it.", signature: "request -> reply" }],
  }));
  const agent = { name: "catalogue", signature: "question -> answer", functionDiscovery: true, functions };
  const { createCatalogue } = await compiled(agent);
  const handlers = functions.map(({ namespace }) => [namespace, { run: ({ request }) => ({ reply: request }) }]);
  return createCatalogue({ functions: Object.fromEntries(handlers) });
}

const catalogue = await compileCatalogue();
const start = performance.now();
const hits = requests.map(({ query, tool }) =>
  catalogue
    .rankModules(query)
    .slice(0, 3)
    .some(({ namespace }) => namespace === namespaceOf(tool)),
);
const milliseconds = (performance.now() - start) / requests.length;

const shareOf = (outcomes) => outcomes.filter(Boolean).length / outcomes.length;
// The ranker's constants were chosen on the first, third, fifth... request.
const heldOut = hits.filter((_, index) => index % 2 === 1);
console.log(`${tools.length} modules, ${requests.length} requests`);
console.log(`In the first three: ${shareOf(hits).toFixed(3)} (target ${TARGET_SHARE})`);
console.log(`On the held-out half: ${shareOf(heldOut).toFixed(3)}`);
console.log(`A request, indexing included: ${milliseconds.toFixed(3)} ms (target ${TARGET_MS} ms)`);
// The time is only reported, since CI runs this on machines of any speed.
process.exitCode = shareOf(hits) >= TARGET_SHARE ? 0 : 1;
