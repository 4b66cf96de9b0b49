import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { binOf, link, PACKAGE } from "./installed.mjs";
import { scratchFolder } from "./measure.mjs";

/** Builds some agents with the installed command, and imports their generated code. `{ file, content }` is another file. */
export const compiled = (...agents) => compiledBy(PACKAGE, ...agents);

/** `compiled` with the package in the folder `core`. */
export async function compiledBy(core, ...agents) {
  const cwd = scratchFolder();
  fs.mkdirSync(path.join(cwd, "agents"));
  link(cwd, "@agentc/core", core);
  for (const agent of agents) {
    const { file = `agents/${agent.name}.yaml`, content = agent } = agent;
    fs.writeFileSync(path.join(cwd, file), JSON.stringify(content));
  }
  execFileSync(process.execPath, [binOf(core), "build"], {
    cwd,
    stdio: ["ignore", "ignore", "inherit"],
  });
  const outfile = path.join(cwd, "agents.mjs");
  buildSync({
    entryPoints: [path.join(cwd, "generated/index.ts")],
    outfile,
    bundle: true,
    format: "esm",
    packages: "external",
  });
  return import(pathToFileURL(outfile).href);
}
