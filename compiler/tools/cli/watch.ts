import fs from "node:fs";
import { findRoot } from "../project/disk.js";
import { Rebuilder, Watcher } from "../project/watcher.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";

/** Builds, and builds again after every change, until it is interrupted. */
export async function watch({ project, format = "human" }: ProjectOptions): Promise<ExitCode> {
  const root = findRoot(project);
  const builder = new Rebuilder(root, format);
  let watcher = new Watcher(root);
  let isStopped = false;
  // With a listener, a signal waits for the build in progress, so the output is left complete.
  const stop = (): void => {
    isStopped = true;
    watcher.close();
  };
  process.once("SIGINT", stop).once("SIGTERM", stop);
  for (; !isStopped; watcher = new Watcher(root)) {
    if (!fs.existsSync(root)) throw new Error(`The project's folder ${root} is gone.`);
    await builder.build(watcher).catch((error: unknown) => process.stderr.write(`error: ${error}\n`));
    if (format === "human") process.stdout.write("Watching for changes. Ctrl-C stops.\n");
    await watcher.changed();
  }
  return 0;
}
