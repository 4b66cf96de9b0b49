// Checks a list or an object that is written out, in an expression or in YAML, member by member.

import type { Expression } from "../../../runtime/contract/expression.js";
import { capitalised, listOf, nearest, quote, suggest } from "../../diagnostics/wording.js";
import { elementOf, fieldsOf, keysOfMap, type Schema, TYPE_TAG, valueOfMap } from "../../model/schemas.js";
import type { NodeOf } from "../../syntax/expression.js";
import { fieldOffers, fieldSites, type Notes, type Site, withSites } from "../mentions.js";
import { typeName } from "../types/assignability.js";
import type { Checker, Typed } from "./checker.js";
import { type Expected, intendedMember, needs } from "./expectation.js";
import type { Scope } from "./scope.js";
import { ANYTHING, listSchema, objectSchema, present, unionOf, type ValueType } from "./value-types.js";

export function checkList(checker: Checker, node: NodeOf<"list">, scope: Scope, expected?: Expected): Typed {
  const target = expected && intendedMember(node, expected.schema);
  const item = needs(
    target ? `an item of ${expected.subject}` : "an item of a list",
    target ? elementOf(target) : ANYTHING,
  );
  const items = node.items.map((part) => checker.check(part, scope, { ...item, isCast: expected?.isCast }));
  const types = items.flatMap(({ type }) => (type ? [type.schema] : []));
  const expression: Expression = ["list", ...items.map((part) => part.expression)];
  if (types.length < items.length) return { expression, type: undefined };
  const { length } = items;
  if (target && (length < (target.minItems ?? 0) || length > (target.maxItems ?? length))) {
    const bound = length < (target.minItems ?? 0) ? `least ${target.minItems}` : `most ${target.maxItems}`;
    const message = `${capitalised(expected.subject)} must have at ${bound} items, but this has ${length}.`;
    return checker.refuse(node.at, { code: "type-mismatch", message, hint: "Change the list, or its bounds." });
  }
  const schema = { ...listSchema(unionOf(types)), minItems: length, maxItems: length };
  return checker.verify(node, { expression, type: present(schema) }, target ? undefined : expected);
}

export function checkObject(checker: Checker, node: NodeOf<"object">, scope: Scope, expected?: Expected): Typed {
  const target = expected && intendedMember(node, expected.schema);
  const wanted = target && expectedFields(checker, node, target, expected);
  const members = node.members.map(({ key, value }) => {
    return [key.text, checker.check(value, scope, wanted?.fields.get(key.text))] as const;
  });
  const expression: Expression = ["object", Object.fromEntries(members.map(([key, typed]) => [key, typed.expression]))];
  const sites = checker.notes && noteKeys(checker.notes, node, members, target ?? expected?.schema);
  const types = members.flatMap(([key, { type }]): [string, ValueType][] => (type ? [[key, type]] : []));
  if (types.length < members.length || wanted?.isSound === false) return { expression, type: undefined };
  // Media needs exactly one of two fields, which only a look at the whole shows.
  const isVerified = target && target[TYPE_TAG] !== "media";
  const schema = sites ? withSites(objectSchema(types), sites) : objectSchema(types);
  return checker.verify(node, { expression, type: present(schema) }, isVerified ? undefined : expected);
}

/** A key names a field of the expected type. Where there is none, it declares one. */
function noteKeys(
  notes: Notes,
  node: NodeOf<"object">,
  members: readonly (readonly [string, Typed])[],
  expected: Schema | undefined,
): Map<string, Site[]> {
  const isOpen = ({ text }: { text: string }): boolean => !members.some(([key]) => key === text);
  return new Map(
    node.members.map(({ key }, index) => {
      const [sites, type] = [fieldSites(expected, key.text), members[index]?.[1].type];
      notes.offer(key.text, () => fieldOffers(expected ?? {}).filter(isOpen));
      if (sites.length === 0) return [key.text, [notes.declaration("field", key, type)]];
      notes.mention(key, sites, type);
      return [key.text, sites];
    }),
  );
}

/** What each written field must be. Reports those that the target does not take, and those that it lacks. */
function expectedFields(
  checker: Checker,
  node: NodeOf<"object">,
  target: Schema,
  { subject, fieldNoun: noun = "field", supplied, isCast }: Expected,
): { fields: Map<string, Expected>; isSound: boolean } {
  const declared = new Map(fieldsOf(target).map((field) => [field.name, field]));
  const written = new Set(node.members.map(({ key }) => key.text));
  const open = [...declared.keys(), ...(keysOfMap(target) ?? [])].filter((name) => !written.has(name));
  // An MCP server's object is open unless it says otherwise, but a field that it does not list is most likely a slip.
  const rest = target.additionalProperties !== undefined || declared.size === 0 ? valueOfMap(target) : undefined;
  const fields = new Map<string, Expected>();
  const meant = new Set<string | undefined>();
  for (const { key } of node.members) {
    const field = declared.get(key.text);
    const schema = field?.schema ?? ((keysOfMap(target)?.includes(key.text) ?? true) ? rest : undefined);
    if (schema) {
      fields.set(key.text, {
        schema,
        isOptional: !field?.isRequired,
        isCast,
        subject: `the ${noun} ${quote(key.text)}`,
      });
      continue;
    }
    const intended = meant.size < 100 ? nearest(key.text, open) : undefined;
    meant.add(intended ?? key.text);
    checker.refuse(key.at, {
      code: "unknown-variable",
      message: `${capitalised(subject)} has no ${noun} ${quote(key.text)}.`,
      hint: () => suggest(key.text, open, "Remove it."),
    });
  }
  const missing = [...declared.values()].filter(
    ({ name, isRequired }) => isRequired && !written.has(name) && !meant.has(name) && !supplied?.has(name),
  );
  // One unknown field and one missing field are one wrong name.
  const isRenamed = missing.length === 1 && [...meant].some((name) => name !== undefined && written.has(name));
  const [first] = missing;
  if (first && !isRenamed) {
    const names = listOf(missing.map(({ name }) => name));
    checker.refuse(node.at, {
      code: "missing-key",
      message: `${capitalised(subject)} needs the ${noun}${missing.length > 1 ? "s" : ""} ${names}.`,
      hint: `Add ${quote(first.name)}, which is ${typeName(first.schema)}.`,
    });
  }
  return { fields, isSound: meant.size === 0 && !first };
}
