// What to tell, and to do, about a value that needs quotes.
import type { Fix } from "../diagnostics/fixes.js";
import type { Source } from "../diagnostics/source.js";

export function quotingHint(key: string, value: string): string {
  const fixed = value.length > 200 ? "..." : value.trim().replaceAll("'", "''");
  return `Put the whole value in single quotes:\n${key}: '${fixed}'`;
}

/** The rest of the line from an offset. */
function restOfLine({ text }: Source, offset: number): string {
  const end = text.indexOf("\n", offset);
  return text.slice(offset, end < 0 ? undefined : end);
}

/**
 * Puts single quotes round the `length` characters at `start`, or round the rest of that line. A comment after the value
 * stays outside. There is no fix for a value that goes on in the next line.
 */
export function quotingFixes(source: Source, start: number, length?: number, isCertain = true): Fix[] {
  const rest = restOfLine(source, start);
  const given = rest.slice(0, length);
  const commentAt = Array.from(given.matchAll(/"[^"]*"|\s+#(?=\s|$)/g)).find(([token]) => token.endsWith("#"))?.index;
  const value = given.slice(0, commentAt).trimEnd();
  const before = source.text.slice(source.text.lastIndexOf("\n", start - 1) + 1, start);
  const nextLine = /\n(?:[ \t]*(?:#.*)?\n)*( *)[^\s#]/y;
  nextLine.lastIndex = start + rest.length;
  const keyColumn = before.search(/[^ -]/);
  const nextColumn = nextLine.exec(source.text)?.[1]?.length ?? -1;
  const goesOn = keyColumn < 0 ? nextColumn >= before.length : nextColumn > keyColumn;
  if (value === "" || (goesOn && given.trimEnd() === rest.trimEnd())) return [];
  // In `'it's here'`, the outer quotes were meant as quotes.
  const isQuoted = /^(["']).*\1$/.test(value);
  const text = `'${(isQuoted && value.startsWith("'") ? value.slice(1, -1).replaceAll("''", "'") : value).replaceAll("'", "''")}'`;
  const isClear = isCertain && !isQuoted && !/\s#/.test(value.replace(/"[^"]*"/g, ""));
  const edits = [{ ...source.range(start, start + value.length), text }];
  return [{ title: "Put the value in single quotes", isCertain: isClear, edits }];
}
