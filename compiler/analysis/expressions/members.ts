// Checks what follows a dot or stands in brackets: fields, items, and the methods of strings and lists.

import type { ArrowMethod, Expression, Method } from "../../../runtime/contract/expression.js";
import { didYouMean, listOf, plural, quote, suggest } from "../../diagnostics/wording.js";
import { fieldsOf, keysOfMap, membersOf, type Schema, valueOfMap } from "../../model/schemas.js";
import type { Node, NodeOf, Written } from "../../syntax/expression.js";
import { fieldOffers, fieldSites, type Notes, type Offer } from "../mentions.js";
import { finiteValues, fits } from "../types/assignability.js";
import { BROKEN, type Checker, type Typed } from "./checker.js";
import { incomparable, needs } from "./expectation.js";
import { NO_VALUE_HINT } from "./mismatch-hints.js";
import { membershipOutcomes } from "./narrowing.js";
import { type Refusal, type Scope, scopeOf } from "./scope.js";
import {
  ANYTHING,
  BOOLEAN,
  describe,
  INTEGER,
  isAnything,
  isNull,
  itemSchema,
  joinTypes,
  labelsIn,
  listSchema,
  memberType,
  NO_VALUE,
  NUMBER,
  optional,
  present,
  SCALAR,
  STRING,
  unionOf,
  type ValueType,
} from "./value-types.js";

/** What a path or a call starts from, without `null`. The result is optional if this may be absent or null. */
interface Receiver {
  readonly expression: Expression;
  readonly members: readonly Schema[];
  readonly schema: Schema;
  readonly isOptional: boolean;
}

function checkReceiver(checker: Checker, node: NodeOf<"member" | "call">, scope: Scope): Receiver | undefined {
  const { expression, type } = checker.check(node.target, scope);
  if (!type) return undefined;
  const all = membersOf(type.schema);
  const members = all.filter((member) => !isNull(member));
  const isNullable = members.length < all.length;
  if (isNullable && !node.isGuarded) {
    const message = `${quote(node.target.text)} may be \`null\`.`;
    const hint = type.schema === NO_VALUE ? NO_VALUE_HINT : "Write `?.` after it, or test it with `!= null` first.";
    checker.refuse(node.target.at, { code: "type-mismatch", message, hint });
    return undefined;
  }
  const schema = isNullable ? unionOf(members) : type.schema;
  return { expression, members, schema, isOptional: type.isOptional || isNullable };
}

export function checkMember(checker: Checker, node: NodeOf<"member">, scope: Scope): Typed {
  const target = checkReceiver(checker, node, scope);
  const key = checker.check(node.key, scope);
  if (!target || !key.type) return BROKEN;
  const constant = node.key.kind === "literal" ? node.key.value : undefined;
  const found =
    typeof constant === "string" || typeof constant === "number"
      ? constantMember(node, target, constant)
      : computedMember(node, target, key.type);
  if (checker.notes && typeof constant === "string")
    noteMember(checker.notes, { ...node.key, text: constant }, target, found);
  if ("code" in found) return checker.refuse(node.key.at, found);
  const { expression: start } = target;
  const isPath = typeof start === "object" && start?.[0] === "get";
  return {
    expression: isPath ? [...start, key.expression] : ["get", start, key.expression],
    type: target.isOptional ? optional(found.schema) : found,
  };
}

function noteMember(notes: Notes, key: Written, { members, schema }: Receiver, found: ValueType | Refusal): void {
  notes.mention(key, fieldSites(schema, key.text), "code" in found ? undefined : found);
  notes.offer(key.text, () => {
    const { signatures, arrowMethods } = methodsOf(members, schema);
    const methods = [...signatures.map(({ method }) => method), ...arrowMethods];
    const length: Offer[] = members.every(isSequence)
      ? [{ text: "length", kind: "field", type: present(INTEGER) }]
      : [];
    const shared = fieldOffers(schema).filter(({ text }) => members.every((member) => memberType(member, text)));
    return [...shared, ...length, ...methods.map((text): Offer => ({ text, kind: "method" }))];
  });
}

