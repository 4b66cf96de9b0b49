import path from "node:path";
import { listOf } from "../../diagnostics/wording.js";
import { planStubs } from "../../handlers/stubs.js";
import { disk, findRoot, updateFile } from "../project/disk.js";
import { followTsconfig } from "../project/import-extension.js";
import { checkFolder } from "../project/load.js";
import { type ExitCode, type ProjectOptions, report } from "../terminal/report.js";

export async function stubs(options: ProjectOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const checked = await followTsconfig(await checkFolder(root, { allowMissingHandlers: true }), root, disk);
  if (!checked.project) return report(root, checked.diagnostics, options.format);
  const { edits, diagnostics } = planStubs(checked.project, root, disk);
  if (diagnostics.length > 0) return report(root, diagnostics, options.format);
  for (const { file, text } of edits) updateFile(path.join(root, file), text);
  const lines = edits.map(
    ({ file, added, isNew }) => `${isNew ? "Created" : "Extended"} ${file} with ${listOf(added)}.`,
  );
  const summary =
    edits.length > 0
      ? [...lines, "Run `agentc build` to generate the types that they import."].join("\n")
      : "No handler is missing.";
  return report(root, checked.diagnostics, options.format, summary);
}
