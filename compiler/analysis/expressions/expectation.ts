// Checking a value against the type that its place expects, and the words for when it does not fit.

import { capitalised, didYouMean, listOf, quote } from "../../diagnostics/wording.js";
import { membersOf, type Schema } from "../../model/schemas.js";
import type { Node, NodeOf } from "../../syntax/expression.js";
import { finiteValues, fits, fitsOnceChecked, typeName } from "../types/assignability.js";
import { absenceHint, conditionHint, mismatchHint } from "./mismatch-hints.js";
import type { Refusal } from "./scope.js";
import {
  BOOLEAN,
  describe,
  isAnything,
  labelsIn,
  literalSchema,
  memberType,
  NUMBER,
  STRING,
  type ValueType,
} from "./value-types.js";

export interface Expected extends ValueType {
  /** What takes the value, as it would stand in the middle of a sentence: "the input `amount`". */
  readonly subject: string;
  /** What an object's fields are called, if not fields: "input", "output". */
  readonly fieldNoun?: string | undefined;
  /** Required fields that an object may leave out, since something else supplies them. */
  readonly supplied?: ReadonlySet<string> | undefined;
  /** Whether the run checks the value, so that one which only may fit is taken too. */
  readonly isCast?: boolean | undefined;
}

export const CONDITION: Expected = { schema: BOOLEAN, isOptional: false, subject: "a condition" };

export function needs(subject: string, schema: Schema): Expected {
  return { schema, isOptional: false, subject };
}

/** Why a value of this type cannot go there. Undefined if it can. */
export function mismatch(node: Node, type: ValueType, expected: Expected): Refusal | undefined {
  const given = node.text === "" || node.kind === "literal" ? "this" : quote(node.text);
  const refuse = (message: string, hint: string): Refusal => ({ code: "type-mismatch", message, hint });
  const { subject, schema } = expected;
  // A constant is held to every bound and pattern, since no run can change it.
  const isConstant = node.kind === "literal";
  const isCast = expected.isCast && !isConstant;
  if (isCast ? fitsOnceChecked(type.schema, schema) : fits(type.schema, schema, isConstant)) {
    if (!type.isOptional || expected.isOptional) return undefined;
    return refuse(`${capitalised(given)} may be absent, but ${subject} needs a value.`, absenceHint(node, schema));
  }
  const wanted = expected === CONDITION ? "true or false" : typeName(schema);
  if (isConstant && fits(type.schema, schema)) {
    const message = `${capitalised(subject)} must be ${wanted}, which rules out ${quote(JSON.stringify(node.value))}.`;
    return refuse(message, "Change the value, or the bounds of the type.");
  }
  const message = `${capitalised(subject)} must be ${wanted}, but ${given} is ${describe(type.schema)}.`;
  return refuse(message, expected === CONDITION ? conditionHint(node, type) : mismatchHint(node, type.schema, schema));
}

/** The member of the expected union that a written list or object is meant as, if that is clear. */
export function intendedMember(node: NodeOf<"list" | "object">, expected: Schema): Schema | undefined {
  const members = membersOf(expected);
  if (members.some(isAnything)) return undefined;
  let candidates = members.filter(({ type, allOf, prefixItems }) => {
    return type === (node.kind === "list" ? "array" : "object") && !allOf && !prefixItems;
  });
  if (node.kind === "object" && candidates.length > 1) {
    candidates = candidates.filter((member) =>
      node.members.every(({ key, value }) => {
        const field = memberType(member, key.text);
        const constant = constantOf(value);
        return field && (!constant || labelsIn(field.schema).length !== 1 || fits(constant, field.schema));
      }),
    );
  }
  return candidates.length === 1 ? candidates[0] : undefined;
}

function constantOf(node: Node): Schema | undefined {
  return node.kind === "literal" ? literalSchema(node.value) : undefined;
}

/** Why `==` cannot hold between two values, or cannot be asked of them. Undefined if it can. */
export function incomparable(one: Schema, other: Schema, subject: string, literal?: Node): Refusal | undefined {
  const [left, right] = [membersOf(one), membersOf(other)];
  const isComposite = (member: Schema): boolean =>
    member.type === "object" || member.type === "array" || isAnything(member);
  if (left.some(isComposite) && right.some(isComposite)) {
    const message = "Only text, numbers, booleans and `null` can be compared.";
    return { code: "type-mismatch", message, hint: "Compare a field of each, such as an id, or a list's `length`." };
  }
  const overlap = (a: Schema, b: Schema): boolean => {
    if (isAnything(a) || isAnything(b) || (fits(a, NUMBER) && fits(b, NUMBER))) return true;
    if (fits(a, BOOLEAN) && fits(b, BOOLEAN)) return true;
    const [these, those] = [finiteValues(a), finiteValues(b)];
    return these && those ? these.some((label) => those.includes(label)) : fits(a, STRING) && fits(b, STRING);
  };
  if (left.length * right.length === 0 || left.some((a) => right.some((b) => overlap(a, b)))) return undefined;
  const labels = labelsIn(one);
  const word = literal?.kind === "literal" && typeof literal.value === "string" ? literal.value : undefined;
  const hint =
    word !== undefined && labels.length > 0
      ? (didYouMean(word, labels) ?? `Choose from ${listOf(labels)}.`)
      : "Values of different types are never equal.";
  const message = `${capitalised(subject)} is ${describe(one)}, so it is never ${describe(other)}.`;
  return { code: "type-mismatch", message, hint };
}
