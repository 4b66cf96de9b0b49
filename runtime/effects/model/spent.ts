// What a reply costs.

import type { ModelResponse } from "../../api/models.js";
import type { Failure, TokenUsage } from "../../api/sessions.js";
import type { Price } from "../../contract/definition.js";
import type { Spent } from "../../core/inputs.js";
import { limitFailure, spentBudget } from "../../core/turns.js";
import { addTokens, roundedCost } from "../../core/usage.js";
import { propertiesOf } from "../../support/unknown.js";
import type { EffectContext } from "../context.js";
import type { ChosenModel } from "./choose.js";

function tokensOf({ usage }: ModelResponse, price?: Price): TokenUsage {
  const raw = propertiesOf(propertiesOf(usage).raw);
  // Google's package leaves out what Gemini's own tools have read, which is billed as input.
  const withTools = Number(raw.promptTokenCount) + Number(raw.toolUsePromptTokenCount);
  const inputTokens = withTools || usage?.inputTokens?.total || 0;
  // Some servers that imitate OpenAI, such as xAI's and Google's, count reasoning only in their total.
  const beyondInput = Number(raw.total_tokens) - inputTokens;
  const outputTokens = Math.max(usage?.outputTokens?.total || 0, beyondInput || 0);
  const tokens: TokenUsage = {
    modelCalls: 1,
    inputTokens,
    outputTokens,
    totalTokens: inputTokens + outputTokens,
    cacheReadTokens: usage?.inputTokens?.cacheRead || 0,
    cacheWriteTokens: usage?.inputTokens?.cacheWrite || 0,
    reasoningTokens: usage?.outputTokens?.reasoning || 0,
  };
  if (price) {
    const { input, output, cacheRead = input, cacheWrite = input } = price;
    const { cacheReadTokens: read, cacheWriteTokens: written } = tokens;
    // The input's total includes what was read from the cache and written to it, and the output's includes reasoning.
    const uncached = Math.max(0, inputTokens - read - written);
    tokens.cost = roundedCost(
      (uncached * input + read * cacheRead + written * cacheWrite + outputTokens * output) / 1e6,
    );
  }
  return tokens;
}

export function spentOn(response: ModelResponse, { model, price }: ChosenModel): Spent & { readonly model: string } {
  return { model: String(model.modelId), usage: tokensOf(response, price) };
}

/** Set if the round's budget is spent, with the replies that are not committed yet. */
export function budgetFailure({ state, spent }: EffectContext, more: readonly Spent[] = []): Failure | undefined {
  const used = { ...state.session.totals.roundUsage };
  for (const { usage } of [...spent, ...more]) addTokens(used, usage);
  return limitFailure(spentBudget(state, used));
}

/**
 * Takes the reply that middleware returned out of those that it was given, since that one is counted when it is kept. If
 * it has changed the usage, the last is meant. If it has made up a reply with no usage, none is.
 */
export function dropReturned(given: Spent[], { usage: { totalTokens } }: Spent): void {
  const at = given.findLastIndex(({ usage }) => usage.totalTokens === totalTokens);
  if (at >= 0 || totalTokens > 0) given.splice(at, 1);
}
