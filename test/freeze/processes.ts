// Hosts in processes of their own, on the built package of any checkout.

import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build } from "esbuild";
import { afterAll, expect } from "vitest";
import { remoteClient } from "../engines/scenarios/remote.js";
import { createProject, type Files } from "../support/project.js";
import type { Host } from "./session-maker.js";

export interface RunningHost extends Host {
  readonly url: string;
  /** kill -9. */
  kill(): Promise<void>;
}

const stops: (() => Promise<void>)[] = [];

// The latest first, so that no host outlives its server.
afterAll(async () => {
  for (const stop of stops.toReversed()) await stop();
});

export function stopAfterFile(stop: () => Promise<void>) {
  stops.push(stop);
}

/** The client of a host, which is killed after the test file if nothing has done so by then. */
export function hostAt(url: string, kill: () => Promise<void>): RunningHost {
  const journalCall = (method: string) => async (sessionId: string) => {
    const body = JSON.stringify({ agent: "journal", method, args: [sessionId] });
    return (await (await fetch(url, { method: "POST", body })).json()).value;
  };
  stopAfterFile(kill);
  return {
    agents: { lead: remoteClient(() => url, "lead"), brief: remoteClient(() => url, "brief") },
    journal: { read: journalCall("read"), release: journalCall("release") },
    url,
    kill,
  };
}

/** A project with these agents, compiled by a built checkout and with that checkout installed. */
export function releaseOf(checkout: string, agents: Files) {
  const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  const project = createProject(agents);
  unlinkSync(project.at("node_modules/@agentc/core"));
  project.link("@agentc/core", checkout);
  for (const name of ["pg", "@temporalio", "@dbos-inc"]) project.link(name, join(checkout, "node_modules", name));
  expect(project.node([join(checkout, manifest.bin.agentc), "build"])).toMatchObject({ status: 0 });

  // Left to itself, esbuild would find the package that this file is in.
  const packageEntries = Object.entries(manifest.exports)
    .filter(([, target]) => target.default)
    .map(([name, target]) => [join("@agentc/core", name), join(checkout, target.default)]);

  /** Bundles a file of `hosts/`, and resolves to the bundle's path. */
  async function bundle(entry: string, options: BuildOptions) {
    const outfile = project.at(`${entry}.js`);
    await build({
      entryPoints: [fileURLToPath(new URL(`hosts/${entry}.ts`, import.meta.url))],
      outfile,
      bundle: true,
      format: "esm",
      alias: {
        "scenario-agents": project.at("generated/index.ts"),
        ...(options.packages !== "external" && Object.fromEntries(packageEntries)),
      },
      tsconfigRaw: {},
      ...options,
    });
    return outfile;
  }

  /** Runs a file of `hosts/` in Node, until it says that it is ready. */
  async function start(entry: string, settings: object) {
    const file = await bundle(entry, { platform: "node", packages: "external" });
    const child = fork(file, { env: { ...process.env, SETTINGS: JSON.stringify(settings) }, execArgv: [] });
    const url = await new Promise<string>((resolve, reject) => {
      child.once("message", resolve);
      child.once("exit", (code) => reject(new Error(`${entry} ended with code ${code} before it was ready.`)));
    });
    return hostAt(url, async () => {
      if (child.kill("SIGKILL")) await once(child, "exit");
    });
  }

  return { bundle, start };
}

export type Release = ReturnType<typeof releaseOf>;
