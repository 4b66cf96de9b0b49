import { type HandlerFacts, type HandlerRequest, handlerKey } from "../../analysis/functions/handlers.js";
import type { Diagnostic } from "../../diagnostics/reporter.js";
import type { FileContent } from "../../model/source-tree.js";
import { Workspace, type WorkspaceOptions } from "../../workspace.js";
import { disk, diskTree } from "./disk.js";

/** The workspace of a folder on disk, with all that `agentc check` adds: handlers' TypeScript, and test files. */
export class FolderWorkspace extends Workspace {
  readonly root: string;
  readonly #handlers: Map<string, HandlerFacts>;
  readonly #unread: Map<string, HandlerRequest>;

  constructor(root: string, options: Pick<WorkspaceOptions, "recordFacts"> = {}) {
    const [handlers, unread] = [new Map<string, HandlerFacts>(), new Map<string, HandlerRequest>()];
    super(
      { list: (folder, how) => diskTree(root).list(folder, how), read: (path) => diskTree(root).read(path) },
      { ...options, handlers, onUnreadHandler: (request) => unread.set(handlerKey(request), request) },
    );
    this.root = root;
    this.#handlers = handlers;
    this.#unread = unread;
  }

  override update(path: string, content: FileContent | undefined): void {
    this.#handlers.clear();
    super.update(path, content);
  }

  /** All diagnostics of `agentc check`. Await it after a change and before any other question: it reads the handlers. */
  async check(): Promise<readonly Diagnostic[]> {
    const draft = this.project;
    if (this.#unread.size > 0) {
      const { readHandlers } = await import("../../handlers/read-handlers.js");
      const sources = { root: this.root, fileSystem: disk, out: this.model.folders.out, draft };
      for (const [key, facts] of readHandlers([...this.#unread.values()], sources).handlers)
        this.#handlers.set(key, facts);
      this.#unread.clear();
      this.refresh();
    }
    const { project } = this;
    const tests = project && (await (await import("../test-runner/read-cases.js")).readCases(this.tree, project));
    return [...this.diagnostics(), ...(tests?.diagnostics ?? [])];
  }
}
