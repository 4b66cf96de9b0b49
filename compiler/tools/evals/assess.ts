// Gives one trial its verdict, from what is kept where it can and by running the agent and its judges where it must.

import { spellings } from "../../../runtime/contract/credentials.js";
import type { JsonValue } from "../../../runtime/contract/json.js";
import { evaluate } from "../../../runtime/features/expressions/evaluate.js";
import { canonical } from "../../../runtime/schema/structure.js";
import { validate } from "../../../runtime/schema/validate.js";
import { omit } from "../../../runtime/support/json.js";
import { shorten } from "../../../runtime/support/text.js";
import { describeError, propertiesOf } from "../../../runtime/support/unknown.js";
import { secretsInValue } from "../../diagnostics/secrets.js";
import { redacted, redactedWithNumbers } from "../test-runner/redaction.js";
import { diffValues } from "../test-runner/verdict.js";
import { type Assertion, type EvalCase, readsCost } from "./evals.js";
import { judge, judgeDefinition, judgedText, type Verdict } from "./judge.js";
import { type Check, NEEDS_FRESH, type Status, sumUsage, type TrialResult } from "./results.js";
import { isOutsideFault, type Run, runTrial, type TrialSetting } from "./run-trial.js";
import { describeModels } from "./subject.js";
import { digest, type TrialStore } from "./trial-store.js";

/** A run without its secrets. */
export interface KeptRun extends Run {
  /** The parts that lost a secret, such as `calls` or `output.token`. What is left of one answers no assertion. */
  readonly lacking: readonly string[];
  /** If any did, the outcomes of conditions on the whole run, by a digest of the condition and what is expected. */
  readonly checks: { readonly [key: string]: Check };
  /** If any did, what a judge sees, by a digest of what is expected. Only the whole run shows which secrets are equal. */
  readonly records?: { readonly [key: string]: string };
}

export interface Assessment extends TrialSetting {
  readonly assertions: readonly Assertion[];
  readonly runs: TrialStore<KeptRun>;
  readonly verdicts: TrialStore<Verdict>;
}

export interface Trial {
  readonly given: EvalCase;
  /** Tells apart the cases of one eval, even those that are alike. */
  readonly id: string;
  readonly trial: number;
  /** Runs and verdicts that were kept before this time are out of date. */
  readonly since: number;
}

type Computed = Exclude<Assertion, { kind: "judge" }>;

const DETAIL_CHARS = 500;

/** A copy without the project's credentials, nor any in the value itself. */
export function withoutSecrets<Value extends object>(value: Value, known: readonly string[]): Value {
  return redacted(value, [...known, ...secretsInValue(value).flatMap(spellings)]);
}

/** The result of one trial. It keeps a new run and its verdicts for later evals, unless they were errors. */
export async function assess(assessment: Assessment, planned: Trial): Promise<TrialResult> {
  const { given, id, trial, since } = planned;
  const { subject, assertions, live, runs } = assessment;
  const { input, context, expected, stubs, answers, decisions } = given;
  const key = digest(subject.fingerprint, input, context, [...stubs], answers, [...decisions], live, id, trial);
  const secrets = [...subject.secrets, ...secretsInValue([input, context, expected]).flatMap(spellings)];
  const keyOf = (assertion: Computed): string => digest(assertion.text, expected);
  const computed = assertions.filter((assertion) => assertion.kind !== "judge");
  const recordOf = ({ output, calls }: Run, hidden: readonly string[]): string =>
    judgedText(redactedWithNumbers({ input: omit(input, subject.definition.media), expected, output, calls }, hidden));

  let run = runs.get(key, since);
  // A flow has no first request to compare, so its kept run holds as it is.
  const fresh = run && run.request === undefined ? undefined : await runTrial(assessment, given, run?.request);
  if (fresh) {
    const hidden = [...secrets, ...secretsInValue(fresh).flatMap(spellings)];
    const safe = redacted(fresh, hidden);
    run = { ...safe, lacking: lostParts(fresh, safe), checks: {} };
    if (run.lacking.length > 0 && !fresh.error) {
      const checks = computed.map((one) => [keyOf(one), withoutSecrets(compute(one, subject, given, fresh), hidden)]);
      run = { ...run, checks: Object.fromEntries(checks), records: { [digest(expected)]: recordOf(fresh, hidden) } };
    }
    // A hook may have refused the input, or may have met an outage of its own. A fallback's answer came of one too.
    if (!isOutsideFault(run.error) && run.error?.code !== "hook-failed" && !run.fallback) runs.set(key, run);
  }
  if (!run) throw new TypeError("A trial was taken as unchanged, but none is kept.");

  const { output, error, calls, usage, durationMs, fallback } = run;
  const result = { trial, output, error, calls, usage, durationMs, fallback, reused: !fresh };
  if (error) {
    const status: Status = isOutsideFault(error) ? "error" : "failed";
    return { ...result, status, checks: assertions.map(() => ({ status })), judgeUsage: sumUsage([]) };
  }
  const checks: Check[] = [];
  const spent: Verdict["usage"][] = [];
  // Running the agent again would repeat its effects, so an assertion that needs a lost secret waits for `--fresh`.
  const unanswered: Check = { status: "error", detail: NEEDS_FRESH };
  for (const assertion of assertions) {
    if (assertion.kind === "judge") {
      const record = run.lacking.length > 0 ? run.records?.[digest(expected)] : recordOf(run, secrets);
      const { usage: used, ...check } =
        record === undefined
          ? { ...unanswered, usage: sumUsage([]) }
          : await judged(assessment, assertion, record, planned, secrets);
      checks.push(check);
      spent.push(used);
    } else {
      const check =
        run.checks[keyOf(assertion)] ??
        (readsLost(assertion, given, run) ? unanswered : compute(assertion, subject, given, run));
      const { status, detail } = redacted(check, secrets);
      checks.push({ status, detail: detail && shorten(detail, DETAIL_CHARS) });
    }
  }
  // An answer that is known to be wrong stays wrong, whatever became of a judge.
  const status = (["failed", "error"] as const).find((one) => checks.some((check) => check.status === one));
  return { ...result, status: status ?? "passed", checks, judgeUsage: sumUsage(spent) };
}

