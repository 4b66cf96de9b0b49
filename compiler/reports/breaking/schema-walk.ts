// Compares two versions of a type. The structural diff knows nothing of recursion, tags or defaults, so this walk
// takes those parts out, hands it the rest, and pairs the members of unions itself.

import { diffSchemas, type SchemaDifference } from "../../../runtime/schema/diff.js";
import { labelOf, tagsOf } from "../../../runtime/schema/structure.js";
import { propertiesOf } from "../../../runtime/support/unknown.js";
import { fits } from "../../analysis/types/assignability.js";
import { groupedBy } from "../../model/groups.js";
import { fieldsOf, membersOf, REFERENCE, resolved, type Schema, TYPE_TAG } from "../../model/schemas.js";
import { both } from "./change.js";

type Pair = [before: Schema, after: Schema, path: string];

/** Every difference between two lowered schemas. One inside a recursive type is given once, at its shortest path. */
export function typeDifferences(before: Schema, after: Schema): SchemaDifference[] {
  const differences: SchemaDifference[] = [];
  const seen = new Map<Schema, Set<Schema>>();
  const pairs: Pair[] = [[before, after, ""]];
  // The loop also visits the pairs that it adds.
  for (const [old, now, path] of pairs) {
    const [was, is] = [resolved(old), resolved(now)];
    if (was !== old || is !== now) {
      if (seen.get(was)?.has(is)) continue;
      seen.set(was, (seen.get(was) ?? new Set<Schema>()).add(is));
    }
    differences.push(...(isUnion(was) || isUnion(is) ? unionDifferences : plainDifferences)([was, is, path], pairs));
  }
  return differences;
}

function isUnion({ anyOf, type }: Schema): boolean {
  return anyOf !== undefined && type === undefined;
}

/** Adds the parts that need a comparison of their own to `later`. */
function plainDifferences([before, after, root]: Pair, later: Pair[]): SchemaDifference[] {
  /** The fields that a reader finds before and after, whether or not they are required. */
  const stillPresent = new Set<string>();
  const defaults: SchemaDifference[] = [];
  const prune = (was: Schema, is: Schema, path: string, isRoot = false): [Schema, Schema] => {
    if (!isRoot && [was, is].some((schema) => schema[REFERENCE] || isUnion(schema))) {
      later.push([was, is, path]);
      return [{}, {}];
    }
    const [old, now]: [Record<string, unknown>, Record<string, unknown>] = [{ ...was }, { ...is }];
    const below = (name: string): string => (path ? `${path}.${name}` : name);
    for (const side of [old, now]) for (const key of ["$defs", "default"]) delete side[key];
    for (const [key, inner] of [
      ["items", `${path}[]`],
      ["additionalProperties", below("*")],
    ] as const) {
      if (isSchema(was[key]) && isSchema(is[key])) [old[key], now[key]] = prune(was[key], is[key], inner);
    }
    if (was.type === "object" && is.type === "object" && (was.propertyNames || is.propertyNames)) {
      const keysOf = ({ propertyNames }: Schema): Schema => ({ type: "string", ...propertiesOf(propertyNames) });
      later.push([keysOf(was), keysOf(is), below("<key>")]);
      for (const side of [old, now]) delete side.propertyNames;
    }
    const [oldFields, newFields] = [{ ...was.properties }, { ...is.properties }];
    const current = new Map(fieldsOf(is).map((field) => [field.name, field]));
    for (const field of fieldsOf(was)) {
      const { name, schema } = field;
      const next = current.get(name);
      if (!next || !isSchema(oldFields[name]) || !isSchema(newFields[name])) continue;
      [oldFields[name], newFields[name]] = prune(schema, next.schema, below(name));
      if (field.isPresent && next.isPresent) stillPresent.add(below(name));
      const [change] = diffSchemas({ default: schema.default }, { default: next.schema.default }, below(name));
      const widens = !field.isRequired && field.isPresent && !next.isPresent;
      if (change?.kind === "annotation") defaults.push({ ...change, kind: "keyword", widens });
    }
    if (was.properties && is.properties) [old.properties, now.properties] = [oldFields, newFields];
    return [old, now];
  };
  const found = diffSchemas(...prune(before, after, root, true), root).map((difference) =>
    difference.kind === "requirement" && stillPresent.has(difference.path)
      ? { ...difference, widens: false }
      : difference,
  );
  return [...found, ...defaults];
}

function isSchema(part: unknown): part is Schema {
  return typeof part === "object" && part !== null && !Array.isArray(part);
}

/** Members that are on both sides are compared later. The others make the union narrower or wider. */
function unionDifferences([before, after, path]: Pair, later: Pair[]): SchemaDifference[] {
  const [lost, gained] = [new Set(membersOf(before)), new Set(membersOf(after))];
  const objects = [...lost, ...gained].filter(({ type }) => type === "object");
  const tags = tagsOf(objects);
  const tagOf = (member: Schema): string => JSON.stringify(tags.map((key) => labelOf(member, key)));
  const isEqual = (old: Schema, now: Schema): boolean => fits(old, now, true) && fits(now, old, true);
  const isKin = (old: Schema, now: Schema): boolean => old.type === now.type;
  const isNamesake = (old: Schema, now: Schema): boolean =>
    isKin(old, now) && !!nameOf(old) && nameOf(old) === nameOf(now);
  // Only members with the same tags can match, so a large union is not compared pair by pair.
  const [oldByTag, newByTag] = both([lost, gained], (members) => groupedBy(members, (member) => [tagOf(member)]));
  for (const isSame of [isEqual, isNamesake, isKin]) {
    for (const old of lost) {
      const [others = [], candidates = []] = [oldByTag.get(tagOf(old)), newByTag.get(tagOf(old))];
      const [now, rival] = candidates.filter((candidate) => gained.has(candidate) && isSame(old, candidate));
      if (!now || rival || others.some((other) => other !== old && lost.has(other) && isSame(other, now))) continue;
      // As references, so that a member of a recursive union is compared only once.
      later.push([{ [REFERENCE]: { name: "", schema: old } }, { [REFERENCE]: { name: "", schema: now } }, path]);
      lost.delete(old);
      gained.delete(now);
    }
  }
  const narrows = [...lost].some((member) => !fits(member, after, true));
  const widens = [...gained].some((member) => !fits(member, before, true));
  return narrows || widens ? [{ kind: "type", path, before, after, details: [], narrows, widens }] : [];
}

function nameOf({ [TYPE_TAG]: tag }: Schema): string | undefined {
  return typeof tag === "object" ? tag.name : tag;
}
