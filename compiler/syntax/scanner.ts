// The tokens of a signature.
import { lookalikeHint, quote } from "../diagnostics/wording.js";

/** A piece of a signature, with its offsets in the signature's text. */
export interface Token {
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

export class SignatureError extends Error {
  readonly token: Token;
  readonly hint: string;
  readonly code: "invalid-signature" | "limit-exceeded";

  constructor(token: Token, message: string, hint: string, code: SignatureError["code"] = "invalid-signature") {
    super(message);
    this.token = token;
    this.hint = hint;
    this.code = code;
  }
}

const SPACE = /\s*/y;
const NEXT_TOKEN = /->|[\p{L}\p{N}_]+|./suy;

/** Reads tokens on demand, since what counts as a word depends on where it stands. Whitespace is skipped. */
export class Scanner {
  readonly #text: string;
  #offset = 0;
  /** The fields and members of unions that have been read. */
  parts = 0;

  constructor(text: string) {
    this.#text = text;
    this.#moveTo(0);
  }

  /** Where the next token starts. */
  get offset(): number {
    return this.#offset;
  }

  get isDone(): boolean {
    return this.#offset >= this.#text.length;
  }

  /** Whether this comes next. It is not consumed. A pattern must be sticky. */
  sees(next: string | RegExp): boolean {
    if (typeof next === "string") return this.#text.startsWith(next, this.#offset);
    next.lastIndex = this.#offset;
    return next.test(this.#text);
  }

  /** The text from an offset to the end of the last token, as one token. */
  since(start: number): Token {
    const text = this.#text.slice(start, this.#offset).trimEnd();
    return { text, start, end: start + text.length };
  }

  take(symbol: string): Token | undefined {
    return this.sees(symbol) ? this.#token(symbol, this.#offset + symbol.length) : undefined;
  }

  /** Consumes what a sticky pattern matches next, if anything. */
  match(pattern: RegExp): Token | undefined {
    pattern.lastIndex = this.#offset;
    if (!pattern.test(this.#text)) return undefined;
    return this.#token(this.#text.slice(this.#offset, pattern.lastIndex), pattern.lastIndex);
  }

  /** Consumes a quoted text, if one is next. A backslash escapes a quote or a backslash, and is otherwise kept. */
  quoted(): Token | undefined {
    const start = this.#offset;
    const mark = this.#text[start];
    if (mark !== '"' && mark !== "'") return undefined;
    for (let index = start + 1; index < this.#text.length; index++) {
      if (this.#text[index] === "\\") index++;
      else if (this.#text[index] === mark) {
        return this.#token(this.#text.slice(start + 1, index).replace(/\\(["'\\])/g, "$1"), index + 1);
      }
    }
    const token = { text: mark, start, end: this.#text.length };
    throw new SignatureError(token, "This quote is never closed.", `End the text with ${mark}.`);
  }

  fail(expected: string, hint: string): never {
    const start = this.#offset;
    const token = this.match(NEXT_TOKEN) ?? { text: "", start, end: start };
    const found = token.text === "" ? "the text ends" : `found ${quote(token.text)}`;
    throw new SignatureError(token, `Expected ${expected}, but ${found}.`, lookalikeHint(token.text) ?? hint);
  }

  /**
   * Moves past the broken field at `start`: to the next that clearly is one, or to `closer`, or else to the end. False
   * when `closer` never comes, and so nothing more can be understood.
   */
  skipField(start: number, closer: string | undefined): boolean {
    const signs = /"(?:[^"\\]|\\.)*"|->|,(?=\s*\w+[?!]*:)|["'([{)\]}]/gs;
    signs.lastIndex = start;
    let depth = 0;
    let isClear = true;
    for (let match = signs.exec(this.#text); match; match = signs.exec(this.#text)) {
      const [sign] = match;
      if (sign === closer || (sign === "," && depth === 0 && isClear)) {
        this.#moveTo(sign === "," ? signs.lastIndex : match.index);
        return true;
      }
      if ("([{".includes(sign)) depth++;
      else if (")]}".includes(sign)) depth--;
      // After a lone quote, or an arrow among the outputs, a comma may be anything.
      else if (sign === "'" || sign === '"' || sign === "->") isClear = false;
    }
    this.#moveTo(this.#text.length);
    return closer === undefined;
  }

  #token(text: string, end: number): Token {
    const start = this.#offset;
    this.#moveTo(end);
    return { text, start, end };
  }

  #moveTo(offset: number): void {
    this.#offset = offset;
    // Most tokens are followed by a visible ASCII character, which is quicker to see than to match.
    const next = offset < this.#text.length ? this.#text.charCodeAt(offset) : 0;
    if (next > 0x20 && next < 0x7f) return;
    SPACE.lastIndex = offset;
    SPACE.test(this.#text);
    this.#offset = SPACE.lastIndex;
  }
}
