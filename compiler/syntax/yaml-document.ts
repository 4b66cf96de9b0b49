import { Composer, type CST, type Document, Lexer, Parser } from "yaml";
import { digits } from "../diagnostics/wording.js";
import { MAX_NESTING, MAX_TOKENS } from "../model/limits.js";

// The core schema holds even under `%YAML 1.1`, so `no` stays text. The package's own check of keys is quadratic.
const OPTIONS = { schema: "core", merge: true, resolveKnownTags: false, stringKeys: true, uniqueKeys: false } as const;

export const TOO_DEEP = `This is nested more than ${MAX_NESTING} levels deep.`;
const TOO_LONG = `This file has more than ${digits(MAX_TOKENS)} words, signs and spaces.`;

export class PastLimit extends Error {
  readonly offset: number;
  readonly hint: string;

  constructor(offset: number, message: string, hint: string) {
    super(message);
    this.hint = hint;
    this.offset = offset;
  }
}

/** The documents of a text; always at least one. Throws `PastLimit` before it builds anything too deep or too large. */
export function parseDocuments(text: string): Document.Parsed[] {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) tokens.push(token);
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_NESTING + 2) throw new PastLimit(parser.offset - 1, TOO_DEEP, "Flatten it.");
    if (++count > MAX_TOKENS) throw new PastLimit(parser.offset - 1, TOO_LONG, "Split it.");
    if (tokens.at(-1)?.type === "error") break;
  }
  tokens.push(...parser.end());
  return [...new Composer(OPTIONS).compose(tokens, true, text.length)];
}
