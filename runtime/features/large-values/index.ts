import type { AgentDefinition } from "../../contract/definition.js";
import type { JsonObject, JsonValue } from "../../contract/json.js";
import { DEFAULT_INPUT_CHARS, DEFAULT_RESULT_CHARS, TURN_RESULT_CHARS } from "../../contract/limits.js";
import type { Plan } from "../../core/inputs.js";
import { replacedRange } from "../../core/replaced.js";
import { currentInput, type Entry, type LargeResults, recordOf, type Thread } from "../../core/state.js";
import { entryAt, MESSAGE_PREFIX, previewOf, RESULT_PREFIX, refersToMedia } from "../../core/transcript.js";
import type { EffectContext } from "../../effects/context.js";
import { CHARS_PER_TOKEN } from "../../effects/model/context-window.js";
import { field, omit } from "../../support/json.js";
import { range } from "../../support/range.js";
import { asText } from "../../support/text.js";
import {
  answerWith,
  type BuiltInCall,
  checkedBuiltIn,
  type Feature,
  featuresOf,
  type RoundDraft,
  wholeText,
} from "../registry.js";
import { historyName, largeValuesView, READ_TOOL } from "./view.js";

const DEFAULT_READ_CHARS = 8_000;
const HEADER_CHARS = 100;
const LONGEST_READ_CHARS = 16_000;
const MOST_MATCHES = 20;
const CHARS_AROUND_MATCH = 150;
/** A search steps over each, or "NOK" would be found in every "\nOK". */
const JSON_ESCAPE = String.raw`\\(?:u[\da-f]{4}|.)`;

interface Lookup {
  name: string;
  round?: number;
  offset?: number;
}

function resultNames({ resultCount }: Thread): string[] {
  return Array.from({ length: resultCount }, (_, index) => RESULT_PREFIX + (index + 1));
}

/** The kept results that have these names. */
async function keptResults({ state, thread, load }: EffectContext, names: readonly string[]): Promise<JsonObject> {
  const keyOf = (name: string): string => `${thread.id}/${name.slice(RESULT_PREFIX.length)}`;
  await load(names.map((name) => `results/${keyOf(name)}`));
  return Object.fromEntries(names.map((name) => [name, recordOf(state.results, keyOf(name))]));
}

/** These messages as text, but for those of replaced rounds. */
async function storedText(context: EffectContext, indexes: number[]): Promise<string> {
  const { state, thread, load } = context;
  await load(indexes.map((index) => `messages/${thread.id}/${index}`));
  const entries = indexes.map((index) => entryAt(state, thread, index));
  await load(entries.filter(refersToMedia).map(({ round }) => `inputs/${thread.id}/${round}`));
  // An inline child's rounds say which of the root's they were part of.
  if (thread.kind === "inline") await load(entries.map(({ round }) => `rounds/${thread.id}/${round}`));
  const epochOf = ({ round }: Entry): number | undefined =>
    thread.kind === "root" ? round : state.rounds.get(`${thread.id}/${round}`)?.epoch;
  return entries.map((entry) => (replacedRange(state, epochOf(entry)) ? "" : wholeText(context, entry))).join("");
}

/** A kept result, what a compaction took out of the prompt, or the latest input of that name up to the given round. */
async function keptValue({ name, round }: Lookup, { context, toolbox }: BuiltInCall): Promise<JsonValue> {
  const { state, thread, load } = context;
  const compacted = context.history.summary?.at ?? 0;
  const history = compacted > 0 ? [historyName(toolbox.definition)] : [];
  if (history.includes(name)) return storedText(context, range(0, compacted));
  const index = Number(name.slice(MESSAGE_PREFIX.length));
  if (name === MESSAGE_PREFIX + (index >>> 0) && index < compacted) return storedText(context, [index]);
  const results = resultNames(thread);
  if (results.includes(name)) return (await keptResults(context, [name]))[name] ?? null;
  if (round && (round > thread.round || (thread.kind === "root" && replacedRange(state, round))))
    throw new Error("There is no such round. Give the one that the preview names.");
  for (let earlier = round ?? thread.round; earlier > 0; earlier--) {
    if (thread.kind === "root" && replacedRange(state, earlier)) continue;
    const key = `${thread.id}/${earlier}`;
    await load([`inputs/${key}`], { optional: true });
    const value = field(state.inputs.get(key) ?? {}, name);
    if (value === undefined) continue;
    const { definition } = toolbox;
    const reader = definition.media?.includes(name) ? featuresOf(definition).find((one) => one.filesAsText) : undefined;
    return reader?.filesAsText?.(value) ?? value;
  }
  const names = [...Object.keys(currentInput(state, thread)), ...history, ...results];
  throw new Error(`Nothing has that name. There are: ${names.join(", ")}.`);
}

