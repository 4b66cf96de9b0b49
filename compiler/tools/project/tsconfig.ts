import path from "node:path";
import type { TsConfigJsonResolved } from "get-tsconfig";
import type { FileSystem } from "../../model/source-tree.js";

export const TSCONFIG = "tsconfig.json";

/**
 * A tsconfig.json on disk, merged with those that it extends. Throws when one cannot be found. `fileSystem` is asked
 * about each file that took part, so that a watcher follows them.
 */
export async function readTsconfig(file: string, fileSystem: FileSystem): Promise<TsConfigJsonResolved> {
  const { parseTsconfig } = await import("get-tsconfig");
  const cache = new Map<string, string>();
  try {
    return parseTsconfig(file, cache);
  } finally {
    // The library tells what it has looked at only through the keys of its cache.
    for (const key of cache.keys()) {
      const [, seen] = /^(?:existsSync|readFileSync):(.*?)(?::utf8)?$/s.exec(key) ?? [];
      if (seen !== undefined) fileSystem.kind(path.resolve(seen));
    }
  }
}
