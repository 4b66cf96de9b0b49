import path from "node:path";
import { parseTsconfig, type TsConfigJsonResolved } from "get-tsconfig";

/**
 * A tsconfig.json on disk, merged with those that it extends. Throws when one cannot be found or read. `onRead` hears
 * of each file that took part, so that a watcher follows them.
 */
export function readTsconfig(file: string, onRead?: (file: string) => unknown): TsConfigJsonResolved {
  const cache = new Map<string, string>();
  try {
    const config = parseTsconfig(file, cache);
    // The library's parser is lenient, and would take UTF-16 for an empty file.
    if ([...cache.values()].some((read) => typeof read === "string" && read.includes("\0")))
      throw new Error("It, or a file that it extends, is not UTF-8.");
    return config;
  } finally {
    // The library tells what it has looked at only through the keys of its cache.
    for (const key of cache.keys()) {
      const [, seen] = /^(?:existsSync|readFileSync):(.*?)(?::utf8)?$/s.exec(key) ?? [];
      if (seen !== undefined) onRead?.(path.resolve(seen));
    }
  }
}
