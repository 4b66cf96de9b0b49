// Warns of a value that a flow has at hand and then drops, where the author most likely thinks that it is used.

import type { Expression } from "../../../runtime/contract/expression.js";
import { namesRead } from "../../../runtime/contract/expression.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import type { Field } from "../../model/schemas.js";
import { asYaml } from "../../syntax/value-hints.js";
import { isType } from "../expressions/scope.js";
import { fits } from "../types/assignability.js";
import { blocksAround, itemName, type WrittenStep, writtenValue } from "./outline.js";
import type { StepContext } from "./simple-steps.js";

const LONGEST_FALLBACK_SHOWN = 60;

/** For a `value` step. One with a `type` is also a check, and the last of a branch or a pass is that step's value. */
export function warnOfUnreadValue(step: WrittenStep, reporter: Reporter): void {
  if (step.data.id !== undefined || step.place.isDamaged) return;
  let outer = step;
  while (isBranchValue(outer) && outer.parent.owner && outer.data.id === undefined) outer = outer.parent.owner;
  const { key, owner, steps } = outer.parent;
  const at = step.place.at("value").key;
  if (key === "onError" && owner && steps.at(-1) === outer && outer.data.id === undefined && outer.kind !== "each") {
    reporter.report("unused-value", at, "Nothing can read this value: after `onError`, the call's own is absent.", {
      hint: fallbackHint(owner, step),
    });
  } else if (outer === step && step.data.type === undefined) {
    reporter.report("unused-value", at, "Nothing can read this value, since its step has no `id`.", {
      hint: "Give it an `id`, or remove it. To end the flow with it, write `return`.",
    });
  }
}

function isBranchValue(step: WrittenStep): boolean {
  const { owner, steps } = step.parent;
  return steps.at(-1) === step && (owner?.kind === "if" || owner?.kind === "switch" || owner?.kind === "each");
}

function fallbackHint({ data: { id } }: WrittenStep, { data: { value } }: WrittenStep): string {
  const written = writtenValue(value);
  const isShown = written.length <= LONGEST_FALLBACK_SHOWN && !/\$text|\berror\b|[?|&]/.test(written);
  const step = `{ id: result, value: ${asYaml(`${id ?? "found"} ?? ${isShown ? written : "…"}`)} }`;
  const naming = id === undefined ? "Give the call `id: found`. " : "";
  return `${naming}Remove this step (\`onError: []\` goes on), and give the fallback after the call:\n- ${step}`;
}

/** For the optional inputs that a call leaves out. Only the flow's inputs are passed by name, and not an `each`'s item. */
export function warnOfUnpassedItem(
  { step, scope, reporter }: StepContext,
  omitted: readonly Field[],
  passed: Expression,
): void {
  for (const { key, owner } of blocksAround(step)) {
    const field = key === "do" && owner && omitted.find(({ name }) => name === itemName(owner));
    if (!field || namesRead(passed).includes(field.name)) continue;
    const item = scope.lookup(field.name);
    if (!isType(item) || !fits(item.schema, field.schema)) continue;
    const [name, callee] = [quote(field.name), quote(step.data.agent ?? step.data.function ?? "")];
    reporter.report(
      "unused-value",
      step.place.at(step.kind ?? ""),
      `${callee} takes ${name}, but is not given this item.`,
      {
        hint: `Only the flow's inputs are passed by name. Write ${quote(`inputs: { ${field.name}: ${field.name} }`)}, or rename the item with \`as\`.`,
        related: [[owner.place.at("as"), "the item"]],
      },
    );
  }
}