function lostParts(whole: Run, safe: Run): string[] {
  const differs = (one: unknown, other: unknown): boolean => canonical(one) !== canonical(other);
  const fields = Object.entries(whole.output ?? {}).filter(([name, value]) => differs(value, safe.output?.[name]));
  return [...fields.map(([name]) => `output.${name}`), ...(differs(whole.calls, safe.calls) ? ["calls"] : [])];
}

/** Whether an assertion reads a part that lost a secret, something inside one, or something that holds one. */
function readsLost(assertion: Computed, { expected }: EvalCase, { lacking }: KeptRun): boolean {
  const reads = assertion.kind === "match" ? Object.keys(expected).map((name) => ["output", name]) : assertion.reads;
  const isWithin = (inner: string, outer: string): boolean => `${inner}.`.startsWith(`${outer}.`);
  return reads.some((path) => lacking.some((lost) => isWithin(lost, path.join(".")) || isWithin(path.join("."), lost)));
}

/** A judge's verdict on a trial's record, kept or new. */
async function judged(
  assessment: Assessment,
  { text, model }: Extract<Assertion, { kind: "judge" }>,
  record: string,
  { id, trial, since }: Trial,
  secrets: readonly string[],
): Promise<Verdict> {
  const { subject, verdicts } = assessment;
  const definition = judgeDefinition(text, model, subject.definition);
  const key = digest(definition.systemPrompt, describeModels(definition, model, subject.options), record, [id, trial]);
  const known = verdicts.get(key, since);
  if (known) return known;
  assessment.signal.throwIfAborted();
  const verdict = withoutSecrets(await judge(definition, record, assessment), secrets);
  if (verdict.status !== "error") verdicts.set(key, verdict);
  return verdict;
}

/** Evaluates a condition, or the default comparison. A failure names the values that were read. */
function compute(assertion: Computed, { definition }: Assessment["subject"], given: EvalCase, run: Run): Check {
  const { output = {}, calls, usage } = run;
  if (assertion.kind === "match") {
    const diff = diffValues(given.expected, output, "").filter(([sign]) => sign !== " ");
    const detail = diff.map(([sign, text]) => `${sign === "-" ? "expected" : "got"} ${text.trim()}`).join(", ");
    return diff.length === 0 ? { status: "passed" } : { status: "failed", detail };
  }
  if (usage.cost === undefined && usage.modelCalls > 0 && readsCost(assertion))
    return { status: "error", detail: "The cost is not known. Give the preset a `price`." };
  const readsTokens = assertion.reads.some(([name, key]) => name === "usage" && key !== "modelCalls");
  if (readsTokens && usage.modelCalls > 0 && usage.totalTokens === 0)
    return { status: "error", detail: "The model reported no tokens, so they and their cost are not known." };
  // The input has its defaults, as its type says.
  const filled = validate(definition.input, given.input, "caller");
  const input = filled.ok ? filled.value : given.input;
  const values = propertiesOf({ input, expected: given.expected, output, calls, usage: { cost: 0, ...usage } });
  try {
    if (evaluate(assertion.expression, (name) => values[name] as JsonValue) === true) return { status: "passed" };
  } catch (error) {
    return { status: "failed", detail: describeError(error) };
  }
  const read = assertion.reads.flatMap((path) => {
    const [name = ""] = path;
    if (!(name in values)) return [];
    if (name === "calls") return `calls are [${calls.map((call) => call.name).join(", ")}]`;
    const value = path.reduce<unknown>(
      (above, key) => (typeof above === "string" ? above.length : propertiesOf(above)[key]),
      values,
    );
    return `${path.join(".")} is ${JSON.stringify(value) ?? "absent"}`;
  });
  return { status: "failed", detail: [...new Set(read)].join(", ") };
}
