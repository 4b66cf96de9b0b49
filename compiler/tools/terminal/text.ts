// Lays out text for people to read in a terminal.
import { stringify } from "yaml";
import { escapeControls } from "../../diagnostics/terminal-text.js";

export function indent(text: string, prefix: string): string {
  return text.replace(/^(?=.)/gm, prefix);
}

/** An upper bound on a text's width in terminal columns. */
export function widthOf(text: string): number {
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

/** Text as one word of a shell command. */
export function shellWord(text: string): string {
  return /^[\w.:@/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
