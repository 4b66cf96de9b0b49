// One turn under compaction: its limit, and what it has learnt.

import { AgentError } from "../../api/errors.js";
import type { ThreadOutcome } from "../../core/inputs.js";
import type { EffectContext } from "../../effects/context.js";
import type { ModelSource } from "../../effects/model/choose.js";
import type { Toolbox } from "../../effects/tools/toolbox.js";
import type { PromptSize } from "./size.js";

export const DEFAULT_WINDOW = 128_000;
/** The share of a window that a request may fill. The rest is for the reply, and for errors in the estimate. */
export const FULL = 0.8;

/** One attempt at a turn, with what it has learnt. */
export interface Job {
  readonly context: EffectContext;
  readonly toolbox: Toolbox;
  /** The agent's own models. */
  readonly own: readonly ModelSource[];
  /** For `Settings.windows`. */
  readonly windows: Record<string, number>;
}

/** One turn's model call. `source` is the model that is being tried, each of which has a window of its own. */
export interface Turn extends Job {
  readonly size: PromptSize;
  source: ModelSource | undefined;
}

/** The tokens that a request to this model may have. */
export function limitOf({ source }: Turn, window: number): number {
  const reply = Number(source?.settings?.maxOutputTokens) || 0;
  return Math.max(Math.min(window * FULL, window - reply), window / 4);
}

export type Failed = Extract<ThreadOutcome, { type: "failed" }>;

/** An `AgentError` as an outcome. Anything else is thrown on. */
export function asOutcome(thrown: unknown): Failed {
  if (!(thrown instanceof AgentError)) throw thrown;
  const { code, message, retryable, cause } = thrown;
  return { type: "failed", error: { code, message, ...(retryable && { retryable }) }, cause };
}
