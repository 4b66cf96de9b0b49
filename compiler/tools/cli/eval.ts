import fs from "node:fs";
import path from "node:path";
import { MAX_TIMEOUT_MS } from "../../../runtime/contract/limits.js";
import { describeError } from "../../../runtime/support/unknown.js";
import { hasErrors } from "../../diagnostics/reporter.js";
import { escapeControls, oneLine, painter } from "../../diagnostics/terminal-text.js";
import { digits, quote } from "../../diagnostics/wording.js";
import type { SourceTree } from "../../model/source-tree.js";
import { type Baseline, compareReports, parseBaseline } from "../evals/baseline.js";
import { decodeText } from "../evals/data/text.js";
import { junitReport } from "../evals/junit.js";
import { agentsByMatchingEval, readEvals } from "../evals/read-evals.js";
import { comparisonLines, progressLine, reportLines } from "../evals/render.js";
import type { EvalProgress } from "../evals/results.js";
import { runEvals } from "../evals/run-evals.js";
import { diskTree } from "../project/disk.js";
import { loadProject } from "../project/load.js";
import { loadAgents } from "../project/load-part.js";
import { Problem, type ProjectOptions, report, usesColor } from "../terminal/report.js";
import { divertStandardOutput, openTerminal, type Screen } from "../terminal/screen.js";
import { testFiles } from "../test-runner/cases.js";
import { projectFilter, wholeNumber } from "./flags.js";
import { exitAfterSuite } from "./suite-exit.js";

export interface EvalFlags extends ProjectOptions {
  readonly model?: readonly string[] | undefined;
  readonly concurrency?: string | undefined;
  readonly timeout?: string | undefined;
  readonly baseline?: string | undefined;
  readonly json?: boolean | undefined;
  readonly junit?: string | true | undefined;
  readonly fresh?: boolean | undefined;
}

const MAX_CONCURRENCY = 1000;

export function evaluate(filter: string | undefined, flags: EvalFlags): Promise<never> {
  return exitAfterSuite(runAndPrint(filter, flags));
}

async function runAndPrint(filter: string | undefined, flags: EvalFlags): Promise<number> {
  const concurrency = wholeNumber("--concurrency", flags.concurrency, 1, MAX_CONCURRENCY);
  const timeoutMs = wholeNumber("--timeout", flags.timeout, 1, MAX_TIMEOUT_MS);
  const models = flags.model?.flatMap((list) => list.split(",")).map((name) => name.trim());
  const baseline = flags.baseline === undefined ? undefined : readBaseline(flags.baseline);
  if (filter === undefined && typeof flags.junit === "string" && /^[^./\\]*(\.eval)?$/.test(flags.junit)) {
    const fix = `Put a filter before the flag, or write ./${flags.junit} for a file.`;
    throw new Problem("invalid-options", `--junit took ${quote(flags.junit)} for the name of its report. ${fix}`);
  }
  const junit =
    flags.junit === undefined ? undefined : emptyReportFile(flags.junit === true ? "junit.xml" : flags.junit);
  let matching: Map<string, string> | undefined;
  const evaluatedAgents = (tree: SourceTree, root: string): string[] | undefined => {
    matching = agentsByMatchingEval(tree, projectFilter(filter, root, testFiles(tree, "eval")) ?? "");
    return matching && [...matching.values()];
  };
  const loaded = await (filter === undefined ? loadProject(flags) : loadAgents(evaluatedAgents, flags));
  if (!loaded) return 1;
  const { root, project } = loaded;
  const { evals, diagnostics } = readEvals(
    diskTree(root),
    project,
    project.omitted && matching && [...matching.keys()],
  );
  report(root, diagnostics);
  if (hasErrors(diagnostics)) return 1;

  const wanted = projectFilter(
    filter,
    root,
    evals.map(({ file }) => file),
  );
  process.chdir(root);
  const paint = painter(usesColor(process.stdout));
  const { screen, signal } = openTerminal(true);
  const write = divertStandardOutput(screen);
  const options = { filter: wanted, models, concurrency, timeoutMs, fresh: flags.fresh, signal };
  const result = await runEvals(root, project, evals, { ...options, onProgress: progressOn(screen) });
  screen.draw([], []);
  if (result.interrupted) {
    const done = digits(result.passed + result.failed);
    screen.print(
      `Stopped. The finished trials (${done}) are kept: run the command again${flags.fresh ? " without --fresh" : ""} to go on.`,
    );
    return 128 + Number(signal.reason);
  }
  const comparison = baseline && compareReports(baseline, result);
  if (junit !== undefined) fs.writeFileSync(junit, junitReport(result));
  if (flags.json) await write(`${escapeControls(JSON.stringify({ ...result, baseline: comparison }))}\n`);
  else
    await write(
      [...reportLines(result, paint), ...(comparison ? [...comparisonLines(comparison, result, paint), ""] : [])].join(
        "\n",
      ),
    );
  return result.ok ? 0 : 1;
}

const isFile = (file: string): boolean => fs.existsSync(file) && fs.statSync(file).isFile();

function readBaseline(file: string): Baseline {
  if (!isFile(file)) throw new Problem("invalid-options", `--baseline: There is no file ${file}.`);
  if (fs.statSync(file).size === 0) {
    const cause = "A shell empties the file after `>` before the command starts, so write the new report to another.";
    throw new Problem("invalid-options", `--baseline: ${file} is empty. ${cause}`);
  }
  // PowerShell's `>` writes UTF-16.
  return parseBaseline(decodeText(fs.readFileSync(file)), file);
}

/** Empties the report's file and returns its absolute path. It is done before the run, which may be long and costly. */
function emptyReportFile(file: string): string {
  const holdsOtherText = isFile(file) && !/^(<|$)/.test(decodeText(fs.readFileSync(file)));
  if (/\.(ya?ml|csv|jsonl)$/i.test(file) || (holdsOtherText && !/\.xml$/i.test(file)))
    throw new Problem("invalid-options", `--junit would overwrite ${file}. Put a filter before the flag.`);
  const absolute = path.resolve(file);
  try {
    fs.mkdirSync(path.dirname(absolute), { recursive: true });
    // An earlier report must not stand for a run that did not end.
    fs.writeFileSync(absolute, "");
  } catch (error) {
    throw new Problem("invalid-options", `--junit cannot write ${file}: ${describeError(error)}`);
  }
  return absolute;
}

/** Redraws one line in a terminal. A log gets a line every few seconds. */
function progressOn(screen: Screen): (progress: EvalProgress) => void {
  let shownAt = Number.NEGATIVE_INFINITY;
  return (progress) => {
    const isLast = progress.done === progress.total;
    if (!isLast && performance.now() - shownAt < (screen.isLive ? 50 : 5000)) return;
    shownAt = performance.now();
    const line = progressLine(progress);
    if (screen.isLive && !isLast) screen.draw([], [oneLine(line, screen.columns - 2)]);
    else screen.draw([line], []);
  };
}
