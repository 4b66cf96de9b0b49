// Compacting for a turn, and storing what came of it.

// A split bundle loads this file on demand. This line lets esbuild keep the code that all runs need in one chunk.
export {} from "../../effects/runner.js";

import type { Advance, Outcome } from "../../core/inputs.js";
import { configOf, setupOf } from "../../core/state.js";
import { failRound } from "../../core/threads.js";
import { limitFailure, spentBudget } from "../../core/turns.js";
import type { EffectContext } from "../../effects/context.js";
import { warnOnce } from "../../effects/model/call.js";
import { CHARS_PER_TOKEN, type ContextWindow, windowOf } from "../../effects/model/context-window.js";
import { retractDeltas } from "../../effects/model/deltas.js";
import { toolsFor } from "../../effects/model/prepare.js";
import { largeResultsOf } from "../large-values/index.js";
import { READ_TOOL } from "../large-values/view.js";
import { type Compacted, compact } from "./compact.js";
import { loweredWindow, statedSize } from "./refusals.js";
import { setupSize } from "./size.js";
import type { Failed, Job, Turn } from "./turn.js";
import { asOutcome, DEFAULT_WINDOW, FULL, limitOf } from "./turn.js";

/** A refused request is taken to have been this much too long, unless the provider says by how much. */
const AFTER_REFUSAL = 0.9;
/** Tokens for each character. More than this come from a file. */
const MOST_DENSITY = 2;

/** Stores a summary, with the windows that were learnt on the way to it. */
function applying({ toolbox, windows }: Job, { summary }: Compacted, window: number | undefined): Advance {
  const { definition } = toolbox;
  return (tx, thread) => {
    const { settings } = tx.state.session;
    const { serial: id } = thread;
    const config = { ...configOf(thread), summary: id, historyFrom: summary.to, reasoningFrom: summary.at };
    tx.put("compactions", `${thread.id}/${id}`, { ...summary, id });
    if (Object.keys(windows).length > 0)
      tx.putSession("settings", { ...settings, windows: { ...settings.windows, ...windows } });
    if (definition.maxTurns !== 1) {
      const setup = setupOf(tx.state, thread);
      // The tools may change here, since the prefix changes anyway and earlier reasoning is left out.
      if (!setup.tools.some(({ name }) => name === READ_TOOL.name)) {
        const tools = toolsFor(definition, { interactive: settings.interactive, keepsInputs: true });
        config.setup = thread.round;
        tx.put("setups", `${thread.id}/${thread.round}`, { ...setup, tools });
      }
      config.keepsInputs = true;
    }
    const largeResults = config.largeResults && largeResultsOf(definition, window);
    thread.config = { ...config, ...(largeResults && { largeResults }) };
  };
}

/** Takes back what was compacted and learnt for a request that nothing could make fit, such as one with a huge file. */
function undoing({ history: { summary }, thread: { messageCount } }: EffectContext, key: string): Advance {
  return (tx, thread) => {
    if (summary?.at !== messageCount) return;
    const { settings } = tx.state.session;
    const { [key]: _learnt, ...windows } = settings.windows ?? {};
    tx.putSession("settings", { ...settings, windows });
    thread.config = { ...configOf(thread), summary: summary.previous };
  };
}

/** Compacts, and has the model call made again on the shorter prompt. Resolves to nothing if it cannot be made shorter. */
export async function compactFor(
  turn: Turn,
  { key, tokens: known }: ContextWindow,
  lowered?: number,
): Promise<Outcome | undefined> {
  const { context, size } = turn;
  const isRefused = lowered !== undefined;
  const window = lowered ?? known ?? DEFAULT_WINDOW;
  const limit = limitOf(turn, window);
  if (!isRefused && setupSize(setupOf(context.state, context.thread)) * size.density > window) {
    const message = `The system prompt and tools of ${context.thread.agent} alone fill its context window of ${window} tokens, so every turn is compacted. Check contextWindow.`;
    warnOnce(context, message);
  }
  const room = Math.min(limit / size.density, isRefused ? size.chars * FULL : Number.POSITIVE_INFINITY);
  const isTooLong = isRefused || size.tokens > (known ?? Number.POSITIVE_INFINITY);
  const isCrowded = (size.compacted ?? 0) > limit * FULL;
  const made = await compact(turn, size, { room, isTooLong, isCrowded }).catch(asOutcome);
  if (!made || "error" in made) return made;
  const learnt = turn.windows[key] ?? known;
  const advance: Advance = (tx, thread) => {
    applying(turn, made, learnt)(tx, thread);
    tx.emit(thread, {
      type: "compaction",
      reason: isRefused ? "overflow" : "window",
      messages: made.messages,
      tokensBefore: Math.round(size.tokens),
      tokensAfter: Math.round(made.chars * size.density),
      contextWindow: learnt ?? window,
    });
    const failure = limitFailure(spentBudget(tx.state));
    if (failure) failRound(tx, thread, failure);
    else tx.renewThread(thread);
  };
  return { type: "decided", advance };
}

/** Lowers the window of the model that refused, and compacts for it. */
export async function afterRefusal(turn: Turn, { model, usage, ...refusal }: Failed): Promise<Outcome> {
  const { context, size } = turn;
  const { message } = refusal.error;
  const was = windowOf(context, turn.source);
  const { key, tokens: window = DEFAULT_WINDOW } = was;
  // A reply that ran into the end of the window has been paid for, and has sent deltas.
  if (usage) context.spent.push({ model, usage });
  retractDeltas(context, message);
  size.tokens = Math.max(size.tokens, size.chars / (CHARS_PER_TOKEN + 2));
  const counted = statedSize({ message });
  // The estimate was wrong, as for Japanese, and the window is not to blame.
  if (counted > size.tokens)
    Object.assign(size, { tokens: counted, density: Math.min(counted / size.chars, MOST_DENSITY) });
  const guess = size.tokens > window ? window : size.tokens * AFTER_REFUSAL;
  const lowered = loweredWindow({ message, cause: refusal.cause }, was.tokens, guess);
  turn.windows[key] = lowered;
  return (await compactFor(turn, was, lowered)) ?? { ...refusal, advance: undoing(context, key) };
}
