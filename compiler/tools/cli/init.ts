import fs from "node:fs";
import path from "node:path";
import { Reporter } from "../../diagnostics/reporter.js";
import { planOutput } from "../../emit/output-plan.js";
import { CONFIG_FILE, isWithin } from "../../model/paths.js";
import { type Folders, parseConfig, sourceKind } from "../../syntax/parse-project.js";
import { applyPlan, diskTree, findUpward } from "../project/disk.js";
import { exampleFiles } from "../project/init/example.js";
import { nextSteps } from "../project/init/next-steps.js";
import { ignoreAddition, ignoreLines, type ScaffoldFile, scaffoldFiles } from "../project/init/scaffold.js";
import { compileFolder } from "../project/load.js";
import { type ExitCode, type ProjectOptions, report } from "./report.js";

/** What became of one file. `advice` is what is left for the user to do. */
interface Outcome {
  readonly action: "created" | "updated" | "skipped";
  readonly path: string;
  readonly advice?: string | undefined;
}

/** Adds what a project lacks, and builds it. No byte that was there before is changed. */
export async function init(folder: string | undefined, options: ProjectOptions, version: string): Promise<ExitCode> {
  const root = path.resolve(options.project ?? ".", folder ?? ".");
  if (!makeFolder(root)) throw new Error(`${root} is not a folder.`);
  const reporter = new Reporter();
  const { folders } = parseConfig(diskTree(root), reporter);
  if (report(root, reporter.diagnostics) !== 0 || !folders) return 1;

  const example = exampleName(root, folders);
  const examples = example === undefined ? [] : [...exampleFiles(example, folders)];
  const files = [...scaffoldFiles(folders), ...examples.map(([file, text]) => ({ path: file, text }))];
  const outcomes = [
    ...files.map((file) => create(root, file)),
    ...Array.from(ignoreLines(folders), ([file, lines]) => ignore(root, file, lines)),
  ];
  process.stdout.write(describe(outcomes));

  const { project, files: generated, diagnostics } = await compileFolder(root);
  if (!project) return report(root, diagnostics);
  const plan = planOutput(project.out, generated, diskTree(root));
  if (report(root, [...diagnostics, ...plan.obstacles]) !== 0) return 1;
  const isBuilt = plan.orphans.length === 0 && plan.writes.every(({ current }) => current === undefined);
  if (isBuilt) applyPlan(root, plan);
  if (isBuilt && plan.writes.length > 0) process.stdout.write(`Built ${project.out}. Check it in with the rest.\n\n`);
  const isInstalled = (name: string): boolean => findUpward(root, `node_modules/${name}`) !== undefined;
  const hasPackage = isInstalled("@agentc/core") && textOf(root, "package.json")?.includes('"@agentc/core"');
  const versionToInstall = hasPackage ? undefined : version;
  process.stdout.write(
    nextSteps({ folder: path.relative(".", root), project, example, isBuilt, versionToInstall, isInstalled }),
  );
  return 0;
}

/** A name whose files are free, or are the example's already. A project with agents of its own needs no example. */
function exampleName(root: string, folders: Folders): string | undefined {
  const agents = diskTree(root)
    .list(folders.agents)
    .filter((file) => sourceKind(file) === "agent" && file !== CONFIG_FILE && !isWithin(file, folders.out));
  for (let number = 1; ; number++) {
    const name = `calendar${number === 1 ? "" : number}`;
    const files = exampleFiles(name, folders);
    const fits = [...files].every(([file, text]) =>
      [undefined, text].includes(textOf(root, file)?.replaceAll("\r", "")),
    );
    if (fits) return agents.every((file) => files.has(file)) ? name : undefined;
  }
}

function create(root: string, { path: file, otherPath, text, advice }: ScaffoldFile): Outcome {
  for (const candidate of otherPath === undefined ? [file] : [file, otherPath]) {
    const existing = textOf(root, candidate);
    if (existing !== undefined) return { action: "skipped", path: candidate, advice: advice?.(existing) };
  }
  if (!makeFolder(path.dirname(path.join(root, file)))) {
    return { action: "skipped", path: file, advice: "a file has the name of its folder. Move it, and run this again." };
  }
  fs.writeFileSync(path.join(root, file), text, { flag: "wx" });
  return { action: "created", path: file };
}

function ignore(root: string, file: string, lines: readonly string[]): Outcome {
  const existing = textOf(root, file);
  const addition = ignoreAddition(existing ?? "", lines);
  if (existing === undefined) return create(root, { path: file, text: addition });
  if (addition === "") return { action: "skipped", path: file };
  // UTF-8 would spoil a file that PowerShell saved as UTF-16, and a link leads to a file that others share.
  if (existing.includes("\0") || !fs.lstatSync(path.join(root, file)).isFile()) {
    const advice = `it is not a plain UTF-8 file. It needs the lines: ${lines.join(" ")}`;
    return { action: "skipped", path: file, advice };
  }
  fs.appendFileSync(path.join(root, file), addition);
  return { action: "updated", path: file };
}

/** Undefined only when nothing has this name. A folder or a broken link has no text, but is the user's all the same. */
function textOf(root: string, file: string): string | undefined {
  const absolute = path.join(root, file);
  if (fs.existsSync(absolute)) return fs.statSync(absolute).isFile() ? fs.readFileSync(absolute, "utf8") : "";
  const folder = fs.existsSync(path.dirname(absolute)) ? fs.statSync(path.dirname(absolute)) : undefined;
  return folder?.isDirectory() && fs.lstatSync(absolute, { throwIfNoEntry: false }) ? "" : undefined;
}

/** Returns false when a file is in the way. */
function makeFolder(folder: string): boolean {
  try {
    fs.mkdirSync(folder, { recursive: true });
    return true;
  } catch (error) {
    if (["EEXIST", "ENOTDIR"].includes(Object(error).code)) return false;
    throw error;
  }
}

function describe(outcomes: readonly Outcome[]): string {
  const lines = outcomes.map(({ action, path: file }) => `  ${action}  ${file}\n`).join("");
  const advice = outcomes.flatMap(({ path: file, advice }) =>
    advice === undefined ? [] : [`  ${file}: ${advice.replaceAll("\n", "\n  ")}\n`],
  );
  return `${lines}\n${advice.length > 0 ? `To do by hand:\n${advice.join("")}\n` : ""}`;
}
