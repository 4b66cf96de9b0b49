import { plural } from "../../diagnostics/wording.js";
import { diskTree, findRoot } from "../project/disk.js";
import { checkFolder, optimisingIfLarge } from "../project/load.js";
import { type ExitCode, type ProjectOptions, report } from "../terminal/report.js";
import { testFiles } from "../test-runner/cases.js";

export async function check(options: ProjectOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const sources = diskTree(root);
  const { diagnostics, project } = await optimisingIfLarge(sources, (tree) => checkFolder(root, { tree }));
  const hasTests = project && testFiles(sources).length > 0;
  const tests = hasTests ? await (await import("../test-runner/read-cases.js")).readCases(sources, project) : undefined;
  return report(
    root,
    [...diagnostics, ...(tests?.diagnostics ?? [])],
    options.format,
    project && `No errors in ${plural(project.agents.size, "agent")}.`,
  );
}
