// What a posted message does to its session: it opens a round, replies to a paused one, replaces one, or has been seen before.

import type { ClarificationRequest, Decision, InputRequest } from "../../api/sessions.js";
import type { AgentDefinition } from "../../contract/definition.js";
import type { JsonValue } from "../../contract/json.js";
import { namedFunctions } from "../../contract/model-view.js";
import { dottedName } from "../../contract/names.js";
import { canonical } from "../../schema/structure.js";
import { shorten } from "../../support/text.js";
import { errorCode, propertiesOf } from "../../support/unknown.js";
import { badRequest, HttpError, sessionNotFound } from "../errors.js";
import { retryDecision, typedAnswer } from "../questions.js";
import type { RunOptions } from "../served-agent.js";
import { type Chat, type ChatRound, readRound, readRounds } from "./history.js";
import type { PostedApprovals, PostedMessage } from "./posted.js";
import { inputOf } from "./shape.js";
import { type Approval, type AssistantMessage, textOf, type UiMessage, type UserMessage } from "./ui-messages.js";

/** A message that the session already has: its round, and its index among that round's messages. */
interface FoundMessage extends ChatRound {
  readonly index: number;
  readonly latestRound: number;
}

/** The error codes that may only mean that the same message was posted twice. */
const REPEAT_CODES = ["request-mismatch", "invalid-input", "invalid-answer", "session-busy"];

/** The most characters of a call's arguments or result that a restarted round is told. */
const LONGEST_VALUE = 500;

async function findMessage(chat: Chat, { id }: UserMessage, inAllRounds: boolean): Promise<FoundMessage | undefined> {
  let latestRound: number | undefined;
  for await (const read of readRounds(chat)) {
    latestRound ??= read.round.round;
    const index = read.messages.findIndex((message) => message.id === id && message.role === "user");
    if (index >= 0) return { ...read, index, latestRound };
    if (!inAllRounds) break;
  }
  return undefined;
}

function isUnchanged({ messages, index }: FoundMessage, message: UserMessage): boolean {
  return canonical(messages[index]?.parts) === canonical(message.parts);
}

/** Gives the round that already has a message's reply, and resumes it if an outage ended it. */
async function replayReply({ agent, id }: Chat, { round, latestRound }: FoundMessage): Promise<number> {
  if (round.error?.retryable && round.round === latestRound) await agent.resume(id);
  return round.round;
}

async function openRound({ agent, shape, id }: Chat, message: UserMessage, options: RunOptions = {}): Promise<number> {
  const { input, note } = inputOf(shape, message);
  return (await agent.start(input, { sessionId: id, requestId: message.id, note, ...options })).round;
}

/** The calls that a reply shows as done. */
function callsIn(agent: AgentDefinition, { parts }: AssistantMessage): string[] {
  const brief = (value: JsonValue | undefined): string => shorten(JSON.stringify(value ?? null), LONGEST_VALUE);
  return parts.flatMap(({ type, state, input, output }) => {
    if (state !== "output-available") return [];
    const name = String(type).slice("tool-".length);
    const entry = namedFunctions(agent).find((one) => dottedName(one) === name);
    // An AI SDK tool may show its model less than its result.
    const isShown = entry && !(entry.kind === "source" && "load" in entry.source);
    return `\nYou called ${name}(${brief(input)}), so do not call it again.${isShown ? ` It gave this data: ${brief(output)}` : ""}`;
  });
}

/** The calls, questions and answers that followed the message which opened a round. */
function recapOf(agent: AgentDefinition, rest: readonly UiMessage[]): string {
  const lines = rest.map((message) => {
    if (message.role === "user") return `The answer: ${textOf(message)}`;
    const asked = message.parts.findLast(({ type }) => type === "data-question");
    return `${callsIn(agent, message).join("")}\nYou asked: ${propertiesOf(asked?.data).question ?? ""}`;
  });
  return lines.join("\n").trim();
}

/** A round cannot be wound back to one of its answers. So it starts again, and a model is told the answers up to this one. */
function replaceRound(
  chat: Chat,
  { round, messages, index, latestRound }: FoundMessage,
  message: UserMessage,
): Promise<number> {
  const options = { replaces: round.round, requestId: `${message.id}/${latestRound + 1}` };
  const earlier = messages.slice(0, index);
  const [first, ...rest] = earlier;
  if (first?.role !== "user") return openRound(chat, message, options);
  const { note } = inputOf({ ...chat.shape, media: [] }, message);
  const { definition } = chat.agent;
  const recap = definition.steps ? undefined : recapOf(definition, [...rest, message]);
  return openRound(chat, first, { ...options, recap, note: { ...note, earlier } });
}

