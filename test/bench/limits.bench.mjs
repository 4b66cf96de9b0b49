// Each limit that the docs state, at the limit and far past it, and large inputs for which they state none. Each runs in
// a process with a heap of 512 MB and a timeout. At a limit it must work. Past one it must be refused, clearly.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { childrenCpuMs, isChosen, usesCpu } from "./growth.mjs";
import { BIN } from "./installed.mjs";
import { BUILDS } from "./limits-builds.mjs";
import { RUNS } from "./limits-runs.mjs";
import { machine, scratchFolder } from "./measure.mjs";
import { commitAll, writeFiles } from "./realistic.mjs";

const HEAP_MB = 512;
const MOST_SECONDS = 15;
/** More than this is no message that a person reads. */
const MOST_OUTPUT_BYTES = 2 ** 20;

const scratch = scratchFolder();

/** How a process ended: `works`, `refused` with its first error's code, or else what went wrong. */
function attempt(args, cwd) {
  const [start, startCpu] = [performance.now(), usesCpu && childrenCpuMs()];
  const limits = {
    timeout: MOST_SECONDS * (usesCpu ? 5000 : 1000),
    killSignal: "SIGKILL",
    maxBuffer: MOST_OUTPUT_BYTES,
  };
  const { status, error, stderr } = spawnSync(process.execPath, [`--max-old-space-size=${HEAP_MB}`, ...args], {
    cwd,
    encoding: "utf8",
    stdio: ["ignore", "ignore", "pipe"],
    ...limits,
  });
  const seconds = (usesCpu ? childrenCpuMs() - startCpu : performance.now() - start) / 1000;
  const [message, code] = /^error\[([\w-]+)\].*/m.exec(stderr) ?? [];
  const [crash] = /heap out of memory|Maximum call stack|Invalid string length/.exec(stderr) ?? [];
  const fault =
    { ENOBUFS: "too much output", ETIMEDOUT: "too slow" }[error?.code] ??
    crash ??
    (seconds > MOST_SECONDS ? "too slow" : undefined);
  const outcome = fault ?? (status === 0 ? "works" : status === 1 && code ? "refused" : "crashed");
  return { outcome, code, seconds, detail: (message ?? stderr.trim()).slice(0, 300) };
}

function built(filesFor, size) {
  const [cwd, files] = [path.join(scratch, "project"), filesFor(size)];
  fs.rmSync(cwd, { recursive: true, force: true });
  writeFiles(cwd, files);
  // Only `check` reads tests and evals.
  const command = Object.keys(files).some((file) => /\.(test|eval)\./.test(file)) ? "check" : "build";
  return attempt([BIN, command, "--project", cwd], cwd);
}

/** The builds whose largest project is also given to `inspect`, `graph` and `breaking`. */
const REPORTED = /Fields in a sig|Members of a union|Recursive types|A chain of calls|Layers|Branches|Functions of one/;

function reported(filesFor, size) {
  const cwd = path.join(scratch, "project");
  fs.rmSync(cwd, { recursive: true, force: true });
  writeFiles(cwd, filesFor(size));
  commitAll(cwd);
  const attempts = [["inspect"], ["graph"], ["breaking", "--against", "HEAD"]].map((args) =>
    attempt([BIN, ...args], cwd),
  );
  return attempts.find(({ outcome }) => outcome !== "works") ?? attempts.sort((a, b) => b.seconds - a.seconds)[0];
}

const ran = (name, size) => attempt([fileURLToPath(new URL("limits-runs.mjs", import.meta.url)), name, String(size)]);

function cells(size, { outcome, code, seconds, detail }, allowed) {
  const isFine = allowed.includes(outcome);
  if (!isFine) process.exitCode = 1;
  if (!isFine || process.argv.includes("--messages")) console.error(`  ${detail}`);
  const word = isFine ? (outcome === "refused" ? `\`${code}\`` : "Works") : `MISSED: ${outcome}`;
  return [size.toLocaleString("en"), `${word}, ${seconds.toFixed(1)} s`];
}

console.log(`${machine()}. ${usesCpu ? "Processor" : "Wall"} time of a whole process, with a heap of ${HEAP_MB} MB.`);
console.log("\n| What | Limit | At the limit | Far past it | Then |\n|---|---|---|---|---|");
const cases = [
  ...BUILDS.map(([name, filesFor, ...sizes]) => [`Build: ${name}`, (size) => built(filesFor, size), ...sizes]),
  ...BUILDS.filter(([name]) => REPORTED.test(name)).map(([name, filesFor, limit, far]) => [
    `Reports: ${name}`,
    (size) => reported(filesFor, size),
    limit ?? far,
  ]),
  ...RUNS.map(([name, , ...sizes]) => [`Run: ${name}`, (size) => ran(name, size), ...sizes]),
];
for (const [name, tryAt, limit, far] of cases.filter(([name]) => isChosen(name))) {
  const atLimit = limit === undefined ? ["None", ""] : cells(limit, tryAt(limit), ["works"]);
  const past =
    far === undefined ? ["", ""] : cells(far, tryAt(far), limit === undefined ? ["works", "refused"] : ["refused"]);
  console.log(`| ${[name, ...atLimit, ...past].join(" | ")} |`);
}
