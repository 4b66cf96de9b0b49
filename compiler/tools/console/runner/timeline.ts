// Joins a session's rounds with the journal's model calls, as the bars of a timeline.

import type { Path, RoundCall, RoundTurn, SessionRound } from "../../../../runtime/api/sessions.js";
import { append } from "../../../model/groups.js";
import type { Span, TimelineRound } from "../protocol.js";

const timeOf = (iso: string | undefined): number | undefined => (iso === undefined ? undefined : Date.parse(iso));

/** A stored reply knows its model and cost, and not its request. Replies with the same key have the same price. */
const priceKey = (agent: string, inputTokens = 0, outputTokens = 0): string =>
  `${agent} ${inputTokens} ${outputTokens}`;

const childKey = (agent: string, depth: number): string => `${agent} ${depth}`;

const NEVER = Number.MAX_SAFE_INTEGER;

/** A span, and those of the child that it started. */
interface Branch {
  readonly span: Span;
  readonly below: Branch[];
}

function callSpan(call: RoundCall, path: Path, round: SessionRound): Span {
  const { callId, name, arguments: args, result, error, children, decisions, startedAt, endedAt } = call;
  const isQuestion = name === "askClarification";
  const isPaused = endedAt === undefined && round.status === "paused";
  // The time that a person took to approve is not the function's.
  const decidedAt = decisions.find(({ kind }) => kind === "approval")?.at;
  return {
    id: callId,
    kind: children.length > 0 ? "agent" : isQuestion ? "question" : "function",
    name: isQuestion && typeof args.question === "string" ? args.question : name,
    path,
    startedAt: timeOf(decidedAt ?? startedAt ?? endedAt ?? round.endedAt) ?? Date.now(),
    endedAt: timeOf(endedAt),
    isWait: isQuestion || isPaused || decisions.some(({ kind }) => kind === "outcome-unknown"),
    arguments: args,
    result,
    error,
  };
}

function inOrder(branches: readonly Branch[]): Span[] {
  // Within one millisecond, whatever ends first came first.
  const order = ({ span: a }: Branch, { span: b }: Branch): number =>
    a.startedAt - b.startedAt || (a.endedAt ?? NEVER) - (b.endedAt ?? NEVER);
  return [...branches].sort(order).flatMap(({ span, below }) => [span, ...inOrder(below)]);
}

/** `modelCalls` are those that began in the round. `laterRounds` are persistent children's, which only lend their costs. */
export function timelineRound(
  agent: string,
  round: SessionRound,
  modelCalls: readonly Span[],
  laterRounds: readonly (readonly [agent: string, round: SessionRound])[],
): TimelineRound {
  const top: Branch[] = [];
  const byCall = new Map<string, Branch>();
  const children = new Map<string, { branch: Branch; endedAt: number }[]>();
  const replies = new Map<string, RoundTurn[]>();
  const noteReplies = (owner: string, { turns }: SessionRound): void => {
    for (const turn of turns) {
      append(replies, priceKey(owner, turn.usage?.inputTokens, turn.usage?.outputTokens), turn);
    }
  };
  const visit = (owner: string, path: Path, visited: SessionRound, siblings: Branch[]): void => {
    noteReplies(owner, visited);
    for (const call of visited.calls) {
      const branch: Branch = { span: callSpan(call, path, visited), below: [] };
      siblings.push(branch);
      const [child] = call.children;
      if (!child) continue;
      append(children, childKey(child.agent, path.length + 1), { branch, endedAt: timeOf(child.endedAt) ?? NEVER });
      byCall.set(call.callId, branch);
      visit(child.agent, [...path, child.agent], child, branch.below);
    }
  };
  visit(agent, [agent], round, top);
  for (const [owner, later] of laterRounds) noteReplies(owner, later);
  // A child that keeps its history has an id of its own, so its call is the latest of its agent that was at work then.
  const callerOf = ({ thread = "", name, path, startedAt }: Span): Branch | undefined =>
    byCall.get(thread) ??
    children
      .get(childKey(name, path.length))
      ?.findLast(({ branch, endedAt }) => branch.span.startedAt <= startedAt && startedAt <= endedAt)?.branch;
  for (const span of modelCalls) {
    const hasReply = span.endedAt !== undefined && span.error === undefined;
    const reply = hasReply ? replies.get(priceKey(span.name, span.inputTokens, span.outputTokens))?.shift() : undefined;
    const priced = { ...span, model: reply?.model, cost: reply?.usage?.cost };
    (callerOf(span)?.below ?? top).push({ span: priced, below: [] });
  }
  const { turns: _turns, calls: _calls, input: _input, output: _output, ...rest } = round;
  return { ...rest, spans: inOrder(top) };
}
