import { NO_BUILD_CACHE } from "../../model/build-cache.js";
import { diskTree, findRoot } from "../project/disk.js";
import { compileFolder, optimisingIfLarge } from "../project/load.js";
import { verifyOutput, writeOutput } from "../project/output.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";

export interface BuildOptions extends ProjectOptions {
  readonly check?: boolean;
}

export async function build(options: BuildOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const tree = diskTree(root);
  // `--check` vouches for the output, so it takes nothing from an earlier run.
  const buildCache = options.check ? NO_BUILD_CACHE : undefined;
  const result = await optimisingIfLarge(tree, (sources) => compileFolder(root, { tree: sources, buildCache }));
  return (options.check ? verifyOutput : writeOutput)(root, tree, result, options.format);
}
