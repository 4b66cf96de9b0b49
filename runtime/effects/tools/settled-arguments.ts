// The arguments that are stored once an AI SDK tool's own schema has accepted a call.

import type { Awaitable } from "../../api/options.js";
import { DEFAULTED } from "../../contract/ai-sdk.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { applicable, ofItems, ofKey } from "../../schema/applicable.js";
import { canonical, type Keywords } from "../../schema/structure.js";
import { validate } from "../../schema/validate.js";
import { copy, field, setField } from "../../support/json.js";
import { propertiesOf } from "../../support/unknown.js";

export interface OwnSchema {
  /** Undefined for a library that cannot describe its schemas. */
  readonly json: JsonSchema | undefined;
  /** What a model is offered, if there is no `json`, or some fields have other keys there than `parse` gives them. */
  readonly offered?: JsonSchema;
  /** Some arguments under the schema's own keys, if those differ. */
  readonly withOwnKeys?: (args: JsonObject) => JsonObject;
  /** Makes `json` again, with a new value for each default that is a function. */
  readonly describe?: () => Awaitable<JsonSchema | undefined>;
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

/** A field or an item, with its new value. Undefined removes it. */
type Change = readonly [path: readonly string[], value: JsonValue | undefined];

interface Differences {
  /** The absent fields for which the schema declares a default. Any other that parsing adds is a transform's. */
  readonly defaults: Change[];
  readonly missing: Change[];
  /** Numbers and booleans, and text that differs only in case and spaces. Other new text may be the host's secret. */
  readonly changed: Change[];
}

export function isSameText(one: unknown, other: unknown): boolean {
  return `${one}`.trim().toLowerCase() === `${other}`.trim().toLowerCase();
}

/** What parsing has done to some arguments. */
function differences(root: Keywords, args: JsonObject, result: JsonValue): Differences {
  const found: Differences = { defaults: [], missing: [], changed: [] };
  const compare = (
    given: JsonValue | undefined,
    parsed: JsonValue | undefined,
    of: unknown[],
    path: string[],
  ): void => {
    if (given === parsed) return;
    const schemas = applicable(of, root);
    if (given === undefined) {
      if (schemas.some((schema) => "default" in schema || DEFAULTED in schema)) found.defaults.push([path, parsed]);
    } else if (parsed === undefined) found.missing.push([path, undefined]);
    else if (Array.isArray(given) && Array.isArray(parsed) && given.length === parsed.length) {
      for (const [index, item] of given.entries())
        compare(item, parsed[index], ofItems(schemas), [...path, `${index}`]);
    } else if (isObject(given) && isObject(parsed)) {
      for (const key of Object.keys({ ...given, ...parsed }))
        compare(field(given, key), field(parsed, key), ofKey(schemas, key), [...path, key]);
    } else if (typeof parsed !== "object" && (typeof parsed !== "string" || isSameText(given, parsed))) {
      if (path.length > 0) found.changed.push([path, parsed]);
    }
  };
  compare(args, result, [root], []);
  return found;
}

function withChanges(args: JsonObject, changes: readonly Change[]): JsonObject {
  const changed = copy(args);
  for (const [path, value] of changes) {
    const holder = path.slice(0, -1).reduce((outer, key) => outer[key] as JsonObject, changed);
    const key = path.at(-1) as string;
    if (value === undefined) delete holder[key];
    else setField(holder, key, value);
  }
  return changed;
}

/**
 * The arguments as near to what will run as they can be, so that an approval judges that, and a default such as the time is
 * the same on a retry. They have their defaults and changes such as `trim()`, and lack the fields that the schema ignores.
 * Since they are parsed again, a change that does not bear repeating, such as euros to cents, is left for then.
 */
export async function settled(schema: OwnSchema, sent: JsonObject): Promise<JsonObject> {
  const [given, parsed] = await accepted(schema, withoutStrayNulls(schema.json, sent));
  const declared = schema.offered ?? schema.json ?? {};
  let best = given;
  try {
    const wanted = copy(parsed) as JsonValue;
    const runsAlike = async (candidate: JsonObject): Promise<boolean> =>
      canonical(copy(await schema.parse(candidate).catch(() => null))) === canonical(wanted);
    const take = async (candidate: JsonValue): Promise<boolean> => {
      const isTaken = canonical(candidate) === canonical(best) || (await runsAlike(candidate as JsonObject));
      if (isTaken) best = candidate as JsonObject;
      return isTaken;
    };
    const hasStated = await take(withStatedDefaults(declared, best));
    const { defaults, missing, changed } = differences(declared, best, wanted);
    await take(withChanges(best, defaults));
    // A default that is made anew each time is known only now, and has stood in the way of the others.
    const stated = withStatedDefaults(declared, best);
    if (!hasStated && !(await take(stated)) && !schema.offered) {
      // Behind a transform its value cannot be seen, so one is drawn here, and the call runs on that.
      const drawn = withStatedDefaults(await schema.describe?.(), best) as JsonObject;
      if (![stated, best].some((known) => canonical(known) === canonical(drawn))) return await settled(schema, drawn);
    }
    // A field that a transform renames is missing too, but is not ignored: nonsense in its place would be noticed.
    const nonsense = missing.map(([path]): Change => [path, [[]]]);
    if (missing.length > 0 && (await runsAlike(withChanges(best, nonsense)))) await take(withChanges(best, missing));
    if (changed.length > 1 && (await take(withChanges(best, changed)))) return best;
    for (const change of changed.slice(0, MOST_TRIED_ALONE)) await take(withChanges(best, [change]));
  } catch {
    // What it parses to has no form as JSON.
  }
  return best;
}

/**
 * Why stored arguments would now be refused, or would run without one of their fields. Both the JSON Schema and a parse must
 * show it, since a refinement may refuse later what it once took, and a transform may take what the JSON Schema does not.
 */
export async function misfitOf(schema: OwnSchema, stored: JsonObject): Promise<string | undefined> {
  const { json = {}, withOwnKeys } = schema;
  const own = withOwnKeys?.(stored) ?? stored;
  const checked = validate(json, own, "model");
  const undeclared = Object.keys(own).filter((name) => json.properties && !Object.hasOwn(json.properties, name));
  if (checked.ok && undeclared.length === 0) return undefined;
  const now = await settled(schema, stored).catch(() => undefined);
  if (!now) return checked.ok ? undefined : checked.problems;
  const dropped = undeclared.find((name) => Object.hasOwn(stored, name) && !Object.hasOwn(now, name));
  return dropped && `${dropped} is not a known field`;
}
