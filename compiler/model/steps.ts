// Finds a flow's steps and what they call, for the reports and the command line.

import type { Expression } from "../../runtime/contract/expression.js";
import type { CallStep } from "../../runtime/contract/flow.js";
import { programOf, type StepNode } from "../../runtime/contract/flow-program.js";
import { dottedName } from "../../runtime/contract/names.js";
import { groupedBy } from "./groups.js";
import type { Agent, Callable } from "./ir.js";

/** Every step at any depth, in the order in which they are written. An agent with a model has none. */
export function allSteps({ flow }: Agent): readonly StepNode[] {
  return flow ? programOf(flow.steps).nodes : [];
}

export function isCall(node: StepNode): node is StepNode<CallStep> {
  return node.step.kind === "call";
}

const entries = new WeakMap<Agent, ReadonlyMap<string, Callable>>();

/** The entry of a flow's functions that a step calls. */
export function calleeOf(agent: Agent, { callee }: Pick<CallStep, "callee">): Callable | undefined {
  const byName = entries.get(agent) ?? new Map(agent.functions.map((entry) => [dottedName(entry), entry]));
  entries.set(agent, byName);
  return byName.get(callee);
}

/** The steps that call each entry of a flow's functions, by its dotted name. */
export function callsByCallee(agent: Agent): Map<string, StepNode<CallStep>[]> {
  return groupedBy(allSteps(agent).filter(isCall), ({ step }) => [step.callee]);
}

/** The expression of each argument that a step passes. */
export function argumentsOf({ inputs }: Pick<CallStep, "inputs">): { readonly [name: string]: Expression } {
  return typeof inputs === "object" && inputs?.[0] === "object" ? inputs[1] : {};
}
