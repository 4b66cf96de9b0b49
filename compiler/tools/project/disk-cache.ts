import fs from "node:fs";
import path from "node:path";
import type { BuildCache } from "../../model/build-cache.js";
import type { FileContent } from "../../model/source-tree.js";
import { keepNewest, LOCAL_FOLDER, localFolder, replaceFile, unlessFailing } from "./disk.js";

/** build.mjs puts the package's version and a hash of its code here, so that no other code's results are used. */
const CODE_STAMP = "unstamped";

const CACHE_FOLDER = "cache";

/** When the entries outgrow either of these, the oldest go. */
const MOST_BYTES = 200 * 2 ** 20;
const MOST_ENTRIES = 10_000;

/** Pruning reads the whole folder, so it follows only the first write and then every so many. */
const WRITES_PER_PRUNING = 1_000;

export interface DiskCache extends BuildCache {
  /** The text that this same code last wrote under a name. */
  read(name: string): string | undefined;
  write(name: string, text: string): void;
}

/**
 * A `BuildCache` in the project's `.agentc/cache/`. An entry is named by a hash of its key, and starts with a hash of its
 * name and text. So one that is missing, damaged or cannot be written only costs time.
 */
export function diskCache(root: string): DiskCache {
  const folder = path.join(root, LOCAL_FOLDER, CACHE_FOLDER);
  let writes = 0;
  const read = (name: string): string | undefined => unlessFailing(() => readEntry(folder, name));
  const write = (name: string, text: string): void =>
    unlessFailing(() => {
      if (!fs.existsSync(folder)) fs.mkdirSync(path.join(localFolder(root), CACHE_FOLDER));
      // Pruning removes files, so no link may lead it into another folder.
      if (![path.dirname(folder), folder].every((step) => fs.lstatSync(step).isDirectory())) return;
      replaceFile(path.join(folder, name), `${hashOf(name, text)}\n${text}`);
      if (writes++ % WRITES_PER_PRUNING === 0) keepNewest(folder, MOST_ENTRIES, MOST_BYTES);
    });
  return {
    read(name) {
      const text = read(name);
      return text?.startsWith(`${CODE_STAMP}\n`) ? text.slice(CODE_STAMP.length + 1) : undefined;
    },
    write: (name, text) => write(name, `${CODE_STAMP}\n${text}`),
    digest: (content) => crypto().hash("sha256", content, "base64url"),
    text(kind, key, compute) {
      const name = `${kind}-${hashOf(CODE_STAMP, key)}`;
      const known = read(name);
      if (known !== undefined) return known;
      const text = compute();
      if (text !== undefined) write(name, text);
      return text;
    },
  };
}

export function isDiskCache(cache: BuildCache): cache is DiskCache {
  return "write" in cache;
}

function crypto(): typeof import("node:crypto") {
  // Loading it takes some milliseconds, which a build that caches nothing must not pay.
  return process.getBuiltinModule("node:crypto");
}

function hashOf(label: string, content: FileContent): string {
  return crypto().createHash("sha256").update(`${label}\n`).update(content).digest("hex");
}

function readEntry(folder: string, name: string): string | undefined {
  const bytes = fs.readFileSync(path.join(folder, name));
  const lineEnd = bytes.indexOf("\n");
  const content = bytes.subarray(lineEnd + 1);
  return lineEnd > 0 && bytes.toString("latin1", 0, lineEnd) === hashOf(name, content) ? content.toString() : undefined;
}
