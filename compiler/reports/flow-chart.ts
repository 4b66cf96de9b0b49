// A flow's steps as nodes, with an arrow for each way in which one can follow another.

import type { Step } from "../../runtime/contract/flow.js";
import { caseKey, type StepNode, topLevel } from "../../runtime/contract/flow-program.js";
import { digits } from "../diagnostics/wording.js";
import type { Agent, Flow } from "../model/ir.js";
import { approvalText } from "../model/ir.js";
import { calleeOf } from "../model/steps.js";

export interface ChartNode {
  readonly id: string;
  readonly kind: Step["kind"] | "join";
  /** The step's own id. */
  readonly title?: string | undefined;
  readonly text: string;
  /** Remarks that hold no text of the user's. */
  readonly notes: readonly string[];
}

/** A node, or a frame around a step and the steps that it repeats or runs at once. */
export type ChartItem = ChartNode | { readonly id: string; readonly items: readonly ChartItem[] };

export interface ChartEdge {
  readonly from: string;
  readonly to: string;
  readonly label?: string;
  /** `error` leads into `onError`, and `callee` from a step to the agent that it calls. */
  readonly kind?: "error" | "callee";
}

export interface FlowChart {
  readonly items: readonly ChartItem[];
  readonly edges: readonly ChartEdge[];
}

/** An arrow that has a start and no end yet. */
type Exit = Omit<ChartEdge, "to">;

const REPEATING: readonly Step["kind"][] = ["loop", "each", "parallel"];

/** `idOf` gives the node of an agent, which the chart's arrows name and its items leave out. */
export function flowChart(agent: Agent, flow: Flow, idOf: (agent: string) => string): FlowChart {
  return new FlowDrawing(agent, flow, idOf).chart();
}

class FlowDrawing {
  readonly #agent: Agent;
  readonly #flow: Flow;
  readonly #idOf: (agent: string) => string;
  readonly #edges: ChartEdge[] = [];
  /** The ways out of each open loop. */
  readonly #breaks: Exit[][] = [];
  /** Those of the innermost open frame. */
  #items: ChartItem[] = [];

  constructor(agent: Agent, flow: Flow, idOf: (agent: string) => string) {
    this.#agent = agent;
    this.#flow = flow;
    this.#idOf = idOf;
  }

  chart(): FlowChart {
    this.#sequence(topLevel(this.#flow.steps), [{ from: this.#idOf(this.#agent.name) }]);
    return { items: this.#items, edges: this.#edges };
  }

  #sequence(nodes: readonly StepNode[], entries: Exit[]): Exit[] {
    return nodes.reduce((exits, node) => this.#step(node, exits), entries);
  }

  /** Draws a step that `entries` lead to, and returns the ways on from it. */
  #step(node: StepNode, entries: readonly Exit[]): Exit[] {
    const { step } = node;
    const from = `${this.#idOf(this.#agent.name)}s${node.number + 1}`;
    const block = (key: string, exit: Omit<Exit, "from"> = {}): Exit[] =>
      this.#sequence(node.blocks.get(key)?.nodes ?? [], [{ from, ...exit }]);
    const begin = (): void => this.#node({ id: from, ...this.#describe(step) }, entries);
    if (!REPEATING.includes(step.kind)) begin();
    switch (step.kind) {
      case "call": {
        const { target } = calleeOf(this.#agent, step) ?? {};
        if (target?.kind === "agent") this.#edges.push({ from, to: this.#idOf(target.agent), kind: "callee" });
        return [{ from }, ...(step.onError ? block("onError", { label: "onError", kind: "error" }) : [])];
      }
      case "if":
        return [...block("then", { label: "yes" }), ...block("else", { label: "no" })];
      case "switch":
        return [
          // An empty label would read as none.
          ...step.cases.flatMap(({ label }) => block(caseKey(label), { label: label.trim() || '""' })),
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
        this.#node({ id: `${from}x`, kind: "fail", text: "limit-exceeded", notes: [] }, exhausted);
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

  #describe(step: Step): Omit<ChartNode, "id"> {
    const { keyword = step.kind, text = "" } = this.#flow.sources.get(step) ?? {};
    const subject = step.kind === "each" ? `${step.as} of ${text}` : step.kind === "return" ? "" : text;
    const callee = step.kind === "call" ? calleeOf(this.#agent, step) : undefined;
    const notes = [
      step.kind === "loop" && `max ${digits(step.max)}`,
      step.kind === "each" && `${step.concurrency} at once`,
      callee && approvalText(callee) && "(approval)",
    ].filter((note) => typeof note === "string");
    return { kind: step.kind, title: step.id, text: `${keyword} ${subject}`.trim(), notes };
  }

  #box(id: string, head: () => void, body: () => Exit[]): Exit[] {
    const outer = this.#items;
    this.#items = [];
    outer.push({ id: `${id}b`, items: this.#items });
    head();
    const exits = body();
    this.#items = outer;
    return exits;
  }

  /** Undefined when no branch gets there. */
  #join(fork: string, ends: readonly Exit[]): Exit[] | undefined {
    if (ends.length === 0) return undefined;
    this.#node({ id: `${fork}j`, kind: "join", text: "join", notes: [] }, ends);
    return [{ from: `${fork}j` }];
  }

  #node(node: ChartNode, entries: readonly Exit[]): void {
    this.#items.push(node);
    this.#connect(entries, node.id);
  }

  #connect(exits: readonly Exit[], to: string): void {
    for (const exit of exits) this.#edges.push({ ...exit, to });
  }
}