function constantMember(
  node: NodeOf<"member">,
  { members, schema }: Receiver,
  key: string | number,
): ValueType | Refusal {
  const owner = quote(node.target.text);
  const types = members.map((member) => memberType(member, key));
  const found = types.filter((type) => type !== undefined);
  if (typeof key === "number" && members.every(isSequence) && !(Number.isInteger(key) && key >= 0)) {
    const hint = "An index is a whole number from 0. For the last item, write `.slice(-1)[0]`.";
    return { code: "invalid-expression", message: `${owner} has nothing at ${key}.`, hint };
  }
  if (found.length === members.length) return joinTypes(found);
  const name = String(key);
  const holder = members.find((_member, index) => types[index]);
  if (holder) {
    const tag = fieldsOf(holder).find((field) => labelsIn(field.schema).length === 1);
    const test = tag && `${node.target.text}.${tag.name} == ${JSON.stringify(labelsIn(tag.schema)[0])}`;
    return {
      code: "unknown-variable",
      message: `${owner} is ${describe(schema)}, and not every member has ${quote(name)}.`,
      hint: test
        ? `Test which one it is first, as in ${quote(test)}.`
        : "Give each member a field that is a one-label `class`, and test that first.",
    };
  }
  const hint = (): string => {
    if (METHODS.includes(name) && members.every(isSequence)) return `It is a method. Write ${quote(`${name}(…)`)}.`;
    if (members.every((member) => member.type === "array") && memberType(itemSchema(schema), key)) {
      return `It is a list. Take one item, or write ${quote(`${node.target.text}.map(item => item.${name})`)}.`;
    }
    if (members.every(isSequence)) return "Text and lists have `length`, an index in brackets, and methods.";
    const names = members.flatMap((member) => [
      ...fieldsOf(member).map(({ name }) => name),
      ...(keysOfMap(member) ?? []),
    ]);
    return suggest(name, new Set(names), `It is ${describe(schema)}, which has no fields.`);
  };
  return { code: "unknown-variable", message: `${owner} has no field ${quote(name)}.`, hint };
}

function isSequence(member: Schema): boolean {
  return member.type === "array" || fits(member, STRING);
}

function computedMember(node: NodeOf<"member">, target: Receiver, key: ValueType): ValueType | Refusal {
  const [isIndex, isName] = [fits(key.schema, NUMBER), fits(key.schema, STRING)];
  const labels = isName && membersOf(key.schema).every(finiteValues) ? labelsIn(key.schema) : undefined;
  const typeIn = (member: Schema): ValueType | undefined => {
    if (isAnything(member)) return isIndex || isName ? optional(ANYTHING) : undefined;
    if (isSequence(member)) return isIndex ? memberType(member, -1) : undefined;
    const named = labels?.flatMap((label) => memberType(member, label) ?? []);
    if (named?.length) return named.length === labels?.length ? joinTypes(named) : optional(joinTypes(named).schema);
    // Any text may name any field, or none.
    const values = [...fieldsOf(member).map(({ schema }) => schema), ...[valueOfMap(member) ?? []].flat()];
    return isName && !labels && member.type === "object" ? optional(unionOf(values)) : undefined;
  };
  const found = target.members.flatMap((member) => typeIn(member) ?? []);
  if (found.length === target.members.length)
    return key.isOptional ? optional(joinTypes(found).schema) : joinTypes(found);
  return {
    code: "type-mismatch",
    message: `${quote(node.target.text)} is ${describe(target.schema)}, and this key is ${describe(key.schema)}.`,
    hint: "A list takes a number, and a map takes text that is one of its keys.",
  };
}

interface MethodSignature {
  readonly method: Method;
  readonly parameters: readonly Schema[];
  readonly required: number;
  readonly result: Schema;
}

const signature = (
  method: Method,
  required: number,
  parameters: readonly Schema[],
  result: Schema,
): MethodSignature => {
  return { method, parameters, required, result };
};

const STRING_METHODS: readonly MethodSignature[] = [
  signature("includes", 1, [STRING, NUMBER], BOOLEAN),
  signature("startsWith", 1, [STRING, NUMBER], BOOLEAN),
  signature("endsWith", 1, [STRING, NUMBER], BOOLEAN),
  signature("toLowerCase", 0, [], STRING),
  signature("toUpperCase", 0, [], STRING),
  signature("trim", 0, [], STRING),
  signature("slice", 0, [NUMBER, NUMBER], STRING),
  signature("concat", 1, [STRING], STRING),
];

