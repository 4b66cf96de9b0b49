import fs from "node:fs";
import path from "node:path";
import type { Format } from "../../diagnostics/render.js";
import { emit } from "../../emit/emit.js";
import { EmitCache } from "../../emit/emit-cache.js";
import type { FileView } from "../../handlers/file-view.js";
import type { FileContent, SourceTree } from "../../model/source-tree.js";
import { ParseCache } from "../../syntax/parse-file.js";
import { diskTree, findRoot } from "../project/disk.js";
import { checkFolder, diskView } from "../project/load.js";
import { Watcher } from "../project/watcher.js";
import { writeOutput } from "./build.js";
import type { ExitCode, ProjectOptions } from "./report.js";

/** Builds, and builds again after every change, until it is interrupted. */
export async function watch({ project, format = "human" }: ProjectOptions): Promise<ExitCode> {
  const root = findRoot(project);
  const builder = new Rebuilder(root, format);
  let watcher = new Watcher(root);
  let isStopped = false;
  // With a listener, a signal waits for the build in progress, and no file is left half written.
  const stop = (): void => {
    isStopped = true;
    watcher.close();
  };
  process.once("SIGINT", stop).once("SIGTERM", stop);
  for (; !isStopped; watcher = new Watcher(root)) {
    if (!fs.existsSync(root)) throw new Error(`The project's folder ${root} is gone.`);
    await builder.build(watcher).catch((error: unknown) => process.stderr.write(`error: ${error}\n`));
    if (format === "human") process.stdout.write("Watching for changes. Ctrl-C stops.\n");
    await watcher.changed();
  }
  return 0;
}

/**
 * Every build reads and checks the whole project, and trusts no event or timestamp to say what has changed. It skips
 * only the parsing of the same bytes and the emitting of the same agents, which are most of the work.
 */
class Rebuilder {
  readonly #root: string;
  readonly #format: Format;
  readonly #parsed = new ParseCache();
  readonly #emitted = new EmitCache();
  readonly #contents = new Map<string, FileContent>();

  constructor(root: string, format: Format) {
    this.#root = root;
    this.#format = format;
  }

  async build(watcher: Watcher): Promise<void> {
    const root = this.#root;
    const tree = this.#followedTree(watcher);
    const checked = await checkFolder(root, { tree, view: followedView(watcher), cache: this.#parsed });
    const result = {
      ...checked,
      files: checked.project ? emit(checked.project, this.#emitted) : new Map<string, string>(),
    };
    const outputs = Array.from(result.files.keys(), (file) => path.join(root, file));
    const existing = outputs.filter((file) => fs.existsSync(file));
    const isWritten = writeOutput(root, diskTree(root), result, this.#format) === 0;
    for (const file of outputs) {
      // Where somebody's file was in the way, moving it is the change to wait for.
      if (isWritten) watcher.followRemoval(file);
      else watcher.followFile(file);
    }
    // Output can only be followed once its folders exist, and a file may have gone in between.
    if (!(isWritten ? outputs : existing).every((file) => fs.existsSync(file))) watcher.markChanged();
  }

  #followedTree(watcher: Watcher): SourceTree {
    const disk = diskTree(this.#root);
    return {
      list: (folder) => {
        watcher.followFolder(path.join(this.#root, folder));
        return disk.list(folder);
      },
      read: (file) => {
        const absolute = path.join(this.#root, file);
        watcher.followFile(absolute);
        const content = disk.read(file);
        // The tree keeps its listings, so it may not know of a file that came just before it was followed.
        const isLate = content === undefined && fs.existsSync(absolute);
        return this.#sameAsBefore(file, isLate ? diskTree(this.#root).read(file) : content);
      },
    };
  }

  /** The parse cache knows unchanged content by its identity. */
  #sameAsBefore(file: string, content: FileContent | undefined): FileContent | undefined {
    const before = this.#contents.get(file);
    if (typeof before === "object" && typeof content === "object" && Buffer.compare(before, content) === 0)
      return before;
    if (content !== undefined) this.#contents.set(file, content);
    return content;
  }
}

/** Follows what TypeScript reads or looks for on behalf of handlers, apart from installed packages. */
function followedView(watcher: Watcher): FileView {
  const followed = (file: string): string => {
    if (!/[\\/]node_modules\b/.test(file)) watcher.followFile(path.resolve(file));
    return file;
  };
  return { ...diskView, kind: (file) => diskView.kind(followed(file)), read: (file) => diskView.read(followed(file)) };
}
