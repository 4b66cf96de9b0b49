// Checking a value against the type that its place expects, and the words for when it does not fit.

import { didYouMean, listOf, quote } from "../../diagnostics/wording.js";
import { fieldsOf, membersOf, type Schema } from "../../model/ir.js";
import type { Node, NodeOf } from "../../syntax/expression.js";
import { fits, typeName } from "../types/assignability.js";
import type { Refusal } from "./scope.js";
import {
  BOOLEAN,
  describe,
  isAnything,
  isNull,
  labelsOf,
  literalSchema,
  memberType,
  NUMBER,
  STRING,
  type ValueType,
  withoutNull,
} from "./value-types.js";

export interface Expected extends ValueType {
  /** What takes the value, as it would stand in the middle of a sentence: "the input `amount`". */
  readonly subject: string;
  /** What an object's fields are called, if not fields: "input", "output". */
  readonly fieldNoun?: string | undefined;
  /** Required fields that an object may leave out, since something else supplies them. */
  readonly supplied?: ReadonlySet<string> | undefined;
  /** Whether `json` is taken too, since the run checks it. */
  readonly takesJson?: boolean | undefined;
}

export const CONDITION: Expected = { schema: BOOLEAN, isOptional: false, subject: "a condition" };

export function needs(subject: string, schema: Schema): Expected {
  return { schema, isOptional: false, subject };
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Why a value of this type cannot go there. Undefined if it can. */
export function mismatch(node: Node, type: ValueType, expected: Expected): Refusal | undefined {
  const given = node.text === "" || node.kind === "literal" ? "this" : quote(node.text);
  const refuse = (message: string, hint: string): Refusal => ({ code: "type-mismatch", message, hint });
  const { subject, schema } = expected;
  // A constant is held to every bound and pattern, since no run can change it.
  if (
    fits(type.schema, schema, node.kind === "literal") ||
    (expected.takesJson && membersOf(type.schema).some(isAnything))
  ) {
    if (!type.isOptional || expected.isOptional) return undefined;
    const hint = `Give a fallback, as in ${quote(`${shortened(node)} ?? ${sampleOf(schema)}`)}, or test it with \`!= null\` first.`;
    return refuse(`${capitalised(given)} may be absent, but ${subject} needs a value.`, hint);
  }
  const wanted = expected === CONDITION ? "true or false" : typeName(schema);
  const message = `${capitalised(subject)} must be ${wanted}, but ${given} is ${describe(type.schema)}.`;
  return refuse(message, expected === CONDITION ? conditionHint(node, type) : mismatchHint(node, type.schema, schema));
}

function shortened({ text }: Node): string {
  return text.length > 40 || text === "" ? "value" : text;
}

function sampleOf(schema: Schema): string {
  const [first = {}] = membersOf(schema);
  const label = first.type === "boolean" ? false : labelsOf(first)?.[0];
  if (label !== undefined) return JSON.stringify(label);
  if (first.type === "array") return "[]";
  return first.type === "object" ? "{ … }" : fits(first, NUMBER) ? "0" : '""';
}

function conditionHint(node: Node, { schema, isOptional }: ValueType): string {
  const members = membersOf(schema);
  const [first = {}] = members;
  const test = fits(withoutNull(schema), BOOLEAN)
    ? " == true"
    : isOptional || members.some(isNull)
      ? " != null"
      : first.type === "array"
        ? ".length > 0"
        : isAnything(first)
          ? " == true"
          : first.type === "object"
            ? " != null"
            : ` != ${sampleOf(schema)}`;
  return `No other value counts as true or false. Compare it, as in ${quote(shortened(node) + test)}.`;
}

function mismatchHint(node: Node, given: Schema, wanted: Schema): string {
  const members = membersOf(given);
  if (members.some(isNull) && members.length > 1 && fits(withoutNull(given), wanted)) {
    return `Give a fallback for \`null\`, as in ${quote(`${shortened(node)} ?? ${sampleOf(wanted)}`)}.`;
  }
  if (node.kind === "literal" && node.value === null && node.text === "") {
    return "YAML reads a key with no value as `null`. Write `name: name` to pass one on, or leave an optional key out.";
  }
  if (node.kind === "literal" && typeof node.value === "string") {
    const labels = labelsIn(wanted);
    if (labels.length > 0) return didYouMean(node.value, labels) ?? `Choose from ${listOf(labels)}.`;
  }
  if (members.some(isAnything))
    return "A `json` value can be anything. Give it a type where it is declared, or in a flow with a `value` step that has a `type`.";
  if (members.some((member) => fits(member, wanted))) return "Test which member of the union it is first.";
  const fields = fieldsOf(wanted);
  const taker = members.some(({ type }) => type === "object")
    ? undefined
    : fields.find(({ schema }) => fits(given, schema));
  if (taker) return `Name the field, as in ${quote(`{ ${taker.name}: ${shortened(node)} }`)}.`;
  const [field] = members.length === 1 ? fieldsOf(given).filter(({ schema }) => fits(schema, wanted)) : [];
  if (field && node.kind !== "object") return `Did you mean ${quote(`${shortened(node)}.${field.name}`)}?`;
  if (fits(STRING, wanted)) {
    return `To make text of it, write ${quote(`{ $text: '{{${shortened(node)}}}' }`)} as the value.`;
  }
  return differenceOf(given, wanted) ?? "Pass another value, or change one of the two types.";
}

/** The first field in which two objects disagree. */
function differenceOf(given: Schema, wanted: Schema): string | undefined {
  const [[from, ...others], [to, ...alternatives]] = [membersOf(given), membersOf(wanted)];
  if (from?.type !== "object" || to?.type !== "object" || others.length + alternatives.length > 0) return undefined;
  for (const { name, schema, isRequired } of fieldsOf(to)) {
    const field = memberType(from, name);
    if (isRequired && (!field || field.isOptional)) return `Its ${quote(name)} ${field ? "may be" : "is"} missing.`;
    if (field && !fits(field.schema, schema)) return `Its ${quote(name)} is ${describe(field.schema)}.`;
  }
  const extra = fieldsOf(from).find(({ name }) => !memberType(to, name));
  return extra && `Its ${quote(extra.name)} is one field too many. Name the fields to pass, as in \`{ a: value.a }\`.`;
}

export function labelsIn(schema: Schema): string[] {
  return membersOf(schema).flatMap((member) => labelsOf(member)?.filter((label) => typeof label === "string") ?? []);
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
    const [these, those] = [labelsOf(a), labelsOf(b)];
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
