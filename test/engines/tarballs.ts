// What a user installs: the tarballs of this package and of a generated one. Each is made once in a run.
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { SHOP } from "../cli/packaged.js";
import { copyPublished } from "../compiler/installed.js";
import { writeFiles } from "../support/project.js";
import { oncePerRun } from "../support/run-folder.js";

/** A user's environment: nothing of vitest's, which sets NODE_ENV, and no telemetry. */
export const USER_ENV = { ...process.env, NODE_ENV: undefined, NO_COLOR: "1", NEXT_TELEMETRY_DISABLED: "1" };

/** Runs a program in a folder, and gives its standard output. */
export async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { cwd, env: USER_ENV })).stdout;
}

export const install = (cwd: string, ...packages: string[]) =>
  run(cwd, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...packages);

/** Runs a program that is installed in the folder. */
export const runInstalled = (cwd: string, program: string, ...args: string[]) =>
  run(cwd, path.join(cwd, "node_modules/.bin", program), ...args);

async function tarball(name: string, prepare: (folder: string) => Promise<string>): Promise<string> {
  const folder = await oncePerRun(name, async (dir) => {
    const packed = await run(await prepare(dir), "npm", "pack", "--silent", "--pack-destination", dir);
    await run(dir, "mv", packed.trim(), `${name}.tgz`);
  });
  return path.join(folder, `${name}.tgz`);
}

export const coreTarball = () =>
  tarball("core", async (dir) => {
    copyPublished(dir);
    return dir;
  });

/** `@acme/agents`, built by the installed compiler from the project `SHOP`. */
export const shopTarball = () =>
  tarball("shop", async (dir) => {
    writeFiles(dir, SHOP);
    await install(dir, await coreTarball());
    await runInstalled(dir, "agentc", "build");
    return path.join(dir, "generated");
  });
