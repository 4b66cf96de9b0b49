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

export function windowOf({ bindings, state }: EffectContext, source: ModelSource | undefined): ContextWindow {
  const own = source?.contextWindow;
  const { contextWindow = own } = bindings.options;
  const given = contextWindow && Math.min(contextWindow, own ?? contextWindow);
  const key = `${source && idOf(source)} ${given ?? ""}`;
  return { key, tokens: state.session.settings.windows?.[key] ?? given };
}
