// A thread's messages: adding them, reading them, and keeping large values out of them.

import type { Message, ToolCallPart, ToolOutput } from "../api/models.js";
import type { JsonValue, Media } from "../contract/json.js";
import { FINISH } from "../contract/names.js";
import { copy, omit, surelyFits } from "../support/json.js";
import { asText, clip } from "../support/text.js";
import { propertiesOf } from "../support/unknown.js";
import type { StoredOutcome } from "./call-state.js";
import { type Entry, keyIn, recordOf, type Tables, type Thread } from "./state.js";
import type { Transaction } from "./transaction.js";

/** Starts the names of results that are kept apart. No input's name has a hyphen. */
export const RESULT_PREFIX = "result-";
/** Starts the name under which a message that was sent cut short can be read. */
export const MESSAGE_PREFIX = "message-";

const PREVIEW_CHARS = 500;
const SHAPE_CHARS = 300;

export function appendEntry(tx: Transaction, thread: Thread, message: Entry["message"]): Entry {
  const entry: Entry = { round: thread.round, at: tx.now, message };
  tx.put("messages", keyIn(thread, thread.messageCount++), entry);
  tx.touch(thread);
  return entry;
}

/** A value itself, or those inside it. A digit or a short word there would be found in any text. */
function signsIn(value: unknown): unknown[] {
  if (typeof value !== "object") return value ? [value] : [];
  return Object.values(value ?? {})
    .flatMap(signsIn)
    .filter((sign) => Array.isArray(value) || `${sign}`.length > 5);
}

/** Whether a text may show `!` fields: it has JSON, one of their names, or a value that these parts' calls give one. */
export function mayReveal(text: string, internal?: readonly string[], parts: readonly object[] = []): boolean {
  const signs = internal?.flatMap((name) => [
    "{",
    name,
    ...parts.flatMap((part) => signsIn(propertiesOf(propertiesOf(part).input)[name])),
  ]);
  return signs?.some((sign) => text.toLowerCase().includes(String(sign).toLowerCase())) === true;
}

/** What a watcher is given of a reply's text or reasoning. */
export function shownText(
  { message, internal, withheld }: Pick<Entry, "message" | "internal" | "withheld">,
  type: "text" | "reasoning",
): string {
  let text = "";
  for (const part of message.content) if (part.type === type) text += part.text;
  return withheld || mayReveal(text, internal, message.content) ? "" : text;
}

export function entryAt(state: Tables, thread: Thread, index: number): Entry {
  return recordOf(state.messages, keyIn(thread, index));
}

/** What a part says, as text. */
export function partText(part: Entry["message"]["content"][number]): string {
  if (part.type === "tool-call") return `${part.toolName}(${JSON.stringify(part.input)})`;
  if (part.type === "tool-result") return asText(part.output.value);
  return "text" in part ? part.text : "mediaType" in part ? `[${part.mediaType}]` : "";
}

/**
 * A message as text for a model to read, without its reasoning and its `!` fields. The text may become a tool's result,
 * which events show.
 */
export function messageText({ message: { role, content }, internal, withheld }: Entry): string {
  const parts: Entry["message"]["content"][number][] = content;
  // An answer that was accepted as text has lost those fields already. It is JSON, so a brace is no sign of them.
  const mayHoldFields = withheld || parts.some(isOwnCall);
  const lines = parts.map((part) => {
    const text = partText(part.type === "tool-call" ? { ...part, input: omit(part.input, internal) } : part);
    const isHidden = part.type === "text" && mayHoldFields && mayReveal(text.replaceAll("{", ""), internal, parts);
    return isHidden || part.type === "reasoning" ? "" : `[${role}] ${text}\n`;
  });
  return lines.join("");
}

/** Starts the text that tells an agent of another's outcome, which it must hear even if that round fails. */
export const NOTICE_PREFIX = "Data from";

export function isNotice(part: { type: string; text?: string }): boolean {
  return part.text?.startsWith(`${NOTICE_PREFIX} `) === true;
}

/** Whether a part is a call for the runtime to make, and not one that the provider has run. */
export function isOwnCall(part: { type: string; providerExecuted?: unknown }): part is ToolCallPart {
  return part.type === "tool-call" && !part.providerExecuted;
}

