// Joins a session's rounds with the journal's model calls, as the bars of a timeline.

import type { Path, RoundTurn, SessionRound } from "../../../../runtime/api/sessions.js";
import type { Span, TimelineRound } from "../protocol.js";

const timeOf = (iso: string | undefined): number | undefined => (iso === undefined ? undefined : Date.parse(iso));

/** A stored reply knows its model and cost, and not its request. Replies with the same key have the same price. */
const priceKey = (agent: string, inputTokens = 0, outputTokens = 0): string =>
  `${agent} ${inputTokens} ${outputTokens}`;

/** `modelCalls` are those that began in the round. `laterRounds` are persistent children's, which only lend their costs. */
export function timelineRound(
  agent: string,
  round: SessionRound,
  modelCalls: readonly Span[],
  laterRounds: readonly (readonly [agent: string, round: SessionRound])[],
): TimelineRound {
  const spans: Span[] = [];
  const replies = new Map<string, RoundTurn[]>();
  const noteReplies = (owner: string, { turns }: SessionRound): void => {
    for (const turn of turns) {
      const key = priceKey(owner, turn.usage?.inputTokens, turn.usage?.outputTokens);
      const same = replies.get(key) ?? [];
      replies.set(key, same);
      same.push(turn);
    }
  };
  const visit = (owner: string, path: Path, visited: SessionRound): void => {
    noteReplies(owner, visited);
    for (const { callId, name, arguments: args, result, error, children, startedAt, endedAt } of visited.calls) {
      const [child] = children;
      spans.push({
        id: callId,
        kind: child ? "agent" : "function",
        name,
        path,
        // A call that was denied, or that waits for approval, has not started.
        startedAt: timeOf(startedAt ?? endedAt) ?? timeOf(visited.endedAt) ?? Date.now(),
        endedAt: timeOf(endedAt),
        arguments: args,
        result,
        error,
      });
      if (child) visit(child.agent, [...path, child.agent], child);
    }
  };
  visit(agent, [agent], round);
  for (const [owner, later] of laterRounds) noteReplies(owner, later);
  const priced = modelCalls.map((span) => {
    const hasReply = span.endedAt !== undefined && span.error === undefined;
    const reply = hasReply ? replies.get(priceKey(span.name, span.inputTokens, span.outputTokens))?.shift() : undefined;
    return { ...span, model: reply?.model, cost: reply?.usage?.cost };
  });
  // Within one millisecond, whatever ends first came first, and a child's call comes before its own model calls.
  const order = (a: Span, b: Span): number =>
    a.startedAt - b.startedAt ||
    a.path.length - b.path.length ||
    (a.endedAt ?? Number.MAX_SAFE_INTEGER) - (b.endedAt ?? Number.MAX_SAFE_INTEGER);
  const { turns: _turns, calls: _calls, input: _input, output: _output, ...rest } = round;
  return { ...rest, spans: [...priced, ...spans].sort(order) };
}
