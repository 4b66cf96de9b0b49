// The outline of a file, and the search for a name across a project.

import type { SymbolKind } from "../analysis/mentions.js";
import { type Declaration, isDeclaration, keyOf, type ProjectIndex } from "./project-index.js";
import { childOf, type Item, type Span, spanOf, textOf, touches } from "./yaml-tree.js";

export interface Outlined extends Omit<Declaration, "kind"> {
  readonly kind: SymbolKind | "case";
  /** All that belongs to it, such as a function's whole entry. */
  readonly extent: Span;
  readonly children: Outlined[];
}

const SEARCHED: readonly SymbolKind[] = [
  "agent",
  "module",
  "function",
  "type",
  "step",
  "preset",
  "server",
  "handler",
  "file",
];

/** A search gives no more than this. Editors ask again as the query grows. */
const MOST_SYMBOLS = 500;

export function outlineOf(index: ProjectIndex, path: string): Outlined[] {
  const { kind, root, slots } = index.yaml(path) ?? {};
  if (kind === "test" || kind === "eval") return casesOf(path, root);
  const declared = index.occurrences(path).flatMap((occurrence): Outlined[] => {
    const { item, start, end, declarations } = occurrence;
    const own = declarations.find((one) => keyOf(one) === keyOf(occurrence));
    if (!own || !item || own.kind === "item") return [];
    const isValue = slots?.get(item)?.declares !== undefined;
    // In an entry, `namespace` only qualifies the name beside it.
    const isWhole = own.kind !== "module" || item.parent?.children.some(({ segment }) => segment === "functions");
    const around = isWhole ? spanOf(isValue ? item.parent?.node : item.node) : undefined;
    const isAround = around && (isValue ? around.start <= start && end <= around.end : around.start >= start);
    return [
      {
        ...own,
        extent: isAround ? { start: Math.min(start, around.start), end: Math.max(end, around.end) } : { start, end },
        children: [],
      },
    ];
  });
  const roots: Outlined[] = [];
  const open: Outlined[] = [];
  for (const symbol of declared.sort((a, b) => a.extent.start - b.extent.start || b.extent.end - a.extent.end)) {
    while ((open.at(-1)?.extent.end ?? Number.POSITIVE_INFINITY) < symbol.extent.end) open.pop();
    (open.at(-1)?.children ?? roots).push(symbol);
    open.push(symbol);
  }
  return roots;
}

/** The cases of a test or eval file. One without a name has its number. */
function casesOf(file: string, root: Item | undefined): Outlined[] {
  return (childOf(root, "cases")?.children ?? []).flatMap((item, index): Outlined[] => {
    const [extent, name] = [spanOf(item.node), childOf(item, "name")];
    if (!extent) return [];
    // A name that an alias or a merge brings is written elsewhere.
    const own = spanOf(name?.node);
    const span = own && touches(extent, own.start) ? own : { start: extent.start, end: extent.start };
    return [{ ...span, file, kind: "case", text: textOf(name)?.trim() || `case ${index + 1}`, extent, children: [] }];
  });
}

/** The declarations whose names have the query's characters in order, whatever their case. The closest come first. */
export function searchSymbols(index: ProjectIndex, query: string): Declaration[] {
  const wanted = query.toLowerCase().replace(/[^\w./-]/g, "");
  // Each gap excludes the next character, so that the pattern never backtracks.
  const pattern = new RegExp(
    [...wanted].map((sign, at) => `${at === 0 ? "" : `[^\\s${escaped(sign)}]*`}${escaped(sign)}`).join(""),
    "i",
  );
  const exact = index.filesWith(new RegExp([...wanted].map(escaped).join(""), "i"));
  const found = new Map<string, Declaration>();
  for (const file of new Set([...exact, ...index.filesWith(pattern)])) {
    if (found.size >= MOST_SYMBOLS) break;
    for (const occurrence of index.occurrences(file)) {
      for (const one of occurrence.declarations) {
        const isOutside = one.kind === "handler" || (one.kind === "file" && index.isPrompt(one.file));
        const text = one.kind === "file" ? one.file.replace(/^.*\//, "") : one.text;
        const isListed = SEARCHED.includes(one.kind) && (isOutside || isDeclaration(occurrence));
        if (isListed && pattern.test(text)) found.set(keyOf(one), { ...one, text });
      }
    }
  }
  const rank = ({ text }: Declaration): number => (text.toLowerCase().includes(wanted) ? text.length : 1000);
  return [...found.values()].sort((a, b) => rank(a) - rank(b));
}

function escaped(sign: string): string {
  return /\w/.test(sign) ? sign : `\\${sign}`;
}
