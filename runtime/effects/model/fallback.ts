// Trying a list of models in order, until one of them serves a call.

import { AgentError } from "../../api/errors.js";
import type { EffectContext } from "../context.js";
import { warnOnce } from "./call.js";
import { type ChosenModel, checkPriced, idOf, loadPreset, type ModelSource } from "./choose.js";

/** An overflow is left to the caller, which can shorten the prompt. A hook's failure is no fault of the model. */
const MOVES_ON = /^(model-failed|missing-)/;

/** Runs `work` on the first of the models that does not fail. Every call starts again with the first. */
export async function withFallback<Result>(
  context: EffectContext,
  sources: readonly ModelSource[],
  work: (chosen: ChosenModel) => Promise<Result>,
): Promise<Result> {
  checkPriced(context.state.session.settings.limits, sources);
  const failures: AgentError[] = [];
  for (const [place, source] of sources.entries()) {
    const failure = failures.at(-1);
    if (failure) {
      // The event also tells listeners to discard what the failed model has streamed.
      context.emit({ type: "retry", attempt: place, delayMs: 0, error: failure.message, model: idOf(source) });
      // A revoked key does not mend itself, and the fallback would hide it.
      if (!failure.retryable) warnOnce(context, `Falling back to ${idOf(source)}. ${failure.message}`);
    }
    try {
      const chosen = "load" in source ? await loadPreset(context.bindings, source) : source;
      return await work(sources.length > 1 ? { ...chosen, place, hasNext: place < sources.length - 1 } : chosen);
    } catch (error) {
      const movesOn = error instanceof AgentError && MOVES_ON.test(error.code) && !context.signal.aborted;
      if (!movesOn || sources.length === 1) throw error;
      failures.push(error);
    }
  }
  const { code, cause } = failures.find(({ retryable }) => retryable) ?? (failures[0] as AgentError);
  const message = sources.map((source, place) => `${idOf(source)}: ${failures[place]?.message}`).join("\n");
  throw new AgentError(code, message, { cause, retryable: failures.some(({ retryable }) => retryable) });
}
