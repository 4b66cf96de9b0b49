// Where a flow's round stands: its branches, and the values that each of them can read.

import type { AgentDefinition } from "../../contract/definition.js";
import type { Expression } from "../../contract/expression.js";
import type { StepRange } from "../../contract/flow-carried.js";
import type { Program, StepNode } from "../../contract/flow-program.js";
import { nodeAt } from "../../contract/flow-program.js";
import type { JsonObject, JsonValue } from "../../contract/json.js";
import { TODAY } from "../../contract/names.js";
import type { Branch, FlowState } from "../../core/flow-state.js";
import { valueKey } from "../../core/flow-state.js";
import type { Thread } from "../../core/state.js";
import { recordOf, roundOf } from "../../core/state.js";
import type { Transaction } from "../../core/transaction.js";
import { contextFor } from "../../effects/round-values.js";
import { memoised } from "../../support/memo.js";
import { evaluate } from "../expressions/evaluate.js";
import { dayOf } from "../expressions/today.js";

/** An `each` step's list is stored under its number and this, and the `error` of a step that failed under that. */
export const LIST = "list";
export const ERROR = "error";

/** By a branch's id, and then by a value's name. */
const keysOf = /* @__PURE__ */ memoised((_thread: Thread): Map<string, string>[] => []);

/** `valueKey`, as the same string each time, which a map finds several times faster than an equal new one. */
function keyOf(thread: Thread, branch: Branch, name: string): string {
  const keys = keysOf(thread);
  const own = keys[branch.id] ?? new Map<string, string>();
  let key = own.get(name);
  if (key === undefined) {
    key = valueKey(thread, branch, name);
    keys[branch.id] = own.set(name, key);
  }
  return key;
}

/** A step that a branch is in, with the branch that runs it. */
export interface OpenStep {
  readonly node: StepNode;
  readonly branch: Branch;
}

/** Reads the tree of a flow's branches. */
export class BranchTree {
  readonly program: Program;
  readonly flow: FlowState;

  constructor(program: Program, flow: FlowState) {
    this.program = program;
    this.flow = flow;
  }

  nodeOf(branch: Branch): StepNode {
    return nodeAt(this.program, branch.step);
  }

  parentOf({ parent }: Branch): Branch | undefined {
    return parent === undefined ? undefined : this.flow.branches.find(({ id }) => id === parent);
  }

  /** The steps around a step of this branch, from the innermost out. An `onError` runs after its step, not in it. */
  around(branch: Branch, inner: StepNode): OpenStep[] {
    const steps: OpenStep[] = [];
    for (let node = inner.parent, runner = branch; node; node = node.parent) {
      if (node.step.kind === "each" || node.step.kind === "parallel") runner = this.parentOf(runner) ?? runner;
      if (node.step.kind !== "call") steps.push({ node, branch: runner });
    }
    return steps;
  }

  /** The pass of each `loop` and `each` around a step, from the outermost in. Passes count from 0. */
  passesOf(branch: Branch, inner: StepNode): number[] {
    const passes: number[] = [];
    for (let node = inner.parent, runner = branch, key = inner.key; node; key = node.key, node = node.parent) {
      const { kind } = node.step;
      if (kind === "each" || key === "loop")
        passes.unshift((kind === "each" ? runner.pass : runner.loops[node.number]) ?? 0);
      if (kind === "each" || kind === "parallel") runner = this.parentOf(runner) ?? runner;
    }
    return passes;
  }
}

/** Changes a flow's branches and their values inside a transaction. */
export class Branches extends BranchTree {
  private readonly tx: Transaction;
  private readonly thread: Thread;
  private readonly definition: AgentDefinition;
  readonly input: JsonObject;

  constructor(
    tx: Transaction,
    thread: Thread,
    flow: FlowState,
    program: Program,
    definition: AgentDefinition,
    input: JsonObject,
  ) {
    super(program, flow);
    this.tx = tx;
    this.thread = thread;
    this.definition = definition;
    this.input = input;
  }

