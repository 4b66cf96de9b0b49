// Sends a request with its files and, if the provider refuses it, with fewer. A file stays in the history, so one that is
// broken, has expired or is over a limit would otherwise fail every later round.

import type { FilePart, LanguageModel, ModelRequest, ModelResponse, PromptMessage } from "../../api/models.js";
import { entryAt, refersToMedia } from "../../core/transcript.js";
import type { AgentBindings } from "../../effects/bindings.js";
import type { EffectContext } from "../../effects/context.js";
import { ownFrom } from "../../effects/history.js";
import { warnOnce } from "../../effects/model/call.js";
import { isFile } from "../../effects/model/files.js";
import { modelName } from "../../effects/model/model-rules.js";
import { malformedCall, readError } from "../../effects/model/provider-errors.js";
import { withFilesPlaced } from "../../effects/model/result-files.js";
import { memoised } from "../../support/memo.js";
import { propertiesOf } from "../../support/unknown.js";
import { statedWindow } from "../compaction/refusals.js";
import { placeFor } from "./placement.js";
import { leftOutNote, withTextFiles } from "./text-files.js";

/** How a model that reads only text, or a provider that finds a file broken or too large, refuses a request. */
const REFUSED_FILE =
  /image|vision|multi-?modal|media|audio|pdf|\bfiles?\b|document|too large|must be a string|\burl\b/i;
/** How Claude refuses reasoning that it signed when the messages before it were different. */
const REFUSED_REASONING = /signature.*thinking|bound to a different conversation/i;

/** For each agent object, the keys of the files and the reasoning that a request had to do without. */
const refusedFor = /* @__PURE__ */ memoised((_bindings: AgentBindings) => new Set<string>());

/** A file that a request can do without. */
interface Optional {
  readonly key: string;
  /** The index of its message. */
  readonly at: number;
  /** For a warning, as in "a result's image/png". */
  readonly name: string;
}

/** A prompt as it is sent, with what it could still do without. */
interface Draft {
  readonly prompt: PromptMessage[];
  readonly files: readonly Optional[];
  /** The keys of its reasoning. */
  readonly reasoning: readonly string[];
  /** Whether it has or had an optional file. */
  readonly isAffected: boolean;
}

/** Whether a request that is too long has far too little text for that, so that no summary would make it fit. */
function overflowsByFiles(error: unknown, prompt: readonly PromptMessage[]): boolean {
  const { isOverflow, message } = readError(error);
  const window = statedWindow({ message, cause: error });
  const withoutFiles = (key: string, part: unknown): unknown => (key === "data" || key === "files" ? undefined : part);
  return isOverflow && Number.isFinite(window) && JSON.stringify(prompt, withoutFiles).length < window;
}

function mayBeAboutFiles(error: unknown): boolean {
  const { isTransient, isOverflow, status, message, details } = readError(error);
  if (isTransient || malformedCall(details)) return false;
  // Many refusals name no file, such as "Error while downloading" and "Request payload size exceeds the limit".
  return status === 413 || REFUSED_FILE.test(message) || (!isOverflow && /^(400|415|422)$/.test(`${status}`));
}

/** A file's base64 or link, in the transcript's form or either specification's. */
function sourceOf(file: FilePart): string {
  const wrapped = propertiesOf(file.data);
  return String(wrapped.data ?? wrapped.url ?? file.data ?? file.url);
}

/** The index of the message with the files of the round's own input, or -1. An answer without those would mislead. */
function ownInputAt({ state, thread, history }: EffectContext, prompt: readonly PromptMessage[]): number {
  const { start, summary } = history;
  const isSummarised = ownFrom(history) > start && !summary?.pinned?.includes(start);
  if (isSummarised || !refersToMedia(entryAt(state, thread, start))) return -1;
  return prompt.findLastIndex(({ role, content }) => role === "user" && content.some(isFile));
}

