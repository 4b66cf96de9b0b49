// The transcript as a prompt that strict models accept. What is added or changed here is never stored, and follows from
// the transcript alone, so that every request repeats the one before it.

import type { AssistantPart, LanguageModel, Message, PromptMessage, ToolResultPart } from "../../api/models.js";
import { configOf, isOfFormat1, type RoundConfig, setupOf } from "../../core/state.js";
import { entryAt, isNotice, isOwnCall, isProviderPart, messageOf } from "../../core/transcript.js";
import { memoised } from "../../support/memo.js";
import { asText, escapeTags } from "../../support/text.js";
import { propertiesOf } from "../../support/unknown.js";
import type { EffectContext } from "../context.js";
import { type EarlierRound, ownFrom } from "../history.js";
import { isFile, providerFile } from "./files.js";
import { callIdPattern, isCommentary, keepsReplies, maxCachePoints, modelName, withSignature } from "./model-rules.js";

const UNSENT_FILE = { type: "text", text: "[This attachment is left out.]" } as const;
const CUT_OFF = { type: "text", text: "[A tool call without a result.]" } as const;
/** What the model is made to have said: between a result and a user's message, and after a round that it did not end. */
export const SAID = {
  afterResults: "I have read the results.",
  failed: "[That request ended in an error.]",
  terminated: "[That request was cancelled. I will not act on it.]",
};

/** The metadata of the other parts goes too, since an item that names its reasoning is refused without it. */
function withoutReasoning(content: readonly AssistantPart[]): AssistantPart[] {
  return content
    .filter((part) => "toolName" in part || part.type === "file" || (part.type === "text" && part.text.trim()))
    .map(({ providerOptions: _, ...part }) => part);
}

/** Gemini reads a `$ref` key in a result as a reference, and several providers refuse an empty result. */
function acceptedResult(part: ToolResultPart): ToolResultPart {
  const { type, value } = part.output;
  const text = asText(value);
  if (text && !(type === "json" && text.includes('"$ref"'))) return part;
  return { ...part, output: { type: "text", value: text || '""' } };
}

/** Takes an id for a call: the given one if it fits and is free, or else nine letters and digits, which all accept. */
export function takeCallId(taken: Set<string>, given = "", pattern = /./): string {
  let id = given;
  for (let count = taken.size; taken.has(id) || !pattern.test(id); count++) id = `c${String(count).padStart(8, "0")}`;
  taken.add(id);
  return id;
}

/** One round's prompt so far, so that a turn converts only its new messages. */
class Prompt {
  readonly messages: PromptMessage[];
  readonly model: LanguageModel;
  /** The model's index in its list, which tells apart two accounts or clouds that serve one model. */
  readonly #place: number;
  #next = 0;
  #cachePoints: number;
  readonly #idPattern: RegExp;
  readonly #takenIds = new Set<string>();
  /** The ids of the latest calls, which their results get in order. */
  #openIds: string[] = [];
  /** The provider's own calls that have no result yet. */
  readonly #unanswered = new Set<unknown>();
  /** Claude's reasoning is bound to all before it, so a round that format 1 began goes on with nothing put in. */
  readonly #isPlain: boolean;

  constructor(context: EffectContext, model: LanguageModel, place: number) {
    const { state, thread, history } = context;
    this.messages = [{ role: "system", content: setupOf(state, thread).system }];
    this.model = model;
    this.#place = place;
    this.#cachePoints = maxCachePoints(model);
    this.#idPattern = callIdPattern(model);
    this.#isPlain = isOfFormat1(configOf(thread)) && /claude/.test(model.modelId);
    const { pinned = [], text, calls = [] } = history.summary ?? {};
    for (const index of pinned) this.extend(context, index, index + 1);
    const listed = calls.map((call) => `${call.join(" → ")}\n`).join("");
    if (text) this.#add({ role: "user", content: [{ type: "text", text: text + listed }] });
    for (const { from, to, status, mail = [] } of history.earlier.slice(pinned.length)) {
      const tags = configOf(thread).tags ?? [];
      this.#add({ role: "user", content: mail.map((text) => ({ type: "text", text: escapeTags(text, tags) })) });
      this.extend(context, from, to, status);
      if (status === "failed" || status === "terminated") this.#say(SAID[status]);
    }
    this.extend(context, ownFrom(history));
  }

