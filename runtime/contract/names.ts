import type { AgentDefinition } from "./definition.js";

export const FINISH = "__finish__";
export const COMPANION_NAMESPACE = "companion";

/** Bare names that the runtime's own tools use. */
export const RESERVED_NAMES: readonly string[] = [
  FINISH,
  "askClarification",
  "discover",
  "invoke",
  "readInput",
  "searchInput",
  "runJavaScript",
];

export function isReservedName(name: string): boolean {
  return RESERVED_NAMES.includes(name) || name.startsWith(`${COMPANION_NAMESPACE}__`);
}

/** Whether a name is that of a built-in tool for this agent. */
export function isBuiltInName({ features = [] }: Pick<AgentDefinition, "features">, name: string): boolean {
  return isReservedName(name) || features.some(({ reserves }) => reserves === name);
}

/** The tool names that every provider accepts. */
export const WIRE_NAME: RegExp = /^[a-zA-Z][a-zA-Z0-9_]{0,63}$/;

interface Named {
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** The name that people see: `kb.findPolicy`. */
export function dottedName({ namespace, name }: Named): string {
  return namespace === undefined ? name : `${namespace}.${name}`;
}

/** The name that the model sees: `kb__findPolicy`. */
export function wireName({ namespace, name }: Named): string {
  return (namespace === undefined ? name : `${namespace}__${name}`).replaceAll("-", "_");
}

/** The dotted name that a wire name most likely stands for, where only a transcript is left. */
export function undoWireName(name: string): string {
  return name.replace(/(?<=\w)__(?=\w)/, ".");
}

/** How an expression names a field of the context, and the UTC date on which its round opened. */
export const CONTEXT_PREFIX = "context.";
export const TODAY = "$today";

/** Starts the error of a call that the end of its round cut off. */
export const RUN_STOPPED = "The run was stopped.";
