// What a scripted reply in a test file may call, besides an agent's own functions.

import { COMPANION_NAMESPACE, dottedName, RESERVED_NAMES } from "../../runtime/contract/names.js";
import { READ_SKILL } from "../../runtime/features/skills/view.js";
import type { Agent } from "./ir.js";

const companion = (name: string): string => dottedName({ namespace: COMPANION_NAMESPACE, name });

export const SPAWN_TOOL = companion("spawnAgent");

const COMPANION_TOOLS = [
  SPAWN_TOOL,
  ...["sendMessage", "waitForResult", "listChildren", "getChildStatus", "terminateChild"].map(companion),
];

export function builtInCalls({ persistentAgents, settings }: Agent): string[] {
  return [
    "finish",
    ...RESERVED_NAMES,
    ...(persistentAgents.length > 0 ? COMPANION_TOOLS : []),
    ...(settings.skills ? [READ_SKILL] : []),
  ];
}
