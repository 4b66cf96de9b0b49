// The structural diff of two schemas. `agentc breaking` and the MCP drift check each put its findings into words.

import { propertiesOf } from "../support/unknown.js";
import { canonical, isAnnotation, isRecord, type Keywords, SCHEMA_MAPS, type Schema, SUBSCHEMAS } from "./structure.js";

/** Whom a difference affects. Where that cannot be told, it affects both sides. */
interface Effect {
  /** A value that was valid may now be refused. */
  readonly narrows: boolean;
  /** Code that reads the value may now meet something that it does not expect. Extra fields are no surprise. */
  readonly widens: boolean;
}

type Difference =
  /** The type or the members of a union changed. `details` says how, keyword by keyword. */
  | { kind: "type"; before: Keywords; after: Keywords; details: SchemaDifference[] }
  /** A schema on one side is `false` or missing on the other. */
  | { kind: "whole"; before: unknown; after: unknown }
  | { kind: "keyword" | "annotation"; keyword: string; before: unknown; after: unknown }
  | { kind: "field-added"; schema: Schema; isRequired: boolean }
  | { kind: "field-removed" }
  | { kind: "requirement"; isRequired: boolean };

/** `path` names the field, such as `order.lines[].sku`, below the path that the diff was given. */
export type SchemaDifference = Readonly<Difference> & Effect & { readonly path: string };

const BOTH: Effect = { narrows: true, widens: true };
const NEITHER: Effect = { narrows: false, widens: false };
const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];

/** Every difference between two schemas. The order of keys, of required fields and of labels is none. */
export function diffSchemas(before: unknown, after: unknown, path = ""): SchemaDifference[] {
  if (before === after) return [];
  if (Array.isArray(before) && Array.isArray(after)) {
    const longer = before.length > after.length ? before : after;
    return longer.flatMap((_, index) => diffSchemas(before[index], after[index], `${path}[${index}]`));
  }
  const [was, is] = [before === true ? {} : before, after === true ? {} : after];
  if (isRecord(was) && isRecord(is)) return diffKeywords(was, is, path);
  if (canonical(was) === canonical(is)) return [];
  return [{ kind: "whole", path, before, after, narrows: was !== false, widens: is !== false }];
}

function diffKeywords(was: Keywords, is: Keywords, path: string): SchemaDifference[] {
  const all = [
    ...keysOf(was, is).flatMap((keyword) => diffKeyword(keyword, was[keyword], is[keyword], path)),
    ...diffFields(was, is, path),
    ...diffMembers("items", was, is, `${path}[]`),
    ...diffMembers("additionalProperties", was, is, below(path, "*")),
  ];
  const annotations = all.filter(({ kind }) => kind === "annotation");
  const changes = all.filter(({ kind }) => kind !== "annotation");
  if (changes.length === 0) return annotations;
  const retyped = (effect: Effect, details: SchemaDifference[]): SchemaDifference[] => [
    { kind: "type", path, before: was, after: is, details, ...effect },
    ...all.filter((difference) => !details.includes(difference)),
  ];
  const [wasAnything, isAnything] = [rulesOf(was).length === 0, rulesOf(is).length === 0];
  if (wasAnything || isAnything) return retyped({ narrows: wasAnything, widens: isAnything }, changes);
  if (isUnion(was) || isUnion(is)) return retyped(unionEffect(branchesOf(was), branchesOf(is)), changes);
  const effect = { narrows: !covers(is, was), widens: !covers(was, is) };
  if (effect.narrows && effect.widens) return retyped(effect, changes);
  const own = changes.filter((change) => change.path === path && "keyword" in change && change.keyword === "type");
  return own.length > 0 ? retyped(effect, own) : all;
}

function diffKeyword(keyword: string, before: unknown, after: unknown, path: string): SchemaDifference[] {
  if (["properties", "required", "items", "additionalProperties"].includes(keyword)) return [];
  if (before !== undefined && after !== undefined) {
    const inner = below(path, keyword);
    if (SUBSCHEMAS.includes(keyword)) return affectingBoth(diffSchemas(before, after, inner));
    if (SCHEMA_MAPS.includes(keyword)) {
      const [was, is] = [entriesOf(before), entriesOf(after)];
      const names = [...new Set([...was.keys(), ...is.keys()])];
      return affectingBoth(names.flatMap((name) => diffSchemas(was.get(name), is.get(name), below(inner, name))));
    }
  }
  const spell = (value: unknown): string =>
    keyword === "enum" || keyword === "type" ? [value].flat().map(canonical).sort().join() : canonical(value);
  if (spell(before) === spell(after)) return [];
  if (isAnnotation(keyword)) return [{ kind: "annotation", path, keyword, before, after, ...NEITHER }];
  return [{ kind: "keyword", path, keyword, before, after, ...keywordEffect(keyword, before, after) }];
}

