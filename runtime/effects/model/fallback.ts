// Trying a list of models in order, until one of them serves a call.

import { AgentError } from "../../api/errors.js";
import type { EffectContext } from "../context.js";
import { warnOnce } from "./call.js";
import { type ChosenModel, checkPriced, idOf, loadPreset, type ModelSource } from "./choose.js";

/** An overflow is left to the caller, which can shorten the prompt. A hook's failure is no fault of the model. */
const MOVES_ON = /^(model-failed|missing-)/;

/** Runs `work` on the first of the models that does not fail. Every call starts again with the first. */
export function withFallback<Result>(
  context: EffectContext,
  sources: readonly ModelSource[],
  work: (chosen: ChosenModel) => Promise<Result>,
): Promise<Result> {
  checkPriced(context.state.session.settings.limits, sources);
  const [first] = sources;
  return sources.length === 1 && first && !("load" in first) ? work(first) : inOrder(context, sources, work);
}

async function inOrder<Result>(
  context: EffectContext,
  sources: readonly ModelSource[],
  work: (chosen: ChosenModel) => Promise<Result>,
): Promise<Result> {
  const failures: AgentError[] = [];
  const lines: string[] = [];
  for (const [place, source] of sources.entries()) {
    let model = idOf(source);
    try {
      const chosen = "load" in source ? await loadPreset(context.bindings, source) : source;
      model = idOf(chosen);
      // The event also tells listeners to discard what the failed model has streamed.
      if (place > 0) context.emit({ type: "retry", attempt: place, delayMs: 0, error: String(lines.at(-1)), model });
      return await work(sources.length > 1 ? { ...chosen, place, hasNext: place < sources.length - 1 } : chosen);
    } catch (error) {
      if (!(error instanceof AgentError)) throw error;
      // The round is not lost to a smaller window while a model before this one may come back.
      if (error.code === "context-overflow" && failures.some(({ retryable }) => retryable)) {
        const message = `${model}, which stood in during an outage: ${error.message}`;
        throw new AgentError("context-overflow", message, { cause: error.cause, retryable: true });
      }
      if (!MOVES_ON.test(error.code) || context.signal.aborted || sources.length === 1) throw error;
      const line = `${model}: ${error.message}`;
      failures.push(error);
      lines.push(line);
      // A revoked key does not mend itself, and the fallback would hide it.
      if (!error.retryable && place < sources.length - 1) warnOnce(context, `Falling back from ${line}`);
    }
  }
  const { code, cause, retryable } = failures.find((failure) => failure.retryable) ?? (failures[0] as AgentError);
  throw new AgentError(code, lines.join("\n"), { cause, retryable });
}
