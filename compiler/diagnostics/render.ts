import type { Diagnostic } from "./reporter.js";
import type { Location, Range } from "./source.js";
import { oneLine, type Paint, painter } from "./terminal-text.js";

export const FORMATS = ["human", "json", "github"] as const;
export type Format = (typeof FORMATS)[number];

export interface RenderOptions {
  readonly color?: boolean;
  /** Put before each path in annotations, which GitHub resolves from the repository's root. */
  readonly pathPrefix?: string;
}

export function renderDiagnostics(
  diagnostics: readonly Diagnostic[],
  format: Format = "human",
  { color = false, pathPrefix = "" }: RenderOptions = {},
): string {
  if (format === "json") return `${JSON.stringify({ diagnostics: diagnostics.map(asJson) })}\n`;
  if (format === "github") return diagnostics.map((found) => annotation(found, pathPrefix)).join("");
  const paint = painter(color);
  return diagnostics.map((found) => `${block(found, paint)}\n\n`).join("");
}

function asJson(found: Diagnostic): object {
  const { code, severity, message, hint, related, fixes } = found;
  const others = related?.map((at) => ({ ...rangeOf(at), message: at.message }));
  return { code, severity, message, ...rangeOf(found), hint, related: others, fixes };
}

function rangeOf({ file, line, column, endLine, endColumn }: Range): Range {
  return { file, line, column, endLine, endColumn };
}

function annotation(found: Diagnostic, pathPrefix: string): string {
  const data = (text: string): string => text.replace(/[%\r\n]/g, encodeURIComponent);
  const file = data(pathPrefix + found.file).replace(/[:,]/g, encodeURIComponent);
  const related = (found.related ?? []).map((at) => `${position(at)}: ${at.message}`);
  const text = [found.message, ...related, found.hint].filter(Boolean).join("\n");
  const range = `line=${found.line},col=${found.column},endLine=${found.endLine},endColumn=${found.endColumn}`;
  return `::${found.severity} file=${file},${range},title=${found.code}::${data(text)}\n`;
}

function position({ file, line, column }: Location): string {
  return `${file}:${line}:${column}`;
}

function block(found: Diagnostic, paint: Paint): string {
  const related = found.related ?? [];
  const margin = " ".repeat(Math.max(...[found, ...related].map(({ line }) => String(line).length)));
  const frame = (at: Location, mark: (width: number) => string, note: string): string[] => {
    if (!at.excerpt) return [`${margin}${paint("blue", "-->")} ${oneLine(at.file)}${note && `: ${note}`}`];
    const { text, indent, width } = excerptWindow(at.excerpt.text, at.column - 1, at.excerpt.length);
    return [
      `${margin}${paint("blue", "-->")} ${oneLine(position(at))}`,
      paint("blue", `${margin} |`),
      `${paint("blue", `${String(at.line).padStart(margin.length)} |`)} ${text}`.trimEnd(),
      `${paint("blue", `${margin} |`)} ${" ".repeat(indent)}${mark(width)} ${note}`.trimEnd(),
    ];
  };
  const hint = found.hint
    ?.split("\n")
    .map((line) => oneLine(line))
    .join(`\n${margin}         `);
  return [
    `${paint(found.severity, `${found.severity}[${found.code}]`)}: ${paint("bold", oneLine(found.message))}`,
    ...frame(found, (width) => paint(found.severity, "^".repeat(width)), ""),
    ...related.flatMap((at) => frame(at, (width) => paint("blue", "-".repeat(width)), oneLine(at.message))),
    ...(hint ? [`${margin} ${paint("blue", "=")} ${paint("hint", "hint")}: ${hint}`] : []),
  ].join("\n");
}

const CONTEXT_CHARS = 70;

/** The part of a line around the mark, and where the mark falls in terminal cells. */
function excerptWindow(line: string, start: number, length: number): { text: string; indent: number; width: number } {
  const end = start + Math.min(length, CONTEXT_CHARS);
  const before = start > CONTEXT_CHARS ? `…${line.slice(start - CONTEXT_CHARS, start)}` : line.slice(0, start);
  const after = line.length > end + CONTEXT_CHARS ? `${line.slice(end, end + CONTEXT_CHARS)}…` : line.slice(end);
  const marked = line.slice(start, end);
  return {
    text: oneLine(before + marked + after),
    indent: cells(oneLine(before)),
    width: Math.max(1, cells(oneLine(marked))),
  };
}

/** How many terminal columns a text takes. */
function cells(text: string): number {
  const wide = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\p{Emoji_Presentation}]/gu;
  return [...text.replace(/[\p{Mn}\p{Cf}]/gu, "").replace(wide, "  ")].length;
}
