// Which folders are skills, going by paths alone.

import { posix } from "node:path";
import { compareText, type ResolvedPath, resolvePath } from "./paths.js";

/** The file that makes a folder a skill. The specification's own validator takes the second spelling too. */
export const SKILL_FILES: readonly string[] = ["SKILL.md", "skill.md"];

const isSkillFile = (path: string): boolean => SKILL_FILES.includes(posix.basename(path));

/** The folder that an entry of `skills` names. The path of a SKILL.md stands for its folder. */
export function skillsPath(from: string, written: string): ResolvedPath {
  return resolvePath(from, isSkillFile(written) ? posix.dirname(written) : written);
}

/** The folders that hold a root-relative path, from the root down. */
export function foldersAround(path: string): string[] {
  const folder = posix.dirname(path);
  return folder === "." ? [folder] : [...foldersAround(folder), folder];
}

/** Each folder among some paths that has a SKILL.md, with that file. */
export function skillFilesByFolder(paths: readonly string[]): Map<string, string> {
  const mains = paths.filter(isSkillFile).sort(compareText).reverse();
  return new Map(mains.map((main) => [posix.dirname(main), main]));
}

export interface SkillFolder {
  readonly folder: string;
  readonly main: string;
  /** Every file in it, in order. */
  readonly files: string[];
}

/** The skills among some paths, in order. A SKILL.md inside another skill is just one of that skill's files. */
export function skillFolders(paths: readonly string[]): SkillFolder[] {
  const mains = skillFilesByFolder(paths);
  const skills = new Map<string, SkillFolder>();
  for (const path of [...paths].sort(compareText)) {
    const folder = foldersAround(path).find((one) => mains.has(one));
    const main = mains.get(folder ?? "");
    if (folder === undefined || main === undefined) continue;
    const skill = skills.get(folder) ?? { folder, main, files: [] };
    skills.set(folder, skill);
    skill.files.push(path);
  }
  return [...skills.values()];
}
