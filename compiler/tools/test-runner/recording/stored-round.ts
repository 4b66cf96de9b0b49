// What one round of a stored session was given: by its caller, its models, its functions and the people whom it asked.

import type { Path, RoundDecision, Status } from "../../../../runtime/api/sessions.js";
import type { JsonObject, JsonValue } from "../../../../runtime/contract/json.js";
import type { State, Thread } from "../../../../runtime/core/state.js";
import { textOfParts } from "../../../../runtime/support/text.js";
import { quote } from "../../../diagnostics/wording.js";
import type { SessionReader } from "../../project/execution/runtime.js";
import { Problem } from "../../terminal/report.js";

export interface StoredTurn {
  readonly path: Path;
  /** The text that opened its thread, and how many replies came before it there. They tell calls of one child apart. */
  readonly opening: string;
  readonly number: number;
  readonly text: string;
  /** Each under its name on the wire. */
  readonly calls: readonly { readonly toolName: string; readonly input: JsonObject }[];
}

export interface StoredCall {
  readonly path: Path;
  readonly name: string;
  readonly arguments: JsonObject;
  readonly question: string | undefined;
  readonly decisions: readonly Pick<RoundDecision, "choice" | "reason">[];
  readonly result?: JsonValue;
  readonly error?: string;
}

export interface StoredRound {
  readonly agent: string;
  readonly input: JsonObject;
  readonly context: JsonObject;
  /** The date in UTC on which it began. Undefined for a round of format 1, which has no times. */
  readonly today: string | undefined;
  readonly status: Status;
  readonly output: JsonObject | undefined;
  readonly error: string | undefined;
  /** Those of the whole tree. */
  readonly turns: readonly StoredTurn[];
  readonly calls: readonly StoredCall[];
}

/** One of the root's rounds, by default the latest, from a state that holds every record. */
export function storedRound(state: State, reader: SessionReader, wanted: number | undefined): StoredRound {
  const root = reader.rootOf(state);
  const number = wanted ?? root.round;
  const round = state.rounds.get(`${root.id}/${number}`);
  if (!round) throw new Problem("invalid-options", `The session ${quote(root.sessionId)} has no round ${number}.`);
  // A persistent child counts its own rounds, so only the time says what it did during this one.
  const [from, to] = [round.startedAt ?? 0, state.rounds.get(`${root.id}/${number + 1}`)?.startedAt ?? Infinity];
  const isDuring = (at: number | null | undefined): boolean => (at ?? 0) >= from && (at ?? 0) < to;
  const turnsOf = (thread: Thread): StoredTurn[] => {
    const entries = Array.from({ length: thread.messageCount }, (_, index) => reader.entryAt(state, thread, index));
    const own = entries.filter((entry) => (thread === root ? entry.round === number : isDuring(entry.at)));
    const opening = own[0] ? textOfParts(reader.messageOf(state, thread, own[0]).content) : "";
    const replies = own.flatMap(({ message }) => (message.role === "assistant" ? message : []));
    return replies.map((reply, index) => ({
      path: thread.path,
      opening,
      number: index,
      text: textOfParts(reply.content),
      calls: reply.content.flatMap((part) => (part.type === "tool-call" ? part : [])),
    }));
  };
  const calls = [...state.calls.values()]
    .filter(({ startedAt }) => isDuring(startedAt))
    .sort((a, b) => (a.startedAt ?? 0) - (b.startedAt ?? 0) || a.id.localeCompare(b.id, "en", { numeric: true }));
  const { status, output, error }: Partial<Thread> = number === root.round ? root : (round.ending ?? {});
  return {
    agent: root.agent,
    input: state.inputs.get(`${root.id}/${number}`) ?? {},
    context: round.context ?? {},
    today: round.startedAt === undefined ? undefined : new Date(round.startedAt).toISOString().slice(0, 10),
    status: status ?? "completed",
    output,
    error: error?.code,
    turns: [...state.threads.values()].flatMap(turnsOf),
    calls: calls.map((call) => ({
      path: state.threads.get(call.thread)?.path ?? [],
      name: call.name,
      arguments: call.arguments,
      question: call.action.kind === "ask" ? call.action.question : undefined,
      decisions: call.decisions,
      ...reader.outcomeOf(state, call),
    })),
  };
}