/** Answers a question, and denies the approvals beside it. A flow that cannot use the answer asks again. */
async function answerQuestion(
  { agent, shape, id }: Chat,
  message: UserMessage,
  question: ClarificationRequest,
  pending: readonly InputRequest[],
): Promise<number> {
  if (message.parts.some(({ type }) => type === "file")) throw badRequest("An answer to a question takes no files.");
  const text = textOf(message);
  const { note } = inputOf(shape, message);
  const skipped = pending.flatMap((request) => (request.kind === "approval" ? [request.id] : []));
  const answered = agent.resume(id, {
    answers: { [question.id]: typedAnswer(question, text) ?? { text } },
    skipped,
    requestId: message.id,
    note: { ...note, replies: [question.id, ...skipped] },
  });
  const { round } = await answered.catch((error: unknown) => {
    const isUnfit = errorCode(error) === "invalid-answer" && typedAnswer(question, text) === undefined;
    if (!isUnfit) throw error;
    return agent.resume(id, { requestId: message.id, note });
  });
  return round;
}

/** Refuses an answer from a page that ends with an earlier question of the round, as when another tab has answered it. */
async function refuseIfStale(chat: Chat, round: ChatRound["round"], previousId: unknown): Promise<void> {
  const { messages } = await readRound(chat, round);
  if (!messages.slice(0, -1).some(({ id, role }) => role === "assistant" && id === previousId)) return;
  throw new HttpError(400, {
    code: "invalid-answer",
    message: "That question has been answered. Load the chat again.",
  });
}

async function sendMessage(chat: Chat, { message, previousId }: PostedMessage): Promise<number> {
  try {
    return await openRound(chat, message);
  } catch (error) {
    // An answer need not be a valid input.
    if (errorCode(error) !== "input-required" && errorCode(error) !== "invalid-input") throw error;
    const session = await chat.agent.getSession(chat.id, { rounds: { limit: 1 } });
    if (session?.status !== "paused") {
      if (errorCode(error) === "invalid-input") throw error;
      // Another tab has ended the pause meanwhile.
      return openRound(chat, message);
    }
    const question = session.pending.find((request) => request.kind === "clarification");
    if (question && session.rounds[0]) await refuseIfStale(chat, session.rounds[0], previousId);
    return question
      ? answerQuestion(chat, message, question, session.pending)
      : openRound(chat, message, { supersede: true });
  }
}

/** Whether the user was sent a reply to its end. In doubt, one that made calls counts as lost, so that none is repeated. */
function wasDelivered({ delivery }: Chat, { round, seq }: FoundMessage): boolean {
  return delivery.hasReached(round.round, seq) ?? round.calls.every(({ name }) => name === "askClarification");
}

/** Commits what a user's message asks for, and gives the number of the round that has its reply. */
export async function takeMessage(chat: Chat, posted: PostedMessage): Promise<number> {
  const { message, rewrite, seen } = posted;
  const rewritten = rewrite && (await findMessage(chat, message, true));
  if (rewritten) {
    const { round, messages, index, latestRound, isRunning } = rewritten;
    const isLast = round.round === latestRound && index >= messages.length - 2;
    // Starting afresh after an outage would hide from the model what its calls had done by then.
    const isRetry = rewrite === "edit" || isRunning || round.error?.retryable;
    const mayReplay = isLast && isUnchanged(rewritten, message);
    if (mayReplay && (isRetry || !(seen ?? wasDelivered(chat, rewritten)))) return replayReply(chat, rewritten);
    return replaceRound(chat, rewritten, message).catch((error: unknown) => {
      // An unknown outcome is not this user's to pass over, so the page is shown its request again.
      if (mayReplay && errorCode(error) === "input-required") return round.round;
      throw error;
    });
  }
  try {
    return await sendMessage(chat, posted);
  } catch (error) {
    const code = errorCode(error) ?? "";
    const found = REPEAT_CODES.includes(code) && (await findMessage(chat, message, code === "request-mismatch"));
    if (found && isUnchanged(found, message)) return replayReply(chat, found);
    throw error;
  }
}

function decisionOf({ kind }: InputRequest, { approved, reason }: Approval): Decision {
  return kind === "approval" ? { approved, reason } : retryDecision(approved, reason);
}

/** Commits the posted decisions that are still open. Gives the round, and the approvals after which its reply goes on. */
export async function takeApprovals(
  chat: Chat,
  { approvals, latest }: PostedApprovals,
): Promise<{ round: number; after: readonly string[] }> {
  const { agent, id } = chat;
  const session = await agent.getSession(id, { rounds: { limit: 1 } });
  const round = session?.rounds[0];
  if (!round) throw sessionNotFound();
  const posted = new Map(approvals.map((approval) => [approval.id, approval]));
  const decisions = session.pending.flatMap((request) => {
    const approval = request.kind !== "clarification" && posted.get(request.id);
    return approval ? [[request.id, decisionOf(request, approval)] as const] : [];
  });
  try {
    if (decisions.length === 0)
      throw new HttpError(400, { code: "invalid-answer", message: "No such approval is open." });
    const run = await agent.resume(id, { decisions: Object.fromEntries(decisions) });
    return { round: run.round, after: decisions.map(([requestId]) => requestId) };
  } catch (error) {
    const mayBeRepeat = REPEAT_CODES.includes(errorCode(error) ?? "");
    if (mayBeRepeat && (await readRound(chat, round)).decided.some((one) => latest.includes(one))) {
      return { round: round.round, after: latest };
    }
    throw error;
  }
}
