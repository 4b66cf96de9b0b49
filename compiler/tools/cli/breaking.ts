import fs from "node:fs";
import { Reporter } from "../../diagnostics/reporter.js";
import { plural, quote } from "../../diagnostics/wording.js";
import { CONFIG_FILE } from "../../model/paths.js";
import type { SourceTree } from "../../model/source-tree.js";
import { AUDIENCES, type Change } from "../../reports/breaking/change.js";
import { compareProjects } from "../../reports/breaking/compare.js";
import { parseConfig, sourceKind } from "../../syntax/parse-project.js";
import { findRoot } from "../project/disk.js";
import { GitCommit } from "../project/git-commit.js";
import { checkFolder } from "../project/load.js";
import { loadProject } from "./project.js";
import { type ExitCode, type ProjectOptions, report, usesColor } from "./report.js";

export interface BreakingOptions extends ProjectOptions {
  readonly against?: string;
}

export async function breaking({ against = "", ...options }: BreakingOptions): Promise<ExitCode> {
  const root = fs.realpathSync(findRoot(options.project));
  const commit = new GitCommit(root, against);
  const current = await loadProject(options);
  if (!current) return 1;
  const tree = commit.tree(root);
  const old = hasSources(tree)
    ? await checkFolder(root, { tree, view: commit.view, allowMissingHandlers: true })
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
  process.stdout.write(options.format === "json" ? `${JSON.stringify(json)}\n` : render(changes, against));
  return isBreaking ? 1 : 0;
}

function hasSources(tree: SourceTree): boolean {
  const { folders } = parseConfig(tree, new Reporter());
  return !folders || tree.list(folders.agents).some((file) => sourceKind(file) === "agent" && file !== CONFIG_FILE);
}

function render(changes: readonly Change[], against: string): string {
  const hasColor = usesColor(process.stdout);
  const paint = (code: number, text: string): string => (hasColor ? `\u001b[${code}m${text}\u001b[0m` : text);
  const lines = changes.flatMap(({ agent, file, message, breaks }, index) => {
    const heading =
      changes[index - 1]?.file === file && changes[index - 1]?.agent === agent
        ? []
        : [paint(1, agent === undefined ? file : `${agent} (${file})`)];
    const verdict =
      breaks.length > 0 ? paint(31, `breaks ${breaks.map((whom) => AUDIENCES[whom]).join(", ")}`) : paint(32, "safe");
    return [...(index > 0 && heading.length > 0 ? [""] : []), ...heading, `  ${verdict}: ${printable(message)}`];
  });
  const count = changes.filter(({ breaks }) => breaks.length > 0).length;
  if (changes.length === 0) return `No contract has changed since ${against}.\n`;
  return `${lines.join("\n")}\n\n${plural(changes.length, "change")} since ${against}: ${count === 0 ? "none" : count} breaking.\n`;
}

/** Labels and patterns are the user's text, and must not steer the terminal. */
function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, "\ufffd");
}
