// What a condition shows about the names that it tests. A test of `a.b.c` gives `a` a narrower type.

import type { Expression } from "../../../runtime/contract/expression.js";
import { namesRead } from "../../../runtime/contract/expression.js";
import { membersOf, type Schema } from "../../model/schemas.js";
import type { Node, NodeOf, Scalar } from "../../syntax/expression.js";
import { finiteValues, fits } from "../types/assignability.js";
import { entryName, isType, type Narrowings, type Scope } from "./scope.js";
import {
  isAnything,
  isImpossible,
  isNull,
  joinTypes,
  literalSchema,
  memberType,
  NOTHING,
  narrowedFrom,
  refined,
  unionOf,
  type ValueType,
} from "./value-types.js";

const NO_NARROWINGS: Narrowings = new Map();

export interface Outcomes {
  readonly whenTrue: Narrowings;
  readonly whenFalse: Narrowings;
}

export const NO_OUTCOMES: Outcomes = { whenTrue: NO_NARROWINGS, whenFalse: NO_NARROWINGS };

export function swapped({ whenTrue, whenFalse }: Outcomes): Outcomes {
  return { whenTrue: whenFalse, whenFalse: whenTrue };
}

/** Both hold, and `later` was found with `earlier` known. */
export function bothHold(earlier: Narrowings, later: Narrowings): Narrowings {
  return earlier.size === 0 ? later : new Map([...earlier, ...later]);
}

/** One of the two holds. */
export function eitherHolds(one: Narrowings, other: Narrowings): Narrowings {
  const shared = new Map<string, ValueType>();
  for (const [name, type] of one) {
    const second = other.get(name);
    if (second) shared.set(name, joinTypes([type, second]));
  }
  return shared;
}

type Key = string | number;

/** A name and its constant keys, as in `a.b[0]`. Undefined for any other expression. */
export function pathOf(node: Node): [name: string, ...keys: Key[]] | undefined {
  if (node.kind === "name") return [node.text];
  if (node.kind !== "member") return undefined;
  const key = constantKey(node);
  const path = key !== undefined && pathOf(node.target);
  return path ? [...path, key] : undefined;
}

function constantKey({ key }: NodeOf<"member">): Key | undefined {
  const value = key.kind === "literal" ? key.value : undefined;
  return typeof value === "string" || typeof value === "number" ? value : undefined;
}

/** The checked items and entries in brackets that a test can narrow, each with its type before that test. */
const entries = new WeakMap<Node, { readonly name: string; readonly type: ValueType }>();

/** The type of a checked member. For one such as `scores[name]` or `rows[0]`, that is what tests have left of `type`. */
export function narrowedEntry(node: NodeOf<"member">, lowered: Expression, type: ValueType, scope: Scope): ValueType {
  // An arrow's parameters are lowered by depth, so two different ones can look alike.
  if (typeof constantKey(node) === "string" || node.text.includes("=>")) return type;
  if (namesRead(lowered).some((name) => scope.mayChange?.(name))) return type;
  const name = entryName(lowered);
  const known = scope.lookup(name);
  // A later test of what holds the entry may have shown more.
  const narrowed = isType(known) && {
    schema: fits(type.schema, known.schema, true) ? type.schema : known.schema,
    isOptional: type.isOptional && known.isOptional,
  };
  entries.set(node, { name, type: narrowed || type });
  return narrowed || type;
}

/** A name or an entry, and the constant keys that lead from it to a tested value. */
interface Subject {
  readonly name: string;
  readonly type?: ValueType;
  readonly keys: readonly Key[];
}

/** All that a test of a checked expression narrows. */
function subjectsOf(node: Node): Subject[] {
  if (node.kind === "name") return [{ name: node.text, keys: [] }];
  if (node.kind !== "member") return [];
  const [entry, key] = [entries.get(node), constantKey(node)];
  const outer = key === undefined ? [] : subjectsOf(node.target).map((one) => ({ ...one, keys: [...one.keys, key] }));
  return entry ? [...outer, { ...entry, keys: [] }] : outer;
}

/** Whether a test of a checked expression narrows it. */
export function isTestable(node: Node): boolean {
  return subjectsOf(node).length > 0;
}

/** Which values pass a test: whether an absent one does, and what is left of each member of a union. */
interface Test {
  readonly keepsAbsent: boolean;
  keep(member: Schema): Schema | undefined;
}

const IS_NULLISH: Test = {
  keepsAbsent: true,
  keep: (member) => (isNull(member) || isAnything(member) ? member : undefined),
};

const IS_PRESENT: Test = { keepsAbsent: false, keep: (member) => (isNull(member) ? undefined : member) };

function equalTo(value: Scalar): Test {
  const literal = literalSchema(value);
  const keep = (member: Schema): Schema | undefined =>
    !fits(literal, member) ? undefined : finiteValues(member)?.length === 1 || member.format ? member : literal;
  return { keepsAbsent: false, keep };
}

