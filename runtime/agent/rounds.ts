import type { CallOptions, ResumeOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { Limits } from "../api/options.js";
import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import { outcomesReadFrom } from "../core/notices.js";
import { isAtRest, openRequests } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { replacedRange, withReplaced } from "../core/replaced.js";
import { childrenOf, isLive, keyIn, type Round, rootOf, roundOf, type State } from "../core/state.js";
import type { Transaction } from "../core/transaction.js";
import type { Driver } from "../driver/driver.js";
import type { Replica, SessionRef } from "../driver/replica.js";
import type { SessionManager } from "../driver/session-manager.js";
import { checkHead, childIdMismatch } from "../driver/store-link.js";
import { checkedContext } from "../effects/bindings.js";
import type { Load } from "../effects/context.js";
import { type History, loadHistory } from "../effects/history.js";
import { contextFor, inputFor, withDefaults } from "../effects/round-values.js";
import { canonical } from "../schema/structure.js";
import { fromRunState } from "../session/records.js";
import { fromStore } from "../stores/failures.js";
import { errorCode } from "../support/unknown.js";
import { checkReplies, denials, requestFinder } from "./answers.js";
import type { Admission } from "./caller.js";
import { Caller, type Followed, inputRequired } from "./caller.js";
import { checkId, checkOptions, checkRunnable, checkScope, LONGEST_CHILD_ID } from "./checks.js";
import { checkDefinitions } from "./compatibility.js";
import type { RoundRequest } from "./request.js";
import { checkedNote, givenContext, noHistory, noSuchRound, startRound, withUpdatedInput } from "./request.js";
import { notFound } from "./sessions.js";

function busy(): AgentError {
  const advice = "If its process has died, it can be taken over once the lease runs out.";
  return new AgentError("session-busy", `This session is in the middle of a round. ${advice}`);
}

function requestMismatch(): AgentError {
  return new AgentError(
    "request-mismatch",
    "This requestId was used with another input. Give each request its own id.",
  );
}

function unlessBusy(error: unknown): undefined {
  if (errorCode(error) !== "session-busy") throw error;
}

function adopt(tx: Transaction, owners: readonly string[]): void {
  if (owners.length > 0) reduce(tx, { type: "adopt", owners });
}

function asCaller(
  manager: SessionManager,
  ref: SessionRef,
  options: CallOptions<JsonObject, JsonObject>,
  isDetached: boolean,
  names: readonly string[],
  work: (driver: Driver, caller: Caller, deadOwners: string[]) => Promise<Followed>,
): Promise<JsonObject> {
  checkRunnable(manager.bindings);
  return manager.using(ref, async (driver) => {
    const caller = new Caller(driver, options, isDetached);
    try {
      if (driver.replica.stored) await driver.replica.refresh(names);
      return caller.finish(await work(driver, caller, await driver.deadOwners()), ref.agent);
    } finally {
      caller.leave();
    }
  });
}

/** The round that this request opened before, if it did. */
function repeatedRound(
  state: State,
  definition: AgentDefinition,
  { options, input }: RoundRequest,
): number | undefined {
  const round = options.requestId === undefined ? undefined : state.requests.get(`#${options.requestId}`);
  if (round === undefined) return undefined;
  const stored = state.inputs.get(`${rootOf(state).id}/${round}`);
  if (stored && canonical(withDefaults(definition.input, stored)) === canonical(input)) return round;
  throw requestMismatch();
}

/** Whether the root's open round has this input and context, so that a caller without a `requestId` is trying it again. */
async function isSameRequest(
  replica: Replica,
  definition: AgentDefinition,
  { input, context }: RoundRequest,
): Promise<boolean> {
  const { state } = replica;
  const root = rootOf(state);
  await replica.load([`inputs/${root.id}/${root.inputRound}`]);
  const round = { definition, state, thread: root };
  const current = contextFor(round);
  return canonical([inputFor(round), current]) === canonical([input, context ?? current]);
}

/** The history that the next round will send. A damaged one is better found before that round opens. */
function historyBefore(replica: Replica, definition: AgentDefinition, replaces: number | undefined): Promise<History> {
  const { state } = replica;
  const root = rootOf(state);
  const load: Load = (...args) => replica.load(...args);
  const session = replaces && { ...state.session, replaced: withReplaced(state, replaces, root.round) };
  return loadHistory(load, session ? { ...state, session } : state, root, root.round + 1, definition);
}

/** Whether a request is the one that opened the running round. Without a `requestId`, only a crash is a reason to think so. */
async function isRetry(
  replica: Replica,
  definition: AgentDefinition,
  request: RoundRequest,
  hasCrashed: boolean,
): Promise<boolean> {
  const { state } = replica;
  const { options, replaces } = request;
  const { round } = rootOf(state);
  if (options.requestId !== undefined) return repeatedRound(state, definition, request) === round;
  const wasCutShort = hasCrashed || state.session.totals.deposed.length > 0;
  const replacesSame = !replaces || replacedRange(state, replaces)?.[1] === round - 1;
  return wasCutShort && replacesSame && isSameRequest(replica, definition, request);
}

/** Follows a round that an earlier copy of the request opened, and carries it on if an outage ended it. */
function joinRound(tx: Transaction, round: number): Admission {
  const hasJoined = isLive(rootOf(tx.state));
  if (round === rootOf(tx.state).round) reduce(tx, { type: "retry" });
  return { round, hasJoined };
}

/** Opens the root's next round. A paused one gives way only to `replaces` or `supersede`. */
function openRound(tx: Transaction, definition: AgentDefinition, request: RoundRequest, limits: Limits): Admission {
  const { state } = tx;
  const { replaces } = request;
  const { supersede, keepUnknown } = request.options;
  const { id, round } = rootOf(state);
  const endsPause = replaces || supersede;
  if (replaces && replaces > round) throw noSuchRound(replaces);
  if (isLive(rootOf(state)) && !(endsPause && isAtRest(state))) throw isAtRest(state) ? inputRequired(state) : busy();
  if (keepUnknown && endsPause && openRequests(state).some(({ request }) => request.kind === "outcome-unknown"))
    throw inputRequired(state);
  const context = request.context ?? checkedContext(definition, givenContext(state));
  if (supersede && isAtRest(state)) reduce(tx, { type: "answer", verdicts: denials(state, supersede.by) });
  if (isLive(rootOf(state))) reduce(tx, { type: "abort", thread: id });
  return startRound(tx, request, context, limits);
}

export function forwardInSession(
  manager: SessionManager,
  limits: Limits,
  given: RoundRequest,
  isDetached: boolean,
): Promise<JsonObject> {
  const { root } = manager.bindings;
  const { definition } = root;
  const { ref, options } = given;
  const { sessionId, requestId } = options;
  const records = requestId === undefined ? [] : [`requests/#${requestId}`];
  return asCaller(manager, ref, options, isDetached, records, async (driver, caller, deadOwners) => {
    const { replica } = driver;
    const before = rootOf(replica.state);
    if (before.round === 0 && sessionId !== undefined) await checkNewId(manager, ref.scope, sessionId);
    const history: History =
      before.round > 0 && !isLive(before)
        ? await historyBefore(replica, definition, given.replaces)
        : noHistory(before.messageCount);
    const request = root.options.updateInputs ? await withUpdatedInput(driver, caller, root, given, history) : given;
    const hasCrashed = before.status === "running" && deadOwners.includes(before.owner);
    const retried =
      before.status === "running" && (await isRetry(replica, definition, request, hasCrashed))
        ? before.round
        : undefined;
    if (retried) {
      // If another process has taken the round over, this call waits for it below.
      const carried = await carryOn(driver, caller, deadOwners, {}, undefined).catch(unlessBusy);
      if (carried) return carried;
    } else if (hasCrashed) {
      // Another request's round that a crash cut short is finished first, unheard, so that nothing is wedged or lost.
      await carryOn(driver, new Caller(driver, { signal: options.signal }), deadOwners, {}, undefined, true);
    }
    return caller.follow(
      (tx) => {
        if (!hasCrashed) adopt(tx, deadOwners);
        const repeated = retried ?? repeatedRound(tx.state, definition, request);
        return repeated === undefined ? openRound(tx, definition, request, limits) : joinRound(tx, repeated);
      },
      [...records, ...roundsToReport(replica.state, given.replaces)],
    );
  });
}

/** The records of the children's rounds whose outcomes `replaces` reports again. */
function roundsToReport(state: State, replaces: number | undefined): string[] {
  if (!replaces) return [];
  return childrenOf(state, rootOf(state)).flatMap((child) =>
    outcomesReadFrom(child, replaces).map(({ round }) => `rounds/${child.id}/${round}`),
  );
}

/** Only a child's id may be long. Any other that belongs to a child is refused by the first commit. */
async function checkNewId({ store }: SessionManager, scope: string, id: string): Promise<void> {
  try {
    checkId("sessionId", id);
  } catch (error) {
    throw (await fromStore(() => store.parentOf({ scope, id }))) === undefined ? error : childIdMismatch();
  }
}

/** A view of a state in which the root's open round has a new context, for the hooks that run before it is committed. */
function withContext(state: State, context: JsonObject): State {
  const root = rootOf(state);
  if (!isLive(root)) return state;
  const [open, round] = [keyIn(root, root.round), { ...roundOf(state, root), context }];
  // Not a copy, since the hooks may load more rounds.
  const get = (key: string): Round | undefined => (key === open ? round : state.rounds.get(key));
  return { ...state, rounds: Object.assign(new Map(), { get }) };
}

/** Takes a run that paused, crashed or can be retried on to the end of its round. A bystander cannot abort it. */
async function carryOn(
  driver: Driver,
  caller: Caller,
  deadOwners: readonly string[],
  replies: ResumeOptions,
  context: JsonObject | undefined,
  isBystander = false,
): Promise<Followed> {
  const { state: stored } = driver.replica;
  if (driver.isBusy(stored, deadOwners)) throw busy();
  caller.listen();
  const state = context ? withContext(stored, context) : stored;
  const { root } = stored.session.settings;
  const note = checkedNote(replies);
  const requestId = note === undefined ? undefined : replies.requestId;
  const request = requestId === undefined ? [] : [`requests/#${checkId("requestId", requestId)}`];
  const hasReplies = Object.keys({ ...replies.answers, ...replies.decisions }).length > 0;
  const verdicts = await driver.unlessStopped(async (signal) => {
    if (hasReplies || deadOwners.length > 0 || isLive(rootOf(state)))
      await checkDefinitions(driver.runner, state, signal);
    return checkReplies(state, replies, (thread) => driver.runner.toolboxOf(state, thread, signal));
  }, caller.signal);
  return caller.follow(
    (tx) => {
      if (rootOf(tx.state).id !== root) throw new AgentError("session-not-found", "The session was deleted.");
      if (driver.isBusy(tx.state, deadOwners)) throw busy();
      if (requestId !== undefined && tx.state.requests.get(`#${requestId}`) !== undefined) throw requestMismatch();
      const find = requestFinder(tx.state);
      for (const id of verdicts.keys()) find(id);
      const { status, owner, round } = rootOf(tx.state);
      const hasJoined = isBystander || (status === "running" && !deadOwners.includes(owner));
      adopt(tx, deadOwners);
      if (!isBystander) reduce(tx, { type: "retry" });
      if (note !== undefined && isLive(rootOf(tx.state))) reduce(tx, { type: "note", note, requestId });
      reduce(tx, { type: "answer", verdicts, context });
      return { round, hasJoined };
    },
    [`rounds/${root}/${rootOf(stored).round}`, ...request],
  );
}

function resumeRef(agent: string, options: ResumeOptions): SessionRef {
  const { sessionId, state: saved, scope } = options;
  if ((sessionId === undefined) === (saved === undefined)) {
    throw new AgentError("invalid-options", "resume needs either a sessionId or a state.");
  }
  if (saved === undefined)
    return { agent, scope: checkScope(options), sessionId: checkId("sessionId", sessionId, LONGEST_CHILD_ID) };
  const records = fromRunState(saved);
  const { state } = records;
  checkHead({ format: saved.format, agent: rootOf(state).agent }, agent);
  if (scope !== undefined && scope !== state.session.settings.scope) {
    throw new AgentError("session-mismatch", "This state belongs to another scope.");
  }
  if (!isAtRest(state)) throw new AgentError("session-damaged", "This is not the state of a paused run.");
  return { agent, scope: state.session.settings.scope, sessionId: undefined, saved: records };
}

export async function resume(
  manager: SessionManager,
  options: ResumeOptions = {},
  method: "resume" | "startResume" = "resume",
): Promise<JsonObject> {
  const { definition } = manager.bindings.root;
  checkOptions(method, options);
  const ref = resumeRef(definition.name, options);
  const context = options.context === undefined ? undefined : checkedContext(definition, options.context);
  return asCaller(manager, ref, options, method !== "resume", [], async (driver, caller, deadOwners) => {
    if (rootOf(driver.replica.state).round > 0) return carryOn(driver, caller, deadOwners, options, context);
    throw await notFound(manager, { scope: ref.scope, id: ref.sessionId ?? "" });
  });
}
