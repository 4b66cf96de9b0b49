// A session's rounds as its host reads them, put together from the records of just those rounds.

import type { RoundCall, RoundTurn, Session, SessionRound } from "../api/sessions.js";
import { FINISH, undoWireName } from "../contract/names.js";
import type { Call } from "../core/call-state.js";
import { isForwarded } from "../core/calls.js";
import { replacedRange } from "../core/replaced.js";
import { callIdAt, childOf, isLive, recordOf, type State, type Thread } from "../core/state.js";
import { entryAt, isOwnCall, shownText, visibleMessages } from "../core/transcript.js";
import { addUsage, copyUsage, mergeUsage, noUsage } from "../core/usage.js";
import { keptResult, outcomeOf } from "../driver/event-log.js";
import type { Load } from "../effects/context.js";
import { loadMessages } from "../effects/history.js";
import { copy } from "../support/json.js";
import { range } from "../support/range.js";

/** An object that may spell out its absent fields, which copying it as JSON drops. */
type Sparse<Shape> = { [Key in keyof Shape]: Shape[Key] | undefined };

function isoTime(ms: number | null | undefined): string | undefined {
  return typeof ms === "number" ? new Date(ms).toISOString() : undefined;
}

/** Reads rounds side by side, so that the replica asks the store once for each level of them. */
export class RoundReader {
  readonly #state: State;
  readonly #load: Load;

  constructor(state: State, load: Load) {
    this.#state = state;
    this.#load = load;
  }

  /** A thread's rounds from one number up to but not including another, and their messages. */
  async page(thread: Thread, from: number, to: number): Promise<Pick<Session, "rounds" | "messages">> {
    const state = this.#state;
    const rounds = copy(await Promise.all(range(from, to).map((number) => this.#round(thread, number))));
    if (from === to) return { rounds, messages: [] };
    const [first, end] = [this.#firstMessage(thread, from), this.#firstMessage(thread, to)];
    return { rounds, messages: visibleMessages(state, thread, first, end) };
  }

  #firstMessage({ id, round, messageCount }: Thread, number: number): number {
    return number > round ? messageCount : recordOf(this.#state.rounds, `${id}/${number}`).firstMessage;
  }

  /** Later reads replace records and change none, so `thread` stays as it was when the reading began. */
  async #round(thread: Thread, number: number): Promise<SessionRound> {
    const state = this.#state;
    const load = this.#load;
    const { id, kind } = thread;
    const key = `${id}/${number}`;
    const isLatest = number === thread.round;
    const isOpen = isLatest && isLive(thread);
    const { roundUsage } = state.session.totals;
    await load([`rounds/${key}`, `inputs/${key}`, `rounds/${id}/${number + 1}`], { optional: true });
    await load([`rounds/${key}`, ...(isLatest ? [] : [`rounds/${id}/${number + 1}`])]);
    const round = recordOf(state.rounds, key);
    const indexes = range(round.firstMessage, this.#firstMessage(thread, number + 1));
    await loadMessages(load, state, thread, indexes);

    const own = noUsage();
    const turns: Sparse<RoundTurn>[] = [];
    const reads = range(0, (isOpen ? thread.flow?.calls : round.calls) ?? 0).map((index) =>
      this.#call(thread, `${id}.r${number}-${index}`),
    );
    for (const index of indexes) {
      const entry = entryAt(state, thread, index);
      const { message, model, usage, sources } = entry;
      if (message.role !== "assistant") continue;
      const callIds = range(0, entry.providerCalls ?? 0).map((place) => `${callIdAt(thread, index, place)}p`);
      reads.push(...callIds.map((callId) => this.#call(thread, callId)));
      const next = state.messages.get(`${id}/${index + 1}`)?.message;
      for (const [place, part] of message.content.filter(isOwnCall).entries()) {
        if (part.toolName === FINISH) continue;
        const callId = callIdAt(thread, index, place);
        // Format 1 kept a finished call only in the transcript.
        const { type, value } = (next?.role === "tool" && next.content[place]?.output) || {};
        const outcome = type === "error-text" ? { error: value } : { result: value };
        const told = { name: undoWireName(part.toolName), arguments: part.input, ...outcome };
        callIds.push(callId);
        reads.push(
          this.#call(thread, callId).then(
            (call) => ({ callId, model, ...(call ?? { ...told, decisions: [], children: [] }) }) as RoundCall,
          ),
        );
      }
      if (usage) addUsage(own, thread.agent, usage, model);
      const [text, reasoning] = [shownText(entry, "text") || undefined, shownText(entry, "reasoning") || undefined];
      turns.push({ model, endedAt: isoTime(entry.at), usage, text, reasoning, sources, callIds });
    }
    const calls = (await Promise.all(reads)).filter((call) => call !== undefined);
    for (const { usage } of calls.flatMap(({ children }) => children)) mergeUsage(own, usage);
    // Format 1 kept no ending for a child's rounds, and a child goes on only from one that has completed.
    const { status, output, error }: Partial<Thread> = (!isOpen && round.ending) || (isLatest ? thread : {});
    return {
      round: number,
      input: state.inputs.get(key),
      filled: round.filled,
      requestId: round.requestId,
      status: status ?? "completed",
      replaced: kind === "root" && replacedRange(state, number) ? true : undefined,
      // An open round's output has yet to pass its hooks.
      output: isOpen ? undefined : output,
      error,
      startedAt: isoTime(round.startedAt),
      endedAt: isOpen ? undefined : isoTime(round.endedAt),
      usage: kind === "root" ? copyUsage(round.usage ?? roundUsage) : own,
      turns: turns as RoundTurn[],
      calls,
    } satisfies Sparse<SessionRound> as SessionRound;
  }

  async #call(thread: Thread, callId: string): Promise<RoundCall | undefined> {
    const state = this.#state;
    const load = this.#load;
    await load([`calls/${callId}`], { optional: true });
    const call = state.calls.get(callId);
    if (!call) return undefined;
    const [children] = await Promise.all([this.#children(thread, call), load(keptResult(call))]);
    return {
      callId,
      name: call.name,
      arguments: call.arguments,
      filled: call.filled,
      hidden: isForwarded(thread, call) ? undefined : true,
      ...outcomeOf(state, call),
      startedAt: isoTime(call.startedAt),
      endedAt: isoTime(call.phase === "done" ? call.endedAt : null),
      decisions: call.decisions.map(({ request: kind, at, ...decision }) => ({
        kind,
        ...decision,
        ...(kind === "approval" && { approved: decision.choice === "approved" }),
        at: new Date(at).toISOString(),
      })),
      children,
    } satisfies Sparse<RoundCall> as RoundCall;
  }

  /** The round that a call opened in an inline child, or the first one of the persistent child that it spawned. */
  async #children(parent: Thread, call: Call): Promise<RoundCall["children"]> {
    const { id, action } = call;
    const inline = action.kind === "child" ? action : undefined;
    // A child that keeps its history exists before the call has opened a round in it.
    if (inline ? inline.child.thread && !inline.round : !call.builtIn) return [];
    const threadId = inline ? childOf({ id, action: inline }) : id;
    await this.#load([`threads/${threadId}`], { optional: true });
    const child = this.#state.threads.get(threadId);
    if (!child?.round) return [];
    const forwardTools = inline ? isForwarded(parent, call) && inline.child.forwardTools : child.forwardTools;
    const round = await this.#round({ ...child, forwardTools }, inline?.round ?? 1);
    return [{ agent: child.agent, ...(!inline && { sessionId: child.sessionId }), ...round }];
  }
}