const listMethods = (item: Schema): MethodSignature[] => [
  signature("includes", 1, [ANYTHING, NUMBER], BOOLEAN),
  signature("slice", 0, [NUMBER, NUMBER], listSchema(item)),
  signature("join", 0, [STRING], STRING),
  signature("concat", 1, [ANYTHING], listSchema(item)),
];

const ARROW_METHODS: readonly ArrowMethod[] = ["map", "filter", "flatMap", "find", "some", "every"];
const METHODS: readonly string[] = [...STRING_METHODS.map(({ method }) => method), "join", ...ARROW_METHODS];

/** What other languages call these. */
const METHOD_SPELLINGS: ReadonlyMap<string, string> = new Map([
  ["contains", "includes"],
  ["indexOf", "includes"],
  ["lower", "toLowerCase"],
  ["upper", "toUpperCase"],
  ["strip", "trim"],
  ["substring", "slice"],
  ["push", "concat"],
  ["append", "concat"],
  ["flat", "flatMap"],
  ["any", "some"],
  ["all", "every"],
]);

const SUM_HINT = "Add a list up in a function, or in a flow's `loop` with a `value` step that reads itself.";

const METHOD_HINTS: ReadonlyMap<string, string> = new Map([
  ["length", "Write `length` without parentheses."],
  ["reduce", SUM_HINT],
  ["sum", SUM_HINT],
]);

function methodsOf(
  members: readonly Schema[],
  schema: Schema,
): { signatures: MethodSignature[]; arrowMethods: readonly ArrowMethod[] } {
  const isList = members.every(({ type }) => type === "array");
  return {
    signatures: [...(fits(schema, STRING) ? STRING_METHODS : []), ...(isList ? listMethods(itemSchema(schema)) : [])],
    arrowMethods: isList ? ARROW_METHODS : [],
  };
}

export function checkMethodCall(checker: Checker, node: NodeOf<"call">, scope: Scope): Typed {
  const target = checkReceiver(checker, node, scope);
  if (!target) return BROKEN;
  const name = node.method.text;
  const { signatures, arrowMethods } = methodsOf(target.members, target.schema);
  const [plain, withArrow] = [
    signatures.find(({ method }) => method === name),
    arrowMethods.find((one) => one === name),
  ];
  const typed = plain
    ? checkPlainCall(checker, node, target, plain, scope)
    : withArrow && checkArrowCall(checker, node, target, withArrow, scope);
  if (typed?.type) checker.notes?.method(node.method, typed.type);
  if (typed)
    return typed.type && target.isOptional
      ? { expression: typed.expression, type: optional(typed.type.schema) }
      : typed;
  const known = [...signatures.map(({ method }) => method), ...arrowMethods];
  const hint =
    METHOD_HINTS.get(name) ??
    didYouMean(METHOD_SPELLINGS.get(name) ?? name, known) ??
    (known.length > 0 ? `Its methods are ${listOf(known, "and", known.length)}.` : "Only text and lists have methods.");
  const message = `${quote(node.target.text)} is ${describe(target.schema)}, which has no method ${quote(name)}.`;
  return checker.refuse(node.method.at, {
    code: METHODS.includes(name) ? "type-mismatch" : "invalid-expression",
    message,
    hint,
  });
}

function checkPlainCall(
  checker: Checker,
  node: NodeOf<"call">,
  target: Receiver,
  called: MethodSignature,
  scope: Scope,
): Typed {
  const { method, parameters, required } = called;
  const most = method === "concat" ? Number.POSITIVE_INFINITY : parameters.length;
  const count = node.operands.length;
  if (count < required || count > most) {
    const takes =
      count < required ? `needs ${plural(required, "argument")}` : `takes at most ${plural(most, "argument")}`;
    const at = node.operands[most]?.at ?? node.method.at;
    const hint = count < required ? "Put it between the parentheses." : "Remove the rest.";
    return checker.refuse(at, { code: "invalid-expression", message: `${quote(method)} ${takes}.`, hint });
  }
  const isList = target.members.some(({ type }) => type === "array");
  const operands = node.operands.map((operand, index) => {
    const expected = needs(`this argument of ${quote(method)}`, parameters[index] ?? parameters[0] ?? ANYTHING);
    // No list holds an absent value, so asking for one is harmless.
    return checker.check(operand, scope, { ...expected, isOptional: isList && method === "includes" && index === 0 });
  });
  const schemas = operands.flatMap(({ type }) => (type ? [type.schema] : []));
  if (schemas.length < count) return BROKEN;
  const expression: Expression = [method, target.expression, ...operands.map((operand) => operand.expression)];
  const typed = { expression, type: present(called.result) };
  if (!isList) return typed;
  const item = itemSchema(target.schema);
  if (method === "concat") return { expression, type: present(listSchema(unionOf([item, ...schemas.map(flattened)]))) };
  if (method === "join" && !fits(item, SCALAR)) {
    const message = `\`join\` needs a list of text or numbers, but ${quote(node.target.text)} is ${describe(target.schema)}.`;
    const hint = "Pick a field first, as in `.map(item => item.name).join()`.";
    return checker.refuse(node.method.at, { code: "type-mismatch", message, hint });
  }
  const [[sought], [schema]] = [node.operands, schemas];
  if (method !== "includes" || !sought || !schema) return typed;
  checker.notes?.comparison(sought, item);
  const refusal = incomparable(item, schema, `an item of ${quote(node.target.text)}`, sought);
  return refusal ? checker.refuse(sought.at, refusal) : checkChoices(checker, node, typed, schema, scope);
}

