import type { Round } from "../../core/state.js";

/** `$today`: the date in UTC when a round opened. One that was upgraded from format 1 has no start time. */
export function dayOf({ startedAt = Date.now() }: Round): string {
  return new Date(startedAt).toISOString().slice(0, 10);
}
