// Fixes as data: those that a "did you mean" brings, and applying any of them to a file's text.
import { append } from "../model/groups.js";
import { plainName } from "../model/naming.js";
import { sourceKind } from "../model/paths.js";
import type { Code } from "./codes.js";
import type { Location, Range } from "./source.js";
import { quote, spellingDistance } from "./wording.js";

/** Puts `text` in place of a range. Its lines end with line feeds, whatever the file's own do. */
export interface TextEdit extends Range {
  readonly text: string;
}

/** A change that puts a mistake right. Its edits do not overlap, and one may create a file. */
export interface Fix {
  readonly title: string;
  /** Whether it is the only sensible reading, so that `agentc check --fix` applies it unasked. */
  readonly isCertain: boolean;
  readonly edits: readonly TextEdit[];
}

/** Names that need no quotes or escapes, wherever the misspelt one stood. */
const PLAIN_NAME = /^[\p{L}\p{N}_$.][\p{L}\p{N}_$./ -]*$/u;
const MOST_PARTS = 12;

/** Where the name that was written may be right, and what it names is yet to be made. */
const MAY_BE_UNWRITTEN: readonly Code[] = ["missing-file", "missing-export", "unused-value"];

/** A fix for each name that a hint's "Did you mean" offers. They come from the hint, so that no check can forget one. */
export function spellingFixes(code: Code, at: Location, hint: string): Fix[] {
  const [question, offered = ""] = /Did you mean ((?:`[^`]+`(?:, | or )?)+)\?/.exec(hint) ?? [];
  if (!question || !at.excerpt || at.endLine !== at.line) return [];
  const marked = at.excerpt.text.slice(at.column - 1, at.endColumn - 1);
  const names = Array.from(offered.matchAll(/`([^`]+)`/g), ([, name = ""]) => name);
  const hasAlternative = names.length > 1 || / If /.test(hint);
  return names.flatMap((meant): Fix[] => {
    const { start, written } = misspeltPart(marked, meant);
    if (written === "" || written === meant || meant.includes("…")) return [];
    const column = at.column + start;
    const edit = { file: at.file, line: at.line, column, endLine: at.line, endColumn: column + written.length };
    // A module's line is checked for each agent that uses it, and may be right for the others.
    const isShared = code === "unknown-variable" && sourceKind(at.file) === "module";
    const isCertain = !hasAlternative && !isShared && PLAIN_NAME.test(meant) && isSlip(code, written, meant);
    return [{ title: `Change to ${quote(meant)}`, isCertain, edits: [{ ...edit, text: meant }] }];
  });
}

/** What a name should replace in a marked text: all within its quotes, or a part such as `crn` in `crn.lookUp`. */
function misspeltPart(marked: string, meant: string): { start: number; written: string } {
  const [first, last] = [marked.search(/[^"'\\]|$/), marked.replace(/["'\\]+$/, "").length];
  const cuts = Array.from(marked.matchAll(/[.#]/g), ({ index }) => index).slice(0, MOST_PARTS);
  let best = { start: first, written: marked.slice(first, last) };
  let least = spellingDistance(best.written, meant) ?? Number.POSITIVE_INFINITY;
  for (const start of [first, ...cuts.map((cut) => cut + 1)]) {
    for (const end of [last, ...cuts.toReversed()].filter((offset) => offset > start)) {
      const written = marked.slice(start, end);
      const distance = written.endsWith(meant) ? undefined : spellingDistance(written, meant);
      if (distance !== undefined && distance < least) [best, least] = [{ start, written }, distance];
    }
  }
  return best;
}

/** Whether one word can only be a slip for another. `payeeId` is not one for `payerId`, nor `step2` for `step1`. */
function isSlip(code: Code, written: string, meant: string): boolean {
  const [typed, name] = [plainName(written), plainName(meant)];
  if (typed === name) return code !== "unused-value";
  if (MAY_BE_UNWRITTEN.includes(code) || typed.replace(/\D/g, "") !== name.replace(/\D/g, "")) return false;
  if (code === "unknown-type" && /^(int|str|bool|num)$/.test(written)) return true;
  const hasSameStart = typed[0] === name[0] || (typed[0] === name[1] && typed[1] === name[0]);
  // A letter left out, added or swapped seldom makes another word. A changed one often does, unless it is a vowel.
  const lettersOf = (word: string): string => [...word.replace(/[aeiouy]/g, "a")].sort().join("");
  const changesLetter = typed.length === name.length && lettersOf(typed) !== lettersOf(name);
  return hasSameStart && name.length >= 4 && !changesLetter && spellingDistance(written, meant) === 1;
}

/** The fixes that can be applied together, by dropping each that touches an earlier one. */
export function compatibleFixes(fixes: readonly Fix[]): Fix[] {
  const taken = new Map<string, Range[]>();
  const linesOf = ({ file, line, endLine }: Range): string[] =>
    Array.from({ length: endLine - line + 1 }, (_, index) => `${line + index} ${file}`);
  const isBefore = (a: Range, b: Range): boolean => (a.endLine - b.line || a.endColumn - b.column) < 0;
  const isFree = (edit: Range): boolean =>
    linesOf(edit).every((key) => (taken.get(key) ?? []).every((old) => isBefore(old, edit) || isBefore(edit, old)));
  return fixes.filter(({ edits }) => {
    if (!edits.every(isFree)) return false;
    for (const edit of edits) for (const key of linesOf(edit)) append(taken, key, edit);
    return true;
  });
}

/** One file's text with edits that do not overlap. Every other character stays, line ends and a byte-order mark too. */
export function applyEdits(text: string, edits: readonly TextEdit[]): string {
  const breaks = [...text.matchAll(/\r\n?|\n/g)];
  const starts = [text.startsWith("\ufeff") ? 1 : 0, ...breaks.map(({ 0: mark, index }) => index + mark.length)];
  const offsetOf = (line: number, column: number): number => (starts[line - 1] ?? text.length) + column - 1;
  let [result, done] = ["", 0];
  for (const edit of edits.toSorted((a, b) => a.line - b.line || a.column - b.column)) {
    const lineEnd = (breaks[edit.line - 1] ?? breaks.at(-1))?.[0] ?? "\n";
    result += text.slice(done, offsetOf(edit.line, edit.column)) + edit.text.replaceAll("\n", lineEnd);
    done = offsetOf(edit.endLine, edit.endColumn);
  }
  return result + text.slice(done);
}
