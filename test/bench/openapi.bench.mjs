// What five operations of a large OpenAPI document add to a small build. `npm run bench -- openapi FILE ID…` takes a real one.
import fs from "node:fs";
import path from "node:path";
import { stringify } from "yaml";
import { machine, median, processMs, scratchFolder, target } from "./measure.mjs";
import { agentcProject } from "./projects.mjs";

const RUNS = 21;
const scratch = scratchFolder();

/** Resources that each have a type of 20 fields, which refers to the next, and two operations. */
function madeUpDocument(count) {
  const [paths, schemas] = [{}, {}];
  for (let n = 0; n < count; n++) {
    const fields = Array.from({ length: 20 }, (_, field) => [
      `field${field}`,
      { type: "string", maxLength: 200, description: `Field ${field} of a record of kind ${n}.` },
    ]);
    const related = n % 5 < 4 && { related: { $ref: `#/components/schemas/Record${n + 1}` } };
    schemas[`Record${n}`] = { type: "object", properties: { ...Object.fromEntries(fields), ...related } };
    const content = () => ({ "application/json": { schema: { $ref: `#/components/schemas/Record${n}` } } });
    paths[`/records${n}/{id}`] = {
      parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }],
      get: { operationId: `get${n}`, responses: { 200: { description: "The record.", content: content() } } },
      put: {
        operationId: `put${n}`,
        requestBody: { content: content() },
        responses: { 204: { description: "Done." } },
      },
    };
  }
  return { openapi: "3.1.0", info: { title: "Records", version: "1" }, paths, components: { schemas } };
}

function withApi(spec, text, only) {
  const project = agentcProject(path.join(scratch, spec), 10);
  const write = (file, content) => fs.writeFileSync(path.join(project.cwd, file), content);
  write(spec, text);
  write("agentc.yaml", stringify({ apis: { records: { spec, baseURL: "http://127.0.0.1:1" } } }));
  write("agents/clerk.yaml", stringify({ name: "clerk", signature: "a -> b", functions: [{ api: "records", only }] }));
  return { ...project, name: `${spec}, ${(text.length / 1e6).toFixed(1)} MB` };
}

const [file, ...ids] = process.argv.slice(2);
const five = ["get0", "put0", "get7", "put13", "put29"];
const projects = [
  { ...agentcProject(path.join(scratch, "plain"), 10), name: "no API" },
  ...(file
    ? [withApi(path.basename(file), fs.readFileSync(file), ids)]
    : [
        withApi("spec.json", JSON.stringify(madeUpDocument(240), null, 2), five),
        withApi("spec.yaml", stringify(madeUpDocument(320)), five),
      ]),
];

function build(project) {
  fs.rmSync(project.out, { recursive: true, force: true });
  return processMs(project);
}

const first = projects.map(build);
const rounds = Array.from({ length: RUNS }, () => projects.map(build));
const later = projects.map((_, index) => median(rounds.map((round) => round[index])));
console.log(`${machine()}. Wall time of a build of 10 agents: the first, and the median of ${RUNS} more.`);
console.table(projects.map(({ name }, n) => ({ name, firstMs: Math.round(first[n]), laterMs: Math.round(later[n]) })));
for (const [n, { name }] of projects.entries())
  if (n > 0) target(`time added by ${name}`, later[n] / later[0] - 1, 0.5);
