import path from "node:path";
import { type FileSystemHost, Project, ts } from "ts-morph";
import { type Locatable, Source } from "../diagnostics/source.js";
import { isWithin } from "../model/paths.js";
import type { FileView } from "./file-view.js";

export interface WorkspaceOptions {
  readonly root: string;
  readonly view: FileView;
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

const utf8 = new TextDecoder();

/** The user's TypeScript, read-only, with one ts-morph project for each tsconfig.json. */
export class Workspace {
  /** Every root-relative path that was read or looked for, outside installed packages and the output. */
  readonly dependencies: Set<string> = new Set();
  readonly #options: WorkspaceOptions;
  readonly #projects = new Map<string | undefined, Project>();
  #generated: ReadonlyMap<string, string> | undefined;
  #isWalking = false;

  constructor(options: WorkspaceOptions) {
    this.#options = { ...options, root: options.view.realPath(options.root) };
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
        fileSystem: this.#host(),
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

  #kind(file: string): ReturnType<FileView["kind"]> {
    if (this.isGenerated(file)) return this.#generatedFile(file) === undefined ? "folder" : "file";
    if (this.isAuthored(file)) this.dependencies.add(this.relative(file));
    return this.#options.view.kind(file);
  }

  #host(): FileSystemHost {
    const { view, root, out } = this.#options;
    const refuse = (): never => {
      throw new TypeError("Reading handlers needs nothing but synchronous reads.");
    };
    const readFileSync = (file: string): string => {
      // Only a `/// <reference>` is read without a look first, and a missing one declares nothing.
      if (this.#kind(file) !== "file") return "";
      const content = this.isGenerated(file) ? (this.#generatedFile(file) ?? "") : view.read(file);
      return (typeof content === "string" ? content : utf8.decode(content)).replace(/\r\n?/g, "\n");
    };
    const isFolder = (folder: string): boolean =>
      this.isGenerated(folder) || isWithin(out, this.relative(folder)) || view.kind(folder) === "folder";
    const isListed = (folder: string): boolean =>
      !this.isGenerated(folder) && (this.#isWalking || !this.isAuthored(folder)) && view.kind(folder) === "folder";
    return {
      isCaseSensitive: () => true,
      getCurrentDirectory: () => root,
      readFileSync,
      fileExistsSync: (file) => this.#kind(file) === "file",
      directoryExistsSync: isFolder,
      realpathSync: (file) => (this.isGenerated(file) || !view.kind(file) ? file : view.realPath(file)),
      readDirSync: (folder) =>
        (isListed(folder) ? view.names(folder) : []).map((entry) => {
          const name = path.join(folder, entry);
          const kind = view.kind(name);
          return { name, isFile: kind === "file", isDirectory: kind === "folder", isSymlink: false };
        }),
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
