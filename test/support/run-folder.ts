// A folder that all the test files of one run share, for what is too slow to make more than once.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    runFolder: string;
  }
}

/** A global setup of the `engines` project. */
export default function setup(project: TestProject) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "agentc-run-")));
  project.provide("runFolder", folder);
  // A synchronous removal of so many files would keep vitest from hearing that its workers have ended.
  return () => fs.promises.rm(folder, { recursive: true, force: true });
}

/** The folder of this name, which the first caller of the run fills. Others wait for it, and share its failure. */
export async function oncePerRun(name: string, fill: (folder: string) => Promise<unknown>): Promise<string> {
  // Imported here because a global setup may not load vitest.
  const { inject } = await import("vitest");
  const folder = path.join(inject("runFolder"), name);
  const outcome = `${folder}.outcome`;
  if (claim(folder)) {
    const failure = await fill(folder).then(
      () => "",
      (error) => `${error.stack}\n${error.stdout ?? ""}`,
    );
    fs.writeFileSync(`${outcome}.tmp`, failure);
    fs.renameSync(`${outcome}.tmp`, outcome);
  }
  while (!fs.existsSync(outcome)) await sleep(200);
  const failure = fs.readFileSync(outcome, "utf8");
  if (failure) throw new Error(`Could not make ${name}: ${failure}`);
  return folder;
}

function claim(folder: string): boolean {
  try {
    fs.mkdirSync(folder);
    return true;
  } catch (error) {
    if (error.code === "EEXIST") return false;
    throw error;
  }
}
