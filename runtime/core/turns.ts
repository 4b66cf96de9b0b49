// A turn: one model call and the calls of its reply.

import type { Failure, TokenUsage } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { MAX_CALLS } from "../contract/limits.js";
import { FINISH } from "../contract/names.js";
import { asText, clip, textOfParts } from "../support/text.js";
import type { Call } from "./call-state.js";
import { closeCalls, openCall, proposeCall, settleCall } from "./calls.js";
import type { PlannedCall, Reply } from "./inputs.js";
import { takeNews } from "./notices.js";
import {
  callIdAt,
  callIdsOf,
  callsOf,
  configOf,
  type Entry,
  roundOf,
  type State,
  type Thread,
  type UserPart,
} from "./state.js";
import { completeRound, failRound } from "./threads.js";
import type { Transaction } from "./transaction.js";
import { appendEntry, isOwnCall, mayReveal, shownText } from "./transcript.js";
import { addShare, addTokens, addUsage } from "./usage.js";

const MAX_REPAIRS = 3;
/** Starts a last reply that gives a reason in place of an output. */
const GIVING_UP = "CANNOT FINISH:";
/** Those words as a model repeats them: at the start, or anywhere but in a quotation in mid-sentence. */
const GIVES_UP = /^\W*[Cc]annot [Ff]inish\b|(?<!\w:? \\?["'`“])(CANNOT FINISH|Cannot [Ff]inish\W{0,2}:)/;
const LAST_TURN =
  `This is your last turn, so call no other tool. If you know the answer, call ${FINISH} with it now. ` +
  `Invent nothing: if you do not, reply "${GIVING_UP}" and then the reason.`;

/** The limit on tokens or cost that the tree has reached in this round, in words, if it has reached one. */
export function spentBudget(
  { session: { totals, settings } }: State,
  used: Pick<TokenUsage, "totalTokens" | "cost"> = totals.roundUsage,
): string | undefined {
  const { tokens = Number.POSITIVE_INFINITY, cost = Number.POSITIVE_INFINITY } = settings.limits;
  if (used.totalTokens >= tokens) return `${tokens} tokens (limits.tokens)`;
  return (used.cost ?? 0) >= cost ? `${cost} in cost (limits.cost)` : undefined;
}

/** The same for any limit that allows no further model call. */
function reachedLimit(state: State): string | undefined {
  const { modelCalls } = state.session.settings.limits;
  return state.session.totals.modelCalls >= modelCalls
    ? `${modelCalls} model calls (limits.modelCalls)`
    : spentBudget(state);
}

/** Why this thread may not call its model again, if it may not. */
function turnRefusal(state: State, thread: Thread): Failure | undefined {
  const { maxTurns } = configOf(thread);
  if (thread.turn >= maxTurns)
    return { code: "max-turns", message: `${thread.agent} did not finish in ${maxTurns} turns.` };
  return limitFailure(reachedLimit(state));
}

export function limitFailure(limit: string | undefined): Failure | undefined {
  return limit ? { code: "limit-exceeded", message: `The run reached its limit of ${limit}.` } : undefined;
}

function textParts(texts: readonly string[]): UserPart[] {
  return texts.map((text) => ({ type: "text", text }));
}

/** Asks for the next model call, after telling the model whatever arrived since the last one. */
export function beginTurn(tx: Transaction, thread: Thread, opening: readonly UserPart[] = []): void {
  const refusal = turnRefusal(tx.state, thread);
  if (refusal) {
    failRound(tx, thread, refusal);
    return;
  }
  tx.state.session.totals.modelCalls++;
  tx.mark("session", "totals");
  thread.turn++;
  askModel(tx, thread, opening, turnRefusal(tx.state, thread) ? [LAST_TURN] : []);
}

function askModel(tx: Transaction, thread: Thread, opening: readonly UserPart[], closing: readonly string[]): void {
  const content = [...opening, ...textParts([...takeNews(tx, thread), ...closing])];
  if (content.length > 0) appendEntry(tx, thread, { role: "user", content });
  thread.step = "model";
  tx.renewThread(thread);
  if (thread.kind === "root") tx.emit(thread, { type: "turn-start", turn: thread.turn });
}

/** Makes the model call again that failed a round for a passing cause. The calls before it keep their results. */
export function retryTurn(tx: Transaction, thread: Thread): void {
  if (!thread.error?.retryable) return;
  const { ending: _ending, endedAt: _endedAt, usage: _usage, ...round } = roundOf(tx.state, thread);
  tx.put("rounds", `${thread.id}/${thread.round}`, round);
  thread.error = undefined;
  thread.status = "running";
  thread.owner = tx.owner;
  if (thread.flow) askToDecide(tx, thread);
  else askModel(tx, thread, [], []);
}

function askToDecide(tx: Transaction, flow: Thread): void {
  flow.step = "decide";
  tx.renewThread(flow);
}

export function countUsage(tx: Transaction, thread: Thread, usage: TokenUsage, model?: string): void {
  const { totals } = tx.state.session;
  addTokens(thread.usage, usage);
  if (thread.kind !== "root" && model !== undefined) {
    thread.byModel ??= {};
    addShare(thread.byModel, model, usage);
  }
  addUsage(totals.usage, thread.agent, usage, model);
  addUsage(totals.roundUsage, thread.agent, usage, model);
  tx.mark("session", "totals");
}

export function acceptReply(tx: Transaction, thread: Thread, reply: Reply): void {
  const { model, usage, internal, sources, verdict, providerCalls = [] } = reply;
  // The calls past the limit are not even kept, since their results alone could overflow the next request.
  let seen = 0;
  const content = reply.content.filter((part) => !isOwnCall(part) || ++seen <= MAX_CALLS);
  const calls = reply.calls.slice(0, MAX_CALLS);
  countUsage(tx, thread, usage, model);
  thread.step = "calls";
  if (calls.length > 0) thread.reply = { message: thread.messageCount, calls: calls.length };
  tx.touch(thread);
  if (content.length > 0) {
    const entry = appendEntry(tx, thread, { role: "assistant", content });
    entry.model = model;
    entry.usage = usage;
    const isRefused = verdict ? "problem" in verdict : calls.some(({ plan }) => plan.kind === "repair");
    if (reply.fallback) entry.fallback = reply.fallback;
    if (internal) entry.internal = internal;
    if (isRefused || configOf(thread).hasCheckOutput) entry.withheld = true;
    if (sources && !isRefused) entry.sources = sources;
    for (const [index, call] of providerCalls.entries()) {
      entry.providerCalls = index + 1;
      openCall(tx, thread, `${callIdAt(thread, thread.messageCount - 1, index)}p`, call);
    }
    if (thread.kind === "root") announceReply(tx, thread, entry);
  }
  if (verdict) {
    const text = textOfParts(content);
    // A failure quotes it. An accepted output has lost its `!` fields already.
    acceptText(tx, thread, verdict, "problem" in verdict && mayReveal(text, internal) ? "" : text);
  } else if (reply.calls.length > MAX_CALLS) {
    const error = `Not run: your reply made ${reply.calls.length} calls. Make at most ${MAX_CALLS} at a time.`;
    openCalls(
      tx,
      thread,
      calls.map((call) => refused(call, error)),
    );
  } else if (calls.length > 0) openCalls(tx, thread, calls);
  else beginTurn(tx, thread);
}

function announceReply(tx: Transaction, root: Thread, entry: Entry): void {
  for (const marks of tx.state.session.settings.stored ? (["reasoning", "text"] as const) : []) {
    if (shownText(entry, marks)) tx.note({ marks, of: root.messageCount - 1 });
  }
  for (const source of entry.sources ?? []) tx.emit(root, { type: "source", ...source });
}

/** Handles a reply without calls. */
function acceptText(tx: Transaction, thread: Thread, verdict: NonNullable<Reply["verdict"]>, text: string): void {
  const isAnswer = "output" in verdict && !GIVES_UP.test(text);
  if (!isAnswer && text.trim() && failOnLastTurn(tx, thread, text)) return;
  if ("output" in verdict) offerOutput(tx, thread, verdict.output);
  else repair(tx, thread, verdict.problem, textParts([verdict.problem]));
}

/** Fails the round with what the model said in place of an output, if it has no turn left. */
function failOnLastTurn(tx: Transaction, thread: Thread, said: string): boolean {
  const refusal = turnRefusal(tx.state, thread);
  if (refusal)
    failRound(tx, thread, { ...refusal, message: `${refusal.message} It said: ${clip(asText(said.trim()), 1_000)}` });
  return refusal !== undefined;
}

function refused(call: PlannedCall, error: string): PlannedCall {
  return call.plan.kind === "repair" ? call : { ...call, plan: { kind: "answer", outcome: { error } } };
}

/** Opens the calls of a thread's reply, or holds them all for the `plan` effect if one needs the host's hooks. */
export function openCalls(tx: Transaction, thread: Thread, planned: readonly PlannedCall[]): void {
  const refusal = turnRefusal(tx.state, thread);
  // Nothing may act if no model would read the results, unless this reply itself ends the round for someone who can.
  const isRead =
    !refusal ||
    (planned.some(({ plan }) => plan.kind === "finish") && (thread.kind === "root" || !reachedLimit(tx.state)));
  const calls = isRead
    ? planned
    : planned.map((call) => (call.plan.kind === "finish" ? call : refused(call, "Not run: no turns are left.")));
  const isDeferred = calls.some(({ plan }) => plan.kind === "defer");
  thread.step = isDeferred ? "plan" : "calls";
  if (isDeferred) tx.renewThread(thread);
  else tx.touch(thread);
  for (const [index, id] of callIdsOf(thread).entries()) {
    (isDeferred ? proposeCall : openCall)(tx, thread, id, calls[index] as PlannedCall);
  }
}

function errorOf(call: Call): string | undefined {
  return call.phase === "done" && "error" in call.outcome ? call.outcome.error : undefined;
}

/** Ends a turn once each of its calls, `__finish__` aside, has a result. A flow goes on after any one of them. */
export function endTurnIfReady(tx: Transaction, thread: Thread): void {
  if (thread.flow && thread.step === "calls") askToDecide(tx, thread);
  if (thread.step !== "calls" || tx.state.index.countsOf(thread.id).open > 0) return;
  const calls = callsOf(tx.state, thread);
  // An error or a person's answer could change the output, so the model must read it before it may finish.
  const hasSurprise = calls.some(
    (call) => call.toolName !== FINISH && (errorOf(call) !== undefined || call.action.kind === "ask"),
  );
  let output: JsonObject | undefined;
  let problem: string | undefined;
  for (const call of calls) {
    if (call.action.kind === "repair") problem = errorOf(call);
    if (call.phase !== "finish") continue;
    if (output) settleCall(tx, thread, call, { error: "You have already finished." });
    else if (hasSurprise) {
      settleCall(tx, thread, call, { error: "Not accepted yet: read the other results, then finish again." });
    } else {
      output = call.action.output;
      settleCall(tx, thread, call, { value: "Accepted." });
    }
  }
  closeCalls(tx, thread);
  const said = output && turnRefusal(tx.state, thread) && asText(output);
  if (said && GIVES_UP.test(said)) failOnLastTurn(tx, thread, said);
  else if (output) offerOutput(tx, thread, output);
  else if (problem) repair(tx, thread, problem, []);
  else beginTurn(tx, thread);
}

/** Gives the model another turn to mend its output. `explanation` is empty where a tool result states the problem. */
function repair(tx: Transaction, thread: Thread, problem: string, explanation: UserPart[]): void {
  const failure: Failure | undefined =
    ++thread.repairs > MAX_REPAIRS
      ? { code: "invalid-output", message: `${thread.agent} gave no valid output after ${MAX_REPAIRS} repairs.` }
      : turnRefusal(tx.state, thread);
  if (failure)
    failRound(tx, thread, { ...failure, message: `${failure.message} Its last reply was refused: ${problem}` });
  else beginTurn(tx, thread, explanation);
}

/** Passes an output to the hooks that come before the end of its round. */
export function offerOutput(tx: Transaction, thread: Thread, output: JsonObject): void {
  if (!configOf(thread).hasCheckOutput) {
    acceptOutput(tx, thread, output);
    return;
  }
  thread.output = output;
  thread.step = "check";
  tx.renewThread(thread);
}

export function acceptOutput(tx: Transaction, thread: Thread, output: JsonObject): void {
  thread.output = output;
  if (configOf(thread).hasOnComplete) {
    thread.step = "complete";
    tx.renewThread(thread);
  } else completeRound(tx, thread);
}
