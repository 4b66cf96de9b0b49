import path from "node:path";
import { type FileSystemHost, Project, ts } from "ts-morph";
import { type Diagnostic, diagnostic } from "../diagnostics/reporter.js";
import { type Locatable, Source, wholeFile } from "../diagnostics/source.js";
import { isWithin } from "../model/paths.js";
import { contentText, type FileSystem } from "../model/source-tree.js";
import type { Draft } from "./draft.js";

export interface HandlerFilesOptions {
  readonly root: string;
  readonly fileSystem: FileSystem;
  /** The output folder, relative to the root. What is stored there is never read, since it may be stale or absent. */
  readonly out: string;
  /** What to see there instead. Called only if something imports it. */
  readonly generated: () => Draft | undefined;
}

const WITHOUT_TSCONFIG: ts.CompilerOptions = {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.Preserve,
  lib: ["lib.esnext.d.ts"],
  types: ["node"],
};

/** Without `strictNullChecks`, `string | null` would read as `string`. */
const ALWAYS: ts.CompilerOptions = { strictNullChecks: true, allowJs: true };

/** An import that is being typed is looked for in many places. */
const MOST_KINDS_KEPT = 50_000;

/** The user's TypeScript, read-only. What it has read it keeps, by absolute path, until `reread`. */
export class HandlerFiles {
  readonly generatedIndex: string;
  /** Whether anything has been looked for in the output folder. */
  importsGenerated = false;
  readonly #options: HandlerFilesOptions;
  readonly #kinds = new Map<string, ReturnType<FileSystem["kind"]>>();
  readonly #folders = new Map<string, boolean>();
  readonly #texts = new Map<string, string>();
  /** By a folder from the root, the closest tsconfig.json. */
  readonly #configs = new Map<string, string | undefined>();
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
    const changed: string[] = [];
    for (const [file, text] of this.#texts) {
      if (this.isGenerated(file) ? isSameOutput : edited !== "any" && !suspects.has(file)) continue;
      if (this.#textNow(file) === text) continue;
      this.#texts.delete(file);
      changed.push(file);
    }
    // A tsconfig.json or a package.json decides where imports lead.
    return { changed, haveFilesMoved: haveFilesMoved || changed.some((file) => !/\.[cm]?[jt]sx?$/.test(file)) };
  }

  /** The generated file that declares one of the index's names. */
  declarerOf(name: string): string | undefined {
    const file = this.#options.generated()?.declarerOf(name);
    return file === undefined ? undefined : this.absolute(file);
  }

