// Reading a thread's history, of which a process holds only what a round sends to its model.

import { configOf, recordOf, type State, type Thread } from "../core/state.js";
import { entryAt, refersToMedia } from "../core/transcript.js";
import type { Load } from "./context.js";

/** Loads a thread's messages from one index on, with the inputs that hold their media. */
export async function loadMessages(load: Load, state: State, thread: Thread, from: number): Promise<void> {
  const indexes = Array.from({ length: thread.messageCount - from }, (_, offset) => from + offset);
  await load(indexes.map((index) => `messages/${thread.id}/${index}`));
  const withMedia = indexes.map((index) => entryAt(state, thread, index)).filter(refersToMedia);
  if (withMedia.length > 0) await load(withMedia.map(({ round }) => `inputs/${thread.id}/${round}`));
}

/**
 * Loads the setup and the messages that one of a thread's rounds starts from: its open round, or the next one. Resolves
 * to the index of the first message.
 */
export async function loadHistory(
  load: Load,
  state: State,
  thread: Thread,
  round: number,
  historyRounds = round,
): Promise<number> {
  const { id, config } = thread;
  const isPrepared = round === thread.round && thread.step !== "prepare";
  const oldest = isPrepared ? 0 : round - historyRounds;
  const key = oldest > 1 && oldest <= thread.round ? `${id}/${oldest}` : undefined;
  await load([...(config ? [`setups/${id}/${config.setup}`] : []), ...(key ? [`rounds/${key}`] : [])]);
  let from = oldest > thread.round ? thread.messageCount : 0;
  if (isPrepared) from = configOf(thread).historyFrom;
  else if (key) from = recordOf(state.rounds, key).firstMessage;
  await loadMessages(load, state, thread, from);
  return from;
}
