import type { JsonObject, JsonValue } from "../contract/json.js";

/** Undefined for what JSON leaves out, such as a function. */
export function throughJson<Value>(value: Value): Value {
  const text = JSON.stringify(value);
  return text && JSON.parse(text);
}

/** Anything deeper may contain itself, which `JSON.stringify` finds out. */
const DEEPEST_PLAIN = 32;

/** What a value would be after a round trip through JSON. Plain data, which is most, is copied without one. */
function copyPart(value: unknown, depth: number): JsonValue | undefined {
  if (typeof value === "string" || typeof value === "boolean" || value === null || value === undefined) return value;
  if (typeof value === "number") return Number.isFinite(value) ? value || 0 : null;
  if (typeof value === "object" && depth < DEEPEST_PLAIN && !("toJSON" in value)) {
    if (Array.isArray(value)) {
      const items: JsonValue[] = [];
      for (let at = 0; at < value.length; at++) items.push(copyPart(value[at], depth + 1) ?? null);
      return items;
    }
    if (Object.getPrototypeOf(value) === Object.prototype) {
      const object: JsonObject = {};
      for (const name of Object.keys(value)) {
        const part = copyPart((value as JsonObject)[name], depth + 1);
        if (part !== undefined) setField(object, name, part);
      }
      return object;
    }
  }
  return throughJson(value) as JsonValue | undefined;
}

/** A deep copy as JSON has it, so that host code and stored state never share an object. */
export function copy<Value>(value: Value): Value {
  return copyPart(value, 0) as Value;
}

/** A field of a JSON object, which may be called `constructor`. */
export function field<Value>(object: { readonly [name: string]: Value }, name: string): Value | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

/** Sets a field of a JSON object, which may be called `__proto__`. */
export function setField(object: JsonObject, name: string, value: JsonValue): void {
  if (name !== "__proto__") object[name] = value;
  else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true });
}

/** The most characters that JSON takes for a number, and for one character of a string. */
const LONGEST_NUMBER = 25;
const LONGEST_ESCAPE = 6;

/** What is left of `room` after the longest JSON that a value could have. Reading stops once that is negative. */
function roomAfter(value: JsonValue | undefined, room: number): number {
  if (typeof value === "string") return room - value.length * LONGEST_ESCAPE - 3;
  if (typeof value !== "object" || value === null) return room - LONGEST_NUMBER - 1;
  let left = room - 3;
  if (Array.isArray(value)) for (let at = 0; at < value.length && left >= 0; at++) left = roomAfter(value[at], left);
  else {
    for (const key in value) {
      if (left < 0) break;
      left = roomAfter(value[key], roomAfter(key, left));
    }
  }
  return left;
}

/** True only if a value's JSON has at most this many characters. It is far quicker than writing the JSON. */
export function surelyFits(value: JsonValue, length: number): boolean {
  return roomAfter(value, length) >= 0;
}

export function omit(object: JsonObject, names: readonly string[] | undefined): JsonObject {
  return names ? Object.fromEntries(Object.entries(object).filter(([name]) => !names.includes(name))) : object;
}

export function only(object: JsonObject, names: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([name]) => names.includes(name)));
}
