// Checks the labels of a `switch` against its subject, and works out what each branch knows.

import type { Expression } from "../../../runtime/contract/expression.js";
import { didYouMean, listOf, quote } from "../../diagnostics/wording.js";
import { membersOf, type Schema } from "../../model/schemas.js";
import type { Scalar } from "../../syntax/expression.js";
import { checkExpression, textAt } from "../expressions/index.js";
import { membershipOutcomes } from "../expressions/narrowing.js";
import type { Narrowings } from "../expressions/scope.js";
import { describe, isNull, literalSchema, SCALAR } from "../expressions/value-types.js";
import { Notes } from "../mentions.js";
import { finiteValues, fits } from "../types/assignability.js";
import { type Block, blockOf } from "./outline.js";
import type { StepContext } from "./simple-steps.js";

export interface CheckedSwitch {
  readonly subject: Expression;
  /** What holds in each case and in `default`. Undefined after a mistake. */
  readonly facts: ReadonlyMap<Block, Narrowings | undefined>;
}

export function checkSwitch({ step, scope, reporter }: StepContext): CheckedSwitch {
  const [text = "", at] = [step.data.switch, step.place.at("switch")];
  const { expression: subject, type, node } = checkExpression(textAt(text, at), scope, reporter);
  const facts = new Map<Block, Narrowings | undefined>();
  if (!type) return { subject, facts };
  if (!fits(type.schema, SCALAR)) {
    reporter.report(
      "type-mismatch",
      at,
      `A \`switch\` needs a label, but ${quote(text)} is ${describe(type.schema)}.`,
      {
        hint: "Name text, a `class`, a number or a boolean. For a union, name its tag, as in `action.kind`.",
      },
    );
    return { subject, facts };
  }
  const members = membersOf(type.schema).filter((member) => !isNull(member));
  const labels = members.flatMap((member) => finiteValues(member)?.map(String) ?? []);
  const cases = step.blocks.filter(({ key }) => key === "cases");
  const written = new Set(cases.map(({ label }) => label));
  const missing = labels.filter((label) => !written.has(label));
  const covered: Scalar[] = [];
  for (const block of cases) {
    const { label = "" } = block;
    Notes.on(at.source.path, reporter)?.offer(label, () => missing.map((text) => ({ text, kind: "label" })));
    const values = valuesNamed(label, type.schema);
    covered.push(...values);
    if (values.length > 0) facts.set(block, membershipOutcomes(values, node, scope).whenTrue);
    else {
      const message = `${quote(text)} is ${describe(type.schema)}, so it is never ${quote(label)}.`;
      reporter.report("type-mismatch", block.place.key, message, {
        hint: () => didYouMean(label, missing) ?? (/^(default|else)$/.test(label) ? DEFAULT_HINT : "Remove this case."),
      });
    }
  }
  const otherwise = blockOf(step, "default");
  const isSound = facts.size === cases.length && !step.place.at("cases").isDamaged;
  if (otherwise && isSound) facts.set(otherwise, membershipOutcomes(covered, node, scope).whenFalse);
  if (otherwise || !isSound) return { subject, facts };
  const mayBeNull = fits(literalSchema(null), type.schema) && !written.has("null");
  const gap = !members.every(finiteValues)
    ? `${quote(text)} is ${describe(type.schema)}, so no cases can cover it.`
    : missing.length > 0
      ? `This \`switch\` has no case for ${listOf(missing)}.`
      : (type.isOptional || mayBeNull) &&
        `${quote(text)} may be ${mayBeNull ? "`null`" : "absent"}, and no case covers that.`;
  if (gap) {
    const hint =
      missing.length > 0 && members.every(finiteValues) ? "Add what is missing, or a `default`." : DEFAULT_HINT;
    reporter.report("incomplete-flow", at, gap, { hint });
  }
  return { subject, facts };
}

const DEFAULT_HINT = "Add a `default` beside `cases`. `default: []` does nothing.";

/** The values of a type that a label matches. A run compares them as text. */
function valuesNamed(label: string, schema: Schema): Scalar[] {
  const candidates: Scalar[] = [label, true, false, null, ...(Number.isFinite(Number(label)) ? [Number(label)] : [])];
  return candidates.filter((value) => String(value) === label && fits(literalSchema(value), schema));
}
