// Puts a paused run's requests into words, and reads a person's words as replies. Chat, MCP and A2A share it.

import type { Answer, ClarificationRequest, Decision, InputRequest, QuestionType } from "../api/sessions.js";
import { validate } from "../schema/validate.js";

const HINTS: { readonly [Type in QuestionType]?: string } = {
  boolean: " (yes or no)",
  date: " (YYYY-MM-DD)",
  multiple_choice: " (any of these, with commas)",
};

/** A request as one line, for a form that shows the choices itself. */
export function requestLine(request: InputRequest): string {
  if (request.kind === "clarification") return request.question;
  const withheld = request.withheld ? ` (not shown: ${request.withheld.join(", ")})` : "";
  const call = `${request.function} with ${JSON.stringify(request.arguments)}${withheld}`;
  return request.kind === "approval"
    ? `May ${request.path.at(-1)} call ${call}?`
    : `The call of ${call} was cut off, and may have acted. Should it run again?`;
}

/** A question with its choices, and a hint of the answer's type. */
export function questionText({ question, type, choices = [] }: ClarificationRequest): string {
  const list = choices.map((choice, index) => `\n${index + 1}. ${choice}`).join("");
  return `${question}${HINTS[type] ?? ""}${list && `\n${list}`}`;
}

/** A reply without its case, the spaces around it or a final full stop. */
export function normalizeReply(text: string): string {
  return text.trim().replace(/[.!]$/, "").toLowerCase();
}

/** A choice by its text or, unless the choices could be taken for numbers, by its place in the list. */
function choiceOf(choices: readonly string[], text: string): string | undefined {
  const said = normalizeReply(text);
  const named = choices.includes(text) ? text : choices.find((choice) => normalizeReply(choice) === said);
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
      if (["y", "yes", "true"].includes(normalizeReply(text))) return true;
      return ["n", "no", "false"].includes(normalizeReply(text)) ? false : undefined;
    case "single_choice":
      return choiceOf(choices, text);
    default: {
      const written = choiceOf(choices, text) === undefined ? text.split(/[,\n]/, choices.length + 1) : [text];
      const picked = written.flatMap((one) => choiceOf(choices, one.trim()) ?? []);
      return picked.length === written.length && written.length <= choices.length ? [...new Set(picked)] : undefined;
    }
  }
}

/** The decision on an unknown outcome, from a yes or no to running the call again. */
export function retryDecision(runAgain: boolean, reason: string | undefined): Decision {
  const error = "This call was cut off and may have acted. A person chose not to run it again.";
  return runAgain ? "retry" : { error: reason ? `${error} Their reason: ${reason}` : error, reason };
}
