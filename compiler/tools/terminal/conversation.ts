// The exchange between a session and the person at the terminal: its input, its pauses and their replies.

import type { Readable } from "node:stream";
import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../../runtime/contract/json.js";
import type { Agent, AgentEvent, InputRequest, Session, SessionStore, Usage } from "../../../runtime/index.js";
import { validate } from "../../../runtime/schema/validate.js";
import { retry } from "../../../runtime/support/async.js";
import { describeError, errorCode } from "../../../runtime/support/unknown.js";
import { oneLine } from "../../diagnostics/terminal-text.js";
import { quote } from "../../diagnostics/wording.js";
import { fieldsOf } from "../../model/schemas.js";
import { storedInput } from "../project/execution/runtime.js";
import { completeValue, readPipedInput } from "./inputs.js";
import type { Progress } from "./progress.js";
import { Problem } from "./report.js";
import {
  askRequest,
  hasReplyFlags,
  openRequests,
  type Replies,
  type ReplyFlags,
  repliesFromFlags,
  resumeOptions,
} from "./requests.js";
import { interrupted, type Prompter, type Screen } from "./screen.js";

/** How long after a crash a session can be taken over, unless the bindings say. */
export const LEASE_MS = 5000;
const BUSY_POLL_MS = 250;
/** How long to wait for piped input when resuming. None is needed then, and the pipe may only have been left open. */
const PIPE_PATIENCE_MS = 300;

export type Ending =
  | { readonly status: "completed"; readonly output: JsonObject; readonly usage: Usage | undefined }
  | { readonly status: "paused"; readonly requests: readonly InputRequest[] };

export interface Conversation {
  readonly agent: Agent<JsonObject, JsonObject, JsonObject>;
  readonly store: SessionStore;
  readonly leaseMs: number;
  readonly sessionId: string;
  readonly screen: Screen;
  readonly progress: Progress;
  /** Absent when there is nobody to ask. */
  readonly prompter: Prompter | undefined;
  /** Absent when standard input is a terminal. */
  readonly pipe: Readable | undefined;
  readonly signal: AbortSignal;
  /** Called once the input is sound, before anything is stored. */
  onStart(): void;
  onEvent(event: AgentEvent): void;
}

/** What the command line gave. */
export interface Given {
  readonly input: JsonObject | undefined;
  readonly context: JsonObject | undefined;
  readonly flags: ReplyFlags;
}

type RoundCall = (options: { sessionId: string; onEvent: (event: AgentEvent) => void }) => Promise<JsonObject>;

/** Takes a session to the end of a round, or to a pause that nobody is there to answer. */
export async function converse(conversation: Conversation, given: Given): Promise<Ending> {
  const { agent, prompter } = conversation;
  const session = await agent.getSession(conversation.sessionId);
  const continues = hasReplyFlags(given.flags) || session?.status === "running" || session?.status === "paused";
  let call = await (continues ? continuation : newRound)(conversation, given, session);
  conversation.onStart();
  for (let hasTypedReply = false; ; hasTypedReply = true) {
    const ending = await attempt(conversation, call).catch(async (error: unknown): Promise<Ending> => {
      if (!hasTypedReply || errorCode(error) !== "invalid-answer") throw error;
      conversation.screen.print(oneLine(describeError(error)));
      return attempt(conversation, resuming(conversation, undefined));
    });
    const [request] = ending.status === "paused" ? ending.requests : [];
    if (!request || !prompter) return ending;
    // One at a time, so that each reply is saved before the next question.
    call = resuming(conversation, undefined, await askRequest(request, prompter));
  }
}

/** The call that resumes the session, with any replies. */
function resuming({ agent }: Conversation, context: JsonObject | undefined, replies?: Replies): RoundCall {
  return (options) => agent.resume({ ...options, context, ...resumeOptions(replies) });
}

