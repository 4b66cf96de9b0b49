// How an open request is shown, and how it is answered: at a prompt, or by flags.

import type { ResumeOptions } from "../../../runtime/api/agent.js";
import type { InputRequiredError } from "../../../runtime/api/errors.js";
import type { ClarificationRequest, DecisionRequest, InputRequest } from "../../../runtime/api/sessions.js";
import type { JsonObject, JsonValue } from "../../../runtime/contract/json.js";
import { errorCode } from "../../../runtime/support/unknown.js";
import { escapeControls, oneLine, type Paint } from "../../diagnostics/terminal-text.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import { Problem } from "./report.js";
import type { Prompter } from "./screen.js";
import { asYaml, indent } from "./text.js";
import type { Parsed } from "./text-values.js";
import { parseAnswer, parseYesNo } from "./text-values.js";

export type Replies = Record<"answers" | "decisions", JsonObject>;

/** Replies as options of `resume`. The runtime checks each one against its request. */
export function resumeOptions(replies: Replies | undefined): Pick<ResumeOptions, "answers" | "decisions"> {
  return (replies ?? {}) as Pick<ResumeOptions, "answers" | "decisions">;
}

/** The requests of an `input-required` error. Undefined for any other. */
export function openRequests(error: unknown): readonly InputRequest[] | undefined {
  return errorCode(error) === "input-required" ? (error as InputRequiredError).requests : undefined;
}

/** Each flag's values, as `ID` or `ID=VALUE`. */
export type ReplyFlags = { readonly [Flag in keyof typeof FLAG_KINDS]?: readonly string[] | undefined };

const FLAG_KINDS = {
  answer: "clarification",
  approve: "approval",
  deny: "approval",
  retry: "outcome-unknown",
  result: "outcome-unknown",
  fail: "outcome-unknown",
} as const;

const FLAGS = ["answer", "approve", "deny", "retry", "result", "fail"] as const;

const ANSWER_PROMPTS: Record<ClarificationRequest["type"], string> = {
  text: "Answer",
  number: "A number",
  date: "A date (YYYY-MM-DD)",
  boolean: "y or n",
  single_choice: "Choose one",
  multiple_choice: "Choose any, with commas",
};

/** A request as people read it. Arguments are never shortened, since an approval covers exactly those. */
function describeRequest(request: InputRequest, paint: Paint): string {
  const who = oneLine(request.path.join(" › "));
  const mark = paint("yellow", "?");
  if (request.kind === "clarification") {
    const choices = (request.choices ?? []).map((choice, index) => `    ${index + 1}. ${oneLine(choice)}`);
    return [`${mark} ${who} asks:`, indent(escapeControls(request.question.trim()), "    "), ...choices].join("\n");
  }
  const name = paint("bold", oneLine(request.function));
  const heading =
    request.kind === "approval"
      ? `${who} wants to call ${name}`
      : `${who} called ${name}, which may or may not have acted (idempotency key ${request.idempotencyKey})`;
  const args = Object.keys(request.arguments).length > 0 ? [indent(asYaml(request.arguments), "    ")] : [];
  return [`${mark} ${heading}`, ...args].join("\n");
}

/** Requests that nobody is being asked, each with the flags that reply to it. */
export function requestLines(requests: readonly InputRequest[], paint: Paint): string[] {
  return requests.flatMap((request) => [describeRequest(request, paint), `  ${flagsFor(request)}`]);
}

function flagsFor({ id, kind }: InputRequest): string {
  if (kind === "clarification") return `--answer ${id}=VALUE`;
  return kind === "approval"
    ? `--approve ${id}  or  --deny ${id}[=REASON]`
    : `--retry ${id}  or  --result ${id}=JSON  or  --fail ${id}[=MESSAGE]`;
}

export async function askRequest(request: InputRequest, prompter: Prompter): Promise<Replies> {
  prompter.say(describeRequest(request, prompter.paint));
  if (request.kind !== "clarification") {
    return { answers: {}, decisions: { [request.id]: await askDecision(request, prompter) } };
  }
  const answer = await prompter.ask(ANSWER_PROMPTS[request.type], (line) => parseAnswer(request, line));
  return { answers: { [request.id]: answer }, decisions: {} };
}

/** Asks for an approval, or what became of a call. There is no default, so that a stray Enter decides nothing. */
async function askDecision({ kind }: DecisionRequest, prompter: Prompter): Promise<JsonValue> {
  if (kind === "approval") {
    return prompter.ask("Approve? y, n, or n and a reason", (line): Parsed<JsonValue> => {
      const reason = /^no?\b[\s,:.]+(\S.*)$/is.exec(line)?.[1];
      const value = reason === undefined ? parseYesNo(line) : { approved: false, reason };
      return value === undefined ? { problem: "Type y or n." } : { value };
    });
  }
  return prompter.ask("retry, result <JSON>, or fail <message>", (line) => {
    const [, word, rest = ""] = /^(retry$|result\b|fail\b)\s*(.*)$/s.exec(line) ?? [];
    return word ? outcomeDecision(word, rest) : { problem: "Start with retry, result or fail." };
  });
}

function outcomeDecision(word: string, text: string): Parsed<JsonValue> {
  if (word !== "result") return { value: word === "retry" ? word : { error: text } };
  try {
    return { value: { result: JSON.parse(text || "{}") } };
  } catch {
    return { problem: "The result must be JSON." };
  }
}

export function hasReplyFlags(flags: ReplyFlags): boolean {
  return FLAGS.some((flag) => flags[flag] !== undefined);
}

export function repliesFromFlags(flags: ReplyFlags, open: readonly InputRequest[]): Replies {
  const replies: Replies = { answers: {}, decisions: {} };
  for (const flag of FLAGS) {
    for (const written of flags[flag] ?? []) {
      const [id = "", ...rest] = written.split("=");
      const text = rest.join("=");
      const refuse = (problem: string): Problem => new Problem("invalid-answer", `--${flag} ${id}: ${problem}`);
      const request = open.find((candidate) => candidate.id === id);
      if (!request) {
        const ids = open.map((candidate) => candidate.id);
        throw refuse(`No request ${quote(id)} is open. ${suggest(id, ids, "It may have been answered.")}`);
      }
      if (request.kind !== FLAG_KINDS[flag]) throw refuse(`This request takes ${flagsFor(request)}`);
      // `--approve ID=no` must never approve.
      if (rest.length > 0 && (flag === "approve" || flag === "retry")) throw refuse("It takes the id alone.");
      const target = flag === "answer" ? replies.answers : replies.decisions;
      if (id in target) throw refuse("This request has two replies.");
      const parsed =
        request.kind === "clarification"
          ? parseAnswer(request, text)
          : request.kind === "approval"
            ? { value: { approved: flag === "approve", reason: text } }
            : outcomeDecision(flag, text);
      if ("problem" in parsed) throw refuse(parsed.problem);
      target[id] = parsed.value;
    }
  }
  return replies;
}
