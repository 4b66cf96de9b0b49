// A JSON body as text. A 64-bit id that no number holds is passed around as a string, and is a number again here.

import { BODY_ARGUMENT, BODY_FIELD_PREFIX } from "../../contract/http-operation.js";
import { isObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { applicable, ofDeclaredKey, ofItems, ofKey } from "../../schema/applicable.js";
import type { Keywords } from "../../schema/structure.js";

/** `root` is the schema of all the call's arguments. */
export function jsonBody(body: JsonValue, root: Keywords & JsonSchema): string {
  const write = (value: JsonValue, given: readonly unknown[]): string => {
    const schemas = applicable(given, root);
    if (Array.isArray(value)) return `[${value.map((item) => write(item, ofItems(schemas))).join()}]`;
    if (!isObject(value)) return isLongId(value, schemas) ? value : JSON.stringify(value);
    const members = Object.entries(value).map(([key, part]) => {
      const filled = value === body ? ofDeclaredKey([root], BODY_FIELD_PREFIX + key) : [];
      return `${JSON.stringify(key)}:${write(part, [...filled, ...ofKey(schemas, key)])}`;
    });
    return `{${members.join()}}`;
  };
  const plain = JSON.stringify(body);
  return /"-?\d{16,}"/.test(plain) ? write(body, ofDeclaredKey([root], BODY_ARGUMENT)) : plain;
}

/** Some APIs declare an `int64` as a string, and want one. */
function isLongId(value: JsonValue, schemas: readonly Keywords[]): value is string {
  return (
    typeof value === "string" &&
    /^-?[1-9]\d{15,}$/.test(value) &&
    schemas.some(({ format }) => format === "int64") &&
    !schemas.some(({ type }) => [type].flat().includes("string"))
  );
}
