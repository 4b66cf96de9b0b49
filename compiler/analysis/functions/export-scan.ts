import { posix } from "node:path";
import type { SourceTree } from "../../model/source-tree.js";

const utf8 = new TextDecoder();

/** Whitespace and block comments. Line comments that follow code end the search with "maybe". */
const GAP = String.raw`(?:\s|/\*(?:[^*]|\*(?!/))*\*/)*`;
const KEYWORD = `(?:async|declare|function|const|let|var|class|import|default)\\b`;
const DECLARED = new RegExp(String.raw`\bexport\b(?:${GAP}(?:${KEYWORD}|\*${GAP}as\b|\*))+${GAP}([\w$]+)`, "g");
const LISTED = new RegExp(String.raw`\bexport${GAP}\{([^}]*)\}`, "g");
const EVERYTHING = new RegExp(String.raw`\bexport${GAP}\*${GAP}from${GAP}["']([^"']*)`, "g");
const DEFAULT = new RegExp(String.raw`\bexport${GAP}default\b`);
const VARIABLES = new RegExp(String.raw`\bexport${GAP}(?:const|let|var)\b`);
/** CommonJS, escapes in names and comments in odd places: only a parser could tell. */
const OPAQUE = /\bmodule\.exports\b|\bexports\s*[.[,]|\bexport\s*=|\bexport\b[\w\s*]*\/\/|\bexport\s*\{[^}]*\/[/*]|\0/;

/**
 * Finds the exports of handler files from their text alone, since loading a TypeScript parser would take longer than
 * most builds. It errs only towards "maybe", and `tsc` then has the last word on the generated import.
 */
export class ExportScan {
  readonly #tree: SourceTree;
  readonly #files = new Map<string, ScannedFile | undefined>();

  constructor(tree: SourceTree) {
    this.#tree = tree;
  }

  /** The names that a file is seen to export. */
  namesIn(file: string): string[] {
    return [...(this.#scan(file)?.names ?? [])];
  }

  mayExport(file: string, name: string, seen: Set<string> = new Set()): boolean {
    if (seen.has(file)) return false;
    seen.add(file);
    const scanned = this.#scan(file);
    if (!scanned || scanned.names.has(name) || OPAQUE.test(scanned.text)) return true;
    // `export const a = 1, name = 2`, and `export const { name } = tools`.
    const declarator = new RegExp(String.raw`(?:[,{[:.]|//.*\n)${GAP}${name.replaceAll("$", "\\$&")}${GAP}[=:,}\]]`);
    if (VARIABLES.test(scanned.text) && declarator.test(scanned.text)) return true;
    return Array.from(scanned.text.matchAll(EVERYTHING)).some(([, specifier = ""]) => {
      const target = posix.join(posix.dirname(file), specifier).replace(/js$/, "ts");
      return !specifier.startsWith(".") || this.mayExport(target, name, seen);
    });
  }

  #scan(file: string): ScannedFile | undefined {
    if (!this.#files.has(file)) {
      const content = file.startsWith("../") ? undefined : this.#tree.read(file);
      const text = typeof content === "object" ? utf8.decode(content) : content;
      this.#files.set(file, text === undefined ? undefined : scanText(text.replace(/^[ \t]*\/\/.*/gm, "")));
    }
    return this.#files.get(file);
  }
}

interface ScannedFile {
  readonly text: string;
  readonly names: ReadonlySet<string>;
}

function scanText(text: string): ScannedFile {
  const names = new Set(DEFAULT.test(text) ? ["default"] : []);
  for (const [declaration, name = ""] of text.matchAll(DECLARED)) {
    if (!DEFAULT.test(declaration)) names.add(name);
  }
  for (const [, list = ""] of text.matchAll(LISTED)) {
    for (const [, name = ""] of list.matchAll(/([\w$]+)["']?\s*(?:,|$)/g)) names.add(name);
  }
  return { text, names };
}
