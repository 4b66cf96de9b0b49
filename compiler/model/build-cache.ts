import type { FileContent } from "./source-tree.js";

/** Keeps the results of slow, pure work from one process to the next. A build is the same with it and without. */
export interface BuildCache {
  /** A short text that stands for some content in a key. */
  digest(content: FileContent): string;
  /**
   * What `compute` gives. `kind` names the work, as a part of a file's name, and `key` must hold all that it depends on.
   * Nothing is kept of an undefined result, so work that finds a mistake is done again.
   */
  text(kind: string, key: string, compute: () => string | undefined): string | undefined;
}

export const NO_BUILD_CACHE: BuildCache = { digest: () => "", text: (_kind, _key, compute) => compute() };

/** `BuildCache.text` for plain data. A new result goes through JSON too, so that it cannot differ from a kept one. */
export function cachedData<Data>(
  cache: BuildCache,
  kind: string,
  key: readonly unknown[],
  compute: () => Data | undefined,
): Data | undefined {
  const text = cache.text(kind, JSON.stringify(key), () => JSON.stringify(compute()));
  return text === undefined ? undefined : JSON.parse(text);
}
