// The index of references: every name that a project's files declare or use, with what it refers to.

import { posix } from "node:path";
import type { Scalar } from "yaml";
import type { ValueType } from "../analysis/expressions/value-types.js";
import { isScript } from "../analysis/files.js";
import { MENTIONS, QUOTED_NAMES, type Site, type SymbolKind, TEMPLATES, TIES } from "../analysis/mentions.js";
import type { Locatable, Source } from "../diagnostics/source.js";
import { append, groupedBy } from "../model/groups.js";
import type { Agent } from "../model/ir.js";
import { CONFIG_FILE, compareText, resolvePath } from "../model/paths.js";
import { sourcePaths } from "../syntax/parse.js";
import type { Workspace } from "../workspace.js";
import { mentionsInData } from "./data-sets.js";
import { namesOfCalls } from "./eval-slots.js";
import { ROOT_SLOTS, type YamlKind, yamlKind } from "./file-kinds.js";
import { yamlClosers } from "./lexers.js";
import type { Name, Names, Slot } from "./slots.js";
import { testedAgent } from "./test-slots.js";
import {
  childOf,
  documentOf,
  endOfEscape,
  type Item,
  type Span,
  spanWithin,
  textOf,
  touches,
  treeOf,
} from "./yaml-tree.js";

export interface FileSpan extends Span {
  readonly file: string;
}

/** A name where it is declared. Its place is its identity. */
export interface Declaration extends FileSpan {
  readonly kind: SymbolKind;
  readonly text: string;
}

/** A name where it is written. A line that several agents share may refer to a declaration of each. */
export interface Occurrence extends FileSpan {
  readonly text: string;
  readonly declarations: Declaration[];
  type?: ValueType | undefined;
  readonly isCall?: boolean | undefined;
  /** For a name that YAML itself holds, the item and what the slot says of the name. */
  item?: Item | undefined;
  name?: Name | undefined;
}

/** A YAML file, with the slot of each item that has one. */
export interface YamlFile {
  readonly kind: YamlKind;
  readonly root: Item;
  readonly slots: ReadonlyMap<Item, Slot>;
}

/** Declarations that share one name, and every use of them. */
export interface Family {
  readonly declarations: readonly Declaration[];
  readonly occurrences: readonly Occurrence[];
  /** Whether one is matched with a field that no YAML declares. */
  readonly isPinned: boolean;
}

export const keyOf = ({ file, start }: FileSpan): string => `${file}:${start}`;

const isSame = (a: FileSpan, b: FileSpan): boolean => a.start === b.start && a.file === b.file;

export function isDeclaration(occurrence: Occurrence): boolean {
  return occurrence.declarations.some((one) => isSame(one, occurrence));
}

/** A function that works out its value once for each path. */
function oncePerPath<Value>(make: (path: string) => Value): (path: string) => Value {
  const known = new Map<string, { value: Value }>();
  return (path) => {
    const entry = known.get(path) ?? { value: make(path) };
    known.set(path, entry);
    return entry.value;
  };
}

/** Describes one state of a workspace, so take a new one after each change. A file is indexed when it is first asked for. */
export class ProjectIndex {
  readonly workspace: Workspace;
  #files: readonly string[] | undefined;
  #dataSets: Map<string, Agent[]> | undefined;

  constructor(workspace: Workspace) {
    this.workspace = workspace;
  }

  readonly source: (path: string) => Source | undefined = oncePerPath((path) => this.workspace.source(path));

  readonly yaml: (path: string) => YamlFile | undefined = oncePerPath((path) => {
    const { workspace } = this;
    const kind = this.kindOf(path);
    const source = this.source(path);
    if (!kind || !source) return undefined;
    const root = treeOf(workspace.document(kind, path), (key) => halfTypedValue(source.text, key));
    const slots = new Map<Item, Slot>();
    const add = (item: Item, slot: Slot | undefined): void => {
      if (!slot) return;
      slots.set(item, slot);
      for (const child of item.children) add(child, slot.child?.(child));
    };
    add(root, ROOT_SLOTS[kind]({ workspace, path }, root));
    return { kind, root, slots };
  });

