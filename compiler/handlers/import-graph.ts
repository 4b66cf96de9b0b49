import { ts } from "ts-morph";
import type { HandlerFiles } from "./programs.js";
import { targetOf } from "./typescript/internals.js";
import { LIBRARY_FOLDER, StandardLibrary } from "./typescript/standard-library.js";

interface Import {
  readonly specifier: string;
  readonly mode: ts.ResolutionMode;
  readonly result: ts.ResolvedModuleWithFailedLookupLocations;
  readonly target: string | undefined;
  /** For named imports from the generated index: the file that declares each name. */
  readonly declarers: ReadonlyMap<string, string | undefined> | undefined;
}

export interface Fingerprint {
  /** A digest of the options, and of the global and the installed files in their order. */
  readonly shared: string;
  /** Each other file, with a digest of its text and of where its imports lead. */
  readonly own: readonly (readonly [file: string, digest: string])[];
}

interface Module {
  /** Undefined once the file has changed, until a program needs it again. */
  source: ts.SourceFile | undefined;
  imports: readonly Import[];
  /** Whether it can change the types of files that do not import it. */
  isGlobal: boolean;
  changedAt: number;
}

/**
 * The files that one tsconfig.json's programs have loaded, and what each imports. Programs share the parsed files, so one
 * of a few roots is quick to make. Paths are absolute.
 */
export class ImportGraph {
  /** Goes up with each change. */
  version = 0;
  readonly options: ts.CompilerOptions;
  readonly #files: HandlerFiles;
  readonly #library: StandardLibrary;
  readonly #modules = new Map<string, Module>();
  #resolutions: ts.ModuleResolutionCache;

  constructor(options: ts.CompilerOptions, files: HandlerFiles) {
    this.options = options;
    this.#files = files;
    this.#library = new StandardLibrary(options);
    this.#resolutions = this.#newResolutions();
  }

