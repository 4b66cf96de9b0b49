// An agent's `vars`, and the text that they and its prompt get from the YAML or from a file.
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import { camelCase } from "../../model/naming.js";
import type { SourceTree } from "../../model/source-tree.js";
import { type SourceText, textAt } from "../../syntax/expression.js";
import { decode, type ParsedFile } from "../../syntax/parse.js";
import type { Place } from "../../syntax/place.js";
import { referencedFile } from "../files.js";

export interface Vars {
  /** Undefined for an entry whose mistake has been reported. */
  readonly entries: ReadonlyMap<string, SourceText | undefined>;
  readonly place: Place;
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
  return { entries: new Map(entries), place };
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
  return source && { text: source.text.trimEnd(), span: (start, end) => source.span(start, end) };
}
