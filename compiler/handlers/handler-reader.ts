// Reads handlers' TypeScript, once for a build and after each edit for a workspace. None of the user's code runs.

import { type HandlerFacts, type HandlerRequest, handlerKey } from "../analysis/functions/handlers.js";
import type { Diagnostic } from "../diagnostics/reporter.js";
import type { Project, Schema } from "../model/ir.js";
import type { FileSystem } from "../model/source-tree.js";
import { Draft, haveSameOutput } from "./draft.js";
import { ImportGraph } from "./import-graph.js";
import { HandlerFiles } from "./programs.js";
import { readHandler } from "./read-handlers.js";
import { UNRESOLVED } from "./type-schema.js";
import type { ts } from "./typescript/compiler.js";

export interface HandlerSources {
  readonly root: string;
  readonly fileSystem: FileSystem;
  readonly out: string;
  readonly emit: (project: Project) => ReadonlyMap<string, string>;
}

/** What has been read under one tsconfig.json: with the handlers' files as roots, and with all that it includes. */
interface Configured {
  readonly graph: ImportGraph;
  readonly narrow: Reading;
  readonly wide: Reading;
  included?: readonly string[] | undefined;
}

function hasUnresolvedType({ problems }: HandlerFacts): boolean {
  return problems.some(({ message }) => message.endsWith(UNRESOLVED));
}

/** Asks TypeScript about handlers. It keeps each answer until a file that the handler imports, or a global one, changes. */
export class HandlerReader {
  readonly sources: HandlerSources;
  readonly #files: HandlerFiles;
  readonly #configs = new Map<string | undefined, Configured>();
  #edited: Set<string> | "any" = new Set();
  #project: Project | undefined;
  #draft: Draft | undefined;

  constructor(sources: HandlerSources) {
    this.sources = sources;
    this.#files = new HandlerFiles({ ...sources, generated: () => this.#currentDraft() });
  }

  /** Every root-relative path that was read or looked for, outside installed packages and the output. */
  get dependencies(): readonly string[] {
    return this.#files.dependencies;
  }

  get importsGenerated(): boolean {
    return this.#files.importsGenerated;
  }

