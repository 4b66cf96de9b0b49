import { foldersAround } from "./skill-paths.js";
import { type FileContent, isListedIn, realPathOf, type SourceTree } from "./source-tree.js";

/** Sources with unsaved edits over them. A file's content stays the same object for as long as its bytes do. */
export class EditedTree implements SourceTree {
  readonly #sources: SourceTree;
  /** Undefined for a deleted file. */
  readonly #edits = new Map<string, FileContent | undefined>();
  readonly #listings = new Map<string, readonly string[]>();
  #editedFolders: Set<string> | undefined;
  #stored = new Map<string, FileContent>();
  /** What was read before the last `refresh`. */
  #earlier = new Map<string, FileContent>();

  constructor(sources: SourceTree) {
    this.#sources = sources;
  }

  /** The edited files. Undefined stands for a deleted one. */
  get edits(): ReadonlyMap<string, FileContent | undefined> {
    return this.#edits;
  }

  /** The folders that hold an edited file, at any depth. */
  get editedFolders(): ReadonlySet<string> {
    this.#editedFolders ??= new Set(
      [...this.#edits].flatMap(([path, content]) => (content === undefined ? [] : foldersAround(path))),
    );
    return this.#editedFolders;
  }

  read(path: string): FileContent | undefined {
    if (this.#edits.has(path)) return this.#edits.get(path);
    const known = this.#stored.get(path);
    if (known !== undefined) return known;
    const [content, earlier] = [this.#sources.read(path), this.#earlier.get(path)];
    if (content === undefined) return undefined;
    const kept = earlier !== undefined && isSameContent(earlier, content) ? earlier : content;
    this.#stored.set(path, kept);
    return kept;
  }

  list(folder: string, how?: { readonly skipLinks?: boolean }): readonly string[] {
    const key = `${how?.skipLinks === true} ${folder}`;
    const paths = this.#listings.get(key) ?? [
      ...this.#sources.list(folder, how).filter((path) => !this.#edits.has(path)),
      ...[...this.#edits].flatMap(([path, content]) => (content !== undefined && isListedIn(path, folder) ? path : [])),
    ];
    // A path that is being typed names many folders that do not exist.
    if (paths.length > 0) this.#listings.set(key, paths);
    return paths;
  }

  realPath(path: string): string {
    return realPathOf(this.#sources, path);
  }

  /** Sets a file's content, or deletes it. Returns whether that changed anything. */
  update(path: string, content: FileContent | undefined): boolean {
    const before = this.read(path);
    const isSame = before === undefined || content === undefined ? before === content : isSameContent(before, content);
    // The caller may fill its buffer again.
    const kept = isSame ? before : typeof content === "object" ? Uint8Array.from(content) : content;
    if (kept === undefined && this.#sources.read(path) === undefined) this.#edits.delete(path);
    else this.#edits.set(path, kept);
    if ((before === undefined) !== (content === undefined)) this.#relist();
    return !isSame;
  }

  revert(path: string): void {
    this.#edits.delete(path);
    this.#stored.delete(path);
    this.#relist();
  }

  /** Reads the sources again, as each is asked for. */
  refresh(): void {
    if (this.#stored.size > 0) this.#earlier = this.#stored;
    this.#stored = new Map();
    this.#relist();
  }

  /** Whether a file has been edited, or read since the last `refresh`. */
  isInUse(path: string): boolean {
    return this.#edits.has(path) ? this.#edits.get(path) !== undefined : this.#stored.has(path);
  }

  #relist(): void {
    this.#listings.clear();
    this.#editedFolders = undefined;
  }
}

function isSameContent(a: FileContent, b: FileContent): boolean {
  if (typeof a === "string" || typeof b === "string") return a === b;
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}
