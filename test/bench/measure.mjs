import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import v8 from "node:v8";
import vm from "node:vm";

export const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

export const machine = () => `Node ${process.version}, ${os.availableParallelism()} cores of ${os.cpus()[0].model}`;

/** A folder that is removed when the benchmark ends. */
export function scratchFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentc-bench-"));
  process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function run(command, args, cwd) {
  const result = spawnSync(command, args, { cwd, encoding: "utf8" });
  if (result.status !== 0)
    throw new Error(`${command} ${args.join(" ")} failed: ${result.error ?? result.stderr + result.stdout}`);
  return result;
}

/** The wall time of a whole Node process, in milliseconds. */
export function processMs({ args, cwd }) {
  const start = performance.now();
  run(process.execPath, args, cwd);
  return performance.now() - start;
}

/** Removes a project's output and its cache, so that its next build is cold. */
export function clean({ cwd, out }) {
  for (const folder of [out, path.join(cwd, ".agentc")]) fs.rmSync(folder, { recursive: true, force: true });
}

/** The median wall time of three cold builds. */
export function coldBuildMs(project) {
  return median(
    [1, 2, 3].map(() => {
      clean(project);
      return processMs(project);
    }),
  );
}

/** The peak resident memory of a whole Node process, in MB. Needs GNU time. */
export function processMb({ args, cwd }) {
  const { stderr } = run("time", ["-f", "%M", process.execPath, ...args], cwd);
  return Number(stderr.trim().split("\n").at(-1)) / 1024;
}

let collectGarbage;

/** The heap in use after a garbage collection. */
export function heapMb() {
  if (!collectGarbage) v8.setFlagsFromString("--expose-gc");
  collectGarbage ??= vm.runInNewContext("gc");
  collectGarbage();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

/** Prints a ratio beside its target. A miss makes the benchmark exit with 1. */
export function target(name, ratio, most) {
  console.log(
    `${ratio <= most ? "met   " : "MISSED"} ${name}: ${ratio.toFixed(most < 0.1 ? 3 : 2)}× (at most ${most}×)`,
  );
  if (!(ratio <= most)) process.exitCode = 1;
}
