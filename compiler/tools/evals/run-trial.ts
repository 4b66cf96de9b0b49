// Runs an agent once on one case, with nobody there to ask.

import type { AgentEvent } from "../../../runtime/api/events.js";
import type { Middleware } from "../../../runtime/api/options.js";
import type { InputRequest, TokenUsage } from "../../../runtime/api/sessions.js";
import type { ToolSource } from "../../../runtime/contract/definition.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import type { AgentBindings } from "../../../runtime/effects/bindings.js";
import { CUT_SHORT } from "../../../runtime/effects/model/reply.js";
import { describeError, errorCode } from "../../../runtime/support/unknown.js";
import { quote } from "../../diagnostics/wording.js";
import { defined } from "../../model/objects.js";
import { withOptions } from "../project/execution/host-options.js";
import { openRequests, type Replies, resumeOptions } from "../terminal/requests.js";
import { RunLog } from "../test-runner/run-log.js";
import { listedSupplies, type Supplies } from "../test-runner/supplies.js";
import type { EvalCase } from "./evals.js";
import { FunctionGuard } from "./function-guard.js";
import type { ModelGate } from "./model-gate.js";
import { type Call, sumUsage, type TrialResult } from "./results.js";
import type { Subject } from "./subject.js";
import { digest } from "./trial-store.js";

type Failure = NonNullable<TrialResult["error"]>;

/** What an agent did in one trial, before any assertion has seen it. */
export interface Run {
  readonly output?: JsonObject | undefined;
  readonly error?: Failure | undefined;
  readonly calls: readonly Call[];
  readonly usage: TokenUsage;
  readonly durationMs: number;
  readonly fallback?: string | undefined;
  /** A digest of the root's first request. Absent for a flow. */
  readonly request?: string | undefined;
}

