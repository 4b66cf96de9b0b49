// A YAML file as a tree with positions, in which aliases and merges are resolved. Any text gives one, however broken.

import { type Document, isAlias, isMap, isNode, isScalar, isSeq, type Node, type Scalar, visit } from "yaml";
import { MAX_NESTING } from "../model/limits.js";
import { layoutOf } from "../syntax/place.js";
import { parseDocuments, unlessPastLimit } from "../syntax/yaml.js";

/** How many items a tree may have beyond those that its text could hold without aliases. */
const MOST_ALIASED_ITEMS = 50_000;

/** Offsets in a file's text. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Item {
  readonly parent: Item | undefined;
  /** Its key or index in its parent. */
  readonly segment: string | number;
  readonly key: Scalar | undefined;
  readonly node: unknown;
  readonly children: Item[];
  /** As plain data. */
  value: unknown;
}

/** `lostValue` may stand in for a value that is empty. */
export function treeOf(document: Document | undefined, lostValue?: (key: Scalar) => unknown): Item {
  const targets = aliasTargets(document);
  const resolve = (node: unknown): unknown => (isAlias(node) ? targets.get(node) : node);
  // Aliases can make a small file vast.
  let budget = 2 * (document?.range?.[2] ?? 0) + MOST_ALIASED_ITEMS;
  const pairsOf = (node: unknown, depth: number): [Scalar, unknown][] => {
    if (depth > MAX_NESTING || budget-- < 0) return [];
    if (isSeq(node)) return node.items.flatMap((part) => pairsOf(resolve(part), depth + 1));
    const pairs = (isMap(node) ? node.items : []).flatMap(({ key, value }): [Scalar, unknown][] =>
      isScalar(key) ? [[key, (isScalar(value) && value.source === "" && lostValue?.(key)) || resolve(value)]] : [],
    );
    const own = pairs.filter(([key]) => key.source !== "<<");
    const merged = pairs.flatMap(([key, value]) => (key.source === "<<" ? pairsOf(value, depth + 1) : []));
    return [...own, ...merged.filter(([key]) => !own.some(([other]) => other.source === key.source))];
  };
  const build = (node: unknown, fields: Pick<Item, "parent" | "segment" | "key">, depth: number): Item => {
    const item: Item = { ...fields, node, children: [], value: isScalar(node) ? node.value : null };
    if (depth > MAX_NESTING || budget-- < 0) return item;
    const add = (inner: unknown, segment: string | number, key?: Scalar): Item => {
      const child = build(inner, { parent: item, segment, key }, depth + 1);
      item.children.push(child);
      return child;
    };
    if (isSeq(node)) item.value = node.items.map((inner, index) => add(resolve(inner), index).value);
    else if (isMap(node)) {
      const children = pairsOf(node, depth).map(([key, inner]) => add(inner, key.source ?? "", key));
      item.value = Object.fromEntries(children.map(({ segment, value }) => [segment, value]));
    }
    return item;
  };
  return build(document?.contents, { parent: undefined, segment: "", key: undefined }, 0);
}

export function documentOf(text: string): Document.Parsed | undefined {
  return unlessPastLimit(() => parseDocuments(text)[0]);
}

/** In one pass, where `Alias.resolve` makes one for each alias. */
function aliasTargets(document: Document | undefined): Map<Node, Node | undefined> {
  const [anchors, targets] = [new Map<string, Node>(), new Map<Node, Node | undefined>()];
  visit(document ?? null, {
    Node(_key, node, ancestors) {
      const target = isAlias(node) ? anchors.get(node.source) : undefined;
      // An alias inside its own anchor would expand for ever.
      if (target && !ancestors.includes(target)) targets.set(node, target);
      if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

/** An item and all below it, in the order in which they are written. */
export function allItems(item: Item): Item[] {
  const all: Item[] = [];
  const add = (one: Item): void => {
    all.push(one);
    one.children.forEach(add);
  };
  add(item);
  return all;
}

/** The keys and indexes that lead to an item, or to one of the compiler's places. */
export function pathTo(item: Pick<Item, "segment"> & { readonly parent: typeof item | undefined }): string {
  return item.parent ? `${pathTo(item.parent)}/${item.segment}` : "";
}

export function textOf(item: Item | undefined): string | undefined {
  return typeof item?.value === "string" ? item.value : undefined;
}

export function childOf(item: Item | undefined, key: string): Item | undefined {
  return item?.children.find(({ segment }) => segment === key);
}

export function spanOf(node: unknown): Span | undefined {
  return isNode(node) && node.range ? { start: node.range[0], end: node.range[1] } : undefined;
}

export function touches(span: Span | undefined, offset: number): boolean {
  return span !== undefined && span.start <= offset && offset <= span.end;
}

/** Where a stretch of a scalar's value is written, whatever quotes, escapes and folding lie between the two. */
export function spanWithin(text: string, scalar: unknown, start: number, end: number): Span | undefined {
  if (!isScalar(scalar)) return undefined;
  const { offsets, countBefore } = layoutOf(text, scalar, String(scalar.source ?? scalar.value));
  const [first, last] = [offsets[countBefore(start)], offsets[countBefore(end) - 1]];
  if (first === undefined || last === undefined || last < first) return undefined;
  if (scalar.type === "QUOTE_SINGLE" && text[last] === "'") return { start: first, end: last + 2 };
  return { start: first, end: scalar.type === "QUOTE_DOUBLE" ? endOfEscape(text, last) : last + 1 };
}

/** The offset after the character at `offset`, which may be written as an escape. */
export function endOfEscape(text: string, offset: number): number {
  return offset + (/^\\(?:x.{2}|u.{4}|U.{8}|.)/.exec(text.slice(offset, offset + 10))?.[0].length ?? 1);
}
