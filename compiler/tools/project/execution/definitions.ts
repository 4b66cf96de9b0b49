import type { AgentDefinition, FunctionDefinition } from "../../../../runtime/contract/definition.js";
import type { Agent, Project } from "../../../model/ir.js";

/** An agent and all agents below it. */
export function treeOf(project: Project, root: Agent): Agent[] {
  return [root, ...root.descendants.flatMap((name) => project.agents.get(name) ?? [])];
}

/**
 * A tree as the command line runs it. Every call is forwarded, which changes nothing that a model sees. No host is
 * there to decide a `conditional` approval, so each one asks. `replace` may put another function in an entry's place.
 */
export function forCommandLine(
  root: AgentDefinition,
  replace: (entry: FunctionDefinition, owner: string) => FunctionDefinition = (entry) => entry,
): AgentDefinition {
  const adapted = new Map<AgentDefinition, AgentDefinition>();
  const adaptEntry = (declared: FunctionDefinition, owner: string): FunctionDefinition => {
    const entry = replace(declared.approval ? { ...declared, approval: "required" } : declared, owner);
    return entry.kind === "agent" ? { ...entry, agent: adapt(entry.agent), forwardTools: true } : entry;
  };
  const adapt = (agent: AgentDefinition): AgentDefinition => {
    const { name, functions = [], persistentAgents = [] } = agent;
    const result = adapted.get(agent) ?? {
      ...agent,
      functions: functions.map((entry) => adaptEntry(entry, name)),
      persistentAgents: persistentAgents.map((entry) => ({ ...entry, agent: adapt(entry.agent), forwardTools: true })),
    };
    adapted.set(agent, result);
    return result;
  };
  return adapt(root);
}