  /** With forward slashes, as TypeScript spells it. */
  absolute(file: string): string {
    return path.join(this.#options.root, file).replaceAll(path.sep, "/");
  }

  relative(file: string): string {
    return path.relative(this.#options.root, file).replaceAll(path.sep, "/") || ".";
  }

  isGenerated(file: string): boolean {
    return isWithin(file, this.#outFolder);
  }

  /** Whether the user wrote a file, so that a diagnostic there is one that they can act on. */
  isAuthored(file: string): boolean {
    return !file.split(/[\\/]/).includes("node_modules") && !this.isGenerated(file);
  }

  /** The closest tsconfig.json above a root-relative file, as an absolute path. */
  configOf(file: string): string | undefined {
    const own = path.posix.dirname(file);
    if (!this.#configs.has(own)) this.#configs.set(own, this.#configAbove(this.absolute(own)));
    return this.#configs.get(own);
  }

  /** A project with no files yet. Throws when the tsconfig.json is not JSON. */
  project(config: string | undefined, isWalking = false): Project {
    return new Project({
      fileSystem: this.#forTsMorph(isWalking),
      skipAddingFilesFromTsConfig: true,
      skipFileDependencyResolution: true,
      ...(config !== undefined && { tsConfigFilePath: config }),
      compilerOptions: config === undefined ? { ...WITHOUT_TSCONFIG, ...ALWAYS } : ALWAYS,
    });
  }

  /** The files that a tsconfig.json includes. At any other time, the user's folders are not walked. */
  includedBy(config: string): string[] {
    const files = this.project(config, true).addSourceFilesFromTsConfig(config);
    return files.map((file): string => file.getFilePath()).sort();
  }

  span(file: ts.SourceFile, start: number, end: number): Locatable {
    return new Source(this.relative(file.fileName), file.text).span(start, end);
  }

  at(node: ts.Node): Locatable {
    return this.span(node.getSourceFile(), node.getStart(), node.getEnd());
  }

  #configAbove(folder: string): string | undefined {
    const config = path.posix.join(folder, "tsconfig.json");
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

  #forTsMorph(isWalking: boolean): FileSystemHost {
    const { fileSystem, root, out } = this.#options;
    const refuse = (): never => {
      throw new TypeError("Reading handlers needs nothing but synchronous reads.");
    };
    const readFileSync = (file: string): string => {
      // A walk wants the names of the source files, and ts-morph would parse them all.
      if (isWalking && /\.[cm]?[jt]sx?$/.test(file)) return "";
      const text = this.#texts.get(file) ?? this.#textNow(file);
      this.#texts.set(file, text);
      return text;
    };
    const isFolder = (folder: string): boolean => {
      const answer =
        this.#folders.get(folder) ??
        (this.isGenerated(folder) || isWithin(out, this.relative(folder)) || fileSystem.kind(folder) === "folder");
      this.#folders.set(folder, answer);
      return answer;
    };
    const isListed = (folder: string): boolean =>
      !this.isGenerated(folder) && (isWalking || !this.isAuthored(folder)) && fileSystem.kind(folder) === "folder";
    return {
      isCaseSensitive: () => true,
      getCurrentDirectory: () => root,
      readFileSync,
      fileExistsSync: (file) => this.#kind(file) === "file",
      directoryExistsSync: isFolder,
      realpathSync: (file) => (this.isGenerated(file) || !fileSystem.kind(file) ? file : fileSystem.realPath(file)),
      readDirSync: (folder) =>
        Array.from(isListed(folder) ? fileSystem.entries(folder) : [], ([entry, kind]) => ({
          name: path.join(folder, entry),
          isFile: kind === "file",
          isDirectory: kind !== "file",
          isSymlink: false,
        })),
      readFile: refuse,
      fileExists: refuse,
      directoryExists: refuse,
      glob: refuse,
      globSync: refuse,
      writeFile: refuse,
      writeFileSync: refuse,
      mkdir: refuse,
      mkdirSync: refuse,
      move: refuse,
      moveSync: refuse,
      copy: refuse,
      copySync: refuse,
      delete: refuse,
      deleteSync: refuse,
    };
  }
}

/** The project of one tsconfig.json with some root-relative files in it, or what is wrong with the tsconfig. */
export function openProject(
  handlerFiles: HandlerFiles,
  config: string | undefined,
  files: readonly string[],
): Project | Diagnostic {
  let project: Project;
  try {
    project = handlerFiles.project(config);
  } catch (error) {
    if (config === undefined || !(error instanceof Error)) throw error;
    return diagnostic(
      "invalid-handler",
      wholeFile(handlerFiles.relative(config)),
      `This file cannot be read: ${error.message}`,
      {
        hint: "Handlers' types are read with the closest tsconfig.json. Run `tsc` to see its mistakes.",
      },
    );
  }
  for (const file of files) project.addSourceFileAtPath(handlerFiles.absolute(file));
  return project;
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

/** A file's export as written there, and what it stands for behind any re-exports. */
export function findExport(
  file: ts.SourceFile,
  name: string,
  checker: ts.TypeChecker,
): { written: ts.Symbol; target: ts.Symbol } | undefined {
  // The checker has no symbol for a CommonJS file, though the binder does.
  const bound: ts.SourceFile & { symbol?: ts.Symbol } = file;
  const module = checker.getSymbolAtLocation(file) ?? bound.symbol;
  const written = module && checker.tryGetMemberInModuleExports(name, module);
  return (
    written && { written, target: written.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(written) : written }
  );
}