/** `["a", "b"].includes(x)` is as `x == "a" || x == "b"`: each label is checked, and it narrows. */
function checkChoices(checker: Checker, node: NodeOf<"call">, typed: Typed, schema: Schema, scope: Scope): Typed {
  const [sought, position] = node.operands;
  const items: readonly Node[] = node.target.kind === "list" ? node.target.items : [];
  const literals = items.filter((item) => item.kind === "literal");
  if (!sought || position || literals.length === 0 || literals.length < items.length) return typed;
  for (const literal of sought.kind === "literal" ? [] : literals) {
    checker.notes?.comparison(literal, schema);
    const label = checker.check(literal, scope).type?.schema;
    const refusal = label && literal.value !== null && incomparable(schema, label, quote(sought.text), literal);
    if (refusal) return checker.refuse(literal.at, refusal);
  }
  const values = literals.map(({ value }) => value);
  return { ...typed, outcomes: membershipOutcomes(values, sought, scope) };
}

/** The items that `concat` and `flatMap` take from a value: those of a list, or else the value itself. */
function flattened(schema: Schema): Schema {
  return unionOf(membersOf(schema).map((member) => (member.type === "array" ? itemSchema(member) : member)));
}

function checkArrowCall(
  checker: Checker,
  node: NodeOf<"call">,
  target: Receiver,
  method: ArrowMethod,
  scope: Scope,
): Typed {
  const [arrow, extra] = node.operands;
  if (arrow?.kind !== "arrow" || extra) {
    const hint = `Write it as ${quote(`${method}(item => …)`)}.`;
    const message = `${quote(method)} takes one arrow.`;
    return checker.refuse((extra ?? arrow ?? node.method).at, { code: "invalid-expression", message, hint });
  }
  const item = itemSchema(target.schema);
  const [itemName, indexName] = arrow.parameters.map(({ text }) => text);
  const typeAt = (index: number): ValueType => present(index === 0 ? item : INTEGER);
  const own = arrow.parameters.flatMap(
    (written, index) => checker.notes?.declaration("item", written, typeAt(index)) ?? [],
  );
  const inner: Scope = {
    ...scopeOf(
      arrow.parameters.map(({ text }, index) => [text, typeAt(index)]),
      scope,
    ),
    sites: (name) =>
      own.some(({ text }) => text === name) ? own.filter(({ text }) => text === name) : (scope.sites?.(name) ?? []),
  };
  checker.slots.push(itemName, indexName);
  const body =
    method === "map" || method === "flatMap"
      ? checker.check(arrow.body, inner, needs("an item of a list", ANYTHING))
      : checker.condition(arrow.body, inner);
  checker.slots.length -= 2;
  if (!body.type) return BROKEN;
  const passing = body.outcomes?.whenTrue.get(itemName ?? "")?.schema ?? item;
  const results: { readonly [Name in ArrowMethod]: ValueType } = {
    map: present(listSchema(body.type.schema)),
    flatMap: present(listSchema(flattened(body.type.schema))),
    filter: present(listSchema(passing)),
    find: optional(passing),
    some: present(BOOLEAN),
    every: present(BOOLEAN),
  };
  return { expression: [method, target.expression, body.expression], type: results[method] };
}
