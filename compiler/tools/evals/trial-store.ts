// Finished runs and verdicts, kept under .agentc/evals/ by a digest of all that went into them.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { localFolder, replaceFile, unlessFailing } from "../project/disk.js";

/** Raised when what is kept changes its form. */
const FORMAT = 1;

const UNUSED_DAYS = 30;

const evalsFolder = (root: string): string => path.join(localFolder(root), "evals");

/** Removes what no eval has read or written for `UNUSED_DAYS`, such as the trials of an earlier prompt. */
export function removeUnusedTrials(root: string): void {
  const folder = evalsFolder(root);
  const oldest = Date.now() - UNUSED_DAYS * 24 * 60 * 60_000;
  // In reverse order, runs and verdicts go before the resets that outdate them, even if the process is killed meanwhile.
  for (const kind of fs
    .readdirSync(folder)
    .filter((name) => /^[a-z]+-\d+$/.test(name))
    .sort()
    .reverse()) {
    for (const name of fs.readdirSync(path.join(folder, kind))) {
      const file = path.join(folder, kind, name);
      const stats = fs.lstatSync(file, { throwIfNoEntry: false });
      if (stats?.isFile() && stats.mtimeMs < oldest) fs.rmSync(file, { force: true });
    }
  }
}

export function digest(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);
}

/** One file for each value, written whole, so that a kill or a second process can spoil none. */
export class TrialStore<Value> {
  readonly #folder: string;

  constructor(root: string, kind: string) {
    this.#folder = path.join(evalsFolder(root), `${kind}-${FORMAT}`);
    fs.mkdirSync(this.#folder, { recursive: true });
  }

  /** The value of a key, unless it was kept before the time `since`. Its file is marked as used. */
  get(key: string, since = 0): Value | undefined {
    try {
      const file = path.join(this.#folder, `${key}.json`);
      const kept = JSON.parse(fs.readFileSync(file, "utf8"));
      if (!(kept.keptAt >= since && kept.sum === digest(key, kept.value))) return undefined;
      unlessFailing(() => fs.utimesSync(file, new Date(), new Date()));
      return kept.value;
    } catch {
      // Whatever cannot be read is done again.
      return undefined;
    }
  }

  set(key: string, value: Value): void {
    const kept = { sum: digest(key, value), keptAt: Date.now(), value };
    replaceFile(path.join(this.#folder, `${key}.json`), JSON.stringify(kept));
  }
}