async function isLatestInput({ agent, store, sessionId }: Conversation, input: JsonObject): Promise<boolean> {
  const stored = await storedInput(store, agent.definition.name, sessionId);
  // The stored input has its defaults, and `null` may stand for one.
  const checked = validate({ ...agent.definition.input, required: [] }, input, "caller");
  const given = checked.ok ? (checked.value as JsonObject) : input;
  return Object.keys(input).every((field) => isDeepStrictEqual(given[field] ?? null, stored[field] ?? null));
}

/** The call that carries on an unfinished round, with the replies that the flags give. */
async function continuation(
  conversation: Conversation,
  given: Given,
  session: Session | undefined,
): Promise<RoundCall> {
  const { agent, sessionId, pipe, signal } = conversation;
  if (!session) throw new Problem("session-not-found", `There is no session ${quote(sessionId)} in this project.`);
  const { input: schema } = agent.definition;
  const replies = repliesFromFlags(given.flags, session.pending);
  const readsPipe = pipe && !given.input && !hasReplyFlags(given.flags);
  const input = readsPipe ? await readPipedInput(pipe, schema, signal, PIPE_PATIENCE_MS) : given.input;
  // The same command line again continues the round. Another input must not get this round's answer.
  if (input && !(await isLatestInput(conversation, input))) {
    const fix = "Run again without an input to finish it, or use another session.";
    throw new Problem("invalid-input", `The session has an unfinished round with another input. ${fix}`);
  }
  return resuming(conversation, given.context, replies);
}

/** The call that starts a round, once its input and context are complete. */
async function newRound(conversation: Conversation, given: Given, session: Session | undefined): Promise<RoundCall> {
  const { agent, prompter, pipe, signal } = conversation;
  const { input: schema, context: contextSchema } = agent.definition;
  const readsPipe = pipe && !given.input && fieldsOf(schema).length > 0;
  const written = readsPipe ? await readPipedInput(pipe, schema, signal) : given.input;
  // With no input and no terminal, return the last round's outcome: the caller may have lost it in a crash.
  if (session && !written && !prompter) return resuming(conversation, given.context);
  // After an outage, the same command line again must not repeat the calls that were made.
  if (session?.error?.retryable && (await isLatestInput(conversation, written ?? {})))
    return resuming(conversation, given.context);
  const input = await completeValue("input", schema, written ?? {}, prompter);
  const context =
    session && !given.context
      ? undefined
      : await completeValue("context", { ...contextSchema, additionalProperties: true }, given.context ?? {}, prompter);
  return (options) => agent.forward(input, { ...options, context });
}

/** Calls the agent once. While the session is busy it retries, for as long as a dead process's lease can last. */
async function attempt(conversation: Conversation, call: RoundCall): Promise<Ending> {
  const { sessionId, leaseMs, progress, screen, signal } = conversation;
  let usage: Usage | undefined;
  const onEvent = (event: AgentEvent): void => {
    if (event.type === "finish") usage = event.usage;
    conversation.onEvent(event);
  };
  const deadline = performance.now() + leaseMs + 4 * BUSY_POLL_MS;
  const whileBusy = (error: unknown, tries: number): number | undefined => {
    if (errorCode(error) !== "session-busy") return undefined;
    if (performance.now() > deadline) {
      throw new Problem("session-busy", "Another process is running this session. Stop it, or wait until it ends.");
    }
    if (tries === 1) {
      screen.print(`Another process holds this session. If it has died, this takes up to ${leaseMs / 1000} seconds.`);
    }
    return BUSY_POLL_MS;
  };
  progress.start();
  try {
    const output = await retry(
      () => (signal.aborted ? Promise.reject(interrupted()) : call({ sessionId, onEvent })),
      whileBusy,
    );
    return { status: "completed", output, usage };
  } catch (error) {
    const requests = openRequests(error);
    if (requests) return { status: "paused", requests };
    throw error;
  } finally {
    progress.stop();
  }
}
