import {
  type Document,
  type ErrorCode,
  isMap,
  isPair,
  isScalar,
  type Scalar,
  visit,
  type YAMLError,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import type { Fix } from "../diagnostics/fixes.js";
import type { Reporter } from "../diagnostics/reporter.js";
import type { Locatable, Source } from "../diagnostics/source.js";
import { lookalikeHint, quote } from "../diagnostics/wording.js";
import { CONFIG_FILE } from "../model/paths.js";
import { FLOW_HINT, misplacedHint } from "./key-hints.js";
import { quotingFixes, quotingHint } from "./quoting.js";
import { placeholderHint } from "./value-hints.js";

const PROSE_KEYS = new Set([
  "description",
  "systemPrompt",
  "title",
  "selectionCriteria",
  "say",
  "ask",
  "fail",
  "$text",
]);

const INDENTATION_HINT = "Keys of one map, and dashes of one list, start in the same column.";

const EXPLANATIONS: { readonly [Code in ErrorCode]?: readonly [message: string, hint: string] } = {
  TAB_AS_INDENT: ["This line is indented with a tab.", "YAML indents with spaces only."],
  BAD_INDENT: ["This is not indented as its neighbours are, or a bracket is left open.", INDENTATION_HINT],
  BLOCK_AS_IMPLICIT_KEY: ["A key follows a value that has already begun.", INDENTATION_HINT],
  MULTILINE_IMPLICIT_KEY: ["This is not a `key: value` line.", "Put a colon and a space after the key."],
  NON_STRING_KEY: ["A key must be plain text.", "If this is text that starts with `{` or `[`, put it in quotes."],
  BAD_SCALAR_START: ["YAML text cannot start with this character.", "Put the text in quotes."],
  TAG_RESOLVE_FAILED: ["YAML reads this as a tag.", "If this is text that starts with `!`, put it in quotes."],
  BAD_DQ_ESCAPE: [
    "Double quotes give this backslash a meaning.",
    "Use single quotes, where a backslash is plain text.",
  ],
};

/** One long line can hold any number of errors. */
const MOST_ERRORS_READ = 1000;
const LONGEST_LINE_READ = 1000;

interface Trap {
  readonly at: Locatable;
  readonly line: number;
  readonly message: string;
  readonly hint: string;
  readonly fixes: readonly Fix[];
}

/** Reports the first YAML error, since later ones mostly follow from it. Missing quotes are reported on every line. */
export function reportYamlErrors(source: Source, document: Document, errors: YAMLError[], reporter: Reporter): void {
  const [first, ...rest] = errors.sort((a, b) => a.pos[0] - b.pos[0]);
  if (!first || reportFence(source, reporter)) return;
  const split = splitCall(source, document, first);
  if (!split && reportOpenBracket(source, document, first, reporter)) return;
  const trap = split ?? quotingTrap(source, document, first);
  if (!trap) {
    reportOtherError(source, document, first, reporter);
    return;
  }
  let lastLine = 0;
  // After a stray quote, the rest of the file is misread.
  const later = split ? [] : rest.slice(0, MOST_ERRORS_READ);
  for (const found of [trap, ...later.map((error) => quotingTrap(source, document, error))]) {
    if (!found || found.line === lastLine) continue;
    lastLine = found.line;
    reporter.report("yaml-syntax", found.at, found.message, { hint: found.hint, fixes: found.fixes });
  }
}

/** Reports a Markdown code fence around the file, or one that is outside the text it belongs to. Returns whether it did. */
function reportFence(source: Source, reporter: Reporter): boolean {
  const { text } = source;
  const firstKey = text.search(/^ *(?:[\w$-]+:[ \t]+\S|[a-z][\w-]*:$|\{)/m);
  const first = /^[ \t]*(?:`{3,}|~{3,}).*/m.exec(text);
  const isWrapped = first !== null && (firstKey < 0 || first.index < firstKey);
  // After the first key, an indented fence is most likely part of a prompt.
  const fence = isWrapped ? first : /^(?:`{3,}|~{3,}).*/m.exec(text);
  if (!fence) return false;
  const at = source.span(fence.index, fence.index + fence[0].length);
  reporter.report("yaml-syntax", at, "This line is a Markdown code fence, which is not YAML.", {
    hint: isWrapped
      ? "Keep only what is between the fences: remove their lines, and any text outside them."
      : "Remove it. If it is part of a prompt, indent it as far as the prompt's other lines.",
  });
  return true;
}

function offsetOf(source: Source, error: YAMLError): number {
  return Math.min(error.pos[0], Math.max(0, source.text.trimEnd().length - 1));
}

function quotingTrap(source: Source, document: Document, error: YAMLError): Trap | undefined {
  const offset = offsetOf(source, error);
  const at = source.span(offset, error.pos[1]);
  const { line, column, excerpt } = at.locate();
  const text = excerpt?.text ?? "";
  // Braces that start a line are the value of the key that ends the line above.
  const above = /^ +\{\{/.test(text) && line > 1 ? source.span(offset - column).locate().excerpt?.text : undefined;
  const entry = above?.endsWith(":") ? above + text : text;
  const [, key = "", value = ""] = /^[ -]*(\w[\w-]*): +(\S.*)$/.exec(entry) ?? [];
  const cause = key && !value.startsWith("!") && unquotedCause(value, error.code);
  const found = cause ? { key, value, cause } : source.path !== CONFIG_FILE && unquotedExpression(text, column - 1);
  if (!found) return undefined;
  const { message, hint } = needsQuotes(found);
  const isTemplate = found.value.includes("{{") && source.path !== CONFIG_FILE;
  const otherHint = isTemplate && placeholderHint(found.key, found.value, document, offset);
  return { at, line, message, hint: otherHint || hint, fixes: otherHint ? [] : fixesFor(source, at, found.value) };
}

/** Quotes a value of the line at `at`: the last copy of it that starts at or before that place. */
function fixesFor(source: Source, at: Locatable, value: string): Fix[] {
  const { line, column, excerpt } = at.locate();
  const index = excerpt?.text.lastIndexOf(value, column - 1) ?? -1;
  return index < 0 ? [] : quotingFixes(source, source.offsetAt(line, index + 1), value.length);
}

/** Reports a bracket that is never closed. The `yaml` package reports the next key, which is sound. Returns whether it did. */
function reportOpenBracket(source: Source, document: Document, error: YAMLError, reporter: Reporter): boolean {
  if (!/^Flow (map|sequence).* end with/.test(error.message)) return false;
  let start: number | undefined;
  visit(document, {
    Collection(_key, { flow, range }) {
      if (flow && range && range[0] < error.pos[0]) start = range[0];
      return flow ? visit.SKIP : undefined;
    },
  });
  // Where the bracket is closed further down, the mistake is the indentation.
  const rest = source.text.slice(start);
  const count = (pattern: RegExp): number => rest.match(pattern)?.length ?? 0;
  if (start === undefined || count(/[[{]/g) <= count(/[\]}]/g)) return false;
  const isTemplate = rest.startsWith("{{");
  const bracket = rest.slice(0, isTemplate ? 2 : 1);
  const closer = isTemplate ? "}}" : bracket === "{" ? "}" : "]";
  reporter.report(
    "yaml-syntax",
    source.span(start, start + bracket.length),
    `This ${quote(bracket)} is never closed.`,
    {
      hint: `Close it with ${quote(closer)}${isTemplate ? ", and put the whole value in single quotes" : ". If it is text, put it in quotes"}.`,
    },
  );
  return true;
}

/** In `{ a: words.join(", ") }` the comma ends the value, and the next quote opens a text that runs on to the error. */
function splitCall(source: Source, document: Document, error: YAMLError): Trap | undefined {
  const offset = lastQuoteBefore(document, error);
  if (offset === undefined || source.path === CONFIG_FILE) return undefined;
  const at = source.span(offset);
  const { line, column, excerpt } = at.locate();
  const found = unquotedExpression(excerpt?.text ?? "", column - 1);
  return found?.cause === COMMA_CAUSE
    ? { at, line, ...needsQuotes(found), fixes: fixesFor(source, at, found.value) }
    : undefined;
}

interface Unquoted {
  readonly key: string;
  readonly value: string;
  readonly cause: string;
}

function needsQuotes({ key, value, cause }: Unquoted): { message: string; hint: string } {
  return { message: `This ${quote(key)} needs quotes: ${cause}.`, hint: quotingHint(key, value) };
}

const TAG_CAUSE = "YAML reads a leading `!` as a tag";
const COMMA_CAUSE = "inside `{ }` and `[ ]`, YAML ends a value at a comma";

/** The expression or template that an error at `offset` of a line is in, be it the line's value or one inside `{ }`. */
function unquotedExpression(line: string, offset: number): Unquoted | undefined {
  if (line.length > LONGEST_LINE_READ) return undefined;
  for (const { 0: head, 1: opening, 2: key = "", index } of line.matchAll(/(?:^[ -]*|([{[,]) *)([\w$-]+): +/g)) {
    const start = index + head.length;
    const value = opening ? valueInBraces(line.slice(start)) : line.slice(start).replace(/ +#.*/, "");
    if (offset < start || offset > start + value.length + 1) continue;
    const cause = expressionCause(value, opening !== undefined);
    if (cause) return { key, value, cause };
  }
  return undefined;
}

function expressionCause(value: string, isInBraces: boolean): string | undefined {
  if (value.startsWith("!")) return TAG_CAUSE;
  if (/^\[.*\]\.\w+\(/.test(value)) return "YAML reads a leading `[` as a list";
  if (!isInBraces) return undefined;
  if (/^(\{\{|["'])/.test(value)) return unquotedCause(value, "UNEXPECTED_TOKEN");
  if (/^[{[]/.test(value)) return undefined;
  if (/\{\{|\[[^\]]|(\?\?|[?:(]) *[[{]/.test(value)) return "inside `{ }` and `[ ]`, YAML ends a value at a bracket";
  if (/\(.*,/.test(value)) return COMMA_CAUSE;
  return value.includes("?") ? unquotedCause(value, "BLOCK_AS_IMPLICIT_KEY") : undefined;
}

/** The value that a text starts with, as its writer meant it: up to the next key, or the bracket that closes around it. */
function valueInBraces(text: string): string {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"[^"]*"|(?<!\w)'[^']*'|[{[()\]}]|,(?= *(?:[\w$-]+: |\{ |$))/g)) {
    if ("{[(".includes(token)) depth++;
    else if (token === "," ? depth === 0 : ")]}".includes(token) && --depth < 0) return text.slice(0, index).trimEnd();
  }
  return text;
}

/**
 * Reports the expressions and templates of a map or a list that YAML has read without an error, but as something else:
 * `! done` is `done` with an empty tag, and `{ say: Hello, you }` has a key `you`. Returns whether there were any.
 */
export function reportMisreadValues(source: Source, collection: YAMLMap | YAMLSeq, reporter: Reporter): boolean {
  let isFound = false;
  for (const [index, item] of collection.items.entries()) {
    // An entry of a list may be one pair without braces.
    const pair = isMap(item) && source.text[item.range?.[0] ?? 0] !== "{" ? item.items[0] : item;
    if (isPair(item) && isScalar(item.key) && item.key.type === "PLAIN" && / \? /.test(item.key.source ?? "")) {
      const message = "This expression needs quotes: YAML reads a colon before a space as a new key.";
      reporter.report("yaml-syntax", source.span(item.key.range?.[0] ?? 0, item.key.range?.[1]), message, {
        hint: "Put the whole expression in single quotes, as in `'ok ? a : b'`.",
      });
      return true;
    }
    const value = isPair(pair) ? pair.value : pair;
    if (!isScalar(value) || value.type !== "PLAIN" || !value.range) continue;
    const next = collection.flow ? collection.items[index + 1] : undefined;
    const isCut = isPair(next) ? next.value === null : isPair(pair) ? isScalar(next) : next && hasOpenBracket(value);
    const isTagged = value.tag === "!" && pair === item;
    if (!isTagged && !(isCut && typeof value.value === "string")) continue;
    const start = isTagged ? source.text.lastIndexOf("!", value.range[0] - 1) : value.range[0];
    const [rest = ""] = source.text.slice(start, start + LONGEST_LINE_READ).split("\n");
    const text = isTagged ? source.text.slice(start, value.range[1]) : valueInBraces(rest);
    const cause = isTagged ? TAG_CAUSE : COMMA_CAUSE;
    const { message, hint } =
      isPair(pair) && isScalar(pair.key)
        ? needsQuotes({ key: String(pair.key.source), value: text, cause })
        : { message: `This item needs quotes: ${cause}.`, hint: "Put the whole item in single quotes." };
    const offset = isTagged ? start : source.text.indexOf(",", value.range[1]);
    const key = isPair(next) && isScalar(next.key) && !isTagged ? String(next.key.source) : "";
    const mayBeKey = /^[a-z]\w*$/.test(key) && !/\s/.test(String(value.value));
    const asKey = mayBeKey ? `\nIf ${quote(key)} is a key, give it a value, as in ${quote(`${key}: ${key}`)}.` : "";
    const fixes = quotingFixes(source, start, text.length, !mayBeKey);
    reporter.report("yaml-syntax", source.span(offset), message, { hint: hint + asKey, fixes });
    isFound = true;
    // The further pieces of a cut value would be reported again.
    if (!isTagged) break;
  }
  return isFound;
}

function hasOpenBracket({ source = "" }: Scalar): boolean {
  return source.split("(").length > source.split(")").length;
}

function reportOtherError(source: Source, document: Document, error: YAMLError, reporter: Reporter): void {
  const report = (at: Locatable, message: string, hint: string): void =>
    reporter.report("yaml-syntax", at, message, { hint });
  const offset = offsetOf(source, error);
  const at = source.span(offset, error.pos[1]);
  const line = at.locate().excerpt?.text ?? "";
  const openQuote = openQuoteAt(document, error);
  const tooDeep = error.code === "BLOCK_AS_IMPLICIT_KEY" ? nextKey(source, offset) : undefined;
  const [, margin, key = ""] = /^((?:[ \t]*(?:#.*)?\n){0,200} +)([\w$-]+):/.exec(source.text) ?? [];
  const isAfterRoot = margin !== undefined && /^\w/.test(line) && document.contents?.range?.[0] === margin.length;
  const indented = isAfterRoot && source.span(margin.length, margin.length + key.length);
  if (openQuote !== undefined) {
    report(
      source.span(openQuote),
      "This quote is never closed.",
      "Close it. If the text goes on, indent its next line.",
    );
  } else if (tooDeep?.dash) {
    report(
      tooDeep.dash,
      "This dash starts a list's item, but stands among keys.",
      "Remove it, or indent it under a list's key.",
    );
  } else if (indented) {
    report(indented, "The first key is indented further than those after it.", INDENTATION_HINT);
  } else if (tooDeep) {
    report(
      tooDeep.at,
      `${quote(tooDeep.key)} is indented under a key that has a value already.`,
      misplacedHint(tooDeep.key, source) ?? INDENTATION_HINT,
    );
  } else {
    const [message, hint] = EXPLANATIONS[error.code] ?? [
      `This is not valid YAML: ${error.message.split(/: |\n/)[0]}.`,
      INDENTATION_HINT,
    ];
    const isUnquotedInFlow = /^[^{[]*[{[].*(?:[ [,]\$\{|\w\[\])/.test(line);
    report(at, message, lookalikeHint(line) ?? (isUnquotedInFlow ? FLOW_HINT : hint));
  }
}

/** The offset of a quote that is never closed. The `yaml` package reports where the text ends, often many lines later. */
function openQuoteAt(document: Document, error: YAMLError): number | undefined {
  const isOpen = error.code === "MISSING_CHAR" && error.message.includes("quote");
  return isOpen ? lastQuoteBefore(document, error) : undefined;
}

function lastQuoteBefore(document: Document, error: YAMLError): number | undefined {
  let start: number | undefined;
  visit(document, {
    Scalar(_key, { type, range }) {
      if (type?.startsWith("QUOTE") && range && range[0] < error.pos[0]) start = range[0];
    },
  });
  return start;
}

/** The key that starts the line after an offset, and any dash that stands alone between the two. */
function nextKey(source: Source, offset: number): { key: string; at: Locatable; dash?: Locatable } | undefined {
  const pattern = /(.*\n[\s-]*)(\w[\w-]*):/y;
  pattern.lastIndex = offset;
  const [, before = "", key] = pattern.exec(source.text) ?? [];
  if (key === undefined) return undefined;
  const from = Math.max(0, source.text.lastIndexOf("\n", offset));
  const dash = source.text.slice(from, offset + before.length).search(/(?<=\n *)- *\n/);
  const at = source.span(offset + before.length, pattern.lastIndex - 1);
  return dash < 0 ? { key, at } : { key, at, dash: source.span(from + dash) };
}

function unquotedCause(value: string, code: ErrorCode): string | undefined {
  if (value.startsWith("{{")) return "YAML reads a leading `{{` as a map";
  if (/^[@`%]/.test(value)) return `YAML reserves a leading ${value[0]}`;
  if (/^("[^"]*"|'[^']*')\s*[^\s#]/.test(value) && code === "UNEXPECTED_TOKEN") {
    return "YAML ends the value at its closing quote";
  }
  if (
    /^[^"'{[|>].*:(\s|$)/.test(value) &&
    (code === "BLOCK_AS_IMPLICIT_KEY" || (code === "BLOCK_IN_FLOW" && /^[^:]* \? /.test(value)))
  ) {
    return "YAML reads a colon before a space as a new key";
  }
  return undefined;
}

/** What YAML dropped as a comment from the line of an unquoted value. */
export function commentAfter(source: Source, scalar: Scalar): string | undefined {
  if (scalar.type !== "PLAIN" || !scalar.range) return undefined;
  const comment = /[ \t]+#.*/y;
  comment.lastIndex = scalar.range[1];
  return comment.exec(source.text)?.[0];
}

/** Warns of prose that YAML cuts at a `#`, as in `description: Handles ticket #12`. */
export function reportCutText(source: Source, key: string, scalar: Scalar, reporter: Reporter): void {
  const comment = scalar.comment !== undefined && PROSE_KEYS.has(key) ? commentAfter(source, scalar) : undefined;
  if (comment === undefined || !/^ #[^\s#]/.test(comment)) return;
  const start = (scalar.range?.[1] ?? 0) + 1;
  const message = `YAML drops the rest of this ${quote(key)} as a comment.`;
  reporter.report("suspicious-text", source.span(start, start + comment.length), message, {
    hint: `${quotingHint(key, scalar.source + comment)}\nIf it is a comment, put a space after the \`#\`.`,
    fixes: quotingFixes(source, scalar.range?.[0] ?? 0, undefined, false),
  });
}
