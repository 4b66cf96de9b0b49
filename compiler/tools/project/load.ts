import fs from "node:fs";
import { type CheckResult, type CompileOptions, type CompileResult, check } from "../../compile.js";
import { Reporter } from "../../diagnostics/reporter.js";
import { emit } from "../../emit/emit.js";
import type { FileView } from "../../handlers/file-view.js";
import { type HandlerFacts, type HandlerRequest, handlerKey } from "../../model/handler-facts.js";
import type { SourceTree } from "../../model/source-tree.js";
import { parseConfig } from "../../syntax/parse-project.js";
import { diskTree } from "./disk.js";
import { releaseOptimiser } from "./optimiser.js";

export const diskView: FileView = {
  kind(path) {
    // `existsSync` also answers for a path that leads through a file.
    if (!fs.existsSync(path)) return undefined;
    return fs.statSync(path).isDirectory() ? "folder" : "file";
  },
  read: (path) => fs.readFileSync(path),
  names: (path) => fs.readdirSync(path),
  realPath: (path) => fs.realpathSync(path),
};

export interface LoadOptions extends Omit<CompileOptions, "handlers" | "onUnreadHandler"> {
  /** The project's sources. Default: the folder on disk. */
  readonly tree?: SourceTree | undefined;
  /** Where handlers and their imports are read from. Default: the disk. */
  readonly view?: FileView | undefined;
}

/**
 * Checks the project in a folder. This is how every command loads one: a first pass finds the functions that leave
 * something to their handlers, and only then is ts-morph loaded. `dependencies` includes what it read.
 */
export async function checkFolder(
  root: string,
  { tree = diskTree(root), view = diskView, ...options }: LoadOptions = {},
): Promise<CheckResult> {
  const handlers = new Map<string, HandlerFacts>();
  const unread = new Map<string, HandlerRequest>();
  const onUnreadHandler = (request: HandlerRequest): void => {
    if (!unread.get(handlerKey(request))?.needsSignature) unread.set(handlerKey(request), request);
  };
  let isRead = false;
  let result = check(tree, { ...options, handlers, onUnreadHandler });
  // Errors in the YAML may leave a handler unread. A result without errors never has one.
  while (unread.size > 0 && (result.project || !isRead)) {
    releaseOptimiser();
    const { readHandlers } = await import("../../handlers/read-handlers.js");
    const out = parseConfig(tree, new Reporter()).folders?.out ?? "generated";
    const reading = readHandlers([...unread.values()], { root, view, out, draft: result.project });
    for (const [key, facts] of reading.handlers) handlers.set(key, facts);
    unread.clear();
    isRead = true;
    const next = check(tree, { ...options, handlers, onUnreadHandler });
    result = {
      ...next,
      dependencies: new Set([...result.dependencies, ...reading.dependencies, ...next.dependencies]),
    };
  }
  return result;
}

/** `checkFolder`, and the generated files. It writes nothing. */
export async function compileFolder(root: string, options?: LoadOptions): Promise<CompileResult> {
  const checked = await checkFolder(root, options);
  return { ...checked, files: checked.project ? emit(checked.project) : new Map() };
}
