// Places an agent's tree, or a flow's steps, on a plane.

import { graphlib, layout } from "@dagrejs/dagre";
import { shorten } from "../../../../runtime/support/text.js";
import { plural } from "../../../diagnostics/wording.js";
import type { ChartItem, FlowChart } from "../../../reports/flow-chart.js";
import type { AgentDetail, AgentSummary } from "../protocol.js";
import type { IconName } from "./ui.js";

/** Layout takes more than linear time, and nobody can read a larger picture. */
const MOST_AGENTS = 40;
const MOST_STEPS = 250;
const MOST_NAMES = 8;
const LONGEST_LINE = 38;

export interface Box {
  readonly id: string;
  readonly kind: string;
  readonly icon?: IconName | undefined;
  readonly title: string;
  readonly lines: readonly string[];
  /** The agent that it leads to. */
  readonly agent?: AgentSummary | undefined;
  /** The frame that it is in. */
  readonly parent?: string | undefined;
}

interface Arrow {
  readonly from: string;
  readonly to: string;
  readonly label?: string | undefined;
  readonly isDashed?: boolean;
}

type Point = { readonly x: number; readonly y: number };
type Size = { readonly width: number; readonly height: number };

export interface Picture extends Size {
  /** A box's point is its centre. Frames come before what they hold. */
  readonly boxes: readonly (Box & Point & Size)[];
  readonly arrows: readonly (Arrow & Partial<Point> & { readonly points: readonly Point[] })[];
}

type Agents = ReadonlyMap<string, AgentSummary>;
type Sketch = { readonly boxes: Box[]; readonly arrows: Arrow[] };

function agentBox(agent: AgentSummary): Box {
  const { name, isFlow, functionCount } = agent;
  const facts = [isFlow ? "flow" : "agent", ...(functionCount > 0 ? [plural(functionCount, "function")] : [])];
  return {
    id: `agent:${name}`,
    kind: "agent",
    icon: isFlow ? "flow" : "agent",
    title: name,
    lines: [facts.join(" · ")],
    agent,
  };
}

function treeSketch(root: AgentDetail, agents: Agents): Sketch {
  const sketch: Sketch = { boxes: [], arrows: [] };
  const shown = new Map<string, AgentSummary>([[root.name, root]]);
  const hang = (from: string, box: Box): void => {
    sketch.boxes.push(box);
    sketch.arrows.push({ from, to: box.id });
  };
  for (const agent of shown.values()) {
    const from = `agent:${agent.name}`;
    sketch.boxes.push(agentBox(agent));
    let hidden = 0;
    for (const { name, isPersistent } of agent.children) {
      const child = agents.get(name);
      if (child && !shown.has(name) && shown.size < MOST_AGENTS) shown.set(name, child);
      if (!shown.has(name) || sketch.arrows.length >= 3 * MOST_AGENTS) hidden++;
      else
        sketch.arrows.push({
          from,
          to: `agent:${name}`,
          isDashed: isPersistent,
          label: isPersistent ? "persistent" : undefined,
        });
    }
    if (hidden > 0) hang(from, { id: `more:${agent.name}`, kind: "join", title: `${hidden} more`, lines: [] });
  }
  const list = (title: string, icon: IconName, names: readonly string[]): void => {
    const lines =
      names.length > MOST_NAMES
        ? [...names.slice(0, MOST_NAMES - 1), `and ${names.length - MOST_NAMES + 1} more`]
        : names;
    if (lines.length > 0) hang(`agent:${root.name}`, { id: title, kind: "functions", icon, title, lines });
  };
  list(
    "Functions",
    "function",
    root.functions.map(({ name, needsApproval }) => (needsApproval ? `${name} (approval)` : name)),
  );
  list("Skills", "book", root.skills);
  return sketch;
}

const STEP_ICONS: Readonly<Record<string, IconName>> = {
  call: "function",
  ask: "person",
  say: "chat",
  return: "check",
  fail: "cross",
};

function flowSketch(root: AgentSummary, { items, edges }: FlowChart, agents: Agents): Sketch {
  // A step that calls an agent leads to it, in place of an arrow to one more box.
  const callees = new Map(
    edges.filter(({ kind }) => kind === "callee").map(({ from, to }) => [from, agents.get(to.slice("agent:".length))]),
  );
  const boxesOf = (item: ChartItem, parent?: string): Box[] => {
    if ("items" in item)
      return [
        { id: item.id, kind: "frame", title: "", lines: [], parent },
        ...item.items.flatMap((inner) => boxesOf(inner, item.id)),
      ];
    const { id, kind, title, text, notes } = item;
    const agent = callees.get(id);
    const lines = [...(title === undefined ? [] : [text]), ...notes];
    return [
      {
        id,
        kind: agent ? "agent" : kind,
        icon: agent ? "agent" : STEP_ICONS[kind],
        title: title ?? text,
        lines,
        agent,
        parent,
      },
    ];
  };
  return {
    boxes: [agentBox(root), ...items.flatMap((item) => boxesOf(item))],
    arrows: edges.filter(({ kind }) => kind !== "callee").map((edge) => ({ ...edge, isDashed: edge.kind === "error" })),
  };
}

function sizeOf({ kind, title, lines }: Box): Size {
  const longest = Math.min(LONGEST_LINE, Math.max(title.length * 1.15 + 3, ...lines.map((line) => line.length)));
  return { width: Math.max(kind === "join" ? 0 : 110, 28 + longest * 7.2), height: 32 + lines.length * 17 };
}

export function pictureOf(root: AgentDetail, agents: Agents): Picture {
  const steps = root.chart && flowSketch(root, root.chart, agents);
  const isFlow = steps !== undefined && steps.boxes.length <= MOST_STEPS;
  const { boxes, arrows } = isFlow ? steps : treeSketch(root, agents);
  const graph = new graphlib.Graph({ compound: true, multigraph: true });
  graph.setGraph({
    rankdir: isFlow ? "TB" : "LR",
    nodesep: isFlow ? 24 : 14,
    ranksep: isFlow ? 22 : 44,
    marginx: 8,
    marginy: 8,
  });
  for (const box of boxes) {
    graph.setNode(box.id, box.kind === "frame" ? {} : sizeOf(box));
    if (box.parent) graph.setParent(box.id, box.parent);
  }
  const labelled = arrows.map((arrow) => ({ ...arrow, label: arrow.label && shorten(arrow.label, 20) }));
  for (const [index, { from, to, label }] of labelled.entries()) {
    graph.setEdge(from, to, label ? { width: label.length * 6.5, height: 14, labelpos: "c" } : {}, String(index));
  }
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    boxes: boxes.map((box) => ({ ...graph.node(box.id), ...box })),
    arrows: labelled.map((arrow, index) => ({ ...graph.edge(arrow.from, arrow.to, String(index)), ...arrow })),
  };
}
