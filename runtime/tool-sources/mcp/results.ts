// What a tool's reply becomes for the model.

import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { JsonValue } from "../../contract/json.js";
import { quoteInexactNumbers } from "../../schema/numbers.js";
import { canonical, isRecord } from "../../schema/structure.js";
import { propertiesOf } from "../../support/unknown.js";
import { holdsSecret } from "../secrets.js";

/** The JSON-RPC codes with which an SDK or a proxy says that it stopped waiting for a reply. */
const REQUEST_TIMEOUT = -32001;
const CONNECTION_CLOSED = -32000;

/** Whether a JSON-RPC error says that the reply was lost, and not that the call failed. */
export function isLostReply(error: unknown): boolean {
  const { code, message } = propertiesOf(error);
  // -32000 is also the general code for a server's errors.
  return (
    code === REQUEST_TIMEOUT || (code === CONNECTION_CLOSED && /connection closed|timed? ?out/i.test(`${message}`))
  );
}

/**
 * A JSON-RPC message in which each number of `structuredContent` that parsing would change is a string of its digits.
 * Any other text is returned as it is.
 */
export function withExactDigits(message: string): string {
  const quoted = message.includes('"structuredContent"') ? quoteInexactNumbers(message) : message;
  if (quoted === message) return message;
  try {
    const { result, ...envelope } = JSON.parse(message);
    const { structuredContent } = JSON.parse(quoted).result;
    return JSON.stringify({ ...envelope, result: { ...result, structuredContent } });
  } catch {
    return message;
  }
}

/** What the model reads of a result: its text, its structured content, or both if the text adds to that. */
export function resultValue({ content = [], structuredContent: data }: CallToolResult): JsonValue {
  if (data === undefined || data === null) return resultText(content);
  const structuredContent: JsonValue = JSON.parse(JSON.stringify(data), (_key, part: JsonValue) => withoutBytes(part));
  const repeated = repeatableForms(data);
  const text = resultText(content.filter((block) => !formsOf(block).some((form) => repeated.has(form))));
  return text.trim() ? { text, structuredContent } : structuredContent;
}

/**
 * A result's value with its images, audio and other bytes, each as a `Media`. Without any, it is the value alone.
 * Bytes cannot be redacted, so a file that holds a secret is left out.
 */
export function withMedia(
  value: JsonValue,
  { content = [], structuredContent }: CallToolResult,
  secrets: readonly string[],
): JsonValue {
  const media = content.flatMap((block) => {
    const { mimeType, data, blob = data } = propertiesOf(block.type === "resource" ? block.resource : block);
    if (typeof mimeType !== "string" || typeof blob !== "string" || !blob) return [];
    const bytes = secrets.length > 0 ? atob(blob) : "";
    return holdsSecret(bytes, secrets) ? [] : { mimeType, data: blob };
  });
  if (media.length === 0) return value;
  if (structuredContent === undefined || structuredContent === null) return { text: value, media };
  const isWrapped = isRecord(value) && Object.keys(value).join() === "text,structuredContent";
  return isWrapped ? { ...value, media } : { text: "", structuredContent: value, media };
}

/** The structured content and, since servers wrap a bare value in one field, that field's value and its items. */
function repeatableForms(data: unknown): Set<string> {
  const fields = isRecord(data) ? Object.values(data) : [data];
  return new Set([data, ...(fields.length === 1 ? [...fields, ...fields.flat()] : [])].map(canonical));
}

function formsOf(block: ContentBlock): string[] {
  if (block.type !== "text") return [canonical(block)];
  try {
    return [canonical(block.text), canonical(JSON.parse(quoteInexactNumbers(block.text)))];
  } catch {
    return [canonical(block.text)];
  }
}

/** The message of a result that is marked `isError`, from its value. */
export function errorText(value: JsonValue): string {
  return (typeof value === "string" ? value.trim() : JSON.stringify(value)) || "The tool failed and gave no reason.";
}

function resultText(content: readonly ContentBlock[]): string {
  return content.map(blockText).join("\n");
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return summary(block.type, block.mimeType, block.data);
    case "resource_link":
      return `[link to ${block.name}: ${block.uri}]`;
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return `[resource ${resource.uri}]\n${resource.text}`;
      return summary(`resource ${resource.uri}`, resource.mimeType, resource.blob);
    }
  }
}

/** Some servers repeat their content blocks, bytes and all, as structured content. */
function withoutBytes(part: JsonValue): JsonValue {
  if (typeof part !== "object" || part === null || Array.isArray(part)) return part;
  const { type, mimeType, data, uri, blob } = part;
  if (typeof mimeType !== "string") return part;
  if ((type === "image" || type === "audio" || type === "blob") && typeof data === "string") {
    return { ...part, data: summary(type, mimeType, data) };
  }
  if (typeof uri === "string" && typeof blob === "string") return { ...part, blob: summary("blob", mimeType, blob) };
  return part;
}

function summary(what: string, mimeType: string | undefined, base64: string): string {
  const padding = base64.endsWith("==") ? 2 : Number(base64.endsWith("="));
  const bytes = Math.floor(((base64.length - padding) * 3) / 4);
  return `[${what}, ${mimeType ?? "binary"}, ${bytes} bytes]`;
}
