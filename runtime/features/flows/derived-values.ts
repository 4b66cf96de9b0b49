// Follows the host's values through a flow's expressions, so that what is computed from them is hidden as they are.

import { namesRead } from "../../contract/expression.js";
import type { CallStep } from "../../contract/flow.js";
import type { StepNode } from "../../contract/flow-program.js";
import { CONTEXT_PREFIX } from "../../contract/names.js";

/** Whether an expression reads the context, or one of these names. */
function reads(expression: unknown, names: ReadonlySet<string>): boolean {
  return namesRead(expression).some((name) => names.has(name) || `${name}.`.startsWith(CONTEXT_PREFIX));
}

/** The names that are given, and those of the values that a flow's steps compute from them or from the context. */
export function derivedNames(nodes: readonly StepNode[], given: readonly string[]): Set<string> {
  const names = new Set(given);
  // Until nothing is added, since a loop's step may read a later one.
  for (let known = -1; known < names.size; ) {
    known = names.size;
    for (const node of nodes) {
      const { step } = node;
      if (step.kind === "each" && reads(step.list, names)) names.add(step.as);
      if (step.kind !== "value" || !reads(step.value, names)) continue;
      // A block's value is that of a step inside it.
      for (let holder: StepNode | undefined = node; holder; holder = holder.parent) {
        if (holder.step.id !== undefined && holder.step.kind !== "call") names.add(holder.step.id);
      }
    }
  }
  return names;
}

/** The arguments that a step computes from `derivedNames`. Inputs that are no literal object may give `all` of them. */
export function derivedArguments({ inputs }: CallStep, names: ReadonlySet<string>, all: readonly string[]): string[] {
  const members = Array.isArray(inputs) && inputs[0] === "object" ? Object.entries(inputs[1]) : undefined;
  return (members ?? all.map((name) => [name, inputs] as const)).flatMap(([name, value]) =>
    reads(value, names) ? [name] : [],
  );
}
