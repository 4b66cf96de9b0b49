// Reads a round's input and context, and answers to questions, from flags, a pipe or a person's typing.
import { once } from "node:events";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { ClarificationRequest } from "../../../runtime/api/sessions.js";
import type { JsonObject, JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import { describeError } from "../../../runtime/support/unknown.js";
import { listOf } from "../../diagnostics/wording.js";
import { elementOf, fieldsOf } from "../../model/ir.js";
import type { Validate } from "../project/execution/runtime.js";
import { Problem } from "./report.js";
import { interrupted, type Parsed, type Prompter } from "./screen.js";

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
  const [only, other] = fieldsOf(schema).filter(({ isRequired }) => isRequired);
  if (only?.schema.type === "string" && !other && !text.startsWith("{")) return { [only.name]: text };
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
export async function completed(
  flag: "input" | "context",
  schema: JsonSchema,
  given: JsonObject,
  prompter: Prompter | undefined,
  validate: Validate,
): Promise<JsonObject> {
  const refuseUnlessValid = (against: JsonSchema, value: JsonObject): JsonObject => {
    const checked = validate(against, value, "caller");
    if (checked.ok) return isObject(checked.value) ? checked.value : value;
    throw new Problem("invalid-input", `The ${flag} is invalid: ${checked.problems}.`);
  };
  const value = refuseUnlessValid({ ...schema, required: [] }, given);
  const missing = fieldsOf(schema).filter(({ name, isRequired }) => isRequired && !Object.hasOwn(value, name));
  if (!prompter && missing.length > 0) {
    const names = missing.map(({ name }) => name);
    const example = `{${names.map((name) => `"${name}": …`).join(", ")}}`;
    throw new Problem("invalid-input", `The ${flag} needs ${listOf(names)}. Pass --${flag} '${example}'.`);
  }
  for (const { name, schema: field } of missing) {
    const notes = [field.description, typeHint(field)].filter(Boolean).join("; ");
    const prompt = `${flag === "context" ? "context." : ""}${name}${notes && ` (${notes})`}`;
    const parse = (line: string): Parsed<JsonValue> =>
      line === "" ? { problem: "This one is required." } : parseValue(field, line, validate);
    value[name] = (await prompter?.ask(prompt, parse)) ?? null;
  }
  return refuseUnlessValid(schema, value);
}

function typeHint({ type, format, enum: choices }: JsonSchema): string | undefined {
  if (choices) return choices.join(", ");
  if (type === "string") return format;
  if (type === "boolean") return "y or n";
  return type === "array" ? "with commas, or JSON" : type === "number" || type === "integer" ? type : "JSON";
}

export function parseYesNo(text: string): boolean | undefined {
  return /^(y|yes|true)$/i.test(text) ? true : /^(n|no|false)$/i.test(text) ? false : undefined;
}

function jsonOrText(text: string): JsonValue {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Text stays as it is typed. A list may be JSON or separated by commas, and anything else is JSON. */
function guess(schema: JsonSchema, text: string): JsonValue {
  if (schema.type === "string") return text;
  if (schema.type === "boolean") return parseYesNo(text) ?? text;
  if (schema.type !== "array" || text.startsWith("[")) return jsonOrText(text);
  return text === "" ? [] : text.split(",").map((item) => guess(elementOf(schema), item.trim()));
}

export function parseValue(schema: JsonSchema, text: string, validate: Validate): Parsed<JsonValue> {
  const checked = validate(schema, guess(schema, text), "model");
  return checked.ok ? { value: checked.value } : { problem: `${checked.problems.replace(/^the value/, "It")}.` };
}

/** A choice by its text, or else by its number. */
function pick(choices: readonly string[], text: string): string | undefined {
  const named =
    choices.find((choice) => choice === text) ?? choices.find((one) => one.toLowerCase() === text.toLowerCase());
  return named ?? (/^\d+$/.test(text) ? choices[Number(text) - 1] : undefined);
}

export function parseAnswer(request: ClarificationRequest, text: string, validate: Validate): Parsed<JsonValue> {
  const { type, choices = [] } = request;
  const problem = `Choose from ${listOf(choices)}.`;
  switch (type) {
    case "text":
      return text === "" ? { problem: "Type an answer." } : { value: text };
    case "date":
      return parseValue({ type: "string", format: "date" }, text, validate);
    case "single_choice": {
      const value = pick(choices, text);
      return value === undefined ? { problem } : { value };
    }
    case "multiple_choice": {
      const written = choices.includes(text) ? [text] : guess({ type: "array", items: { type: "string" } }, text);
      const picked = [written].flat().map((item) => pick(choices, String(item)));
      const value = picked.filter((choice) => choice !== undefined);
      return value.length < picked.length ? { problem } : { value: [...new Set(value)] };
    }
    default:
      return parseValue({ type }, text, validate);
  }
}
