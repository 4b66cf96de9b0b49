// Reading a thread's history, of which a process holds only what a round sends to its model.

import type { Message } from "../api/models.js";
import type { AgentDefinition } from "../contract/definition.js";
import { replacedRange } from "../core/replaced.js";
import { configOf, type Ending, type Entry, type Round, recordOf, type State, type Thread } from "../core/state.js";
import type { Summary } from "../core/summary.js";
import { entryAt, isNotice, refersToMedia, visibleMessages } from "../core/transcript.js";
import { range } from "../support/range.js";
import type { EffectContext, Load } from "./context.js";

/**
 * The messages of an earlier round. Of an `unanswered` one, which failed before any reply, only notices are sent. A
 * `pinned` one is a round's opening message, which is sent although a summary stands for those around it.
 */
export interface EarlierRound {
  readonly from: number;
  readonly to: number;
  readonly status: Ending["status"] | "unanswered" | "pinned";
  /** Of a round that was replaced, just the mail is sent that it had from rounds which were not. */
  readonly mail?: readonly string[];
}

/** The part of a thread's transcript that one round sends. */
export interface History {
  /** Oldest first. */
  readonly earlier: readonly EarlierRound[];
  /** The index of the first message of all, and of the round's own first. */
  readonly from: number;
  readonly start: number;
  /** For `RoundConfig`. */
  readonly gapFrom: number;
  /** Stands for the messages before `from`. */
  readonly summary?: Summary | undefined;
}

/** The first of the round's own messages that no summary stands for. */
export function ownFrom({ start, summary }: History): number {
  return Math.max(start, summary?.to ?? 0);
}

async function loadEntries(load: Load, state: State, thread: Thread, indexes: number[]): Promise<Entry[]> {
  await load(indexes.map((index) => `messages/${thread.id}/${index}`));
  return indexes.map((index) => entryAt(state, thread, index));
}

/** Loads some of a thread's messages, with the inputs that hold their media. */
export async function loadMessages(load: Load, state: State, thread: Thread, indexes: number[]): Promise<void> {
  const withMedia = (await loadEntries(load, state, thread, indexes)).filter(refersToMedia);
  if (withMedia.length > 0) await load(withMedia.map(({ round }) => `inputs/${thread.id}/${round}`));
}

/** A summary or, if it was made in a round that has been replaced since, the latest before it that was not. */
async function loadSummary(load: Load, state: State, thread: Thread, id?: number): Promise<Summary | undefined> {
  if (id === undefined) return undefined;
  await load([`compactions/${thread.id}/${id}`]);
  const summary = recordOf(state.compactions, `${thread.id}/${id}`);
  return replacedRange(state, summary.epoch) ? loadSummary(load, state, thread, summary.previous) : summary;
}

/**
 * Loads the setup and the messages that one of a thread's rounds starts from: its open round, or the next one. A round
 * that failed before any reply is left out and not counted, since the caller has heard that it failed and will ask again.
 */
export async function loadHistory(
  load: Load,
  state: State,
  thread: Thread,
  round: number,
  agent: AgentDefinition,
): Promise<History> {
  const historyRounds = agent.steps ? 0 : (agent.historyRounds ?? round);
  const { id, config } = thread;
  if (round === 1 && !config) return { earlier: [], from: 0, start: 0, gapFrom: round };
  const roundAt = async (number: number): Promise<Round> => {
    const key = `${id}/${number}`;
    if (!state.rounds.get(key)) await load([`rounds/${key}`]);
    return recordOf(state.rounds, key);
  };
  const isPrepared = round === thread.round && thread.step !== "prepare";
  const wanted = isPrepared || agent.compaction !== false ? config?.summary : undefined;
  let summary = wanted === undefined ? undefined : await loadSummary(load, state, thread, wanted);
  const likely = range(Math.max(summary?.round ?? 1, round - historyRounds - 1), thread.round + 1);
  await load([...(config ? [`setups/${id}/${config.setup}`] : []), ...likely.map((at) => `rounds/${id}/${at}`)]);
  const floor = summary?.to ?? (isPrepared ? configOf(thread).historyFrom : 0);
  const start = round > thread.round ? thread.messageCount : (await roundAt(round)).firstMessage;
  const earlier: EarlierRound[] = [];
  let room = isPrepared ? round : historyRounds;
  let gapFrom = round;
  for (let number = round - 1, to = start; summary ? number >= summary.round : to > floor; number--) {
    const replaced = thread.kind === "root" && replacedRange(state, number);
    if (replaced) [number] = replaced;
    let { firstMessage: from, ending, config: own, epoch, mail = [] } = await roundAt(number);
    const isSplit = from < floor;
    if (isSplit) from = floor;
    if (replaced || replacedRange(state, epoch)) {
      const kept = mail.filter((sent) => !replacedRange(state, sent.epoch)).map(({ text }) => text);
      if (kept.length > 0) earlier.push({ from, to: from, status: "unanswered", mail: kept });
      to = from;
      continue;
    }
    // Format 1 kept no ending for a child's rounds, and a child goes on only from one that has completed.
    const status = ending?.status ?? "completed";
    const entries = status === "failed" ? await loadEntries(load, state, thread, range(from, to)) : undefined;
    if (isSplit || (entries ? entries.some(({ message }) => message.role === "assistant") : from < to)) {
      if (room-- === 0) break;
      earlier.push({ from, to, status });
    } else if (entries?.some(({ message }) => message.content.some(isNotice))) {
      earlier.push({ from, to, status: "unanswered" });
    } else {
      number = own?.gapFrom ?? number;
      from = (await roundAt(number)).firstMessage;
      if (earlier.length === 0) gapFrom = number;
    }
    to = from;
  }
  // A summary is sent for as long as `historyRounds` reaches a message that it stands for.
  if (summary && (room < 0 || (room === 0 && (await roundAt(summary.round)).firstMessage === floor)))
    summary = undefined;
  earlier.reverse();
  const from = summary?.to ?? earlier[0]?.from ?? start;
  earlier.unshift(...(summary?.pinned ?? []).map((at) => ({ from: at, to: at + 1, status: "pinned" as const })));
  const history = { earlier, from, start, gapFrom, summary };
  const own = { from: ownFrom(history), to: thread.messageCount };
  await loadMessages(
    load,
    state,
    thread,
    [...earlier, own].flatMap(({ from, to }) => range(from, to)),
  );
  return history;
}

/** A copy of a round's history for the host, up to a message. */
export function visibleHistory(
  { state, thread, history }: Pick<EffectContext, "state" | "thread" | "history">,
  end = thread.messageCount,
): Message[] {
  return [
    ...history.earlier.filter(({ status }) => status !== "unanswered"),
    { from: ownFrom(history), to: end },
  ].flatMap(({ from, to }) => visibleMessages(state, thread, from, to));
}
