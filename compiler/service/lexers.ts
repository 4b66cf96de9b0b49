// Splits signatures, expressions and templates into words with roles. Unlike the compiler's parsers these never stop at a
// mistake, since colours and completion are wanted most while a text is half typed.

import { TYPE_START } from "../syntax/signature.js";
import type { Language } from "./slots.js";
import type { Span } from "./yaml-tree.js";

export type Role =
  | "field"
  | "type"
  | "modifier"
  | "format"
  | "name"
  | "member"
  | "method"
  | "keyword"
  | "operator"
  | "string"
  | "number";

export interface Word extends Span {
  readonly text: string;
  readonly role: Role;
  /** For a modifier, the type that it follows. */
  readonly owner?: string | undefined;
}

const QUOTED = /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?/.source;
const SIGNATURE_WORDS = new RegExp(
  `${QUOTED}|->|\\.\\.\\.|[-+]?\\d[\\w.]*|[\\p{L}_](?:[\\p{L}\\w+#]|-(?!>))*|\\S`,
  "gsu",
);
const EXPRESSION_WORDS = new RegExp(
  `${QUOTED}|\\d[\\w.]*|[\\p{ID_Start}_$][\\p{ID_Continue}$]*|\\?\\.|[-+*/%<>=!&|]+|\\?\\??|\\S`,
  "gsu",
);
const CLOSERS: { readonly [opener: string]: string } = { "(": ")", "[": "]", "{": "}" };

export function wordsOf(text: string, language: Language): Word[] {
  if (language === "template") return templateWords(text);
  return language === "expression" ? expressionWords(text, 0) : signatureWords(text, language);
}

/** What an open bracket of a signature holds. A `value` is a default, in which no word has a role. */
type Bracket = "fields" | "map" | "group" | "modifiers" | "value";

function signatureWords(text: string, language: Language): Word[] {
  const words: Word[] = [];
  const open: Bracket[] = [];
  /** Opens a bracket, and gives the role of the first word inside it. */
  const enter = (bracket: Bracket, first: Role): Role => {
    open.push(bracket);
    return first;
  };
  const body = text.replace(new RegExp(`^\\s*(?:${QUOTED})?\\s*`, "s"), "");
  const isType = language === "type" || (language === "declaration" && new RegExp(TYPE_START).test(body));
  let expected: Role | undefined = isType ? "type" : "field";
  let owner: string | undefined;
  for (const { 0: word, index: start } of text.matchAll(SIGNATURE_WORDS)) {
    const add = (role: Role): number => words.push({ text: word, start, end: start + word.length, role, owner });
    const inside = open.at(-1);
    if (/^["']/.test(word)) add("string");
    else if (/^[-+]?\d/.test(word)) add("number");
    else if (/^[\p{L}_]/u.test(word)) {
      add(expected ?? "string");
      if (expected === "type") owner = word;
      expected = expected === "modifier" && word === "format" ? "format" : undefined;
    } else {
      if (word !== ",") add("operator");
      if (/^[)}>\]]$/.test(word)) {
        open.pop();
        expected = undefined;
      } else if (word === "[" || (word === "{" && (inside === "modifiers" || inside === "value"))) open.push("value");
      else if (inside === "value") expected = undefined;
      else if (word === "(" && expected === "type") open.push("group");
      else if (word === "(") expected = enter("modifiers", "modifier");
      else if (word === "{") expected = enter("fields", "field");
      else if (word === "<") expected = enter("map", "type");
      else if (word === "->") {
        open.length = 0;
        expected = "field";
      } else if (word === ",") expected = inside === "modifiers" ? "modifier" : inside === "map" ? "type" : "field";
      else if (word === ":" || word === "|" || word === "...") expected = "type";
    }
  }
  return words;
}

function expressionWords(text: string, offset: number): Word[] {
  const matches = [...text.matchAll(EXPRESSION_WORDS)];
  return matches.map(({ 0: word, index }, position): Word => {
    const [before, after] = [matches[position - 1]?.[0], matches[position + 1]?.[0]];
    const start = offset + index;
    return { text: word, start, end: start + word.length, role: expressionRole(word, before, after) };
  });
}

