import { Composer, type CST, type Document, Lexer, Parser } from "yaml";
import { MAX_NESTING } from "../limits.js";

// The core schema holds even under `%YAML 1.1`, so `no` stays text. The package's own check of keys is quadratic.
const OPTIONS = { schema: "core", merge: true, resolveKnownTags: false, stringKeys: true, uniqueKeys: false } as const;

export class TooDeep extends Error {
  readonly offset: number;

  constructor(offset: number) {
    super("The YAML is nested too deeply.");
    this.offset = offset;
  }
}

/** The documents of a text; always at least one. Throws `TooDeep` before it builds anything that deep. */
export function parseDocuments(text: string): Document.Parsed[] {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) tokens.push(token);
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_NESTING + 2) throw new TooDeep(parser.offset - 1);
    if (tokens.at(-1)?.type === "error") break;
  }
  tokens.push(...parser.end());
  return [...new Composer(OPTIONS).compose(tokens, true, text.length)];
}
