// The parser of templates: text with `{{expression}}`, `{{#if}}…{{else}}…{{/if}}` and the escape `\{{`.

import { digits, quote } from "../diagnostics/wording.js";
import { MAX_EXPRESSION_CHARS, MAX_EXPRESSION_DEPTH } from "../model/limits.js";
import { type Node, parseExpression, type SourceText, SyntaxProblem } from "./expression.js";

/** Offsets in the template's text. */
export interface Offsets {
  readonly start: number;
  readonly end: number;
}

/** A part of a template, whose expressions are `Insert`s. The range of an `if` is that of its opening tag. */
export type Piece<Insert> = Offsets &
  (
    | { readonly kind: "text"; readonly text: string }
    | { readonly kind: "insert"; readonly value: Insert }
    | {
        readonly kind: "if";
        readonly condition: Insert;
        readonly whenTrue: readonly Piece<Insert>[];
        readonly whenFalse: readonly Piece<Insert>[];
      }
  );

/** An `{{#if}}` that is still open. */
interface OpenIf extends Offsets {
  readonly outer: Piece<Node>[];
  readonly whenFalse: Piece<Node>[];
  /** Whether `{{else if}}` opened it, so that it ends with the block around it. */
  readonly isChained: boolean;
}

const ESCAPE_HINT = "For literal braces, write `\\{{`.";
const MOST_PROBLEMS = 200;

/** The pieces of a template. An expression that does not parse is a `broken` node, and one of the problems. */
export function parseTemplate(source: SourceText): { pieces: Piece<Node>[]; problems: SyntaxProblem[] } {
  const parser = new TemplateParser(source);
  return { pieces: parser.parse(), problems: parser.problems };
}

class TemplateParser {
  readonly problems: SyntaxProblem[] = [];
  #pieces: Piece<Node>[] = [];
  readonly #open: OpenIf[] = [];
  /** Where the text that is not yet in a piece starts. */
  #offset = 0;
  /** Whether the blocks are known not to match up, so that further mismatches only follow from that. */
  #isUnbalanced = false;
  readonly #source: SourceText;

  constructor(source: SourceText) {
    this.#source = source;
  }

