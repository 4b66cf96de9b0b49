import { findRoot } from "../project/disk.js";
import { buildUntilStopped } from "../project/rebuild.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";

/** Builds, and builds again after every change, until it is interrupted. */
export async function watch({ project, format = "human" }: ProjectOptions): Promise<ExitCode> {
  await buildUntilStopped(findRoot(project), format, () => {
    if (format === "human") process.stdout.write("Watching for changes. Ctrl-C stops.\n");
  });
  return 0;
}
