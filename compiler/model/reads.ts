// What the lowered expressions of an agent read, and whether any of them needs the evaluator.
import type { FilledValue, PromptPart } from "../../runtime/contract/definition.js";
import { type Expression, namesRead, pathsRead } from "../../runtime/contract/expression.js";
import { CONTEXT_PREFIX, TODAY } from "../../runtime/contract/names.js";
import type { Agent } from "./ir.js";

function isInputName(name: string): boolean {
  return name !== TODAY && !name.startsWith(CONTEXT_PREFIX);
}

export function readsInput(source: FilledValue): boolean {
  return "input" in source || ("value" in source && namesRead(source.value).some(isInputName));
}

/** The parts of the context that a prompt inserts or, `withConditions`, branches on, such as `context.user.name`. */
export function contextInPrompt(parts: readonly PromptPart[] = [], withConditions = true): string[] {
  const pathsIn = (value: Expression): string[] => pathsRead(value).map((path) => path.join("."));
  const paths = parts.flatMap((part) => {
    if (typeof part === "string" || "input" in part) return [];
    if ("value" in part) return pathsIn(part.value);
    const inner = contextInPrompt([...part.whenTrue, ...part.whenFalse], withConditions);
    return withConditions ? [...pathsIn(part.when), ...inner] : inner;
  });
  return [...new Set(paths.filter((path) => path.startsWith(CONTEXT_PREFIX)))];
}

/** Whole inputs, context fields in `inputs` and scalar constants need no evaluator. */
export function usesExpressions(agent: Pick<Agent, "settings" | "functions" | "persistentAgents">): boolean {
  const isComputed = (source: FilledValue): boolean => "value" in source && Array.isArray(source.value);
  return (
    agent.settings.systemPrompt?.some((part) => typeof part === "object" && !("input" in part)) ||
    agent.functions.some(({ approval }) => typeof approval === "object") ||
    [...agent.functions, ...agent.persistentAgents].some(
      ({ inputs }) => inputs && Object.values(inputs).some(isComputed),
    )
  );
}
