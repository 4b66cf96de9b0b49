// Recursive types in their two forms: linked, as the compiler reads them, and with `$defs`, as a validator does.

import { isObject, type JsonSchema } from "../../runtime/contract/json.js";
import { isRecord, mapSubschemas, resolveReference, SCHEMA_MAPS, SUBSCHEMAS } from "../../runtime/schema/structure.js";
import { type NamedType, REFERENCE, type Schema } from "./schemas.js";

/** A use of a recursive type. Its `schema` is not read yet, and so may still be in the making. */
export function referenceTo(type: NamedType): Schema {
  return { $ref: `#/$defs/${type.name}`, [REFERENCE]: type };
}

/**
 * A lowered schema as a JSON Schema that stands alone, with the recursive types that it uses under `$defs`. The result
 * is still a lowered schema. One without recursion is returned as it is.
 */
export function selfContained(schema: Schema): Schema {
  if (!schema.$defs && !somePart(schema, (part) => REFERENCE in part)) return schema;
  const names = new Map<NamedType, string>();
  const taken = new Set<string>();
  const rewrite = (part: Schema): Schema => {
    const { $defs: _defs, ...own } = part;
    const target = part[REFERENCE];
    if (!target) return mapSubschemas(own, rewrite);
    let name = names.get(target);
    if (name === undefined) {
      // Types of different files may share a name.
      name = target.name;
      for (let count = 2; taken.has(name); count++) name = `${target.name}${count}`;
      names.set(target, name);
      taken.add(name);
    }
    return { ...own, $ref: `#/$defs/${name}` };
  };
  const root = rewrite(schema);
  if (names.size === 0) return root;
  const definitions: [string, Schema][] = [];
  // The loop also visits the types that it comes across.
  for (const [type, name] of names) definitions.push([name, rewrite(type.schema)]);
  return { ...root, $defs: Object.fromEntries(definitions) };
}

/**
 * A JSON Schema as a lowered type, so that `membersOf`, `fieldsOf` and `fits` can follow its references. An MCP server's
 * defaults are left out, since nothing fills them in. A reference that leads nowhere, or only to itself, allows any value.
 */
export function linkedSchema(root: JsonSchema, author: "server" | "compiler" = "server"): Schema {
  const types = new Map<unknown, NamedType>();
  const link = (part: JsonSchema): Schema => {
    const { $ref, $defs: _defs, definitions: _definitions, default: fallback, ...rest } = part;
    const filled = author === "compiler" && fallback !== undefined && { default: fallback };
    const own: JsonSchema = { ...rest, ...filled };
    const target = typeof $ref === "string" ? finalTarget($ref, root) : undefined;
    if (!target) return mapSubschemas(own, link);
    let schema: Schema | undefined;
    const type = types.get(target) ?? {
      name: String($ref).match(/\w+$/)?.[0] ?? "Root",
      get schema(): Schema {
        schema ??= link(target);
        return schema;
      },
    };
    types.set(target, type);
    return { ...referenceTo(type), ...(own.description && { description: own.description }), ...filled };
  };
  return link(root);
}

function finalTarget(reference: string, root: JsonSchema): JsonSchema | undefined {
  const seen = new Set<unknown>();
  let target = resolveReference(reference, root);
  while (isRecord(target) && !seen.has(target)) {
    if (typeof target.$ref !== "string") return target;
    seen.add(target);
    target = resolveReference(target.$ref, root);
  }
  return undefined;
}

/** Whether a field anywhere in a type has a default, so that what is given and what is read differ. */
export function hasDefaults(schema: Schema): boolean {
  return somePart(schema, hasOwnDefault);
}

function hasOwnDefault({ properties, required }: Schema): boolean {
  for (const name in properties) {
    const field = properties[name];
    if (typeof field === "object" && field.default !== undefined && !required?.includes(name)) return true;
  }
  return false;
}

/** Whether a test holds for a schema, or for any schema in it or behind its references. */
function somePart(schema: Schema, test: (part: Schema) => boolean, seen = new Set<NamedType>()): boolean {
  if (test(schema)) return true;
  const target = schema[REFERENCE];
  if (target) return !seen.has(target) && somePart(target.schema, test, seen.add(target));
  const holds = (part: unknown): boolean =>
    Array.isArray(part) ? part.some(holds) : isObject(part) && somePart(part, test, seen);
  for (const keyword in schema) {
    const value = schema[keyword];
    if (typeof value !== "object" || value === null || keyword === "$defs") continue;
    if (SCHEMA_MAPS.includes(keyword) ? Object.values(value).some(holds) : SUBSCHEMAS.includes(keyword) && holds(value))
      return true;
  }
  return false;
}
