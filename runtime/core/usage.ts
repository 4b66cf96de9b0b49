import type { TokenUsage, Usage } from "../api/sessions.js";
import type { Thread } from "./state.js";

export function noTokens(): TokenUsage {
  return {
    modelCalls: 0,
    inputTokens: 0,
    outputTokens: 0,
    totalTokens: 0,
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
    reasoningTokens: 0,
  };
}

export function noUsage(): Usage {
  return Object.assign(noTokens(), { byAgent: {}, byModel: {} });
}

export function addTokens(total: TokenUsage, more: TokenUsage): void {
  total.modelCalls += more.modelCalls;
  total.inputTokens += more.inputTokens;
  total.outputTokens += more.outputTokens;
  total.totalTokens += more.totalTokens;
  total.cacheReadTokens += more.cacheReadTokens;
  total.cacheWriteTokens += more.cacheWriteTokens;
  total.reasoningTokens += more.reasoningTokens;
  if (more.cost !== undefined) total.cost = roundedCost((total.cost ?? 0) + more.cost);
}

/** A cost without the noise of binary fractions, so that sums agree in whatever order they are taken. */
export function roundedCost(cost: number): number {
  return Math.round(cost * 1e12) / 1e12;
}

export function addShare(shares: Usage["byModel"], name: string, more: TokenUsage): void {
  // An agent may be called `constructor`.
  const share = (Object.hasOwn(shares, name) && shares[name]) || noTokens();
  addTokens(share, more);
  shares[name] = share;
}

export function addUsage(total: Usage, agent: string, more: TokenUsage, model?: string): void {
  addTokens(total, more);
  addShare(total.byAgent, agent, more);
  // Sessions that earlier releases stored have no `byModel`.
  total.byModel ??= {};
  if (model !== undefined) addShare(total.byModel, model, more);
}

/** Adds all of `more` to `total`, and returns that. */
export function mergeUsage(
  total: Usage,
  { byAgent, byModel = {} }: Pick<Usage, "byAgent"> & Pick<Thread, "byModel">,
): Usage {
  for (const [agent, tokens] of Object.entries(byAgent)) addUsage(total, agent, tokens);
  for (const [model, tokens] of Object.entries(byModel)) addShare(total.byModel, model, tokens);
  return total;
}

/** A child's own usage. */
export function usageOf({ agent, usage, byModel = {} }: Thread): Usage {
  return mergeUsage(noUsage(), { byAgent: { [agent]: usage }, byModel });
}

export function copyUsage(usage: Usage): Usage {
  const { byAgent, byModel } = mergeUsage(noUsage(), usage);
  return { ...usage, byAgent, byModel };
}
