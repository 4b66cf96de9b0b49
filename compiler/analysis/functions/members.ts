import type { GroupDefinition } from "../../../runtime/contract/definition.js";
import type { JsonValue } from "../../../runtime/contract/json.js";
import {
  COMPANION_NAMESPACE,
  dottedName,
  RESERVED_NAMES,
  WIRE_NAME,
  wireName,
} from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import type { Callable, Target } from "../../model/ir.js";
import { sortedEntries, sourceKind } from "../../model/paths.js";
import { type EntryDeclaration, isList, itemsOf } from "../../syntax/declarations.js";
import { type SourceText, textAt } from "../../syntax/expression.js";
import type { Place } from "../../syntax/place.js";
import type { List } from "../../syntax/schemas/parts.js";
import { isName, NAME_RULE } from "../registry.js";

/** One line of `inputs`. */
export interface Fill {
  readonly argument: string;
  readonly value: JsonValue;
  readonly place: Place;
}

/** The text of an approval's `when`. */
export type Condition = SourceText;

/** What a list entry asks for that can be checked only inside the agent that uses it. */
export interface Wiring {
  readonly fills: readonly Fill[];
  /** Until it has been checked, the callable's approval is `required`. */
  readonly condition?: Condition | undefined;
  readonly forwardTools?: boolean | readonly (readonly [name: string, place: Place])[] | undefined;
  /** False when a mistake in the callee's signature has been reported. */
  readonly isTyped: boolean;
}

/** A function in an agent's list, with its places in the YAML, before its `inputs` are checked. */
export interface Member extends Wiring {
  readonly callable: Callable;
  /** Where its name, or the reference that brought it in, is written. */
  readonly place: Place;
  /** The entry that declares an AI SDK tool. */
  readonly entry?: Place;
  readonly namespacePlace?: Locatable | undefined;
}

export interface Members {
  readonly members: Member[];
  /** Whether members may be missing because of a mistake that has been reported. */
  isIncomplete: boolean;
}

export interface Group {
  readonly definition: GroupDefinition;
  readonly place: Place;
}

export function fillsOf({ inputs }: EntryDeclaration, entry: Place): Fill[] {
  if (!inputs) return [];
  return sortedEntries(inputs).map(([argument, value]) => ({
    argument,
    value,
    place: entry.at("inputs").at(argument),
  }));
}

/** A function that gives a member the entry's `approval`, unless that is absent, a list or a boolean. */
export function approving({ approval }: EntryDeclaration, entry: Place): (member: Member) => Member {
  if (approval === undefined || isList(approval) || typeof approval === "boolean") return (member) => member;
  const isWord = typeof approval === "string";
  const condition =
    isWord || approval.when === undefined ? undefined : textAt(String(approval.when), entry.at("approval").at("when"));
  return (member) => ({
    ...member,
    callable: { ...member.callable, approval: isWord ? approval : "required" },
    condition,
  });
}

export function forwardToolsOf(
  { forwardTools }: Pick<EntryDeclaration, "forwardTools">,
  entry: Place,
): Wiring["forwardTools"] {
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
      hint: () => {
        const bare = name.slice(name.indexOf(".") + 1);
        return all.has(bare) ? `Write it without its namespace: ${quote(bare)}.` : suggest(name, known, "It has none.");
      },
    });
  }
  return new Set(items.map(([name]) => name));
}

/** The hint for a collision with something inherited, which is when its two sides are in two agents' files. */
function replacingHint({ source: own }: Place, { source: earlier }: Place, name: string): string | undefined {
  const isInherited = own !== earlier && [own, earlier].every(({ path }) => sourceKind(path) === "agent");
  return isInherited ? `Rename this one, or replace the inherited one with ${quote(`without: [${name}]`)}.` : undefined;
}

export const LONGEST_WIRE_NAME = 64;

/** Records a group's namespace. Reports it, and returns false, when another group has it already. */
export function claimNamespace(group: Group, claimed: Map<string, Group>, reporter: Reporter): boolean {
  const { namespace } = group.definition;
  const key = wireName({ name: namespace });
  const earlier = claimed.get(key);
  if (!earlier) {
    claimed.set(key, group);
    return true;
  }
  reporter.report("namespace-collision", group.place, `Two groups share the namespace ${quote(key)}.`, {
    hint:
      replacingHint(group.place, earlier.place, earlier.definition.namespace) ??
      (earlier.definition.namespace === namespace
        ? "Merge them, or rename one."
        : "The model sees `-` as `_`. Rename one."),
    related: [[earlier.place, "the other group"]],
  });
  return false;
}

