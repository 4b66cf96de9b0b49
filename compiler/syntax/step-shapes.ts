// Slips in the shape of a whole step. Each makes the schema refuse several keys, and is reported once in their place.

import { isRecord } from "../../runtime/schema/structure.js";
import type { Reporter } from "../diagnostics/reporter.js";
import { quote } from "../diagnostics/wording.js";
import type { Place } from "./place.js";
import { kindsWithKey, STEP_KINDS, type StepKind } from "./schemas/steps.js";

/** How each step that has other keys is written. */
const SHAPES: { readonly [Kind in StepKind]?: string } = {
  agent: "- agent: name\n  inputs: { … }",
  function: "- function: name\n  inputs: { … }",
  ask: "- ask: The question?\n  type: text",
  if: "- if: condition\n  then:\n    - …",
  switch: "- switch: subject\n  cases:\n    label: [ … ]",
  loop: "- max: 3\n  loop:\n    - …",
  each: "- each: list\n  as: item\n  do:\n    - …",
  parallel: "- parallel:\n    - …",
};

/** Reports a step with two kinds, or with its keys nested under its kind. Returns whether it did. */
export function reportMisshapenStep(
  step: Readonly<Record<string, unknown>>,
  place: Place,
  reporter: Reporter,
): boolean {
  const kinds = Object.keys(step).flatMap((key) => STEP_KINDS.filter((kind) => kind === key));
  // An `if` without `then` was meant as the condition of the other step.
  const [first, second] = kinds.filter((kind) => kind !== "if" || kinds.length === 1 || "then" in step);
  if (first && second) {
    reporter.report("unknown-key", place.at(second).key, `This step has both ${quote(first)} and ${quote(second)}.`, {
      hint: "A step does one thing. Start the next one with `- `.",
    });
    return true;
  }
  const [inner, shape] = first ? [step[first], SHAPES[first]] : [];
  if (!first || !shape || !isRecord(inner)) return false;
  const nested = Object.keys(inner).find((key) => key === "steps" || kindsWithKey(key).includes(first));
  if (nested === undefined) return false;
  reporter.report(
    "invalid-value",
    place.at(first).key,
    `${quote(first)} takes no keys under it, such as ${quote(nested)}.`,
    {
      hint: `A step's keys stand side by side:\n${shape}`,
    },
  );
  return true;
}
