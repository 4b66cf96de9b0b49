import type { JsonValue } from "../contract/json.js";
import { asText, clip } from "../support/text.js";

const PREVIEW_CHARS = 500;
const SHAPE_CHARS = 300;

function shapeOf(value: JsonValue | undefined, depth: number): string {
  if (Array.isArray(value)) {
    return `array of ${value.length}${value.length > 0 && depth > 0 ? ` × ${shapeOf(value[0], depth - 1)}` : ""}`;
  }
  if (value === null) return "null";
  if (typeof value !== "object" || depth === 0) return typeof value;
  const fields = Object.entries(value).slice(0, 20);
  return `{ ${fields.map(([key, field]) => `${key}: ${shapeOf(field, depth - 1)}`).join(", ")} }`;
}

/** What the model gets in place of a value that is kept out of the prompt. */
export function excerpt(name: string, value: JsonValue): string {
  const text = asText(value);
  // A short value would be shown whole, and `contextFields` promises that it never is.
  const preview = clip(text, Math.min(PREVIEW_CHARS, text.length >> 2));
  return (
    `[Not shown in full: ${clip(shapeOf(value, 3), SHAPE_CHARS)}, ${text.length} characters. ` +
    `Use readInput or searchInput with the name "${name}". It begins:]\n${preview}`
  );
}