/** Checks a list by the names that the model will see. Returns it without the members that repeat a name. */
export function checkNames(members: readonly Member[], reporter: Reporter): Member[] {
  const byWireName = new Map<string, Member>();
  const byNamespace = new Map<string, Member>();
  for (const member of members) {
    const { callable } = member;
    const wire = wireName(callable);
    if (callable.target.kind !== "sandbox" && !checkName(member, wire, reporter) && callable.namespace === undefined)
      continue;
    const earlier = byWireName.get(wire);
    if (earlier) reportCollision(member, earlier, wire, reporter);
    else byWireName.set(wire, member);
    const namespace = callable.namespace?.replaceAll("-", "_");
    if (namespace !== undefined && !byNamespace.has(namespace)) byNamespace.set(namespace, member);
  }
  for (const [namespace, inside] of byNamespace) {
    const bare = byWireName.get(namespace);
    if (!bare || bare.callable.namespace !== undefined) continue;
    reporter.report(
      "namespace-collision",
      bare.place,
      `${quote(bare.callable.name)} is both a function and a namespace.`,
      {
        hint: "Rename one, or give the function a `namespace`.",
        related: [[inside.namespacePlace ?? inside.place, "the namespace"]],
      },
    );
  }
  return [...byWireName.values()];
}

function isNamedBySource(target: Target): target is Extract<Target, { kind: "source" }> {
  return target.kind === "source" && target.source.kind !== "tool";
}

/** The name as its author wrote it. */
function written({ callable }: Member): string {
  return quote(
    dottedName(isNamedBySource(callable.target) ? { ...callable, name: callable.target.tool.name } : callable),
  );
}

function reportCollision(member: Member, earlier: Member, wire: string, reporter: Reporter): void {
  const message =
    written(member) === written(earlier)
      ? `There are two functions named ${written(member)}.`
      : `${written(member)} and ${written(earlier)} both reach the model as ${quote(wire)}.`;
  reporter.report("name-collision", member.place, message, {
    hint:
      replacingHint(member.place, earlier.place, dottedName(earlier.callable)) ??
      (isNamedBySource(member.callable.target)
        ? "Leave one out with `only`, or use another namespace."
        : "Rename or remove one."),
    related: [[earlier.place, "the other one"]],
  });
}

/** Reports a name that is invalid or reserved. Returns whether it is valid. */
function checkName(member: Member, wire: string, reporter: Reporter): boolean {
  const { callable, place, namespacePlace = place } = member;
  const { name, namespace } = callable;
  const refuse = (
    code: "invalid-name" | "reserved-name",
    at: typeof namespacePlace,
    message: string,
    hint: string,
  ): false => {
    reporter.report(code, at, message, { hint });
    return false;
  };
  if (namespace === COMPANION_NAMESPACE) {
    return refuse(
      "reserved-name",
      namespacePlace,
      "The namespace `companion` is reserved for persistent agents.",
      "Choose another.",
    );
  }
  if (namespace !== undefined && !isName(namespace)) {
    return refuse("invalid-name", namespacePlace, `${quote(namespace)} cannot be a namespace.`, NAME_RULE);
  }
  if (RESERVED_NAMES.includes(wire) || wire.startsWith(`${COMPANION_NAMESPACE}__`)) {
    return refuse(
      "reserved-name",
      place,
      `The name ${quote(wire)} is reserved for a built-in tool.`,
      "Rename it, or give it a namespace.",
    );
  }
  if (WIRE_NAME.test(wire) && name !== "__proto__" && name !== "") return true;
  if (wire.length > LONGEST_WIRE_NAME && isName(wire)) {
    const message = `The model would see ${quote(wire)}, which has ${wire.length} characters. Providers take ${LONGEST_WIRE_NAME}.`;
    const other = isNamedBySource(callable.target) ? "leave the tool out with `only`" : "the name";
    return refuse("invalid-name", place, message, `Shorten the namespace, or ${other}.`);
  }
  // An agent's own name is checked where it is declared.
  if (callable.target.kind === "agent") return false;
  const hint = name.includes(".") ? "Put the part before the dot under `namespace`." : NAME_RULE;
  return refuse("invalid-name", place, `${quote(name)} cannot be a function's name.`, hint);
}
