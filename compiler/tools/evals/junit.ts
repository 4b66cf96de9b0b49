// A report as JUnit XML: a suite for each eval and model, and a test case for each case.

import { escapeControls } from "../../diagnostics/terminal-text.js";
import { type CaseResult, type EvalReport, type EvalResult, faultsOf } from "./results.js";

/** XML cannot hold most control characters even as references, so those are shown as their escapes. */
function escaped(text: string): string {
  return escapeControls(text)
    .replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[&<>"\n\t]/g, (found) => `&#${found.charCodeAt(0)};`);
}

function tag(name: string, attributes: Record<string, string | number>, content = ""): string {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(String(value))}"`);
  return `<${name}${written.join("")}${content ? `>${content}</${name}>` : "/>"}`;
}

const lines = (elements: readonly string[]): string => `\n${elements.join("\n")}\n`;

const isError = ({ failed, errors }: CaseResult): boolean => failed === 0 && errors > 0;

function counts(cases: readonly CaseResult[], durationMs: number): Record<string, number> {
  const failures = cases.filter(({ failed }) => failed > 0).length;
  return { tests: cases.length, failures, errors: cases.filter(isError).length, time: durationMs / 1000 };
}

function suite(result: EvalResult): string {
  const { file, model, passRate, threshold, reused } = result;
  const name = `${file} (${model})`;
  const taken = new Set<string>();
  const cases = result.cases.map((one, index) => {
    // GitLab ignores a test whose name it has seen, and cases without a name can start with the same words.
    const caseName = taken.has(one.name) ? `${one.name} (case ${index + 1})` : one.name;
    taken.add(caseName);
    const faults = one.trials.flatMap((trial) =>
      faultsOf(result, trial).map((text) => `Trial ${trial.trial}: ${text}`),
    );
    const message = `${one.passed} of ${one.trials.length} trials passed`;
    const kind = isError(one) ? "error" : "failure";
    const fault = faults.length > 0 ? tag(kind, { message }, escaped([one.source, ...faults].join("\n"))) : "";
    return tag("testcase", { name: caseName, classname: name, file, time: one.durationMs / 1000 }, fault);
  });
  const properties = Object.entries({ model, passRate, threshold, reused }).map(([key, value]) =>
    tag("property", { name: key, value }),
  );
  const content = lines([tag("properties", {}, properties.join("")), ...cases]);
  return tag("testsuite", { name, ...counts(result.cases, result.durationMs) }, content);
}

export function junitReport({ evals, durationMs }: EvalReport): string {
  const totals = counts(
    evals.flatMap(({ cases }) => cases),
    durationMs,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${tag("testsuites", { name: "agentc eval", ...totals }, lines(evals.map(suite)))}\n`;
}
