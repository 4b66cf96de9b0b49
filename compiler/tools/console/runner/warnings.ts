// A session stores few of its warnings, and a page may not be watching when one is sent. So the journal keeps them.

import { leavable } from "../../../../runtime/agent/event-stream.js";
import type { AgentEvent, WatchEvent } from "../../../../runtime/api/events.js";

export interface KeptWarning {
  /** The `seq` of the last stored event before it. */
  readonly after: number;
  readonly event: Extract<AgentEvent, { type: "warning" }>;
}

/** A round's events with its kept warnings in their places. `read` is called once the watch hears new ones by itself. */
export function withWarnings(
  events: AsyncIterableIterator<WatchEvent>,
  read: () => readonly KeptWarning[],
): AsyncIterableIterator<WatchEvent> {
  async function* merge(): AsyncGenerator<WatchEvent, undefined> {
    let kept: readonly KeptWarning[] | undefined;
    let [given, seq] = [0, 0];
    for await (const event of events) {
      kept ??= read();
      const next = event.seq ?? Number.POSITIVE_INFINITY;
      for (let due = kept[given]; due && due.after < next; due = kept[++given]) yield due.event;
      seq = event.seq ?? seq;
      // One that was sent just as the watch began comes both ways.
      const isRepeated =
        event.type === "warning" &&
        event.seq === undefined &&
        kept.some((one) => one.after >= seq && one.event.message === event.message);
      if (!isRepeated) yield event;
    }
    for (const { event } of kept?.slice(given) ?? []) yield event;
  }
  return leavable(merge(), () => void events.return?.());
}
