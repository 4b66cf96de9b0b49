// Fixes that write more than a word: a group round a list's flat entries, and a handler's stub.
import { posix } from "node:path";
import { isMap, isNode, isSeq } from "yaml";
import type { Fix, TextEdit } from "../../diagnostics/fixes.js";
import { Source } from "../../diagnostics/source.js";
import { quote } from "../../diagnostics/wording.js";
import { type ImportExtension, importSpecifier } from "../../model/paths.js";
import type { Place } from "../../syntax/place.js";

/**
 * Moves the flat entries of a mixed list into one new group, where the first of them is. It is never certain: the model
 * then sees them under a namespace, which its author should name. `taken` are the namespaces in use.
 */
export function groupingFixes(flat: readonly Place[], taken: readonly (string | undefined)[]): Fix[] {
  const [first] = flat;
  const list = first?.document?.get("functions", true);
  if (!first || !isSeq(list) || list.flow || flat.some(({ source }) => source !== first.source)) return [];
  const { source } = first;
  const blocks: { start: number; end: number }[] = [];
  for (const { segment } of flat) {
    const item = list.items[Number(segment)];
    // An entry of a group takes the group's namespace.
    if (!isNode(item) || !item.range || (isMap(item) && item.has("namespace"))) return [];
    const start = source.text.lastIndexOf("\n", source.text.lastIndexOf("-", item.range[0] - 1)) + 1;
    const lineEnd = source.text.indexOf("\n", source.text.slice(0, item.range[1]).trimEnd().length);
    blocks.push({ start, end: lineEnd < 0 ? source.text.length : lineEnd });
  }
  let namespace = "general";
  for (let count = 2; taken.includes(namespace); count++) namespace = `general${count}`;
  const moved = blocks.map(({ start, end }) => source.text.slice(start, end)).join("\n");
  const indent = /^ */.exec(moved)?.[0];
  const group = `${indent}- namespace: ${namespace}\n${indent}  functions:\n${moved.replace(/^(?=.)/gm, "    ")}`;
  const edits = blocks.map(({ start, end }, index) =>
    index === 0 ? { ...source.range(start, end), text: group } : { ...source.range(start - 1, end), text: "" },
  );
  return [{ title: `Move the flat entries into a group ${quote(namespace)}`, isCertain: false, edits }];
}

/** A handler that is yet to be written. */
export interface Stub {
  readonly file: string;
  readonly export: string;
  /** The file's text, which is empty if it does not exist. */
  readonly text: string;
  /** The generated type of the handler, and the output folder that exports it. */
  readonly type: string;
  readonly out: string;
  readonly importExtension: ImportExtension | undefined;
}

/** Adds a typed stub at the end of a handler's file, or exports the function that is there already. Never certain. */
export function stubFixes({ file, export: name, text, type, out, importExtension }: Stub): Fix[] {
  const source = new Source(file, text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"));
  const insert = (offset: number, added: string): TextEdit => ({ ...source.range(offset, offset), text: added });
  const word = `${name.replaceAll("$", "\\$")}(?![\\w$])`;
  const local = source.text.search(new RegExp(`^(?:async )?(?:function|const|let) ${word}`, "m"));
  if (local >= 0) return [{ title: `Export ${quote(name)}`, isCertain: false, edits: [insert(local, "export ")] }];

  const from = JSON.stringify(importSpecifier(file, posix.join(out, "index.ts"), importExtension));
  const body = `async (_args, _ctx) => {\n  throw new Error("${name} is not implemented yet.");\n};\n`;
  const isJavaScript = file.endsWith("js");
  const declared = isJavaScript ? "" : `: ${type}`;
  const statement =
    name === "default"
      ? `const handler${declared} = ${body}export default handler;\n`
      : `${file.endsWith(".cjs") ? "module.exports." : "export const "}${name}${declared} = ${body}`;
  const stub = (isJavaScript ? `/** @type {import(${from}).${type}} */\n` : "") + statement;
  const typeImport =
    isJavaScript || new RegExp(`\\b${type}\\b`).test(source.text) ? "" : `import type { ${type} } from ${from};\n`;
  const imports = [...source.text.matchAll(/^(?:#!|import ["']|(?:import\b.*|\}) from ["']).*\n/gm)].at(-1);
  const [top, end] = [imports ? imports.index + imports[0].length : 0, source.text.length];
  const gap = end === 0 && !typeImport ? "" : /[^\n]$/.test(source.text) ? "\n\n" : "\n";
  const edits =
    top === end || !typeImport
      ? [insert(end, typeImport + gap + stub)]
      : [insert(top, imports ? typeImport : `${typeImport}\n`), insert(end, gap + stub)];
  return [{ title: `Add a stub for ${quote(name)} to ${file}`, isCertain: false, edits }];
}
