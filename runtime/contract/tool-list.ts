import {
  askClarificationTool,
  companionTools,
  discoverTool,
  finishTool,
  invokeTool,
  readInputTool,
  runJavaScriptTool,
  searchInputTool,
  type ToolSpec,
  withoutFilled,
} from "./built-in-tools.js";
import type { AgentDefinition, FunctionDefinition, GroupDefinition, SandboxDefinition } from "./definition.js";
import type { JsonSchema } from "./json.js";
import { wireName } from "./names.js";

export type NamedFunction = Exclude<FunctionDefinition, SandboxDefinition>;

/** A namespace with its functions. */
export interface FunctionModule extends GroupDefinition {
  readonly functions: NamedFunction[];
}

export function namedFunctions(agent: AgentDefinition): NamedFunction[] {
  return (agent.functions ?? []).filter((entry) => entry.kind !== "sandbox");
}

/** Every argument of a function, those that the host fills included. */
export function inputOf(entry: NamedFunction): JsonSchema {
  return entry.kind === "agent" ? entry.agent.input : entry.input;
}

export function toolSpec(entry: NamedFunction): ToolSpec {
  return {
    name: wireName(entry),
    description: entry.description,
    inputSchema: withoutFilled(inputOf(entry), entry.inputs),
  };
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
export function hiddenModules(agent: AgentDefinition): FunctionModule[] {
  return agent.discovery ? modulesOf(agent).filter((module) => !module.alwaysInclude) : [];
}

export interface RoundFacts {
  /** False when the run has nobody to ask. */
  readonly interactive: boolean;
  /** Whether an input of this round or an earlier one was left out of the prompt. */
  readonly keepsInputs: boolean;
}

/** The tools of one round, in the order in which they are sent. */
export function offeredTools(agent: AgentDefinition, { interactive, keepsInputs }: RoundFacts): ToolSpec[] {
  const hidden = new Set<string | undefined>(hiddenModules(agent).map((module) => module.namespace));
  const tools = namedFunctions(agent)
    .filter((entry) => !hidden.has(entry.namespace))
    .map(toolSpec);
  if (hidden.size > 0) tools.push(discoverTool, invokeTool);
  if (agent.functions?.some((entry) => entry.kind === "sandbox")) tools.push(runJavaScriptTool);
  tools.push(...companionTools(agent.persistentAgents ?? []));
  // Any call may return too much, and the list cannot change once the round has begun.
  if (keepsInputs || tools.length > 0) tools.push(readInputTool, searchInputTool);
  if (interactive && agent.clarification !== false) tools.push(askClarificationTool);
  tools.push(finishTool(agent.output));
  return tools;
}