  /**
   * A program of a few roots. The generated index leads to every agent and handler, so only those of its imports are
   * followed that declare a name which the program uses.
   */
  smallProgram(roots: readonly string[]): ts.Program {
    const index = this.#files.generatedIndex;
    if (!this.#modules.get(index)?.source) return this.program(roots);
    const followed = new Set<string | undefined>();
    let files = roots;
    for (let program: ts.Program | undefined; ; ) {
      const count = followed.size;
      for (const { target, declarers } of files.flatMap((file) => this.#modules.get(file)?.imports ?? [])) {
        if (target === index && !declarers) return this.program(roots);
        for (const declarer of declarers?.values() ?? []) followed.add(declarer);
      }
      if (program && followed.size === count) return program;
      program = this.program(roots, followed);
      files = program.getSourceFiles().map(({ fileName }) => fileName);
    }
  }

  /** `followed` limits the imports of the generated index. */
  program(roots: readonly string[], followed?: ReadonlySet<string | undefined>): ts.Program {
    const program = ts.createProgram([...new Set(roots)], this.options, {
      ...this.#files.host,
      getSourceFile: (file) => this.#source(file),
      getDefaultLibFileName: (options) => `${LIBRARY_FOLDER}/${ts.getDefaultLibFileName(options)}`,
      getCanonicalFileName: (file) => file,
      useCaseSensitiveFileNames: () => true,
      getNewLine: () => "\n",
      writeFile: () => {},
      getModuleResolutionCache: () => this.#resolutions,
      resolveModuleNameLiterals: (literals, file, _redirected, _options, source) =>
        this.#importsOf(literals, file, source).map(({ target, result }) =>
          followed?.has(target) === false && file === this.#files.generatedIndex
            ? { resolvedModule: undefined }
            : result,
        ),
    });
    this.#library.declareGlobals(program);
    return program;
  }

  /** Records that a file's text differs. */
  markChanged(file: string): void {
    const module = this.#modules.get(file);
    if (module) Object.assign(module, { source: undefined, changedAt: ++this.version });
  }

  /** Marks each file whose imports now lead elsewhere. `haveFilesMoved` is false when only the generated index changed. */
  relink(haveFilesMoved: boolean): void {
    if (haveFilesMoved) {
      this.#resolutions = this.#newResolutions();
      this.version++;
    }
    for (const [file, { source, imports }] of this.#modules) {
      const hasMoved = ({ specifier, mode, target, declarers }: Import): boolean =>
        (haveFilesMoved && this.#resolve(specifier, file, mode).resolvedModule?.resolvedFileName !== target) ||
        [...(declarers ?? [])].some(([name, declarer]) => this.#files.declarerOf(name) !== declarer);
      if (source && imports.some(hasMoved)) this.markChanged(file);
    }
  }

  /** The files that have changed since a version, and all that import them, however indirectly. */
  affectedSince(version: number): Set<string> {
    if (version === this.version) return new Set();
    return this.withImporters(
      [...this.#modules].flatMap(([file, { changedAt }]) => (changedAt > version ? [file] : [])),
    );
  }

  /** Some files, and all that import them, however indirectly. */
  withImporters(files: readonly string[]): Set<string> {
    const affected = new Set(files);
    const importers = new Map<string | undefined, string[]>();
    for (const [file, { imports }] of this.#modules) {
      for (const { target, declarers } of imports) {
        // The index passes on every agent's types, but an importer depends only on those that it names.
        for (const declarer of declarers?.values() ?? [target]) {
          const used = declarer ?? target;
          const known = importers.get(used) ?? [];
          importers.set(used, known);
          known.push(file);
        }
      }
    }
    for (const file of affected) for (const importer of importers.get(file) ?? []) affected.add(importer);
    return affected;
  }

  /** Among some roots and all that they import: the global files in a program's order, and those not loaded as they are now. */
  survey(roots: readonly string[]): { globals: string[]; unloaded: string[] } {
    const [globals, unloaded] = [[] as string[], roots.filter((root) => !this.#modules.has(root))];
    const seen = new Set<string>();
    const visit = (file: string): void => {
      const module = this.#modules.get(file);
      if (!module || seen.has(file)) return;
      seen.add(file);
      if (!module.source) unloaded.push(file);
      else for (const { target } of module.imports) if (target !== undefined) visit(target);
      if (module.isGlobal) globals.push(file);
    };
    for (const root of roots) visit(root);
    return { globals, unloaded };
  }

  /** What a program is made of, for a later process to compare with its own. */
  fingerprint(program: ts.Program, digest: (text: string) => string): Fingerprint {
    const own: [string, string][] = [];
    const shared = [JSON.stringify(this.options), ...this.#files.settings];
    for (const { fileName } of program.getSourceFiles()) {
      const { imports = [], isGlobal } = this.#modules.get(fileName) ?? {};
      const targets = imports.map(({ target, declarers }) => [target, ...(declarers?.values() ?? [])]);
      const state = digest(JSON.stringify([fileName, targets]) + (this.#files.textAsRead(fileName) ?? ""));
      if (isGlobal || this.#files.isInstalled(fileName)) shared.push(state);
      else own.push([fileName, state]);
    }
    return { shared: digest(JSON.stringify(shared)), own };
  }

  /** The global files of a program, with those that its options bring. */
  globalsOf(program: ts.Program): string[] {
    return program
      .getSourceFiles()
      .map(({ fileName }) => fileName)
      .filter((file) => this.#modules.get(file)?.isGlobal)
      .sort();
  }

  #source(file: string): ts.SourceFile {
    const known = this.#modules.get(file);
    if (known?.source && !this.#library.isPlaceholder(known.source)) return known.source;
    const text = this.#library.text(file) ?? this.#files.host.readFile(file).replace(/^\ufeff/, "");
    const source = ts.createSourceFile(file, text, targetOf(this.options));
    this.#modules.set(file, { source, imports: [], isGlobal: isGlobal(source), changedAt: known?.changedAt ?? 0 });
    return source;
  }

  #importsOf(literals: readonly ts.StringLiteralLike[], file: string, source: ts.SourceFile): readonly Import[] {
    const module = this.#modules.get(file);
    if (module?.imports.length === literals.length) return module.imports;
    const imports = literals.map((literal): Import => {
      const mode = ts.getModeForUsageLocation(source, literal, this.options);
      const result = this.#resolve(literal.text, file, mode);
      const target = result.resolvedModule?.resolvedFileName;
      const names = target === this.#files.generatedIndex ? importedNames(literal) : undefined;
      const declarers = names && new Map(names.map((name) => [name, this.#files.declarerOf(name)]));
      return { specifier: literal.text, mode, result, target, declarers };
    });
    if (module) module.imports = imports;
    return imports;
  }

  #resolve(specifier: string, from: string, mode: ts.ResolutionMode): ts.ResolvedModuleWithFailedLookupLocations {
    const resolve = (how: ts.ResolutionMode): ts.ResolvedModuleWithFailedLookupLocations =>
      ts.resolveModuleName(specifier, from, this.options, this.#files.host, this.#resolutions, undefined, how);
    const result = resolve(mode);
    // Under `nodenext`, files are resolved as CommonJS, which needs no extensions but misses a package of ES modules alone.
    return result.resolvedModule || mode !== undefined ? result : resolve(ts.ModuleKind.ESNext);
  }

  #newResolutions(): ts.ModuleResolutionCache {
    return ts.createModuleResolutionCache(this.#files.absolute("."), (file) => file, this.options);
  }
}

/** The names in `import { a, b } from …`. Undefined for any other form, which may use them all. */
function importedNames({ parent }: ts.StringLiteralLike): string[] | undefined {
  const clause = parent && ts.isImportDeclaration(parent) ? parent.importClause : undefined;
  if (!clause?.namedBindings || clause.name || !ts.isNamedImports(clause.namedBindings)) return undefined;
  return clause.namedBindings.elements.map(({ name, propertyName = name }) => propertyName.text);
}

function isGlobal(source: ts.SourceFile): boolean {
  const { fileName, text, statements, referencedFiles, typeReferenceDirectives, libReferenceDirectives } = source;
  if (referencedFiles.length + typeReferenceDirectives.length + libReferenceDirectives.length > 0) return true;
  if (fileName.endsWith(".json")) return false;
  if (!ts.isExternalModule(source)) return !(/\.c?js$/.test(fileName) && /^(module\.)?exports\b/m.test(text));
  return statements.some(
    (statement) =>
      ts.isNamespaceExportDeclaration(statement) ||
      (ts.isModuleDeclaration(statement) && (ts.isStringLiteral(statement.name) || statement.name.text === "global")),
  );
}
