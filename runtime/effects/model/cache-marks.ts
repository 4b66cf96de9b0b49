// Prompt caching for the models that cache only up to a mark. The others cache any repeated prefix.

import type { LanguageModel, ModelRequest, PromptMessage } from "../../api/models.js";
import { memoised } from "../../support/memo.js";
import { propertiesOf } from "../../support/unknown.js";
import { BEFORE_FILES } from "./files.js";
import { cachesOnRequest, isChatApi, MAX_CACHE_MARKS } from "./model-rules.js";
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
  const { openaiCompatible, anthropic = openaiCompatible, bedrock, gateway } = propertiesOf(providerOptions);
  const { cacheControl, cache_control } = propertiesOf(anthropic);
  return [cacheControl ?? cache_control, propertiesOf(bedrock).cachePoint, propertiesOf(gateway).caching].filter(
    Boolean,
  ).length;
}

function partsOf({ role, content }: PromptMessage): readonly Markable[] {
  return role === "system" ? [] : content;
}

/**
 * The openai-compatible package reads nothing of `CACHE_MARK`. It copies its own options over a message or a part, for a
 * gateway to read. It sends a system prompt or a user's only text as a string, but OpenRouter defines the mark on parts,
 * so these get their `content` as one. A result has its mark on the message, as in OpenRouter's own package.
 */
function chatMark(holder: Markable, { content }: PromptMessage): object {
  const mark = { cache_control: CACHE_MARK.anthropic.cacheControl };
  const text = holder.content ?? (content.length === 1 && propertiesOf(holder).text);
  return { openaiCompatible: text ? { content: [{ type: "text", text, ...mark }] } : mark };
}

/** The last place that can take a mark, in the message at `index` or before it, and no later than the part `upTo`. */
function placeAt(
  prompt: readonly PromptMessage[],
  model: LanguageModel,
  index: number,
  upTo?: Markable,
): Place | undefined {
  const isBedrock = model.provider === "amazon-bedrock";
  for (let at = index; at > 0; at--) {
    const message = prompt[at];
    // Bedrock refuses a mark straight after one of Nova's tool results, or after a document that is not a PDF.
    if (message?.role === "tool" && !(isBedrock && /nova/.test(model.modelId))) {
      // In a chat API each result is a message of its own.
      return [(isChatApi(model) && message.content.at(-1)) || message, at];
    }
    if (message?.role !== "user") continue;
    const last = message.content
      .slice(0, upTo && partsOf(message).indexOf(upTo) + 1)
      .findLast((part) => !(isBedrock && part.type === "file" && !/^image|pdf/.test(part.mediaType)));
    return last && [last, at];
  }
  return undefined;
}

/** The marks that a prompt came with. */
interface Scan {
  prompt: readonly PromptMessage[];
  /** The `cache` inputs, in order. */
  readonly inputs: Place[];
  /** The index of the first message in which the host has put a mark, or infinity. */
  firstOwnMark: number;
}

/** By a prompt's first message, which a round's requests share. */
const scanOf = memoised((_first: object): Scan => ({ prompt: [], inputs: [], firstOwnMark: Number.POSITIVE_INFINITY }));

/** Reads only the messages after those that the prompt shares with the previous one. No message is edited in place. */
function scanned(prompt: readonly PromptMessage[]): Scan {
  const scan = scanOf(prompt[0] ?? prompt);
  const { inputs, prompt: before } = scan;
  let index = 0;
  while (index < before.length && prompt[index] === before[index]) index++;
  while ((inputs.at(-1)?.[1] ?? -1) >= index) inputs.pop();
  if (scan.firstOwnMark >= index) scan.firstOwnMark = Number.POSITIVE_INFINITY;
  for (; index < prompt.length; index++) {
    const message = prompt[index] as PromptMessage;
    let isMarked = marksOn(message) > 0;
    for (const part of partsOf(message)) {
      const marks = marksOn(part);
      if (marks > 1) inputs.push([part, index]);
      else isMarked ||= marks > 0;
    }
    if (isMarked) scan.firstOwnMark = Math.min(scan.firstOwnMark, index);
  }
  scan.prompt = prompt;
  return scan;
}

/** The message with which the previous request ended, if a mark on the latest message is too far on to find it. */
function distantEnd(prompt: readonly PromptMessage[]): number {
  let blocks = 0;
  for (let at = prompt.length - 1; at > 0; at--) {
    const { role, content } = prompt[at] as PromptMessage;
    blocks += content.length;
    const { text } = propertiesOf(content[0]);
    if (role === "assistant" && text !== SAID.afterResults && text !== BEFORE_FILES)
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
  const { inputs, firstOwnMark } = scanned(prompt);
  // Bedrock's package ignores a mark on the call itself.
  const hasOwnMarks = firstOwnMark < prompt.length || (model.provider !== "amazon-bedrock" && marksOn(request) > 0);
  const atInput = (input?: Place): Place | undefined => input && placeAt(prompt, model, input[1], input[0]);
  // More marks could pass the limit, or put a short-lived one before the host's long-lived one, which is refused.
  const wanted: (Place | undefined)[] = hasOwnMarks
    ? [atInput(inputs[0])]
    : [
        prompt[0] && [prompt[0], 0],
        placeAt(prompt, model, prompt.length - 1),
        atInput(inputs[0]),
        placeAt(prompt, model, distantEnd(prompt)),
        atInput(inputs.at(-1)),
      ];
  const messages: Markable[] = prompt.slice();
  const replace = ([holder, index]: Place, changed: Markable): void => {
    const message = messages[index] as PromptMessage;
    if (holder === prompt[index]) changed.content = message.content;
    messages[index] =
      holder === prompt[index]
        ? changed
        : { ...message, content: partsOf(message).map((part) => (part === holder ? changed : part)) };
  };
  const marked: Markable[] = [];
  for (const place of wanted) {
    if (!isOn || !place || marked.includes(place[0]) || marked.length === MAX_CACHE_MARKS) continue;
    const [holder, index] = place;
    marked.push(holder);
    const forChat = isChatApi(model) && chatMark(holder, prompt[index] as PromptMessage);
    // In V8, a spread that is followed by a new key is several times slower than this.
    const providerOptions = Object.assign({}, CACHE_MARK, forChat, holder.providerOptions);
    replace(place, Object.assign({}, holder, { providerOptions }));
  }
  for (const input of inputs) {
    const { providerOptions: _, ...bare } = input[0];
    if (!marked.includes(input[0])) replace(input, bare);
  }
  return { ...request, prompt: messages as PromptMessage[] };
}
