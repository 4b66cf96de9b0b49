import { compareText, importSpecifier } from "../model/paths.js";
import type { Identifiers } from "./identifiers.js";
import { docComment, headerComment, stringLiteral } from "./text.js";

const CORE = "@agentc/core";

interface Imports {
  readonly types: Map<string, string>;
  readonly values: Map<string, string>;
}

/** `import { a, b } from "x";`, or the same with `export`, broken into lines when it is long. */
export function namesStatement(keyword: string, names: readonly string[], from: string): string {
  if (names.length === 0) return "";
  const line = `${keyword} { ${names.join(", ")} } from ${stringLiteral(from)};\n`;
  return line.length <= 121 ? line : `${keyword} {\n  ${names.join(",\n  ")},\n} from ${stringLiteral(from)};\n`;
}

export type EmittedFile = Pick<OutputFile, "path" | "exportedTypes" | "exportedValues" | "text">;

/** One generated TypeScript file. Its imports are collected as its text asks for them. */
export class OutputFile {
  /** Relative to the output folder. */
  readonly path: string;
  readonly names: Identifiers;
  readonly exportedTypes: string[] = [];
  readonly exportedValues: string[] = [];
  readonly #source: string | undefined;
  readonly #imports = new Map<string, Imports>();
  readonly #locals = new Set<string>();
  readonly #privateTypes = new Map<object, Map<string, string>>();
  readonly #blocks: string[] = [];

  constructor(path: string, names: Identifiers, source?: string) {
    this.path = path;
    this.names = names;
    this.#source = source;
  }

  /** This and the next three methods add an import, and return its local name. */
  coreType(name: string): string {
    return this.#import(CORE, "types", name, () => this.local(name));
  }

  packageValue(name: string, entry = ""): string {
    return this.#import(CORE + entry, "values", name, () => this.local(name));
  }

  userValue(specifier: string, name: string, wanted: string): string {
    return this.#import(specifier, "values", name, () => this.local(wanted));
  }

  generated(kind: keyof Imports, file: string, name: string): string {
    return file === this.path ? name : this.#import(importSpecifier(this.path, file), kind, name, () => name);
  }

  /** A name that hides no export of the project and nothing else in this file. */
  local(wanted: string): string {
    let name = wanted;
    while (this.names.isTaken(name) || this.#locals.has(name)) name += "$";
    this.#locals.add(name);
    return name;
  }

  /** The name for a type parameter, which may be used again in this file. */
  typeParameter(wanted: string): string {
    return this.names.isTaken(wanted) ? `${wanted}$` : wanted;
  }

  /** The name of a type that this file keeps to itself. `define` is called once for each owner and name, and may use it. */
  privateType(owner: object, wanted: string, define: () => string): string {
    const names = this.#privateTypes.get(owner) ?? new Map<string, string>();
    const known = names.get(wanted);
    if (known) return known;
    const name = this.local(wanted);
    this.#privateTypes.set(owner, names.set(wanted, name));
    this.#blocks.push(`type ${name} = ${define()};\n`);
    return name;
  }

  exportType(name: string, declaration: string, doc?: string): void {
    this.exportedTypes.push(name);
    this.#blocks.push(`${docComment(doc)}export ${declaration}\n`);
  }

  exportValue(name: string, declaration: string, doc?: string): void {
    this.exportedValues.push(name);
    this.#blocks.push(`${docComment(doc)}export ${declaration}\n`);
  }

  get text(): string {
    const rank = (from: string): string => (from.startsWith(".") ? `b${from}` : `a${from}`);
    const list = (names: Map<string, string>): string[] =>
      Array.from(names, ([name, local]) => (name === local ? name : `${name} as ${local}`)).sort(compareText);
    const imports = [...this.#imports]
      .sort(([a], [b]) => compareText(rank(a), rank(b)))
      .map(
        ([from, { types, values }]) =>
          namesStatement("import type", list(types), from) + namesStatement("import", list(values), from),
      );
    return [headerComment(this.#source) + imports.join(""), ...this.#blocks].join("\n");
  }

  #import(from: string, kind: keyof Imports, name: string, choose: () => string): string {
    const imports = this.#imports.get(from) ?? { types: new Map(), values: new Map() };
    this.#imports.set(from, imports);
    const local = imports[kind].get(name) ?? choose();
    imports[kind].set(name, local);
    return local;
  }
}
