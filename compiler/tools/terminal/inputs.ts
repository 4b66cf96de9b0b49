// Reads a round's input and context from flags, a pipe or a person's typing.

import { once } from "node:events";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { JsonObject, JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import { validate } from "../../../runtime/schema/validate.js";
import { describeError } from "../../../runtime/support/unknown.js";
import { listOf } from "../../diagnostics/wording.js";
import { linkedSchema } from "../../model/references.js";
import { fieldsOf, membersOf } from "../../model/schemas.js";
import { Problem } from "./report.js";
import { interrupted, type Prompter } from "./screen.js";
import type { Parsed } from "./text-values.js";
import { parseValue, typeHint } from "./text-values.js";

/** Throws a `Problem` unless the text is a JSON object. `source` is what its message calls the text. */
export function parseObject(text: string, source: string): JsonObject {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The parser's message may quote the text, and a context may be secret.
    const position = /position \d+/.exec(describeError(error))?.[0];
    const example = `Write it like '{"name": "value"}', with double quotes inside.`;
    throw new Problem("invalid-input", `${source} is not valid JSON${position ? ` at ${position}` : ""}. ${example}`);
  }
  if (isObject(value)) return value;
  throw new Problem("invalid-input", `${source} must be a JSON object, with a key for each field.`);
}

/**
 * A JSON object, or plain text for an agent that needs one string. Undefined when the pipe is empty, or stays silent for
 * `patienceMs`.
 */
export async function readPipedInput(
  stdin: Readable,
  schema: JsonSchema,
  signal: AbortSignal,
  patienceMs?: number,
): Promise<JsonObject | undefined> {
  if (patienceMs !== undefined) {
    const silence = once(stdin, "readable", { signal: AbortSignal.timeout(patienceMs) });
    if (await silence.then(() => false).catch(() => true)) return undefined;
  }
  if (signal.aborted) throw interrupted();
  const bytes = await Promise.race([buffer(stdin), once(signal, "abort").then(() => Promise.reject(interrupted()))]);
  const text = decode(bytes).trim();
  if (text === "") return undefined;
  const [only, other] = fieldsOf(linkedSchema(schema)).filter(({ isRequired }) => isRequired);
  if (only && membersOf(only.schema).some(({ type }) => type === "string") && !other && !text.startsWith("{"))
    return { [only.name]: text };
  return parseObject(text, "The piped input");
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Problem("invalid-input", "The piped input is not UTF-8 text.");
  }
}

/** Asks for the required fields that are missing, where there is someone to ask, and checks the whole. */
export async function completeValue(
  flag: "input" | "context",
  schema: JsonSchema,
  given: JsonObject,
  prompter: Prompter | undefined,
): Promise<JsonObject> {
  const refuseUnlessValid = (against: JsonSchema, value: JsonObject): JsonObject => {
    const checked = validate(against, value, "caller");
    if (checked.ok) return isObject(checked.value) ? checked.value : value;
    throw new Problem("invalid-input", `The ${flag} is invalid: ${checked.problems}.`);
  };
  const value = refuseUnlessValid({ ...schema, required: [] }, given);
  const missing = fieldsOf(linkedSchema(schema, "compiler")).filter(
    ({ name, isRequired }) => isRequired && !Object.hasOwn(value, name),
  );
  if (!prompter && missing.length > 0) {
    const names = missing.map(({ name }) => name);
    const example = `{${names.map((name) => `"${name}": …`).join(", ")}}`;
    throw new Problem("invalid-input", `The ${flag} needs ${listOf(names)}. Pass --${flag} '${example}'.`);
  }
  for (const { name, schema: field } of missing) {
    const notes = [field.description, typeHint(field)].filter(Boolean).join("; ");
    const prompt = `${flag === "context" ? "context." : ""}${name}${notes && ` (${notes})`}`;
    const parse = (line: string): Parsed<JsonValue> =>
      line === "" ? { problem: "This one is required." } : parseValue(field, line);
    value[name] = (await prompter?.ask(prompt, parse)) ?? null;
  }
  return refuseUnlessValid(schema, value);
}
