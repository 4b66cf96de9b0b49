import type { FileContent } from "./source-tree.js";

/** Keeps the results of slow, pure work from one process to the next. A build is the same with it and without. */
export interface BuildCache {
  /**
   * What `compute` gives for `input`, which with `kind` must be all that it depends on. Nothing is kept of an undefined
   * result, so work that finds a mistake is done again. `kind` is a part of a file's name.
   */
  text(kind: string, input: FileContent, compute: () => string | undefined): string | undefined;
}

export const NO_BUILD_CACHE: BuildCache = { text: (_kind, _input, compute) => compute() };
