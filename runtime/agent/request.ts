// A call of `forward` or `start`: checking it, opening its round, and the whole of a run that has no session.

import type { ForwardOptions, StartOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { EventBody } from "../api/events.js";
import type { Limits } from "../api/options.js";
import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import { openRequests } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import type { State, TraceLink } from "../core/state.js";
import { rootOf } from "../core/state.js";
import type { Transaction } from "../core/transaction.js";
import type { Driver } from "../driver/driver.js";
import type { DriverPool } from "../driver/driver-pool.js";
import type { SessionRef } from "../driver/replica.js";
import { type BoundAgent, checkedContext } from "../effects/bindings.js";
import { hostContext, inHook } from "../effects/context.js";
import type { History } from "../effects/history.js";
import { changedNames, patchedInput } from "../effects/tools/plan.js";
import { activeTrace } from "../features/tracing/tracer.js";
import { validate } from "../schema/validate.js";
import { randomId } from "../support/random.js";
import { propertiesOf } from "../support/unknown.js";
import type { Admission } from "./caller.js";
import { Caller } from "./caller.js";
import { checkId, checkRunnable, checkScope, LONGEST_CHILD_ID } from "./checks.js";

/** A run without a session shares no history, so there an undefined scope does no harm. */
export function scopeOfRun(options: ForwardOptions): string {
  return options.sessionId === undefined && options.scope === undefined ? "" : checkScope(options);
}

export function checkedInput(definition: AgentDefinition, given: unknown): JsonObject {
  const checked = validate(definition.input, given, "caller");
  if (checked.ok) return checked.value as JsonObject;
  throw new AgentError("invalid-input", `The input of ${definition.name} is invalid: ${checked.problems}`);
}

/** The request after the root's `updateInputs` hook, which runs before anything is stored. */
export async function withUpdatedInput(
  driver: Driver,
  caller: Caller,
  root: BoundAgent,
  request: RoundRequest,
  history: History,
): Promise<RoundRequest> {
  const { input, context, filled } = request;
  const { state } = driver.replica;
  const thread = rootOf(state);
  const updated = await driver.unlessStopped((signal) => {
    const emit = (event: EventBody): void => caller.tell({ ...event, agent: thread.agent, path: thread.path });
    const key = `${thread.id}-r${thread.round + 1}`;
    const ctx = hostContext(
      { state, thread, history, signal, emit },
      key,
      input,
      context ?? state.session.settings.context,
    );
    return inHook(root, "updateInputs", () => patchedInput(root, input, ctx));
  }, caller.signal);
  return { ...request, input: updated, filled: [...filled, ...(changedNames(input, updated) ?? [])] };
}

function replacedRound({ replaces }: ForwardOptions): number | undefined {
  const { round = replaces } = propertiesOf(replaces);
  if (round === undefined || (Number.isInteger(round) && Number(round) > 0)) return round as number | undefined;
  throw new AgentError("invalid-options", "replaces must be one of the session's rounds, or its number from 1.");
}

export function checkedNote({ note }: Pick<ForwardOptions, "note">): JsonValue | undefined {
  if (note === undefined) return undefined;
  const checked = validate({}, note, "caller");
  if (checked.ok) return checked.value;
  throw new AgentError("invalid-options", `Invalid options: note is no JSON: ${checked.problems}`);
}

/** A call of `forward` or `start`, checked. */
export interface RoundRequest {
  readonly ref: SessionRef;
  readonly options: ForwardOptions;
  readonly input: JsonObject;
  /** The inputs that the host gave, and not its user. */
  readonly filled: readonly string[];
  /** Undefined keeps the session's. */
  readonly context: JsonObject | undefined;
  /** For a session: `context` without its defaults. */
  readonly givenContext: JsonObject | undefined;
  readonly replaces: number | undefined;
  readonly note: JsonValue | undefined;
  readonly trace: TraceLink | undefined;
}

export function checkedRequest(definition: AgentDefinition, given: unknown, options: ForwardOptions): RoundRequest {
  const { sessionId, requestId } = options;
  const note = checkedNote(options);
  if (sessionId !== undefined) checkId("sessionId", sessionId, LONGEST_CHILD_ID);
  if (requestId !== undefined) checkId("requestId", requestId);
  if (requestId !== undefined && sessionId === undefined) {
    throw new AgentError("invalid-options", "requestId needs a sessionId: a run without one is not remembered.");
  }
  const replaces = replacedRound(options);
  const input = checkedInput(definition, given);
  const context = options.context === undefined ? undefined : checkedContext(definition, options.context);
  const ref = { agent: definition.name, scope: scopeOfRun(options), sessionId };
  const bare = context && sessionId !== undefined ? checkedContext(definition, options.context, false) : undefined;
  return {
    ref,
    options,
    input,
    filled: options.filled ?? [],
    context,
    givenContext: bare,
    replaces,
    note,
    trace: activeTrace(),
  };
}

/** The options of `start`, with a `sessionId`. A `requestId` is left to be refused, since its retry would get another. */
export function withSessionId(options: StartOptions = {}): StartOptions {
  return options.sessionId === undefined && options.requestId === undefined
    ? { ...options, sessionId: randomId() }
    : options;
}

export function noSuchRound(round: number): AgentError {
  return new AgentError("invalid-options", `This session has no round ${round}.`);
}

/** The session's context, as far as the host gave it. */
export function givenContext({ session: { settings } }: State): JsonObject {
  return settings.givenContext ?? settings.context;
}

/** Opens the root's next round, which nothing is in the way of. */
export function startRound(tx: Transaction, request: RoundRequest, context: JsonObject, limits: Limits): Admission {
  const { input, replaces, note, trace } = request;
  const { requestId, interactive = true, recap } = request.options;
  const filled = request.filled.length > 0 ? [...new Set(request.filled)] : undefined;
  const given = request.givenContext ?? givenContext(tx.state);
  const hasDefaults = tx.state.session.settings.stored && JSON.stringify(given) !== JSON.stringify(context);
  const settings = { context, givenContext: hasDefaults ? given : undefined, interactive, limits };
  reduce(tx, { type: "start", input, filled, settings, requestId, replaces, trace });
  if (recap) rootOf(tx.state).mailbox.push({ text: recap });
  if (note !== undefined) reduce(tx, { type: "note", note });
  // A pause of this round lists background children's open requests too, so whoever shows the round must know of them.
  for (const open of tx.state.index.live.size > 1 ? openRequests(tx.state) : [])
    tx.note({ marks: "reply", event: { type: "input-required", request: open.request } });
  return { round: rootOf(tx.state).round, hasJoined: false };
}

/** The history of a round that sends nothing from before the message `at`. */
export function noHistory(at: number): History {
  return { earlier: [], from: at, start: at, gapFrom: 0 };
}

export function forwardAlone(pool: DriverPool, limits: Limits, given: RoundRequest): Promise<JsonObject> {
  const { root } = pool.bindings;
  const { definition } = root;
  checkRunnable(pool.bindings);
  return pool.using(pool.create(given.ref), async (driver) => {
    const caller = new Caller(driver, given.options);
    const request = root.options.updateInputs
      ? await withUpdatedInput(driver, caller, root, given, noHistory(0))
      : given;
    try {
      const outcome = await caller.follow((tx) => {
        if (request.replaces) throw noSuchRound(request.replaces);
        return startRound(tx, request, request.context ?? checkedContext(definition, {}), limits);
      });
      return caller.finish(outcome, definition.name);
    } finally {
      caller.leave();
    }
  });
}
