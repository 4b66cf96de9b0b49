// Draws a flow's chart as Mermaid.

import type { Agent, Flow } from "../model/ir.js";
import { type ChartEdge, type ChartItem, type ChartNode, flowChart } from "./flow-chart.js";
import { shortLabel } from "./mermaid.js";

type Shape = readonly [open: string, close: string];

const DECISION: Shape = ["{", "}"];
const REPEAT: Shape = ["{{", "}}"];
const PERSON: Shape = ["[/", "/]"];
const END: Shape = ["(((", ")))"];

const SHAPES: Record<ChartNode["kind"], Shape> = {
  join: ["((", "))"],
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

/** `ids` has the node of each agent. Arrows follow all nodes, since Mermaid moves a node into any box that names it. */
export function flowLines(agent: Agent, flow: Flow, ids: ReadonlyMap<string, string>): string[] {
  const { items, edges } = flowChart(agent, flow, (name) => ids.get(name) ?? "");
  return [...items.flatMap(itemLines), ...edges.map(edgeLine)];
}

function itemLines(item: ChartItem): string[] {
  if ("items" in item) {
    return [`subgraph ${item.id}[" "]`, ...item.items.flatMap(itemLines).map((line) => `  ${line}`), "end"];
  }
  const [open, close] = SHAPES[item.kind];
  const title = item.title === undefined ? [] : [`<b>${shortLabel(item.title)}</b>`];
  return [`${item.id}${open}"${[...title, shortLabel(item.text), ...item.notes].join("<br>")}"${close}`];
}

function edgeLine({ from, to, label, kind }: ChartEdge): string {
  const arrow = kind === "callee" ? "-.-" : kind === "error" ? "-.->" : "-->";
  return `${from} ${arrow}${label ? `|"${shortLabel(label)}"|` : ""} ${to}`;
}
