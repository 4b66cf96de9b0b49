// A turn: one model call and the calls of its reply.

import type { TokenUsage } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { FINISH } from "../contract/names.js";
import { closeCalls, openCall, settleCall } from "./calls.js";
import type { Plan, Reply } from "./inputs.js";
import { type Call, callIdAt, callsOf, configOf, type Thread, type UserPart } from "./state.js";
import { completeRound, failRound, takeNews } from "./threads.js";
import type { Transaction } from "./transaction.js";
import { appendEntry } from "./transcript.js";
import { addTokens, addUsage } from "./usage.js";

const MAX_REPAIRS = 3;
const LAST_TURN = `This is your last turn. Call ${FINISH} now, with your best answer.`;

/** Asks for the next model call, after telling the model whatever arrived since the last one. */
export function beginTurn(tx: Transaction, thread: Thread, opening: readonly UserPart[] = []): void {
  const { settings, totals } = tx.state.session;
  const { maxTurns } = configOf(thread);
  if (thread.turn >= maxTurns) {
    failRound(tx, thread, { code: "max-turns", message: `${thread.agent} did not finish in ${maxTurns} turns.` });
    return;
  }
  if (totals.modelCalls >= settings.limits.modelCalls) {
    const message = `The run reached its limit of ${settings.limits.modelCalls} model calls (limits.modelCalls).`;
    failRound(tx, thread, { code: "limit-exceeded", message });
    return;
  }
  totals.modelCalls++;
  tx.mark("session", "totals");
  const news = takeNews(tx, thread);
  if (++thread.turn === maxTurns) news.push(LAST_TURN);
  const content = [...opening, ...news.map((text) => ({ type: "text" as const, text }))];
  if (content.length > 0) appendEntry(tx, thread, { message: { role: "user", content } });
  thread.step = "model";
  tx.renewThread(thread);
}

export function countUsage(tx: Transaction, thread: Thread, usage: TokenUsage): void {
  const { totals } = tx.state.session;
  addTokens(thread.usage, usage);
  addUsage(totals.usage, thread.agent, usage);
  addUsage(totals.roundUsage, thread.agent, usage);
  tx.mark("session", "totals");
}

export function acceptReply(tx: Transaction, thread: Thread, reply: Reply): void {
  const { content, model, usage, internal, calls, verdict } = reply;
  const message = thread.messageCount;
  countUsage(tx, thread, usage);
  thread.step = "calls";
  if (calls.length > 0) thread.reply = { message, calls: calls.length };
  tx.touch(thread);
  if (content.length > 0) {
    appendEntry(tx, thread, { message: { role: "assistant", content }, model, usage, ...(internal && { internal }) });
  }
  if (verdict) {
    if ("output" in verdict) finish(tx, thread, verdict.output);
    else repair(tx, thread, verdict.problem, [{ type: "text", text: verdict.problem }]);
    return;
  }
  // No model would ever read the results, so nothing may act.
  const isOutOfTurns = thread.turn >= configOf(thread).maxTurns && !calls.some(({ plan }) => plan.kind === "finish");
  const notRun: Plan = { kind: "answer", outcome: { error: "Not run: no turns are left." } };
  for (const [index, call] of calls.entries()) {
    const planned = isOutOfTurns && call.plan.kind !== "repair" ? { ...call, plan: notRun } : call;
    openCall(tx, thread, callIdAt(thread, message, index), planned);
  }
}

function errorOf(call: Call): string | undefined {
  return call.phase === "done" && "error" in call.outcome ? call.outcome.error : undefined;
}

/** Ends a turn once each of its calls, `__finish__` aside, has a result. */
export function endTurnIfReady(tx: Transaction, thread: Thread): void {
  if (thread.step !== "calls" || tx.state.index.open.in(thread.id).size > 0) return;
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
  if (output) finish(tx, thread, output);
  else if (problem) repair(tx, thread, problem, []);
  else beginTurn(tx, thread);
}

/** Gives the model another turn to mend its output. `explanation` is empty where a tool result states the problem. */
function repair(tx: Transaction, thread: Thread, problem: string, explanation: UserPart[]): void {
  if (++thread.repairs <= MAX_REPAIRS) {
    beginTurn(tx, thread, explanation);
    return;
  }
  const message = `${thread.agent} gave no valid output after ${MAX_REPAIRS} repairs. ${problem}`;
  failRound(tx, thread, { code: "invalid-output", message });
}

function finish(tx: Transaction, thread: Thread, output: JsonObject): void {
  thread.output = output;
  if (configOf(thread).hasOnComplete) {
    thread.step = "complete";
    tx.renewThread(thread);
  } else completeRound(tx, thread);
}
