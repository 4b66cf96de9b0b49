// Reports the steps of a loop whose type cannot be worked out, because it depends on their own previous pass.

import { propertiesOf } from "../../../runtime/support/unknown.js";
import { hasErrors, type Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import { possibleNames } from "../../syntax/expression.js";
import type { FlowContext } from "./control-flow.js";
import { blocksAround, itemName, type WrittenStep } from "./outline.js";

/** `unknown` are the ids that were read while their type was not known. Some may be so for a reported mistake. */
export function reportUntyped(unknown: ReadonlySet<string>, flow: FlowContext, reporter: Reporter): void {
  const report = (id: string, steps: readonly WrittenStep[]): void => {
    const value = steps.find(({ kind, data }) => kind === "value" && data.type === undefined);
    const at = (value ?? steps[0])?.place.at(value ? "value" : "id").key ?? flow.outline.root.place;
    reporter.report("missing-key", at, `The type of ${quote(id)} depends on its previous pass, so it must be stated.`, {
      hint: value
        ? "Add `type` to this step, such as `type: number` or `type: 'string[]'`."
        : "Pass it through a `value` step that has a `type`.",
    });
  };
  const explained = new Set<WrittenStep>();
  const steps = [...unknown].flatMap((id) => flow.outline.byId.get(id) ?? []);
  for (const step of steps) {
    if (explained.has(step)) continue;
    const sources = new Set(sourcesOf(step, flow));
    for (const source of sources) for (const next of sourcesOf(source, flow)) sources.add(next);
    if (!sources.has(step)) continue;
    for (const source of sources) explained.add(source);
    report(step.data.id ?? "", [step, ...sources]);
  }
  // The cycle may also run through what a condition narrows, or the chain be too long to follow.
  const [first] = steps;
  if (first && !hasErrors(reporter.diagnostics)) report(first.data.id ?? "", [first]);
}

/** The steps from whose types that of a step is worked out. */
function sourcesOf(step: WrittenStep, { outline }: FlowContext): WrittenStep[] {
  const { kind, data } = step;
  if (kind === "if" || kind === "switch" || kind === "each") return step.blocks.flatMap(({ steps }) => steps.slice(-1));
  const written = kind === "ask" ? data.choices : data.type === undefined ? data.value : undefined;
  const items = new Map(
    blocksAround(step).flatMap(({ key, owner }) => (key === "do" && owner ? [[itemName(owner), owner]] : [])),
  );
  const names = new Set(wordsIn(written));
  for (const name of names) for (const word of wordsIn(items.get(name)?.data.each)) names.add(word);
  return [...names].flatMap((name) => outline.byId.get(name) ?? []);
}

function wordsIn(value: unknown): string[] {
  return typeof value === "string" ? possibleNames(value) : Object.values(propertiesOf(value)).flatMap(wordsIn);
}
