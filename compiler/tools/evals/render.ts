// An eval's progress and report, as text for a terminal.

import type { TokenUsage } from "../../../runtime/api/sessions.js";
import { oneLine, type Paint } from "../../diagnostics/terminal-text.js";
import { digits, plural } from "../../diagnostics/wording.js";
import { indent, table } from "../terminal/text.js";
import type { Comparison } from "./baseline.js";
import {
  type EvalProgress,
  type EvalReport,
  type EvalResult,
  faultsOf,
  NEEDS_FRESH,
  percent,
  type Tally,
  type Totals,
} from "./results.js";

/** Past this many cases, the table has only those that did not pass, and no more of them than this. */
const MOST_ROWS = 40;
const MOST_FAULTS = 10;
const LABEL_CHARS = 60;

const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;
const cost = ({ cost: amount }: TokenUsage): string => amount?.toFixed(4) ?? "-";
const range = ({ interval: [low, high] }: Tally): string => `${Math.round(low * 100)}–${Math.round(high * 100)}%`;

export function progressLine({ total, done, passed, failed, errors, reused }: EvalProgress): string {
  const parts = [`${digits(passed)} passed`, `${digits(failed)} failed`];
  if (errors > 0) parts.push(plural(errors, "error"));
  if (reused > 0) parts.push(`${digits(reused)} from an earlier run`);
  return `${digits(done)}/${digits(total)} trials: ${parts.join(", ")}`;
}

function rateCells(found: Tally | undefined): string[] {
  if (!found) return ["", "", ""];
  const { passed, failed, errors, passRate } = found;
  const count = `${passed}/${passed + failed}${errors > 0 ? `, ${plural(errors, "error")}` : ""}`;
  return passed + failed === 0 ? [count, "-", "-"] : [count, percent(passRate), range(found)];
}

const spendCells = ({ usage, durationMs }: Totals): string[] => [
  digits(usage.totalTokens),
  cost(usage),
  seconds(durationMs),
];

/** One file's results, with a group of columns for each model. */
function evalTable(results: readonly EvalResult[]): string[] {
  const isSingle = results.length === 1;
  const byId = results.map(({ cases }) => new Map(cases.map((one) => [one.id, one])));
  const all = [...new Map(results.flatMap(({ cases }) => cases.map(({ id, name }) => [id, name] as const)))];
  const hasFault = (id: string): boolean =>
    byId.some((cases) => cases.get(id)?.trials.some(({ status }) => status !== "passed"));
  const faulty = all.filter(([id]) => hasFault(id));
  const shown = all.length > MOST_ROWS ? faulty.slice(0, MOST_ROWS) : all;
  const row = (label: string, cells: (result: EvalResult, index: number) => string[]): string[] => [
    label,
    ...results.flatMap(cells),
  ];
  const heading = row("Case", ({ model }) =>
    isSingle ? ["Passed", "Rate", "95% interval", "Tokens", "Cost", "Time"] : [oneLine(model), "Rate", "95%"],
  );
  const cases = shown.map(([id, name]) =>
    row(`${hasFault(id) ? "✗" : "✓"} ${oneLine(name, LABEL_CHARS)}`, (_result, index) => {
      const found = byId[index]?.get(id);
      return [...rateCells(found), ...(isSingle && found ? spendCells(found) : [])];
    }),
  );
  const hiddenFaulty = all.length > MOST_ROWS ? faulty.length - shown.length : 0;
  const hiddenPassed = all.length - shown.length - hiddenFaulty;
  const assertions = (results[0]?.assertions ?? []).map(({ kind, text }, index) =>
    row(oneLine(kind === "judge" ? `judge: ${text}` : text, LABEL_CHARS), (result) =>
      rateCells(result.assertions[index]),
    ),
  );
  const spend = (label: string, cell: (result: EvalResult) => string): string[] =>
    row(label, (result) => [cell(result), "", ""]);
  const rows = [
    heading,
    ...cases,
    ...(hiddenFaulty > 0 ? [[`✗ ${digits(hiddenFaulty)} more, which --json lists`]] : []),
    ...(hiddenPassed > 0 ? [[`✓ ${plural(hiddenPassed, "case")} that passed`]] : []),
    [],
    ["Assertion"],
    ...assertions,
    [],
    row("Total", (result) => [...rateCells(result), ...(isSingle ? spendCells(result) : [])]),
    ...(isSingle
      ? []
      : ["Tokens", "Cost", "Time"].map((label, index) => spend(label, (result) => spendCells(result)[index] ?? ""))),
  ];
  return table(rows, "right").map((line) => indent(line, "  "));
}

