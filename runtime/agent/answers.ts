import type { ResumeOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { ClarificationRequest } from "../api/sessions.js";
import type { JsonSchema } from "../contract/json.js";
import type { Verdict } from "../core/inputs.js";
import { type OpenRequest, openRequests } from "../core/pending.js";
import type { State, Thread } from "../core/state.js";
import { checkedResult, toolOf } from "../effects/tools/call.js";
import type { Toolbox } from "../effects/tools/toolbox.js";
import { validate } from "../schema/validate.js";
import { propertiesOf } from "../support/unknown.js";

export type Verdicts = Map<string, Verdict>;

type ToolboxOf = (thread: Thread) => Promise<Toolbox>;

function refuse(id: string, problem: string): never {
  throw new AgentError(
    "invalid-answer",
    `The reply to ${JSON.stringify(id)} was refused, and nothing has changed: ${problem}.`,
  );
}

function answerSchema({ type, choices = [] }: ClarificationRequest): JsonSchema {
  switch (type) {
    case "text":
      return { type: "string" };
    case "date":
      return { type: "string", format: "date" };
    case "single_choice":
      return { enum: choices };
    case "multiple_choice":
      return { type: "array", items: { enum: choices }, uniqueItems: true };
    default:
      return { type };
  }
}

function answerVerdict({ request, thread }: OpenRequest, answer: unknown): Verdict {
  if (request.kind !== "clarification") refuse(request.id, "it is no question, and belongs under decisions");
  // A model can make sense of any words, where a flow's later steps rely on the type.
  const { text } = propertiesOf(answer);
  if (typeof text === "string" && !thread.flow) return { choice: "answered", outcome: { value: { answer: text } } };
  const checked = validate(answerSchema(request), answer, "caller");
  return checked.ok
    ? { choice: "answered", outcome: { value: { answer: checked.value } } }
    : refuse(request.id, checked.problems);
}

function denial(reason?: unknown): Verdict {
  const error = `A person denied this call.${reason ? ` Their reason: ${reason}` : ""}\nIt did not run. Do not try it again unless they ask you to.`;
  return { choice: "denied", outcome: { error } };
}

/** Denies every open approval. */
export function denials(state: State, by: string | undefined): Verdicts {
  const approvals = openRequests(state).filter(({ request }) => request.kind === "approval");
  return new Map(approvals.map(({ request }) => [request.id, { ...denial(), by }]));
}

async function decisionVerdict(open: OpenRequest, decision: unknown, toolboxOf: ToolboxOf): Promise<Verdict> {
  const { id, kind } = open.request;
  if (kind === "clarification") refuse(id, "it is a question, and belongs under answers");
  const given = propertiesOf(decision);
  if (kind === "approval") {
    const approved = typeof decision === "boolean" ? decision : given.approved;
    if (typeof approved !== "boolean") refuse(id, "an approval takes true, false or { approved, reason }");
    return approved ? { choice: "approved" } : denial(given.reason);
  }
  if (decision === "retry") return { choice: "retry" };
  if (typeof given.error === "string" && !("result" in given)) {
    return { choice: "error", outcome: { error: given.error.trim() || "The call failed." } };
  }
  if (!("result" in given) || "error" in given) refuse(id, 'an unknown outcome takes "retry", { result } or { error }');
  const outcome = checkedResult(
    toolOf(await toolboxOf(open.thread), open.call),
    given.result,
    "cannot have this result",
  );
  return "error" in outcome ? refuse(id, outcome.error) : { choice: "result", outcome };
}

/** Finds open requests by id, and refuses an id that is not open. */
export function requestFinder(state: State): (id: string) => OpenRequest {
  const requests = new Map(openRequests(state).map((open) => [open.request.id, open]));
  return (id) => requests.get(id) ?? refuse(id, "no such request is open, and it may have been answered");
}

/** Checks every answer and decision against its request. One that is wrong refuses them all. */
export async function checkReplies(
  state: State,
  { answers, decisions, by }: ResumeOptions,
  toolboxOf: ToolboxOf,
): Promise<Verdicts> {
  const find = requestFinder(state);
  const verdicts: Verdicts = new Map();
  for (const [id, answer] of Object.entries(answers ?? {}))
    verdicts.set(id, { ...answerVerdict(find(id), answer), by });
  for (const [id, decision] of Object.entries(decisions ?? {})) {
    const verdict = await decisionVerdict(find(id), decision, toolboxOf);
    const given = propertiesOf(decision);
    const name = by ?? given.by;
    if (name !== undefined && typeof name !== "string") refuse(id, "by must be text");
    verdicts.set(id, { ...verdict, by: name, reason: given.reason ? String(given.reason) : undefined });
  }
  return verdicts;
}
