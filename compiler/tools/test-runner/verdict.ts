import type { JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import { quote } from "../../diagnostics/wording.js";
import type { ExpectedCall, TestCase } from "./cases.js";
import type { RecordedCall, Transcript } from "./run-case.js";

/** `-` is expected and did not happen; `+` happened and was not expected. */
export type DiffLine = readonly [sign: "-" | "+" | " ", text: string];

export interface Finding {
  readonly title: string;
  readonly diff?: readonly DiffLine[];
}

/** Everything that makes a case fail. */
export function findings(test: TestCase, transcript: Transcript): Finding[] {
  const { ending, calls, excused, mismatches, errorsRead } = transcript;
  const found: Finding[] = mismatches.map((title) => ({ title }));
  const matched = new Set<RecordedCall>();
  const callDiffs = [...test.calls].flatMap(([key, expected]) => {
    const listedAs = ({ agent, instance = agent }: RecordedCall): string =>
      test.calls.has(instance) ? instance : agent;
    const made = calls.filter((call) => listedAs(call) === key);
    const diff = diffCalls(expected, made, matched);
    return diff.some(([sign]) => sign !== " ") ? [{ title: `The calls of ${quote(key)} differ:`, diff }] : [];
  });
  // Scripted replies ignore what a call returns, so an unexpected failure must be reported here.
  const failed = calls.filter((call) => call.error !== undefined && !excused.has(call.id) && !matched.has(call));
  if (test.error === undefined) {
    found.push(...failed.map(({ name, error }) => ({ title: `${quote(name)} failed: ${error}` })));
  }
  found.push(...endingFindings(test, ending, mismatches), ...callDiffs);
  if (found.length === 0) return found;
  const unseen = errorsRead.filter(
    ({ text }) => !calls.some(({ error }) => error !== undefined && text.includes(error)),
  );
  const notes = new Set(unseen.map(({ reader, text }) => `${quote(reader)} was told: ${text}`));
  return [...Array.from(notes, (title) => ({ title })), ...found];
}

function endingFindings(test: TestCase, ending: Transcript["ending"], mismatches: readonly string[]): Finding[] {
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
  const isEcho = mismatches.some((text) => ending.code === "input-required" || ending.message.includes(text));
  if (ending.code === test.error || isEcho) return [];
  const expected = test.error === undefined ? "" : `, not ${quote(test.error)}`;
  return [{ title: `The run failed with ${quote(ending.code)}${expected}: ${ending.message}` }];
}

function show(value: JsonValue | undefined): string {
  return JSON.stringify(value) ?? "(absent)";
}

/** Maps are compared by the fields that `expected` names, and lists item by item. */
function diffValues(expected: JsonValue | undefined, actual: JsonValue | undefined, path: string): DiffLine[] {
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

function fits({ name, arguments: args = {}, result, error }: ExpectedCall, call: RecordedCall): boolean {
  return (
    name === call.name &&
    diffValues(args, call.arguments, "").length === 0 &&
    (result === undefined || diffValues(result, call.result, "").length === 0) &&
    (error === undefined || call.error?.includes(error) === true)
  );
}

/** Adds the calls that are expected to fail, and do, to `matched`. */
function diffCalls(
  expected: readonly ExpectedCall[],
  actual: readonly RecordedCall[],
  matched: Set<RecordedCall>,
): DiffLine[] {
  const showsResults = expected.some(({ result }) => result !== undefined);
  return align(expected, actual, fits).map(([sign, wanted, made]) => {
    if (made && wanted?.error !== undefined) matched.add(made);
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
