import { type Agent, type Project, TYPE_TAG } from "../model/ir.js";
import { agentFile } from "./agent.js";
import type { Identifiers } from "./identifiers.js";
import type { EmittedFile } from "./output-file.js";

/**
 * Keeps agents' files in memory between builds. A file is made from its agent, the agents below it, the project's
 * identifiers and the rest of the project, so it is kept only while every one of those is the same.
 */
export class EmitCache {
  #analysis: unknown;
  #known = new Map<string, { agent: Agent; file: EmittedFile }>();

  agentFiles(project: Project, identifiers: Identifiers): EmittedFile[] {
    const analysis = [{ ...project, agents: [...project.agents.keys()] }, identifiers.all];
    const known = isSame(analysis, this.#analysis) ? this.#known : undefined;
    const agents = [...project.agents.values()];
    const changed = new Set(
      agents.filter((agent) => !isSame(agent, known?.get(agent.name)?.agent)).map(({ name }) => name),
    );
    const entries = agents.map((agent) => {
      const isStale = changed.has(agent.name) || agent.descendants.some((name) => changed.has(name));
      const kept = isStale ? undefined : known?.get(agent.name);
      if (kept) return kept;
      const { path, exportedTypes, exportedValues, text } = agentFile(agent, project, identifiers);
      return { agent, file: { path, exportedTypes, exportedValues, text } };
    });
    this.#analysis = analysis;
    this.#known = new Map(entries.map((entry) => [entry.agent.name, entry]));
    return entries.map(({ file }) => file);
  }
}

/** Deep equality in which the order of keys counts, since it is the order of fields. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  // Nothing is known of what a class's instance, or a list, holds.
  if (Object.getPrototypeOf(a) !== Object.prototype || Object.getPrototypeOf(b) !== Object.prototype) return false;
  const [keys, others] = [Object.keys(a), Object.keys(b)];
  return (
    keys.length === others.length &&
    keys.every((key, at) => key === others[at] && isSame(Reflect.get(a, key), Reflect.get(b, key))) &&
    isSame(Reflect.get(a, TYPE_TAG), Reflect.get(b, TYPE_TAG))
  );
}
