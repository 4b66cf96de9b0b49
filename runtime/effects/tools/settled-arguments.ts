// The arguments that are stored once an AI SDK tool's own schema has accepted a call.

import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { canonical } from "../../schema/structure.js";
import { validate } from "../../schema/validate.js";
import { copy, setField } from "../../support/json.js";
import { propertiesOf } from "../../support/unknown.js";

export interface OwnSchema {
  /** Undefined for a library that cannot describe its schemas. */
  readonly json: JsonSchema | undefined;
  /** What a model is offered, if some fields have other keys there than `parse` gives them. */
  readonly offered?: JsonSchema;
  /** With `offered`: some arguments under the schema's own keys. */
  readonly withOwnKeys?: (args: JsonObject) => JsonObject;
  /** The value with its defaults and transforms applied. What it throws becomes the call's error result. */
  parse(value: unknown): Promise<unknown>;
}

/** Each takes a parse of the whole. */
const MOST_TRIED_ALONE = 100;

/**
 * The arguments without each `null` that the schema rules out. A model means a field to be absent by it, and a library
 * that coerces would make 0 or a date in 1970 of it. Throws for one in a list.
 */
function withoutStrayNulls(json: JsonSchema | undefined, sent: JsonObject): JsonObject {
  const checked = json && JSON.stringify(sent).includes("null") && validate(json, sent, undefined, Infinity);
  if (!checked || checked.ok) return sent;
  const cleaned = copy(sent);
  for (const { path, message } of checked.issues) {
    const key = path.at(-1) ?? "";
    const holder = propertiesOf(path.slice(0, -1).reduce<unknown>((value, step) => propertiesOf(value)[step], cleaned));
    if (holder[key] !== null) continue;
    if (typeof key === "number") throw new Error(`Invalid arguments: ${path.join(".")} ${message}`);
    Reflect.deleteProperty(holder, key);
  }
  return cleaned;
}

/**
 * The arguments that the schema accepts, and what they parse to. Only after a refusal are a model's slips corrected, as they
 * are for any other function, such as `"3"` for a number.
 */
async function accepted({ json, parse }: OwnSchema, sent: JsonObject): Promise<[JsonObject, unknown]> {
  try {
    return [sent, await parse(sent)];
  } catch (error) {
    const corrected = json && validate(json, sent, "model");
    if (!corrected?.ok || canonical(corrected.value) === canonical(sent)) throw error;
    return [corrected.value as JsonObject, await parse(corrected.value)];
  }
}

/** The given value, with the fields that only the parsed one has. */
function withAdded(given: JsonValue, parsed: JsonValue | undefined): JsonValue {
  if (Array.isArray(given) && Array.isArray(parsed)) return given.map((item, index) => withAdded(item, parsed[index]));
  if (!isObject(given) || !isObject(parsed)) return given;
  const own = Object.entries(given).map(([name, field]) => [name, withAdded(field, parsed[name])]);
  return { ...parsed, ...Object.fromEntries(own.filter(([name]) => Object.hasOwn(parsed, `${name}`))) };
}

/** A value with the defaults that a JSON Schema states for its fields, at any depth. It need not fit the schema. */
export function withStatedDefaults(schema: unknown, value: JsonValue): JsonValue {
  const { properties, items, allOf, anyOf = allOf, oneOf = anyOf } = propertiesOf(schema);
  if (Array.isArray(value)) return value.map((item) => withStatedDefaults(items, item));
  if (!isObject(value)) return value;
  const fits = (member: JsonSchema): boolean => validate(member, value, "model").ok;
  const members = Array.isArray(oneOf) ? oneOf.filter(fits).slice(0, allOf ? undefined : 1) : [];
  const filled = { ...members.reduce((sofar, member) => withStatedDefaults(member, sofar), value) };
  for (const [name, part] of Object.entries(propertiesOf(properties))) {
    const own = Object.hasOwn(filled, name) ? filled[name] : propertiesOf(part).default;
    if (own !== undefined) setField(filled, name, withStatedDefaults(part, own));
  }
  return filled;
}

type Change = readonly [path: readonly string[], value: JsonValue];

/** The values that parsing has changed, in the fields and items that both have. */
function changesIn(given: JsonValue, parsed: JsonValue | undefined, path: readonly string[] = []): Change[] {
  if (parsed === undefined || given === parsed) return [];
  const isAlike = Array.isArray(given)
    ? given.length === propertiesOf(parsed).length
    : isObject(given) && isObject(parsed);
  if (!isAlike) return [[path, parsed]];
  return Object.entries(given as JsonObject).flatMap(([key, part]) =>
    changesIn(part, (parsed as JsonObject)[key], [...path, key]),
  );
}

function withChanges(args: JsonObject, changes: readonly Change[]): JsonObject {
  const changed = copy(args);
  for (const [path, value] of changes) {
    const holder = path.slice(0, -1).reduce((outer, key) => outer[key] as JsonObject, changed);
    if (path.length > 0) holder[path.at(-1) as string] = value;
  }
  return changed;
}

/**
 * The arguments as near to what will run as they can be, so that an approval judges that, and a default such as the time is
 * the same on a retry. They have their defaults and changes such as `trim()`, and lack the fields that the schema drops.
 * Since they are parsed again, a change that does not bear repeating, such as euros to cents, is left for then.
 */
export async function settled(schema: OwnSchema, sent: JsonObject): Promise<JsonObject> {
  const [given, parsed] = await accepted(schema, withoutStrayNulls(schema.json, sent));
  let best = given;
  try {
    const wanted = copy(parsed) as JsonValue;
    const take = async (candidate: JsonObject): Promise<boolean> => {
      const again = await schema.parse(candidate).catch(() => null);
      const isSame = canonical(copy(again)) === canonical(wanted);
      if (isSame) best = candidate;
      return isSame;
    };
    const hasAll = !schema.offered && (await take(withAdded(given, wanted) as JsonObject));
    if (!hasAll) await take(withStatedDefaults(schema.offered ?? schema.json, given) as JsonObject);
    const changes = changesIn(best, wanted);
    if (changes.length > 1 && (await take(withChanges(best, changes)))) return best;
    for (const change of changes.slice(0, MOST_TRIED_ALONE)) await take(withChanges(best, [change]));
  } catch {
    // What it parses to has no form as JSON.
  }
  return best;
}
