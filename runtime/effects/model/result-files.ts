// The files of tools' results. The transcript keeps them on the result, and here they get their place in a request.

import type { FilePart, LanguageModel, PromptMessage, ToolResultPart } from "../../api/models.js";
import { BEFORE_FILES, providerFile } from "./files.js";

/** Gives a result as it is sent, and the files that follow it in a message. */
export type PlaceFiles = (result: ToolResultPart, files: readonly FilePart[]) => [ToolResultPart, FilePart[]];

/** Every provider's package takes these images from a user. */
const imagesFollow: PlaceFiles = (result, files) => [
  result,
  files.filter(({ mediaType }) => /^image\/(png|jpeg|gif|webp|\*)/.test(mediaType)),
];

export function withFilesPlaced(
  prompt: readonly PromptMessage[],
  model: LanguageModel,
  place = imagesFollow,
): PromptMessage[] {
  const placed: PromptMessage[] = [];
  for (const message of prompt) {
    if (message.role !== "tool" || !message.content.some(({ files }) => files)) {
      placed.push(message);
      continue;
    }
    const following: object[] = [];
    const content = message.content.map(({ files = [], ...given }) => {
      const [result, rest] = place(given, files);
      if (rest.length > 0) following.push({ type: "text", text: `Attached to the result of ${given.toolName}:` });
      following.push(...rest.map((file) => providerFile(file, model.specificationVersion === "v3")));
      return result;
    });
    placed.push({ role: "tool", content });
    // Some models refuse a user's message straight after a result.
    if (following.length > 0)
      placed.push(
        { role: "assistant", content: [{ type: "text", text: BEFORE_FILES }] },
        { role: "user", content: following as FilePart[] },
      );
  }
  return placed;
}
