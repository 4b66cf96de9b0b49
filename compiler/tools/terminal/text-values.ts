// Reads text as a value of a type: what a person types at a prompt or in a flag, or what a cell of a data set holds.

import type { ClarificationRequest } from "../../../runtime/api/sessions.js";
import type { JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { hasType } from "../../../runtime/schema/keywords.js";
import { validate } from "../../../runtime/schema/validate.js";
import { listOf } from "../../diagnostics/wording.js";
import { selfContained } from "../../model/references.js";
import { elementOf, membersOf } from "../../model/schemas.js";

/** A text's value, or a sentence on what is wrong with it. */
export type Parsed<Value> = { readonly value: Value } | { readonly problem: string };

/** What to type. Plain text needs no hint, unless it is one of several choices. */
export function typeHint(schema: JsonSchema): string | undefined {
  const hints = [...new Set(membersOf(schema).map(memberHint))];
  return hints.length > 1 || hints[0] !== "text" ? hints.join(", or ") : undefined;
}

function memberHint({ type, format, enum: choices, properties }: JsonSchema): string {
  if (properties?.mimeType) return "JSON with mimeType, and url or data in base64";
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
  if (element.enum?.includes(text)) return [text];
  const item = (part: string): JsonValue => {
    const members = membersOf(element).filter(({ type }) => type !== "array");
    return (
      guesses({ anyOf: members }, part).find((value) => members.some((one) => hasType(one, value))) ?? jsonOrText(part)
    );
  };
  return text === "" ? [] : text.split(",").map((part) => item(part.trim()));
}

/** A value that fits the schema as it is written, or else one that fits once it is coerced as a model's would be. */
export function parseValue(schema: JsonSchema, text: string): Parsed<JsonValue> {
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

export function parseAnswer(request: ClarificationRequest, text: string): Parsed<JsonValue> {
  const { type, choices = [] } = request;
  const problem = `Choose from ${listOf(choices)}.`;
  switch (type) {
    case "text":
      return text === "" ? { problem: "Type an answer." } : { value: text };
    case "date":
      return parseValue({ type: "string", format: "date" }, text);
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
      return parseValue({ type }, text);
  }
}
