import { NO_BUILD_CACHE } from "../../model/build-cache.js";
import { diskTree, findRoot } from "../project/disk.js";
import { compileChanges } from "../project/incremental/compile-changes.js";
import { compileFolder } from "../project/load.js";
import { verifyOutput, writeOutput } from "../project/output.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";

export interface BuildOptions extends ProjectOptions {
  readonly check?: boolean;
}

export async function build(options: BuildOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const tree = diskTree(root);
  // `--check` vouches for the output, so it takes nothing from an earlier run.
  if (options.check)
    return verifyOutput(root, tree, await compileFolder(root, { tree, buildCache: NO_BUILD_CACHE }), options.format);
  return writeOutput(root, tree, await compileChanges(root, tree), options.format);
}
