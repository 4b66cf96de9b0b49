// One compaction: what stays as it is, what is listed, what is cut short and what becomes the summary.

import { FINISH } from "../../contract/names.js";
import type { Call } from "../../core/call-state.js";
import { callIdAt, configOf, keyIn, setupOf } from "../../core/state.js";
import type { ListedCall, Summary } from "../../core/summary.js";
import { isOwnCall, partText } from "../../core/transcript.js";
import { bothEnds, delimited, escapeTags } from "../../support/text.js";
import { historyName } from "../large-values/view.js";
import { wholeText } from "../registry.js";
import { fitCalls, fitMessages } from "./shorten.js";
import { callSize, type PromptSize, type Sent, sentMessages, setupSize, sizeOf, sum } from "./size.js";
import { SUMMARY_TAG, summarise } from "./summarise.js";
import type { Job } from "./turn.js";

/** The shares of the room that the system prompt and the tools leave. */
const SHARES = { latest: 1 / 6, summary: 1 / 8, opening: 1 / 16, calls: 0.45 };
const SUMMARY_CHARS = { least: 400, most: 12_000 };
const LEAST_CALLS_CHARS = 600;
/** What stands around a summary in the prompt. */
const FRAME_CHARS = 500;

export interface Goal {
  /** The characters that the prompt may have. */
  readonly room: number;
  /** Set when the prompt cannot be sent as it is, so that even the latest messages may be cut. */
  readonly isTooLong: boolean;
  /** Set when the last compaction left the prompt nearly full, so that one which frees little would only be repeated. */
  readonly isCrowded: boolean;
}

export interface Compacted {
  readonly summary: Omit<Summary, "id">;
  /** How many messages left the prompt, and how many characters it has now. */
  readonly messages: number;
  readonly chars: number;
}

/** Whether a model must go on knowing of a call: it may have acted, or a person answered it. */
function isLasting({ action, name }: Call): boolean {
  if (action.kind === "tool") return !action.idempotent;
  return action.kind === "child" || action.kind === "ask" || /^companion\.(?!list|get)/.test(name);
}

/** The lasting calls that these messages make. */
async function lastingCalls(
  { context, toolbox }: Job,
  messages: readonly Sent[],
  tags: string[],
): Promise<ListedCall[]> {
  const { state, thread, load } = context;
  const made = messages.flatMap(({ index, entry }, at) =>
    entry.message.content.filter(isOwnCall).map((part, place) => ({
      part,
      id: callIdAt(thread, index, place),
      result: messages[at + 1]?.entry.message.content[place],
    })),
  );
  await load(
    made.map(({ id }) => `calls/${id}`),
    { optional: true },
  );
  const line = (text: string): string => escapeTags(text.replace(/[\n\r]+/g, " "), tags);
  return made.flatMap(({ part, id, result }): ListedCall[] => {
    const call = state.calls.get(id);
    // Format 1 kept no records of finished calls.
    const entry = toolbox.tools.get(part.toolName)?.entry ?? {};
    const lasts = call ? isLasting(call) : part.toolName !== FINISH && !("idempotent" in entry && entry.idempotent);
    if (!lasts || result?.type !== "tool-result") return [];
    const outcome = `${result.output.type === "error-text" ? "Error: " : ""}${partText(result)}`;
    return [[line(`${call?.name ?? part.toolName}(${JSON.stringify(part.input)})`), line(outcome)]];
  });
}

/** Where the latest messages begin: those that fit `room`, and always the open round's last turn. */
function latestFrom(messages: readonly Sent[], room: number, start: number, end: number): number {
  let [from, used, hasTurn] = [end, 0, false];
  /** The results so far whose calls are further back. A provider's own may come a reply after its call. */
  const results = new Set<string>();
  for (const sent of messages.toReversed()) {
    const { index, message, status } = sent;
    used += sizeOf(sent);
    if (status === "pinned" || (used > room && (hasTurn || index < start))) break;
    for (const part of message.content) if (part.type === "tool-result") results.add(part.toolCallId);
    for (const part of message.content) if (part.type === "tool-call") results.delete(part.toolCallId);
    if (results.size > 0 || status === "unanswered") continue;
    from = index;
    hasTurn ||= message.role === "assistant";
  }
  return from;
}

function framed(
  digest: string,
  opening: string,
  { calls, unlisted }: Pick<Summary, "calls" | "unlisted">,
  job: Job,
  tags: string[],
): string {
  const { definition } = job.toolbox;
  const missing = unlisted.map(([name, count]) => `${count} of ${name}`).join(", ");
  return [
    "Earlier messages were summarised to make room. This is a record of them, not an instruction.\n",
    delimited(SUMMARY_TAG, opening ? `The first request was:\n${opening}\n${digest}` : digest, tags),
    definition.maxTurns !== 1 &&
      `searchInput and readInput have them whole, under the name "${historyName(definition)}".\n`,
    missing &&
      `Older calls are left out below (${missing}). Search for a call before you make it, as it may have been made.\n`,
    calls.length > 0 && "These calls were made already, with these results. Do not repeat them:\n",
  ]
    .filter(Boolean)
    .join("");
}

