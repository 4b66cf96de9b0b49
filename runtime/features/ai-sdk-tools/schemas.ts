// What a tool's own schema tells a model.

import { DEFAULTED } from "../../contract/ai-sdk.js";
import type { JsonSchema } from "../../contract/json.js";
import { readSchema, unwrapLazy } from "../../effects/tools/ai-sdk.js";
import type { OwnSchema } from "../../effects/tools/settled-arguments.js";
import { completeSchema } from "../../schema/source-schema.js";
import { mapSubschemas } from "../../schema/structure.js";
import { reviving, type Validator } from "./revival.js";

/** A Standard Schema, or the result of the AI SDK's `jsonSchema()` or `zodSchema()`. */
interface Validating {
  readonly "~standard"?: Validating;
  readonly validate?: Validator;
}

async function readWhole(schema: unknown): Promise<OwnSchema> {
  const own = await readSchema(schema);
  if (own.json) completeSchema(own.json);
  return own;
}

/** The tool's schema, whose parsing also makes the dates and bigints that it wants. */
export async function readInputSchema(given: unknown): Promise<OwnSchema> {
  const schema = unwrapLazy(given) as Validating | undefined;
  const owner = schema?.["~standard"] ?? schema;
  if (!owner?.validate) return readWhole(schema);
  const { parse } = await readSchema({ validate: reviving(owner.validate.bind(owner)) });
  try {
    return { ...(await readWhole(schema)), parse };
  } catch (error) {
    // The AI SDK's `zodSchema()` cannot describe Zod 4's dates, so only its validation is kept.
    if (owner !== schema) throw error;
    return { json: undefined, parse };
  }
}

/** A schema that the build made from a tool's types, without the build's own mark. */
export function unmarked({ [DEFAULTED]: _mark, ...schema }: JsonSchema): JsonSchema {
  return mapSubschemas(schema, unmarked);
}
