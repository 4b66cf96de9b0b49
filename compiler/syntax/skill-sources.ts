// Keeps the YAML files of skills that lie in the source folder from being taken for sources.

import { posix } from "node:path";
import { append } from "../model/groups.js";
import { sourceKind } from "../model/paths.js";
import { foldersAround, skillFilesByFolder, skillsPath } from "../model/skill-paths.js";
import { contentText, type SourceTree } from "../model/source-tree.js";

/** A key that every agent has, in YAML or in JSON. */
const AGENT_KEY = /^(?:\ufeff?signature|extends)\s*:|"(?:signature|extends)"\s*:/m;

/**
 * The paths that belong to no skill. A folder with a SKILL.md is a skill if an agent outside it names it, or if it holds
 * no sources: otherwise it is an agent's own folder, whose prompt happens to have that name.
 * `entriesOf` gives the `skills` of an agent's file.
 */
export function withoutSkills(
  paths: readonly string[],
  tree: SourceTree,
  entriesOf: (path: string) => readonly (string | undefined)[],
): readonly string[] {
  const mains = skillFilesByFolder(paths);
  const skillsAround = (path: string): string[] => foldersAround(path).filter((folder) => mains.has(folder));
  if (mains.size === 0) return paths;
  const textOf = (path: string): string => contentText(tree.read(path) ?? "");
  const yaml = paths.filter((path) => sourceKind(path) !== undefined);
  const looksLikeSource = (path: string): boolean => sourceKind(path) !== "agent" || AGENT_KEY.test(textOf(path));
  const withSources = new Set(
    yaml.filter((path) => skillsAround(path).length > 0 && looksLikeSource(path)).flatMap(skillsAround),
  );
  const namedBy = new Map<string, string[]>();
  for (const path of withSources.size > 0 ? yaml : []) {
    for (const written of sourceKind(path) === "agent" && textOf(path).includes("skills") ? entriesOf(path) : []) {
      const entry = written === undefined ? undefined : skillsPath(posix.dirname(path), written);
      if (entry && "path" in entry) append(namedBy, entry.path, path);
    }
  }
  const isNamed = (folder: string): boolean =>
    [...foldersAround(folder), folder].some((entry) =>
      namedBy.get(entry)?.some((agent) => !foldersAround(agent).includes(folder)),
    );
  const skills = new Set([...mains.keys()].filter((folder) => !withSources.has(folder) || isNamed(folder)));
  return paths.filter((path) => !foldersAround(path).some((folder) => skills.has(folder)));
}
