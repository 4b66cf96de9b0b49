import fs from "node:fs";
import path from "node:path";
import type { OutputPlan } from "../../emit/output-plan.js";
import { MAX_FILE_BYTES } from "../../model/limits.js";
import { CONFIG_FILE } from "../../model/paths.js";
import { isIgnoredName, type SourceTree } from "../../model/source-tree.js";

/** The closest folder, from `start` upward, that has an entry of this name. */
export function findUpward(start: string, name: string): string | undefined {
  for (let folder = start; ; folder = path.dirname(folder)) {
    if (fs.existsSync(path.join(folder, name))) return folder;
    if (folder === path.dirname(folder)) return undefined;
  }
}

/** `--project`, or else the closest folder with agentc.yaml, or else the working directory. */
export function findRoot(project: string | undefined): string {
  if (project === undefined) return findUpward(process.cwd(), CONFIG_FILE) ?? process.cwd();
  if (fs.statSync(project, { throwIfNoEntry: false })?.isDirectory()) return path.resolve(project);
  throw new Error(`There is no folder ${project}. --project takes the folder that holds ${CONFIG_FILE}.`);
}

type Listing = ReadonlyMap<string, "file" | "folder" | "linked folder">;

/**
 * A project on disk. Paths are matched against listings, so that a wrong case fails on every system. Listings are
 * kept, so take a new tree for each build.
 */
export function diskTree(root: string): SourceTree {
  const listings = new Map<string, Listing>();
  const kindOf = (file: string): string | undefined => listing(path.posix.dirname(file)).get(path.posix.basename(file));
  const listing = (folder: string): Listing => {
    const isThere = (): boolean => folder === "." || (kindOf(folder) ?? "file") !== "file";
    const entries = listings.get(folder) ?? (isThere() ? readListing(path.join(root, folder)) : new Map());
    listings.set(folder, entries);
    return entries;
  };
  const list = (folder: string, skipLinks: boolean, links: readonly string[]): string[] =>
    [...listing(folder)].flatMap(([name, kind]) => {
      if (isIgnoredName(name)) return [];
      const entry = folder === "." ? name : `${folder}/${name}`;
      if (kind !== "linked folder") return kind === "file" ? [entry] : list(entry, skipLinks, links);
      if (skipLinks) return [];
      // A link to a folder above it, or to one that led here, would never end.
      const target = fs.realpathSync(path.join(root, entry)) + path.sep;
      const above = [...links, fs.realpathSync(path.join(root, folder)) + path.sep];
      return above.some((seen) => seen.startsWith(target)) ? [] : list(entry, skipLinks, above);
    });
  return {
    list: (folder, { skipLinks = false } = {}) => list(folder, skipLinks, []),
    read: (file) => (kindOf(file) === "file" ? readBounded(path.join(root, file)) : undefined),
  };
}

function readListing(folder: string): Listing {
  const entries = new Map<string, "file" | "folder" | "linked folder">();
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const target = entry.isSymbolicLink() ? linkTarget(path.join(folder, entry.name)) : entry;
    // macOS may store a name decomposed; people type it composed.
    const name = process.platform === "darwin" ? entry.name.normalize() : entry.name;
    if (target?.isFile()) entries.set(name, "file");
    else if (target?.isDirectory()) entries.set(name, target === entry ? "folder" : "linked folder");
  }
  return entries;
}

/** Undefined for a link that leads nowhere, to itself, or where this user may not look. */
function linkTarget(link: string): fs.Stats | undefined {
  return fs.existsSync(link) ? fs.statSync(link) : undefined;
}

/** Generated files may pass the limit on sources, but nothing sensible passes this. */
const MOST_BYTES_READ = 25 * MAX_FILE_BYTES;

function readBounded(file: string): Uint8Array {
  const descriptor = fs.openSync(file, "r");
  try {
    const bytes = Buffer.allocUnsafe(Math.min(fs.fstatSync(descriptor).size, MOST_BYTES_READ));
    let length = 0;
    for (let count = 1; count > 0 && length < bytes.length; length += count) {
      count = fs.readSync(descriptor, bytes, length, bytes.length - length, length);
    }
    return bytes.subarray(0, length);
  } finally {
    fs.closeSync(descriptor);
  }
}

export function applyPlan(root: string, { writes, orphans }: OutputPlan): void {
  // Orphans go first: where the disk ignores case, one may be the old spelling of a file that is about to be written.
  for (const orphan of orphans) fs.rmSync(path.join(root, orphan));
  for (const folder of new Set(writes.map((write) => path.posix.dirname(write.path)))) {
    fs.mkdirSync(path.join(root, folder), { recursive: true });
  }
  for (const write of writes) fs.writeFileSync(path.join(root, write.path), write.text);
}