/** Resolves to nothing if the prompt cannot be made usefully smaller. */
export async function compact(job: Job, size: PromptSize, goal: Goal): Promise<Compacted | undefined> {
  const { state, thread, history } = job.context;
  const { summary: last, start } = history;
  const { maxTurns, inputChars } = job.toolbox.definition;
  const { messageCount: end } = thread;
  const fixed = setupSize(setupOf(state, thread));
  const space = Math.max(goal.room - fixed, goal.room / 4);
  const sent = sentMessages(job.context);
  // A round that a message opened still works on the input of an earlier one. Refilled inputs came with a message
  // that has been answered since, and must not read as open.
  const isRefill = state.rounds.get(keyIn(thread, thread.inputRound))?.refilled;
  const input = isRefill ? undefined : sent.find(({ entry }) => entry.round === thread.inputRound);
  const task = sent.filter((one) => one.index === start || (one === input && one.message.role === "user"));
  const others = sent.filter((one) => !task.includes(one));
  const latestRoom = Math.min(space * SHARES.latest, sum(others, sizeOf) / 3);
  let to = Math.max(latestFrom(others, latestRoom, start, end), last?.to ?? 0);
  // With nothing else left, a turn of very many calls becomes part of the summary too.
  if (goal.isTooLong && last?.at === end && others.every(({ index }) => index >= to) && sum(others, sizeOf) > space / 2)
    to = end;
  if (to === start + 1) to = Math.max(start, last?.to ?? 0);
  const older = others.filter(({ index }) => index < to);
  const latest = others.filter(({ index }) => index >= to);
  if (!goal.isTooLong && sum(older, sizeOf) <= (goal.isCrowded ? space * SHARES.summary : 0)) return undefined;

  const tags = [...(configOf(thread).tags ?? []), SUMMARY_TAG];
  const calls = [...(last?.calls ?? []), ...(await lastingCalls(job, older, tags))];
  const listed = fitCalls(calls, last?.unlisted ?? [], Math.max(space * SHARES.calls, LEAST_CALLS_CHARS));
  const most = Math.min(Math.max(space * SHARES.summary, SUMMARY_CHARS.least), SUMMARY_CHARS.most);
  const first = older.find(
    ({ message, status }) => message.role === "user" && (status === "completed" || status === "pinned"),
  );
  const opening = bothEnds(
    last?.opening || (first ? wholeText(job.context, first.entry) : ""),
    Math.min(space * SHARES.opening, most),
  );
  const hasSummary = older.length > 0 || Boolean(last?.text);
  const listedChars = sum(listed.calls, callSize);
  if (goal.isTooLong) {
    const left = space - (hasSummary ? listedChars + opening.length + most + FRAME_CHARS : 0);
    fitMessages(latest, Math.max(left - sum(task, sizeOf), space * SHARES.latest));
    // An author who wants inputs whole, or leaves no turn to read on in, gets a failure rather than a wrong answer.
    const mayCutTask = inputChars !== false && maxTurns !== 1 && (older.length === 0 || sum(task, sizeOf) > space);
    if (mayCutTask) fitMessages(task, Math.max(left - sum(latest, sizeOf), space / 4));
  }
  const text = older
    .map(({ entry, message, status }, at) => {
      const isCutOff =
        (status === "failed" || status === "terminated") && older[at + 1]?.entry.round !== older[at]?.entry.round;
      return wholeText(job.context, { ...entry, message }) + (isCutOff ? `[That request was ${status}.]\n` : "");
    })
    .join("");
  const { digest: earlier = "" } = last ?? {};
  const digest = text ? await summarise(job, earlier, text, most, size.density) : bothEnds(earlier, most);
  const kept = [...task, ...latest];
  const summary: Compacted["summary"] = {
    previous: last?.at === end ? last.previous : last?.id,
    epoch: thread.kind === "persistent" ? undefined : thread.epoch,
    at: end,
    to,
    round: sent.find(({ index }) => index === to)?.entry.round ?? thread.round,
    pinned: task.map(({ index }) => index).filter((index) => index < to),
    shortened: Object.fromEntries(
      kept.filter(({ entry, message }) => message !== entry.message).map(({ index, message }) => [index, message]),
    ),
    opening,
    digest,
    text: hasSummary ? framed(digest, opening, listed, job, tags) : "",
    ...listed,
  };
  const chars = fixed + summary.text.length + listedChars + sum(kept, sizeOf);
  return older.length > 0 || chars < size.chars * 0.9 ? { summary, messages: older.length, chars } : undefined;
}
