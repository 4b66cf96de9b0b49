import { join, relative, sep } from "node:path";
import { isWithin } from "./paths.js";

export type FileContent = string | Uint8Array;

/** All that the compiler knows of a project. Paths are relative to its root, with forward slashes. */
export interface SourceTree {
  /** Every file under a folder, at any depth and in any order. The root is ".". */
  list(folder: string, options?: { readonly skipLinks?: boolean }): readonly string[];
  /** Undefined unless a file has exactly this path, case included. */
  read(path: string): FileContent | undefined;
  /** Where the links on a path lead, which may be out of the project. A tree without links needs none. */
  realPath?(path: string): string;
}

export function realPathOf(tree: SourceTree, path: string): string {
  return tree.realPath?.(path) ?? path;
}

export type SourceFiles = { readonly [path: string]: FileContent } | ReadonlyMap<string, FileContent>;

/** Hidden files and installed packages are never sources. */
export function isIgnoredName(name: string): boolean {
  return name.startsWith(".") || name === "node_modules";
}

/** Whether the listing of a folder has a file. */
export function isListedIn(path: string, folder: string): boolean {
  return isWithin(path, folder) && !(folder === "." ? path : path.slice(folder.length)).split("/").some(isIgnoredName);
}

export function memoryTree(files: SourceFiles): SourceTree {
  const contents: ReadonlyMap<string, FileContent> = files instanceof Map ? files : new Map(Object.entries(files));
  return {
    list: (folder) => [...contents.keys()].filter((path) => isListedIn(path, folder)),
    read: (path) => contents.get(path),
  };
}

export function asTree(sources: SourceTree | SourceFiles): SourceTree {
  return isTree(sources) ? sources : memoryTree(sources);
}

function isTree(sources: SourceTree | SourceFiles): sources is SourceTree {
  return "read" in sources && typeof sources.read === "function";
}

/** A tree that reads each file once, so that every pass of a build sees the same content. */
export function readingOnce(tree: SourceTree): SourceTree {
  const contents = new Map<string, FileContent | undefined>();
  return {
    list: (folder, how) => tree.list(folder, how),
    realPath: (path) => realPathOf(tree, path),
    read(path) {
      if (!contents.has(path)) contents.set(path, tree.read(path));
      return contents.get(path);
    },
  };
}

/** The way from one absolute path to another, with forward slashes on every system. It is "." for the same path. */
export function relativeTo(folder: string, file: string): string {
  return relative(folder, file).replaceAll(sep, "/") || ".";
}

export type EntryKind = "file" | "folder" | "linked folder";

/**
 * A read-only file system by absolute path: the disk, or a git commit. Handlers are read through it directly, since
 * their imports can lead outside the project. `sourceTree` narrows it to one project.
 */
export interface FileSystem {
  /** Links are followed. */
  kind(path: string): "file" | "folder" | undefined;
  /** Undefined when the file is not there, as when another build has just removed it. */
  read(path: string): FileContent | undefined;
  /** What a folder holds, by name. Broken links are left out. */
  entries(folder: string): ReadonlyMap<string, EntryKind>;
  realPath(path: string): string;
}

/**
 * The project in the folder `root`. Paths are matched against listings, so that a wrong case fails on every system.
 * Listings are cached, so take a new tree for each build.
 */
export function sourceTree(files: FileSystem, root: string): SourceTree {
  const listings = new Map<string, ReadonlyMap<string, EntryKind>>();
  const kindOf = (file: string): EntryKind | undefined => {
    const slash = file.lastIndexOf("/");
    return listing(slash < 0 ? "." : file.slice(0, slash)).get(file.slice(slash + 1));
  };
  const listing = (folder: string): ReadonlyMap<string, EntryKind> => {
    const known = listings.get(folder);
    if (known) return known;
    const exists = folder === "." || (kindOf(folder) ?? "file") !== "file";
    const entries = exists ? files.entries(join(root, folder)) : new Map<string, EntryKind>();
    listings.set(folder, entries);
    return entries;
  };
  const list = (folder: string, skipLinks: boolean, links: readonly string[]): string[] =>
    [...listing(folder)].flatMap(([name, kind]) => {
      if (isIgnoredName(name)) return [];
      const entry = folder === "." ? name : `${folder}/${name}`;
      if (kind !== "linked folder") return kind === "file" ? [entry] : list(entry, skipLinks, links);
      if (skipLinks) return [];
      // Following a link to a folder above it, or to one that led here, would never end.
      const target = files.realPath(join(root, entry)) + sep;
      const above = [...links, files.realPath(join(root, folder)) + sep];
      return above.some((seen) => seen.startsWith(target)) ? [] : list(entry, skipLinks, above);
    });
  let realRoot: string | undefined;
  return {
    list: (folder, { skipLinks = false } = {}) => list(folder, skipLinks, []),
    read: (file) => (kindOf(file) === "file" ? files.read(join(root, file)) : undefined),
    realPath: (path) => {
      // Asked of the file system and not of the listings, since the file may have gone in the middle of a build.
      if (!files.kind(join(root, path))) return path;
      realRoot ??= files.realPath(root);
      return relativeTo(realRoot, files.realPath(join(root, path)));
    },
  };
}

const utf8 = new TextDecoder();

/** A file's content as text. Bytes that are not UTF-8 become U+FFFD. */
export function contentText(content: FileContent): string {
  return typeof content === "string" ? content : utf8.decode(content);
}
