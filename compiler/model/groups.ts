// Lists by key. Node 20 has no `Map.groupBy`.

/** Adds an item to the end of a key's list, which it starts if need be. */
export function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** Each item under every one of its keys, in the order of `items`. */
export function groupedBy<Item, Key>(items: Iterable<Item>, keysOf: (item: Item) => readonly Key[]): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) for (const key of keysOf(item)) append(groups, key, item);
  return groups;
}
