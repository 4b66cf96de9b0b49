// A question as text, and a message's text as its answer.

import type { Answer, ClarificationRequest, QuestionType } from "../../api/sessions.js";
import { validate } from "../../schema/validate.js";

const HINTS: { readonly [Type in QuestionType]?: string } = {
  boolean: " (yes or no)",
  date: " (YYYY-MM-DD)",
  multiple_choice: " (any of these, with commas)",
};

export function questionText({ question, type, choices = [] }: ClarificationRequest): string {
  const list = choices.map((choice, index) => `\n${index + 1}. ${choice}`).join("");
  return `${question}${HINTS[type] ?? ""}${list && `\n${list}`}`;
}

function loosely(text: string): string {
  return text.trim().replace(/[.!]$/, "").toLowerCase();
}

/** A choice by its text or, unless the choices could be taken for numbers, by its place in the list. */
function choiceOf(choices: readonly string[], text: string): string | undefined {
  const said = loosely(text);
  const named = choices.includes(text) ? text : choices.find((choice) => loosely(choice) === said);
  const isPlace = /^\d+$/.test(said) && !choices.some((choice) => /\d/.test(choice));
  return named ?? (isPlace ? choices[Number(said) - 1] : undefined);
}

/** The value of the question's type that a text plainly means, if there is one. */
export function typedAnswer({ type, choices = [] }: ClarificationRequest, given: string): Answer | undefined {
  const text = given.trim();
  switch (type) {
    case "text":
      return given;
    case "number":
      return /^[-+]?\d{1,15}(\.\d+)?$/.test(text) ? Number(text) : undefined;
    case "date":
      return validate({ type: "string", format: "date" }, text, "caller").ok ? text : undefined;
    case "boolean":
      if (["y", "yes", "true"].includes(loosely(text))) return true;
      return ["n", "no", "false"].includes(loosely(text)) ? false : undefined;
    case "single_choice":
      return choiceOf(choices, text);
    default: {
      const written = choiceOf(choices, text) === undefined ? text.split(/[,\n]/, choices.length + 1) : [text];
      const picked = written.flatMap((one) => choiceOf(choices, one.trim()) ?? []);
      return picked.length === written.length && written.length <= choices.length ? [...new Set(picked)] : undefined;
    }
  }
}
