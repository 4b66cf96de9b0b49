import { type Diagnostic, Reporter } from "../diagnostics/reporter.js";
import { Source } from "../diagnostics/source.js";
import type { FileContent } from "../model/source-tree.js";
import type { Declarations } from "./declarations.js";
import { decode } from "./decode.js";
import { Place } from "./place.js";
import type { FileKind } from "./schemas/index.js";
import { validate } from "./validate.js";
import { readYaml } from "./yaml.js";

/** One file, read and validated on its own. Analysis never changes it, so it can serve any number of builds. */
export interface ParsedFile<Kind extends FileKind> {
  readonly path: string;
  readonly data: Declarations[Kind];
  readonly place: Place;
  readonly diagnostics: readonly Diagnostic[];
}

export function parseFile<Kind extends FileKind>(kind: Kind, path: string, content: FileContent): ParsedFile<Kind> {
  const reporter = new Reporter();
  const source = decode(path, content, reporter);
  const place = Place.root(source ?? new Source(path, ""));
  let read = source && readYaml(source, reporter);
  if (kind === "agent" && isModule(read?.data)) {
    reporter.report(
      "unknown-key",
      place.at("namespace").key,
      "This is a module, but its file is named as an agent's.",
      {
        hint: "End the file's name with `.module.yaml`.",
      },
    );
    read = undefined;
  }
  if (!read) place.markDamaged();
  const data = read
    ? validate(kind, read.data ?? (kind === "config" || kind === "types" ? {} : null), place, reporter)
    : {};
  return { path, data, place, diagnostics: reporter.diagnostics };
}

function isModule(data: unknown): boolean {
  const keys = Object(data);
  return "namespace" in keys && "functions" in keys && !("name" in keys || "signature" in keys);
}

type Entries = { [Kind in FileKind]: Map<string, { content: FileContent; parsed: ParsedFile<Kind> }> };

/** Keeps parsed files in memory between builds. A file is parsed again unless its content is the same string or object. */
export class ParseCache {
  readonly #entries: Entries = {
    agent: new Map(),
    module: new Map(),
    types: new Map(),
    config: new Map(),
    lock: new Map(),
    test: new Map(),
  };

  parse<Kind extends FileKind>(kind: Kind, path: string, content: FileContent): ParsedFile<Kind> {
    const known = this.#entries[kind].get(path);
    if (known?.content === content) return known.parsed;
    const parsed = parseFile(kind, path, content);
    this.#entries[kind].set(path, { content, parsed });
    return parsed;
  }
}
