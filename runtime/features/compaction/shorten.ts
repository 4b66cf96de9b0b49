// Making room without a model: cutting the middle out of long texts, and the oldest calls out of a list.

import type { JsonObject } from "../../contract/json.js";
import type { Entry } from "../../core/state.js";
import type { ListedCall, Summary } from "../../core/summary.js";
import { isProviderPart, MESSAGE_PREFIX, partText } from "../../core/transcript.js";
import { asText, bothEnds } from "../../support/text.js";
import { callSize, type Sent, sizeOf, sum } from "./size.js";

/** Nothing is cut below these. */
const SHORTEST_PART = 400;
const SHORTEST_LISTED = 80;
/** How far a list of calls may pass its room before the first one is left out. */
const COMPLETE_LIST = 1.45;

function shortMessage({ index, message }: Sent, length: number): Entry["message"] {
  const gap = `\n[… Too long to show whole. Do not answer without the rest: read or search "${MESSAGE_PREFIX}${index}".]\n`;
  const cut = (value: unknown): string => bothEnds(asText(value), length, gap);
  const isLong = (text: string): boolean => text.length > length + gap.length;
  const content = message.content.map((part) => {
    // A provider takes its own calls and results back only as it gave them.
    if (!isLong(partText(part)) || (message.role === "assistant" && isProviderPart(part))) return part;
    if (part.type === "tool-result") {
      const type = part.output.type === "error-text" ? "error-text" : "text";
      return { ...part, output: { type, value: cut(partText(part)) } };
    }
    if (part.type !== "tool-call") return { ...part, text: cut(partText(part)) };
    const fields = Object.entries(part.input).map(([key, value]) => [key, isLong(asText(value)) ? cut(value) : value]);
    return { ...part, input: Object.fromEntries(fields) as JsonObject };
  });
  return { ...message, content } as Entry["message"];
}

/** Cuts the longest parts of these messages, until together they fit `room` or can get no shorter. */
export function fitMessages(messages: readonly Sent[], room: number): void {
  for (let length = room / 2; sum(messages, sizeOf) > room; length /= 2) {
    for (const sent of messages) {
      const message = shortMessage(sent, Math.max(length, SHORTEST_PART));
      if (sizeOf({ message }) < sizeOf(sent)) sent.message = message;
    }
    if (length < SHORTEST_PART) return;
  }
}

function nameOf([call]: ListedCall): string {
  return call.slice(0, call.indexOf("("));
}

/**
 * The calls that fit `room`. The functions that take more than their share have their calls cut short, and then lose
 * their oldest, so that one payment outlasts a thousand look-ups that nobody marked `idempotent`.
 */
export function fitCalls(
  all: readonly ListedCall[],
  earlier: Summary["unlisted"],
  room: number,
): Pick<Summary, "calls" | "unlisted"> {
  const totals = new Map<string, number>();
  /** Newest first, each with the room that its function takes down to it. */
  const ranked = (calls: readonly ListedCall[]): [ListedCall, number][] => {
    totals.clear();
    return calls.toReversed().map((call) => {
      const total = (totals.get(nameOf(call)) ?? 0) + callSize(call);
      totals.set(nameOf(call), total);
      return [call, total];
    });
  };
  let calls = [...all];
  let ranks = ranked(calls);
  for (let length = room / 2; length > SHORTEST_LISTED / 2 && sum(calls, callSize) > room; length /= 2) {
    const cut = (text: string): string => bothEnds(text, Math.max(length, SHORTEST_LISTED));
    calls = calls.map((call) =>
      (totals.get(nameOf(call)) ?? 0) * totals.size > room ? [call[0].replace(/\(.*/s, cut), cut(call[1])] : call,
    );
    ranks = ranked(calls);
  }
  const unlisted = new Map(earlier);
  const listed = new Set(calls);
  let used = 0;
  // A list that is still complete is worth more frequent compactions.
  if (earlier.length > 0 || sum(calls, callSize) > room * COMPLETE_LIST) {
    for (const [call] of ranks.sort((a, b) => a[1] - b[1])) {
      used += callSize(call);
      if (used > room && listed.delete(call)) unlisted.set(nameOf(call), (unlisted.get(nameOf(call)) ?? 0) + 1);
    }
  }
  return { calls: [...listed], unlisted: [...unlisted] };
}
