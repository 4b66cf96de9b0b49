import type { GroupDefinition } from "../../../runtime/contract/definition.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import type { Callable } from "../../model/ir.js";
import { sortedEntries } from "../../model/paths.js";
import { type EntryDeclaration, itemsOf, type List } from "../../syntax/declarations.js";
import type { Place } from "../../syntax/place.js";

/** One line of `inputs`. */
export interface Fill {
  readonly argument: string;
  readonly source: string;
  readonly place: Place;
}

/** What a list entry asks for that can be checked only inside the agent that uses it. */
export interface Wiring {
  readonly fills: readonly Fill[];
  readonly forwardTools?: boolean | readonly (readonly [name: string, place: Place])[] | undefined;
  /** False when a mistake in the callee's signature has been reported. */
  readonly isTyped: boolean;
}

/** A function on its way into an agent's list. */
export interface Member extends Wiring {
  readonly callable: Callable;
  /** Where its name, or the reference that brought it in, is written. */
  readonly place: Place;
  readonly namespacePlace?: Locatable | undefined;
}

export interface Members {
  readonly members: Member[];
  /** Whether a reported mistake may have kept some out. */
  isIncomplete: boolean;
}

export interface Group {
  readonly definition: GroupDefinition;
  readonly place: Place;
}

export function fillsOf({ inputs }: EntryDeclaration, entry: Place): Fill[] {
  if (!inputs) return [];
  return sortedEntries(inputs).map(([argument, source]) => ({
    argument,
    source,
    place: entry.at("inputs").at(argument),
  }));
}

export function forwardToolsOf({ forwardTools }: EntryDeclaration, entry: Place): Wiring["forwardTools"] {
  return typeof forwardTools === "object" ? itemsOf(forwardTools, entry.at("forwardTools")) : forwardTools;
}

/** The names of a list such as `only`. Those that `owner` does not have are reported. */
export function knownNames(
  list: List<string>,
  place: Place,
  known: readonly string[],
  owner: string,
  reporter: Reporter,
): Set<string> {
  const items = itemsOf(list, place);
  const all = new Set(known);
  for (const [name, at] of items.filter(([name]) => !all.has(name))) {
    reporter.report("unknown-function", at, `${owner} has no function ${quote(name)}.`, {
      hint: suggest(name, known, "It has none."),
    });
  }
  return new Set(items.map(([name]) => name));
}
