import { posix } from "node:path";
import { parse } from "es-module-lexer";
import type { Memo } from "../../model/memo.js";
import { contentText, type SourceTree } from "../../model/source-tree.js";

/**
 * Ways to export that the lexer does not report: CommonJS, TypeScript's `export =` and `export import`, and variables
 * that follow a `name!: Type`. NUL marks a file in UTF-16.
 */
const BEYOND_THE_LEXER =
  /\bmodule\.exports\b|\bexports\s*[.[,]|\bexport\s*=|\bexport\s+(?:import\b|(?:let|var)\b[^=;]{0,500}!)|\0/;

interface FileExports {
  /** Its exported values, each with the offset of its name. Types are left out. */
  readonly names: ReadonlyMap<string, number>;
  /** The specifier of each `export * from`. */
  readonly stars: readonly string[];
  /** Whether the file may have an export of this name that is not in `names`. */
  mayHide(name: string): boolean;
}

/**
 * Finds the exports of handler files with a lexer, since loading a TypeScript parser would take longer than most builds.
 * A doubtful case counts as exported, and `tsc` then checks the generated import.
 */
export class ExportScan {
  readonly #scan: (file: string) => FileExports | undefined;

  constructor(tree: SourceTree, memo: Memo) {
    this.#scan = memo.cached((file) => {
      const content = file.startsWith("../") ? undefined : tree.read(file);
      return content === undefined ? undefined : lexExports(file, contentText(content));
    });
  }

  /** The names that a file is known to export. */
  namesIn(file: string): string[] {
    return [...(this.#scan(file)?.names.keys() ?? [])];
  }

  /** False only when the file, and all that it re-exports, certainly lack the export. */
  mayExport(file: string, name: string, seen: Set<string> = new Set()): boolean {
    if (seen.has(file)) return false;
    seen.add(file);
    const scanned = this.#scan(file);
    if (!scanned || scanned.names.has(name) || scanned.mayHide(name)) return true;
    // `export *` never passes a default export on.
    if (name === "default") return false;
    return scanned.stars.some((specifier) => {
      return !specifier.startsWith(".") || this.mayExport(importedFile(file, specifier), name, seen);
    });
  }

  /** The file that names an export, which an `export *` may lead to, and the offset of the name there. */
  find(file: string, name: string, seen: Set<string> = new Set()): { file: string; offset: number } | undefined {
    const scanned = seen.has(file) ? undefined : this.#scan(file);
    seen.add(file);
    const offset = scanned?.names.get(name);
    if (offset !== undefined) return { file, offset };
    return scanned?.stars.map((specifier) => this.find(importedFile(file, specifier), name, seen)).find(Boolean);
  }
}

function importedFile(from: string, specifier: string): string {
  return posix.join(posix.dirname(from), specifier).replace(/js$/, "ts");
}

function lexExports(file: string, text: string): FileExports {
  const names = new Map<string, number>();
  const stars: string[] = [];
  // The lexer can mistake JSX for a regular expression, and skip the exports that follow it.
  let isReliable = !file.endsWith("x");
  try {
    for (const found of parse(text.replace(/^\ufeff/, ""))[1]) {
      if (found.typeOnly) continue;
      if (found.type === "reexport-all") stars.push(found.from);
      else names.set(found.name, found.start);
    }
  } catch {
    isReliable = false;
  }
  const hasEscapedName = [...names.keys()].some((name) => name.includes("\\"));
  const mayHide = (name: string): boolean =>
    hasEscapedName || BEYOND_THE_LEXER.test(text) || (!isReliable && (text.includes(name) || /export\s*\*/.test(text)));
  return { names, stars, mayHide };
}
