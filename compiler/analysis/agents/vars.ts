// An agent's `vars`, and the text that they and its prompt get from the YAML or from a file.
import { hasErrors, type Reporter } from "../../diagnostics/reporter.js";
import { didYouMean, quote } from "../../diagnostics/wording.js";
import { camelCase } from "../../model/naming.js";
import type { SourceTree } from "../../model/source-tree.js";
import { decode } from "../../syntax/decode.js";
import { type SourceText, textAt } from "../../syntax/expression.js";
import type { ParsedFile } from "../../syntax/parse.js";
import type { Place } from "../../syntax/place.js";
import { referencedFile } from "../files.js";
import type { AgentFile } from "./inheritance.js";

export interface Vars {
  /** Undefined for an entry whose mistake has been reported. */
  readonly entries: ReadonlyMap<string, SourceText | undefined>;
  readonly place: Place;
  /** The names that an expression has read so far. */
  readonly used: Set<string>;
}

export function varsOf({ data, place: root }: ParsedFile<"agent">, tree: SourceTree, reporter: Reporter): Vars {
  const place = root.at("vars");
  const entries = Object.entries(data.vars ?? {}).map(([name, value]) => {
    if (!/^[a-zA-Z_]\w*$/.test(name)) {
      reporter.report("invalid-name", place.at(name).key, `${quote(name)} cannot be the name of a var.`, {
        hint: `Use ASCII letters, digits and \`_\`, such as ${quote(camelCase(name).replace(/^\d|^$/, "text$&"))}.`,
      });
    }
    return [name, writtenText(value, place.at(name), tree, reporter)] as const;
  });
  return { entries: new Map(entries), place, used: new Set() };
}

/** Warns of a var that an heir adds, and that neither it nor its own heirs read. Most likely it was meant to replace one. */
export function warnOfUnusedVars(agents: readonly (readonly [AgentFile, Vars])[], reporter: Reporter): void {
  const byPath = new Map(agents.map(([{ path }, vars]) => [path, vars]));
  const used = new Set<string>();
  for (const [{ path, heir }, vars] of agents) {
    for (const name of heir ? vars.used : [])
      for (const file of [path, ...(heir?.ancestors ?? [])]) used.add(`${name} ${file}`);
  }
  const unused = agents.flatMap(([{ path, heir }, { entries, place }]) => {
    const inherited = byPath.get(heir?.ancestors[0] ?? "")?.entries;
    const names = [...entries.keys()].filter((name) => inherited?.has(name) === false && !used.has(`${name} ${path}`));
    return names.map((name) => ({ name, at: place.at(name).key, inherited }));
  });
  // A mistake may have lost the expression that reads it.
  if (unused.length === 0 || hasErrors(reporter.diagnostics)) return;
  for (const { name, at, inherited } of unused) {
    reporter.report("unused-value", at, `Nothing reads the var ${quote(name)}, and it replaces no inherited one.`, {
      hint: () =>
        didYouMean(name, [...(inherited?.keys() ?? [])]) ?? `Read it as ${quote(`vars.${name}`)}, or remove it.`,
    });
  }
}

/** The text of a value that is either a string or `{ file }`. Undefined after a mistake. */
export function writtenText(
  value: string | { readonly file?: string } | undefined,
  place: Place,
  tree: SourceTree,
  reporter: Reporter,
): SourceText | undefined {
  if (typeof value === "string") return textAt(value, place);
  const found = value?.file === undefined ? undefined : referencedFile(value.file, place.at("file"), tree, reporter);
  const source = found && decode(found.path, found.content, reporter);
  // Trailing whitespace is dropped, so that the text does not depend on how an editor ends files.
  return source && { text: source.text.trimEnd(), file: source.path, span: (start, end) => source.span(start, end) };
}
