import { stringify } from "yaml";

/** Controls, which could redraw the terminal, and the marks that reorder or hide the text around them. */
const UNSAFE = /(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Shows each unsafe character as its JSON escape, so JSON stays valid and keeps its value. */
export function escapeControls(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(UNSAFE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Harmless text that cannot pass for a line of our own. */
export function oneLine(text: string, longest: number = Number.POSITIVE_INFINITY): string {
  const cut = text.length > longest ? `${text.slice(0, longest).replace(/\p{Cs}$/u, "")}…` : text;
  return escapeControls(cut.replace(/[\n\t]/g, " "));
}

export function indent(text: string, prefix: string): string {
  return text.replace(/^(?=.)/gm, prefix);
}

/** Errs on the wide side, which only makes a line shorter. */
function widthOf(text: string): number {
  return text.length + (text.match(/[\u1100-\u115f\u2600-\ud7a3\uf900-\uffe6]/g)?.length ?? 0);
}

/** Breaks lines between words, and inside a word that is wider than a line. */
export function wrap(text: string, width: number): string[] {
  return text.split("\n").flatMap((paragraph) => {
    const lines = [""];
    for (const word of paragraph.match(/\S+\s*|\s+/g) ?? []) {
      if (lines.at(-1) && widthOf(lines.at(-1) + word.trimEnd()) > width) lines.push("");
      for (const character of word) {
        if (character !== " " && widthOf(lines.at(-1) + character) > width) lines.push("");
        lines[lines.length - 1] += character;
      }
    }
    return lines;
  });
}

/** A whole value for people to read. */
export function asYaml(value: unknown): string {
  return escapeControls(stringify(value, { lineWidth: 0 }).trimEnd());
}

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Paint = (style: keyof typeof STYLES, text: string) => string;

export function painter(usesColor: boolean): Paint {
  return (style, text) => (usesColor ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text);
}
