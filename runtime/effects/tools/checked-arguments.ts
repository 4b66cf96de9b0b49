// Checks a call's arguments against a schema, and says which of them are at fault.

import type { JsonObject, JsonSchema } from "../../contract/json.js";
import { validate } from "../../schema/validate.js";

/** All that a model is told of an argument that the host fills, since the reason can quote its value. */
export const NOT_FILLED = "Not run: the host could not fill in its own arguments. Other arguments will not help.";

export class ArgumentsError extends Error {
  /** The arguments at fault. */
  readonly names: readonly unknown[];

  constructor(problems: string, issues: readonly { readonly path: readonly unknown[] }[] = []) {
    super(`Invalid arguments: ${problems}`);
    this.names = issues.map(({ path }) => path[0]);
  }
}

/** A valid copy of some arguments. What it throws becomes the call's error result. */
export function checkedArguments(schema: JsonSchema, args: unknown, source: "model" | "caller" = "model"): JsonObject {
  const checked = validate(schema, args, source);
  if (!checked.ok) throw new ArgumentsError(checked.problems, checked.issues);
  return checked.value as JsonObject;
}
