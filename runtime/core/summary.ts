// What a compaction stores. The messages that it stands for stay in the transcript.

import type { Entry } from "./state.js";

/** A call as a summary lists it: its name with its arguments, and its result. Each is one line. */
export type ListedCall = [call: string, result: string];

/** Takes the place of a thread's older messages in its prompt. */
export interface Summary {
  /** Its number in its thread, and that of the summary to go back to if this one no longer holds. */
  id: number;
  previous?: number | undefined;
  /** The root's round in which it was made. If `replaces` takes that round out, the summary goes with it. */
  epoch?: number | undefined;
  /** How many messages the thread had then. */
  at: number;
  /** The first message that it does not stand for, and that message's round. */
  to: number;
  round: number;
  /** The messages before `to` that are still sent, since they hold a round's input. */
  pinned: number[];
  /** What is sent in place of the messages that were too long, by index. */
  shortened: Record<number, Entry["message"]>;
  /** The first request that left the prompt, which often sets the task for all later rounds. */
  opening?: string | undefined;
  /** As the model wrote it. */
  digest: string;
  /** As the prompt has it, before `calls`. It is empty if messages were only shortened. */
  text: string;
  /** The calls before `to` that must not be made again, and by function, how many more found no room. */
  calls: ListedCall[];
  unlisted: [name: string, count: number][];
}