function otherThan(value: Scalar): Test {
  const keep = (member: Schema): Schema | undefined => {
    const labels = finiteValues(member);
    if (!labels?.includes(value)) return member;
    const rest = (member.enum ?? [true, false]).filter((label) => label !== value);
    return labels.length === 1
      ? undefined
      : narrowedFrom(member, { ...(member.type && { type: member.type }), enum: rest });
  };
  return { keepsAbsent: true, keep };
}

function atLeast(minItems: number): Test {
  const keep = (member: Schema): Schema =>
    member.type === "array" && minItems > (member.minItems ?? 0) ? refined(member, { minItems }) : member;
  return { keepsAbsent: true, keep };
}

/** For a comparison of a path with a literal. */
export function comparisonOutcomes({ operator, left, right }: NodeOf<"binary">, scope: Scope): Outcomes {
  const [subject, literal] = left.kind === "literal" ? [right, left] : [left, right];
  if (literal.kind !== "literal") return NO_OUTCOMES;
  const { value } = literal;
  const measured = subject.kind === "member" && constantKey(subject) === "length" ? subject.target : undefined;
  const longer = (count: number): Narrowings =>
    measured ? narrowingsOf(measured, atLeast(Math.ceil(count)), scope) : NO_NARROWINGS;
  if (/^[<>]/.test(operator)) {
    if (typeof value !== "number") return NO_OUTCOMES;
    const isAbove = operator.startsWith(">") === (subject === left);
    const whenTrue = longer(operator.endsWith("=") === isAbove ? value : Math.floor(value) + 1);
    return isAbove ? { whenTrue, whenFalse: NO_NARROWINGS } : { whenTrue: NO_NARROWINGS, whenFalse: whenTrue };
  }
  const isLoose = value === null && operator.length === 2;
  const outcomes = {
    whenTrue: narrowingsOf(subject, isLoose ? IS_NULLISH : equalTo(value), scope),
    whenFalse: narrowingsOf(subject, isLoose ? IS_PRESENT : otherThan(value), scope),
  };
  if (value === 0) outcomes.whenFalse = bothHold(outcomes.whenFalse, longer(1));
  if (typeof value === "number" && value > 0) outcomes.whenTrue = bothHold(outcomes.whenTrue, longer(value));
  return operator.startsWith("!") ? swapped(outcomes) : outcomes;
}

/** For a path that is itself the condition, or for `path ?? false`. */
export function flagOutcomes(node: Node, scope: Scope): Outcomes {
  return { whenTrue: narrowingsOf(node, equalTo(true), scope), whenFalse: narrowingsOf(node, otherThan(true), scope) };
}

/** For `["a", "b"].includes(path)`. */
export function membershipOutcomes(values: readonly Scalar[], node: Node, scope: Scope): Outcomes {
  const [matches, others] = [values.map(equalTo), values.map(otherThan)];
  const isIn: Test = {
    keepsAbsent: false,
    keep: (member) => unionOf(matches.map(({ keep }) => keep(member) ?? NOTHING)),
  };
  const isOut: Test = {
    keepsAbsent: true,
    keep: (member) => others.reduce<Schema | undefined>((rest, { keep }) => rest && keep(rest), member),
  };
  return { whenTrue: narrowingsOf(node, isIn, scope), whenFalse: narrowingsOf(node, isOut, scope) };
}

function narrowingsOf(node: Node, test: Test, scope: Scope): Narrowings {
  const facts = new Map<string, ValueType>();
  for (const { name, keys, type = scope.lookup(name) } of subjectsOf(node)) {
    if (!isType(type)) continue;
    const result = narrow(type, keys, test);
    // What a test that never passes guards is still checked, against the whole type.
    if (result !== type && !isImpossible(result)) facts.set(name, result);
  }
  return facts;
}

/** Returns the same object if the test shows nothing. */
function narrow(type: ValueType, [key, ...rest]: readonly Key[], test: Test): ValueType {
  const members = membersOf(type.schema);
  const kept = members.map((member) => {
    if (key === undefined) return test.keep(member);
    if (isNull(member)) return test.keepsAbsent ? member : undefined;
    const field = memberType(member, key);
    if (!field) return member;
    const result = narrow(field, rest, test);
    return isImpossible(result) ? undefined : result === field ? member : withMember(member, key, result);
  });
  const isOptional = type.isOptional && test.keepsAbsent;
  if (kept.some((member, index) => member !== members[index])) {
    return { schema: unionOf(kept.filter((member) => member !== undefined)), isOptional };
  }
  return isOptional === type.isOptional ? type : { schema: type.schema, isOptional };
}

function withMember(member: Schema, key: Key, { schema, isOptional }: ValueType): Schema {
  if (member.type === "array" && typeof key === "number" && !isOptional) return atLeast(key + 1).keep(member) ?? member;
  if (member.type !== "object" || membersOf(schema).length === 0) return member;
  return refined(member, {
    properties: { ...member.properties, [key]: schema },
    required: [...new Set([...(member.required ?? []), ...(isOptional ? [] : [String(key)])])],
  });
}
