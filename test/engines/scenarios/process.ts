import { fork } from "node:child_process";
import { once } from "node:events";
import type { RootName } from "./bindings.js";
import { bundle, type Release } from "./bundle.js";
import { remoteClient } from "./remote.js";

/** A Node process that can be ended and started again. Its entry is in `../workers`, and calls `ready`. */
export function nodeProcess<Settings extends object>(entry: string, settings: Settings) {
  const bundles = new Map<Release, string>();
  let child: ReturnType<typeof fork> | undefined;
  let url = "";

  async function end(signal: NodeJS.Signals) {
    if (child?.kill(signal)) await once(child, "exit");
  }

  return {
    async start(release: Release, changes: Partial<Settings> = {}) {
      const file = bundles.get(release) ?? (await bundle(new URL(`../workers/${entry}`, import.meta.url), release));
      bundles.set(release, file);
      const env = { ...process.env, SETTINGS: JSON.stringify({ ...settings, release, ...changes }) };
      const started = fork(file, { env, execArgv: [] });
      child = started;
      url = await new Promise((resolve, reject) => {
        started.once("message", resolve);
        started.once("exit", (code) => reject(new Error(`${entry} ended with code ${code} before it was ready.`)));
      });
    },
    signal: (signal: NodeJS.Signals) => void child?.kill(signal),
    async startRival() {
      const rival = nodeProcess(entry, { ...settings, executorID: "rival" });
      await rival.start("first");
      return rival;
    },
    kill: () => end("SIGKILL"),
    stop: () => end("SIGTERM"),
    close: () => end("SIGKILL"),
    client: (agent: RootName) => remoteClient(() => url, agent),
  };
}
