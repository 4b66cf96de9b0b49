import { setFlagsFromString } from "node:v8";
import type { SourceTree } from "../../model/source-tree.js";

const LARGE_FILE_COUNT = 300;
const LARGE_BYTES = 500_000;

let isHeld = false;

/** Lets V8 optimise again. Call it before heavy work. */
export function releaseOptimiser(): void {
  if (isHeld) setFlagsFromString("--opt");
  isHeld = false;
}

/**
 * Runs a compilation with V8's optimising compiler held back until the project proves large. A build of 100 agents
 * ends before optimised code pays off, and making that code doubles its processor time.
 */
export async function optimisingIfLarge<Result>(
  tree: SourceTree,
  work: (tree: SourceTree) => Promise<Result>,
): Promise<Result> {
  let bytes = 0;
  const watched: SourceTree = {
    list(folder, options) {
      const paths = tree.list(folder, options);
      if (paths.length > LARGE_FILE_COUNT) releaseOptimiser();
      return paths;
    },
    read(path) {
      const content = tree.read(path);
      bytes += content?.length ?? 0;
      if (bytes > LARGE_BYTES) releaseOptimiser();
      return content;
    },
  };
  setFlagsFromString("--no-opt");
  // In a large build, inlining costs a sixth of the processor time and gains next to nothing.
  setFlagsFromString("--no-turbo-inlining");
  isHeld = true;
  try {
    return await work(watched);
  } finally {
    // V8 accepts a code cache, Node's own included, only under the flags that it was made with.
    releaseOptimiser();
    setFlagsFromString("--turbo-inlining");
  }
}
