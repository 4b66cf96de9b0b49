// TypeScript's lib.*.d.ts files, each with an index of its globals. For the package, build.mjs does this ahead of time.
import { getLibFiles } from "@ts-morph/common";
import { ts } from "ts-morph";
import { parseAndBind } from "./internals.js";

export interface LibraryFile {
  readonly text: string;
  /** The length of the text that must always be parsed: the `/// <reference>` lines, or all of a module. */
  readonly headLength: number;
  /** What the rest declares, in the binder's order. `spans` has where each statement starts and ends. */
  readonly globals: readonly (readonly [name: ts.__String, flags: ts.SymbolFlags, spans: [number, number][]])[];
}

/** Undefined for a name that the library does not have. */
export function readLibraryFile(name: string): LibraryFile | undefined {
  const text = getLibFiles().find(({ fileName }) => fileName === name)?.text;
  if (text === undefined) return undefined;
  const file = parseAndBind(name, text, {});
  if (ts.isExternalModule(file)) return { text, headLength: text.length, globals: [] };
  const spanOf = (declaration: ts.Node): [number, number] => {
    const { pos, end } = ts.findAncestor(declaration, ({ parent }) => parent === file) ?? file;
    return [pos, end];
  };
  const globals = Array.from(
    file.locals ?? [],
    ([name, { flags, declarations = [] }]) => [name, flags, declarations.map(spanOf)] as const,
  );
  return { text, headLength: file.statements[0]?.getStart(file) ?? text.length, globals };
}
