import type { Document } from "yaml";
import { analyse } from "./analysis/analyse.js";
import type { HandlerOptions } from "./analysis/functions/handlers.js";
import type { PartialModel } from "./analysis/partial-model.js";
import { type FactKind, FactLog } from "./diagnostics/facts.js";
import { type Diagnostic, hasErrors, Reporter } from "./diagnostics/reporter.js";
import type { Source } from "./diagnostics/source.js";
import { emit } from "./emit/emit.js";
import type { Project } from "./model/ir.js";
import { asTree, type FileContent, memoryTree, type SourceFiles, type SourceTree } from "./model/source-tree.js";
import { decode, ParseCache, type ParsedFile, parseProject } from "./syntax/parse.js";
import type { FileKind } from "./syntax/schemas/index.js";

export interface WorkspaceOptions extends HandlerOptions {
  /** Whether analysis keeps what `facts` returns. */
  readonly recordFacts?: boolean | undefined;
}

interface Analysed {
  readonly project: Project;
  readonly model: PartialModel;
  readonly diagnostics: readonly Diagnostic[];
  readonly log: FactLog;
}

/** A project that is being edited. Every answer is that of a cold `check` or `compile` of the same files. */
export class Workspace {
  /** The project's files, with every update. */
  readonly tree: SourceTree;
  readonly #options: WorkspaceOptions;
  readonly #updates = new Map<string, FileContent | undefined>();
  readonly #parsed = new ParseCache();
  #analysed: Analysed | undefined;

  constructor(sources: SourceTree | SourceFiles = {}, options: WorkspaceOptions = {}) {
    const [base, updates] = [asTree(sources), this.#updates];
    this.#options = options;
    this.tree = {
      read: (path) => (updates.has(path) ? updates.get(path) : base.read(path)),
      list: (folder, how) => [
        ...base.list(folder, how).filter((path) => !updates.has(path)),
        ...memoryTree(new Map([...updates].flatMap(([path, text]) => (text === undefined ? [] : [[path, text]])))).list(
          folder,
        ),
      ],
    };
  }

  /** Sets the content of a file, in place of what the sources hold. It creates a new file, and `undefined` deletes one. */
  update(path: string, content: FileContent | undefined): void {
    this.#updates.set(path, content);
    this.#analysed = undefined;
  }

  /** Drops the update of a file, as when an editor closes it, so that the sources count again. */
  revert(path: string): void {
    this.#updates.delete(path);
    this.#analysed = undefined;
  }

  /** Reads the sources again after they have changed. Updates stay. */
  refresh(): void {
    this.#analysed = undefined;
  }

  /** The diagnostics of one file, or of all, in the order of files and positions. */
  diagnostics(path?: string): readonly Diagnostic[] {
    const { diagnostics } = this.#analyse();
    return path === undefined ? diagnostics : diagnostics.filter(({ file }) => file === path);
  }

  /** Only files that have a diagnostic are keys. */
  diagnosticsByFile(): ReadonlyMap<string, readonly Diagnostic[]> {
    const byFile = new Map<string, Diagnostic[]>();
    for (const found of this.diagnostics()) {
      const list = byFile.get(found.file) ?? [];
      list.push(found);
      byFile.set(found.file, list);
    }
    return byFile;
  }

  /** A file's text as the compiler sees it, without a byte-order mark and with line feeds alone. */
  source(path: string): Source | undefined {
    const content = this.tree.read(path);
    return content === undefined ? undefined : decode(path, content, new Reporter());
  }

  /** A YAML file's validated data, and its places. */
  parsed<Kind extends FileKind>(kind: Kind, path: string): ParsedFile<Kind> | undefined {
    const content = this.tree.read(path);
    return content === undefined ? undefined : this.#parsed.parse(kind, path, content);
  }

  /** A YAML file's syntax tree, with offsets into its `source`. Lines that are not YAML yet are mended or left out. */
  document(kind: FileKind, path: string): Document.Parsed | undefined {
    return this.parsed(kind, path)?.place.document;
  }

  /** What is known despite any errors. Do not keep it across an update. */
  get model(): PartialModel {
    return this.#analyse().model;
  }

  /** What analysis has recorded about one file, or about all. Empty without the option `recordFacts`. */
  facts<Fact>(kind: FactKind<Fact>, path?: string): readonly Fact[] {
    const byFile = kind.in(this.#analyse().log);
    return path === undefined ? [...byFile.values()].flat() : (byFile.get(path) ?? []);
  }

  /** Undefined when there is an error. */
  get project(): Project | undefined {
    const { project, diagnostics } = this.#analyse();
    return hasErrors(diagnostics) ? undefined : project;
  }

  /** Generated text by root-relative path. Empty when there is an error. */
  emit(): ReadonlyMap<string, string> {
    const { project } = this;
    return project ? emit(project) : new Map();
  }

  #analyse(): Analysed {
    if (this.#analysed) return this.#analysed;
    const log = new FactLog();
    const reporter = new Reporter(this.#options.recordFacts ? log : undefined);
    const found = analyse(parseProject(this.tree, reporter, this.#parsed), this.tree, reporter, this.#options);
    this.#analysed = { ...found, diagnostics: reporter.diagnostics, log };
    return this.#analysed;
  }
}
