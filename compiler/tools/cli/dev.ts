import { startConsole } from "../console/server.js";
import { findRoot } from "../project/disk.js";
import { buildUntilStopped } from "../project/rebuild.js";
import { exitAfterOutput, type ProjectOptions } from "../terminal/report.js";
import { MAX_PORT, wholeNumber } from "./flags.js";

export interface DevOptions extends ProjectOptions {
  readonly port?: string | undefined;
}

/** Serves the console, and builds after every change, until it is interrupted. */
export async function dev(options: DevOptions): Promise<never> {
  const port = options.port === undefined ? undefined : wholeNumber("--port", options.port, 0, MAX_PORT);
  const root = findRoot(options.project);
  const server = await startConsole(root, port);
  process.stdout.write(`The console is at ${server.url}\nWatching for changes. Ctrl-C stops.\n`);
  try {
    await buildUntilStopped(root, "human", (build) => build && server.accept(build));
  } finally {
    await server.close();
  }
  return exitAfterOutput(0);
}
