import type { Message } from "../api/models.js";
import { FINISH } from "../contract/names.js";
import { copy, omit } from "../support/json.js";
import { type Entry, entryAt, type State, type Thread } from "./state.js";

const transcripts = new WeakMap<Thread, Entry[]>();

/** A thread's entries, in a list that only grows and that outlasts the thread's removal from the state. */
export function entriesOf(state: State, thread: Thread): readonly Entry[] {
  const entries = transcripts.get(thread) ?? [];
  transcripts.set(thread, entries);
  while (entries.length < thread.messageCount) entries.push(entryAt(state, thread, entries.length));
  return entries;
}

/** A copy of some messages for the host, without the `!` fields that only the model may see. */
export function visibleMessages(entries: readonly Entry[]): Message[] {
  return copy(entries).map(({ message, internal }) => {
    for (const part of message.content) {
      if (part.type === "tool-call" && part.toolName === FINISH) part.input = omit(part.input, internal);
    }
    return message;
  });
}
