// Writes generated code to disk, or checks that what is there is up to date.
import fs from "node:fs";
import path from "node:path";
import type { CompileResult } from "../../compile.js";
import type { Format } from "../../diagnostics/render.js";
import { plural } from "../../diagnostics/wording.js";
import { type OutputPlan, planOutput, staleOutput } from "../../emit/output-plan.js";
import type { SourceTree } from "../../model/source-tree.js";
import { type ExitCode, report } from "../terminal/report.js";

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

/** Reports each difference between the output folder and a compilation, for `build --check`. */
export function verifyOutput(root: string, tree: SourceTree, result: CompileResult, format?: Format): ExitCode {
  const { project, files, diagnostics } = result;
  if (!project) return report(root, diagnostics, format);
  const stale = staleOutput(planOutput(project.out, files, tree));
  return report(root, [...diagnostics, ...stale], format, `The code in ${project.out} is up to date.`);
}

export function applyPlan(root: string, { writes, orphans }: OutputPlan): void {
  // Orphans go first: where the disk ignores case, one may be the old spelling of a file that is about to be written.
  for (const orphan of orphans) fs.rmSync(path.join(root, orphan));
  for (const folder of new Set(writes.map((write) => path.posix.dirname(write.path)))) {
    fs.mkdirSync(path.join(root, folder), { recursive: true });
  }
  for (const write of writes) fs.writeFileSync(path.join(root, write.path), write.text);
}
