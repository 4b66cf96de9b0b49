// Turns what people type, at a prompt or in a flag, into values of a known type.
import type { ClarificationRequest } from "../../../runtime/api/sessions.js";
import type { JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { listOf } from "../../diagnostics/wording.js";
import { elementOf } from "../../model/ir.js";
import type { Validate } from "../project/execution/runtime.js";
import type { Parsed } from "./prompter.js";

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