function expressionRole(word: string, before: string | undefined, after: string | undefined): Role {
  if (/^["']/.test(word)) return "string";
  if (/^\d/.test(word)) return "number";
  if (!/^[\p{ID_Start}_$]/u.test(word)) return "operator";
  if (before === "." || before === "?.") return after === "(" ? "method" : "member";
  return /^(true|false|null)$/.test(word) ? "keyword" : "name";
}

/** A tag that is not closed ends with its line. */
const TAGS =
  /\\\{\{|(\{\{)(?!\{)(\s*(?:#if\b|else\s+if\b|else\b|\/if\b))?(?:((?:(?!\{\{).){0,4000}?)(\}\})(?!\})|((?:(?!\{\{)[^\n])*))/gs;

function templateWords(text: string): Word[] {
  return [...text.matchAll(TAGS)].flatMap(({ 1: opening, 2: head = "", 3: closed, 4: closing, 5: unclosed, index }) => {
    if (!opening) return [];
    const word = (part: string, start: number, role: Role): Word[] =>
      part ? [{ text: part, start, end: start + part.length, role }] : [];
    const [inner, start] = [closed ?? unclosed ?? "", index + 2 + head.length];
    return [
      ...word(opening, index, "keyword"),
      ...word(head.trim(), start - head.trim().length, "keyword"),
      ...expressionWords(inner, start),
      ...word(closing ?? "", start + inner.length, "keyword"),
    ];
  });
}

/** The start of an expression, with whatever it needs to be whole: closing quotes and brackets, and the rest of a `? :`. */
export function closedExpression(start: string): string {
  const needed: string[] = [];
  for (const { text, role } of expressionWords(start, 0)) {
    const closer = role === "operator" ? CLOSERS[text] : undefined;
    if (closer) needed.push(closer);
    else if (text === "?") needed.push(": null");
    else if (role === "string" && !/^(["']).*(?<!\\)\1$/s.test(text)) needed.push(text.charAt(0));
    else if (role === "operator" && needed.at(-1)?.startsWith(text)) needed.pop();
  }
  return start + needed.reverse().join("");
}

/** The start of a template, made whole. Undefined unless it ends inside a tag. */
export function closedTemplate(start: string): string | undefined {
  const opening = [...start.matchAll(/\\\{\{|\{\{(?!\{)/g)].findLast(([mark]) => mark === "{{");
  const inner = opening && start.slice(opening.index + 2);
  if (!opening || inner === undefined || inner.includes("}}")) return undefined;
  return `${start.slice(0, opening.index + 2)}${closedExpression(inner)} }}`;
}

/** The start of a line of YAML or of a prompt, with the tag, signature, quotes and brackets that it has begun made whole. */
export function closedLine(start: string): string {
  const [, lead = "", string = ""] = /^(.*?: +["']?)?(.*)$/.exec(start) ?? [];
  const arrow = /signature: +["']?$/.test(lead) && !string.includes("->") ? " -> result" : "";
  const whole = start.includes("{{")
    ? (closedTemplate(start) ?? start)
    : lead + (/^[[{]/.test(string) ? string : closedExpression(string)) + arrow;
  return whole + yamlClosers(whole);
}

/** The quotes and brackets that a line of YAML leaves open, in the order in which they close. */
export function yamlClosers(line: string): string {
  const needed: string[] = [];
  const signs = /(?=["'[{])(?<=^\s*|[-:] +|[,[{] *)(?:("(?:[^"\\]|\\.)*)("?)|('(?:[^']|'')*)('?)|[[{])|[\]}]/g;
  for (const { 0: sign, 1: double, 2: doubleEnd, 3: single, 4: singleEnd } of line.matchAll(signs)) {
    if (double ?? single) needed.push(doubleEnd || singleEnd ? "" : sign.charAt(0));
    else if (CLOSERS[sign]) needed.push(CLOSERS[sign]);
    else if (needed.includes(sign)) needed.length = needed.lastIndexOf(sign);
  }
  return needed.reverse().join("");
}
