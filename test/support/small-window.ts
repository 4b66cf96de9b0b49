import { errorStep, scriptedModel, textStep } from "@agentc/core/testing";

export const tokensIn = ({ prompt, tools }) => Math.ceil(JSON.stringify([prompt, tools]).length / 4);

export const promptText = ({ prompt }) => JSON.stringify(prompt);

export const stating = (count, window) => `prompt is too long: ${count} tokens > ${window} maximum`;

/**
 * A scripted model that counts tokens, and refuses a request above its `window`. `reply` answers the agents' turns. It
 * keeps only the latest of them, so that a long run stays small.
 */
export function smallModel(window, reply, { refusal = stating, counts = true, summary = undefined } = {}) {
  const seen = { refusals: 0, turns: 0, summaries: [], last: undefined, before: undefined };
  const script = async (request) => {
    const inputTokens = tokensIn(request);
    model.requests.length = 0;
    if (inputTokens > window) {
      seen.refusals++;
      return errorStep(refusal(inputTokens, window));
    }
    let step: unknown;
    if (request.isSummary) {
      seen.summaries.push(request);
      step = await (summary?.(request) ?? textStep(`Summary ${seen.summaries.length}.`));
    } else {
      [seen.before, seen.last] = [seen.last, request];
      step = await reply(request, ++seen.turns);
    }
    const usage = { inputTokens: counts ? inputTokens : 0, outputTokens: 1 };
    return typeof step === "function" ? step : { ...step, usage };
  };
  const names = ["desk", "chat", "lead", "recent", "whole", "plain", "tuned", "thinker", "flow"];
  const model = scriptedModel(Object.fromEntries(names.map((name) => [name, script])));
  return Object.assign(model, { seen });
}
