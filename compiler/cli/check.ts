import { check as checkSources } from "../compile.js";
import { plural } from "../diagnostics/wording.js";
import { diskTree, findRoot } from "./files.js";
import { type ExitCode, type ProjectOptions, report } from "./report.js";

export function check(options: ProjectOptions): ExitCode {
  const root = findRoot(options.project);
  const { diagnostics, project } = checkSources(diskTree(root));
  return report(root, diagnostics, options.format, project && `No errors in ${plural(project.agents.size, "agent")}.`);
}
