import { AgentError } from "../../api/errors.js";
import type { Advance, Outcome, ThreadOutcome } from "../../core/inputs.js";
import { configOf, setupOf } from "../../core/state.js";
import { countUsage } from "../../core/turns.js";
import type { EffectContext } from "../../effects/context.js";
import type { ModelSource } from "../../effects/model/choose.js";
import { CHARS_PER_TOKEN, windowOf } from "../../effects/model/context-window.js";
import { retractDeltas } from "../../effects/model/deltas.js";
import { toolsFor } from "../../effects/model/prepare.js";
import type { Toolbox } from "../../effects/tools/toolbox.js";
import { errorCode } from "../../support/unknown.js";
import { largeResultsOf } from "../large-values/index.js";
import { READ_TOOL } from "../large-values/view.js";
import type { Feature } from "../registry.js";
import { type Compacted, compact } from "./compact.js";
import { loweredWindow } from "./refusals.js";
import { promptSize } from "./size.js";
import { DEFAULT_WINDOW, FULL, type Job } from "./summarise.js";
import { compactionView } from "./view.js";

type Failed = Extract<ThreadOutcome, { type: "failed" }>;

/** A refused request is taken to have been this much too long, unless the provider says by how much. */
const AFTER_REFUSAL = 0.9;

/** An `AgentError` as an outcome. Anything else is thrown on. */
function asOutcome(thrown: unknown): Failed {
  if (!(thrown instanceof AgentError)) throw thrown;
  const { code, message, retryable, cause } = thrown;
  return { type: "failed", error: { code, message, ...(retryable && { retryable }) }, cause };
}

function asRefusal(thrown: unknown): Failed {
  if (errorCode(thrown) !== "context-overflow") throw thrown;
  return asOutcome(thrown);
}

/** Stores a summary, and starts the thread's model call again on the shorter prompt. */
function applying({ toolbox, windows }: Job, { summary }: Compacted, window: number | undefined): Advance {
  const { definition } = toolbox;
  return (tx, thread) => {
    const { settings } = tx.state.session;
    const { serial: id } = thread;
    const config = { ...configOf(thread), summary: id, historyFrom: summary.to, reasoningFrom: summary.at };
    tx.put("compactions", `${thread.id}/${id}`, { ...summary, id });
    if (Object.keys(windows).length > 0)
      tx.put("session", "settings", { ...settings, windows: { ...settings.windows, ...windows } });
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
    tx.renewThread(thread);
  };
}

/** Takes back what was compacted and learnt for a request that nothing could make fit, such as one with a huge file. */
function undoing({ history: { summary }, thread: { messageCount } }: EffectContext, key: string): Advance {
  return (tx, thread) => {
    if (summary?.at !== messageCount) return;
    const { settings } = tx.state.session;
    const { [key]: _learnt, ...windows } = settings.windows ?? {};
    tx.put("session", "settings", { ...settings, windows });
    thread.config = { ...configOf(thread), summary: summary.previous };
  };
}

/** Compacts before a request that would nearly fill the window, and after one that was refused as too long. */
async function withinWindow(
  context: EffectContext,
  toolbox: Toolbox,
  own: readonly ModelSource[],
  ask: () => Promise<Outcome>,
): Promise<Outcome> {
  const { thread, history } = context;
  const { key, tokens: known } = windowOf(context, own);
  const job: Job = { context, toolbox, own, spent: [], windows: {} };
  const size = promptSize(context, known !== undefined, toolbox.definition.historyRounds !== undefined);
  const reply = Number(own[0]?.settings?.maxOutputTokens) || 0;
  const limitOf = (window: number): number => Math.max(Math.min(window * FULL, window - reply), window / 4);
  const counting =
    (then?: Advance): Advance =>
    (tx, live) => {
      for (const { usage, model } of job.spent) countUsage(tx, live, usage, model);
      then?.(tx, live);
    };

  const attempt = async (window: number, isRefused: boolean): Promise<Outcome | undefined> => {
    const limit = limitOf(window);
    const room = Math.min(limit / size.density, isRefused ? size.chars * FULL : Number.POSITIVE_INFINITY);
    const isTooLong = isRefused || size.tokens > (known ?? Number.POSITIVE_INFINITY);
    const isCrowded = (size.compacted ?? 0) > limit * FULL;
    const made = await compact(job, size, { room, isTooLong, isCrowded }).catch(asOutcome);
    if (!made || "error" in made) return made && { ...made, advance: counting() };
    const learnt = job.windows[key] ?? known;
    const advance = counting((tx, live) => {
      applying(job, made, learnt)(tx, live);
      tx.emit(live, {
        type: "compaction",
        reason: isRefused ? "overflow" : "window",
        messages: made.messages,
        tokensBefore: Math.round(size.tokens),
        tokensAfter: Math.round(made.chars * size.density),
        contextWindow: learnt ?? window,
      });
    });
    return { type: "decided", advance };
  };

  const window = known ?? DEFAULT_WINDOW;
  const isDue = size.tokens > limitOf(window) && history.summary?.at !== thread.messageCount;
  const outcome = (isDue && (await attempt(window, false))) || (await ask().catch(asRefusal));
  if (outcome.type !== "failed" || outcome.error.code !== "context-overflow") return outcome;
  // A reply that ran into the end of the window has been paid for, and has sent deltas.
  const { model, usage, ...refusal } = outcome;
  if (usage) job.spent.push({ model, usage });
  retractDeltas(context, outcome.error.message);
  size.tokens = Math.max(size.tokens, size.chars / (CHARS_PER_TOKEN + 2));
  const guess = size.tokens > window ? window : size.tokens * AFTER_REFUSAL;
  const lowered = loweredWindow({ message: outcome.error.message, cause: outcome.cause }, known, guess);
  job.windows[key] = lowered;
  return (await attempt(lowered, true)) ?? { ...refusal, advance: counting(undoing(context, key)) };
}

/** Keeps a thread's prompt within its model's window, by putting a summary in the place of older messages. */
export const compaction: Feature = { ...compactionView, builtIns: {}, aroundModel: withinWindow };
