// What an approval's condition sees of an AI SDK tool's arguments, and where that is not what will run.

import type { JsonObject } from "../../contract/json.js";
import { copy } from "../../support/json.js";
import { propertiesOf } from "../../support/unknown.js";
import { isSameText, type OwnSchema, withStatedDefaults } from "./settled-arguments.js";
import type { Judged } from "./toolbox.js";

function isNested(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

/** Whether a number is another in other units, such as cents: times a power of ten that is none of its `siblings`, and rounded. */
function isScaled(value: unknown, parsed: unknown, siblings: object): boolean {
  if (typeof value !== "number" || typeof parsed !== "number") return false;
  const factor = 10 ** Math.round(Math.log10(parsed / value));
  const error = Math.abs(parsed - value * factor);
  const isNear = error <= Math.abs(parsed) * 1e-9 || (factor > 1 && error < 1);
  return isNear && (factor === value || !Object.values(siblings).includes(factor));
}

/** Whether one value runs as another. A change of units leaves a condition on it its meaning. */
function runsAs(value: unknown, parsed: unknown, siblings: object): boolean {
  if (!isNested(value) || !isNested(parsed)) return value === parsed || isScaled(value, parsed, siblings);
  return Object.keys({ ...value, ...parsed }).every((key) =>
    runsAs(propertiesOf(value)[key], propertiesOf(parsed)[key], value),
  );
}

/** Whether a value still holds all that was sent, but for case, spaces, text that became a number and a `null` that meant nothing. */
function holds(value: unknown, sent: unknown): boolean {
  if (isNested(sent)) return Object.entries(sent).every(([key, part]) => holds(propertiesOf(value)[key], part));
  const isCoerced = typeof value === "number" && typeof sent !== "number";
  return sent === undefined || sent === null || isCoerced || isSameText(value, sent);
}

export async function judged(schema: OwnSchema, stored: JsonObject, sent: JsonObject): Promise<Judged> {
  const args = withStatedDefaults(schema.offered ?? schema.json, stored) as JsonObject;
  const parsed = propertiesOf(await schema.parse(stored));
  const isSure = (name: string): boolean => {
    try {
      const own = { [name]: args[name] ?? null };
      const [[key, value] = []] = Object.entries(schema.withOwnKeys?.(own) ?? own);
      return holds(args[name], sent[name]) && runsAs(value, copy(parsed[key ?? name] ?? null), args);
    } catch {
      // It parses to something that has no form as JSON.
      return false;
    }
  };
  return { args, unsure: Object.keys({ ...sent, ...args, ...parsed }).filter((name) => !isSure(name)) };
}
