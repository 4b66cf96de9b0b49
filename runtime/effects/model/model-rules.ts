// What only some models need. A model is known by its names, since the host may pass one that no preset describes.

import type { LanguageModel, ModelRequest, ModelResponse, ToolCallPart } from "../../api/models.js";
import { propertiesOf } from "../../support/unknown.js";

/** Tells models apart. A preset makes a new object for each call. */
export function modelName({ provider, modelId, specificationVersion }: LanguageModel): string {
  return `${provider} ${modelId} ${specificationVersion}`;
}

/** The call ids that a model accepts. Its own always fit, but a session may have begun on another model. */
export function callIdPattern(model: LanguageModel): RegExp {
  const name = modelName(model);
  if (/[sx]tral/i.test(name)) return /^[a-z\d]{9}$/i;
  if (/[ /](gpt-\d|o\d)|^azure\.(chat|responses)/.test(name)) return /^.{1,40}$/;
  return /anthropic|bedrock/.test(name) ? /^[\w-]{1,64}$/ : /./;
}

/** Whether a model's tools pass through version 3 of Google's package. Version 4 sends their schemas whole. */
export function losesKeywords({ provider, specificationVersion }: LanguageModel): boolean {
  return specificationVersion === "v3" && /^google(?!.*anthropic)/.test(provider);
}

/** The most cache marks that Anthropic and Bedrock take in a request. */
export const MAX_CACHE_MARKS = 4;

/** Whether a model caches a prompt only up to a mark, whichever package or gateway it is reached through. */
export function cachesOnRequest({ provider, modelId }: LanguageModel): boolean {
  return provider === "amazon-bedrock"
    ? /nova|application-inference|claude-(3-7|3-5-haiku|[a-z]+-\d)/.test(modelId)
    : /anthropic|claude/.test(provider + modelId);
}

/** How many `cache` inputs keep their marks in a prompt. Bedrock refuses any for a model that cannot cache. */
export function maxCachePoints(model: LanguageModel): number {
  // `withCacheMarks` chooses among them for each request.
  if (cachesOnRequest(model)) return Number.POSITIVE_INFINITY;
  return model.provider === "amazon-bedrock" ? 0 : MAX_CACHE_MARKS;
}

export function isChatApi({ provider }: LanguageModel): boolean {
  return /\.chat$/.test(provider);
}

/**
 * A call as Gemini 3 takes it through a chat API. That package stores the signature under its own name, and reads it under
 * Google's. A call that has lost its signature gets the stand-in that Google gives for that.
 */
export function withSignature(call: ToolCallPart, model: LanguageModel): ToolCallPart {
  if (!isChatApi(model)) return call;
  const options = propertiesOf(call.providerOptions);
  const [thoughtSignature = /gemini-(?![12]\.)/.test(model.modelId) && "skip_thought_signature_validator"] =
    Object.values(options).flatMap((own) => propertiesOf(own).thoughtSignature ?? []);
  return thoughtSignature
    ? { ...call, providerOptions: { ...options, google: { thoughtSignature: String(thoughtSignature) } } }
    : call;
}

/**
 * A request for a chat API that has refused how earlier reasoning came back. Kimi and DeepSeek need `reasoning_content`
 * on every reply, and Cerebras and Groq take it on none. `isNeeded` is undefined while nothing has been refused.
 */
export function withReasoningField(request: ModelRequest, isNeeded: boolean | undefined): ModelRequest {
  if (isNeeded === undefined) return request;
  const prompt = request.prompt.map((message) => {
    if (message.role !== "assistant") return message;
    if (isNeeded && message.content.some((part) => part.type === "reasoning" && part.text)) return message;
    const options = propertiesOf(propertiesOf(message).providerOptions);
    const own = { ...propertiesOf(options.openaiCompatible), reasoning_content: isNeeded ? "." : undefined };
    return { ...message, providerOptions: { ...options, openaiCompatible: own } };
  });
  return { ...request, prompt };
}

/** Whether a part's metadata marks what OpenAI's model says while it works. That is kept as reasoning, and sent back as text. */
export function isCommentary(metadata: unknown): boolean {
  return Object.values(propertiesOf(metadata)).some((own) => propertiesOf(own).phase === "commentary");
}

/** Whether Anthropic handed a reply with calls to a second model halfway. Its package hides which of them the first had made. */
export function hasCallsOfTwoModels({ usage, content }: ModelResponse): boolean {
  const { iterations } = propertiesOf(propertiesOf(usage).raw);
  if (!Array.isArray(iterations) || !content.some(({ type }) => type === "tool-call")) return false;
  const takeover = iterations.findIndex(({ type }) => type === "fallback_message");
  return iterations[takeover - 1]?.output_tokens > 0;
}

/** Whether a model is behind a Responses API, which by default keeps replies and is sent only references to them. */
export function keepsReplies({ provider }: LanguageModel): boolean {
  return /\.responses$/.test(provider);
}

/** Sets `store: false` unless the host has chosen, since a kept reply expires and a session does not. */
export function withoutStorage(request: ModelRequest, model: LanguageModel): ModelRequest {
  if (!keepsReplies(model)) return request;
  const all = propertiesOf(request.providerOptions);
  const [name = ""] = model.provider.split(".");
  // Azure's package reads `openai` only while `azure` is absent.
  const key = name === "xai" || (name === "azure" && all.azure) ? name : "openai";
  const own = propertiesOf(all[key]);
  return { ...request, providerOptions: { ...all, [key]: { ...own, store: own.store ?? false } } };
}

/**
 * Google's package parses a call's arguments and keeps no raw text, as Anthropic's and Bedrock's do for a whole reply.
 * Past 15 digits a number may then not be what the model wrote, so its call is marked, unless the prompt has that number.
 */
export function markRounded(
  response: ModelResponse,
  { prompt }: ModelRequest,
  { provider }: LanguageModel,
  isStreamed: boolean,
): ModelResponse {
  if (!(isStreamed ? /^google(?!.*anthropic)/ : /google|anthropic|bedrock/).test(provider)) return response;
  const isDoubtful = (token: string): boolean =>
    token[0] !== '"' &&
    !Number.isSafeInteger(Number(token)) &&
    Number(Number(token).toPrecision(15)) !== Number(token) &&
    !JSON.stringify(prompt).includes(token);
  const content = response.content.map((part) =>
    part.input
      ?.replace(/\\./g, "")
      .match(/"[^"]*"|\d[\d.e+-]*/g)
      ?.some(isDoubtful)
      ? { ...part, mayBeRounded: true }
      : part,
  );
  return { ...response, content };
}
