import { isWithin } from "./paths.js";

export type FileContent = string | Uint8Array;

/** All that the compiler knows of a project. Paths are relative to its root, with forward slashes. */
export interface SourceTree {
  /** Every file under a folder, at any depth and in any order. The root is ".". */
  list(folder: string, options?: { readonly skipLinks?: boolean }): readonly string[];
  /** Undefined unless a file has exactly this path, case included. */
  read(path: string): FileContent | undefined;
}

export type SourceFiles = { readonly [path: string]: FileContent } | ReadonlyMap<string, FileContent>;

/** Hidden files and installed packages are never sources. */
export function isIgnoredName(name: string): boolean {
  return name.startsWith(".") || name === "node_modules";
}

export function memoryTree(files: SourceFiles): SourceTree {
  const contents: ReadonlyMap<string, FileContent> = files instanceof Map ? files : new Map(Object.entries(files));
  return {
    list: (folder) =>
      [...contents.keys()].filter(
        (path) =>
          isWithin(path, folder) && !(folder === "." ? path : path.slice(folder.length)).split("/").some(isIgnoredName),
      ),
    read: (path) => contents.get(path),
  };
}
