import { plural } from "../diagnostics/wording.js";
import { diskTree, findRoot } from "./files.js";
import { checkFolder } from "./load.js";
import { optimisingIfLarge } from "./optimiser.js";
import { type ExitCode, type ProjectOptions, report } from "./report.js";

export async function check(options: ProjectOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const { diagnostics, project } = await optimisingIfLarge(diskTree(root), (tree) => checkFolder(root, { tree }));
  return report(root, diagnostics, options.format, project && `No errors in ${plural(project.agents.size, "agent")}.`);
}
