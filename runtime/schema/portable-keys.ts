// Providers refuse a tool whose schema has a key such as `$filter`. The compiler renames those keys for the model, and
// a tool source renames them back. Both derive the names from the source's schema, so nothing more has to be stored.

import { isObject, type JsonValue } from "../contract/json.js";
import { propertiesOf } from "../support/unknown.js";
import { applicable, ofDeclaredKey, ofItems, ofKey } from "./applicable.js";
import { isRecord, type Keywords, resolveReference, SCHEMA_MAPS, SUBSCHEMAS } from "./structure.js";

const PORTABLE_KEY = /^[\w.-]{1,64}$/;

/** A short suffix that depends only on the text (32-bit FNV-1a). */
export function fingerprint(text: string): string {
  let hash = 0x811c9dc5;
  for (const byte of new TextEncoder().encode(text)) hash = Math.imul(hash ^ byte, 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/** The model's name for each key that needs one, anywhere in a schema. No two keys get the same name. */
export function portableKeys(root: Keywords): Map<string, string> {
  const schemas = new Set<unknown>([root]);
  const keys = new Set<string>();
  for (const schema of schemas) {
    if (!isRecord(schema)) continue;
    for (const key of Object.keys(propertiesOf(schema.properties))) keys.add(key);
    for (const keyword in schema) {
      const value = schema[keyword];
      if (keyword === "$ref" && typeof value === "string") schemas.add(resolveReference(value, root));
      if (typeof value !== "object" || value === null) continue;
      if (SUBSCHEMAS.includes(keyword) && !Array.isArray(value)) schemas.add(value);
      else if (SUBSCHEMAS.includes(keyword) || SCHEMA_MAPS.includes(keyword))
        for (const part of Object.values(value)) schemas.add(part);
    }
  }
  const names = new Map<string, string>();
  for (const key of [...keys].filter((key) => !PORTABLE_KEY.test(key)).sort()) {
    const plain = (key.match(/[\w.-]+/g) ?? []).join("_");
    let name = plain;
    while (!PORTABLE_KEY.test(name) || keys.has(name))
      name = `${plain.slice(0, 55) || "key"}_${fingerprint(key + name)}`;
    keys.add(name);
    names.set(key, name);
  }
  return names;
}

/**
 * A model's arguments under the server's own keys. A key is renamed only where the schema declares it. Throws for a
 * server's own key, which would pass by the approvals and `inputs` that know only the new one.
 */
export function withOriginalKeys(root: Keywords, args: JsonValue): JsonValue {
  const names = portableKeys(root);
  const originals = new Map(Array.from(names, ([key, name]) => [name, key]));
  const restore = (value: JsonValue, given: readonly unknown[]): JsonValue => {
    if (typeof value !== "object" || value === null) return value;
    const schemas = applicable(given, root);
    if (!isObject(value)) return value.map((item) => restore(item, ofItems(schemas)));
    return Object.fromEntries(
      Object.entries(value).map(([name, part]) => {
        if (names.has(name) && ofDeclaredKey(schemas, name).length > 0)
          throw new Error(`Invalid arguments: write ${names.get(name)} in place of ${name}`);
        const original = originals.get(name) ?? name;
        const key = ofDeclaredKey(schemas, original).length > 0 ? original : name;
        return [key, restore(part, ofKey(schemas, key))];
      }),
    );
  };
  return originals.size > 0 ? restore(args, [root]) : args;
}
