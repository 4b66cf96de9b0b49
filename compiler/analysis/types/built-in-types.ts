import { MEDIA_KIND, type Schema, TYPE_TAG } from "../../model/schemas.js";

function range(format: string): Schema {
  const bound: Schema = { type: "string", format };
  return {
    type: "object",
    properties: { start: bound, end: bound },
    required: ["start", "end"],
    additionalProperties: false,
  };
}

const media: Schema = {
  type: "object",
  properties: {
    mimeType: { type: "string", minLength: 1 },
    data: { type: "string" },
    url: { type: "string", format: "uri" },
  },
  required: ["mimeType"],
  oneOf: [{ required: ["data"] }, { required: ["url"] }],
  additionalProperties: false,
  [TYPE_TAG]: "media",
};

export const BUILT_IN_TYPES: ReadonlyMap<string, Schema> = new Map<string, Schema>([
  ["string", { type: "string" }],
  ["number", { type: "number" }],
  ["integer", { type: "integer" }],
  ["boolean", { type: "boolean" }],
  ["null", { type: "null" }],
  ["code", { type: "string" }],
  ["url", { type: "string", format: "uri" }],
  ["date", { type: "string", format: "date" }],
  ["datetime", { type: "string", format: "date-time" }],
  ["dateRange", range("date")],
  ["datetimeRange", range("date-time")],
  ["json", {}],
  ["object", {}],
  ["image", { ...media, [MEDIA_KIND]: "image" }],
  ["file", media],
  ["audio", { ...media, [MEDIA_KIND]: "audio" }],
]);

/** What other languages call these types, in lower case. */
export const TYPE_SPELLINGS: ReadonlyMap<string, string> = new Map([
  ["str", "string"],
  ["text", "string"],
  ["int", "integer"],
  ["long", "integer"],
  ["float", "number"],
  ["double", "number"],
  ["num", "number"],
  ["decimal", "number"],
  ["bool", "boolean"],
  ["any", "json"],
  ["unknown", "json"],
  ["dict", "map<string, json>"],
  ["map", "map<string, json>"],
  ["record", "map<string, json>"],
  ["none", "null"],
  ["nil", "null"],
  ["undefined", "null"],
  ["uuid", "string(format uuid)"],
  ["time", "string(format time)"],
  ["duration", "string(format duration)"],
  ["enum", 'class "a, b"'],
  ["array", "string[]"],
  ["list", "string[]"],
  ["uri", "url"],
  ["email", "string(format email)"],
  ["timestamp", "datetime"],
]);
