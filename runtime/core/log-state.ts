// The records of a session's events: its log, and the relay to a caller in another process.

import type { AgentEvent, ReplyBody } from "../api/events.js";

/**
 * Stands in the log for an event that a caller gets in another way. Text and reasoning are those of the root's message
 * with the index `of`, unless `of` is the text itself.
 */
export type Marker =
  { marks: "text" | "reasoning"; of: number | string } | { marks: "finish" } | { marks: "reply"; event: ReplyBody };

export type CommittedEvent = AgentEvent | Marker;

/** An event of a call is logged without its arguments or result, which the call's record holds. */
export interface LogEntry {
  at: number;
  events: CommittedEvent[];
}

/** The numbers of the batches that `relay` holds, and whether a caller wants more. */
export interface Relay {
  from: number;
  to: number;
  listening: boolean;
}

export interface RelayBatch {
  /** The sequence number of the last logged event before these. */
  afterEvent: number;
  events: AgentEvent[];
}
