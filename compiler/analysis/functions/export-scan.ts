import { posix } from "node:path";
import { parse } from "es-module-lexer";
import { contentText, type SourceTree } from "../../model/source-tree.js";

/**
 * Ways to export that the lexer does not report: CommonJS, TypeScript's `export =` and `export import`, and variables
 * that follow a `name!: Type`. NUL marks a file in UTF-16.
 */
const BEYOND_THE_LEXER =
  /\bmodule\.exports\b|\bexports\s*[.[,]|\bexport\s*=|\bexport\s+(?:import\b|(?:let|var)\b[^=;]{0,500}!)|\0/;

interface FileExports {
  /** Its exported values. Types are left out. */
  readonly names: ReadonlySet<string>;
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
  readonly #tree: SourceTree;
  readonly #files = new Map<string, FileExports | undefined>();

  constructor(tree: SourceTree) {
    this.#tree = tree;
  }

  /** The names that a file is known to export. */
  namesIn(file: string): string[] {
    return [...(this.#scan(file)?.names ?? [])];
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
      const target = posix.join(posix.dirname(file), specifier).replace(/js$/, "ts");
      return !specifier.startsWith(".") || this.mayExport(target, name, seen);
    });
  }

  #scan(file: string): FileExports | undefined {
    if (!this.#files.has(file)) {
      const content = file.startsWith("../") ? undefined : this.#tree.read(file);
      this.#files.set(file, content === undefined ? undefined : lexExports(file, contentText(content)));
    }
    return this.#files.get(file);
  }
}

function lexExports(file: string, text: string): FileExports {
  const names = new Set<string>();
  const stars: string[] = [];
  // The lexer can mistake JSX for a regular expression, and skip the exports that follow it.
  let isReliable = !file.endsWith("x");
  try {
    for (const found of parse(text.replace(/^\ufeff/, ""))[1]) {
      if (found.typeOnly) continue;
      if (found.type === "reexport-all") stars.push(found.from);
      else names.add(found.name);
    }
  } catch {
    isReliable = false;
  }
  const hasEscapedName = [...names].some((name) => name.includes("\\"));
  const mayHide = (name: string): boolean =>
    hasEscapedName || BEYOND_THE_LEXER.test(text) || (!isReliable && (text.includes(name) || /export\s*\*/.test(text)));
  return { names, stars, mayHide };
}
