import path from "node:path";
import { ts } from "ts-morph";
import { type Diagnostic, diagnostic } from "../diagnostics/reporter.js";
import { type Locatable, Source, wholeFile } from "../diagnostics/source.js";
import { isWithin, TSCONFIG } from "../model/paths.js";
import { contentText, type FileSystem } from "../model/source-tree.js";
import type { Draft } from "./draft.js";
import { mayDeclareGlobals } from "./globals.js";
import { type ConfigReader, owningConfig } from "./project-references.js";
import type { BoundFile, FolderEntries } from "./typescript/internals.js";

export interface HandlerFilesOptions {
  readonly root: string;
  readonly fileSystem: FileSystem;
  /** The output folder, relative to the root. What is stored there is never read, since it may be stale or absent. */
  readonly out: string;
  /** What to see there instead. Called only if something imports it. */
  readonly generated: () => Draft | undefined;
  /** Stands in for the function of this name, so that a cache can depend on the answer and not on the whole file. */
  readonly mayDeclareGlobals?: (file: string) => boolean;
}

const WITHOUT_TSCONFIG: ts.CompilerOptions = {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.Preserve,
  lib: ["lib.esnext.d.ts"],
  types: ["node"],
};

/** Without `strictNullChecks`, `string | null` would read as `string`. */
const ALWAYS: ts.CompilerOptions = { strictNullChecks: true, allowJs: true };

const SOURCE_FILE = /\.[cm]?[jt]sx?$/;

/** An import that is being typed is looked for in many places. */
const MOST_KINDS_KEPT = 50_000;

/** Undefined for a tsconfig.json that cannot be read, which is reported if it applies to a handler. */
function unlessBroken<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The user's TypeScript, read-only. What it has read it keeps, by absolute path, until `reread`. */
export class HandlerFiles {
  readonly generatedIndex: string;
  /** Whether anything has been looked for in the output folder. */
  importsGenerated = false;
  /** These files, as TypeScript asks for them. */
  readonly host = {
    getCurrentDirectory: (): string => this.absolute("."),
    readFile: (file: string): string => this.#text(this.#normal(file)),
    fileExists: (file: string): boolean => this.#kind(this.#normal(file)) === "file",
    directoryExists: (folder: string): boolean => this.#isFolder(this.#normal(folder)),
    getDirectories: (folder: string): string[] =>
      this.isAuthored(folder) ? [] : [...this.#entries(this.#normal(folder)).directories],
    realpath: (file: string): string => this.#realPath(this.#normal(file)),
  };
  readonly #options: HandlerFilesOptions;
  readonly #kinds = new Map<string, ReturnType<FileSystem["kind"]>>();
  readonly #folders = new Map<string, boolean>();
  readonly #texts = new Map<string, string>();
  readonly #mayBeGlobal = new Map<string, boolean>();
  /** By a folder from the root, the closest tsconfig.json. */
  readonly #configs = new Map<string, string | undefined>();
  /** By a tsconfig.json, the ones that it refers to, and the files that it includes. */
  readonly #references = new Map<string, readonly string[]>();
  readonly #included = new Map<string, ReadonlySet<string>>();
  readonly #configReader: ConfigReader = {
    referencesOf: (config) => this.#referencesOf(config),
    includes: (config, file) => unlessBroken(() => this.includedBy(config).has(file)) ?? false,
  };
  readonly #absolutes = new Map<string, string>();
  readonly #outFolder: string;

  constructor(options: HandlerFilesOptions) {
    this.#options = { ...options, root: options.fileSystem.realPath(options.root) };
    this.#outFolder = this.absolute(options.out);
    this.generatedIndex = `${this.#outFolder}/index.ts`;
  }

