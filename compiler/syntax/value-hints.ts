// Where a string in YAML is an expression, and how a hint must write one there.

import { type Document, isMap, isNode, isPair, isScalar, isSeq } from "yaml";
import { quote } from "../diagnostics/wording.js";
import { solePlaceholder } from "./expression.js";

/** Keys below which a string is an expression or a template. */
export const EXPRESSION_KEYS: ReadonlySet<unknown> = new Set(["steps", "inputs", "approval"]);

/** A text as a YAML value that can stand inside `{ }` too. */
export function asYaml(text: string): string {
  return /^[A-Za-z_$][\w$.]*$/.test(text) ? text : `'${text.replaceAll("'", "''")}'`;
}

/** The keys of the maps around an offset, from the top down, without the labels of `cases`. */
function keysAbove({ contents }: Document, offset: number): string[] {
  const keys: string[] = [];
  const startOf = (item: unknown): number => {
    const node = isPair(item) ? item.key : item;
    return (isNode(node) ? node.range?.[0] : undefined) ?? Number.POSITIVE_INFINITY;
  };
  let isLabel = false;
  for (let node: unknown = contents; isMap(node) || isSeq(node); ) {
    const items: readonly unknown[] = node.items;
    const item = items.findLast((one) => startOf(one) < offset);
    const key: string | undefined = isPair(item) && isScalar(item.key) && !isLabel ? item.key.source : undefined;
    if (key !== undefined) keys.push(key);
    isLabel = key === "cases";
    node = isPair(item) ? item.value : item;
  }
  return keys;
}

/** Where a string is an expression, quotes alone do not make `{{ x }}` right. Undefined where it is a template. */
export function placeholderHint(key: string, value: string, document: Document, offset: number): string | undefined {
  const above = keysAbove(document, offset);
  if (key === "$text" || value.length > 200 || !above.some((one) => EXPRESSION_KEYS.has(one))) return undefined;
  if (!above.some((one) => ["inputs", "value", "return"].includes(one))) {
    if (!["if", "break", "switch", "each", "when"].includes(key)) return undefined;
    const bare = value.replace(/\{\{ *| *\}\}/g, "").trim();
    return `It is an expression, so put it in quotes without the braces:\n${key}: '${bare.replaceAll("'", "''")}'`;
  }
  const template = `${key}: { $text: ${asYaml(value.trim())} }`;
  const sole = solePlaceholder(value.trim());
  const direct = sole ? `\nTo pass the value itself, write ${quote(`${key}: ${asYaml(sole)}`)}.` : "";
  return `A string here is an expression. A template goes in single quotes under \`$text\`:\n${template}${direct}`;
}
