// Loads only what some agents need of a large project, so that a command about one does not pay for a thousand.
import { check } from "../../compile.js";
import { groupedBy } from "../../model/groups.js";
import type { Project } from "../../model/ir.js";
import { type SourceKind, sourceKind } from "../../model/paths.js";
import { contentText, readingOnce, realPathOf, type SourceTree } from "../../model/source-tree.js";
import { foldersOf, sourcePaths } from "../../syntax/parse.js";
import type { ProjectOptions } from "../terminal/report.js";
import { diskTree, findRoot } from "./disk.js";
import { diskCache } from "./disk-cache.js";
import { loadProject } from "./load.js";

/** A smaller project is checked whole in a fraction of a second. */
const FEWEST_AGENTS = 200;

/** The names that a file declares, where they are written plainly. A file without a match is always loaded. */
const DECLARED: { readonly [Kind in SourceKind]?: RegExp } = {
  agent: /^name: +["']?([\w-]+)["']?(?: +#.*| *)$|^\{\s*"name": *"([\w-]+)"/gm,
  module: /^namespace: +["']?([\w-]+)/gm,
  types: /\b([A-Z]\w*)["']?:/g,
};

/** Agents' names. A function finds them only if the project is large, and gives undefined if it needs all. */
type Names = readonly string[] | ((tree: SourceTree, root: string) => readonly string[] | undefined);

/**
 * `loadProject` for a command that needs only the agents in `names`, and those below them. A mistake in what they use
 * is reported as the whole project has it.
 */
export async function loadAgents(names: Names, options: ProjectOptions): ReturnType<typeof loadProject> {
  const root = findRoot(options.project);
  const project = checkPart(root, readingOnce(diskTree(root)), names);
  return project ? { root, project } : loadProject(options);
}

/**
 * Checks the files that `names` lead to. Those are found by words, without parsing: one too many does no harm, and one
 * too few is an error. Undefined after any error, such as that of a function whose types are in TypeScript.
 */
function checkPart(root: string, tree: SourceTree, wanted: Names): Project | undefined {
  const folders = foldersOf(tree);
  const paths = folders ? sourcePaths(tree, folders) : [];
  const agentPaths = paths.filter((path) => sourceKind(path) === "agent");
  if (agentPaths.length < FEWEST_AGENTS) return undefined;
  const names = typeof wanted === "function" ? wanted(tree, root) : wanted;
  if (!names) return undefined;
  const textOf = (path: string): string => contentText(tree.read(path) ?? "");
  const declared = new Map(
    paths.flatMap((path) => {
      const kind = sourceKind(path);
      const pattern = kind && DECLARED[kind];
      if (!pattern) return [];
      return [[path, Array.from(textOf(path).matchAll(pattern), ([, plain, inJson = ""]) => plain ?? inJson)] as const];
    }),
  );
  const declarers = groupedBy(declared.keys(), (path) => declared.get(path) ?? []);
  const declaring = (words: readonly string[]): string[] => words.flatMap((word) => declarers.get(word) ?? []);

  const needed = new Set([
    // A project without agents would be an error.
    ...(names.length > 0 ? declaring(names) : agentPaths.slice(0, 1)),
    ...[...declared].flatMap(([path, found]) => (found.length === 0 ? path : [])),
  ]);
  // A set's iterator also visits what is added on the way.
  for (const path of needed) {
    const words = new Set(textOf(path).match(/\w+(?:-+\w+)*/g));
    for (const other of declaring([...words])) needed.add(other);
  }

  const part: SourceTree = {
    list: (folder, how) => tree.list(folder, how).filter((path) => needed.has(path) || !declared.has(path)),
    read: (path) => tree.read(path),
    realPath: (path) => realPathOf(tree, path),
  };
  const { project } = check(part, { buildCache: diskCache(root) });
  // Without the agent that uses a skill, an example among that skill's files passes for an agent.
  if (!project || !names.every((name) => needed.has(project.agents.get(name)?.file ?? ""))) return undefined;
  return { ...project, omitted: agentPaths.flatMap((path) => (needed.has(path) ? [] : (declared.get(path) ?? []))) };
}
