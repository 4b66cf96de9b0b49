// Takes the media out of a result, so that a model gets each as a file and not as a page of base64.

import type { FilePart } from "../../api/models.js";
import { isObject, type JsonValue } from "../../contract/json.js";
import type { Shown } from "../../core/call-state.js";
import { textOfFile } from "../../effects/model/file-text.js";

/** Most providers refuse a request of much more than this. */
const MAX_BASE64_CHARS = 20_000_000;
const BASE64 = /^(data:[^,]*,|[\w+/\s-]*={0,2}\s*$)/;
const MEDIA_TYPE = /^[\w.+-]+\/[\w.+*-]+/;

/** `mediaType` is the AI SDK's spelling. A link counts only in a declared field, since any result may describe a file. */
function fileOf(value: JsonValue, isDeclared: boolean): FilePart | undefined {
  if (!isObject(value) || Object.keys(value).length > 2) return undefined;
  const { mimeType, mediaType = mimeType, data, url } = value;
  if (typeof mediaType !== "string" || !(isDeclared || MEDIA_TYPE.test(mediaType))) return undefined;
  if (typeof data === "string" && data && BASE64.test(data)) return { type: "file", mediaType, data };
  return isDeclared && typeof url === "string" ? { type: "file", mediaType, url } : undefined;
}

/** Looks in the fields `declared` or, without that list, everywhere. Undefined for a result that holds no media. */
export function extractMedia(result: JsonValue, declared?: readonly string[]): Shown | undefined {
  const files: FilePart[] = [];
  let room = MAX_BASE64_CHARS;
  let isFound = false;
  const visit = (value: JsonValue, isTop: boolean): JsonValue => {
    const file = isTop && declared ? undefined : fileOf(value, declared !== undefined);
    if (file) {
      isFound = true;
      const size = file.data?.length ?? 0;
      if (size > room) return `[${file.mediaType}, too large to attach]`;
      room -= size;
      // As text, it is measured, kept apart and searched like any other.
      const text = textOfFile(file);
      if (text !== undefined) return text;
      files.push(file);
      return `[${file.mediaType}, attached${file.url && !file.url.startsWith("data:") ? `: ${file.url}` : ""}]`;
    }
    if (Array.isArray(value)) return value.map((item) => visit(item, false));
    if (!isObject(value)) return value;
    const isSkipped = (name: string): boolean => isTop && declared?.includes(name) === false;
    return Object.fromEntries(
      Object.entries(value).map(([name, field]) => [name, isSkipped(name) ? field : visit(field, false)]),
    );
  };
  const value = visit(result, true);
  return isFound ? { shown: { value }, files } : undefined;
}
