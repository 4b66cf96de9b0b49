// Lays out text for people to read in a terminal.
import { stringify } from "yaml";
import { escapeControls } from "../../diagnostics/terminal-text.js";

export function indent(text: string, prefix: string): string {
  return text.replace(/^(?=.)/gm, prefix);
}

/** Characters that take no column, and those that take two: emoji, and the scripts and full-width forms of East Asia. */
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu;
const DOUBLE_WIDTH =
  /\p{Emoji_Presentation}|[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3ffff}]/gu;

/** A text's width in terminal columns. A sequence of joined emoji counts as its parts, as many terminals draw it. */
function widthOf(text: string): number {
  return [...text.replace(ZERO_WIDTH, "").replace(DOUBLE_WIDTH, "  ")].length;
}

/** Rows as lines, with two spaces between columns. `others` aligns all columns but the first, which is on the left. */
export function table(rows: readonly (readonly string[])[], others: "left" | "right"): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, widthOf(cell));
  return rows.map((row) => {
    const cells = row.map((cell, index) => {
      const padding = " ".repeat((widths[index] ?? 0) - widthOf(cell));
      return index === 0 || others === "left" ? cell + padding : padding + cell;
    });
    return cells.join("  ").trimEnd();
  });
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
