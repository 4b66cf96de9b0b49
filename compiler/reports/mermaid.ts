// Users' text as labels of a Mermaid flowchart.

const LONGEST_LABEL = 60;

/**
 * A label is read as Mermaid, then Markdown, then HTML, so all but plain words become Mermaid's entities. Its lexer
 * takes `direction` and a space for a statement even inside quotes.
 */
export function escaped(text: string): string {
  const special = /[^\p{L}\p{M}\p{N} ,_-]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])|(?<=direction) /gu;
  // Formulas, icons and `\n` are looked for after entities are decoded, so an invisible word joiner breaks them up.
  const inert = text.replace(/\$(?=\$)|:(?=fa-)|\\(?=n)/g, "$&\u2060");
  return inert.replace(special, (found) => `#${found.codePointAt(0)};`);
}

/** Text of any length, escaped, on one short line. */
export function shortLabel(text: string): string {
  const letters = [...text.trim().replace(/\s+/g, " ")];
  return `${escaped(letters.slice(0, LONGEST_LABEL).join(""))}${letters.length > LONGEST_LABEL ? "…" : ""}`;
}
