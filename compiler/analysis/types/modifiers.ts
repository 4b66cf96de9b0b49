import type { Hint } from "../../diagnostics/reporter.js";
import { characterName, FOREIGN_SEPARATORS, listOf, quote, suggest } from "../../diagnostics/wording.js";
import type { Schema } from "../../model/schemas.js";
import type { ModifierNode, Token, TypeNode } from "../../syntax/signature.js";
import { patternProblem, slowTextLength, unicodePattern } from "./patterns.js";

export type Refuse = (token: Token, message: string, hint: Hint, other?: Token, code?: "unsafe-pattern") => void;

/** What the parentheses after a type add to its schema. */
export interface Refinement {
  readonly element: Record<string, unknown>;
  readonly array: Record<string, unknown>;
  /** Sentences for the element's description. */
  readonly notes: string[];
  isCached: boolean;
}

export interface Position {
  readonly isTopLevel: boolean;
  readonly isInput: boolean;
}

export const STRING_FORMATS = ["email", "uri", "date", "date-time", "time", "duration", "uuid"];

/** The types that each modifier fits. Those with an empty list fit any type. */
export const MODIFIER_TYPES: ReadonlyMap<string, readonly string[]> = new Map([
  ["min", ["string", "number", "integer"]],
  ["max", ["string", "number", "integer"]],
  ["format", ["string"]],
  ["pattern", ["string"]],
  ["true", ["boolean"]],
  ["false", ["boolean"]],
  ["minItems", []],
  ["maxItems", []],
  ["item", []],
  ["cache", []],
  ["default", []],
]);

export function refine(type: TypeNode, position: Position, refuse: Refuse): Refinement {
  const refinement: Refinement = { element: {}, array: {}, notes: [], isCached: false };
  const seen = new Map<string, ModifierNode>();
  for (const modifier of type.modifiers) {
    const { name } = modifier;
    const key = isLanguage(modifier, type) ? "language" : name.text;
    const earlier = seen.get(key);
    const misfit = misfitOf(modifier, type, position);
    if (misfit) refuse(name, ...misfit);
    else if (earlier) refuse(name, `The modifier ${quote(key)} is given twice.`, "Keep one.", earlier.name);
    else {
      seen.set(key, modifier);
      // A default belongs to the field, and not to the part of its type that it follows.
      if (key !== "default") apply(modifier, type, refinement, refuse);
    }
  }
  for (const [lower, upper] of [
    ["min", "max"],
    ["minItems", "maxItems"],
  ] as const) {
    const [low, high] = [seen.get(lower)?.value, seen.get(upper)?.value];
    if (low && high && Number(low.text) > Number(high.text)) {
      refuse(low, `\`${lower} ${low.text}\` is above \`${upper} ${high.text}\`.`, "No value could fit. Swap them.");
    }
  }
  return refinement;
}