/** The first failures, and then the first errors, each under a case that had it. */
function faultLines(result: EvalResult, paint: Paint): string[] {
  return (["failed", "error"] as const).flatMap((status) => {
    const seen = new Set<string>();
    const entries = result.cases.flatMap(({ name, source, trials }) => {
      const all = trials.filter((trial) => trial.status === status).flatMap((trial) => faultsOf(result, trial));
      // One outage is the same message for every case.
      const faults = [...new Set(all)].filter((text) => status === "failed" || (!seen.has(text) && seen.add(text)));
      const mark = status === "failed" ? paint("red", "✗") : paint("yellow", "!");
      const heading = `  ${mark} ${oneLine(name, LABEL_CHARS)}  ${paint("dim", oneLine(`${source} on ${result.model}`))}`;
      return faults.length > 0 ? [[heading, ...faults.slice(0, 5).map((text) => `      ${oneLine(text, 300)}`)]] : [];
    });
    return entries.slice(0, MOST_FAULTS).flat();
  });
}

export function reuseNote({ reused, passed, failed, errors }: Totals): string {
  return `${digits(reused)} of ${plural(passed + failed + errors, "trial")} came from an earlier run, and did not run again.`;
}

function verdictLines(result: EvalResult, paint: Paint): string[] {
  const { model, passed, failed, errors, passRate, threshold, ok, judgeUsage, reused } = result;
  const standing = `${passRate >= threshold ? "meets" : "is under"} the threshold of ${percent(threshold)}`;
  const rate = passed + failed > 0 ? `${percent(passRate)} passed, which ${standing}.` : "no trial has a verdict.";
  const trials = result.cases.flatMap((one) => one.trials);
  const needsFresh = trials.some(({ checks }) => checks.some(({ detail }) => detail === NEEDS_FRESH));
  const advice = needsFresh ? "Pass --fresh to check what was redacted." : "Run it again to retry.";
  const lost = errors > 0 ? ` ${plural(errors, "trial")} ended in an error, apart from the pass rate. ${advice}` : "";
  const judges = `Judges used ${plural(judgeUsage.totalTokens, "token")} more${judgeUsage.cost ? `, at a cost of ${cost(judgeUsage)}` : ""}.`;
  const fallbacks = trials.flatMap(({ fallback }) => fallback ?? []);
  const fellBack = `${plural(fallbacks.length, "trial")} fell back on ${oneLine([...new Set(fallbacks)].join(", "))}.`;
  return [
    `  ${paint(ok ? "green" : "red", `${ok ? "✓" : "✗"} ${oneLine(model)}: ${rate}`)}${lost}`,
    ...(reused > 0
      ? [
          `    ${paint("yellow", `${reuseNote(result)} If data behind a handler or hook has changed since, pass --fresh.`)}`,
        ]
      : []),
    ...(fallbacks.length > 0 ? [`    ${paint("yellow", fellBack)}`] : []),
    ...(judgeUsage.modelCalls > 0 ? [`    ${paint("dim", judges)}`] : []),
  ];
}

export function reportLines({ evals }: EvalReport, paint: Paint): string[] {
  return [...new Set(evals.map(({ file }) => file))].flatMap((file) => {
    const results = evals.filter((result) => result.file === file);
    const faults = results.flatMap((result) => faultLines(result, paint));
    const verdicts = results.flatMap((result) => verdictLines(result, paint));
    return [
      paint("bold", oneLine(file)),
      ...evalTable(results),
      "",
      ...faults,
      ...(faults.length > 0 ? [""] : []),
      ...verdicts,
      "",
    ];
  });
}

export function comparisonLines(comparison: Comparison, { passRate }: EvalReport, paint: Paint): string[] {
  const { worse, better, notCompared } = comparison;
  const rest = notCompared > 0 ? `, and ${digits(notCompared)} could not be compared` : "";
  return [
    `Since the baseline: ${percent(comparison.passRate)} → ${percent(passRate)}. ${plural(worse.length, "case")} got worse, ${digits(better.length)} better${rest}.`,
    ...worse.map(
      ({ name, source, model, before, after }) =>
        `  ${paint("red", "↓")} ${oneLine(name)}  ${percent(before)} → ${percent(after)}  ${paint("dim", oneLine(`${source} on ${model}`))}`,
    ),
  ];
}
