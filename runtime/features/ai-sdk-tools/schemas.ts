// What a tool's own schema tells a model, and which arguments are stored once it has accepted a call.

import { DEFAULTED } from "../../contract/ai-sdk.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import {
  COERCED_FROM,
  LIBRARY_OPTIONS,
  type OwnSchema,
  readSchema,
  withoutStrayNulls,
  type ZodPart,
  type ZodType,
} from "../../effects/tools/ai-sdk.js";
import { canonical, mapSubschemas } from "../../schema/structure.js";
import { validate } from "../../schema/validate.js";
import { copy } from "../../support/json.js";
import { propertiesOf } from "../../support/unknown.js";

/** Throws for a field that no JSON can pass. One in a union or behind `preprocess` may still be reached. */
function checkField(name: string, { _zod: { def } }: ZodType): void {
  if (def.innerType) checkField(name, def.innerType);
  else if (COERCED_FROM[def.type] && !def.coerce)
    throw new Error(`a model sends JSON, so ${name} can never be a z.${def.type}(). Write z.coerce.${def.type}()`);
}

/** The usual options, with a check of each field. */
const CHECKING_OPTIONS = {
  ...LIBRARY_OPTIONS,
  override(part: ZodPart): void {
    for (const [name, field] of Object.entries(part.zodSchema._zod.def.shape ?? {})) checkField(name, field);
    LIBRARY_OPTIONS.override(part);
  },
};

/** The AI SDK's `zodSchema()` takes no such options. Where it cannot describe a schema, only its validation is kept. */
export async function readInputSchema(given: unknown): Promise<OwnSchema> {
  try {
    return await readSchema(given, CHECKING_OPTIONS);
  } catch (error) {
    const wrapper = propertiesOf(given);
    if ("~standard" in wrapper || typeof wrapper.validate !== "function") throw error;
    return readSchema({ validate: wrapper.validate });
  }
}

/** A schema that the build made from a tool's types, without the build's own mark. */
export function unmarked({ [DEFAULTED]: _mark, ...schema }: JsonSchema): JsonSchema {
  return mapSubschemas(schema, unmarked);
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

/**
 * The arguments with their defaults and without the fields that the schema drops, so that a person approves what will run
 * and a default such as the time is the same on a retry. Where that would change what they parse to, they stay as given.
 */
export async function settled(schema: OwnSchema, sent: JsonObject): Promise<JsonObject> {
  const { parse } = schema;
  const [given, parsed] = await accepted(schema, withoutStrayNulls(schema.json, sent));
  try {
    const filled = withAdded(given, copy(parsed) as JsonValue) as JsonObject;
    return canonical(copy(await parse(filled))) === canonical(copy(parsed)) ? filled : given;
  } catch {
    return given;
  }
}
