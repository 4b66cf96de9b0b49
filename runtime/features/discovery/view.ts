// How an agent's modules appear to a model: a summary line each and, with discovery on, two tools in place of theirs.

import type { AgentDefinition, FeatureView, GroupDefinition, ToolSpec } from "../../contract/definition.js";
import { builtInTool, type NamedFunction, namedFunctions, TEXT, TEXTS } from "../../contract/model-view.js";
import { clip } from "../../support/text.js";

/** The room that module summaries have in the system prompt. */
const SUMMARY_CHARS = 8_000;
/** Below this length a cut description says nothing. */
const SHORTEST_SUMMARY = 24;

const DISCOVER: ToolSpec = builtInTool(
  "discover",
  "Get the schemas of whole modules, of single functions (module.function), or of those that best fit a query. It runs nothing: call them with invoke.",
  { modules: TEXTS, functions: TEXTS, query: TEXT },
);

const INVOKE: ToolSpec = builtInTool(
  "invoke",
  "Call a function of a module, with arguments that fit its schema.",
  {
    function: { type: "string", description: "module.function" },
    arguments: { type: "object", additionalProperties: true },
  },
  "function",
);

/** A namespace with its functions. */
export interface FunctionModule extends GroupDefinition {
  readonly functions: NamedFunction[];
}

export function modulesOf(agent: AgentDefinition): FunctionModule[] {
  const groups = new Map(agent.groups?.map((group) => [group.namespace, group]));
  const modules = new Map<string, FunctionModule>();
  for (const entry of namedFunctions(agent)) {
    const { namespace } = entry;
    if (namespace === undefined) continue;
    const module = modules.get(namespace) ?? { ...groups.get(namespace), namespace, functions: [] };
    module.functions.push(entry);
    modules.set(namespace, module);
  }
  return [...modules.values()];
}

/** The modules that the model reaches through `discover` and `invoke` alone. */
function hiddenModules(agent: AgentDefinition): FunctionModule[] {
  return agent.discovery ? modulesOf(agent).filter((module) => !module.alwaysInclude) : [];
}

function instructions(agent: AgentDefinition): string[] {
  const hidden = hiddenModules(agent);
  const described = modulesOf(agent).filter((module) => (!agent.discovery || module.alwaysInclude) && about(module));
  const how = "More functions are in these modules. Get their schemas with discover, then call them with invoke.";
  return [
    ...(described.length > 0 ? [`Your tools come in groups:\n${summaries(described)}`] : []),
    ...(hidden.length > 0 ? [`${how}\n${summaries(hidden)}`] : []),
  ];
}

function about({ title, description, selectionCriteria }: GroupDefinition): string {
  return [
    title && (description || selectionCriteria ? title.replace(/\.?$/, ".") : title),
    description,
    selectionCriteria && `Use for: ${selectionCriteria}`,
  ]
    .filter(Boolean)
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();
}

/** One line a module within the budget: descriptions shrink and go before any namespace does. */
function summaries(modules: readonly FunctionModule[]): string {
  const lines = modules.map((module) => ({
    head: `- ${module.namespace}: `,
    text: about(module) || module.functions.map((entry) => entry.name).join(", "),
  }));
  const room = lines.reduce((left, { head }) => left - head.length - 1, SUMMARY_CHARS);
  const share = fairShare(
    lines.map(({ text }) => text.length),
    room,
  );
  if (share >= SHORTEST_SUMMARY) {
    return lines.map(({ head, text }) => head + (text.length > share ? `${clip(text, share - 1)}…` : text)).join("\n");
  }
  const names = modules.map((module) => module.namespace).join(", ");
  if (names.length <= SUMMARY_CHARS) return names;
  const more = ", and more that a query finds";
  return names.slice(0, names.lastIndexOf(", ", SUMMARY_CHARS - more.length)) + more;
}

/** The greatest length to cut each text to, so that all of them fit the room. */
function fairShare(lengths: number[], room: number): number {
  let left = room;
  for (const [index, length] of lengths.sort((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return Number.POSITIVE_INFINITY;
}

export const discoveryView: FeatureView = {
  tools: (agent) => (hiddenModules(agent).length > 0 ? [DISCOVER, INVOKE] : []),
  hiddenNamespaces: (agent) => hiddenModules(agent).map((module) => module.namespace),
  instructions,
};
