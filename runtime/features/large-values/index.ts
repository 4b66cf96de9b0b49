import type { AgentDefinition } from "../../contract/definition.js";
import type { JsonObject } from "../../contract/json.js";
import { DEFAULT_INPUT_CHARS, DEFAULT_RESULT_CHARS } from "../../contract/limits.js";
import type { Plan } from "../../core/inputs.js";
import { replacedRange } from "../../core/replaced.js";
import { currentInput, recordOf, type Thread } from "../../core/state.js";
import { previewOf, RESULT_PREFIX } from "../../core/transcript.js";
import type { EffectContext } from "../../effects/context.js";
import { field, omit } from "../../support/json.js";
import { asText } from "../../support/text.js";
import { answerWith, type BuiltInCall, checkedBuiltIn, type Feature, type RoundDraft } from "../registry.js";
import { largeValuesView, READ_TOOL } from "./view.js";

const DEFAULT_READ_CHARS = 8_000;
const HEADER_CHARS = 100;
const LONGEST_READ_CHARS = 16_000;
const MOST_MATCHES = 20;
const CHARS_AROUND_MATCH = 150;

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

/** A kept result, or the latest input of that name up to the given round. */
async function keptText({ name, round }: Lookup, { context }: BuiltInCall): Promise<string> {
  const { state, thread, load } = context;
  const results = resultNames(thread);
  if (results.includes(name)) return asText((await keptResults(context, [name]))[name]);
  for (let earlier = Math.min(round ?? thread.round, thread.round); earlier > 0; earlier--) {
    if (thread.kind === "root" && replacedRange(state, earlier)) continue;
    const key = `${thread.id}/${earlier}`;
    await load([`inputs/${key}`], { optional: true });
    const value = field(state.inputs[key] ?? {}, name);
    if (value !== undefined) return asText(value);
  }
  const names = [...Object.keys(currentInput(state, thread)), ...results];
  throw new Error(`Nothing has that name. There are: ${names.join(", ")}.`);
}

/** A slice that is widened, where need be, to hold whole characters. */
function wholeSlice(text: string, from: number, to: number): string {
  const splitsPair = (index: number): number => ((text.codePointAt(index - 1) ?? 0) > 0xffff ? 1 : 0);
  return text.slice(Math.max(0, from - splitsPair(from)), to + splitsPair(to));
}

async function read(request: Lookup & { length?: number }, call: BuiltInCall): Promise<Plan> {
  const text = await keptText(request, call);
  const from = Math.min(request.offset ?? 0, text.length);
  // A piece that was itself kept apart would send the model round in circles.
  const room = Math.max(
    1,
    (call.context.thread.config?.largeResults?.maxChars ?? Number.POSITIVE_INFINITY) - HEADER_CHARS,
  );
  const to = Math.min(from + Math.min(request.length ?? DEFAULT_READ_CHARS, LONGEST_READ_CHARS, room), text.length);
  return answerWith(`[Characters ${from} to ${to} of ${text.length}]\n${wholeSlice(text, from, to)}`);
}

async function search(request: Lookup & { text: string }, call: BuiltInCall): Promise<Plan> {
  const text = await keptText(request, call);
  // A value that is not a string is kept as JSON, where quotes and line ends are escaped.
  const spellings = new Set([request.text, JSON.stringify(request.text).slice(1, -1)]);
  const literal = new RegExp([...spellings].map((one) => one.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|"), "giu");
  literal.lastIndex = request.offset ?? 0;
  const lines: string[] = [];
  let count = 0;
  for (const { index, 0: match } of text.matchAll(literal)) {
    if (++count === MOST_MATCHES + 1) lines.push(`[For the others, search again from offset ${index}]`);
    if (count > MOST_MATCHES) continue;
    const end = index + Math.min(match.length, CHARS_AROUND_MATCH) + CHARS_AROUND_MATCH;
    lines.push(`[Offset ${index}] ${wholeSlice(text, index - CHARS_AROUND_MATCH, end)}`);
  }
  if (count === 0) return answerWith("No match. Try a shorter text, or another word for it.");
  return answerWith([`[${count} ${count === 1 ? "match" : "matches"}]`, ...lines].join("\n"));
}

function prepare(draft: RoundDraft, agent: AgentDefinition): void {
  const {
    inputChars = DEFAULT_INPUT_CHARS,
    resultChars = DEFAULT_RESULT_CHARS,
    contextFields,
    media,
    maxTurns,
  } = agent;
  // With one turn, the model could never read past a preview.
  const longest = inputChars === false || maxTurns === 1 ? Number.POSITIVE_INFINITY : inputChars;
  for (const [name, value] of Object.entries(omit(draft.input ?? {}, media))) {
    const isKept = contextFields?.includes(name) || asText(value).length > longest;
    if (isKept) draft.previews.set(name, previewOf(name, value, READ_TOOL.name));
  }
  if (resultChars !== false) draft.largeResults = { maxChars: resultChars, reader: READ_TOOL.name };
}

/** Keeps large inputs and results out of the prompt, and lets the model read and search them. */
export const largeValues: Feature = {
  ...largeValuesView,
  builtIns: { readInput: checkedBuiltIn(read), searchInput: checkedBuiltIn(search) },
  prepare,
  keptValues: (context) => keptResults(context, resultNames(context.thread)),
};
