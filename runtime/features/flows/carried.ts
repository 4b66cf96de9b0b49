// The steps that carry a value from one pass of a loop to the next, and so keep it when a pass skips them.

import { namesRead } from "../../contract/expression.js";
import type { Block, Program, StepNode } from "../../contract/flow-program.js";

export type StepRange = Pick<Block, "from" | "to">;

/** The steps that an expression reads, itself or through `value` steps. */
function stepsRead({ byId }: Program, expression: unknown): Set<StepNode> {
  const named = (value: unknown): StepNode[] => namesRead(value).flatMap((name) => byId.get(name) ?? []);
  const read = new Set(named(expression));
  for (const { step } of read) if (step.kind === "value") for (const node of named(step.value)) read.add(node);
  return read;
}

function hasPasses({ step }: StepNode): boolean {
  return step.kind === "loop" || step.kind === "each";
}

/** The conditions of a step and of those around it, within one pass. */
function conditionsOf(node: StepNode | undefined): unknown[] {
  if (!node || hasPasses(node)) return [];
  const { step, parent } = node;
  return [step.kind === "if" ? step.condition : step.kind === "switch" ? step.subject : null, ...conditionsOf(parent)];
}

const known = new WeakMap<StepNode, readonly StepRange[]>();

/**
 * Those in or under a step: a `value` that reads itself, such as a count, and a branch with a step that a condition above it
 * reads, as in "fetch the token unless there is one". Those of an inner `loop` or `each` belong to its own passes.
 */
export function carriedIn(program: Program, node: StepNode): readonly StepRange[] {
  const carried = known.get(node) ?? findCarried(program, node);
  known.set(node, carried);
  return carried;
}

function findCarried(program: Program, node: StepNode): StepRange[] {
  const { step, blocks, number } = node;
  if (step.kind === "value") return stepsRead(program, step.value).has(node) ? [{ from: number, to: number }] : [];
  if (hasPasses(node) || blocks.size === 0) return [];
  const read = [...stepsRead(program, conditionsOf(node))];
  return [...blocks.values()].flatMap((block) =>
    read.some(({ number }) => number >= block.from && number <= block.to)
      ? [block]
      : block.nodes.flatMap((inner) => carriedIn(program, inner)),
  );
}
