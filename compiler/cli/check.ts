import { plural } from "../diagnostics/wording.js";
import { diskTree, findRoot } from "./files.js";
import { checkFolder } from "./load.js";
import { optimisingIfLarge } from "./optimiser.js";
import { type ExitCode, type ProjectOptions, report } from "./report.js";
import { testFiles } from "./testing/test-files.js";

export async function check(options: ProjectOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const disk = diskTree(root);
  const { diagnostics, project } = await optimisingIfLarge(disk, (tree) => checkFolder(root, { tree }));
  const hasTests = project && testFiles(disk, project).length > 0;
  const tests = hasTests ? await (await import("./testing/read-cases.js")).readCases(disk, project) : undefined;
  return report(
    root,
    [...diagnostics, ...(tests?.diagnostics ?? [])],
    options.format,
    project && `No errors in ${plural(project.agents.size, "agent")}.`,
  );
}
