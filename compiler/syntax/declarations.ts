// The types of each file's data, inferred from its schema, and names for their parts.

import type { Place } from "./place.js";
import type { FileKind, SCHEMAS } from "./schemas/index.js";
import type { DataOf, Dictionary, List } from "./schemas/parts.js";
import type { step } from "./schemas/steps.js";

export type Declarations = { [Kind in FileKind]: DataOf<(typeof SCHEMAS)[Kind]> };

/** An item of a list, and a value of a map. */
type ItemOf<Items> = Items extends List<infer Item> ? Item : never;
type ValueOf<Values> = Values extends Dictionary<infer Value> ? Value : never;

/** An item of an agent's `functions`: a flat entry, a group or a module. */
export type ItemDeclaration = ItemOf<Declarations["agent"]["functions"]>;
export type GroupDeclaration = Omit<Declarations["module"], "types">;
export type EntryDeclaration = ItemOf<GroupDeclaration["functions"]>;

export type StepDeclaration = DataOf<typeof step>;

export type PresetDeclaration = ValueOf<Declarations["config"]["models"]>;

export type CaseDeclaration = ItemOf<Declarations["test"]["cases"]>;
export type ReplyDeclaration = ItemOf<CaseDeclaration["replies"]>;
export type CallsDeclaration = ItemOf<ReplyDeclaration>;

/** The items of a list that were not dropped, each with its place. */
export function itemsOf<Item>(list: List<Item> | undefined, place: Place): [Item, Place][] {
  const items: [Item, Place][] = [];
  list?.forEach((item, index) => {
    if (item !== undefined) items.push([item, place.at(index)]);
  });
  return items;
}

/** Tells a list from the other forms that a key takes. */
export function isList(value: unknown): value is List<unknown> {
  return Array.isArray(value);
}
