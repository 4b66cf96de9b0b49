// Finds the schemas that may describe a part of a value, without validating it.

import { propertiesOf } from "../support/unknown.js";
import { isRecord, type Keywords, resolveReference } from "./structure.js";

/** The schemas that may describe one value: those given, and all that they refer to or combine. */
export function applicable(given: readonly unknown[], root: Keywords): Keywords[] {
  const found = new Set<Keywords>(given.filter(isRecord));
  for (const schema of found) {
    const parts = [
      ...["anyOf", "oneOf", "allOf", "if", "then", "else"].flatMap((keyword) => schema[keyword]),
      ...Object.values({ ...propertiesOf(schema.dependencies), ...propertiesOf(schema.dependentSchemas) }),
      schema.$ref && resolveReference(schema.$ref, root),
    ];
    for (const part of parts.filter(isRecord)) found.add(part);
  }
  return [...found];
}

/** Those of a list's items, at any position. */
export function ofItems(schemas: readonly Keywords[]): unknown[] {
  return schemas.flatMap(({ items, prefixItems, additionalItems, contains }) =>
    [items, prefixItems, additionalItems, contains].flat(),
  );
}

/** Those that declare an object's key by its name. */
export function ofDeclaredKey(schemas: readonly Keywords[], key: string): unknown[] {
  return schemas.flatMap(({ properties = {} }) => (Object.hasOwn(properties, key) ? [properties[key]] : []));
}

/** Those of an object's key: the ones that declare it, or else those of all other keys. */
export function ofKey(schemas: readonly Keywords[], key: string): unknown[] {
  const declared = ofDeclaredKey(schemas, key);
  if (declared.length > 0) return declared;
  return schemas.flatMap((schema) => [schema.additionalProperties, ...Object.values(schema.patternProperties ?? {})]);
}