/** Whether a part of a reply is a call that the provider has run itself, or the result of one. */
export function isProviderPart(part: { type: string; providerExecuted?: unknown }): boolean {
  return part.type === "tool-result" || part.providerExecuted === true;
}

export function refersToMedia({ message }: Entry): boolean {
  return message.content.some((part) => part.type === "media");
}

/** An entry's message, with the data of its media. For a model, it leaves out the inputs that the system prompt holds. */
export function messageOf(state: Tables, thread: Thread, entry: Entry, isForModel = true): Message {
  if (entry.message.role !== "user") return entry.message;
  const { config, inputRound } = thread;
  // The rounds from `setup` on had this very prompt, so a history that is sent again stays as it was.
  const isBrief = isForModel && config?.holdsInput && entry.round >= Math.min(config.setup, inputRound);
  const content = entry.message.content.map((part) => {
    if ("brief" in part) {
      const { brief, ...rest } = part;
      return isBrief ? { ...rest, text: brief } : rest;
    }
    if (part.type !== "media") return part;
    const { input, index, ...rest } = part;
    const { mimeType: _, ...source } = [recordOf(state.inputs, keyIn(thread, entry.round))[input]].flat()[
      index
    ] as Media;
    return { ...rest, type: "file" as const, ...source };
  });
  return { role: "user", content };
}

/** A copy of a range of messages for the host, without the `!` fields that only the model may see. */
export function visibleMessages(state: Tables, thread: Thread, from: number, to = thread.messageCount): Message[] {
  return Array.from({ length: to - from }, (_, offset) => {
    const entry = entryAt(state, thread, from + offset);
    const message = copy(messageOf(state, thread, entry, false));
    for (const part of message.content) {
      if (part.type === "tool-call" && part.toolName === FINISH) part.input = omit(part.input, entry.internal);
    }
    return message;
  });
}

function shapeOf(value: JsonValue | undefined, depth: number): string {
  if (Array.isArray(value)) {
    return `array of ${value.length}${value.length > 0 && depth > 0 ? ` × ${shapeOf(value[0], depth - 1)}` : ""}`;
  }
  if (value === null) return "null";
  if (typeof value !== "object" || depth === 0) return typeof value;
  const fields = Object.entries(value).slice(0, 20);
  return `{ ${fields.map(([key, field]) => `${key}: ${shapeOf(field, depth - 1)}`).join(", ")} }`;
}

/** What the model gets in place of a value that is kept out of the prompt. `reader` is the tool that has the rest. */
export function previewOf(name: string, value: JsonValue, reader: string, round?: number): string {
  const text = asText(value);
  // At most a quarter, since `contextFields` promises that even a short value is never shown whole.
  const shown = Math.min(PREVIEW_CHARS, text.length >> 2) >> 1;
  const end = asText(text.slice(text.length - shown));
  return (
    `[Only the start and the end of this value are shown. It is ${clip(shapeOf(value, 3), SHAPE_CHARS)}, ${text.length} characters. ` +
    `Do not answer from this preview: read on with ${reader}(${JSON.stringify({ name, round, offset: shown })}), or search it by that name.]\n` +
    `${clip(text, shown)}\n[…]\n${end}`
  );
}

/** Stores a value apart if it is too large for a thread's transcript, where it would fail every later request. */
export function keepIfLarge(
  tx: Transaction,
  thread: Thread,
  value: JsonValue,
  maxChars?: number,
): Exclude<StoredOutcome, { error: string }> {
  const large = thread.config?.largeResults;
  if (!large) return { value };
  const room = maxChars ?? large.maxChars;
  if (surelyFits(value, room) || asText(value).length <= room) return { value };
  const kept = ++thread.resultCount;
  tx.put("results", keyIn(thread, kept), value);
  tx.touch(thread);
  return { kept, preview: previewOf(RESULT_PREFIX + kept, value, large.reader) };
}

/** An outcome as the transcript holds it. */
export function toolOutput(outcome: StoredOutcome): ToolOutput {
  if ("error" in outcome) return { type: "error-text", value: outcome.error };
  if ("shown" in outcome) return toolOutput(outcome.shown);
  const value = "kept" in outcome ? outcome.preview : outcome.value;
  return typeof value === "string" ? { type: "text", value: asText(value) } : { type: "json", value };
}
