import type { SourceCall } from "../../contract/definition.js";
import type { JsonObject } from "../../contract/json.js";
import { takesInt64AsText, withoutInt64AsText } from "../../schema/int64.js";
import { validate } from "../../schema/validate.js";

type TypedArguments = Pick<SourceCall, "input" | "arguments">;

/** Reads each `int64` that the host gave as text as if a model had sent it: as a number if one holds it, and within its bounds. */
export function withInt64Read(call: TypedArguments): TypedArguments {
  if (!takesInt64AsText(call.input)) return call;
  const input = withoutInt64AsText(call.input);
  const checked = validate(input, call.arguments, "model");
  if (!checked.ok) throw new Error(`Invalid arguments: ${checked.problems}`);
  return { input, arguments: checked.value as JsonObject };
}
