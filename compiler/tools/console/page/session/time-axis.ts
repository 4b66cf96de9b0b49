// Where a moment lies on a round's timeline. Long waits are drawn short, or they would leave the calls no room.

import type { Span } from "../../protocol.js";

/** A wait gets at most this share of the time that the calls took, or the least wait if that is more. */
const WAIT_SHARE = 0.1;
const LEAST_WAIT_MS = 20;

/** Gives the place of a time between `start` and `end`, from 0 to 1. A wait is a time with no model or function at work. */
export function timeAxis(spans: readonly Span[], start: number, end: number): (time: number) => number {
  const work = spans.filter(({ kind, isWait }) => kind !== "agent" && !isWait);
  const waits: [from: number, length: number][] = [];
  let busyUntil = start;
  for (const { startedAt, endedAt = end } of work.sort((a, b) => a.startedAt - b.startedAt)) {
    if (startedAt > busyUntil) waits.push([busyUntil, startedAt - busyUntil]);
    busyUntil = Math.max(busyUntil, endedAt);
  }
  if (end > busyUntil) waits.push([busyUntil, end - busyUntil]);
  const busyMs = waits.reduce((rest, [, length]) => rest - length, end - start);
  const longest = Math.max(busyMs * WAIT_SHARE, LEAST_WAIT_MS);
  const shortened = waits.filter(([, length]) => length > longest);
  const drawn = (time: number): number =>
    shortened.reduce(
      (place, [from, length]) => place - Math.min(Math.max(time - from, 0), length) * (1 - longest / length),
      time - start,
    );
  const whole = Math.max(drawn(end), 1);
  return (time) => drawn(time) / whole;
}
