import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { quote } from "../../diagnostics/wording.js";
import type { FileView } from "../../handlers/file-view.js";
import { isWithin } from "../../model/paths.js";
import { isIgnoredName, type SourceTree } from "../../model/source-tree.js";
import { diskView } from "./load.js";

interface Entry {
  readonly mode: string;
  readonly id: string;
  readonly size: number;
}

const MODES = { folder: "040000", link: "120000", submodule: "160000" };
const MOST_LINKS = 40;

/** Files up to this size are fetched together with a neighbour, since starting git costs more than reading them. */
const SMALL_FILE_BYTES = 64 * 1024;

function git(cwd: string, args: readonly string[], input?: string): { output: Buffer; failure: string | undefined } {
  const { error, status, stdout, stderr } = spawnSync("git", args, { cwd, input, maxBuffer: Number.POSITIVE_INFINITY });
  if (error) throw new Error(`git could not be started (${error.message}). Install it, and put it on the PATH.`);
  return { output: stdout, failure: status === 0 ? undefined : stderr.toString().trim() };
}

/** The files of one commit, read from git's own store, so that the work tree and the index stay as they are. */
export class GitCommit {
  readonly id: string;
  readonly #top: string;
  /** By path from the top of the repository. */
  readonly #entries = new Map<string, Entry>([[".", { mode: MODES.folder, id: "", size: 0 }]]);
  readonly #names = new Map<string, string[]>();
  readonly #contents = new Map<string, Buffer>();

  /** `folder` is anywhere in the repository. Throws when there is no git, no repository or no such commit. */
  constructor(folder: string, ref: string) {
    const top = git(folder, ["rev-parse", "--show-toplevel"]);
    if (top.failure !== undefined)
      throw new Error(`${folder} is not in a git repository that can be read.\n${top.failure}`);
    this.#top = fs.realpathSync(top.output.toString().replace(/\r?\n$/, ""));
    // No ref starts with a dash, and git must never take one for an option.
    const commit = ref.startsWith("-")
      ? undefined
      : git(folder, ["rev-parse", "--verify", "--quiet", `${ref}^{commit}`]);
    this.id = commit?.output.toString().trim() ?? "";
    if (commit?.failure !== undefined || !/^[0-9a-f]+$/.test(this.id)) {
      throw new Error(
        `${quote(ref)} is not a commit, branch or tag of this repository. In a shallow clone, fetch it first.`,
      );
    }
    for (const line of this.#git(["ls-tree", "-r", "-t", "-l", "-z", this.id]).toString().split("\0")) {
      const [, mode = "", id = "", size, file] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(line) ?? [];
      if (file === undefined) continue;
      this.#entries.set(file, { mode, id, size: Number(size) });
      const names = this.#names.get(path.posix.dirname(file)) ?? [];
      this.#names.set(path.posix.dirname(file), names);
      names.push(path.posix.basename(file));
    }
  }

  /** The sources of the project whose root is this real path. */
  tree(root: string): SourceTree {
    const { view } = this;
    const list = (folder: string, above: readonly string[]): string[] => {
      const absolute = path.join(root, folder);
      if (view.kind(absolute) !== "folder" || above.includes(view.realPath(absolute))) return [];
      const names = view.names(absolute).filter((name) => !isIgnoredName(name));
      return names.flatMap((name) => {
        const entry = path.posix.join(folder, name);
        const found = this.#locate(path.join(root, entry));
        if (found.entry?.mode === MODES.submodule) throw submoduleError(entry);
        return view.kind(found.path) === "file" ? [entry] : list(entry, [...above, view.realPath(absolute)]);
      });
    };
    return {
      list: (folder) => {
        if (this.#locate(path.join(root, folder)).entry?.mode === MODES.submodule) throw submoduleError(folder);
        return list(folder, []);
      },
      read: (file) => (view.kind(path.join(root, file)) === "file" ? view.read(path.join(root, file)) : undefined),
    };
  }

  /** Installed packages, and all else that no commit can hold, are as they are on disk. */
  get view(): FileView {
    return {
      kind: (file) => {
        const { path: real, entry, isOnDisk } = this.#locate(file);
        return isOnDisk
          ? diskView.kind(real)
          : entry && (Number.isNaN(entry.size) || entry.mode === MODES.folder ? "folder" : "file");
      },
      read: (file) => {
        const { path: real, isOnDisk } = this.#locate(file);
        return isOnDisk ? diskView.read(real) : this.#content(this.#relative(real));
      },
      names: (folder) => {
        const { path: real, isOnDisk } = this.#locate(folder);
        return isOnDisk ? diskView.names(real) : (this.#names.get(this.#relative(real)) ?? []);
      },
      realPath: (file) => this.#locate(file).path,
    };
  }

  #relative(file: string): string {
    return path.relative(this.#top, file).replaceAll(path.sep, "/") || ".";
  }

  #isOnDisk(file: string): boolean {
    const relative = this.#relative(file);
    return isWithin(relative, "..") || path.isAbsolute(relative) || relative.split("/").includes("node_modules");
  }

  /** Follows links: those of the commit, and those by which a workspace package leads back into it. */
  #locate(file: string, links = 0): { path: string; entry?: Entry | undefined; isOnDisk?: boolean } {
    if (links > MOST_LINKS) return { path: file };
    if (this.#isOnDisk(file)) {
      const real = realPathSoFar(file);
      return this.#isOnDisk(real) ? { path: real, isOnDisk: true } : this.#locate(real, links + 1);
    }
    const steps = this.#relative(file).split("/");
    for (let count = 1; count <= steps.length; count++) {
      const reached = steps.slice(0, count).join("/");
      const mode = this.#entries.get(reached)?.mode;
      if (mode === MODES.submodule)
        return { path: file, entry: count === steps.length ? this.#entries.get(reached) : undefined };
      if (mode !== MODES.link) continue;
      const target = this.#content(reached).toString();
      return this.#locate(path.resolve(this.#top, reached, "..", target, ...steps.slice(count)), links + 1);
    }
    return { path: file, entry: this.#entries.get(steps.join("/")) };
  }

  #content(file: string): Buffer {
    const known = this.#contents.get(file);
    if (known) return known;
    const folder = path.posix.dirname(file);
    const wanted = (this.#names.get(folder) ?? [])
      .map((name) => path.posix.join(folder, name))
      .flatMap((other) => {
        const entry = this.#entries.get(other);
        return entry && (other === file || (entry.size <= SMALL_FILE_BYTES && !this.#contents.has(other)))
          ? [{ other, ...entry }]
          : [];
      });
    const output = this.#git(["cat-file", "--batch"], wanted.map(({ id }) => `${id}\n`).join(""));
    let end = -1;
    for (const { other, size } of wanted) {
      const start = output.indexOf("\n", end + 1) + 1;
      end = start + size;
      this.#contents.set(other, output.subarray(start, end));
    }
    return this.#contents.get(file) ?? Buffer.alloc(0);
  }

  #git(args: readonly string[], input?: string): Buffer {
    const { output, failure } = git(this.#top, args, input);
    if (failure !== undefined) throw new Error(`git ${args[0]} failed.\n${failure}`);
    return output;
  }
}

/** A file that the commit has may be gone from the disk, where only its folder is left to resolve. */
function realPathSoFar(file: string): string {
  if (fs.existsSync(file)) return fs.realpathSync(file);
  return file === path.dirname(file) ? file : path.join(realPathSoFar(path.dirname(file)), path.basename(file));
}

function submoduleError(folder: string): Error {
  return new Error(
    `${quote(folder)} is a git submodule, whose files the commit does not hold. Compare inside it instead.`,
  );
}
