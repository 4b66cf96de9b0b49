// An agent's `without`: which inherited functions each name stands for.
import { dottedName } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { listOf, quote, suggest } from "../../diagnostics/wording.js";
import type { Place } from "../../syntax/place.js";
import type { Removal } from "../agents/inheritance.js";
import type { Member, Members } from "./members.js";

/** The items of a merged `functions`, each with its index there and what it stands for. */
type Items = readonly (Members & { readonly index: number })[];

/** An inherited function that was left out, and the name in `without` that did it. */
export interface Removed {
  readonly member: Member;
  readonly place: Place;
}

/**
 * The same items with only the members that no `without` names. An item that loses every member is left out.
 * `isDamaged` says that a mistake has cost the list an item.
 */
export function applyRemovals<Item extends Items[number]>(
  items: readonly Item[],
  persistent: readonly Member[],
  removals: readonly Removal[],
  isDamaged: boolean,
  reporter: Reporter,
): { items: readonly Item[]; removed: Removed[] } {
  let kept = items;
  const removed: Removed[] = [];
  for (const removal of removals.filter(({ names }) => names.length > 0)) {
    const isInherited = ({ index }: Item): boolean => index < removal.inheritedItems;
    const known = new Set(kept.filter(isInherited).flatMap(({ members }) => members.flatMap(namesOf)));
    for (const { callable } of removal.inheritsPersistent ? persistent : []) known.add(callable.name);
    if (!isDamaged && !kept.some((item) => isInherited(item) && item.isIncomplete)) {
      reportUnknown(removal, known, kept, reporter);
    }
    const places = new Map(removal.names);
    kept = kept.flatMap((item) => {
      if (!isInherited(item) || item.members.length === 0) return [item];
      const members = item.members.filter((member) => {
        const place = namesOf(member)
          .map((name) => places.get(name))
          .find(Boolean);
        if (place) removed.push({ member, place });
        return !place;
      });
      return members.length > 0 || item.isIncomplete ? [{ ...item, members }] : [];
    });
  }
  return { items: kept, removed };
}

/** The persistent children that no `without` names. */
export function keptPersistent<Child extends Member>(
  children: readonly Child[],
  removals: readonly Removal[],
): Child[] {
  const names = removals.flatMap(({ names, inheritsPersistent }) =>
    inheritsPersistent ? names.map(([name]) => name) : [],
  );
  return children.filter(({ callable }) => !names.includes(callable.name));
}

/** What `without` may call a function: its dotted name, that with a tool's name on its server, or its namespace. */
function namesOf({ callable }: Member): string[] {
  const { target, namespace } = callable;
  return [
    dottedName(callable),
    ...(target.kind === "source" ? [dottedName({ ...callable, name: target.tool.name })] : []),
    ...(namespace === undefined ? [] : [namespace]),
  ];
}

function reportUnknown(removal: Removal, known: ReadonlySet<string>, items: Items, reporter: Reporter): void {
  for (const [name, place] of removal.names.filter(([name]) => !known.has(name))) {
    const hint = (): string => {
      const inFull = [...known].filter((other) => other.endsWith(`.${name}`));
      if (inFull.length > 0) return `Did you mean ${listOf(inFull, "or")}?`;
      const isOwn = items.some(({ members }) => members.some((member) => namesOf(member).includes(name)));
      return isOwn ? "`without` removes only inherited functions." : suggest(name, known, "It has none.");
    };
    const message = `The agent ${quote(removal.parent)} has no function ${quote(name)}.`;
    reporter.report("unknown-function", place, message, { hint });
  }
}
