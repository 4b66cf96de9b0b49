// The language service of one project. It knows no protocol and no disk: paths are relative to the project's root, and
// positions are the compiler's.

import type { Diagnostic, TextEdit } from "../diagnostics/reporter.js";
import type { Range } from "../diagnostics/source.js";
import { quote } from "../diagnostics/wording.js";
import { dataSetFormat } from "../model/paths.js";
import type { Workspace } from "../workspace.js";
import { Completer, type Completion } from "./completion.js";
import type { YamlKind } from "./file-kinds.js";
import { editsForMoves } from "./file-moves.js";
import { type Hover, hoverAt } from "./hover.js";
import { closedLine } from "./lexers.js";
import {
  type Declaration,
  type FileSpan,
  isDeclaration,
  keyOf,
  type Occurrence,
  ProjectIndex,
} from "./project-index.js";
import {
  type Move,
  newError,
  planRename,
  type RenamePlan,
  RenameRefusal,
  refuseIfUnsure,
  refuseIfUntyped,
  renameable,
  withPosition,
  withReplacements,
} from "./rename.js";
import { semanticTokens, type Token } from "./semantic-tokens.js";
import { type Outlined, outlineOf, searchSymbols } from "./symbols.js";
import { childOf } from "./yaml-tree.js";

/** A workspace that records facts. `check` gives all its diagnostics, those that need more than YAML included. */
export type CheckedWorkspace = Workspace & { check(): Promise<readonly Diagnostic[]> };

export type Position = Pick<Range, "file" | "line" | "column">;

/** Await `diagnostics` after a change and before any question, and await each answer before the next call. */
export class LanguageService {
  readonly #workspace: CheckedWorkspace;
  readonly #open = new Map<string, string>();
  #index: ProjectIndex;
  /** The file that was last found to be a source or a prompt. Only a change elsewhere can make it neither. */
  #owned: { readonly path: string; readonly kind: YamlKind | undefined } | undefined;

  constructor(workspace: CheckedWorkspace) {
    this.#workspace = workspace;
    this.#index = new ProjectIndex(workspace);
  }

  /** Sets the unsaved text of a file. With `undefined`, what is saved counts again. */
  setText(path: string, text: string | undefined): void {
    if (text === undefined || path !== this.#owned?.path) this.#owned = undefined;
    if (text === undefined) this.#open.delete(path);
    else this.#open.set(path, text);
    this.#restore([path]);
  }

  /** Saved files have changed. */
  refresh(): void {
    this.#owned = undefined;
    this.#workspace.refresh();
    this.#restore([]);
  }

  diagnostics(): Promise<readonly Diagnostic[]> {
    return this.#workspace.check();
  }

  owns(path: string): boolean {
    if (this.#owned?.path !== path && this.#index.owns(path)) this.#owned = { path, kind: this.#index.kindOf(path) };
    return this.#owned?.path === path;
  }

  rangeOf({ file, start, end }: FileSpan): Range {
    const whole = { file, line: 1, column: 1, endLine: 1, endColumn: 1 };
    return start < 0 ? whole : (this.#index.source(file)?.range(start, end) ?? whole);
  }

  /** It checks a text of its own, and so need not wait for the `diagnostics` of the latest edit. */
  complete(at: Position): Completion[] {
    const source = this.#index.source(at.file);
    if (!source || !this.owns(at.file)) return [];
    const kind = this.#owned?.kind;
    const completer = new Completer(this.#workspace, source, this.#offset(at), (text, read) =>
      kind === "test" ? read() : this.#withText(at.file, text, read),
    );
    return kind ? completer.inYaml(kind) : completer.inPrompt();
  }

  hover(at: Position): (Hover & { readonly range: Range }) | undefined {
    return this.#askDespiteMistake(at, () => {
      const hover = hoverAt(this.#index, at.file, this.#offset(at));
      return hover && { ...hover, range: this.rangeOf({ ...hover, file: at.file }) };
    });
  }

  /** Where a name is declared. On a function's own name, that is its handler. */
  definitions(at: Position): Range[] {
    return this.#askDespiteMistake(at, () => {
      const occurrence = this.#at(at);
      const handlers = occurrence && isDeclaration(occurrence) ? this.implementations(at) : [];
      return (handlers.length > 0 ? handlers : (occurrence?.declarations ?? [])).map((span) => this.rangeOf(span));
    });
  }

