import { posix } from "node:path";
import type { Fix } from "../diagnostics/fixes.js";
import type { Reporter } from "../diagnostics/reporter.js";
import { didYouMean, listOf, quote } from "../diagnostics/wording.js";
import { resolvePath, sourceKind } from "../model/paths.js";
import type { FileContent, SourceTree } from "../model/source-tree.js";
import type { Place } from "../syntax/place.js";

const MOST_MOVED = 3;

/** Whether a path names a TypeScript or JavaScript module that has code, which a declaration file does not. */
export function isScript(path: string): boolean {
  return /.\.(?:[cm]?[jt]s|tsx)$/.test(path) && !/\.d\.[cm]?ts$/.test(path);
}

/** As in an import, `.js` may stand for a TypeScript file. */
export function scriptSpellings(path: string): string[] {
  return [path, path.replace(/js$/, "ts")];
}

/** The file that a path in the YAML names. `spellings` gives the paths that may stand for it. */
export function referencedFile(
  written: string,
  place: Place,
  tree: SourceTree,
  reporter: Reporter,
  spellings: (path: string) => string[] = (path) => [path],
  advice = "",
  create?: (path: string) => readonly Fix[],
): { path: string; content: FileContent } | undefined {
  const folder = posix.dirname(place.source.path);
  const resolved = resolvePath(folder, written);
  if (!("path" in resolved)) {
    reporter.report("missing-file", place, `The path ${quote(written)} ${resolved.problem}.`, resolved);
    return undefined;
  }
  for (const path of spellings(resolved.path)) {
    const content = tree.read(path);
    if (content !== undefined) return { path, content };
  }
  reporter.report("missing-file", place, `There is no file ${quote(resolved.path)}.`, {
    hint: () => {
      const near = pathsNear(folder, posix.dirname(resolved.path), tree);
      return pathMeant(written.replace(/^\.\//, ""), near) ?? `The path is relative to this file.${advice}`;
    },
    fixes: create && (() => create(resolved.path)),
  });
  return undefined;
}

/** "Did you mean" a path that is spelt alike, or else a file of that name in another folder. An agent is never meant. */
function pathMeant(written: string, near: readonly string[]): string | undefined {
  const spell = (path: string): string => path.replace(/^(?!\.\.\/)/, "./");
  const alike = didYouMean(written, sourceKind(written) ? near : near.filter((path) => !sourceKind(path)), spell);
  if (alike) return `${alike} Case matters.`;
  const ending = `/${posix.basename(written)}`;
  const moved = near.filter((path) => `/${path}`.endsWith(ending)).slice(0, MOST_MOVED);
  return moved.length > 0 ? `Did you mean ${listOf(moved.map(spell), "or")}?` : undefined;
}

/** The results of `pathsNear` by the two listings, cached because one moved folder can break a reference in every agent. */
const nearbyPaths = new WeakMap<readonly string[], WeakMap<readonly string[], string[]>>();

/** The files under two folders, relative to the first. */
function pathsNear(folder: string, other: string, tree: SourceTree): string[] {
  const [own, others] = [tree.list(folder), tree.list(other)];
  const known = nearbyPaths.get(own) ?? new WeakMap<readonly string[], string[]>();
  const paths =
    known.get(others) ?? Array.from(new Set([...own, ...others]), (path) => posix.relative(`/${folder}`, `/${path}`));
  nearbyPaths.set(own, known.set(others, paths));
  return paths;
}
