// A flow's steps, numbered and linked, so that a stored position is one number and moving on needs no search.

import { memoised } from "../support/memo.js";
import type { Expression } from "./expression.js";
import type { Step } from "./flow.js";

/** A list of steps inside another step. `from` and `to` bound the numbers of all the steps under it. */
export interface Block {
  readonly nodes: readonly StepNode[];
  readonly from: number;
  readonly to: number;
}

export interface StepNode<Kind extends Step = Step> {
  readonly step: Kind;
  /** Its place in a walk of the program that visits a step before those inside it. */
  readonly number: number;
  /** Its id, or else its path in the YAML, such as `steps[2].then[0]`. */
  readonly name: string;
  readonly parent: StepNode | undefined;
  /** The parent's key that holds it, such as `then`. */
  readonly key: string;
  readonly blocks: Map<string, Block>;
  /** The highest number of any step inside it. */
  last: number;
  next?: StepNode | undefined;
}

export interface Program {
  readonly nodes: readonly StepNode[];
  readonly byId: ReadonlyMap<string, StepNode>;
  /** For each `thread`, the agents that take turns on it. */
  readonly threads: ReadonlyMap<string, ReadonlySet<string>>;
}

type Blocks = readonly (readonly [key: string, steps: readonly Step[] | undefined])[];

export function caseKey(label: string): string {
  return `cases.${label}`;
}

/** The lists of steps inside a step, by their keys in YAML. Their order is part of the stored format. */
function blocksOf(step: Step): Blocks {
  switch (step.kind) {
    case "call":
      return [["onError", step.onError]];
    case "if":
      return [
        ["then", step.steps],
        ["else", step.else],
      ];
    case "switch":
      return [...step.cases.map(({ label, steps }) => [caseKey(label), steps] as const), ["default", step.default]];
    case "loop":
      return [
        ["loop", step.steps],
        ["else", step.else],
      ];
    case "each":
      return [["do", step.steps]];
    case "parallel":
      return [["parallel", step.steps]];
    default:
      return [];
  }
}

function numbered(topLevel: readonly Step[]): Program {
  const nodes: StepNode[] = [];
  const byId = new Map<string, StepNode>();
  const threads = new Map<string, Set<string>>();
  const addBlock = (steps: readonly Step[], parent: StepNode | undefined, key: string, path: string): Block => {
    const from = nodes.length;
    const members = steps.map((step, index) => {
      const place = `${path}${key}[${index}]`;
      const number = nodes.length;
      const node: StepNode = { step, number, name: step.id ?? place, parent, key, blocks: new Map(), last: number };
      nodes.push(node);
      if (step.id !== undefined) byId.set(step.id, node);
      if (step.kind === "call" && step.thread !== undefined) {
        threads.set(step.thread, (threads.get(step.thread) ?? new Set<string>()).add(step.callee));
      }
      for (const [inner, block] of blocksOf(step))
        if (block) node.blocks.set(inner, addBlock(block, node, inner, `${place}.`));
      node.last = nodes.length - 1;
      return node;
    });
    for (const [index, node] of members.entries()) node.next = members[index + 1];
    return { nodes: members, from, to: nodes.length - 1 };
  };
  addBlock(topLevel, undefined, "steps", "");
  return { nodes, byId, threads };
}

export const programOf: (steps: readonly Step[]) => Program = /* @__PURE__ */ memoised(numbered);

export function topLevel(steps: readonly Step[]): StepNode[] {
  return programOf(steps).nodes.filter(({ parent }) => !parent);
}

export function nodeAt({ nodes }: Program, number: number): StepNode {
  const node = nodes[number];
  if (!node) throw new Error(`The flow has no step ${number}`);
  return node;
}

/** What an `if` or a `switch` branches on. Null for any other step. */
export function testOf(step: Step): Expression {
  return step.kind === "if" ? step.condition : step.kind === "switch" ? step.subject : null;
}

/** Whether a step has events and spans: one that has an id, or that calls or asks. */
export function isAnnounced({ step }: StepNode): boolean {
  return step.id !== undefined || step.kind === "call" || step.kind === "ask";
}

/** Whether anything can read a step's value: by its id, or as that of the step which it ends. */
export function isValueUsed({ step, next, parent }: StepNode): boolean {
  if (step.id !== undefined) return true;
  return !next && parent !== undefined && ["if", "switch", "each"].includes(parent.step.kind) && isValueUsed(parent);
}
