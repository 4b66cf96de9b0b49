import path from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../support/project.js";
import { filesIn } from "./support.js";

/** Every import of the source, those of types and lazy ones included, with relative ones resolved. */
const edges = ["compiler", "runtime"].flatMap((top) =>
  Object.entries(filesIn(path.join(checkout, top))).flatMap(([file, text]) =>
    Array.from(
      text.matchAll(/^(?:import|export|\})[^"\n]*from "([^"]+)";$|await import\("([^"]+)"\)/gm),
      ([statement, eager, lazy]) => {
        const from = `${top}/${file}`;
        const specifier = eager ?? lazy ?? "";
        const to = specifier.startsWith(".")
          ? path.posix.join(from, "..", specifier).replace(/\.js$/, ".ts")
          : specifier;
        return { from, to, isLazy: lazy !== undefined, isLoaded: eager !== undefined && !/^\w+ type /.test(statement) };
      },
    ),
  ),
);

/** All of the compiler but the command line. */
const PURE = /^compiler\/(?!tools\/)/;

const RULES: [rule: string, from: RegExp, forbidden: RegExp][] = [
  ["the runtime never imports the compiler", /^runtime\//, /^compiler\/|^(yaml|ajv|commander|ts-morph|esbuild)\b/],
  ["the compiler imports only the contract from the runtime", PURE, /^runtime\/(?!contract|schema|support)/],
  ["only the command line does I/O", PURE, /^node:(?!path$)|^compiler\/tools\//],
  [
    "the emitter sees only the IR and the schemas",
    /^compiler\/emit\/(?!output-plan)/,
    /^compiler\/(syntax(?!\/schemas)|analysis|diagnostics)\/|^yaml$/,
  ],
  ["syntax knows nothing of analysis", /^compiler\/(syntax|diagnostics)\//, /^compiler\/(analysis|emit)\//],
  ["the contract stands alone", /^runtime\/contract\//, /^(?!runtime\/(contract|support)\/)/],
];

test.each(RULES)("%s", (_, from, forbidden) => {
  const own = edges.filter((edge) => from.test(edge.from));
  expect(own.length).toBeGreaterThan(0);
  expect(own.filter(({ to }) => forbidden.test(to))).toEqual([]);
});

test("run and test load the runtime lazily, and only through one file", () => {
  const own = edges.filter(
    ({ from, to }) =>
      /^compiler\/tools\/(cli\/(run|test)|project\/execution|terminal|test-runner)/.test(from) &&
      /^runtime\/(?!contract|schema|support)/.test(to),
  );
  expect(own.filter(({ isLoaded }) => isLoaded)).toEqual([]);
  expect(new Set(own.filter(({ isLazy }) => isLazy).map(({ from }) => from))).toEqual(
    new Set(["compiler/tools/project/execution/runtime.ts"]),
  );
});

test("the main entry loads no Node built-in, store driver or engine", () => {
  const loaded = new Set(["runtime/index.ts"]);
  for (const file of loaded) for (const edge of edges) if (edge.from === file && edge.isLoaded) loaded.add(edge.to);
  expect(loaded).toContain("runtime/agent/create-agent.ts");
  expect([...loaded].filter((file) => /^node:|^runtime\/(engines|tool-sources)\/|^(libsql|pg)\b/.test(file))).toEqual(
    [],
  );
});
