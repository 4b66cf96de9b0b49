export function pascalCase(name: string): string {
  return name.replace(/(?:^|[^a-zA-Z0-9]+)([a-zA-Z0-9]?)/g, (_match, first: string) => first.toUpperCase());
}

export function camelCase(name: string): string {
  const pascal = pascalCase(name);
  return pascal.charAt(0).toLowerCase() + pascal.slice(1);
}

export type AgentExports = Readonly<
  Record<"factory" | "definition" | "input" | "output" | "context" | "options", string>
>;

/** The exports that users can predict from an agent's name. A clash among these is an error, never a renaming. */
export function agentExports(name: string): AgentExports {
  const pascal = pascalCase(name);
  return {
    factory: `create${pascal}`,
    definition: `${camelCase(name)}Definition`,
    input: `${pascal}Input`,
    output: `${pascal}Output`,
    context: `${pascal}Context`,
    options: `${pascal}Options`,
  };
}

/** A name in lower case and without separators, so that `max_turns` and `maxTurns` compare as equal. */
export function plainName(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, "");
}