function isLanguage({ name: { text }, value }: ModifierNode, type: TypeNode): boolean {
  return (
    type.name.text === "code" && !value && (text === "default" || !MODIFIER_TYPES.has(text)) && /^[\w+#.-]+$/.test(text)
  );
}

function misfitOf(modifier: ModifierNode, type: TypeNode, position: Position): [string, string] | undefined {
  if (isLanguage(modifier, type)) return undefined;
  const { name, value } = modifier;
  const word = quote(name.text);
  const fits = MODIFIER_TYPES.get(name.text);
  if (!fits) {
    return [
      `There is no modifier ${word} for ${quote(type.name.text)}.`,
      suggest(name.text, MODIFIER_TYPES.keys(), ""),
    ];
  }
  if (fits.length > 0 && !fits.includes(type.name.text)) {
    return [`${word} does not fit the type ${quote(type.name.text)}.`, `It goes with ${listOf(fits)}.`];
  }
  if (["minItems", "maxItems", "item"].includes(name.text) && !type.isArray) {
    return [`${word} fits only a list.`, "Add `[]` after the parentheses, or remove it."];
  }
  if (name.text === "default" && !value) return ["`default` needs a value.", "Write `default 5`."];
  if (name.text === "item" && !position.isTopLevel) {
    return ["`item` fits only a top-level list.", "Describe the field instead, in quotes after its type."];
  }
  if (name.text === "cache" && !(position.isTopLevel && position.isInput)) {
    return ["`cache` fits only a top-level input.", "Remove it."];
  }
  return undefined;
}

function apply({ name, value = name, note }: ModifierNode, type: TypeNode, into: Refinement, refuse: Refuse): void {
  switch (name.text) {
    case "min":
    case "max":
      if (type.name.text === "string") into.element[`${name.text}Length`] = length(value, refuse);
      else if (Number.isFinite(Number(value.text))) into.element[`${name.text}imum`] = Number(value.text) + 0;
      else refuse(value, "This number is too large.", "Use one that JSON can carry.");
      break;
    case "minItems":
    case "maxItems":
      into.array[name.text] = length(value, refuse);
      break;
    case "format":
      if (STRING_FORMATS.includes(value.text)) into.element.format = value.text;
      else refuse(value, `There is no format ${quote(value.text)}.`, suggest(value.text, STRING_FORMATS, ""));
      break;
    case "pattern":
      into.element.pattern = pattern(value, refuse);
      if (note) into.notes.push(note);
      break;
    case "cache":
      into.isCached = true;
      break;
    case "item":
      into.notes.unshift(value.text);
      break;
    case "true":
    case "false":
      into.notes.push(`${name.text}: ${value.text}`);
      break;
    default:
      into.notes.push(`Language: ${name.text}`);
  }
}

function length(token: Token, refuse: Refuse): number {
  const value = Number(token.text);
  if (!Number.isSafeInteger(value) || value < 0) {
    refuse(token, `${quote(token.text)} cannot be a length.`, "A length is a whole number, 0 or more.");
  }
  return value;
}

function pattern(token: Token, refuse: Refuse): string {
  const rewritten = unicodePattern(token.text);
  const problem = patternProblem(rewritten);
  if (problem !== undefined) {
    const hint = "Patterns are JavaScript regular expressions with the `u` flag. Put `\\` before a literal sign.";
    refuse(token, `This pattern does not compile: ${problem}.`, hint);
    return rewritten;
  }
  const length = slowTextLength(rewritten);
  if (length !== undefined) {
    const message = `This pattern can stall the process: it has millions of ways to read a text of ${length} characters.`;
    const hint = "Leave one way to split a text between repeats: write `^\\w+(\\s\\w+)*$` in place of `^(\\w+\\s?)+$`.";
    refuse(token, message, hint, undefined, "unsafe-pattern");
  }
  return rewritten;
}

/** One label of a `class`, with the spaces around it. */
const LABEL = /(?:\\[,|]|[^,|])+/g;

interface Slip {
  readonly token: Token;
  readonly message: string;
  readonly hint: string;
  readonly isCertain: boolean;
}

/** Finds a comma that was probably meant as a part of a label: one among bars, or one in a number such as 1,000. */
function strayComma({ text, start }: Token): Slip | undefined {
  const hasBars = /(?<!\\)\|/.test(text);
  const index = text.search(hasBars ? /(?<!\\),/ : /(?<=\d),\d{3}(?!\d)/);
  if (index < 0 || !(hasBars || text.includes(" "))) return undefined;
  return {
    token: { text: ",", start: start + 1 + index, end: start + 2 + index },
    message: "This comma separates two labels.",
    hint: `If it is a part of one, write ${quote("\\,")}. If not, ${hasBars ? "use one kind of separator" : "put a space after it"}.`,
    isCertain: false,
  };
}

/**
 * Finds a sign that was probably meant to separate the labels of a `class`, but does not. It is certain when the sign is
 * another script's comma or bar, and nothing else separates them.
 */
export function separatorSlip(list: Token): Slip | undefined {
  const isOneLabel = (list.text.match(LABEL) ?? []).filter((label) => label.trim() !== "").length === 1;
  const foreign = list.text.search(FOREIGN_SEPARATORS);
  const index = foreign < 0 && isOneLabel ? list.text.search(/[;\uff1b\uff0f]|(?<= )\/(?= )/) : foreign;
  if (index < 0) return strayComma(list);
  const [text, start] = [list.text.charAt(index), list.start + 1 + index];
  return {
    token: { text, start, end: start + 1 },
    message: `${characterName(text)} does not separate labels, so the words on both sides of it are one label.`,
    hint: "Separate labels with the ASCII comma `,` or with `|`.",
    isCertain: isOneLabel && foreign >= 0,
  };
}

/** The schema of a `class`, and the sentences that explain its labels. */
export function classSchema(list: Token, { labelNotes = [] }: TypeNode, notes: string[], refuse: Refuse): Schema {
  const labels = new Set<string>();
  for (const { 0: written, index } of list.text.matchAll(LABEL)) {
    const label = written.trim().replace(/\\([,|])/g, "$1");
    const start = list.start + 1 + index + written.indexOf(written.trim());
    if (labels.has(label)) {
      refuse(
        { text: label, start, end: start + label.length },
        `The label ${quote(label)} is listed twice.`,
        "Keep one.",
      );
    } else if (label !== "") labels.add(label);
  }
  if (labels.size === 0) refuse(list, "This class has no labels.", 'List them: `class "low, high"`.');
  const explained = new Map<string, Token>();
  for (const { label, note } of labelNotes) {
    const earlier = explained.get(label.text);
    if (earlier) refuse(label, `The label ${quote(label.text)} is explained twice.`, "Keep one.", earlier);
    else if (labels.size > 0 && !labels.has(label.text)) {
      refuse(label, `This class has no label ${quote(label.text)}.`, () => suggest(label.text, labels, ""));
    }
    explained.set(label.text, label);
    notes.push(`${label.text}: ${note}`);
  }
  return { type: "string", enum: [...labels] };
}
