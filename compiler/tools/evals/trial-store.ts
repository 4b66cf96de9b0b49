// Finished runs and verdicts, kept under .agentc/evals/ by a digest of all that went into them.

import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { localFolder, replaceFile } from "../project/disk.js";

/** Raised when what is kept changes its form. */
const FORMAT = 1;

export function digest(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);
}

/** One file for each value, written whole, so that a kill or a second process can spoil none. */
export class TrialStore<Value> {
  readonly #folder: string;

  constructor(root: string, kind: string) {
    this.#folder = path.join(localFolder(root), "evals", `${kind}-${FORMAT}`);
    fs.mkdirSync(this.#folder, { recursive: true });
  }

  /** Finds nothing that was kept before the time `since`. */
  get(key: string, since = 0): Value | undefined {
    try {
      const kept = JSON.parse(fs.readFileSync(path.join(this.#folder, `${key}.json`), "utf8"));
      return kept.keptAt >= since && kept.sum === digest(key, kept.value) ? kept.value : undefined;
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
