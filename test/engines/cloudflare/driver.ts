import { readFile } from "node:fs/promises";
import { bundle, type Release } from "../scenarios/bundle.js";
import { remoteClient } from "../scenarios/remote.js";
import { FOR_WORKERD, Workerd, type WranglerConfig } from "./workerd.js";

export type CloudflareDriver = Awaited<ReturnType<typeof openWorker>>;

/** With `workflows`, the calls run as its steps. */
export async function openWorker(journalUrl: string, workflows?: WranglerConfig["workflows"]) {
  const workerd = new Workerd();
  const scripts = new Map<Release, string>();
  const config = {
    compatibility_date: "2026-04-01",
    vars: { JOURNAL_URL: journalUrl },
    durable_objects: { bindings: [{ name: "SESSIONS", class_name: "Sessions" }] },
    migrations: [{ new_sqlite_classes: ["Sessions"] }],
    workflows,
  };
  return {
    workerd,
    async start(release: Release) {
      const entry = new URL("scenario-worker.ts", import.meta.url);
      const script = scripts.get(release) ?? (await readFile(await bundle(entry, release, FOR_WORKERD), "utf8"));
      scripts.set(release, script);
      await workerd.start(script, config);
    },
    signal: (signal: NodeJS.Signals) => workerd.signal(signal),
    kill: () => workerd.kill(),
    close: () => workerd.kill(),
    client: (agent: string) => remoteClient(() => workerd.url, agent),
    /** Runs one of the Worker's `probes`. */
    async probe(name: string, ...args: unknown[]) {
      const response = await fetch(new URL(name, workerd.url), { method: "POST", body: JSON.stringify(args) });
      const { value, error } = await response.json();
      if (error) throw Object.assign(new Error(error.message), error);
      return value;
    },
  };
}
