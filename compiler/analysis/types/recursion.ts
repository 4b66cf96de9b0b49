// Which named types are recursive, and which recursion is illegal.
import { elementOf, fieldsOf, type NamedType, REFERENCE, type Schema } from "../../model/schemas.js";
import type { Token, TypeNode } from "../../syntax/signature.js";

/** Every name that a type mentions, spreads and built-in types included. */
export function typeNamesIn({ name, fields, members, map }: TypeNode): Token[] {
  if (fields) return fields.flatMap((entry) => ("spread" in entry ? entry.spread : typeNamesIn(entry.type)));
  if (map) return [map.key, map.value].flatMap(typeNamesIn);
  return members ? members.flatMap(typeNamesIn) : [name];
}

/**
 * The sets of nodes that all lead to each other (Tarjan's strongly connected components), without the nodes that are on
 * no cycle. It keeps its own stack, since a chain of types may be longer than the call stack.
 */
export function cyclicGroups<Node>(edges: ReadonlyMap<Node, readonly Node[]>): Node[][] {
  const groups: Node[][] = [];
  const open: Node[] = [];
  /** The lowest position in `open` that each visited node leads to. Infinite once the node has its group. */
  const lowest = new Map<Node, number>();
  const path: { node: Node; position: number; next: Node[] }[] = [];
  const enter = (node: Node): void => {
    lowest.set(node, open.length);
    path.push({ node, position: open.push(node) - 1, next: [...(edges.get(node) ?? [])] });
  };
  for (const start of edges.keys()) {
    if (!lowest.has(start)) enter(start);
    for (let step = path.at(-1); step; step = path.at(-1)) {
      const { node, position, next } = step;
      const target = next.at(-1);
      if (target === undefined) {
        path.pop();
        if (lowest.get(node) !== position) continue;
        const group = open.splice(position);
        for (const member of group) lowest.set(member, Number.POSITIVE_INFINITY);
        if (group.length > 1 || edges.get(node)?.includes(node)) groups.push(group);
      } else if (lowest.has(target)) {
        next.pop();
        lowest.set(node, Math.min(lowest.get(node) ?? position, lowest.get(target) ?? position));
      } else enter(target);
    }
  }
  return groups;
}

/** A cycle of types that are members or aliases of each other, with no list, map or field in between. */
export function circularUnion(types: readonly NamedType[]): NamedType[] | undefined {
  const direct = (schema: Schema): NamedType[] =>
    schema[REFERENCE] ? [schema[REFERENCE]] : members(schema).flatMap(direct);
  const [group] = cyclicGroups(new Map(types.map((type) => [type, direct(type.schema)])));
  const inGroup = (type: NamedType): boolean => group?.includes(type) ?? false;
  return cycleFrom(types.find(inGroup), (type) => direct(type.schema).find(inGroup));
}

/** A cycle of types that each require the next, so that no value of theirs could end. */
export function endlessCycle(types: readonly NamedType[]): NamedType[] | undefined {
  const endless = new Set(types);
  const obstacle = (schema: Schema): NamedType | undefined => {
    const target = schema[REFERENCE];
    if (target) return endless.has(target) ? target : undefined;
    if (schema.anyOf) {
      const obstacles = members(schema).map(obstacle);
      return obstacles.includes(undefined) ? undefined : obstacles[0];
    }
    if (schema.minItems) return obstacle(elementOf(schema));
    return fieldsOf(schema)
      .map((field) => (field.isRequired ? obstacle(field.schema) : undefined))
      .find(Boolean);
  };
  for (let count = -1; count !== endless.size; ) {
    count = endless.size;
    for (const type of endless) if (!obstacle(type.schema)) endless.delete(type);
  }
  return cycleFrom([...endless][0], (type) => obstacle(type.schema));
}

function members({ anyOf = [] }: Schema): Schema[] {
  return anyOf.filter((member) => typeof member === "object");
}

/** The cycle that following `next` runs into, with its first type again at its end. */
function cycleFrom(
  start: NamedType | undefined,
  next: (type: NamedType) => NamedType | undefined,
): NamedType[] | undefined {
  const path: NamedType[] = [];
  for (let type = start; type; type = next(type)) {
    if (path.includes(type)) return [...path.slice(path.indexOf(type)), type];
    path.push(type);
  }
  return undefined;
}
