// Text for a terminal: colours, and the escaping of whatever a file, a model or a server wrote.

import { shorten } from "../../runtime/support/text.js";

/** Control characters, which could redraw the terminal, lone surrogates, and marks that reorder the text around them. */
const UNSAFE = /(?![\n\t])[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Shows each unsafe character as its JSON escape, so JSON stays valid and keeps its value. Line feeds and tabs stay. */
export function escapeControls(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Escapes text and puts it on one line, cut to `longest` characters, so that it cannot imitate a line of agentc's. */
export function oneLine(text: string, longest: number = Number.POSITIVE_INFINITY): string {
  const cut = shorten(text, longest);
  return escapeControls(cut.replace(/[\n\t]/g, " "));
}

const STYLES = {
  bold: "1",
  dim: "2",
  red: "31",
  green: "32",
  yellow: "33",
  blue: "34",
  cyan: "36",
  error: "1;31",
  warning: "1;33",
  hint: "1;36",
};

export type Paint = (style: keyof typeof STYLES, text: string) => string;

/** A function that wraps text in ANSI colour codes, or returns it unchanged when `usesColor` is false. */
export function painter(usesColor: boolean): Paint {
  return (style, text) => (usesColor ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text);
}
