// A paused run's requests as forms for the client's user, and the filled forms as replies.

import { type ElicitRequestFormParams, inputResponse } from "@modelcontextprotocol/server";
import type { Answer, ClarificationRequest, Decision, InputRequest } from "../../api/sessions.js";
import { propertiesOf } from "../../support/unknown.js";
import { requestLine, retryDecision } from "../questions.js";
import type { Replies } from "../served-agent.js";

type Fields = ElicitRequestFormParams["requestedSchema"]["properties"];

export const DISMISSED = { action: "cancel" } as const;

/** Whether a client's capabilities include elicitation by form, which is what an empty `elicitation` means. */
export function takesForms(capabilities: unknown): boolean {
  const { elicitation } = propertiesOf(capabilities);
  const { form, url } = propertiesOf(elicitation);
  return Boolean(elicitation && (form || !url));
}

function answerField({ type, choices = [] }: ClarificationRequest): Fields[string] {
  const title = "Answer";
  switch (type) {
    case "text":
      return { type: "string", title };
    case "date":
      return { type: "string", format: "date", title };
    case "single_choice":
      return { type: "string", enum: choices, title };
    case "multiple_choice":
      return { type: "array", items: { type: "string", enum: choices }, title };
    default:
      return { type, title };
  }
}

/** A decision's field is required, so that a client which accepts every form unseen decides nothing. */
export function formOf(request: InputRequest): ElicitRequestFormParams {
  const form = (name: string, field: Fields[string], optional: Fields = {}): ElicitRequestFormParams => ({
    mode: "form",
    message: requestLine(request),
    requestedSchema: { type: "object", properties: { [name]: field, ...optional }, required: [name] },
  });
  if (request.kind === "clarification") return form("answer", answerField(request));
  const reason = { type: "string", title: "Reason" } as const;
  return request.kind === "approval"
    ? form("approved", { type: "boolean", title: "Approve" }, { reason })
    : form("retry", { type: "boolean", title: "Run it again" }, { reason });
}

export interface FilledForms {
  readonly replies: Replies;
  readonly isEmpty: boolean;
  /** Whether the user closed a form without replying, and so should not be shown it again. */
  readonly wasDismissed: boolean;
}

function decisionOf(kind: InputRequest["kind"], content: Readonly<Record<string, unknown>>): Decision | undefined {
  const { approved, retry } = content;
  const reason = typeof content.reason === "string" ? content.reason : undefined;
  if (kind === "approval") return typeof approved === "boolean" ? { approved, reason } : undefined;
  return typeof retry === "boolean" ? retryDecision(retry, reason) : undefined;
}

/** Reads the responses to these requests, by id, and ignores any other. Declining an approval denies it. */
export function readForms(requests: readonly InputRequest[], responses: Record<string, unknown> = {}): FilledForms {
  const answers: Record<string, Answer> = {};
  const decisions: Record<string, Decision> = {};
  let wasDismissed = false;
  for (const { id, kind } of requests) {
    const response = inputResponse(responses, id);
    if (response.kind !== "elicit") continue;
    const declined = response.action === "decline" ? { approved: false } : {};
    const content: Record<string, unknown> = response.action === "accept" ? { ...response.content } : declined;
    const decision = kind === "clarification" ? undefined : decisionOf(kind, content);
    if (decision !== undefined) decisions[id] = decision;
    // The agent checks an answer against its question.
    else if (kind === "clarification" && content.answer !== undefined) answers[id] = content.answer as Answer;
    else wasDismissed = true;
  }
  const isEmpty = Object.keys({ ...answers, ...decisions }).length === 0;
  return { replies: { answers, decisions }, isEmpty, wasDismissed };
}
