// What is known of the size of a model's context window.

import type { EffectContext } from "../context.js";
import { idOf, type ModelSource } from "./choose.js";

export const CHARS_PER_TOKEN = 4;

export interface ContextWindow {
  /** Names it in `Settings.windows`. It holds the size that the host gave, so that giving another starts afresh. */
  readonly key: string;
  /** Undefined until the host or a refusal has told. */
  readonly tokens: number | undefined;
}

/** The window of the first of these models. */
export function windowOf({ bindings, state }: EffectContext, [first]: readonly ModelSource[]): ContextWindow {
  const own = first?.contextWindow;
  const { contextWindow = own } = bindings.options;
  const given = contextWindow && Math.min(contextWindow, own ?? contextWindow);
  const key = `${first && idOf(first)} ${given ?? ""}`;
  return { key, tokens: state.session.settings.windows?.[key] ?? given };
}
