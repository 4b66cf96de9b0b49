// What TypeScript exports without declaring it. package.json pins ts-morph, so these cannot change under a user.
import { ts } from "ts-morph";

export interface FolderEntries {
  readonly files: readonly string[];
  readonly directories: readonly string[];
}

/** A file once it is bound. `locals` has what it declares at its top, which in a script are globals. */
export interface BoundFile extends ts.SourceFile {
  locals?: Map<ts.__String, ts.Symbol>;
  /** Only a module has one. */
  symbol?: ts.Symbol;
}

declare module "@ts-morph/common/lib/typescript.js" {
  namespace ts {
    function bindSourceFile(file: ts.SourceFile, options: ts.CompilerOptions): void;
    /** The walk behind a tsconfig.json's `include` and `exclude`. */
    function matchFiles(
      folder: string,
      extensions: readonly string[],
      excludes: readonly string[] | undefined,
      includes: readonly string[] | undefined,
      useCaseSensitiveFileNames: boolean,
      currentDirectory: string,
      depth: number | undefined,
      entries: (folder: string) => FolderEntries,
      realPath: (path: string) => string,
    ): string[];
    const objectAllocator: { getSymbolConstructor(): new (flags: ts.SymbolFlags, name: ts.__String) => ts.Symbol };
  }
}

export function targetOf(options: ts.CompilerOptions): ts.ScriptTarget {
  return options.target ?? ts.ScriptTarget.Latest;
}

/** Under some options, the checker's results depend on which of the program's files holds a declaration. */
export function isLazyAllowed(options: ts.CompilerOptions): boolean {
  return !options.libReplacement && !options.stableTypeOrdering;
}

export function parseAndBind(fileName: string, text: string, options: ts.CompilerOptions): BoundFile {
  const file = ts.createSourceFile(fileName, text, targetOf(options));
  ts.bindSourceFile(file, options);
  return file;
}
