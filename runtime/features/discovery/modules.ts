import type { ModuleScore } from "../../api/agent.js";
import type { AgentDefinition } from "../../contract/definition.js";
import { dottedName } from "../../contract/names.js";
import { hiddenModules, modulesOf } from "../../contract/tool-list.js";
import { createRanker } from "./ranker.js";

type Ranker = ReturnType<typeof createRanker>;

const FLAGGED_MODULES = 3;

/** Builds an agent's index on first use, and keeps it for as long as the definition lives. */
function perAgent(
  documents: (agent: AgentDefinition) => { name: string; text: string }[],
): (agent: AgentDefinition) => Ranker {
  const rankers = new WeakMap<AgentDefinition, Ranker>();
  return (agent) => {
    const ranker = rankers.get(agent) ?? createRanker(documents(agent));
    rankers.set(agent, ranker);
    return ranker;
  };
}

const moduleRanker = perAgent((agent) =>
  modulesOf(agent).map(({ namespace, title, description, selectionCriteria, functions }) => ({
    name: namespace,
    text: [
      title,
      description,
      selectionCriteria,
      ...functions.flatMap((entry) => [entry.name, entry.description]),
    ].join(" "),
  })),
);

const functionRanker = perAgent((agent) =>
  modulesOf(agent).flatMap(({ title, description, selectionCriteria, functions }) =>
    functions.map((entry) => ({
      name: dottedName(entry),
      text: [entry.description, title, description, selectionCriteria].join(" "),
    })),
  ),
);

export function rankModules(agent: AgentDefinition, text: string): ModuleScore[] {
  return moduleRanker(agent)(text).map(({ name, score }) => ({ namespace: name, score }));
}

/** The dotted names of the functions that fit a query, best first. */
export function rankFunctions(agent: AgentDefinition, query: string): string[] {
  return functionRanker(agent)(query).map(({ name }) => name);
}

export function likelyModules(agent: AgentDefinition, text: string): string[] {
  const hidden = new Set(hiddenModules(agent).map((module) => module.namespace));
  return rankModules(agent, text)
    .map((module) => module.namespace)
    .filter((namespace) => hidden.has(namespace))
    .slice(0, FLAGGED_MODULES);
}
