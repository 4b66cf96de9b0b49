// The package that the benchmarks measure. run.mjs packs the checkout and installs it here, beside the peers.
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const PACKAGE = path.join(CHECKOUT, "test/bench/node_modules/@agentc/core");

const { bin } = JSON.parse(fs.readFileSync(path.join(CHECKOUT, "package.json"), "utf8"));
export const binOf = (core) => path.join(core, bin.agentc);
export const BIN = binOf(PACKAGE);

/** Makes a folder importable as a package in a project. */
export function link(cwd, name = "@agentc/core", folder = PACKAGE) {
  const place = path.join(cwd, "node_modules", name);
  fs.mkdirSync(path.dirname(place), { recursive: true });
  fs.rmSync(place, { force: true });
  fs.symlinkSync(folder, place, "junction");
}
