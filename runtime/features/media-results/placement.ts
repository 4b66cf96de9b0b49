// Where each provider takes the files of a result: inside it, in a user's message after it, or nowhere.

import type { FilePart, LanguageModel, ToolResultPart } from "../../api/models.js";
import { providerFile } from "../../effects/model/files.js";
import type { PlaceFiles } from "../../effects/model/result-files.js";
import { asText } from "../../support/text.js";
import { leftOutNote } from "./text-files.js";

const IMAGES = /^image\/(png|jpeg|gif|webp|\*)/;
const IMAGES_AND_PDF = /^(image\/(png|jpeg|gif|webp|\*)|application\/pdf)/;
/** Gemini takes a GIF in a message, but not in a function's response. */
const GEMINI_RESULT = /^(image\/(png|jpeg|webp|\*)|application\/pdf)/;
const NOTHING = /^$./;

/**
 * By provider and model id; the first match holds. `inResult` and `inMessage` are the media types that the provider's
 * package passes on in each place. It throws on others or drops them. Read from the packages in January 2027.
 */
const PLACES: readonly { model: RegExp; inResult: RegExp; inMessage: RegExp; takesLinks?: false }[] = [
  { model: /^amazon-bedrock .*(claude|nova)/, inResult: IMAGES, inMessage: IMAGES_AND_PDF, takesLinks: false },
  { model: /^amazon-bedrock /, inResult: NOTHING, inMessage: IMAGES_AND_PDF, takesLinks: false },
  { model: /anthropic\S* |\.messages |^gateway anthropic/, inResult: IMAGES_AND_PDF, inMessage: IMAGES_AND_PDF },
  { model: /^google\S* gemini-([3-9]|\d\d)/, inResult: GEMINI_RESULT, inMessage: /^(image|audio|video)\/|\/pdf/ },
  { model: /^google|^gateway google/, inResult: NOTHING, inMessage: /^(image|audio|video)\/|\/pdf/ },
  { model: /^(xai|groq|deepseek)/, inResult: NOTHING, inMessage: IMAGES },
  { model: /\.responses /, inResult: IMAGES_AND_PDF, inMessage: IMAGES_AND_PDF },
  { model: /^mistral/, inResult: NOTHING, inMessage: IMAGES_AND_PDF },
  { model: /^scripted /, inResult: /./, inMessage: /./ },
];
const ELSEWHERE: (typeof PLACES)[number] = {
  model: /./,
  inResult: NOTHING,
  inMessage: /^(image\/(png|jpeg|gif|webp|\*)|application\/pdf|audio\/(wav|mp3|mpeg))/,
};

/** How the base64 of each image format starts. */
const SIGNATURES = { iVBOR: "png", "/9j/": "jpeg", R0lGO: "gif", UklGR: "webp" };

/** Tools give `image/jpg`, `image` or the wrong format, and Anthropic refuses a type that does not fit the bytes. */
function withTrueType(file: FilePart): FilePart {
  if (!/^image(\/|$)/i.test(file.mediaType)) return file;
  const [, format] = Object.entries(SIGNATURES).find(([start]) => file.data?.startsWith(start)) ?? [];
  return { ...file, mediaType: format ? `image/${format}` : file.mediaType.replace(/^image$/, "image/*") };
}

/** A file in a result's content. Specification v3 has a type for each kind and source. */
function contentPart(file: FilePart, isV3: boolean): object {
  const part = providerFile(file, isV3);
  if (!isV3) return part;
  const { data, mediaType } = part as { data: string | URL; mediaType: string };
  const kind = mediaType.startsWith("image") ? "image" : "file";
  if (typeof data !== "string") return { type: `${kind}-url`, url: data.href, mediaType };
  return { type: `${kind}-data`, data, mediaType, ...(mediaType.endsWith("pdf") && { filename: "attachment.pdf" }) };
}

/** `isRefused` is asked about each file that would be sent. `onLeftOut` hears of those that the provider cannot take. */
export function placeFor(
  model: LanguageModel,
  isRefused: (file: FilePart, result: ToolResultPart) => boolean,
  onLeftOut: (file: FilePart) => void,
): PlaceFiles {
  const name = `${model.provider} ${model.modelId}`;
  const { inResult, inMessage, takesLinks = true } = PLACES.find((place) => place.model.test(name)) ?? ELSEWHERE;
  return (result, files) => {
    const inside: object[] = [];
    const following: FilePart[] = [];
    let notes = "";
    for (const file of files.map(withTrueType)) {
      const { mediaType, url = "data:" } = file;
      const isLink = !url.startsWith("data:");
      const isTaken = inMessage.test(mediaType) && (takesLinks || !isLink);
      if (!isTaken || isRefused(file, result)) {
        notes += `\n${leftOutNote(file)}`;
        if (!isTaken) onLeftOut(file);
      }
      // Several packages pass on no link inside a result.
      else if (inResult.test(mediaType) && !isLink) inside.push(contentPart(file, model.specificationVersion === "v3"));
      else following.push(file);
    }
    const text = asText(result.output.value) + notes;
    if (inside.length === 0) return [notes ? { ...result, output: { type: "text", value: text } } : result, following];
    const output = { type: "content", value: [{ type: "text", text }, ...inside] };
    return [{ ...result, output } as ToolResultPart, following];
  };
}
