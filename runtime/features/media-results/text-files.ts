// Files that hold text. Few providers take one as a file, and every model can read it as text.

import { AgentError } from "../../api/errors.js";
import type { FilePart, LanguageModel, PromptMessage } from "../../api/models.js";
import type { JsonObject, JsonValue, Media } from "../../contract/json.js";
import { configOf, type Entry } from "../../core/state.js";
import { messageOf, refersToMedia } from "../../core/transcript.js";
import type { EffectContext } from "../../effects/context.js";
import { TEXT_TYPE, textOfBase64, textOfFile } from "../../effects/model/file-text.js";
import { isFile } from "../../effects/model/files.js";
import { modelName } from "../../effects/model/model-rules.js";
import { inputFor } from "../../effects/round-values.js";
import { only } from "../../support/json.js";
import { delimited } from "../../support/text.js";
import { propertiesOf } from "../../support/unknown.js";

type UserMessage = Extract<PromptMessage, { role: "user" }>;

/** A model's name and then a media type, where the provider reads such a file itself. */
const READS_ITSELF =
  /^scripted |^(google(?!.*anthropic)|amazon-bedrock).* text\/(plain|csv|html|markdown)$|anthropic.* text\/plain$/;
/** A Chat Completions API fetches no document, and one package sends the address as if it were the text. */
const FETCHES_NOTHING = /^\S*\.chat /;
const TAG = "attachment";

/** What a model reads in place of a file. */
export function leftOutNote({ mediaType }: FilePart): string {
  return `[The attached ${mediaType} is left out, since you cannot be given it.]`;
}

/**
 * A message with its text files as text. One that cannot be read fails the round if it is that round's own input
 * (`isOwn`), since an answer without it would mislead.
 */
export function withTextFiles(
  { thread }: EffectContext,
  model: LanguageModel,
  message: UserMessage,
  isOwn: boolean,
): UserMessage {
  const name = modelName(model);
  const content = message.content.map((part) => {
    if (!isFile(part) || !TEXT_TYPE.test(part.mediaType) || READS_ITSELF.test(`${name} ${part.mediaType}`)) return part;
    const { data: given, url: _, mediaType, ...rest } = part;
    // Specification v4 wraps what v3 gives bare.
    const { data = given } = propertiesOf(given);
    const isInline = typeof data === "string";
    if (!isInline && !FETCHES_NOTHING.test(name)) return part;
    const text = isInline ? textOfBase64(data, mediaType, true) : undefined;
    if (text === undefined && isOwn) {
      const why = isInline
        ? "is not UTF-8, or in a charset that its mimeType names, as in text/csv; charset=windows-1252"
        : `is a link, which ${model.modelId} cannot fetch. Pass its data`;
      throw new AgentError("model-failed", `The attached ${mediaType} ${why}.`);
    }
    const tags = [...(configOf(thread).tags ?? []), TAG];
    return {
      ...rest,
      type: "text" as const,
      text: text === undefined ? leftOutNote(part) : delimited(TAG, text, tags),
    };
  });
  return { ...message, content };
}

/** An entry with the text of its input's files, for a summary or a search. */
export function withFilesAsText({ state, thread }: EffectContext, entry: Entry): Entry {
  const { role, content } = refersToMedia(entry) ? messageOf(state, thread, entry, false) : entry.message;
  const parts = content.flatMap((part): object[] => {
    const text = isFile(part) ? textOfFile(part) : undefined;
    return text === undefined ? [part] : [part, { type: "text", text }];
  });
  return { ...entry, message: { role, content: parts } as Entry["message"] };
}

function textOfMedia({ mimeType, ...source }: Media): string | undefined {
  return textOfFile({ type: "file", mediaType: mimeType, ...source });
}

/** The round's inputs that are files. One that holds text has that as `text`, since the sandbox cannot decode base64. */
export async function decodedInputs(context: EffectContext): Promise<JsonObject> {
  const decode = (value: JsonValue): JsonValue => {
    if (Array.isArray(value)) return value.map(decode);
    const text = textOfMedia(value as Media);
    return text === undefined ? value : { ...(value as JsonObject), text };
  };
  const files = only(inputFor(context), context.definition.media ?? []);
  return Object.fromEntries(Object.entries(files).map(([name, value]) => [name, value && decode(value)]));
}

export function filesAsText(value: JsonValue): string {
  const texts = ([value].flat() as Media[]).map(
    (media) => textOfMedia(media) ?? `[An attached ${media.mimeType}, with no text to read]`,
  );
  return texts.join("\n\n");
}
