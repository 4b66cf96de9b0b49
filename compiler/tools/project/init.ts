import fs from "node:fs";
import path from "node:path";
import { errorCode } from "../../../runtime/support/unknown.js";
import { Reporter } from "../../diagnostics/reporter.js";
import type { Project } from "../../model/ir.js";
import { CONFIG_FILE } from "../../model/paths.js";
import { providerToInstall } from "../../model/providers.js";
import { type Folders, parseConfig, sourcePaths } from "../../syntax/parse.js";
import { type ExitCode, report } from "../terminal/report.js";
import { shellWord } from "../terminal/text.js";
import { diskTree, findUpward } from "./disk.js";
import { compileFolder } from "./load.js";
import { applyPlan, planOnDisk } from "./output.js";
import {
  EXAMPLE_INPUT,
  EXAMPLE_PROVIDER,
  exampleFiles,
  ignoreAddition,
  ignoreLines,
  type ScaffoldFile,
  scaffoldFiles,
} from "./scaffold.js";

/** Handlers run on Node, and its types also declare what a program prints and fetches with. */
const TYPE_CHECKING = ["typescript", "@types/node@20"];

/** What became of one file. `advice` is what is left for the user to do. */
interface Outcome {
  readonly action: "created" | "updated" | "skipped";
  readonly path: string;
  readonly advice?: string | undefined;
}

/** Adds what a project lacks, and builds it. No byte that was there before is changed. */
export async function initProject(root: string, version: string): Promise<ExitCode> {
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
  const plan = planOnDisk(root, project.out, generated, diskTree(root));
  if (report(root, [...diagnostics, ...plan.obstacles]) !== 0) return 1;
  const isBuilt = plan.orphans.length === 0 && plan.writes.every(({ current }) => current === undefined);
  if (isBuilt) applyPlan(root, plan);
  if (isBuilt && plan.writes.length > 0) process.stdout.write(`Built ${project.out}. Check it in with the rest.\n\n`);
  const isInstalled = (name: string): boolean => findUpward(root, `node_modules/${name}`) !== undefined;
  const hasPackage = isInstalled("@agentc/core") && textOf(root, "package.json")?.includes('"@agentc/core"');
  const versionToInstall = hasPackage ? undefined : version;
  process.stdout.write(
    nextCommands({ folder: path.relative(".", root), project, example, isBuilt, versionToInstall, isInstalled }),
  );
  return 0;
}

/** A name for the example agent whose files do not exist or are the example's own. Undefined if there are other agents. */
function exampleName(root: string, folders: Folders): string | undefined {
  const agents = sourcePaths(diskTree(root), folders, "agent");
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

/** A file's text, or undefined when nothing has this name. A folder or a broken link gives "", so it is never replaced. */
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
    if (["EEXIST", "ENOTDIR"].includes(errorCode(error) ?? "")) return false;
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

interface Situation {
  /** The way from the working directory to the project. Empty when they are the same. */
  readonly folder: string;
  readonly project: Project;
  /** The name of the example agent, if the project has it. */
  readonly example: string | undefined;
  readonly isBuilt: boolean;
  /** This package's version, unless the project has it as an installed dependency. */
  readonly versionToInstall: string | undefined;
  isInstalled(name: string): boolean;
}

/** The commands that the user should type next. */
function nextCommands({ folder, project, example, isBuilt, versionToInstall, isInstalled }: Situation): string {
  const providers = [...new Set(project.presets.map((preset) => preset.package))];
  const missing = providers.filter((name) => !isInstalled(name)).map(providerToInstall);
  const checkers = TYPE_CHECKING.filter((name) => !isInstalled(name.replace(/@\d+$/, "")));
  const runNeeds = providers.includes(EXAMPLE_PROVIDER.package)
    ? `a real model: set ${EXAMPLE_PROVIDER.key} first`
    : `a real model, from \`models.main\` in ${CONFIG_FILE}`;
  const commands: (false | [command: string, note?: string])[] = [
    folder !== "" && [`cd ${shellWord(folder)}`],
    versionToInstall !== undefined && [
      `npm install path/to/agentc-core-${versionToInstall}.tgz`,
      "@agentc/core, from its tarball or git URL; do this before any npx",
    ],
    missing.length > 0 && [`npm install ${missing.join(" ")}`, "the model's provider"],
    checkers.length > 0 && [`npm install --save-dev ${checkers.join(" ")}`, "for `npx tsc`"],
    !isBuilt && ["npx agentc build", `brings ${project.out} up to date`],
    ["npx agentc test", "offline, on scripted replies"],
    [example ? `npx agentc run ${example} --input '${EXAMPLE_INPUT}'` : "npx agentc run <agent>", runNeeds],
    example !== undefined && ["npx agentc eval", "scores the agent on that model"],
    ["npx agentc dev", "the console: builds as you edit, and runs your agents in a browser, with no key"],
  ];
  const lines = commands
    .filter((entry) => entry !== false)
    .flatMap(([command, note]) => (note ? [`# ${note}`, command] : [command]));
  return `Next:\n${lines.map((line) => `  ${line}\n`).join("")}`;
}
