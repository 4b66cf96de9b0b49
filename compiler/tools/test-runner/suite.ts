// Chooses the cases of `agentc test`, runs them one after another, and prints the results.

import { setImmediate } from "node:timers/promises";
import { oneLine, type Paint, painter } from "../../diagnostics/terminal-text.js";
import { plural, quote, suggest } from "../../diagnostics/wording.js";
import type { Project } from "../../model/ir.js";
import { loadCode } from "../project/execution/bundle.js";
import { type ExitCode, Problem, usesColor } from "../terminal/report.js";
import type { TestCase } from "./cases.js";
import { filterMatcher } from "./cases.js";
import { runCase } from "./run-case.js";
import { listedSupplies } from "./supplies.js";
import { type Finding, findings } from "./verdict.js";

/** Runs the cases in order. The exit code is 1 when any failed. */
export async function runSuite(
  root: string,
  project: Project,
  chosen: readonly TestCase[],
  timeoutMs: number,
): Promise<ExitCode> {
  process.chdir(root);
  const agents = [...new Set(chosen.map(({ agent }) => agent))];
  const loaded = await loadCode(root, project, agents);
  const definitions = new Map(loaded.definitions.map((found) => [found.name, found]));

  const paint = painter(usesColor(process.stdout));
  const print = (line: string): void => void process.stdout.write(`${line}\n`);
  let failures = 0;
  for (const [index, testCase] of chosen.entries()) {
    const definition = definitions.get(testCase.agent);
    if (!definition) throw new TypeError(`The bundle lacks the agent ${testCase.agent}.`);
    if (testCase.file !== chosen[index - 1]?.file) print(paint("bold", oneLine(testCase.file)));
    const found = findings(testCase, await runCase(testCase, definition, timeoutMs, listedSupplies(testCase)));
    // A promise that the case left rejected stops the run here, before the case is shown to have passed.
    await setImmediate();
    if (found.length > 0) failures++;
    print(renderCase(testCase, found, paint));
  }
  const passed = `${plural(chosen.length - failures, "case")} passed`;
  print(`\n${failures > 0 ? `${passed}, ${paint("red", `${failures} failed`)}` : paint("green", passed)}.`);
  return failures > 0 ? 1 : 0;
}

/** The cases that match a filter. Throws when there are none, so that a typo in a filter or file name fails in CI. */
export function chooseCases(cases: readonly TestCase[], filter = ""): TestCase[] {
  if (cases.length === 0) {
    throw new Problem("no-tests", "There are no tests. Put the cases of an agent beside it, in <agent>.test.yaml.");
  }
  const holds = filterMatcher(filter);
  const chosen = cases.filter(({ name, file, agent }) => [name, file, agent].some(holds));
  if (chosen.length > 0) return chosen;
  const hint = suggest(filter, new Set(cases.flatMap(({ name, agent }) => [agent, name])), "");
  throw new Problem("no-tests", `No case, file or agent matches ${quote(filter)}. ${hint}`);
}

function renderCase({ name, place }: TestCase, found: readonly Finding[], paint: Paint): string {
  if (found.length === 0) return `  ${paint("green", "✓")} ${oneLine(name)}`;
  const { file, line } = place.locate();
  const legend = found.some(({ diff }) => diff) ? "  - expected, + actual" : "";
  const heading = `  ${paint("red", "✗")} ${oneLine(name)}  ${paint("dim", `${oneLine(file)}:${line}${legend}`)}`;
  return [heading, ...findingLines(found, paint)].join("\n");
}

export function findingLines(found: readonly Finding[], paint: Paint): string[] {
  return found.flatMap(({ title, diff = [] }) => [
    `      ${oneLine(title)}`,
    ...diff.map(
      ([sign, text]) =>
        `        ${paint(sign === " " ? "dim" : sign === "-" ? "green" : "red", `${sign} ${oneLine(text)}`)}`,
    ),
  ]);
}
