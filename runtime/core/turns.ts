import type { FilePart, TextPart } from "../api/models.js";
import type { TokenUsage } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { FINISH } from "../contract/names.js";
import { admitCall, appendMessage, closeCalls, isForwarded, settleCall } from "./calls.js";
import type { Reply } from "./inputs.js";
import { type Call, callIdAt, setupOf, type Thread } from "./state.js";
import { completeRound, failRound } from "./threads.js";
import type { Transaction } from "./transaction.js";
import { addTokens, addUsage } from "./usage.js";

const MAX_REPAIRS = 3;
const LAST_TURN = `This is your last turn. Call ${FINISH} now, with your best answer.`;

/** Asks for the next model call, after telling the model whatever arrived since the last one. */
export function beginTurn(tx: Transaction, thread: Thread, opening: readonly (TextPart | FilePart)[] = []): void {
  const { settings, totals } = tx.state.session;
  const { maxTurns } = setupOf(tx.state, thread);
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
  const news = [...thread.notices.splice(0).map((notice) => notice.text), ...thread.mailbox.splice(0)];
  if (++thread.turn === maxTurns) news.push(LAST_TURN);
  const content = [...opening, ...news.map((text) => ({ type: "text" as const, text }))];
  if (content.length > 0) appendMessage(tx, thread, { role: "user", content });
  thread.step = "model";
  tx.renew(thread, thread);
}

export function countUsage(tx: Transaction, thread: Thread, usage: TokenUsage): void {
  const { totals } = tx.state.session;
  addTokens(thread.usage, usage);
  addUsage(totals.usage, thread.agent, usage);
  addUsage(totals.roundUsage, thread.agent, usage);
  tx.mark("session", "totals");
}

export function acceptReply(tx: Transaction, thread: Thread, reply: Reply): void {
  countUsage(tx, thread, reply.usage);
  thread.step = "calls";
  thread.calls = reply.calls.map(
    (planned, index): Call => ({ id: callIdAt(thread, index), phase: "finish", serial: 0, owner: "", ...planned }),
  );
  tx.touch(thread);
  if (reply.content.length > 0)
    appendMessage(tx, thread, { role: "assistant", content: reply.content }, reply.internal);
  if (reply.verdict) {
    if ("output" in reply.verdict) finish(tx, thread, reply.verdict.output);
    else repair(tx, thread, reply.verdict.problem, true);
    return;
  }
  // No model would ever read the results, so nothing may act.
  const tooLate =
    thread.turn >= setupOf(tx.state, thread).maxTurns && !thread.calls.some((call) => call.action.kind === "finish");
  for (const call of thread.calls) {
    if (isForwarded(thread, call)) {
      tx.emit(thread, { type: "tool-call", name: call.name, callId: call.id, arguments: call.arguments });
    }
    if (tooLate && call.action.kind !== "repair")
      settleCall(tx, thread, call, { error: "Not run: no turns are left." });
    else admitCall(tx, thread, call);
  }
}

/** Ends a turn once each of its calls, `__finish__` aside, has a result. */
export function advance(tx: Transaction, thread: Thread): void {
  const { calls } = thread;
  if (thread.step !== "calls" || calls.some((call) => call.phase !== "done" && call.phase !== "finish")) return;
  const unheard = calls.some(
    (call) => call.toolName !== FINISH && (call.result?.type === "error-text" || call.action.kind === "ask"),
  );
  let output: JsonObject | undefined;
  let problem: string | undefined;
  for (const call of calls) {
    const { action } = call;
    if (action.kind === "repair") problem = action.problem;
    if (action.kind !== "finish") continue;
    if (unheard || output) {
      const error = output
        ? "You have already finished."
        : "Not accepted yet: read the other results, then finish again.";
      settleCall(tx, thread, call, { error });
    } else {
      output = action.output;
      settleCall(tx, thread, call, { value: "Accepted." });
    }
  }
  closeCalls(tx, thread);
  if (output) finish(tx, thread, output);
  else if (problem) repair(tx, thread, problem, false);
  else beginTurn(tx, thread);
}

function repair(tx: Transaction, thread: Thread, problem: string, untold: boolean): void {
  if (++thread.repairs <= MAX_REPAIRS) {
    beginTurn(tx, thread, untold ? [{ type: "text", text: problem }] : []);
    return;
  }
  const message = `${thread.agent} gave no valid output after ${MAX_REPAIRS} repairs. ${problem}`;
  failRound(tx, thread, { code: "invalid-output", message });
}

function finish(tx: Transaction, thread: Thread, output: JsonObject): void {
  thread.output = output;
  if (setupOf(tx.state, thread).hasOnComplete) {
    thread.step = "complete";
    tx.renew(thread, thread);
  } else completeRound(tx, thread);
}
