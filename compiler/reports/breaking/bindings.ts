import { dottedName } from "../../../runtime/contract/names.js";
import type { Agent, Callable, Project } from "../../model/ir.js";

/** An agent in one version of a project. */
export interface Version {
  readonly agent: Agent;
  readonly project: Project;
}

/** The option through which the host must give a function's code, if it must. `owner` is "" for a root's own. */
export function handlerOption(callable: Callable, owner = ""): string | undefined {
  const { target } = callable;
  if (target.kind !== "host" || target.declared.handler) return undefined;
  const { module, name } = target.declared;
  return module === undefined ? `${owner}functions.${dottedName(callable)}` : `modules.${module}.${name}`;
}

function ownOptions(callable: Callable, owner: string): string[] {
  const predicate = callable.approval === "conditional" ? `${owner}approvals.${dottedName(callable)}` : undefined;
  return [handlerOption(callable, owner), predicate].filter((option) => option !== undefined);
}

function optionsOfAgents(names: readonly string[], { agents }: Project): string[] {
  return names.flatMap(
    (name) => agents.get(name)?.functions.flatMap((entry) => ownOptions(entry, `agents.${name}.`)) ?? [],
  );
}

/** The options that a host must give for a child and all below it. */
export function childOptions(name: string, project: Project): string[] {
  return optionsOfAgents([name, ...(project.agents.get(name)?.descendants ?? [])], project);
}

/** The options that a host must give because of one of a root's functions. */
export function functionOptions(callable: Callable, project: Project): string[] {
  const { target } = callable;
  return [...ownOptions(callable, ""), ...(target.kind === "agent" ? childOptions(target.agent, project) : [])];
}

/** Every option that a host must give an agent as a root. */
export function rootOptions({ agent, project }: Version): Set<string> {
  return new Set([
    ...agent.functions.flatMap((entry) => ownOptions(entry, "")),
    ...optionsOfAgents(agent.descendants, project),
  ]);
}

/** Each falls back on the next, as in the runtime. */
const FALLBACKS = ["utility", "subagent", "main"];

/** The models, one of which a host must pass for an agent. None when a preset serves. */
export function modelOptions({ agent, project }: Version, role: "main" | "subagent"): string[] {
  const { model = role } = agent.settings;
  const names = FALLBACKS.includes(model) ? FALLBACKS.slice(FALLBACKS.indexOf(model)) : [model];
  return project.presets.some(({ name }) => names.includes(name)) ? [] : names;
}
