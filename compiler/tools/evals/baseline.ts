// Compares a report with an earlier one.

import type { JsonSchema } from "../../../runtime/contract/json.js";
import { validate } from "../../../runtime/schema/validate.js";
import { Problem } from "../terminal/report.js";
import type { CaseResult, EvalReport, EvalResult } from "./results.js";

/** What a comparison needs of the earlier report. */
export interface Baseline {
  readonly passRate: number;
  readonly evals: readonly (Pick<EvalResult, "file" | "model"> & {
    readonly cases: readonly Pick<CaseResult, "id" | "name" | "passed" | "failed">[];
  })[];
}

export interface Change extends Pick<EvalResult, "file" | "model">, Pick<CaseResult, "id" | "name" | "source"> {
  /** The case's pass rates. */
  readonly before: number;
  readonly after: number;
}

export interface Comparison {
  /** That of the earlier report. */
  readonly passRate: number;
  readonly worse: readonly Change[];
  readonly better: readonly Change[];
  /** How many cases are new, or lack a verdict in one of the two reports. */
  readonly notCompared: number;
}

const [TEXT, NUMBER] = [{ type: "string" }, { type: "number" }] as const;

const holding = (properties: Record<string, JsonSchema>): JsonSchema => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: true,
});

const CASES: JsonSchema = { type: "array", items: holding({ id: TEXT, name: TEXT, passed: NUMBER, failed: NUMBER }) };
const REPORT = holding({
  passRate: NUMBER,
  evals: { type: "array", items: holding({ file: TEXT, model: TEXT, cases: CASES }) },
});

/** `name` is what a message calls the text. */
export function parseBaseline(text: string, name: string): Baseline {
  try {
    const report = JSON.parse(text);
    if (validate(REPORT, report, "caller").ok) return report;
  } catch {
    // The parser's message would quote the file, whatever that is.
  }
  throw new Problem("invalid-options", `${name} is not the output of \`agentc eval --json\`.`);
}

/** Cases are paired by their input and context, or else by a name that only one of them has. */
export function compareReports(baseline: Baseline, report: EvalReport): Comparison {
  const pairs = report.evals.flatMap(({ file, model, cases }) => {
    const ofFile = baseline.evals.filter((earlier) => earlier.file === file);
    const earlier =
      (ofFile.find((one) => one.model === model) ?? (ofFile.length === 1 ? ofFile[0] : undefined))?.cases ?? [];
    const byId = new Map(earlier.map((one) => [one.id, one]));
    const current = new Set(cases.map(({ id }) => id));
    const byName = new Map<string, (typeof earlier)[number] | undefined>();
    for (const one of earlier) if (!current.has(one.id)) byName.set(one.name, byName.has(one.name) ? undefined : one);
    return cases.map(({ id, name, source, passed, failed, passRate: after }): Change | undefined => {
      const old = byId.get(id) ?? byName.get(name);
      if (!old || old.passed + old.failed === 0 || passed + failed === 0) return undefined;
      return { file, model, id, name, source, before: old.passed / (old.passed + old.failed), after };
    });
  });
  const changes = pairs.filter((pair) => pair !== undefined);
  return {
    passRate: baseline.passRate,
    worse: changes.filter(({ before, after }) => after < before),
    better: changes.filter(({ before, after }) => after > before),
    notCompared: pairs.length - changes.length,
  };
}
