// A handler's types use a few of the library's thousands of globals, and parsing them all would take longer than reading
// most projects. So a program gets each file's references alone, and a global is parsed when the checker first looks inside it.
import { ts } from "ts-morph";
import { type BoundFile, isLazyAllowed, parseAndBind } from "./internals.js";
import { lazySymbol } from "./lazy-symbol.js";
import { type LibraryFile, readLibraryFile } from "./library-files.js";

/** Where a program finds the library. Nothing is there on disk. */
export const LIBRARY_FOLDER = "/node_modules/typescript/lib";

const files = new Map<string, LibraryFile | undefined>();

/** Undefined for a path that is not the library's. */
function libraryFile(path: string): LibraryFile | undefined {
  if (!path.startsWith(`${LIBRARY_FOLDER}/`)) return undefined;
  if (!files.has(path)) files.set(path, readLibraryFile(path.slice(LIBRARY_FOLDER.length + 1)));
  return files.get(path);
}

/** The library as the programs of one set of options see it. */
export class StandardLibrary {
  readonly #options: ts.CompilerOptions;
  readonly #isWhole: boolean;
  /** By the paths of a program's library files. */
  readonly #globals = new Map<string, Map<ts.__String, ts.Symbol>>();

  constructor(options: ts.CompilerOptions) {
    this.#options = options;
    this.#isWhole = !isLazyAllowed(options);
  }

  /** What a program parses of a file. Undefined for a path that is not the library's. */
  text(path: string): string | undefined {
    const file = libraryFile(path);
    return this.#isWhole ? file?.text : file?.text.slice(0, file.headLength);
  }

  /** Whether `declareGlobals` may change a parsed file, so that no two programs can share it. */
  isPlaceholder({ fileName, statements }: ts.SourceFile): boolean {
    return statements.length === 0 && libraryFile(fileName) !== undefined;
  }

  /** Gives a new program the globals that `text` left out. The first placeholder declares them all, already merged. */
  declareGlobals(program: ts.Program): void {
    const placeholders: BoundFile[] = program.getSourceFiles().filter((file) => this.isPlaceholder(file));
    const [first] = placeholders;
    if (!first || this.#isWhole) return;
    const paths = placeholders.map(({ fileName }) => fileName);
    const globals = this.#globals.get(paths.join()) ?? this.#unparsedGlobals(paths);
    this.#globals.set(paths.join(), globals);
    ts.bindSourceFile(first, this.#options);
    first.locals = globals;
  }

  #unparsedGlobals(paths: readonly string[]): Map<ts.__String, ts.Symbol> {
    // Each has every statement that declares it, in the program's order, and the file that has the first.
    const merged = new Map<ts.__String, { path: string; flags: ts.SymbolFlags; text: string }>();
    for (const path of paths) {
      const { text = "", globals = [] } = libraryFile(path) ?? {};
      for (const [name, flags, spans] of globals) {
        const global = merged.get(name) ?? { path, flags, text: "" };
        merged.set(name, global);
        // Where two files disagree on a variable's kind, as `dom` and `webworker` do, the first holds.
        global.flags |= global.flags & ts.SymbolFlags.Variable ? flags & ~ts.SymbolFlags.Variable : flags;
        for (const span of spans) global.text += `${text.slice(...span)}\n`;
      }
    }
    return new Map(
      Array.from(merged, ([name, { path, flags, text }]) => [
        name,
        lazySymbol(name, flags, () => this.#bind(name, path, text)),
      ]),
    );
  }

  /** Binds a global's statements as a file of their own. */
  #bind(name: ts.__String, path: string, text: string): ts.Symbol {
    const symbol = Object.assign(parseAndBind(path, text, this.#options), { path }).locals?.get(name);
    if (!symbol) throw new TypeError(`${path} does not declare ${name}.`);
    return symbol;
  }
}
