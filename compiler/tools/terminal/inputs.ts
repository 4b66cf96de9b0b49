// Reads a round's input and context, and answers to questions, from flags, a pipe or a person's typing.
import { once } from "node:events";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { ClarificationRequest } from "../../../runtime/api/sessions.js";
import type { JsonObject, JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import { hasType } from "../../../runtime/schema/keywords.js";
import { describeError } from "../../../runtime/support/unknown.js";
import { listOf } from "../../diagnostics/wording.js";
import { elementOf, fieldsOf, membersOf } from "../../model/ir.js";
import { linkedSchema, selfContained } from "../../model/references.js";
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
      line === "" ? { problem: "This one is required." } : parseValue(field, line, validate);
    value[name] = (await prompter?.ask(prompt, parse)) ?? null;
  }
  return refuseUnlessValid(schema, value);
}

/** What to type. Plain text needs no hint, unless it is one of several choices. */
function typeHint(schema: JsonSchema): string | undefined {
  const hints = [...new Set(membersOf(schema).map(memberHint))];
  return hints.length > 1 || hints[0] !== "text" ? hints.join(", or ") : undefined;
}

function memberHint({ type, format, enum: choices }: JsonSchema): string {
  if (choices) return choices.join(", ");
  if (type === "string") return format ?? "text";
  if (type === "boolean") return "y or n";
  if (type === "array") return "with commas, or JSON";
  return type === "number" || type === "integer" || type === "null" ? type : "JSON";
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

/**
 * What a text may mean, likeliest first. Text stays as it is typed. A list may be JSON or separated by commas, and
 * anything else is JSON. In a union, `5` or `null` is that value if a member takes it, and else text.
 */
function guesses(schema: JsonSchema, text: string): JsonValue[] {
  const rank = ({ type }: JsonSchema): number =>
    type === "string" ? 1 : type === "array" && !text.startsWith("[") ? 2 : 0;
  return membersOf(schema)
    .sort((a, b) => rank(a) - rank(b))
    .map((member) => guess(member, text));
}

function guess(member: JsonSchema, text: string): JsonValue {
  if (member.type === "string") return text;
  if (member.type === "boolean") return parseYesNo(text) ?? text;
  if (member.type !== "array" || text.startsWith("[")) return jsonOrText(text);
  const element = elementOf(member);
  const item = (part: string): JsonValue => {
    const members = membersOf(element).filter(({ type }) => type !== "array");
    return (
      guesses({ anyOf: members }, part).find((value) => members.some((one) => hasType(one, value))) ?? jsonOrText(part)
    );
  };
  return text === "" ? [] : text.split(",").map((part) => item(part.trim()));
}

export function parseValue(schema: JsonSchema, text: string, validate: Validate): Parsed<JsonValue> {
  const [whole, values] = [selfContained(schema), guesses(schema, text)];
  const exact = values.find((value) => validate(whole, value, "caller").ok);
  const outcomes = (exact === undefined ? values : [exact]).map((value) => validate(whole, value, "model"));
  const checked = outcomes.find(({ ok }) => ok) ?? outcomes[0];
  return checked?.ok ? { value: checked.value } : { problem: `${checked?.problems.replace(/^the value/, "It")}.` };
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
