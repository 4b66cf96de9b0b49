import fs from "node:fs";
import path from "node:path";
import { MAX_FILE_BYTES } from "../../model/limits.js";
import { CONFIG_FILE } from "../../model/paths.js";
import { type EntryKind, type FileSystem, type SourceTree, sourceTree } from "../../model/source-tree.js";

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

export const disk: FileSystem = {
  kind(file) {
    // Unlike `statSync`, `existsSync` does not throw for a path that leads through a file.
    if (!fs.existsSync(file)) return undefined;
    return fs.statSync(file).isDirectory() ? "folder" : "file";
  },
  read: readBounded,
  entries: readEntries,
  realPath: (file) => fs.realpathSync(file),
};

/** The project in a folder on disk. */
export function diskTree(root: string): SourceTree {
  return sourceTree(disk, root);
}

function readEntries(folder: string): Map<string, EntryKind> {
  const entries = new Map<string, EntryKind>();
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

/** The most that is read of one file. It is well above the limit on sources, since generated files can be larger. */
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
