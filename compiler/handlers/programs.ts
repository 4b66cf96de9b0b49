import path from "node:path";
import { type FileSystemHost, Project, ts } from "ts-morph";
import { type Diagnostic, diagnostic } from "../diagnostics/reporter.js";
import { type Locatable, Source, wholeFile } from "../diagnostics/source.js";
import { isWithin } from "../model/paths.js";
import { contentText, type FileSystem } from "../model/source-tree.js";

export interface HandlerFilesOptions {
  readonly root: string;
  readonly fileSystem: FileSystem;
  /** The output folder, relative to the root. What is stored there is never read, since it may be stale or absent. */
  readonly out: string;
  /** The files to see there instead, by root-relative path. Called only if something imports them. */
  readonly generated: () => ReadonlyMap<string, string>;
}

const WITHOUT_TSCONFIG: ts.CompilerOptions = {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.Preserve,
  lib: ["lib.esnext.d.ts"],
  types: ["node"],
};

/** Without `strictNullChecks`, `string | null` would read as `string`. */
const ALWAYS: ts.CompilerOptions = { strictNullChecks: true, allowJs: true };

/** The user's TypeScript, read-only, with one ts-morph project for each tsconfig.json. */
export class HandlerFiles {
  /** Every root-relative path that was read or looked for, outside installed packages and the output. */
  readonly dependencies: Set<string> = new Set();
  readonly #options: HandlerFilesOptions;
  readonly #projects = new Map<string | undefined, Project>();
  #generated: ReadonlyMap<string, string> | undefined;
  #isWalking = false;

  constructor(options: HandlerFilesOptions) {
    this.#options = { ...options, root: options.fileSystem.realPath(options.root) };
  }

  absolute(file: string): string {
    return path.join(this.#options.root, file);
  }

  relative(file: string): string {
    return path.relative(this.#options.root, file).replaceAll(path.sep, "/") || ".";
  }

  isGenerated(file: string): boolean {
    return isWithin(this.relative(file), this.#options.out);
  }

  /** Whether the user wrote a file, so that a diagnostic there is one that they can act on. */
  isAuthored(file: string): boolean {
    return !file.split(/[\\/]/).includes("node_modules") && !this.isGenerated(file);
  }

  /** The closest tsconfig.json above a root-relative file, as an absolute path. */
  configOf(file: string): string | undefined {
    for (let folder = path.dirname(this.absolute(file)); ; folder = path.dirname(folder)) {
      const config = path.join(folder, "tsconfig.json");
      if (this.#kind(config) === "file") return config;
      if (folder === path.dirname(folder)) return undefined;
    }
  }

  /** Throws when the tsconfig.json is not JSON. */
  project(config: string | undefined): Project {
    const project =
      this.#projects.get(config) ??
      new Project({
        fileSystem: this.#forTsMorph(),
        skipAddingFilesFromTsConfig: true,
        skipFileDependencyResolution: true,
        ...(config !== undefined && { tsConfigFilePath: config }),
        compilerOptions: config === undefined ? { ...WITHOUT_TSCONFIG, ...ALWAYS } : ALWAYS,
      });
    this.#projects.set(config, project);
    return project;
  }

  /** Adds every file that a tsconfig.json includes. At any other time, the user's folders are not walked. */
  includeAll(config: string): void {
    this.#isWalking = true;
    this.project(config).addSourceFilesFromTsConfig(config);
    this.#isWalking = false;
  }

  span(file: ts.SourceFile, start: number, end: number): Locatable {
    return new Source(this.relative(file.fileName), file.text).span(start, end);
  }

  at(node: ts.Node): Locatable {
    return this.span(node.getSourceFile(), node.getStart(), node.getEnd());
  }

  #generatedFile(file: string): string | undefined {
    this.#generated ??= this.#options.generated();
    return this.#generated.get(this.relative(file));
  }

  #kind(file: string): ReturnType<FileSystem["kind"]> {
    if (this.isGenerated(file)) return this.#generatedFile(file) === undefined ? "folder" : "file";
    if (this.isAuthored(file)) this.dependencies.add(this.relative(file));
    return this.#options.fileSystem.kind(file);
  }

  #forTsMorph(): FileSystemHost {
    const { fileSystem, root, out } = this.#options;
    const refuse = (): never => {
      throw new TypeError("Reading handlers needs nothing but synchronous reads.");
    };
    const readFileSync = (file: string): string => {
      // TypeScript reads a `/// <reference>` without checking that it exists. A missing one is treated as empty.
      if (this.#kind(file) !== "file") return "";
      const content = this.isGenerated(file) ? (this.#generatedFile(file) ?? "") : fileSystem.read(file);
      return contentText(content ?? "").replace(/\r\n?/g, "\n");
    };
    const isFolder = (folder: string): boolean =>
      this.isGenerated(folder) || isWithin(out, this.relative(folder)) || fileSystem.kind(folder) === "folder";
    const isListed = (folder: string): boolean =>
      !this.isGenerated(folder) &&
      (this.#isWalking || !this.isAuthored(folder)) &&
      fileSystem.kind(folder) === "folder";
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
