// Runs evals and gives their result as data. It prints nothing, so that any front end can use it.

import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import { AgentBindings } from "../../../runtime/effects/bindings.js";
import { canonical } from "../../../runtime/schema/structure.js";
import { shorten } from "../../../runtime/support/text.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import type { Project } from "../../model/ir.js";
import { unlessFailing } from "../project/disk.js";
import { Problem } from "../terminal/report.js";
import { filterMatcher } from "../test-runner/cases.js";
import { type Assessment, assess, type KeptRun, type Trial, withoutSecrets } from "./assess.js";
import type { Eval, EvalCase } from "./evals.js";
import type { Verdict } from "./judge.js";
import { ModelGate } from "./model-gate.js";
import {
  type CaseResult,
  type EvalProgress,
  type EvalReport,
  type EvalResult,
  sumUsage,
  type TrialResult,
  tally,
  totals,
} from "./results.js";
import { loadSubjects, type Subject } from "./subject.js";
import { digest, removeUnusedTrials, TrialStore } from "./trial-store.js";

export interface EvalOptions {
  /** Keeps the evals whose file or agent holds this text or, if there are none, the cases whose name does. */
  readonly filter?: string | undefined;
  /** The presets to compare. Default: each agent's own. */
  readonly models?: readonly string[] | undefined;
  /** The most trials, and the most model calls, at a time. Default 4. */
  readonly concurrency?: number | undefined;
  /** For one run of the agent, or of a judge. Default 600,000. */
  readonly timeoutMs?: number | undefined;
  /** Runs the trials that are kept, too, and no later run uses those. */
  readonly fresh?: boolean | undefined;
  /** Stops it. The report then has the trials that had finished. */
  readonly signal?: AbortSignal | undefined;
  /** Called once before the first trial, and after each. */
  onProgress?(progress: EvalProgress): void;
}

const NAME_CHARS = 60;
/** A wrong key or address shows long before the end of a large data set. */
const MOST_ERRORS_WITHOUT_A_REPLY = 25;

interface PlannedCase extends Omit<Trial, "trial"> {
  readonly shown: Pick<CaseResult, "id" | "name" | "source" | "input" | "expected">;
  readonly results: TrialResult[];
}

/** One eval on one model. */
interface Plan {
  readonly evaluation: Eval;
  readonly assessment: Assessment;
  readonly cases: readonly PlannedCase[];
  /** How many trials have ended in an error, as long as none has ended otherwise. */
  errorsFromStart: number | undefined;
}

/**
 * Runs evals from `readEvals`. Handlers find their files from the working directory, which should be `root`. Throws a
 * `Problem`, before any model is called, for what the user can put right.
 */
export async function runEvals(
  root: string,
  project: Project,
  evals: readonly Eval[],
  options: EvalOptions = {},
): Promise<EvalReport> {
  const { concurrency = 4, timeoutMs = 600_000, fresh = false, onProgress } = options;
  const broken = new AbortController();
  const signal = AbortSignal.any([broken.signal, options.signal ?? []].flat());
  setMaxListeners(0, signal);
  const chosen = choose(evals, options.filter);
  const common = {
    gate: new ModelGate(concurrency),
    runs: new TrialStore<KeptRun>(root, "runs"),
    verdicts: new TrialStore<Verdict>(root, "verdicts"),
    timeoutMs,
    signal,
  };
  /** When each case was last run with `fresh`, on each model. */
  const resets = new TrialStore<number>(root, "resets");
  const resetKey = ({ definition, model }: Subject, id: string): string => digest(definition.name, model, id);
  const plans: Plan[] = [];
  for (const { evaluation, keeps } of chosen) {
    for (const subject of await loadSubjects(root, project, evaluation, [...new Set(options.models)])) {
      const { live, assertions } = evaluation;
      const shared = new AgentBindings(subject.definition, subject.options);
      const cases = planCases(evaluation, subject.secrets)
        .filter(({ given }) => keeps(given.name))
        .map((one) => ({
          ...one,
          since: fresh ? Number.POSITIVE_INFINITY : (resets.get(resetKey(subject, one.id)) ?? 0),
        }));
      plans.push({
        evaluation,
        cases,
        assessment: { ...common, subject, live, assertions, shared },
        errorsFromStart: 0,
      });
    }
  }

  // Noted for all cases before any runs, so that the run after an outage or a stop takes up no outdated trial.
  for (const { cases, assessment } of fresh ? plans : [])
    for (const { id } of cases) resets.set(resetKey(assessment.subject, id), Date.now());

  const total = plans.reduce((sum, { cases, evaluation }) => sum + cases.length * evaluation.trials, 0);
  const counts = { total, done: 0, reused: 0, passed: 0, failed: 0, errors: 0 };
  onProgress?.({ ...counts });
  const queue = trialsOf(plans);
  const work = async (): Promise<void> => {
    for (const [plan, planned, trial] of queue) {
      // Kept trials wait for nothing, so without this neither a signal nor a request would be heard among them.
      await setImmediate();
      if (signal.aborted) return;
      const result = await runOne(plan, { ...planned, trial });
      planned.results.push(result);
      counts.done++;
      counts.reused += Number(result.reused);
      counts[result.status === "error" ? "errors" : result.status]++;
      onProgress?.({ ...counts });
    }
  };
  const workers = Array.from({ length: Math.min(concurrency, total) }, () =>
    work().catch((error: unknown) => broken.abort(error)),
  );
  await Promise.all(workers);
  await Promise.all(plans.map(({ assessment }) => assessment.shared.close()));
  if (!options.signal?.aborted) broken.signal.throwIfAborted();

  const results = plans.map(resultOf);
  const interrupted = counts.done < total;
  if (!interrupted) unlessFailing(() => removeUnusedTrials(root));
  const all = totals(results.flatMap(({ cases }) => cases.map(({ trials }) => trials)));
  return { ok: !interrupted && results.every(({ ok }) => ok), interrupted, ...all, evals: results };
}

