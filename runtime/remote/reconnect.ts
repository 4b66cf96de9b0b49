// Carrying a stream of a round's events across lost connections.

import type { AgentEvent } from "../api/events.js";
import { tell } from "../driver/driver.js";
import { isDelta, RETRACTION } from "../driver/feed.js";
import { retry } from "../support/async.js";
import { closedWhileWaiting, type Observers } from "./remote-agent.js";

export interface Reconnection {
  /** The root agent's name. */
  readonly agent: string;
  readonly onEvent: Observers["onEvent"];
  /** The wait before each new attempt. Any event starts the list over. */
  readonly delaysMs: readonly number[];
  /** Whether an error is a lost connection that is worth another attempt. */
  isLost(error: unknown): boolean;
  /** Cuts a wait short, and rejects with `closed`. */
  readonly signal?: AbortSignal;
}

/**
 * Calls `connect` until it succeeds, each time with the `seq` of the last stored event so far, if there was one. Deltas
 * that came after that event are sent again, so a `retry` event takes them back first.
 */
export function reconnecting<Result>(
  connect: (after: number | undefined, onEvent: (event: AgentEvent) => unknown) => Promise<Result>,
  { agent, onEvent, delaysMs, isLost, signal }: Reconnection,
): Promise<Result> {
  let after: number | undefined;
  let hasUnstoredText = false;
  let failures = 0;
  const pass = (event: AgentEvent & { seq?: number }): unknown => {
    failures = 0;
    after = event.seq ?? after;
    if (event.path.length === 1 && (event.seq || event.type === "retry")) hasUnstoredText = false;
    else if (isDelta(event)) hasUnstoredText = true;
    return onEvent?.(event);
  };
  const attempt = (): Promise<Result> => {
    if (hasUnstoredText && onEvent) tell(onEvent, { ...RETRACTION, agent, path: [agent] });
    hasUnstoredText = false;
    return connect(after, pass);
  };
  const delayFor = (error: unknown): number | undefined => (isLost(error) ? delaysMs[failures++] : undefined);
  return retry(attempt, delayFor, signal).catch((error: unknown) => {
    throw signal?.aborted ? closedWhileWaiting() : error;
  });
}
