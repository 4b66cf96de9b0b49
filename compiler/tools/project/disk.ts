import fs from "node:fs";
import path from "node:path";
import { errorCode } from "../../../runtime/support/unknown.js";
import { MAX_FILE_BYTES } from "../../model/limits.js";
import { CONFIG_FILE } from "../../model/paths.js";
import {
  type EntryKind,
  type FileContent,
  type FileSystem,
  type SourceTree,
  sourceTree,
} from "../../model/source-tree.js";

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

function readBounded(file: string): Uint8Array | undefined {
  const descriptor = unlessMissing(() => fs.openSync(file, "r"));
  if (descriptor === undefined) return undefined;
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

/** The result of `action`, or undefined when its path does not exist. */
function unlessMissing<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** The result of `action`, or undefined when it throws. It is for caches, which a build can do without. */
export function unlessFailing<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Removes the oldest files of a folder, until the rest are within both limits. */
export function keepNewest(folder: string, mostFiles: number, mostBytes = Number.POSITIVE_INFINITY): void {
  const entries = fs
    .readdirSync(folder)
    .map((entry) => ({ file: path.join(folder, entry), stats: fs.lstatSync(path.join(folder, entry)) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
  let total = 0;
  for (const [count, { file, stats }] of entries.entries()) {
    total += stats.size;
    if (total > mostBytes || count >= mostFiles) fs.rmSync(file, { force: true });
  }
}

/** Resolves links in the part of a path that exists, and keeps the rest as it is. */
export function realPathSoFar(file: string): string {
  if (fs.existsSync(file)) return fs.realpathSync(file);
  return file === path.dirname(file) ? file : path.join(realPathSoFar(path.dirname(file)), path.basename(file));
}

const DRAFT_NAME = /^\.agentc-\d+-\w+\.tmp$/;

/** Another build may take a draft for a leftover and remove it, but each does so only once. */
const MOST_DRAFTS = 32;

/**
 * Writes a draft beside a file and renames it into place, so that a reader, a killed process or a second writer never
 * leaves or sees half a file. A link at that path is replaced, not followed. The folder must exist.
 */
export function replaceFile(file: string, text: FileContent, mode?: number): void {
  const draft = path.join(path.dirname(file), `.agentc-${process.pid}-${Math.random().toString(36).slice(2)}0.tmp`);
  for (let attempt = 1; ; attempt++) {
    try {
      fs.writeFileSync(draft, text, { flag: "wx" });
      if (mode !== undefined) fs.chmodSync(draft, mode);
      fs.renameSync(draft, file);
      return;
    } catch (error) {
      fs.rmSync(draft, { force: true });
      if (errorCode(error) !== "ENOENT" || attempt === MOST_DRAFTS) throw error;
    }
  }
}

/** `replaceFile` for a file that the user keeps: a link to it still leads to it, and its permissions stay. */
export function updateFile(file: string, text: string): void {
  const real = realPathSoFar(file);
  fs.mkdirSync(path.dirname(real), { recursive: true });
  removeDrafts(path.dirname(real));
  replaceFile(real, text, fs.statSync(real, { throwIfNoEntry: false })?.mode);
}

/** Removes the drafts that a killed process has left in a folder. */
export function removeDrafts(folder: string): void {
  for (const name of unlessMissing(() => fs.readdirSync(folder)) ?? []) {
    if (DRAFT_NAME.test(name)) fs.rmSync(path.join(folder, name), { force: true });
  }
}

export const LOCAL_FOLDER = ".agentc";

/** Makes the project's `.agentc/`. It holds transcripts, so it keeps itself out of git whatever the project ignores. */
export function localFolder(root: string): string {
  const folder = path.join(root, LOCAL_FOLDER);
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  replaceFile(path.join(folder, ".gitignore"), "*\n");
  return folder;
}
