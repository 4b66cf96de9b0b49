// An eval's result as the rows and figures of a report.

import { digits, plural } from "../../../diagnostics/wording.js";
import { reuseNote } from "../../evals/render.js";
import { type CaseResult, type EvalResult, faultsOf, type Tally } from "../../evals/results.js";
import { cost, duration, rateText } from "../format.js";
import type { ReportRow } from "../protocol.js";
import type { ReportUpdate } from "../reports.js";

/** Trials without a verdict say nothing of the agent, so they alone give no rate. */
function rateOf({ passed, failed, passRate }: Tally): number | undefined {
  return passed + failed > 0 ? passRate : undefined;
}

function rowOf(result: EvalResult, { name, trials, ...totals }: CaseResult): ReportRow {
  const { passed, failed, errors } = totals;
  const faults = new Set(trials.flatMap((trial) => faultsOf(result, trial)));
  return {
    name,
    file: result.file,
    passRate: rateOf(totals),
    note: `${digits(passed)} of ${plural(passed + failed, "trial")} passed${errors > 0 ? `, ${digits(errors)} without a verdict` : ""}`,
    findings: Array.from(faults, (title) => ({ title })),
    output: (trials.find(({ status }) => status === "failed") ?? trials[0])?.output,
  };
}

export function evalReport(result: EvalResult): ReportUpdate {
  const { cases, assertions, interval, threshold, usage, durationMs, errors, reused } = result;
  const notes = [
    errors > 0 &&
      `${plural(errors, "trial")} had no verdict, as when a provider fails, and the pass rate leaves them out.`,
    reused > 0 && reuseNote(result),
  ];
  return {
    rows: cases.map((one) => rowOf(result, one)),
    passRate: rateOf(result),
    figures: [
      ["95% interval", interval.map(rateText).join(" to ")],
      ["Threshold", rateText(threshold)],
      ["Tokens", digits(usage.totalTokens)],
      ["Cost", usage.cost === undefined ? "–" : cost(usage.cost)],
      ["Time", duration(durationMs)],
    ],
    assertions: assertions.map((one) => [one.text, rateText(rateOf(one))]),
    message: notes.filter(Boolean).join(" ") || undefined,
  };
}
