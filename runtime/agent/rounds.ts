import type { CallOptions, ForwardOptions, ResumeOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { Limits } from "../api/options.js";
import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import { isAtRest, openRequests } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { isLive, type RoundOutcome, rootOf, type State } from "../core/state.js";
import type { Transaction } from "../core/transaction.js";
import type { Driver } from "../driver/driver.js";
import { checkHead, childIdMismatch, fromStore, type SessionRef } from "../driver/replica.js";
import type { SessionManager } from "../driver/session-manager.js";
import { checkedContext } from "../effects/bindings.js";
import { activeTrace } from "../features/tracing/spans.js";
import { validate } from "../schema/validate.js";
import { checkFormat, checkWhole } from "../session/records.js";
import { copy } from "../support/json.js";
import { checkReplies, findOpen } from "./answers.js";
import { Caller, inputRequired } from "./caller.js";
import { checkId, checkRunnable, checkScope, LONGEST_CHILD_ID } from "./checks.js";
import { checkDefinitions } from "./compatibility.js";

function busy(): AgentError {
  const advice = "If its process has died, it can be taken over once the lease runs out.";
  return new AgentError("session-busy", `This session is in the middle of a round. ${advice}`);
}

function adopt(tx: Transaction, owners: readonly string[]): void {
  if (owners.length > 0) reduce(tx, { type: "adopt", owners });
}

function asCaller(
  host: SessionManager,
  target: SessionRef,
  options: CallOptions<JsonObject, JsonObject>,
  work: (run: Driver, caller: Caller, deadOwners: string[]) => Promise<RoundOutcome>,
): Promise<JsonObject> {
  checkRunnable(host.tree);
  return host.using(target, async (run) => {
    const caller = new Caller(run, options);
    try {
      if (run.replica.home) await run.replica.refresh();
      return caller.finish(await work(run, caller, await run.deadOwners()), target.agent);
    } finally {
      caller.leave();
    }
  });
}

export function checkedInput(definition: AgentDefinition, given: unknown): JsonObject {
  const checked = validate(definition.input, given, "caller");
  if (checked.ok) return checked.value as JsonObject;
  throw new AgentError("invalid-input", `The input of ${definition.name} is invalid: ${checked.problems}`);
}

export async function forward(
  host: SessionManager,
  limits: Limits,
  given: unknown,
  options: ForwardOptions = {},
): Promise<JsonObject> {
  const { definition } = host.tree.root;
  const { sessionId, requestId, interactive = true } = options;
  if (sessionId !== undefined) checkId("sessionId", sessionId, LONGEST_CHILD_ID);
  if (requestId !== undefined) checkId("requestId", requestId);
  if (requestId !== undefined && sessionId === undefined) {
    throw new AgentError("invalid-options", "requestId needs a sessionId: a run without one is not remembered.");
  }
  const input = checkedInput(definition, given);
  const newContext = options.context === undefined ? undefined : checkedContext(definition, options.context);
  const trace = activeTrace();
  const target = { agent: definition.name, scope: checkScope(options.scope), sessionId };
  return asCaller(host, target, options, async (run, caller, deadOwners) => {
    const before = rootOf(run.replica.state);
    if (before.round === 0 && sessionId !== undefined) await checkNewId(host, target.scope, sessionId);
    // A round that a crash cut short is finished first, so that the session is never wedged and loses nothing.
    const crashed = before.status === "running" && deadOwners.includes(before.owner);
    if (crashed) await carryOn(run, caller, deadOwners, {}, undefined);
    return caller.follow((tx) => {
      if (!crashed) adopt(tx, deadOwners);
      const { state } = tx;
      const repeated = requestId === undefined ? undefined : state.requests[`#${requestId}`];
      if (repeated !== undefined) return repeated;
      if (isLive(rootOf(state))) throw isAtRest(state) ? inputRequired(state) : busy();
      const context = newContext ?? checkedContext(definition, state.session.settings.context);
      reduce(tx, { type: "start", input, settings: { context, interactive, limits }, requestId, trace });
      return rootOf(state).round;
    });
  });
}

/** Only a child's id may be long. Any other that belongs to a child is refused by the first commit. */
async function checkNewId({ store }: SessionManager, scope: string, id: string): Promise<void> {
  try {
    checkId("sessionId", id);
  } catch (error) {
    throw (await fromStore(() => store.parentOf({ scope, id }))) === undefined ? error : childIdMismatch();
  }
}

/** Takes a paused or crashed run on to the end of its round. */
async function carryOn(
  run: Driver,
  caller: Caller,
  deadOwners: readonly string[],
  replies: ResumeOptions,
  context: JsonObject | undefined,
): Promise<RoundOutcome> {
  const { state: stored } = run.replica;
  if (run.isBusy(stored, deadOwners)) throw busy();
  caller.listen();
  // The hooks that the checks ask must already see the new context.
  const settings = { ...stored.session.settings, ...(context && { context }) };
  const state: State = { ...stored, session: { ...stored.session, settings } };
  const hasReplies = Object.keys({ ...replies.answers, ...replies.decisions }).length > 0;
  const verdicts = await run.unlessStopped(async (signal) => {
    if (hasReplies || deadOwners.length > 0 || isLive(rootOf(state))) await checkDefinitions(run.runner, state, signal);
    return checkReplies(state, replies, (thread) => run.runner.toolboxOf(state, thread, signal));
  }, caller.signal);
  return caller.follow((tx) => {
    if (rootOf(tx.state).id !== settings.root) throw new AgentError("session-not-found", "The session was deleted.");
    if (run.isBusy(tx.state, deadOwners)) throw busy();
    const requests = openRequests(tx.state);
    for (const id of verdicts.keys()) findOpen(requests, id);
    adopt(tx, deadOwners);
    reduce(tx, { type: "answer", verdicts, context });
    return rootOf(tx.state).round;
  });
}

function resumeTarget(agent: string, { sessionId, state: saved, scope }: ResumeOptions): SessionRef {
  if ((sessionId === undefined) === (saved === undefined)) {
    throw new AgentError("invalid-options", "resume needs either a sessionId or a state.");
  }
  if (saved === undefined)
    return { agent, scope: checkScope(scope), sessionId: checkId("sessionId", sessionId, LONGEST_CHILD_ID) };
  const { format, ...tables } = Object(copy(saved));
  checkFormat(format);
  const state = checkWhole(tables);
  checkHead({ format, agent: rootOf(state).agent }, agent);
  if (scope !== undefined && scope !== state.session.settings.scope) {
    throw new AgentError("session-mismatch", "This state belongs to another scope.");
  }
  if (!isAtRest(state)) throw new AgentError("session-damaged", "This is not the state of a paused run.");
  return { agent, scope: state.session.settings.scope, sessionId: undefined, state };
}

export async function resume(host: SessionManager, options: ResumeOptions = {}): Promise<JsonObject> {
  const { definition } = host.tree.root;
  const target = resumeTarget(definition.name, options);
  const context = options.context === undefined ? undefined : checkedContext(definition, options.context);
  return asCaller(host, target, options, async (run, caller, deadOwners) => {
    if (rootOf(run.replica.state).round > 0) return carryOn(run, caller, deadOwners, options, context);
    const parent = await fromStore(() => host.store.parentOf({ scope: target.scope, id: target.sessionId ?? "" }));
    throw parent === undefined
      ? new AgentError("session-not-found", "There is no such session in this scope.")
      : childIdMismatch();
  });
}
