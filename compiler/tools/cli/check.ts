import { oneLine } from "../../diagnostics/terminal-text.js";
import { plural } from "../../diagnostics/wording.js";
import { diskTree, findRoot } from "../project/disk.js";
import { checkFolder } from "../project/load.js";
import { type ExitCode, type ProjectOptions, report } from "../terminal/report.js";
import { testFiles } from "../test-runner/cases.js";

export interface CheckOptions extends ProjectOptions {
  readonly fix?: boolean;
}

export async function check(options: CheckOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  if (options.fix) {
    // In a format for programs, standard output holds only diagnostics.
    const log = (options.format ?? "human") === "human" ? process.stdout : process.stderr;
    for (const [{ file, line, message }, { title }] of await (await import("../project/fix.js")).fixFolder(root))
      log.write(`${oneLine(`Fixed ${file}:${line}: ${message} ${title}.`)}\n`);
  }
  const sources = diskTree(root);
  const { diagnostics, project } = await checkFolder(root, { tree: sources });
  const hasTests = project && testFiles(sources).length > 0;
  const tests = hasTests ? (await import("../test-runner/read-cases.js")).readCases(sources, project) : undefined;
  const hasEvals = project && testFiles(sources, "eval").length > 0;
  const evals = hasEvals ? (await import("../evals/read-evals.js")).readEvals(sources, project) : undefined;
  return report(
    root,
    [...diagnostics, ...(tests?.diagnostics ?? []), ...(evals?.diagnostics ?? [])],
    options.format,
    project && `No errors in ${plural(project.agents.size, "agent")}.`,
  );
}