  /** The export that implements a function. */
  implementations(at: Position): Declaration[] {
    return (this.#at(at)?.declarations ?? []).flatMap((declaration) => {
      if (declaration.kind !== "function") return declaration.kind === "handler" ? [declaration] : [];
      const entry = this.#index.at(declaration.file, declaration.start)?.item?.parent;
      const written = [childOf(entry, "handler"), childOf(entry, "tool")];
      return this.#index
        .occurrences(declaration.file)
        .flatMap(({ item, declarations }) => (item && written.includes(item) ? declarations : []))
        .filter(({ kind }) => kind === "handler");
    });
  }

  references(at: Position, withDeclarations: boolean): Range[] {
    return this.#askDespiteMistake(at, () => {
      const declarations = this.#at(at)?.declarations ?? [];
      const own = new Set(declarations.map(keyOf));
      const uses = this.#index.usesOf(declarations).filter((use) => !own.has(keyOf(use)));
      return (withDeclarations ? [...declarations, ...uses] : uses).map((span) => this.rangeOf(span));
    });
  }

  outline(path: string): Outlined[] {
    return outlineOf(this.#index, path);
  }

  search(query: string): Declaration[] {
    return searchSymbols(this.#index, query);
  }

  tokens(path: string): Token[] {
    return semanticTokens(this.#index, path);
  }

  /** The name that a rename here would change. Undefined in a file that is not the compiler's. Throws a `RenameRefusal`. */
  renameable(at: Position): Occurrence | undefined {
    return this.owns(at.file) ? renameable(this.#index, at.file, this.#offset(at)) : undefined;
  }

  /** Throws a `RenameRefusal` unless the project would have no new error, and every name would mean what it does now. */
  async rename(
    at: Position,
    name: string,
    canMoveFiles: boolean,
  ): Promise<{ edits: TextEdit[]; moves: RenamePlan["moves"] } | undefined> {
    const occurrence = this.renameable(at);
    if (!occurrence) return undefined;
    if (name === occurrence.text) return { edits: [], moves: [] };
    const index = this.#index;
    const family = index.familyOf(occurrence);
    const plan = planRename(index, family, name, canMoveFiles);
    const before = await this.#findings();
    refuseIfUnsure(index, occurrence.text, before.errors);
    refuseIfUntyped(index, family, occurrence.text);
    const edits = plan.edits.map((edit) => ({ ...this.rangeOf(edit), text: edit.text }));
    const editsIn = (path: string): RenamePlan["edits"] => plan.edits.filter(({ file }) => file === path);
    const moved = (path: string): string => plan.moves.find(({ from }) => from === path)?.to ?? path;
    const files = [...new Set([...plan.edits.map(({ file }) => file), ...plan.moves.map(({ from }) => from)])];
    const texts = files.map((file) => [file, withReplacements(index.source(file)?.text ?? "", editsIn(file))] as const);
    const shift = editsIn(at.file)
      .filter(({ end }) => end <= occurrence.start)
      .reduce((sum, { start, end, text }) => sum + text.length - (end - start), 0);
    try {
      for (const [file, text] of texts) {
        if (moved(file) !== file) this.#workspace.update(file, undefined);
        this.#workspace.update(moved(file), text);
      }
      const { errors, unused } = await this.#findings();
      const error = newError(before.errors, errors);
      const ignored = newError(before.unused, unused);
      const { file } = error ?? ignored ?? {};
      if (file && dataSetFormat(file) && !index.source(file))
        throw new RenameRefusal(`${file} has this name too, and can be edited only once it is saved as UTF-8.`);
      if (error)
        throw new RenameRefusal(`With the name ${quote(name)}, the project would not build. ${withPosition(error)}`);
      if (ignored)
        throw new RenameRefusal(`With the name ${quote(name)}, a value would be lost. ${withPosition(ignored)}`);
      const after = new ProjectIndex(this.#workspace);
      const renamed = after.at(moved(at.file), occurrence.start + shift);
      if (!renamed || after.familyOf(renamed).occurrences.length !== plan.edits.length) {
        throw new RenameRefusal(`The name ${quote(name)} is in use where this one is read, so a meaning would change.`);
      }
    } finally {
      this.#restore([...files, ...files.map(moved)]);
    }
    return { edits, moves: plan.moves };
  }

  /** What keeps the project's paths right across these moves, which have not been made yet. */
  editsForMoves(moves: readonly Move[]): TextEdit[] {
    return editsForMoves(this.#index, moves).map((edit) => ({ ...this.rangeOf(edit), text: edit.text }));
  }

  /** The errors, and the warnings of a value that nothing reads, such as a data set's column that names no field. */
  async #findings(): Promise<{ errors: Diagnostic[]; unused: Diagnostic[] }> {
    const all = await this.#workspace.check();
    return {
      errors: all.filter(({ severity }) => severity === "error"),
      unused: all.filter(({ code }) => code === "unused-value"),
    };
  }

  /** A mistake on a line can hide the name at the cursor. Then `ask` gets the line up to that name, made whole. */
  #askDespiteMistake<Answer>(at: Position, ask: () => Answer): Answer {
    const source = this.#index.source(at.file);
    const isOnLine = ({ line, endLine, severity }: Diagnostic): boolean =>
      severity === "error" && line <= at.line && at.line <= endLine;
    if (!source || !this.owns(at.file) || this.#at(at) || !this.#workspace.diagnostics(at.file).some(isOnLine))
      return ask();
    const [start, end] = [source.offsetAt(at.line, 1), source.offsetAt(at.line, Number.POSITIVE_INFINITY)];
    const word = /^[\w$]*/.exec(source.text.slice(this.#offset(at), end))?.[0] ?? "";
    const line = closedLine(source.text.slice(start, this.#offset(at)) + word);
    const found = this.#withText(
      at.file,
      source.text.slice(0, start) + line + source.text.slice(end),
      () => this.#at(at) && { answer: ask() },
    );
    return found ? found.answer : ask();
  }

  /** Runs `read` while a file has another text. */
  #withText<Result>(path: string, text: string, read: () => Result): Result {
    this.#workspace.update(path, text);
    this.#index = new ProjectIndex(this.#workspace);
    try {
      return read();
    } finally {
      this.#restore([path]);
    }
  }

  /** Gives files the text that the editor has. */
  #restore(paths: readonly string[]): void {
    for (const path of paths) {
      const text = this.#open.get(path);
      if (text === undefined) this.#workspace.revert(path);
      else this.#workspace.update(path, text);
    }
    this.#index = new ProjectIndex(this.#workspace);
  }

  #offset({ file, line, column }: Position): number {
    return this.#index.source(file)?.offsetAt(line, column) ?? 0;
  }

  #at(at: Position): Occurrence | undefined {
    return this.#index.at(at.file, this.#offset(at));
  }
}