function draftOf(
  context: EffectContext,
  model: LanguageModel,
  given: readonly PromptMessage[],
  isLeftOut: (key: string) => boolean,
): Draft {
  const owner = `${modelName(model)} ${context.thread.sessionId} ${context.thread.id}`;
  const keyOf = (holder: string, text: string): string => `${owner} ${holder} ${text.length} ${text.slice(-200)}`;
  const files: Optional[] = [];
  const reasoning: string[] = [];
  let isAffected = false;
  const isRefused = (file: FilePart, at: number, callId?: string): boolean => {
    const key = keyOf(callId ?? "input", sourceOf(file));
    isAffected = true;
    if (isLeftOut(key)) return true;
    files.push({ key, at, name: `${callId === undefined ? "an earlier input's" : "a result's"} ${file.mediaType}` });
    return false;
  };
  const keepsReasoning = (part: object): boolean => {
    const key = keyOf("reasoning", JSON.stringify(part));
    if (isLeftOut(key)) return false;
    reasoning.push(key);
    return true;
  };
  const ownAt = ownInputAt(context, given);
  const prompt = given.flatMap((message, at): PromptMessage[] => {
    if (message.role === "tool") {
      const place = placeFor(
        model,
        (file, { toolCallId }) => isRefused(file, at, toolCallId),
        ({ mediaType }) => warnLeftOut(context, model, `a result's ${mediaType}`),
      );
      return withFilesPlaced([message], model, place);
    }
    if (message.role === "assistant") {
      const content = message.content.filter((part) => part.type !== "reasoning" || keepsReasoning(part));
      return [content.length < message.content.length ? { ...message, content } : message];
    }
    if (message.role === "system" || !message.content.some(isFile)) return [message];
    const content = withTextFiles(context, model, message, at === ownAt).content.map((part) =>
      isFile(part) && at !== ownAt && isRefused(part, at) ? { type: "text" as const, text: leftOutNote(part) } : part,
    );
    return [{ ...message, content }];
  });
  return { prompt, files, reasoning, isAffected };
}

function warnLeftOut(context: EffectContext, { modelId }: LanguageModel, name: string): void {
  warnOnce(context, `${modelId} cannot take ${name}, so it is left out.`);
}

/** What to leave out, in the order in which it is tried. The model has most use for the latest files. */
function omissionsOf(files: readonly Optional[]): (readonly Optional[])[] {
  const older = files.filter(({ at }) => at !== files.at(-1)?.at);
  if (older.length > 0) return [older, files.slice(older.length), files];
  return files.length > 0 ? [files] : [];
}

function hasFiles({ role, content }: PromptMessage): boolean {
  if (role === "tool") return content.some(({ files }) => files);
  return role === "user" && content.some(isFile);
}

export async function sendFiles(
  context: EffectContext,
  model: LanguageModel,
  request: ModelRequest,
  send: (request: ModelRequest) => Promise<ModelResponse>,
): Promise<ModelResponse> {
  if (!request.prompt.some(hasFiles)) return send(request);
  const known = refusedFor(context.bindings);
  const whole = draftOf(context, model, request.prompt, (key) => known.has(key));
  const omissions = omissionsOf(whole.files);
  let omitted: readonly Optional[] | undefined = [];
  let omitsReasoning = false;
  for (;;) {
    // Claude takes later reasoning only if what is left out is all that came before it.
    const keys = new Set([...omitted.map(({ key }) => key), ...(omitsReasoning ? whole.reasoning : [])]);
    const { prompt } =
      keys.size > 0 ? draftOf(context, model, request.prompt, (key) => known.has(key) || keys.has(key)) : whole;
    try {
      const response = await send({ ...request, prompt });
      // Only now is it clear that these were at fault.
      for (const key of keys) known.add(key);
      for (const { name } of omitted) warnLeftOut(context, model, name);
      return response;
    } catch (error) {
      if (!whole.isAffected || !(mayBeAboutFiles(error) || overflowsByFiles(error, request.prompt))) throw error;
      omitsReasoning = !omitsReasoning && REFUSED_REASONING.test(readError(error).message);
      if (!omitsReasoning) omitted = omissions.shift();
      if (!omitted) throw error;
    }
  }
}
