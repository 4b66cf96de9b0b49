// Draws a flow's steps as Mermaid nodes, with an arrow for each way in which one can follow another.

import type { Step } from "../../runtime/contract/flow.js";
import { caseKey, type StepNode } from "../../runtime/contract/flow-program.js";
import { digits } from "../diagnostics/wording.js";
import type { Agent, Flow } from "../model/ir.js";
import { calleeOf, topLevel } from "../model/steps.js";
import { shortLabel } from "./mermaid.js";

/** An arrow that has a start and no end yet. Its label is escaped. */
interface Exit {
  readonly from: string;
  readonly label?: string;
  readonly isDotted?: boolean;
}

type Shape = readonly [open: string, close: string];

const DECISION: Shape = ["{", "}"];
const REPEAT: Shape = ["{{", "}}"];
const PERSON: Shape = ["[/", "/]"];
const END: Shape = ["(((", ")))"];

const SHAPES: Record<Step["kind"], Shape> = {
  call: ["[", "]"],
  value: ["[", "]"],
  ask: PERSON,
  say: PERSON,
  if: DECISION,
  switch: DECISION,
  break: DECISION,
  loop: REPEAT,
  each: REPEAT,
  parallel: REPEAT,
  return: END,
  fail: END,
};

/** `ids` has the node of each agent. */
export function flowLines(agent: Agent, flow: Flow, ids: ReadonlyMap<string, string>): string[] {
  return new FlowDrawing(agent, flow, ids).lines();
}

class FlowDrawing {
  readonly #agent: Agent;
  readonly #flow: Flow;
  readonly #ids: ReadonlyMap<string, string>;
  readonly #nodes: string[] = [];
  /** They follow all nodes, since Mermaid moves a node into any box in which an arrow names it. */
  readonly #edges: string[] = [];
  /** The ways out of each open loop. */
  readonly #breaks: Exit[][] = [];
  #indent = "";

  constructor(agent: Agent, flow: Flow, ids: ReadonlyMap<string, string>) {
    this.#agent = agent;
    this.#flow = flow;
    this.#ids = ids;
  }

  lines(): string[] {
    this.#sequence(topLevel(this.#flow.steps), [{ from: this.#ids.get(this.#agent.name) ?? "" }]);
    return [...this.#nodes, ...this.#edges];
  }

  #sequence(nodes: readonly StepNode[], entries: Exit[]): Exit[] {
    return nodes.reduce((exits, node) => this.#step(node, exits), entries);
  }

  /** Draws a step that `entries` lead to, and returns the ways on from it. */
  #step(node: StepNode, entries: readonly Exit[]): Exit[] {
    const { step } = node;
    const from = `${this.#ids.get(this.#agent.name)}s${node.number + 1}`;
    const block = (key: string, exit: Omit<Exit, "from"> = {}): Exit[] =>
      this.#sequence(node.blocks.get(key)?.nodes ?? [], [{ from, ...exit }]);
    const begin = (): void => this.#node(from, SHAPES[step.kind], this.#label(step), entries);
    if (SHAPES[step.kind] !== REPEAT) begin();
    switch (step.kind) {
      case "call": {
        const { target } = calleeOf(this.#agent, step) ?? {};
        if (target?.kind === "agent") this.#edges.push(`${from} -.- ${this.#ids.get(target.agent)}`);
        return [{ from }, ...(step.onError ? block("onError", { label: "onError", isDotted: true }) : [])];
      }
      case "if":
        return [...block("then", { label: "yes" }), ...block("else", { label: "no" })];
      case "switch":
        return [
          // Mermaid refuses an empty label.
          ...step.cases.flatMap(({ label }) => block(caseKey(label), { label: shortLabel(label) || shortLabel('""') })),
          ...(step.default ? block("default", { label: "default" }) : []),
        ];
      case "break":
        this.#breaks.at(-1)?.push({ from, label: "yes" });
        return step.condition === true ? [] : [{ from, label: "no" }];
      case "loop": {
        this.#breaks.push([]);
        const ends = this.#box(from, begin, () => block("loop"));
        const breaks = this.#breaks.pop() ?? [];
        if (ends.length === 0) return breaks;
        this.#connect(
          ends.map((exit) => ({ ...exit, label: exit.label ? `${exit.label}, again` : "again" })),
          from,
        );
        const exhausted = block("else", { label: `after ${digits(step.max)}` });
        if (step.else) return [...breaks, ...exhausted];
        this.#node(`${from}x`, END, "limit-exceeded", exhausted);
        return breaks;
      }
      case "each":
        // An empty list goes on, even if every pass would end the round.
        return this.#box(from, begin, () => this.#join(from, block("do")) ?? [{ from, label: "no items" }]);
      case "parallel":
        return this.#box(from, begin, () => {
          const ends = (node.blocks.get("parallel")?.nodes ?? []).flatMap((member) => this.#step(member, [{ from }]));
          return this.#join(from, ends) ?? [];
        });
      case "return":
      case "fail":
        return [];
      default:
        return [{ from }];
    }
  }

  #label(step: Step): string {
    const { keyword = step.kind, text = "" } = this.#flow.sources.get(step) ?? {};
    const subject = step.kind === "each" ? `${step.as} of ${text}` : step.kind === "return" ? "" : text;
    const lines = [
      step.id !== undefined && `<b>${shortLabel(step.id)}</b>`,
      shortLabel(`${keyword} ${subject}`),
      step.kind === "loop" && `max ${digits(step.max)}`,
      step.kind === "each" && `${step.concurrency} at once`,
      step.kind === "call" && calleeOf(this.#agent, step)?.approval && "(approval)",
    ];
    return lines.filter(Boolean).join("<br>");
  }

  /** Draws a frame around a step and the steps that it repeats or runs at once. */
  #box(id: string, head: () => void, body: () => Exit[]): Exit[] {
    const outer = this.#indent;
    this.#nodes.push(`${outer}subgraph ${id}b[" "]`);
    this.#indent = `${outer}  `;
    head();
    const exits = body();
    this.#indent = outer;
    this.#nodes.push(`${outer}end`);
    return exits;
  }

  /** Undefined when no branch gets there. */
  #join(fork: string, ends: readonly Exit[]): Exit[] | undefined {
    if (ends.length === 0) return undefined;
    this.#node(`${fork}j`, ["((", "))"], "join", ends);
    return [{ from: `${fork}j` }];
  }

  #node(id: string, [open, close]: Shape, label: string, entries: readonly Exit[]): void {
    this.#nodes.push(`${this.#indent}${id}${open}"${label}"${close}`);
    this.#connect(entries, id);
  }

  #connect(exits: readonly Exit[], to: string): void {
    for (const { from, label, isDotted } of exits) {
      this.#edges.push(`${from} ${isDotted ? "-.->" : "-->"}${label ? `|"${label}"|` : ""} ${to}`);
    }
  }
}
