// The steps that carry a value from one pass of a loop to the next, and so keep it when a pass skips them.

import { namesRead } from "./expression.js";
import { type Block, type Program, type StepNode, testOf } from "./flow-program.js";

export type StepRange = Pick<Block, "from" | "to">;

/** Whether a step's value may be no more than a name for an expression. */
function computes({ step: { kind } }: StepNode): boolean {
  return kind === "value" || kind === "if" || kind === "switch";
}

/** The steps that some expressions read, and in turn those that are read by each that `isFollowed`. */
function stepsRead({ byId }: Program, expressions: unknown, isFollowed: (node: StepNode) => boolean): Set<StepNode> {
  const named = (value: unknown): StepNode[] => namesRead(value).flatMap((name) => byId.get(name) ?? []);
  const read = new Set(named(expressions));
  for (const node of read) if (isFollowed(node)) for (const next of named(node.step)) read.add(next);
  return read;
}

/** Whether a step reads its own last value, as a count does. An earlier step of its own branch may read it for it. */
export function readsItself(program: Program, node: StepNode): boolean {
  const isBeside = ({ number, parent, key }: StepNode): boolean =>
    number < node.number && parent === node.parent && key === node.key;
  return node.step.id !== undefined && stepsRead(program, node.step, isBeside).has(node);
}

/**
 * The steps that the conditions of a step and of those around it read, within one pass. A part of a condition may have
 * been named by an earlier step, but not by a total, which carries its own value and must not add a stale one. Nor by a call:
 * a cursor that a page is fetched with must be absent once no page follows.
 */
function guardedSteps(program: Program, node: StepNode): StepNode[] {
  const { step, parent, key } = node;
  const isPart = (other: StepNode): boolean =>
    computes(other) && other.last < node.number && !stepsRead(program, other.step, computes).has(other);
  const above = parent && key !== "loop" && key !== "do" ? guardedSteps(program, parent) : [];
  return [...stepsRead(program, testOf(step), isPart), ...above];
}

const known = new WeakMap<StepNode, readonly StepRange[]>();

/**
 * Those in or under a step: one that reads itself, and a branch with a step that a condition above it reads, as in "fetch
 * the token unless there is one". The passes of an inner `loop` or `each` have their own.
 */
export function carriedIn(program: Program, node: StepNode): readonly StepRange[] {
  const carried = known.get(node) ?? findCarried(program, node);
  known.set(node, carried);
  return carried;
}

function findCarried(program: Program, node: StepNode): StepRange[] {
  const read = node.blocks.size > 0 ? guardedSteps(program, node) : [];
  const inside = [...node.blocks].flatMap(([key, block]) => {
    if (key === "loop" || key === "do") return [];
    const isGuarded = read.some(({ number }) => number >= block.from && number <= block.to);
    return isGuarded ? [block] : block.nodes.flatMap((inner) => carriedIn(program, inner));
  });
  return readsItself(program, node) ? [{ from: node.number, to: node.number }, ...inside] : inside;
}
