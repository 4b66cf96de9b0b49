import type {
  AssistantPart,
  FilePart,
  LanguageModel,
  Message,
  PromptMessage,
  ToolResultPart,
} from "../../api/models.js";
import { configOf, type RoundConfig, type State, setupOf, type Thread } from "../../core/state.js";
import { entryAt, messageOf } from "../../core/transcript.js";
import { asText } from "../../support/text.js";

type Version = LanguageModel["specificationVersion"];

/** Anthropic's and Bedrock's cap on one request, which a session that marks an input in each round would pass. */
const MAX_CACHE_POINTS = 4;
const UNSENT_FILE = { type: "text", text: "[This attachment is left out, since its request failed.]" } as const;

/** Each round's prompt so far, so that a turn converts only its new messages. */
const prompts = new WeakMap<
  RoundConfig,
  { version: Version; messages: PromptMessage[]; next: number; cachePoints: number }
>();

function isFile(part: { type: string }): part is FilePart {
  return part.type === "file" || part.type === "reasoning-file";
}

function providerFile({ data, url, ...part }: FilePart, version: Version): object {
  if (url === undefined) return { ...part, data: version === "v3" ? data : { type: "data", data } };
  return { ...part, data: version === "v3" ? new URL(url) : { type: "url", url: new URL(url) } };
}

/** The metadata of the other parts goes too, since an item that names its reasoning is refused without it. */
function withoutReasoning(content: readonly AssistantPart[]): AssistantPart[] {
  return content
    .filter((part) => part.type === "tool-call" || part.type === "file" || (part.type === "text" && part.text.trim()))
    .map(({ providerOptions: _, ...part }) => part);
}

/** Gemini reads a `$ref` key in a result as a reference, and several providers refuse an empty result. */
function acceptedResult(part: ToolResultPart): ToolResultPart {
  const { type, value } = part.output;
  const text = asText(value);
  if (text && !(type === "json" && text.includes('"$ref"'))) return part;
  return { ...part, output: { type: "text", value: text || '""' } };
}

function forProvider(message: Message, version: Version): PromptMessage {
  if (message.role === "tool") return { role: "tool", content: message.content.map(acceptedResult) };
  if (!message.content.some(isFile)) return message;
  const content = message.content.map((part) => (isFile(part) ? providerFile(part, version) : part));
  return { role: message.role, content } as PromptMessage;
}

export function promptOf(state: State, thread: Thread, version: Version): PromptMessage[] {
  const config = configOf(thread);
  let prompt = prompts.get(config);
  if (prompt?.version !== version) {
    prompt = {
      version,
      messages: [{ role: "system", content: setupOf(state, thread).system }],
      next: config.historyFrom,
      cachePoints: 0,
    };
    prompts.set(config, prompt);
  }
  for (; prompt.next < thread.messageCount; prompt.next++) {
    const entry = entryAt(state, thread, prompt.next);
    const { round } = entry;
    let message = messageOf(state, thread, entry);
    if (message.role === "user") {
      // A file that the provider cannot take would otherwise fail every later round too.
      const unanswered = round < thread.round && entryAt(state, thread, prompt.next + 1).round > round;
      const content: typeof message.content = [];
      for (const part of message.content) {
        const { providerOptions, ...unmarked } = part;
        if (unanswered && isFile(part)) content.push(UNSENT_FILE);
        else content.push(providerOptions && ++prompt.cachePoints <= MAX_CACHE_POINTS ? part : unmarked);
      }
      message = { role: "user", content };
    } else if (message.role === "assistant" && prompt.next < config.reasoningFrom) {
      message = { role: "assistant", content: withoutReasoning(message.content) };
    }
    if (message.content.length > 0) prompt.messages.push(forProvider(message, version));
  }
  // A provider or a middleware may hold on to the list, which must not grow under it.
  return prompt.messages.slice();
}
