import { plainName } from "../model/naming.js";

const LONGEST_QUOTE = 80;
const MOST_LISTED = 8;

/** A user's word inside a message. */
export function quote(text: string): string {
  const shown = text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text;
  return `\`${shown.replaceAll("\n", "\\n")}\``;
}

/** Quoted words as a list in a sentence. Those past `most` are only counted. */
export function listOf(words: readonly string[], conjunction: "and" | "or" = "and", most = MOST_LISTED): string {
  const shown = words.slice(0, most).map(quote);
  const last = words.length > most ? `${words.length - most} more` : shown.pop();
  return shown.length > 0 ? `${shown.join(", ")} ${conjunction} ${last}` : (last ?? "");
}

export function plural(count: number, noun: string): string {
  return `${digits(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The size of some text for a model, at four characters a token. */
export function charsAndTokens(chars: number): string {
  return `${plural(chars, "character")}, about ${plural(Math.ceil(chars / 4), "token")}`;
}

/** A whole number with its thousands marked, alike in every locale. */
export function digits(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

const MOST_OFFERED = 3;

/** The candidates that a word is most likely a slip for: several, if they are equally near. */
function allNearest(word: string, candidates: Iterable<string>): string[] {
  const typed = plainName(word);
  let best: string[] = [];
  let most = mostSlips(typed);
  for (const candidate of candidates) {
    const other = plainName(candidate);
    if (Math.abs(other.length - typed.length) > most || other.length > 200) continue;
    const distance = editDistance(typed, other, most + 1);
    if (distance < most) [best, most] = [[], distance];
    if (distance === most && best.length < MOST_OFFERED && !best.includes(candidate)) best.push(candidate);
  }
  return best;
}

function mostSlips(typed: string): number {
  return Math.min(4, Math.max(1, Math.floor(typed.length / 3)));
}

/** How many slips turn a word into a name, case and separators aside. Undefined when it is too far to be meant. */
export function spellingDistance(word: string, name: string): number | undefined {
  const typed = plainName(word);
  const distance = editDistance(typed, plainName(name), mostSlips(typed) + 1);
  return distance <= mostSlips(typed) ? distance : undefined;
}

/** The candidate that a word is most likely a slip for. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  return allNearest(word, candidates)[0];
}

/** "Did you mean", if any candidate is near the word. `spell` gives a candidate as it is to be written. */
export function didYouMean(
  word: string,
  candidates: Iterable<string>,
  spell: (candidate: string) => string = (candidate) => candidate,
): string | undefined {
  const best = allNearest(word, candidates);
  return best.length === 0 ? undefined : `Did you mean ${listOf(best.map(spell), "or")}?`;
}

/** "Did you mean", or else the choices, or else `none`. */
export function suggest(word: string, candidates: Iterable<string>, none: string): string {
  if (word.search(FOREIGN_SEPARATORS) >= 0) return lookalikeHint(word) ?? none;
  const all = [...candidates];
  return didYouMean(word, all) ?? (all.length > 0 ? `Choose from ${listOf(all)}.` : none);
}

/** Insertions, deletions, changes and swaps of neighbours, counted no further than `bound`. */
function editDistance(a: string, b: string, bound: number, i = 0, j = 0): number {
  const gap = Math.abs(a.length - i - (b.length - j));
  if (gap >= bound) return bound;
  while (i < a.length && a[i] === b[j]) {
    i++;
    j++;
  }
  if (i === a.length || j === b.length) return gap;
  const isSwap = a[i] === b[j + 1] && a[i + 1] === b[j];
  let rest = editDistance(a, b, bound - 1, i + 1, j + 1);
  rest = editDistance(a, b, rest, i + 1, j);
  rest = editDistance(a, b, rest, i, j + 1);
  return 1 + (isSwap ? editDistance(a, b, rest, i + 2, j + 2) : rest);
}

/** The commas and bars of other scripts, which separate nothing in YAML or in a signature. */
export const FOREIGN_SEPARATORS = /[\u060c\u2502\u3001\ufe10\ufe11\ufe50\ufe51\uff0c\uff5c\uff64]/g;

/** Odd spaces, typographic quotes, dashes and arrows, and the full-width form of each ASCII sign. */
const LOOKALIKES =
  /[\u00a0\u2000-\u200d\u202f\u2060\u3000\ufeff\u2018\u2019\u201c\u201d\u2013\u2014\u2192\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff5e]/;

/** A character and its code point, such as "`，` (U+FF0C)". */
export function characterName(character: string): string {
  const code = `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return /[\s\p{Cf}]/u.test(character) ? code : `${quote(character)} (${code})`;
}

/** Names a character that word processors and input methods put where YAML and signatures need plain ASCII. */
export function lookalikeHint(text: string): string | undefined {
  const found = (text.match(LOOKALIKES) ?? text.match(FOREIGN_SEPARATORS))?.[0];
  if (found === undefined) return undefined;
  return /[\s\p{Cf}]/u.test(found)
    ? `There is an invisible character here (${characterName(found)}). Retype the spaces.`
    : `${characterName(found)} only looks like the ASCII character that is needed. Retype it.`;
}
