import { CONFIG_FILE } from "../model/paths.js";
import { maskSecrets } from "./secrets.js";

/** A stretch of one file. Lines and columns start at 1, and columns count UTF-16 code units. */
export interface Range {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** The position after its last character. */
  readonly endLine: number;
  readonly endColumn: number;
}

/** A stretch of one file, as the user sees it. */
export interface Location extends Range {
  /** The whole line, and how many of its characters to mark. Absent when the file has no text to show. */
  readonly excerpt?: { readonly text: string; readonly length: number };
}

/** A location that is computed on demand. That may be slow, so it is done only for a diagnostic. */
export interface Locatable {
  locate(): Location;
}

/** A file's text, with line feeds as its only line ends. */
export class Source {
  readonly path: string;
  readonly text: string;
  #lineStarts: number[] | undefined;

  constructor(path: string, text: string) {
    this.path = path;
    this.text = text;
  }

  span(start: number, end: number = start + 1): Locatable {
    return { locate: () => this.#locate(start, end) };
  }

  /** The line and column of an offset. */
  positionAt(offset: number): { line: number; column: number } {
    const starts = this.#starts();
    let low = 0;
    for (let high = starts.length - 1; low < high; ) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  }

  /** The offset of a line and column. A column past the end of its line stands for that end. */
  offsetAt(line: number, column: number): number {
    const starts = this.#starts();
    return Math.min((starts[line - 1] ?? this.text.length) + column - 1, (starts[line] ?? this.text.length + 1) - 1);
  }

  /** Exactly this stretch, which may be empty. */
  range(start: number, end: number): Range {
    const last = this.positionAt(end);
    return { file: this.path, ...this.positionAt(start), endLine: last.line, endColumn: last.column };
  }

  #starts(): number[] {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), (match) => match.index + 1)];
    return this.#lineStarts;
  }

  #locate(start: number, given: number): Location {
    // A mark ends neither with the blank lines after a block, nor inside a character.
    let end = Math.max(start, Math.min(given, this.text.length));
    while (end > start && this.text[end - 1] === "\n") end--;
    if (end > start && (this.text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    const range = this.range(start, end);
    const lineStart = start - range.column + 1;
    const line = this.text.slice(lineStart, this.offsetAt(range.line, Number.POSITIVE_INFINITY));
    const text = this.path === CONFIG_FILE ? maskSecrets(line) : line;
    return { ...range, excerpt: { text, length: Math.max(1, Math.min(end, lineStart + text.length) - start) } };
  }
}

export function wholeFile(file: string): Locatable {
  return { locate: () => ({ file, line: 1, column: 1, endLine: 1, endColumn: 1 }) };
}
