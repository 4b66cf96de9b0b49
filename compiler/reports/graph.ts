import { groupedBy } from "../model/groups.js";
import { type Agent, approvalText, type Callable, type Project, treeOf } from "../model/ir.js";
import { flowLines } from "./flow-graph.js";
import { escaped, shortLabel } from "./mermaid.js";

const MOST_LISTED = 8;

/** A Mermaid flowchart of one agent's tree, or of every agent. */
export function renderGraph(project: Project, root?: Agent): string {
  const agents = root ? treeOf(project, root) : [...project.agents.values()];
  // Names never become ids: `end` and `graph` are good names, and Mermaid's keywords.
  const ids = new Map(agents.map(({ name }, index) => [name, `a${index + 1}`]));
  const lines = [
    ...agents.map(({ name }) => `${ids.get(name)}(["${escaped(name)}"])`),
    ...agents.flatMap((agent) => (agent.flow ? flowLines(agent, agent.flow, ids) : linesBelow(agent, ids))),
  ];
  return `flowchart LR\n${lines.map((line) => `  ${line}\n`).join("")}`;
}

function linesBelow(agent: Agent, ids: ReadonlyMap<string, string>): string[] {
  const id = ids.get(agent.name);
  const byNamespace = groupedBy(agent.functions, ({ namespace }) => [namespace]);
  const titles = new Map(agent.settings.groups?.map(({ namespace, title }) => [namespace, title]));
  const groups = [...byNamespace].flatMap(([namespace, members], index) => {
    const box = `${id}g${index + 1}`;
    const label = [...(namespace === undefined ? [] : [heading(namespace, titles.get(namespace))]), ...listed(members)];
    const edges = members.flatMap(({ target, approval }) => {
      if (target.kind !== "agent") return [];
      return [`${namespace === undefined ? id : box} -->${approval ? "|approval|" : ""} ${ids.get(target.agent)}`];
    });
    return label.length > 0 ? [`${id} --- ${box}["${label.join("<br>")}"]`, ...edges] : edges;
  });
  const persistent = agent.persistentAgents.map(
    (child) => `${id} -.->|"persistent, ${child.mode}"| ${ids.get(child.agent)}`,
  );
  return [...groups, ...persistent];
}

function heading(namespace: string, title: string | undefined): string {
  const name = `<b>${escaped(namespace)}</b>`;
  return title === undefined ? name : `${name} · ${shortLabel(title)}`;
}

function listed(members: readonly Callable[]): string[] {
  const names = members
    .filter(({ target }) => target.kind !== "agent")
    .map((callable) => `${escaped(callable.name)}${approvalText(callable) ? " (approval)" : ""}`);
  if (names.length <= MOST_LISTED) return names;
  return [...names.slice(0, MOST_LISTED - 1), `and ${names.length - MOST_LISTED + 1} more`];
}
