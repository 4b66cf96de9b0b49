import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { quote } from "../../diagnostics/wording.js";
import { append } from "../../model/groups.js";
import { isWithin } from "../../model/paths.js";
import { type EntryKind, type FileSystem, relativeTo, type SourceTree, sourceTree } from "../../model/source-tree.js";
import { disk, realPathSoFar } from "./disk.js";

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
      append(this.#names, path.posix.dirname(file), path.posix.basename(file));
    }
  }

  /** The sources of the project whose root is this real path. */
  tree(root: string): SourceTree {
    const { files } = this;
    const entries: FileSystem["entries"] = (folder) => {
      if (this.#locate(folder).entry?.mode === MODES.submodule) throw submoduleError(path.relative(root, folder));
      return files.entries(folder);
    };
    // Only listing a submodule is an error. A handler inside one merely counts as missing.
    return { list: sourceTree({ ...files, entries }, root).list, read: sourceTree(files, root).read };
  }

  /** The commit as a file system. Installed packages and files outside the repository are read from the disk. */
  get files(): FileSystem {
    return {
      kind: (file) => this.#kind(file),
      read: (file) => {
        const { path: real, isOnDisk } = this.#locate(file);
        return isOnDisk ? disk.read(real) : this.#content(this.#relative(real));
      },
      entries: (folder) => {
        const { path: real, isOnDisk } = this.#locate(folder);
        if (isOnDisk) return disk.entries(real);
        const entries = new Map<string, EntryKind>();
        for (const name of this.#names.get(this.#relative(real)) ?? []) {
          const file = path.join(real, name);
          const kind = this.#kind(file);
          const isLink = this.#entries.get(this.#relative(file))?.mode === MODES.link;
          if (kind) entries.set(name, kind === "folder" && isLink ? "linked folder" : kind);
        }
        return entries;
      },
      realPath: (file) => this.#locate(file).path,
    };
  }

  #kind(file: string): ReturnType<FileSystem["kind"]> {
    const { path: real, entry, isOnDisk } = this.#locate(file);
    if (isOnDisk) return disk.kind(real);
    return entry && (entry.mode === MODES.folder || entry.mode === MODES.submodule ? "folder" : "file");
  }

  #relative(file: string): string {
    return relativeTo(this.#top, file);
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
    const segments = this.#relative(file).split("/");
    for (let count = 1; count <= segments.length; count++) {
      const reached = segments.slice(0, count).join("/");
      const mode = this.#entries.get(reached)?.mode;
      if (mode === MODES.submodule)
        return { path: file, entry: count === segments.length ? this.#entries.get(reached) : undefined };
      if (mode !== MODES.link) continue;
      const target = this.#content(reached).toString();
      return this.#locate(path.resolve(this.#top, reached, "..", target, ...segments.slice(count)), links + 1);
    }
    return { path: file, entry: this.#entries.get(segments.join("/")) };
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

function submoduleError(folder: string): Error {
  return new Error(
    `${quote(folder)} is a git submodule, whose files the commit does not hold. Compare inside it instead.`,
  );
}
