import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { scratchFolder } from "./measure.mjs";

const checkout = fileURLToPath(new URL("../..", import.meta.url));

/** Builds some agents with the built command line, and imports their generated code. `{ file, content }` is another file. */
export async function compiled(...agents) {
  const cwd = scratchFolder();
  fs.mkdirSync(path.join(cwd, "agents"));
  fs.mkdirSync(path.join(cwd, "node_modules/@agentc"), { recursive: true });
  fs.symlinkSync(checkout, path.join(cwd, "node_modules/@agentc/core"), "junction");
  for (const agent of agents) {
    const { file = `agents/${agent.name}.yaml`, content = agent } = agent;
    fs.writeFileSync(path.join(cwd, file), JSON.stringify(content));
  }
  const { bin } = JSON.parse(fs.readFileSync(path.join(checkout, "package.json"), "utf8"));
  execFileSync(process.execPath, [path.join(checkout, bin.agentc), "build"], {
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
