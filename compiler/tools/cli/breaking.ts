import fs from "node:fs";
import { painter } from "../../diagnostics/terminal-text.js";
import { quote } from "../../diagnostics/wording.js";
import { type SourceTree, sourceTree } from "../../model/source-tree.js";
import { renderChanges } from "../../reports/breaking/change.js";
import { compareProjects } from "../../reports/breaking/compare.js";
import { foldersOf, sourcePaths } from "../../syntax/parse.js";
import { findRoot } from "../project/disk.js";
import { GitCommit } from "../project/git-commit.js";
import { checkFolder, loadProject } from "../project/load.js";
import { type ExitCode, type ProjectOptions, report, usesColor } from "../terminal/report.js";

export interface BreakingOptions extends ProjectOptions {
  readonly against?: string;
}

export async function breaking({ against = "", ...options }: BreakingOptions): Promise<ExitCode> {
  const root = fs.realpathSync(findRoot(options.project));
  const commit = new GitCommit(root, against);
  const current = await loadProject(options);
  if (!current) return 1;
  // `hasSources` refuses a submodule among the sources. One that holds skills only looks empty.
  const tree = sourceTree(commit.files, root);
  const old = hasSources(commit.tree(root))
    ? await checkFolder(root, { tree, fileSystem: commit.files, allowMissingHandlers: true, allowMissingSkills: true })
    : undefined;
  if (old && !old.project) {
    report(root, old.diagnostics, "human");
    throw new Error(
      `These errors are in the project as it was at ${quote(against)}, so there is nothing to compare with.`,
    );
  }
  if (!old)
    process.stderr.write(`warning: this folder has no agents at ${quote(against)}, so every agent counts as new.\n`);

  const changes = compareProjects(old?.project, current.project);
  const isBreaking = changes.some(({ breaks }) => breaks.length > 0);
  const json = { against, commit: commit.id, breaking: isBreaking, changes };
  process.stdout.write(
    options.format === "json"
      ? `${JSON.stringify(json)}\n`
      : renderChanges(changes, against, painter(usesColor(process.stdout))),
  );
  return isBreaking ? 1 : 0;
}

function hasSources(tree: SourceTree): boolean {
  const folders = foldersOf(tree);
  return !folders || sourcePaths(tree, folders, "agent").length > 0;
}
