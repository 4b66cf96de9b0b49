import { plural } from "../diagnostics/wording.js";
import { findRoot } from "./files.js";
import { checkFolder } from "./load.js";
import { type ExitCode, type ProjectOptions, report } from "./report.js";

export async function check(options: ProjectOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const { diagnostics, project } = await checkFolder(root);
  return report(root, diagnostics, options.format, project && `No errors in ${plural(project.agents.size, "agent")}.`);
}
