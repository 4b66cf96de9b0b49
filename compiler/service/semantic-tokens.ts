// The colours of the words inside signatures, expressions and templates.

import type { Range } from "../diagnostics/source.js";
import { type Role, type Word, wordsOf } from "./lexers.js";
import type { ProjectIndex } from "./project-index.js";
import { TYPE_WORDS } from "./vocabulary.js";
import { spanOf, spanWithin, textOf, touches } from "./yaml-tree.js";

export const TOKEN_TYPES = [
  "property",
  "type",
  "modifier",
  "enumMember",
  "variable",
  "parameter",
  "method",
  "keyword",
  "operator",
  "string",
  "number",
] as const;

export interface Token {
  /** Never more than one line. */
  readonly range: Range;
  readonly type: (typeof TOKEN_TYPES)[number];
  readonly isBuiltIn: boolean;
}

const TYPES: { readonly [Key in Role]: Token["type"] } = {
  field: "property",
  member: "property",
  format: "enumMember",
  name: "variable",
  type: "type",
  modifier: "modifier",
  method: "method",
  keyword: "keyword",
  operator: "operator",
  string: "string",
  number: "number",
};

/** The words of a file's signatures, expressions and templates, at their offsets in the file. `near` keeps to one string. */
export function wordsIn(index: ProjectIndex, path: string, near?: number): Word[] {
  const text = index.source(path)?.text ?? "";
  if (index.isPrompt(path)) return wordsOf(text, "template");
  const words = [...(index.yaml(path)?.slots ?? [])].flatMap(([item, { language }]) => {
    const value = near === undefined || touches(spanOf(item.node), near) ? textOf(item) : undefined;
    return (language && value ? wordsOf(value, language) : []).flatMap((word) => {
      const span = spanWithin(text, item.node, word.start, word.end);
      return span ? [{ ...word, ...span }] : [];
    });
  });
  // An anchored string is met once for each alias.
  let end = 0;
  return words
    .sort((a, b) => a.start - b.start)
    .filter((word) => {
      if (word.start < end) return false;
      end = word.end;
      return true;
    });
}

export function semanticTokens(index: ProjectIndex, path: string): Token[] {
  const source = index.source(path);
  if (!source) return [];
  const fields = index.occurrences(path).filter(({ declarations }) => declarations[0]?.kind === "field");
  const inputs = new Set(fields.map(({ start }) => start));
  return wordsIn(index, path).flatMap(({ text, role, start, end }) => {
    const type = role === "name" && inputs.has(start) ? "parameter" : TYPES[role];
    const isBuiltIn = role === "method" || (role === "type" && TYPE_WORDS.includes(text));
    return Array.from(source.text.slice(start, end).matchAll(/\S(?:[^\n]*\S)?/g), ({ 0: line, index: at }) => ({
      range: source.range(start + at, start + at + line.length),
      type,
      isBuiltIn,
    }));
  });
}
