import type { ts } from "ts-morph";
import { type HandlerFacts, type HandlerRequest, handlerKey } from "../analysis/functions/handlers.js";
import type { Schema } from "../model/schemas.js";
import type { Fingerprint, ImportGraph } from "./import-graph.js";
import type { HandlerFiles } from "./programs.js";
import { readHandler } from "./read-handlers.js";

interface Answer {
  readonly needsSignature: boolean;
  readonly facts: HandlerFacts;
  /** The YAML's schemas that it has taken in, which can change while their TypeScript stays. */
  readonly schemas: readonly (readonly [name: string, text: string | null])[];
}

/** A reading as plain data, with only the answers that have no problems. */
export interface SavedReading extends Fingerprint {
  readonly answers: readonly (readonly [key: string, answer: Answer])[];
}

/** Carries one reading from a process to the next. */
export interface ReadingStore {
  digest(text: string): string;
  load(): SavedReading | undefined;
  save(reading: SavedReading): void;
}

/** The answers for one program's handlers. Stale ones are read again from a program of their files and the global ones. */
export class Reading {
  readonly #graph: ImportGraph;
  readonly #files: HandlerFiles;
  readonly #schemaText: (name: string) => string | undefined;
  readonly #store: ReadingStore | undefined;
  #answers = new Map<string, Answer>();
  #last: { version: number; roots: string; globals: readonly string[]; ambient: readonly string[] } | undefined;

  constructor(
    graph: ImportGraph,
    files: HandlerFiles,
    schemaText: (name: string) => string | undefined,
    store?: ReadingStore,
  ) {
    this.#store = store;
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
    const fingerprint = program && !last && this.#store && graph.fingerprint(program, this.#store.digest);
    if (fingerprint) stale = this.#restore(requests, fingerprint);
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
    if (fingerprint) {
      const answers = [...this.#answers].filter(([, { facts }]) => facts.problems.length === 0);
      this.#store?.save({ ...fingerprint, answers });
    }
    return found;
  }

  /** Takes over the answers of an earlier process, and returns the requests for which those do not hold. */
  #restore(requests: readonly HandlerRequest[], { shared, own }: Fingerprint): HandlerRequest[] {
    const saved = this.#store?.load();
    if (saved?.shared !== shared) return [...requests];
    const before = new Map(saved.own);
    const changed = own.flatMap(([file, digest]) => (before.get(file) === digest ? [] : [file]));
    const affected = this.#graph.withImporters(changed);
    if (this.#last?.ambient.some((file) => affected.has(file))) return [...requests];
    this.#answers = new Map(saved.answers);
    return requests.filter((request) => affected.has(this.#files.absolute(request.file)) || !this.#holds(request));
  }

  #holds(request: HandlerRequest): boolean {
    const known = this.#answers.get(handlerKey(request));
    if (known?.needsSignature !== request.needsSignature) return false;
    return known.schemas.every(([name, text]) => (this.#schemaText(name) ?? null) === text);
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
    const schemas = new Map<string, string | null>();
    const parsed = new Map<string, Schema>();
    const get = (name: string): Schema | undefined => {
      const text = this.#schemaText(name);
      if (!schemas.has(name) && text !== undefined) parsed.set(name, JSON.parse(text));
      schemas.set(name, text ?? null);
      return parsed.get(name);
    };
    const facts = readHandler(request, program, this.#files, { get });
    // The same object spares the analysis of the functions that use it.
    const before = this.#answers.get(handlerKey(request))?.facts;
    const isSame = before && JSON.stringify(before) === JSON.stringify(facts);
    return { needsSignature: request.needsSignature, facts: isSame ? before : facts, schemas: [...schemas] };
  }
}
