import path from "node:path";
import { type HandlerFacts, type HandlerRequest, handlerKey } from "../../analysis/functions/handlers.js";
import type { Checked, CompileResult } from "../../compile.js";
import type { Diagnostic } from "../../diagnostics/reporter.js";
import type { readHandlers } from "../../handlers/read-handlers.js";
import type { Project } from "../../model/ir.js";
import { type FileSystem, realPathOf, type SourceTree } from "../../model/source-tree.js";
import { Workspace, type WorkspaceOptions } from "../../workspace.js";
import { testChecker } from "../test-runner/read-cases.js";
import { disk, diskTree } from "./disk.js";
import { diskCache } from "./disk-cache.js";
import { compileChecked } from "./load.js";
import type { StripCache } from "./packaging/compile-package.js";

/** Hears of each absolute path before it is read. After a `refresh`, all that still matters is read again. */
export interface Follower {
  followFile(file: string): void;
  followFolder(folder: string): void;
}

export interface FolderOptions extends Pick<WorkspaceOptions, "recordFacts"> {
  readonly follower?: Follower | undefined;
}

/** One check of the project, with what is known of its handlers by then. */
interface Pass {
  readonly check: () => Checked;
  readonly handlers: Map<string, HandlerFacts>;
  readonly unread: Map<string, HandlerRequest>;
}

/** The workspace of a folder on disk, with all that `agentc check` adds: handlers' TypeScript, and test files. */
export class FolderWorkspace extends Workspace {
  readonly root: string;
  readonly #sources: FolderSources;
  readonly #passes: Pass[] = [];
  readonly #checkTests: (project: Project) => readonly Diagnostic[];
  readonly #stripped: StripCache = new Map();
  #readHandlers: typeof readHandlers | undefined;
  #needsTypeScript = false;

  constructor(root: string, { follower, ...options }: FolderOptions = {}) {
    const sources = new FolderSources(root, follower);
    super(sources, { buildCache: diskCache(root), ...options });
    this.root = root;
    this.#sources = sources;
    this.#checkTests = testChecker(this.tree);
  }

  override revert(file: string): void {
    this.#sources.refresh();
    super.revert(file);
  }

  override refresh(): void {
    this.#sources.refresh();
    super.refresh();
  }

  /** All diagnostics of `agentc check`. Await it before any other question: it loads TypeScript once a handler needs it. */
  async check(): Promise<readonly Diagnostic[]> {
    await this.#loadTypeScript();
    const { project } = this;
    return project ? [...this.diagnostics(), ...this.#checkTests(project)] : this.diagnostics();
  }

  /** What `agentc build` would write. */
  async compile(): Promise<Omit<CompileResult, "dependencies">> {
    await this.#loadTypeScript();
    const checked = { diagnostics: this.diagnostics(), project: this.project };
    const { files } = this.#sources;
    return compileChecked(checked, this.root, files, (project) => this.emit(project), this.#stripped);
  }

  /** The passes of `checkFolder`: the first finds the functions that leave something to their handlers. */
  protected override recheck(): Checked {
    let known: ReadonlyMap<string, HandlerFacts> = new Map();
    for (let index = 0; ; index++) {
      const { check, handlers, unread } = this.#pass(index);
      handlers.clear();
      unread.clear();
      for (const [key, facts] of known) handlers.set(key, facts);
      const checked = check();
      this.#needsTypeScript ||= unread.size > 0;
      if (unread.size === 0 || !this.#readHandlers || (index > 0 && !checked.project)) return checked;
      const { out } = checked.model.folders;
      const sources = { root: this.root, fileSystem: this.#sources.files, out, draft: checked.project };
      known = new Map([...known, ...this.#readHandlers([...unread.values()], sources).handlers]);
    }
  }

  #pass(index: number): Pass {
    const known = this.#passes[index];
    if (known) return known;
    const [handlers, unread] = [new Map<string, HandlerFacts>(), new Map<string, HandlerRequest>()];
    const onUnreadHandler = (request: HandlerRequest): void => {
      if (!unread.get(handlerKey(request))?.needsSignature) unread.set(handlerKey(request), request);
    };
    const pass = { check: this.newChecker({ handlers, onUnreadHandler }), handlers, unread };
    this.#passes.push(pass);
    return pass;
  }

  async #loadTypeScript(): Promise<void> {
    this.diagnostics();
    if (!this.#needsTypeScript || this.#readHandlers) return;
    this.#readHandlers = (await import("../../handlers/read-handlers.js")).readHandlers;
    this.invalidate();
  }
}

/** A folder on disk, which tells a follower of all that is read or looked for, apart from installed packages. */
class FolderSources implements SourceTree {
  readonly files: FileSystem;
  readonly #root: string;
  readonly #follower: Follower | undefined;
  #tree: SourceTree;

  constructor(root: string, follower: Follower | undefined) {
    const followed = (file: string): string => {
      if (!/[\\/]node_modules\b/.test(file)) follower?.followFile(path.resolve(file));
      return file;
    };
    this.files = { ...disk, kind: (file) => disk.kind(followed(file)), read: (file) => disk.read(followed(file)) };
    this.#root = root;
    this.#follower = follower;
    this.#tree = diskTree(root);
  }

  refresh(): void {
    this.#tree = diskTree(this.#root);
  }

  list(folder: string, how?: { readonly skipLinks?: boolean }): readonly string[] {
    this.#follower?.followFolder(path.join(this.#root, folder));
    return this.#tree.list(folder, how);
  }

  realPath(file: string): string {
    return realPathOf(this.#tree, file);
  }

  read(file: string): ReturnType<SourceTree["read"]> {
    const absolute = path.join(this.#root, file);
    this.#follower?.followFile(absolute);
    const content = this.#tree.read(file);
    // The tree keeps its listings, so it may not know of a file that came just before it was followed.
    return content === undefined && this.#follower && disk.kind(absolute) ? diskTree(this.#root).read(file) : content;
  }
}