  /** In the order in which they are written. */
  readonly occurrences: (path: string) => readonly Occurrence[] = oncePerPath((path) => {
    const byStart = new Map<number, Occurrence>();
    for (const found of [...this.#inYaml(path), ...this.#inStrings(path), ...this.#inQuotes(path)]) {
      const known = byStart.get(found.start) ?? { ...found, declarations: [] };
      byStart.set(found.start, known);
      const keys = new Set(known.declarations.map(keyOf));
      known.declarations.push(...found.declarations.filter((one) => !keys.has(keyOf(one))));
      known.type ??= found.type;
    }
    return [...byStart.values()].sort((a, b) => a.start - b.start);
  });

  /** Undefined for any file that is no source, such as an API's document or a skill's YAML among the agents. */
  readonly kindOf: (path: string) => YamlKind | undefined = oncePerPath((path) => {
    const { model } = this.workspace;
    const kind = yamlKind(path, model.folders);
    return kind === "agent" && !model.agentIn(path) ? undefined : kind;
  });

  /** Whether a file is a source or a prompt, and not one that only lies in the project's folder. */
  owns(path: string): boolean {
    return this.kindOf(path) !== undefined || this.isPrompt(path);
  }

  isPrompt(path: string): boolean {
    return !this.kindOf(path) && this.workspace.facts(TEMPLATES, path).length > 0;
  }

  /** The sources, prompt files and data sets whose text may have this word. An escape can spell any. */
  filesWith(word: string | RegExp): string[] {
    const { tree, model } = this.workspace;
    this.#files ??= [
      ...new Set([
        CONFIG_FILE,
        ...sourcePaths(tree, model.folders),
        ...this.workspace.facts(TEMPLATES),
        ...this.#agentsByDataSet().keys(),
      ]),
    ].sort(compareText);
    return this.#files.filter((path) => {
      const text = this.source(path)?.text ?? "";
      const has = typeof word === "string" ? text.includes(word) : word.test(text);
      // A data set's heading may spell a name in another way.
      return this.#agentsByDataSet().has(path) || ((has || /\\[xuU\n]/.test(text)) && this.owns(path));
    });
  }

  /** The name at an offset. Between two names, that is the one after it. */
  at(path: string, offset: number): Occurrence | undefined {
    if (isScript(path)) return this.#exportAt(path, offset);
    return this.occurrences(path).findLast((occurrence) => touches(occurrence, offset));
  }

  /** Every use of these declarations, in their own files too. */
  usesOf(declarations: readonly Declaration[]): Occurrence[] {
    const words = new Set(declarations.map(({ kind, text, file }) => (kind === "file" ? stemOf(file) : text)));
    const files = new Set([...words].flatMap((word) => this.filesWith(word)));
    return [...files].flatMap((file) =>
      this.occurrences(file).filter((one) =>
        one.declarations.some((own) => declarations.some((other) => isSame(own, other))),
      ),
    );
  }

  /** All that must be renamed with a name: it follows shared lines, and fields that are matched by name. */
  familyOf({ text, declarations: first }: Occurrence): Family {
    const written = this.filesWith(text).flatMap((file) => this.occurrences(file).filter((one) => one.text === text));
    const ties = first.some(({ kind }) => kind === "field") ? this.#ties(text) : [];
    const groups = [...written.map(({ declarations }) => declarations), ...ties.map((sides) => sides.flat())];
    const neighbours = groupedBy(groups, (group) => group.map(keyOf));
    const found = new Map(first.map((one) => [keyOf(one), one]));
    // The loop also visits the declarations that it adds.
    for (const key of found.keys()) for (const one of neighbours.get(key)?.flat() ?? []) found.set(keyOf(one), one);
    const isFound = (group: readonly Declaration[]): boolean => group.some((one) => found.has(keyOf(one)));
    return {
      declarations: [...found.values()],
      occurrences: written.filter(({ declarations }) => isFound(declarations)),
      isPinned: ties.some((sides) => isFound(sides.flat()) && sides.some((side) => side.length === 0)),
    };
  }

  /** The agents that each data set has cases for. */
  #agentsByDataSet(): ReadonlyMap<string, readonly Agent[]> {
    if (this.#dataSets) return this.#dataSets;
    const { workspace } = this;
    const byFile = new Map<string, Agent[]>();
    for (const path of sourcePaths(workspace.tree, workspace.model.folders, "eval")) {
      const root = this.yaml(path)?.root;
      const [written, tested] = [textOf(childOf(root, "cases")), root && testedAgent({ workspace, path }, root)];
      const data = resolvePath(posix.dirname(path), written ?? "/");
      if (tested && "path" in data) append(byFile, data.path, tested.agent);
    }
    this.#dataSets = byFile;
    return byFile;
  }

  /** The pairs of fields of this name that analysis has matched by name. A side is empty if no YAML declares it. */
  #ties(name: string): Declaration[][][] {
    return this.workspace
      .facts(TIES)
      .flatMap((pairs) => pairs())
      .filter((sides) => sides.flat().some(({ text }) => text === name))
      .map((sides) => sides.map((sites) => this.#declarations(sites)));
  }

  /** A handler's file is not indexed. Its exports are known from the `handler` keys that name them. */
  #exportAt(path: string, offset: number): Occurrence | undefined {
    const declaration = this.filesWith(/#[\w$]/)
      .filter((file) => this.source(file)?.text.includes(this.#wordAt(path, offset)))
      .flatMap((file) => this.occurrences(file))
      .flatMap(({ declarations }) => declarations)
      .find((one) => one.kind === "handler" && one.file === path && touches(one, offset));
    return declaration && { ...declaration, declarations: [declaration] };
  }

  #wordAt(path: string, offset: number): string {
    const text = this.source(path)?.text ?? "";
    return `#${/[\w$]*$/.exec(text.slice(Math.max(0, offset - 200), offset))?.[0]}${/^[\w$]*/.exec(text.slice(offset))?.[0]}`;
  }

  #inStrings(path: string): Occurrence[] {
    const source = this.source(path);
    const agents = this.owns(path) ? [] : (this.#agentsByDataSet().get(path) ?? []);
    const inData = agents.flatMap((agent) => (source ? mentionsInData(source, agent) : []));
    return [...this.workspace.facts(MENTIONS, path), ...inData].flatMap(
      ({ text: written, at, sites, type, isCall }) => {
        const text = sites[0]?.text ?? written;
        const span = this.spanOf(at, text);
        return span?.file === path ? [{ ...span, text, declarations: this.#declarations(sites), type, isCall }] : [];
      },
    );
  }

  /** The functions and agents that an eval's assertions name as text. */
  #inQuotes(path: string): Occurrence[] {
    const yaml = this.yaml(path);
    if (yaml?.kind !== "eval") return [];
    const { workspace } = this;
    return workspace.facts(QUOTED_NAMES, path).flatMap(({ kind, text, at }) => {
      const { start = 0, end = 0 } = this.spanOf(at, text) ?? {};
      if (this.source(path)?.text.slice(start, end) !== text) return [];
      const names = namesOfCalls({ workspace, path }, yaml.root, kind).filter((name) => name.text === text);
      return names.flatMap((name) =>
        name.parts.map(([offset, site]) => ({
          file: path,
          start: start + offset,
          end: start + offset + site.text.length,
          text: site.text,
          declarations: this.#declarations([site]),
          name,
        })),
      );
    });
  }

  #inYaml(file: string): Occurrence[] {
    const found: Occurrence[] = [];
    const source = this.source(file)?.text ?? "";
    const add = (item: Item, scalar: unknown, text: string, kind?: SymbolKind, names?: Names): void => {
      const whole = kind && spanWithin(source, scalar, 0, text.length);
      if (whole) found.push({ ...whole, file, text, item, declarations: [{ ...whole, file, kind, text }] });
      for (const name of names?.({ text, isWhole: true, map: item.parent }).filter((one) => one.text === text) ?? []) {
        const parts = name.parts.length > 0 ? name.parts : [[0, undefined] as const];
        for (const [offset, site] of parts) {
          const part = site?.text ?? text;
          const span = spanWithin(source, scalar, offset, offset + part.length);
          const declarations = this.#declarations(site ? [site] : []);
          if (span) found.push({ ...span, file, text: part, declarations, type: name.type, item, name });
        }
      }
    };
    const slots = this.yaml(file)?.slots ?? new Map<Item, Slot>();
    for (const [item, slot] of slots) {
      const text = textOf(item);
      if (text !== undefined) add(item, item.node, text, slot.declares, slot.values);
      for (const child of item.children.filter(({ key }) => key)) {
        // A types file has keys that are no types.
        const kind = slot.declaresKeys === "type" && !slots.get(child)?.language ? undefined : slot.declaresKeys;
        add(child, child.key, String(child.segment), kind, slot.keys);
      }
    }
    return found;
  }

  #declarations(sites: readonly Site[]): Declaration[] {
    return sites.flatMap(({ kind, text, at }): Declaration[] => {
      // A file is declared before its first character, which may start a name of its own.
      const span = kind === "file" ? { file: at.locate().file, start: -1, end: -1 } : this.spanOf(at, text);
      return span ? [{ ...span, kind, text }] : [];
    });
  }

  /** The name inside a location, which may also cover quotes or a prefix such as `context.`. */
  spanOf(at: Locatable, name: string): FileSpan | undefined {
    const { file, line, column, endLine, endColumn } = at.locate();
    const source = this.source(file);
    if (!source) return undefined;
    const [start, end] = [source.offsetAt(line, column), source.offsetAt(endLine, endColumn)];
    const written = source.text.slice(start, end);
    const index = written.lastIndexOf(name);
    if (index >= 0) return { file, start: start + index, end: start + index + name.length };
    const quotes = /^".*"$/s.test(written) ? 1 : 0;
    return { file, start: start + quotes, end: quotes ? end - 1 : endOfEscape(source.text, end - 1) };
  }
}

/** The value that the compiler has left out for a quote or a bracket that its line does not close, at its own offsets. */
function halfTypedValue(text: string, key: Scalar): unknown {
  const rest = /( *: +)(["'[{].*)/y;
  rest.lastIndex = key.range?.[1] ?? 0;
  const [, colon = "", value = ""] = rest.exec(text) ?? [];
  const closers = yamlClosers(value);
  return closers && documentOf(" ".repeat((key.range?.[1] ?? 0) + colon.length) + value + closers)?.contents;
}

/** A file's name without its folder and extension, which every path to it has. */
export function stemOf(path: string): string {
  return path.replace(/^.*\/|\.[^./]*$/g, "");
}
