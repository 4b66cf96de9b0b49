// Tools' schemas for Gemini. Version 3 of Google's package drops most keywords, and the API refuses some that it keeps.

import type { ModelRequest } from "../../api/models.js";
import { isObject, type JsonObject, type JsonValue } from "../../contract/json.js";
import { memoised } from "../../support/memo.js";

const PASSED_ON = /^(type|description|required|properties|items|(all|any|one)Of|format|const|enum|minLength)$/;

/** The package refuses labels of several types. The API refuses an empty label, and the untyped members of a union such as "one of these two fields is required". */
function isRefused(key: string, value: JsonValue): boolean {
  if (!Array.isArray(value)) return false;
  if (key !== "enum") return value.some((part) => isObject(part) && part.required && !part.type);
  const types = new Set(value.flatMap((label) => (label === null ? [] : typeof label)));
  return value.includes("") || types.size > 1 || types.has("object");
}

/** A schema with what would be lost moved into its description. */
function converted(schema: JsonValue): JsonValue {
  if (Array.isArray(schema)) return schema.map(converted);
  if (!isObject(schema)) return schema;
  const { type, description, items, properties, required } = schema;
  // The package would leave a list among several types without its items.
  if (Array.isArray(type) && type.length > 1 && items && !schema.anyOf) {
    const { items: _, type: __, ...rest } = schema;
    return converted({ ...rest, anyOf: type.map((one) => ({ type: one, ...(one === "array" && { items }) })) });
  }
  const kept: JsonObject = {};
  const lost: JsonObject = {};
  for (const [key, value] of Object.entries(schema)) {
    if (PASSED_ON.test(key) && !isRefused(key, value)) kept[key] = /^items|Of$/.test(key) ? converted(value) : value;
    else if (key !== "title" && value !== false) lost[key] = value;
  }
  const fields = isObject(properties) ? Object.entries(properties) : [];
  if (fields.length > 0) kept.properties = Object.fromEntries(fields.map(([name, field]) => [name, converted(field)]));
  if (Array.isArray(required)) {
    kept.required = required.filter((name) => fields.some(([known]) => known === name));
    if (kept.required.length < required.length) lost.required = required;
  }
  if (Object.keys(lost).length > 0)
    kept.description = `${description ?? ""} JSON Schema: ${JSON.stringify(lost)}`.trim();
  return kept;
}

type Tool = ModelRequest["tools"][number];

export const toolForGemini: (tool: Tool) => Tool = /* @__PURE__ */ memoised((tool: Tool) =>
  tool.inputSchema ? { ...tool, inputSchema: converted(tool.inputSchema as JsonObject) as JsonObject } : tool,
);
