// Warns of a loop's value that seems to be kept from pass to pass, as a best draft is, but that a skipped branch makes absent.

import { type Expression, namesRead, pathsRead } from "../../../runtime/contract/expression.js";
import type { Step } from "../../../runtime/contract/flow.js";
import { carriedIn, readsItself } from "../../../runtime/contract/flow-carried.js";
import { type Program, programOf, type StepNode, testOf } from "../../../runtime/contract/flow-program.js";
import { memoised } from "../../../runtime/support/memo.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import type { FlowOutline } from "./outline.js";

export function warnOfForgottenValues(steps: readonly Step[], outline: FlowOutline, reporter: Reporter): void {
  if (!outline.all.some(({ kind }) => kind === "loop")) return;
  const program = programOf(steps);
  for (const [id, node] of program.byId) {
    const written = outline.byId.get(id);
    if (!written || node.step.kind !== "value" || !isForgotten(program, node)) continue;
    const message = `${quote(id)} builds on its previous pass, but becomes absent on a pass that skips its branch.`;
    reporter.report("forgotten-value", written.place.at("id"), message, {
      hint: `To keep it, compute it outside the branch, as in ${quote(`value: 'isBetter ? newValue : ${id}'`)}. If it should become absent, give the ${quote("if")} an ${quote("else: []")}.`,
    });
  }
}

function isForgotten(program: Program, node: StepNode): boolean {
  const { loop, guards } = surroundings(node);
  if (!loop || guards.length === 0) return false;
  const exits = breakConditions(loop);
  const forgets = ({ guard, key }: Guard): boolean =>
    !carriedIn(program, guard).some(({ from, to }) => from <= node.number && node.number <= to) &&
    goesOnWithout(program, { guard, key }) &&
    !sharesPath(program, testOf(guard.step), exits);
  if (!guards.some(forgets) || testsAbsence(exits, node.name)) return false;
  return feedsItself(program, node) && isReadAbove(program, loop, node);
}

/** Whether a step's previous pass is read. Otherwise it only names a part of another value. */
function isReadAbove({ nodes }: Program, loop: StepNode, { number, name }: StepNode): boolean {
  return nodes
    .slice(loop.number + 1, number)
    .some(({ step, last }) => namesRead(last < number ? step : testOf(step)).includes(name));
}

/** An `if` or a `switch`, with the key of its branch that holds a step. */
interface Guard {
  readonly guard: StepNode;
  readonly key: string;
}

/** The loop whose passes a step is a part of, and the branches between the two. */
function surroundings({ parent, key }: StepNode): { loop: StepNode | undefined; guards: Guard[] } {
  if (!parent || key === "do") return { loop: undefined, guards: [] };
  if (key === "loop") return { loop: parent, guards: [] };
  const { loop, guards } = surroundings(parent);
  const branches = parent.step.kind === "if" || parent.step.kind === "switch";
  return { loop, guards: branches ? [{ guard: parent, key }, ...guards] : guards };
}

const breakConditions: (node: StepNode) => Expression[] = memoised(({ step, blocks }: StepNode) =>
  step.kind === "break"
    ? [step.condition]
    : [...blocks.values()].flatMap(({ nodes }) => nodes.flatMap(breakConditions)),
);

/**
 * Whether the loop goes on after another branch, with nothing in the value's place. A branch that is written empty says that
 * its author has thought of it.
 */
function goesOnWithout(program: Program, { guard: { step, blocks }, key }: Guard): boolean {
  const others = [...blocks].flatMap(([other, { nodes }]) => (other === key ? [] : [nodes]));
  const replaces = (node: StepNode): boolean => !readsItself(program, node) && feedsItself(program, node);
  const goesOn = (nodes: readonly StepNode[]): boolean =>
    !["break", "return", "fail", undefined].includes(nodes.at(-1)?.step.kind) && !nodes.some(replaces);
  return (step.kind === "if" && others.length === 0) || others.some(goesOn);
}

/** A `break` that tests what a condition does, such as `page.hasMore`, most likely ends the pass that skips the branch. */
function sharesPath({ byId }: Program, condition: Expression, exits: readonly Expression[]): boolean {
  const tested = new Set(pathsRead(exits).map(String));
  return pathsRead(condition).some((path) => byId.has(path[0]) && tested.has(String(path)));
}

/** Whether an expression has `id == null` in it, as one that waits for a cursor's end does. */
function testsAbsence(value: unknown, id: string): boolean {
  if (!Array.isArray(value)) return false;
  return value[0] === "nullish" ? namesRead(value).includes(id) : value.some((part) => testsAbsence(part, id));
}

/**
 * Whether a step's value, or the choice to compute it, follows from its last one through at most one call. What goes
 * through more is feedback, and what goes through a total is added to it, so neither is meant to last.
 */
function feedsItself(program: Program, start: StepNode): boolean {
  const sourcesOf = (node: StepNode): StepNode[] =>
    namesRead([node.step, ...surroundings(node).guards.map(({ guard }) => testOf(guard.step))]).flatMap(
      (name) => program.byId.get(name) ?? [],
    );
  const isCall = ({ step }: StepNode): boolean => step.kind === "call" || step.kind === "ask";
  const throughValues = (from: readonly StepNode[]): StepNode[] => {
    const reached = new Set(from.flatMap(sourcesOf));
    for (const node of reached)
      if (!isCall(node) && !readsItself(program, node)) for (const next of sourcesOf(node)) reached.add(next);
    return [...reached];
  };
  const direct = throughValues([start]);
  return direct.includes(start) || throughValues(direct.filter(isCall)).includes(start);
}
