// What a response's body becomes for the model.

import { isJsonType, isMediaType } from "../../contract/http-operation.js";
import type { JsonValue } from "../../contract/json.js";
import { quoteInexactNumbers } from "../../schema/numbers.js";
import { inCharset } from "../../support/charsets.js";
import { holdsSecret } from "../secrets.js";

export const MAX_RESPONSE_MB = 10;

/** Few enough to be the arguments of one call. */
const CHUNK_BYTES = 8_192;

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml)\b|charset=/i;
const BINARY_TYPE = /^(image|audio|video|font)\/|[/+](pdf|zip|gzip)\b/i;

/** A response's bytes, or undefined if there are too many. The rest is then not downloaded. */
export async function readBounded(response: Response): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  const reader = response.body?.getReader();
  let size = 0;
  for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
    size += next.value.length;
    if (size > MAX_RESPONSE_MB * 2 ** 20) {
      await reader?.cancel();
      return undefined;
    }
    chunks.push(next.value);
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/** JSON as data, other text as it is, and a line about anything else. `expectsJson` forgives a wrong media type. */
export function bodyValue(bytes: Uint8Array, contentType: string, expectsJson: boolean): JsonValue {
  const text = decoded(bytes, contentType);
  if (text === undefined) return `[${contentType.split(";")[0] || "binary"}, ${bytes.length} bytes, not shown]`;
  if (!isJsonType(contentType) && !(expectsJson && /^\s*[[{]/.test(text))) return text;
  try {
    const value: JsonValue = JSON.parse(text);
    const exact = quoteInexactNumbers(text);
    return exact === text ? value : JSON.parse(exact);
  } catch {
    return text;
  }
}

/** An image, audio or a PDF as a `Media`. Bytes cannot be redacted, so a file that holds a secret is none. */
export function mediaValue(bytes: Uint8Array, contentType: string, secrets: readonly string[]): JsonValue | undefined {
  const [mimeType] = /^[\w.+-]+\/[\w.+-]+/.exec(contentType.toLowerCase()) ?? [];
  if (!mimeType || !isMediaType(mimeType)) return undefined;
  let binary = "";
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES)
    binary += String.fromCharCode(...bytes.subarray(at, at + CHUNK_BYTES));
  return holdsSecret(binary, secrets) ? undefined : { mimeType, data: btoa(binary) };
}

/** Undefined for bytes that are no text. */
function decoded(bytes: Uint8Array, contentType: string): string | undefined {
  const isText = TEXT_TYPE.test(contentType);
  if (!isText && (BINARY_TYPE.test(contentType) || bytes.includes(0))) return undefined;
  try {
    return inCharset(bytes, contentType, !isText);
  } catch {
    // A text's charset is unknown here.
    return isText ? new TextDecoder().decode(bytes) : undefined;
  }
}