/** A slice that is widened, where need be, to hold whole characters. */
function wholeSlice(text: string, from: number, to: number): string {
  const splitsPair = (index: number): number => ((text.codePointAt(index - 1) ?? 0) > 0xffff ? 1 : 0);
  return text.slice(Math.max(0, from - splitsPair(from)), to + splitsPair(to));
}

/** The most that an answer may hold. One that was itself kept apart would send the model round in circles. */
function roomIn({ context }: BuiltInCall): number {
  return Math.max(1, (context.thread.config?.largeResults?.maxChars ?? Number.POSITIVE_INFINITY) - HEADER_CHARS);
}

async function read(request: Lookup & { length?: number }, call: BuiltInCall): Promise<Plan> {
  const text = asText(await keptValue(request, call));
  const from = Math.min(request.offset ?? 0, text.length);
  const room = roomIn(call);
  const to = Math.min(from + Math.min(request.length ?? DEFAULT_READ_CHARS, LONGEST_READ_CHARS, room), text.length);
  return answerWith(`[Characters ${from} to ${to} of ${text.length}]\n${wholeSlice(text, from, to)}`);
}

async function search(request: Lookup & { text: string }, call: BuiltInCall): Promise<Plan> {
  const value = await keptValue(request, call);
  const text = asText(value);
  // A value that is not a string is kept as JSON, where quotes and line ends are escaped.
  const spellings = new Set([request.text, JSON.stringify(request.text).slice(1, -1)]);
  const literal = [...spellings].map((one) => one.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|");
  const pattern = new RegExp(typeof value === "string" ? literal : `${literal}|(${JSON_ESCAPE})`, "giu");
  pattern.lastIndex = request.offset ?? 0;
  const lines: string[] = [];
  const most = Math.max(1, Math.min(MOST_MATCHES, Math.floor(roomIn(call) / (3 * CHARS_AROUND_MATCH + 20))));
  let count = 0;
  for (const { index, 0: match, 1: skipped } of text.matchAll(pattern)) {
    if (skipped) continue;
    if (++count === most + 1) lines.push(`[For the others, search again from offset ${index}]`);
    if (count > most) continue;
    const end = index + Math.min(match.length, CHARS_AROUND_MATCH) + CHARS_AROUND_MATCH;
    lines.push(`[Offset ${index}] ${wholeSlice(text, index - CHARS_AROUND_MATCH, end)}`);
  }
  if (count === 0) return answerWith("No match. Try a shorter text, or another word for it.");
  return answerWith([`[${count} ${count === 1 ? "match" : "matches"}]`, ...lines].join("\n"));
}

/** A default size, or a quarter of a known window if that is less. */
function withinQuarter(chars: number, window = Number.POSITIVE_INFINITY): number {
  return Math.min(chars, (window * CHARS_PER_TOKEN) / 4);
}

/** Undefined for an agent that gets results whole. `window` is in tokens. */
export function largeResultsOf({ resultChars }: AgentDefinition, window: number | undefined): LargeResults | undefined {
  if (resultChars === false) return undefined;
  const maxChars = resultChars ?? withinQuarter(DEFAULT_RESULT_CHARS, window);
  const turnChars = 2 * withinQuarter(TURN_RESULT_CHARS / 2, window);
  return { maxChars, reader: READ_TOOL.name, ...(window && { turnChars }) };
}

function prepare(draft: RoundDraft, agent: AgentDefinition, thread: Thread): void {
  const { inputChars = withinQuarter(DEFAULT_INPUT_CHARS, draft.window), contextFields, media, maxTurns } = agent;
  // With one turn, the model could never read past a preview.
  const longest = inputChars === false || maxTurns === 1 ? Number.POSITIVE_INFINITY : inputChars;
  for (const [name, value] of Object.entries(omit(draft.input ?? {}, media))) {
    const isKept = contextFields?.includes(name) || asText(value).length > longest;
    if (isKept) draft.previews.set(name, previewOf(name, value, READ_TOOL.name, thread.round));
  }
  draft.largeResults = largeResultsOf(agent, draft.window);
}

/** Keeps large inputs and results out of the prompt, and lets the model read and search them. */
export const largeValues: Feature = {
  ...largeValuesView,
  builtIns: { readInput: checkedBuiltIn(read), searchInput: checkedBuiltIn(search) },
  prepare,
  keptValues: (context) => keptResults(context, resultNames(context.thread)),
};