function keywordEffect(keyword: string, before: unknown, after: unknown): Effect {
  if (keyword === "enum" && Array.isArray(before) && Array.isArray(after)) {
    return { narrows: labelsOnlyIn(before, after).length > 0, widens: labelsOnlyIn(after, before).length > 0 };
  }
  const isBound = LOWER_BOUNDS.includes(keyword) || UPPER_BOUNDS.includes(keyword);
  if (isBound && typeof before === "number" && typeof after === "number") {
    const narrows = LOWER_BOUNDS.includes(keyword) === after > before;
    return { narrows, widens: !narrows };
  }
  // Any other keyword, such as `nullable` or `prefixItems`, may allow values as well as refuse them.
  const onlyRefuses = isBound || ["enum", "format", "pattern"].includes(keyword);
  return onlyRefuses ? { narrows: after !== undefined, widens: before !== undefined } : BOTH;
}

/** The labels of one `enum` that another lacks. */
export function labelsOnlyIn(labels: readonly unknown[], others: readonly unknown[]): unknown[] {
  const known = new Set(others.map(canonical));
  return labels.filter((label) => !known.has(canonical(label)));
}

function diffFields(was: Keywords, is: Keywords, path: string): SchemaDifference[] {
  const [old, now] = [fieldsOf(was), fieldsOf(is)];
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((name): SchemaDifference[] => {
    const [before, after, inner] = [old.get(name), now.get(name), below(path, name)];
    if (!after) return [{ kind: "field-removed", path: inner, ...BOTH }];
    const { isRequired } = after;
    if (!before) {
      // An open object could already hold the key, with any value.
      const narrows = isRequired || was.additionalProperties !== false || was.patternProperties !== undefined;
      return [{ kind: "field-added", path: inner, ...after, narrows, widens: false }];
    }
    const changes = diffSchemas(before.schema, after.schema, inner);
    if (before.isRequired === isRequired) return changes;
    return [{ kind: "requirement", path: inner, isRequired, narrows: isRequired, widens: !isRequired }, ...changes];
  });
}

/** A server's schema may require a field that it does not describe, so those count too. */
function fieldsOf(schema: Keywords): Map<string, { schema: Schema; isRequired: boolean }> {
  const required = new Set<string>(Array.isArray(schema.required) ? schema.required : []);
  const described = new Map(Object.entries(schema.properties ?? {}));
  return new Map(
    [...new Set([...required, ...described.keys()])].map((name) => [
      name,
      { schema: described.get(name) ?? schema.additionalProperties ?? true, isRequired: required.has(name) },
    ]),
  );
}

/** Compares the items of a list, or the undeclared fields of an object. */
function diffMembers(
  keyword: "items" | "additionalProperties",
  was: Keywords,
  is: Keywords,
  path: string,
): SchemaDifference[] {
  const [before, after] = [was[keyword] ?? true, is[keyword] ?? true];
  const differences = diffSchemas(before, after, path);
  if (Array.isArray(before) || Array.isArray(after)) return affectingBoth(differences);
  if (keyword === "items" || (before !== false && after !== false)) return differences;
  // A reader ignores extra fields, but misses those that it can no longer get.
  return differences.map((difference) => ({ ...difference, widens: after === false }));
}

/** Under `not`, `oneOf`, `$defs` and the like, a stricter part may make the whole stricter or looser. */
function affectingBoth(differences: SchemaDifference[]): SchemaDifference[] {
  return differences.map((difference) => (difference.kind === "annotation" ? difference : { ...difference, ...BOTH }));
}

/** A union narrows if some old branch has no new one that covers it, and widens in the opposite case. */
function unionEffect(old: readonly Schema[], now: readonly Schema[]): Effect {
  const pairs = old.map((before) => now.map((after) => diffSchemas(before, after)));
  return {
    narrows: pairs.some((row) => row.every((differences) => differences.some(({ narrows }) => narrows))),
    widens: now.some((_, index) => pairs.every((row) => row[index]?.some(({ widens }) => widens))),
  };
}

/** Whether every JSON type that `inner` allows is one that `outer` allows. */
function covers(outer: Keywords, inner: Keywords): boolean {
  const allowed = [outer.type].flat();
  const isAllowed = (type: Keywords["type"]): boolean =>
    allowed.some((other) => other === undefined || other === type || (other === "number" && type === "integer"));
  return [inner.type].flat().every(isAllowed);
}

function rulesOf(schema: Keywords): string[] {
  return Object.keys(schema).filter((keyword) => !isAnnotation(keyword));
}

function isUnion(schema: Keywords): boolean {
  return rulesOf(schema).join() === "anyOf" && Array.isArray(schema.anyOf);
}

function branchesOf(schema: Keywords): readonly Schema[] {
  return (isUnion(schema) && schema.anyOf) || [schema];
}

function keysOf(was: Keywords, is: Keywords): string[] {
  return Object.keys({ ...was, ...is });
}

function entriesOf(value: unknown): Map<string, unknown> {
  return new Map(Object.entries(propertiesOf(value)));
}

function below(path: string, name: string): string {
  return path ? `${path}.${name}` : name;
}
