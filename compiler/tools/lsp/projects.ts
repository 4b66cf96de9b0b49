// Which project a file belongs to, and the diagnostics that the editor has been sent of each.

import path from "node:path";
import { fileURLToPath } from "node:url";
import { type Connection, ErrorCodes, type FileRename, ResponseError } from "vscode-languageserver";
import { describeError } from "../../../runtime/support/unknown.js";
import { append } from "../../model/groups.js";
import { CONFIG_FILE } from "../../model/paths.js";
import { isIgnoredName } from "../../model/source-tree.js";
import type { Move } from "../../service/rename.js";
import { disk, findUpward } from "../project/disk.js";
import { diagnosticsByFile } from "./convert.js";
import { installationOf } from "./installation.js";
import { type OpenFile, OpenProject } from "./open-project.js";

/** How far below a folder of the window a search for symbols looks for projects. */
const SEARCH_DEPTH = 3;

/** Long enough for the completion request that follows a keystroke to arrive, so that it does not wait for a report. */
const QUIET_MS = 10;

export interface ProjectFile {
  readonly project: OpenProject;
  readonly file: string;
}

/** Undefined for what is no file on this machine, such as an untitled buffer or a git revision. */
export function filePath(uri: string): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

export class Projects {
  /** The folders that the window has open. */
  readonly folders = new Set<string>();
  /** Set by an editor that runs a server for each copy of the package. Then only this copy's projects are served. */
  installedIn: string | undefined;
  readonly #connection: Connection;
  readonly #byRoot = new Map<string, OpenProject>();
  readonly #open = new Map<string, OpenFile>();
  /** The projects whose diagnostics are shown, each with what was last sent for each URI. */
  readonly #shown = new Map<OpenProject, Map<string, string>>();
  /** The projects to report on, each with the files that get a report even if theirs has not changed. */
  readonly #due = new Map<OpenProject, Set<string>>();
  #queue: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Runs work after all earlier work has ended. A rename tries its edits out, and nothing else may see those. */
  inTurn<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#queue.then(() => {
      if (this.#isClosed) throw new ResponseError(ErrorCodes.InvalidRequest, "The server has been shut down.");
      return work();
    });
    this.#queue = result.catch(() => undefined).then(() => this.#schedule());
    return result;
  }

  /** `inTurn` for work that answers no request. */
  later(work: () => unknown): void {
    this.inTurn(work).catch((error: unknown) => this.#isClosed || this.#connection.console.error(describeError(error)));
  }

  find(uri: string): ProjectFile | undefined {
    const absolute = filePath(uri);
    const root = absolute && this.#rootOf(absolute);
    if (!absolute || !root) return undefined;
    const project = this.#project(root);
    return { project, file: project.pathOf(absolute) };
  }

  setFile(uri: string, open: OpenFile | undefined): void {
    if (open) this.#open.set(uri, open);
    else this.#open.delete(uri);
    this.#assign(uri);
    if (!open) this.#closeUnused();
  }

  /** Call it when the window's folders have changed, or an agentc.yaml may have come or gone. */
  review(): void {
    for (const folder of this.folders)
      if (disk.kind(path.join(folder, CONFIG_FILE)) && this.#serves(folder)) this.#report(this.#project(folder));
    for (const [uri, open] of this.#open) {
      const { project, file = "" } = this.find(uri) ?? {};
      if (project?.files.get(file) !== open) this.#assign(uri);
    }
    this.#closeUnused();
  }

  /** Every project in the window, whether or not one of its files is open. */
  all(): OpenProject[] {
    const roots = [...this.folders].flatMap((folder) => [
      ...rootsIn(folder, SEARCH_DEPTH).filter((root) => this.#serves(root)),
      ...[this.#rootOf(path.join(folder, "agents", "any.yaml")) ?? []].flat(),
    ]);
    return [...new Set([...this.#byRoot.values(), ...roots.map((root) => this.#project(root))])];
  }

  /** Reads again the projects that hold these files. */
  filesChanged(uris: readonly string[]): void {
    for (const project of new Set(uris.map((uri) => this.find(uri)?.project))) if (project) this.#refresh(project);
  }

  /** The moves that stay within a project, by project. */
  movesOf(files: readonly FileRename[]): Map<OpenProject, Move[]> {
    const moves = new Map<OpenProject, Move[]>();
    for (const { oldUri, newUri } of files) {
      const [old, absolute] = [this.find(oldUri), filePath(newUri)];
      if (!old || !absolute || this.#rootOf(absolute) !== old.project.root) continue;
      append(moves, old.project, { from: old.file, to: old.project.pathOf(absolute) });
    }
    return moves;
  }

  close(): void {
    this.#isClosed = true;
    for (const project of this.#byRoot.values()) project.close();
    this.#due.clear();
  }

  /** As for a command: the closest folder with agentc.yaml, or else a folder of the window that has its sources. */
  #rootOf(absolute: string): string | undefined {
    const hasAsSource = (folder: string): boolean =>
      absolute.startsWith(path.join(folder, "agents", path.sep)) && disk.kind(path.join(folder, "agents")) === "folder";
    const root = findUpward(path.dirname(absolute), CONFIG_FILE) ?? [...this.folders].find(hasAsSource);
    return root !== undefined && this.#serves(root) ? root : undefined;
  }

  #serves(root: string): boolean {
    return this.installedIn === undefined || (installationOf(root) ?? this.installedIn) === this.installedIn;
  }

  #project(root: string): OpenProject {
    const project =
      this.#byRoot.get(root) ??
      new OpenProject(root, {
        diskChanged: (changed) => this.later(() => this.#refresh(changed)),
        warn: (message) => this.#connection.console.warn(message),
      });
    this.#byRoot.set(root, project);
    return project;
  }

  #assign(uri: string): void {
    const found = this.find(uri);
    for (const project of this.#byRoot.values()) {
      const file = project.pathOf(filePath(uri) ?? "");
      if (project !== found?.project && !project.files.has(file)) continue;
      project.setFile(file, project === found?.project ? this.#open.get(uri) : undefined);
      this.#report(project, file);
    }
  }

  #refresh(project: OpenProject): void {
    if (this.#byRoot.get(project.root) !== project) return;
    project.refresh();
    if (this.#shown.has(project)) this.#report(project);
    this.review();
  }

  #closeUnused(): void {
    for (const [root, project] of this.#byRoot) {
      const isInWindow = [...this.folders].some((folder) =>
        path.join(root, path.sep).startsWith(path.join(folder, path.sep)),
      );
      const isProject = this.#rootOf(path.join(root, "agents", "any.yaml")) === root;
      if (project.files.size > 0 || (isInWindow && isProject)) continue;
      project.close();
      for (const uri of this.#shown.get(project)?.keys() ?? [])
        this.#connection.sendDiagnostics({ uri, diagnostics: [] });
      this.#byRoot.delete(root);
      this.#shown.delete(project);
      this.#due.delete(project);
    }
  }

  #report(project: OpenProject, file?: string): void {
    const files = this.#due.get(project) ?? new Set();
    this.#due.set(project, file === undefined ? files : files.add(file));
  }

  /** Reports wait for a moment with no work, so that a burst of typing is checked once and answers go out first. */
  #schedule(): void {
    clearTimeout(this.#timer);
    if (this.#due.size > 0) this.#timer = setTimeout(() => this.later(() => this.#sendDue()), QUIET_MS);
  }

  async #sendDue(): Promise<void> {
    const due = [...this.#due];
    this.#due.clear();
    for (const [project, edited] of due) {
      await this.#send(project, edited).catch((error: unknown) => this.#connection.console.error(describeError(error)));
    }
  }

  async #send(project: OpenProject, edited: ReadonlySet<string>): Promise<void> {
    const byFile = diagnosticsByFile(project, await project.diagnostics());
    const [before, sent] = [this.#shown.get(project) ?? new Map<string, string>(), new Map<string, string>()];
    this.#shown.set(project, sent);
    const files = new Set([...byFile.keys(), ...[...edited].filter((file) => project.service.owns(file))]);
    const uris = new Set(Array.from(files, (file) => project.uriOf(file)));
    // First, since an editor may take two spellings of a URI for one file.
    for (const uri of before.keys()) if (!uris.has(uri)) this.#connection.sendDiagnostics({ uri, diagnostics: [] });
    for (const file of files) {
      const [uri, diagnostics, version] = [
        project.uriOf(file),
        byFile.get(file) ?? [],
        project.files.get(file)?.version,
      ];
      const text = JSON.stringify(diagnostics);
      if (diagnostics.length > 0) sent.set(uri, text);
      if (!edited.has(file) && before.get(uri) === text) continue;
      this.#connection.sendDiagnostics({ uri, diagnostics, ...(version !== undefined && { version }) });
    }
  }
}

function rootsIn(folder: string, depth: number): string[] {
  let entries: ReturnType<typeof disk.entries>;
  try {
    entries = disk.entries(folder);
  } catch {
    return [];
  }
  const inner = depth === 0 ? [] : [...entries].filter(([name, kind]) => kind === "folder" && !isIgnoredName(name));
  return [
    ...(entries.has(CONFIG_FILE) ? [folder] : []),
    ...inner.flatMap(([name]) => rootsIn(path.join(folder, name), depth - 1)),
  ];
}
