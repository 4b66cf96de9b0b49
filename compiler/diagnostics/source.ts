import { CONFIG_FILE } from "../model/paths.js";
import { maskSecrets } from "./secrets.js";

/** A stretch of one file, as the user sees it. Lines and columns start at 1. */
export interface Location {
  readonly file: string;
  readonly line: number;
  readonly column: number;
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

  #locate(start: number, end: number): Location {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), (match) => match.index + 1)];
    const starts = this.#lineStarts;
    let low = 0;
    for (let high = starts.length - 1; low < high; ) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] ?? 0) <= start) low = middle;
      else high = middle - 1;
    }
    const lineStart = starts[low] ?? 0;
    const line = this.text.slice(lineStart, (starts[low + 1] ?? this.text.length + 1) - 1);
    const text = this.path === CONFIG_FILE ? maskSecrets(line) : line;
    const length = Math.max(1, Math.min(end, lineStart + text.length) - start);
    return { file: this.path, line: low + 1, column: start - lineStart + 1, excerpt: { text, length } };
  }
}

export function wholeFile(file: string): Locatable {
  return { locate: () => ({ file, line: 1, column: 1 }) };
}
