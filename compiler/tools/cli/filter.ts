// The optional filter of `agentc test` and `agentc eval`.

import path from "node:path";

/** A path to one of `files`, absolute or from the working directory, becomes its name in the project. */
export function inProject(filter: string | undefined, root: string, files: readonly string[]): string | undefined {
  if (filter === undefined) return undefined;
  const absolute = path.resolve(filter);
  return files.find((file) => path.resolve(root, file) === absolute) ?? filter;
}