  extend(
    { state, thread, history }: EffectContext,
    from = this.#next,
    to = thread.messageCount,
    status?: EarlierRound["status"],
  ): void {
    this.#next = to;
    for (let index = from; index < to; index++) {
      const entry = entryAt(state, thread, index);
      const message = history.summary?.shortened[index];
      const { role, content } = messageOf(state, thread, message ? { ...entry, message } : entry);
      let parts: Message["content"][number][] = content;
      if (role === "tool") {
        // No model has read the files that end a failed round, and one that was refused would fail every later round.
        const dropsFiles = status === "failed" && index === to - 1;
        parts = content.map((part, at) => {
          const toolCallId = this.#openIds[at] ?? part.toolCallId;
          return acceptedResult(
            dropsFiles && part.files ? { ...part, files: [], toolCallId } : { ...part, toolCallId },
          );
        });
      } else if (role === "assistant") {
        // Format 1, whose entries have no time, left a Responses API's reasoning with the provider, where it expires.
        const isStale = index < configOf(thread).reasoningFrom || (entry.at === undefined && keepsReplies(this.model));
        const modelId = String(this.model.modelId);
        // Only the model that signed reasoning can take it back.
        const isForeign = (entry.model ?? modelId) !== modelId || (entry.fallback ?? 0) !== this.#place;
        // That holds for a provider's own calls too, and a Responses API wants each beside its reasoning.
        const keeps = (part: AssistantPart): boolean =>
          !isProviderPart(part) ||
          (!isForeign &&
            !keepsReplies(this.model) &&
            setupOf(state, thread).tools.some(({ name }) => name === propertiesOf(part).toolName));
        parts = this.#asSent(isStale || isForeign ? withoutReasoning(content.filter(keeps)) : content);
      } else {
        parts = (status === "unanswered" ? content.filter(isNotice) : content).map((part) => {
          // No model has read this file, and one that the provider cannot take would fail every later round.
          if (status && to - from === 1 && isFile(part)) return UNSENT_FILE;
          const { providerOptions, ...unmarked } = part;
          return providerOptions && this.#cachePoints-- > 0 ? part : unmarked;
        });
      }
      const isV3 = this.model.specificationVersion === "v3";
      this.#add({ role, content: parts.map((part) => (isFile(part) ? providerFile(part, isV3) : part)) } as Message);
    }
  }

  /** A reply's parts as its provider takes them back, each call with an id of its own. */
  #asSent(content: AssistantPart[]): AssistantPart[] {
    this.#openIds = [];
    return content.map((part) => {
      if (part.type === "tool-result") this.#unanswered.delete(part.toolCallId);
      else if (part.type === "tool-call" && part.providerExecuted) this.#unanswered.add(part.toolCallId);
      if (part.type === "reasoning" && isCommentary(part.providerOptions)) return { ...part, type: "text" };
      if (!isOwnCall(part)) return part;
      const toolCallId = takeCallId(this.#takenIds, part.toolCallId, this.#idPattern);
      this.#openIds.push(toolCallId);
      return withSignature({ ...part, toolCallId }, this.model);
    });
  }

  #say(text: string): void {
    if (!this.#isPlain) this.#add({ role: "assistant", content: [{ type: "text", text }] });
  }

  /** Chat templates such as Mistral's, Llama's and Gemma's refuse a user after a result, and one role twice in a row. */
  #add(message: Message): void {
    const { role, content } = message;
    if (content.length === 0) return;
    // A provider finishes its own call only while the turn goes on, and refuses one that a user's message has cut off.
    if (role === "user" && this.#unanswered.size > 0) {
      this.messages.forEach((earlier, at) => {
        if (earlier.role !== "assistant") return;
        const parts = earlier.content.map((part) =>
          this.#unanswered.has(propertiesOf(part).toolCallId) ? CUT_OFF : part,
        );
        this.messages[at] = { role: "assistant", content: parts };
      });
      this.#unanswered.clear();
    }
    const last = this.messages.at(-1);
    if (last?.role === "tool" && role === "user") this.#say(SAID.afterResults);
    if (last?.role === role) this.messages.splice(-1, 1, { role, content: [...last.content, ...content] } as Message);
    else this.messages.push(message);
  }
}

/** For each round, by the model's index in its list. */
const promptsOf = memoised((_config: RoundConfig): Prompt[] => []);

export function promptOf(context: EffectContext, model: LanguageModel, place = 0): PromptMessage[] {
  const held = promptsOf(configOf(context.thread));
  let prompt = held[place];
  if (!prompt || (prompt.model !== model && modelName(prompt.model) !== modelName(model))) {
    prompt = new Prompt(context, model, place);
    held[place] = prompt;
  }
  prompt.extend(context);
  // A provider or a middleware may hold on to the list, which must not grow under it.
  return prompt.messages.slice();
}