  /** Every root-relative path that was read or looked for, outside installed packages and the output. */
  get dependencies(): string[] {
    return [...this.#kinds.keys()].filter((file) => this.isAuthored(file)).map((file) => this.relative(file));
  }

  /** The paths and texts of each tsconfig.json and package.json that has been read. */
  get settings(): string[] {
    return [...this.#texts].flatMap((entry) => (SOURCE_FILE.test(entry[0]) ? [] : entry));
  }

  textAsRead(file: string): string | undefined {
    return this.#texts.get(file);
  }

  /**
   * Reads again the root-relative files that were edited, and the output. Returns the files whose text differs, and
   * whether an import may now lead elsewhere.
   */
  reread(edited: ReadonlySet<string> | "any", isSameOutput: boolean): { changed: string[]; haveFilesMoved: boolean } {
    const { fileSystem } = this.#options;
    const named = Array.from(edited === "any" ? [] : edited, (file) => this.absolute(file));
    const suspects = new Set(named.flatMap((file) => [file, fileSystem.realPath(file)]));
    let haveFilesMoved = edited === "any" || this.#kinds.size > MOST_KINDS_KEPT + 20 * this.#texts.size;
    for (const [file, kind] of this.importsGenerated && !isSameOutput ? this.#kinds : [])
      haveFilesMoved ||= this.isGenerated(file) && this.#kindNow(file) !== kind;
    if (haveFilesMoved) for (const kept of [this.#kinds, this.#folders, this.#configs]) kept.clear();
    if (edited === "any") this.#mayBeGlobal.clear();
    for (const file of suspects) this.#mayBeGlobal.delete(file);
    const changed: string[] = [];
    for (const [file, text] of this.#texts) {
      if (this.isGenerated(file) ? isSameOutput : edited !== "any" && !suspects.has(file)) continue;
      if (this.#textNow(file) === text) continue;
      this.#texts.delete(file);
      changed.push(file);
    }
    // A tsconfig.json or a package.json decides where imports lead.
    haveFilesMoved ||= changed.some((file) => !SOURCE_FILE.test(file));
    if (haveFilesMoved) for (const kept of [this.#references, this.#included]) kept.clear();
    return { changed, haveFilesMoved };
  }

  /** The generated file that declares one of the index's names. */
  declarerOf(name: string): string | undefined {
    const file = this.#options.generated()?.declarerOf(name);
    return file === undefined ? undefined : this.absolute(file);
  }

  /** With forward slashes, as TypeScript spells it. */
  absolute(file: string): string {
    const known = this.#absolutes.get(file) ?? path.join(this.#options.root, file).replaceAll(path.sep, "/");
    this.#absolutes.set(file, known);
    return known;
  }

  relative(file: string): string {
    return path.relative(this.#options.root, file).replaceAll(path.sep, "/") || ".";
  }

  isGenerated(file: string): boolean {
    return isWithin(file, this.#outFolder);
  }

  isInstalled(file: string): boolean {
    return /(^|[\\/])node_modules([\\/]|$)/.test(file);
  }

  /** Whether the user wrote a file, so that a diagnostic there is one that they can act on. */
  isAuthored(file: string): boolean {
    return !this.isInstalled(file) && !this.isGenerated(file);
  }

  /** The tsconfig.json that applies to a root-relative file, as an absolute path. */
  configOf(file: string): string | undefined {
    const own = path.posix.dirname(file);
    if (!this.#configs.has(own)) this.#configs.set(own, this.#configAbove(this.absolute(own)));
    const closest = this.#configs.get(own);
    return closest && owningConfig(closest, this.absolute(file), this.#configReader);
  }

  /** The options of a tsconfig.json, or of handlers that have none, or else what is wrong with the file. */
  optionsOf(config: string | undefined): { options: ts.CompilerOptions } | Diagnostic {
    if (config === undefined) return { options: { ...WITHOUT_TSCONFIG, ...ALWAYS } };
    try {
      return { options: { ...this.#parseConfig(config, () => []).options, ...ALWAYS } };
    } catch (error) {
      if (!(error instanceof Error)) throw error;
      return diagnostic(
        "invalid-handler",
        wholeFile(this.relative(config)),
        `This file cannot be read: ${error.message}`,
        {
          hint: "Handlers' types are read with the closest tsconfig.json. Run `tsc` to see its mistakes.",
        },
      );
    }
  }

  /** The files that a tsconfig.json includes. One that it lists by name may not exist. */
  includedBy(config: string): ReadonlySet<string> {
    const known = this.#included.get(config);
    if (known) return known;
    const [entries, realPath] = [this.#entries.bind(this), this.#realPath.bind(this)];
    const { fileNames } = this.#parseConfig(config, (folder, extensions, excludes, includes, depth) =>
      ts.matchFiles(folder, extensions, excludes ?? [], includes, false, this.#options.root, depth, entries, realPath),
    );
    const included = new Set(fileNames.sort());
    this.#included.set(config, included);
    return included;
  }

  /** Those of some files that may change a handler's types without being imported. */
  globalsAmong(files: readonly string[]): string[] {
    const { fileSystem, mayDeclareGlobals: ask = (file) => mayDeclareGlobals(fileSystem, file) } = this.#options;
    return files.filter((file) => {
      const answer = this.#mayBeGlobal.get(file) ?? (!this.isGenerated(file) && ask(file));
      this.#mayBeGlobal.set(file, answer);
      return answer;
    });
  }

  span(file: ts.SourceFile, start: number, end: number): Locatable {
    return new Source(this.relative(file.fileName), file.text).span(start, end);
  }

  at(node: ts.Node): Locatable {
    return this.span(node.getSourceFile(), node.getStart(), node.getEnd());
  }

  #referencesOf(config: string): readonly string[] {
    const read = (): string[] | undefined =>
      this.#parseConfig(config, () => []).projectReferences?.map(ts.resolveProjectReferencePath);
    const references = this.#references.get(config) ?? unlessBroken(read) ?? [];
    this.#references.set(config, references);
    return references;
  }

  #configAbove(folder: string): string | undefined {
    const config = path.posix.join(folder, TSCONFIG);
    if (this.#kind(config) === "file") return config;
    return folder === path.dirname(folder) ? undefined : this.#configAbove(path.dirname(folder));
  }

  #kind(file: string): ReturnType<FileSystem["kind"]> {
    if (!this.#kinds.has(file)) this.#kinds.set(file, this.#kindNow(file));
    return this.#kinds.get(file);
  }

  #kindNow(file: string): ReturnType<FileSystem["kind"]> {
    if (!this.isGenerated(file)) return this.#options.fileSystem.kind(file);
    this.importsGenerated = true;
    return this.#options.generated()?.has(this.#inOutput(file)) ? "file" : "folder";
  }

  #inOutput(file: string): string {
    return this.#options.out + file.slice(this.#outFolder.length);
  }

  #textNow(file: string): string {
    // TypeScript reads a `/// <reference>` without checking that it exists. A missing one is treated as empty.
    if (this.#kind(file) !== "file") return "";
    if (this.isGenerated(file)) return this.#options.generated()?.file(this.#inOutput(file)) ?? "";
    return contentText(this.#options.fileSystem.read(file) ?? "").replace(/\r\n?/g, "\n");
  }

  #text(file: string): string {
    const text = this.#texts.get(file) ?? this.#textNow(file);
    this.#texts.set(file, text);
    return text;
  }

  #isFolder(folder: string): boolean {
    const { fileSystem, out } = this.#options;
    const answer =
      this.#folders.get(folder) ??
      (this.isGenerated(folder) || isWithin(out, this.relative(folder)) || fileSystem.kind(folder) === "folder");
    this.#folders.set(folder, answer);
    return answer;
  }

  #realPath(file: string): string {
    const { fileSystem } = this.#options;
    return this.isGenerated(file) || !fileSystem.kind(file)
      ? file
      : fileSystem.realPath(file).replaceAll(path.sep, "/");
  }

  #entries(folder: string): FolderEntries {
    const { fileSystem } = this.#options;
    const isListed = !this.isGenerated(folder) && fileSystem.kind(folder) === "folder";
    const entries = [...(isListed ? fileSystem.entries(folder) : [])];
    return {
      files: entries.flatMap(([name, kind]) => (kind === "file" ? [name] : [])),
      directories: entries.flatMap(([name, kind]) => (kind === "file" ? [] : [name])),
    };
  }

  /** Throws when the file is not JSON. */
  #parseConfig(config: string, readDirectory: ts.ParseConfigHost["readDirectory"]): ts.ParsedCommandLine {
    const { config: json, error } = ts.parseConfigFileTextToJson(config, this.#text(config));
    if (error) throw new Error(ts.flattenDiagnosticMessageText(error.messageText, " "));
    const host = { ...this.host, useCaseSensitiveFileNames: false, readDirectory };
    return ts.parseJsonConfigFileContent(json, host, path.posix.dirname(config), undefined, config);
  }

  /** TypeScript may ask for a path that is relative, or has a dot segment or a last slash. */
  #normal(file: string): string {
    const isNormal = file.startsWith("/") && !/\/\.{0,2}(\/|$)/.test(file);
    return isNormal ? file : path.resolve(this.#options.root, file).replaceAll(path.sep, "/");
  }
}

/** The first syntax error of a file, whose exports and types are then not to be trusted. */
export function syntaxProblem(
  file: ts.SourceFile,
  program: ts.Program,
  handlerFiles: HandlerFiles,
): Diagnostic | undefined {
  const [error] = program.getSyntacticDiagnostics(file);
  if (!error) return undefined;
  const message = `This file does not parse: ${ts.flattenDiagnosticMessageText(error.messageText, " ")}`;
  return diagnostic("invalid-handler", handlerFiles.span(file, error.start, error.start + error.length), message, {
    hint: "Fix it, and check that the file is saved as UTF-8.",
  });
}

/** What a symbol stands for, behind any imports and re-exports. */
export function behindAliases(symbol: ts.Symbol, checker: ts.TypeChecker): ts.Symbol {
  return symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/** A file's export as written there, and what it stands for behind any re-exports. */
export function findExport(
  file: ts.SourceFile,
  name: string,
  checker: ts.TypeChecker,
): { written: ts.Symbol; target: ts.Symbol } | undefined {
  // The checker has no symbol for a CommonJS file, though the binder does.
  const bound: BoundFile = file;
  const module = checker.getSymbolAtLocation(file) ?? bound.symbol;
  const written = module && checker.tryGetMemberInModuleExports(name, module);
  return written && { written, target: behindAliases(written, checker) };
}
