import fs from "node:fs";
import path from "node:path";
import type { BuildCache } from "../../model/build-cache.js";
import type { FileContent } from "../../model/source-tree.js";
import { LOCAL_FOLDER, localFolder, replaceFile } from "./disk.js";

/** A test holds this to package.json, which the bundled commands cannot import. */
export const VERSION = "0.2.0";

const CACHE_FOLDER = "cache";

/** When the entries outgrow this, the oldest go. */
const MOST_BYTES = 200 * 2 ** 20;

/**
 * A `BuildCache` in the project's `.agentc/cache/`. An entry is named by a hash of its input and of this package's version,
 * and starts with a hash of its name and text. So one that is missing, damaged or cannot be written only costs time.
 */
export function diskCache(root: string): BuildCache {
  return {
    text(kind, input, compute) {
      const name = `${kind}-${hashOf(VERSION, input)}`;
      const known = unlessFailing(() => readEntry(path.join(root, LOCAL_FOLDER, CACHE_FOLDER), name));
      if (known !== undefined) return known;
      const text = compute();
      if (text !== undefined) unlessFailing(() => writeEntry(path.join(localFolder(root), CACHE_FOLDER), name, text));
      return text;
    },
  };
}

function hashOf(label: string, content: FileContent): string {
  // Loading `crypto` takes some milliseconds, which a build that caches nothing must not pay.
  return process
    .getBuiltinModule("node:crypto")
    .createHash("sha256")
    .update(`${label}\n`)
    .update(content)
    .digest("hex");
}

function readEntry(folder: string, name: string): string | undefined {
  const bytes = fs.readFileSync(path.join(folder, name));
  const lineEnd = bytes.indexOf("\n");
  const content = bytes.subarray(lineEnd + 1);
  return lineEnd > 0 && bytes.toString("latin1", 0, lineEnd) === hashOf(name, content) ? content.toString() : undefined;
}

function writeEntry(folder: string, name: string, text: string): void {
  fs.mkdirSync(folder, { recursive: true });
  // Pruning removes files, so it must not be led into another folder.
  if (!fs.lstatSync(folder).isDirectory()) return;
  replaceFile(path.join(folder, name), `${hashOf(name, text)}\n${text}`);
  const entries = fs
    .readdirSync(folder)
    .map((entry) => ({ file: path.join(folder, entry), stats: fs.lstatSync(path.join(folder, entry)) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  let total = 0;
  for (const { file, stats } of entries) {
    total += stats.size;
    if (total > MOST_BYTES) fs.rmSync(file, { force: true });
  }
}

function unlessFailing<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
