import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../support/project.js";
import { filesIn } from "./support.js";

const page = readFileSync(path.join(checkout, "docs/architecture.md"), "utf8");

const sources = new Map(
  ["compiler", "runtime"].flatMap((top) =>
    Object.entries(filesIn(path.join(checkout, top))).map(([file, text]) => [`${top}/${file}`, text]),
  ),
);

/** Every import of the source, those of types and lazy ones included, with relative ones resolved. */
const edges = [...sources].flatMap(([from, text]) =>
  Array.from(
    text.matchAll(/^(?:import|export)\b[^";]*\bfrom "([^"]+)";$|(?:await|=>) import\("([^"]+)"\)/gm),
    ([statement, eager, lazy]) => {
      const specifier = eager ?? lazy;
      const to = specifier.startsWith(".") ? path.posix.join(from, "..", specifier).replace(/\.js$/, ".ts") : specifier;
      return { from, to, isLazy: lazy !== undefined, isLoaded: eager !== undefined && !/^\w+ type /.test(statement) };
    },
  ),
);

const folderOf = (file) => /^(?:compiler|runtime)\/[^/]+(?=\/)/.exec(file)?.[0];

/** Each folder with those that the page lets it import. */
const layers = [...page.matchAll(/^\| `(compiler|runtime)\/` \|.*\n.*\n((?:\|.*\n)+)/gm)].flatMap(([, top, rows]) =>
  rows
    .trim()
    .split("\n")
    .map((row) => {
      const [own, , allowed] = row
        .split("|")
        .slice(1)
        .map((cell) => [...cell.matchAll(/`([\w-]+)`/g)].map(([, name]) => `${top}/${name}`));
      return { folder: own[0], allowed };
    }),
);

test("the page lists every folder, and names only files that exist", () => {
  expect(new Set(layers.map(({ folder }) => folder))).toEqual(
    new Set([...sources.keys()].map(folderOf).filter(Boolean)),
  );
  const named = [...page.matchAll(/`([\w-]+\/[\w/.-]+\.ts)`/g)].map(([, file]) => file);
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter((file) => !sources.has(`runtime/${file}`) && !existsSync(path.join(checkout, file)))).toEqual([]);
});

test.each(layers)("$folder imports only what the page allows", ({ folder, allowed }) => {
  const [top] = folder.split("/");
  const imported = edges.filter(({ from }) => folderOf(from) === folder).map(({ to }) => folderOf(to));
  const others = imported.filter((other) => other?.startsWith(top) && other !== folder && !allowed.includes(other));
  expect(others).toEqual([]);
});

function forbid(from, to, which = () => true) {
  const own = edges.filter((edge) => from.test(edge.from));
  expect(own.length).toBeGreaterThan(0);
  expect(own.filter((edge) => to.test(edge.to) && which(edge))).toEqual([]);
}

const RUNTIME_PROPER = /^runtime\/(?!contract\/|schema\/|support\/|features\/[\w-]+\/view\.ts)/;

/** By the first words of each rule on the page. */
const RULES = {
  "The runtime never"() {
    forbid(/^runtime\//, /^compiler\/|^(yaml|ajv|commander|@ts-morph|esbuild)\b/);
  },
  "Outside `tools`"() {
    forbid(/^compiler\/(?!tools\/)/, /^node:(?!path$)|^compiler\/tools\//);
    forbid(/^compiler\/(?!tools\/)/, RUNTIME_PROPER);
  },
  "The emitter"() {
    forbid(/^compiler\/emit\//, /^compiler\/syntax\/(?!schemas)|^yaml$/);
  },
  "`run` and `test`"() {
    const commands = /^compiler\/tools\/(cli\/(run|test)|project\/execution|terminal|test-runner)/;
    forbid(commands, RUNTIME_PROPER, ({ isLoaded }) => isLoaded);
    const doors = edges.filter(({ from, to, isLazy }) => commands.test(from) && RUNTIME_PROPER.test(to) && isLazy);
    expect(new Set(doors.map(({ from }) => from))).toEqual(new Set(["compiler/tools/project/execution/runtime.ts"]));
  },
  "The reducer"() {
    forbid(/^runtime\/core\//, /^(?!runtime\/)|^runtime\/contract\/model-view/);
    const foreign =
      /AgentDefinition|\bDate\b|Math\.random|\bcrypto\b|setTimeout|\bjob\b|\$ref|Gemini|readInput|companion|askClarification/;
    const core = [...sources].filter(([file]) => file.startsWith("runtime/core/"));
    expect(core.filter(([, text]) => foreign.test(text)).map(([file]) => file)).toEqual([]);
  },
  "A feature's view"() {
    forbid(/^runtime\/features\/[\w-]+\/view\.ts/, /^(?!runtime\/(contract|support)\/)/);
  },
  "Only generated code"() {
    forbid(/^runtime\/(?!codegen(-split)?\.ts|features\/[\w-]+\/)/, /^runtime\/features\/(?!registry\.ts|tracing\/)/);
  },
  "The main entry"() {
    const loaded = new Set(["runtime/index.ts", "runtime/codegen.ts"]);
    for (const file of loaded) for (const edge of edges) if (edge.from === file && edge.isLoaded) loaded.add(edge.to);
    expect(loaded).toContain("runtime/core/reduce.ts");
    expect(
      [...loaded].filter((file) => /^node:|^runtime\/(engines|tool-sources|stores\/(sqlite|postgres))/.test(file)),
    ).toEqual([]);
  },
  "Temporal's workflow"() {
    forbid(
      /^runtime\/engines\/temporal\/(workflow|names)\.ts/,
      /^(?!@temporalio\/workflow|.*\/(jobs\/job|temporal\/names)\.ts)/,
    );
    expect(edges.filter(({ from }) => from === "runtime/engines/jobs/job.ts")).toEqual([]);
  },
};

const stated = /^## Folders\n(.*?)^## /ms.exec(page)[1].match(/(?<=^- ).*/gm);

test.each(stated)("%s", (rule) => {
  const [, check] = Object.entries(RULES).find(([start]) => rule.startsWith(start));
  check();
});
