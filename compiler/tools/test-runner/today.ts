// Pins `$today` for one case by putting the date in its place. The clock stays as it is, since the console runs cases
// beside live sessions.

import type { AgentDefinition } from "../../../runtime/contract/definition.js";
import { namesRead } from "../../../runtime/contract/expression.js";
import { TODAY } from "../../../runtime/contract/names.js";
import { definitionsIn } from "../project/execution/set-up.js";

/** The keys of a definition, and of its functions and children, under which expressions stand. */
const EXPRESSION_KEYS = ["systemPrompt", "steps", "inputs", "approval"];

/** Each part of a tree that reads `$today`, as an object and its key. */
function readersIn(root: AgentDefinition): [holder: object, key: string][] {
  return [...definitionsIn(root).values()]
    .flatMap((agent) => [agent, ...(agent.functions ?? []), ...(agent.persistentAgents ?? [])])
    .flatMap((holder) => EXPRESSION_KEYS.map((key): [object, string] => [holder, key]))
    .filter(([holder, key]) => namesRead(Reflect.get(holder, key)).includes(TODAY));
}

export const readsToday = (root: AgentDefinition): boolean => readersIn(root).length > 0;

/** Changes a tree in place, so its agents and their functions and children must be the case's own copies. */
export function pinToday(root: AgentDefinition, day: string): void {
  const pinned = (_key: string, part: unknown): unknown =>
    Array.isArray(part) && part[0] === "var" && part[1] === TODAY ? day : part;
  for (const [holder, key] of readersIn(root))
    Reflect.set(holder, key, JSON.parse(JSON.stringify(Reflect.get(holder, key), pinned)));
}
