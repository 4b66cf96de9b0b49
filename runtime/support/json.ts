import type { JsonObject } from "../contract/json.js";

/** A deep copy of plain JSON, so that host code and stored state never share an object. */
export function copy<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value));
}

/** A field of a JSON object, which may be called `constructor`. */
export function field<Value>(object: { readonly [name: string]: Value }, name: string): Value | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

export function omit(object: JsonObject, names: readonly string[] | undefined): JsonObject {
  return names ? Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name))) : object;
}
