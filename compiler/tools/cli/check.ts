import { plural } from "../../diagnostics/wording.js";
import { diskTree, findRoot } from "../project/disk.js";
import { checkFolder } from "../project/load.js";
import { optimisingIfLarge } from "../project/optimiser.js";
import { testFiles } from "../test-runner/test-files.js";
import { type ExitCode, type ProjectOptions, report } from "./report.js";

export async function check(options: ProjectOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const disk = diskTree(root);
  const { diagnostics, project } = await optimisingIfLarge(disk, (tree) => checkFolder(root, { tree }));
  const hasTests = project && testFiles(disk, project).length > 0;
  const tests = hasTests ? await (await import("../test-runner/read-cases.js")).readCases(disk, project) : undefined;
  return report(
    root,
    [...diagnostics, ...(tests?.diagnostics ?? [])],
    options.format,
    project && `No errors in ${plural(project.agents.size, "agent")}.`,
  );
}
