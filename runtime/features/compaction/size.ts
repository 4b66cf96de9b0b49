// How large a prompt is: in characters, and by the provider's last count in tokens.

import { configOf, type Entry, type RoundConfig, type Setup, setupOf } from "../../core/state.js";
import type { ListedCall } from "../../core/summary.js";
import { entryAt, isNotice, partText } from "../../core/transcript.js";
import type { EffectContext } from "../../effects/context.js";
import { type EarlierRound, ownFrom } from "../../effects/history.js";
import { CHARS_PER_TOKEN } from "../../effects/model/context-window.js";
import { memoised } from "../../support/memo.js";

/** What a part costs beside its text, and a guess at a file, whose tokens only the provider knows. */
const PART_CHARS = 40;
const FILE_CHARS = 4_000;
/** No tokenizer puts more characters in a token. A count that says so is of a prompt that the server has cut. */
const LONGEST_TOKEN = 12;

/** A message as the prompt has it. */
export interface Sent {
  readonly index: number;
  readonly entry: Entry;
  /** That of its round, unless that is the open one. */
  readonly status?: EarlierRound["status"] | undefined;
  message: Entry["message"];
}

export function sum<Item>(items: readonly Item[], sizeOfItem: (item: Item) => number): number {
  return items.reduce((total, item) => total + sizeOfItem(item), 0);
}

function messageSize({ content }: Entry["message"]): number {
  let chars = 0;
  for (const part of content) {
    const files = "files" in part ? part.files.length : Number("mediaType" in part);
    chars += PART_CHARS + partText(part).length + FILE_CHARS * files;
  }
  return chars;
}

const knownSize = /* @__PURE__ */ memoised(messageSize);
const toolsSize = /* @__PURE__ */ memoised((tools: Setup["tools"]) => JSON.stringify(tools).length);

export function sizeOf({ message }: Pick<Sent, "message">): number {
  return knownSize(message);
}

export function callSize([call, result]: ListedCall): number {
  return call.length + result.length + 4;
}

export function setupSize({ system, tools }: Setup): number {
  return system.length + toolsSize(tools);
}

/** The messages of the prompt or, with `from`, just those from that one on. It runs at every turn, hence the plain loops. */
export function sentMessages({ state, thread, history }: EffectContext, from?: number): Sent[] {
  const sent: Sent[] = [];
  const add = (first: number, to: number, status?: Sent["status"]): void => {
    for (let index = first; index < to; index++) {
      const entry = entryAt(state, thread, index);
      const message = history.summary?.shortened[index] ?? entry.message;
      const notices = status === "unanswered" && message.role === "user" && message.content.filter(isNotice);
      sent.push({ index, entry, status, message: notices ? { role: "user", content: notices } : message });
    }
  };
  if (from === undefined) for (const round of history.earlier) add(round.from, round.to, round.status);
  add(from ?? ownFrom(history), thread.messageCount);
  return sent;
}

export interface PromptSize {
  chars: number;
  tokens: number;
  /** Tokens for each character. */
  density: number;
  /** The tokens of the first request after the latest compaction, once that has been answered. */
  compacted?: number | undefined;
  /** The first message that is not measured yet. */
  next: number | undefined;
}

/** By round and compaction, so that a turn measures only its new messages. */
const measured = new WeakMap<RoundConfig, PromptSize>();

/** `mayDoubt` sets aside a count that is too low to be true, which is safe only where the window is known. */
export function promptSize(context: EffectContext, mayDoubt: boolean, slides: boolean): PromptSize {
  const { state, thread, history } = context;
  const { summary } = history;
  const config = configOf(thread);
  let size = measured.get(config);
  if (!size) {
    const summaryChars = summary ? summary.text.length + sum(summary.calls, callSize) : 0;
    const chars = setupSize(setupOf(state, thread)) + summaryChars;
    size = { chars, tokens: chars / CHARS_PER_TOKEN, density: 1 / CHARS_PER_TOKEN, next: undefined };
    measured.set(config, size);
  }
  // Earlier counts are of prompts that held more.
  const countedFrom = slides ? config.reasoningFrom : (summary?.at ?? 0);
  for (const sent of sentMessages(context, size.next)) {
    const count = sent.entry.usage?.inputTokens;
    if (count !== undefined && sent.index >= countedFrom) {
      // A provider that runs tools itself adds up the prompts of all its passes.
      if (!sent.entry.providerCalls && !sent.entry.sources && count > (mayDoubt ? size.chars / LONGEST_TOKEN : 0)) {
        size.tokens = count;
        size.density = Math.min(Math.max(count / size.chars, 1 / 6), 1);
      }
      if (summary) size.compacted ??= size.tokens;
    }
    // An earlier round's message is measured again by each later round. The others are not worth remembering.
    const chars = sent.status ? sizeOf(sent) : messageSize(sent.message);
    size.chars += chars;
    size.tokens += chars * size.density;
  }
  size.next = thread.messageCount;
  return size;
}
