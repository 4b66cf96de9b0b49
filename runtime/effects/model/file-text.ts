// The text that a file holds.

import type { FilePart } from "../../api/models.js";
import { inCharset } from "../../support/charsets.js";
import { providerFile } from "./files.js";

export const TEXT_TYPE: RegExp = /^text\/|[/+-](n?d?jsonl?|xml|ya?ml)\b/i;

export function textOfBase64(base64: string, mediaType: string, fatal: boolean): string | undefined {
  try {
    const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    return inCharset(bytes, mediaType, fatal);
  } catch {
    return undefined;
  }
}

/** The text of a file as the transcript keeps it, if it is an inline text file. */
export function textOfFile(file: FilePart): string | undefined {
  if (!TEXT_TYPE.test(file.mediaType)) return undefined;
  const { data } = providerFile(file, true) as { data: unknown };
  return typeof data === "string" ? textOfBase64(data, file.mediaType, false) : undefined;
}