  parse(): Piece<Node>[] {
    const { text } = this.#source;
    const all = this.#pieces;
    // Of three braces, the first is text.
    const opening = /\\\{\{|\{\{(?!\{)/g;
    for (let match = opening.exec(text); match && this.problems.length < MOST_PROBLEMS; match = opening.exec(text)) {
      if (match[0].startsWith("\\")) continue;
      const end = endOfTag(text, match.index);
      if (end === undefined) {
        const tag = { start: match.index, end: opening.lastIndex };
        const isLong =
          text.length - tag.end > MAX_EXPRESSION_CHARS &&
          !/\{\{|\n/.test(text.slice(tag.end, tag.end + MAX_EXPRESSION_CHARS));
        const when = isLong ? `not closed within ${digits(MAX_EXPRESSION_CHARS)} characters` : "never closed";
        this.#problem(tag, `This \`{{\` is ${when}.`, `Close it with \`}}\`. ${ESCAPE_HINT}`);
        this.#isUnbalanced = true;
      } else {
        this.#tag({ start: match.index, end });
        opening.lastIndex = end;
      }
    }
    this.#text({ start: text.length, end: text.length });
    const unclosed = this.#open.findLast(({ isChained }) => !isChained);
    if (unclosed) this.#mismatch(unclosed, "This `{{#if}}` is never closed.", "End it with `{{/if}}`.");
    return all;
  }

  #tag(tag: Offsets): void {
    const inner = this.#source.text.slice(tag.start + 2, tag.end - 2);
    const [head = "", word] = /^\s*(#if\b|else\s+if\b|else(?=\s*$)|\/if(?=\s*$)|[#/]\w*)/.exec(inner) ?? [];
    const block = this.#open.at(-1);
    // Outside a block, `else` is a name like any other.
    if (word === undefined || (word === "else" && !block)) {
      this.#text(tag);
      this.#pieces.push({ ...tag, kind: "insert", value: this.#expression(tag, 0) });
      return;
    }
    this.#text(this.#withOwnLine(tag));
    if (word === "#if") this.#openBlock(tag, head.length, false);
    else if (word !== "/if" && !word.startsWith("else")) {
      const hint = `The only block is \`{{#if condition}}…{{else}}…{{/if}}\`. For a list, use \`map\` and \`join\`. ${ESCAPE_HINT}`;
      this.#mismatch(tag, `A template has no ${quote(`{{${word}}}`)}.`, hint);
    } else if (!block) this.#mismatch(tag, "No `{{#if}}` is open here.", `Remove this, or open one. ${ESCAPE_HINT}`);
    else if (word === "/if") {
      let closed = this.#open.pop();
      while (closed?.isChained) closed = this.#open.pop();
      this.#pieces = closed?.outer ?? [];
    } else if (this.#pieces === block.whenFalse) {
      this.#mismatch(tag, "This `{{#if}}` has had its `{{else}}`.", "Remove one, or write `{{else if condition}}`.");
    } else {
      this.#pieces = block.whenFalse;
      if (word !== "else") this.#openBlock(tag, head.length, true);
    }
  }

  #openBlock(tag: Offsets, skipped: number, isChained: boolean): void {
    if (this.#open.length >= MAX_EXPRESSION_DEPTH) {
      this.#mismatch(tag, `This is nested more than ${MAX_EXPRESSION_DEPTH} levels deep.`, "Flatten it.");
      return;
    }
    const [whenTrue, whenFalse]: [Piece<Node>[], Piece<Node>[]] = [[], []];
    this.#pieces.push({ ...tag, kind: "if", condition: this.#expression(tag, skipped), whenTrue, whenFalse });
    this.#open.push({ ...tag, outer: this.#pieces, whenFalse, isChained });
    this.#pieces = whenTrue;
  }

  #expression(tag: Offsets, skipped: number): Node {
    const [start, end] = [tag.start + 2 + skipped, tag.end - 2];
    try {
      if (this.#source.text.slice(start, end).trim() !== "") return parseExpression(this.#source, start, end);
      this.#problem(tag, "There is no expression in these braces.", `Insert a value as \`{{name}}\`. ${ESCAPE_HINT}`);
    } catch (error) {
      if (!(error instanceof SyntaxProblem)) throw error;
      const hint = error.isUnreadable ? `${error.hint} ${ESCAPE_HINT}` : error.hint;
      this.problems.push(new SyntaxProblem(error.at, error.message, hint, error.code));
    }
    return { kind: "broken", text: this.#source.text.slice(start, end), at: this.#source.span(tag.start, tag.end) };
  }

  /** Takes the text before a range as a piece, and goes on after the range. */
  #text({ start, end }: Offsets): void {
    const text = this.#source.text.slice(this.#offset, start).replaceAll("\\{{", "{{");
    if (text !== "") this.#pieces.push({ kind: "text", text, start: this.#offset, end: start });
    this.#offset = end;
  }

  /** A block's tag that is alone on its line takes the line with it, so that it leaves no blank one. */
  #withOwnLine(tag: Offsets): Offsets {
    const { text } = this.#source;
    let start = tag.start;
    while (text[start - 1] === " " || text[start - 1] === "\t") start--;
    const rest = /[ \t]*(?:\n|$)/y;
    rest.lastIndex = tag.end;
    return (start === 0 || text[start - 1] === "\n") && rest.test(text) ? { start, end: rest.lastIndex } : tag;
  }

  #mismatch(tag: Offsets, message: string, hint: string): void {
    if (!this.#isUnbalanced) this.#problem(tag, message, hint);
    this.#isUnbalanced = true;
  }

  #problem({ start, end }: Offsets, message: string, hint: string): void {
    this.problems.push(new SyntaxProblem(this.#source.span(start, end), message, hint));
  }
}

/** The offset after the `}}` that closes the tag at `start`. Braces in strings, and those of objects, do not close it. */
function endOfTag(text: string, start: number): number | undefined {
  const rest = text.slice(start + 2, start + 2 * MAX_EXPRESSION_CHARS);
  let depth = 0;
  for (const { 0: token, index } of rest.matchAll(/(?<!\w)(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|\{\{?|\}/g)) {
    if (token === "{{") break;
    if (token === "{") depth++;
    else if (token === "}" && depth > 0) depth--;
    else if (token === "}" && rest[index + 1] === "}") return start + index + 4;
  }
  // With an open quote or brace, the tag ends where it seems to, and its expression says what is wrong.
  const seeming = rest.search(/\{\{|\}\}/);
  return rest[seeming] === "}" ? start + seeming + 4 : undefined;
}
