import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../../runtime/contract/json.js";
import type { Agent, AgentEvent, InputRequest, Session, SessionStore, Usage } from "../../../runtime/index.js";
import { quote } from "../../diagnostics/wording.js";
import { fieldsOf } from "../../model/ir.js";
import { Problem } from "../project/execution/problem.js";
import { messageOf, storedInput, type Validate } from "../project/execution/runtime.js";
import { completed, readPipedInput } from "./inputs.js";
import type { Progress } from "./progress.js";
import { interrupted, type Prompter } from "./prompter.js";
import { askRequest, hasReplyFlags, type Replies, type ReplyFlags, repliesFromFlags } from "./requests.js";
import type { Screen } from "./screen.js";
import { oneLine } from "./text.js";

/** How long after a crash a session can be taken over. */
export const LEASE_MS = 5000;
const BUSY_POLL_MS = 250;
/** An unfinished round needs no input, so a pipe that is merely left open must not hold it up. */
const PIPE_PATIENCE_MS = 300;

export type Ending =
  | { readonly status: "completed"; readonly output: JsonObject; readonly usage: Usage | undefined }
  | { readonly status: "paused"; readonly requests: readonly InputRequest[] };

export interface Conversation {
  readonly agent: Agent<JsonObject, JsonObject, JsonObject>;
  readonly store: SessionStore;
  readonly sessionId: string;
  readonly validate: Validate;
  readonly screen: Screen;
  readonly progress: Progress;
  /** Absent when there is nobody to ask. */
  readonly prompter: Prompter | undefined;
  /** Absent when standard input is a terminal. */
  readonly pipe: Readable | undefined;
  readonly signal: AbortSignal;
  /** Called once the input is sound, before anything is stored. */
  onStart(): void;
}

export interface Given {
  readonly input: JsonObject | undefined;
  readonly context: JsonObject | undefined;
  readonly flags: ReplyFlags;
}

type RoundCall = (options: { sessionId: string; onEvent: (event: AgentEvent) => void }) => Promise<JsonObject>;

/** Takes a session to the end of a round, or to a pause that nobody is there to answer. */
export async function converse(around: Conversation, given: Given): Promise<Ending> {
  const { agent, prompter, validate } = around;
  const session = await agent.getSession(around.sessionId);
  const continues = hasReplyFlags(given.flags) || session?.status === "running" || session?.status === "paused";
  let step = await (continues ? continuation : newRound)(around, given, session);
  around.onStart();
  for (let isTyped = false; ; isTyped = true) {
    const ending = await attempt(around, step).catch(async (error: unknown): Promise<Ending> => {
      if (!isTyped || Object(error).code !== "invalid-answer") throw error;
      around.screen.print(oneLine(messageOf(error)));
      return attempt(around, resuming(around, undefined));
    });
    const [request] = ending.status === "paused" ? ending.requests : [];
    if (!request || !prompter) return ending;
    // One at a time, so that each reply is saved before the next question.
    step = resuming(around, undefined, await askRequest(request, prompter, validate));
  }
}

function resuming({ agent }: Conversation, context: JsonObject | undefined, replies?: Replies): RoundCall {
  // The runtime checks each reply against its request.
  return (options) => agent.resume({ ...options, context, ...Object(replies) });
}

async function continuation(around: Conversation, given: Given, session: Session | undefined): Promise<RoundCall> {
  const { agent, store, sessionId, validate, pipe, signal } = around;
  if (!session) throw new Problem("session-not-found", `There is no session ${quote(sessionId)} in this project.`);
  const { name, input: schema } = agent.definition;
  const replies = repliesFromFlags(given.flags, session.pending, validate);
  const readsPipe = pipe && !given.input && !hasReplyFlags(given.flags);
  const input = readsPipe ? await readPipedInput(pipe, schema, signal, PIPE_PATIENCE_MS) : given.input;
  if (input) {
    // The same command line again continues the round. Another input must not get this round's answer.
    const stored = await storedInput(store, name, sessionId);
    if (!Object.entries(input).every(([field, value]) => isDeepStrictEqual(value, stored[field] ?? null))) {
      const fix = "Run again without an input to finish it, or use another session.";
      throw new Problem("invalid-input", `The session has an unfinished round with another input. ${fix}`);
    }
  }
  return resuming(around, given.context, replies);
}

async function newRound(around: Conversation, given: Given, session: Session | undefined): Promise<RoundCall> {
  const { agent, validate, prompter, pipe, signal } = around;
  const { input: schema, context: contextSchema } = agent.definition;
  const readsPipe = pipe && !given.input && fieldsOf(schema).length > 0;
  const written = readsPipe ? await readPipedInput(pipe, schema, signal) : given.input;
  // With nothing new to say and nobody to ask, the caller gets the last outcome, which a crash may have kept from it.
  if (session && !written && !prompter) return resuming(around, given.context);
  const input = await completed("input", schema, written ?? {}, prompter, validate);
  const context =
    session && !given.context
      ? undefined
      : await completed(
          "context",
          { ...contextSchema, additionalProperties: true },
          given.context ?? {},
          prompter,
          validate,
        );
  return (options) => agent.forward(input, { ...options, context });
}

/** One call of the agent, which waits out the lease of a process that has died. */
async function attempt({ sessionId, progress, screen, signal }: Conversation, step: RoundCall): Promise<Ending> {
  let usage: Usage | undefined;
  const onEvent = (event: AgentEvent): void => {
    if (event.type === "finish") usage = event.usage;
    progress.show(event);
  };
  const deadline = performance.now() + LEASE_MS + 4 * BUSY_POLL_MS;
  progress.start();
  try {
    for (let tries = 0; ; tries++) {
      if (signal.aborted) throw interrupted();
      try {
        const output = await step({ sessionId, onEvent });
        return { status: "completed", output, usage };
      } catch (error) {
        const { code, requests } = Object(error);
        if (code === "input-required") return { status: "paused", requests };
        if (code !== "session-busy") throw error;
      }
      if (performance.now() > deadline) {
        throw new Problem("session-busy", "Another process is running this session. Stop it, or wait until it ends.");
      }
      if (tries === 0) {
        screen.print(
          `Another process holds this session. If it has died, this takes up to ${LEASE_MS / 1000} seconds.`,
        );
      }
      await sleep(BUSY_POLL_MS);
    }
  } finally {
    progress.stop();
  }
}
