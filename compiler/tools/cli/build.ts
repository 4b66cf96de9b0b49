import type { CompileResult } from "../../compile.js";
import type { Format } from "../../diagnostics/render.js";
import { plural } from "../../diagnostics/wording.js";
import { planOutput, staleOutput } from "../../emit/output-plan.js";
import type { SourceTree } from "../../model/source-tree.js";
import { applyPlan, diskTree, findRoot } from "../project/disk.js";
import { compileFolder } from "../project/load.js";
import { optimisingIfLarge } from "../project/optimiser.js";
import { type ExitCode, type ProjectOptions, report } from "./report.js";

export interface BuildOptions extends ProjectOptions {
  readonly check?: boolean;
}

export async function build(options: BuildOptions): Promise<ExitCode> {
  const root = findRoot(options.project);
  const tree = diskTree(root);
  const result = await optimisingIfLarge(tree, (sources) => compileFolder(root, { tree: sources }));
  return (options.check ? verifyOutput : writeOutput)(root, tree, result, options.format);
}

/** Brings the output folder up to date with a compilation, and says what happened. */
export function writeOutput(root: string, tree: SourceTree, result: CompileResult, format?: Format): ExitCode {
  const { project, files, diagnostics } = result;
  if (!project) return report(root, diagnostics, format);
  const plan = planOutput(project.out, files, tree);
  if (plan.obstacles.length > 0) return report(root, [...diagnostics, ...plan.obstacles], format);
  applyPlan(root, plan);
  const changes = [
    plan.writes.length > 0 && `${plural(plan.writes.length, "file")} written`,
    plan.orphans.length > 0 && `${plural(plan.orphans.length, "file")} removed`,
  ];
  const summary = changes.filter(Boolean).join(", ") || "nothing changed";
  return report(
    root,
    diagnostics,
    format,
    `Built ${plural(project.agents.size, "agent")} into ${project.out}: ${summary}.`,
  );
}

function verifyOutput(root: string, tree: SourceTree, result: CompileResult, format?: Format): ExitCode {
  const { project, files, diagnostics } = result;
  if (!project) return report(root, diagnostics, format);
  const stale = staleOutput(planOutput(project.out, files, tree));
  return report(root, [...diagnostics, ...stale], format, `The code in ${project.out} is up to date.`);
}
