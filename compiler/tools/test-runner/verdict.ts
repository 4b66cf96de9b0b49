// Compares what happened in a case with what the case expects.

import type { JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import { comparable } from "../../../runtime/support/instants.js";
import { quote } from "../../diagnostics/wording.js";
import type { ExpectedCall, RunnableCase } from "./cases.js";
import type { CaseOutcome } from "./run-case.js";
import { builtInsLast, type Logged, type LoggedCall, type LoggedMessage, wasRefused } from "./run-log.js";

/** `-` is expected and did not happen; `+` happened and was not expected. */
export type DiffLine = readonly [sign: "-" | "+" | " ", text: string];

export interface Finding {
  readonly title: string;
  readonly diff?: readonly DiffLine[];
}

/** Everything that makes a case fail. */
export function findings(test: RunnableCase, outcome: CaseOutcome): Finding[] {
  const { ending, calls, steps, messages, excused, mismatches, errorsRead } = outcome;
  const found: Finding[] = mismatches.map((title) => ({ title }));
  const matched = new Set<string | LoggedCall>();
  const listDiffs = [
    ...compareLists("calls", test.calls, calls, (expected, made) => {
      const compared = made.filter((call) => !call.isBuiltIn || expected.some(({ name }) => name === call.name));
      return diffCalls(builtInsLast(expected), compared, matched);
    }),
    ...compareLists("steps", test.steps, steps, (expected, made) => {
      const compared = made.filter(({ name }) => expected.compared.has(name));
      return diffCalls(expected.steps, compared, matched);
    }),
    ...compareLists("messages", test.messages, messages, diffMessages),
  ];
  // Scripted replies ignore what a call returns, so an unexpected failure must be reported here.
  const failed = calls.filter(
    (call) => call.error !== undefined && !call.ids.some((id) => excused.has(id) || matched.has(id)),
  );
  // A step whose inputs were refused has made no call, and its `onError` may have hidden that.
  if ("output" in ending) failed.push(...steps.filter((step) => wasRefused(step) && !matched.has(step)));
  if (test.error === undefined) {
    found.push(...failed.map(({ name, error }) => ({ title: `${quote(name)} failed: ${error}` })));
  }
  found.push(...endingFindings(test, ending, mismatches), ...listDiffs);
  if (found.length === 0) return found;
  // The errors that a model read and no call accounts for, such as a refused output, often explain a failure.
  const unseen = errorsRead.filter(
    ({ text }) => !calls.some(({ error }) => error !== undefined && text.includes(error)),
  );
  const notes = new Set(unseen.map(({ reader, text }) => `${quote(reader)} was told: ${text}`));
  return [...Array.from(notes, (title) => ({ title })), ...found];
}

/** A finding for each agent or instance whose list differs from what it did. */
function compareLists<List, Made extends Logged>(
  noun: string,
  lists: ReadonlyMap<string, List>,
  recorded: readonly Made[],
  compare: (expected: List, made: Made[]) => DiffLine[],
): Finding[] {
  const listedAs = ({ agent, instance = agent }: Made): string => (lists.has(instance) ? instance : agent);
  return [...lists].flatMap(([key, expected]) => {
    const made = recorded.filter((item) => listedAs(item) === key);
    const diff = compare(expected, made);
    return diff.some(([sign]) => sign !== " ") ? [{ title: `The ${noun} of ${quote(key)} differ:`, diff }] : [];
  });
}

function diffMessages(expected: readonly string[], actual: readonly LoggedMessage[]): DiffLine[] {
  // A YAML block ends in a line break, which nobody means to compare.
  const rows = align(expected, actual, (wanted, { text }) => wanted.trimEnd() === text.trimEnd());
  return rows.map(([sign, wanted, sent]) => [sign, show(wanted ?? sent?.text)]);
}

function endingFindings(test: RunnableCase, ending: CaseOutcome["ending"], mismatches: readonly string[]): Finding[] {
  if ("output" in ending) {
    if (test.error !== undefined) {
      const diff: DiffLine[] = [
        ["-", `error: ${test.error}`],
        ["+", `output: ${show(ending.output)}`],
      ];
      return [{ title: "The run did not fail:", diff }];
    }
    const diff = diffValues(test.output ?? {}, ending.output, "");
    return diff.length > 0 ? [{ title: "The output differs:", diff }] : [];
  }
  // An ending that a mismatch caused is reported by that mismatch.
  const isEcho = mismatches.some((text) => ending.code === "input-required" || ending.message.includes(text));
  if (isEcho) return [];
  if (ending.code === test.error) {
    const { errorMessage = "" } = test;
    const diff: DiffLine[] = [
      ["-", show(errorMessage)],
      ["+", show(ending.message)],
    ];
    return ending.message.includes(errorMessage) ? [] : [{ title: "The error's message differs:", diff }];
  }
  const expected = test.error === undefined ? "" : `, not ${quote(test.error)}`;
  return [{ title: `The run failed with ${quote(ending.code)}${expected}: ${ending.message}` }];
}

function show(value: JsonValue | undefined): string {
  return JSON.stringify(value) ?? "(absent)";
}

/** Maps are compared by the fields that `expected` names, lists item by item, and times as instants. */
export function diffValues(expected: JsonValue | undefined, actual: JsonValue | undefined, path: string): DiffLine[] {
  if (isObject(expected) && isObject(actual)) {
    return Object.entries(expected).flatMap(([name, part]) =>
      diffValues(part, Object.hasOwn(actual, name) ? actual[name] : undefined, path ? `${path}.${name}` : name),
    );
  }
  if (Array.isArray(expected) && Array.isArray(actual)) {
    return Array.from({ length: Math.max(expected.length, actual.length) }, (_, index): DiffLine[] => {
      const at = `${path}[${index}]`;
      if (index >= actual.length) return [["-", `${at}: ${show(expected[index])}`]];
      if (index >= expected.length) return [["+", `${at}: ${show(actual[index])}`]];
      return diffValues(expected[index], actual[index], at);
    }).flat();
  }
  if (expected === (actual ?? null)) return [];
  if (typeof expected === "string" && typeof actual === "string" && comparable(expected) === comparable(actual))
    return [];
  if (typeof expected === "string" && typeof actual === "string" && /\n./.test(expected) && /\n./.test(actual)) {
    const lines = align(expected.split("\n"), actual.split("\n"), (one, other) => one === other);
    return [[" ", `${path}:`], ...lines.map(([sign, one, other]): DiffLine => [sign, `  ${show(one ?? other)}`])];
  }
  return [
    ["-", `${path}: ${show(expected ?? undefined)}`],
    ["+", `${path}: ${show(actual)}`],
  ];
}

/** Pairs each expected item with the next actual one that fits it. */
function align<Expected, Actual>(
  expected: readonly Expected[],
  actual: readonly Actual[],
  fits: (expected: Expected, actual: Actual) => boolean,
): [sign: DiffLine[0], expected: Expected | undefined, actual: Actual | undefined][] {
  const rows: ReturnType<typeof align<Expected, Actual>> = [];
  const rest = [...actual];
  for (const item of expected) {
    const index = rest.findIndex((candidate) => fits(item, candidate));
    for (const extra of rest.splice(0, Math.max(0, index))) rows.push(["+", undefined, extra]);
    rows.push(index < 0 ? ["-", item, undefined] : [" ", item, rest.shift()]);
  }
  for (const extra of rest) rows.push(["+", undefined, extra]);
  return rows;
}

function fits({ name, arguments: args = {}, result, error }: ExpectedCall, call: LoggedCall): boolean {
  return (
    name === call.name &&
    diffValues(args, call.arguments ?? {}, "").length === 0 &&
    (result === undefined || diffValues(result, call.result, "").length === 0) &&
    (error === undefined || call.error?.includes(error) === true)
  );
}

/** Adds the calls and steps that are expected to fail, and do, to `matched`, with their ids. */
function diffCalls(
  expected: readonly ExpectedCall[],
  actual: readonly LoggedCall[],
  matched: Set<string | LoggedCall>,
): DiffLine[] {
  const showsResults = expected.some(({ result }) => result !== undefined);
  return align(expected, actual, fits).map(([sign, wanted, made]) => {
    if (made && wanted?.error !== undefined) for (const known of [made, ...made.ids]) matched.add(known);
    const { name, arguments: args, result, error } = wanted ?? made ?? { name: "" };
    const parts = [
      name,
      args && show(args),
      showsResults && result !== undefined && `→ ${show(result)}`,
      error !== undefined && `→ error: ${error}`,
    ];
    return [sign, parts.filter(Boolean).join(" ")];
  });
}