export interface TrialSetting {
  readonly subject: Subject;
  readonly live: readonly string[];
  readonly gate: ModelGate;
  /** Holds the connections to MCP servers and APIs, which all trials share. */
  readonly shared: AgentBindings;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/** The failures of a provider, a server or the host's set-up. Any other is the agent's own. */
const OUTSIDE_FAULT = /^(model-failed|timeout|not-run|invalid-options|(missing|mcp|api|store)-.*)$/;

/** A reply that was too long, or was filtered, is the model's answer. Trying it again until it fits would flatter the rate. */
const ANSWERS = [CUT_SHORT.length, CUT_SHORT["content-filter"]];

export const isOutsideFault = (failure: Failure | undefined): boolean =>
  OUTSIDE_FAULT.test(failure?.code ?? "") && !ANSWERS.some((words) => words && failure?.message.includes(words));

const failureOf = (error: unknown): Failure => ({ code: errorCode(error) ?? "failed", message: describeError(error) });

/** A decision that is given for every request could otherwise retry an unknown outcome for ever. */
const MOST_PAUSES = 1000;

const NOBODY = "There is nobody to ask.";

/**
 * Runs the agent on a case. If its first request has the digest `keptRequest`, it stops before any model is called and
 * resolves to undefined: the kept run still holds. Only the request shows what hooks add, such as a file or the date.
 */
export async function runTrial(setting: TrialSetting, given: EvalCase, keptRequest?: string): Promise<Run | undefined> {
  const { subject, live, gate, shared, timeoutMs } = setting;
  const supplies = listedSupplies({ ...given, replies: new Map() });
  const log = new RunLog(subject.definition);
  const stop = new AbortController();
  /** A failure that spoils the trial, but that the agent sees only as a failed call and may recover from. */
  let hidden: Failure | undefined;
  const note = (failure: Failure): void => {
    if (!hidden || (isOutsideFault(failure) && !isOutsideFault(hidden))) hidden = failure;
  };
  let request: string | undefined;
  let fallback: string | undefined;
  const probe: Middleware = {
    wrapModelCall({ prompt, tools }, next) {
      if (request !== undefined || subject.definition.steps) return next();
      request = digest(prompt, tools);
      if (request !== keptRequest) return next();
      stop.abort();
      throw new Error("This trial has been run before.");
    },
  };
  const source = (declared: ToolSource): ToolSource => ({
    ...declared,
    open: () => ({
      call: (call) =>
        shared
          .connections(declared)
          .call(call)
          .catch((error: unknown) => {
            if (isOutsideFault(failureOf(error))) note(failureOf(error));
            throw error;
          }),
      close: async () => undefined,
    }),
  });
  const guard = new FunctionGuard({
    supplies,
    live,
    source,
    onRefused: (message) => note({ code: "no-stub", message }),
  });
  const sharedMiddlewares = [probe, ...(subject.options.sharedMiddlewares ?? []), gate.middleware];
  const agent = guard.agent(subject.definition, withOptions(subject.options, { sharedMiddlewares }), subject.host);
  const onEvent = (event: AgentEvent): void => {
    log.add(event);
    if (event.type === "retry") fallback ??= event.model;
    if (event.type === "child-finish" && event.error && isOutsideFault(event.error))
      note({ code: event.error.code, message: `${event.name}: ${event.error.message}` });
  };
  // Hosts derive idempotency keys and records from the id, so no two trials share one.
  const options = { sessionId: `eval-${crypto.randomUUID()}`, signal: stop.signal, onEvent };
  const asked: InputRequest[] = [];
  const drive = async (): Promise<JsonObject> => {
    let round = agent.forward(given.input, { ...options, context: given.context });
    for (let pauses = 0; ; pauses++) {
      try {
        return await round;
      } catch (error) {
        const requests = openRequests(error);
        if (!requests || pauses === MOST_PAUSES) throw error;
        asked.push(...requests);
        round = agent.resume({ ...options, ...resumeOptions(repliesTo(requests, supplies)) });
      }
    }
  };

  const abort = (): void => stop.abort();
  const timer = setTimeout(() => {
    note({ code: "timeout", message: `The trial was stopped after ${timeoutMs} ms. --timeout allows more.` });
    abort();
  }, timeoutMs);
  setting.signal.addEventListener("abort", abort);
  const started = performance.now();
  const ending: Pick<Run, "output" | "error"> = await drive().then(
    (output) => ({ output }),
    (error: unknown) => ({ error: explained(failureOf(error), asked, given) }),
  );
  const durationMs = Math.round(performance.now() - started);
  clearTimeout(timer);
  setting.signal.removeEventListener("abort", abort);
  const session = await agent.getSession(options.sessionId);
  // This also stops the children that are still at work in the background.
  await agent.close({ graceMs: stop.signal.aborted ? 0 : undefined });
  if (keptRequest !== undefined && request === keptRequest) return undefined;
  if (ending.error) setting.signal.throwIfAborted();
  const calls = log.calls.map(({ name, agent: caller, arguments: args = {}, result, error }) =>
    defined({ name, agent: caller, arguments: args, result, error }),
  );
  const error = isOutsideFault(ending.error) ? ending.error : (hidden ?? ending.error);
  return {
    output: ending.output,
    error,
    calls,
    usage: sumUsage(session ? [session.usage] : []),
    durationMs,
    fallback,
    request,
  };
}

/** Says what to change in the eval, where one of its replies or the lack of one ended the run. */
function explained({ code, message }: Failure, asked: readonly InputRequest[], { decisions }: EvalCase): Failure {
  const refused = asked.find(({ id }) => message.includes(`"${id}"`));
  if (refused) {
    const reply =
      refused.kind === "clarification"
        ? `of \`answers\` for ${quote(refused.question)}`
        : `of \`decisions\` for ${quote(refused.function)}`;
    return { code, message: message.replace(`reply to "${refused.id}"`, () => `entry ${reply}`) };
  }
  const denied = asked.findLast((request) => request.kind === "approval" && !decisions.has(request.function));
  return denied?.kind === "approval" && message.includes(NOBODY)
    ? { code, message: `${message} To approve it, add ${quote(`${denied.function}: true`)} to \`decisions\`.` }
    : { code, message };
}

/** The case's own replies. Without one an approval is denied, and any other request ends the trial. */
function repliesTo(requests: readonly InputRequest[], supplies: Supplies): Replies {
  const replies: Replies = { answers: {}, decisions: {} };
  for (const request of requests) {
    const denial = request.kind === "approval" ? { approved: false, reason: NOBODY } : undefined;
    const reply = supplies.reply(request) ?? denial;
    const isQuestion = request.kind === "clarification";
    if (reply === undefined) {
      const message = isQuestion
        ? `The question ${quote(request.question)} needs an entry in \`answers\`.`
        : `The unknown outcome of ${quote(request.function)} needs an entry in \`decisions\`.`;
      throw Object.assign(new Error(message), { code: "unanswered" });
    }
    replies[isQuestion ? "answers" : "decisions"][request.id] = reply;
  }
  return replies;
}
