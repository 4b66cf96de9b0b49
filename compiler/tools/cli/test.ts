import { hasErrors } from "../../diagnostics/reporter.js";
import { plural, quote, suggest } from "../../diagnostics/wording.js";
import { diskTree } from "../project/disk.js";
import { loadDefinitions } from "../project/execution/bundle.js";
import { Problem } from "../project/execution/problem.js";
import { escapeControls, oneLine, type Paint, painter } from "../terminal/text.js";
import type { TestCase } from "../test-runner/cases.js";
import { readCases } from "../test-runner/read-cases.js";
import { runCase } from "../test-runner/run-case.js";
import { type Finding, findings } from "../test-runner/verdict.js";
import { exitAfterOutput } from "./exit.js";
import { loadProject } from "./project.js";
import { type ExitCode, type ProjectOptions, report, usesColor } from "./report.js";

export interface TestOptions extends ProjectOptions {
  readonly timeout?: string | undefined;
}

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export async function test(filter: string | undefined, options: TestOptions): Promise<never> {
  const exitCode = await runTests(filter, options).catch((error: unknown) => {
    if (!(error instanceof Problem)) throw error;
    process.stderr.write(`error: ${escapeControls(error.message)}\n`);
    return 1;
  });
  return exitAfterOutput(exitCode);
}

async function runTests(filter: string | undefined, options: TestOptions): Promise<ExitCode> {
  const timeoutMs = Number(options.timeout);
  if (!(Number.isInteger(timeoutMs) && timeoutMs > 0 && timeoutMs <= LONGEST_TIMEOUT_MS)) {
    throw new Error("--timeout takes a whole number of milliseconds, such as 60000.");
  }
  const loaded = await loadProject(options);
  if (!loaded) return 1;
  const { root, project } = loaded;
  const { cases, diagnostics } = await readCases(diskTree(root), project);
  report(root, diagnostics);
  if (hasErrors(diagnostics)) return 1;
  const chosen = choose(cases, filter);
  process.chdir(root);
  const agents = [...new Set(chosen.map(({ agent }) => agent))];
  const definitions = new Map((await loadDefinitions(root, project, agents)).map((found) => [found.name, found]));

  const paint = painter(usesColor(process.stdout));
  const print = (line: string): void => void process.stdout.write(`${line}\n`);
  let failures = 0;
  for (const [index, testCase] of chosen.entries()) {
    const definition = definitions.get(testCase.agent);
    if (!definition) throw new TypeError(`The bundle lacks the agent ${testCase.agent}.`);
    if (testCase.file !== chosen[index - 1]?.file) print(paint("bold", oneLine(testCase.file)));
    const found = findings(testCase, await runCase(testCase, definition, timeoutMs));
    if (found.length > 0) failures++;
    print(renderCase(testCase, found, paint));
  }
  const passed = `${plural(chosen.length - failures, "case")} passed`;
  print(`\n${failures > 0 ? `${passed}, ${paint("red", `${failures} failed`)}` : paint("green", passed)}.`);
  return failures > 0 ? 1 : 0;
}

/** Running nothing is a failure, so that a slip in a filter or a file name cannot pass in CI. */
function choose(cases: readonly TestCase[], filter = ""): TestCase[] {
  if (cases.length === 0) {
    throw new Problem("no-tests", "There are no tests. Put the cases of an agent beside it, in <agent>.test.yaml.");
  }
  const wanted = filter.replaceAll("\\", "/").replace(/^\.\//, "").toLowerCase();
  const chosen = cases.filter(({ name, file, agent }) =>
    [name, file, agent].some((text) => text.replaceAll("\\", "/").toLowerCase().includes(wanted)),
  );
  if (chosen.length > 0) return chosen;
  const hint = suggest(filter, new Set(cases.flatMap(({ name, agent }) => [agent, name])), "");
  throw new Problem("no-tests", `No case, file or agent matches ${quote(filter)}. ${hint}`);
}

function renderCase({ name, place }: TestCase, found: readonly Finding[], paint: Paint): string {
  if (found.length === 0) return `  ${paint("green", "✓")} ${oneLine(name)}`;
  const { file, line } = place.locate();
  const details = found.flatMap(({ title, diff = [] }) => [
    `      ${oneLine(title)}`,
    ...diff.map(
      ([sign, text]) =>
        `        ${paint(sign === " " ? "dim" : sign === "-" ? "green" : "red", `${sign} ${oneLine(text)}`)}`,
    ),
  ]);
  const legend = found.some(({ diff }) => diff) ? "  - expected, + actual" : "";
  const heading = `  ${paint("red", "✗")} ${oneLine(name)}  ${paint("dim", `${oneLine(file)}:${line}${legend}`)}`;
  return [heading, ...details].join("\n");
}
