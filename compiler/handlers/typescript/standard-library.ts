// A handler's types use a few of the library's thousands of globals, and parsing them all would take longer than reading
// most projects. So a program gets each file's references alone, and a global is parsed when the checker first looks inside it.
import { ts } from "./compiler.js";
import { type BoundFile, parseAndBind } from "./internals.js";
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
  /** Under these options, the checker's results depend on which of the program's files holds a declaration. */
  readonly #isWhole: boolean;
  /** By the paths of a program's library files. */
  readonly #globals = new Map<string, Map<ts.__String, ts.Symbol>>();

  constructor(options: ts.CompilerOptions) {
    this.#options = options;
    this.#isWhole = Boolean(options.libReplacement || options.stableTypeOrdering);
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
    const globals = new Map<ts.__String, UnparsedSymbol>();
    for (const path of paths) {
      const { text = "", globals: declared = [] } = libraryFile(path) ?? {};
      for (const [name, flags, spans] of declared) {
        const symbol = globals.get(name) ?? unparsedSymbol(name, { path, text: "", options: this.#options });
        globals.set(name, symbol);
        // Where two files disagree on a variable's kind, as `dom` and `webworker` do, the first holds.
        symbol.flags |= symbol.flags & ts.SymbolFlags.Variable ? flags & ~ts.SymbolFlags.Variable : flags;
        for (const span of spans) symbol.unparsed.text += `${text.slice(...span)}\n`;
      }
    }
    return globals;
  }
}

interface UnparsedSymbol extends ts.Symbol {
  /** Every statement that declares it, in the program's order, and the file that has the first. */
  readonly unparsed: { readonly path: string; text: string; readonly options: ts.CompilerOptions };
}

/** The fields of a symbol that the binder fills from its declarations, apart from `flags`. */
const BOUND_FIELDS = ["declarations", "valueDeclaration", "members", "exports"] as const;

const UNPARSED_PROTOTYPE: ts.Symbol = Object.create(
  ts.objectAllocator.getSymbolConstructor().prototype,
  Object.fromEntries(
    BOUND_FIELDS.map((field) => [
      field,
      {
        get(this: UnparsedSymbol) {
          parseSymbol(this);
          return this[field];
        },
      },
    ]),
  ),
);

function unparsedSymbol(escapedName: ts.__String, unparsed: UnparsedSymbol["unparsed"]): UnparsedSymbol {
  return Object.assign(Object.create(UNPARSED_PROTOTYPE), { flags: 0, escapedName, id: 0, mergeId: 0, unparsed });
}

/** Binds a global's statements as a file of their own, and puts `symbol` in the place of the one that the binder made. */
function parseSymbol(symbol: UnparsedSymbol): void {
  const { path, text, options } = symbol.unparsed;
  const file = Object.assign(parseAndBind(path, text, options), { path });
  const bound = file.locals?.get(symbol.escapedName);
  if (!bound) throw new TypeError(`${path} does not declare ${symbol.name}.`);
  for (const field of BOUND_FIELDS) Object.defineProperty(symbol, field, { value: bound[field], writable: true });
  for (const declaration of bound.declarations ?? []) Object.assign(declaration, { symbol });
  for (const table of [bound.members, bound.exports])
    table?.forEach((inner) => void Object.assign(inner, { parent: symbol }));
}
