// Keeps the largest YAML file within a heap of 512 MB. The `yaml` package builds a tree of tokens and then one of nodes,
// and left alone it holds about 250 bytes for each token.
import type { CST } from "yaml";

/** A file with fewer tokens needs none of this. */
export const MANY_TOKENS = 500_000;

/** A shorter collection is released with the item that holds it. */
const FEWEST_RELEASED = 32;

const EMPTY_ITEM = { start: [] };

/** Copies a tree's items and their short lists, each of which has room for 17 tokens. */
export function compact(token: CST.Token | null | undefined): void {
  if (token?.type === "document") compact(token.value);
  if (!token || !("items" in token)) return;
  const items: CST.CollectionItem[] = token.items;
  const isInlineList = token.type === "flow-collection" && token.start.type === "flow-seq-start";
  for (const [index, { start, key, sep, value }] of items.entries()) {
    compact(key);
    compact(value);
    // The parser may still add to the last.
    if (index === items.length - 1) return;
    // A plain item of such a list is a key until the list ends. The parser then deletes fields, which trebles its size.
    const isPlain =
      isInlineList && key && !value && sep?.length === 0 && start.every(({ type }) => type !== "explicit-key-ind");
    if (isPlain) items[index] = { start: start.slice(), value: key };
    else items[index] = { ...items[index], start: start.slice(), ...(sep && { sep: sep.slice() }) };
  }
}

/** Lets go of each item's tokens when the next is read. The composer reads a value's items once, in order. */
export function releaseAsRead(token: CST.Token | undefined): void {
  if (token?.type === "document") releaseAsRead(token.value);
  if (!token || !("items" in token)) return;
  for (const { value } of token.items) releaseAsRead(value);
  if (token.items.length < FEWEST_RELEASED) return;
  token.items = new Proxy(token.items, {
    get(items, key) {
      if (typeof key === "string" && Number(key) > 0) items[Number(key) - 1] = EMPTY_ITEM;
      return Reflect.get(items, key);
    },
  });
}
