import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { JsonValue } from "../../contract/json.js";

/** What the model reads of a result: its structured content, or else its text. */
export function resultValue(result: CallToolResult): JsonValue {
  if (result.structuredContent === undefined || result.structuredContent === null) return resultText(result);
  return JSON.parse(JSON.stringify(result.structuredContent), (_key, part: JsonValue) => withoutBytes(part));
}

/** The message of a result that is marked `isError`. */
export function errorText(result: CallToolResult): string {
  return resultText(result).trim() || JSON.stringify(result.structuredContent) || "The tool failed and gave no reason.";
}

function resultText(result: CallToolResult): string {
  return (result.content ?? []).map(blockText).join("\n");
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
  return `[${what}, ${mimeType ?? "binary"}, ${bytes} bytes, not shown]`;
}
