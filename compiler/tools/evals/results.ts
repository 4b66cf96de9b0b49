// What an eval found, as `--json` prints it, and the arithmetic behind it. Nothing here holds a secret.

import type { TokenUsage } from "../../../runtime/api/sessions.js";
import type { JsonObject, JsonValue } from "../../../runtime/contract/json.js";
import { addTokens, noTokens } from "../../../runtime/core/usage.js";

/** `error` is a trial without a verdict, as when a provider failed. It says nothing about the agent. */
export type Status = "passed" | "failed" | "error";

export interface Check {
  readonly status: Status;
  /** The values that made an assertion fail, or a judge's reason. */
  readonly detail?: string | undefined;
}

/** The detail of a check that a kept trial cannot answer. Unlike other errors, it stays in the next run. */
export const NEEDS_FRESH =
  "The kept trial cannot answer this, since a part that it reads was redacted. Pass --fresh to run the trial again, with its effects.";

export interface Call {
  readonly name: string;
  readonly agent: string;
  readonly arguments: JsonObject;
  readonly result?: JsonValue;
  readonly error?: string;
}

export interface TrialResult {
  /** Counts from 1. */
  readonly trial: number;
  readonly status: Status;
  readonly output?: JsonObject | undefined;
  /** Why there is no output, or why it does not count. */
  readonly error?: { readonly code: string; readonly message: string } | undefined;
  /** One for each assertion, in order. */
  readonly checks: readonly Check[];
  readonly calls: readonly Call[];
  readonly usage: TokenUsage;
  readonly judgeUsage: TokenUsage;
  readonly durationMs: number;
  /** The id of a model that took a call in place of the preset's own. */
  readonly fallback?: string | undefined;
  /** Whether the agent's run was kept from an earlier eval. */
  readonly reused: boolean;
}

export interface Tally {
  readonly passed: number;
  readonly failed: number;
  readonly errors: number;
  /** `passed` as a share of `passed` and `failed`. It is 0 when there are neither. */
  readonly passRate: number;
  /** The 95% Wilson interval of `passRate`. */
  readonly interval: readonly [low: number, high: number];
}

export interface Totals extends Tally {
  readonly usage: TokenUsage;
  readonly judgeUsage: TokenUsage;
  /** The sum over its trials, without judges. */
  readonly durationMs: number;
  /** How many of its trials were kept from an earlier eval. */
  readonly reused: number;
}

export interface CaseResult extends Totals {
  /** Made from the input and the context, so it survives sorting and adding rows. */
  readonly id: string;
  readonly name: string;
  readonly source: string;
  readonly input: JsonObject;
  readonly expected: JsonObject;
  readonly trials: readonly TrialResult[];
}

/** One eval file on one model. */
export interface EvalResult extends Totals {
  readonly file: string;
  readonly agent: string;
  /** The tier or preset. */
  readonly model: string;
  readonly threshold: number;
  /** Whether it reached its threshold, with no errors. */
  readonly ok: boolean;
  readonly assertions: readonly (Tally & { readonly kind: string; readonly text: string })[];
  readonly cases: readonly CaseResult[];
}

export interface EvalReport extends Totals {
  readonly ok: boolean;
  /** Whether it was stopped. It then holds only the finished trials, and is not `ok`. */
  readonly interrupted: boolean;
  readonly evals: readonly EvalResult[];
}

export interface EvalProgress extends Pick<Tally, "passed" | "failed" | "errors"> {
  /** These count trials. */
  readonly total: number;
  readonly done: number;
  readonly reused: number;
}

/** The standard normal quantile of a 95% interval. */
const Z = 1.959964;

function wilson(rate: number, samples: number): Tally["interval"] {
  if (samples === 0) return [0, 1];
  const spread = Z ** 2 / samples;
  const margin = Z * Math.sqrt((rate * (1 - rate) + spread / 4) / samples);
  const bound = (sign: number): number =>
    Math.abs(Number(((rate + spread / 2 + sign * margin) / (1 + spread)).toFixed(4)));
  return [bound(-1), bound(1)];
}

/** Each group is one sample of the interval. The trials of a case tend to agree, so they are one group. */
export function tally(groups: readonly (readonly Status[])[]): Tally {
  const all = groups.flat();
  const count = (status: Status): number => all.filter((one) => one === status).length;
  const [passed, failed] = [count("passed"), count("failed")];
  const passRate = passed === 0 ? 0 : passed / (passed + failed);
  const samples = groups.filter((group) => group.some((status) => status !== "error")).length;
  return { passed, failed, errors: count("error"), passRate, interval: wilson(passRate, samples) };
}

export function sumUsage(parts: readonly TokenUsage[]): TokenUsage {
  const total = noTokens();
  for (const part of parts) addTokens(total, part);
  return total;
}

export function totals(groups: readonly (readonly TrialResult[])[]): Totals {
  const trials = groups.flat();
  return {
    ...tally(groups.map((group) => group.map(({ status }) => status))),
    usage: sumUsage(trials.map(({ usage }) => usage)),
    judgeUsage: sumUsage(trials.map(({ judgeUsage }) => judgeUsage)),
    durationMs: trials.reduce((sum, { durationMs }) => sum + durationMs, 0),
    reused: trials.filter(({ reused }) => reused).length,
  };
}

/** A line for each thing that went wrong in a trial. */
export function faultsOf({ assertions }: EvalResult, { error, checks }: TrialResult): string[] {
  if (error) return [`${error.code}: ${error.message}`];
  return checks.flatMap(({ status, detail }, index) =>
    status === "passed" ? [] : [`${assertions[index]?.text}${detail ? `  (${detail})` : ""}`],
  );
}

/** A rate as text. Only all or nothing rounds to 100% or 0%. */
export function percent(rate: number): string {
  const value = rate > 0 && rate < 1 ? Math.min(99.9, Math.max(0.1, rate * 100)) : rate * 100;
  return `${Number(value.toFixed(1))}%`;
}
