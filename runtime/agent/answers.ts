import type { ResumeOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { ClarificationRequest } from "../api/sessions.js";
import type { JsonSchema } from "../contract/json.js";
import { type OpenRequest, openRequests } from "../core/pending.js";
import type { CallOutcome, State, Thread } from "../core/state.js";
import { checkedResult, toolOf } from "../effects/tools/call.js";
import type { Toolbox } from "../effects/tools/toolbox.js";
import { validate } from "../schema/validate.js";

export type Verdicts = Map<string, CallOutcome | "run">;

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

function answerVerdict({ request }: OpenRequest, answer: unknown): CallOutcome {
  if (request.kind !== "clarification") refuse(request.id, "it is no question, and belongs under decisions");
  const checked = validate(answerSchema(request), answer, "caller");
  return checked.ok ? { value: { answer: checked.value } } : refuse(request.id, checked.problems);
}

async function decisionVerdict(
  open: OpenRequest,
  decision: unknown,
  toolboxOf: ToolboxOf,
): Promise<CallOutcome | "run"> {
  const { id, kind } = open.request;
  if (kind === "clarification") refuse(id, "it is a question, and belongs under answers");
  const given = Object(decision);
  if (kind === "approval") {
    const approved = typeof decision === "boolean" ? decision : given.approved;
    if (typeof approved !== "boolean") refuse(id, "an approval takes true, false or { approved, reason }");
    return approved
      ? "run"
      : { error: `A person denied this call.${given.reason ? ` Their reason: ${given.reason}` : ""}` };
  }
  if (decision === "retry") return "run";
  if (typeof given.error === "string" && !("result" in given))
    return { error: given.error.trim() || "The call failed." };
  if (!("result" in given) || "error" in given) refuse(id, 'an unknown outcome takes "retry", { result } or { error }');
  const outcome = checkedResult(toolOf(await toolboxOf(open.thread), open.call), given.result);
  return "error" in outcome ? refuse(id, outcome.error) : outcome;
}

export function findOpen(requests: readonly OpenRequest[], id: string): OpenRequest {
  return (
    requests.find(({ request }) => request.id === id) ??
    refuse(id, "no such request is open, and it may have been answered")
  );
}

/** Checks every answer and decision against its request. One that is wrong refuses them all. */
export async function checkReplies(
  state: State,
  { answers, decisions }: ResumeOptions,
  toolboxOf: ToolboxOf,
): Promise<Verdicts> {
  const requests = openRequests(state);
  const verdicts: Verdicts = new Map();
  for (const [id, answer] of Object.entries(answers ?? {}))
    verdicts.set(id, answerVerdict(findOpen(requests, id), answer));
  for (const [id, decision] of Object.entries(decisions ?? {})) {
    verdicts.set(id, await decisionVerdict(findOpen(requests, id), decision, toolboxOf));
  }
  return verdicts;
}
