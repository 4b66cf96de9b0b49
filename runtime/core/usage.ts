import type { TokenUsage, Usage } from "../api/sessions.js";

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
  return Object.assign(noTokens(), { byAgent: {} });
}

export function addTokens(total: TokenUsage, more: TokenUsage): void {
  total.modelCalls += more.modelCalls;
  total.inputTokens += more.inputTokens;
  total.outputTokens += more.outputTokens;
  total.totalTokens += more.totalTokens;
  total.cacheReadTokens += more.cacheReadTokens;
  total.cacheWriteTokens += more.cacheWriteTokens;
  total.reasoningTokens += more.reasoningTokens;
}

export function addUsage(total: Usage, agent: string, more: TokenUsage): void {
  addTokens(total, more);
  // An agent may be called `constructor`.
  const share = (Object.hasOwn(total.byAgent, agent) && total.byAgent[agent]) || noTokens();
  addTokens(share, more);
  total.byAgent[agent] = share;
}

export function usageOf(agent: string, tokens: TokenUsage): Usage {
  return { ...tokens, byAgent: { [agent]: { ...tokens } } };
}

export function copyUsage(usage: Usage): Usage {
  const copy = noUsage();
  for (const [agent, tokens] of Object.entries(usage.byAgent)) addUsage(copy, agent, tokens);
  return copy;
}
