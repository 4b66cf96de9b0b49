// Prompt caching for the models that cache only up to a mark. The others cache any repeated prefix.

import type { LanguageModel, ModelRequest, PromptMessage } from "../../api/models.js";
import { propertiesOf } from "../../support/unknown.js";
import { cachesOnRequest, MAX_CACHE_MARKS } from "./model-rules.js";
import { SAID } from "./prompt.js";

export const CACHE_MARK = {
  anthropic: { cacheControl: { type: "ephemeral" } },
  bedrock: { cachePoint: { type: "default" } },
};

/** Anthropic looks for an earlier request's cache entry only this many blocks back from a mark. */
const LOOK_BACK = 20;

/** A request, a message or a part. */
type Markable = object & { providerOptions?: unknown; content?: unknown };

/** A message or one of its parts, with that message's index. */
type Place = [holder: Markable, index: number];

/** For how many providers something is marked. A `cache` input is marked for both. */
function marksOn({ providerOptions }: Markable): number {
  if (!providerOptions) return 0;
  const { anthropic, bedrock, gateway } = propertiesOf(providerOptions);
  const { cacheControl, cache_control } = propertiesOf(anthropic);
  return [cacheControl ?? cache_control, propertiesOf(bedrock).cachePoint, propertiesOf(gateway).caching].filter(
    Boolean,
  ).length;
}

function partsOf({ role, content }: PromptMessage): readonly Markable[] {
  return role === "system" ? [] : content;
}

/** The last place that can take a mark, in the message at `index` or before it, and no later than the part `upTo`. */
function placeAt(prompt: readonly PromptMessage[], model: LanguageModel, index: number, upTo?: Markable): Place[] {
  const isBedrock = model.provider === "amazon-bedrock";
  for (let at = index; at > 0; at--) {
    const message = prompt[at];
    // Bedrock refuses a mark straight after one of Nova's tool results, or after a document that is not a PDF.
    if (message?.role === "tool" && !(isBedrock && /nova/.test(model.modelId))) return [[message, at]];
    if (message?.role !== "user") continue;
    return message.content
      .slice(0, upTo && partsOf(message).indexOf(upTo) + 1)
      .filter((part) => !(isBedrock && part.type === "file" && !/^image|pdf/.test(part.mediaType)))
      .slice(-1)
      .map((part) => [part, at]);
  }
  return [];
}

/** The message with which the previous request ended, if a mark on the latest message is too far on to find it. */
function distantEnd(prompt: readonly PromptMessage[]): number {
  let blocks = 0;
  for (let at = prompt.length - 1; at > 0; at--) {
    const { role, content } = prompt[at] as PromptMessage;
    blocks += content.length;
    if (role === "assistant" && propertiesOf(content[0]).text !== SAID.afterResults)
      return blocks < LOOK_BACK - 1 ? 0 : at - 1;
  }
  return 0;
}

/**
 * Marks the system prompt, the latest message, the first `cache` input, which other sessions may share, and then the end
 * of the previous request or the latest `cache` input. With `isOn` false, it takes the marks off the `cache` inputs.
 */
export function withCacheMarks(request: ModelRequest, model: LanguageModel, isOn: boolean): ModelRequest {
  if (isOn && !cachesOnRequest(model)) return request;
  const { prompt } = request;
  const inputs: Place[] = [];
  // Bedrock's package ignores a mark on the call itself.
  let hasOwnMarks = model.provider !== "amazon-bedrock" && marksOn(request) > 0;
  for (let index = 0; index < prompt.length; index++) {
    const message = prompt[index] as PromptMessage;
    hasOwnMarks ||= marksOn(message) > 0;
    for (const part of partsOf(message)) {
      const marks = marksOn(part);
      if (marks > 1) inputs.push([part, index]);
      else hasOwnMarks ||= marks > 0;
    }
  }
  const atInput = ([part, index]: Place): Place[] => placeAt(prompt, model, index, part);
  const first = inputs.slice(0, 1).flatMap(atInput);
  // More marks could pass the limit, or put a short-lived one before the host's long-lived one, which is refused.
  const wanted: Place[] = hasOwnMarks
    ? first
    : [
        [prompt[0] as PromptMessage, 0],
        ...placeAt(prompt, model, prompt.length - 1),
        ...first,
        ...placeAt(prompt, model, distantEnd(prompt)),
        ...inputs.slice(-1).flatMap(atInput),
      ];
  const marked = new Map(isOn ? [...new Map(wanted)].slice(0, MAX_CACHE_MARKS) : []);
  const messages: Markable[] = prompt.slice();
  for (const [holder, index] of new Map([...inputs, ...marked])) {
    const { providerOptions, ...bare } = holder;
    const changed = marked.has(holder)
      ? { ...bare, providerOptions: { ...CACHE_MARK, ...propertiesOf(providerOptions) } }
      : bare;
    const message = messages[index] as PromptMessage;
    messages[index] =
      holder === prompt[index]
        ? { ...changed, content: message.content }
        : { ...message, content: partsOf(message).map((part) => (part === holder ? changed : part)) };
  }
  return { ...request, prompt: messages as PromptMessage[] };
}
