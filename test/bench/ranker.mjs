// Measures compiled agents' `rankModules`, and the schemas in their opening messages, on MetaTool's ToolE data
// (https://github.com/HowieHwong/MetaTool).
// Needs a built package. The folder holds tools.json ({ name: description }) and queries.jsonl ({ query, tool }).
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compiledBy } from "./compiled.mjs";
import { CHECKOUT } from "./installed.mjs";

const TARGET_SHARE = 0.56;
const TARGET_RIGHT = 0.8;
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

/** Each module's function says nothing of its own, so that the data's name and description alone count. */
const moduleOf = ([tool, description], signature = "request -> reply") => ({
  namespace: namespaceOf(tool),
  description,
  functions: [{ name: "run", description: "Runs it.", signature }],
});

const VERBS = "list get create update delete search export archive approve".split(" ");
const RECORDS = (
  "invoice customer order ticket shipment contract employee product payment report project task meeting document " +
  "account lead campaign device license budget"
).split(" ");
const DIVISIONS = "retail wholesale europe asia legal finance factory clinic school fleet".split(" ");
const recordFunctions = (record) =>
  VERBS.map((verb) => ({ name: verb, description: `${verb} one ${record}`, signature: "id -> reply" }));
const recordModules = DIVISIONS.flatMap((division) =>
  RECORDS.map((record) => ({
    namespace: `${division}_${record}`,
    functions: recordFunctions(`${record} record of the ${division} division`),
  })),
);
/** Modules that share almost all their words, which makes every other word look rarer than it is. */
const numberedModules = Array.from({ length: 180 }, (_, area) => ({
  namespace: `area${area}`,
  description: `Reads and changes the records that belong to business area ${area}.`,
  functions: Array.from({ length: 10 }, (_, action) => ({
    name: `action${action}`,
    description: `Performs action ${action} on one record of area ${area} and reports what happened.`,
    signature: "id -> reply",
  })),
}));
const wideSignature = (count) =>
  `${Array.from({ length: count }, (_, index) => `option${index}?:string "What this option changes"`).join(", ")} -> reply`;

/** The same tools in catalogues of other sizes and shapes. The first is the plain one. */
const CATALOGUES = {
  "199 modules of one function": tools.map((tool) => moduleOf(tool)),
  "Every fourth of those": tools.filter((_, index) => index % 4 === 1).map((tool) => moduleOf(tool)),
  "With schemas of which two fit": tools.map((tool) => moduleOf(tool, wideSignature(10))),
  "With schemas of which one fits": tools.map((tool) => moduleOf(tool, wideSignature(20))),
  "Among 1,800 numbered functions in 180 modules": [...tools.map((tool) => moduleOf(tool)), ...numberedModules],
  "Among 1,800 record functions in 200 modules": [...tools.map((tool) => moduleOf(tool)), ...recordModules],
  "Each beside nine others in its module": tools.map(([tool, description]) => ({
    namespace: namespaceOf(tool),
    functions: [...recordFunctions("stored item"), { name: "run", description, signature: "request -> reply" }],
  })),
};

const generated = await compiledBy(
  CHECKOUT,
  ...Object.values(CATALOGUES).map((functions, index) => ({
    name: `catalogue${index}`,
    signature: "question -> answer",
    functionDiscovery: true,
    functions,
  })),
);

/** The last part of the latest opening message. */
let lastNote = "";
const main = {
  specificationVersion: "v3",
  provider: "instant",
  modelId: "instant",
  supportedUrls: {},
  async doGenerate({ prompt }) {
    lastNote = prompt.at(-1).content.at(-1).text;
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
    return { content: [{ type: "text", text: "done" }], finishReason: { unified: "stop" }, usage, warnings: [] };
  },
};

const agents = Object.values(CATALOGUES).map((modules, index) => {
  const handlers = modules.map(({ namespace, functions }) => [
    namespace,
    Object.fromEntries(functions.map(({ name }) => [name, () => ({ reply: "" })])),
  ]);
  return generated[`createCatalogue${index}`]({ models: { main }, functions: Object.fromEntries(handlers) });
});

const [catalogue] = agents;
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

console.log(`\nSchemas in the opening message: sure, and then right (target ${TARGET_RIGHT}), for tuning | held out`);
const rightShares = [];
for (const [index, [label, modules]] of Object.entries(CATALOGUES).entries()) {
  const namespaces = new Set(modules.map(({ namespace }) => namespace));
  const halves = [[], []];
  for (const [number, { query, tool }] of requests.entries()) {
    if (!namespaces.has(namespaceOf(tool))) continue;
    await agents[index].forward({ question: query });
    const isSure = lastNote.startsWith("These functions may fit");
    halves[number % 2].push({ isSure, isRight: lastNote.includes(`\n${namespaceOf(tool)}.run: `) });
  }
  const cells = halves.map((half) => {
    const right = half.filter(({ isSure }) => isSure).map(({ isRight }) => isRight);
    rightShares.push(shareOf(right));
    return `${right.length} of ${half.length} (${(right.length / half.length).toFixed(3)}), ${shareOf(right).toFixed(3)}`;
  });
  console.log(`${label}: ${cells.join(" | ")}`);
}
// The time is only reported, since CI runs this on machines of any speed.
process.exitCode = shareOf(hits) >= TARGET_SHARE && rightShares.every((share) => share >= TARGET_RIGHT) ? 0 : 1;
