// Files as the transcript keeps them, and as the two versions of the AI SDK's specification have them.

import type { FilePart } from "../../api/models.js";
import { propertiesOf } from "../../support/unknown.js";

/** What the model is made to have said between results and the message that holds their files. */
export const BEFORE_FILES = "I will look at the attachments.";

export function isFile(part: { type: string }): part is FilePart {
  return part.type === "file" || part.type === "reasoning-file";
}

/** The base64 that a `data:` URL holds. A provider would try to fetch the URL. */
function inlineData(url: string): string | undefined {
  const header = /^data:[^,]*?(;base64)?,/i.exec(url);
  if (!header) return undefined;
  const bytes = new URL(url).href
    .replace(/.*?,/, "")
    .replace(/%([\da-f]{2})/gi, (_escape, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  return header[1] ? bytes.replace(/\s/g, "") : btoa(bytes);
}

export function providerFile({ data: given, url = "", ...part }: FilePart, isV3: boolean): object {
  const data = inlineData(given ?? url) ?? given;
  if (data !== undefined) return { ...part, data: isV3 ? data : { type: "data", data } };
  return { ...part, data: isV3 ? new URL(url) : { type: "url", url: new URL(url) } };
}

/** A generated file as JSON. Specification v4 wraps what v3 gives bare. */
export function fileSource(given: unknown): { data: string } | { url: string } {
  const { url, data = given } = propertiesOf(given);
  if (url) return { url: String(url) };
  return {
    data:
      typeof data === "string"
        ? data
        : btoa(Array.from(data as Uint8Array, (byte) => String.fromCharCode(byte)).join("")),
  };
}
