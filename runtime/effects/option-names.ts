// Refusing the names in a host's options that would otherwise be ignored.

import { AgentError } from "../api/errors.js";
import { isRecord } from "../schema/structure.js";
import { nearestName } from "../support/text.js";
import { propertiesOf } from "../support/unknown.js";

function unknownName(where: string, name: string, near: string | undefined): AgentError {
  return new AgentError(
    "invalid-options",
    `${where} has no option ${JSON.stringify(name)}.${near ? ` Did you mean ${near}?` : ""}`,
  );
}

/** Refuses a key that would otherwise be ignored. A class's instance may have fields of its own. */
export function checkKeys(where: string, options: unknown, known: readonly string[]): void {
  if (!isRecord(options) || ![null, Object.prototype].includes(Object.getPrototypeOf(options))) return;
  for (const key of Object.keys(options))
    if (!known.includes(key)) throw unknownName(where, key, nearestName(key, known));
}

/**
 * For an object that may hold more, such as a class's instance or a map that several roots share. There, only a key or a
 * method that is close to a known name which it lacks is surely a mistake.
 */
export function checkSpelling(where: string, holder: unknown, known: readonly string[], leastScore = 0.7): void {
  const object = propertiesOf(holder);
  const unused = known.filter((name) => !(name in object));
  for (const key of [object, Object.getPrototypeOf(object) ?? {}].flatMap(Object.getOwnPropertyNames)) {
    const near = known.includes(key) || key in {} ? undefined : nearestName(key, unused, leastScore);
    if (near) throw unknownName(where, key, near);
  }
}
