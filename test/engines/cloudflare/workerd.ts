import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { type BuildOptions, build } from "esbuild";
import { tempFolder } from "../../support/project.js";

/** The keys of a wrangler.jsonc that these tests need. */
export interface WranglerConfig {
  compatibility_date: string;
  vars?: Record<string, string>;
  durable_objects: { bindings: { name: string; class_name: string }[] };
  migrations: { new_sqlite_classes: string[] }[];
  workflows?: { name: string; binding: string; class_name: string; limits?: { steps: number } }[];
}

/** How wrangler bundles without nodejs_compat, so that an import of a Node built-in fails. */
export const FOR_WORKERD = {
  target: "es2024",
  conditions: ["workerd", "worker", "browser"],
  external: ["cloudflare:*"],
} satisfies BuildOptions;

export async function bundleWorker(entry: string) {
  const { outputFiles } = await build({
    ...FOR_WORKERD,
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: "esm",
  });
  return outputFiles[0].text;
}

function miniflareOptions(script: string, config: WranglerConfig, folder: string) {
  const sqlite = config.migrations.flatMap((migration) => migration.new_sqlite_classes);
  const objects = config.durable_objects.bindings.map(({ name, class_name: className }) => [
    name,
    { className, useSQLite: sqlite.includes(className) },
  ]);
  const workflows = (config.workflows ?? []).map(({ name, binding, class_name: className, limits }) => [
    binding,
    { name, className, stepLimit: limits?.steps },
  ]);
  return {
    name: "worker",
    modules: [{ type: "ESModule", path: "worker.js", contents: script }],
    compatibilityDate: config.compatibility_date,
    bindings: config.vars,
    durableObjects: Object.fromEntries(objects),
    workflows: Object.fromEntries(workflows),
    defaultPersistRoot: path.join(folder, "state"),
  };
}

/** One Worker on real workerd. Its storage outlives a kill. */
export class Workerd {
  url = "";
  /** What it has printed. */
  output = "";
  readonly folder = tempFolder();
  private child: ChildProcess | undefined;

  /** Kills the one that is running, as a deploy does. */
  async start(script: string, config: WranglerConfig) {
    await this.kill();
    const child = fork(new URL("miniflare-process.mjs", import.meta.url), {
      detached: true,
      execArgv: [],
      env: { ...process.env, TMPDIR: this.folder },
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    this.child = child;
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on("data", (text) => {
        this.output += text;
      });
    }
    child.send(miniflareOptions(script, config, this.folder));
    this.url = await new Promise((resolve, reject) => {
      child.once("message", resolve);
      child.once("close", () => reject(new Error(`workerd did not start:\n${this.output}`)));
    });
    return this;
  }

  signal(signal: NodeJS.Signals) {
    process.kill(-Number(this.child?.pid), signal);
  }

  /** kill -9. */
  async kill() {
    const { child } = this;
    this.child = undefined;
    if (!child?.pid || child.exitCode !== null) return;
    process.kill(-child.pid, "SIGKILL");
    await once(child, "close");
  }
}
