import type { Message } from "../api/models.js";
import { FINISH } from "../contract/names.js";
import { copy, omit } from "../objects.js";
import { entryAt, type State, type Thread } from "./state.js";

/** A copy of a thread's messages for the host, without the `!` fields that only the model may see. */
export function visibleMessages(state: State, thread: Thread): Message[] {
  return Array.from({ length: thread.messageCount }, (_, index) => {
    const { message, internal } = copy(entryAt(state, thread, index));
    for (const part of message.content) {
      if (part.type === "tool-call" && part.toolName === FINISH) part.input = omit(part.input, internal);
    }
    return message;
  });
}