  /** Tells of an edit to the text of a root-relative file. Without one, any file may have changed, come or gone. */
  noteChange(file?: string): void {
    if (file === undefined) this.#edited = "any";
    else if (this.#edited !== "any") this.#edited.add(file);
  }

  /** `draft` is the project without what its handlers contribute, and is undefined when the YAML has errors. */
  read(requests: Iterable<HandlerRequest>, draft: Project | undefined): Map<string, HandlerFacts> {
    const isSameOutput = haveSameOutput(this.#project, draft);
    this.#project = draft;
    if (!isSameOutput) this.#draft = undefined;
    this.#catchUp(isSameOutput);
    const byConfig = new Map<string | undefined, HandlerRequest[]>();
    for (const request of requests) {
      const config = this.#files.configOf(request.file);
      const group = byConfig.get(config) ?? [];
      byConfig.set(config, group);
      group.push(request);
    }
    for (const config of this.#configs.keys()) if (!byConfig.has(config)) this.#configs.delete(config);
    const handlers = new Map<string, HandlerFacts>();
    for (const [config, group] of byConfig) {
      for (const [key, facts] of this.#readGroup(config, group)) {
        // While the YAML has errors there is no output, so an unresolved import is not reported against the handler.
        if (draft || !hasUnresolvedType(facts)) handlers.set(key, facts);
      }
    }
    return handlers;
  }

  #currentDraft(): Draft | undefined {
    this.#draft ??= this.#project && new Draft(this.#project, this.sources.emit(this.#project));
    return this.#draft;
  }

  #readGroup(config: string | undefined, group: readonly HandlerRequest[]): ReadonlyMap<string, HandlerFacts> {
    const opened = this.#configs.get(config) ?? this.#open(config);
    if ("code" in opened)
      return new Map(group.map((request) => [handlerKey(request), { exists: true, problems: [opened] }]));
    this.#configs.set(config, opened);
    const found = opened.narrow.read(group, []);
    if (config === undefined || ![...found.values()].some(hasUnresolvedType)) return found;
    // Global types are in files that nothing imports. Loading all that the tsconfig includes is slow, so it comes last.
    opened.included ??= this.#files.includedBy(config);
    return opened.wide.read(group, opened.included);
  }

  #open(config: string | undefined): Configured | Diagnostic {
    const found = this.#files.optionsOf(config);
    if ("code" in found) return found;
    const graph = new ImportGraph(found.options, this.#files);
    const reading = (): Reading => new Reading(graph, this.#files, (name) => this.#currentDraft()?.schemaText(name));
    return { graph, narrow: reading(), wide: reading() };
  }

  /** Marks what the changes since the last reading have made stale. */
  #catchUp(isSameOutput: boolean): void {
    const edited = this.#edited;
    this.#edited = new Set();
    const { changed, haveFilesMoved } = this.#files.reread(edited, isSameOutput);
    for (const [config, known] of this.#configs) {
      const { graph } = known;
      for (const file of changed) graph.markChanged(file);
      if (haveFilesMoved) {
        const now = this.#open(config);
        known.included = undefined;
        if ("code" in now || JSON.stringify(now.graph.options) !== JSON.stringify(graph.options))
          this.#configs.delete(config);
      }
      if (haveFilesMoved || changed.includes(this.#files.generatedIndex)) graph.relink(haveFilesMoved);
    }
  }
}

interface Answer {
  readonly needsSignature: boolean;
  readonly facts: HandlerFacts;
  /** The YAML's schemas that it has taken in, which can change while their TypeScript stays. */
  readonly schemas: ReadonlyMap<string, string | undefined>;
}

/** The answers for one program's handlers. Stale ones are read again from a program of their files and the global ones. */
class Reading {
  readonly #graph: ImportGraph;
  readonly #files: HandlerFiles;
  readonly #schemaText: (name: string) => string | undefined;
  #answers = new Map<string, Answer>();
  #last: { version: number; roots: string; globals: readonly string[]; ambient: readonly string[] } | undefined;

  constructor(graph: ImportGraph, files: HandlerFiles, schemaText: (name: string) => string | undefined) {
    this.#graph = graph;
    this.#files = files;
    this.#schemaText = schemaText;
  }

  read(requests: readonly HandlerRequest[], included: readonly string[]): Map<string, HandlerFacts> {
    const [graph, last] = [this.#graph, this.#last];
    const paths = new Map<string, string>();
    for (const { file } of requests) if (!paths.has(file)) paths.set(file, this.#files.absolute(file));
    const roots = [...paths.values(), ...included];
    const affected = graph.affectedSince(last?.version ?? graph.version);
    let stale = requests.filter((request) => affected.has(paths.get(request.file) ?? "") || !this.#holds(request));
    let program: ts.Program | undefined;
    if (stale.length > 0 || last?.version !== graph.version || last.roots !== roots.join()) {
      program = this.#smallProgram(roots, affected, stale);
      if (!program) [program, stale] = [graph.program(roots), [...requests]];
      const { globals } = graph.survey(roots);
      this.#last = { version: graph.version, roots: roots.join(), globals, ambient: graph.globalsOf(program) };
    }
    const known = this.#answers;
    if (program) for (const request of stale) known.set(handlerKey(request), this.#answer(request, program));
    this.#answers = new Map();
    const found = new Map<string, HandlerFacts>();
    for (const request of requests) {
      const key = handlerKey(request);
      const answer = known.get(key);
      if (!answer) continue;
      this.#answers.set(key, answer);
      found.set(key, answer.facts);
    }
    return found;
  }

  #holds(request: HandlerRequest): boolean {
    const known = this.#answers.get(handlerKey(request));
    if (known?.needsSignature !== request.needsSignature) return false;
    for (const [name, text] of known.schemas) if (this.#schemaText(name) !== text) return false;
    return true;
  }

  /** A program that says the same of the stale handlers as the whole one. Undefined when a global type may have changed. */
  #smallProgram(
    roots: readonly string[],
    affected: ReadonlySet<string>,
    stale: readonly HandlerRequest[],
  ): ts.Program | undefined {
    const [graph, last] = [this.#graph, this.#last];
    if (!last || last.ambient.some((file) => affected.has(file))) return undefined;
    const files = stale.map(({ file }) => this.#files.absolute(file));
    const program = graph.smallProgram([...last.globals, ...files, ...graph.survey(roots).unloaded]);
    const isSame =
      graph.survey(roots).globals.join() === last.globals.join() &&
      graph.globalsOf(program).join() === last.ambient.join();
    return isSame ? program : undefined;
  }

  #answer(request: HandlerRequest, program: ts.Program): Answer {
    const schemas = new Map<string, string | undefined>();
    const parsed = new Map<string, Schema>();
    const get = (name: string): Schema | undefined => {
      const text = this.#schemaText(name);
      if (!schemas.has(name) && text !== undefined) parsed.set(name, JSON.parse(text));
      schemas.set(name, text);
      return parsed.get(name);
    };
    const facts = readHandler(request, program, this.#files, { get });
    // The same object spares the analysis of the functions that use it.
    const before = this.#answers.get(handlerKey(request))?.facts;
    const isSame = before && JSON.stringify(before) === JSON.stringify(facts);
    return { needsSignature: request.needsSignature, facts: isSame ? before : facts, schemas };
  }
}
