// What format 2 records about calls and format 1 did not, as far as the transcript shows it.

import type { ToolCallPart, ToolOutput } from "../api/models.js";
import type { ActedCall } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { isReservedName, undoWireName } from "../contract/names.js";
import { actedCall } from "../core/acts.js";
import type { CallOutcome } from "../core/call-state.js";
import { callIdAt, type Entry, type Setup, type Thread } from "../core/state.js";
import { isOwnCall } from "../core/transcript.js";
import { range } from "../support/range.js";
import { propertiesOf } from "../support/unknown.js";

/** How format 1 began the error of a call that never ran. */
const NOT_RUN = /^(Invalid arguments|The arguments|There is no such|Not run|Denied|A person denied)/;

export function outcomeFrom({ type, value }: ToolOutput): CallOutcome {
  return type === "error-text" ? { error: value } : { value };
}

/** The function that a model called, by its dotted name, and the arguments that it gave. */
function meantBy({ toolName, input }: ToolCallPart): [name: string, args: JsonObject] {
  const { function: name, arguments: args } = propertiesOf(input);
  return toolName === "invoke"
    ? [String(name), propertiesOf(args) as JsonObject]
    : [undoWireName(toolName), input as JsonObject];
}

/**
 * The arguments that the model did not give as they are. One that a function offered to the model has only been
 * corrected or given its default, where any of a child's may come from `updateInputs`.
 */
export function filledNames(args: JsonObject, part: ToolCallPart, tools: Setup["tools"], isChild: boolean): string[] {
  const [, given] = meantBy(part);
  const offered = isChild || part.toolName === "invoke" ? [] : tools;
  const own = propertiesOf(offered.find(({ name }) => name === part.toolName)?.inputSchema.properties);
  return Object.keys(args).filter(
    (name) => !Object.hasOwn(own, name) && JSON.stringify(given[name]) !== JSON.stringify(args[name]),
  );
}

/** A finished call as one that has acted, unless it is a built-in tool's or never ran. Nothing says that it was idempotent. */
function actOf({ path }: Thread, callId: string, part: ToolCallPart, output: ToolOutput): ActedCall | undefined {
  const outcome = outcomeFrom(output);
  const isBuiltIn = part.toolName !== "invoke" && isReservedName(part.toolName);
  if (isBuiltIn || ("error" in outcome && NOT_RUN.test(outcome.error))) return undefined;
  const [name, args] = meantBy(part);
  return actedCall({ name, callId, path }, args, outcome);
}

/** The calls that have acted in a thread's open round. Those of its last reply have `openResults`, and no message yet. */
export function actsIn(
  thread: Thread,
  entryAt: (index: number) => Entry,
  openResults: readonly (ToolOutput | undefined)[],
): ActedCall[] {
  const { round, messageCount } = thread;
  return range(0, messageCount).flatMap((index) => {
    const entry = entryAt(index);
    const next = index + 1 < messageCount ? entryAt(index + 1).message : undefined;
    const results = next?.role === "tool" ? next.content.map(({ output }) => output) : next ? [] : openResults;
    return (entry.round === round ? entry.message.content.filter(isOwnCall) : []).flatMap((part, place) => {
      const output = results[place];
      return (output && actOf(thread, callIdAt(thread, index, place), part, output)) ?? [];
    });
  });
}
