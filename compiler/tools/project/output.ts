// Writes generated code to disk, or checks that what is there is up to date.

import fs from "node:fs";
import path from "node:path";
import type { CompileResult } from "../../compile.js";
import type { Format } from "../../diagnostics/render.js";
import { Reporter } from "../../diagnostics/reporter.js";
import { wholeFile } from "../../diagnostics/source.js";
import { oneLine } from "../../diagnostics/terminal-text.js";
import { plural, quote } from "../../diagnostics/wording.js";
import { type OutputPlan, planOutput, staleOutput } from "../../emit/output-plan.js";
import { isWithin, reservedFolder } from "../../model/paths.js";
import type { SourceTree } from "../../model/source-tree.js";
import { relativeTo } from "../../model/source-tree.js";
import { type ExitCode, report } from "../terminal/report.js";
import { disk, removeDrafts, replaceFile } from "./disk.js";

export interface Compiled extends Omit<CompileResult, "dependencies"> {
  /** The files of the agents that `project` and `files` leave out, because they are up to date on disk. */
  readonly kept?: ReadonlySet<string>;
}

/** Brings the output folder up to date with a compilation, and says what happened. */
export function writeOutput(root: string, tree: SourceTree, result: Compiled, format?: Format): ExitCode {
  const { project, files, diagnostics, kept = new Set() } = result;
  if (!project) return report(root, diagnostics, format);
  const list: SourceTree["list"] = (folder, how) => tree.list(folder, how).filter((file) => !kept.has(file));
  const plan = planOnDisk(root, project.out, files, { ...tree, list });
  if (plan.obstacles.length > 0) return report(root, [...diagnostics, ...plan.obstacles], format);
  // In a format for programs, standard output holds only diagnostics.
  const log = format === undefined || format === "human" ? process.stdout : process.stderr;
  applyPlan(root, plan, (orphan) => log.write(`Removed ${oneLine(orphan)}, a generated file with no source.\n`));
  const changes = [
    plan.writes.length > 0 && `${plural(plan.writes.length, "file")} written`,
    plan.orphans.length > 0 && `${plural(plan.orphans.length, "file")} removed`,
  ];
  const summary = changes.filter(Boolean).join(", ") || "nothing changed";
  return report(
    root,
    diagnostics,
    format,
    `Built ${plural(project.agents.size + kept.size, "agent")} into ${project.out}: ${summary}.`,
  );
}

/** Reports each difference between the output folder and a compilation, for `build --check`. */
export function verifyOutput(root: string, tree: SourceTree, result: Compiled, format?: Format): ExitCode {
  const { project, files, diagnostics } = result;
  if (!project) return report(root, diagnostics, format);
  const stale = staleOutput(planOnDisk(root, project.out, files, tree));
  return report(root, [...diagnostics, ...stale], format, `The code in ${project.out} is up to date.`);
}

export interface DiskPlan extends OutputPlan {
  /** The root-relative folders that hold generated files. */
  readonly folders: readonly string[];
}

/** `planOutput`, once it is known that every folder of the output really lies in the project. */
export function planOnDisk(root: string, out: string, files: ReadonlyMap<string, string>, tree: SourceTree): DiskPlan {
  const folders = [...new Set(Array.from(files.keys(), (file) => path.posix.dirname(file)))];
  const reporter = new Reporter();
  for (const folder of folders) checkFolderOnDisk(root, folder, reporter);
  const obstacles = reporter.diagnostics;
  return { folders, ...(obstacles.length > 0 ? { writes: [], orphans: [], obstacles } : planOutput(out, files, tree)) };
}

/** Reports the first part of a root-relative path that is not a folder, or links to where a build must not write. */
function checkFolderOnDisk(root: string, folder: string, reporter: Reporter): void {
  const names = folder.split("/");
  for (let count = 1; count <= names.length; count++) {
    const part = names.slice(0, count).join("/");
    const absolute = path.join(root, part);
    const entry = fs.lstatSync(absolute, { throwIfNoEntry: false });
    if (!entry) return;
    const problem =
      disk.kind(absolute) !== "folder" ? "it is not a folder" : entry.isSymbolicLink() && linkProblem(root, absolute);
    if (!problem) continue;
    reporter.report("foreign-file", wholeFile(part), `A build would write files in here, but ${problem}.`, {
      hint: "Move or delete it, or choose another `out` in agentc.yaml.",
    });
    return;
  }
}

function linkProblem(root: string, link: string): string | undefined {
  const target = relativeTo(disk.realPath(root), disk.realPath(link));
  if (isWithin(target, "..") || path.isAbsolute(target)) return "it is a link that leads out of the project";
  if (target === ".") return "it is a link to the project's root";
  const reserved = reservedFolder(target);
  return reserved && `it is a link into ${quote(reserved)}`;
}

/** Carries out a plan that has no obstacles. Each file is replaced atomically, so another build may run beside it. */
export function applyPlan(root: string, plan: DiskPlan, onRemoval?: (orphan: string) => void): void {
  const remove = (orphan: string): void => {
    onRemoval?.(orphan);
    fs.rmSync(path.join(root, orphan), { force: true });
  };
  // Where the disk ignores case, an orphan may be the old spelling of a file that is about to be written. Any other
  // stays until the files that import it have been replaced.
  const written = new Set(plan.writes.map((write) => write.path.toLowerCase()));
  const isInTheWay = (orphan: string): boolean => written.has(orphan.toLowerCase());
  plan.orphans.filter(isInTheWay).forEach(remove);
  for (const folder of plan.folders) {
    fs.mkdirSync(path.join(root, folder), { recursive: true });
    removeDrafts(path.join(root, folder));
  }
  for (const write of plan.writes) replaceFile(path.join(root, write.path), write.text);
  plan.orphans.filter((orphan) => !isInTheWay(orphan)).forEach(remove);
}