function* trialsOf(plans: readonly Plan[]): Generator<[Plan, PlannedCase, number]> {
  for (const plan of plans)
    for (const planned of plan.cases)
      for (let trial = 1; trial <= plan.evaluation.trials; trial++) yield [plan, planned, trial];
}

async function runOne(plan: Plan, trial: Trial): Promise<TrialResult> {
  const { assessment, errorsFromStart = 0 } = plan;
  if (errorsFromStart >= MOST_ERRORS_WITHOUT_A_REPLY) {
    const message = `The first ${MOST_ERRORS_WITHOUT_A_REPLY} trials all ended in an error, so this one was not started.`;
    const checks = assessment.assertions.map(() => ({ status: "error" }) as const);
    const nothing = { calls: [], usage: sumUsage([]), judgeUsage: sumUsage([]), durationMs: 0, reused: false };
    return { trial: trial.trial, status: "error", error: { code: "not-run", message }, checks, ...nothing };
  }
  const result = await assess(assessment, trial);
  if (plan.errorsFromStart !== undefined)
    plan.errorsFromStart = result.status === "error" && result.error ? plan.errorsFromStart + 1 : undefined;
  return result;
}

/** Throws when nothing matches, so that a typo in a filter or a file's name fails in CI. */
function choose(evals: readonly Eval[], filter = ""): { evaluation: Eval; keeps(name: string | undefined): boolean }[] {
  if (evals.length === 0)
    throw new Problem("no-evals", "There are no evals. Put the cases of an agent beside it, in <agent>.eval.yaml.");
  const holds = filterMatcher(filter);
  const whole = evals.filter(({ file, agent }) => holds(file) || holds(agent));
  if (whole.length > 0) return whole.map((evaluation) => ({ evaluation, keeps: () => true }));
  const partly = evals.filter(({ cases }) => cases.some(({ name }) => holds(name)));
  if (partly.length > 0) return partly.map((evaluation) => ({ evaluation, keeps: holds }));
  const hint = suggest(filter, new Set(evals.map(({ agent }) => agent)), "");
  throw new Problem("no-evals", `No eval, agent or case matches ${quote(filter)}. ${hint}`);
}

/** A function that gives each case an id from its input and context, and from how many like it came before. */
function caseIds(): (given: Pick<EvalCase, "input" | "context">) => string {
  const seen = new Map<string, number>();
  return ({ input, context }) => {
    const content = canonical([input, context]);
    const occurrence = (seen.get(content) ?? 0) + 1;
    seen.set(content, occurrence);
    return digest(content, occurrence).slice(0, 12);
  };
}

function planCases({ cases }: Eval, secrets: readonly string[]): Omit<PlannedCase, "since">[] {
  // A report's ids must not derive from a secret. Those of kept trials must not depend on what `expected` makes one.
  const [shownId, keptId] = [caseIds(), caseIds()];
  return cases.map((given) => {
    const { name, source, input, expected, context } = given;
    const safe = withoutSecrets({ name, source, input, expected, context }, secrets);
    const words = Object.values(safe.input).map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
    const label = safe.name ?? (shorten(words.join(", ").replace(/\s+/g, " ").trim(), NAME_CHARS) || source);
    const shown = { id: shownId(safe), name: label, source, input: safe.input, expected: safe.expected };
    return { given, id: keptId(given), shown, results: [] };
  });
}

function resultOf({ evaluation, assessment, cases: planned }: Plan): EvalResult {
  const { file, agent, threshold } = evaluation;
  const cases = planned.flatMap(({ shown, results }) => {
    const trials = results.toSorted((a, b) => a.trial - b.trial);
    return trials.length > 0 ? [{ ...shown, ...totals(trials.map((trial) => [trial])), trials }] : [];
  });
  const assertions = evaluation.assertions.map(({ kind, text }, index) => ({
    ...withoutSecrets({ kind, text }, assessment.subject.secrets),
    ...tally(cases.map(({ trials }) => trials.map(({ checks }) => checks[index]?.status ?? "error"))),
  }));
  const all = totals(cases.map(({ trials }) => trials));
  const isWhole = all.passed + all.failed === planned.length * evaluation.trials;
  const ok = isWhole && all.passRate >= threshold;
  return { file, agent, model: assessment.subject.model, threshold, ok, ...all, assertions, cases };
}
