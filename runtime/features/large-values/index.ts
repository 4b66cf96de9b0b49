import type { JsonObject } from "../../contract/json.js";
import { RESULT_PREFIX } from "../../core/calls.js";
import { currentInput, type State, type Thread } from "../../core/state.js";
import { field } from "../../support/json.js";
import { asText } from "../../support/text.js";

const DEFAULT_READ_CHARS = 8_000;
/** Below the size at which a result would itself be kept aside. */
const LONGEST_READ_CHARS = 16_000;
const MOST_MATCHES = 20;
const CHARS_AROUND_MATCH = 150;

interface Lookup {
  name: string;
  round?: number;
  offset?: number;
}

/** The current input, and each result that was too large to show. */
export function keptValues(state: State, thread: Thread): JsonObject {
  const values = { ...currentInput(state, thread) };
  for (let number = 1; number <= thread.resultCount; number++) {
    values[RESULT_PREFIX + number] = state.results[`${thread.id}/${number}`] ?? null;
  }
  return values;
}

function keptText(state: State, thread: Thread, { name, round }: Lookup): string {
  const current = keptValues(state, thread);
  let value = round === undefined || name.startsWith(RESULT_PREFIX) ? field(current, name) : undefined;
  for (let earlier = Math.min(round ?? thread.round, thread.round); value === undefined && earlier > 0; earlier--) {
    value = field(state.inputs[`${thread.id}/${earlier}`] ?? {}, name);
  }
  if (value === undefined) throw new Error(`Nothing has that name. There are: ${Object.keys(current).join(", ")}.`);
  return asText(value);
}

/** A slice that is widened, where need be, to hold whole characters. */
function wholeSlice(text: string, from: number, to: number): string {
  const splitsPair = (index: number): number => ((text.codePointAt(index - 1) ?? 0) > 0xffff ? 1 : 0);
  return text.slice(Math.max(0, from - splitsPair(from)), to + splitsPair(to));
}

export function readKept(state: State, thread: Thread, request: Lookup & { length?: number }): string {
  const text = keptText(state, thread, request);
  const from = Math.min(request.offset ?? 0, text.length);
  const to = Math.min(from + Math.min(request.length ?? DEFAULT_READ_CHARS, LONGEST_READ_CHARS), text.length);
  return `[Characters ${from} to ${to} of ${text.length}]\n${wholeSlice(text, from, to)}`;
}

export function searchKept(state: State, thread: Thread, request: Lookup & { text: string }): string {
  const text = keptText(state, thread, request);
  const literal = new RegExp(request.text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "giu");
  literal.lastIndex = request.offset ?? 0;
  const lines: string[] = [];
  for (const { index } of text.matchAll(literal)) {
    if (lines.length === MOST_MATCHES) return `${lines.join("\n")}\n[More matches follow, from offset ${index}]`;
    const shown = Math.min(request.text.length, CHARS_AROUND_MATCH);
    lines.push(`[Offset ${index}] ${wholeSlice(text, index - CHARS_AROUND_MATCH, index + shown + CHARS_AROUND_MATCH)}`);
  }
  return lines.join("\n") || "No match.";
}
