import type { Document } from "yaml";
import { assertionFacts } from "./analysis/assertions.js";
import type { HandlerOptions } from "./analysis/functions/handlers.js";
import type { PartialModel } from "./analysis/partial-model.js";
import { type Checked, checker } from "./compile.js";
import type { FactKind } from "./diagnostics/facts.js";
import { type Diagnostic, Reporter } from "./diagnostics/reporter.js";
import type { Source } from "./diagnostics/source.js";
import { emitter } from "./emit/emit.js";
import type { BuildCache } from "./model/build-cache.js";
import { EditedTree } from "./model/edited-tree.js";
import { groupedBy } from "./model/groups.js";
import type { Project } from "./model/ir.js";
import { Memo } from "./model/memo.js";
import { CONFIG_FILE, sourceKind } from "./model/paths.js";
import { asTree, type FileContent, type SourceFiles, type SourceTree } from "./model/source-tree.js";
import { decode } from "./syntax/decode.js";
import { ParseCache, type ParsedFile } from "./syntax/parse.js";
import type { FileKind } from "./syntax/schemas/index.js";
import { unlessPastLimit } from "./syntax/yaml.js";

export interface WorkspaceOptions extends HandlerOptions {
  /** Whether analysis keeps what `facts` returns. */
  readonly recordFacts?: boolean | undefined;
  readonly buildCache?: BuildCache | undefined;
}

/**
 * A project that is being edited. Every answer is that of a cold `check` or `compile` of the same files. It works when
 * it is asked, and then only on what depends on the changes. Paths are relative to the root, with forward slashes.
 */
export class Workspace {
  protected readonly files: EditedTree;
  readonly #options: WorkspaceOptions;
  readonly #parsed = new ParseCache();
  readonly #emit = emitter();
  #check: (() => Checked) | undefined;
  #checked: Checked | undefined;

  constructor(sources: SourceTree | SourceFiles = {}, options: WorkspaceOptions = {}) {
    this.files = new EditedTree(asTree(sources));
    this.#options = options;
  }

  /** The project's files, with every update. */
  get tree(): SourceTree {
    return this.files;
  }

  /** Sets the content of a file, in place of what the sources hold. It creates a new file, and `undefined` deletes one. */
  update(path: string, content: FileContent | undefined): void {
    if (this.files.update(path, content)) this.invalidate();
  }

  /** Drops the update of a file, as when an editor closes it, so that the sources count again. */
  revert(path: string): void {
    this.files.revert(path);
    this.invalidate();
  }

  /** Reads the sources again after they have changed. Updates stay. */
  refresh(): void {
    this.files.refresh();
    this.invalidate();
  }

  /** The diagnostics of one file, or of all, in the order of files and positions. */
  diagnostics(path?: string): readonly Diagnostic[] {
    const { diagnostics } = this.#analyse();
    return path === undefined ? diagnostics : diagnostics.filter(({ file }) => file === path);
  }

  /** Only files that have a diagnostic are keys. */
  diagnosticsByFile(): ReadonlyMap<string, readonly Diagnostic[]> {
    return groupedBy(this.diagnostics(), ({ file }) => [file]);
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

  /**
   * A YAML file's syntax tree, with offsets into its `source`. Lines that are not YAML yet are mended or left out.
   * Undefined for a file that is too long or too deep to parse.
   */
  document(kind: FileKind, path: string): Document.Parsed | undefined {
    return unlessPastLimit(() => this.parsed(kind, path)?.place.document);
  }

  /** What is known despite any errors. Do not keep it across an update. */
  get model(): PartialModel {
    return this.#analyse().model;
  }

  /** What analysis has recorded about one file, or about all. Empty without the option `recordFacts`. */
  facts<Fact>(kind: FactKind<Fact>, path?: string): readonly Fact[] {
    // No build reads an eval, so its facts are found when they are asked for.
    const file = this.#options.recordFacts && path && sourceKind(path) === "eval" && this.parsed("eval", path);
    return kind.in(file ? assertionFacts(file, this.model) : this.#analyse().logs, path);
  }

  /** Undefined when there is an error. */
  get project(): Project | undefined {
    return this.#analyse().project;
  }

  /** Generated text by root-relative path. Empty when there is an error. */
  emit(project: Project | undefined = this.project): ReadonlyMap<string, string> {
    return project ? this.#emit(project) : new Map();
  }

  /** Makes the next question check the project again. */
  protected invalidate(): void {
    this.#checked = undefined;
  }

  /** Checks the project as it is now. */
  protected recheck(): Checked {
    this.#check ??= this.newChecker(this.#options);
    return this.#check();
  }

  /** A function that checks these files incrementally, with what is known of their handlers. */
  protected newChecker(options: HandlerOptions): () => Checked {
    const reporter = new Reporter(new Memo(true), this.#options.recordFacts);
    return checker(this.files, { ...options, cache: this.#parsed, buildCache: this.#options.buildCache }, reporter);
  }

  #analyse(): Checked {
    if (this.#checked) return this.#checked;
    this.#checked = this.recheck();
    this.#parsed.forget((path) => !this.files.isInUse(path) && path !== CONFIG_FILE);
    return this.#checked;
  }
}
