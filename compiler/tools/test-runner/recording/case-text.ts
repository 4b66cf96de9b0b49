// Adding a case to the text of a test file.

import { isScalar, isSeq, parseDocument, stringify, YAMLSeq } from "yaml";
import type { JsonObject } from "../../../../runtime/contract/json.js";

/** Text that YAML 1.1 would take for something else, such as `no` or a date, is put in quotes too. */
const STYLE = { lineWidth: 0, aliasDuplicateObjects: false, compat: "yaml-1.1" } as const;

/** The text with one more case. Where `cases` is a block list, as it nearly always is, every other byte stays. */
export function withCase(text: string, agent: string, added: JsonObject): string {
  const lineEnd = /\r\n|\n|\r/.exec(text)?.[0] ?? "\n";
  // The parser takes no lone carriage return for a line's end. The replacement keeps every offset.
  const readable = text.replace(/\r(?!\n)/g, "\n");
  const document = parseDocument(readable, { compat: STYLE.compat });
  const cases = document.get("cases", true);
  if (isSeq(cases) && !cases.flow && cases.range) {
    const [start, end] = cases.range;
    const margin = " ".repeat(start - readable.lastIndexOf("\n", start) - 1);
    const item = stringify([added], STYLE).replace(/^(?=[^\n])/gm, margin);
    return (
      text.slice(0, end) +
      `${readable[end - 1] === "\n" ? "" : "\n"}${item}`.replaceAll("\n", lineEnd) +
      text.slice(end)
    );
  }
  if (document.contents === null) document.set("agent", agent);
  const list = isSeq(cases) ? cases : new YAMLSeq();
  // A comment beside an empty `cases` has no other node to belong to.
  if (isScalar(cases)) list.commentBefore = [cases.commentBefore, cases.comment].filter(Boolean).join("\n") || null;
  list.flow = false;
  list.add(document.createNode(added, STYLE));
  document.set("cases", list);
  return document.toString({ lineWidth: 0 }).replaceAll("\n", lineEnd);
}