  /** Adds a branch that will begin with this step. It takes the lowest free id, so that passes reuse their records. */
  add(node: StepNode, parent?: Branch, pass?: number): void {
    const { branches } = this.flow;
    const taken = new Set(branches.map(({ id }) => id));
    let id = 0;
    while (taken.has(id)) id++;
    const branch: Branch = { id, step: node.number, phase: "begin", values: [], loops: {} };
    if (parent) branch.parent = parent.id;
    if (pass !== undefined) branch.pass = pass;
    branches.push(branch);
  }

  remove(branch: Branch): void {
    this.flow.branches.splice(this.flow.branches.indexOf(branch), 1);
  }

  /** The branch that holds the values of this one's steps. Those of a `parallel` outlive its branches. */
  private holderOf(branch: Branch): Branch {
    const parent = branch.pass === undefined && this.parentOf(branch);
    return parent ? this.holderOf(parent) : branch;
  }

  /** Stores a value of a step, or makes it absent. */
  set(branch: Branch, { number }: StepNode, value: JsonValue | undefined, suffix = ""): void {
    const holder = this.holderOf(branch);
    const name = `${number}${suffix}`;
    const isHeld = holder.values.includes(name);
    if (value === undefined) {
      if (isHeld) holder.values = holder.values.filter((other) => other !== name);
      return;
    }
    if (!isHeld) holder.values.push(name);
    this.tx.put("values", keyOf(this.thread, holder, name), value);
  }

  get(branch: Branch | undefined, { number }: StepNode, suffix = ""): JsonValue | undefined {
    const name = `${number}${suffix}`;
    for (let holder = branch; holder; holder = this.parentOf(holder)) {
      if (holder.values.includes(name)) return recordOf(this.tx.state.values, keyOf(this.thread, holder, name));
    }
    return undefined;
  }

  /** Makes the values of the steps inside a step absent, but for those in some of its blocks. */
  forgetInside(branch: Branch, { number, last }: StepNode, kept: readonly (StepRange | undefined)[]): void {
    const holder = this.holderOf(branch);
    holder.values = holder.values.filter((name) => {
      const step = Number.parseInt(name, 10);
      return step <= number || step > last || kept.some((block) => block && step >= block.from && step <= block.to);
    });
  }

  listOf(branch: Branch, each: StepNode): JsonValue[] {
    return this.get(branch, each, LIST) as JsonValue[];
  }

  /** An expression's value at a branch's step. */
  evaluate(branch: Branch, expression: Expression): JsonValue | undefined {
    return evaluate(expression, (name) => this.read(branch, name));
  }

  private read(branch: Branch, name: string): JsonValue | undefined {
    let runner = branch;
    for (let node = this.nodeOf(branch); node.parent; node = node.parent) {
      const { step } = node.parent;
      if (name === ERROR && node.key === "onError") return this.get(runner, node.parent, ERROR);
      if (step.kind === "each" && step.as === name) return this.listOf(runner, node.parent)[runner.pass ?? 0];
      if (step.kind === "each" || step.kind === "parallel") runner = this.parentOf(runner) ?? runner;
    }
    const named = this.program.byId.get(name);
    if (named) return this.get(branch, named);
    if (Object.hasOwn(this.input, name)) return this.input[name];
    if (name === TODAY) return dayOf(roundOf(this.tx.state, this.thread));
    const { definition, tx, thread } = this;
    return name === "context" ? contextFor({ definition, state: tx.state, thread }) : undefined;
  }
}

/** The key in `values` of one pass's value, while the `each` of this branch is open. */
export function passKey(thread: Thread, branch: Branch, pass: number): string {
  return valueKey(thread, branch, `pass${pass}`);
}

/** The keys of the passes' values that a branch must read to end its `each`. No process holds them unasked. */
export function passKeys(thread: Thread, branch: Branch): string[] {
  const { phase, fork } = branch;
  if (phase !== "fork" || !fork?.collects || fork.open > 0) return [];
  return Array.from({ length: fork.started }, (_, pass) => passKey(thread, branch, pass));
}
